"""Operators that sample a picture."""

from functools import partial
from itertools import product

import numpy as np
from graphs import normal
from nodes import node, onnx_reference, onnx_runtime, uniform

X = normal(2, 6, 9, 11)
WIDE = normal(1, 4, 3, 5001)  # float16 cannot count its columns


def grids():
    sample = partial(node, "GridSample")
    for mode, padding, aligns in product(["linear", "nearest", "cubic"], ["zeros", "border", "reflection"], [0, 1]):
        settings = {"mode": mode, "padding_mode": padding, "align_corners": aligns}
        yield f"{mode} {padding} {aligns}", sample(X, uniform(-3, 3, 2, 7, 5, 2) ** 3 / 6, **settings, tolerance=1e-4)
        if mode != "cubic":
            yield f"volume {mode} {padding} {aligns}", sample(X[None], uniform(-2, 2, 1, 3, 4, 2, 3), **settings)
    grid = uniform(-1.5, 1.5, 2, 3, 4, 2)
    yield "one row", sample(X[:, :, :1], grid, padding_mode="reflection", oracle=onnx_reference)
    yield "line", sample(X[:, :, 0], grid[:, 0, :, :1], oracle=onnx_reference)
    yield "opset 16", sample(normal(2, 37, 4, 4), grid, opset=16, mode="bicubic")
    yield "wide", sample(WIDE, uniform(-1, 1, 1, 5, 9, 2), tolerance=2e-3)
    yield "no samples", sample(X, grid[:, :0])
    yield "no pictures", sample(X[:0], grid[:0])
    for aligns in 0, 1:
        yield f"{aligns}", node("AffineGrid", normal(2, 2, 3), [2, 3, 4, 5], align_corners=aligns)
        yield f"volume {aligns}", node("AffineGrid", normal(1, 3, 4), [1, 1, 2, 3, 4], align_corners=aligns)


def regions():
    boxes = np.float32(
        [[1.2, 0.7, 9.1, 7.9], [-3, -2.5, 4.25, 3], [6.3, 5, 15, 14], [4, 4, 4.3, 4.2], [20, 20, 24, 22]]
    )
    pictures = np.int64([0, 1, 1, 0, 1])
    align = partial(node, "RoiAlign", opset=16, output_height=3, output_width=2)
    for mode, ratio, places in product(["avg", "max"], [0, 2], ["half_pixel", "output_half_pixel"]):
        settings = {"mode": mode, "sampling_ratio": ratio, "coordinate_transformation_mode": places}
        yield f"{mode} {ratio} {places}", align(X, boxes, pictures, **settings)
    yield "opset 10", align(X, 4 * boxes, pictures, opset=10, spatial_scale=0.25)
    yield "wide", align(WIDE, [[4000.0, 0, 4007, 2], [3, 1, 4999, 2]], [0, 0], sampling_ratio=2, tolerance=2e-3)
    yield "reversed", align(X, boxes[:, ::-1], pictures)
    yield "none", align(X, boxes[:0], pictures[:0])
    listed = np.float32(np.column_stack([pictures, boxes]))
    pool = partial(node, "MaxRoiPool", opset=21)
    yield "", pool(X, listed, pooled_shape=[3, 2])
    yield "wide", pool(WIDE, [[0.0, 4500, 0, 4512, 2]], pooled_shape=[2, 5])
    yield "scaled", pool(X - 5, listed, pooled_shape=[2, 7], spatial_scale=0.5)
    yield "none", pool(X, listed[:0], pooled_shape=[2, 2], oracle=lambda _: [normal(0, 6, 2, 2)])


def deform(case):
    """Each tap is a GridSample. The onnx package's evaluator has only two axes."""
    x, weights, offsets, bias, mask = [*case.inputs, None, None][:5]
    axes, counts = x.ndim - 2, offsets.shape[2:]
    strides, dilations = (case.attributes.get(name, [1] * axes) for name in ("strides", "dilations"))
    pads = case.attributes.get("pads", [0] * axes)
    groups, parts = case.attributes.get("group", 1), case.attributes.get("offset_group", 1)
    offsets = offsets.reshape(len(x) * parts, -1, axes, *counts)
    pictures = x.reshape(len(offsets), -1, *[1] * (3 - axes), *x.shape[2:])
    columns = []
    for tap, place in enumerate(np.ndindex(weights.shape[2:])):
        grid = np.zeros((len(offsets), *counts, 3), x.dtype)
        for axis, windows in enumerate(np.indices(counts)):
            at = windows * strides[axis] + place[axis] * dilations[axis] - pads[axis] + offsets[:, tap, axis]
            grid[..., axes - 1 - axis] = (2 * at + 1) / x.shape[2 + axis] - 1
        column = onnx_runtime(node("GridSample", pictures, grid.reshape(len(grid), 1, 1, -1, 3)))[0][:, :, 0, 0]
        columns.append(column if mask is None else column * mask.reshape(len(grid), -1, 1, column.shape[2])[:, tap])
    columns = np.stack(columns, 2).reshape(len(x), groups, weights[0].size, -1)
    y = (weights.reshape(groups, -1, weights[0].size) @ columns).reshape(len(x), len(weights), *counts)
    return [y if bias is None else y + bias.reshape(-1, *[1] * axes)]


def windows():
    conv = partial(node, "DeformConv", oracle=deform)
    small = X[:1, :2, :4, :4], normal(3, 2, 2, 2), normal(1, 8, 3, 3)
    yield "small", conv(*small, oracle=onnx_reference)
    yield "", conv(X, normal(4, 6, 3, 3, scale=0.2), normal(2, 18, 9, 11, scale=2), pads=[1, 1, 1, 1])
    operands = X, normal(4, 3, 3, 2, scale=0.3), normal(2, 36, 4, 12), normal(4), uniform(0, 1, 2, 18, 4, 12)
    yield "groups", conv(*operands, group=2, offset_group=3, strides=[2, 1], dilations=[1, 2], pads=[1, 2, 0, 1])
    yield "wide", conv(WIDE, normal(4, 4, 3, 3, scale=0.1), normal(1, 18, 1, 51), strides=[1, 99], tolerance=2e-3)
    yield "depthwise", conv(X, normal(6, 1, 1, 1), normal(2, 12, 9, 11), group=6, offset_group=6)
    operands = X[:, :, 0], normal(4, 6, 3, scale=0.3), normal(2, 6, 5), normal(4), uniform(0, 1, 2, 6, 5)
    yield "line", conv(*operands, offset_group=2, strides=[2], pads=[1, 0])
    operands = normal(2, 4, 4, 5, 6), normal(6, 2, 2, 3, 2, scale=0.3), normal(2, 72, 3, 2, 5), None
    settings = {"group": 2, "offset_group": 2, "strides": [1, 2, 1], "dilations": [1, 1, 2], "pads": [0, 0, 1, 0, 0, 0]}
    yield "volume", conv(*operands, uniform(0, 1, 2, 24, 3, 2, 5), **settings)
    fold = partial(node, "Col2Im")
    yield "", fold(normal(2, 18, 48), [9, 11], [3, 2], strides=[2, 1], dilations=[1, 2], pads=[1, 2, 0, 1])
    yield "gaps", fold(normal(1, 20, 6), [9, 7], [2, 2], strides=[3, 4])
    yield "line", fold(normal(2, 12, 5), [10], [4], strides=[2], pads=[1, 1], oracle=onnx_reference)
    yield "volume", fold(normal(1, 24, 36), [4, 5, 5], [2, 3, 2], dilations=[1, 1, 1])


def cases():
    for group in grids, regions, windows:
        yield from group()
