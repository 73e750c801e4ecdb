"""Brings pretrained models of formats 1 and 2 up to date."""

import torch
from torch import Tensor

from seqfw.layers import CodePointTable
from seqfw.migrations import OldRun
from seqfw_plugins.pretrained.tokenizer.mapping import CUT, mapping
from seqfw_plugins.pretrained.tokenizer.reading import pipeline
from seqfw_plugins.pretrained.tokenizer.stream import GAP, Stored
from seqfw_plugins.pretrained.tokenizer.template import bert_template

_TABLE_SIZE = 0x20000
"""In format 1, each later code point was a word of its own."""
_SPACE, _LETTER = 0, 1


def migrate(run: OldRun) -> None:
    run.add_fitted("pretrained", {"sentence modules": {}})
    for part in run.parts("pretrained"):
        tokenizer = f"{part.place}.wordpiece"
        run.fitted.setdefault(f"{tokenizer}/prompt", "")
        if shape := run.fitted.pop(f"{part.place}/shape", None):  # format 1
            table, vocabulary = run.fitted.pop(f"{tokenizer}/table"), run.fitted.pop(f"{tokenizer}/vocabulary")
            run.fitted[f"{tokenizer}/pipeline"] = _pipeline(table, vocabulary)
            run.fitted[f"{part.place}/encoder"] = _encoder(shape)
        run.rename_weights(r"\.bert(\..*)\.(query|key|value|output)\.", r".encoder\1.attention.\2.")
        run.rename_weights(r"\.bert(\..*)\.(up|down)\.", r".encoder\1.feed_forward.\2.")
        run.rename_weights(r"\.bert\.", ".encoder.")
    if run.parts("generator"):
        run.fitted.setdefault("head/cleans up", False)
        run.fitted.setdefault("head/generation", {"constraints": {}, "pools": False})


def _encoder(shape: Stored) -> Stored:
    """Format 1 holds a BERT or a DistilBERT, and describes it in words of its own."""
    config = {"vocab_size": shape["words"], "max_position_embeddings": shape["positions"]}
    if shape["segments"]:
        family, sizes = "bert", ("hidden_size", "num_attention_heads", "num_hidden_layers", "intermediate_size")
        config |= {"type_vocab_size": shape["segments"], "layer_norm_eps": shape["epsilon"]}
    else:
        family, sizes = "distilbert", ("dim", "n_heads", "n_layers", "hidden_dim")
    config |= zip(sizes, (shape[key] for key in ("dim", "heads", "layers", "feed_forward")), strict=True)
    head = "SequenceClassification" if shape["pooler"] else None
    return {"family": family, "package": "seqfw", "config": config, "head": head, "takes_last_piece": True}


def _pipeline(table: dict[str, Tensor], vocabulary: Stored) -> Stored:
    """`table` normalises each code point into `size` others, and says which `kind` each of those is."""
    points = torch.arange(_TABLE_SIZE)
    kinds, sizes, change, second, third = CodePointTable(table)(points, "kind", "size", "first", "second", "third")
    parts = torch.stack([points + change, second, third], 1).tolist()
    splitting = {
        point: CUT if kind == _SPACE else CUT + chr(point) + CUT
        for point, kind in enumerate(kinds.tolist())
        if kind != _LETTER and not 0xD800 <= point < 0xE000
    }
    forms = dict(splitting)
    for point in ((sizes != 1) | (change != 0)).nonzero().flatten().tolist():
        normal = parts[point][: sizes[point]]
        forms[point] = "".join(
            CUT + chr(part) + CUT if part >= _TABLE_SIZE else splitting.get(part, chr(part)) for part in normal
        )
    special = vocabulary["special"]
    pieces = {name: vocabulary[name] for name in ("keys", "ids", "longest")}
    model = {"kind": "wordpiece", "pieces": pieces, "limit": vocabulary["limit"], "unknown": special["unk"]}
    step = mapping(forms, isolated=slice(_TABLE_SIZE, GAP))
    return pipeline([step], model, bert_template(special["cls"], special["sep"])) | {"spelling keys": True}
