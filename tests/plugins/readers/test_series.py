"""Tables of numbers in time order."""

import calendar

import pytest

from seqfw.errors import SeqfwError


@pytest.mark.parametrize(
    "content",
    [
        '"Date","Temp"\n"2024-01-31",1.5\n"2024-02-01",-2\n"2024-02-02",1000.25\n',
        "Date;Temp\n31.01.2024;1,5\n01.02.2024;-2\n02.02.2024;1.000,25\n",
        'Date,Temp\n1/31/24,1.5\n2/1/24,−2\n2/2/24,"1,000.25"\n',
        "Station 7\n\nTemp\tDate\n1.5\t31 Jan 2024\n-2\t1 Feb 2024\n1000.25\t2 Feb 2024\n",
        "Date,Temp\n2024年2月2日,1000.25\n2024年2月1日,-2\n2024年1月31日,1.5\n",
        "Date,Temp\n20240131,1.5\n20240201,-2\n20240202,1000.25\n",
        "Date,Temp\n01/02/2024,1.5\n01/03/2024,-2\n01/04/2024,1000.25\n",
        "Year,Temp\n2022,1.5\n2023,-2\n2024,1000.25\n",
        ",Temp\n0,1.5\n1,-2\n2,1000.25\n",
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
        read("forecast", "a.csv", f"Date,Temp\n2024-01-01,1\n{row}\n2024-01-03,3\n2024-01-04,4\n")


def test_a_faulty_first_row_is_not_a_header(read):
    with pytest.raises(SeqfwError, match="line 2"):
        read("forecast", "a.csv", "Date,Temp\n2024-01-01,?\n2024-01-02,2\n2024-01-03,3\n")
    with pytest.raises(SeqfwError, match="line 2"):
        read("forecast", "a.csv", "Temp\nNA\n2\n3\n")


def test_an_ambiguous_comma_is_refused(read):
    with pytest.raises(SeqfwError, match="decimals or thousands"):
        read("forecast", "a.tsv", "Date\tSales\n2024-01-01\t1,234\n2024-01-02\t2,345\n")


def test_a_skipped_date_is_a_warning(read, caplog):
    [example] = read("forecast", "a.csv", "Date,Temp\n2024-01-01,1\n2024-01-02,2\n2024-01-04,3\n")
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
