"""Tables of numbers in time order."""

import calendar

import numpy as np
import pytest

from seqfw.data import Source
from seqfw.errors import SeqfwError
from seqfw_plugins.forecast.series.alignment import on_learnt_clock, step_warning
from seqfw_plugins.forecast.series.series import read_series


@pytest.mark.parametrize(
    "content",
    [
        '"Date","Temp"\n"2024-01-31",1.5\n"2024-02-01",-2\n"2024-02-02",1000.25\n',
        "Date;Temp\n31.01.2024;1,5\n01.02.2024;-2\n02.02.2024;1.000,25\n",
        'Date,Temp\n1/31/24,1.5\n2/1/24,−2\n2/2/24,"1,000.25"\n',
        "Station 7\n\nTemp\tDate\n1.5\t31 Jan 2024\n-2\t1 Feb 2024\n1000.25\t2 Feb 2024\n",
        "Date,Temp\n2024年2月2日,1000.25\n2024年2月1日,-2\n2024年1月31日,1.5\n",
        "Date,Temp\n20240131,1.5\n20240201,-2\n20240202,1000.25\n",
        "Date,Temp\n01/11/2024,1.5\n01/12/2024,-2\n01/13/2024,1000.25\n",
        "Year,Temp\n2022,1.5\n2023,-2\n2024,1000.25\n",
        ",Temp\n0,1.5\n1,-2\n2,1000.25\n",
        "ds,Temp\n1700007200,1000.25\n1700003600,-2\n1700000000,1.5\n",
        "ds,Temp\n9,1000.25\n8,-2\n7,1.5\n",
        "Date,Temp\n2001M12,1.5\n2002M1,-2\n2002M2,1000.25\n",
        'Date,Temp\n2024-01-31,$1.50\n2024-02-01,-$2\n2024-02-02,"$1,000.25"\n',
        "Price,Temp\nTicker,ACME\nDate,\n2024-01-31,1.5\n2024-02-01,-2\n2024-02-02,1000.25\n",
        "Temp\n1,5\n-2\n1000,25\n",
        "Temp\n1.5\n-2\n1000.25\n",
    ],
)
def test_spellings(read, caplog, content):
    [example] = read("forecast", "a.csv", content)
    assert (example["series"].tolist(), example["columns"]) == ([[1.5], [-2], [1000.25]], ["Temp"])
    assert not caplog.messages


def test_columns(read):
    assert read("forecast", "a.csv", "1.5,2\n3,4\n")[0]["series"].tolist() == [[1.5, 2], [3, 4]]
    [example] = read("forecast", "a.csv", "a,b,c\n1,2,3\n4,,6\n", series="C, a")
    assert (example["series"].tolist(), example["columns"]) == ([[3, 1], [6, 4]], ["c", "a"])


@pytest.mark.parametrize("row", ["2024-01-02,", "2024-01-02,n/a", "2024-01-02,nan", "2024-01-02,1,5", "soon,2"])
def test_a_faulty_cell_is_refused_by_row(read, row):
    with pytest.raises(SeqfwError, match="line 3"):
        read("one series", "a.csv", f"Date,Temp\n2024-01-01,1\n{row}\n2024-01-03,3\n2024-01-04,4\n")


def test_a_faulty_first_row_is_not_a_header(read):
    with pytest.raises(SeqfwError, match="line 2"):
        read("one series", "a.csv", "Date,Temp\n2024-01-01,?\n2024-01-02,2\n2024-01-03,3\n")
    with pytest.raises(SeqfwError, match="line 2"):
        read("one series", "a.csv", "Temp\nNA\n2\n3\n")


def test_an_ambiguous_comma_is_refused(read):
    with pytest.raises(SeqfwError, match="decimals or thousands"):
        read("forecast", "a.tsv", "Date\tSales\n2024-01-01\t1,234\n2024-01-02\t2,345\n")


def test_a_skipped_date_is_a_warning_for_a_head_that_takes_no_gaps(read, caplog):
    [example] = read("one series", "a.csv", "Date,Temp\n2024-01-01,1\n2024-01-02,2\n2024-01-04,3\n")
    assert example["series"].shape == (3, 1)
    assert "date is skipped before a row, which still counts as one step (1 in all: line 4)" in caplog.text


@pytest.mark.parametrize("units", [",°C", ",mm", "[day],[K]", "-,kWh"])
def test_a_row_of_units_is_not_the_header(read, units):
    [example] = read("forecast", "a.csv", f"Date,Temp\n{units}\n2024-01-01,1\n2024-01-02,2\n2024-01-03,3\n")
    assert (example["series"].tolist(), example["columns"]) == ([[1], [2], [3]], ["Temp"])


MONTHS = [(2019 + step // 12, step % 12 + 1) for step in range(7, 37)]
CLOCKS = {
    "Month": [f"{calendar.month_abbr[month]}-{year % 100}" for year, month in MONTHS],
    "Period": [f"{month:02}/{year % 100}" for year, month in MONTHS],
    "month": [month for _, month in MONTHS],
    "month,year": [f"{month},{year}" for year, month in MONTHS],
    "hour": [step % 24 for step in range(10, 40)],
    "Time": [f"{step % 24:02}:00" for step in range(10, 40)],
    "Date,Time": [f"2024010{1 + step // 24},{step % 24:02}:00" for step in range(10, 40)],
    "Time,Date": [f"{step % 24:02}:00,2024-01-0{1 + step // 24}" for step in range(10, 40)],
    "hour,date": [f"{step % 24},2024-01-0{1 + step // 24}" for step in range(10, 40)],
}


@pytest.mark.parametrize("direction", [1, -1], ids=["oldest first", "newest first"])
@pytest.mark.parametrize("header", CLOCKS)
def test_a_clock_that_starts_again_keeps_the_order_of_time(read, caplog, header, direction):
    rows = [f"{time},{step}.5\n" for step, time in enumerate(CLOCKS[header])][::direction]
    [example] = read("forecast", "a.csv", f"{header},Load\n{''.join(rows)}")
    assert (example["series"].ravel().tolist(), example["columns"]) == ([step + 0.5 for step in range(30)], ["Load"])
    assert not caplog.messages


@pytest.mark.parametrize("header", ["Month", "day"])
def test_series_that_are_stacked_under_such_a_clock_get_a_warning(read, caplog, header):
    times = CLOCKS.get(header, range(1, 41))
    read("forecast", "a.csv", f"{header},Load\n" + "".join(f"{time},1.5\n" for time in [*times, *times]))
    assert "data.id" in caplog.text and f"line {len(times) + 2}," in caplog.text


@pytest.mark.parametrize("delimiter", ";,")
def test_a_point_that_may_group_thousands_is_refused(read, tmp_path, delimiter):
    content = "date;sales\n2024-01-01;998\n2024-01-02;1.001\n2024-01-03;1.204\n".replace(";", delimiter)
    with pytest.raises(SeqfwError, match=r"line 3: .*data.decimal"):
        read("forecast", "a.csv", content)
    [example] = read_series(Source([tmp_path / "a.csv"], settings={"decimal": ","}), "series")
    assert example["series"].ravel().tolist() == [998, 1001, 1204]


@pytest.mark.parametrize(
    ("header", "ids"), [("unique_id", "ab"), ("unique_id", "12"), ("Store", "78"), ("id", ["H1", "H2"])]
)
def test_several_series_with_gaps(read, caplog, header, ids):
    a, b = ids
    content = (
        f"{header},ds,y\n{a},2024-01-01,1\n{b},2024-01-01,5\n{a},2024-01-02,\n{a},2024-01-03,3\n{b},2024-01-03,7\n"
    )
    first, second = read("forecast", "a.csv", content)
    assert (first["id"], second["id"], first["columns"]) == (a, b, ["y"])
    np.testing.assert_array_equal(np.c_[first["series"], second["series"]].T, [[1, np.nan, 3], [5, np.nan, 7]])
    assert "(1 in all: line 4)" in caplog.text and "(1 in all: line 6)" in caplog.text


def test_repeated_dates_need_an_id_and_a_huge_value_is_refused(read):
    content = "shop,date,y\nx,2024-01-01,1\ny,2024-01-01,2\nx,2024-01-02,3\n"
    with pytest.raises(SeqfwError, match=r"line 3: .*data.id"):
        read("forecast", "a.csv", content)
    assert [example["id"] for example in read("forecast", "a.csv", content, id="shop")] == ["x", "y"]
    with pytest.raises(SeqfwError, match=r"line 3: .*1e308"):
        read("forecast", "a.csv", "y\n1\n1e308\n2\n")


@pytest.mark.parametrize(
    ("dates", "following", "season"),
    [
        ("2024-01-31 2024-02-29 2024-03-31", "2024-04-30", 12),
        ("2023Q3 2023Q4 2024Q1", "2024-04-01", 4),
        ("2024-01-01 2024-01-08 2024-01-15", "2024-01-22", 52),
        ("2024-01-04 2024-01-05 2024-01-08 2024-01-09 2024-01-10 2024-01-11 2024-01-12 2024-01-15", "2024-01-16", 5),
        ("2024-01-01T22:00 2024-01-01T23:00", "2024-01-02 00:00:00", 24),
        ("2024-01-01T00:00+01:00 2024-01-01T00:15+01:00", "2023-12-31 23:30:00Z", 96),
        ("10 20 30", "40", None),
        ("-2.0 -1.0 0.0", "1", None),
        ("202011 202012 202101", "2021-02-01", 12),
        ("2024-01-01T12:00 2024-02-01T12:00", "2024-03-01 12:00:00", 12),
        ("2024-02-01T00:00+01:00 2024-03-01T00:00+01:00 2024-04-01T00:00+02:00", "2024-05-01", 12),
        ("2024-03-30T00:00+01:00 2024-03-31T00:00+01:00 2024-04-01T00:00+02:00", "2024-04-02", 7),
        ("2024-01-05T16:00 2024-01-08T16:00", "2024-01-11 16:00:00", None),
        ("2024-01-04T16:00 2024-01-05T16:00 2024-01-08T16:00", "2024-01-09 16:00:00", 5),
        ("2024-04-30 2024-05-31 2024-06-28", "2024-07-31", 12),
        ("2024-06-03 2024-07-01 2024-08-01", "2024-09-02", 12),
    ],
)
def test_the_dates_give_the_next_one_and_the_season(read, dates, following, season):
    [example] = read("forecast", "a.csv", "ds,y\n" + "".join(f"{date},1.5\n" for date in dates.split()))
    assert len(example["series"]) == len(dates.split())
    assert (example["clock"].label(len(example["series"])), example["clock"].season()) == (following, season)


@pytest.mark.parametrize(("name", "cells"), [("", range(5)), ("year", [2024] * 5), ("step", range(5, 0, -1))])
def test_a_whole_date_wins_over_a_count_beside_it(read, name, cells):
    rows = zip(cells, "12121", (1, 1, 2, 2, 4), strict=True)
    content = f"{name},store,ds,y\n" + "".join(f"{cell},{store},2024-01-0{day},{day}\n" for cell, store, day in rows)
    first, _ = read("forecast", "a.csv", content)
    np.testing.assert_array_equal(first["series"].ravel(), [1, 2, np.nan, 4])
    with pytest.raises(SeqfwError, match="this date is repeated"):
        read("forecast", "a.csv", content.replace("store", "size"))


def test_each_series_keeps_its_own_day_of_the_month(read):
    content = "unique_id,ds,y\na,2024-01-31,1\na,2024-02-29,1\nb,2024-01-01,1\nb,2024-02-01,1\n"
    assert [item["clock"].label(2) for item in read("forecast", "a.csv", content)] == ["2024-03-31", "2024-03-01"]


def test_few_rows_take_the_models_step_and_another_step_gets_a_warning(read):
    def series(dates):
        return read("forecast", "a.csv", "ds,y\n" + "".join(f"{date},1.5\n" for date in dates.split()))[0]

    weekdays = series("2024-01-04 2024-01-05 2024-01-08")["clock"]
    for dates in ("2024-05-16 2024-05-17", "2024-05-17"):
        moved = on_learnt_clock(series(dates), weekdays)
        assert (moved["clock"].label(len(dates.split())), step_warning(moved, weekdays)) == ("2024-05-20", None)
    warning = step_warning(on_learnt_clock(series("2024-05-16T10:00 2024-05-16T12:00"), weekdays), weekdays)
    assert "steps of 1 day, 5 times a week, and these dates have steps of 2 hours" in warning
