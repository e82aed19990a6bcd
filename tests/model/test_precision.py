"""What float16 must keep in float32, what it must halve, and what happens when it overflows."""

import numpy as np
import onnx
import pytest
from graphs import build, evaluate, kernel, normal, over, run

FP16 = "--precision=fp16"
X = normal(1, 8, 24, 24)
CONV = "c = Conv <pads = [1, 1, 1, 1]> (x, w)"
WEIGHTS = {"w": kernel(8, 8), "huge": 1e6 * kernel(8, 8), "tiny": 1e-7 * kernel(8, 8), "loud": 300 * kernel(8, 8)}
NUMBERS = {"two": 2.0, "far": 1e6, "near": 1e-6, "last": 3, "edges": [0, 0, 1, 1, 0, 0, 1, 1]}
NUMBERS |= {"least": 1e-12, "bias": 1e6 * normal(8), "steep": 8 * kernel(8, 8), "bands": abs(normal(24, 5))}
NUMBERS |= {"picks": [0, 5, 5], "faint": 1e-3 * kernel(8, 8)}
NUMBERS |= {"pairs": np.eye(11, dtype="float32").repeat(2, 0), "weak": 0.03 * kernel(8, 8), "hundred": 100.0}
NUMBERS |= {"shift": np.full(8, 30, "float32")}
CASES = {
    "huge weights": "c = Conv(x, huge) y = Mul(c, near)",
    "tiny weights": "c = Conv(x, tiny) y = Mul(c, far)",
    "a sum past 65504": "c = Conv(x, loud) a = Abs(c) s = ReduceSum(a) y = Mul(s, near)",
    "a running sum": "c = Conv(x, loud) a = Mul(c, c) s = CumSum(a, last) y = Mul(s, near)",
    "a norm that is spelt out": "c = Conv(x, loud) p = Pow(c, two) m = ReduceMean(p) r = Sqrt(m) y = Div(c, r)",
    "a huge bias": "c = Conv(x, w, bias) y = Mul(c, near)",
    "a huge term": f"{CONV} y = Sub(c, far)",
    "a tiny factor": f"{CONV} t = Mul(c, near) y = Mul(t, near)",
    "an input with an offset": "s = Add(x, far) y = Sub(s, far)",
    "a logarithm of probabilities": "c = Conv(x, steep) p = Softmax(c) e = Add(p, least) y = Log(e)",
    "a spectrogram": "s = Mul(x, near) p = Mul(s, s) m = MatMul(p, bands) y = Log(m)",
    "a divisor that is only an epsilon": f"""{CONV} z = Sub(c, c) m = ReduceMax(z) e = Add(m, least)
                                            q = Div(z, e) y = Add(q, c)""",
    "a logarithm after a gather": "c = Conv(x, steep) p = Softmax(c) g = Gather <axis = 3> (p, picks) y = Log(g)",
    "a sum of two squares": """a = Conv(x, loud) b = Neg(a) p = Mul(a, a) q = Mul(b, b) s = Add(p, q)
                               m = ReduceMean <axes = [1]> (s) y = Sqrt(m)""",
    "a tiny result that is made large again": "t = Mul(x, near) c = Conv(t, w) d = Conv(c, w) y = Div(d, near)",
    "layers that each make it smaller": "a = Conv(x, faint) b = Conv(a, faint) c = Conv(b, faint) y = Mul(c, far)",
    "an exponential": "c = Conv(x, steep) e = Exp(c) s = ReduceSum(e) y = Div(e, s)",
    "a logarithm of mixed probabilities": "c = Conv(x, steep) p = Softmax(c) m = MatMul(p, pairs) y = Log(m)",
    "small layers before a norm": """a = Conv(x, weak) b = Conv(a, weak) c = Conv(b, weak) d = Conv(c, weak)
                                     n = ReduceL2 <axes = [1]> (d) y = Div(d, n)""",
    "angles": "s = Mul(x, hundred) a = MatMul(s, bands) y = Sin(a)",
    "a variance by its moments": """c = Conv(x, w, shift) s = Mul(c, c) a = ReduceMean <axes = [3]> (s)
                                    m = ReduceMean <axes = [3]> (c) b = Mul(m, m) y = Sub(a, b)""",
    "padding with a large value": f"{CONV} p = Pad(c, edges, far) y = Mul(p, near)",
}


def relative_error(got, wanted):
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


@pytest.mark.parametrize("body", CASES.values(), ids=CASES)
def test_what_float16_cannot_hold_stays_float32(tool, body):
    model = over(X, body, **WEIGHTS, **NUMBERS)
    (y,), report = run(tool, model, {"x": X}, FP16)
    assert relative_error(y, evaluate(model, x=X)[0]) < (2e-2 if "Exp" in body else 2e-3)
    assert not report["widened"]


ATTENTION = """(float[2, 8, 8] x, {mask}[2, 1, 8] given) => (float[] y) {{
    q = MatMul(x, m) t = Transpose <perm = [0, 2, 1]> (q) scores = MatMul(q, t) {nodes}
    masked = Add(scores, mask) p = Softmax(masked) bad = IsNaN(p) weights = Where(bad, zero, p) y = MatMul(weights, q)
}}"""


@pytest.mark.parametrize("least", [-1e4, np.finfo("float32").min, -np.inf])
@pytest.mark.parametrize("is_input", [False, True])
def test_a_row_that_is_all_masked_is_as_in_float32(tool, least, is_input):
    keep = np.array([[[1, 1, 1, 0, 0, 0, 0, 0]], [[0] * 8]], bool)
    nodes = "mask = Identity(given)" if is_input else "mask = Where(given, zero, least)"
    text = ATTENTION.format(mask="float" if is_input else "bool", nodes=nodes)
    model = build(text, m=normal(8, 8, scale=0.2), zero=0.0, least=np.float32(least))
    inputs = {"x": normal(2, 8, 8), "given": np.where(keep, 0, least).astype("float32") if is_input else keep}
    (y,), report = run(tool, model, inputs, FP16)
    with np.errstate(invalid="ignore"):
        assert relative_error(y, evaluate(model, **inputs)[0]) < 2e-3
    assert not report["widened"]


def test_tables_and_ports_are_halved_too(tool):
    text = "(int64[64] ids, float[64, 256] x) => (float[] y) { e = Gather(table, ids) p = MatMul(x, m) y = Add(e, p) }"
    model = build(text, table=normal(1000, 256), m=normal(256, 256, scale=0.06))
    inputs = {"ids": np.arange(64) * 15, "x": normal(64, 256)}
    (wanted,), wide = run(tool, model, inputs)
    (y,), narrow = run(tool, model, inputs, FP16)
    assert 0 < relative_error(y, wanted) < 2e-3
    assert narrow["peak_device_bytes"] <= 0.55 * wide["peak_device_bytes"]


def test_what_no_layer_touches_is_exact(tool):
    text = """(float[1, 8, 24, 24] x, float[5000] places) => (float[] c, float[] waves, float[] picked, float[] big) {
        c = Conv(x, w) waves = Sin(places) ids = Cast <to = 7> (places) picked = Gather(table, ids) big = Identity(far)
    }"""
    model = build(text, w=WEIGHTS["w"], far=1e6, table=np.arange(20000, dtype="float32") + 1)
    inputs = {"x": X, "places": np.arange(5000, dtype="float32")}
    for got, wanted in zip(run(tool, model, inputs, FP16)[0][1:], run(tool, model, inputs)[0][1:], strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


def test_pieces_in_float16(tool):
    x = normal(1, 8, 200, 200)
    model = over(x, f"{CONV} r = Relu(c) y = Conv(r, w)", **WEIGHTS)
    (y,), report = run(tool, model, {"x": x}, f"{FP16} --max-memory=1M")
    assert report["pieces"] > 1
    assert report["peak_device_bytes"] <= 2**20
    assert relative_error(y, run(tool, model, {"x": x})[0][0]) < 2e-3


# Each takes an input of its own. All but the last overflow in the layer, and that one in the sum after it.
STORES = {
    "winograd": "Conv <pads = [1, 1, 1, 1]> ({}, loud)",
    "depthwise": "Conv <group = 8> ({}, single)",
    "groups": "Conv <group = 2> ({}, half)",
    "transposed": "ConvTranspose <strides = [2, 2]> ({}, loud)",
    "product": "MatMul({}, tall)",
    "map": "Conv({}, same)",
}


@pytest.mark.parametrize("target", ["reference", "cpu", "opencl cpu", "opencl mobile", "opencl desktop"])
def test_an_overflow_in_any_kernel_is_run_again_wider(tool, target):
    device, _, tool.env["DLPRIM_SCHEDULE"] = target.partition(" ")
    nodes = " ".join(f"t{k} = {call.format(k)} y{k} = Add(t{k}, t{k})" for k, call in STORES.items())
    ports = [", ".join(f"float[{shape}] {y}{k}" for k in STORES) for shape, y in [("1, 8, 24, 24", ""), ("", "y")]]
    weights = {"loud": WEIGHTS["loud"] / 3, "single": 30 * kernel(8, 1), "half": 30 * kernel(8, 4)}
    weights |= {"tall": 9 * normal(24, 5), "same": np.eye(8, dtype="float32").reshape(8, 8, 1, 1)}
    model = build(f"({ports[0]}) => ({ports[1]}) {{ {nodes} }}", **weights)
    peak = X.copy()
    peak[0, 7, 23, 23] = 4e4
    for loud in None, *STORES:
        inputs = {k: peak if k == loud else X for k in STORES}
        outputs, report = run(tool, model, inputs, f"{FP16} --device={device}")
        assert report["widened"] == (loud is not None), loud
        for got, wanted in zip(outputs, run(tool, model, inputs, "--device=cpu")[0], strict=True):
            assert relative_error(got, wanted) < 2e-3, loud


@pytest.mark.parametrize("device", ["cpu", "opencl"])
@pytest.mark.parametrize("options", ["", "--profile", "--max-memory=1M"])
def test_an_overflow_cannot_hide_in_an_index(tool, device, options):
    x = abs(normal(1, 8, 160, 160, scale=3e3))
    text = """(float[1, 8, 160, 160] x) => (int64[] y) {
        c = Conv(x, w) d = Conv(c, m, b) y = ArgMax <axis = 1> (d)
    }"""
    weights = np.float32([20, 30, 25]).reshape(3, 1, 1, 1).repeat(8, 1)
    model = build(text, w=weights, m=np.eye(3, dtype="float32").reshape(3, 3, 1, 1), b=[1.0, 1.0, 1.0])
    (y,), report = run(tool, model, {"x": x}, f"{FP16} --device={device} {options}")
    assert report["widened"]
    assert (y == 1).all()


@pytest.mark.parametrize("device", ["cpu", "opencl"])
@pytest.mark.parametrize(("size", "widens"), [(0, False), (1e-3, False), (1e-6, True), (1e-12, True)])
def test_a_tiny_input_is_run_again_wider(tool, device, size, widens):
    x = np.float32(size) * X
    model = over(x, "y = Conv(x, w)", **WEIGHTS)
    (y,), report = run(tool, model, {"x": x}, f"{FP16} --device={device}")
    np.testing.assert_allclose(y, evaluate(model, x=x)[0], rtol=0, atol=5e-3 * size)
    assert report["widened"] == widens


def test_tiny_weights_for_huge_features_are_kept(tool):
    sizes = np.logspace(0, 7, 32, dtype="float32")
    x = normal(8, 32) * sizes
    model = over(x, "y = MatMul(x, m)", m=normal(32, 200) / sizes[:, None])
    assert relative_error(run(tool, model, {"x": x}, FP16)[0][0], evaluate(model, x=x)[0]) < 1e-5


def test_probabilities_near_1_keep_their_order(tool):
    text = "(float[1, 4] x) => (int64[] y) { t = MatMul(x, m) p = Sigmoid(t) y = ArgMax <axis = 1> (p) }"
    model = build(text, m=np.eye(4, dtype="float32"))
    assert run(tool, model, {"x": np.float32([[9, 10, 12, 11]])}, FP16)[0][0].item() == 2


def test_an_infinite_input_is_no_overflow(tool):
    x = X.copy()
    x[0, 0, 0, 0] = np.inf
    (y,), report = run(tool, over(x, "y = Conv(x, w)", **WEIGHTS), {"x": x}, FP16)
    assert np.isinf(y[..., 0, 0]).all()
    assert np.isfinite(y[..., 1:]).all()
    assert not report["widened"]


def test_a_scale_before_the_first_layer_stays_there(tool):
    x = normal(4, 24, scale=1e5)
    model = over(x, "s = Mul(x, k) y = MatMul(s, bands)", k=1 / 512, **NUMBERS)
    (y,), report = run(tool, model, {"x": x}, FP16)
    assert relative_error(y, evaluate(model, x=x)[0]) < 2e-3
    assert not report["widened"]


def saved_as_float16(model):
    """A copy whose floats are all float16."""
    halved = onnx.ModelProto.FromString(model.SerializeToString())
    for weight in halved.graph.initializer:
        if weight.data_type == onnx.TensorProto.FLOAT:
            weight.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weight).astype("f2"), weight.name))
    for port in *halved.graph.input, *halved.graph.output:
        port.type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    return halved


SAVED = {
    "a norm by a reciprocal": """m = ReduceMean <axes = [-1]> (x) d = Sub(x, m) s = Mul(d, d)
        v = ReduceMean <axes = [-1]> (s) e = Add(v, small) r = Sqrt(e) i = Reciprocal(r) y = Mul(d, i)""",
    "a norm by a power": "p = Pow(x, two) v = ReduceMean <axes = [-1]> (p) r = Sqrt(v) y = Div(x, r)",
    "a sum on its way to a mean": "a = Abs(x) s = ReduceSum(a) y = Mul(s, small)",
    "a layer that overflows": "c = Conv(x, loud) y = Mul(c, small)",
    "an overflow that a later layer undoes": "c = Conv(x, loud) r = Relu(c) y = Conv(r, faint)",
    "padding that is not zero": "s = Mul(x, x) p = Pad(s, edges, two) y = Sqrt(p)",
}


@pytest.mark.parametrize("device", ["reference", "cpu", "opencl"])
@pytest.mark.parametrize("body", SAVED.values(), ids=SAVED)
def test_a_float16_file_rounds_only_at_its_outputs(tool, device, body):
    x = (400 * X).astype("float16")
    model = over(x, body, small=2**-10, loud=WEIGHTS["loud"], **{k: NUMBERS[k] for k in ("two", "edges", "faint")})
    (y,), _ = run(tool, saved_as_float16(model), {"x": x}, f"--device={device}")
    assert y.dtype == "float16"
    assert relative_error(y.astype("float32"), evaluate(model, x=x.astype("float32"))[0]) < 2e-3


CROSSINGS = {
    "If": """r = If(yes) <then_branch = t () => (float16[] a) { a = Sqrt(s) },
                          else_branch = e () => (float16[] b) { b = Neg(s) }>""",
    "Loop": """c, rows = Loop(two, yes, s) <body = b (int64 i, bool go, float16[] v) =>
                   (bool again, float16[] w, float16[] row) { again = Identity(go) w = Abs(v) row = Neg(v) }>
               m = ReduceMax <axes = [0], keepdims = 0> (rows) d = Sub(c, m) h = Div(d, pair) r = Sqrt(h)""",
}


@pytest.mark.parametrize("nodes", CROSSINGS.values(), ids=CROSSINGS)
def test_a_float16_file_is_not_rounded_between_segments(tool, nodes):
    text = f"(float16[3] x, bool yes) => (float16[] r) {{ s = Mul(x, x) {nodes} }}"
    x = np.float16([1e-5, 3, 6e4])
    (y,), _ = run(tool, build(text, two=2, pair=np.float16(2)), {"x": x, "yes": np.array(True)})
    np.testing.assert_array_equal(y, x, strict=True)


def test_a_float16_file_keeps_its_own_infinities_and_casts(tool):
    text = """(float16[3] h, float[3] x) => (float16[] y, float[] z) {
        y = Mul(h, h) n = Cast <to = 10> (x) z = Cast <to = 1> (n)
    }"""
    x = np.float32([1 / 3, 300, 1e6])
    (y, z), report = run(tool, build(text), {"h": np.float16([2, 300, -300]), "x": x})
    np.testing.assert_array_equal(y, np.float16([4, np.inf, np.inf]), strict=True)
    np.testing.assert_array_equal(z, np.float32([np.float16(1 / 3), 300, np.inf]), strict=True)
    assert not report["widened"]
