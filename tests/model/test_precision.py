"""What --precision=fp16 must keep in float32, and what it must halve."""

import numpy as np
import pytest
from graphs import build, evaluate, kernel, normal, over, run

FP16 = "--precision=fp16"
X = normal(1, 8, 24, 24)
CONV = "c = Conv <pads = [1, 1, 1, 1]> (x, w)"
WEIGHTS = {"w": kernel(8, 8), "huge": 1e6 * kernel(8, 8), "tiny": 1e-7 * kernel(8, 8), "loud": 300 * kernel(8, 8)}
NUMBERS = {"two": 2.0, "far": 1e6, "near": 1e-6, "last": 3, "edges": [0, 0, 1, 1, 0, 0, 1, 1]}
NUMBERS |= {"least": 1e-12, "bias": 1e6 * normal(8), "steep": 8 * kernel(8, 8), "bands": abs(normal(24, 5))}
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
    "padding with a large value": f"{CONV} p = Pad(c, edges, far) y = Mul(p, near)",
}


def relative_error(got, wanted):
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


@pytest.mark.parametrize("body", CASES.values(), ids=CASES)
def test_what_float16_cannot_hold_stays_float32(tool, body):
    model = over(X, body, **WEIGHTS, **NUMBERS)
    (y,), _ = run(tool, model, {"x": X}, FP16)
    assert relative_error(y, evaluate(model, x=X)[0]) < 2e-3


def test_a_row_that_is_all_masked_gives_no_nans(tool):
    text = """(float[2, 8, 8] x, int64[2, 1, 8] keep) => (float[] y) {
        q = MatMul(x, m) t = Transpose <perm = [0, 2, 1]> (q) scores = MatMul(q, t)
        kept = Cast <to = 1> (keep) dropped = Sub(one, kept) mask = Mul(dropped, least)
        masked = Add(scores, mask) weights = Softmax(masked) y = MatMul(weights, q)
    }"""
    model = build(text, m=normal(8, 8, scale=0.2), one=1.0, least=np.finfo("float32").min)
    inputs = {"x": normal(2, 8, 8), "keep": np.int64([[[1, 1, 1, 0, 0, 0, 0, 0]], [[0] * 8]])}
    (y,), _ = run(tool, model, inputs, FP16)
    assert np.isfinite(y).all()
    assert relative_error(y[0], evaluate(model, **inputs)[0][0]) < 2e-3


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


def test_an_overflow_is_reported(tool):
    run(tool, over(X, "c = Conv(x, loud) y = Conv(c, loud)", **WEIGHTS), {"x": X})
    assert "more range than fp16" in tool.run(f"run model.onnx -i input_0.npy {FP16}").stderr
