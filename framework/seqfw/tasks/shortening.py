"""Cuts the tables that have a row for each example down to what is worth keeping, and counts what they had."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

Row = dict[str, Any]

WORST, WORST_OF_A_LABEL = 20, 5
"""How many mistakes are kept."""
_SAMPLED = {"answers": 10, "scatter": 500}


def shortened(tables: Mapping[str, list[Row]]) -> dict[str, list[Row]]:
    """The table "totals" then has the `count` of each `table`'s rows, and of each `label`'s mistakes."""
    short, totals = dict(tables), list(tables.get("totals", []))
    for name, most in _SAMPLED.items():
        if rows := tables.get(name):
            short[name] = rows[:: math.ceil(len(rows) / most)]
            totals.append({"table": name, "count": len(rows)})
    if mistakes := tables.get("mistakes"):
        short["mistakes"], seen = [], Counter[str]()
        for rank, row in enumerate(mistakes):
            labels = row.get("labels", ())
            if rank < WORST or any(seen[label] < WORST_OF_A_LABEL for label in labels):
                short["mistakes"].append(row)
            seen.update(labels)
        totals.append({"table": "mistakes", "count": len(mistakes)})
        totals += [{"table": "mistakes", "label": label, "count": count} for label, count in seen.most_common()]
    return short | {"totals": totals} if totals else short
