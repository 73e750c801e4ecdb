"""The small model that hosts a component while it is checked, and the toy data that it learns."""

import copy
import pkgutil
from typing import Any

from seqfw.errors import SeqfwError
from seqfw.interfaces import Head
from seqfw.registry import Entry, Registry
from seqfw.tasks.task import Toy


def host_of(entry: Entry, registry: Registry) -> tuple[dict[str, Any], str]:
    """A spec, and the place in it for the component."""
    component = entry.load()
    for host in registry.hosts:
        if isinstance(component, type) and issubclass(component, pkgutil.resolve_name(host.interface)):
            spec = host.spec(component) if callable(host.spec) else host.spec
            return copy.deepcopy(spec), host.place
    raise SeqfwError(f"There are no checks for the {entry.kind} '{entry.name}'. Check the head that uses it.")


def descends(head: type[Head]) -> bool:
    """Whether it has a loss. Other heads fit themselves."""
    return (head.loss, head.training_step) != (Head.loss, Head.training_step)


def toy_for(head: type[Head], registry: Registry) -> Toy:
    """Its task's toy data; or else that of a registered task with the same fields."""
    if head.task.toy:
        return head.task.toy
    for task in (entry.load_task() for entry in registry.entries("head") if entry.task):
        if task.toy and tuple(field for field in task.fields if not field.optional) == head.task.fields:
            same_metrics = task.answer.name == head.task.answer_form(head.inputs, ()).name
            return task.toy if same_metrics else Toy(task.toy.files, "toy data")
    raise SeqfwError(f"The fields of {head.__name__} are new, so the checks need data. Set its task's `toy`.")
