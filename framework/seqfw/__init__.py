"""Train a sequence model on your own data, and export one ONNX file: raw text in, the answer out."""

from seqfw.api import build, evaluate, export, import_model, load, train
from seqfw.errors import SeqfwError

__all__ = ["SeqfwError", "build", "evaluate", "export", "import_model", "load", "train"]
