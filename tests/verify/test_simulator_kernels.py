"""The shipped kernels compute what numpy does, before allocation and after it."""

import numpy as np
import pytest

import amdgpu_ra as ra

GPUS = ("gfx906", "gfx90a", "gfx1030", "gfx1100")


def floats(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype(np.float32)


def saxpy():
    y, x, n = floats(128), floats(129), 100
    expected = np.concatenate([2.5 * x[:n] + y[:n], y[n:]])
    return [y, x, [2.5], n], {"grid": 2}, expected


def reduction():
    x = floats(100)
    return [floats(2), x, 100], {"grid": 2}, [x[:64].sum(), x[64:].sum()]


def stencil():
    old, expected = floats(13, 70), np.zeros((13, 70), np.float32)
    around = old[:-2, 1:-1] + old[2:, 1:-1] + old[1:-1, :-2] + old[1:-1, 2:]
    expected[1:-1, 1:-1] = 0.5 * old[1:-1, 1:-1] + 0.125 * around
    return [np.zeros_like(old), old, 70, 13], {"grid": 2}, expected


def transpose():
    matrices = floats(128, 4, 4)
    return [np.zeros_like(matrices), matrices], {"grid": 2}, matrices.transpose(0, 2, 1)


def divergent_loop():
    value, steps = np.arange(64), np.zeros(64)
    for _ in range(20):
        steps += value > 1
        value = np.where(value > 1, np.where(value % 2, 3 * value + 1, value // 2), value)
    return [[0] * 64, range(64), 20], {}, steps


def gemm_tile():
    a, b = floats(3, 128), floats(3, 129)[:, 1:]
    return [floats(128, 128), a, b, 128, 3], {"workgroup": 256}, a.T @ b


def uniforms():
    x, coefficients = floats(128), floats(112)
    return [np.zeros_like(x), x, coefficients, 2], {}, np.polyval(coefficients, x)


def nbody():
    # 64 bodies pull on 192, which keeps the run short.
    bodies = floats(192, 4)
    d = bodies[None, :64, :3] - bodies[:, None, :3]
    weights = bodies[:64, 3] * ((d * d).sum(axis=2) + 0.01) ** -1.5
    pull = (d * weights[..., None]).sum(axis=1) * bodies[:, 3:]
    return [np.ones_like(bodies), bodies, 64], {}, np.pad(pull, ((0, 0), (0, 1)))


TIGHT = {
    saxpy: {"vgprs": 6},
    reduction: {"vgprs": 4},
    stencil: {"vgprs": 12},
    transpose: {"vgprs": 16},
    divergent_loop: {"vgprs": 6},
    gemm_tile: {"vgprs": 24},
    uniforms: {"vgprs": 24, "sgprs": 40},
    nbody: {"vgprs": 16},
}


@pytest.mark.parametrize("mcpu", GPUS)
@pytest.mark.parametrize("case", TIGHT, ids=lambda case: case.__name__)
def test_kernel_matches_numpy_and_allocation_changes_no_bit(case, mcpu):
    args, launch, expected = case()
    fn = ra.load(case.__name__, mcpu=mcpu)

    def output(function):
        return next(iter(ra.simulate(function, args, **launch).buffers.values()))

    before = output(fn)
    np.testing.assert_allclose(before, expected, rtol=1e-3, atol=1e-4)
    for budget in ({}, TIGHT[case]):
        np.testing.assert_array_equal(output(ra.allocate(fn, **budget).after), before)


def test_arguments_by_name_are_left_unchanged():
    y = np.ones(64, np.float32)
    run = ra.simulate(ra.load("saxpy"), {"n": 2, "a": [3.0], "x": [1.0, 2.0], "y": y})
    assert run["y"][:3].tolist() == [4, 7, 1]
    assert (y == 1).all()
    assert "y = [4. 7. 1." in repr(run)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "takes the arguments y, x, a, n, but was given 0"),
        ([1, [1.0], [1.0], 1], "the argument y must be an array"),
        ([[1.0], [1.0], [1.0], 1.5], "n is of type i32"),
        (
            [[1.0], [1.0, 2.0], [1.0], 2],
            r"saxpy.gfx906.mir:\d+: out of bounds.* 4 of the argument y",
        ),
    ],
)
def test_bad_arguments(args, message):
    with pytest.raises(ra.Error, match=message):
        ra.simulate(ra.load("saxpy"), args)
