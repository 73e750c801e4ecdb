"""A task is what a head is asked: its examples, its kind of answer, and how answers are scored."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from seqfw.data.fields import Field, settle
from seqfw.data.options import DataOptions
from seqfw.data.source import Example
from seqfw.data.splits import FEWEST_SCORED, grouped_split, text_key
from seqfw.errors import SeqfwError
from seqfw.prediction.answers import Answer, AnswerForm
from seqfw.prediction.description import Description, Input, Setting
from seqfw.prediction.predictor import Predictor
from seqfw.tasks.scores import Scores, margin_of_error, scores_by_length, split_words


@dataclass(frozen=True)
class Toy:
    """Data that is easy to learn, for `seqfw plugins check`."""

    files: Mapping[str, str]
    """Each file's name and content."""
    goal: str = "its toy data"
    """Ends the sentence "It did not learn…"."""
    is_learnt: Callable[[dict[str, float]], bool] | None = None
    """Judges the dev metrics. With none, the loss must fall."""


@runtime_checkable
class HasBaseline(Protocol):
    def baseline(self, examples: Sequence[Example]) -> tuple[str, Sequence[Answer]] | None:
        """The simplest way to answer, as words such as "always saying no", and its answers."""


@runtime_checkable
class ShowsAnswers(Protocol):
    def shown_answers(self, model: Predictor, examples: Sequence[Example]) -> list[dict[str, Any]]:
        """The report's table "answers", for a task whose scoring asks for no answers."""


class Task:
    """A subclass sets `fields` and `answer`, and defines `score`. It needs no torch, so neither does scoring a file."""

    fields: tuple[Field, ...]
    inputs: Mapping[str, str] = {"text": "text"}
    """The model's inputs, each with the field that fills it."""
    answer: AnswerForm = AnswerForm("raw")
    settings: tuple[Setting, ...] = ()
    """The ranges of its heads' optional inputs."""
    max_characters: int = 1_000_000
    """The default of `data.max_characters`."""
    toy: Toy | None = None
    samples: tuple[Mapping[str, str], ...] = ()
    """Inputs for the server's page to offer. It gets the one whose script is most like the training data's."""
    normalizes: bool = False
    """Whether its models get texts in a normal form, so that equal spellings have one answer. Outputs that are
    offsets must then be those of a `Spans` or an `Excerpt` rule, and `in_normal_form` must move an example's."""
    verbatim: str = ""
    """Full-width characters that the normal form keeps, as the model must write them."""
    advice: str = ""
    """For the report: what usually improves a model."""

    def score(self, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
        """Compares answers with the examples that they were given for."""
        raise NotImplementedError(f"{type(self).__name__} must define `score`, or `evaluate`.")

    # The defaults below suit most tasks.

    def answer_form(self, inputs: Sequence[Input], labels: Sequence[str]) -> AnswerForm:
        """Override it where the kind of answer depends on the model."""
        return self.answer

    def inputs_of(self, example: Example, inputs: Sequence[Input]) -> dict[str, Any]:
        """What a model with those `inputs` is given of an example."""
        return {item.name: example[self.inputs.get(item.name, item.name)] for item in inputs}

    def in_normal_form(self, example: Example, normalize: Callable[[str], str]) -> Example:
        """The example to learn from. An offset into a text becomes `len(normalize(text[:offset]))`."""
        texts = (field.name for field in self.fields if field.kind == "text")
        return example | {name: normalize(example[name]) for name in texts if name in example}

    def as_example(self, inputs: Mapping[str, Any], answer: Answer) -> Example:
        """The example for which `answer` would be right. By default, its other fields are keys of the answer."""
        example = {self.inputs.get(name, name): value for name, value in inputs.items()}
        for field in self.fields:
            if field.name not in example and not field.optional:
                if field.name not in answer:
                    raise SeqfwError(f"The answers have no '{field.name}', so their task must define `as_example`.")
                example[field.name] = answer[field.name]
        return example

    def group(self, example: Example) -> str:
        """Examples for which this is equal, case and spaces apart, stay on one side of every split and fold."""
        fields = self.inputs.values() or [self.fields[0].name]
        return "\0".join(str(example[name]) for name in fields if name in example)

    def stratum(self, example: Example) -> tuple[str, ...]:
        """Each value of this gets its share of every split and fold."""
        return tuple(example[field.name] for field in self.fields if field.kind == "label" and not field.optional)

    def split(
        self, examples: Iterable[Example], options: DataOptions, seed: int
    ) -> tuple[Iterable[Example], Sequence[Example]]:
        """Holds out dev examples, where the user gave none."""
        return grouped_split(examples, options, seed, self.group, self.stratum)

    def advice_for(self, model: Description, examples: int) -> str:
        """Override it where `advice` depends on the model, or on how many examples it has learnt."""
        return self.advice

    def score_with_baseline(self, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
        """`score`, with the table "significance": how sure its first metric is, and what the baseline gets."""
        scores = self.score(examples, answers)
        significance: dict[str, Any] = {
            "examples": len(examples),
            "margin": margin_of_error(self.score, examples, answers, [group_key(self, item) for item in examples]),
            "better": "lower" if scores.lower_is_better else "higher",
        }
        if isinstance(self, HasBaseline) and (baseline := self.baseline(examples)):
            description, simple_answers = baseline
            significance |= {"baseline": description, "baseline_score": self.score(examples, simple_answers).first}
        if len(examples) < FEWEST_SCORED:
            scores.warnings.append(f"These figures count {len(examples)} examples, too few to judge a model by.")
        scores.tables["significance"] = [significance]
        return scores

    def evaluate(self, model: Predictor, examples: Sequence[Example]) -> Scores:
        """Scores a run or an exported file."""
        rows = [self.inputs_of(example, model.description.inputs) for example in examples]
        answers = model.predict(rows)
        scores = self.score_with_baseline(examples, answers)
        lengths = [sum(len(split_words(text)) for text in row.values() if isinstance(text, str)) for row in rows]
        scores.tables["by_length"] = scores_by_length(self.score, examples, answers, lengths)
        return scores


def fields_for(task: Task, inputs: Sequence[Input]) -> tuple[Field, ...]:
    """The fields to read for a model. An optional input is required if the model takes it, and left out if not."""
    taken = {item.name for item in inputs}
    return settle(task.fields, {field: name in taken for name, field in task.inputs.items()})


def group_key(task: Task, example: Example) -> int:
    """Equal for the examples that must stay on one side of a split."""
    return text_key([task.group(example)])


def example_key(task: Task, example: Example) -> int:
    """The `text_key` of what a model is given of the example, however its task groups them."""
    return text_key([Task.group(task, example)])
