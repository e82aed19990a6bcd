"""Quantised graphs: what becomes one integer layer, what stays in bytes, and what falls back to floats."""

import numpy as np
import onnx
import pytest
from graphs import assert_close, build, kernel, normal, over, run, save
from nodes import integers, node, run_onnx_runtime, uniform
from onnxruntime import quantization

X = normal(1, 8, 6, 10)
STEP = 0.043
WEIGHTS = {
    "w": integers(-127, 128, 8, 8, 3, 3, dtype="int8"),
    "w16": integers(0, 256, 8, 16, 1, 1, dtype="uint8"),
    "m": integers(-127, 128, 10, 10, dtype="int8"),
    "ws": uniform(1e-3, 2e-3, 8),
    "ms": uniform(3e-3, 6e-3, 10),
    "odd": uniform(1e-3, 2e-3, 8) * np.float32([1, -1, 0, 1, -1, 1, 1, 0]),
    "b": integers(-9000, 9000, 8, dtype="int32"),
    "column": normal(10),
    **{"s": 0.031, "z": np.uint8(120), "t": STEP, "v": np.int8(-9), "small": 1e-3, "tiny": 4e-5, "minus": -STEP},
    **{"halves": [4, 4], "double": [1.0, 1.0, 2.0, 2.0], "edges": [0, 0, 0, 1, 0, 0, 1, 2], "ids": [[3, -1], [0, 3]]},
}
SAME = "<pads = [1, 1, 1, 1]>"


def rounded(name, source, numbers="t, v"):
    return f"{name}_q = QuantizeLinear({source}, {numbers}) {name} = DequantizeLinear({name}_q, {numbers}) "


START = rounded("a", "x", "s, z") + "f = DequantizeLinear <axis = 0> (w, ws) h = DequantizeLinear(b, tiny) "
CONV = START + f"c = Conv {SAME} (a, f, h) "
NEXT = "g = DequantizeLinear(w16, small, z) k = Conv(n, g) "
COLUMNS = "f = DequantizeLinear <axis = 1> (m, ms) "

# The steps between the first quantisation and the last dequantisation, but for copies; and nodes that end in k.
GRAPHS = {
    "relu": ("integer conv", CONV + "k = Relu(c)"),
    "residual": ("integer conv", CONV + rounded("r", "c") + "e = Add(a, r) k = Relu(e)"),
    "silu": ("integer conv", CONV + rounded("r", "c") + "e = Sigmoid(r) k = Mul(r, e)"),
    "two layers meet": (
        "integer conv, integer conv",
        CONV + "d = Conv <pads = [2, 2, 0, 0]> (a, f)" + rounded("r", "c") + rounded("e", "d") + "k = Add(r, e)",
    ),
    "zero and negative scales": (
        "integer conv",
        CONV.replace("w, ws", "w, odd") + rounded("r", "c", "minus, v") + "k = Relu(r)",
    ),
    "pool": ("integer conv, pool", CONV + rounded("r", "c") + "k = MaxPool <kernel_shape = [3, 3]> (r)"),
    "pool of floats": ("integer conv, pool", CONV + "k = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (c)"),
    "resize": ("integer conv, resize_axes", CONV + rounded("r", "c") + "k = Resize(r, , double)"),
    "split and concat": (
        "integer conv, concat, integer conv",
        CONV
        + rounded("r", "c")
        + "i, j = Split <axis = 1> (r, halves) e = Concat <axis = 1> (j, r, i)"
        + rounded("n", "e")
        + NEXT,
    ),
    "padding": ("integer conv", START + "p = Pad(a, edges)" + rounded("n", "p", "s, z") + "k = Conv(n, f)"),
    "no conversion after a pool": (
        "pool, integer conv",
        START + "p = MaxPool <kernel_shape = [2, 2]> (a) n = Transpose <perm = [0, 1, 3, 2]> (p) k = Conv(n, f)",
    ),
    "bias after rounding": (
        "integer matmul",
        rounded("a", "x", "s, z") + COLUMNS + "c = MatMul(a, f)" + rounded("r", "c") + "k = Add(column, r)",
    ),
    "transposed weights": (
        "integer matmul",
        rounded("a", "x", "s, z") + "f = DequantizeLinear <axis = 0> (m, ms) g = Transpose(f) k = MatMul(a, g)",
    ),
    "two activations": (
        "integer matmul",
        rounded("a", "x", "s, z")
        + "g = Transpose <perm = [0, 1, 3, 2]> (a)"
        + rounded("n", "g", "s, z")
        + "k = MatMul(a, n)",
    ),
    # These match no integer layer.
    "scales along the sum": (
        "elementwise, matmul",
        rounded("a", "x", "s, z") + "f = DequantizeLinear <axis = 0> (m, ms) k = MatMul(a, f)",
    ),
    "transposed convolution": ("elementwise, conv", START + "k = ConvTranspose(a, f)"),
    "pool with a negative scale": (
        "integer conv, pool",
        CONV + rounded("r", "c", "minus, v") + "k = MaxPool <kernel_shape = [3, 3]> (r)",
    ),
}


def model_of(body, opset=21, **weights):
    return over(X, body, opset, **{**WEIGHTS, **weights})


def steps_of(report):
    return [step["operation"] for step in report["profile"] if step["operation"] != "copy"]


def assert_same_levels(got, wanted, step):
    """Floats round a few ties the other way."""
    assert got.shape == wanted.shape
    assert len(np.unique(wanted)) > 20
    assert np.abs(got - wanted).max() <= 1.01 * step
    assert (got != wanted).mean() < 0.01


@pytest.mark.parametrize("name", GRAPHS)
def test_graphs(tool, name):
    steps, body = GRAPHS[name]
    model = model_of(body + " " + rounded("y", "k"))
    [got], report = run(tool, model, {"x": X}, "--profile")
    assert_same_levels(got, run_onnx_runtime(model, {"x": X})[0], STEP)
    found = ", ".join(steps_of(report))
    assert found in (f"{start}{steps}{end}" for start in ("", "elementwise, ") for end in ("", ", elementwise"))
    if steps.startswith("integer"):
        others = ["--device=reference", "--precision=fp16"] + ["--device=opencl"] * (name in ("silu", "residual"))
        for options in others:
            np.testing.assert_allclose(run(tool, model, {"x": X}, options)[0][0], got, 1e-3 * ("fp16" in options))


def test_dynamic_quantisation_is_one_layer(tool):
    model = model_of(
        """a, scale, zero = DynamicQuantizeLinear(x) p = MatMulInteger(a, m, zero) c = Cast <to = 1> (p)
                        both = Mul(scale, ms) r = Mul(c, both) e = Add(r, column) y = Relu(e)""",
        m=WEIGHTS["m"] // 2,
    )
    got, report = run(tool, model, {"x": X}, "--profile")
    assert_close(got, run_onnx_runtime(model, {"x": X}))
    assert steps_of(report)[-1] == "integer matmul"


def nibbles(signed, *shape, seed=0):
    dtype = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.INT4 if signed else onnx.TensorProto.UINT4)
    return integers(-8 * signed, 16 - 8 * signed, *shape, dtype="int8", seed=seed).astype(dtype)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize(("columns", "step"), [(256, "quantised matmul"), (255, "matmul")])
def test_4_bit_weights_stay_small(tool, signed, columns, step):
    weights = {"w": nibbles(signed, 128, columns), "s": uniform(0.01, 0.1, 4, columns)}
    body = "f = DequantizeLinear <axis = 0, block_size = 32> (w, s, z) y = MatMul(x, f)"
    inputs = {"x": normal(3, 128)}
    model = over(inputs["x"], body, 21, z=nibbles(signed, 4, columns), **weights)
    got, report = run(tool, model, inputs, "--profile")
    assert_close(got, run_onnx_runtime(model, inputs))
    assert steps_of(report)[-1] == step
    assert report["weight_bytes"] <= 1.2 * sum(len(weight.raw_data) for weight in model.graph.initializer)
    assert_close(run(tool, model, inputs, "--precision=fp16")[0], got, 2e-2)


@pytest.mark.parametrize("signed", [False, True])
def test_quantising_to_4_bits_saturates(tool, signed):
    body = "moved = Transpose(nibble) " + rounded("y", "x", "step, moved")
    model = model_of(body, step=0.2, nibble=nibbles(signed))
    got, _ = run(tool, model, {"x": X})
    assert_close(got, run_onnx_runtime(model, {"x": X}))
    assert len(np.unique(got)) <= 16


def test_other_nodes_refuse_4_bits(tool):
    save(model_of("c = CastLike(x, nibble) y = Cast <to = 1> (c)", nibble=nibbles(True)))
    np.save("x.npy", X)
    tool.refuses("run model.onnx -i x.npy", "CastLike c", "4 bits")


@pytest.mark.parametrize(("axis", "shape"), [(0, [2, 3]), (1, [2, 3]), (0, []), (1, [])])
@pytest.mark.parametrize(
    ("table", "scales", "settings"),
    [
        (integers(-99, 99, 96, 64, dtype="int8"), 0.5, ""),
        (integers(-99, 99, 96, 64, dtype="int8"), uniform(1, 2, 96), "<axis = 0>"),
        (nibbles(True, 96, 64), uniform(1, 2, 64), ""),
        (nibbles(False, 96, 64), uniform(1, 2, 96, 4), "<block_size = 16>"),
        (nibbles(True, 96, 63), uniform(1, 2, 3, 63), "<axis = 0, block_size = 40>"),
    ],
)
def test_an_embedding_is_dequantised_after_the_gather(tool, table, scales, settings, axis, shape):
    body = f"f = DequantizeLinear {settings} (table, scales) y = Gather <axis = {axis}> (f, x)"
    model = build(f"(int64{shape or ''} x) => (float[] y) {{ {body} }}", 21, table=table, scales=scales)
    inputs = {"x": np.asarray(integers(-60, 60, *shape))}
    got, report = run(tool, model, inputs)
    assert_close(got, run_onnx_runtime(model, inputs))
    assert report["arena_bytes"] < 4 * table.size


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("has_zero_points", [False, True])
def test_gathering_blocks_of_4_bit_types(tool, signed, has_zero_points):
    points = nibbles(signed, 9, 3, seed=1) if has_zero_points else None
    inputs = nibbles(signed, 9, 48), integers(-9, 9, 5), uniform(1, 2, 9, 3), points
    model, _ = node("com.microsoft.GatherBlockQuantized", *inputs, block_size=16).build(0)
    assert_close(run(tool, model, {})[0], run_onnx_runtime(model, {}))


def test_tied_weights_are_packed_once(tool):
    once = model_of(COLUMNS + "y = MatMul(x, f)")
    twice = model_of(COLUMNS + "p = MatMul(x, f) y = MatMul(p, f)")
    got, report = run(tool, twice, {"x": X})
    assert_close(got, run_onnx_runtime(twice, {"x": X}))
    assert report["weight_bytes"] == run(tool, once, {"x": X})[1]["weight_bytes"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (CONV.replace("w, ws", "w, ms") + "y = Relu(c)", ["DequantizeLinear f", "scales", "(10)", "needs (8)"]),
        (CONV.replace("w, ws", "w, ws, b") + "y = Relu(c)", ["DequantizeLinear f", "zero points are int32"]),
        ("f = DequantizeLinear <block_size = 3> (m, ms) y = MatMul(x, f)", ["DequantizeLinear f", "block_size 3"]),
        ("f = DequantizeLinear <axis = 2> (m, ms) y = Add(x, f)", ["DequantizeLinear f", "axis 2"]),
        (rounded("y", "x", "ms"), ["QuantizeLinear y_q", "needs (8)"]),
    ],
)
def test_scales_that_do_not_fit_name_the_node(tool, body, words):
    save(model_of(body))
    np.save("x.npy", X)
    tool.refuses("run model.onnx -i x.npy", *words)


class Samples(quantization.CalibrationDataReader):
    def __init__(self):
        self.rest = iter([{"x": X}])

    def get_next(self):
        return next(self.rest, None)


@pytest.mark.parametrize("form", ["QDQ", "QOperator", "dynamic"])
def test_files_from_onnx_runtimes_quantiser(tool, form):
    body = f"""c = Conv {SAME} (x, w, b) r = Relu(c) d = Conv <pads = [1, 1, 1, 1], group = 8> (r, depthwise)
               e = Add(d, r) p = MaxPool <kernel_shape = [2, 2]> (e) s = Sigmoid(p) j = Concat <axis = 1> (p, s)
               a = AveragePool <kernel_shape = [3, 3], strides = [2, 2]> (j) f = Flatten(a) y = Gemm(f, m, column)"""
    weights = {"w": kernel(8, 8), "b": normal(8), "depthwise": kernel(8, 1), "m": normal(128, 40), "column": normal(40)}
    save(build(f"(float[1, 8, 6, 10] x) => (float[1, 40] y) {{ {body} }}", **weights), "float.onnx")
    if form == "dynamic":
        quantization.quantize_dynamic("float.onnx", "q.onnx", weight_type=quantization.QuantType.QUInt8)
    else:
        settings = {"activation_type": quantization.QuantType.QUInt8, "per_channel": True, "reduce_range": True}
        quantization.quantize_static("float.onnx", "q.onnx", Samples(), quantization.QuantFormat[form], **settings)
    [got], report = run(tool, "q.onnx", {"x": X}, "--profile")
    [wanted] = run_onnx_runtime(onnx.load("q.onnx"), {"x": X})
    assert np.linalg.norm(got - wanted) < 0.01 * np.linalg.norm(wanted)
    layers = [step for step in steps_of(report) if step.endswith(("conv", "matmul"))]
    assert layers == ["integer conv", "integer conv", "integer matmul"]
