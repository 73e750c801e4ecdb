"""Each pair of built-ins either exports and agrees, or is refused by `build` with the reason."""

from itertools import combinations, product

import pytest

import seqfw
import toys
from seqfw import SeqfwError
from seqfw.registry import Registry

KINDS = ("head", "representation", "encoder", "cell", "decoder")
NAMES = {kind: [entry.name for entry in Registry().entries(kind) if entry.package == "seqfw"] for kind in KINDS}
NAMES["head"].remove("classify-few")  # its parts are not free to choose
PER_TEXT = {"bow", "tfidf"}
WHOLE_TEXT = {"classify", "multilabel", "regress", "embed"}
# The decoders that each head accepts, and whether it has a representation and an encoder.
HEADS = {
    "classify": ([None], True, True),
    "multilabel": ([None], True, True),
    "regress": ([None], True, True),
    "embed": ([None], True, True),
    "tag": (["softmax", "constrained", "crf"], True, True),
    "intent": (["softmax", "constrained", "crf"], True, True),
    "translate": (["recurrent", "transformer"], True, True),
    "qa": (["span"], True, True),
    "lm": (["recurrent", "transformer", "ngram"], False, False),
    "forecast": ([None], False, True),
    "vectors": ([None], False, False),
}
HEADS = {head: parts for head, parts in HEADS.items() if head not in toys.MISSING_HEADS}
SMALL = {
    "embedding": {"dim": 8},
    "char-cnn": {"dim": 8},
    "cnn": {"filters": 4},
    "recurrent": {"hidden": 8},
    "transformer": {"dim": 8, "heads": 2, "layers": 1, "feed_forward": 8},
}


def fitting():
    for head, (decoders, represented, encoded) in HEADS.items():
        representations = NAMES["representation"] if represented else [None]
        for representation, encoder, decoder in product(representations, [*NAMES["encoder"], None], decoders):
            per_text = representation in PER_TEXT
            fits = head in WHOLE_TEXT and not encoder if per_text else bool(encoder) == encoded
            for cell in (NAMES["cell"] if "recurrent" in (encoder, decoder) else [None]) * fits:
                yield head, representation, encoder, cell, decoder


def pairs(model):
    return set(combinations([(kind, name) for kind, name in zip(KINDS, model, strict=True) if name], 2))


def covering():
    """Takes the model with the most new pairs, until none is left."""
    models, chosen = list(fitting()), [("vectors", None, None, None, None)]
    left = set().union(*map(pairs, models))
    while left:
        chosen.append(max(models, key=lambda model: len(pairs(model) & left)))
        left -= pairs(chosen[-1])
    return chosen


def misfits():
    """A model for each pair that no fitting one has."""
    covered = set().union(*map(pairs, fitting()))
    for pair in pairs_of_names():
        if pair not in covered:
            chosen = dict(pair)
            takers = [head for head, (decoders, *_) in HEADS.items() if chosen.get("decoder") in decoders]
            chosen.setdefault("head", takers[0])
            if "cell" in chosen and chosen.setdefault("encoder", "recurrent") != "recurrent":
                continue  # these meet in a translator, whose decoder has the cell
            yield tuple(chosen.get(kind) for kind in KINDS)


def pairs_of_names():
    for a, b in combinations(KINDS, 2):
        yield from (((a, first), (b, second)) for first, second in product(NAMES[a], NAMES[b]))


def spec_of(model, request):
    head, representation, encoder, cell, decoder = model

    def part(name):
        return {"type": name, **SMALL.get(name, {}), **({"cell": cell} if cell and name == "recurrent" else {})}

    spec = {"head": {"type": head}, "train": {"epochs": 1, "precision": "fp32"}}
    if representation:
        spec["representation"] = part(representation)
    if representation == "contextual":
        spec["representation"]["forward"] = str(request.getfixturevalue("language_models") / "forward" / "run")
    if representation in ("pretrained", "pieces"):
        spec["representation"]["model"] = str(request.getfixturevalue("checkpoints") / "plain")
    if encoder:
        spec["encoder"] = part(encoder)
    if decoder:
        spec["head"]["decoder"] = part(decoder)
    if head in ("translate", "lm"):
        spec["head"]["max_length"] = 6
    return spec


def label(model):
    return "-".join(filter(None, model))


def test_the_table_of_heads_is_whole():
    assert sorted(HEADS) == NAMES["head"]
    assert {name for decoders, *_ in HEADS.values() for name in decoders} == {*NAMES["decoder"], None}


@pytest.mark.slow
@pytest.mark.parametrize("model", covering(), ids=label)
def test_parts_that_fit_export_and_agree(tmp_path, request, model):
    run = toys.train(tmp_path, spec_of(model, request), toys.data_for(model[0], tmp_path))
    file, inputs = seqfw.export(run, tmp_path / "model.onnx"), toys.inputs_for(model[0])
    toys.assert_same_answers(toys.load(file).predict(inputs), toys.load(run).predict(inputs))


def reason_against(model):
    head, representation, encoder, _, decoder = model
    decoders, represented, encoded = HEADS[head]
    if encoder and not encoded:
        return "^encoder: .* no such table"
    if representation and head == "lm":  # it has the table, for a pretrained generator
        return "has its own vectors"
    if representation and not represented:
        return "^representation: .* no such table"
    if decoder and decoder not in decoders:
        return "^head.decoder: there is no such key" if decoders == [None] else "does not fit|cannot read a source"
    return "for a whole text"


@pytest.mark.parametrize("model", sorted(set(misfits()), key=label), ids=label)
def test_parts_that_do_not_fit_are_refused_with_the_reason(tmp_path, request, once, model):
    [data] = once(f"{model[0]}-data", lambda folder: toys.data_for(model[0], folder)).iterdir()
    with pytest.raises(SeqfwError, match=reason_against(model)):
        toys.build(tmp_path, spec_of(model, request), data)
