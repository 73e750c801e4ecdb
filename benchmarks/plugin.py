"""A plain LSTM written as a plugin, which exports through Scan, beside the native node."""

import argparse
from pathlib import Path

import torch
from torch import Tensor, nn

import measure
import seqfw
from corpora import classification, write_table
from seqfw.control import Tensors
from seqfw.interfaces import Cell
from seqfw.plugin import Options, Registration, hookimpl


class Plain(Cell):
    states = 2

    def __init__(self, options: Options, input_size: int, hidden_size: int) -> None:
        super().__init__(options, input_size, hidden_size)
        self.from_input, self.from_state = (nn.Linear(size, 4 * hidden_size) for size in (input_size, hidden_size))

    def forward(self, x: Tensor, state: Tensors) -> tuple[Tensor, Tensors]:
        i, f, g, o = (self.from_input(x) + self.from_state(state[0])).chunk(4, 1)
        c = f.sigmoid() * state[1] + i.sigmoid() * g.tanh()
        h = o.sigmoid() * torch.tanh(c)
        return h, (h, c)


@hookimpl
def seqfw_components() -> list[Registration]:
    return [Registration("cell", "plain", Plain)]


def speed(given: argparse.Namespace) -> None:
    rows, sides, plugins = classification(given.data, "SST-2", "test")[:640], {}, [Path(__file__)]
    data = write_table(given.work / "few.csv", ("text", "label"), rows)
    for cell in ("lstm", "plain"):
        overrides = {"encoder.cell.type": cell, "train.epochs": 1}
        run = seqfw.build(
            "classify-lstm", train=data, output=given.work / cell, overrides=overrides, overwrite=True, plugins=plugins
        )
        seqfw.train(run, plugins=plugins)
        sides[cell] = measure.stock_session(seqfw.export(run, run.with_suffix(".onnx"), plugins=plugins))
    table = []
    for batch in (1, 32):
        native, plain = measure.latencies(sides, [text for text, _ in rows], batch).values()
        table.append(
            {
                "Batch": batch,
                "Native": f"{native * 1e6:.0f} µs",
                "Plugin": f"{plain * 1e6:.0f} µs ({plain / native:.2f}×)",
            }
        )
    measure.print_table("`classify-lstm`, time a text", table)


if __name__ == "__main__":
    measure.main(__doc__, [speed])
