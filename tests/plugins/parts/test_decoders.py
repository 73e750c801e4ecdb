"""Step decoders and searches, against enumeration and against their own plain forms."""

import itertools
import math
from collections import Counter

import pytest
import torch
from torch.testing import assert_close

import toys
from seqfw.interfaces import Component, Decoding, Memory, StepDecoder
from seqfw.interfaces.step_decoder import IGNORED
from seqfw.layers import Corpus, Vocabulary, length_mask
from seqfw.plugin import Options

LINES = [" ".join(text.split()) for text, _ in toys.reviews(200)]
RECURRENT = {"type": "recurrent", "dim": 8, "hidden": 10, "layers": 2}
TRANSFORMER = {"type": "transformer", "dim": 8, "heads": 2, "feed_forward": 12, "context": 4}
WITH_SOURCE = [
    RECURRENT,
    RECURRENT | {"attention": "additive", "cell": "gru", "tied": False},
    RECURRENT | {"attention": "multiplicative", "cell": "minimal"},
    TRANSFORMER,
]
ALONE = [RECURRENT, RECURRENT | {"cell": "minimal"}, TRANSFORMER, {"type": "ngram", "order": 3}]


def vocabulary():
    tokenizer = toys.component("tokenizer", "whitespace", [], True)
    return Vocabulary(Component(Options()), Corpus(LINES, tokenizer), 100, line_ends=True)


def started(table, source):
    words = vocabulary()
    decoder = toys.component("decoder", table, words, 6 if source else None)
    tokens = torch.randint(1, words.size, (3, 9))
    memory = Memory(torch.randn(3, 5, 6), length_mask(torch.tensor([5, 2, 1]), 5), torch.randn(3, 6))
    return decoder, tokens, memory if source else None


CASES = [(table, True) for table in WITH_SOURCE] + [(table, False) for table in ALONE]


@pytest.mark.parametrize(("table", "source"), CASES, ids=str)
@torch.no_grad()
def test_the_fast_routes_equal_one_step_at_a_time(table, source):
    decoder, tokens, memory = started(table, source)
    start = decoder.start(tokens, memory)
    assert_close(decoder.unroll(tokens, *start)[0], StepDecoder.unroll(decoder, tokens, *start)[0])
    targets = tokens.roll(-1, 1).masked_fill(~length_mask(torch.tensor([9, 4, 1]), 9), IGNORED)
    assert_close(decoder.loss(tokens, targets, *start)[0], StepDecoder.loss(decoder, tokens, targets, *start)[0])


@pytest.mark.parametrize("table", ALONE, ids=str)
@torch.no_grad()
def test_priming_equals_reading_each_prompt_alone(table):
    decoder, tokens, _ = started(table, False)
    lengths = torch.tensor([4, 0, 2])
    state = decoder.prime(tokens, lengths, *decoder.start(tokens, None))
    logits, _ = decoder(tokens.gather(1, lengths[:, None])[:, 0], state, ())
    for row, length in enumerate(lengths):
        prompt = tokens[row : row + 1, : length + 1]
        assert_close(logits[row], decoder.unroll(prompt, *decoder.start(prompt, None))[0][0, -1])


@pytest.mark.parametrize("table", WITH_SOURCE, ids=str)
@torch.no_grad()
def test_the_sources_padding_gets_no_weight(table):
    decoder, tokens, memory = started(table, True)
    noisy = memory._replace(states=memory.states + 100 * ~memory.mask[:, :, None])
    assert_close(*(decoder.unroll(tokens, *decoder.start(tokens, given))[0] for given in (memory, noisy)))


@pytest.mark.parametrize("smoothing", [0, 0.2])
def test_the_fast_loss_has_autograds_gradients(smoothing):
    decoder, tokens, _ = started(RECURRENT, False)
    arguments = tokens, tokens.roll(1, 1), *decoder.start(tokens, None), smoothing
    losses = [loss(decoder, *arguments)[0] / 7 for loss in (type(decoder).loss, StepDecoder.loss)]
    assert_close(*losses)
    assert_close(*(torch.autograd.grad(loss, list(decoder.parameters())) for loss in losses))


@torch.no_grad()
def test_the_sampled_softmax_is_near_the_whole_one():
    decoder, tokens, _ = started(RECURRENT | {"sampled": 8, "dropout": 0.0}, False)
    arguments = tokens[:1, :2], tokens[:1, 1:3], *decoder.start(tokens[:1], None)
    whole = decoder.loss(*arguments)[0]
    drawn = torch.stack([decoder.train().loss(*arguments)[0] for _ in range(400)])
    assert drawn.std() > 0.01 and float(drawn.mean()) == pytest.approx(float(whole), rel=0.03)


def kneser_ney(stream, size, order):
    """The textbook's recursion over dicts."""
    grams = {n: Counter(zip(*(stream[i:] for i in range(n)), strict=False)) for n in range(1, order + 1)}
    counts = {order: grams[order]}
    for n in range(1, order):
        before = Counter(gram[1:] for gram in grams[n + 1])
        counts[n] = {gram: max(before[gram], n > 1) for gram in grams[n]}

    def probability(history, token):
        table = counts[len(history) + 1]
        lower = probability(history[1:], token) if history else 1 / size
        n = Counter(table.values())
        discounts = [0, 0.5, 1, 1.5]
        if all(n[k] for k in range(1, 5)):
            estimates = [k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k] for k in (1, 2, 3)]
            discounts[1:] = [new if new > 0 else old for new, old in zip(estimates, discounts[1:], strict=True)]
        seen = [count for gram, count in table.items() if gram[:-1] == history]
        count = table.get((*history, token), 0)
        freed = sum(discounts[min(c, 3)] for c in seen)
        return (count - discounts[min(count, 3)] + freed * lower) / sum(seen) if seen else lower

    return probability


@torch.no_grad()
def test_ngrams_equal_the_textbooks_kneser_ney_and_sum_to_one():
    words = vocabulary()
    decoder = toys.component("decoder", {"type": "ngram", "order": 3}, words, None)
    stream = words.stream().tolist()
    expected = kneser_ney(stream, words.size, 3)
    histories = torch.tensor([stream[5:7], stream[20:22], [0, 3], [4, 0], [1, 1]])
    actual = decoder.unroll(histories, *decoder.start(histories, None))[0][:, -1].exp()
    assert_close(actual.sum(1), torch.ones(5))
    assert_close(actual, torch.tensor([[expected(tuple(h), w) for w in range(words.size)] for h in histories.tolist()]))


def chain(table, limits, end=1):
    """Decoding for a model whose next token depends on the last two: `table[before, last]` are the logits."""

    def step(token, state, constants):
        return table[state[0], token], (token,)

    first = torch.arange(len(limits)) % 2 + 2
    return Decoding(step, first, (first * 0,), (), torch.tensor(limits), end)


def random_table(seed, size=4):
    table = torch.randn(size, size, size, generator=torch.Generator().manual_seed(seed)) * 1.5
    return table.index_fill(2, torch.tensor(0), -1e9)


@pytest.mark.parametrize("seed", range(5))
def test_greedy_equals_a_beam_of_one(seed):
    decoding = chain(random_table(seed), [6, 3, 0])
    assert_close(
        toys.component("search", {"type": "beam", "beam_size": 1})(decoding),
        toys.component("search", "greedy")(decoding),
    )


@pytest.mark.parametrize("penalty", [0.0, 1.0])
@pytest.mark.parametrize("seed", range(5))
def test_a_wide_beam_equals_exhaustive_search(seed, penalty):
    table = random_table(seed)
    beam = toys.component("search", {"type": "beam", "beam_size": 40, "length_penalty": penalty, "early_stop": False})
    tokens, scores = beam(chain(table, [4, 3]))
    for row, limit in enumerate([4, 3]):

        def score(path, row=row):
            history = [0, row + 2, *path]
            return sum(table[a, b].log_softmax(0)[c] for a, b, c in zip(history, history[1:], path, strict=False))

        paths = [(*body, 1) for n in range(limit) for body in itertools.product([2, 3], repeat=n)]
        paths += itertools.product([2, 3], repeat=limit)
        best = max(paths, key=lambda path: score(path) / len(path) ** penalty)
        assert tuple(token for token in tokens[row].tolist() if token) == best
        assert_close(scores[row], score(best))


def test_a_sentences_probability_is_the_product_of_its_steps():
    chances = torch.full((6, 6, 6), 1e-30)
    for last, token, chance in [(2, 3, 0.72), (3, 4, 0.68), (4, 5, 0.61), (5, 1, 0.91)]:
        chances[:, last, token], chances[:, last, 2] = chance, 1 - chance
    tokens, score = toys.component("search", "greedy")(chain(chances.log(), [9]))
    assert tokens.tolist() == [[3, 4, 5, 1]] and math.exp(score) == pytest.approx(0.272, abs=5e-4)


@pytest.mark.parametrize(
    ("options", "temperature", "expected"),
    [
        ({}, 1, [0.5, 0.3, 0.15, 0.05]),
        ({}, 0.5, [0.685, 0.247, 0.062, 0.007]),
        ({}, 0, [1, 0, 0, 0]),
        ({"top_k": 2}, 1, [0.625, 0.375, 0, 0]),
        ({"top_p": 0.9}, 1, [0.526, 0.316, 0.158, 0]),
    ],
)
def test_samples_have_the_right_frequencies(options, temperature, expected):
    table = torch.tensor([0.5, 0.3, 0.15, 0.05]).log().expand(4, 4, 4)
    sample = toys.component("search", {"type": "sample", **options})
    runs = [
        sample(chain(table, [500], None), temperature=torch.tensor([float(temperature)]), seed=torch.tensor([seed]))[0]
        for seed in range(4)
    ]
    frequencies = torch.cat(runs).flatten().bincount(minlength=4) / 2000
    assert_close(frequencies, torch.tensor(expected).float(), atol=0.035, rtol=0)
    assert (frequencies > 0).tolist() == [chance > 0 for chance in expected]
    assert runs[0].equal(runs[1]) == (temperature == 0)
