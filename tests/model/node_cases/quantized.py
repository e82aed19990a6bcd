"""Quantised operators. ONNX Runtime saturates sums of uint8 by int8 on some processors, so int8 weights have 7 bits."""

from functools import partial

import numpy as np
from graphs import normal
from nodes import integers, node, onnx_reference, uniform

U8, I8 = np.uint8, np.int8


def ms(op, *inputs, **settings):
    return node(f"com.microsoft.{op}", *inputs, **settings)


def levels(dtype, *shape, seed=0):
    return integers(*((0, 256) if dtype == U8 else (-64, 65)), *shape, dtype=dtype, seed=seed)


def scales(*shape, seed=0):
    return uniform(0.01, 0.03, *shape, seed=seed)


def operand(dtype, *shape, seed=0):
    return levels(dtype, *shape, seed=seed), 0.0213 + 0.007 * seed, dtype(100 + seed if dtype == U8 else -3 - seed)


def conversions():
    x = normal(4, 6, 5)
    yield "int8 by axis", node("QuantizeLinear", x, -scales(5), levels(I8, 5), axis=-1)
    yield "no zero point", node("QuantizeLinear", x, 0.01)
    yield "short block", node("QuantizeLinear", x, scales(4, 2, 5), levels(U8, 4, 2, 5), block_size=4)
    yield "int16", ms("QuantizeLinear", x, 1e-4, np.int16(-7))
    yield "blocks", node("DequantizeLinear", levels(I8, 4, 6), scales(4, 3), levels(I8, 4, 3, seed=1), block_size=2)
    yield "large", node("DequantizeLinear", levels(U8, 80, 70), scales(80), levels(U8, 80), axis=0)
    yield "int32", node("DequantizeLinear", integers(-9999, 9999, 7, dtype="int32"), 0.0)
    yield "mixed", node("DynamicQuantizeLinear", x, outputs=3)
    yield "zeros", node("DynamicQuantizeLinear", 0 * x, outputs=3)


def layers():
    bias = integers(-3000, 3000, 6, dtype="int32")
    for dtype in U8, I8:
        name, result = dtype.__name__, (0.27, dtype(9))
        picture, filters = operand(dtype, 2, 4, 7, 6), (levels(I8, 6, 2, 3, 3), scales(6), np.zeros(6, I8))
        yield name, node("QLinearConv", *picture, *filters, *result, bias, group=2, pads=[1, 0, 1, 2])
        yield name, node("QLinearMatMul", *operand(dtype, 2, 5, 9), *operand(dtype, 9, 6, seed=1), *result)
    yield "last", ms("QLinearConv", *operand(U8, 1, 7, 6, 3), *operand(U8, 6, 3, 3, 3), 0.5, U8(99), channels_last=1)
    yield "depthwise", node("ConvInteger", levels(U8, 1, 5, 6, 6), levels(U8, 5, 1, 3, 3), U8(7), U8(200), group=5)
    a, b = levels(U8, 5, 9), levels(I8, 9, 6)
    yield "by column", node("MatMulInteger", a, b, U8(31), levels(I8, 6))
    yield "by row", node("MatMulInteger", a, b, levels(U8, 5, 1), oracle=onnx_reference)
    yield "batches", node("MatMulInteger", levels(I8, 2, 5, 9), levels(U8, 2, 9, 6), oracle=onnx_reference)
    gemm = partial(ms, "QGemm", *operand(U8, 5, 9), levels(I8, 6, 9), scales(6), np.zeros(6, I8), transB=1)
    yield "to floats", gemm(bias, alpha=0.5)
    yield "to bytes", gemm(bias, 0.21, U8(120))
    yield "whole C", gemm(integers(-3000, 3000, 5, 6, dtype="int32"), alpha=2.0)
    yield "bias", ms("MatMulIntegerToFloat", a, b, 0.02, scales(6), U8(31), levels(I8, 6), normal(6))
    yield "bias", ms("DynamicQuantizeMatMul", normal(2, 5, 9), b, scales(6), levels(I8, 6), normal(6))


def n_bits():
    def case(rows, depth, bits, zero_points=None, groups=None, bias=None):
        blocks = -(-depth // 16)
        inputs = normal(*rows, depth), levels(U8, 7, blocks, 2 * bits), scales(7 * blocks) / 2 ** (bits - 4)
        return ms("MatMulNBits", *inputs, zero_points, groups, bias, K=depth, N=7, bits=bits, block_size=16)

    yield "token", case([1, 1], 48, 4)
    yield "zero points", case([2, 5], 48, 4, levels(U8, 7 * 2), bias=normal(7))
    yield "short block", case([3], 40, 4, levels(U8, 7, 2))
    yield "odd", case([3], 33, 4)
    yield "8 bits", case([3], 40, 8)
    yield "8 bits with zero points", case([1], 48, 8, levels(U8, 7, 3))
    yield "float zero points", case([3], 48, 4, uniform(5, 10, 7, 3))
    yield "groups", case([3], 48, 4, None, np.random.default_rng(0).permutation(np.arange(48, dtype="int32") // 16))


def rows_of_whole_bytes(case):
    """Each row's zero points start a byte. ONNX Runtime 1.24 asks for that shape, but then reads them as one list."""
    table, ids, factors, points = case.inputs
    values, points = (np.stack([x & 15, x >> 4], -1).reshape(len(x), -1).astype("float32") for x in (table, points))
    return [((values - points[:, : factors.shape[1]].repeat(16, 1)) * factors.repeat(16, 1))[ids]]


def others():
    ids, result = integers(-9, 9, 2, 3), (0.05, U8(60))
    gather = partial(ms, "GatherBlockQuantized", block_size=16)
    yield "4 bits", gather(levels(U8, 9, 24), ids, scales(9, 3))
    yield "zero points", gather(levels(U8, 9, 32), ids, scales(9, 4), levels(U8, 9, 2))
    yield "odd blocks", gather(levels(U8, 9, 24), ids, scales(9, 3), levels(U8, 9, 2), oracle=rows_of_whole_bytes)
    yield "8 bits", gather(levels(U8, 9, 40), ids, scales(9, 3), levels(U8, 9, 3), bits=8)
    x, y = operand(U8, 2, 3, 6, 5), operand(U8, 2, 3, 6, 5, seed=1)
    yield "broadcast", ms("QLinearAdd", *x, *operand(U8, 3, 1, 1, seed=2), *result)
    yield "signed", ms("QLinearMul", *operand(I8, 7, 5), *operand(I8, 5, seed=1), 0.011, I8(3))
    yield "plain", ms("QLinearSigmoid", *x, 1 / 256, U8(0))
    yield "plain", ms("QLinearLeakyRelu", *x, *result, alpha=0.2)
    yield "plain", ms("QLinearSoftmax", *x, 1 / 256, U8(0), axis=1).with_attributes(opset=13)
    yield "last", ms("QLinearGlobalAveragePool", *x, 0.0117, U8(60), channels_last=1)
    yield "padded", ms("QLinearAveragePool", *x, 0.011713, U8(60), kernel_shape=[3, 3], pads=[1, 1, 1, 1])
    yield "padded", ms("NhwcMaxPool", x[0], kernel_shape=[2, 3], pads=[1, 0, 0, 1], strides=[1, 2])
    yield "mixed", ms("QLinearConcat", *x[1:], *x, *y, axis=1)
    yield "plain", ms("QLinearWhere", integers(0, 2, 6, 5, dtype="bool"), *x, *y, *result)


def cases():
    for group in conversions, layers, n_bits, others:
        yield from group()
