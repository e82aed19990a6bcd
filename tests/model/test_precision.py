"""What --precision=fp16 must keep in float32, and what it must halve."""

import numpy as np
import pytest
from graphs import build, evaluate, kernel, normal, over, run

FP16 = "--precision=fp16"
X = normal(1, 8, 24, 24)
CONV = "c = Conv <pads = [1, 1, 1, 1]> (x, w)"
WEIGHTS = {"w": kernel(8, 8), "huge": 1e6 * kernel(8, 8), "tiny": 1e-7 * kernel(8, 8), "loud": 300 * kernel(8, 8)}
NUMBERS = {"two": 2.0, "far": 1e6, "near": 1e-6, "last": 3, "edges": [0, 0, 1, 1, 0, 0, 1, 1]}
CASES = {
    "huge weights": "c = Conv(x, huge) y = Mul(c, near)",
    "tiny weights": "c = Conv(x, tiny) y = Mul(c, far)",
    "a sum past 65504": "c = Conv(x, loud) a = Abs(c) s = ReduceSum(a) y = Mul(s, near)",
    "a running sum": "c = Conv(x, loud) a = Mul(c, c) s = CumSum(a, last) y = Mul(s, near)",
    "a norm that is spelt out": "c = Conv(x, loud) p = Pow(c, two) m = ReduceMean(p) r = Sqrt(m) y = Div(c, r)",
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
    text = "(int64[64] ids, float[64, 256] x) => (float[] y) { e = Gather(table, ids) s = Add(e, x) y = MatMul(s, m) }"
    model = build(text, table=normal(1000, 256), m=normal(256, 256, scale=0.06))
    inputs = {"ids": np.arange(64) * 15, "x": normal(64, 256)}
    (wanted,), wide = run(tool, model, inputs)
    (y,), narrow = run(tool, model, inputs, FP16)
    assert 0 < relative_error(y, wanted) < 2e-3
    assert narrow["peak_device_bytes"] <= 0.55 * wide["peak_device_bytes"]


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
