"""What only training needs of an older run: its spec and its checkpoint, and to write it in today's format."""

import logging
from typing import Any

from seqfw.migrations.runs import migrate_parts
from seqfw.prediction.description import FORMAT
from seqfw.spec import Spec, load_spec
from seqfw.spec.files import read_spec
from seqfw.training import storage
from seqfw.training.run import StoredRun

log = logging.getLogger(__name__)


def edited_spec(run: StoredRun) -> dict[str, Any]:
    """Its spec.toml, which the user may have changed."""
    table, _ = read_spec(run.folder.spec, run.registry)
    if run.manifest.format < FORMAT:
        _migrate(run, table, {})
    return table


def spec_to_go_on_from(run: StoredRun, spec: Spec) -> Spec:
    """An older run may hold a model that has another name now."""
    if run.manifest.format == FORMAT:
        return spec
    table = spec.table()
    _migrate(run, table, {})
    return load_spec(table, {}, spec.head.registry)


def store_migrated(run: StoredRun) -> None:
    """Training adds to a run's files, so older ones are replaced first. The caller then writes the manifest."""
    if run.manifest.format == FORMAT:
        return
    if checkpoint := run.folder.read_checkpoint():
        names = set(checkpoint["weights"])
        _migrate(run, run.folder.read_manifest().spec, checkpoint["weights"])
        stepper = checkpoint["state"].get("stepper")
        if stepper:  # other rows may be held out now, and the carried state would not fit the batches
            stepper["carried"] = {}
        if stepper and names != set(checkpoint["weights"]):
            # The optimizer knows weights by their order, which may have changed with their names.
            stepper["optimizer"] = {"adam": {}, "muon": {}}
            log.info("An earlier release began this training. The weights go on, and the optimizer starts anew.")
        storage.save(run.folder.checkpoint, checkpoint)
    storage.save(run.folder.weights, run.head.state_dict())
    storage.save(run.folder.fitted, run.fitted.values)
    run.manifest.format = FORMAT


def _migrate(run: StoredRun, spec: dict[str, Any], weights: dict[str, Any]) -> None:
    migrate_parts(spec, run.manifest.plugins, storage.load(run.folder.fitted), weights, run.registry.migrations)
