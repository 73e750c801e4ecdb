"""Heads of the first release, which were their own task and named their kind of answer."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from seqfw.data.fields import Field, FieldKind
from seqfw.data.options import DataOptions
from seqfw.data.source import Example
from seqfw.errors import SeqfwError, suggest
from seqfw.prediction import answers
from seqfw.prediction.answers import Answer, AnswerForm, View
from seqfw.prediction.description import Input, Setting
from seqfw.prediction.predictor import Predictor
from seqfw.tasks.scores import Scores
from seqfw.tasks.task import Task, Toy

_KINDS: dict[str, FieldKind] = {"label": "label", "spans": "spans", "answers": "spans", "series": "series"}
RELEASED_SETTINGS = (Setting("max_length", minimum=0, is_length=True),)


def typed_fields(names: Iterable[str]) -> tuple[Field, ...]:
    return tuple(Field(name, _KINDS.get(name, "text")) for name in names)


class ReleasedHead:
    """The members that have moved to `Task`. A head with no `task` gets one that is made of these."""

    task: ClassVar[Task]
    fields: ClassVar[tuple[str, ...]]
    answer: ClassVar[str] = "raw"
    max_characters: ClassVar[int] = 1_000_000
    toy_files: ClassVar[dict[str, str]] = {}
    input_fields: ClassVar[Mapping[str, str]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        task = getattr(cls, "task", None)
        if not isinstance(task, Task) or isinstance(task, _HeadAsTask):
            cls.task = _HeadAsTask(cls)
        else:
            cls.fields = tuple(field.name for field in task.fields if not field.optional)
            cls.answer, cls.max_characters, cls.input_fields = task.answer.name, task.max_characters, task.inputs

    @classmethod
    def score(cls, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
        return cls._defaults().score(cls.task, examples, answers)

    @classmethod
    def given(cls, example: Example, inputs: Sequence[Input]) -> dict[str, Any]:
        return cls._defaults().inputs_of(cls.task, example, inputs)

    @classmethod
    def split(
        cls, examples: Iterable[Example], options: DataOptions, seed: int
    ) -> tuple[Iterable[Example], Sequence[Example]]:
        return cls._defaults().split(cls.task, examples, options, seed)

    @classmethod
    def evaluate(cls, model: Predictor, examples: Sequence[Example]) -> Scores:
        return cls._defaults().evaluate(cls.task, model, examples)

    @classmethod
    def _defaults(cls) -> type[Task]:
        """Whose methods do the work. Those of `_HeadAsTask` would lead back here."""
        return Task if isinstance(cls.task, _HeadAsTask) else type(cls.task)


class _HeadAsTask(Task):
    settings = RELEASED_SETTINGS

    def __init__(self, head: type[ReleasedHead]) -> None:
        self._head = head
        self.fields = typed_fields(getattr(head, "fields", ()))
        self.inputs = head.input_fields
        self.max_characters = head.max_characters
        self.toy = Toy(head.toy_files, "its `toy_files`") if head.toy_files else None

    def answer_form(self, inputs: Sequence[Input], labels: Sequence[str]) -> AnswerForm:
        return released_form(self._head.answer, [item.name for item in inputs], labels)

    def score(self, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
        return self._head.score(examples, answers)

    def inputs_of(self, example: Example, inputs: Sequence[Input]) -> dict[str, Any]:
        return self._head.given(example, inputs)

    def split(
        self, examples: Iterable[Example], options: DataOptions, seed: int
    ) -> tuple[Iterable[Example], Sequence[Example]]:
        return self._head.split(examples, options, seed)

    def evaluate(self, model: Predictor, examples: Sequence[Example]) -> Scores:
        return self._head.evaluate(model, examples)


def released_form(kind: str, inputs: Sequence[str], labels: Sequence[str]) -> AnswerForm:
    first, last, score = (inputs or [""])[0], (inputs or [""])[-1], answers.Output("score")
    shown: Any = "entities" if any(label.startswith("B-") for label in labels) else "tokens"
    forms: dict[str, Any] = {
        "label": (
            {
                "label": answers.Output("label"),
                "score": answers.ScoreOfLabel("scores", "label"),
                "scores": answers.ByLabel("scores"),
            },
            [View("text", "label"), View("probability", "score"), View("bars", "scores")],
        ),
        "tags": (
            {
                "tokens": answers.Spans(first, "offsets", "length", {"tag": "tags", "score": "confidence"}),
                "entities": answers.MergedSpans(first, "tokens", "B-", "I-"),
            },
            [View(shown, shown, first)],
        ),
        "pieces": ({"text": answers.Joined("pieces"), "score": score}, [View("text", "text")]),
        "span": (
            {
                "text": answers.Excerpt(last, "offsets"),
                "start": answers.Item("offsets", 0),
                "end": answers.Item("offsets", 1),
                "score": score,
            },
            [View("excerpt", "text", last)],
        ),
        "vector": ({}, [View("numbers", "vector")]),
        "series": ({}, [View("rows", "forecast", first)]),
        "raw": ({}, []),
    }
    if kind not in forms:
        raise SeqfwError(f"There is no kind of answer '{kind}'. {suggest(kind, forms)} A `Task` can declare its own.")
    return AnswerForm(kind, *forms[kind])
