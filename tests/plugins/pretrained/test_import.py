import subprocess
import sys

import pytest
import transformers

import families
import seqfw
import toys
from families import FAMILIES
from seqfw import SeqfwError
from seqfw_plugins.pretrained.architectures.bert import Bert

KINDS = {
    "embed": (None, {}),
    "classify": ("SequenceClassification", {}),
    "multilabel": ("SequenceClassification", {"problem_type": "multi_label_classification"}),
    "regress": ("SequenceClassification", {"id2label": {0: "LABEL_0"}}),
    "tag": ("TokenClassification", {}),
    "qa": ("QuestionAnswering", {}),
}
QUICK = {*zip(FAMILIES, KINDS, strict=True), ("modernbert", "tag"), ("bert", "regress"), ("roberta", "qa")}
PAIRINGS = [
    pytest.param(family, head, marks=[] if (family, head) in QUICK else [pytest.mark.slow])
    for family in FAMILIES
    for head in KINDS
]


def make(folder, family, head):
    return families.make(folder / "checkpoint", family, KINDS[head][0], **KINDS[head][1])


@pytest.mark.parametrize(("family", "head"), PAIRINGS)
def test_the_checkpoint_chooses_the_head_and_agrees_with_transformers(tmp_path, family, head):
    result = toys.command("import", make(tmp_path, family, head), "-o", tmp_path / "run")
    assert result.exit_code == 0, result.stderr
    assert "answers agree within" in result.stdout
    description = toys.load(tmp_path / "run").description
    assert description.head == head and len(description.inputs) == 1 + (head in ("regress", "qa"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["checkpoint", "run"]


@pytest.mark.slow
@pytest.mark.parametrize(("family", "head"), sorted(QUICK))
def test_each_family_exports(tmp_path, family, head):
    checkpoint = make(tmp_path, family, head)
    file, run = (toys.load(seqfw.import_model(checkpoint, tmp_path / name)) for name in ("model.onnx", "run"))
    rows = [{item.name: text for item in run.description.inputs} for text in ("", "Bob saw 加州 😀", "a film " * 200)]
    toys.assert_same_answers(file.predict(rows), run.predict(rows))


@pytest.mark.parametrize("head", KINDS)
def test_a_model_that_differs_from_transformers_leaves_nothing(tmp_path, monkeypatch, head):
    monkeypatch.setattr(Bert, "position_ids", lambda self, ids, mask: mask.long().cumsum(1))
    with pytest.raises(SeqfwError, match=r"answers differently here than in transformers.*Nothing was written"):
        seqfw.import_model(make(tmp_path, "bert", head), tmp_path / "model.onnx")
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoint"]


def test_without_transformers_it_imports_and_says_that_it_did_not_compare(tmp_path):
    program = "import sys; sys.modules['transformers'] = None; from seqfw.cli import main; main()"
    words = [sys.executable, "-c", program, "import", make(tmp_path, "bert", "classify"), "-o", tmp_path / "run"]
    assert "no, as it is not installed" in subprocess.run(words, check=True, capture_output=True, text=True).stdout
    assert toys.load(tmp_path / "run").description.labels == ["no", "yes", "maybe"]


def test_a_long_pair_is_cut_as_transformers_cuts_it(tmp_path):
    checkpoint = make(tmp_path, "roberta", "regress")
    model = toys.load(seqfw.import_model(checkpoint, tmp_path / "run", overrides={"representation.window": 32}))
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
    theirs = transformers.AutoModelForSequenceClassification.from_pretrained(checkpoint).requires_grad_(False)
    sizes = [(1, 2), (2, 40), (40, 2), (20, 21), (21, 20), (20, 20)]
    pairs = [(" ".join(["the film"] * a), " ".join(["the plot"] * b)) for a, b in sizes]
    answers = model.predict([{"text": first, "text_pair": second} for first, second in pairs])
    for pair, answer in zip(pairs, answers, strict=True):
        logits = theirs(**tokenizer(*pair, truncation=True, max_length=32, return_tensors="pt")).logits
        assert answer["value"] == pytest.approx(logits.item(), abs=1e-4)
    assert ["truncated" in answer for answer in answers] == [False] + [True] * 5


def test_a_checkpoint_for_entailment_takes_a_pair(tmp_path):
    families.make(tmp_path / "nli", "roberta", "SequenceClassification", id2label={0: "neutral", 1: "ENTAILMENT"})
    inputs = toys.load(seqfw.import_model(tmp_path / "nli", tmp_path / "run")).description.inputs
    assert [item.name for item in inputs] == ["text", "text_pair"]


def test_a_recipe_overrides_the_checkpoints_choice_and_a_run_is_not_replaced_unasked(tmp_path):
    checkpoint, run = make(tmp_path, "bert", "tag"), tmp_path / "run"
    assert "answers agree" in toys.command("import", checkpoint, "--as", "embed", "-o", run).stdout
    assert "--overwrite" in toys.command("import", checkpoint, "-o", run).stderr
    assert toys.load(run).description.head == "embed"
    assert toys.load(seqfw.import_model(checkpoint, run, overwrite=True)).description.head == "tag"
    assert "End the name in .onnx" in toys.command("import", checkpoint, "-o", run, "--int8").stderr


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_is_fine_tuned(tmp_path, family):
    checkpoint = families.make(tmp_path / "checkpoint", family, noise=0.0)
    overrides = {"representation.model": str(checkpoint), "train.learning_rate": 0.01, "train.epochs": 8}
    sentences = ["Ann/B-PER Lee/I-PER saw/O Paris/B-LOC", "the/O dull/O Bob/B-PER saw/O France/B-LOC"] * 40
    data = toys.write_conll(tmp_path / "train.conll", sentences)
    model = toys.load(toys.train(tmp_path, "tag-pretrained", data, overrides))
    assert seqfw.evaluate(model, data)["f1"] > 0.9


def test_build_warns_of_text_that_the_vocabulary_lacks(tmp_path, caplog):
    def warnings(family, *texts):
        caplog.clear()
        overrides = {"representation.model": str(families.make(tmp_path / family, family))}
        toys.build(tmp_path, "classify-pretrained", list(zip(texts * 10, "ab" * 10, strict=True)), overrides)
        return caplog.text

    fix = "--set representation.model=sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    assert "100% of the training text's pieces are unknown" in (text := warnings("bert", "这家餐厅", "服务太慢"))
    assert fix in text and fix in warnings("roberta", "Это хороший фильм", "服务太慢")
    assert "unknown" not in warnings("bert", "the film", "电影很好") + warnings("roberta", "the film", "dull plot")


PLUGIN = """
from seqfw import plugin
from seqfw_plugins.pretrained.architectures.roberta import Roberta

@plugin.hookimpl
def seqfw_components():
    return [plugin.Registration("architecture", "camembert", Roberta)]
"""


def test_a_plugin_adds_a_family(tmp_path):
    (file := tmp_path / "french.py").write_text(PLUGIN)
    checkpoint = make(tmp_path, "roberta", "classify")
    families.edit(checkpoint / "config.json", model_type="camembert")
    result = toys.command("import", checkpoint, "-o", tmp_path / "run", "--plugin", file)
    assert "camembert" in result.stdout and "answers agree" in result.stdout
    assert toys.load(tmp_path / "run", [file]).predict(["a film"])[0]["label"] in ("no", "yes", "maybe")
    with pytest.raises(SeqfwError, match=r"needs the architecture 'camembert' of the plugin french\.py"):
        toys.load(tmp_path / "run")


@pytest.mark.parametrize("family", ["mpnet", "modernbert"])
def test_trace_shows_each_layers_attention(tmp_path, family):
    run = seqfw.import_model(make(tmp_path, family, "classify"), tmp_path / "run")
    traced = toys.command("trace", run, "the film was great", "--json").stdout
    assert all(f"representation.encoder.layers.{depth}.attention" in traced for depth in (0, 1))
