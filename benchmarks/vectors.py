"""Word vectors beside gensim."""

import argparse
import gzip
import sys
from pathlib import Path

from gensim.models import KeyedVectors

import measure
import tag

GENSIM = """
import sys
from gensim.models import Word2Vec
corpus, output, sg, workers = sys.argv[1:]
Word2Vec(corpus_file=corpus, sg=int(sg), workers=int(workers)).wv.save_word2vec_format(output, binary=True)
"""


def corpus(given: argparse.Namespace) -> Path:
    """Unzipped, as gensim's fastest mode needs it."""
    path = given.work / "enwiki.txt"
    if not path.exists():
        parts = sorted((given.data / "enwiki_sample").glob("*.gz"))
        path.write_bytes(b"".join(gzip.decompress(part.read_bytes()) for part in parts))
    return path


def scores(given: argparse.Namespace, file: Path) -> dict[str, str]:
    """gensim opens and scores both sides' files."""
    vectors, folder = KeyedVectors.load_word2vec_format(file, binary=True), given.data / "word_eval"
    analogies = vectors.evaluate_word_analogies(folder / "questions-words.txt", restrict_vocab=30_000)[0]
    pairs = {"WordSim-353": "wordsim353.tsv", "SimLex-999": "simlex999.txt"}
    spearman = {name: f"{vectors.evaluate_word_pairs(folder / path)[1][0]:.3f}" for name, path in pairs.items()}
    return {"Analogies": f"{analogies:.1%}", **spearman}


def ours(given: argparse.Namespace, recipe: str) -> dict[str, object]:
    run, cost = measure.trained_run(given, recipe, recipe, "--train", corpus(given))
    measure.seqfw_command("vectors", "save", run, "-o", given.work / f"{recipe}.bin")
    return {"": f"`{recipe}`", **scores(given, given.work / f"{recipe}.bin"), "Whole command": cost}


def word2vec(given: argparse.Namespace) -> None:
    rows = []
    for sg, name in enumerate(("cbow", "skipgram")):
        rows.append(ours(given, f"vectors-{name}"))
        file = given.work / f"gensim-{name}.bin"
        cost = measure.command(sys.executable, "-c", GENSIM, corpus(given), file, sg, given.threads)
        rows.append({"": f"gensim, {name}", **scores(given, file), "Whole command": cost})
    measure.print_table("Word2Vec", rows)


def best(given: argparse.Namespace) -> None:
    measure.print_table("GloVe, and the recommended recipe", [ours(given, "vectors-glove"), ours(given, "vectors")])


def memory(given: argparse.Namespace) -> None:
    """The corpus ten times over, with ten times the minimum count, has the same vocabulary."""
    text, row = corpus(given).read_bytes(), {}
    forms = {"Once": (text, 5), "Ten times": (text * 10, 50), "Once, as one line": (text.replace(b"\n", b" "), 5)}
    for name, (content, least) in forms.items():
        (given.work / "long.txt").write_bytes(content)
        words = "--train", given.work / "long.txt", "--set=train.epochs=1", f"--set=head.min_count={least}"
        row[name] = measure.trained_run(given, f"memory {name}", "vectors-cbow", *words)[1]
    (given.work / "long.txt").unlink()
    measure.print_table("One epoch of CBOW", [row])


def tagging(given: argparse.Namespace) -> None:
    run, _ = measure.trained_run(given, "vectors", "vectors", "--train", corpus(given))
    started = tag.ours(given, "CoNLL-2003", "tag", f"--set=representation.parts.0.vectors={run}", label="tag-vectors")
    measure.print_table("CoNLL-2003", [{"": "`tag`", **tag.ours(given, "CoNLL-2003")}, {"": "With vectors", **started}])


if __name__ == "__main__":
    measure.main(__doc__, [word2vec, best, memory, tagging], "gensim")
