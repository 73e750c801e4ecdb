import numpy as np
import pytest

import families
import seqfw
import toys
from seqfw_onnx import quantising

pytestmark = pytest.mark.long

TEXTS = ["", "Bob saw 加州 😀", "a film " * 200, *families.TEXT]


@pytest.mark.parametrize(
    ("family", "pairs"),
    [
        ("bert", False),
        *(pytest.param(family, family != "mpnet", marks=pytest.mark.slow) for family in families.FAMILIES[1:]),
    ],
)
def test_an_int8_encoder_reads_one_text_at_a_time_with_fused_products(tmp_path, monkeypatch, family, pairs):
    monkeypatch.setattr(quantising, "_SMALLEST_MATRIX", 1)
    if pairs:
        checkpoint = families.make(tmp_path / "tiny", family, "SequenceClassification", 0.1, id2label={0: "LABEL_0"})
    else:
        checkpoint = families.add_modules(families.make(tmp_path / "tiny", family, noise=0.1))
    run = seqfw.import_model(checkpoint, tmp_path / "run")
    file = seqfw.export(run, tmp_path / "small.onnx", int8=True)
    operators = [name for _, name in toys.operators(file)]
    assert operators.count("DynamicQuantizeMatMul") >= 6
    assert operators.count("FastGelu") >= 2 and "Erf" not in operators

    model = toys.load(file)
    rows = [{item.name: text for item in model.description.inputs} for text in TEXTS]
    answers = model.predict(rows)
    assert answers == [model.predict([row])[0] for row in rows]
    actual, expected = (
        [a.get("vector", a.get("value")) for a in side] for side in (answers, toys.load(run).predict(rows))
    )
    np.testing.assert_allclose(actual, expected, atol=0.05)
