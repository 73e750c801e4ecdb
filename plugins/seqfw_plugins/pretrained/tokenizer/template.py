"""The special tokens that a post-processor puts around one text and around a pair."""

from dataclasses import dataclass
from typing import Any

from seqfw_plugins.pretrained.tokenizer.refusals import check_options, unsupported


@dataclass(frozen=True)
class Template:
    """One text is `before, text, after`. A pair is
    `pair_before, first, pair_between, second_before, second, pair_after`."""

    before: tuple[int, ...] = ()
    after: tuple[int, ...] = ()
    pair_before: tuple[int, ...] = ()
    pair_between: tuple[int, ...] = ()
    pair_after: tuple[int, ...] = ()
    second_segment: int = 1
    """The type id from `second_before` on. Everything earlier has 0."""
    second_before: tuple[int, ...] = ()

    @property
    def pair_size(self) -> int:
        return len(self.pair_before + self.pair_between + self.second_before + self.pair_after)


def bert_template(cls: int, sep: int) -> Template:
    return Template((cls,), (sep,), (cls,), (sep,), (sep,), second_segment=1)


def read_template(processors: list[dict[str, Any]]) -> Template:
    templates = [_read_one(layout) for layout in processors if layout["type"] != "ByteLevel"]
    if len(templates) > 1:
        raise unsupported("a Sequence of post-processors with several templates")
    return templates[0] if templates else Template()


def _read_one(layout: dict[str, Any]) -> Template:
    match layout["type"]:
        case "BertProcessing":
            check_options(layout, "cls", "sep")
            return bert_template(layout["cls"][1], layout["sep"][1])
        case "RobertaProcessing":
            check_options(layout, "cls", "sep", "trim_offsets", "add_prefix_space")
            cls, sep = layout["cls"][1], layout["sep"][1]
            return Template((cls,), (sep,), (cls,), (sep, sep), (sep,), second_segment=0)
        case "TemplateProcessing":
            check_options(layout, "single", "pair", "special_tokens")
            (before, after), _ = _around(layout, "single", "A")
            (pair_before, pair_between, second_before, pair_after), segment = _around(layout, "pair", "AB")
            return Template(before, after, pair_before, pair_between, pair_after, segment, second_before)
    raise unsupported(f"the post-processor {layout['type']}")


def _around(layout: dict[str, Any], name: str, texts: str) -> tuple[list[tuple[int, ...]], int]:
    """The ids before, between and after the `texts` of one template, and the last text's type id.

    Those between are two groups: the second segment begins with its text, or with an earlier token of its type.
    """
    groups: list[tuple[int, ...]] = [()]
    found, segment = "", 0
    for item in layout[name]:
        [(kind, part)] = item.items()
        if texts == "AB" and found == "A" and len(groups) == 2 and (kind == "Sequence" or part["type_id"]):
            groups.append(())
            segment = part["type_id"]
        if kind == "Sequence":
            found += part["id"]
            groups.append(())
        else:
            groups[-1] += tuple(layout["special_tokens"][part["id"]]["ids"])
        if part["type_id"] != segment:
            raise unsupported(f"a {name} template in which {part['id']} has the type id {part['type_id']}")
    if found != texts:
        raise unsupported(f"a {name} template whose texts are {' '.join(found) or 'missing'}")
    return groups, segment
