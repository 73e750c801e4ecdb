"""Series as shops keep them: dates in doubt, rows of sales, closed times, and counts that are mostly zero."""

import json
from datetime import date, datetime, timedelta
from itertools import pairwise

import numpy as np
import pandas
import pytest

import seqfw
import toys
from seqfw import SeqfwError
from seqfw.data import Field, Source
from seqfw_plugins.forecast.series.series import read_series

QUICK = {"head.horizon": 7, "head.width": 32, "train.epochs": 3, "train.precision": "fp32"}
FIELDS = (Field("series", "series", gaps=True), Field("id", "label", optional=True))
MONDAY = datetime(2024, 1, 1)


@pytest.fixture
def table(tmp_path):
    def read(rows, header=("date", "y"), **settings):
        source = Source([toys.write_csv(tmp_path / "a.csv", rows, header)], fields=FIELDS, settings=settings)
        examples = read_series(source, "series")
        source.report()
        return examples

    return read


def following(example, count=1):
    return [example["clock"].label(len(example["series"]) + row) for row in range(count)]


def test_dates_that_may_have_the_day_or_the_month_first_name_the_setting(table):
    rows = [(f"03/{day:02}/2024", day) for day in range(1, 11)]
    with pytest.raises(SeqfwError, match=r"data\.date_format"):
        table(rows)
    assert following(*table(rows, date_format="%m/%d/%Y")) == ["2024-03-11"]
    assert following(*table(rows, date_format="%d/%m/%Y")) == ["2024-11-03"]
    assert following(*table([*rows, ("03/11/2024", 1), ("03/12/2024", 1), ("03/13/2024", 1)])) == ["2024-03-14"]
    with pytest.raises(SeqfwError, match=r"line 2: '03/01/2024' is not a date in the data\.date_format"):
        table(rows, date_format="%Y%m")


def test_the_one_reading_that_keeps_a_step_needs_no_setting(table):
    rows = [(f"01/{month:02}/{year}", 1) for year in (2022, 2023) for month in range(1, 13)]
    assert following(*table(rows)) == ["2024-01-01"]


def test_build_shows_the_order_that_it_chose(tmp_path):
    data = toys.write_csv(tmp_path / "a.csv", [(f"{day:%d.%m.%Y}", y) for day, y in shop(60, [6])], ("date", "y"))
    shown = toys.command("build", "forecast", "--train", data, "-o", tmp_path / "run").output
    assert "data.date_format='%d.%m.%Y'" in shown and "step: 1 day, 6 times a week" in shown


def test_dates_that_mix_the_two_orders_are_refused_by_line(table):
    with pytest.raises(SeqfwError, match="line 4: '01/15/2024'"):
        table([("13/01/2024", 1), ("14/01/2024", 1), ("01/15/2024", 1)])


def test_a_short_year_that_comes_first_is_not_taken_for_the_day(table):
    rows = [(f"{MONDAY + timedelta(day):%y-%m-%d}", 1) for day in range(40)]
    with pytest.raises(SeqfwError, match=r"data\.date_format"):
        table(rows)
    assert following(*table(rows, date_format="%y-%m-%d")) == ["2024-02-10"]


@pytest.mark.parametrize("date_format", [None, "%y-%m"])
def test_years_of_one_digit(table, date_format):
    rows = [(f"{1 + step // 12}-{1 + step % 12:02}", step + 0.5) for step in range(36)]
    [example] = table(rows, ("Month", "Sales"), date_format=date_format)
    assert example["series"].ravel().tolist() == [value for _, value in rows]
    assert not date_format or following(example) == ["2004-01-01"]


@pytest.mark.parametrize(
    ("name", "cells", "date_format", "expected"),
    [
        ("date", [44930, 44929, 44928], None, "2023-01-05"),
        ("Order Date", [44928.5, 44928.25, 44928], None, "2023-01-02 18:00:00"),
        ("date", ["03012023", "02012023", "01012023"], "%d%m%Y", "2023-01-04"),
        ("when", ["2023|3", "2023|2", "2023|1"], "%Y|%m", "2023-04-01"),
    ],
)
def test_dates_as_numbers_newest_first(table, name, cells, date_format, expected):
    [example] = table(zip(cells, (3, 2, 1), strict=True), (name, "y"), date_format=date_format)
    assert (example["series"].ravel().tolist(), following(example)) == ([1, 2, 3], [expected])


@pytest.mark.parametrize("minutes", [60, 15])
def test_local_times_over_a_change_of_the_clocks(table, caplog, minutes):
    def times(day, hours):
        return [day + timedelta(hours=hour, minutes=minute) for hour in hours for minute in range(0, 60, minutes)]

    autumn = times(datetime(2024, 10, 27), [0, 1, 2, 2, 3, 4, 5])
    [example] = table((time, time.hour) for time in autumn)
    assert example["series"][:: 60 // minutes, 0].tolist() == [0, 1, 2, 3, 4, 5]
    [example] = table((time, time.hour) for time in times(datetime(2024, 3, 31), [0, 1, 3, 4, 5]))
    np.testing.assert_array_equal(example["series"][:: 60 // minutes, 0], [0, 1, np.nan, 3, 4, 5])
    assert not caplog.messages
    with pytest.raises(SeqfwError, match="repeated"):
        table((time, 1) for time in times(datetime(2024, 7, 3), [0, 1, 2, 2, 3]))


def test_several_sales_a_day(table):
    rows = [("2024-01-01", 1), ("2024-01-02", 5), ("2024-01-01", 3), ("2024-01-04", 7)]
    with pytest.raises(SeqfwError, match=r"line 4: .*data\.aggregate"):
        table(rows)
    assert table(rows, aggregate="sum")[0]["series"].ravel().tolist() == [4, 5, 0, 7]
    np.testing.assert_array_equal(table(rows, aggregate="mean")[0]["series"].ravel(), [2, 5, np.nan, 7])


@pytest.mark.parametrize(("frequency", "rule"), [("day", "D"), ("6h", "6h"), ("weekly", "W"), ("month", "MS")])
def test_sales_are_summed_as_pandas_sums_them(table, frequency, rule):
    generator = np.random.default_rng(0)
    rows = [(MONDAY + timedelta(seconds=int(time)), int(time % 9)) for time in generator.integers(0, 10**7, 900)]
    expected = pandas.Series(dict(rows)).sort_index().resample(rule).sum()
    assert table(rows, aggregate="sum", frequency=frequency)[0]["series"].ravel().tolist() == expected.tolist()


def test_an_item_that_has_not_sold_lately_has_zeros_to_the_end(table):
    rows = [("a", "2024-01-01", 1), ("b", "2024-01-01", 1), ("b", "2024-01-02", 2), ("b", "2024-01-03", 3)]
    first, _ = table(rows, ("item_id", "date", "y"), aggregate="sum")
    assert (first["series"].ravel().tolist(), following(first)) == ([1, 0, 0], ["2024-01-04"])


def test_ids_that_differ_in_case_get_a_warning(table, caplog):
    table([("NORTH", "2024-01-01", 1), ("north", "2024-01-02", 2)], ("unique_id", "ds", "y"))
    assert "'NORTH' and 'north'" in caplog.text and "line 3" in caplog.text


def test_opening_hours(table, caplog):
    hours = [MONDAY + timedelta(days=day, hours=hour) for day in range(27) if day % 7 < 6 for hour in range(9, 18)]
    [example] = table((time, 1) for time in hours[:-1])
    assert following(example, 2) == ["2024-01-27 17:00:00", "2024-01-29 09:00:00"]
    assert (len(example["series"]), example["clock"].season()) == (len(hours) - 1, 9) and not caplog.messages


def test_opening_hours_stay_local_over_a_change_of_the_offset(table):
    hours = [MONDAY + timedelta(days=day, hours=hour) for day in range(80, 100) for hour in range(9, 18)]
    [example] = table((f"{time}+0{1 + (time.month > 3)}:00", 1) for time in hours)
    assert following(example) == ["2024-04-10 09:00:00"]


@pytest.mark.parametrize("seed", range(5))
def test_days_that_are_missing_by_chance_close_none(table, seed):
    days = np.flatnonzero(np.random.default_rng(seed).random(35) < 0.5).tolist()
    assert table((MONDAY + timedelta(day), 1) for day in days)[0]["clock"].unit == "seconds"


def shop(days, closed=(), first=0):
    noise = np.random.default_rng(0).normal(0, 0.3, days)
    return [
        (date(2024, 1, 1) + timedelta(day), 20 + 3 * (day % 7) + noise[day])
        for day in range(first, days)
        if day % 7 not in closed
    ]


@pytest.mark.parametrize(("learnt", "given", "rows"), [([6], [6], 7), ([], [6], 6), ([6], [0, 6], 6)])
def test_a_forecast_keeps_to_the_calendar_of_the_table(tmp_path, caplog, learnt, given, rows):
    run = toys.train(tmp_path, "forecast", toys.write_csv(tmp_path / "a.csv", shop(280, learnt), ("date", "y")), QUICK)
    [answer] = toys.load(run).predict(toys.write_csv(tmp_path / "b.csv", shop(304, given), ("date", "y")))
    expected = shop(320, given, first=304)[:rows]
    assert answer["dates"] == [str(day) for day, _ in expected]
    np.testing.assert_allclose(np.ravel(answer["forecast"]), [value for _, value in expected], atol=1.5)
    assert "skipped" not in caplog.text and "will not fit" not in caplog.text


def test_settings_of_the_build_hold_for_predict(tmp_path):
    rows = [(f"{day:%d/%m/%Y} {hour}:30", y / 2) for day, y in shop(120) for hour in (9, 15)]
    data = toys.write_csv(tmp_path / "a.csv", rows, ("date", "y"))
    settings = {"data.aggregate": "sum", "data.frequency": "day", "data.date_format": "%d/%m/%Y %H:%M"}
    run = toys.train(tmp_path, "forecast", data, QUICK | settings)
    short = toys.write_csv(tmp_path / "b.csv", rows[:22], ("date", "y"))
    assert json.loads(toys.command("predict", run, "--file", short, "--json").stdout)["dates"][0] == "2024-01-12"


def test_counts_that_are_mostly_zero_get_an_interval_that_they_could_fill(tmp_path):
    generator = np.random.default_rng(0)
    counts = generator.integers(1, 41, 1000) * (generator.random(1000) < 0.06)
    rows = [(date(2024, 1, 1) + timedelta(day), count) for day, count in enumerate(counts)]
    run = toys.train(tmp_path, "forecast", toys.write_csv(tmp_path / "a.csv", rows[:700], ("date", "y")), QUICK)
    model, origins = toys.load(seqfw.export(run, tmp_path / "a.onnx")), range(700, 993, 7)
    answers = model.predict([counts[:origin] for origin in origins])
    forecast, lower, upper = (np.ravel([answer[key] for answer in answers]) for key in ("forecast", "lower", "upper"))
    assert not lower.any() and forecast.min() >= 0 and forecast.mean() < 2 and upper.max() <= 40
    assert (counts[700:994] <= upper).mean() > 0.95


def test_only_a_series_that_was_never_negative_stays_at_zero_or_more(tmp_path):
    noise = np.random.default_rng(0).normal(0, 1, 200)
    sales = np.maximum(np.linspace(2000, 1, 200) + noise, 0)
    model = toys.load(toys.train(tmp_path, "forecast", toys.write_csv(tmp_path / "a.csv", zip(sales), ["y"]), QUICK))
    falling, signed = model.predict([sales, np.r_[-5, sales]])
    assert np.min(list(falling.values())) == 0 and signed["forecast"][-1][0] < -20
    assert all(np.less_equal(a, b).all() for a, b in pairwise(falling[key] for key in ("lower", "forecast", "upper")))
