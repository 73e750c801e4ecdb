"""seqfw predict"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seqfw import api
from seqfw.cli.answers import render
from seqfw.cli.arguments import PATH, compute_options, json_option, plugin_files, plugin_option, set_option, utf8
from seqfw.errors import SeqfwError
from seqfw.hardware import Device

if TYPE_CHECKING:
    from seqfw.runtime.answers import Row

CHUNK_ROWS = 2048
CHUNK_CHARACTERS = 1_000_000


@click.command("predict")
@click.argument("model", type=PATH)
@click.argument("texts", metavar="[TEXT]...", nargs=-1)
@click.option("--file", type=PATH, help="One text a line, a table, JSON Lines, or a series. - is stdin.")
@click.option("--column", help="The table's column of texts. By default, the one named as the model's input.")
@click.option("--encoding", default="utf-8", show_default=True, help="The file's encoding.")
@click.option("--question", multiple=True, help="For a model that answers questions.")
@click.option("--context", help="The passage that holds the answer.")
@click.option("--max-length", "--length", type=int, help="The most tokens to generate.")
@click.option("--temperature", type=float, help="For sampling. 0 is greedy.")
@click.option("--seed", type=int, help="For sampling.")
@set_option("Any other setting that the model has.")
@json_option
@compute_options
@plugin_option
def command(
    model: Path,
    texts: tuple[str, ...],
    file: Path | None,
    column: str | None,
    encoding: str,
    question: tuple[str, ...],
    context: str | None,
    overrides: dict[str, Any],
    as_json: bool,
    device: Device,
    threads: int | None,
    **settings: float | None,
) -> None:
    """Get answers from a run or an .onnx file."""
    if bool(question) != (context is not None):
        raise click.UsageError("--question and --context go together.")
    if not (texts or file or question):
        raise click.UsageError("Give a TEXT, or --file F, or --question and --context.")
    from seqfw.runtime.predictor import warn_of_truncation

    predictor = api.load(model, device=device, threads=threads, plugins=plugin_files())
    arrays = predictor.check_settings(
        {name: value for name, value in (settings | overrides).items() if value is not None}
    )

    def inputs() -> Iterator[tuple[Any, str]]:
        for number, text in enumerate(map(utf8, texts), 1):
            yield predictor.description.inputs[0].typed(text), f"Text {number}"
        for text in question:
            yield {"question": utf8(text), "context": utf8(context or "")}, "The question"
        if file:
            from seqfw.cli.inputs import read_inputs

            yield from read_inputs(file, encoding, column, predictor.description)

    typing = str(file) == "-" and sys.stdin.isatty()
    for rows in _chunks((predictor.check(*item) for item in inputs()), 1 if typing else CHUNK_ROWS):
        answers = predictor.answer(rows, arrays)
        warn_of_truncation(answers)
        if as_json:
            lines = [json.dumps(answer, ensure_ascii=False) for answer in answers]
        else:
            lines = [render(row, answer, predictor.description) for row, answer in zip(rows, answers, strict=True)]
        click.echo("\n".join(lines))


def _chunks(rows: Iterable[Row], size: int) -> Iterator[list[Row]]:
    """Keeps memory constant. Rows before a bad one are still answered."""
    chunk: list[Row] = []
    characters = 0
    try:
        for row in rows:
            chunk.append(row)
            characters += sum(map(len, row.values()))
            if len(chunk) == size or characters > CHUNK_CHARACTERS:
                yield chunk
                chunk, characters = [], 0
    except SeqfwError:
        if chunk:
            yield chunk
        raise
    if chunk:
        yield chunk
