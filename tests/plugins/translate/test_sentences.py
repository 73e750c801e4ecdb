import pytest
import torch

import families
import gpus
import toys
from seqfw.data import code_points
from seqfw_plugins.parts.sentences import SentenceSplitter
from seqfw_plugins.translate.by_sentence import BySentence, are_sentences

MARKED = [
    "",
    "  Hello  ",
    "It rains. |Does it? |Yes! |Well... |Go",
    "it rains . |a dog runs. |we stay",
    "Mr. Lee met Dr. J. R. Ray at 3.30 p.m. on Jan. 5. |They left the U.S. |The end.",
    "It isn't. |Tom is 25. |Ann has no. |See No. 5, e.g. on a.com or so... and more.",
    'He said "Go." |"Why?" she asked. |(Nobody knew.) |“Stay.” |Fine.',
    "Am 3. Oktober kam z. B. Dr. Ray. |„Geh.“ |Er ging.",
    "你好。|你是谁？|他说：“走吧！”|“好。”|我们走了",
    "你好!|你是谁?|Tom来了。|价格是3.5元。",
    "Weather\n|It rains in\nthe north.\r\n|It snows\n\n|in the south.",
    "1. Buy milk\n|2. Go home",
    "apples\n|pears",
    "After a very long and tiring day at the office, we went to see\nTom. |He was out.",
]


def test_texts_are_cut_into_sentences():
    texts = [marked.replace("|", "") for marked in MARKED]
    found = SentenceSplitter()(torch.from_numpy(code_points(texts)).long())
    cut = [[] for _ in texts]
    for row, start, end in zip(found.rows, found.starts, found.ends, strict=True):
        cut[row].append(texts[row][start:end])
    assert cut == [[sentence.strip() for sentence in marked.split("|")] for marked in MARKED]


def test_a_text_is_cut_alike_whether_or_not_its_batch_needs_cutting():
    splitter = SentenceSplitter()
    for text in [marked.replace("|", "") for marked in MARKED] + [" \n ", "\tGo. \n", "\nGo", "Go.”", "a\fb", "好。好"]:
        alone, together = (torch.stack(splitter(toys.points([text, mate]))) for mate in ("Hi", "Hi. Go"))
        assert torch.equal(alone[:, alone[0] == 0], together[:, together[0] == 0])


def test_sentences_are_joined_as_their_script_and_the_source_have_it():
    def copy(text):
        return {"pieces": text, "score": -torch.ones(len(text)), "truncated": (text[:, 0] == ord("X")).long()}

    joiner = BySentence(["", *map(chr, range(1, 0x10000))])
    texts = ["Go.  Xerox it.\r\nNo.\n\n\nYes.", "", "好。 走吧。Go. 好", "Hi! " * 40 + "long " * 50 + "end"]
    found = joiner.translate(copy, torch.from_numpy(code_points(texts)).long())
    joined = ["".join(joiner.strings[piece] for piece in row) for row in found["pieces"]]
    assert joined == ["Go. Xerox it.\nNo.\n\nYes.", "", "好。走吧。Go. 好", texts[3]]
    assert (found["score"].tolist(), found["truncated"].tolist()) == ([-4, -1, -4, -41], [1, 0, 0, 0])


def test_a_list_of_short_lines_is_decoded_a_few_at_a_time():
    sizes = []

    def copy(text):
        sizes.append(len(text))
        return {"pieces": text, "score": torch.zeros(len(text)), "truncated": text[:, 0] * 0}

    joiner, text = BySentence(["", *map(chr, range(1, 128))], most_together=8), "\n".join(map(str, range(20)))
    [pieces] = joiner.translate(copy, toys.points([text]))["pieces"]
    assert "".join(joiner.strings[piece] for piece in pieces) == text and sizes == [8, 8, 4]


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ([("It rains.", "Es regnet.")] * 9 + [("Hi. Come in.", "Hallo. Komm rein.")], True),
        ([("It rains. We stay. We read.", "Rain. A day in.")], False),
        ([("It rains.", "Rain")] * 3 + [("It rains. We stay.", "Rain")], False),
    ],
    ids=["sentences", "documents", "titles"],
)
def test_the_training_data_says_whether_to_cut(pairs, expected):
    assert are_sentences([{"source": source, "target": target} for source, target in pairs]) == expected


def test_the_file_translates_every_sentence(exported):
    run, file = map(toys.load, exported("translate"))
    lines = [source for source, _ in toys.reversals(9, seed=2)]
    texts = ["\n".join(lines), "", "1 2 3\r\n\r\n1 2 3", "1 2 3\n" * 20 + "4 " * 30, "1 2 3. 4 5 6! 7 8 9"]
    answers = file.predict(texts)
    assert answers[0]["text"] == "\n".join(answer["text"] for answer in file.predict(lines))
    assert answers[2]["text"] == "3 2 1\n\n3 2 1" and answers[3]["text"].startswith("3 2 1\n" * 20)
    toys.assert_same_answers(answers, run.predict(texts))


def test_abbreviations_are_known_with_the_sums_of_cuda(exported):
    gpus.assert_exact_with_cuda_sums(exported("translate")[1], ["1 2 Mr. Lee 3 4. Prof. Ray 5"])


def test_a_model_that_learnt_documents_reads_them_whole(tmp_path):
    pairs = [(f"Take {a}. Add {b}.", f"{b} {a}") for a in "12345" for b in "12345"] * 20
    data = toys.write_csv(tmp_path / "a.csv", pairs, ("source", "target"))
    run = toys.train(tmp_path, toys.SPECS["translate"], data, {"train.epochs": 6})
    assert toys.load(run).predict(["Take 1. Add 4."])[0]["text"] == "4 1"


def test_a_fine_tuned_generator_translates_every_sentence(tmp_path):
    checkpoint = families.make_generator(tmp_path / "checkpoint", "t5", noise=0, initializer_range=0.3)
    pairs = [("great film", "Paris"), ("dull plot", "the old mill")]
    data = toys.write_csv(tmp_path / "a.csv", pairs * 60, ("source", "target"))
    overrides = {"representation.model": str(checkpoint), "train.learning_rate": 0.03, "train.epochs": 15}
    model = toys.load(toys.train(tmp_path, "translate-pretrained", data, overrides))
    assert model.predict(["great film\n\ndull plot"])[0]["text"] == "Paris\n\nthe old mill"
