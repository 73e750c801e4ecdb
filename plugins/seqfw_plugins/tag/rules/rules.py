"""Gathers a head's patterns and word lists, chooses among their matches, and writes those over the tags."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import torch
from pydantic import StringConstraints
from torch import Tensor, nn
from torch.nn import functional

from seqfw import SeqfwError, plugin
from seqfw.control import Tensors, branch, loop
from seqfw.interfaces import Head, Tokens
from seqfw_plugins.parts.sentences import preceding
from seqfw_plugins.tag.rules.automata import Automaton, PatternError, automaton
from seqfw_plugins.tag.rules.built_in import BUILT_IN, CHECKS
from seqfw_plugins.tag.rules.matches import RULES
from seqfw_plugins.tag.rules.patterns import Patterns, pattern_tables
from seqfw_plugins.tag.rules.words import WordLists, folding_table, read_word_list

_Type = Annotated[str, StringConstraints(min_length=1)]


class RuleOptions(plugin.Options):
    detect: list[Literal["email", "url", "ip", "card", "iban", "phone"]] = []
    """Built-in patterns. Each one's type is its name in capitals."""
    patterns: dict[_Type, str] = {}
    """A regular expression for each type, in Python's syntax."""
    words: dict[_Type, Path] = {}
    """A file for each type, with one word or phrase a line."""
    match_case: bool = False
    """Whether the word lists tell capitals from small letters."""

    def without_effect(self) -> dict[str, str]:
        return {} if self.words else {"match_case": "it is for head.words, and there are none"}


def rule_types(options: RuleOptions) -> list[str]:
    """Each rule's type, in order. Of two that match the same text, the later wins."""
    built_in = [name.upper() for name in BUILT_IN if name in options.detect]
    return [*built_in, *reversed(options.patterns), *reversed(options.words)]


def rule_tags(options: RuleOptions) -> set[str]:
    return {prefix + name for name in rule_types(options) for prefix in ("B-", "I-")}


class Rules(nn.Module):
    """The rules in the options of `head`, which keeps their tables. `names` are BIO tags, with its `rule_tags`."""

    begins: Tensor
    extends: Tensor
    opening: Tensor

    def __init__(self, head: Head, names: Sequence[str]) -> None:
        super().__init__()
        options, types = head.options, rule_types(head.options)
        self.matchers = nn.ModuleList()
        self.facts: dict[str, Any] = {}
        if patterns := len(types) - len(options.words):
            tables = head.fitted("patterns", lambda: _compiled(options), grow=lambda _: _compiled(options))
            self.matchers.append(Patterns(tables))
            self.facts["patterns"] = ", ".join(sorted(types[:patterns]))
        self._lists = lists = {name: _word_list(head, name) for name in reversed(options.words)}
        if lists:
            folding = head.fitted(
                f"folding, match_case={options.match_case}", lambda: folding_table(options.match_case)
            )
            self.matchers.append(WordLists(list(lists.values()), patterns + 1, folding))
            self.facts["word lists"] = ", ".join(f"{name} ({len(lists[name]['phrases']):,})" for name in options.words)
        columns = {
            "begins": ["", *("B-" + name for name in types)],
            "extends": ["", *("I-" + name for name in types)],
            "opening": ["B-" + name[2:] if name[:2] == "I-" else name for name in names],
        }
        for name, column in columns.items():
            self.register_buffer(name, torch.tensor([names.index(tag) for tag in column]), persistent=False)

    def word_lists(self) -> dict[str, list[str]]:
        """Each type's phrases, in the order of the options."""
        return {name: words["phrases"] for name, words in reversed(self._lists.items())}

    def characters(self) -> list[str]:
        return [matcher.characters() for matcher in self.matchers]  # type: ignore[operator]

    def forward(self, tokens: Tokens, tags: Tensor, confidence: Tensor) -> Tensors:
        """`tags` and `confidence` [batch, tokens], with the matches in the place of what they cover."""
        starts, ends = functional.pad(tokens.starts, (0, 1)), functional.pad(tokens.ends, (0, 1))
        ranks, *others = (matcher(tokens.characters, starts, ends) for matcher in self.matchers)
        for other in others:
            ranks = torch.maximum(ranks, other)
        return branch(ranks.max() > 0, self._overwrite, (tags, confidence, ranks))[:2]

    def _overwrite(self, state: Tensors) -> Tensors:
        tags, confidence, ranks = state
        numbers = torch.ones_like(ranks).cumsum(0)
        after = ranks.div(RULES, rounding_mode="trunc")
        chosen = _leftmost(torch.maximum(after, numbers)) * (ranks > 0)
        # Each token gets the rank of the last match that began at it or before it.
        matches = chosen.cumsum(0)
        latest = torch.zeros_like(ranks).scatter(0, matches * chosen, ranks * chosen).gather(0, matches)
        covered = numbers <= latest.div(RULES, rounding_mode="trunc")
        rules = latest % RULES
        found = torch.where(chosen > 0, self.begins.gather(0, rules), self.extends.gather(0, rules)) * covered
        found = found.reshape(tags.shape[0], -1).gather(1, torch.ones_like(tags).cumsum(1) - 1)
        reopened = torch.where(preceding(found) > 0, self.opening.gather(0, tags.flatten()).reshape_as(tags), tags)
        return torch.where(found > 0, found, reopened), confidence.masked_fill(found > 0, 1), ranks


def _leftmost(following: Tensor) -> Tensor:
    """1 at the tokens on the path from token 0, where each leads to the `following` one. Each round doubles a jump."""

    def double(state: Tensors, _: Tensors) -> tuple[Tensor, Tensors]:
        reached, jumps = state
        reached, jumps = reached.scatter_reduce(0, jumps, reached, "amax"), jumps.gather(0, jumps)
        return jumps[0] < jumps[-1], (reached, jumps)

    first = (torch.ones_like(following).cumsum(0) == 1).long()
    return loop(double, (first, following.clamp(max=following.shape[0] - 1)))[0]


def _compiled(options: RuleOptions) -> dict[str, Any]:
    built_in = [name for name in BUILT_IN if name in options.detect]
    own = [_automaton(name, pattern) for name, pattern in reversed(options.patterns.items())]
    checks = [CHECKS.get(name, 0) for name in built_in] + [0] * len(own)
    return pattern_tables([automaton(BUILT_IN[name]) for name in built_in] + own, checks)


def _automaton(name: str, pattern: str) -> Automaton:
    if "\b" in pattern:
        raise SeqfwError(f"head.patterns.{name} holds a backspace, which is how TOML reads \"\\b\". Write it in '…'.")
    try:
        return automaton(pattern)
    except PatternError as error:
        raise SeqfwError(f"head.patterns.{name} cannot become a table: {error}.") from None


def _word_list(head: Head, name: str) -> dict[str, Any]:
    """Under `train --from`, an earlier run's list stands only if its file has gone."""
    path, match_case = head.options.words[name], head.options.match_case
    origin = [path.as_posix(), match_case]

    def read() -> dict[str, Any]:
        try:
            return read_word_list(path, match_case) | {"origin": origin}
        except (SeqfwError, OSError) as error:
            raise SeqfwError(f"head.words.{name}: {error}") from None

    def grow(earlier: dict[str, Any]) -> dict[str, Any]:
        return earlier if earlier["origin"] == origin and not path.expanduser().exists() else read()

    return head.fitted(f"words/{name}", read, grow=grow)
