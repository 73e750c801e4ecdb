"""`--trim-vocabulary`: cuts a run's vocabulary down to what texts like some given ones need, and judges the result."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor, nn

from seqfw.data.splits import text_key
from seqfw.errors import SeqfwError
from seqfw.prediction.answers import UNKNOWN_SCRIPT, Row
from seqfw.prediction.description import Input
from seqfw.prediction.queries import read_queries
from seqfw.system.progress import progress
from seqfw.tensors.unicode import CodePointTable
from seqfw.training.run import StoredRun
from seqfw.verification.agreement import short_settings
from seqfw.verification.compression import dev_examples
from seqfw.verification.trimming import check_language, check_trimming

_FEWEST_TEXTS = 10
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.2, 200
_REHEARSED, _WRITTEN = 64, 24
"""The texts that a generator answers to show what it writes, and the tokens of each answer."""
_SAMPLES = 16
_LONGEST = 500
"""Of a text that the model answers, in characters."""
_TABLE_SIZE = 0x40000


class Trimmed(Protocol):
    """The numbers of pieces, the scripts that are kept, and three kinds of letters, as code points."""

    before: int
    after: int
    scripts: Sequence[str]
    lost: Sequence[int]
    """It can no longer read these."""
    thinned: Sequence[int]
    """It can still spell a word in these, but has too few pieces for a text."""
    whole: Sequence[int]


@runtime_checkable
class TrimsVocabulary(Protocol):
    """A module of a model, with a vocabulary that is larger than most users need."""

    def word_pieces(self, texts: Sequence[str]) -> Counter[Hashable]:
        """How often the texts use each piece that has letters."""

    def trim_vocabulary(self, texts: Sequence[str], rehearse: Callable[[], object]) -> Trimmed:
        """Keeps what texts like these need. `rehearse` runs the whole model on some of them."""


def trim_run(
    run: StoredRun, reopen: Callable[[], StoredRun], paths: Sequence[Path], dev: Sequence[Path]
) -> dict[str, Any]:
    """Changes `run` in memory alone. A copy that is trimmed without some of the texts is judged on those first."""
    if not _parts(run):
        raise SeqfwError(
            f"{run.folder.path} has no vocabulary to trim: no part of it keeps a checkpoint's whole table of pieces. "
            "Export it without --trim-vocabulary."
        )
    rows, groups = _read(run, paths)
    count = min(int(_HELD_OUT_SHARE * len(rows)), _MOST_HELD_OUT)
    held, rest = ([text for group in some for text in group] for some in (groups[:count], groups[count:]))
    examples = dev_examples(run, dev)
    check_language(run, _parts(run)[0].word_pieces, rest, held, examples, paths[0])

    with progress(f"Trying a trimmed vocabulary on {count:,} texts that are held out"):
        trial = reopen()
        _trim(trial, rest, rows[count:])
        facts = check_trimming(run, trial, rows[:count], short_settings(run, _WRITTEN), examples)
    del trial
    with progress("Trimming the vocabulary"):
        parts = _trim(run, rest + held, rows[count:])
    run.head.script_check = ScriptCheck(parts)
    run.head.register_forward_hook(lambda head, texts, outputs: outputs | {UNKNOWN_SCRIPT: head.script_check(texts)})
    run.default_samples(rows[: min(count, _SAMPLES)])  # so that the file is verified, and int8 judged, in this language
    scripts = list(dict.fromkeys(script for part in parts for script in part.scripts))
    sizes = {"pieces before trimming": sum(p.before for p in parts), "pieces kept": sum(p.after for p in parts)}
    facts = sizes | {"scripts kept": ", ".join(scripts)} | facts
    run.description = dataclasses.replace(run.description, trimming=facts)
    return facts


class ScriptCheck(nn.Module):
    """[batch] 1 where an input has a letter that is lost, or has more thinned letters than whole ones."""

    def __init__(self, parts: Sequence[Trimmed]) -> None:
        super().__init__()
        lost, balance = np.zeros((2, _TABLE_SIZE), np.int32)
        for part in parts:
            lost[part.lost] = 1
            balance[part.whole] -= 1
            balance[part.thinned] += 1
        self.table = CodePointTable(CodePointTable.paged(lost=lost, balance=balance))

    def forward(self, texts: Sequence[Tensor]) -> Tensor:
        sums = [column.long().sum(1) for text in texts for column in self.table(text, "lost", "balance")]
        return torch.stack(sums, 1).clamp(0, 1).sum(1).clamp(max=1)


def _parts(run: StoredRun) -> list[TrimsVocabulary]:
    return [module for module in run.head.modules() if isinstance(module, TrimsVocabulary)]


def _trim(run: StoredRun, texts: list[str], rows: list[Row]) -> list[Trimmed]:
    rehearse = partial(run.answer, rows[:_REHEARSED], short_settings(run, _WRITTEN))
    return [part.trim_vocabulary(texts, rehearse) for part in _parts(run)]


def _read(run: StoredRun, paths: Sequence[Path]) -> tuple[list[Row], list[list[str]]]:
    """The distinct inputs, shuffled and cut short; and for each, all its row's texts, such as a translation."""
    names = [item.name for item in run.description.inputs]
    columns = [run.spec.data.columns.get(f.name, f.name) for f in run.spec.task.fields if f.kind == "text"]
    found: dict[int, list[str]] = {}
    for path in paths:
        model = run.description
        if len(names) > 1 and path.suffix in ("", ".txt"):  # single texts serve a model of pairs too
            model = dataclasses.replace(model, inputs=(Input("text"),), fields={"text": "text"}, spec={})
        for query in read_queries(path, model, run.registry):
            texts = [query.inputs.get(item.name) for item in model.inputs] + list(map(query.cells.get, columns))
            if filled := list(dict.fromkeys(text for text in texts if isinstance(text, str) and text.strip())):
                found[text_key(filled)] = filled
    if len(found) < _FEWEST_TEXTS:
        raise SeqfwError(
            f"{paths[0]} holds {len(found) or 'no'} different texts, and trimming needs {_FEWEST_TEXTS} or more. "
            "Give some thousands that are like those that the model will meet, one on each line."
        )
    groups = [found[key] for key in sorted(found)]
    limit = min(_LONGEST, run.description.max_characters)
    rows = [{name: text[:limit] for name, text in zip(names, group * len(names), strict=False)} for group in groups]
    return rows, groups
