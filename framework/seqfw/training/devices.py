"""Chooses PyTorch's device, threads and precision."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from seqfw.errors import CudaError
from seqfw.system.hardware import Device, usable_cores

log = logging.getLogger(__name__)

# oneDNN keeps code and buffers for each shape that it meets. Texts have many shapes, and its default of 1,024
# takes half as much memory again as the training itself. It reads these once, before its first product.
for _cache in ("LRU_CACHE_CAPACITY", "ONEDNN_PRIMITIVE_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "256")


def default_threads() -> int:
    """Workers that torchrun started share the machine's cores."""
    share = max(usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", "1")), 1)
    return min(share, torch.get_num_threads())


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """PyTorch's thread count is the whole process's, so it is put back afterwards."""
    before = torch.get_num_threads()
    if threads in (None, before):
        yield
        return
    torch.set_num_threads(threads or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def choose_device(device: Device) -> torch.device:
    """Workers that torchrun started take a GPU each."""
    if device != "cpu":
        try:
            return _cuda()
        except CudaError:
            if device == "cuda":
                raise
            log.info("Running on the CPU.")
    return torch.device("cpu")


def _cuda() -> torch.device:
    chosen = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
    try:
        torch.ones(1, device=chosen).sum().item()  # `is_available` is also true of a card that is too old
    except (AssertionError, RuntimeError) as error:  # the first, in a build without CUDA
        raise CudaError(f"PyTorch says: {error}") from error
    torch.cuda.set_device(chosen)
    log.info("Running on CUDA.")
    return chosen


def has_bf16(device: torch.device) -> bool:
    """Whether bf16 runs in hardware. Emulated, it is slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


@contextmanager
def without_denormals() -> Iterator[None]:
    """Takes numbers below 1e-38 for 0. Saturated gates make many, and a processor is very slow on them.

    Worker threads inherit this when they start, so it must surround the first work that starts them.
    """
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
