"""Run → one ONNX file that has proved itself."""

import dataclasses
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import onnx_ir as ir
from torch import Tensor, get_num_threads, nn

import seqfw
from seqfw import SeqfwError, plugin
from seqfw.control import Tensors
from seqfw.data import Example
from seqfw.exporting import (
    Disagreement,
    check_compression,
    check_size,
    fits_a_file,
    is_large,
    probes,
    raised_in,
    verify,
)
from seqfw.interfaces import Exporter, Run
from seqfw.tasks import Predictor
from seqfw_onnx import blame, optimization
from seqfw_onnx.packing import pack_tables_exactly
from seqfw_onnx.prepacking import bring_matrices_near
from seqfw_onnx.quantising import quantise
from seqfw_onnx.saving import save, save_in_two, weights_size
from seqfw_onnx.signature import add_signature
from seqfw_onnx.tracing import quiet, trace

ADVICE = (
    "A component must be tensor code alone: no Python counter or other state on `self`, no branch on a "
    "size or a value, no .item() or numpy, and no mixing of a batch's rows. No file was written."
)


class OnnxExporter(Exporter):
    class Options(plugin.Options):
        input: Literal["text", "codepoints"] = "text"
        """`codepoints` writes a file with no strings in it, which uses standard operators alone."""
        int8: bool = False
        """Stores the weights in 8 bits."""
        dev: list[Path] = []
        """Data that scores an int8 file. By default, the run's own dev data."""
        device: Literal["auto", "cpu", "cuda"] = "auto"
        """With `cuda`, the file is verified on the GPU as well as on the CPU."""

    def export(self, run: Run, path: Path) -> dict[str, Any]:
        if self.options.dev and not self.options.int8:
            raise SeqfwError("The dev data scores an int8 file, and has no effect without --int8.")
        _check_replaceable(path)
        self._check_size(sum(weights.numel() for weights in run.head.parameters()) * (1 if self.options.int8 else 4))
        traced = _traced_rows(run)
        with plugin.replacing(path) as draft, plugin.scratch_beside(path) as scratch:
            scratch.mkdir()
            full = scratch / "full.onnx" if self.options.int8 else draft
            model, reference, count = self._proven(run, traced, full)
            facts: dict[str, Any] = {"answers compared with PyTorch": count}
            if self.options.device == "cuda":
                try:
                    facts["of those, on CUDA too"] = verify(run, seqfw.load(full, device="cuda"))
                except Disagreement as found:
                    raise _wrong(run, traced, found) from found
            if self.options.int8:
                facts["bytes before int8"] = sum(file.stat().st_size for file in scratch.iterdir())
                with plugin.progress("Rounding the weights to int8") as show, quiet():
                    generates = any(setting.is_length for setting in run.description.ranges.values())
                    quantise(model, precise=is_large(run) and generates, show=show)
                bring_matrices_near(model)
                optimization.finish(model)
                self._describe(model, run, int8=True)
                self._check_size(weights_size(model))
                save(model, draft)
                del model
                facts |= check_compression(run, reference, _opened(draft), self.options.dev)
        return {"bytes": path.stat().st_size, **facts}

    def _check_size(self, size: int) -> None:
        check_size("The model", size, self.options.int8)

    def _proven(self, run: Run, traced: list[Example], full: Path) -> tuple[ir.Model, Predictor, int]:
        """The model, what an int8 file of it is to be judged by, and the number of answers that were compared.

        A model that fits a file only in int8 is proved from two files. The run then stands in for it, to save memory.
        """
        try:
            with plugin.progress("Tracing the model"):
                model = self._model(run, traced)
            if not self.options.int8:
                self._check_size(weights_size(model))
            fits = fits_a_file(weights_size(model))
            with plugin.progress("Writing the file, and opening it"):
                (save if fits else save_in_two)(model, full)
                file = _opened(full)
            return model, file if fits else run, verify(run, file)
        except Disagreement as found:
            raise _wrong(run, traced, found) from found
        except Exception as error:
            if _needs_no_blame(error, full):
                raise
            raise _failure(run, traced, error) from error

    def _model(self, run: Run, rows: list[Example]) -> ir.Model:
        strings = self.options.input == "text"
        description = run.description
        inputs, settings = run.tensors(rows, {})
        inputs = [x if strings or x.is_floating_point() else x.int() for x in inputs]
        outputs: list[str] = []

        def forward(*tensors: Tensor) -> Tensors:
            arguments = list(tensors[: len(inputs)])
            if not strings:  # where there are strings, the node that reads them knows the alphabet
                arguments = [x if x.is_floating_point() else run.alphabet(x.long()) for x in arguments]
            results = run.head(*arguments, **dict(zip(settings, tensors[len(inputs) :], strict=True)))
            outputs[:] = results
            return tuple(results.values())

        free = [[0, 1]] * len(inputs) + [[]] * len(settings)
        owner = nn.ModuleList([run.head, run.alphabet])
        model = trace(owner, forward, (*inputs, *settings.values()), free, fused=strings, int8=self.options.int8)
        add_signature(model, description, outputs, run.alphabet.points if strings else None)
        if not self.options.int8:
            pack_tables_exactly(model)
            bring_matrices_near(model)
        optimization.finish(model)
        model.producer_name, model.producer_version = "seqfw", version("seqfw")
        self._describe(model, run)
        return model

    def _describe(self, model: ir.Model, run: Run, int8: bool = False) -> None:
        strings = {} if self.options.input == "text" else run.description.strings
        model.metadata_props.update(dataclasses.replace(run.description, strings=strings, int8=int8).metadata())


def _opened(path: Path) -> Predictor:
    """On the CPU, with the threads that PyTorch was given."""
    return seqfw.load(path, device="cpu", threads=get_num_threads())


def _traced_rows(run: Run) -> list[Example]:
    """Three inputs. No size may be 0 or 1, which the tracer would take for a constant."""
    inputs = run.description.inputs
    if inputs[0].columns:
        return probes(run)[2::3][:3]
    texts = ["The quick brown fox jumps over 13 lazy dogs.", "Who?", "A second, shorter text"]
    return [{item.name: text * (i + 1) for i, item in enumerate(inputs)} for text in texts]


def _check_replaceable(path: Path) -> None:
    if not path.is_file():
        return
    with path.open("rb") as file:
        if file.read(1) not in (b"", b"\x08"):  # an ONNX model begins with the tag of its ir_version
            raise SeqfwError(f"{path} is not a model, and would be lost. Give the output another name.")


def _needs_no_blame(error: Exception, file: Path) -> bool:
    """Whether it is not the model's fault, or is already explained."""
    is_written = file.exists() and file.stat().st_size > 0
    return isinstance(error, OSError) or (isinstance(error, SeqfwError) and not is_written)


def _wrong(run: Run, traced: list[Example], found: Disagreement) -> SeqfwError:
    name = blame.culprit(run, traced, found.rows or traced)
    return SeqfwError(f"The export is wrong, because of {name}: {found.what}. {ADVICE}")


def _failure(run: Run, traced: list[Example], error: Exception) -> SeqfwError:
    root: BaseException = error
    while root.__cause__:
        root = root.__cause__
    reason = f"{type(root).__name__}: {str(root).strip().partition(chr(10))[0]:.300}"
    if found := raised_in(error):
        return SeqfwError(f"The export failed in {found[0].title} ({found[1]}): {reason}. {ADVICE}")
    return SeqfwError(f"The export failed in {blame.culprit(run, traced, traced)}: {reason}. {ADVICE}")
