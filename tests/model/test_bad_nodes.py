"""Malformed nodes give one line that names the cause, and never a crash."""

import os
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from graphs import normal, save
from node_cases import CASES
from nodes import is_float, node

EXTREMES = -(2**63), -1, 0, 3, 2**31, 2**62, 2**63 - 1
HUGE = 2**40


def wrong_operands(array):
    yield "absent", None
    yield "scalar", np.ones((), array.dtype)
    yield "of rank 8", array.reshape(array.shape + (1,) * (8 - array.ndim))
    yield "with one more axis", array[None]
    for dtype in "bool", "int32" if is_float(array) else "float32", "float64" if is_float(array) else "uint8":
        yield dtype, np.where(np.isfinite(array), array, 1).astype(dtype)
    if array.ndim > 0 and len(array) > 0:
        yield "with one axis less", np.asarray(array[0])
    for axis, size in enumerate(array.shape):
        for other in sorted({0, 1, size + 1} - {size}):
            yield f"{other} along {axis}", np.resize(array, (*array.shape[:axis], other, *array.shape[axis + 1 :]))
    if array.dtype.kind == "i":
        limits = np.iinfo(array.dtype)
        for value in sorted({min(max(value, limits.min), limits.max) for value in EXTREMES}):
            yield f"all {value}", np.full_like(array, value)
    elif is_float(array):
        for value in np.nan, -np.inf, 1e30:
            yield f"all {value}", np.full_like(array, value)


def wrong_settings(value):
    yield None
    if isinstance(value, list):
        yield value + value[:1]
        if len(value) > 1:
            yield value[1:]
        yield from ([other] * len(value) for other in wrong_settings(value[0]) if other is not None)
    elif isinstance(value, str):
        yield from ("", value[::-1])
    else:
        yield from EXTREMES if isinstance(value, int) else (0.0, -1.0, np.inf, np.nan)


def resized(case, sizes):
    """Every axis of every input whose size is a key takes that key's value."""
    shapes = [None if x is None else [sizes.get(size, size) for size in x.shape] for x in case.inputs]
    if any(shape and 0 not in shape and HUGE in shape for shape in shapes):
        return
    inputs = [x if x is None else np.resize(x, shape) for x, shape in zip(case.inputs, shapes, strict=True)]
    yield f"sizes {sizes}", replace(case, inputs=inputs)


def damaged(case):
    """Pairs of what is wrong, and the node."""
    sizes = sorted({size for array in case.inputs if array is not None for size in array.shape})
    for size in sizes:
        yield from resized(case, {size: 1})
        yield from resized(case, {size: 0})
        for other in sizes:
            if other != size and all(x is None or x.shape.count(other) < 2 for x in case.inputs):
                yield from resized(case, {size: 0, other: HUGE})
    for place, array in enumerate(case.inputs):
        for name, wrong in [] if array is None else wrong_operands(array):
            yield f"input {place} {name}", case.with_input(place, wrong)
    for name, value in case.attributes.items():
        for wrong in [] if value is None else wrong_settings(value):
            yield f"{name} = {wrong}", case.with_attributes(**{name: wrong})


def command_for(case):
    model, inputs = case.build()
    save(model)
    for name, array in inputs.items():
        np.save(f"{name}.npy", array)
    return "run model.onnx -o out" + "".join(f" -i {name}={name}.npy" for name in inputs)


def richness(case):
    is_small = all(array is None or array.size < 2000 for array in case.inputs)
    return is_small, sum(array is not None for array in case.inputs) + len(case.attributes)


RICHEST = {case.op: case for case in sorted(CASES.values(), key=richness)}
RICHEST["RandomNormal"] = node("RandomNormal", shape=[2, 3], dtype=1, scale=2.0)
RICHEST["Multinomial"] = node("Multinomial", normal(2, 3), dtype=7, sample_size=4)


@pytest.mark.parametrize("op", sorted(RICHEST))
def test_a_damaged_node_runs_or_is_refused(tool, op):
    """A usual run takes every fifth. The limit on memory stands in for a small machine."""
    stride = max(round(5 / float(os.environ.get("DLPRIM_TEST_SCALE", "1"))), 1)
    for fault, case in list(damaged(RICHEST[op]))[::stride]:
        command = f"ulimit -d 2000000; exec '{tool.path}' {command_for(case)}"
        done = subprocess.run(
            command, shell=True, env=tool.env, capture_output=True, text=True, timeout=60, check=False
        )
        assert done.returncode in (0, 1), fault
        assert done.returncode == 0 or (done.stderr.count("\n") == 1 and "internal" not in done.stderr), fault


def changed(name, place=None, array=None, **attributes):
    case = CASES[name].with_attributes(**attributes)
    return case if place is None else case.with_input(place, array)


REFUSED = {
    "a key of no rank": (changed("Attention lengths", 1, normal()), "input 1 is ()"),
    "a length too few": (changed("Attention lengths", 6, np.int64([7])), "input 6 is (1)", "(2)"),
    "a mask of other queries": (changed("Attention scores 2", 3, normal(4, 10)), "its mask", "(4,10)"),
    "heads that do not divide": (changed("Attention joined", q_num_heads=3), "3 heads"),
    "one position for all tokens": (changed("RotaryEmbedding 0", 3, np.int64([[1], [2]])), "(2,1,8)", "(2,5,8)"),
    "a position past the table": (changed("RotaryEmbedding 0", 3, np.full((2, 5), 40)), "index 40"),
    "a flag that is no flag": (changed("RotaryEmbedding 0", interleaved=2), "interleaved = 2"),
    "causal with more keys": (changed("ms.MultiHeadAttention cross", unidirectional=1), "a new key for each query"),
    "rotary inside a projection": (changed("ms.Attention", do_rotary=1), "do_rotary = 1"),
    "a bias of other keys": (changed("ms.GroupQueryAttention token softcap", 10, normal(1, 4, 1, 9)), "(1,4,1,9)"),
    "fewer new keys than queries": (changed("ms.GroupQueryAttention prompt", 1, normal(2, 1, 32)), "(2,5,?)"),
    "a key and no value": (changed("ms.GroupQueryAttention prompt", 2, None), "only one of a key and a value"),
    "a sink too few": (changed("ms.GroupQueryAttention token sink", 11, normal(3)), "input 11 is (3)"),
    "another hidden size": (changed("LSTM bare", hidden_size=6), "(1,24,4) and (1,24,6)"),
    "an unknown activation": (changed("RNN Relu", activations=["Swoosh"]), "Swoosh"),
    "three pooled sizes": (changed("MaxRoiPool", pooled_shape=[2, 2, 2]), "pooled_shape has 3"),
    "a picture that is not there": (changed("RoiAlign wide", 2, np.int64([0, 1])), "index 1"),
    "offsets of other windows": (changed("DeformConv line", strides=[1]), "must be (2,6,10)"),
    "blocks of another image": (changed("Col2Im line", 1, np.int64([12])), "must be (?,?,6)"),
    "a transform too long": (changed("DFT padded", 1, np.array(2**40)), "its length", "16777216"),
    "frames that do not move": (changed("STFT prime", 1, np.array(0)), "0 apart"),
    "a letter of two sizes": (changed("Einsum ij,jk", 1, normal(3, 5)), "4 and 3"),
    "a new letter in the result": (changed("Einsum ij,jk", equation="ij,jk->q"), "'ij,jk->q'"),
    "an overlap over 1": (changed("NonMaxSuppression", 3, np.float32([2])), "iou_threshold 2"),
    "blocks of another size": (changed("ms.MatMulNBits token", block_size=32), "MatMulNBits y0", "weights", "(7,32)"),
    "a scale too few": (changed("ms.MatMulNBits token", 2, normal(20)), "MatMulNBits y0", "scales are (20)", "(7,3)"),
    "scales of other filters": (changed("QLinearConv uint8", 4, normal(5)), "QLinearConv y0", "(5)", "needs (6)"),
    "too many draws": (node("RandomUniform", shape=[2**20, 2**20]), "2^32"),
    "random integers": (node("RandomNormal", shape=[2], dtype=7), "floats, not int64"),
}


@pytest.mark.parametrize("case", REFUSED.values(), ids=REFUSED)
def test_refusals_name_the_cause(tool, case):
    tool.refuses(command_for(case[0]), *case[1:])
