"""The small model that hosts a component while it is checked, and the toy data that it learns."""

import pkgutil
from typing import Any

from seqfw.errors import SeqfwError
from seqfw.interfaces import Head
from seqfw.registry import Entry, Registry
from seqfw.tasks.task import Toy


def host_of(entry: Entry, registry: Registry) -> tuple[dict[str, Any], str]:
    """A spec, and the place in it for the component."""
    component = entry.load()
    if isinstance(component, type):
        for host in registry.hosts:
            if issubclass(component, pkgutil.resolve_name(host.interface)):
                return host.spec, host.place
        if issubclass(component, Head):
            rate = 0.003 if has_loss(component) else 0.05  # word vectors fit themselves, at a far higher rate
            train = {"epochs": 5, "optimizer": "muon", "learning_rate": rate, "precision": "fp32", "patience": "none"}
            return {"train": train}, "head"
    raise SeqfwError(f"There are no checks for the {entry.kind} '{entry.name}'. Check the head that uses it.")


def has_loss(head: type[Head]) -> bool:
    """Other heads fit themselves."""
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
