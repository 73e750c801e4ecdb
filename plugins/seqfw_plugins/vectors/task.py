"""Word vectors from raw text."""

from collections.abc import Iterable, Sequence

from seqfw import SeqfwError
from seqfw.data import DataOptions, Example, Field
from seqfw.tasks import AnswerForm, Predictor, Scores, Task, Toy, View


class VectorsTask(Task):
    fields = (Field("text"),)
    answer = AnswerForm("vector", views=[View("numbers", "vector")])
    toy = Toy({"toy.txt": "cat dog fox hen\nbus van car cab\n" * 3000})
    normalizes = True
    samples = ({"text": "river"}, {"text": "河"})

    def split(
        self, examples: Iterable[Example], options: DataOptions, seed: int
    ) -> tuple[Iterable[Example], Sequence[Example]]:
        return examples, []

    def evaluate(self, model: Predictor, examples: Sequence[Example]) -> Scores:
        raise SeqfwError("Word vectors are scored on analogies or word pairs. Run: seqfw vectors evaluate RUN FILE")
