"""Imported encoders beside sentence-transformers, and a fine-tuned tagger."""

import argparse
import csv
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx_ir
import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from onnx_ir.passes.common import RemoveUnusedNodesPass
from playwright.sync_api import sync_playwright
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer

import measure
import seqfw
from corpora import classification
from seqfw_plugins.parts.correlation import spearman

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PUBLIC_GRAPH = "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"
ENCODERS = [MINILM, "sentence-transformers/all-mpnet-base-v2", MULTILINGUAL, "intfloat/e5-small-v2"]
WNUT = {
    "representation.model": "FacebookAI/roberta-base",
    "train.epochs": 1,
    "train.batch_tokens": 250,
    "train.learning_rate": 7e-5,
}
EXAMPLES = Path(__file__).parents[1] / "examples"

IN_JAVASCRIPT = """async (ort, model, texts) => {
  const session = await ort.InferenceSession.create(model);
  const { vector } = await session.run({ text: new ort.Tensor("string", texts, [texts.length]) });
  return Array.from(vector.data);
}"""


def imported(given: argparse.Namespace, name: str, int8: bool = False) -> Path:
    file = given.work / f"{name.partition('/')[2]}{'.int8' * int8}.onnx"
    return file if file.exists() else seqfw.import_model(name, file, int8=int8)


def stsb(given: argparse.Namespace) -> list[list[str]]:
    with (given.data / "stsb" / "stsb-en-test.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def varied_texts(given: argparse.Namespace) -> list[str]:
    """English sentences, Chinese reviews, texts that pass each model's limit, and a few odd ones.

    None spells a special token, which seqfw reads as ordinary text.
    """
    english = [first for first, _, _ in stsb(given)[::7]]
    chinese = [text for text, _ in classification(given.data, "ChnSentiCorp", "test")[:20]]
    odd = ["", " Große Straße, naïve café ", "Москва — столица. مرحبا 😀👍🏽"]
    return [*english, *chinese, *odd, " ".join(english), " ".join(english[::-1])]


def vectors_of(file: Path, texts: list[str]) -> np.ndarray:
    return np.array([answer["vector"] for answer in seqfw.load(file, threads=1).predict(texts)])


def cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first * second).sum(1) / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1)


def agreement(given: argparse.Namespace) -> None:
    texts, (firsts, seconds, values), rows = varied_texts(given), zip(*stsb(given), strict=True), []
    for name in ENCODERS:
        ours, theirs = vectors_of(imported(given, name), texts), SentenceTransformer(name, device="cpu").encode(texts)
        row = {"": name, "Least cosine": f"{cosines(ours, theirs).min():.7f}"}
        row["Largest difference"] = f"{np.abs(ours - theirs).max():.0e}"
        for title, file in {"fp32": imported(given, name), "int8": imported(given, name, int8=True)}.items():
            both = np.split(vectors_of(file, [*firsts, *seconds]), 2)
            score = spearman(np.array(values, float), cosines(*both))
            row[f"STS-B, {title}"] = f"{100 * score:.2f} ({measure.size(file)})"
        rows.append(row)
        print(row, flush=True)
    measure.print_table(f"{len(texts)} texts beside sentence-transformers, and STS-B test", rows)


def tokenizer_of(file: Path) -> Path:
    """The part of the file that makes the ids which the word table is read with."""
    model = onnx.load(file)
    table = max(model.graph.initializer, key=lambda tensor: np.prod(tensor.dims))
    [ids] = [node.input[1] for node in model.graph.node if table.name in node.input]
    del model.graph.output[:]
    model.graph.output.append(onnx.helper.make_tensor_value_info(ids, onnx.TensorProto.INT64, None))
    graph = onnx_ir.from_proto(model)
    RemoveUnusedNodesPass()(graph)
    onnx_ir.save(graph, part := file.with_suffix(".tokenizer.onnx"))
    return part


def processor_times(sides: dict[str, Callable[[list[str]], Any]], texts: list[str]) -> dict[str, float]:
    """The median processor time for one text. The sides take turns, after a round of warm-up."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(8):
        for name, call in sides.items():
            began = time.process_time()
            for text in texts:
                call([text])
            times[name].append((time.process_time() - began) / len(texts))
    return {name: statistics.median(values[1:]) for name, values in times.items()}


def speed(given: argparse.Namespace) -> None:
    torch.set_num_threads(1)
    texts, rows = [first for first, _, _ in stsb(given)[::46]], []
    for name in ENCODERS:
        file = imported(given, name)
        files = {"The file": file, "int8": imported(given, name, int8=True), "Its tokenizer": tokenizer_of(file)}
        sides = {title: measure.stock_session(path) for title, path in files.items()}
        times = processor_times(
            sides | {"sentence-transformers": SentenceTransformer(name, device="cpu").encode}, texts
        )
        row = {"": name} | {title: f"{1000 * seconds:.2f} ms" for title, seconds in times.items()}
        row["Times as fast"] = f"{times['sentence-transformers'] / times['The file']:.2f}"
        row["In int8"] = f"{times['sentence-transformers'] / times['int8']:.2f}"
        row["Tokenizer's share"] = f"{times['Its tokenizer'] / times['The file']:.0%}"
        rows.append(row)
    words = statistics.mean(len(text.split()) for text in texts)
    measure.print_table(f"One STS-B sentence of {words:.0f} words on average, one thread", rows)


def peer_of(graph: Path | bytes) -> Callable[[list[str]], np.ndarray]:
    """MiniLM's vectors from a public ONNX graph, with `tokenizers` before it and numpy after it."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(256)

    def peer(texts: list[str]) -> np.ndarray:
        encoded = tokenizer.encode_batch(texts)
        ids, mask = (np.array([getattr(item, name) for item in encoded]) for name in ("ids", "attention_mask"))
        states = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        return (states * mask[:, :, None].astype(np.float32)).sum(1) / mask.sum(1, keepdims=True)

    return peer


def batches(given: argparse.Namespace) -> None:
    """The peer's graph has been fused by onnxruntime's optimiser for BERT."""
    from onnxruntime.transformers.optimizer import optimize_model

    peer = peer_of(optimize_model(hf_hub_download(*PUBLIC_GRAPH), "bert", 12, 384).model.SerializeToString())
    texts = [text for text, _ in classification(given.data, "SST-2", "test")[:128]]
    sides = {"The file": measure.stock_session(imported(given, MINILM)), "onnxruntime and `tokenizers`": peer}
    row = {name: f"{1e3 * seconds:.1f} ms" for name, seconds in measure.latencies(sides, texts, 32, 3).items()}
    row["Least cosine"] = f"{cosines(sides['The file'](texts)[0], peer(texts)).min():.6f}"
    measure.print_table("MiniLM, batches of 32 sentences of SST-2, time a text", [row])


def int8(given: argparse.Namespace) -> None:
    """The peer's graph has been through onnxruntime's `quantize_dynamic`, with its defaults."""
    from onnxruntime.quantization import quantize_dynamic

    if not (graph := given.work / "quantize_dynamic.onnx").exists():
        quantize_dynamic(onnx.load(hf_hub_download(*PUBLIC_GRAPH)), graph)
    ours = measure.stock_session(imported(given, MINILM, int8=True))
    sides = {"The int8 file": lambda texts: ours(texts)[0], "`quantize_dynamic` and `tokenizers`": peer_of(graph)}
    texts, rows = [first for first, _, _ in stsb(given)[::21][:64]], []
    for batch in (1, 32):
        times = measure.latencies(sides, texts, batch, 7, time.process_time)
        row = {"": f"Batch {batch}"} | {name: f"{1e3 * seconds:.2f} ms" for name, seconds in times.items()}
        our_time, their_time = times.values()
        rows.append(row | {"Times as fast": f"{their_time / our_time:.2f}"})
    full = vectors_of(imported(given, MINILM), texts)
    alone = {name: np.concatenate([side([text]) for text in texts]) for name, side in sides.items()}
    rows.append({"": "Mean cosine with fp32"} | {name: f"{cosines(alone[name], full).mean():.4f}" for name in sides})
    moved = {name: f"{np.abs(1 - cosines(alone[name], side(texts))).max():.0e}" for name, side in sides.items()}
    rows.append({"": "1 − the least cosine, alone and in a batch"} | moved)
    measure.print_table("MiniLM in int8, processor time for a sentence of STS-B, one thread", rows)


def importing(given: argparse.Namespace) -> None:
    """Where SEQFW_EARLIER is the command that runs another version of seqfw, that takes turns with this one."""
    imported(given, MINILM)  # downloads it
    programs = {"This version": [sys.executable, "-m", "seqfw"]}
    if earlier := os.environ.get("SEQFW_EARLIER"):
        programs["The earlier one"] = shlex.split(earlier)
    run, file = Path(__file__).parents[1] / "tests" / "release" / "format2" / "tag", given.work / "timed.onnx"
    rows = []
    for title, words in {"`import` of MiniLM": ["import", MINILM], "`export` of a tagger": ["export", run]}.items():
        costs = {
            name: measure.command("env", "OMP_NUM_THREADS=1", *program, *words, "-o", file)
            for name, program in programs.items()
        }
        now, *before = (cost.seconds for cost in costs.values())
        rows.append({"": title} | costs | ({"Times as fast": f"{before[0] / now:.2f}"} if before else {}))
    measure.print_table("Processor time and peak memory, one thread. `import` includes its comparison", rows)


def wnut(given: argparse.Namespace) -> None:
    names = "wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated"
    train, dev, test = (given.data / "wnut17" / name for name in names)
    settings = [f"--set={key}={value}" for key, value in WNUT.items()]
    file, cost = measure.trained(given, "wnut", "tag-pretrained", "--train", train, "--dev", dev, *settings)
    model = seqfw.load(file, threads=1)
    row = {"Dev F1": f"{100 * model.description.metrics['f1']:.1f}"}
    row |= {"Test F1": f"{100 * seqfw.evaluate(model, test)['f1']:.1f}", "Build and train": str(cost)}
    measure.print_table(f"`tag-pretrained` on WNUT-17, with {WNUT}", [row])


def javascript(given: argparse.Namespace) -> None:
    """Needs npm, and Chromium on the PATH."""
    for part in ("runtime/js", "examples/node", "examples/browser"):
        shutil.copytree(EXAMPLES.parent / part, given.work / part, dirs_exist_ok=True)
    node, browser = given.work / "examples" / "node", given.work / "examples" / "browser"
    subprocess.run(["npm", "install"], cwd=node, check=True)
    subprocess.run("npm install --ignore-scripts && npm run build", shell=True, cwd=browser, check=True)
    texts, rows = varied_texts(given)[:-2][-30:], []
    for file in (imported(given, MINILM), imported(given, MULTILINGUAL), imported(given, MULTILINGUAL, int8=True)):
        expected = vectors_of(file, texts)
        found = {"Node": in_node(node, file, texts), "Chromium": in_chromium(browser, file, texts)}
        row = {"": file.name}
        for title, numbers in found.items():
            vectors = np.reshape(numbers, expected.shape)
            row[title] = f"{np.abs(vectors - expected).max():.0e}; cosine {cosines(vectors, expected).min():.6f}"
        rows.append(row)
    measure.print_table(
        f"The largest difference from Python's vectors, and the least cosine, over {len(texts)} texts", rows
    )


def in_node(folder: Path, file: Path, texts: list[str]) -> Any:
    arguments = f'require("onnxruntime-node"), {json.dumps(str(file.resolve()))}, {json.dumps(texts)}'
    (folder / "embed.cjs").write_text(f"({IN_JAVASCRIPT})({arguments}).then((v) => console.log(JSON.stringify(v)));")
    return json.loads(subprocess.run(["node", "embed.cjs"], cwd=folder, check=True, stdout=subprocess.PIPE).stdout)


def in_chromium(folder: Path, file: Path, texts: list[str]) -> Any:
    (folder / "embed.html").write_text('<script src="runtime.js"></script><input type="file">')
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        page.goto((folder / "embed.html").resolve().as_uri())
        page.set_input_files("input", file)
        model = 'await document.querySelector("input").files[0].arrayBuffer()'
        return page.evaluate(f"async (texts) => ({IN_JAVASCRIPT})(ort, {model}, texts)", texts)


if __name__ == "__main__":
    measure.main(
        __doc__, [agreement, speed, batches, int8, importing, wnut, javascript], "sentence-transformers", "transformers"
    )
