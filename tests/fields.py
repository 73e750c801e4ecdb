"""Fields for the tests of readers, by name."""

from seqfw.data import Field

KINDS = {"label": "label", "spans": "spans", "answers": "spans", "series": "series"}


def typed_fields(names):
    return tuple(Field(name, KINDS.get(name, "text")) for name in names)
