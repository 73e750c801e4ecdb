from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from torch import nn

import toys
from seqfw.interfaces import Memory
from seqfw.interfaces.batches import Batches
from seqfw.layers import (
    CachedAttention,
    Corpus,
    Dropout,
    FeedForward,
    GeneratorLayer,
    LayerStack,
    Lookup,
    SourceAttention,
    causal_bias,
    in_windows,
    length_mask,
)
from seqfw.spec.train import TrainOptions

KEYS = st.lists(st.integers(-(2**63), 2**63 - 1) | st.integers(-20, 20), unique=True, max_size=40)


@pytest.mark.parametrize("hashed", [False, True])
@given(KEYS, KEYS)
@example([], [0, 1])
@example([0, -(2**63), 2**63 - 1], [1])
def test_lookup_equals_a_dict(hashed, keys, others):
    expected = {key: index for index, key in enumerate(keys, 1)}
    found = Lookup(torch.tensor(keys, dtype=torch.int64), hashed)(torch.tensor([[0, *keys, *others]]))
    assert found.tolist() == [[expected.get(key, 0) for key in [0, *keys, *others]]]


@pytest.mark.parametrize("hashed", [False, True])
def test_lookup_holds_a_large_vocabulary(hashed):
    keys = torch.from_numpy(np.random.default_rng(0).integers(-(2**63), 2**63 - 1, 100_000))
    lookup = Lookup(keys[:50_000], hashed)
    assert lookup.by_bits == hashed and lookup(keys).tolist() == [*range(1, 50_001), *[0] * 50_000]


def test_lookup_refuses_a_repeated_key():
    with pytest.raises(ValueError, match="distinct"):
        Lookup(torch.tensor([3, 3]))


def test_a_corpus_counts_words_and_cuts_batches_as_the_tokenizer_would():
    texts = ["", *(text for text, _ in toys.reviews(30))]
    corpus = Corpus(texts, toys.component("tokenizer", "words", [], False))
    words = corpus.words(min_count=7)
    expected = {word: count for word, count in Counter(" ".join(texts).split()).items() if count >= 7}
    assert dict(zip(words.spellings, words.counts.tolist(), strict=True)) == expected
    rows = [7, 0, 3]
    direct = corpus.tokenizer(toys.points([texts[row] for row in rows]))
    torch.testing.assert_close(corpus.tokenized.batch(np.array(rows)), direct)


def test_an_epoch_has_each_row_once_in_batches_of_like_length():
    lengths = np.array([*np.random.default_rng(0).integers(1, 100, 2000), 5000])
    plan = Batches(lengths, list).plan(np.random.default_rng(0), TrainOptions(batch_tokens=1000))
    assert sorted(np.concatenate(plan)) == list(range(len(lengths)))
    padded = [len(rows) * lengths[rows].max() for rows in plan]
    assert sorted(padded)[-2] <= 1000 and max(padded) == 5000
    assert max(map(len, plan)) == 32
    assert sum(padded) < 1.1 * lengths.sum()


def test_dropout_drops_its_share_afresh_and_keeps_the_mean():
    torch.manual_seed(0)
    dropout, x = Dropout(0.25), torch.ones(200, 200)
    dropped = dropout(x)
    assert (dropped == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.02)
    assert not dropped.equal(dropout(x))
    assert dropout.eval()(x).equal(x)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=3), st.integers(0, 3))
def test_windows_cover_each_step_with_a_margin_on_both_sides(lengths, margin):
    def encode(x, lengths):
        """Each step's value, and how many steps its window holds before and after it."""
        assert x.shape[1] <= 8
        before = torch.arange(x.shape[1]).expand_as(x)
        return torch.stack([x, before, lengths[:, None] - 1 - before], 2)

    found = in_windows(encode, torch.arange(max(lengths)).repeat(len(lengths), 1), torch.tensor(lengths), 8, margin)
    for row, length in zip(found.tolist(), lengths, strict=True):
        for step, (value, before, after) in enumerate(row[:length]):
            assert value == step and before >= min(margin, step) and after >= min(margin, length - 1 - step)


@pytest.mark.parametrize("norm_first", [True, False])
def test_a_stack_that_reads_step_by_step_is_torchs_decoder_layer(norm_first):
    torch.manual_seed(0)
    theirs = nn.TransformerDecoderLayer(8, 2, 16, 0.0, batch_first=True, norm_first=norm_first)
    blocks = CachedAttention(8, 2, 4), FeedForward(8, 16, "relu")
    ours = GeneratorLayer(*blocks, lambda: nn.LayerNorm(8), 0.0, SourceAttention(8, 2, 4), norm_first)
    crossing = ours.crossing.query, ours.crossing.key, ours.crossing.value
    for attention, inputs in ((theirs.self_attn, [ours.attention.input]), (theirs.multihead_attn, crossing)):
        attention.in_proj_weight.data = torch.cat([linear.weight for linear in inputs])
        attention.in_proj_bias.data = torch.cat([linear.bias for linear in inputs])
    theirs.self_attn.out_proj, theirs.multihead_attn.out_proj = ours.attention.output, ours.crossing.output
    theirs.linear1, theirs.linear2 = ours.feed_forward.up, ours.feed_forward.down
    x, source, mask = torch.randn(2, 3, 8), torch.randn(2, 5, 8), length_mask(torch.tensor([5, 2]), 5)
    expected = theirs(x, source, nn.Transformer.generate_square_subsequent_mask(3), memory_key_padding_mask=~mask)

    stack = LayerStack([ours])
    caches, constants = stack.start(2, Memory(source, mask, source[:, 0]))
    for step in range(3):
        bias = causal_bias(torch.ones(2, step + 1, dtype=torch.bool), 1)
        states, caches = stack(x[:, step : step + 1], bias, caches, constants)
        torch.testing.assert_close(states[-1][:, 0], expected[:, step])
