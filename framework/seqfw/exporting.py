"""What an exporter needs, whatever its format: the recording of repetition, and the proof that a file is right."""

from seqfw.control import Recorder, recording
from seqfw.verification.agreement import difference, is_large, probes
from seqfw.verification.compression import check_compression
from seqfw.verification.faults import raised_in
from seqfw.verification.size import check_size, fits_a_file
from seqfw.verification.verification import Disagreement, verify

__all__ = [
    "Disagreement",
    "Recorder",
    "check_compression",
    "check_size",
    "difference",
    "fits_a_file",
    "is_large",
    "probes",
    "raised_in",
    "recording",
    "verify",
]
