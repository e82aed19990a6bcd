"""ONNX Runtime's fused layers, norms and activations."""

from functools import partial

import numpy as np
from graphs import kernel, normal
from nodes import integers, node, onnx_runtime

X, SKIP = normal(2, 5, 12), normal(2, 5, 12, seed=1)
GAMMA, BETA, BIAS = (normal(12, seed=seed) for seed in range(3))


def fused(op, *inputs, **settings):
    return node(f"com.microsoft.{op}", *inputs, **settings)


def by_vector(case):
    """ONNX Runtime loses transA here."""
    return [case.inputs[1] @ case.inputs[0] / 4]


def layers():
    conv = partial(fused, "FusedConv", normal(2, 4, 7, 6))
    settings = {"Relu": None, "Tanh": None, "Sigmoid": None, "LeakyRelu": [0.2], "Clip": [-0.5, 1.0]}
    for name, params in {**settings, "HardSigmoid": [0.3, 0.4]}.items():
        yield name, conv(kernel(6, 4), normal(6), activation=name, activation_params=params, pads=[1, 0, 1, 2])
    yield "sum", conv(kernel(6, 2), None, normal(2, 6, 3, 2), activation="Relu", group=2, strides=[2, 2])
    yield "line", fused("FusedConv", normal(1, 3, 20), normal(5, 3, 4), activation="Tanh", auto_pad="SAME_UPPER")
    gemm = partial(fused, "FusedGemm", normal(5, 7), normal(6, 7), normal(6), transB=1)
    yield "LeakyRelu", gemm(activation="LeakyRelu", activation_alpha=0.3, alpha=0.5, beta=2.0)
    yield "HardSigmoid", gemm(activation="HardSigmoid", activation_alpha=0.3, activation_beta=0.4)
    yield "Selu", gemm(activation="Selu", activation_alpha=1.5, activation_gamma=0.7)
    yield "Elu", gemm(activation="Elu", activation_alpha=1.5)
    yield "Softplus", gemm(activation="Softplus")
    yield "Softsign", gemm(activation="Softsign")
    yield "ThresholdedRelu", gemm(activation="ThresholdedRelu", activation_alpha=0.5)
    product = partial(fused, "FusedMatMul", alpha=0.25)
    yield "both", product(normal(2, 3, 7, 5), normal(3, 6, 7), transA=1, transB=1)
    yield "vector", product(normal(7), normal(2, 6, 7), transA=1, transB=1)
    yield "by a vector", product(normal(2, 7, 5), normal(7), transA=1, transB=1, oracle=by_vector)
    yield "first batch", product(normal(5, 2, 3, 7), normal(2, 3, 7, 6), transBatchA=1)
    yield "second batch", product(normal(2, 3, 5, 7), normal(7, 2, 3, 6), transBatchB=1)
    yield "all", product(normal(7, 3, 5), normal(6, 3, 7), transA=1, transB=1, transBatchA=1, transBatchB=1)
    yield "", fused("TransposeMatMul", normal(2, 7, 5), normal(7, 6), transA=1)


def statistics(case):
    """ONNX Runtime's CPU leaves them unwritten."""
    x, skip, gamma = case.inputs
    return onnx_runtime(node("LayerNormalization", x + skip, gamma, outputs=3, epsilon=1e-12))


def norms():
    yield "", fused("SkipLayerNormalization", X, SKIP, GAMMA)
    yield "sum", fused("SkipLayerNormalization", X, SKIP, GAMMA, BETA, BIAS, outputs=(0, 3), epsilon=0.1)
    yield "shared skip", fused("SkipLayerNormalization", X, SKIP[0], GAMMA, None, BIAS)
    yield "rows", fused("SkipLayerNormalization", X[0], SKIP[0], GAMMA, BETA)
    yield "statistics", fused("SkipLayerNormalization", X, SKIP, GAMMA, outputs=3, oracle=statistics)
    yield "", fused("SkipSimplifiedLayerNormalization", X, SKIP[:1], GAMMA, epsilon=1e-6)
    yield "sum", fused("SkipSimplifiedLayerNormalization", X, SKIP, GAMMA, BIAS, outputs=(0, 3), epsilon=0.1)
    yield "", node("SimplifiedLayerNormalization", X, GAMMA, epsilon=0.01)
    yield "two axes", node("SimplifiedLayerNormalization", X, SKIP[0], axis=1, epsilon=1e-5, outputs=2)
    ids, segments = integers(0, 30, 2, 5, dtype="int32"), integers(0, 2, 2, 5, dtype="int32")
    words, places, mask = normal(30, 12), normal(9, 12), np.int32([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]])
    embed = partial(fused, "EmbedLayerNormalization", outputs=3)
    yield "", embed(ids, segments, words, places, normal(2, 12), GAMMA, BETA, mask)
    yield "no segments", embed(ids, None, words, places, None, GAMMA, BETA, epsilon=0.1)
    yield "places", embed(ids, None, words, places, None, GAMMA, BETA, mask, ids % 9)
    yield "shared places", embed(ids, None, words, places, None, GAMMA, BETA, mask, ids[:1] % 9)


def gelu(x, **attributes):
    return onnx_runtime(node("Gelu", x, **attributes))[0]


def split_gelu(case):
    kept, gate = np.split(sum(case.inputs), 2, 2)
    return [kept * gelu(gate)]


def gemm_gelu(case):
    x, weights, bias = case.inputs
    return [gelu(x @ weights + bias, approximate="tanh")]


def activations():
    yield "", fused("Gelu", 3 * X)
    yield "", fused("BiasGelu", X, BIAS)
    yield "", fused("FastGelu", 3 * X)
    yield "bias", fused("FastGelu", X, BIAS)
    yield "", fused("QuickGelu", 3 * X)
    yield "alpha", fused("QuickGelu", X, alpha=-0.5)
    yield "", fused("BiasSplitGelu", X, BIAS, oracle=split_gelu)
    yield "", fused("GemmFastGelu", X, normal(12, 12, scale=0.3), BIAS, oracle=gemm_gelu)
    yield "", fused("BiasAdd", X, BIAS, SKIP, oracle=lambda case: [sum(case.inputs)])


def cases():
    for group in layers, norms, activations:
        yield from group()
