"""A checkpoint's table of pieces, with no encoder."""

import pytest
import torch
import transformers

import families
import toys
from seqfw.layers import Corpus
from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint
from seqfw_plugins.pretrained.checkpoint.repository import open_repository
from seqfw_plugins.pretrained.table.encoding import encoded_table, rarity_weights

FAMILIES = ["bert", "roberta", "xlm-roberta"]


def represent(checkpoint, texts, **options):
    """A function from texts to their tokens' vectors."""
    tokenizer = toys.component("tokenizer", {"type": "words"}, texts, False)
    table = {"type": "pieces", "model": str(checkpoint), **options}
    pieces = toys.component("representation", table, Corpus(texts, tokenizer))
    return lambda *given: pieces(tokenizer(toys.points(given)))


@pytest.mark.parametrize("family", FAMILIES)
def test_words_that_the_texts_lack_lie_as_they_do_in_the_checkpoint(tmp_path, family):
    checkpoint = families.make(tmp_path, family)
    cutter = transformers.AutoTokenizer.from_pretrained(checkpoint)
    cut = {word: cutter(f" {word}", add_special_tokens=False)["input_ids"] for word in " ".join(families.TEXT).split()}
    whole = {w: ids[0] for w, ids in cut.items() if len(ids) == 1 and w.isascii() and w.isalpha() and w.islower()}
    whole = {word: number for word, number in whole.items() if number != cutter.unk_token_id}
    assert len(whole) >= 3
    ours = represent(checkpoint, ["a"], dim=99)(" ".join(whole))[0]
    theirs = transformers.AutoModel.from_pretrained(checkpoint).get_input_embeddings().weight[list(whole.values())]
    # They are centred and scaled, which moves each a little.
    distances = torch.stack([torch.pdist(ours), torch.pdist(torch.nn.functional.normalize(theirs))])
    assert torch.corrcoef(distances)[0, 1] > 0.8
    assert torch.equal(ours, ours.half().float())


@pytest.mark.parametrize("family", FAMILIES)
def test_a_piece_is_encoded_as_a_text_of_it_alone(tmp_path, family):
    checkpoint = Checkpoint(open_repository(str(families.make(tmp_path, family))), toys.registry())
    cutter = transformers.AutoTokenizer.from_pretrained(tmp_path)
    first, *_, last = cutter("a")["input_ids"]
    theirs = transformers.AutoModel.from_pretrained(tmp_path)(torch.tensor([[first, 20, last], [first, 31, last]]))[0]
    torch.testing.assert_close(encoded_table(checkpoint, torch.tensor([20, 31]))[[20, 31]], theirs.mean(1))


def test_common_pieces_weigh_less_within_each_script():
    spellings = [".", "a", "the", *(f"word{n}" for n in range(999)), "的", "猫"]
    dot, a, the, *_, rare, common, _ = rarity_weights(spellings, range(len(spellings))).tolist()
    assert dot == a == the == common < 0.1 and rare > 0.8


def test_a_token_is_its_longest_pieces_whatever_its_batch(checkpoints):
    vectors = represent(checkpoints / "plain", ["un"])
    un, unable, great, greatable = vectors("un unable great greatable")[0]
    torch.testing.assert_close(2**0.5 * unable - un, 2**0.5 * greatable - great)
    torch.testing.assert_close((2**0.5 * unable - un).norm(), un.norm(), atol=1e-2, rtol=0)
    torch.testing.assert_close(vectors("", "  (unable", "x" * 300)[1, 1], unable)


def test_only_the_texts_scripts_are_kept_and_their_own_pieces_first(checkpoints):
    def known(texts, **options):
        return represent(checkpoints / "plain", texts, **options)("film saw 电 好")[0].any(1).tolist()

    assert known(["saw"]) == [True, True, False, False]
    assert known(["很好"]) == [False, False, True, True]
    assert known(["saw " * 99 + "好"]) == [True, True, False, True]
    assert known(["saw 好"], max_pieces=2) == [False, True, False, True]


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_a_letter_with_no_piece_takes_the_checkpoints_own_reading(tmp_path, family):
    vectors = represent(families.make(tmp_path, family), ["â ô"])("â ô")[0]
    assert vectors.any(1).all() and not torch.equal(*vectors)


def test_a_trained_table_moves_and_keeps_to_16_bits(tmp_path, checkpoints):
    trained = {"type": "pieces", "model": str(checkpoints / "plain"), "frozen": False}
    pieces = toys.load(toys.trained_for("embed", tmp_path, {"representation": trained})).head.stack.representation
    assert not torch.equal(pieces.table[1:], pieces.stored["vectors"].float()) and not pieces.table[0].any()
    assert torch.equal(pieces.table, pieces.table.half().float())
