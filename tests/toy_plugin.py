"""Cells as third parties would write them, with no ONNX code: twelve that are right, and some that are not."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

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


class Peeping(Cell):
    states = 2

    def __init__(self, options, input_size, hidden_size):
        super().__init__(options, input_size, hidden_size)
        self.affine = nn.Linear(input_size + hidden_size, 4 * hidden_size)
        self.peep = nn.Parameter(torch.randn(hidden_size) * 0.1)

    def forward(self, x, state):
        i, f, g, o = self.affine(torch.cat((x, state[0]), dim=1)).split(self.hidden_size, dim=1)
        c = torch.sigmoid(f + self.peep * state[1]) * state[1] + torch.sigmoid(i + self.peep * state[1]) * g.tanh()
        h = torch.sigmoid(torch.addcmul(o, self.peep, c)) * c.tanh()
        return h, (h, c)


class Normed(Cell):
    states = 2

    def __init__(self, options, input_size, hidden_size):
        super().__init__(options, input_size, hidden_size)
        self.affine = nn.Linear(input_size + hidden_size, 4 * hidden_size)
        self.norm = nn.LayerNorm(hidden_size)

    def forward(self, x, state):
        blocks = self.affine(torch.cat([x, state[0]], -1)).view(x.size(0), 4, -1)
        i, f, g, o = self.norm(blocks).unbind(1)
        c = f.sigmoid() * state[1] + i.sigmoid() * g.tanh()
        h = o.sigmoid() * functional.layer_norm(c, c.shape[-1:], eps=1e-2).tanh()
        return h, [h, c]


class Independent(Cell):
    def __init__(self, options, input_size, hidden_size):
        super().__init__(options, input_size, hidden_size)
        self.weight = nn.Parameter(torch.randn(input_size, hidden_size) * 0.3)
        self.recurrent = nn.Parameter(torch.rand(hidden_size) * 0.9)

    def forward(self, x, state):
        h = functional.relu(x @ self.weight + self.recurrent.clamp(-0.9, 0.9) * state[0], inplace=True)
        return h, (h,)


class Sru(Cell):
    def __init__(self, options, input_size, hidden_size):
        super().__init__(options, input_size, hidden_size)
        self.affine = nn.Linear(input_size, 4 * hidden_size)
        self.v = nn.Parameter(torch.zeros(2, hidden_size))

    def forward(self, x, state):
        u, n = self.affine(x), self.hidden_size
        f, r = (u[:, :n] + self.v[0] * state[0]).sigmoid(), (u[:, n : 2 * n] + self.v[1] * state[0]).sigmoid()
        c = torch.lerp(u[:, 2 * n : 3 * n], state[0].to(u.dtype), f.to(u.dtype))
        return r * c + (1 - r) * u[:, 3 * n :], (c,)


class Multiplicative(Cell):
    def __init__(self, options, input_size, hidden_size):
        super().__init__(options, input_size, hidden_size)
        self.u = nn.Linear(input_size, hidden_size)
        self.w = nn.Parameter(torch.eye(hidden_size) * 0.5)

    def forward(self, x, state):
        u, w = self.u(x), torch.einsum("bi,ij->bj", state[0], self.w)
        h = torch.tanh(u * w + u + w)
        return h, (h,)


class Zoneout(Minimal):
    def forward(self, x, state):
        h, _ = super().forward(x, state)
        h = torch.where(torch.rand_like(h) < 0.1, state[0], h) if self.training else 0.1 * state[0] + 0.9 * h
        return h, (h,)


class Exponential(Cell):
    """Three states: a memory, its normaliser, and a running maximum that keeps both finite."""

    states = 3

    def __init__(self, options, input_size, hidden_size):
        super().__init__(options, input_size, hidden_size)
        self.affine = nn.Linear(input_size, 3 * hidden_size)

    def forward(self, x, state):
        c, n, m = state
        i, f, z = self.affine(x).chunk(3, -1)
        f = functional.logsigmoid(f) + m
        m = torch.maximum(f, i)
        c, n = (f - m).exp() * c + (i - m).exp() * z.tanh(), (f - m).exp() * n + (i - m).exp()
        return c / n.clamp(min=1), (c, n, m)


class Wrapped(Cell):
    """PyTorch's own cell, with dropout and a learnt first state."""

    states = 2

    def __init__(self, options, input_size, hidden_size):
        super().__init__(options, input_size, hidden_size)
        self.inner, self.dropout = nn.LSTMCell(input_size, hidden_size), nn.Dropout(0.1)
        self.first = nn.Parameter(torch.zeros(2, 1, hidden_size))

    def initial_state(self, like):
        return tuple(self.first.expand(-1, like.shape[0], -1))

    def forward(self, x, state):
        h, c = self.inner(self.dropout(x), state)
        return h, (h, c)


class Matrix(Cell):
    """Its state is a matrix for each row."""

    def __init__(self, options, input_size, hidden_size):
        super().__init__(options, input_size, hidden_size)
        self.keys, self.values = nn.Linear(input_size, 8), nn.Linear(input_size, hidden_size)

    def initial_state(self, like):
        return (like.new_zeros(like.shape[0], 4, self.hidden_size),)

    def forward(self, x, state):
        query, key = (functional.elu(self.keys(x)) + 1).chunk(2, 1)
        memory = 0.5 * state[0] + key.unsqueeze(2) * self.values(x).unsqueeze(1)
        return torch.bmm(query[:, None], memory).squeeze(1).tanh(), (memory,)


class Highway(Cell):
    """A Python loop over its layers."""

    def __init__(self, options, input_size, hidden_size):
        super().__init__(options, input_size, hidden_size)
        self.entry = nn.Linear(input_size, 2 * hidden_size)
        self.layers = nn.ModuleList(nn.Linear(hidden_size, 2 * hidden_size) for _ in range(2))

    def forward(self, x, state):
        (h,) = state
        for depth, layer in enumerate(self.layers):
            candidate, gate = (layer(h) + (self.entry(x) if depth == 0 else 0)).chunk(2, 1)
            h = h + gate.sigmoid() * (functional.softsign(candidate) - h)
        return h, (h,)


class Clockwork(Minimal):
    """Counts its steps properly, in an integer tensor of its state."""

    def __init__(self, options, input_size, hidden_size):
        super().__init__(options, input_size, hidden_size)
        self.register_buffer("periods", 1 + torch.arange(hidden_size) % 3)

    def initial_state(self, like):
        return *super().initial_state(like), torch.zeros(like.shape[0], 1, dtype=torch.int64, device=like.device)

    def forward(self, x, state):
        h = torch.where(state[1] % self.periods == 0, super().forward(x, state)[0], state[0])
        return h, (h, state[1] + 1)


STYLES = [Minimal, Peeping, Normed, Independent, Sru, Multiplicative, Zoneout]
STYLES += [Exponential, Wrapped, Matrix, Highway, Clockwork]


class Counting(Minimal):
    """Counts its steps in Python, which a trace takes for a constant."""

    def initial_state(self, like):
        self.step = 0
        return super().initial_state(like)

    def forward(self, x, state):
        self.step += 1
        return super().forward(x * self.step, state)


class Branching(Minimal):
    def forward(self, x, state):
        return super().forward(x if x.sum() > 0 else -x, state)


class Sizing(Minimal):
    def forward(self, x, state):
        return super().forward(x if x.shape[0] < 8 else x / 2, state)


class Mixing(Minimal):
    def forward(self, x, state):
        return super().forward(x + x.mean(0), state)


class Itemising(Minimal):
    def forward(self, x, state):
        return super().forward(x * self.gate.bias[0].item(), state)


class Escaping(Minimal):
    def forward(self, x, state):
        return super().forward(x + torch.from_numpy(np.sin(x.detach().numpy())), state)


class Idle(Minimal):
    def __init__(self, options, input_size, hidden_size):
        super().__init__(options, input_size, hidden_size)
        self.unused = nn.Linear(2, 2)


class Narrow(Minimal):
    def forward(self, x, state):
        h, state = super().forward(x, state)
        return h[:, 1:], state


@hookimpl
def seqfw_components():
    wrong = [Counting, Branching, Sizing, Mixing, Itemising, Escaping, Idle, Narrow]
    return [Registration("cell", cls.__name__.lower(), cls) for cls in STYLES + wrong]
