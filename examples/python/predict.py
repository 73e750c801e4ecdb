"""Labels texts with an exported classifier. It needs onnxruntime and numpy, and not seqfw.

python predict.py reviews.onnx "A warm and funny film" "这部电影太好看了"
"""

import sys

import numpy as np
import onnxruntime

if len(sys.argv) < 3:
    sys.exit("Usage: python predict.py MODEL.onnx TEXT...")
path, *texts = sys.argv[1:]

session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
labels, scores = session.run(["label", "scores"], {"text": np.array(texts, dtype=object)})
for label, probabilities, text in zip(labels, scores, texts, strict=True):
    print(f"{label}\t{probabilities.max():.4f}\t{text}")
