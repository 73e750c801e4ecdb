"""Trains a run folder, or resumes its training."""

import logging
import time
from collections.abc import Mapping
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Any

import tomlkit
import torch

from seqfw.errors import SeqfwError
from seqfw.registry import Registry
from seqfw.spec import changes, load_spec
from seqfw.spec.effects import check_effects
from seqfw.system import files
from seqfw.system.cache import caching_in
from seqfw.system.hardware import release_freed_memory
from seqfw.system.logs import keeping_warnings
from seqfw.system.progress import progress
from seqfw.system.strict_json import json_value
from seqfw.tasks.origins import final_scores, origin_of
from seqfw.training.descent import Descent
from seqfw.training.devices import without_denormals
from seqfw.training.folder import RunFolder, write_json
from seqfw.training.learning import warn_if_nothing_learnt
from seqfw.training.migrating import edited_spec, store_migrated
from seqfw.training.replacement import check_edits, end_training, finish_switch
from seqfw.training.run import StoredRun
from seqfw.training.session import RunSession
from seqfw.training.workers import joined

log = logging.getLogger(__name__)


@without_denormals()
def train_run(path: Path, overrides: Mapping[str, Any], registry: Registry, device: torch.device) -> StoredRun:
    started = time.monotonic()
    RunFolder(path).read_manifest()
    with joined(device) as workers, ExitStack() as stack:
        if workers.chief:
            stack.enter_context(RunFolder(path).locked())
            finish_switch(path)
        folder = RunFolder(path, workers.agree(RunFolder(path).latest().place))
        stack.enter_context(caching_in(folder.cache))
        run = StoredRun(folder, registry, device)
        release_freed_memory()
        check_edits(folder)
        _adopt_spec(run, overrides)
        if workers.agree(run.manifest.status == "trained"):
            log.info(f"{path} is already trained.")
            if workers.chief:
                run.folder = end_training(folder)
            return run
        data = run.dataset()
        stack.enter_context(keeping_warnings(run.manifest.warnings))
        if workers.chief:
            store_migrated(run)
            run.manifest.status = "training"
            files.write(folder.spec, tomlkit.dumps(run.manifest.spec))
            folder.write_manifest(run.manifest)
        with progress("Training") if workers.chief else nullcontext(lambda share: None) as show:
            session = RunSession(run, data, workers, started, show, lambda session: Descent(session).run())
            scores = run.head.fit(session)
        if workers.chief:
            release_freed_memory()
            run.save_weights()
            if scores := final_scores(scores, data.dev, data.held_out):
                write_json(folder.evaluation, scores.json())
                run.manifest.metrics = json_value(scores.metrics)
                run.manifest.measured_against = origin_of(data.dev, data.held_out)
            warn_if_nothing_learnt(session, scores)
            run.manifest.status = "trained"
            folder.write_manifest(run.manifest)
            run.folder = end_training(folder)
        return run


def _adopt_spec(run: StoredRun, overrides: Mapping[str, Any]) -> None:
    """Takes edits of spec.toml and overrides, where they cannot contradict what is stored."""
    spec = load_spec(edited_spec(run), overrides, run.registry)
    fresh = run.manifest.status == "built"
    for key, old, new in changes(run.spec.table(), spec.table()):
        if not (fresh and key.startswith("train.") and key != "train.seed"):
            since = "was built" if fresh else "began to train"
            raise SeqfwError(
                f"The spec has changed since {run.folder.path} {since}: {key} was {old} and is now {new}. "
                "Undo that, or build a new run."
            )
    data = run.manifest.data
    check_effects(spec, overrides, learns=bool(data["train"]), has_dev=bool(data["dev"]))
    run.spec, run.manifest.spec = spec, spec.table()
