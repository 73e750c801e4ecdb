"""Reads a checkpoint's weights into modules."""

import re
from collections.abc import Callable
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from seqfw import SeqfwError
from seqfw.interfaces import Architecture, GeneratorArchitecture
from seqfw_plugins.pretrained.checkpoint.repository import Repository

_LARGE = 100_000
_OLD_ENDINGS = {".gamma": ".weight", ".beta": ".bias"}


class Unfilled(TorchFunctionMode):
    """Within it, large weights get no random values. Drawing those takes longer than reading the real ones."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_drawn = func in (nn.init.normal_, nn.init.kaiming_uniform_)
        if is_drawn and isinstance(weights := kwargs["tensor"], nn.Parameter) and weights.numel() > _LARGE:
            return weights
        return func(*args, **(kwargs or {}))


def read_weights(repository: Repository, folder: str, takes_pickle: bool = False) -> dict[str, Tensor]:
    """All the tensors in one of its folders, which is "" or ends in a slash. Safetensors are mapped, not yet read."""
    has_safetensors = any(file.startswith(f"{folder}model.safetensors") for file in repository.sizes)
    if takes_pickle and not has_safetensors and repository.has(f"{folder}pytorch_model.bin"):
        return _unpickled(repository, f"{folder}pytorch_model.bin")
    weights: dict[str, Tensor] = {}
    for file in _weight_files(repository, folder):
        try:
            weights |= safetensors.torch.load_file(repository.path(file))
        except SafetensorError as error:
            raise repository.damaged(file, error) from None
    return weights


def _unpickled(repository: Repository, file: str) -> dict[str, Tensor]:
    """With `weights_only`, PyTorch makes tensors and containers, and refuses to call anything else."""
    path = repository.path(file)
    try:
        weights = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # of any kind, for a damaged file. Its message advises loading without that guard
        weights = None
    if not isinstance(weights, dict) or not all(isinstance(weight, Tensor) for weight in weights.values()):
        raise repository.damaged(file, "it is no pickle of tensors alone, and another could run code")
    return weights


def _weight_files(repository: Repository, folder: str) -> list[str]:
    whole, index = f"{folder}model.safetensors", f"{folder}model.safetensors.index.json"
    if repository.has(whole):
        return [whole]
    if repository.has(index):
        return sorted({folder + shard for shard in repository.settings(index).get("weight_map", {}).values()})
    if pickles := [
        file for file in repository.sizes if re.fullmatch(rf"{re.escape(folder)}pytorch_model.*\.bin", file)
    ]:
        raise SeqfwError(
            f"{repository.name} has its weights only as a pickle ({pickles[0]}), which can run code when it is read. "
            "Give a revision that has safetensors. Or, if you trust it, load it with the library that made it, "
            "save it to a folder, and give that."
        )
    raise SeqfwError(f"{repository.name} has no {whole}. Give a checkpoint with its weights in safetensors.")


def without_prefix(weights: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """Under the names that a bare encoder has today."""
    renamed = {}
    for name, weight in weights.items():
        stem, dot, ending = name.removeprefix(f"{prefix}.").rpartition(".")
        renamed[stem + _OLD_ENDINGS.get(dot + ending, dot + ending)] = weight
    return renamed


def joined_weights(weights: dict[str, Tensor], *joins: str) -> dict[str, Tensor]:
    """Adds, for a join such as `q+k+v`, the weights of those sibling modules one above the other, under that name."""
    joined = dict(weights)
    for join in joins:
        first, *_ = parts = join.split("+")
        for name in [name for name in weights if f".{first}." in name]:
            siblings = [name.replace(f".{first}.", f".{part}.") for part in parts]
            if all(sibling in weights for sibling in siblings):
                joined[name.replace(f".{first}.", f".{join}.")] = torch.cat([weights[sibling] for sibling in siblings])
    return joined


def checkpoint_name(encoder: Architecture | GeneratorArchitecture, name: str) -> str:
    """What a checkpoint calls one of the encoder's weights."""
    module, _, ending = name.rpartition(".")
    steps = module.split(".")
    numbers = [step for step in steps if step.isdecimal()]
    pattern = ".".join("{}" if step.isdecimal() else step for step in steps)
    if pattern not in encoder.names:
        raise SeqfwError(f"{type(encoder).__name__}.names lacks '{pattern}', so those weights cannot be found.")
    return f"{encoder.names[pattern].format(*numbers)}.{ending}"


def fill(module: nn.Module, weights: dict[str, Tensor], their_name: Callable[[str], str], checkpoint: str) -> None:
    """Gives the module every one of its weights, in float32, or raises."""
    own = module.state_dict()
    names = {name: their_name(name) for name in own}
    if missing := [theirs for theirs in names.values() if theirs not in weights]:
        more = f" and {len(missing) - 3} more" if len(missing) > 3 else ""
        raise SeqfwError(
            f"{checkpoint} lacks the weights {', '.join(missing[:3])}{more}, which its config calls for. "
            "They would stay random. Save the whole model again, or choose another checkpoint."
        )
    for name, theirs in names.items():
        weight = weights[theirs]
        if weight.shape != own[name].shape:
            raise SeqfwError(
                f"In {checkpoint}, {theirs} has the shape {list(weight.shape)}, and the config calls for "
                f"{list(own[name].shape)}. Give it the config that it was saved with."
            )
        if not weight.is_floating_point() or weight.element_size() == 1:
            raise SeqfwError(f"In {checkpoint}, {theirs} is quantised. Import the original, with --int8.")
    module.load_state_dict({name: weights[theirs] for name, theirs in names.items()})
