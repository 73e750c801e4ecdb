"""What an exporter needs, whatever its format: the recording of repetition, and the proof that a file is right."""

from seqfw.control import Fusable, LoopStep, Recorder, ScanStep, recording
from seqfw.exporting.agreement import TOLERANCE, difference, is_large, probes
from seqfw.exporting.compression import check_compression
from seqfw.exporting.faults import check_cells, raised_in
from seqfw.exporting.verification import Disagreement, verify
from seqfw.system.hardware import Device
from seqfw.tasks.answers import Row

__all__ = [
    "TOLERANCE",
    "Device",
    "Disagreement",
    "Fusable",
    "LoopStep",
    "Recorder",
    "Row",
    "ScanStep",
    "check_cells",
    "check_compression",
    "difference",
    "is_large",
    "probes",
    "raised_in",
    "recording",
    "verify",
]
