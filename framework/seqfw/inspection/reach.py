"""How much gradient reaches a token n steps back."""

import torch

from seqfw.inspection.activations import capture
from seqfw.interfaces.run import Run
from seqfw.layers.recurrence import step_by_step

_CHARACTERS = 3000
_STEPS = 200
_ENDS = 16


def gradient_reach(run: Run) -> dict[str, list[float]]:
    """For each cell: the gradient's norm at the input 0, 1, 2… steps before a state, relative to the latest.

    The cells read the run's samples, joined. The result is a mean over several states, in random directions.
    """
    samples, limit = run.samples(), min(_CHARACTERS, run.description.max_characters)
    if not samples:
        return {}
    row = {
        item.name: samples[0][item.name] if item.columns else " ".join(each[item.name] for each in samples)[:limit]
        for item in run.description.inputs
    }
    seen, generator, curves = capture(run, row), torch.Generator().manual_seed(0), {}
    for unrolled in seen.cells:
        x, cell = unrolled.x[0], unrolled.cell
        if (steps := min(len(x), _STEPS)) > 1:
            starts = torch.linspace(0, len(x) - steps, _ENDS).long()
            windows = x[starts[:, None] + torch.arange(steps)].detach().requires_grad_()
            last = step_by_step(cell, windows, cell.initial_state(windows))[0][:, -1]
            [gradient] = torch.autograd.grad(last, windows, torch.randn(last.shape, generator=generator).to(last))
            norms = gradient.double().norm(dim=2).mean(0).flip(0)
            curves[seen.title(unrolled)] = (norms / norms[0].clamp(min=1e-300)).tolist()
    return curves
