"""A forecaster's file holds nothing of the series that it learnt from."""

from datetime import date, timedelta

import numpy as np

import seqfw
import toys
from leaks import NUMBER, WORDS, numbers_in, texts_in

STORED = toys.ROOT / "tests" / "release"


def test_a_forecaster_holds_no_name_value_or_date(tmp_path):
    values = NUMBER + np.random.default_rng(0).normal(0, 500, (len(WORDS), 80)).round(2)
    rows = [
        (name, date(2031, 3, 7) + timedelta(day), value)
        for name, series in zip(WORDS, values, strict=True)
        for day, value in enumerate(series)
    ]
    data = toys.write_csv(tmp_path / "a.csv", rows, ("unique_id", "ds", "y"))
    run = toys.train(tmp_path, toys.SPECS["forecast"], data, {"encoder": "none"})
    file = seqfw.export(run, tmp_path / "a.onnx")
    first_day = (date(2031, 3, 7) - date(1970, 1, 1)).total_seconds()
    scales = [history["naive_error"][0] for history in toys.load(run).description.notes["histories"].values()]
    assert len(scales) == len(WORDS)
    assert not texts_in(file, WORDS) and not numbers_in(file, [*values.ravel(), *values.mean(1), *scales, first_day])


def test_an_older_forecaster_is_exported_without_its_series(tmp_path):
    last = toys.waves(200)[-5:, 0]
    assert numbers_in(STORED / "format2" / "forecast.onnx", last) == list(last)
    assert not numbers_in(seqfw.export(STORED / "format2" / "forecast", tmp_path / "a.onnx"), last)
