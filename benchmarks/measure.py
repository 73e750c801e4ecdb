"""Times commands and calls, and prints tables."""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime


def main(description: str, functions: Sequence[Callable[[argparse.Namespace], None]], *peers: str) -> None:
    """Runs a script's sections, or those that the command line names."""
    sections = {function.__name__: function for function in functions}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of data sets; docs/benchmarks.md gives its layout")
    parser.add_argument("--work", type=Path, help="keeps runs and files here, and reuses those that exist")
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    parser.add_argument("--threads", type=int, default=1, help="for training")
    parser.add_argument("--seeds", type=int, default=3, help="where a script gives the mean of several")
    given = parser.parse_args()
    given.work = given.work or Path(tempfile.mkdtemp(prefix="seqfw-benchmark-"))
    given.work.mkdir(parents=True, exist_ok=True)
    for name in given.only:
        sections[name](given)
    listed = ", ".join(f"{name} {version(name)}" for name in ("torch", *peers))
    print(f"\nPython {platform.python_version()}, onnxruntime {onnxruntime.__version__}, {listed}")


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.seconds + other.seconds, max(self.megabytes, other.megabytes))

    def __str__(self) -> str:
        return f"{self.seconds:.{2 if self.seconds < 10 else 0}f} s, {self.megabytes:,.0f} MB"


# A child's peak memory starts from its parent's, so a small process starts the command and reports on it.
_WATCHER = """
import os, subprocess, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[2:], stdout=open(sys.argv[1], "w")).pid, 0)
print(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def command(*words: Any, output: str | Path = os.devnull, by_the_clock: bool = False) -> Cost:
    """The processor time and peak memory of a whole command."""
    watched = [sys.executable, "-c", _WATCHER, *map(str, (output, *words))]
    waited, worked, megabytes = map(float, subprocess.run(watched, check=True, stdout=subprocess.PIPE).stdout.split())
    return Cost(waited if by_the_clock else worked, megabytes)


def seqfw_command(*words: Any, by_the_clock: bool = False) -> Cost:
    return command(sys.executable, "-m", "seqfw", *words, by_the_clock=by_the_clock)


def trained_run(given: argparse.Namespace, name: str, recipe: str, *words: Any) -> tuple[Path, Cost]:
    """Builds and trains, unless that was done. Returns the run, and what it cost."""
    run, note = given.work / name, given.work / f"{name}.cost"
    if not note.exists():
        cost = seqfw_command("train", recipe, *words, "-o", run, "--overwrite", "--threads", given.threads)
        note.write_text(f"{cost.seconds} {cost.megabytes}")
        (given.work / f"{name}.onnx").unlink(missing_ok=True)
    return run, Cost(*map(float, note.read_text().split()))


def trained(given: argparse.Namespace, name: str, recipe: str, *words: Any) -> tuple[Path, Cost]:
    """As `trained_run`, and returns the exported file in place of the run."""
    run, cost = trained_run(given, name, recipe, *words)
    if not (file := given.work / f"{name}.onnx").exists():
        seqfw_command("export", run, "-o", file, "--threads", 1)
    return file, cost


def stock_session(file: Path) -> Callable[..., Any]:
    """Calls the file as an app would: onnxruntime alone, on one thread."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    return lambda texts, **others: session.run(None, {"text": np.array(texts, object), **others})


def latencies(
    sides: dict[str, Callable[[Any], Any]],
    inputs: Sequence[Any],
    batch: int = 1,
    rounds: int = 5,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, float]:
    """Median seconds an input. The sides take turns, after a round of warm-up."""
    batches = [inputs[start : start + batch] for start in range(0, len(inputs), batch)]
    times: dict[str, list[float]] = {name: [] for name in sides}
    for warm_up in [True] + [False] * rounds:
        for name, call in sides.items():
            began = clock()
            for items in batches[:20] if warm_up else batches:
                call(items)
            if not warm_up:
                times[name].append((clock() - began) / len(inputs))
    return {name: statistics.median(values) for name, values in times.items()}


def table(rows: Sequence[dict[str, Any]]) -> str:
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, ["---"] * len(names), *([row.get(name, "") for name in names] for row in rows)]
    return "\n".join("| " + " | ".join(map(str, cells)) + " |" for cells in lines)


def print_table(title: str, rows: Sequence[dict[str, Any]]) -> None:
    print(f"\n{title}\n\n{table(rows)}", flush=True)


def size(file: Path) -> str:
    return f"{file.stat().st_size / 1e6:.1f} MB"


def write_jsonl(path: Path, rows: Iterable[Any]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return path
