"""Chooses onnxruntime's provider and thread count."""

import contextlib
import logging
import sys

import onnxruntime

from seqfw.errors import SeqfwError
from seqfw.system.cuda import driver_problem
from seqfw.system.hardware import Device, usable_cores

log = logging.getLogger(__name__)

CUDA = "CUDAExecutionProvider"


def open_session(model: str | bytes, device: Device, threads: int | None) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or usable_cores()
    options.log_severity_level = 4  # failures arrive as exceptions
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if device != "cpu":
        problem = cuda_problem()
        if problem is None:
            # TF32 would put the answers further than 1e-4 from the CPU's.
            providers = [(CUDA, {"use_tf32": "0"}), "CPUExecutionProvider"]
            with contextlib.redirect_stdout(sys.stderr):  # it prints what it fails to load
                onnxruntime.preload_dlls()
                session = onnxruntime.InferenceSession(model, options, providers=providers)
            # Where its libraries are missing, onnxruntime takes the CPU without raising.
            if CUDA in session.get_providers():
                session.disable_fallback()
                log.info("Running on CUDA.")
                return session
            problem = "onnxruntime could not load the CUDA and cuDNN libraries"
        if device == "cuda":
            raise SeqfwError(f"CUDA cannot be used: {problem}. `seqfw doctor` says more.")
        log.info("Running on the CPU.")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def cuda_problem() -> str | None:
    """Why CUDA is not worth trying. onnxruntime-gpu lists it as available on any machine."""
    if CUDA not in onnxruntime.get_available_providers():
        return "this build of onnxruntime has no CUDA provider; install onnxruntime-gpu"
    return driver_problem(getattr(onnxruntime, "cuda_version", "") or "12")
