"""What `distill` asks of a task: which student to train, and what it learns from. A task may define any of it."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from seqfw.data.source import Example
from seqfw.errors import SeqfwError
from seqfw.prediction.answers import Row
from seqfw.prediction.description import Description
from seqfw.prediction.predictor import Predictor
from seqfw.registry import Registry
from seqfw.registry.discovery import with_head
from seqfw.spec import Spec, load_spec
from seqfw.spec.overrides import is_within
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


@runtime_checkable
class HasStudentFiles(Protocol):
    def student_files(self, teacher: Predictor) -> dict[str, list[str] | None]:
        """Keys of the student's spec that name a file, each with the lines that the teacher has for it, or None."""


@runtime_checkable
class HasStudentExample(Protocol):
    def student_example(self, teacher: Description, example: Example) -> Example:
        """What a student should learn of one of the teacher's answers."""


@runtime_checkable
class MakesUpInputs(Protocol):
    def made_up_inputs(self, examples: Sequence[Example], options: Any, seed: int) -> Iterator[Row]:
        """New inputs like those of the examples, without end. `options` are those of the student's head."""


def mixes_with_answers(task: Task) -> bool:
    """Whether a student can learn from true examples and a teacher's answers together."""
    return getattr(task, "mixes_with_answers", True)


def learns_from_variations(task: Task) -> bool:
    """Whether a student that trains by gradient descent gains from the teacher's answers for garbled texts."""
    return getattr(task, "learns_from_variations", False)


def inherited_files(
    teacher: Predictor, task: Task, overrides: Mapping[str, Any], folder: Path
) -> dict[str, tuple[Path, str]]:
    """For each key that the user has not set, a file to write in `folder`, and its content."""
    found = {}
    for key, lines in (task.student_files(teacher) if isinstance(task, HasStudentFiles) else {}).items():
        if any(is_within(key, given) for given in overrides):
            continue
        if lines is None:
            raise SeqfwError(
                f"The teacher has {key}, which a student keeps, and an exported file does not give back. "
                f"Give it again with --set {key}=FILE, or take the teacher's run."
            )
        content = "".join(f"{line}\n" for line in lines)
        found[key] = folder.absolute() / f"teacher-{hashlib.sha256(content.encode()).hexdigest()[:16]}.csv", content
    return found


def student_spec(
    source: Student, overrides: Mapping[str, Any], teacher: Description, task: Task, registry: Registry
) -> Spec:
    has_target = len(fields_for(task, teacher.inputs)) > len(teacher.inputs)
    makes_examples = has_target or type(task).as_example is not Task.as_example
    if not makes_examples or any(item.columns for item in teacher.inputs):
        raise SeqfwError(f"A {teacher.head} model learns without labels, so a teacher has nothing to give it.")
    head = with_head(registry, teacher.head, teacher.package).find("head", teacher.head)
    name, defaults = task.default_student(teacher) if isinstance(task, HasDefaultStudent) else (teacher.head, {})
    if not source or source == name:
        recipe = f"{head.package}:{name}"  # the teacher's own package's, with that package's parts
        source = recipe if registry.claims("recipe", recipe) else {"head": registry.name_of(head)}
        replaced = [key.removesuffix(".type") for key in overrides]  # another part would lack the keys below it
        kept = {key: value for key, value in defaults.items() if not any(is_within(key, part) for part in replaced)}
        overrides = {**kept, **overrides}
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
