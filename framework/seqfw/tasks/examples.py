"""The task of a trained model."""

from seqfw.errors import SeqfwError
from seqfw.prediction.description import Description
from seqfw.registry import Registry
from seqfw.registry.discovery import with_head
from seqfw.tasks.task import Task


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
