"""What all components with tensors share."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from torch import Tensor, nn

from seqfw import options
from seqfw.errors import SeqfwError

T = TypeVar("T")


@dataclass
class Fitted:
    """What a run's components counted on its training data, by place and name."""

    values: dict[str, Any] = field(default_factory=dict)
    building: bool = True
    earlier: dict[str, Any] = field(default_factory=dict)
    """The values of the run that this one starts from."""
    _owners: dict[str, list[object]] = field(default_factory=dict)

    def key(self, name: str, owner: object) -> str:
        """One part may be created several times, as for two texts. Each then has a key of its own."""
        owners = self._owners.setdefault(name, [])
        if owner not in owners:  # modules are equal only to themselves
            owners.append(owner)
        number = owners.index(owner) + 1
        return name if number == 1 else f"{name}#{number}"


fitting: ContextVar[Fitted] = ContextVar("fitting")


class Component(nn.Module):
    """A module with its options beside it. Subclasses declare an inner `Options`."""

    Options: type[options.Options] = options.Options

    def __init__(self, options_: options.Options, /) -> None:
        super().__init__()
        self.options: Any = options_
        self.part = options.creating.get()
        self._fitted = fitting.get(Fitted())

    @property
    def title(self) -> str:
        """How messages name this component."""
        return f"{self.part} at {self.part.place}" if self.part else type(self).__name__

    @property
    def building(self) -> bool:
        """True while `build` makes a run; false where a stored run is opened, and its weights will load."""
        return self._fitted.building

    def fitted(
        self, name: str, count: Callable[[], T], *, default: T | None = None, grow: Callable[[T], T] | None = None
    ) -> T:
        """Calls `count` when a run is built, and recalls its result whenever the run is opened.

        The result is a tensor, a JSON value, or a dict of those. Touch training data only inside `count`.
        `default` is for runs that were stored before the component fitted this.

        Under `train --from`, the earlier run's result stands. `grow` may add what is new in the data, at its end.
        """
        first = f"{self.part.place}/{name}" if self.part else name
        key, values = self._fitted.key(first, self), self._fitted.values
        stored = self._fitted.earlier if self.building else values
        # A migration gives a part one value, however often it is created.
        found = stored.get(key, stored.get(first, default))
        if self.building:
            values[key] = count() if found is None else grow(found) if grow else found
        elif key not in values:
            if found is None:
                raise SeqfwError(f"The run lacks '{name}', which {self.title} fits. Build it again.")
            return cast(T, found)
        return cast(T, values[key])

    def inherit(self, name: str, weights: Tensor, earlier: Tensor) -> None:
        """Under `train --from`, fills a parameter that has grown. By default, what is new lies at each axis's end."""
        weights[tuple(map(slice, earlier.shape))] = earlier

    def facts(self) -> dict[str, Any]:
        """What `build` should print about this component, such as a vocabulary's size."""
        return {}

    def provenance(self) -> dict[str, str]:
        """What it took from elsewhere, such as a checkpoint, each with its exact version. A file records these."""
        return {}

    def characters(self) -> Iterable[str]:
        """Texts whose characters this component knows from elsewhere than the training data.

        An exported file reads a symbol or ideograph that it has seen nowhere as U+FFFD.
        """
        return ()
