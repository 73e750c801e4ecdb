"""One label for a text, or for a pair of texts."""

from collections import Counter
from collections.abc import Iterable, Sequence

from seqfw.data import DataOptions, Example, Field, shuffled_split
from seqfw.tasks import Answer, AnswerForm, ByLabel, Output, ScoreOfLabel, Scores, Task, View, confusion_tables
from seqfw_plugins.tasks import toys
from seqfw_plugins.tasks.texts import TEXT_INPUTS, TEXTS, shown_text


class ClassifyTask(Task):
    fields = (*TEXTS, Field("label", "label"))
    inputs = TEXT_INPUTS
    answer = AnswerForm(
        "label",
        {"label": Output("label"), "score": ScoreOfLabel("scores", "label"), "scores": ByLabel("scores")},
        [View("text", "label"), View("probability", "score"), View("bars", "scores")],
    )
    toy = toys.labels()

    def score(self, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
        pairs = list(zip(examples, answers, strict=True))
        mistakes = [
            {"text": shown_text(gold), "gold": gold["label"], "predicted": answer["label"], "score": answer["score"]}
            for gold, answer in pairs
            if gold["label"] != answer["label"]
        ]
        tables = confusion_tables(Counter((gold["label"], answer["label"]) for gold, answer in pairs), mistakes)
        macro_f1 = sum(row["f1"] for row in tables["by_label"]) / len(tables["by_label"])
        scores = Scores({"accuracy": 1 - len(mistakes) / len(pairs), "macro_f1": macro_f1}, tables)
        scores.note_unknown({example["label"] for example in examples} - set(answers[0]["scores"]))
        return scores

    def split(
        self, examples: Iterable[Example], options: DataOptions, seed: int
    ) -> tuple[Iterable[Example], Sequence[Example]]:
        return shuffled_split(list(examples), options, seed, stratum=lambda example: example["label"])
