"""Train a sequence model on your own data, and export one ONNX file: raw text in, the answer out."""

from seqfw.api import build, distill, evaluate, export, import_model, load, review, train, tune
from seqfw.errors import SeqfwError

__all__ = ["SeqfwError", "build", "distill", "evaluate", "export", "import_model", "load", "review", "train", "tune"]
