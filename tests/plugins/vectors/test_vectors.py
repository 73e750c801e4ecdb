import gzip
import json
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors

import seqfw
import seqfw_plugins
import toys
from seqfw import SeqfwError
from seqfw_plugins.vectors.formats import read_space

ANIMALS = "猫 0.82 -0.31 0.56 0.12\n狗 0.79 -0.28 0.61 0.15\n汽车 -0.45 0.72 0.08 -0.63\n"


def answer(*arguments):
    result = toys.command("vectors", *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture
def animals(tmp_path):
    (tmp_path / "animals.txt").write_text(ANIMALS, "utf-8")
    return tmp_path / "animals.txt"


@pytest.mark.parametrize("recipe", ["vectors", "vectors-cbow", "vectors-skipgram", "vectors-glove"])
def test_words_of_one_topic_end_up_near_each_other(tmp_path, recipe):
    overrides = {"head.dim": 16} | ({} if "glove" in recipe else {"head.objective.subsample": 0})
    run = toys.train(tmp_path, recipe, toys.data_for("vectors", tmp_path), overrides)
    assert {row["word"] for row in answer("similar", run, "Cat", "-n", 3)} == {"dog", "猫", "狗"}


def test_the_file_gives_the_mean_of_the_known_words(exported):
    run, file = exported("vectors")
    space = read_space(run)
    mean, none = toys.load(file).predict(["Cat, zzz 车", "zzz"])
    np.testing.assert_allclose(mean["vector"], space.vectors[[space.row("cat"), space.row("车")]].mean(0), atol=1e-5)
    assert none["vector"] == [0] * 16


def test_the_worked_cosines(animals):
    assert [(row["word"], round(row["cosine"], 3)) for row in answer("similar", animals, "猫")] == [
        ("狗", 0.998),
        ("汽车", -0.561),
    ]


@pytest.mark.parametrize("name", ["saved.txt", "saved.bin", "saved.vec.gz"])
def test_gensim_opens_what_is_saved_and_we_open_what_it_saves(tmp_path, exported, name):
    run, binary = exported("vectors")[0], name.endswith(".bin")
    toys.command("vectors", "save", run, "-o", tmp_path / name)
    KeyedVectors.load_word2vec_format(tmp_path / name, binary=binary).save_word2vec_format(
        tmp_path / name, binary=binary
    )
    assert read_space(tmp_path / name).words == read_space(run).words
    np.testing.assert_allclose(read_space(tmp_path / name).vectors, read_space(run).vectors, rtol=1e-6)


def test_analogies_and_pairs_equal_gensims(tmp_path):
    generator, words = np.random.default_rng(0), [f"w{number}" for number in range(9)]
    theirs = KeyedVectors(4)
    theirs.add_vectors(words, generator.normal(size=(9, 4)))
    theirs.save_word2vec_format(file := tmp_path / "random.vec")
    questions, pairs = tmp_path / "questions.txt", tmp_path / "pairs.tsv"
    questions.write_text(": all\n" + "".join(" ".join(generator.permutation(words)[:4]) + "\n" for _ in range(200)))
    pairs.write_text("# rated\n" + "".join(f"w0\t{word}\t{generator.integers(4)}\n" for word in [*words, "zzz"]))
    assert answer("analogy", file, "w0", "w1", "w2")[0]["word"] == theirs.most_similar(["w1", "w2"], ["w0"])[0][0]
    assert answer("evaluate", file, questions)["accuracy"] == theirs.evaluate_word_analogies(questions)[0]
    assert answer("evaluate", file, pairs)["spearman"] == pytest.approx(theirs.evaluate_word_pairs(pairs)[1][0])


@pytest.mark.parametrize("header", ["", "3 2\n", "\ufeff3 2\r\n"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_words_may_hold_spaces(tmp_path, header, pack):
    (tmp_path / "a.vec").write_bytes(pack(f"{header}new york 1 2\n\u3000 3 4 \n1984 5e-1 -6".encode()))
    space = read_space(tmp_path / "a.vec")
    assert (space.words, space.vectors.tolist()) == (["new york", "\u3000", "1984"], [[1, 2], [3, 4], [0.5, -6]])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"a 1 2\nb 3 4\nc 5", "line 3.*cut short"),
        ("a.vec", b"3 2\na 1 2\nb 3 4\n", "line 3.*promises 3 words"),
        ("a.bin", b"2 1\na \0\0\0\0\nb \0\0", "word 2.*cut short"),
        ("a.txt", b"some prose\n", "no word vectors"),
    ],
)
def test_a_damaged_file_is_placed(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SeqfwError, match=message):
        read_space(tmp_path / name)


def test_an_unknown_word_gets_the_nearest_spellings(exported):
    assert "nearest spellings: cat" in toys.command("vectors", "similar", exported("vectors")[0], "catt").stderr


def test_a_plot_keeps_words_as_text(tmp_path, animals):
    animals.write_text(ANIMALS + "$a<b$ 1 1 1 1\n", "utf-8")
    for name in ("map.svg", "map.png"):
        assert toys.command("vectors", "plot", animals, "-o", tmp_path / name).exit_code == 0
    assert all(f">{word}<" in (tmp_path / "map.svg").read_text("utf-8") for word in ("汽车", "$a&lt;b$"))
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


def test_one_long_line_is_read_whole_and_too_few_words_are_refused(tmp_path):
    (tmp_path / "long.txt").write_text("alpha beta " * 20_000 + "omega " * 5)
    words = toys.untrained(toys.build(tmp_path, "vectors-cbow", tmp_path / "long.txt")).head.words
    assert dict(zip(words["spellings"], words["counts"].tolist(), strict=True)) == {
        "alpha": 20_000,
        "beta": 20_000,
        "omega": 5,
    }
    with pytest.raises(SeqfwError, match=r"No word occurs 20001 times.*head\.min_count"):
        toys.build(tmp_path, "vectors-cbow", tmp_path / "long.txt", {"head.min_count": 20_001})


@pytest.mark.parametrize("frozen", [True, False])
def test_an_embedding_starts_from_vectors_and_knows_words_that_its_data_lacks(tmp_path, frozen):
    (tmp_path / "a.vec").write_text("great 1 0\nawful -1 0\nfilm 0 1\nsuperb 1 0.1\n糟 -1 0.1\nlate 1 1\n", "utf-8")
    data = toys.write_csv(
        tmp_path / "a.csv", [("great film", "pos"), ("awful film", "neg"), ("awful plot", "neg")] * 20
    )
    chosen = f'representation={{type="embedding", vectors="{tmp_path / "a.vec"}", frozen={json.dumps(frozen)}}}'
    words = "--set", chosen, "--set", "representation.extra_words=2", "--set", "head.pooling=mean"
    words += "--set", "representation.unknown=10"  # no word here is rare, so chance would set the unknown one's vector
    printed = toys.command("build", "classify-onehot", "--train", data, *words, "-o", tmp_path / "run").stdout
    assert "words: 6" in printed and "75.0% of words" in printed
    (tmp_path / "a.vec").unlink()
    seqfw.train(tmp_path / "run")
    model = toys.load(tmp_path / "run")
    assert [answer["label"] for answer in model.predict(["superb", "糟"])] == ["pos", "neg"]
    great = model.head.stack(model.head.stack.tokenize(["great"])).flatten().tolist()
    assert (great == pytest.approx([0.35 * 2**0.5, 0])) == frozen


@pytest.mark.parametrize("tokenizer", ["whitespace", "subwords"])
def test_chinese_words_come_from_spaces_or_from_subwords(tmp_path, tokenizer):
    between = " " if tokenizer == "whitespace" else ""
    lines = [between.join(words) for words in permutations(["苹果", "汽车", "电影", "朋友"])] + ["Cat"]
    (tmp_path / "a.txt").write_text("\n".join(lines * 30), "utf-8")
    words = read_space(toys.train(tmp_path, "vectors-cbow", tmp_path / "a.txt", {"tokenizer.type": tokenizer})).words
    assert any("苹果" in word for word in words) and any("cat" in word for word in words)


def test_a_picture_names_the_font_that_it_lacks(tmp_path, animals, monkeypatch):
    monkeypatch.setattr("seqfw.system.plots._CHINESE", [])
    assert "Noto Sans CJK" in toys.command("vectors", "plot", animals, "-o", tmp_path / "map.png").stderr


def test_kernels_write_nothing_into_the_installed_package(exported):
    exported("vectors")
    assert not list(Path(seqfw_plugins.__file__).parent.rglob("*.nb[ic]"))
