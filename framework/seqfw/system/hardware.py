"""What the machine offers."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from seqfw.errors import SeqfwError, suggest

Device = Literal["auto", "cpu", "cuda"]

# PyTorch's threads spin while they wait for each other. Beside another busy process, the one that they wait for is
# then kept from running. So they spin briefly, which costs a small model a tenth of its speed on an idle machine.
# OpenMP reads this once, so it counts only if torch is imported later.
os.environ.setdefault("GOMP_SPINCOUNT", "300")


def checked_device(device: Device) -> Device:
    if device not in get_args(Device):
        raise SeqfwError(f"There is no device '{device}'. {suggest(device, get_args(Device))}")
    return device


def usable_cores() -> int:
    """The cores that this process may use. The libraries' own defaults ignore a container's limit."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *cpu_limits(Path("/sys/fs/cgroup"), Path("/proc/self/cgroup"))])


def cpu_limits(root: Path, memberships: Path) -> Iterator[int]:
    """Those of the process's control group and of the groups above it, in either version of cgroups."""
    groups = ["/"]
    with suppress(OSError):
        lines = [line.split(":", 2) for line in memberships.read_text("utf-8").splitlines()]
        groups += [group for _, controllers, group in lines if not controllers or "cpu" in controllers.split(",")]
    for group in {above for own in groups for above in (Path(own), *Path(own).parents)}:
        second, first = root / group.relative_to("/"), root / "cpu" / group.relative_to("/")
        for files in ([second / "cpu.max"], [first / "cpu.cfs_quota_us", first / "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # no such file, or a quota of "max"
                quota, period = (int(word) for file in files for word in file.read_text("ascii").split())
                if quota > 0:
                    yield math.ceil(quota / period)


def release_freed_memory() -> None:
    """glibc keeps what large tensors have freed, and often cannot use it again. Over many checkpoints, that is
    several times the model's own memory."""
    import ctypes

    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
