"""The forecast head, from a table to dated forecasts."""

import csv
import json
from datetime import date, timedelta

import numpy as np
import pandas
import pytest

import seqfw
import toys
from seqfw import SeqfwError

QUICK = {"head.horizon": 7, "head.width": 32, "train.epochs": 3, "train.precision": "fp32"}
WEEK = np.array([0, 1, 2, 1, 3, 8, 6])
HEADER = ("unique_id", "ds", "y")


def shop(name, size, days, first=0):
    noise = np.random.default_rng(int(np.log10(size) + 9)).normal(0, 0.3, 400)
    return [
        (name, date(2024, 1, 1) + timedelta(day), size * (20 + WEEK[day % 7] + noise[day]))
        for day in range(first, days)
    ]


SHOPS = {"a": (1, 300), "=b": (1000, 250), "007": (0.01, 320)}


@pytest.fixture(scope="module")
def shops(once):
    def train(folder):
        rows = [row for name, (size, days) in SHOPS.items() for row in shop(name, size, days)]
        data = toys.write_csv(folder / "train.csv", sorted(rows, key=lambda row: row[1]), HEADER)
        seqfw.export(toys.train(folder, "forecast", data, QUICK), folder / "model.onnx")

    return once("shops", train)


def test_a_long_table_becomes_dated_forecasts_with_intervals(shops, tmp_path):
    toys.command("predict", shops / "model.onnx", "--file", shops / "train.csv", "-o", tmp_path / "a.csv")
    header, *rows = csv.reader((tmp_path / "a.csv").read_text("utf-8").splitlines())
    expected = [row for name, (size, days) in SHOPS.items() for row in shop(name, size, days + 7, days)]
    assert header == ["unique_id", "ds", "forecast", "lower", "upper"]
    assert [row[:2] for row in rows] == [[name.replace("=", "'="), str(day)] for name, day, _ in expected]
    forecast, lower, upper = np.array([row[2:] for row in rows], float).T
    np.testing.assert_allclose(forecast, [row[2] for row in expected], rtol=0.06)
    assert (lower < forecast).all() and (forecast < upper).all()
    assert "a\t2024-10-27\t" in toys.command("predict", shops / "model.onnx", "--file", shops / "train.csv").stdout


def test_a_test_file_may_continue_the_training_file(shops, tmp_path, caplog):
    rows = [row for name, (size, days) in SHOPS.items() for row in shop(name, size, days + 60, days)]
    test = toys.write_csv(tmp_path / "a.csv", rows, HEADER)
    scores, of_file = (
        seqfw.evaluate(shops / "run", test),
        seqfw.evaluate(shops / "model.onnx", [shops / "train.csv", test]),
    )
    assert all(of_file[name] == pytest.approx(scores[name], 1e-3) for name in ("forecasts", "mae", "mase"))
    assert "too short" not in caplog.text
    assert scores["forecasts"] == 3 * 54 and 0.88 < scores["coverage"] < 0.995
    assert scores["mase"] < 0.9 < scores["seasonal_naive_mase"] < 1.2 and scores["smape"] < 2


def test_the_metrics_of_one_forecast(shops, tmp_path):
    past, future = (np.array([row[2] for row in shop("a", 1, *days)]) for days in ((300,), (307, 300)))
    scores = seqfw.evaluate(shops / "run", toys.write_csv(tmp_path / "a.csv", shop("a", 1, 307, 300), HEADER))
    forecast = np.ravel(toys.load(shops / "model.onnx").predict([past])[0]["forecast"])
    errors = abs(forecast - future)
    assert scores["mase"] == pytest.approx(errors.mean() / abs(past[7:] - past[:-7]).mean(), 1e-3)
    assert scores["smape"] == pytest.approx(200 * (errors / (forecast + future)).mean(), 1e-3)
    assert scores["seasonal_naive_mae"] == pytest.approx(abs(past[-7:] - future).mean(), 1e-3)


def test_a_file_asks_for_the_past_that_it_does_not_hold(shops, tmp_path):
    with pytest.raises(SeqfwError, match=r"Give its past too.*past\.csv test\.csv"):
        seqfw.evaluate(shops / "model.onnx", toys.write_csv(tmp_path / "a.csv", shop("a", 1, 307, 300), HEADER))
    whole = toys.write_csv(tmp_path / "b.csv", shop("a", 1, 307, 300 - 63), HEADER)
    assert seqfw.evaluate(shops / "model.onnx", whole)["forecasts"] == 1


def test_a_flat_series_has_no_mase(shops, tmp_path):
    flat = [("flat", day, 5) for _, day, _ in shop("flat", 1, 100)]
    scores = seqfw.evaluate(shops / "model.onnx", toys.write_csv(tmp_path / "a.csv", flat, HEADER))
    assert np.isnan(np.array([scores["mase"], scores["seasonal_naive_mase"]], float)).all() and scores["mae"] < 0.1
    alone, both = (
        seqfw.evaluate(shops / "model.onnx", toys.write_csv(tmp_path / "b.csv", shop("new", 1, 100) + more, HEADER))
        for more in ([], flat)
    )
    assert both["mase"] == pytest.approx(alone["mase"])


def test_it_says_when_it_loses_to_the_seasonal_naive_forecast(shops, tmp_path, caplog):
    rows = [("new", day, 5 + 50 * (day % 7 == 3) + day * 1e-4) for day in range(100)]
    seqfw.evaluate(shops / "model.onnx", toys.write_csv(tmp_path / "a.csv", rows, HEADER))
    assert "loses to the seasonal naive forecast, which repeats the last 7 rows" in caplog.text


def test_a_gap_does_not_shift_the_season_and_a_new_series_may_be_short(shops, tmp_path):
    rows = shop("new", 50, 100)
    gappy = [*rows[:90], *rows[93:98], (*rows[98][:2], ""), rows[99]]
    for some in (gappy, rows[-15:]):
        printed = toys.command(
            "predict", shops / "model.onnx", "--file", toys.write_csv(tmp_path / "a.csv", some, HEADER), "--json"
        )
        answer = json.loads(printed.stdout)
        assert (answer["id"], answer["dates"][0]) == ("new", "2024-04-10")
        np.testing.assert_allclose(
            np.ravel(answer["forecast"]), [row[2] for row in shop("new", 50, 107, 100)], rtol=0.08
        )


@pytest.mark.parametrize(
    "values", [[7.5] * 90, [0] * 90, [3], -np.arange(90), np.linspace(1e30, 2e30, 90)], ids=range(5)
)
def test_odd_series_give_finite_forecasts(shops, tmp_path, values):
    models = [toys.load(shops / "model.onnx")]
    if len(values) > 1:
        models.append(
            toys.load(toys.train(tmp_path, "forecast", toys.write_csv(tmp_path / "a.csv", zip(values), ["y"]), QUICK))
        )
    for model in models:
        [answer] = model.predict([values])
        assert np.isfinite(list(answer.values())).all()
    assert models[-1].predict([values])[0]["forecast"][0][0] == pytest.approx(values[-1], rel=0.2, abs=1e-6)


def test_a_column_that_is_known_ahead(tmp_path):
    offers = np.random.default_rng(0).random(307) < 0.2
    rows = [(day, y + 10 * offer, offer) for (_, day, y), offer in zip(shop("", 1, 307), offers, strict=True)]
    header, future = ("date", "sales", "offer"), [(day, "", offer) for day, _, offer in rows[300:]]
    data = toys.write_csv(tmp_path / "a.csv", rows[:300] + future, header)
    run = toys.train(tmp_path, "forecast", data, QUICK | {"head.known": ["offer"], "encoder": "none"})
    file = seqfw.export(run, tmp_path / "a.onnx")
    answer = json.loads(toys.command("predict", file, "--file", data, "--json").stdout)
    assert offers[300:].any() and answer["dates"][0] == "2024-10-27"
    np.testing.assert_allclose(np.ravel(answer["forecast"]), [row[1] for row in rows[300:]], atol=2)
    without = toys.command("predict", file, "--file", toys.write_csv(tmp_path / "b.csv", rows, header))
    assert "needs offer for the 7 rows" in without.stderr


def test_a_wide_table_with_no_dates_finds_its_season_and_follows_a_trend(tmp_path):
    data = toys.write_csv(tmp_path / "a.csv", [(WEEK[step % 7], step / 2, 7) for step in range(150)], toys.WAVES)
    model = toys.load(toys.train(tmp_path, "forecast", data, QUICK))
    [answer] = model.predict([[(WEEK[step % 7], step / 2, 7) for step in range(500)]])
    assert model.description.notes["season"] == 7
    np.testing.assert_allclose(
        answer["forecast"], [(WEEK[step % 7], step / 2, 7) for step in range(500, 507)], atol=0.5
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_correction_that_gains_only_by_luck_is_not_trusted(tmp_path, seed):
    noise = np.random.default_rng(seed).normal(size=(600, 1))
    data = toys.write_csv(tmp_path / "noise.csv", noise.tolist(), ("y",))
    run = toys.train(tmp_path, "forecast", data, QUICK | {"head.horizon": 1, "train.epochs": 8})
    assert toys.load(run).head.trust == 0


def test_a_handful_of_held_out_rows_gives_no_score(tmp_path):
    run = toys.train(tmp_path, "forecast", toys.write_csv(tmp_path / "a.csv", toys.waves(100), toys.WAVES), QUICK)
    assert toys.load(run).description.metrics == {}


def test_a_series_that_is_too_short_to_learn_from_is_refused(tmp_path):
    with pytest.raises(SeqfwError, match="too short"):
        toys.build(tmp_path, "forecast", toys.write_csv(tmp_path / "a.csv", toys.waves(6), toys.WAVES))


@pytest.mark.slow
def test_a_window_of_thousands_of_steps_exports(tmp_path):
    data = toys.write_csv(tmp_path / "a.csv", toys.waves(3000)[:, :1], ["wave"])
    run = toys.train(tmp_path, "forecast", data, QUICK | {"head.window": 2000, "train.epochs": 1})
    assert toys.load(seqfw.export(run, tmp_path / "a.onnx")).predict([toys.waves(2500)[:, :1]])


def test_the_report_draws_the_forecasts(shops, tmp_path):
    toys.command("report", shops / "run", "-o", tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "repeating the last 7 rows" in page and page.count(">interval<") == 3


def test_a_frame_keeps_its_index_and_dicts_keep_their_keys(shops, tmp_path):
    model, rows = toys.load(shops / "model.onnx"), shop("a", 1, 70) + shop("b", 5, 60)
    expected = model.predict(toys.write_csv(tmp_path / "a.csv", rows, HEADER))
    assert [(answer["id"], answer["dates"][0]) for answer in expected] == [("a", "2024-03-11"), ("b", "2024-03-01")]
    frame = pandas.DataFrame(rows, columns=HEADER)
    assert model.predict(frame) == model.predict(frame.set_index(["unique_id", "ds"])) == expected

    records = [{"a": 1, "b": 1000 + day} if day % 2 else {"b": 1000 + day, "a": 1} for day in range(40)]
    built = toys.untrained(seqfw.build("forecast", train=records, output=tmp_path / "run"))
    assert (built.training_examples()[0]["series"][:, 1] == 1).all()


def test_dates_of_another_step_get_a_warning_and_predict_takes_an_id(shops, tmp_path, caplog):
    data = toys.write_csv(tmp_path / "a.csv", shop("north", 1, 390)[::2], ("country", "ds", "y"))
    result = toys.command("predict", shops / "model.onnx", "--file", data, "--set", "data.id=country")
    assert "north\t" in result.stdout and "steps of 1 day, and these dates have steps of 2 days" in result.stderr
    caplog.clear()
    seqfw.evaluate(shops / "model.onnx", data)
    assert "steps of 2 days" in caplog.text


def test_the_score_of_several_series_and_its_margin_ignore_their_scale_and_order(shops, tmp_path):
    def significance(scale, order):
        rows = [(name, day, y * (scale if name == "x" else 1)) for name in order for _, day, y in sales[name]]
        scores = seqfw.evaluate(shops / "model.onnx", toys.write_csv(tmp_path / "test.csv", rows, HEADER))
        assert next(iter(scores)) == "mase"
        return scores["mase"], scores["significance"][0]["margin"]

    sales = {"x": shop("x", 1, 150), "y": shop("y", 10, 170)}
    assert significance(1000, "yx") == pytest.approx(significance(1, "xy"), rel=0.01)
