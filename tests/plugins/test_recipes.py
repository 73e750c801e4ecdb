"""Each recipe that needs nothing but its data trains and exports as it stands."""

import pytest

import seqfw
import toys
from seqfw.spec import load_spec

BORROWING = {
    "classify-few",
    "embed",
    "embed-static",
    "intent-few",
    "intent-small",
    "qa",
    "tag-elmo",
    "tag-few",
    "tag-rules",
    "tag-small",
    *(entry.name for entry in toys.registry().entries("recipe") if "pretrained" in entry.name),
}
"""They start from another model, and have their own tests."""


@pytest.mark.slow
@pytest.mark.parametrize("recipe", sorted({entry.name for entry in toys.registry().entries("recipe")} - BORROWING))
def test_a_recipe_trains_and_its_file_agrees(tmp_path, recipe):
    head = recipe.partition("-")[0]
    part = load_spec(recipe, {}, toys.registry()).head
    overrides = {} if part.cls.is_solved(part.options) else {"train.epochs": 2}
    run = toys.train(tmp_path, recipe, toys.data_for(head, tmp_path), overrides)
    file, inputs = seqfw.export(run, tmp_path / "model.onnx"), toys.inputs_for(head)[:1]
    toys.assert_same_answers(toys.load(file).predict(inputs), toys.load(run).predict(inputs), 1e-3)
