"""Tagging beside spaCy and CRFsuite."""

import argparse
import random
import sys
from typing import Any

import measure
import seqfw
from corpora import TAGGING, examples

FIELDS = ("text", "spans")
RECIPES = ["tag", "tag-rnn", "tag-lstm", "tag-bilstm", "tag-bilstm-crf"]


def ours(given: argparse.Namespace, name: str, recipe: str = "tag", *words: str, label: str = "") -> dict[str, Any]:
    train, dev, test = (given.data / file for file in TAGGING[name])
    file, cost = measure.trained(given, f"{label or recipe}-{name}", recipe, "--train", train, "--dev", dev, *words)
    metric, score = next(iter(seqfw.evaluate(file, test).items()))
    return {"Metric": metric, "Test": f"{100 * score:.1f}", "Build and train": cost, "File": measure.size(file)}


def conll(given: argparse.Namespace) -> None:
    measure.print_table("`tag`", [{"": "CoNLL-2003", **ours(given, "CoNLL-2003")}])


def others(given: argparse.Namespace) -> None:
    for name in list(TAGGING)[1:]:
        measure.print_table("`tag`", [{"": name, **ours(given, name)}])


def recipes(given: argparse.Namespace) -> None:
    rows = [{"": f"`{name}`", **ours(given, "CoNLL-2003", name)} for name in RECIPES[1:]]
    measure.print_table("CoNLL-2003", rows)


def documents(given: argparse.Namespace) -> None:
    """CoNLL's test articles whole, and the cost of a text ten times as long."""
    ours(given, "CoNLL-2003")
    file, test = given.work / "tag-CoNLL-2003.onnx", given.data / TAGGING["CoNLL-2003"][2]
    articles: dict[int, dict[str, Any]] = {}
    for example in examples(test, FIELDS):
        article = articles.setdefault(example["document"], {"text": "", "label": []})
        article["label"] += [[a + len(article["text"]), b + len(article["text"]), c] for a, b, c in example["spans"]]
        article["text"] += example["text"] + "\n"
    whole = measure.write_jsonl(given.work / "articles.jsonl", articles.values())
    row = {
        name: f"{100 * seqfw.evaluate(file, data)['f1']:.1f}"
        for name, data in (("Sentences", test), ("Articles", whole))
    }
    text = "".join(article["text"] for article in articles.values()).replace("\n", " ") * 5
    for length in (100_000, 1_000_000):
        (given.work / "long.txt").write_text(text[:length], "utf-8")
        words = "predict", file, "--file", given.work / "long.txt", "--threads", 1
        row[f"{length:,} characters"] = measure.seqfw_command(*words)
    measure.print_table("Test F1, and one long text", [row])


def spacy_ner(given: argparse.Namespace, train: list[dict[str, Any]]) -> Any:
    """Its speed does not depend on how long it has trained, so it gets one epoch."""
    import spacy
    from spacy.training import Example

    config, folder = given.work / "spacy.cfg", given.work / "spacy"
    if not folder.exists():
        measure.command(sys.executable, "-m", "spacy", "init", "config", config, "-F", "-p", "ner", "-o", "efficiency")
        nlp = spacy.util.load_model_from_config(spacy.util.load_config(config), auto_fill=True)
        data = [Example.from_dict(nlp.make_doc(item["text"]), {"entities": item["spans"]}) for item in train]
        nlp.initialize(lambda: data[:500])
        for batch in spacy.util.minibatch(data, 32):
            nlp.update(batch)
        nlp.to_disk(folder)
    nlp = spacy.load(folder)
    return lambda texts: [nlp(text).ents for text in texts]


def crfsuite(given: argparse.Namespace, train: list[dict[str, Any]]) -> Any:
    import pycrfsuite

    def features(text: str) -> list[list[str]]:
        words = ["<s>", *text.split(), "</s>"]
        each = [[f"w={w.lower()}", f"t={w.istitle()}", f"u={w.isupper()}", f"d={w.isdigit()}"] for w in words]
        return [
            [*each[i], *("-" + f for f in each[i - 1]), *("+" + f for f in each[i + 1]), "<" + w[:3], ">" + w[-3:]]
            for i, w in enumerate(words[1:-1], 1)
        ]

    def tags(item: dict[str, Any]) -> list[str]:
        starts = [i for i in range(len(item["text"])) if not i or item["text"][i - 1] == " "]
        return [next((f"{'IB'[i == a]}-{label}" for a, b, label in item["spans"] if a <= i < b), "O") for i in starts]

    if not (given.work / "crfsuite").exists():
        trainer = pycrfsuite.Trainer(params={"c1": 0.1, "c2": 0.1, "max_iterations": 30}, verbose=False)
        for item in train:
            trainer.append(features(item["text"]), tags(item))
        trainer.train(str(given.work / "crfsuite"))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(given.work / "crfsuite"))
    return lambda texts: [tagger.tag(features(text)) for text in texts]


def speed(given: argparse.Namespace) -> None:
    """The tagger is fully trained, as a poor one gives ill-formed tags more often, and those take longer."""
    train, dev, test = (given.data / file for file in TAGGING["CoNLL-2003"])
    file, _ = measure.trained(given, "tag-CoNLL-2003", "tag", "--train", train, "--dev", dev)
    sample = random.Random(0).sample(examples(train, FIELDS), 2000)
    sides = {
        "`tag`": measure.stock_session(file),
        "spaCy": spacy_ner(given, sample),
        "CRFsuite": crfsuite(given, sample),
    }
    seconds = measure.latencies(sides, [item["text"] for item in examples(test, FIELDS)[::7]])
    row = {name: f"{value * 1e6:,.0f} µs" for name, value in seconds.items()}
    measure.print_table("One sentence a call", [row | {"spaCy ÷ `tag`": f"{seconds['spaCy'] / seconds['`tag`']:.1f}"}])


if __name__ == "__main__":
    measure.main(__doc__, [conll, others, recipes, documents, speed], "spacy", "python-crfsuite")
