"""The server beside a plain one around scikit-learn; start-up, streaming, and int8."""

import argparse
import asyncio
import json
import os
import pickle
import select
import shutil
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import numpy as np
import uvloop

import measure
import seqfw
from corpora import TAGGING, classification, write_table

PLAIN = """
import pickle, sys
import fastapi, pydantic, uvicorn
app, pipeline = fastapi.FastAPI(), pickle.load(open(sys.argv[1], "rb"))

class Body(pydantic.BaseModel):
    inputs: list[str]

@app.post("/predict")
def predict(body: Body):
    return {"outputs": [{"label": label} for label in pipeline.predict(body.inputs).tolist()]}

uvicorn.run(app, port=int(sys.argv[-1]), log_level="warning", access_log=False)
"""


@contextmanager
def server(*words: Any, log: Any = None) -> Iterator[tuple[int, int]]:
    """The process and the port, once it has answered."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([sys.executable, *map(str, words), "--port", str(port)], stderr=log) as process:
        try:
            while process.poll() is None:
                try:
                    load(port, ["ready"], 1, 1)
                    break
                except ConnectionError:
                    time.sleep(0.01)
            yield process.pid, port
        finally:
            process.terminate()


def load(port: int, texts: list[str], count: int, clients: int = 32, **settings: int) -> dict[str, Any]:
    """Each client sends its next request when it has the last one's answer."""
    head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    bodies = [json.dumps({"inputs": [text], "settings": settings}).encode() for text in texts]
    requests, times, errors = islice(cycle([head % len(body) + body for body in bodies]), count), [], []

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for request in requests:
            began = time.perf_counter()
            writer.write(request)
            headers = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(headers.partition(b"content-length:")[2].split()[0]))
            times.append(time.perf_counter() - began)
            errors.append(not headers.startswith(b"HTTP/1.1 200"))
        writer.close()

    async def together() -> None:
        await asyncio.gather(*(client() for _ in range(clients)))

    began = time.perf_counter()
    uvloop.run(together())
    rate, (p50, p99) = count / (time.perf_counter() - began), np.quantile(times, [0.5, 0.99]) * 1e3
    return {"Requests a second": round(rate), "p50": f"{p50:.1f} ms", "p99": f"{p99:.1f} ms", "Errors": sum(errors)}


def resident(process: int) -> str:
    return f"{int(Path(f'/proc/{process}/status').read_text().partition('VmRSS:')[2].split()[0]) / 1024:.0f} MB"


def processor_seconds(process: int) -> float:
    user, system = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def sst2(given: argparse.Namespace) -> tuple[Path, list[str]]:
    import classify  # it needs its peers, which not every section does

    return classify.ours(given, "SST-2", "classify")[0], [t for t, _ in classification(given.data, "SST-2", "test")]


def throughput(given: argparse.Namespace) -> None:
    import classify

    (file, texts), pipeline = sst2(given), given.work / "pipeline.pickle"
    pipeline.write_bytes(pickle.dumps(classify.scikit_learn(classification(given.data, "SST-2", "train"))))
    with server("-m", "seqfw", "serve", file) as (process, ours), server("-c", PLAIN, pipeline) as (_, plain):
        load(ours, texts, 10_000)
        memory, rounds = {"After 10,000 requests": resident(process)}, {"`seqfw serve`": [], "Plain FastAPI": []}
        for _ in range(3):
            rounds["`seqfw serve`"].append(load(ours, texts, 30_000))
            rounds["Plain FastAPI"].append(load(plain, texts, 3000))
        memory["After 100,000"] = resident(process)
    rows = [
        {"": name, **sorted(found, key=lambda row: row["Requests a second"])[1]}
        | {"Errors": sum(row["Errors"] for row in found)}
        for name, found in rounds.items()
    ]
    measure.print_table("SST-2, 32 clients, the median of three rounds", rows)
    measure.print_table("The server's memory", [memory])


@contextmanager
def meanwhile(work: Callable[[], Any]) -> Iterator[list[Any]]:
    """Repeats the work in a thread, and gathers what it returns."""
    results, stop = [], threading.Event()

    def repeat() -> None:
        while not stop.is_set():
            results.append(work())

    (thread := threading.Thread(target=repeat)).start()
    try:
        yield results
    finally:
        stop.set()
        thread.join()


def long_client(given: argparse.Namespace) -> None:
    file, texts = sst2(given)
    body = json.dumps({"inputs": [(" ".join(texts) * 5)[:500_000]]}).encode()
    with server("-m", "seqfw", "serve", file, "--threads", 1) as (_, port):
        rows = [{"": "Alone", **load(port, texts, 4000, 8)}]
        with meanwhile(lambda: urlopen(f"http://127.0.0.1:{port}/predict", body).read()) as answered:
            rows.append({"": "Beside long texts", **load(port, texts, 4000, 8)})
    measure.print_table(f"8 clients, and one that sent {len(answered)} texts of 500,000 characters", rows)


def many_prompts(given: argparse.Namespace) -> None:
    """The generator is generator.onnx in the work folder. If there is none, it is DistilGPT-2 in int8."""
    if not (file := given.work / "generator.onnx").exists():
        seqfw.import_model("distilbert/distilgpt2", file, int8=True)
    prompts = [f"On day {number} of the journey, they" for number in range(1024)]
    body = json.dumps({"inputs": prompts, "settings": {"max_length": 256}})
    with server("-m", "seqfw", "serve", file) as (process, port):
        short = partial(load, port, prompts, 100, 1, max_length=4)
        rows = [{"": "Alone", **short()}]
        with closing(HTTPConnection("127.0.0.1", port)) as long:
            long.request("POST", "/predict", body)
            rows.append({"": "Beside 1,024 prompts of 256 tokens", **short()})
            assert not select.select([long.sock], [], [], 0)[0], "The long request ended early. Take a larger model."
        time.sleep(0.5)
        before = processor_seconds(process)
        time.sleep(1)
        busy = processor_seconds(process) - before
    measure.print_table("One client that asks for 4 tokens", rows)
    measure.print_table("Half a second after the long request's client hung up", [{"Cores in use": f"{busy:.2f}"}])


def replacements(given: argparse.Namespace) -> None:
    (file, texts), served, memory = sst2(given), given.work / "served.onnx", {}
    shutil.copy(file, served)
    with (
        (given.work / "served.log").open("w") as log,
        server("-m", "seqfw", "serve", served, "--threads", 1, log=log) as (process, port),
        meanwhile(lambda: load(port, texts, 100, 4)["Errors"]) as errors,
    ):
        for count in range(1, 101):
            shutil.copy(file, served)
            while (given.work / "served.log").read_text().count("is loaded") < count:
                time.sleep(0.05)
            if count in (10, 50, 100):
                memory[f"After {count}"] = resident(process)
    row = {"Requests": 100 * len(errors), "Failed": sum(errors)}
    measure.print_table("100 replacements of the file", [row | memory])


def runtime(given: argparse.Namespace) -> None:
    programs = given.work / "runtime" / "bin"
    subprocess.run([sys.executable, "-m", "venv", "--clear", "--without-pip", programs.parent], check=True)
    source = Path(__file__).parents[1] / "runtime"
    subprocess.run([sys.executable, "-m", "pip", "--python", programs / "python", "install", "-q", source], check=True)
    size = sum(path.stat().st_size for path in programs.parent.rglob("*") if path.is_file() and not path.is_symlink())
    costs = [measure.command(programs / "seqfw-runtime", "predict", sst2(given)[0], "fine") for _ in range(5)]
    row = {"Installed": f"{size / 1e6:.0f} MB", "`predict`": sorted(costs, key=lambda cost: cost.seconds)[2]}
    measure.print_table("A new environment with seqfw-runtime", [row])


def start(given: argparse.Namespace) -> None:
    (file, texts), seconds = sst2(given), []
    for _ in range(5):
        began = time.perf_counter()
        with server("-m", "seqfw", "serve", file) as (process, _):
            seconds.append(time.perf_counter() - began)
            memory = resident(process)
    row = {"`serve`": f"{statistics.median(seconds):.2f} s, {memory}"}
    row["`predict`"] = sorted((measure.seqfw_command("predict", file, "fine") for _ in range(5)), key=str)[2]
    for count in (100_000, 1_000_000):
        (given.work / "lines.txt").write_text("\n".join(islice(cycle(texts), count)), "utf-8")
        row[f"`predict --file`, {count:,} lines"] = measure.seqfw_command(
            "predict", file, "--file", given.work / "lines.txt"
        )
    measure.print_table("From the start to the last answer", [row])


def int8(given: argparse.Namespace) -> None:
    import tag

    tag.ours(given, "CoNLL-2003")
    test = write_table(given.work / "SST-2-test.csv", ("text", "label"), classification(given.data, "SST-2", "test"))
    models = {
        "`classify`, SST-2": (sst2(given)[0], test),
        "`tag`, CoNLL-2003": (given.work / "tag-CoNLL-2003.onnx", given.data / TAGGING["CoNLL-2003"][2]),
    }
    rows = []
    for name, (file, data) in models.items():
        small = seqfw.export(file.with_suffix(""), given.work / "int8.onnx", int8=True)
        scores = (f"{100 * next(iter(seqfw.evaluate(each, data).values())):.2f}" for each in (file, small))
        ratio = f"{file.stat().st_size / small.stat().st_size:.2f}"
        rows.append(
            {
                "": name,
                "Test": " → ".join(scores),
                "Size": f"{measure.size(file)} → {measure.size(small)}",
                "Times smaller": ratio,
            }
        )
    measure.print_table("int8", rows)


if __name__ == "__main__":
    sections = [throughput, long_client, many_prompts, replacements, runtime, start, int8]
    measure.main(__doc__, sections, "fastapi", "scikit-learn")
