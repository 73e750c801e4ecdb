"""From texts that are keyed by language to pairs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from seqfw.data import Example, Source
from seqfw_plugins.formats.columns import complete_examples

PAIR = ("source", "target")


def language_pairs(
    source: Source, units: Iterable[tuple[int | str, Mapping[str, str]]], languages: Sequence[str], default: str = ""
) -> Iterator[Example]:
    """`data.source` and `data.target` choose among `languages`. `default` is the source that the file names."""
    chosen = {field: _find(source, field, languages) for field in PAIR if field in source.columns}
    if "source" not in chosen and default in languages and default not in chosen.values():
        chosen["source"] = default
    others = [language for language in languages if language not in chosen.values()]
    if len(chosen) == len(others) == 1:
        chosen = dict.fromkeys(PAIR, others[0]) | chosen
    if len(set(chosen.values())) < 2:
        raise source.error(f"its languages are {', '.join(languages)}. Choose them with data.source and data.target.")
    rows = ((line, [texts.get(chosen[field], "").strip() for field in PAIR]) for line, texts in units)
    return complete_examples(source, PAIR, rows)


def _find(source: Source, field: str, languages: Sequence[str]) -> str:
    """`de` finds `de-DE` too."""
    wanted = source.columns[field].casefold()
    found = [language for language in languages if language.casefold() == wanted]
    found = found or [
        language for language in languages if language.casefold().startswith((f"{wanted}-", f"{wanted}_"))
    ]
    if len(found) != 1:
        raise source.error(
            f"data.{field} names '{source.columns[field]}', and its languages are {', '.join(languages)}."
        )
    return found[0]
