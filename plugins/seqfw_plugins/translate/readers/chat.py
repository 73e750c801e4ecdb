"""Chat messages, as for fine-tuning: `{"messages": [{"role": …, "content": …}]}`."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.columns import complete_examples
from seqfw_plugins.formats.records import as_text, first_record, read_records
from seqfw_plugins.translate.readers.translations import PAIR


class ChatReader(Reader):
    """Each message of the user, with the assistant's reply to it, is a pair."""

    toy_files = {
        "toy.jsonl": '{"messages": [{"role": "user", "content": "猫"}, {"role": "assistant", "content": "cat"}]}\n'
    }
    toy_fields = PAIR

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        fits = fields == PAIR or source.kinds(fields) == ("text", "label")
        return 3 * (fits and isinstance(first_record(source).get("messages"), list))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        return complete_examples(source, fields, _rows(source))


def _rows(source: Source) -> Iterator[tuple[int | str, list[str]]]:
    for line, record in read_records(source):
        messages = record.get("messages")
        if not isinstance(messages, list) or not all(isinstance(message, dict) for message in messages):
            raise source.error('"messages" must be a list of objects with a "role" and a "content".', line)
        turns = [
            pair for pair in pairwise(messages) if [message.get("role") for message in pair] == ["user", "assistant"]
        ]
        if not turns:
            source.skip("Chats in which the assistant does not reply to the user are left out", line)
        elif len(messages) > 2:
            source.note("System messages and earlier turns are not part of a pair", line)
        for turn in turns:
            yield line, [_text(source, message.get("content"), line) for message in turn]


def _text(source: Source, content: Any, line: int | str) -> str:
    """The content may be a list of parts."""
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n".join(as_text(source, text, "content", line) for text in texts).strip()
