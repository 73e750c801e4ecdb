"""Continuing a text."""

from collections.abc import Iterable, Sequence

from seqfw import SeqfwError
from seqfw.data import DataOptions, Example, Field, dev_size, hold, split_off
from seqfw.tasks import Predictor, Scores, Task
from seqfw_plugins.tasks import toys
from seqfw_plugins.tasks.translate import GENERATED, MAX_LENGTH


class LanguageModelTask(Task):
    fields = (Field("text"),)
    answer = GENERATED
    settings = (MAX_LENGTH,)
    max_characters = 10_000
    toy = toys.text()
    normalizes = True
    verbatim = "，！？：；（）～"

    def evaluate(self, model: Predictor, examples: Sequence[Example]) -> Scores:
        if model.head is None:
            raise SeqfwError("An exported language model generates, and gives no perplexity. Evaluate its run folder.")
        scores: Scores = model.head.score_texts([example["text"] for example in examples])
        return scores

    def split(
        self, examples: Iterable[Example], options: DataOptions, seed: int
    ) -> tuple[Iterable[Example], Sequence[Example]]:
        """The text's end is held out."""
        lines = hold(examples)
        return split_off(lines, range(len(lines) - dev_size(len(lines), options), len(lines)))
