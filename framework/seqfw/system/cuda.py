"""Asks NVIDIA's driver what it supports."""

import ctypes
import os
from dataclasses import dataclass

_NO_DEVICE = 100
_CAPABILITY = (75, 76)
"""The driver's numbers for the two parts of a card's compute capability."""
_NEEDS = {12: (525, (5, 0)), 13: (580, (7, 5))}
"""For each major version of CUDA, the oldest driver and the lowest compute capability."""


@dataclass(frozen=True)
class Driver:
    cuda: int
    """The newest major version that it runs."""
    status: int
    """What starting it returned. 0 is success."""
    capability: tuple[int, ...]
    """Of the first card."""


def find_driver() -> Driver | None:
    try:
        library = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
        version, parts = ctypes.c_int(), (ctypes.c_int(), ctypes.c_int())
        library.cuDriverGetVersion(ctypes.byref(version))
        status = library.cuInit(0)
        for part, attribute in zip(parts, _CAPABILITY, strict=True):
            library.cuDeviceGetAttribute(ctypes.byref(part), attribute, 0)
    except (OSError, AttributeError):
        return None
    return Driver(version.value // 1000, status, tuple(part.value for part in parts))


def driver_problem(built_for: str) -> str | None:
    """Why a library that was built for that version of CUDA cannot use the machine's GPU, if the driver tells."""
    major, driver = int(built_for.partition(".")[0]), find_driver()
    oldest, lowest = _NEEDS.get(major, (None, (0, 0)))
    if not driver:
        return "no NVIDIA driver is installed"
    if driver.status:
        return (
            "the NVIDIA driver finds no GPU"
            if driver.status == _NO_DEVICE
            else f"the NVIDIA driver fails to start, with error {driver.status}"
        )
    if driver.cuda < major:
        remedy = f"install driver {oldest} or later" if oldest else "update it"
        return f"the NVIDIA driver runs CUDA {driver.cuda} at most, and this build is for CUDA {major}; {remedy}"
    if driver.capability < lowest:
        return "the GPU has compute capability {}.{}, and CUDA {} needs {}.{}".format(
            *driver.capability, major, *lowest
        )
    return None
