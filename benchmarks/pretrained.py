"""Pretrained and contextual representations, and question answering, beside transformers."""

import argparse
import random
import re
import time
from typing import Any

import numpy as np
import torch
import transformers

import measure
import seqfw
import tag
from corpora import TAGGING, classification, examples, write_table
from seqfw.tasks.scores import split_words
from seqfw_plugins.formats.schemes import entities
from seqfw_plugins.qa.task import QaTask
from seqfw_plugins.tag.task import score_entities

SQUAD, NER = "distilbert/distilbert-base-cased-distilled-squad", "dslim/bert-base-NER"
QA_FIELDS, TAG_FIELDS = ("question", "context", "answers"), ("text", "spans")


def adopted(given: argparse.Namespace, recipe: str, overrides: dict[str, str] | None = None) -> Any:
    """The recipe's checkpoint with its own head, as one file."""
    if not (file := given.work / f"{recipe}.onnx").exists():
        seqfw.export(seqfw.build(recipe, output=given.work / recipe, overrides=overrides, overwrite=True), file)
    return file


def questions(given: argparse.Namespace) -> list[dict[str, Any]]:
    return examples(given.data / "squad11" / "dev-v1.1.json", QA_FIELDS)


def their_answerer() -> Any:
    """Windows of 384 pieces with a stride of 128, and the best span of up to 30: the usual way for SQuAD."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(SQUAD)
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(SQUAD)
    windows = {"max_length": 384, "stride": 128, "truncation": "only_second", "return_overflowing_tokens": True}

    @torch.inference_mode()
    def answer(row: dict[str, Any]) -> dict[str, Any]:
        encoded = tokenizer(row["question"], row["context"], **windows, padding=True, return_tensors="pt")
        outputs = model(encoded["input_ids"], encoded["attention_mask"])
        outside = torch.tensor([[side != 1 for side in window.sequence_ids] for window in encoded.encodings]) * -1e9
        starts, ends = ((logits + outside).softmax(1) for logits in (outputs.start_logits, outputs.end_logits))
        spans = (starts[:, :, None] * ends[:, None]).triu().tril(29)
        window, first, last = np.unravel_index(int(spans.argmax()), spans.shape)
        offsets = encoded.encodings[window].offsets
        return {"text": row["context"][offsets[first][0] : offsets[last][1]], "score": float(spans.max())}

    return answer


def squad(given: argparse.Namespace) -> None:
    torch.set_num_threads(1)
    file, asked = adopted(given, "qa"), random.Random(0).sample(questions(given), 1000)
    model = seqfw.load(file, threads=1)
    sides = {"The file": lambda row: model.predict([row])[0], "transformers": their_answerer()}
    answers, seconds = {name: [] for name in sides}, dict.fromkeys(sides, 0.0)
    for row in asked:  # the sides take turns
        for name, side in sides.items():
            began = time.perf_counter()
            answers[name].append(side(row))
            seconds[name] += time.perf_counter() - began
    rows = [{"": name, **percent(asked, answers[name]), "A question": f"{seconds[name]:.0f} ms"} for name in sides]
    measure.print_table(f"1,000 SQuAD dev questions; the file takes {measure.size(file)}", rows)
    filler = " ".join(dict.fromkeys(row["context"] for row in asked))[:20_000]
    long = {"question": "Who painted the lighthouse?", "context": f"{filler}. The lighthouse was painted by Zoë Qin."}
    print("\nAt the end of 20,000 characters:", model.predict([long])[0])


def percent(asked: list[dict[str, Any]], answers: list[dict[str, Any]]) -> dict[str, str]:
    return {name: f"{100 * value:.1f}" for name, value in QaTask().score(asked, answers).metrics.items()}


def ner(given: argparse.Namespace) -> None:
    test = given.data / TAGGING["CoNLL-2003"][2]
    sentences, found = sorted(examples(test, TAG_FIELDS), key=lambda item: len(item["text"])), []
    tokenizer = transformers.AutoTokenizer.from_pretrained(NER)
    model = transformers.AutoModelForTokenClassification.from_pretrained(NER).requires_grad_(False)
    for start in range(0, len(sentences), 32):
        texts = [item["text"] for item in sentences[start : start + 32]]
        encoded = tokenizer(texts, padding=True, return_tensors="pt")
        for row, best in enumerate(model(**encoded).logits.argmax(2).tolist()):
            # Each of the file's own tokens takes the tag of its first piece.
            spans = [word.span() for word in re.finditer(r"\S+", texts[row])]
            tags = [(a, b, model.config.id2label[best[encoded.char_to_token(row, a)]]) for a, b in spans]
            keys = "start", "end", "label", "score"
            found.append({"entities": [dict(zip(keys, (*span, 1), strict=True)) for span in entities(tags)]})
    file = adopted(given, "tag-pretrained", {"tokenizer.type": "compounds"})  # words as the set has them
    ours = seqfw.evaluate(file, test)["f1"]
    row = {
        "The file": f"{100 * ours:.1f}",
        "transformers": f"{100 * score_entities(sentences, found).signed_score:.1f}",
    }
    measure.print_table(f"{NER}, CoNLL-2003 test F1", [row])


def classify(given: argparse.Namespace) -> None:
    train, test = (
        write_table(given.work / f"SST-2-{split}.csv", ("text", "label"), classification(given.data, "SST-2", split))
        for split in ("train", "test")
    )
    file, cost = measure.trained(given, "classify-pretrained", "classify-pretrained", "--train", train)
    row = {"Accuracy": f"{100 * seqfw.evaluate(file, test)['accuracy']:.1f}", "Build and train": cost}
    measure.print_table("`classify-pretrained`, SST-2", [row | {"File": measure.size(file)}])


def overlapping_sentence(row: dict[str, Any]) -> dict[str, Any]:
    words = set(split_words(row["question"]))
    best = max(re.split("(?<=[。！？])", row["context"]), key=lambda text: len(words & set(split_words(text))))
    return {"text": best, "score": 0}


def bilstm(given: argparse.Namespace) -> None:
    train, dev = (given.data / "cmrc2018" / f"cmrc2018_{part}" for part in ("train.json.gz", "dev.json"))
    file, cost = measure.trained(given, "qa-bilstm", "qa-bilstm", "--train", train, "--set=train.minutes=25")
    asked = examples(dev, QA_FIELDS)
    rows = [
        {"": "`qa-bilstm`", **percent(asked, seqfw.load(file).predict(asked)), "Build and train": cost},
        {"": "The sentence that overlaps most", **percent(asked, list(map(overlapping_sentence, asked)))},
    ]
    measure.print_table("CMRC 2018 dev", rows)


def elmo(given: argparse.Namespace) -> None:
    """The language models read CoNLL's own training text, and Penn Treebank's."""
    sentences = [item["text"] for item in examples(given.data / TAGGING["CoNLL-2003"][0], TAG_FIELDS)]
    (text := given.work / "conll.txt").write_text("\n".join(sentences), "utf-8")
    words = ["--train", text, "--train", given.data / "ptb" / "ptb.train.txt.gz", "--set=data.dev_share=0.01"]
    words += [f"--set={item}" for item in ("train.minutes=1.5", "head.decoder.dim=128", "head.decoder.hidden=128")]
    runs = {
        way: measure.trained_run(given, f"lm-{way}", "lm", *words, f"--set=head.direction={way}")[0]
        for way in ("forward", "backward")
    }
    chosen = [f"--set=representation.parts.0.{way}={run}" for way, run in runs.items()]
    measure.print_table("CoNLL-2003", [{"": "`tag-elmo`", **tag.ours(given, "CoNLL-2003", "tag-elmo", *chosen)}])


if __name__ == "__main__":
    measure.main(__doc__, [squad, ner, classify, bilstm, elmo], "transformers")
