"""TF × IDF. For words, the defaults are scikit-learn's; the plain TF × ln(N / DF) needs `smooth`, `plus_one` and
`norm` turned off."""

from typing import Literal

from torch import Tensor

from seqfw_plugins.parts.representations.bow import BagOfWords


class TfIdf(BagOfWords):
    class Options(BagOfWords.Options):
        norm: Literal["none", "l2"] = "l2"
        """`l2` gives the words' vector length 1, and the characters' too."""
        smooth: bool = True
        """Count one more text, which holds every n-gram."""
        plus_one: bool = True
        """Add 1 to the IDF, so that an n-gram in every text still counts."""

    def weigh(self, documents: Tensor, texts: int) -> Tensor:
        extra = int(self.options.smooth)
        return (((texts + extra) / (documents.double() + extra)).log() + int(self.options.plus_one)).float()
