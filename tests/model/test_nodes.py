"""The cases of node_cases/, in each type and with their operands given in each way."""

import re

import numpy as np
import pytest
from graphs import assert_close, run
from node_cases import CASES
from nodes import is_float


def each(names):
    return pytest.mark.parametrize("case", [pytest.param(CASES[name], id=name) for name in names])


def is_float32(case):
    return case.inputs[0].dtype == "float32"


# Another precision would move values across the steps of a quantisation.
FLOAT_CASES = each(name for name, case in CASES.items() if is_float32(case) and not re.search("Quant|QLinear", name))


def assert_near(outputs, wanted, share):
    """To within a share of each output's largest element."""
    for got, answer in zip(outputs, wanted, strict=True):
        assert (got.shape, got.dtype.kind) == (answer.shape, answer.dtype.kind)
        np.testing.assert_allclose(got, answer, 0, share * np.abs(answer).max(initial=0) if is_float(answer) else 0)


@each(CASES)
def test_operands_may_be_inputs_or_weights(tool, case):
    wanted = case.answers()
    for first_weight in len(case.inputs), 1, 0:
        assert_close(run(tool, *case.build(first_weight))[0], wanted, case.tolerance)


@FLOAT_CASES
def test_float16(tool, case):
    half = case.with_floats("float16")
    wanted = half.with_floats("float32").answers()
    for first_weight in len(case.inputs), 1:
        outputs, _ = run(tool, *half.build(first_weight))
        assert outputs[0].dtype == ("float16" if is_float(wanted[0]) else wanted[0].dtype)
        assert_near(outputs, wanted, 4e-3)
    assert_near(run(tool, *half.with_floats("float32").build(1), "--precision=fp16")[0], wanted, 4e-3)


@FLOAT_CASES
def test_float64(tool, case):
    wanted = case.answers()
    outputs, _ = run(tool, *case.with_floats("float64").build(1))
    assert outputs[0].dtype == ("float64" if is_float(wanted[0]) else wanted[0].dtype)
    assert_near(outputs, wanted, case.tolerance)


@each(["ms.GroupQueryAttention token", "GRU lengths", "GridSample linear zeros 0", "NonMaxSuppression"])
def test_a_sample_on_opencl(tool, case):
    assert_close(run(tool, *case.build(1), "--device=opencl")[0], case.answers(), case.tolerance)
