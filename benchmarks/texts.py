"""Several labels, numbers and pairs, beside scikit-learn and transformers."""

import argparse
import csv
import gzip
from pathlib import Path

import numpy as np

import measure
import seqfw
from corpora import stsb


def goemotions(data: Path, split: str) -> list[dict]:
    names = (data / "goemotions" / "labels.txt").read_text("utf-8").split()
    lines = gzip.decompress((data / "goemotions" / f"{split}.tsv.gz").read_bytes()).decode().split("\n")
    rows = [line.split("\t") for line in lines if line]
    return [{"text": text, "labels": [names[int(n)] for n in numbers.split(",")]} for text, numbers, _ in rows]


def multilabel(given: argparse.Namespace) -> None:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.metrics import f1_score, precision_recall_curve
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.preprocessing import MultiLabelBinarizer
    from sklearn.svm import LinearSVC

    sets = {split: goemotions(given.data, split) for split in ("train", "dev", "test")}
    files = {split: measure.write_jsonl(given.work / f"goemotions-{split}.jsonl", rows) for split, rows in sets.items()}
    file, cost = measure.trained(given, "multilabel", "multilabel", "--train", files["train"])
    ours = seqfw.evaluate(file, files["test"])

    texts = {split: [row["text"] for row in rows] for split, rows in sets.items()}
    binarizer = MultiLabelBinarizer().fit(row["labels"] for row in sets["train"])
    y = {split: binarizer.transform(row["labels"] for row in rows) for split, rows in sets.items()}
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2)
    peer = make_pipeline(make_union(words, characters), OneVsRestClassifier(LinearSVC(C=0.1)))
    peer.fit(texts["train"], y["train"])
    thresholds = []
    for wanted, margins in zip(y["dev"].T, peer.decision_function(texts["dev"]).T, strict=True):
        precision, recall, cuts = precision_recall_curve(wanted, margins)
        thresholds.append(cuts[(precision * recall / (precision + recall).clip(min=1e-9))[:-1].argmax()])
    chosen = peer.decision_function(texts["test"]) >= np.array(thresholds)
    theirs = {f"{mean}_f1": f1_score(y["test"], chosen, average=mean) for mean in ("micro", "macro")}
    rows = [
        {"": name, "Micro F1": f"{100 * scores['micro_f1']:.1f}", "Macro F1": f"{100 * scores['macro_f1']:.1f}"}
        for name, scores in (("`multilabel`", ours), ("scikit-learn", theirs))
    ]
    rows[0] |= {"Build and train": cost, "File": measure.size(file)}
    measure.print_table("GoEmotions", rows)


def regress(given: argparse.Namespace) -> None:
    files = {split: stsb(given.data, given.work, split) for split in ("train", "dev", "test")}
    rows = []
    for recipe in ("regress", "regress-pretrained"):
        file, cost = measure.trained(given, recipe, recipe, "--train", files["train"], "--dev", files["dev"])
        spearman = seqfw.evaluate(file, files["test"])["spearman"]
        rows.append(
            {
                "": f"`{recipe}`",
                "Spearman": f"{100 * spearman:.1f}",
                "Build and train": cost,
                "File": measure.size(file),
            }
        )
    measure.print_table("STS-B", rows)


def imported(given: argparse.Namespace) -> None:
    """100 test inputs of each set, and one of over 400 pieces."""
    import torch
    import transformers

    comments = [row["text"] for row in goemotions(given.data, "test")[:100]]
    with stsb(given.data, given.work, "test").open(encoding="utf-8", newline="") as table:
        pairs = [(row["text"], row["text_pair"]) for row in csv.DictReader(table)][:100]
    long = " ".join(comments[:25])
    cases = {
        "unitary/toxic-bert": ("multilabel", [(text,) for text in [*comments, long]]),
        "cross-encoder/ms-marco-MiniLM-L6-v2": ("regress", [*pairs, (long, pairs[0][1]), (long, long)]),
    }
    rows = []
    for name, (head, inputs) in cases.items():
        file = given.work / f"imported-{head}.onnx"
        options = {"output": file.with_suffix(""), "overrides": {"representation.model": name}, "overwrite": True}
        model = seqfw.load(seqfw.export(seqfw.build(f"{head}-pretrained", **options), file), threads=1)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        reference = transformers.AutoModelForSequenceClassification.from_pretrained(name).requires_grad_(False)
        worst = 0.0
        for texts in inputs:
            logits = reference(**tokenizer(*texts, truncation=True, return_tensors="pt")).logits[0]
            [answer] = model.predict([dict(zip(("text", "text_pair"), texts, strict=False))])
            ours = torch.tensor([answer["value"]] if head == "regress" else list(answer["scores"].values()))
            worst = max(worst, float((ours - (logits if head == "regress" else logits.sigmoid())).abs().max()))
        rows.append({"": name, "Largest difference from transformers": f"{worst:.0e}"})
    measure.print_table("Imported checkpoints", rows)


if __name__ == "__main__":
    measure.main(__doc__, [multilabel, regress, imported], "scikit-learn", "transformers")
