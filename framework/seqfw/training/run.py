"""A stored run as a predictor."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from seqfw.data.ragged import code_points
from seqfw.errors import SeqfwError
from seqfw.interfaces.component import Component, Fitted, fitting
from seqfw.interfaces.head import Dataset, Head
from seqfw.layers.unicode import Alphabet
from seqfw.registry import Registry
from seqfw.runtime.answers import Row
from seqfw.runtime.description import Description
from seqfw.runtime.predictor import Arrays, Predictor, setting_array
from seqfw.spec import Spec, load_spec
from seqfw.training import storage
from seqfw.training.folder import RunFolder, read_json

log = logging.getLogger(__name__)


def assemble(spec: Spec, data: Dataset, fitted: Fitted) -> Head:
    token = fitting.set(fitted)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(spec.train.seed)
            return spec.head.create(Head, spec.slots, data).eval()
    finally:
        fitting.reset(token)


def copy_of_run(owner: Component, name: str, path: Path) -> tuple[Head, str]:
    """Another run's model and alphabet, for a part of `owner`. The new run keeps both, and needs `path` no more."""
    assert owner.part
    source = Run(path, owner.part.registry) if owner.building else None

    def keep() -> dict[str, Any]:
        assert source
        source.require_trained()
        return {"spec": source.manifest.spec, "fitted": storage.load(source.folder.fitted)}

    kept = owner.fitted(name, keep)
    fitted = Fitted(kept["fitted"], building=False)
    head = source.head if source else assemble(load_spec(kept["spec"], {}, owner.part.registry), Dataset(), fitted)
    return head, "".join(map(chr, fitted.values["alphabet"].tolist()))


class Run(Predictor):
    def __init__(self, path: Path, registry: Registry, device: torch.device | str = "cpu") -> None:
        self.folder = RunFolder(path)
        self.manifest = self.folder.read_manifest()
        self.registry = registry
        self.device = torch.device(device)
        offered = {(entry.kind, entry.name) for entry in registry.entries()}
        for used in self.manifest.plugins:
            if (used["kind"], used["name"]) not in offered:
                remedy = f"Pass --plugin {used['package']}" if used["version"] == "local" else "Install it"
                raise SeqfwError(
                    f"{path} needs the {used['kind']} '{used['name']}' of the plugin {used['package']} "
                    f"({used['version']}), which is not loaded. {remedy}."
                )
        self.spec = load_spec(self.manifest.spec, {}, registry)
        fitted = Fitted(storage.load(self.folder.fitted), building=False)
        self.head = assemble(self.spec, Dataset(), fitted).to(self.device)
        self.alphabet = Alphabet(fitted.values["alphabet"]).to(self.device)
        self.load_weights()

    def load_weights(self) -> None:
        try:
            self.head.load_state_dict(storage.load(self.folder.weights))
        except RuntimeError as error:
            raise SeqfwError(
                f"{self.folder.weights} does not fit its components. Has a plugin changed? {error}"
            ) from None

    def save_weights(self) -> None:
        storage.save(self.folder.weights, self.head.state_dict())

    def require_trained(self) -> None:
        if self.manifest.status == "built":
            raise SeqfwError(f"{self.folder.path} is not trained yet. Run: seqfw train {self.folder.path}")
        if self.manifest.status == "training":
            weights = "the best so far" if self.folder.metrics.exists() else "untrained, as no epoch has ended"
            log.warning(f"The training of {self.folder.path} has not ended. The weights are {weights}.")

    @cached_property
    def description(self) -> Description:  # type: ignore[override]
        return Description(
            head=self.spec.head.entry.name,
            answer=self.head.answer,
            inputs=self.head.inputs,
            max_characters=self.spec.data.max_characters or self.head.max_characters,
            settings=dict(self.head.settings),
            labels=list(self.head.labels),
            strings={name: list(strings) for name, strings in self.head.strings.items()},
            spec=self.spec.table(paths=False),
            metrics=self.manifest.metrics,
        )

    def samples(self) -> list[Row]:
        """A few of the inputs that the run was built on."""
        return [self.check(item, str(self.folder.samples)) for item in read_json(self.folder.samples)]

    def tensors(self, rows: list[Row], settings: Arrays) -> tuple[list[Tensor], dict[str, Tensor]]:
        """The arguments of the head's `forward`."""
        inputs = []
        for item in self.head.inputs:
            column = [row[item.name] for row in rows]
            tensor = torch.from_numpy(np.stack(column) if item.columns else code_points(column)).to(self.device)
            inputs.append(tensor if item.columns else self.alphabet(tensor.long()))
        arrays = {name: setting_array(value, value) for name, value in self.head.settings.items()} | settings
        return inputs, {name: torch.from_numpy(array).to(self.device) for name, array in arrays.items()}

    def compute(self, rows: list[Row], settings: Arrays) -> Arrays:
        inputs, named = self.tensors(rows, settings)
        with evaluating(self.head):
            outputs: dict[str, Any] = self.head(*inputs, **named)
        return {name: output.detach().cpu().numpy() for name, output in outputs.items()}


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
