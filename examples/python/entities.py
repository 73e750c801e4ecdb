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
tags, offsets, lengths = session.run(["tags", "offsets", "length"], {"text": np.array(texts, dtype=object)})

for row, text in enumerate(texts):
    entities, inside = [], None
    for tag, (start, end) in zip(tags[row, : lengths[row]], offsets[row], strict=False):
        if tag == f"I-{inside}":
            entities[-1][2] = end
        elif tag != "O":
            entities.append([tag[2:], start, end])
        inside = tag[2:]
    for label, start, end in entities:
        print(row, label, start, end, text[start:end], sep="\t")
