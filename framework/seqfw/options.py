"""Options, and the parts that a spec chooses."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar, cast

from pydantic import BaseModel, ConfigDict, Field
from pydantic.fields import FieldInfo
from pydantic_core import core_schema

from seqfw.errors import SeqfwError

if TYPE_CHECKING:  # serving a file needs options, and no pluggy
    from seqfw.registry import Entry, Registry

T = TypeVar("T")

NONE = "none"
"""TOML has no null, so this word stands for an option or a part that is absent."""


class Options(BaseModel):
    """The base of every component's inner `Options` class. A docstring under a field describes it."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    def without_effect(self) -> dict[str, str]:
        """The options that the others make idle, each with the reason. A `--set` of one is refused.

        A head may name keys such as `train.clip` too.
        """
        return {}


@dataclass(frozen=True)
class Part:
    """A component that a spec has chosen, with valid options, ready to be created."""

    entry: Entry
    cls: type[Any]
    options: Options
    place: str
    """Where it stands in the spec, such as `encoder.cell`."""
    registry: Registry = field(compare=False, repr=False)

    def __str__(self) -> str:
        return f"the {self.entry.kind} '{self.entry.name}'"

    def create(self, interface: Callable[..., T], *arguments: Any) -> T:
        """Calls the class with its options and `arguments`, once it is known to offer `interface`."""
        assert isinstance(interface, type)  # as `type[T]`, a type checker would refuse an abstract class
        if not issubclass(self.cls, interface):
            owner = creating.get()
            raise SeqfwError(
                f"{self.place}: {self} does not fit {owner or 'here'}, which needs a {interface.__name__}."
            )
        token = creating.set(self)
        try:
            component: T = cast(Any, self.cls)(self.options, *arguments)
        finally:
            creating.reset(token)
        return component

    def walk(self) -> Iterator[Part]:
        """This part, and all those inside it."""
        yield self
        yield from parts_of(self.options)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        return core_schema.is_instance_schema(cls)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> dict[str, Any]:
        return {}


creating: ContextVar[Part | None] = ContextVar("creating", default=None)


@dataclass(frozen=True)
class Slot:
    kind: str
    default: Any = field(hash=False)


def slot(kind: str, default: Any) -> Any:
    """Declares an option that holds a `Part` of that kind, or a list of them.

    `default` is written as in a spec: a name, a table with `type`, a list of those, or "none" where
    the option is annotated `Part | None`.
    """
    info: Any = Field()
    info.metadata.append(Slot(kind, default))
    return info


def slot_of(info: FieldInfo) -> Slot | None:
    return next((item for item in info.metadata if isinstance(item, Slot)), None)


def parts_of(options: Options) -> Iterator[Part]:
    for _, value in options:
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, Part):
                yield from item.walk()
