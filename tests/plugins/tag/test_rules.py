"""Patterns and word lists, against `re` and against published check digits."""

import random
import re
import unicodedata

import pytest
from fastapi.testclient import TestClient

import gpus
import seqfw
import toys
from seqfw import SeqfwError
from seqfw.prediction.pieces import PIECE
from seqfw.serving.server import Limits, create_app
from seqfw.spec.overrides import parse_override

ALL_SIX = ["email", "url", "ip", "card", "iban", "phone"]
CITIES = [
    "New York",
    "new york city",
    "York",
    "São Paulo",
    "北京",
    "北京大学",
    "Room 101",
    "St. John's",
    "  ",
    "ＡＢＣ",
]


def rules(folder, **options):
    overrides = {f"head.{key}": value for key, value in options.items()}
    return seqfw.build("tag-rules", output=folder / "run", overrides=overrides, overwrite=True)


def word_list(folder, phrases, name="words.txt"):
    (folder / name).write_text("\n".join(phrases), encoding="utf-8")
    return str(folder / name)


def found(model, text):
    return [(entity["text"], entity["label"]) for entity in model.predict([text])[0]["entities"]]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules")
    patterns = {"ORDER": r"（\d\d）|café-\d", "NAME": "[\u4e00-\u4e20]{2}先生", "THREE": "z z z", "LONG": "q+(?: q+)*"}
    run = rules(folder, detect=ALL_SIX, patterns=patterns, words={"CITY": word_list(folder, CITIES)})
    (folder / "words.txt").unlink()
    return seqfw.export(run, folder / "rules.onnx")


@pytest.fixture(scope="module")
def model(file):
    return toys.load(file)


def test_cuda_s_sums_find_the_same_matches(file):
    gpus.assert_exact_with_cuda_sums(file, [f"in {city}, z z z a@b.org 4111 1111 1111 1111" for city in CITIES])


ATOMS = [*"abAé1中 -.", r"\.", r"\d", r"\w", r"\W", r"\s", r"\S", "[a-c]", "[^a ]", r"[^\W\d]", "[一-鿿]", r"\n"]
ANCHORS = ["^", "$", r"\b", r"\B", r"\A", r"\Z"]
REPEATS = ["*", "+", "?", "{2}", "{1,3}", "+?", "{2,}"]


def generated_pattern(generator, depth=2):
    def item():
        if generator.random() < 0.08:
            return generator.choice(ANCHORS)
        if depth and generator.random() < 0.3:
            group = generator.choice(["", "?:", "?i:", "?a:", "?s:", "?m:"])
            options = "|".join(generated_pattern(generator, depth - 1) for _ in range(generator.randint(1, 2)))
            return f"({group}{options})" + generator.choice(["", "", "?", "{2}"])
        return generator.choice(ATOMS) + (generator.choice(REPEATS) if generator.random() < 0.5 else "")

    return "".join(item() for _ in range(generator.randint(1, 3)))


def by_fullmatch(patterns, text, tokens):
    spans, covered = [], 0
    for start in (token["start"] for token in tokens):
        ends = [token["end"] for token in reversed(tokens) if covered <= start < token["end"] <= start + 256]
        matches = ((end, name) for end in ends for name in patterns if re.fullmatch(patterns[name], text[start:end]))
        if match := next(matches, None):
            spans.append((start, *match))
            covered = match[0]
    return spans


@pytest.mark.parametrize("seed", range(4))
def test_patterns_give_the_spans_of_fullmatch(tmp_path, seed):
    generator = random.Random(seed)
    patterns = {name: generated_pattern(generator) + generator.choice(ATOMS) for name in "ABCDEFGH"}
    characters = "aaabAÉé11٣中龘𠮷😀_   \n\0-."
    texts = ["".join(generator.choices(characters, k=generator.randint(0, 30))) for _ in range(100)]
    matches = 0
    for text, answer in zip(texts, toys.load(rules(tmp_path, patterns=patterns)).predict(texts), strict=True):
        spans = [(entity["start"], entity["end"], entity["label"]) for entity in answer["entities"]]
        assert spans == by_fullmatch(patterns, text, answer["tokens"]), (patterns, text)
        matches += len(spans)
    assert matches


@pytest.mark.parametrize("match_case", [False, True])
def test_word_lists_give_the_spans_of_their_phrases(tmp_path, match_case):
    generator = random.Random(0)
    lists = {name: ["".join(generator.choices("abB12中-  ", k=n % 5 + 2)) + "a" for n in range(150)] for name in "AB"}
    words = {name: word_list(tmp_path, phrases, name) for name, phrases in lists.items()}
    model = toys.load(rules(tmp_path, words=words, match_case=match_case))
    flags = "" if match_case else "(?i)"
    patterns = {name: flags + "|".join(r"\s+".join(p.split()) for p in phrases) for name, phrases in lists.items()}
    texts = ["".join(generator.choices("aaabB12中-  \n", k=generator.randint(0, 40))) for _ in range(200)]
    for text, answer in zip(texts, model.predict(texts), strict=True):
        spans = [(entity["start"], entity["end"], entity["label"]) for entity in answer["entities"]]
        assert spans == by_fullmatch(patterns, text, answer["tokens"]), text


PERSONAL = {
    "EMAIL": "ann.lee+tag@mail.example.co.uk|josé_o'neil@example.org|A@B.IO",
    "URL": "https://example.com/a_(b)?q=1&r=%20#top|www.example.com|HTTP://localhost:8080/|http://10.0.0.1/x",
    "IP": "192.168.0.255|2001:db8::ff00:42:8329|2001:0db8:0000:0000:0000:ff00:0042:8329|::1|::ffff:10.0.0.1",
    "CARD": "4111 1111 1111 1111|5555-5555-5555-4444|378282246310005|3782 822463 10005"
    "|４１１１１１１１１１１１１１１１",
    "IBAN": "GB82 WEST 1234 5698 7654 32|DE89370400440532013000|NO93 8601 1117 947|FR14 2004 1010 0505 0001 3M02 606"
    "|BE68 5390 0754 7034|MT84 MALT 0110 0001 2345 MTLC AST0 01S|nl91 abna 0417 1643 00",
    "PHONE": "+1 (415) 555-0132|+44 (0)20 7946 0958|(415) 555-0132|415.555.0132|020 7946 0958|13812345678"
    "|+8613812345678|01 23 45 67 89|044 668 18 00|07700 900123|010-12345678",
}


@pytest.mark.parametrize("label", PERSONAL)
def test_built_in_patterns(model, label):
    for value in PERSONAL[label].split("|"):
        for frame in ("{}", "It is {}.", "Try ({}), then wait", "请用{}，谢谢"):
            assert found(model, frame.format(value)) == [(value, label)]


@pytest.mark.parametrize("space", "\u00a0\u2007\u2009\u202f")
@pytest.mark.parametrize("label", ["CARD", "IBAN", "PHONE"])
def test_numbers_may_be_grouped_with_typeset_spaces(model, label, space):
    for value in PERSONAL[label].replace(" ", space).split("|"):
        assert found(model, f"It is {value}.") == [(value, label)]


def test_look_alikes_and_wrong_check_digits_are_left(model):
    texts = "4111 1111 1111 1112|378282246310006|GB82 WEST 1234 5698 7654 33|DE89 3704 0044 0532 0130 01|256.1.1.1"
    texts += (
        "|ann@example|@ann|2024-01-05 12:30:45|01.02.2024|1,234,567.89|3.14159|1990-2000|std::add|x4111111111111111"
    )
    assert {text: spans for text in texts.split("|") if (spans := found(model, text))} == {}


def test_a_shorter_match_stands_where_the_longest_fails_its_check(model):
    assert found(model, "4111 1111 1111 1111 123") == [("4111 1111 1111 1111", "CARD")]


def test_equal_spellings_match_alike_at_their_own_offsets(model):
    apart = unicodedata.normalize("NFD", "SÃO  PAULO café-1")
    assert found(model, apart) == [(apart[:11], "CITY"), (apart[12:], "ORDER")]
    assert [text for text, _ in found(model, "(12) （３４） abc 丁七先生 龘龘先生")] == [
        "(12)",
        "（３４）",
        "abc",
        "丁七先生",
    ]


def test_the_longest_phrase_wins_and_digits_count(model):
    text = "New\nYork City, Yorkshire, Room 102, room 101, St. John's, 在北京大学"
    assert [text for text, _ in found(model, text)] == ["New\nYork City", "room 101", "St. John's", "北京大学"]


def test_a_match_has_256_characters_at_most(model):
    assert [len(text) for text, _ in found(model, f"{'q' * 256}, {'q' * 257}, {'q ' * 129}")] == [256, 255, 1]
    assert [text for text, _ in found(model, f"New{' ' * 250}York")] == ["York"]


def test_the_pieces_of_a_long_text_agree_on_where_matches_begin(model):
    [answer] = model.predict(["z " * (3 * PIECE)])
    assert [entity["start"] for entity in answer["entities"]] == list(range(0, 6 * PIECE, 6))


def test_the_file_gives_finished_entities(model):
    outputs = model.compute([{"text": "cafe\u0301 a@b.io in York"}, {"text": ""}], {})
    assert outputs["entity_offsets"].tolist() == [[[6, 12], [16, 20]], [[0, 0], [0, 0]]]
    assert outputs["entity_types"].tolist() == [["EMAIL", "CITY"], ["", ""]]
    assert outputs["entity_scores"].tolist() == [[1, 1], [0, 0]]
    assert outputs["entity_count"].tolist() == [2, 0]


def test_redaction_covers_a_long_text_everywhere(file, model):
    text, expected = "😀 Mail a@b.io\nfrom New York. " * 1500, "😀 Mail [EMAIL]\nfrom [CITY]. " * 1500
    assert model.predict([text], redact=True)[0]["redacted"] == expected
    assert "redacted" not in model.predict(["York"])[0]
    assert toys.command("predict", file, "--redact", text).stdout == expected + "\n"
    with TestClient(create_app(model, Limits(10**6, 10, 10))) as client:
        [answer] = client.post("/predict", json={"inputs": [text], "redact": True}).json()["outputs"]
        assert answer["redacted"] == expected
        assert client.post("/predict", json={"inputs": ["a"], "redact": "no"}).status_code == 422


def test_only_entities_are_redacted(classifier_run):
    with pytest.raises(SeqfwError, match="finds none"):
        toys.load(classifier_run).predict(["a"], redact=True)


def test_a_file_holds_no_phrase(file):
    assert b"york" not in file.read_bytes().lower()


def test_a_rule_wins_over_the_model_which_keeps_the_rest(tmp_path):
    words = word_list(tmp_path, ["Ann", "Paris"])
    run = toys.trained_for("tag", tmp_path, {"head.words.PER": words, "head.detect": ["email"]})
    text = "Ann Lee saw Paris a@b.io"
    assert found(toys.load(run), text) == [("Ann", "PER"), ("Lee", "PER"), ("Paris", "PER"), ("a@b.io", "EMAIL")]
    (tmp_path / "words.txt").unlink()
    later = seqfw.build(run / "spec.toml", train=tmp_path / "train.conll", output=tmp_path / "later", start_from=run)
    seqfw.train(later, device="cpu", overrides={"train.epochs": 1})
    assert toys.load(later).head.rules.word_lists() == {"PER": ["Ann", "Paris"]}


def test_an_imported_tagger_takes_rules(tmp_path, checkpoints):
    overrides = {"head.detect": ALL_SIX, "head.words.X": word_list(tmp_path, ["the", "café 龘"])}
    model = toys.load(seqfw.import_model(checkpoints / "tag", tmp_path / "run", overrides=overrides))
    expected = {("the", "X"), ("cafe\u0301 龘", "X"), ("１３８１２３４５６７８", "PHONE")}
    assert expected <= set(found(model, "the cafe\u0301 龘 １３８１２３４５６７８"))


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        (r"(a)\1", "back-reference"),
        (r"(?<!\d)1", "looks ahead or behind"),
        ("a++", "possessive"),
        ("(a", "no regular expression"),
        ("[ab]*a[ab]{40}", "too many states"),
        ("((a?){200}){200}", "too many states"),
        ("a{257}", "1 to 256"),
        ("", "1 to 256"),
        ("\bcat\b", "backspace"),
    ],
)
def test_a_pattern_that_cannot_become_a_table_is_refused_by_name(tmp_path, pattern, cause):
    with pytest.raises(SeqfwError, match=f"head.patterns.BAD .*{cause}"):
        rules(tmp_path, patterns={"GOOD": "a", "BAD": pattern})


@pytest.mark.parametrize(
    ("phrases", "cause"), [([" ", ""], "empty"), (["a", "b" * 257], "line 2"), (map(str, range(100_001)), "100,000")]
)
def test_a_faulty_word_list_is_refused_by_name(tmp_path, phrases, cause):
    with pytest.raises(SeqfwError, match=f"head.words.BAD: .*{cause}"):
        rules(tmp_path, words={"BAD": word_list(tmp_path, phrases)})


def test_rules_alone_need_a_rule_and_take_no_data(tmp_path):
    with pytest.raises(SeqfwError, match="no rules"):
        rules(tmp_path)
    with pytest.raises(SeqfwError, match="no --train"):
        toys.build(tmp_path, "tag-rules", toys.data_for("tag", tmp_path), {"head.detect": ["ip"]})


def test_a_pattern_may_be_set_in_quotes():
    assert {parse_override(f"head.patterns.X={value}")[1] for value in (r"\d+", r'"\d+"', r"'\d+'")} == {r"\d+"}


def test_an_intent_model_takes_rules_and_redacts_a_long_text(tmp_path):
    model = toys.load(toys.trained_for("intent", tmp_path, {"head.detect": ["email"], "train.epochs": 1}))
    [answer] = model.predict([f"a@b.io{' ' * 400}" * 100], redact=True)
    assert answer["redacted"] == f"[EMAIL]{' ' * 400}" * 100
    assert answer["score"] == answer["scores"][answer["label"]]
