"""A trained model in PyTorch, as an exporter gets it and as `seqfw.load` opens a run folder."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from seqfw.data.source import Example
from seqfw.interfaces.head import Head
from seqfw.prediction.answers import Row
from seqfw.prediction.predictor import Arrays, Predictor
from seqfw.tensors.unicode import Alphabet


class Run(Predictor):
    """A trained model in PyTorch."""

    head: Head
    alphabet: Alphabet
    """Texts pass through this module before the head. Its `points` are the code points that it leaves as they are."""

    @abstractmethod
    def samples(self) -> list[Row]:
        """A few of the inputs that the run was built on."""

    @abstractmethod
    def tensors(self, rows: list[Row], settings: Arrays) -> tuple[list[Tensor], dict[str, Tensor]]:
        """The arguments of the head's `forward`."""

    @abstractmethod
    def dev_examples(self, paths: Sequence[Path] = ()) -> Sequence[Example]:
        """The examples in `paths`; or, with none, the run's own dev examples."""

    @abstractmethod
    def protect(self, output: Path) -> None:
        """Refuses an output that would replace one of the run's files, or the data that it learnt from."""
