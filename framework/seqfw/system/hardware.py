"""What the machine offers."""

import math
import os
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
