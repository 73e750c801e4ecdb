"""No command writes over an input, and every output is whole."""

import shutil
import stat

import pytest

import seqfw
import toys
from seqfw import SeqfwError, plugin


@pytest.fixture
def table(tmp_path):
    return toys.write_csv(tmp_path / "a.csv", toys.reviews(5))


def assert_refused(path, *words):
    before = path.read_bytes()
    result = toys.command(*words, "-o", path)
    assert result.exit_code == 1 and "another name" in result.stderr and path.read_bytes() == before


def test_predict_keeps_off_its_file_under_any_name(tmp_path, table, classifier_file):
    (tmp_path / "soft.csv").symlink_to(table)
    (tmp_path / "hard.csv").hardlink_to(table)
    for name in ("a.csv", "soft.csv", "hard.csv"):
        assert_refused(tmp_path / name, "predict", classifier_file, "--file", table)
    assert_refused(table, "predict", classifier_file, "--file", tmp_path)


def test_no_command_writes_over_a_model_its_training_data_or_any_runs_files(tmp_path, classifier_run, classifier_file):
    other = shutil.copytree(classifier_run, tmp_path / "other")
    model = shutil.copy(classifier_file, tmp_path / "model.onnx")
    (tmp_path / "model.csv").symlink_to(model)
    assert_refused(tmp_path / "model.csv", "predict", model, "great")
    for source in (classifier_run, model):
        assert_refused(classifier_run.parent / "train.csv", "predict", source, "great")
        assert_refused(other / "metrics.jsonl", "predict", source, "great")
    for name, words in {"a.html": ["report", classifier_run], "a.png": ["trace", classifier_run, "great"]}.items():
        (tmp_path / name).symlink_to(other / "weights.safetensors")
        assert_refused(tmp_path / name, *words)


def test_a_table_becomes_neither_a_model_nor_vectors(tmp_path, table, classifier_run):
    (tmp_path / "link.onnx").symlink_to(table)
    assert_refused(table, "export", classifier_run)
    assert_refused(tmp_path / "link.onnx", "export", classifier_run)
    assert_refused(shutil.copy(table, tmp_path / "table.onnx"), "export", classifier_run)
    (vectors := tmp_path / "glove.txt").write_text("cat 1 0\ndog 0 1\n")
    assert_refused(table, "vectors", "save", vectors)
    assert_refused(vectors, "vectors", "save", vectors)
    assert [toys.command("vectors", "save", vectors, "-o", tmp_path / "out.txt").exit_code for _ in "ab"] == [0, 0]


def test_a_run_is_not_built_over_its_own_data(tmp_path, classifier_run):
    run = shutil.copytree(classifier_run, tmp_path / "run")
    with pytest.raises(SeqfwError, match="is an input"):
        seqfw.build("classify", train=run / "*.jsonl", output=run, overwrite=True)


def test_an_output_keeps_its_mode_and_a_links_target_is_written(tmp_path, table, classifier_file):
    table.chmod(0o600)
    (link := tmp_path / "link.csv").symlink_to(table)
    assert toys.command("predict", classifier_file, "great", "-o", link).exit_code == 0
    assert link.is_symlink() and "score" in table.read_text() and stat.S_IMODE(table.stat().st_mode) == 0o600


def test_two_writers_of_one_output_do_not_mix(tmp_path):
    with pytest.raises(KeyboardInterrupt), plugin.replacing(tmp_path / "out") as failing:
        failing.write_text("half")
        with plugin.replacing(tmp_path / "out") as draft:
            draft.write_text("whole")
        assert failing.read_text() == "half"
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]
