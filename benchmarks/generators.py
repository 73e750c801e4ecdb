"""Imported generators beside transformers and CTranslate2."""

import argparse
import csv
import json
import random
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir
import onnxruntime
import torch
import transformers

import corpora
import measure
import seqfw
from seqfw_onnx import optimization
from seqfw_onnx.quantising import quantise
from seqfw_onnx.tracing import trace

MODELS = ("distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-small")
SUMMARISER, ENTAILMENT = "facebook/bart-large-cnn", "facebook/bart-large-mnli"
NEW_TOKENS = 32
STORY = "Write a long story about a lighthouse keeper. Once upon a time"


def imported(given: argparse.Namespace, model: str, suffix: str = ".onnx") -> Path:
    """A file, an int8 file (.int8.onnx) or a run (.run)."""
    if not (path := given.work / f"{Path(model).name}{suffix}").exists():
        cost = measure.seqfw_command("import", model, "-o", path, *["--int8"] * ("int8" in suffix))
        print(f"Importing {path.name}: {cost}, {measure.size(path)}", flush=True)
    return path


@cache
def peer(model: str) -> tuple[Any, Any]:
    seq2seq = transformers.AutoConfig.from_pretrained(model).is_encoder_decoder
    loader = transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM
    cutter = transformers.AutoTokenizer.from_pretrained(model, padding_side="right" if seq2seq else "left")
    cutter.pad_token = cutter.pad_token or cutter.eos_token
    return cutter, loader.from_pretrained(model, dtype=torch.float32)


def templated(model: str, text: str) -> str:
    cutter, turn = peer(model)[0], [{"role": "user", "content": text}]
    return (
        cutter.apply_chat_template(turn, add_generation_prompt=True, tokenize=False) if cutter.chat_template else text
    )


def generated(model: str, texts: list[str], count: int) -> torch.Tensor:
    cutter, network = peer(model)
    batch = cutter([templated(model, text) for text in texts], return_tensors="pt", padding=True)
    made = network.generate(**batch, max_new_tokens=count, do_sample=False, pad_token_id=cutter.pad_token_id)
    return made[:, 1 if network.config.is_encoder_decoder else batch["input_ids"].shape[1] :]


def agreement(given: argparse.Namespace) -> None:
    english, chinese = (corpora.classification(given.data, name, "test") for name in ("TREC", "ChnSentiCorp"))
    prompts = [text for text, _ in english[:80]] + [text[:12] for text, _ in chinese[:10]]
    prompts += [f"{text} {random.Random(text).choice('😀🎉🚀')}👍🏽" for text, _ in english[80:90]]
    rows = []
    for model in MODELS:
        file, same = seqfw.load(imported(given, model), threads=given.threads), 0
        for some in (prompts[first : first + 20] for first in range(0, len(prompts), 20)):
            theirs = peer(model)[0].batch_decode(generated(model, some, NEW_TOKENS), skip_special_tokens=True)
            same += sum(a["text"] == b for a, b in zip(file.predict(some, max_length=NEW_TOKENS), theirs, strict=True))
        weights = 4 * peer(model)[1].num_parameters()
        ratio = f"{imported(given, model).stat().st_size / weights:.3f}"
        rows.append({"": model, "The same text, of 100": same, "The file, against the weights": ratio})
        print(rows[-1], flush=True)
    measure.print_table("Greedy text against transformers", rows)


def ctranslate(given: argparse.Namespace, model: str, precision: str, count: int) -> Callable[..., Any]:
    import ctranslate2

    if not (folder := given.work / f"{Path(model).name}.ct2").exists():
        ctranslate2.converters.TransformersConverter(model).convert(str(folder), quantization="float32")
    cutter, network = peer(model)
    pieces = cutter.convert_ids_to_tokens(cutter(templated(model, STORY))["input_ids"])
    options = {"compute_type": precision, "intra_threads": 1}
    if network.config.is_encoder_decoder:
        translator = ctranslate2.Translator(str(folder), **options)
        return lambda _: translator.translate_batch(
            [pieces], beam_size=1, max_decoding_length=count, min_decoding_length=count
        )
    generator = ctranslate2.Generator(str(folder), **options)
    return lambda _: generator.generate_batch(
        [pieces], max_length=count, min_length=count, include_prompt_in_result=False
    )


def speed(given: argparse.Namespace) -> None:
    torch.set_num_threads(1)
    rows = []
    for model in MODELS:
        count = generated(model, [STORY], NEW_TOKENS).shape[1]
        length = np.array([count])
        full, small = (measure.stock_session(imported(given, model, suffix)) for suffix in (".onnx", ".int8.onnx"))
        sides = {
            "The file": lambda texts, file=full, length=length: file(texts, max_length=length),
            "In int8": lambda texts, file=small, length=length: file(texts, max_length=length),
            "transformers": lambda texts, model=model, count=count: generated(model, texts, count),
            "CTranslate2": ctranslate(given, model, "float32", count),
            "CTranslate2, int8": ctranslate(given, model, "int8", count),
        }
        seconds = measure.latencies(sides, [STORY], rounds=2)
        rows.append({"": model} | {name: f"{count / value:.1f}" for name, value in seconds.items()})
        print(rows[-1], count, flush=True)
    measure.print_table("Tokens a second", rows)


def late_tokens(given: argparse.Namespace) -> None:
    """At a very high temperature, an end token is as unlikely as any other."""
    rows = []
    for model in MODELS:
        file, seconds = measure.stock_session(imported(given, model)), {}
        for count in (1, 1, 41, 460, 540):
            began = time.perf_counter()
            file([STORY], max_length=np.array([count]), temperature=np.array([100], np.float32))
            seconds[count] = time.perf_counter() - began
        early, late = (seconds[41] - seconds[1]) / 40, (seconds[540] - seconds[460]) / 80
        rows.append({"": model, "Tokens 2 to 41": f"{early * 1e3:.0f} ms", "461 to 540": f"{late * 1e3:.0f} ms"})
        print(rows[-1], flush=True)
    measure.print_table("The time of a token", rows)


def perplexity(given: argparse.Namespace) -> None:
    """A file gives no perplexity, so the run's own loss is exported, and quantised as the file is."""
    text = (given.data / "squad11" / "dev-v1.1.json").read_text("utf-8").split('"context": "')[1:200:20]
    rows = []
    for model in MODELS:
        head, cutter = seqfw.load(imported(given, model, ".run")).head, peer(model)[0]
        ids = torch.tensor([cutter(passage)["input_ids"][:96] for passage in text])
        prompt, written = ids[:, :32], ids[:, 32:]

        def logs(prompt: torch.Tensor, written: torch.Tensor, head: Any = head) -> tuple[torch.Tensor]:
            token, *started = head.started(prompt, torch.ones_like(prompt).sum(1))
            logits, _ = head.generator.decoder.unroll(torch.cat([token[:, None], written[:, :-1]], 1), *started)
            return (logits.log_softmax(2).gather(2, written[:, :, None]),)

        with torch.no_grad():
            row = {"": model, "fp32": f"{logs(prompt, written)[0].mean().neg().exp():.2f}"}
        graph = trace(head, logs, (prompt, written), [[], []], fused=True)
        quantise(graph, precise=True)
        optimization.finish(graph)
        session = onnxruntime.InferenceSession(
            onnx_ir.to_proto(graph).SerializeToString(), providers=["CPUExecutionProvider"]
        )
        [found] = session.run(
            None, {item.name: x.numpy() for item, x in zip(session.get_inputs(), (prompt, written), strict=True)}
        )
        rows.append(row | {"int8": f"{np.exp(-found.mean()):.2f}"})
        print(rows[-1], flush=True)
    measure.print_table("Perplexity of 640 tokens of SQuAD's passages", rows)


def multi30k(given: argparse.Namespace) -> None:
    prefix = {"representation.prompt": "translate German to English: "}
    files = [word for path in corpora.multi30k(given.data, "train") for word in ("--train", path)]
    settings = [f"--set={key}={value!r}" for key, value in (prefix | {"train.minutes": 10}).items()]
    after, cost = measure.trained_run(given, "flan-multi30k", "translate-pretrained", *files, *settings)
    before = seqfw.build("translate-pretrained", overrides=prefix)
    test, row = corpora.multi30k(given.data, "test_2016_flickr"), {}
    for name, run in (("Before", before), ("After", after)):
        row[name] = f"{seqfw.evaluate(seqfw.load(run, threads=given.threads), test)['bleu']:.1f}"
    measure.print_table("BLEU of flan-t5-small on Multi30k", [row | {"Build and train": cost}])


def articles(given: argparse.Namespace) -> list[str]:
    """The first ten of CoNLL-2003's test set that have 200 to 500 words."""
    documents = (given.data / "conll2003" / "eng.testb").read_text("utf-8").split("-DOCSTART-")[1:]
    words = [[line.split()[0] for line in document.splitlines()[1:] if line.strip()] for document in documents]
    return [" ".join(article) for article in words if 200 <= len(article) <= 500][:10]


def summarised(article: str) -> str:
    cutter, network = peer(SUMMARISER)
    return cutter.decode(network.generate(**cutter(article, return_tensors="pt"))[0], skip_special_tokens=True)


def summaries(given: argparse.Namespace) -> None:
    """transformers' summaries take minutes, so they are kept, with their time."""
    from rouge_score.rouge_scorer import RougeScorer

    torch.set_num_threads(1)
    if not (kept := given.work / "summaries.json").exists():
        peer(SUMMARISER)
        began = time.process_time()
        made = list(map(summarised, articles(given)))
        kept.write_text(json.dumps({"texts": made, "seconds": time.process_time() - began}))
        peer.cache_clear()
    theirs, scorer = json.loads(kept.read_text()), RougeScorer(["rougeL"])
    rows = [{"": "transformers", "Seconds an article": f"{theirs['seconds'] / 10:.1f}"}]
    for name, suffix in (("The file", ".onnx"), ("In int8", ".int8.onnx")):
        file = seqfw.load(imported(given, SUMMARISER, suffix), threads=1)
        began = time.process_time()
        ours = [file.predict([article])[0]["text"] for article in articles(given)]
        pairs = list(zip(theirs["texts"], ours, strict=True))
        overlap = np.mean([scorer.score(*pair)["rougeL"].fmeasure for pair in pairs])
        rows.append(
            {
                "": name,
                "Seconds an article": f"{(time.process_time() - began) / 10:.1f}",
                "The same summary, of 10": sum(a == b for a, b in pairs),
                "ROUGE-L against transformers'": f"{100 * overlap:.1f}",
                "Size": measure.size(imported(given, SUMMARISER, suffix)),
            }
        )
        print(rows[-1], flush=True)
    measure.print_table("bart-large-cnn under its own generation config", rows)


def summary_time(given: argparse.Namespace) -> None:
    torch.set_num_threads(1)
    article, row = min(articles(given), key=len), {}
    full, small = (measure.stock_session(imported(given, SUMMARISER, suffix)) for suffix in (".onnx", ".int8.onnx"))
    peer(SUMMARISER)
    for name, side in {"The file": full, "In int8": small, "transformers": lambda texts: summarised(*texts)}.items():
        began = time.process_time()
        side([article])
        row[name] = f"{time.process_time() - began:.1f} s"
    measure.print_table("The shortest of those articles", [row])


def entailment(given: argparse.Namespace) -> None:
    with (given.data / "stsb" / "stsb-en-dev.csv").open(encoding="utf-8", newline="") as lines:
        pairs = [{"text": first, "text_pair": second} for first, second, _ in csv.reader(lines)][::50]
    ours = seqfw.load(imported(given, ENTAILMENT), threads=given.threads).predict(pairs)
    theirs = transformers.pipeline("text-classification", ENTAILMENT, device="cpu", top_k=None)(pairs)
    both = list(zip(ours, theirs, strict=True))
    gap = max(abs(answer["scores"][item["label"]] - item["score"]) for answer, items in both for item in items)
    same = sum(answer["label"] == items[0]["label"] for answer, items in both)
    row = {f"The same label, of {len(pairs)}": same, "The largest gap in a score": f"{gap:.0e}"}
    measure.print_table("bart-large-mnli against transformers", [row])


if __name__ == "__main__":
    sections = [agreement, speed, late_tokens, perplexity, multi30k, summaries, summary_time, entailment]
    measure.main(__doc__, sections, "transformers")
