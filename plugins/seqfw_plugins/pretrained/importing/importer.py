"""Chooses a recipe for a checkpoint, builds it with no data, checks it, and exports it."""

import gc
import logging
from collections.abc import Mapping, Sequence, Sized
from os import PathLike
from pathlib import Path
from typing import Any

import seqfw
from seqfw import SeqfwError, plugin
from seqfw.data import Source
from seqfw.exporting import check_size
from seqfw.interfaces import Run
from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint
from seqfw_plugins.pretrained.checkpoint.generation import generation_config, with_generation_config
from seqfw_plugins.pretrained.checkpoint.repository import open_repository
from seqfw_plugins.pretrained.importing.comparison import compare

log = logging.getLogger("seqfw.import")

StrPath = str | PathLike[str]

_SMALLEST_WINDOW = 16
_MANY_WEIGHTS = 100_000_000


def import_checkpoint(
    name: str,
    output: Path,
    *,
    recipe: StrPath | None,
    revision: str | None,
    overrides: Mapping[str, Any],
    int8: bool,
    overwrite: bool,
    plugins: Sequence[StrPath],
    dev: Any = (),
    trim_vocabulary: Any = (),
) -> dict[str, Any]:
    """Returns facts for the user. Nothing is left at `output` unless every check has passed.

    `dev` and `trim_vocabulary` are data in any form that `export` takes.
    """
    to_file = output.suffix.lower() == ".onnx"
    trims = _is_given(trim_vocabulary)
    if (int8 or trims) and not to_file:
        option = "--int8" if int8 else "--trim-vocabulary"
        raise SeqfwError(f"{option} is for a file, and {output} would be a run. End the name in .onnx.")
    if _is_given(dev) and not (int8 or trims):
        raise SeqfwError("--dev scores an int8 file, or a trimmed one. Add --int8, or leave it out.")
    _check_texts(trim_vocabulary)
    if taken := overrides.keys() & {"representation.model", "representation.revision"}:
        raise SeqfwError(f"--set {taken.pop()}: import takes the checkpoint as its argument, and --revision.")
    ignore_keys = overrides.get("representation.ignore_keys", [])
    if not isinstance(ignore_keys, list | tuple):
        raise SeqfwError(f'representation.ignore_keys takes a list, such as ["{ignore_keys}"].')
    checkpoint = Checkpoint(open_repository(name, revision, ignore_keys), plugin.Registry(plugins))
    if to_file:
        plugin.check_output(output, [checkpoint.repository.folder, recipe, *plugins])
        check_size(checkpoint.name, _count_weights(checkpoint, trims) * (1 if int8 else 4), int8)
    spec = recipe or _recipe_for(checkpoint)
    settings = _settings_for(checkpoint) | dict(overrides)
    if checkpoint.generates:
        config = generation_config(checkpoint.repository, checkpoint.outline.vocabulary)
        settings = with_generation_config(config, checkpoint.architecture.has_encoder, settings)
    if checkpoint.task == "tag" and not recipe and not any(key.startswith("tokenizer") for key in overrides):
        settings.setdefault("representation.unit", "word")

    with plugin.scratch_beside(output) as scratch:
        with plugin.progress("Reading the checkpoint"):
            draft = seqfw.build(spec, output=scratch, overrides=settings, plugins=plugins)
        _free_copies(checkpoint)
        facts = _check(checkpoint, draft, plugins)
        _free_copies(checkpoint)
        if to_file:
            seqfw.export(draft, output, int8=int8, trim_vocabulary=trim_vocabulary, dev=dev, plugins=plugins)
            if trims:
                facts |= seqfw.load(output, device="cpu", threads=1).description.trimming
            return {"file": output, "bytes": output.stat().st_size, **facts}
        if output.exists():  # `build` knows what may be replaced
            seqfw.build(spec, output=output, overrides=settings, overwrite=overwrite, plugins=plugins)
        else:
            draft.rename(output)
    return {"run": output, **facts}


def _count_weights(checkpoint: Checkpoint, trims: bool = False) -> int:
    """From the config alone, so before they are downloaded. Tables that are to be trimmed do not count."""
    trimmed = ("words.", "scorer.") if trims else ()
    return sum(part.numel() for name, part in checkpoint.outline.named_parameters() if not name.startswith(trimmed))


def _free_copies(checkpoint: Checkpoint) -> None:
    """A step's copy of the model lives on in cycles. Collecting those takes too long to repay it for a small one."""
    if _count_weights(checkpoint) > _MANY_WEIGHTS:
        gc.collect()


def _is_given(data: Any) -> bool:
    return not isinstance(data, Sized) or len(data) > 0


def _check_texts(data: Any) -> None:
    """Before the download. `export` reads them, and may find more that is wrong."""
    for name in data if isinstance(data, list | tuple) else [data]:
        if isinstance(name, str | PathLike) and Path(name).is_file():
            source = Source([Path(name)], "latin-1")  # which decodes anything
            if not source.is_binary() and not source.sample():
                raise SeqfwError(f"{name} is empty. Give --trim-vocabulary texts like those that the model will meet.")


def _recipe_for(checkpoint: Checkpoint) -> str:
    if heads := [file for file in ("model_head.pkl", "config_setfit.json") if checkpoint.repository.has(file)]:
        raise SeqfwError(
            f"{checkpoint.name} is a SetFit classifier ({heads[0]}). Its head is a pickle, which can run code when it "
            "is read. For its encoder alone, add --as embed. To learn the labels again, run: "
            f"seqfw train classify-few --train FILE --set representation.model={checkpoint.name}"
        )
    if checkpoint.task:
        return f"seqfw:{checkpoint.task}-pretrained"
    if not checkpoint.has_pooling:
        log.warning(
            f"{checkpoint.name} has no head that seqfw takes, and no sentence-transformers modules. Its vector will be "
            "the mean of its states, which serves search poorly unless it was trained for that. To fine-tune it, "
            f"run: seqfw train RECIPE --train FILE --set representation.model={checkpoint.name}"
        )
    return "seqfw:embed"


def _settings_for(checkpoint: Checkpoint) -> dict[str, Any]:
    settings: dict[str, Any] = {
        "representation.model": checkpoint.name,
        "representation.revision": checkpoint.repository.commit or "none",
    }
    if not checkpoint.generates:  # a text that the checkpoint can read at once then gets the checkpoint's own answer
        settings["representation.window"] = max(checkpoint.max_length, _SMALLEST_WINDOW)
    takes_pairs = checkpoint.cross_encoder or "entailment" in map(str.lower, checkpoint.labels)
    if checkpoint.task in ("classify", "multilabel") and takes_pairs:
        settings["data.text_pair"] = "text_pair"
    return settings


def _check(checkpoint: Checkpoint, folder: Path, plugins: Sequence[StrPath]) -> dict[str, Any]:
    run = seqfw.load(folder, device="cpu", plugins=plugins)
    assert isinstance(run, Run)
    description = run.description
    facts = {
        "family": checkpoint.family,
        "head": description.head,
        "inputs": ", ".join(item.name for item in description.inputs),
    }
    if checkpoint.repository.commit:
        facts["revision"] = checkpoint.repository.commit
    listed = checkpoint.sentence_config.prompts if checkpoint.has_pooling else {}
    if prompts := [name for name, text in listed.items() if text]:
        facts["its prompts"] = f"{', '.join(prompts)} (choose one with --set representation.prompt_name=NAME)"
    if description.head == "tag":
        # Of this copy alone: the checkpoint has no rules to compare with.
        run.head.rules = None  # type: ignore[assignment]
    if description.head == "translate":
        run.head.by_sentence = None  # type: ignore[assignment]  # transformers reads a text whole
    return facts | {"compared with transformers": compare(checkpoint, run)}
