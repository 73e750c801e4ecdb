"""What `distill` asks of a task: which student to train, and what it learns from. A task may define any of it."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, Protocol, runtime_checkable

from seqfw.errors import SeqfwError
from seqfw.prediction.description import Description
from seqfw.registry import Registry
from seqfw.registry.discovery import with_head
from seqfw.spec import Spec, load_spec
from seqfw.tasks.task import Task, fields_for

Student = str | PathLike[str] | Mapping[str, Any] | None


@runtime_checkable
class HasDefaultStudent(Protocol):
    def default_student(self, teacher: Description) -> tuple[str, dict[str, Any]]:
        """A recipe of the head's own package, and overrides of its keys. Without this, the one named as the head."""


@runtime_checkable
class HasStudentOptions(Protocol):
    def student_options(self, teacher: Description) -> dict[str, Any]:
        """Options that a student's head takes over from its teacher, if it has them."""


def mixes_with_answers(task: Task) -> bool:
    """Whether a student can learn from true examples and a teacher's answers together."""
    return getattr(task, "mixes_with_answers", True)


def learns_from_variations(task: Task) -> bool:
    """Whether a student that trains by gradient descent gains from the teacher's answers for garbled texts."""
    return getattr(task, "learns_from_variations", False)


def student_spec(
    source: Student, overrides: Mapping[str, Any], teacher: Description, task: Task, registry: Registry
) -> Spec:
    has_target = len(fields_for(task, teacher.inputs)) > len(teacher.inputs)
    makes_examples = has_target or type(task).as_example is not Task.as_example
    if not makes_examples or any(item.columns for item in teacher.inputs):
        raise SeqfwError(f"A {teacher.head} model learns without labels, so a teacher has nothing to give it.")
    head = with_head(registry, teacher.head, teacher.package).find("head", teacher.head)
    if not source:
        name, defaults = task.default_student(teacher) if isinstance(task, HasDefaultStudent) else (teacher.head, {})
        recipe = f"{head.package}:{name}"  # the teacher's own package's, with that package's parts
        source = recipe if registry.claims("recipe", recipe) else {"head": registry.name_of(head)}
        if not any(key.endswith(".type") for key in overrides):  # another part would lack those keys
            overrides = {**defaults, **overrides}
    student = load_spec(source, overrides, registry)
    if student.task.fields != task.fields:
        raise SeqfwError(
            f"The teacher is a {teacher.head} model, and the student has {student.head}, which is of another task. "
            "Choose another --student, or leave it out."
        )
    options = task.student_options(teacher) if isinstance(task, HasStudentOptions) else {}
    offered = student.head.cls.Options.model_fields
    passed_on = {f"head.{key}": value for key, value in options.items() if key in offered}
    return load_spec(source, {**passed_on, **overrides}, registry)
