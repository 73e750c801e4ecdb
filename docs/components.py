"""Prints components.md from the registry and the components' options. `make docs` runs it."""

from seqfw.data import DataOptions
from seqfw.interfaces import TrainOptions
from seqfw.plugin import Options
from seqfw.registry import Registry
from seqfw.spec.reference import option_rows

KINDS = "head tokenizer representation architecture encoder cell decoder attention search objective reader exporter"


def print_options(options: type[Options]) -> None:
    if rows := option_rows(options):
        print("\n| Option | Takes | Default | Meaning |\n| --- | --- | --- | --- |")
        for row in rows:
            print(f"| `{row['option']}` | {row['takes']} | `{row['default']}` | {row['meaning']} |")


built_in = [entry for entry in Registry().entries() if entry.package == "seqfw"]
print("# Components\n\n`make docs` writes this page from the code. `seqfw plugins show NAME` prints one entry.")
print("\n## Recipes\n\n| Name | What it is |\n| --- | --- |")
for entry in built_in:
    if entry.kind == "recipe":
        print(f"| `{entry.name}` | {entry.summary} |")
for name, table in (("data", DataOptions), ("train", TrainOptions)):
    print(f"\n## [{name}]")
    print_options(table)
for kind in KINDS.split():
    print(f"\n## {kind.capitalize()}{'es' if kind == 'search' else 's'}")
    for entry in built_in:
        if entry.kind == kind:
            print(f"\n### {kind} `{entry.name}`\n\n{entry.summary}.")
            print_options(entry.load().Options)
