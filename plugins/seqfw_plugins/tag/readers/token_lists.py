"""A list of tokens and a list of tags in each record, as data sets on the Hugging Face hub have."""

from collections.abc import Iterator, Sequence

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.records import Record, as_text, first_record, read_records
from seqfw_plugins.formats.schemes import TAGGED
from seqfw_plugins.tag.readers.sentences import Sentences, Token, tagged_examples

_TOKENS, _TAGS = ("tokens", "words"), ("ner_tags", "tags", "labels", "ner", "label")


class TokenListsReader(Reader):
    """Tags that are numbers get their names from the data set, or from `data.tag_names`."""

    toy_files = {"toy.jsonl": '{"tokens": ["Zoë", "sings"], "ner_tags": ["B-PER", "O"]}\n'}
    toy_fields = TAGGED

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        return 3 * (source.kinds(fields) == TAGGED and bool(_key(source, first_record(source), fields[0], _TOKENS)))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        first = first_record(source)
        tokens, tags = _key(source, first, fields[0], _TOKENS), _key(source, first, fields[1], _TAGS)
        if not tokens or not tags:
            raise source.error(
                f"it is not clear which keys hold the tokens and the tags. They are: {', '.join(first)[:200]}. "
                f"Name them with data.{fields[0]} and data.{fields[1]}."
            )
        return tagged_examples(source, fields, lambda: _sentences(source, tokens, tags))


def _key(source: Source, record: Record, field: str, usual: Sequence[str]) -> str | None:
    """The first of the names under which the record has a list of plain values."""
    for name in [source.columns[field]] if field in source.columns else [field, *usual]:
        if isinstance(record.get(name), list) and not any(isinstance(item, list | dict) for item in record[name]):
            return name
    return None


def _sentences(source: Source, tokens_key: str, tags_key: str) -> Sentences:
    names = source.settings.get("tag_names", [])
    for line, record in read_records(source):
        forms, tags = record.get(tokens_key), record.get(tags_key)
        if not isinstance(forms, list) or not isinstance(tags, list) or len(forms) != len(tags):
            raise source.error(f"'{tokens_key}' and '{tags_key}' must be lists of one length.", line)
        sentence = []
        for form, given in zip(forms, tags, strict=True):
            tag = as_text(source, given, "tag", line)
            if not isinstance(given, str) or tag.isdecimal():
                if not tag.isdecimal() or int(tag) >= len(names):
                    example = """--set 'data.tag_names=["O", "B-PER", "I-PER"]'"""
                    raise source.error(
                        f"the tag {tag or 'null'} has no name. List the names in order: {example}.", line
                    )
                tag = names[int(tag)]
            if text := as_text(source, form, "token", line):
                sentence.append(Token(line, text, tag))
        if sentence:
            yield {}, sentence
        else:
            source.skip("Rows with no tokens are left out", line)
