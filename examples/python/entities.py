"""Finds entities with an exported tagger. It needs onnxruntime and numpy, and not seqfw.

python entities.py ner.onnx "Ann Lee saw Paris" "乔布斯在加州创办了苹果公司"
"""

import sys

import numpy as np
import onnxruntime

if len(sys.argv) < 3:
    sys.exit("Usage: python entities.py MODEL.onnx TEXT...")

path, *texts = sys.argv[1:]
session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
names = ["entity_types", "entity_offsets", "entity_count"]
types, offsets, counts = session.run(names, {"text": np.array(texts, dtype=object)})

for row, text in enumerate(texts):
    for label, (start, end) in zip(types[row, : counts[row]], offsets[row], strict=False):
        print(row, label, start, end, text[start:end], sep="\t")
