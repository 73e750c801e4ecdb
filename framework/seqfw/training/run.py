"""A stored run as a predictor."""

import copy
import dataclasses
import logging
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor

from seqfw.data.consulted import expecting
from seqfw.data.ragged import code_points
from seqfw.data.reading import read_examples
from seqfw.data.source import Example
from seqfw.errors import SeqfwError
from seqfw.interfaces.component import Component, Fitted, fitting
from seqfw.interfaces.dataset import Dataset
from seqfw.interfaces.head import Head
from seqfw.interfaces.run import Run
from seqfw.layers.normal_form import NormalForm
from seqfw.migrations.runs import migrate_parts
from seqfw.prediction.answers import Row, View
from seqfw.prediction.description import FORMAT, Description, setting_ranges
from seqfw.prediction.predictor import Arrays
from seqfw.registry import Registry
from seqfw.spec import Spec, load_spec
from seqfw.system import files
from seqfw.tasks.origins import HELD_OUT, LEARNT, TEACHER, marked
from seqfw.tasks.task import fields_for
from seqfw.tensors.unicode import Alphabet
from seqfw.training import storage
from seqfw.training.dataset import read_dataset, unchanged
from seqfw.training.devices import using_threads
from seqfw.training.folder import RunFolder, read_json

log = logging.getLogger(__name__)

NORMAL_FORM = "normal form"
"""The key of its tables among a run's fitted values, if the run has one."""


@runtime_checkable
class HasNotes(Protocol):
    def notes_for_task(self) -> dict[str, Any]:
        """JSON that a head's task needs to score it. A file keeps it, as `description.notes`."""


@runtime_checkable
class AnnotatesViews(Protocol):
    def annotated_view(self, view: View) -> View:
        """One of its task's views, with what only this model can tell the server's page, such as its thresholds."""


def assemble(spec: Spec, data: Dataset, fitted: Fitted) -> Head:
    chosen = dataclasses.replace(spec.head, cls=spec.head.cls.class_for(spec.head.options))
    token = fitting.set(fitted)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(spec.train.seed)
            head = chosen.create(Head, spec.slots, data)
    finally:
        fitting.reset(token)
    if NORMAL_FORM in fitted.values:
        names = [item.name for item in head.inputs]
        offsets = spec.task.answer_form(head.inputs, head.labels).offsets()
        inputs = {output: names.index(name) for output, name in offsets.items()}
        head.normal_form = NormalForm(fitted.values[NORMAL_FORM], inputs)
    return head.eval()


def copy_of_run(owner: Component, name: str, path: Path) -> tuple[Head, str]:
    """Another run's model and alphabet, for a part of `owner`. The new run keeps both, and needs `path` no more."""
    assert owner.part
    source = StoredRun(path, owner.part.registry) if owner.building else None

    def keep() -> dict[str, Any]:
        assert source
        source.require_trained()
        manifest = source.manifest
        return {"spec": manifest.spec, "plugins": manifest.plugins, "fitted": source.fitted.values}

    kept = owner.fitted(name, keep)
    characters = "".join(map(chr, kept["fitted"]["alphabet"].tolist()))
    if source:
        return source.head, characters
    spec = load_spec(kept["spec"], {}, owner.part.registry.pinned(kept["plugins"]))
    return assemble(spec, Dataset(), Fitted(kept["fitted"], building=False)), characters


class StoredRun(Run):
    """With `threads`, PyTorch uses that many while the run computes, and as many as before at other times."""

    def __init__(
        self, path: Path | RunFolder, registry: Registry, device: torch.device | str = "cpu", threads: int | None = None
    ) -> None:
        self.folder = path if isinstance(path, RunFolder) else RunFolder(path)
        self.manifest = self.folder.read_manifest()
        self._manifest_as_read = copy.deepcopy(self.manifest)
        fitted, weights = storage.load(self.folder.fitted), storage.load(self.folder.weights, mapped=True)
        if self.manifest.format < FORMAT:
            migrate_parts(self.manifest.spec, self.manifest.plugins, fitted, weights, registry.migrations)
        self.registry = registry.pinned(self.manifest.plugins)
        self.device, self.threads = torch.device(device), threads
        for used in self.manifest.plugins:
            if not self.registry.claims(used["kind"], used["name"]):
                remedy = f"Pass --plugin {used['package']}" if used["version"] == "local" else "Install it"
                raise SeqfwError(
                    f"{self.folder.path} needs the {used['kind']} '{used['name']}' of the plugin {used['package']} "
                    f"({used['version']}), which is not loaded. {remedy}."
                )
        self.spec = load_spec(self.manifest.spec, {}, self.registry)
        self.fitted = Fitted(fitted, building=False)
        self.head = assemble(self.spec, Dataset(), self.fitted).to(self.device)
        self.alphabet = Alphabet(self.fitted.values["alphabet"]).to(self.device)
        self.load_weights(weights)
        self._fields = fields_for(self.spec.task, self.head.inputs)
        self._samples = read_json(self.folder.samples)  # now, so that the run outlives its folder

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the run's files, and the paths of its local plugins."""
        parts = self.folder.manifest, self.folder.spec, self.folder.fitted, self.folder.weights, self.folder.samples
        if self.folder.read_manifest() not in (self.manifest, self._manifest_as_read):
            raise SeqfwError(f"{self.folder.path} has changed since it was loaded. Load it again.")
        return _unpickled, ({path.name: path.read_bytes() for path in parts}, self.registry.files, self.threads)

    def load_weights(self, weights: dict[str, Tensor]) -> None:
        try:
            self.head.load_state_dict(weights)
        except RuntimeError as error:
            raise SeqfwError(
                f"{self.folder.weights} does not fit its components. Has a plugin changed? {error}"
            ) from None

    def save_weights(self) -> None:
        storage.save(self.folder.weights, self.head.state_dict())
        if not self.manifest.weights_stored:
            self.manifest.weights_stored = True
            self.folder.write_manifest(self.manifest)

    def require_trained(self) -> None:
        path = self.folder.path
        if not self.manifest.has_learnt:
            raise SeqfwError(f"{path} is not trained yet. Run: seqfw train {path}")
        if self.folder.latest() is not self.folder:
            log.warning(f"{path} answers as it did before --overwrite, until the new run has ended: seqfw train {path}")
        elif self.manifest.status == "training":
            log.warning(f"The training of {path} has not ended. The weights are the best so far.")

    @cached_property
    def description(self) -> Description:  # type: ignore[override]
        head, task = self.head, self.spec.task
        form = task.answer_form(head.inputs, head.labels)
        if isinstance(head, AnnotatesViews):
            form = dataclasses.replace(form, views=[head.annotated_view(view) for view in form.views])
        limit = self.spec.data.max_characters or task.max_characters
        filled = {task.inputs.get(item.name, item.name): item.name for item in reversed(head.inputs)}
        components = [module for module in head.modules() if isinstance(module, Component)]
        return Description(
            head=self.spec.head.entry.name,
            package=self.spec.head.entry.package,
            answer=form.name,
            form=form,
            inputs=head.inputs,
            max_characters=limit,
            settings=dict(head.settings),
            ranges=setting_ranges(dict(head.settings), task.settings, limit),
            labels=list(head.labels),
            strings={name: list(strings) for name, strings in head.strings.items()},
            spec=self.spec.table_without_paths(self.manifest.local_names),
            metrics=self.manifest.metrics,
            measured_against=self.manifest.measured_against,
            learnt=bool(self.manifest.data["train"]),
            fields={field.name: filled.get(field.name, "") for field in self._fields},
            captions={filled[field.name]: field.caption for field in self._fields if field.name in filled},
            sample=self._sample(),
            data_digests=[item["sha256"][:8] for part in ("train", "dev") for item in self.manifest.data[part]],
            notes=head.notes_for_task() if isinstance(head, HasNotes) else {},
            sources={name: version for part in components for name, version in part.provenance().items()},
        )

    def _sample(self) -> dict[str, str]:
        """Of the task's, the one with about as large a share of Chinese as the training texts have."""

        def wide(rows: Iterable[Mapping[str, Any]]) -> float:
            text = "".join(value for row in rows for value in row.values() if isinstance(value, str))
            return sum(character > "\u2e7f" for character in text) / max(len(text), 1)

        ours = wide(self._samples)
        best = min(self.spec.task.samples, key=lambda sample: abs(wide([sample]) - ours), default={})
        return {item.name: best[item.name] for item in self.head.inputs if item.name in best}

    def dataset(self) -> Dataset:
        """The data that the run was built on, if its files are still as they were."""
        train, dev = (unchanged(self.manifest.data[part], self.folder.path) for part in ("train", "dev"))
        normalized = NORMAL_FORM in self.fitted.values
        data = read_dataset(self.spec, self._fields, train, dev, self.registry, self.folder.cache, normalized)
        # Epochs go on from weights that may have learnt the rows that are held out now. A solver starts anew.
        if data.held_out and self.manifest.held_out_used and not self.head.is_solved(self.spec.head.options):
            return dataclasses.replace(data, dev=marked(data.dev, LEARNT))
        return data

    def training_examples(self) -> list[Example] | None:
        """All that its training files hold. None if those have changed or gone."""
        try:
            paths = unchanged(self.manifest.data["train"], self.folder.path)
        except SeqfwError:
            return None
        with expecting(()):  # they are read with the run's own settings, and not with those of the command
            return self._read(paths) if paths else []

    def dev_examples(self, paths: Sequence[Path] = ()) -> Sequence[Example]:
        if paths:
            return self._read(paths)
        data = self.dataset()
        if self.manifest.measured_against == TEACHER and not self.manifest.held_out_used:
            return marked(data.dev, TEACHER)
        return marked(data.dev, LEARNT if self.manifest.held_out_used else HELD_OUT) if data.held_out else data.dev

    def _read(self, paths: Sequence[Path]) -> list[Example]:
        return list(read_examples(paths, self._fields, self.spec.data, self.registry, labels={*self.head.labels}))

    def protect(self, output: Path) -> None:
        files.check_output(output, [self.folder.path, *self.registry.files])

    def samples(self) -> list[Row]:
        return [self.check(item, str(self.folder.samples)) for item in self._samples]

    def default_samples(self, rows: list[Row]) -> None:
        """For a run that was built with no data. They are not stored."""
        self._samples = self._samples or rows

    def tensors(self, rows: list[Row], settings: Arrays) -> tuple[list[Tensor], dict[str, Tensor]]:
        inputs = []
        for item in self.head.inputs:
            column = [row[item.name] for row in rows]
            tensor = torch.from_numpy(np.stack(column) if item.columns else code_points(column)).to(self.device)
            inputs.append(tensor if item.columns else self.alphabet(tensor.long()))
        arrays = self.check_settings(self.head.settings) | settings
        return inputs, {name: torch.from_numpy(array).to(self.device) for name, array in arrays.items()}

    def compute(self, rows: list[Row], settings: Arrays) -> Arrays:
        with using_threads(self.threads), evaluating(self.head):
            inputs, named = self.tensors(rows, settings)
            outputs: dict[str, Any] = self.head(*inputs, **named)
        return {name: output.detach().cpu().numpy() for name, output in outputs.items()}


def open_whole(path: Path, registry: Registry, device: torch.device | str, threads: int | None) -> StoredRun:
    """Reads the run again if it was replaced meanwhile, so that it is never a mix of two."""
    while True:
        folder = RunFolder(path)
        version = folder.version()
        try:
            run = StoredRun(folder, registry, device, threads)
        except SeqfwError:
            if RunFolder(path).version() == version:
                raise
        else:
            if RunFolder(path).version() == version:
                return run


def _unpickled(contents: dict[str, bytes], plugins: list[Path], threads: int | None) -> StoredRun:
    folder = Path(tempfile.mkdtemp(prefix="seqfw-"))
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    run = StoredRun(folder, Registry(plugins), "cpu", threads)
    weakref.finalize(run, shutil.rmtree, folder, ignore_errors=True)
    return run


@contextmanager
def evaluating(module: torch.nn.Module) -> Iterator[None]:
    """Turns dropout and gradients off, and TF32, which would put a GPU's answers 1e-3 from a CPU's."""
    training = module.training
    if training:
        module.eval()
    try:
        with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            yield
    finally:
        if training:
            module.train()
