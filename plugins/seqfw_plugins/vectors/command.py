"""seqfw vectors"""

from pathlib import Path

import click
import numpy as np

from seqfw.commands import figure, plugin_files, print_facts, print_json, print_table, utf8
from seqfw.plugin import check_output
from seqfw_plugins.vectors.formats import read_space, write_space
from seqfw_plugins.vectors.scoring import score_file

_vectors = click.argument("vectors", type=click.Path(path_type=Path))
_count = click.option("-n", "--count", type=click.IntRange(min=1), default=10, show_default=True)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.group("vectors")
def command() -> None:
    """Explore word vectors. VECTORS is a run, or a word2vec, GloVe or fastText .vec file."""


@command.command()
@_vectors
@click.argument("words", nargs=-1, required=True)
@_count
@json_option
def similar(vectors: Path, words: tuple[str, ...], count: int, as_json: bool) -> None:
    """List the words nearest to a word, or to several together."""
    _print_words(read_space(vectors, plugin_files()).nearest(list(map(utf8, words)), [], count), as_json)


@command.command()
@_vectors
@click.argument("words", metavar="A B C", nargs=3)
@_count
@json_option
def analogy(vectors: Path, words: tuple[str, ...], count: int, as_json: bool) -> None:
    """A is to B as C is to what? `man king woman` asks for king − man + woman."""
    a, b, c = map(utf8, words)
    _print_words(read_space(vectors, plugin_files()).nearest([b, c], [a], count), as_json)


@command.command()
@_vectors
@click.argument("files", type=click.Path(path_type=Path), nargs=-1, required=True)
@click.option(
    "--candidates",
    type=click.IntRange(min=4),
    default=30_000,
    show_default=True,
    help="Analogies use this many of the commonest words.",
)
@json_option
def evaluate(vectors: Path, files: tuple[Path, ...], candidates: int, as_json: bool) -> None:
    """Score on analogies (four words a line) or word pairs (two words and a rating)."""
    space = read_space(vectors, plugin_files())
    for file in files:
        scores = {"file": file.name, **score_file(space, file, candidates)}
        if as_json:
            print_json(scores)
            continue
        sections = scores.pop("by_section", [])
        print_facts(scores)
        if len(sections) > 1:
            print_table(sections, "By section")
        click.echo()


@command.command()
@_vectors
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True, help="The file to write.")
@click.option("--binary", is_flag=True, help="The binary format, which a name ending in .bin implies.")
def save(vectors: Path, output: Path, binary: bool) -> None:
    """Write the vectors in word2vec's format."""
    check_output(output, [vectors, *plugin_files()])
    write_space(read_space(vectors, plugin_files()), output, binary or ".bin" in output.suffixes)


@command.command()
@_vectors
@click.argument("words", nargs=-1)
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True, help="The .png or .svg file to write.")
@click.option("-n", "--count", type=click.IntRange(min=0), help="Neighbours of each word: 5; or, with no WORDS, 100.")
def plot(vectors: Path, words: tuple[str, ...], output: Path, count: int | None) -> None:
    """Draw WORDS and their neighbours, or the commonest words, on their two principal axes."""
    check_output(output, [vectors, *plugin_files()])
    space = read_space(vectors, plugin_files())
    near = 5 if count is None else count
    groups = [[word, *(other for other, _ in space.nearest([word], [], near))] for word in map(utf8, words)]
    colours = {word: number for number, group in enumerate(groups or [space.words[: count or 100]]) for word in group}
    units = space.units[[space.row(word) for word in colours]]
    axes, spread, _ = np.linalg.svd(units - units.mean(0), full_matrices=False)
    points = np.pad(axes * spread, ((0, 0), (0, 2)))[:, :2]
    with figure(output, (10, 8)) as picture:
        plane = picture.subplots()
        plane.scatter(points[:, 0], points[:, 1], s=12, c=[f"C{colour % 10}" for colour in colours.values()])
        for word, point in zip(colours, points, strict=True):
            plane.annotate(word, point, xytext=(3, 3), textcoords="offset points")
        plane.set_axis_off()


def _print_words(found: list[tuple[str, float]], as_json: bool) -> None:
    rows = [{"word": word, "cosine": cosine} for word, cosine in found]
    if as_json:
        print_json(rows)
    else:
        print_table(rows)
