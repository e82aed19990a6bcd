"""The functions that are written as formulas, from the smallest float to the largest, against NumPy."""

import numpy as np
import pytest
from graphs import run
from nodes import node

FUNCTIONS = {
    "Acos": np.arccos,
    "Acosh": np.arccosh,
    "Asin": np.arcsin,
    "Asinh": np.arcsinh,
    "Atan": np.arctan,
    "Atanh": np.arctanh,
    "Celu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "Cosh": np.cosh,
    "Shrink": lambda x: np.where(abs(x) > 0.5, x, 0),
    "Sinh": np.sinh,
    "Softsign": lambda x: x / (1 + abs(x)),
    "Tan": np.tan,
    "ThresholdedRelu": lambda x: np.where(x > 1, x, 0),
}


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("op", FUNCTIONS)
def test_a_function_is_within_a_few_units_of_its_last_place(tool, op, dtype):
    limits = np.finfo(dtype)
    near = np.geomspace(float(limits.eps), 1, 50)
    sizes = [np.geomspace(float(limits.tiny), float(limits.max) / 2, 999), np.linspace(0, 12, 999), 1 - near, 1 + near]
    sizes = np.concatenate([*sizes, [1, 89.2, 710.2, limits.max, np.inf, np.nan]])
    x = np.concatenate([sizes, -sizes]).astype(dtype)
    with np.errstate(all="ignore"):
        wanted = FUNCTIONS[op](np.float64(x)).astype(dtype)
    (y,), _ = run(tool, *node(op, x).build())
    assert y.dtype == dtype
    np.testing.assert_allclose(y, wanted, (1 if dtype == "float16" else 6) * float(limits.eps), 0)
