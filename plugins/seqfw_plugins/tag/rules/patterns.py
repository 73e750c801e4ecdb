"""Steps each pattern's table from the start of each token, all at once."""

import string
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw import SeqfwError
from seqfw.control import Tensors, branch, loop
from seqfw.layers import REPLACEMENT, CodePointTable
from seqfw_plugins.tag.rules.automata import POINTS, Automaton
from seqfw_plugins.tag.rules.built_in import CHECKED_LENGTH, LUHN, MOD_97, passes_luhn, passes_mod_97
from seqfw_plugins.tag.rules.matches import LONGEST, RULES, USUAL_WIDTH

_STRIDE = 16
"""Characters in a round of the loop. Most sentences then need one round."""
_MOST_CELLS = 4_000_000


def pattern_tables(automata: Sequence[Automaton], checks: Sequence[int]) -> dict[str, Any]:
    """One table for the rules from 1 on. A state is the place of its row, which ends with the rule that it accepts."""
    edges = np.unique(np.concatenate([automaton.edges for automaton in automata]))
    own = np.stack([automaton.classes[np.searchsorted(automaton.edges, edges, "right") - 1] for automaton in automata])
    columns, shared = np.unique(own, axis=1, return_inverse=True)
    width = columns.shape[1] + 2  # column 0 is for the end of a text, and leads to the dead state
    sizes = [len(automaton.accepts) for automaton in automata]
    if sum(sizes) * width > _MOST_CELLS:
        raise SeqfwError("head.patterns: together they need too large a table. Move their words to head.words.")
    firsts = np.cumsum([0, *sizes[:-1]])
    rows = []
    for rule, (automaton, first, column) in enumerate(zip(automata, firsts, columns, strict=True), 1):
        following = automaton.transitions[:, column]
        places = np.where(following > 0, (following + first) * width, 0)
        rows.append(np.column_stack([np.zeros(len(places), np.intp), places, automaton.accepts * rule]))

    classes = np.repeat(shared.ravel() + 1, np.diff(edges, append=POINTS)).astype(np.int32)
    values = np.full(POINTS, -1, np.int8)
    for character in string.digits + string.ascii_letters:
        values[ord(character)] = int(character, 36)
    for table in (classes, values):
        table[list(USUAL_WIDTH)] = table[list(USUAL_WIDTH.values())]
    return {
        "characters": CodePointTable.paged(classes=classes, values=values),
        "table": torch.from_numpy(np.concatenate(rows).astype(np.int32)),
        "initial": torch.from_numpy((firsts + 1) * width),
        "checks": torch.tensor([0, *checks]),
    }


class Patterns(nn.Module):
    """A *lane* is one pattern on its way from one token. Dead lanes are dropped, and none lives past `LONGEST`."""

    table: Tensor
    initial: Tensor
    checks: Tensor

    def __init__(self, tables: dict[str, Any]) -> None:
        super().__init__()
        self.columns = CodePointTable(tables["characters"])
        self.last_column = tables["table"].shape[1] - 1
        self.has_checks = bool(tables["checks"].any())
        for name in ("table", "initial", "checks"):
            self.register_buffer(name, tables[name].flatten().long(), persistent=False)

    def characters(self) -> str:
        """Those that some pattern tells from U+FFFD, in the planes that Unicode has filled."""
        points = torch.cat([torch.arange(0xD800), torch.arange(0xE000, 0x40000), torch.arange(0xE0000, 0xE0200)])
        [classes] = self.columns(points, "classes")
        return "".join(map(chr, points[classes != classes[points == REPLACEMENT]].tolist()))

    def forward(self, text: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
        """[batch × tokens] The highest rank of a match from each token, or 0."""
        classes = functional.pad(self.columns(text, "classes")[0].long(), (0, 1))
        real = (ends > 0).flatten()
        origins = torch.arange(text.shape[0], device=text.device)[:, None] * classes.shape[1]
        classes, starts, ends = classes.flatten(), (starts + origins).flatten(), (ends + origins).flatten()
        numbers = torch.ones_like(ends).cumsum(0)
        after = classes.new_zeros(classes.shape[0] + 1).scatter(0, ends * real, numbers * real)[1:] * RULES

        first_steps = _at(self.table, (classes.gather(0, starts)[:, None] + self.initial) * real[:, None])
        lanes = _chosen(first_steps.flatten() > 0)
        tokens = lanes.div(len(self.initial), rounding_mode="trunc")
        states = self.initial.gather(0, lanes % len(self.initial)) * real.gather(0, tokens)
        state = states, tokens, tokens * 0, tokens * 0, torch.arange(_STRIDE, device=text.device)
        _, _, firsts, ranks, _ = loop(self._round, state, (classes, starts, after))
        if self.has_checks:
            is_checked = self.checks.gather(0, ranks % RULES).max() > 0
            ranks = branch(is_checked, self._check, (ranks, firsts, text, starts, ends))[0]
        return torch.zeros_like(starts).scatter_reduce(0, firsts, ranks, "amax")

    def _round(self, state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
        """Moves the lanes on. Each match that it finds joins `firsts`, with its first token, and `ranks`."""
        states, tokens, firsts, ranks, steps = state
        classes, starts, after = constants
        places = (steps[:, None] + starts.gather(0, tokens)).clamp(max=classes.shape[0] - 1)  # [stride, lanes]
        visited = [states[None]]
        for read in _at(classes, places).split(1):
            visited.append(self.table[None].gather(1, visited[-1] + read))
        rules, following = _at(self.table, torch.cat(visited[1:]) + self.last_column), _at(after, places)
        found = ((following + rules) * (torch.minimum(following, rules) > 0)).flatten()
        matches = _chosen(found > 0)
        firsts = torch.cat([firsts, tokens.expand(_STRIDE, -1).flatten().gather(0, matches)])
        ranks = torch.cat([ranks, found.gather(0, matches)])
        states, steps = visited[-1][0], steps + _STRIDE
        alive = _chosen(states > 0)
        again = (states.max() > 0) & (steps[0] < LONGEST)
        return again, (states.gather(0, alive), tokens.gather(0, alive), firsts, ranks, steps)

    def _check(self, state: Tensors) -> Tensors:
        """Drops the matches whose check digits are wrong."""
        ranks, firsts, text, starts, ends = state
        checks = self.checks.gather(0, ranks % RULES)
        matches = _chosen(checks > 0)
        checks, own_ranks = checks.gather(0, matches), ranks.gather(0, matches)
        lasts = (own_ranks.div(RULES, rounding_mode="trunc") - 1).clamp(min=0)
        places = starts.gather(0, firsts.gather(0, matches))[:, None] + torch.arange(CHECKED_LENGTH, device=text.device)
        inside = places < ends.gather(0, lasts)[:, None]
        points = _at(functional.pad(text, (0, 1)).flatten(), places * inside) * inside
        values = self.columns(points, "values")[0].long()
        passes = ((checks != LUHN) | passes_luhn(values)) & ((checks != MOD_97) | passes_mod_97(values))
        return ranks.scatter(0, matches, own_ranks * passes), *state[1:]


def _at(values: Tensor, places: Tensor) -> Tensor:
    return values.gather(0, places.flatten()).reshape_as(places)


def _chosen(flags: Tensor) -> Tensor:
    """The places that are true. The first two are always among them, as an export needs a size of 2 or more."""
    places = (flags | (torch.arange(flags.shape[0], device=flags.device) < 2)).nonzero().flatten()
    torch._check(places.shape[0] >= 2)
    return places
