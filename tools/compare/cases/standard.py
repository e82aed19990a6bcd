"""ONNX's own operators."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from harness import Array
from onnx import TensorProto, helper, numpy_helper

from cases.job import (
    BOOL,
    BYTES,
    FLOAT32,
    FLOATS,
    INTEGERS,
    LAYER_TYPES,
    NUMBERS,
    SIGNED,
    TYPES,
    UNSIGNED,
    Cases,
    Constant,
    Draw,
    Job,
    case,
    each,
    graph,
    ints,
    node,
    on_maps,
    on_matrix,
    on_several,
    port,
    reals,
    type_code,
)

WIDE_FLOATS = ("float32", "float64")
SUMMED = (*FLOATS, "int32", "int64", "uint32", "uint64")
SCALE = Constant(np.array(0.05, np.float32))


def within(d: Draw, op: str, low: float, high: float, *rest: Constant, **attributes: Any) -> Job:
    return node(op, d.between(low, high, *d.map_shape()), *rest, **attributes)


def pair_within(d: Draw, op: str, low: float, high: float, **attributes: Any) -> Job:
    shape = d.map_shape()
    return node(op, d.between(low, high, *shape), d.between(low, high, *shape), **attributes)


def by_channel(d: Draw, op: str) -> Job:
    x = d.maps()
    return node(op, x, Constant(d.tensor(x.shape[1], 1, 1)))


def where(d: Draw, op: str) -> Job:
    x = d.maps()
    return node(op, d.below(2, *x.shape, dtype="bool"), x, d.like(x))


def elementwise() -> Cases:
    yield from each("Abs Sign", NUMBERS, on_maps)
    yield from each("Neg Relu", (*FLOATS, *SIGNED), on_maps)
    yield from each(
        "Asinh Atan Ceil Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish IsInf IsNaN", FLOATS, on_maps
    )
    yield from each("LeakyRelu Mish Round Selu Shrink Sigmoid Sin Sinh Softplus Softsign Swish Tanh", FLOATS, on_maps)
    yield case("ThresholdedRelu", FLOATS, on_maps)
    yield case("Celu", FLOAT32, on_maps)
    yield case("Gelu/tanh", FLOATS, on_maps, approximate="tanh")
    yield from each("Acos Asin Atanh Tan", FLOATS, within, -0.9, 0.9)
    yield from each("Acosh Log Reciprocal Sqrt", FLOATS, within, 1, 50)
    yield case("Not", BOOL, on_maps)
    yield from each("And Or Xor", BOOL, on_several)
    yield case("BitwiseNot", INTEGERS, on_maps)
    yield from each("BitwiseAnd BitwiseOr BitwiseXor", INTEGERS, on_several)
    yield case("BitShift", UNSIGNED, pair_within, 0, 7, direction="LEFT")
    yield from each("Add Sub Mul Max Min Equal Greater GreaterOrEqual Less LessOrEqual", NUMBERS, on_several)
    yield from each("Add/channels Mul/channels", NUMBERS, by_channel)
    yield case("PRelu", FLOATS, by_channel)
    yield from each("Mean Sum", FLOATS, on_several, 3)
    yield case("Div", NUMBERS, pair_within, 1, 100)
    yield case("Div/constant", NUMBERS, lambda d, op: on_maps(d, op, d.scalar(7)))
    yield case("Mod", INTEGERS, pair_within, 1, 100)
    yield case("Mod/fmod", FLOATS, pair_within, 1, 100, fmod=1)
    yield case("Pow", (*FLOATS, "int32", "int64"), pair_within, 1, 4)
    yield case("Pow/square", FLOATS, lambda d, op: on_maps(d, op, d.scalar(2)))
    yield case("Clip", NUMBERS, lambda d, op: on_maps(d, op, d.scalar(0), d.scalar(6)))
    yield case("Where", TYPES, where)
    yield case("Trilu", TYPES, on_matrix)
    yield case("Cast/to-float32", TYPES, on_maps, to=TensorProto.FLOAT)
    yield case("Cast/from-float32", TYPES, lambda d, op: node(op, abs(d.floats(*d.map_shape())), to=type_code(d.dtype)))
    yield case("CastLike", NUMBERS, on_maps, reals(0))
    yield case("BitCast", FLOAT32, on_maps, to=TensorProto.INT32)


def convolution(d: Draw, op: str, ins: int, outs: int, sides: Sequence[int], kernel: int, groups: int = 1) -> Job:
    """A transposed one doubles each side."""
    ins, outs, groups = (count if count < 8 else d.near(count) for count in (ins, outs, groups))
    x, window = d.tensor(1, ins * groups, *map(d.long, sides)), [kernel] * len(sides)
    is_transposed = op == "ConvTranspose"
    weights = d.weights(ins * groups, outs, *window) if is_transposed else d.weights(outs * groups, ins, *window)
    pads, strides = [(kernel - 1) // 2] * 2 * len(sides), [1 + is_transposed] * len(sides)
    job = node(op, x, weights, d.weights(outs * groups), group=groups, pads=pads, strides=strides)
    return job.but(flops=2 * x.size * outs * math.prod(window))


def product(d: Draw, op: str, rows: int, depth: int, columns: int, **attributes: Any) -> Job:
    x = d.tensor(d.long(rows) if rows > 1 else 1, d.near(depth))
    weights = d.weights(x.shape[1], d.long(columns)).array if d.is_float else d.tensor(x.shape[1], d.long(columns))
    return node(op, x, Constant(weights), **attributes).but(flops=2 * len(x) * weights.size)


def batched_product(d: Draw, op: str, batch: int, side: int, **attributes: Any) -> Job:
    shape = d.long(batch), *[d.near(side)] * 2
    return node(op, d.tensor(*shape), d.tensor(*shape), **attributes).but(flops=2 * math.prod(shape) * shape[1])


def einsum(d: Draw, op: str, equation: str, **usual: int) -> Job:
    sizes = {letter: d.near(size) for letter, size in usual.items()}
    sizes[equation[0]] = d.long(usual[equation[0]])
    operands = [d.tensor(*(sizes[letter] for letter in term)) for term in equation.partition("->")[0].split(",")]
    return node(op, *operands, equation=equation).but(flops=2 * math.prod(sizes.values()) * (len(operands) == 2))


def determinant(d: Draw, op: str, batch: int, side: int) -> Job:
    x = d.tensor(d.long(batch), side, side) / side + np.eye(side)
    return node(op, x.astype(d.dtype)).but(flops=2 * x.size * side / 3)


def layers() -> Cases:
    yield case("Conv/3x3", LAYER_TYPES, convolution, 64, 64, [40, 40], 3)
    yield case("Conv/1x1", (*LAYER_TYPES, "float64"), convolution, 96, 128, [28, 28], 1)
    yield case("Conv/first", LAYER_TYPES, convolution, 3, 32, [112, 112], 3)
    yield case("Conv/depthwise", LAYER_TYPES, convolution, 1, 1, [56, 56], 3, groups=96)
    yield case("Conv/filter", LAYER_TYPES, convolution, 1, 1, [256, 256], 5, groups=3)
    yield case("Conv/1d", LAYER_TYPES, convolution, 64, 64, [2000], 5)
    yield case("Conv/3d", LAYER_TYPES, convolution, 16, 16, [8, 16, 16], 3)
    yield case("ConvTranspose", LAYER_TYPES, convolution, 64, 32, [40, 40], 4)
    yield case("ConvTranspose/mask", LAYER_TYPES, convolution, 24, 1, [120, 120], 2)
    yield case("MatMul", (*FLOATS, "int32", "int64"), product, 128, 256, 256)
    yield case("MatMul/vector", LAYER_TYPES, product, 1, 1000, 1000)
    yield case("MatMul/batch", LAYER_TYPES, batched_product, 12, 96)
    yield case("MatMul/small", LAYER_TYPES, batched_product, 4000, 6)
    yield case("Gemm", LAYER_TYPES, product, 64, 512, 512, alpha=0.5)
    yield case("Einsum/scores", LAYER_TYPES, einsum, "hqf,hkf->hqk", h=8, q=128, k=128, f=64)
    yield case("Einsum/dots", LAYER_TYPES, einsum, "ij,ij->i", i=2000, j=128)
    yield case("Einsum/outer", LAYER_TYPES, einsum, "bi,bj->bij", b=64, i=64, j=64)
    yield case("Einsum/bilinear", LAYER_TYPES, einsum, "bi,oij,bj->bo", b=64, i=64, j=64, o=32)
    yield case("Det/3x3", WIDE_FLOATS, determinant, 10000, 3)
    yield case("Det/32x32", WIDE_FLOATS, determinant, 32, 32)
    window = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}
    yield from each("AveragePool LpPool", FLOATS, on_maps, **window)
    yield case("MaxPool", (*FLOATS, *BYTES), on_maps, **window)
    yield case("MaxPool/indices", LAYER_TYPES, on_maps, outputs=2, **window)
    yield from each("GlobalAveragePool GlobalLpPool GlobalMaxPool", FLOATS, on_maps)
    yield case("LRN", FLOATS, on_maps, size=5)


def attention(d: Draw, op: str, has_one_query: bool = False, **attributes: Any) -> Job:
    keys = d.tensor(1, 8, d.long(2000 if has_one_query else 200), 64)
    queries = d.tensor(1, 8, 1, 64) if has_one_query else d.like(keys)
    flops = 4 * keys.size * queries.shape[2] / (1 + attributes.get("is_causal", 0))
    return node(op, queries, keys, d.like(keys), **attributes).but(flops=flops)


def rotary(d: Draw, op: str) -> Job:
    x = d.tensor(1, 16, d.long(256), 64)
    cosines, sines, places = d.weights(x.shape[2], 32), d.weights(x.shape[2], 32), np.arange(x.shape[2])[None]
    return node(op, x, places, cosines, sines) if "." in op else node(op, x, cosines, sines, places)


def recurrent(d: Draw, op: str, batch: int, hidden: int, **attributes: Any) -> Job:
    x, hidden = d.tensor(d.long(50), batch, d.near(80)), d.near(hidden)
    rows = {"RNN": 1, "GRU": 3, "LSTM": 4}[op] * hidden
    ways = 2 if attributes.get("direction") == "bidirectional" else 1
    weights = d.weights(ways, rows, x.shape[2]), d.weights(ways, rows, hidden), d.weights(ways, 2 * rows)
    flops = 2 * ways * len(x) * batch * rows * (x.shape[2] + hidden)
    return node(op, x, *weights, hidden_size=hidden, **attributes).but(flops=flops)


def sequences() -> Cases:
    yield case("Attention", LAYER_TYPES, attention)
    yield case("Attention/causal", LAYER_TYPES, attention, is_causal=1)
    yield case("Attention/decoding", LAYER_TYPES, attention, True)
    yield case("RotaryEmbedding", LAYER_TYPES, rotary)
    yield from each("RNN GRU LSTM", LAYER_TYPES, recurrent, 1, 128)
    yield case("GRU/linear", LAYER_TYPES, recurrent, 1, 128, linear_before_reset=1)
    yield case("LSTM/batch", LAYER_TYPES, recurrent, 16, 128, direction="bidirectional")
    yield case("LSTM/wide", LAYER_TYPES, recurrent, 1, 700)


def norm_of_rows(d: Draw, op: str, vectors: int) -> Job:
    x = d.tokens(1024)
    return node(op, x, *(d.weights(x.shape[2]) for _ in range(vectors)))


def norm_of_maps(d: Draw, op: str, vectors: int, **attributes: Any) -> Job:
    return node(op, d.maps(32), *(Constant(d.between(0.5, 2, 32)) for _ in range(vectors)), **attributes)


def near_one(d: Draw, op: str, axis: Constant) -> Job:
    low, high = (0.99, 1.01) if d.is_float else (1, 1.5)
    return node(op, d.between(low, high, d.long(500), d.long(600)), axis)


def reductions() -> Cases:
    for way, axis in ("rows", 1), ("columns", 0):
        for op in "Sum", "Mean", "L1", "L2", "SumSquare":
            yield case(f"Reduce{op}/{way}", SUMMED, on_matrix, ints(axis))
        yield from each(f"ReduceMax/{way} ReduceMin/{way}", (*SUMMED, *BYTES), on_matrix, ints(axis))
        yield from each(f"ReduceLogSum/{way} ReduceLogSumExp/{way}", FLOATS, within, 1, 2, ints(2 * axis + 1))
        yield case(f"ReduceProd/{way}", SUMMED, near_one, ints(axis))
        yield from each(f"ArgMax/{way} ArgMin/{way}", NUMBERS, on_matrix, axis=axis)
        yield case(f"CumSum/{way}", SUMMED, on_matrix, Constant(np.array(axis)))
        yield case(f"CumProd/{way}", SUMMED, near_one, Constant(np.array(axis)))
        yield from each(
            f"Softmax/{way} LogSoftmax/{way} Hardmax/{way} LpNormalization/{way}", FLOATS, on_matrix, axis=axis
        )
        yield case(f"TopK/{way}", (*LAYER_TYPES, "int32", "int64"), on_matrix, ints(4), outputs=2, axis=axis)
    yield case("ReduceSum/all", SUMMED, on_matrix)
    yield case("LayerNormalization", FLOATS, norm_of_rows, 2)
    yield from each("RMSNormalization SimplifiedLayerNormalization", FLOATS, norm_of_rows, 1)
    yield case("BatchNormalization", FLOATS, norm_of_maps, 4)
    yield case("InstanceNormalization", FLOATS, norm_of_maps, 2)
    yield case("GroupNormalization", FLOATS, norm_of_maps, 2, num_groups=8)
    yield case("MeanVarianceNormalization", FLOATS, on_maps)


def strided_slice(d: Draw, op: str, begin: int, end: int, step: int) -> Job:
    return on_maps(d, op, ints(begin), ints(end), ints(3), ints(step))


def center_crop(d: Draw, op: str) -> Job:
    x = d.maps()
    return node(op, x, ints(x.shape[2] - 2, x.shape[3] + 4), axes=[2, 3])


def movement() -> Cases:
    yield from each("Identity Flatten Squeeze", TYPES, on_maps)
    yield case("Dropout", FLOATS, on_maps)
    yield case("Reshape", TYPES, on_maps, ints(2, -1))
    yield case("Unsqueeze", TYPES, on_maps, ints(0))
    yield case("Expand", TYPES, lambda d, op: node(op, d.tensor(d.long(500), 1), ints(1, d.long(600))))
    yield case("Tile", TYPES, on_maps, ints(1, 1, 1, 2))
    yield case("Concat/channels", TYPES, on_several, axis=1)
    yield case("Concat/columns", TYPES, on_several, axis=3)
    yield case("Split", TYPES, on_maps, outputs=2, axis=3, num_outputs=2)
    yield case("Slice/crop", TYPES, strided_slice, 1, -1, 1)
    yield case("Slice/alternate", TYPES, strided_slice, 0, 2**31, 2)
    yield case("Slice/mirror", TYPES, strided_slice, -1, -(2**31), -1)
    yield case("Transpose/matrix", TYPES, on_matrix)
    yield case("Transpose/channels", TYPES, on_maps, perm=[0, 2, 3, 1])
    yield case("DepthToSpace", TYPES, lambda d, op: node(op, d.maps(48), blocksize=2))
    yield case("SpaceToDepth", TYPES, on_maps, blocksize=2)
    yield case("CenterCropPad", TYPES, center_crop)
    for mode in "constant", "edge", "reflect", "wrap":
        yield case(f"Pad/{mode}", TYPES, on_maps, ints(0, 0, 2, 2, 0, 0, 2, 2), mode=mode)
    for mode, types in ("nearest", TYPES), ("linear", (*LAYER_TYPES, "uint8")), ("cubic", LAYER_TYPES):
        yield case(f"Resize/{mode}-up", types, on_maps, None, reals(1, 1, 2, 2), mode=mode)
        yield case(f"Resize/{mode}-down", types, on_maps, None, reals(1, 1, 0.5, 0.5), mode=mode)
    yield case("Resize/antialias", LAYER_TYPES, on_maps, None, reals(1, 1, 0.5, 0.5), mode="linear", antialias=1)
    yield case("Upsample", LAYER_TYPES, on_maps, reals(1, 1, 2, 2), version=9)


def gather(d: Draw, op: str, axis: int) -> Job:
    x = d.matrix()
    return node(op, x, d.below(x.shape[axis], x.shape[axis]), axis=axis)


def gather_elements(d: Draw, op: str) -> Job:
    x = d.matrix()
    return node(op, x, d.below(x.shape[1], *x.shape), axis=1)


def gather_points(d: Draw, op: str) -> Job:
    x = d.matrix()
    return node(op, x, d.below(min(x.shape), x.size // 4, 2))


def scatter_elements(d: Draw, op: str, **attributes: Any) -> Job:
    x = d.matrix()
    places = np.tile(d.values.permutation(x.shape[1])[::4], (len(x), 1))
    return node(op, x, places, d.like(places), axis=1, **attributes)


def scatter_rows(d: Draw, op: str, **attributes: Any) -> Job:
    x = d.matrix()
    rows = d.values.permutation(len(x))[: len(x) // 4, None]
    return node(op, x, rows, d.tensor(len(rows), x.shape[1]), **attributes)


def unpool(d: Draw, op: str) -> Job:
    x = d.maps(8)
    places = np.arange(4 * x.size).reshape(1, 8, 2 * x.shape[2], -1)[:, :, ::2, ::2].copy()
    return node(op, x, places, kernel_shape=[2, 2], strides=[2, 2])


def reverse_sequence(d: Draw, op: str) -> Job:
    x = d.tensor(d.long(100), d.long(32), d.near(96))
    return node(op, x, 1 + d.below(len(x), x.shape[1]))


def compress(d: Draw, op: str, **attributes: Any) -> Job:
    x = d.matrix()
    return node(op, x, d.below(2, len(x) if attributes else x.size, dtype="bool"), **attributes)


def suppression(d: Draw, op: str) -> Job:
    corners = d.between(0, 600, 1, d.long(4000), 2)
    boxes = np.concatenate([corners, corners + d.between(20, 100, *corners.shape)], 2)
    return node(op, boxes, d.between(0, 1, 1, d.near(20), boxes.shape[1]) ** 8, ints(100), reals(0.5), reals(0.25))


def one_hot(d: Draw, op: str) -> Job:
    depth = d.long(100)
    return node(op, d.below(depth, d.long(3000)), ints(depth), Constant(np.array([0, 1], d.dtype)))


def cache_update(d: Draw, op: str) -> Job:
    return node(op, d.tensor(1, 8, d.long(500), 64), d.tensor(1, 8, 1, 64), np.array([2]))


def indexing() -> Cases:
    yield case("Gather/rows", TYPES, gather, 0)
    yield case("Gather/columns", TYPES, gather, 1)
    yield case("GatherElements", TYPES, gather_elements)
    yield case("GatherND", TYPES, gather_points)
    yield case("Scatter", FLOAT32, scatter_elements, version=10)
    yield case("ScatterElements", TYPES, scatter_elements)
    yield case("ScatterElements/add", SUMMED, scatter_elements, reduction="add")
    yield case("ScatterND", TYPES, scatter_rows)
    yield case("ScatterND/add", SUMMED, scatter_rows, reduction="add")
    yield case("TensorScatter", LAYER_TYPES, cache_update)
    yield case("MaxUnpool", FLOATS, unpool)
    yield case("OneHot", NUMBERS, one_hot)
    yield case("ReverseSequence", TYPES, reverse_sequence)
    yield case("Compress/elements", TYPES, compress)
    yield case("Compress/rows", TYPES, compress, axis=0)
    yield case("NonZero", TYPES, lambda d, op: node(op, (d.below(8, d.long(500), d.long(600)) == 0).astype(d.dtype)))
    yield case("NonMaxSuppression", FLOAT32, suppression)
    yield case("Unique", (*FLOAT32, *SIGNED), lambda d, op: node(op, d.tensor(d.long(30000)), outputs=4))


def zero(d: Draw) -> Constant:
    return d.scalar(50)


def signed_bytes(d: Draw, *shape: int) -> Constant:
    """Small enough that no engine's 16-bit sums saturate."""
    return Constant((d.below(64, *shape) - 32).astype(np.int8))


def quantized_operands(d: Draw, op: str, x: Array, weights: Constant) -> list[Array | Constant]:
    no_offset, coarse = Constant(np.array(0, np.int8)), Constant(np.array(1, np.float32))
    if op.endswith("Integer"):
        return [x, weights, zero(d), no_offset]
    return [x, SCALE, zero(d), weights, SCALE, no_offset, coarse, zero(d)]


def quantized_product(d: Draw, op: str) -> Job:
    x = d.tensor(d.long(128), d.near(512))
    weights = signed_bytes(d, x.shape[1], d.long(512))
    return node(op, *quantized_operands(d, op, x, weights)).but(flops=2 * len(x) * weights.array.size)


def quantized_convolution(d: Draw, op: str, is_depthwise: bool = False, **attributes: Any) -> Job:
    x = d.maps()
    weights = signed_bytes(d, x.shape[1], 1 if is_depthwise else x.shape[1], 3, 3)
    x = x.transpose(0, 2, 3, 1).copy() if attributes.get("channels_last") else x
    groups = len(weights.array) if is_depthwise else 1
    job = node(op, *quantized_operands(d, op, x, weights), pads=[1] * 4, group=groups, **attributes)
    return job.but(flops=2 * x.size * weights.array[0].size)


def quantize(d: Draw, op: str) -> Job:
    return node(op, d.floats(*d.map_shape()), SCALE, zero(d))


def dequantize(d: Draw, op: str) -> Job:
    return on_maps(d, op, SCALE, zero(d))


def convert_channels(d: Draw, op: str) -> Job:
    x = d.floats(*d.map_shape()) if op == "QuantizeLinear" else d.maps()
    return node(op, x, Constant(abs(d.floats(x.shape[1])) + 0.01), Constant(d.tensor(x.shape[1])))


def quantization() -> Cases:
    yield case("QuantizeLinear", (*BYTES, "int16", "uint16"), quantize)
    yield case("DequantizeLinear", (*BYTES, "int16", "uint16"), dequantize)
    yield from each("QuantizeLinear/channels DequantizeLinear/channels", BYTES, convert_channels)
    yield case("DynamicQuantizeLinear", FLOAT32, on_maps, outputs=3)
    yield from each("MatMulInteger QLinearMatMul", BYTES, quantized_product)
    yield from each("ConvInteger QLinearConv", BYTES, quantized_convolution)
    yield case("QLinearConv/depthwise", BYTES, quantized_convolution, True)


def grid_sample(d: Draw, op: str, channels: int, side: int, mode: str) -> Job:
    x = d.tensor(1, channels, d.long(side), d.long(side))
    return node(op, x, d.between(-1.05, 1.05, 1, *x.shape[2:], 2), mode=mode)


def regions(d: Draw, op: str, **attributes: Any) -> Job:
    x = d.maps()
    corners = d.between(0, min(x.shape[2:]) / 2, d.long(64), 2)
    boxes = np.concatenate([corners, corners + d.between(1, min(x.shape[2:]) / 2 - 1, *corners.shape)], 1)
    if op == "MaxRoiPool":
        return node(op, x, np.pad(boxes, [(0, 0), (1, 0)]), pooled_shape=[7, 7])
    return node(op, x, boxes, np.zeros(len(boxes), np.int64), output_height=7, output_width=7, **attributes)


def deformable(d: Draw, op: str) -> Job:
    x = d.tensor(1, d.near(32), d.long(40), d.long(40))
    weights, offsets = d.weights(d.near(32), x.shape[1], 3, 3), d.tensor(1, 18, *x.shape[2:])
    return node(op, x, weights, offsets, pads=[1] * 4).but(flops=18 * x.size * len(weights.array))


def fold(d: Draw, op: str) -> Job:
    sides = d.long(48), d.long(48)
    return node(op, d.tensor(1, 9 * d.near(16), math.prod(sides)), ints(*sides), ints(3, 3), pads=[1] * 4)


def sampling() -> Cases:
    yield case("AffineGrid", FLOATS, lambda d, op: node(op, d.tensor(2, 2, 3), ints(2, 3, d.long(256), d.long(256))))
    for mode in "nearest", "linear", "cubic":
        yield case(f"GridSample/{mode}-maps", LAYER_TYPES, grid_sample, 48, 64, mode)
        yield case(f"GridSample/{mode}-picture", LAYER_TYPES, grid_sample, 3, 256, mode)
    yield case("RoiAlign", LAYER_TYPES, regions, sampling_ratio=2)
    yield from each("RoiAlign/adaptive MaxRoiPool", LAYER_TYPES, regions)
    yield case("DeformConv", LAYER_TYPES, deformable)
    yield case("Col2Im", LAYER_TYPES, fold)


def fourier(d: Draw, op: str, batch: int, length: int, parts: int, **attributes: Any) -> Job:
    x = d.tensor(d.long(batch) if batch > 1 else 1, 16 if d.size == "tiny" else length, parts)
    return node(op, x, **attributes).but(flops=2.5 * x.size * math.log2(x.shape[1]))


def short_time_fourier(d: Draw, op: str, length: int) -> Job:
    frames, step = d.long(100), 160
    job = node(op, d.tensor(1, frames * step + length, 1), Constant(np.array(step)), d.weights(length))
    return job.but(flops=2.5 * frames * length * math.log2(length))


def mel_weights(d: Draw, op: str) -> Job:
    return node(op, *map(np.array, (d.near(80), 64 * d.long(8), 16000, np.float32(0), np.float32(8000))))


def signal() -> Cases:
    yield case("DFT/complex", WIDE_FLOATS, fourier, 64, 1024, 2)
    yield case("DFT/real", WIDE_FLOATS, fourier, 100, 400, 1, onesided=1)
    yield case("DFT/long", WIDE_FLOATS, fourier, 1, 65536, 2)
    yield case("STFT/400", WIDE_FLOATS, short_time_fourier, 400)
    yield case("STFT/1024", WIDE_FLOATS, short_time_fourier, 1024)
    yield from each("BlackmanWindow HammingWindow HannWindow", FLOAT32, lambda d, op: node(op, np.array(d.long(1000))))
    yield case("MelWeightMatrix", FLOAT32, mel_weights)


def shape_only(d: Draw, op: str, **attributes: Any) -> Job:
    return on_matrix(d, op, **attributes).but(read_bytes=0, is_checked=not op.startswith("Random"))


def random_tensor(d: Draw, op: str) -> Job:
    return node(op, shape=d.map_shape(), dtype=type_code(d.dtype)).but(is_checked=False)


def filled(d: Draw, op: str) -> Job:
    return node(op, np.array(d.map_shape()), value=numpy_helper.from_array(d.tensor(1)))


def counting(d: Draw, op: str) -> Job:
    return node(op, *(np.array(bound, d.dtype) for bound in (0, d.long(300) * d.long(1000), 1)))


def sources() -> Cases:
    yield case("Constant", FLOAT32, lambda d, op: node(op, value=numpy_helper.from_array(d.maps())))
    yield case("ConstantOfShape", TYPES, filled)
    yield case("Range", (*WIDE_FLOATS, "int32", "int64"), counting)
    yield case("EyeLike", NUMBERS, shape_only)
    yield from each("Shape Size", FLOAT32, shape_only)
    yield from each("RandomNormalLike RandomUniformLike", FLOATS, shape_only)
    yield from each("RandomNormal RandomUniform", FLOATS, random_tensor)
    yield case("Bernoulli", FLOATS, lambda d, op: within(d, op, 0, 1).but(is_checked=False))
    yield case("Multinomial", FLOAT32, lambda d, op: on_matrix(d, op, sample_size=16).but(is_checked=False))


def step(op: str, inputs: str, outputs: str, **attributes: Any) -> Any:
    return helper.make_node(op, inputs.split(), outputs.split(), **attributes)


def body(nodes: Sequence[Any], inputs: dict[str, Array], outputs: dict[str, Array]) -> Any:
    return helper.make_graph(nodes, "body", *([port(*item) for item in side.items()] for side in (inputs, outputs)))


def branch(d: Draw, op: str) -> Job:
    x = d.maps()
    then, otherwise = (body([step(name, "x0", name)], {}, {name: x}) for name in ("Abs", "Neg"))
    return graph([step(op, "x1", "y", then_branch=then, else_branch=otherwise)], [x, np.array(True)])


def loop(d: Draw, op: str) -> Job:
    x, trips, yes = d.tensor(d.near(1000)), np.array(d.long(100)), np.array(True)
    nodes = [step("Identity", "go", "again"), step("Add", "sum x0", "next")]
    inner = body(nodes, {"trip": trips, "go": yes, "sum": x}, {"again": yes, "next": x})
    return graph([step(op, "x1 x2 x0", "y", body=inner)], [x, trips, Constant(yes)])


def scan(d: Draw, op: str) -> Job:
    x = d.tensor(d.long(100), d.near(1000))
    nodes = [step("Add", "sum row", "next"), step("Neg", "next", "out")]
    inner = body(nodes, {"sum": x[0], "row": x[0]}, {"next": x[0], "out": x[0]})
    return graph([step(op, "x1 x0", "last y", body=inner, num_scan_inputs=1)], [x, d.like(x[0])])


def sequence(d: Draw, op: str) -> Job:
    """A model's own ports hold no sequences or optionals, so each operator comes between others."""
    x = d.tensor(d.long(16), d.long(5000))
    split, join = step("SplitToSequence", "x0", "s"), step("ConcatFromSequence", "t", "y", axis=0)
    negate = body([step("Neg", "a", "b")], {"a": x[:1]}, {"b": x[:1]})
    nodes = {
        "SplitToSequence": [split, step("ConcatFromSequence", "s", "y", axis=1)],
        "SequenceAt": [split, step(op, "s x1", "y")],
        "SequenceLength": [split, step(op, "s", "y")],
        "SequenceErase": [split, step(op, "s x1", "t"), join],
        "SequenceMap": [split, step(op, "s", "t", body=negate), join],
        "SequenceConstruct": [step(op, "x0 x0", "t"), join],
        "SequenceInsert": [step("SequenceEmpty", "", "s"), step(op, "s x0", "t"), join],
        "OptionalGetElement": [step("Optional", "x0", "s"), step(op, "s", "y")],
        "OptionalHasElement": [step("Optional", "x0", "s"), step(op, "s", "y")],
    }[op]
    reads_all = op not in ("SequenceAt", "SequenceLength", "OptionalHasElement")
    return graph(nodes, [x, Constant(np.array(1))]).but(read_bytes=None if reads_all else 0)


def control() -> Cases:
    yield case("If", FLOAT32, branch)
    yield case("Loop", FLOAT32, loop)
    yield case("Scan", FLOAT32, scan)
    yield from each("SplitToSequence SequenceAt SequenceLength SequenceErase SequenceMap", FLOAT32, sequence)
    yield from each("SequenceConstruct SequenceInsert OptionalGetElement OptionalHasElement", FLOAT32, sequence)


FAMILIES = (
    elementwise,
    layers,
    sequences,
    reductions,
    movement,
    indexing,
    quantization,
    sampling,
    signal,
    sources,
    control,
)
