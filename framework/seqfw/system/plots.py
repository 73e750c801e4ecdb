"""Draws figures in which users' text stays text, and Chinese is readable."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seqfw.errors import SeqfwError
from seqfw.system import files

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",  # the viewer then draws the text, with its own fonts
    "svg.hashsalt": "seqfw",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}
_CHINESE = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Source Han Sans SC",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "SimHei",
    "Arial Unicode MS",
)


@contextmanager
def figure(target: Path | io.StringIO, size: tuple[float, float]) -> Iterator["Figure"]:
    """Yields a figure of `size` inches, and then writes it: to a .png or .svg file, or as SVG to a stream."""
    import matplotlib  # it is slow to import, and every command imports this module
    from matplotlib import font_manager, ticker
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    kind = target.suffix.lower()[1:] if isinstance(target, Path) else "svg"
    if kind not in ("png", "svg"):
        raise SeqfwError(f"{target}: a picture's name must end in .png or .svg.")
    installed = {font.name for font in font_manager.fontManager.ttflist}
    families = ["DejaVu Sans", *(name for name in _CHINESE if name in installed), "sans-serif"]
    with matplotlib.rc_context(_STYLE | {"font.family": families}), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        drawn = Figure(size, layout="constrained")
        yield drawn
        for axis in (axes.yaxis for axes in drawn.axes if axes.get_yscale() == "log"):  # its own labels are in TeX
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(ticker.LogFormatter())
        for text in drawn.findobj(Text):
            text.set_text(printable(text.get_text()))
        if isinstance(target, Path):
            with files.replacing(target) as draft:
                drawn.savefig(draft, format=kind, dpi=130)
        else:
            drawn.savefig(target, format=kind, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    if kind == "png" and any("missing from" in str(warning.message) for warning in caught):
        log.warning(
            f"No installed font has some characters of {target}. Write an .svg instead, or install one: for Chinese, "
            f"Noto Sans CJK (Debian: fonts-noto-cjk). Then delete {matplotlib.get_cachedir()}."
        )


def printable(text: str) -> str:
    """Spells out the characters that have no picture. XML forbids most of them."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
