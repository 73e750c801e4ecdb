"""What `distill` asks about a tagger: its student, the rules that it keeps, and texts where the user has none."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from seqfw.data import Example, Source
from seqfw.tasks import Description, Predictor
from seqfw_plugins.parts.students import checkpoint_overrides

_FROM_LIST = 0.5
"""Where a type has a word list, the chance that a made-up entity is of the list, and not of the examples."""


class TagStudents:
    """The part of `TagTask` that `distill` uses."""

    def default_student(self, teacher: Description) -> tuple[str, dict[str, Any]]:
        """It starts from the pieces of the teacher's checkpoint, if there is one. Its file stays under 10 MB."""
        if overrides := checkpoint_overrides(teacher, f"{teacher.head}-small", "representation.parts.0"):
            return "tag-small", overrides
        bounds = {"representation.parts.0.max_words": 22_000, "representation.parts.1.max_pairs": 12_000}
        return "tag", bounds | {"train.keep": "last"}

    def student_options(self, teacher: Description) -> dict[str, Any]:
        head = teacher.spec["head"]
        options = {key: head[key] for key in ("detect", "patterns", "match_case") if head.get(key)}
        tags_words = teacher.head == "tag" and not any(label.startswith("B-") for label in teacher.labels)
        return options | ({"swapping": 0.0} if tags_words else {})

    def student_files(self, teacher: Predictor) -> dict[str, list[str] | None]:
        """The word lists. A run has their phrases, and an exported file only their hashes."""
        types = teacher.description.spec["head"].get("words", {})
        lists = teacher.head.rules.word_lists() if types and teacher.head else {}
        return {f"head.words.{name}": lists.get(name) for name in types}

    def student_example(self, teacher: Description, example: Example) -> Example:
        """What the teacher's rules alone find stays with the rules: a model would take any 16 digits for a card."""
        if learnt := teacher.notes.get("learnt_types"):
            return example | {"spans": [span for span in example["spans"] if span[2] in learnt]}
        return example

    def made_up_inputs(self, examples: Sequence[Example], options: Any, seed: int) -> Iterator[dict[str, str]]:
        """The examples over and over, with each entity swapped for another of its type or of its word list."""
        generator, entities = random.Random(seed), defaultdict(list)
        for example in examples:
            for start, end, label in example["spans"]:
                entities[label].append(example["text"][start:end])
        lists = {name: _phrases(path) for name, path in getattr(options, "words", {}).items() if name in entities}
        while entities:
            for example in generator.sample(examples, len(examples)):
                text = example["text"]
                for start, end, label in sorted(example["spans"], reverse=True):
                    listed = lists.get(label) and generator.random() < _FROM_LIST
                    text = text[:start] + generator.choice((lists if listed else entities)[label]) + text[end:]
                yield {"text": text}


def _phrases(path: Path) -> list[str]:
    return [line.strip() for _, line in Source([path.expanduser()]).numbered() if line.strip()]
