"""Operators that pick or place elements, some of whose results have a size that depends on the data."""

from functools import partial

import numpy as np
from graphs import normal
from nodes import integers, node, onnx_reference, uniform

X = normal(3, 4, 5)


def compactions():
    sparse = X * (X > 0.5)
    for name, x in {"": sparse, "none": 0 * X, "all": X, "empty": X[:, :0], "large": normal(300, 200) > 1}.items():
        yield name, node("NonZero", x)
    yield "NaN", node("NonZero", [0.0, np.nan, -0.0, np.inf])
    yield "rows", node("Compress", X, [False, True, True, False], axis=-2)
    yield "short", node("Compress", X, integers(0, 2, 37) > 0)
    yield "none", node("Compress", X, [False] * 5, axis=2)
    yield "no condition", node("Compress", X, np.zeros(0, bool), axis=0)
    yield "integers", node("Compress", integers(-(2**60), 2**60, 4, 2), [True] * 4, axis=0)
    unique = partial(node, "Unique", outputs=4)
    for order in 0, 1:
        yield f"{order}", unique(integers(-4, 9, 6, 7, dtype="float32"), sorted=order)
        yield f"slices {order}", unique(integers(0, 2, 2, 30, 2, dtype="float32"), axis=-2, sorted=order)
        yield f"large {order}", unique(integers(0, 3000, 20000) << 40, sorted=order)
    yield "bytes", unique(integers(-128, 128, 300, dtype="int8"), outputs=(0, 3))
    yield "far apart", unique(np.float64([1e300, -0.0, -1e-300, 0.0, -2, 1 + 1e-15, 1, -2, -np.inf]), tolerance=0)
    yield "alike", unique(np.float32([0.0, -0.0, 0.0]))
    yield "scalar", unique(2.0)
    yield "empty", unique(normal(0))
    yield "long slices", unique(integers(0, 2, 2, 1500, dtype="float32")[[1, 0, 1]], axis=0)


def suppressions():
    # Whole corners and scores that float16 holds, so that no precision changes the result.
    corners = integers(0, 40, 2, 90, 2, dtype="float32")
    sizes = integers(1, 20, 2, 90, 2, dtype="float32", seed=1)
    boxes, scores = np.concatenate([corners, corners + sizes], 2), integers(0, 64, 2, 3, 90, dtype="float32") / 64
    suppress = partial(node, "NonMaxSuppression")
    yield "", suppress(boxes, scores, [10], [0.3125], [0.25])
    yield "no limit", suppress(boxes, scores, 2**63 - 1, 0.5)
    yield "no overlap", suppress(boxes[..., [2, 1, 0, 3]], scores - 1, [200])
    yield "centres", suppress(np.concatenate([corners, sizes], 2), scores, [50], [0.125], center_point_box=1)
    yield "no count", suppress(boxes, scores)
    yield "none", suppress(boxes, scores, [10], [0.5], [2.0])
    yield "no boxes", suppress(boxes[:, :0], scores[:, :, :0], [10], [0.5])


def scatters():
    scatter = partial(node, "ScatterElements")
    for reduction in "none", "add", "mul", "max", "min":
        operands = X, integers(-4, 4, 2, 7, 5), uniform(0.5, 1.5, 2, 7, 5)
        yield reduction, scatter(*operands, axis=1, reduction=reduction)
    yield "last axis", scatter(X, integers(0, 5, 3, 2, 1, dtype="int32"), normal(3, 2, 1), axis=-1)
    yield "rows", scatter(X[:, :, :1], integers(0, 3, 2, 4, 1), normal(2, 4, 1))
    yield "integers", scatter(integers(0, 2**60, 6), integers(0, 6, 20), integers(0, 2**50, 20), reduction="add")
    yield "empty", scatter(X, integers(0, 3, 0, 4, 5), normal(0, 4, 5))
    write = partial(node, "TensorScatter", X, opset=24, oracle=onnx_reference)
    yield "", write(normal(3, 2, 5), [0, 2, 1])
    yield "from the start", write(normal(3, 4, 2), axis=2)
    yield "circular", write(normal(3, 4, 3), [4, 0, 8], axis=-1, mode="circular")
    yield "", node("MaxUnpool", normal(1, 2, 2, 2), [[[[0, 3], [9, 14]], [[21, 18], [28, 31]]]], **HALVES)


HALVES = {"kernel_shape": [2, 2], "strides": [2, 2]}


def others():
    yield "", node("OneHot", integers(-7, 7, 2, 3), 5, [-1.0, 3.0], axis=1)
    yield "", node("Hardmax", integers(0, 3, 3, 4, 5, dtype="float32"), axis=1)
    yield "opset 11", node("Hardmax", integers(0, 9, 3, 4, 5, dtype="float32"), opset=11)
    yield "", node("ReverseSequence", X, [3, 1, 1, 2])
    yield "no lengths", node("ReverseSequence", X, [0] * 4, oracle=lambda case: case.inputs[:1])
    yield "batch first", node("ReverseSequence", X, [4, 2, 3], batch_axis=0, time_axis=1)
    yield "", node("LRN", normal(2, 7, 3, 4), size=3, alpha=0.5, beta=0.6, bias=2.0)
    yield "empty", node("LRN", normal(2, 7, 0, 4), size=3)
    yield "", node("LpPool", normal(1, 2, 7, 6), kernel_shape=[3, 2], strides=[2, 3], pads=[1, 0, 0, 1], p=3)
    yield "", node("GlobalLpPool", normal(2, 3, 4, 5), opset=21)
    yield "", node("LpNormalization", X, axis=1, p=1, opset=21)
    yield "", node("MeanVarianceNormalization", X, axes=[0, 2])
    yield "", node("ReduceLogSum", abs(X), [0, -1], keepdims=0, opset=18)
    yield "", node("ReduceLogSumExp", 300 * X, [1], opset=18)
    yield "", node("CumProd", X, -2, exclusive=1, reverse=1, opset=26, oracle=onnx_reference)
    yield "", node("EyeLike", X[0], k=-1, opset=21)


def cases():
    for group in compactions, suppressions, scatters, others:
        yield from group()
