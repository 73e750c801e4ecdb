"""Rasa's `nlu.yml`."""

import re
from collections.abc import Iterator
from typing import Any

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.spans import Rows, spanned_examples, unmarked


class RasaReader(Reader):
    """The examples of each intent, with their entities. Synonyms, patterns and lookup tables are no examples."""

    toy_files = {"nlu.yml": "nlu:\n- intent: fly\n  examples: |\n    - To [Oslo](city)\n"}

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        kinds = source.kinds(fields)
        fits = kinds.count("text") == 1 and {*kinds} <= {"text", "label", "labels", "spans"}
        return 3 * (fits and any(re.match(r"nlu: *(#|$)", line) for line in source.sample()))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        return spanned_examples(source, fields, lambda: _rows(source, fields), typed=True)


def _rows(source: Source, fields: tuple[str, ...]) -> Rows:
    import yaml

    try:  # Nodes know their lines, and keep the intent `no` a string.
        root = yaml.compose("\n".join(line for _, line in source.numbered()), yaml.BaseLoader)
        intents = [entry for entry in map(_entries, _entries(root)["nlu"].value) if "intent" in entry]
        examples = [(*example, entry["intent"].value.strip()) for entry in intents for example in _examples(entry)]
    except (yaml.YAMLError, RecursionError) as error:
        raise source.error(f"this is not valid YAML ({' '.join(str(error).split())[:300]}).") from None
    except (LookupError, TypeError, AttributeError, ValueError):
        raise source.error("`nlu` must list each `intent` with its `examples`, as Rasa has them.") from None
    for line, marked, intent in examples:
        if marked is None:
            source.skip("Examples that do not begin with a dash are left out, as Rasa leaves them", line)
            continue
        if re.search(r'\{[^{}]*"(role|group)" *:', marked) and "spans" in source.kinds(fields):
            source.note("The roles and groups of entities are not learnt, only their types", line)
        text, spans = unmarked(source, marked, line)
        values = {"text": text, "label": intent, "labels": [intent], "spans": spans}
        yield line, [values[kind] for kind in source.kinds(fields)]


def _entries(node: Any) -> dict[str, Any]:
    return {key.value: value for key, value in node.value}


def _examples(intent: dict[str, Any]) -> Iterator[tuple[int, str | None]]:
    """They are a block of lines, or a list whose items have a `text` and metadata."""
    node = intent["examples"]
    if isinstance(node.value, list):
        for item in node.value:
            yield item.start_mark.line + 1, (item if item.id == "scalar" else _entries(item)["text"]).value.strip()
        return
    for number, line in enumerate(map(str.strip, node.value.split("\n")), node.start_mark.line + 2):
        if line:
            yield number, line[1:].strip() if line.startswith("-") else None
