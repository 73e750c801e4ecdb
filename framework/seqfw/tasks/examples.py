"""The task of a trained model, and its inputs in a file of examples."""

from collections.abc import Iterator
from pathlib import Path

from seqfw.data.options import DataOptions
from seqfw.data.reading import read_examples
from seqfw.errors import SeqfwError
from seqfw.prediction.answers import Row
from seqfw.prediction.description import Description
from seqfw.registry import Registry
from seqfw.registry.discovery import with_head
from seqfw.tasks.task import Task, fields_for


def task_of(model: Description, registry: Registry) -> Task:
    """That of the head that made the model."""
    pinned = with_head(registry, model.head, model.package)
    if not pinned.claims("head", model.head):
        raise SeqfwError(
            f"This needs the head '{model.head}' of {model.package or 'the plugin that made the model'}, which is not "
            "loaded. Install it, or pass --plugin."
        )
    task: Task = pinned.find("head", model.head).load_task()
    return task


def inputs_of_examples(path: Path, encoding: str, model: Description) -> Iterator[tuple[Row, Row]]:
    """For each example that `train` would find: the model's inputs, and all its fields."""
    registry = Registry()
    task = task_of(model, registry)
    fields, table = fields_for(task, model.inputs), model.spec.get("data", {})
    options = DataOptions(reader=None, encoding=encoding, tag_names=table.get("tag_names", []))
    for example in read_examples([path], fields, options, registry):
        cells = {field.name: example[field.name] for field in fields if field.name in example}
        yield task.inputs_of(example, model.inputs), cells
