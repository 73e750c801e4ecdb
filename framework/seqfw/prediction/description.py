"""What a model says about itself: enough to feed it and to shape its answers with no plugin installed."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqfw.errors import SeqfwError
from seqfw.migrations.runs import FORMAT as FORMAT
from seqfw.prediction.answers import AnswerForm, parse_form
from seqfw.system.strict_json import to_json

METADATA_KEY = "seqfw"

_LARGEST = 2**63 - 1


@dataclass(frozen=True)
class Input:
    """A text; or, with `columns`, a series of at least `steps` rows."""

    name: str
    columns: tuple[str, ...] = ()
    steps: int = 0
    gaps: bool = False
    """Whether a series may have NaN for a missing value."""

    def typed(self, argument: str) -> Any:
        """The value that a command's argument gives. A series is its numbers, row by row."""
        if not (width := len(self.columns)):
            return argument
        cells = argument.replace(",", " ").split()
        return [cells[start : start + width] for start in range(0, len(cells), width)]


@dataclass(frozen=True)
class Setting:
    """The values that an optional input may take. Its default, in `Head.settings`, says whether they are whole."""

    name: str
    minimum: float = -_LARGEST
    maximum: float = _LARGEST
    is_length: bool = False
    """It counts tokens to generate, so `data.max_characters` bounds it too."""
    caption: str = ""
    """A few words on what it does, for the server's page."""

    def in_words(self) -> str:
        if self.maximum < _LARGEST:
            return (
                f"from {self.minimum:,} to {self.maximum:,}" if self.minimum > -_LARGEST else f"up to {self.maximum:,}"
            )
        return f"{self.minimum:,} or more" if self.minimum > -_LARGEST else "any value"


@dataclass(frozen=True)
class Description:
    """What a run or a file says of its model. A file keeps it as metadata."""

    head: str
    answer: str
    """The name of `form`."""
    form: AnswerForm
    inputs: tuple[Input, ...]
    max_characters: int
    settings: dict[str, int | float] = field(default_factory=dict)
    """The optional inputs' defaults."""
    ranges: dict[str, Setting] = field(default_factory=dict)
    """For each of `settings`."""
    labels: list[str] = field(default_factory=list)
    strings: dict[str, list[str]] = field(default_factory=dict)
    """The strings that an output's indexes stand for, where the model does not look them up itself."""
    spec: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float | None] = field(default_factory=dict)
    """None for one that is undefined."""
    learnt: bool = True
    """False for a model that was built with no training data, as an imported one is."""
    package: str = ""
    """The plugin that the head came from."""
    format: int = FORMAT
    sources: dict[str, str] = field(default_factory=dict)
    """What the model took from elsewhere, such as a checkpoint, each with its exact version."""
    fields: dict[str, str] = field(default_factory=dict)
    """Each field of the task's examples, with the input that it fills, or with "" if it fills none."""
    captions: dict[str, str] = field(default_factory=dict)
    """What the server's page calls each input, if not by its name."""
    int8: bool = False
    """Whether a file's weights are stored in 8 bits."""
    trimming: dict[str, Any] = field(default_factory=dict)
    """Of a file whose vocabulary was trimmed: what `export` said of that."""
    sample: dict[str, str] = field(default_factory=dict)
    """A text for each input, to try the model with. It is none of the training data."""
    untrained: bool = False
    """Of a file of format 2: its training was cut short before any weights were stored."""
    notes: dict[str, Any] = field(default_factory=dict)
    """The head's own, for its task. The server does not show them."""
    measured_against: str = ""
    """What `metrics` were measured against: held-out rows, a dev file or a teacher."""
    data_digests: list[str] = field(default_factory=list)
    """The first 8 digits of each data file's SHA-256, so that no output is written over one."""

    def metadata(self) -> dict[str, str]:
        """What a file must hold for `seqfw.load` to open it."""
        return {METADATA_KEY: to_json(dataclasses.asdict(self))}

    def setting_array(self, name: str, value: Any) -> NDArray[Any]:
        """[1] A value of a setting, as the model takes it."""
        whole, limits = isinstance(self.settings[name], int), self.ranges[name]
        if not isinstance(value, int if whole else int | float) or not limits.minimum <= value <= limits.maximum:
            kind = "whole number" if whole else "number"
            raise SeqfwError(f"{name} must be a {kind} from {limits.minimum:,} to {limits.maximum:,}, not {value!r}.")
        return np.array([value], np.int64 if whole else np.float32)


def setting_ranges(
    defaults: dict[str, int | float], declared: tuple[Setting, ...], max_characters: int
) -> dict[str, Setting]:
    """A setting that is not declared is never negative, unless its default is."""
    by_name = {setting.name: setting for setting in declared}
    ranges = {}
    for name, default in defaults.items():
        setting = by_name.get(name) or (Setting(name) if default < 0 else Setting(name, minimum=0))
        if setting.is_length:
            setting = dataclasses.replace(setting, maximum=min(setting.maximum, max(max_characters, default)))
        ranges[name] = setting
    return ranges


def parse_description(stored: dict[str, Any]) -> Description:
    """The inverse of `dataclasses.asdict`, for the current format."""
    parsed: dict[str, Any] = {
        "form": parse_form(stored["form"]),
        "inputs": tuple(
            Input(item["name"], tuple(item["columns"]), item["steps"], item.get("gaps", False))
            for item in stored["inputs"]
        ),
        "ranges": {name: Setting(**stored["ranges"][name]) for name in stored["settings"]},
    }
    return Description(**stored | parsed)
