"""The random operators, by their distributions and their seeds. Each bound is five standard errors."""

import math

import numpy as np
import pytest
from graphs import build, run
from nodes import node

COUNT = 40000
BOUND = 5 / math.sqrt(COUNT)


def draw(tool, case, options=""):
    return run(tool, *case.build(), options)[0][0]


def assert_uniform(values):
    """By the test of Kolmogorov and Smirnov, and with no correlation between neighbours."""
    values = np.float64(values).ravel()
    assert len(values) == COUNT
    assert np.abs(np.sort(values) - np.linspace(0, 1, COUNT)).max() < BOUND / 2
    for lag in 1, 2, 200, COUNT // 2:
        assert abs(np.corrcoef(values, np.roll(values, lag))[0, 1]) < BOUND * 2**0.5


@pytest.mark.parametrize(("dtype", "code"), [("float16", 10), ("float32", 1), ("float64", 11)])
def test_uniform_and_normal(tool, dtype, code):
    like = np.zeros((200, 200), dtype)
    ends, bell = {"low": -3.0, "high": 5.0, "seed": 1.0}, {"mean": 2.0, "scale": 0.5, "seed": 2.0}
    for case in node("RandomUniform", shape=like.shape, dtype=code, **ends), node("RandomUniformLike", like, **ends):
        y = draw(tool, case)
        assert (y.dtype, y.shape) == (dtype, like.shape)
        assert -3 <= y.min() < y.max() <= 5
        assert_uniform((np.float64(y) + 3) / 8)
    for case in node("RandomNormal", shape=like.shape, dtype=code, **bell), node("RandomNormalLike", like, **bell):
        y = draw(tool, case)
        assert (y.dtype, y.shape) == (dtype, like.shape)
        assert_uniform([math.erfc((2 - value) * 2**0.5) / 2 for value in y.ravel().tolist()])


def test_bernoulli(tool):
    chances = np.float32([0, 0.1, 0.5, 1])
    y = draw(tool, node("Bernoulli", np.tile(chances, (COUNT, 1)), dtype=9, seed=3.0))
    assert y.dtype == bool
    assert (np.abs(y.mean(0) - chances) <= BOUND * np.sqrt(chances * (1 - chances))).all()


def test_multinomial(tool):
    chances = np.float32([[0, 0.2, 0.8, 0], [0.25, 0, 0.05, 0.7]])
    with np.errstate(divide="ignore"):
        y = draw(tool, node("Multinomial", np.log(chances) + 100, sample_size=COUNT, seed=4.0))
    assert (y.dtype, y.shape) == ("int32", (2, COUNT))
    shares = np.array([np.bincount(row, minlength=4) for row in y]) / COUNT
    assert (np.abs(shares - chances) <= BOUND * np.sqrt(chances * (1 - chances))).all()


@pytest.mark.parametrize("shape", [(), (3, 0)])
def test_a_scalar_or_nothing(tool, shape):
    y = draw(tool, node("RandomUniformLike", np.zeros(shape, "int64"), dtype=1, low=2.0, high=3.0))
    assert y.shape == shape
    assert ((y >= 2) & (y <= 3)).all()


def test_a_seed_gives_the_same_draws_on_every_device(tool):
    case = node("RandomUniform", shape=[99], seed=5.0)
    first = draw(tool, case)
    for options in "", "--device=reference", "--device=opencl", "--precision=fp16":
        np.testing.assert_allclose(draw(tool, case, options), first, 0, 1e-3 * ("fp16" in options))
    assert not np.isin(draw(tool, case.with_attributes(seed=6.0)), first).any()
    assert not np.isin(draw(tool, case, "--repeat=2"), first).any()


def test_nodes_and_trips_draw_anew(tool):
    steps = "a = RandomUniform <shape = [100]> () b = RandomUniform <shape = [100]> () again = Identity(go)"
    loop = f"<body = l (int64 i, bool go) => (bool again, float[] a, float[] b) {{ {steps} }}>"
    model = build(f"() => (float[] y, float[] z) {{ y, z = Loop(trips, yes) {loop} }}", trips=200, yes=True)
    assert_uniform(run(tool, model, {})[0])
