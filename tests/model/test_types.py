"""Layers in float64 and in integers keep every digit of their type."""

import numpy as np
import pytest
from graphs import assert_close, build, evaluate, run

RANDOM = np.random.default_rng(0)
X = RANDOM.standard_normal((2, 4, 5, 6))
WEIGHTS = {
    "matrix": RANDOM.standard_normal((6, 3)),
    "filters": RANDOM.standard_normal((6, 2, 3, 2)),
    "six": RANDOM.standard_normal(6),
    "four": RANDOM.standard_normal(4),
    "last": -1,
}
DEVICES = ["reference", "cpu"]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "body",
    [
        "y = MatMul(x, matrix)",
        "f = Flatten <axis = 3> (x) t = Gemm <alpha = 0.5, transB = 1> (f, f) y = Gemm <transA = 1> (t, f, six)",
        "y = Conv <group = 2, pads = [1, 0, 2, 1], strides = [2, 1], dilations = [1, 2]> (x, filters, six)",
        "y = MaxPool <kernel_shape = [2, 3], strides = [1, 2]> (x)",
        "y = AveragePool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> (x)",
        "y = GlobalAveragePool(x)",
        "y = Softmax <axis = 1> (x)",
        "y = LogSoftmax(x)",
        "y = LayerNormalization <epsilon = 0.25> (x, six, six)",
        "y = InstanceNormalization <epsilon = 0.25> (x, four, four)",
        "y = CumSum <exclusive = 1, reverse = 1> (x, last)",
        "i = ArgMax <axis = 2> (x) y = Cast <to = 11> (i)",
    ],
)
def test_float64(tool, device, body):
    model = build(f"(double{list(X.shape)} x) => (double[] y) {{ {body} }}", **WEIGHTS)
    assert_close(run(tool, model, {"x": X}, f"--device={device}")[0], evaluate(model, x=X), 1e-12)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("dtype", "most"), [("int32", 2**14), ("int64", 2**29)])
def test_integer_products_are_exact(tool, device, dtype, most):
    a, b = (RANDOM.integers(-most, most, shape, dtype) for shape in [(2, 3, 7), (7, 5)])
    model = build(f"({dtype}[2, 3, 7] a) => ({dtype}[] y) {{ y = MatMul(a, b) }}", b=b)
    (y,), _ = run(tool, model, {"a": a}, f"--device={device}")
    np.testing.assert_array_equal(y, a @ b, strict=True)
