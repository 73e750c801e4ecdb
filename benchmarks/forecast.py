"""Forecasting: M4's hourly series beside statsforecast, and daily temperatures."""

import argparse
import csv
import gzip
import time
from datetime import datetime, timedelta

import numpy as np

import measure
import seqfw
from corpora import write_table

HORIZON, SEASON = 48, 24
Series = dict[str, list[float]]


def hourly(given: argparse.Namespace) -> tuple[Series, Series]:
    train = gzip.decompress((given.data / "m4_hourly" / "Hourly-train.csv.gz").read_bytes()).decode()
    test = (given.data / "m4_hourly" / "Hourly-test.csv").read_text("utf-8")
    tables = (list(csv.reader(text.splitlines()))[1:] for text in (train, test))
    first, second = ({name: [float(cell) for cell in cells if cell] for name, *cells in rows} for rows in tables)
    return first, second


def scores(train: Series, test: Series, forecast: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> dict[str, str]:
    """As the competition computes them. The arrays are [series, horizon]."""
    truth = np.array(list(test.values()))
    scales = np.array([np.abs(np.subtract(past[SEASON:], past[:-SEASON])).mean() for past in train.values()])
    errors = np.abs(forecast - truth)
    return {
        "sMAPE": f"{200 * (errors / (np.abs(forecast) + np.abs(truth))).mean():.2f}",
        "MASE": f"{(errors / scales[:, None]).mean():.3f}",
        "Inside the 95% interval": f"{((lower <= truth) & (truth <= upper)).mean():.1%}",
    }


def m4(given: argparse.Namespace) -> None:
    """From a long CSV, through the file, to a CSV of dated forecasts."""
    train, test = hourly(given)
    start = datetime(2020, 1, 1)  # the set has no dates
    rows = [(name, start + timedelta(hours=n), y) for name, values in train.items() for n, y in enumerate(values)]
    table, output = write_table(given.work / "m4.csv", ("unique_id", "ds", "y"), rows), given.work / "m4-forecasts.csv"
    file, cost = measure.trained(given, "m4", "forecast", "--train", table, f"--set=head.horizon={HORIZON}")
    answering = measure.seqfw_command("predict", file, "--file", table, "-o", output, "--threads", given.threads)
    columns = np.loadtxt(output, delimiter=",", skiprows=1, usecols=(2, 3, 4)).T.reshape(3, -1, HORIZON)
    row = {"": "`forecast`"} | scores(train, test, *columns) | {"Build and train": cost, "`predict`": answering}
    measure.print_table("M4 hourly", [row | {"File": measure.size(file)}])


def peers(given: argparse.Namespace) -> None:
    """Each is fitted to one series at a time, on one thread."""
    from statsforecast.models import MSTL, AutoETS

    train, test = hourly(given)
    rows = []
    for name, model in {"MSTL": MSTL([SEASON, 7 * SEASON]), "AutoETS": AutoETS(SEASON)}.items():
        began = time.perf_counter()
        found = [model.forecast(np.array(values), HORIZON, level=[95]) for values in train.values()]
        columns = (np.array([answer[key] for answer in found]) for key in ("mean", "lo-95", "hi-95"))
        rows.append({"": name} | scores(train, test, *columns) | {"Time": f"{time.perf_counter() - began:.0f} s"})
        print(rows[-1], flush=True)
    measure.print_table("statsforecast", rows)


def temperatures(given: argparse.Namespace) -> None:
    path = given.data / "daily_min_temperatures" / "daily-min-temperatures.csv"
    header, *rows = (tuple(line.replace('"', "").split(",")) for line in path.read_text("utf-8").splitlines())
    train = write_table(given.work / "temperatures.csv", header, rows[:-730])
    file, cost = measure.trained(given, "temperatures", "forecast", "--train", train)
    found = seqfw.evaluate(file, [train, write_table(given.work / "last-days.csv", header, rows[-730:])])
    windows = np.lib.stride_tricks.sliding_window_view(np.array([float(row[1]) for row in rows]), 31)
    x, y = np.c_[windows[:, :30], np.ones(len(windows))], windows[:, 30]
    errors = x[-730:] @ np.linalg.lstsq(x[:-730], y[:-730])[0] - y[-730:]
    row = {"`forecast`": found["mae"], "AR(30)": np.abs(errors).mean(), "The last value": found["last_value_mae"]}
    row = {name: f"{mae:.3f}" for name, mae in row.items()} | {"Inside the interval": f"{found['coverage']:.1%}"}
    measure.print_table("Daily temperatures, MAE", [row | {"Days": found["forecasts"], "Build and train": cost}])


if __name__ == "__main__":
    measure.main(__doc__, [m4, peers, temperatures])
