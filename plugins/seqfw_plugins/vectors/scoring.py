"""Scores word vectors on analogies and on rated word pairs. Case does not count."""

import math
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from seqfw.data import Array, Source
from seqfw_plugins.parts.correlation import pearson, spearman
from seqfw_plugins.vectors.space import Space

_SHAPES = "give four words, or two words and a score, on each line."


def score_file(space: Space, path: Path, candidates: int) -> dict[str, Any]:
    """Analogies are asked and answered within the `candidates` commonest words."""
    source, section = Source([path]), ""
    source.encoding_hint = ""
    analogies: dict[str, list[list[str]]] = defaultdict(list)
    pairs = []
    for number, line in source.numbered():
        cells = [cell.strip('" ') for cell in re.split("[\t,;]" if re.search("[\t,;]", line) else " +", line.strip())]
        if line.startswith(":"):
            section = line[1:].strip()
        elif line.startswith("#") or not any(cells):
            continue
        elif len(cells) == 3 and re.fullmatch(r"-?\d+\.?\d*", cells[2]) and not analogies:
            pairs.append((cells[0].lower(), cells[1].lower(), float(cells[2])))
        elif len(cells) == 4 and not pairs:
            analogies[section].append([cell.lower() for cell in cells])
        elif pairs or analogies or len(cells) != 3:  # else it is a header
            raise source.error(_SHAPES, number)
    if not pairs and not analogies:
        raise source.error(_SHAPES)
    folded = Space([word.lower() for word in space.words[: candidates if analogies else None]], space.vectors)
    scores = _analogies(folded, space.units[:candidates], analogies) if analogies else _pairs(folded, pairs)
    if not scores["known"]:
        raise source.error("the vectors lack a word of every line.")
    return scores


def _analogies(space: Space, units: Array, sections: dict[str, list[list[str]]]) -> dict[str, Any]:
    same = np.array([space.rows[word] for word in space.words])  # the first spelling of each word
    table, right = [], 0
    for name, questions in sections.items():
        rows = np.array([[space.rows[w] for w in words] for words in questions if all(w in space.rows for w in words)])
        hits = 0
        for start in range(0, len(rows), 256):
            a, b, c, d = rows[start : start + 256].T
            cosines = (units[b] - units[a] + units[c]) @ units.T
            cosines[(same == a[:, None]) | (same == b[:, None]) | (same == c[:, None])] = -math.inf
            hits += int((same[cosines.argmax(1)] == d).sum())
        table.append({"section": name, "accuracy": hits / max(len(rows), 1), "known": len(rows)})
        right += hits
    known = sum(row["known"] for row in table)  # type: ignore[misc]
    total = sum(map(len, sections.values()))
    return {"accuracy": right / max(known, 1), "known": known, "questions": total, "by_section": table}


def _pairs(space: Space, pairs: list[tuple[str, str, float]]) -> dict[str, Any]:
    known = [(a, b, rating) for a, b, rating in pairs if a in space.rows and b in space.rows]
    if len(known) < 2:
        return {"known": 0}
    cosines = np.array([space.units[space.rows[a]] @ space.units[space.rows[b]] for a, b, _ in known])
    ratings = np.array([rating for *_, rating in known])
    correlations = {"spearman": spearman(cosines, ratings), "pearson": pearson(cosines, ratings)}
    return correlations | {"known": len(known), "pairs": len(pairs)}
