"""Words for the toy data of tasks, on which `seqfw plugins check` tries components."""

import random
from collections.abc import Sequence

FILLERS = ["the", "film", "was", "and", "quite", "电", "影", "很"]


def among_fillers(generator: random.Random, word: str, fillers: list[str] = FILLERS) -> list[str]:
    words = generator.choices(fillers, k=generator.randint(1, 5))
    words.insert(generator.randint(0, len(words)), word)
    return words


def cue_table(header: str, cues: Sequence[tuple[str, object]]) -> dict[str, str]:
    """A toy file with a row for each cue: a text that hides it among fillers, and its target."""
    generator = random.Random(0)
    rows = "".join(f"{' '.join(among_fillers(generator, cue))},{target}\n" for cue, target in cues)
    return {"toy.csv": f"{header}\n{rows}"}
