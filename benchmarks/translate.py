"""Translation: quality on Multi30k and Tatoeba, and speed beside eager PyTorch and CTranslate2."""

import argparse
import random
from pathlib import Path
from typing import Any

import numpy as np
import sacrebleu
import torch

import measure
import seqfw
from corpora import examples, multi30k, write_table
from seqfw.verification.agreement import is_tie

FIELDS = ("source", "target")


def ours(given: argparse.Namespace, recipe: str = "translate", minutes: float = 12) -> tuple[Path, measure.Cost]:
    files = [
        word
        for flag, part in (("--train", "train"), ("--dev", "val"))
        for path in multi30k(given.data, part)
        for word in (flag, path)
    ]
    return measure.trained(given, recipe, recipe, *files, "--set", f"train.minutes={minutes}")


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
    from ctranslate2.specs import TransformerSpec

    encoder, decoder, source = run.head.stack.encoder, run.head.decoder, run.head.stack.representation
    spec = TransformerSpec.from_config(
        (len(encoder.layers), len(decoder.layers)), decoder.options.heads, layernorm_embedding=True
    )
    del spec.decoder.layernorm_embedding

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
    del spec.encoder.layernorm_embedding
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


def speed(given: argparse.Namespace) -> None:
    import ctranslate2

    file, small = ours(given)[0], given.work / "translate-int8.onnx"
    if not small.exists():
        measure.seqfw_command("export", file.with_suffix(""), "-o", small, "--int8")
    run = seqfw.load(file.with_suffix(""), threads=1)
    test = examples(multi30k(given.data, "test_2016_flickr"), FIELDS)
    texts, references = ([item[name] for item in test] for name in FIELDS)
    tokens = run.head.stack.tokenize(texts)
    rows = zip(texts, run.head.stack.representation.lookup(tokens.keys).tolist(), tokens.lengths, strict=True)
    pieces = {text: [str(index or "<unk>") for index in row[:length]] for text, row, length in rows}
    ctranslate2_twin(run, given.work / "ctranslate2")

    def peer(kind: str) -> Any:
        """It is given its sources in pieces, which costs it nothing."""
        translator = ctranslate2.Translator(str(given.work / "ctranslate2"), compute_type=kind, intra_threads=1)
        strings = run.head.vocabulary.strings
        return lambda batch: [
            "".join(strings[int(piece)] for piece in result.hypotheses[0]).strip()
            for result in translator.translate_batch([pieces[text] for text in batch], beam_size=4, max_batch_size=32)
        ]

    def joined(session: Any) -> Any:
        return lambda batch: ["".join(row) for row in session(batch)[0]]

    sides = {
        "The file": joined(measure.stock_session(file)),
        "CTranslate2": peer("float32"),
        "The file, int8": joined(measure.stock_session(small)),
        "CTranslate2, int8": peer("int8"),
        "Eager PyTorch": lambda batch: [answer["text"] for answer in run.predict(batch)],
    }
    table = [{"": name} for name in sides]
    order = np.argsort([len(text) for text in texts]).reshape(-1, 25)
    for row, side in zip(table[:4], sides.values(), strict=False):
        made = [text for batch in order for text in side([texts[index] for index in batch])]
        row["BLEU"] = f"{sacrebleu.corpus_bleu(made, [[references[index] for index in order.flat]]).score:.1f}"
    for batch in (1, 32):
        for row, seconds in zip(table, measure.latencies(sides, texts[:64], batch, rounds=3).values(), strict=True):
            row[f"Batch {batch}"] = f"{seconds * 1e3:.1f} ms"
    table[0]["Size"], table[2]["Size"] = measure.size(file), measure.size(small)
    measure.print_table("Beam 4, time a sentence", table)


if __name__ == "__main__":
    measure.main(__doc__, [quality, agreement, tatoeba, speed], "ctranslate2", "sacrebleu")
