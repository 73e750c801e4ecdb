"""seqfw predict"""

from __future__ import annotations

import re
import select
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seqfw import load
from seqfw.cli.answers import one_line, render, render_evidence
from seqfw.cli.arguments import (
    PATH,
    compute_options,
    json_option,
    plugin_files,
    plugin_option,
    set_option,
    utf8,
)
from seqfw.cli.display import plain
from seqfw.errors import SeqfwError
from seqfw.system.hardware import Device
from seqfw.system.strict_json import to_json

if TYPE_CHECKING:
    from seqfw.data.queries import Query
    from seqfw.prediction.answers import Answer, Row
    from seqfw.prediction.description import Description, Input

_NAMES, _GIVEN = "seqfw.names", "seqfw.given"

CHUNK_ROWS = 2048
CHUNK_CHARACTERS = 1_000_000


class _TakesAnyName(click.Command):
    """The model is not yet open when its inputs and settings are given as --NAME VALUE, so any name is let through."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        known = {flag for parameter in self.get_params(ctx) for flag in parameter.opts}
        options = list(takewhile(lambda word: word != "--", args))
        with_values = [word for word in options if "=" in word] + options[:-1]
        flags = {word.partition("=")[0] for word in with_values} - known
        names = [flag for flag in flags if re.fullmatch(r"--[a-z]\w*(-\w+)*", flag)]
        ctx.meta[_NAMES] = [click.Option([flag], multiple=True) for flag in names]
        if set(ctx.help_option_names) & set(options):  # help is printed before any other parameter has its value
            ctx.meta[_GIVEN] = self.make_parser(ctx).parse_args(list(args))[0]
        return super().parse_args(ctx, args)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        given = ctx.meta.get(_GIVEN, {})
        if not isinstance(path := given.get("model"), str):
            return
        model = load(path, device="cpu", threads=1, plugins=[*plugin_files(), *given.get("plugin", ())]).description
        for title, rows in (("Inputs", _input_help(model)), ("Settings", _setting_help(model))):
            with formatter.section(plain(f"{title} of {path}")):
                formatter.write_dl([(plain(flag), plain(text)) for flag, text in rows] or [("It has none.", "")])

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*super().get_params(ctx), *ctx.meta.get(_NAMES, [])]


@click.command("predict", cls=_TakesAnyName)
@click.argument("model", type=PATH)
@click.argument("texts", metavar="[TEXT]...", nargs=-1)
@click.option("--file", type=PATH, help="One text a line, or whatever train reads. - is stdin.")
@click.option("--column", help="The table's column of texts. By default, the one named as the model's input.")
@click.option("--encoding", help="The file's encoding. By default, that of the training data.")
@click.option(
    "-o",
    "--output",
    type=PATH,
    help="Write the file's own columns, then the answer's: .csv, .tsv, .xlsx, .jsonl or .parquet.",
)
@click.option("--explain", is_flag=True, help="Show the words that moved each answer.")
@click.option("--redact", is_flag=True, help="Give each text with [TYPE] in each entity's place.")
@set_option("A setting of the model, or a key of [data] for the file.")
@json_option
@compute_options
@plugin_option
def command(
    model: Path,
    texts: tuple[str, ...],
    file: Path | None,
    column: str | None,
    encoding: str | None,
    output: Path | None,
    explain: bool,
    redact: bool,
    overrides: dict[str, Any],
    as_json: bool,
    device: Device,
    threads: int | None,
    **named: tuple[str, ...],
) -> None:
    """Get answers from a run or an .onnx file.

    TEXT is the model's first input. Any of its inputs and settings can be given as --NAME VALUE, such as
    --question and --context, or --max-length, --temperature and --seed. `predict MODEL --help` lists them.
    """
    named = {name: values for name, values in named.items() if values}
    if not (texts or file or named):
        raise click.UsageError("Give a TEXT, or --file F.")
    if explain and redact:
        raise click.UsageError("--explain would show the words that --redact hides. Give one of them.")
    from seqfw.data.queries import Query
    from seqfw.prediction.outputs import check_table, write_answers
    from seqfw.prediction.predictor import warn_of_flags
    from seqfw.prediction.queries import input_fields

    predictor = load(model, device=device, threads=threads, plugins=plugin_files())
    if output:
        check_table(output, [model, file, *plugin_files()], predictor.description)
    data = {key.removeprefix("data."): overrides.pop(key) for key in list(overrides) if key.startswith("data.")}
    description = predictor.description
    redactor = description.form.redactor() if redact else None
    if column:
        data[next(iter(input_fields(description)))] = column
    if encoding:
        data["encoding"] = encoding
    if data and not file:
        raise click.UsageError(f"--set data.{min(data)} says how --file is read, and has no effect without it.")
    if twice := named.keys() & overrides.keys():
        raise click.UsageError(f"{min(twice)} is given both as an option and with --set. Give it once.")
    columns = {item: named.pop(item.name, ()) for item in description.inputs}
    columns[description.inputs[0]] += texts
    arrays = predictor.check_settings({name: _number(values[-1]) for name, values in named.items()} | overrides)
    typed = _typed_inputs(columns) if any(columns.values()) or not file else []

    waiting: deque[Query] = deque()  # those that have been read and not yet answered

    def inputs() -> Iterator[Row]:
        queries = [Query(item, f"Text {number}", item) for number, item in enumerate(typed, 1)]
        for query in chain(queries, _file_queries(file, description, data) if file else ()):
            if output or not query.is_blank:
                waiting.append(query)
                yield predictor.check(query.inputs, query.place)

    def answered() -> Iterator[tuple[list[Row], list[Query], list[Answer]]]:
        for rows in _chunks(inputs(), piped=str(file) == "-"):
            answers = predictor.answer_with_evidence(rows, arrays) if explain else predictor.answer(rows, arrays)
            answers = list(map(redactor, rows, answers)) if redactor else answers
            warn_of_flags(answers)
            queries = [waiting.popleft() for _ in rows]
            yield rows, queries, [query.complete(answer) for query, answer in zip(queries, answers, strict=True)]

    def table() -> Iterator[tuple[Mapping[str, Any], Answer]]:
        for _, queries, answers in answered():
            for query, answer in zip(queries, answers, strict=True):
                yield from query.rows(answer)

    if output:
        click.echo(f"{write_answers(output, table()):,} rows are in {output}.", err=True)
        return
    if not as_json and sum(view.kind == "rows" for view in description.form.views) > 1:  # a forecast with its interval
        for number, (cells, numbers) in enumerate(table()):
            row = {**cells, **numbers}
            click.echo("\n".join("\t".join(map(one_line, line)) for line in [row, row.values()][number > 0 :]))
        return
    # One generated or redacted text is shown as it is. Otherwise each input has one line.
    writes_text = redact or any(limits.is_length for limits in description.ranges.values())
    keep_lines = not file and len(typed) == 1 and writes_text
    for rows, _, answers in answered():
        if as_json:
            lines = [to_json(answer) for answer in answers]
        else:
            lines = [render(row, answer, description, keep_lines) for row, answer in zip(rows, answers, strict=True)]
            if explain:
                first = description.inputs[0].name
                lines = [
                    f"{line}\t{render_evidence(row[first], answer['evidence'])}"
                    for line, row, answer in zip(lines, rows, answers, strict=True)
                ]
        click.echo("\n".join(lines))


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _input_help(model: Description) -> list[tuple[str, str]]:
    return [
        (f"{_flag(item.name)} NUMBERS", f"{item.steps:,} or more rows of: {', '.join(item.columns)}.")
        if item.columns
        else (f"{_flag(item.name)} TEXT", f"Up to {model.max_characters:,} characters.")
        for item in model.inputs
    ]


def _setting_help(model: Description) -> list[tuple[str, str]]:
    rows = []
    for name, default in model.settings.items():
        kind = "INTEGER" if isinstance(default, int) else "FLOAT"
        rows.append((f"{_flag(name)} {kind}", f"By default {default}; {model.ranges[name].in_words()}."))
    return rows


def _file_queries(file: Path, model: Description, data: dict[str, Any]) -> Iterator[Query]:
    """A key of `[data]` that its reader has not asked for by the first row is refused."""
    from seqfw.data.consulted import expecting
    from seqfw.prediction.queries import read_queries
    from seqfw.registry import Registry

    queries = read_queries(file, model, Registry(plugin_files()), data)
    with expecting(key for key, value in data.items() if key != "reader" and value != "none"):
        first = list(islice(queries, 1))
    return chain(first, queries)


def _number(argument: str) -> float | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(argument)
    return argument


def _typed_inputs(columns: dict[Input, tuple[str, ...]]) -> list[dict[str, Any]]:
    """An input that is given once goes with each of the others' values, as one passage does with several questions."""
    count = max(map(len, columns.values()))
    if any(len(values) not in (1, count) or not values for values in columns.values()):
        flags = " and ".join(_flag(item.name) for item in columns)
        raise click.UsageError(
            f"{flags} go together. Give each once, or as often as the other."
            if len(columns) > 1
            else "Give a TEXT, or --file F."
        )
    return [
        {item.name: item.typed(utf8(values[row % len(values)])) for item, values in columns.items()}
        for row in range(count)
    ]


def _more_waits() -> bool:
    """Whether standard input can be read with no waiting. If not, whoever writes it may be waiting for answers."""
    try:
        return bool(select.select([sys.stdin], [], [], 0)[0]) and not sys.stdin.isatty()
    except (OSError, ValueError):  # Windows cannot tell
        return False


def _chunks(rows: Iterable[Row], piped: bool) -> Iterator[list[Row]]:
    """Keeps memory constant. Rows before a bad one are still answered."""
    chunk: list[Row] = []
    characters = 0
    try:
        for row in rows:
            chunk.append(row)
            characters += sum(map(len, row.values()))
            if len(chunk) == CHUNK_ROWS or characters > CHUNK_CHARACTERS or (piped and not _more_waits()):
                yield chunk
                chunk, characters = [], 0
    except SeqfwError:
        if chunk:
            yield chunk
        raise
    if chunk:
        yield chunk
