import pytest
import torch

from seqfw.control import dynamic_size, loop, scan


@pytest.mark.parametrize("reverse", [False, True])
def test_scan_equals_a_cumulative_sum(reverse):
    def step(state, x, constants):
        total = state[0] + x[0] * constants[0]
        return (total,), (total, x[1])

    x, weight = torch.arange(8.0).reshape(2, 4), torch.tensor(3.0, requires_grad=True)
    (last,), (totals, passed) = scan(step, (torch.zeros(2),), (x, -x), (weight,), reverse=reverse)
    assert totals.equal(3 * (x.flip(1).cumsum(1).flip(1) if reverse else x.cumsum(1)))
    assert passed.equal(-x)
    assert torch.autograd.grad(last.sum(), weight)[0] == x.sum()


@pytest.mark.parametrize(("limit", "expected"), [(20, [1, 2, 4, 8, 16, 32]), (0, [1, 2])])
def test_loop_runs_at_least_once_and_its_state_may_grow(limit, expected):
    def step(state, constants):
        powers = torch.cat([state[0], state[0][-1:] * 2])
        return powers[-1] < constants[0], (powers,)

    assert loop(step, (torch.tensor([1]),), (torch.tensor(limit),))[0].tolist() == expected


def test_the_largest_size_is_at_least_one():
    assert [dynamic_size(torch.tensor(values)) for values in ([0, 0], [2, 7, 3])] == [1, 7]
