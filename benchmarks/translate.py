"""Translation: quality on Multi30k and Tatoeba, and speed beside CTranslate2."""

import argparse
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import sacrebleu
import torch

import measure
import seqfw
from corpora import examples, multi30k, write_table
from seqfw.verification.agreement import is_tie

FIELDS = ("source", "target")
BUDGET = "train.epochs=14"
RECIPES = ("translate", "translate-transformer")

Side = Callable[[Sequence[str]], list[str]]


def data_flags(given: argparse.Namespace) -> list[Any]:
    return [
        word
        for flag, part in (("--train", "train"), ("--dev", "val"))
        for path in multi30k(given.data, part)
        for word in (flag, path)
    ]


def trained_run(given: argparse.Namespace, recipe: str) -> Path:
    return measure.trained_run(given, recipe, recipe, *data_flags(given), "--set", BUDGET)[0]


def ours(given: argparse.Namespace, recipe: str = "translate", budget: str = BUDGET) -> tuple[Path, measure.Cost]:
    return measure.trained(given, recipe, recipe, *data_flags(given), "--set", budget)


def quality(given: argparse.Namespace) -> None:
    file, cost = ours(given)
    scores = seqfw.evaluate(file, multi30k(given.data, "test_2016_flickr"))
    row = {"BLEU": f"{scores['bleu']:.1f}", "chrF": f"{scores['chrf']:.1f}", "Build and train": cost}
    measure.print_table("Multi30k, German to English", [row | {"File": measure.size(file)}])


def agreement(given: argparse.Namespace) -> None:
    file = ours(given)[0]
    rows = [{"text": item["source"]} for item in examples(multi30k(given.data, "test_2016_flickr"), FIELDS)]
    run = seqfw.load(file.with_suffix(""))
    answers = zip(rows, run.predict(rows), seqfw.load(file).predict(rows), strict=True)
    ties = [is_tie(run, row, {}, a, b) for row, a, b in answers if a["text"] != b["text"]]
    measure.print_table("Run against file", [{"Sentences": len(rows), "Different": len(ties), "Ties": sum(ties)}])


def tatoeba(given: argparse.Namespace) -> None:
    pairs = [(item["target"], item["source"]) for item in examples(given.data / "tatoeba_cmn_eng" / "cmn.txt", FIELDS)]
    held = set(random.Random(0).sample(sorted(dict(pairs)), 1000))
    train, test = (
        write_table(given.work / f"tatoeba-{part}.csv", FIELDS, [pair for pair in pairs if (pair[0] in held) == part])
        for part in (False, True)
    )
    file, _ = measure.trained(given, "tatoeba", "translate", "--train", train, "--set", "train.minutes=4")
    [answer] = seqfw.load(file).predict(["我喜欢猫"])
    row = {"BLEU": f"{seqfw.evaluate(file, test)['bleu']:.1f}", "我喜欢猫": answer["text"]}
    measure.print_table("Tatoeba, Chinese to English, after 4 minutes", [row])


def ctranslate2_twin(run: Any, folder: Path) -> None:
    """Writes the run's own weights as a CTranslate2 model, so that both sides search alike."""
    from ctranslate2.specs import TransformerDecoderSpec, TransformerEncoderSpec, TransformerSpec

    encoder, decoder, source = run.head.stack.encoder, run.head.decoder, run.head.stack.representation
    spec = TransformerSpec(
        TransformerEncoderSpec(len(encoder.layers), encoder.options.heads),
        TransformerDecoderSpec(len(decoder.layers), decoder.options.heads),
    )

    def norm(theirs: Any, module: Any) -> None:
        theirs.gamma, theirs.beta = module.weight.numpy(), module.bias.numpy()

    def block(theirs: Any, linears: list[Any], own_norm: Any, *own_linears: Any) -> None:
        norm(theirs.layer_norm, own_norm)
        for linear, mine in zip(linears, own_linears, strict=True):
            linear.weight, linear.bias = mine.weight.numpy(), mine.bias.numpy()

    run.head.requires_grad_(False)
    for theirs, mine in ((spec.encoder, encoder), (spec.decoder, decoder)):
        norm(theirs.layer_norm, mine.norm)
        theirs.position_encodings.encodings = mine.positions(torch.arange(512)).numpy()
        for depth, (layer, own) in enumerate(zip(theirs.layer, mine.layers, strict=True)):
            attention, ffn = layer.self_attention, layer.ffn
            block(attention, attention.linear, own.attention_norm, own.attention.input, own.attention.output)
            block(ffn, [ffn.linear_0, ffn.linear_1], own.output_norm, own.feed_forward.up, own.feed_forward.down)
            if mine is decoder:
                linears = own.crossing.query, mine.sources[depth], own.crossing.output
                block(layer.attention, layer.attention.linear, own.crossing_norm, *linears)
    spec.encoder.scale_embeddings = False
    spec.encoder.embeddings[0].weight = encoder.input_norm(source.table.weight).numpy()
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = decoder.table.numpy()
    spec.decoder.projection.bias = (decoder.bias + run.head.vocabulary.forbidden).numpy()
    spec.register_source_vocabulary(["<unk>", *map(str, range(1, source.lookup.size))])
    spec.register_target_vocabulary(["<unk>", "</s>", *map(str, range(2, run.head.vocabulary.size))])
    spec.config.decoder_start_token = spec.config.bos_token = "</s>"
    spec.validate()
    spec.optimize()
    folder.mkdir(exist_ok=True)
    spec.save(str(folder))


def peer(run: Any, folder: Path, kind: str, texts: Sequence[str]) -> Side:
    """CTranslate2, with the run's weights and its width of beam. It is given `texts` in pieces, at no cost to it."""
    import ctranslate2

    tokens = run.head.stack.tokenize(texts)
    rows = zip(texts, run.head.stack.representation.lookup(tokens.keys).tolist(), tokens.lengths, strict=True)
    pieces = {text: [str(index or "<unk>") for index in row[:length]] for text, row, length in rows}
    ctranslate2_twin(run, folder)
    translator = ctranslate2.Translator(str(folder), compute_type=kind, intra_threads=1)
    strings, beam_size = run.head.vocabulary.strings, run.head.search.options.beam_size
    return lambda batch: [
        "".join(strings[int(piece)] for piece in result.hypotheses[0]).strip()
        for result in translator.translate_batch([pieces[text] for text in batch], beam_size=beam_size)
    ]


def compare(given: argparse.Namespace, file: Path, kind: str) -> None:
    """The file beside CTranslate2 with the same weights, and beside it with the textbook model and a beam of 4."""
    test = examples(multi30k(given.data, "test_2016_flickr"), FIELDS)
    texts, session = [item["source"] for item in test], measure.stock_session(file)
    sides: dict[str, Side] = {f"The file, {measure.size(file)}": lambda batch: list(map("".join, session(batch)[0]))}
    for recipe in RECIPES:
        run = seqfw.load(trained_run(given, recipe), threads=1)
        sides[f"CTranslate2 with `{recipe}`"] = peer(run, given.work / f"{recipe}-ctranslate2", kind, texts)

    test = sorted(test, key=lambda item: len(item["source"]))
    sources, references = ([item[name] for item in test] for name in FIELDS)
    table = []
    for name, side in sides.items():
        made = [text for first in range(0, len(sources), 32) for text in side(sources[first : first + 32])]
        bleu, words = sacrebleu.corpus_bleu(made, [references]).score, len(" ".join(made).split()) / len(made)
        table.append({"": name, "BLEU": f"{bleu:.1f}", "Words an answer": f"{words:.1f}"})
    for batch in (1, 32):
        times = list(measure.latencies(sides, texts[:128], batch, rounds=3, clock=time.process_time).values())
        for row, seconds in zip(table, times, strict=True):
            row[f"Batch {batch}"] = f"{seconds * 1e3:.2f} ms, {seconds / times[0]:.2f}×"
    measure.print_table(f"A sentence's time in {kind}, and its ratio to the file's", table)


def speed(given: argparse.Namespace) -> None:
    compare(given, ours(given)[0], "float32")


def int8(given: argparse.Namespace) -> None:
    if not (small := given.work / "translate-int8.onnx").exists():
        measure.seqfw_command("export", trained_run(given, "translate"), "-o", small, "--int8")
    compare(given, small, "int8")


if __name__ == "__main__":
    measure.main(__doc__, [quality, agreement, tatoeba, speed, int8], "ctranslate2", "sacrebleu")
