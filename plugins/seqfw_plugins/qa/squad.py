"""Questions with answers in a passage: SQuAD's JSON, or a JSON object for each question."""

from collections.abc import Iterator
from typing import Any

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.columns import JSON_SUFFIXES, find_column, unmatched
from seqfw_plugins.formats.records import Record, as_offset, as_text, looks_like_json, read_records

_FIELDS = ("question", "context", "answers")


class SquadReader(Reader):
    """SQuAD's JSON, or JSON Lines with `question`, `context` and `answers`.

    `answers` holds those that were found in the context, and may be empty. `references` holds them all.
    """

    toy_files = {"toy.jsonl": '{"question": "Who?", "context": "Zoë sings.", "answers": ["Zoë"]}\n'}
    toy_fields = _FIELDS

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        if fields != _FIELDS:
            return 0
        return 3 if looks_like_json(source) else 2 * (source.suffix() in JSON_SUFFIXES)

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        for line, record in read_records(source):
            for place, item in _questions(source, record, line):
                keys = list(item)
                found = [find_column(source, keys, field) for field in _FIELDS]
                if found[0] is None and found[1] is None:
                    raise unmatched(source, keys, _FIELDS)
                question, context, answers = (None if i is None else item[keys[i]] for i in found)
                question = as_text(source, question, "question", place).strip()
                context = as_text(source, context, "context", place)
                given = _answers(source, item.get("answer") if answers is None else answers, place)
                if not (source.model or (question and context.strip() and given)):
                    missing = "question" if not question else "context" if given else "answer"
                    source.skip(f"Examples with no {missing} are left out", place)
                    continue
                located = [] if source.model else [_locate(source, context, *answer, place) for answer in given]
                example = {
                    "question": question,
                    "context": context,
                    "answers": [answer for answer in located if answer],
                    "references": [text for _, text in given],
                }
                yield from source.located(example, place)


def _questions(source: Source, record: Record, line: int | str) -> Iterator[tuple[int | str, Record]]:
    """Flattens articles and paragraphs. A question inside them is known by its id, as lines say little."""
    key = next((key for key in ("data", "paragraphs", "qas") if key in record), None)
    if key is None:
        yield line, record
        return
    items = record[key]
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise source.error(f"'{key}' must be a list of objects, as in SQuAD.", line)
    for item in items:
        if key == "qas":
            place = f"question {item['id']}" if "id" in item else line
            yield place, {"context": record.get("context"), **item}
        else:
            yield from _questions(source, item, line)


def _answers(source: Source, answers: Any, place: int | str) -> list[tuple[int | None, str]]:
    if isinstance(answers, dict) and isinstance(texts := answers.get("text"), list):  # Hugging Face's layout.
        starts = answers.get("answer_start")
        if not isinstance(starts, list) or len(starts) != len(texts):
            starts = [None] * len(texts)
        pairs = list(zip(starts, texts, strict=True))
    else:
        items = answers if isinstance(answers, list) else [answers]
        pairs = [(a.get("answer_start"), a.get("text")) if isinstance(a, dict) else (None, a) for a in items]
    given = [(as_offset(start), as_text(source, text, "answer", place)) for start, text in pairs]
    return [(start, text) for start, text in given if text.strip()]


def _locate(source: Source, context: str, start: int | None, text: str, place: int | str) -> tuple[int, str] | None:
    answer = text.strip()
    if start is not None and start >= 0:
        for offset in (start + text.index(answer), start):
            if context.startswith(answer, offset):
                return offset, answer
    offset = context.find(answer)
    if offset < 0 or offset != context.rfind(answer):
        source.note("Answers with a wrong offset, not found just once in the context, are left out", place)
        return None
    if start is not None:
        source.note("Answers with a wrong offset are moved to where their text is", place)
    return offset, answer
