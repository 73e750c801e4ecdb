"""Writes a new plugin package from the templates beside this file."""

from __future__ import annotations

import keyword
import re
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

from seqfw.errors import SeqfwError
from seqfw.system import files

if TYPE_CHECKING:
    from seqfw.registry import Registry

_USES = {
    "representation": "tag --train train.conll --set representation.type=$name",
    "cell": "tag --train train.conll --set encoder.cell.type=$name",
    "encoder": "tag --train train.conll --set encoder.type=$name",
    "head": "classify-lstm --train ratings.csv --set head.type=$name",
    "decoder": "tag --train train.conll --set head.decoder.type=$name",
    "reader": "classify --train train.pairs --set data.reader=$name",
}
KINDS = tuple(_USES)


def scaffold(name: str, kind: str, folder: Path, registry: Registry) -> Path:
    """Returns the file that holds the component."""
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        raise SeqfwError(f"'{name}' cannot name a package. Use lower-case letters, digits and hyphens: my-{kind}.")
    if name in ("none", "plugins", "onnx") or any(entry.name == name for entry in registry.entries(kind)):
        raise SeqfwError(f"The name '{name}' is in use. Choose another.")
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise SeqfwError(f"{folder} is not empty. Choose a new folder.")
    words = re.split("[-_]", name)
    title, module = "".join(map(str.capitalize, words)), "_".join(["seqfw", *words])
    texts = {path.stem: path.read_text("utf-8") for path in Path(__file__).parent.glob("*.template")}
    if keyword.iskeyword(title) or re.search(rf"import .*\b{title}\b", texts[kind]):
        title = f"My{title}"
    values = {"name": name, "kind": kind, "title": title, "module": module}
    values["use"] = Template(_USES[kind]).substitute(values)
    places = {
        "pyproject": "pyproject.toml",
        "readme": "README.md",
        "registration": f"{module}/__init__.py",
        kind: f"{module}/{kind}.py",
        "test": f"tests/test_{module}.py",
    }
    for template, place in places.items():
        with files.replacing(folder / place) as draft:
            draft.write_text(Template(texts[template]).substitute(values), "utf-8")
    return folder / places[kind]
