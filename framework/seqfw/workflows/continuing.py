"""Builds a run that starts from what another has learnt. That run is only read."""

import dataclasses
import logging
import random
from collections.abc import Sequence
from pathlib import Path

from seqfw.data.source import Example
from seqfw.errors import SeqfwError
from seqfw.registry import Registry
from seqfw.spec import Spec, changes
from seqfw.tasks.origins import HELD_OUT, marked
from seqfw.tasks.task import example_key, group_key
from seqfw.training.building import Built, build_run
from seqfw.training.dataset import read_training_examples
from seqfw.training.folder import RunFolder
from seqfw.training.inheriting import check_same_inputs
from seqfw.training.migrating import spec_to_go_on_from
from seqfw.training.run import StoredRun

log = logging.getLogger(__name__)

_LEAST_REPLAYED = 1000


def build_from(
    start: Path,
    spec: Spec,
    train: Sequence[Path],
    dev: Sequence[Path],
    output: Path,
    registry: Registry,
    overwrite: bool,
) -> Built:
    if not train:
        raise SeqfwError("--from needs the data to learn next. Give it with --train FILE.")
    earlier = StoredRun(start, registry)
    earlier.require_trained()
    spec = spec_to_go_on_from(earlier, spec)
    _check_same_model(earlier, spec)

    new, learnt = read_training_examples(spec, train, registry, earlier.head.labels), earlier.training_examples()
    _check_same_inputs(earlier, spec, new[0])
    solved = spec.head.cls.is_solved(spec.head.options)
    if learnt is None:
        log.warning(
            f"The data of {start} has changed or gone, so the new run may forget what the new data does not show."
        )
    # A teacher's answers may be of another kind than true examples, and cannot then be learnt beside them.
    needed = {field.name for field in spec.task.fields if field.name in new[0]}
    learnt = learnt and [example for example in learnt if needed <= example.keys()]
    replayed, held = _replayed(spec, learnt or [], new, all_of_them=solved), []
    if learnt and not dev and not solved and len(needed) > len(earlier.head.inputs):
        held = _held_out(earlier, spec, new, learnt)
        groups = {group_key(spec.task, example) for example in held}
        new, replayed = (
            [item for item in part if group_key(spec.task, item) not in groups] for part in (new, replayed)
        )
        if held:
            dev = [RunFolder(output).keep_examples(marked(held, HELD_OUT))]
        else:  # a split would score examples that the earlier run has learnt
            spec = dataclasses.replace(spec, data=spec.data.model_copy(update={"dev_share": 0}))
    if replayed:
        log.info(f"{len(replayed):,} of the earlier examples are learnt again, so that they are not forgotten.")
    if replayed or held:
        train = [RunFolder(output).keep_examples(replayed + new)]
    # With all the examples at hand, a solver finds the best model anew, and has no use for the earlier weights.
    return build_run(spec, train, dev, output, registry, overwrite, None if solved and learnt else earlier)


def _replayed(spec: Spec, learnt: list[Example], new: list[Example], all_of_them: bool) -> list[Example]:
    """Where both have an input, the new example corrects the earlier one."""
    keys = {example_key(spec.task, example) for example in new}
    others = [example for example in learnt if example_key(spec.task, example) not in keys]
    count = len(others) if all_of_them else min(len(others), max(2 * len(new), _LEAST_REPLAYED))
    return [others[row] for row in sorted(random.Random(spec.train.seed).sample(range(len(others)), count))]


def _held_out(earlier: StoredRun, spec: Spec, new: list[Example], learnt: list[Example]) -> list[Example]:
    """Dev examples that the earlier run has not learnt: new ones, and some of its own held-out ones."""
    known, renewed = ({group_key(spec.task, example) for example in part} for part in (learnt, new))
    fresh = [example for example in new if group_key(spec.task, example) not in known]
    _, held = spec.task.split(fresh, spec.data, spec.train.seed)
    if not held or earlier.manifest.data["dev"] or earlier.manifest.held_out_used:
        return list(held)
    unseen = [example for example in earlier.dataset().dev if group_key(spec.task, example) not in renewed]
    return [*held, *random.Random(spec.train.seed).sample(unseen, min(len(unseen), 2 * len(held)))]


def _check_same_inputs(earlier: StoredRun, spec: Spec, example: Example) -> None:
    """Before the earlier examples are mixed in, as those decide whether an optional input is read."""
    optional = {field.name for field in spec.task.fields if field.optional}
    taken = [item.name for item in earlier.head.inputs]
    given = [
        name for name, field in spec.task.inputs.items() if (field in example if field in optional else name in taken)
    ]
    if optional & set(spec.task.inputs.values()):
        check_same_inputs(taken, given)


def _check_same_model(earlier: StoredRun, spec: Spec) -> None:
    """Rates such as dropout may change, as they decide no weight's shape or meaning."""
    for key, old, new in changes(earlier.spec.table(), spec.table()):
        if not key.startswith(("train.", "data.")) and not any(isinstance(value, float) for value in (old, new)):
            raise SeqfwError(
                f"{earlier.folder.path} is another model: its {key} is {old}, and the spec's is {new}. "
                f"Give {earlier.folder.spec} as the spec."
            )
