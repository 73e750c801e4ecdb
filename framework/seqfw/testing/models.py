"""Checks a component inside a small model. Each check returns what to change, or None."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from seqfw.interfaces import Cell, Component, Exporter
from seqfw.registry import Entry, Registry
from seqfw.spec import load_spec, resolve
from seqfw.testing.hosts import has_loss, host_of, toy_for
from seqfw.testing.shapes import shape_fault
from seqfw.training.building import build_run
from seqfw.training.folder import read_jsonl
from seqfw.training.run import StoredRun
from seqfw.training.step import Stepper
from seqfw.training.trainer import train_run
from seqfw.training.workers import Workers
from seqfw.verification.agreement import difference, is_tie, probes, without_padding
from seqfw.verification.faults import cell_fault


class ModelTrial:
    def __init__(self, entry: Entry, options: Mapping[str, Any], registry: Registry, folder: Path) -> None:
        table, self.place = host_of(entry, registry)
        chosen = {self.place: {"type": f"{entry.package}:{entry.name}"}}
        chosen |= {f"{self.place}.{key}": value for key, value in options.items()}
        self.spec = load_spec(table, chosen, registry)
        self.toy = toy_for(self.spec.head.cls, registry)
        self.registry, self.folder = registry, folder
        self.files = [folder / name for name in self.toy.files]
        for path in self.files:
            path.write_text(self.toy.files[path.name], "utf-8")

    def checks(self) -> dict[str, Callable[[], str | None]]:
        return {
            "shapes": self.shapes,
            "padding and batch mates": self.independence,
            "learning": self.learning,
            "gradients": self.gradients,
            "saving and loading": self.storage,
            "export": self.export,
        }

    def shapes(self) -> str | None:
        build_run(self.spec, self.files, [], self.folder / "run", self.registry, overwrite=False)
        self.run = StoredRun(self.folder / "run", self.registry)
        part = self._component(self.run)
        if isinstance(part, Cell) and (fault := cell_fault(part)):
            return fault

        def inspect(module: Any, arguments: tuple[Any, ...], result: Any) -> None:
            if fault := shape_fault(module, arguments, result):
                raise _WrongShape(fault)

        try:
            with part.register_forward_hook(inspect):
                self.run.answer(probes(self.run), {})
        except _WrongShape as wrong:
            return str(wrong)
        return None

    def independence(self) -> str | None:
        rows = probes(self.run)[-14:]
        for row, together in zip(rows, self.run.answer(rows, {}), strict=True):
            [alone] = self.run.answer([row], {})
            together = without_padding(self.run, together, alone)
            if (found := difference(alone, together)) and not is_tie(self.run, row, {}, alone, together):
                return (
                    f"gives another answer in a batch than alone, or none that is finite: for {row!r:.60}, {found}. "
                    "Mask the padding, allow for a length of 0, and never sum or normalise across rows."
                )
        return None

    def learning(self) -> str | None:
        self.run = train_run(self.folder / "run", {}, self.registry, torch.device("cpu"))
        advice = "Check that the output depends on the input, and the first weights."
        data = self.run.dataset()  # a toy with few different examples has none held out
        examples = data.dev or list(data.train)
        metrics = self.spec.task.evaluate(self.run, examples).metrics if self.toy.is_learnt else {}
        if self.toy.is_learnt and not self.toy.is_learnt(metrics):
            reached = ", ".join(f"{name} {value:.3g}" for name, value in metrics.items())
            return f"did not learn {self.toy.goal} ({reached}). {advice}"
        if not self.toy.is_learnt:
            losses = [row["loss"] for row in read_jsonl(self.run.folder.metrics) if "loss" in row]
            if losses and losses[-1] > 0.9 * losses[0]:
                went = f"the loss went from {losses[0]:.3g} to {losses[-1]:.3g}"
                return f"did not learn {self.toy.goal}: {went}. {advice}"
        return None

    def gradients(self) -> str | None:
        run = StoredRun(self.folder / "run", self.registry)
        part, head = self._component(run), run.head
        registered = {id(item) for item in (*head.modules(), *head.parameters())}
        for name, value in vars(part).items():
            items = value if isinstance(value, list | tuple) else [value]
            if any(isinstance(item, nn.Module | nn.Parameter) and id(item) not in registered for item in items):
                return f"hides weights in `self.{name}`, where none trains. Use nn.ModuleList or nn.ParameterList."
        unreached = {name: weights for name, weights in part.named_parameters() if weights.requires_grad}
        if not unreached or not has_loss(type(head)):
            return None
        batches = head.batches(run.dataset().train)
        stepper = Stepper(head.train(), batches, run.spec.train, Workers())
        for number, rows in enumerate(batches.plan(np.random.default_rng(0), run.spec.train)[:8]):
            stepper.gradients(rows, number, 0.5)
            unreached = {name: w for name, w in unreached.items() if w.grad is None or not w.grad.any()}
        if unreached:
            return f"gets no gradient for {', '.join(unreached)}. Use each in `forward`, without .detach() or .data."
        return None

    def storage(self) -> str | None:
        rows = probes(self.run)[-14:]
        if found := difference(
            self.run.answer(rows, {}), StoredRun(self.folder / "run", self.registry).answer(rows, {})
        ):
            return (
                f"answers otherwise once it is saved and loaded: {found}. Keep what it learns in parameters or "
                "buffers, and what it counts in `fitted`."
            )
        return None

    def export(self) -> None:
        exporter = resolve("exporter", "onnx", self.registry).create(Exporter)
        exporter.export(StoredRun(self.folder / "run", self.registry), self.folder / "model.onnx")

    def _component(self, run: StoredRun) -> Component:
        parts = (module for module in run.head.modules() if isinstance(module, Component))
        return next(part for part in parts if part.part and part.part.place == self.place)


class _WrongShape(Exception):
    pass
