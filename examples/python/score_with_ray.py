"""Labels every row of a Parquet data set with an exported classifier, on a Ray cluster. It needs ray[data] and
onnxruntime, and not seqfw.

python score_with_ray.py tickets.onnx messages/ scored/

The rows keep their columns, and gain `predicted_label` and `score`. Ray may reorder them. It starts a cluster on this
machine, unless RAY_ADDRESS names one.
"""

import sys
from pathlib import Path

import onnxruntime
import pyarrow
import ray


class Classifier:
    """Each worker opens the model once."""

    def __init__(self, model: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Ray gives each worker one core
        self.session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def __call__(self, rows: pyarrow.Table) -> pyarrow.Table:
        texts = rows["text"].fill_null("").to_numpy()
        labels, scores = self.session.run(["label", "scores"], {"text": texts})
        return rows.append_column("predicted_label", [labels]).append_column("score", [scores.max(1)])


if len(sys.argv) != 4:
    sys.exit("Usage: python score_with_ray.py MODEL.onnx INPUT OUTPUT")
path, source, target = sys.argv[1:]

ray.init(include_dashboard=False)
# One core is left for reading and writing. The model goes as bytes, so no worker needs its path.
workers = ray.data.ActorPoolStrategy(min_size=1, max_size=max(int(ray.cluster_resources()["CPU"]) - 1, 1))
scored = ray.data.read_parquet(source).map_batches(
    Classifier, fn_constructor_args=[Path(path).read_bytes()], batch_size=64, batch_format="pyarrow", compute=workers
)
scored.write_parquet(target)
