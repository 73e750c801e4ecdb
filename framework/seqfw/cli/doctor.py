"""seqfw doctor"""

from collections.abc import Callable
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import click

from seqfw.cli.arguments import json_option
from seqfw.cli.display import print_facts, print_json
from seqfw.errors import CudaError
from seqfw.system.hardware import Device, usable_cores

_PACKAGES = ("seqfw", "torch", "onnx", "onnxscript", "onnxruntime", "onnxruntime-gpu", "numba", "transformers")
_CLASH = (
    "onnxruntime and onnxruntime-gpu are both installed, and overwrite each other's files. To repair: "
    "pip uninstall -y onnxruntime && pip install --force-reinstall --no-deps onnxruntime-gpu"
)


@click.command("doctor")
@json_option
def command(as_json: bool) -> None:
    """Report the versions, and the devices that really work."""
    import platform

    from seqfw.registry import Registry

    versions = {name: _version(name) for name in _PACKAGES}
    problems = Registry().problems
    if versions["onnxruntime"] and versions["onnxruntime-gpu"]:
        problems.append(_CLASH)
    facts: dict[str, Any] = {"python": platform.python_version(), "system": platform.platform()}
    facts |= {name: found or "not installed" for name, found in versions.items()} | {"usable cores": usable_cores()}
    trials: list[tuple[str, str, Callable[[Device], str], Device]] = [
        ("training on the CPU", "torch", _try_torch, "cpu"),
        ("training on CUDA", "torch", _try_torch, "cuda"),
        ("CPUExecutionProvider", "onnxruntime", _try_onnxruntime, "cpu"),
        ("CUDAExecutionProvider", "onnxruntime", _try_onnxruntime, "cuda"),
    ]
    for name, library, trial, device in trials:
        try:
            facts[name] = trial(device)
        except CudaError as error:
            facts[name] = f"no: {error.reason}"
        except Exception as error:
            problem = f"{library} does not work ({type(error).__name__}: {error}). Install it again."
            if problem not in problems:
                problems.append(problem)
    if as_json:
        print_json(facts | {"problems": problems})
    else:
        print_facts(facts)
        click.echo("\n" + ("\n".join(problems) or "No problems found."))
    raise SystemExit(int(bool(problems)))


def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None


def _try_torch(device: Device) -> str:
    from seqfw.training.devices import choose_device, has_bf16

    return f"works, in {'bf16' if has_bf16(choose_device(device)) else 'fp32'}"


def _try_onnxruntime(device: Device) -> str:
    """Runs a tiny model, since onnxruntime also lists the providers that cannot load."""
    import numpy as np
    from onnxruntime.datasets import get_example

    from seqfw.prediction.devices import open_session

    session = open_session(get_example("sigmoid.onnx"), device, 1)
    [tensor] = session.get_inputs()
    session.run(None, {tensor.name: np.zeros(tensor.shape, np.float32)})
    return "works"
