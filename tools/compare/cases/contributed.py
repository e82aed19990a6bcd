"""ONNX Runtime's operators, of the domain com.microsoft."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cases import standard
from cases.job import BYTES, FLOAT32, LAYER_TYPES, Case, Cases, Constant, Draw, Job, Recipe, case, node, on_maps
from cases.standard import SCALE, signed_bytes, zero

DOMAIN = "com.microsoft"
HEAD_SIZE = 32
BLOCK = 32


def named(names: str, types: Sequence[str], recipe: Recipe, *arguments: Any, **options: Any) -> list[Case]:
    return [case(f"{DOMAIN}.{name}", types, recipe, *arguments, **options) for name in names.split()]


def biased(d: Draw, op: str) -> Job:
    x = d.tokens(1280)
    return node(op, x, d.weights(x.shape[2]), *[d.like(x)] * op.endswith("BiasAdd"))


def skip_norm(d: Draw, op: str) -> Job:
    x = d.tokens(1024)
    return node(op, x, d.like(x), d.weights(x.shape[2]), d.weights(x.shape[2]))


def embedding(d: Draw, op: str) -> Job:
    tokens, width = d.long(256), d.near(384)
    words, places = d.weights(1000, width), d.weights(tokens, width)
    operands = d.below(1000, 1, tokens, dtype="int32"), None, words, places, None, d.weights(width), d.weights(width)
    return node(op, *operands, outputs=2).but(read_bytes=2 * places.array.nbytes)


def self_attention(d: Draw, op: str) -> Job:
    x = d.tokens(256)
    width = x.shape[2]
    job = node(op, x, d.weights(width, 3 * width), d.weights(3 * width), num_heads=width // HEAD_SIZE)
    return job.but(flops=x.size * (6 * width + 4 * x.shape[1]))


def multi_head(d: Draw, op: str) -> Job:
    x = d.tokens()
    return node(op, x, d.like(x), d.like(x), num_heads=x.shape[2] // HEAD_SIZE).but(flops=4 * x.size * x.shape[1])


def grouped(d: Draw, op: str) -> Job:
    tokens = d.long(256)
    query, key, value = (d.tensor(1, tokens, heads * HEAD_SIZE) for heads in (16, 4, 4))
    lengths = np.array([tokens - 1], np.int32), np.array(tokens, np.int32)
    job = node(op, query, key, value, None, None, *lengths, outputs=3, num_heads=16, kv_num_heads=4)
    return job.but(flops=2 * query.size * tokens)


def fused() -> Cases:
    yield from named("Gelu FastGelu QuickGelu", LAYER_TYPES, on_maps)
    yield from named("BiasAdd BiasGelu BiasSplitGelu", LAYER_TYPES, biased)
    yield from named("SkipLayerNormalization SkipSimplifiedLayerNormalization", LAYER_TYPES, skip_norm)
    yield from named("EmbedLayerNormalization", LAYER_TYPES, embedding)
    yield from named("FusedConv", LAYER_TYPES, standard.convolution, 64, 64, [40, 40], 3)
    yield from named("FusedGemm", LAYER_TYPES, standard.product, 128, 256, 256, activation="Relu")
    yield from named("FusedMatMul TransposeMatMul", LAYER_TYPES, standard.batched_product, 12, 96, transB=1, alpha=0.5)
    yield from named("GemmFastGelu", LAYER_TYPES, standard.product, 128, 256, 256)
    yield from named("Attention", LAYER_TYPES, self_attention)
    yield from named("MultiHeadAttention", LAYER_TYPES, multi_head)
    yield from named("GroupQueryAttention", LAYER_TYPES, grouped)
    yield from named("RotaryEmbedding", LAYER_TYPES, standard.rotary)


def unary(d: Draw, op: str, scale: float = 0.05, **attributes: Any) -> Job:
    return on_maps(d, op, SCALE, zero(d), Constant(np.array(scale, np.float32)), zero(d), **attributes)


def binary(d: Draw, op: str) -> Job:
    x, coding = d.maps(), (SCALE, zero(d))
    operands = x, *coding, d.like(x), *coding
    coarse = Constant(np.array(0.1, np.float32)), zero(d)
    if op.endswith("Concat"):
        return node(op, *coarse, *operands, axis=1)
    return node(op, *[d.below(2, *x.shape, dtype="bool")] * op.endswith("Where"), *operands, *coarse)


def scaled_product(d: Draw, op: str) -> Job:
    x = d.tensor(d.long(128), d.near(512))
    weights = signed_bytes(d, x.shape[1], d.long(512))
    operands = [x, weights, SCALE] if d.is_float else [x, weights, SCALE, SCALE, zero(d)]
    if op.endswith("QGemm"):
        operands = standard.quantized_operands(d, op, x, weights)[:6]
    return node(op, *operands).but(flops=2 * len(x) * weights.array.size)


def four_bit_product(d: Draw, op: str, rows: int) -> Job:
    blocks, columns = d.near(32), d.long(1024)
    x, packed = d.tensor(rows, blocks * BLOCK), Constant(d.below(256, columns, blocks, BLOCK // 2, dtype="uint8"))
    job = node(op, x, packed, d.weights(columns, blocks), K=x.shape[1], N=columns, bits=4, block_size=BLOCK)
    return job.but(flops=2 * x.size * columns)


def four_bit_gather(d: Draw, op: str) -> Job:
    blocks, rows = d.near(16), d.below(1000, d.long(256))
    table = Constant(d.below(256, 1000, blocks * BLOCK // 2, dtype="uint8"))
    job = node(op, table, rows, d.weights(1000, blocks), bits=4, block_size=BLOCK, gather_axis=0, quantize_axis=1)
    return job.but(read_bytes=len(rows) * table.array[0].nbytes)


def quantized() -> Cases:
    yield from named("QuantizeLinear", BYTES, standard.quantize)
    yield from named("DequantizeLinear", BYTES, standard.dequantize)
    yield from named("QLinearLeakyRelu QLinearGlobalAveragePool", BYTES, unary)
    yield from named("QLinearSigmoid", BYTES, unary, 1 / 64)
    yield from named("QLinearSoftmax", BYTES, unary, 1 / 256, opset=13)
    yield from named("QLinearAveragePool", BYTES, unary, kernel_shape=[3, 3])
    yield from named("QLinearReduceMean", BYTES, unary, axes=[2, 3], keepdims=1)
    yield from named("QLinearAdd QLinearMul QLinearConcat QLinearWhere", BYTES, binary)
    yield from named("NhwcMaxPool", BYTES, on_maps, kernel_shape=[3, 3], strides=[2, 2])
    yield from named("QLinearConv", BYTES, standard.quantized_convolution, channels_last=1)
    yield from named("MatMulIntegerToFloat QGemm", BYTES, scaled_product)
    yield from named("DynamicQuantizeMatMul", FLOAT32, scaled_product)
    yield from named("MatMulNBits/vector", LAYER_TYPES, four_bit_product, 1)
    yield from named("MatMulNBits/prompt", LAYER_TYPES, four_bit_product, 64)
    yield from named("GatherBlockQuantized", LAYER_TYPES, four_bit_gather)


FAMILIES = fused, quantized
