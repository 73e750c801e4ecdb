"""Chooses onnxruntime's provider and thread count."""

import contextlib
import functools
import io
import logging

import onnxruntime
from onnxruntime.datasets import get_example

from seqfw.errors import CudaError
from seqfw.system.hardware import Device, usable_cores

log = logging.getLogger(__name__)

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_WARNING, _FATAL = 2, 4  # onnxruntime's log levels


def open_session(model: str | bytes, device: Device, threads: int | None) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or usable_cores()
    options.log_severity_level = _FATAL  # failures arrive as exceptions
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if device != "cpu" and _cuda_works(device):
        return _on_cuda(model, options)
    return onnxruntime.InferenceSession(model, options, providers=[CPU])


def chooses_cuda(device: Device, obstacle: str | None) -> bool:
    """Says which it chose. `obstacle` is a model's own reason to stay on the CPU."""
    if device == "cpu":
        return False
    if not _cuda_works(device):
        log.info("Running on the CPU.")
        return False
    if obstacle:
        log.log(logging.WARNING if device == "cuda" else logging.INFO, "Running on the CPU: %s", obstacle)
        return False
    log.info("Running on CUDA.")
    return True


def _cuda_works(device: Device) -> bool:
    problem = _cuda_problem()
    if problem and device == "cuda":
        raise CudaError(problem)
    return not problem


def _on_cuda(model: str | bytes, options: onnxruntime.SessionOptions | None) -> onnxruntime.InferenceSession:
    providers = [(CUDA, {"use_tf32": "0"}), CPU]  # TF32 would put the answers further than 1e-4 from the CPU's
    return onnxruntime.InferenceSession(model, options, providers=providers, enable_fallback=False)


@functools.cache
def _cuda_problem() -> str | None:
    """Opens a tiny model there, since onnxruntime-gpu lists CUDA as available on any machine."""
    if CUDA not in onnxruntime.get_available_providers():
        return "this build of onnxruntime has no CUDA provider; install onnxruntime-gpu"
    onnxruntime.set_default_logger_severity(_FATAL)  # or a machine with no GPU gets a page of errors
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # it prints what it fails to load
            onnxruntime.preload_dlls()
        session = _on_cuda(get_example("sigmoid.onnx"), None)
    except RuntimeError as error:
        return f"onnxruntime says: {error}"
    finally:
        onnxruntime.set_default_logger_severity(_WARNING)
    if CUDA not in session.get_providers():  # it takes the CPU without raising
        return "onnxruntime could not load NVIDIA's driver, or the CUDA and cuDNN libraries"
    return None
