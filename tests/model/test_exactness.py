"""Results that a faster method or a narrower intermediate would change."""

import numpy as np
import pytest
from graphs import assert_close, build, evaluate, kernel, normal, over, run

MASK = (normal(1, 16, 32, 32) > 2.8).astype("float32")
ONES = np.ones((16, 16, 3, 3), "float32")
DILATE = "c = Conv <pads = [1, 1, 1, 1]> (x, w)"


def kernels_of(tool, model, x):
    outputs, report = run(tool, model, {"x": x}, "--profile")
    return outputs, str(report)


@pytest.mark.parametrize(
    "tail",
    [
        "e = Equal(c, zero) y = Cast <to = 1> (e)",
        "i = Cast <to = 6> (c) y = Cast <to = 1> (i)",
        "t = Transpose(c) m = Mul(t, two) y = Floor(m)",
        "r = Relu(c) p = MaxPool <kernel_shape = [2, 2]> (r) y = Div(two, p)",
        "d = Conv <pads = [1, 1, 1, 1]> (c, w) y = Ceil(d)",
    ],
)
def test_a_count_that_is_compared_or_rounded_is_exact(tool, tail):
    model = over(MASK, f"{DILATE} {tail}", w=ONES, zero=0.0, two=2.0)
    outputs, kernels = kernels_of(tool, model, MASK)
    assert "winograd" not in kernels
    with np.errstate(divide="ignore"):
        np.testing.assert_array_equal(outputs[0], evaluate(model, x=MASK)[0])


def test_layers_before_a_trained_one_stay_fast(tool):
    x = normal(1, 16, 32, 32)
    model = over(x, f"{DILATE} r = Relu(c) d = Conv(r, head) y = Round(d)", w=kernel(16, 16), head=kernel(4, 16, 1))
    assert "winograd" in kernels_of(tool, model, x)[1]


@pytest.mark.parametrize("device", ["reference", "cpu"])
def test_a_large_odd_power_keeps_its_sign(tool, device):
    x = np.float32([-1, 1, -2, -0.5])
    (y,), _ = run(tool, over(x, "y = Pow(x, n)", n=2**40 + 1), {"x": x}, f"--device={device}")
    np.testing.assert_array_equal(y, [-1, 1, -np.inf, 0])


@pytest.mark.parametrize("between", ["t = Identity(s)", "t = Transpose(s)", "t = Gather <axis = 1> (s, picked)"])
def test_the_log_of_a_softmax_has_a_tail(tool, between):
    x = np.float32([[0, -300, -1000]])
    weights = {"picked": [2, 1]}
    (y,), _ = run(tool, over(x, f"s = Softmax(x) {between} y = Log(t)", **weights), {"x": x})
    assert_close([y], evaluate(over(x, f"s = Identity(x) {between} y = Identity(t)", **weights), x=x))


def test_linear_resize_of_integers_rounds_to_the_nearest(tool):
    x = np.int32([[-7, 100, 100_003]])
    model = build('(int32[1, 3] x) => (int32[] y) { y = Resize <mode = "linear"> (x, , scales) }', scales=[1.0, 2.0])
    np.testing.assert_array_equal(run(tool, model, {"x": x})[0][0], [[-7, 20, 73, 25076, 75027, 100_003]])
