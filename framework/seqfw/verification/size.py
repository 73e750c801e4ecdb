"""Refuses a model that one ONNX file cannot hold."""

from seqfw.errors import SeqfwError

FILE_BYTES = 2**31 - 2**24
"""A protobuf's limit, less some room for the graph itself."""


def fits_a_file(size: int) -> bool:
    """Whether one ONNX file holds weights of so many bytes."""
    return size <= FILE_BYTES


def check_size(name: str, size: int, int8: bool) -> None:
    """`size` is the bytes of its weights in the file: one for each with `int8`, and otherwise four."""
    if fits_a_file(size):
        return
    limit = "and one ONNX file holds 2 GB at most."
    if not int8 and fits_a_file(size // 4):
        raise SeqfwError(f"{name} takes {_gb(size)}, {limit} Add --int8, for a file of about {_gb(size // 4)}.")
    raise SeqfwError(
        f"{name} takes {_gb(size if int8 else size // 4)} even with --int8, {limit} Choose a smaller model, or keep it "
        "as a run folder, which `predict` takes."
    )


def _gb(size: int) -> str:
    return f"{size / 1e9:.1f} GB"
