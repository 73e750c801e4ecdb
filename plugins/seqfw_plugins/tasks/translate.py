"""Text to text, scored by BLEU and chrF as sacrebleu computes them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from seqfw.data import DataOptions, Example, Field, grouped_split
from seqfw.tasks import (
    Answer,
    AnswerForm,
    Joined,
    Output,
    Scores,
    Setting,
    Task,
    View,
    split_words,
)
from seqfw_plugins.tasks import toys

GENERATED = AnswerForm("pieces", {"text": Joined("pieces"), "score": Output("score")}, [View("text", "text")])
MAX_LENGTH = Setting("max_length", minimum=0, is_length=True)


class TranslateTask(Task):
    fields = (Field("source"), Field("target"))
    inputs = {"text": "source"}
    answer = GENERATED
    settings = (MAX_LENGTH,)
    max_characters = 10_000
    toy = toys.pairs()
    normalizes = True

    def in_normal_form(self, example: Example, normalize: Callable[[str], str]) -> Example:
        """A target is learnt as it should be written."""
        return example | {"source": normalize(example["source"])}

    def as_example(self, inputs: Mapping[str, Any], answer: Answer) -> Example:
        return {"source": inputs["text"], "target": answer["text"]}

    def doubt(self, example: Example, answer: Answer) -> float:
        """By chrF, as the BLEU of one short text is 0."""
        return 1 - self.score([example], [answer]).metrics["chrf"] / 100

    def uncertainty(self, answer: Answer) -> float:
        return float(-answer["score"] / (len(split_words(answer["text"])) + 1))

    def score(self, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
        return score_translations([example["target"] for example in examples], [answer["text"] for answer in answers])

    def split(
        self, examples: Iterable[Example], options: DataOptions, seed: int
    ) -> tuple[Iterable[Example], Sequence[Example]]:
        # Decoding is slow, and a thousand pairs are enough to choose an epoch.
        fewer = options.model_copy(update={"max_dev": min(options.max_dev, 1000)})
        return grouped_split(examples, fewer, seed, lambda example: example["source"])


def score_translations(references: Sequence[str], translations: Sequence[str]) -> Scores:
    from sacrebleu.metrics.bleu import BLEU
    from sacrebleu.metrics.chrf import CHRF

    # Its usual tokenizer would take a whole Chinese sentence for one word.
    unspaced = sum(len(split_words(text)) for text in references) > 2 * sum(len(text.split()) for text in references)
    metrics = {"bleu": BLEU(tokenize="zh" if unspaced else "13a", force=True), "chrf": CHRF()}
    return Scores({name: metric.corpus_score(translations, [references]).score for name, metric in metrics.items()})
