"""seqfw doctor"""

import platform
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import click

from seqfw.cli.arguments import json_option
from seqfw.cli.display import print_facts, print_json
from seqfw.errors import SeqfwError
from seqfw.system.hardware import usable_cores

_PACKAGES = ("seqfw", "torch", "onnx", "onnxscript", "onnxruntime", "onnxruntime-gpu", "numba", "transformers")
_CLASH = (
    "onnxruntime and onnxruntime-gpu are both installed, and overwrite each other's files. To repair: "
    "pip uninstall -y onnxruntime && pip install --force-reinstall --no-deps onnxruntime-gpu"
)


@click.command("doctor")
@json_option
def command(as_json: bool) -> None:
    """Report the versions, and the devices that really work."""
    from seqfw.registry import Registry

    versions = {name: _version(name) for name in _PACKAGES}
    problems = Registry().problems + [_CLASH] * all(versions[name] for name in ("onnxruntime", "onnxruntime-gpu"))
    facts: dict[str, Any] = {"python": platform.python_version(), "system": platform.platform()}
    facts |= {name: found or "not installed" for name, found in versions.items()} | {"usable cores": usable_cores()}
    for library, trial in (("torch", _training), ("onnxruntime", _providers)):
        try:
            facts |= trial()
        except Exception as error:
            problems.append(f"{library} does not work ({type(error).__name__}: {error}). Install it again.")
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


def _training() -> dict[str, str]:
    import torch

    from seqfw.training.devices import cuda_problem, has_bf16

    def precision(name: str) -> str:
        torch.ones(2, device=name).sum().item()
        return f"works, in {'bf16' if has_bf16(torch.device(name)) else 'fp32'}"

    problem = cuda_problem()
    return {
        "training on the CPU": precision("cpu"),
        "training on CUDA": f"no: {problem}" if problem else precision("cuda"),
    }


def _providers() -> dict[str, str]:
    """Each provider runs a tiny model, since onnxruntime also lists those that cannot load."""
    import numpy as np
    from onnxruntime.datasets import get_example

    from seqfw.prediction.devices import open_session
    from seqfw.system.hardware import Device

    def tried(device: Device) -> str:
        try:
            session = open_session(get_example("sigmoid.onnx"), device, 1)
        except SeqfwError as error:
            return "no: " + str(error).partition(": ")[2].partition(". `")[0]
        [given] = session.get_inputs()
        session.run(None, {given.name: np.zeros(given.shape, np.float32)})
        return "works"

    return {"CPUExecutionProvider": tried("cpu"), "CUDAExecutionProvider": tried("cuda")}
