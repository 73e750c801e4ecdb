"""Reads texts with no labels, for a command that takes `[data]` keys in place of the flags of `predict`."""

from pathlib import Path

from seqfw.data.options import DataOptions
from seqfw.errors import SeqfwError
from seqfw.prediction.description import Description
from seqfw.prediction.inputs import Inputs, read_inputs
from seqfw.tasks.task import Task


def read_unlabelled(path: Path, options: DataOptions, task: Task, model: Description) -> Inputs:
    field = task.inputs.get(model.inputs[0].name, model.inputs[0].name)
    named = options.columns.get(field)
    is_table = path.suffix.lower() in (".csv", ".tsv", ".xlsx")
    try:
        yield from read_inputs(path, options.encoding, named if is_table else None, model)
    except SeqfwError as error:
        advice = (
            str(error).replace("--column", f"--set data.{field}=NAME").replace("--encoding ", "--set data.encoding=")
        )
        raise SeqfwError(advice) from None
