"""Text to text, scored by BLEU and chrF, and for summaries by ROUGE too."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from seqfw.data import DataOptions, Example, Field
from seqfw.tasks import Answer, Description, Scores, Task, Toy, split_words
from seqfw_plugins.parts.metrics import answer_row, word_overlap
from seqfw_plugins.parts.texts import GENERATED, SETTINGS, shortened, try_a_checkpoint
from seqfw_plugins.translate.overlap import add_rouge, score_translations

_SUMMARY = 0.5
"""Targets with less than this share of their sources' words are summaries."""


def _toy() -> Toy:
    generator = random.Random(0)
    sources = [" ".join(generator.choices("abcd", k=3)) for _ in range(500)]
    rows = "".join(f"{source},{source.upper()}\n" for source in sources)
    return Toy({"toy.csv": f"source,target\n{rows}"}, "to write letters as capitals", lambda dev: dev["chrf"] >= 60)


class TranslateTask(Task):
    fields = (Field("source"), Field("target"))
    inputs = {"text": "source"}
    answer = GENERATED
    settings = SETTINGS
    max_characters = 10_000
    toy = _toy()
    normalizes = True
    samples = ({"text": "The cat is sleeping in the garden."}, {"text": "猫在花园里睡觉。"})

    def advice_for(self, model: Description, examples: int) -> str:
        return try_a_checkpoint(model, "translate-pretrained") if examples < 10_000 else ""

    def in_normal_form(self, example: Example, normalize: Callable[[str], str]) -> Example:
        """A target is learnt as it should be written."""
        return example | {"source": normalize(example["source"])}

    def as_example(self, inputs: Mapping[str, Any], answer: Answer) -> Example:
        return {"source": inputs["text"], "target": answer["text"]}

    def baseline(self, examples: Sequence[Example]) -> tuple[str, Sequence[Answer]]:
        return "copying the source", [{"text": example["source"]} for example in examples]

    def doubt(self, example: Example, answer: Answer) -> float:
        """By chrF, as the BLEU of one short text is 0."""
        return 1 - self.score([example], [answer]).metrics["chrf"] / 100

    def uncertainty(self, answer: Answer) -> float:
        return float(-answer["score"] / (len(split_words(answer["text"])) + 1))

    def score(self, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
        targets, texts = [example["target"] for example in examples], [answer["text"] for answer in answers]
        scores = score_translations(targets, texts)
        sources = sum(len(split_words(example["source"])) for example in examples)
        if sum(len(split_words(text)) for text in targets) < _SUMMARY * sources:
            add_rouge(scores, targets, texts)
        rows = list(map(_beside_target, examples, texts))
        wrong = [row for row in rows if row["word overlap"] < 1]
        scores.tables |= {"answers": rows, "mistakes": sorted(wrong, key=lambda row: row["word overlap"])}
        return scores

    def split(
        self, examples: Iterable[Example], options: DataOptions, seed: int
    ) -> tuple[Iterable[Example], Sequence[Example]]:
        # Decoding is slow, and a thousand pairs are enough to choose an epoch.
        fewer = options.model_copy(update={"max_dev": min(options.max_dev, 1000)})
        return super().split(examples, fewer, seed)


def _beside_target(example: Example, text: str) -> dict[str, Any]:
    shown = [shortened(side, 1000) for side in (example["source"], example["target"], text)]
    overlap = word_overlap(split_words(text), split_words(example["target"]))
    return answer_row(example, *shown) | {"word overlap": overlap}
