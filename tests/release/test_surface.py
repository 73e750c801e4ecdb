"""The public names, and the page that teaches them."""

import ast
import importlib
import inspect
import itertools
import json
import re

import onnx
import pytest

import families
import manual
import seqfw.interfaces
import seqfw.testing
import toys

PUBLIC = {
    "seqfw": "SeqfwError build distill evaluate export import_model load review train tune",
    "seqfw.sklearn": "TextClassifier TextRegressor",
    "seqfw.plugin": """
        Host Options Part Registration Registry check_output hookimpl progress replacing scratch_beside slot suggest
    """,
    "seqfw.migrations": "OldPart OldRun",
    "seqfw.data": """
        Array DataOptions Example Field Numbers Query Ragged Reader Source code_points files_in grouped_folds hold
        is_handful line_of parquet_rows place_of text_key
    """,
    "seqfw.tasks": """
        Answer AnswerForm ByLabel ChosenLabels Description Excerpt Input Item Joined MergedSpans Output Predictor
        ScoreOfLabel Scores Setting Spans Task Toy View split_words
    """,
    "seqfw.commands": "figure plugin_files plugin_option print_facts print_json print_table set_option utf8",
    "seqfw.interfaces": """
        IGNORED MASKED Architecture Attention Batches Cell CheckpointHead Column Component Dataset Decoding Encoder
        Exporter Fused GeneratorArchitecture Grammar Head Memory Objective Representation Run Search Session Slots
        SpanDecoder Sparse StepDecoder Stream TagDecoder Tokenizer Tokens Trace TrainOptions TrainedOutput pack
    """,
    "seqfw.layers": """
        POWERS REPLACEMENT Activation CachedAttention CodePointTable Composition Corpus Dropout FeedForward
        GeneratorLayer KeyCounter Kind LayerStack Lookup Pooling Rotary SelfAttention SourceAttention TextStack
        Tokenized TransformerLayer Vocabulary Words add_counts add_keys affine at_last attend causal_bias densifier
        flip in_windows length_mask required step_positions to_device token_at unroll unroll_both_ways word_keys
    """,
    "seqfw.layers.flat": "group_minima last_chosen places_of positions previous repeat",
    "seqfw.control": "Tensors branch dynamic_size is_static_one loop one_by_one scan where_rows",
    "seqfw.training": "copy_of_run",
    "seqfw.exporting": """
        Disagreement Recorder check_compression check_size difference fits_a_file is_large
        probes raised_in recording verify
    """,
    "seqfw.testing": "check",
}
PAGE = (manual.ROOT / "docs" / "interfaces.md").read_text("utf-8")


@pytest.fixture(scope="module")
def described_constants():
    """The names that are assigned at the top of a module, with a docstring under them."""
    names = set()
    for path in (manual.ROOT / "framework").rglob("*.py"):
        for first, second in itertools.pairwise(ast.parse(path.read_bytes()).body):
            if isinstance(second, ast.Expr) and isinstance(second.value, ast.Constant):
                names.add(re.match(r"\w*", ast.unparse(first))[0])
    return names


@pytest.mark.parametrize("module_name", PUBLIC)
def test_a_public_module_has_these_names_and_each_is_documented(module_name, described_constants):
    module = importlib.import_module(module_name)
    assert sorted(module.__all__) == sorted(PUBLIC[module_name].split())
    assert [name for name in module.__all__ if f"`{name}`" not in PAGE] == []
    values = {name: getattr(module, name) for name in set(module.__all__) - described_constants}
    defined = {name: value.__doc__ for name, value in values.items() if inspect.getmodule(value) and callable(value)}
    # A dataclass or a named tuple makes a docstring of its signature.
    assert [name for name in values if (defined.get(name) or f"{name}(").startswith(f"{name}(")] == []


@pytest.fixture
def taught(tmp_path):
    """The page's examples, as one plugin file."""
    code = "\n".join(code for _, language, code in manual.BLOCK.findall(PAGE) if language == "python")
    (file := tmp_path / "taught.py").write_text(code, "utf-8")
    return file


def test_the_page_has_an_example_of_each_kind():
    kinds = [name for name, value in vars(seqfw.interfaces).items() if inspect.isabstract(value)]
    assert [name for name in [*kinds, "Reader", "Task"] if f"({name}):\n" not in PAGE] == ["Run"]  # which plugins get


@pytest.mark.manual
def test_the_pages_examples_pass_the_plugin_checks(taught):
    for kind, name in re.findall(r'Registration\("(\w+)", "([\w-]+)"', PAGE):
        if kind not in ("architecture", "exporter", "command"):
            assert seqfw.testing.check(kind, name, plugins=[taught], export=False)


@pytest.mark.manual
def test_the_pages_architectures_agree_with_transformers(taught, tmp_path):
    encoder = families.make(tmp_path / "electra", "electra", "TokenClassification", embedding_size=8)
    generator = families.make_generator(tmp_path / "gpt", "openai-gpt")
    for checkpoint in (encoder, generator):
        result = toys.command("import", checkpoint, "-o", checkpoint.with_suffix(".run"), "--plugin", taught)
        assert result.exit_code == 0 and "agree" in result.stdout, result.output


@pytest.mark.manual
def test_the_pages_exporter_and_command_work(taught, tmp_path):
    run = toys.train(tmp_path, "classify-onehot", overrides={"train.epochs": 1})
    file = seqfw.export(run, tmp_path / "a.onnx", exporter={"type": "licensed", "licence": "CC0"}, plugins=[taught])
    assert {item.key: item.value for item in onnx.load(file).metadata_props}["licence"] == "CC0"
    assert json.loads(toys.command("--plugin", taught, "labels", file).stdout) == seqfw.load(run).labels
