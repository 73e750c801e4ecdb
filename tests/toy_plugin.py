"""Cells as a third party would write them, with no ONNX code: one that is right, and some that are not."""

import torch
from torch import nn

from seqfw.interfaces import Cell
from seqfw.plugin import Registration, hookimpl


class Minimal(Cell):
    """A cell with one gate."""

    def __init__(self, options, input_size, hidden_size):
        super().__init__(options, input_size, hidden_size)
        self.gate = nn.Linear(input_size + hidden_size, hidden_size)
        self.candidate = nn.Linear(input_size + hidden_size, hidden_size)

    def forward(self, x, state):
        f = self.gate(torch.cat([x, state[0]], -1)).sigmoid()
        h = (1 - f) * state[0] + f * self.candidate(torch.cat([x, f * state[0]], -1)).tanh()
        return h, (h,)


class Counting(Minimal):
    """Counts its steps in Python, which a trace takes for a constant."""

    def initial_state(self, like):
        self.step = 0
        return super().initial_state(like)

    def forward(self, x, state):
        self.step += 1
        return super().forward(x * self.step, state)


class Branching(Minimal):
    """Branches on a value."""

    def forward(self, x, state):
        return super().forward(x if x.sum() > 0 else -x, state)


class Mixing(Minimal):
    """Lets a row see its batch mates."""

    def forward(self, x, state):
        return super().forward(x + x.mean(0), state)


@hookimpl
def seqfw_components():
    return [Registration("cell", cls.__name__.lower(), cls) for cls in (Minimal, Counting, Branching, Mixing)]
