"""Trains SetFit and scores it: setfit_peer.py CHECKPOINT TRAIN.csv TEST.csv

Its default of every possible pair would take hours on a CPU, so it is held to a number of steps.
"""

import csv
import json
import sys
import tempfile
import time
from pathlib import Path

STEPS = 120


def columns(path: str) -> dict[str, list[str]]:
    with Path(path).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return {name: [row[name] for row in rows] for name in ("text", "label")}


def main(checkpoint: str, train: str, test: str) -> None:
    began = time.perf_counter()
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(checkpoint)
    with tempfile.TemporaryDirectory() as scratch:
        arguments = TrainingArguments(
            scratch, max_steps=STEPS, save_strategy="no", report_to="none", show_progress_bar=False
        )
        Trainer(model, arguments, Dataset.from_dict(columns(train))).train()
    seconds, examples = time.perf_counter() - began, columns(test)
    right = [a == b for a, b in zip(model.predict(examples["text"]), examples["label"], strict=True)]
    print(json.dumps({"Accuracy": 100 * sum(right) / len(right), "Seconds of training": seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
