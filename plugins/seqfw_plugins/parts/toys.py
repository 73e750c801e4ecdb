"""Words for the toy data of tasks, on which `seqfw plugins check` tries components."""

import random

FILLERS = ["the", "film", "was", "and", "quite", "电", "影", "很"]


def among_fillers(generator: random.Random, word: str, fillers: list[str] = FILLERS) -> list[str]:
    words = generator.choices(fillers, k=generator.randint(1, 5))
    words.insert(generator.randint(0, len(words)), word)
    return words
