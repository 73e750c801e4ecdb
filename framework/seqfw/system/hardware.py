"""What the machine offers."""

import ctypes
import math
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Literal

Device = Literal["auto", "cpu", "cuda"]


def usable_cores() -> int:
    """The cores that this process may use. The libraries' own defaults ignore a container's limit."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # no such file, or a quota of "max"
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text(encoding="ascii").split()
        cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def release_freed_memory() -> None:
    """glibc keeps what large tensors have freed, and often cannot use it again. Over many checkpoints, that is
    several times the model's own memory."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
