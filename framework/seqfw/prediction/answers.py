"""How a model's named outputs become an answer, declared as data.

A file stores the declaration, so a runtime with no plugin shapes and shows a plugin's answers.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, get_args

from seqfw.errors import SeqfwError, suggest

Answer = dict[str, Any]
"""What `predict` gives for one input."""
Row = dict[str, Any]

TRUNCATED = "truncated"
UNKNOWN_SCRIPT = "unknown_script"
FLAGS = {
    TRUNCATED: "a length limit cut them or their input",
    UNKNOWN_SCRIPT: "their input is in a script that was trimmed from the model's vocabulary, so they may be wrong",
}
"""Outputs that any model may have, and what they say of answers. An answer has one only where it is true."""


@dataclass(slots=True)
class _Result:
    """What a rule reads, for one input. The outputs are plain Python values."""

    inputs: Row
    outputs: Row
    labels: Sequence[str]
    answer: Answer
    """The keys that earlier rules have made."""


@dataclass(frozen=True)
class _Rule(ABC):
    """Makes one key of an answer."""

    rule: str = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "rule", type(self).__name__)

    @abstractmethod
    def _read(self, result: _Result) -> Any: ...


@dataclass(frozen=True)
class Output(_Rule):
    """An output as it is. A padded one is cut to the output `length`."""

    output: str
    length: str | None = None

    def _read(self, result: _Result) -> Any:
        value = result.outputs[self.output]
        return value[: result.outputs[self.length]] if self.length else value


@dataclass(frozen=True)
class Item(_Rule):
    """One item of an output."""

    output: str
    index: int

    def _read(self, result: _Result) -> Any:
        return result.outputs[self.output][self.index]


@dataclass(frozen=True)
class Joined(_Rule):
    """An output of strings, as one text."""

    output: str

    def _read(self, result: _Result) -> str:
        return "".join(result.outputs[self.output])


@dataclass(frozen=True)
class ByLabel(_Rule):
    """An output [labels], as a dict keyed by label."""

    output: str

    def _read(self, result: _Result) -> dict[str, Any]:
        return dict(zip(result.labels, result.outputs[self.output], strict=True))


@dataclass(frozen=True)
class ScoreOfLabel(_Rule):
    """Of the output `scores` [labels], the one for the string in the output `label`."""

    scores: str
    label: str

    def _read(self, result: _Result) -> Any:
        return result.outputs[self.scores][result.labels.index(result.outputs[self.label])]


@dataclass(frozen=True)
class ChosenLabels(_Rule):
    """The labels at which an output [labels] is not 0."""

    output: str

    def _read(self, result: _Result) -> list[str]:
        return [label for label, chosen in zip(result.labels, result.outputs[self.output], strict=True) if chosen]


@dataclass(frozen=True)
class Excerpt(_Rule):
    """The part of an input that the output `offsets` [2] encloses."""

    input: str
    offsets: str

    def _read(self, result: _Result) -> Any:
        start, end = result.outputs[self.offsets]
        return result.inputs[self.input][start:end]


@dataclass(frozen=True)
class Spans(_Rule):
    """The `text`, `start` and `end` of the first `length` of `offsets` [spans, 2].

    `values` gives each span more keys, from outputs [spans].
    """

    input: str
    offsets: str
    length: str
    values: dict[str, str] = field(default_factory=dict)

    def _read(self, result: _Result) -> list[Answer]:
        text, outputs = result.inputs[self.input], result.outputs
        offsets = outputs[self.offsets][: outputs[self.length]]
        spans = [{"text": text[start:end], "start": start, "end": end} for start, end in offsets]
        for key, output in self.values.items():
            for span, value in zip(spans, outputs[output], strict=False):
                span[key] = value
        return spans


@dataclass(frozen=True)
class MergedSpans(_Rule):
    """Joins the `spans` of an earlier key, which each have a `tag` and a `score`, into labelled ones.

    A tag with the prefix `begin` opens a span, and one with the prefix `inside` extends an open span of its
    label, or else opens one. A span's score is the lowest of its parts'.
    """

    input: str
    spans: str
    begin: str
    inside: str

    def _read(self, result: _Result) -> list[Answer]:
        merged: list[Answer] = []
        open_label = None
        for part in result.answer[self.spans]:
            tag = part["tag"]
            if not tag.startswith((self.begin, self.inside)):
                open_label = None
                continue
            extends = tag.startswith(self.inside)
            label = tag.removeprefix(self.inside if extends else self.begin)
            if extends and label == open_label:
                merged[-1].update(end=part["end"], score=min(part["score"], merged[-1]["score"]))
            else:
                merged.append(
                    {"text": "", "start": part["start"], "end": part["end"], "label": label, "score": part["score"]}
                )
            open_label = label
        for span in merged:
            span["text"] = result.inputs[self.input][span["start"] : span["end"]]
        return merged


_RULES = {rule.__name__: rule for rule in _Rule.__subclasses__()}

ViewKind = Literal["text", "probability", "numbers", "bars", "entities", "tokens", "excerpt", "rows"]


@dataclass(frozen=True)
class View:
    """How a terminal and the server's page show one `key` of an answer."""

    kind: ViewKind
    """`text`: a string, or a list of them. `probability`. `numbers`: one, or a list. `bars`: scores by label, on
    the page alone. `entities`, `tokens`: spans with a `label`, or with a `tag`. `excerpt`: a string that the
    answer's `start` and `end` place. `rows`: rows of numbers, by label, that continue a series."""
    key: str
    input: str = ""
    """The input that the last four kinds are shown in, or that a `text` continues."""
    caption: str = ""
    """Its heading on the page. By default, the key."""
    thresholds: dict[str, float] = field(default_factory=dict)
    """Of `bars`: the score above which each label is given."""
    descriptions: dict[str, str] = field(default_factory=dict)
    """Of `bars`: what each label means."""

    def __post_init__(self) -> None:
        if self.kind not in get_args(ViewKind):
            raise SeqfwError(f"There is no view '{self.kind}'. {suggest(self.kind, get_args(ViewKind))}")


@dataclass(frozen=True)
class AnswerForm:
    """A kind of answer."""

    name: str
    keys: dict[str, _Rule] = field(default_factory=dict)
    """The rule for each key. With none, the answer is the outputs by name."""
    views: Sequence[View] = ()
    """With none, the answer is shown as JSON."""

    def __post_init__(self) -> None:
        for key, rule in self.keys.items():
            if type(rule) not in _RULES.values():
                raise SeqfwError(f"A file cannot store the rule for the answer's '{key}'. Use {', '.join(_RULES)}.")

    def offsets(self) -> dict[str, str]:
        """The outputs that are places in an input, each with that input's name."""
        return {rule.offsets: rule.input for rule in self.keys.values() if isinstance(rule, Spans | Excerpt)}

    def redactor(self) -> Callable[[Row, Answer], Answer]:
        """Given an input and its answer, it adds `redacted`: the text with `[TYPE]` in each entity's place."""
        for view in self.views:
            if view.kind == "entities":
                return partial(_redacted, view)
        raise SeqfwError("Only entities can be redacted, and this model finds none.")

    def shape(self, inputs: Row, outputs: Row, labels: Sequence[str]) -> Answer:
        """The answer to one input. `outputs` holds plain Python values."""
        flags = {name: True for name in FLAGS if outputs.pop(name, False)}
        result = _Result(inputs, outputs, labels, {} if self.keys else outputs)
        for key, rule in self.keys.items():
            try:
                result.answer[key] = rule._read(result)
            except (LookupError, TypeError, ValueError) as error:
                raise SeqfwError(
                    f"The answer's '{key}' is declared as {rule}, which does not fit the model's outputs "
                    f"({', '.join(outputs)}): {error!r}."
                ) from None
        result.answer.update(flags)
        return result.answer


def _redacted(view: View, inputs: Row, answer: Answer) -> Answer:
    text, parts, position = inputs[view.input], [], 0
    for entity in sorted(answer[view.key], key=lambda entity: entity["start"]):
        parts += [text[position : entity["start"]], f"[{entity['label']}]"]
        position = max(position, entity["end"])
    return answer | {"redacted": "".join(parts) + text[position:]}


def parse_form(stored: dict[str, Any]) -> AnswerForm:
    """The inverse of `dataclasses.asdict`."""
    keys: dict[str, _Rule] = {}
    for key, rule in stored["keys"].items():
        arguments = dict(rule)
        keys[key] = _RULES[arguments.pop("rule")](**arguments)
    return AnswerForm(stored["name"], keys, [View(**view) for view in stored["views"]])
