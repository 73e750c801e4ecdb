"""Data and models as a notebook holds them."""

import csv
import json
import pickle
import shutil

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import seqfw
import toys
from seqfw import SeqfwError
from seqfw.sklearn import TextClassifier, TextRegressor

ROWS = toys.reviews(80)
COLUMNS = {"id": list(range(80)), "text": [text for text, _ in ROWS], "label": [label for _, label in ROWS]}
TABLES = {
    "pandas": lambda: pd.DataFrame(COLUMNS, index=range(80, 0, -1)),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "lazy": lambda: pl.LazyFrame(COLUMNS),
    "arrow": lambda: pa.table(COLUMNS),
    "datasets": lambda: datasets.Dataset.from_dict(COLUMNS).class_encode_column("label").with_format("numpy"),
}
LISTS = {
    "tuples": lambda: ROWS,
    "zip": lambda: zip(COLUMNS["text"], COLUMNS["label"], strict=True),
    "array": lambda: np.array(ROWS),
    "dicts": lambda: [{"Text": text, "label": label} for text, label in ROWS],
}


@pytest.mark.parametrize("kind", [*TABLES, *LISTS])
def test_rows_in_memory_train_and_score_as_their_file_does(tmp_path, kind):
    data = (TABLES | LISTS)[kind]
    seqfw.train(run := seqfw.build("classify", train=data(), output=tmp_path / "memory"))
    model, expected = toys.load(run), toys.load(toys.train(tmp_path, "classify", ROWS))
    assert model.predict(["great plot"]) == expected.predict(["great plot"]) and model.labels == ["neg", "pos"]
    assert seqfw.evaluate(model, data()) == seqfw.evaluate(model, tmp_path / "train.csv")
    if kind in TABLES:
        assert model.predict(data()) == model.predict(COLUMNS["text"])


def test_a_tables_missing_values_and_columns(classifier_run):
    model = toys.load(classifier_run)
    for dtype in (object, "string"):
        assert model.predict(pd.DataFrame({"text": ["great", None]}, dtype=dtype)) == model.predict(["great", ""])
    with pytest.raises(SeqfwError, match=r"has no 'text'\. Its columns are: body, title"):
        model.predict(pd.DataFrame({"body": ["great"], "title": ["x"]}))
    with pytest.raises(SeqfwError, match="several data sets: train"):
        seqfw.evaluate(model, datasets.DatasetDict(train=TABLES["datasets"]()))


def test_a_pattern_a_folder_and_no_output(tmp_path):
    for number, (text, label) in enumerate(ROWS):
        (tmp_path / "data" / label).mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / label / f"{number}.txt").write_text(text, "utf-8")
    run = seqfw.build("classify", train=tmp_path / "data")
    seqfw.train(run)
    toys.write_csv(tmp_path / "a.csv", ROWS[:30])
    toys.write_csv(tmp_path / "b.csv", ROWS[30:])
    assert sum(row["examples"] for row in seqfw.evaluate(run, tmp_path / "*.csv")["by_label"]) == 80
    shutil.rmtree(run.parent)
    run = seqfw.build("classify", train=tmp_path / "data", output=tmp_path / "run")
    (tmp_path / "data" / "pos" / "new.txt").write_text("lovely")
    with pytest.raises(SeqfwError, match="has changed since"):
        seqfw.train(run)


def test_a_pickle_outlives_its_file_or_folder(tmp_path, classifier_run, classifier_file):
    copies = shutil.copytree(classifier_run, tmp_path / "a" / "run"), shutil.copy(classifier_file, tmp_path / "a")
    models = [toys.load(path) for path in copies]
    pickles = [pickle.dumps(model) for model in models]
    shutil.rmtree(tmp_path / "a")
    for model, stored in zip(models, pickles, strict=True):
        again = pickle.loads(pickle.dumps(pickle.loads(stored)))
        assert again.predict(["great"]) == model.predict(["great"])
        assert repr(again).startswith("<seqfw classify model: takes text; 2 labels: neg, pos; dev accuracy")


def test_the_classifier_in_scikit_learns_tools():
    frame, y = pd.DataFrame(COLUMNS), np.array([{"pos": 10, "neg": 2}[label] for label in COLUMNS["label"]])
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["text"])), TextClassifier())
    assert cross_val_score(pipeline, frame, y, cv=2, scoring="roc_auc").min() > 0.9
    grid = {"overrides": [{"representation.max_features": 1}, {"head.cost": 1.0}]}
    search = GridSearchCV(TextClassifier(), grid, cv=2).fit(frame["text"], y)
    best = pickle.loads(pickle.dumps(search.best_estimator_))
    assert search.best_index_ == 1 and best.predict(["great", "dull"]).tolist() == [10, 2]
    assert best.classes_.tolist() == [2, 10] and best.predict_proba(["great"])[0, 1] > 0.5


def test_the_regressor_takes_pairs_and_exports_its_run(tmp_path, monkeypatch):
    rows = list(toys.ratings(200))
    pairs, y = [row[:2] for row in rows], [row[2] for row in rows]
    model = TextRegressor().fit(pairs, y)
    assert model.score(pairs, y) > 0.8
    monkeypatch.setattr(seqfw.api, "export", lambda run, path, int8: toys.load(run).predict(pairs[:1]))
    assert model.export(tmp_path / "a.onnx") == [{"value": pytest.approx(model.predict(pairs[:1])[0])}]


def test_predict_keeps_every_row_and_column_and_text_stays_text(tmp_path, classifier_file):
    rows = [
        ["id", "Text", "label", "note"],
        ["007", " great\nfilm ", "pos", "-3"],
        ["", "", "", ""],
        ["9", "=1+1", "", "@x"],
    ]
    with (tmp_path / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    assert (
        toys.command("predict", classifier_file, "--file", tmp_path / "in.csv", "-o", tmp_path / "out.csv").exit_code
        == 0
    )
    with (tmp_path / "out.csv").open(newline="") as file:
        written = list(csv.reader(file))
    assert [row[:4] for row in written] == [*rows[:3], ["9", "'=1+1", "", "'@x"]]
    assert written[0][4:] == ["predicted_label", "score", "scores"] and written[1][4] == "pos"
    assert json.loads(written[1][6])["pos"] == float(written[1][5])


def test_predict_writes_numbers_that_json_lacks_as_json(tmp_path, classifier_file):
    pq.write_table(pa.table({"text": ["great"] * 3, "x": [np.nan, -np.inf, 1.5]}), tmp_path / "in.parquet")
    toys.command("predict", classifier_file, "--file", tmp_path / "in.parquet", "-o", tmp_path / "out.jsonl")
    assert [row["x"] for row in toys.read_jsonl(tmp_path / "out.jsonl")] == [None, "-Infinity", 1.5]


@pytest.mark.parametrize("first", ["-DOCSTART- -X- O O", "Zoë\tB-PER", "great film", "Jackie O."])
def test_predict_warns_of_lines_that_hold_labels(tmp_path, classifier_file, first):
    (tmp_path / "in.txt").write_text(f"{first}\ndull\n", "utf-8")
    result = toys.command("predict", classifier_file, "--file", tmp_path / "in.txt")
    assert len(result.stdout.splitlines()) == 2
    assert ("training examples" in result.stderr) == (first not in ("great film", "Jackie O."))


def test_predict_writes_parquet_and_lines_and_leaves_the_old_file_if_it_fails(tmp_path, classifier_file):
    pq.write_table(table := pa.table(COLUMNS).drop(["label"]), tmp_path / "in.parquet")
    toys.command("predict", classifier_file, "--file", tmp_path / "in.parquet", "-o", tmp_path / "out.parquet")
    written = pq.read_table(tmp_path / "out.parquet")
    assert written.select(["id", "text"]).equals(table) and written["label"].to_pylist() == COLUMNS["label"]
    (tmp_path / "in.json").write_text(json.dumps([{"review": "great", "label": "x"}], indent=1))
    words = "predict", classifier_file, "--file", tmp_path / "in.json", "-o", tmp_path / "out.jsonl"
    toys.command(*words)
    [row] = toys.read_jsonl(tmp_path / "out.jsonl")
    assert (row["review"], row["label"], row["predicted_label"]) == ("great", "x", "pos")
    (tmp_path / "in.json").write_text('"great"\n{broken')
    assert "line 2" in toys.command(*words).stderr and toys.read_jsonl(tmp_path / "out.jsonl") == [row]


def test_predict_reads_the_file_that_a_translator_learnt(tmp_path, exported):
    data = toys.write_csv(tmp_path / "a.csv", [("1 2", "2 1")], ("source", "target"))
    assert toys.command("predict", exported("translate")[1], "--file", data).stdout == "2 1\n"


def test_predict_takes_a_path_a_pattern_and_a_column(tmp_path, classifier_file):
    model, data = toys.load(classifier_file), toys.write_csv(tmp_path / "a.csv", [("great", ""), ("", "pos")])
    given = data, str(data), str(tmp_path / "*.csv"), pd.Series(["great", None]), pa.array(["great", None])
    assert all(model.predict(inputs) == model.predict(["great", ""]) for inputs in given)
    with pytest.raises(SeqfwError, match="in a list"):
        model.predict("*")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.conll", "Bob B-PER\nsaw O\nParis B-LOC\n"),
        ("a.jsonl", '{"tokens": ["Bob", "saw", "Paris"], "ner_tags": ["B-PER", "O", "B-LOC"]}'),
        ("a.json", '[["Bob saw Paris", {"entities": [[0, 3, "PER"]]}]]'),
    ],
)
def test_predict_finds_the_texts_of_a_training_format(tmp_path, exported, name, content):
    (tmp_path / name).write_text(content)
    model = toys.load(exported("tag")[1])
    assert model.predict(tmp_path / name) == model.predict(["Bob saw Paris"])


def test_predict_keeps_an_empty_row_of_a_single_column(tmp_path, classifier_file):
    (tmp_path / "a.csv").write_text('text\ngreat\n""\ndull\n')
    toys.command("predict", classifier_file, "--file", tmp_path / "a.csv", "-o", tmp_path / "b.jsonl")
    assert [row["text"] for row in toys.read_jsonl(tmp_path / "b.jsonl")] == ["great", "", "dull"]


@pytest.mark.skipif("forecast" in toys.MISSING_HEADS, reason="The head is not installed.")
def test_a_replaced_runs_series_are_removed_with_it(tmp_path):
    for start in (0, 1):
        table = pd.DataFrame({"load": np.sin(np.arange(start, 60))})
        seqfw.build("forecast", train=table, output=tmp_path / "run", overwrite=True)
    assert len(list((tmp_path / "run" / "derived").iterdir())) == 1
