"""Makes a run folder from a spec and data."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import tomlkit
import torch

from seqfw.data.consulted import check_consulted
from seqfw.data.reading import FileExamples
from seqfw.data.source import Example
from seqfw.errors import SeqfwError
from seqfw.interfaces.component import Component, Fitted
from seqfw.interfaces.dataset import Dataset
from seqfw.interfaces.head import Head
from seqfw.layers.normal_form import normal_form_tables, other_spellings
from seqfw.prediction.description import Input
from seqfw.registry import Registry
from seqfw.spec import Spec
from seqfw.system import files
from seqfw.system.cache import caching_in
from seqfw.system.logs import keeping_warnings
from seqfw.tensors.unicode import alphabet, distinct_characters
from seqfw.training import storage
from seqfw.training.dataset import fingerprints, read_dataset
from seqfw.training.devices import without_denormals
from seqfw.training.folder import Manifest, RunFolder, write_json
from seqfw.training.inheriting import inherit_weights
from seqfw.training.replacement import check_output as check_output
from seqfw.training.replacement import publish
from seqfw.training.run import NORMAL_FORM, StoredRun, assemble

log = logging.getLogger(__name__)

SAMPLES = 24
SAMPLE_LENGTH = 1500
_LIBRARIES, _LARGE = 400e6, 1e9
"""In bytes: what a process takes before it has a model, and a model that is worth a warning."""


@dataclass
class Survey:
    """What one part of the data is like."""

    examples: int = 0
    lengths: Counter[int] = field(default_factory=Counter)
    """Of the inputs: in characters, or in rows for a series."""
    samples: list[dict[str, Any]] = field(default_factory=list)

    def texts(self, examples: Iterable[Example], head: Head, limit: int) -> Iterator[str]:
        """Passes the examples' texts on, and takes note of them on the way."""
        task = type(head).task
        # A model may learn from a text that is no input of it, as from the partner of an embedded one.
        others = [
            field.name for field in task.fields if field.kind == "text" and field.name not in task.inputs.values()
        ]
        for example in examples:
            self.examples += 1
            inputs = task.inputs_of(example, head.inputs)
            self.lengths[sum(map(len, inputs.values()))] += 1
            if len(self.samples) < SAMPLES:
                self.samples.append({item.name: _excerpt(inputs[item.name], item, limit) for item in head.inputs})
            texts = [*inputs.values(), *map(example.get, others)]
            yield from (text for text in texts if isinstance(text, str))


@dataclass(frozen=True)
class Built:
    spec: Spec
    head: Head
    surveys: dict[str, Survey]
    held_out: bool
    reading: list[str] = field(default_factory=list)
    """Lines that say how the data was read."""


@without_denormals()
def build_run(
    spec: Spec,
    train: Sequence[Path],
    dev: Sequence[Path],
    output: Path,
    registry: Registry,
    overwrite: bool,
    earlier: StoredRun | None = None,
    keeps: Sequence[Path] = (),
) -> Built:
    """With `earlier`, the model starts from what that run has counted and learnt.

    `keeps` are files in `derived/` that stay with the run, although it does not learn from them.
    """
    check_output(RunFolder(output), overwrite)
    own = {path.resolve() for path in RunFolder(output, "").contents()}
    for path in (*train, *dev):
        if path.resolve() in own:
            raise SeqfwError(f"{path} is an input, and the run would replace it. Choose another folder.")
    given = {"train": train, "dev": dev, "kept": keeps}
    manifest = Manifest(
        spec.table(),
        [{k: getattr(part.entry, k) for k in ("kind", "name", "package", "version")} for part in spec.parts()],
        {name: fingerprints(paths, output) for name, paths in given.items()},
        status="built" if train else "trained",
        local_names=spec.local_names(),
        inherited=earlier is not None,
    )
    # The run is made aside, so that a failure leaves an earlier one whole.
    with files.scratch_beside(output) as scratch:
        draft = RunFolder(scratch)
        draft.cache.mkdir(parents=True)
        if not train and spec.head.cls.needs_data(spec.head.options, spec.slots):
            raise SeqfwError(f"{spec.head} needs training data. Give it with --train FILE.")
        if train:
            log.info("Reading the data")
        fitted = _first_fitted(spec, bool(train), earlier)
        with caching_in(draft.cache), keeping_warnings(manifest.warnings):
            readings: list[FileExamples] = []
            normalized = NORMAL_FORM in fitted.values
            data = read_dataset(spec, spec.task.fields, train, dev, registry, draft.cache, normalized, readings)
            built = _fill(draft, spec, data, fitted, earlier)
            built.reading.extend(line for found in readings for line in found.summary())
        check_consulted()
        manifest.examples = built.surveys["train"].examples
        draft.write_manifest(manifest)
        publish(draft, output, overwrite)
    return built


def _first_fitted(spec: Spec, learns: bool, earlier: StoredRun | None) -> Fitted:
    """A model that comes trained, or goes on from another, reads its texts as it always has."""
    if earlier:
        kept = {key: value for key, value in earlier.fitted.values.items() if key == NORMAL_FORM}
        return Fitted(kept, earlier=earlier.fitted.values)
    comes_trained = not learns and spec.slots.get("representation") is not None
    normalizes = not comes_trained and spec.task.normalizes and spec.data.normalize
    return Fitted({NORMAL_FORM: normal_form_tables(spec.task.verbatim)} if normalizes else {})


def _fill(folder: RunFolder, spec: Spec, data: Dataset, fitted: Fitted, earlier: StoredRun | None) -> Built:
    if isinstance(data.train, Sized) and len(data.train) > 1:
        log.info(f"Assembling the model for {len(data.train):,} examples")
    head = assemble(spec, data, fitted)
    if data.train:
        _log_estimate(head, spec)
    if earlier:
        inherit_weights(head, earlier.head)
    spec.task.answer_form(head.inputs, head.labels)  # a faulty one is refused before any training
    limit = spec.data.max_characters or spec.task.max_characters
    surveys = {"train": Survey(), "dev": Survey()}
    known = (text for part in head.modules() if isinstance(part, Component) for text in part.characters())
    texts = surveys["train"].texts(data.train, head, limit), surveys["dev"].texts(data.dev, head, limit)
    inherited = map(chr, earlier.alphabet.points if earlier else ())
    characters = distinct_characters(chain(known, *texts, inherited))
    fitted.values["alphabet"] = alphabet(characters | other_spellings(characters) if head.normal_form else characters)
    storage.save(folder.fitted, fitted.values)
    storage.save(folder.weights, head.state_dict())
    write_json(folder.samples, (surveys["dev"].samples + surveys["train"].samples)[:SAMPLES])
    files.write(folder.spec, tomlkit.dumps(spec.table()))
    return Built(spec, head, surveys, data.held_out)


def _log_estimate(head: Head, spec: Spec) -> None:
    """Gradient descent keeps a gradient and two moments beside each weight, and copies all for a checkpoint."""
    size = sum(tensor.nbytes for tensor in (*head.parameters(), *head.buffers()))
    learnt = 0 if head.is_solved(spec.head.options) else sum(w.nbytes for w in head.parameters() if w.requires_grad)
    memory = _LIBRARIES + 4 * size + 6 * learnt
    size = sum(map(_packed_bytes, head.buffers()))
    size += sum(w.numel() if not learnt and not w.any() else w.nbytes for w in head.parameters())  # 0: to be rounded
    estimate = f"The file will take about {size / 1e6:,.1f} MB, and training {memory / 1e9:,.1f} GB of memory or more."
    log.log(logging.WARNING if size > _LARGE else logging.INFO, estimate)


def _packed_bytes(table: torch.Tensor) -> int:
    """A file stores floats in 16 bits where that loses nothing, and equal pages of integers once."""
    if table.dtype == torch.float32 and table.equal(table.half().float()):
        return table.nbytes // 2
    if table.dtype == torch.int64 and table.dim() == 1 and len(table) % 64 == 0:
        return sum(map(len, {page.tobytes() for page in table.cpu().numpy().reshape(-1, 64)}))
    return table.nbytes


def _excerpt(value: Any, item: Input, limit: int) -> Any:
    if isinstance(value, str):
        return value[: min(SAMPLE_LENGTH, limit)]
    return value[-max(SAMPLE_LENGTH, item.steps) :].tolist()
