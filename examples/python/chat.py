"""Asks an exported generator a question. It needs onnxruntime and numpy, and not seqfw.

python chat.py chat.onnx "What is the capital of France?"
"""

import sys

import numpy as np
import onnxruntime

if len(sys.argv) != 3:
    sys.exit("Usage: python chat.py MODEL.onnx QUESTION")
path, question = sys.argv[1:]

onnxruntime.set_default_logger_severity(3)  # it would warn of each optional input
session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
[pieces] = session.run(["pieces"], {"text": np.array([question], dtype=object), "max_length": np.array([64])})
print("".join(pieces[0]))
