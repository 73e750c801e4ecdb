"""Continuing a text."""

import dataclasses
import math
import random
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from seqfw import SeqfwError
from seqfw.data import DataOptions, Example, Field, hold, is_handful, text_key
from seqfw.tasks import Answer, Description, Predictor, Scores, Task, Toy, View
from seqfw_plugins.parts.metrics import answer_row
from seqfw_plugins.parts.texts import GENERATED, SETTINGS, try_a_checkpoint

_SHOWN = 5


def _toy() -> Toy:
    generator = random.Random(0)
    lines = "".join(generator.choices(["one two three four.\n", "red green blue.\n"], k=400))
    return Toy({"toy.txt": lines}, "to continue two sentences", lambda dev: dev["perplexity"] < 2)


class LanguageModelTask(Task):
    fields = (Field("text", caption="Prompt"),)
    answer = dataclasses.replace(GENERATED, views=[View("text", "text", "text", "Continuation")])
    settings = SETTINGS
    max_characters = 10_000
    toy = _toy()
    normalizes = True
    compared_by = "bits_per_character"  # perplexity is for each token, and tokenizers differ
    samples = ({"text": "Once upon a time"}, {"text": "从前有一座山"})
    verbatim = "，！？：；（）～"

    def advice_for(self, model: Description, examples: int) -> str:
        return try_a_checkpoint(model, "lm-pretrained")

    def shown_answers(self, model: Predictor, examples: Sequence[Example]) -> list[dict[str, Any]]:
        """What the model writes after the first half of a few texts, or before the second if it reads backward."""
        is_backward, rows = model.description.spec["head"].get("direction") == "backward", []
        for example in islice((example for example in examples if len(example["text"].strip()) > 1), _SHOWN):
            text = example["text"][:200]
            middle = len(text) // 2 + max(text[len(text) // 2 :].find(" "), 0)
            prompt, rest = (text[middle:], text[:middle]) if is_backward else (text[:middle], text[middle:])
            [answer] = model.predict([prompt], max_length=min(30, model.description.settings["max_length"]))
            rows.append(answer_row(example, prompt, rest, answer["text"]))
        return rows

    def as_example(self, inputs: Mapping[str, Any], answer: Answer) -> Example:
        return {"text": inputs["text"] + answer["text"]}

    def evaluate(self, model: Predictor, examples: Sequence[Example]) -> Scores:
        if model.head is None:
            raise SeqfwError("An exported language model generates, and gives no perplexity. Evaluate its run folder.")
        scores: Scores = model.head.score_texts([example["text"] for example in examples])
        return scores

    def split(
        self, examples: Iterable[Example], options: DataOptions, seed: int
    ) -> tuple[Iterable[Example], Sequence[Example]]:
        """The text's end is held out. What it repeats of the earlier lines is not scored."""
        lines = hold(examples)
        first = len(lines) - options.dev_size(len(lines))
        end = [(text_key([line["text"]]), line) for line in islice(lines, first, None)]
        unseen = {key for key, _ in end}
        unseen.difference_update(text_key([line["text"]]) for line in islice(lines, first))
        held = [line for key, line in end if key in unseen]
        return (lines, []) if is_handful(held) else (hold(islice(lines, first)), held)


def perplexity_scores(nats: float, predictions: int, texts: Sequence[str]) -> Scores:
    metrics = {
        "perplexity": math.exp(min(nats / predictions, 700)),
        "bits_per_character": nats / math.log(2) / (sum(map(len, texts)) + len(texts)),
        "predictions": predictions,
    }
    return Scores(metrics, lower_is_better=True)
