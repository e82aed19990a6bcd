"""Operators whose form or meaning changed between opsets. ONNX's own tests cover only the newest of each."""

import numpy as np
import onnx
import pytest
from graphs import assert_close, kernel, normal, over, run, statistics

X = normal(1, 2, 4, 6)
NEWEST = onnx.defs.onnx_opset_version()
WEIGHTS = {"one": [1], "three": [3], "zero": [0], "twice": [1.0, 1.0, 2.0, 2.0], "low": -0.5, "high": 0.5}
PAIR = np.float32([2, -3])
WEIGHTS |= {"pair": PAIR, "row": np.arange(6, dtype="float32"), "none": 0.0, "both_ways": [1.0, 1.0, 2.0, 0.5]}


def softmax(x, axes):
    return np.exp(x) / np.exp(x).sum(axes, keepdims=True)


DOUBLED = X.repeat(2, 2).repeat(2, 3)
PADDED = np.pad(X, [(0, 0), (0, 0), (1, 0), (0, 2)], constant_values=0.5)
CASES = [
    (7, "y = Softmax(x)", softmax(X, (1, 2, 3))),
    (12, "y = Softmax <axis = 2> (x)", softmax(X, (2, 3))),
    (13, "y = Softmax(x)", softmax(X, 3)),
    (13, "y = Softmax <axis = 2> (x)", softmax(X, 2)),
    (11, "y = LogSoftmax(x)", np.log(softmax(X, (1, 2, 3)))),
    (7, "y = Clip <min = -0.5, max = 0.5> (x)", X.clip(-0.5, 0.5)),
    (10, "y = Clip <max = 0.5> (x)", X.clip(None, 0.5)),
    (11, "y = Clip(x, low, high)", X.clip(-0.5, 0.5)),
    (11, "y = Clip(x, , high)", X.clip(None, 0.5)),
    (9, "y = Slice <starts = [1], ends = [3], axes = [3]> (x)", X[..., 1:3]),
    (10, "y = Slice(x, one, three, three)", X[..., 1:3]),
    (10, "y = Pad <pads = [0, 0, 1, 0, 0, 0, 0, 2], value = 0.5> (x)", PADDED),
    (11, "p = Constant <value = int64[8] {0, 0, 1, 0, 0, 0, 0, 2}> () y = Pad(x, p, high)", PADDED),
    (7, "y = Upsample <scales = [1.0, 1.0, 2.0, 2.0]> (x)", DOUBLED),
    (9, "y = Upsample(x, twice)", DOUBLED),
    (10, "y = Resize(x, twice)", DOUBLED),
    (11, "r = Constant <value = float[0] {}> () y = Resize(x, r, twice)", DOUBLED),
    (13, "y = Resize(x, , twice)", DOUBLED),
    (11, "y = Squeeze <axes = [0]> (x)", X[0]),
    (13, "y = Squeeze(x, zero)", X[0]),
    (11, "y = Unsqueeze <axes = [-1, 1]> (x)", X[:, None, ..., None]),
    (13, "y = Unsqueeze(x, one)", X[:, None]),
    (11, "a, y = Split <axis = 3, split = [2, 4]> (x)", X[..., 2:]),
    (13, "a, y = Split <axis = 3> (x)", X[..., 3:]),
    (18, "a, b, y = Split <axis = 3, num_outputs = 3> (x)", X[..., 4:]),
    (11, "y = ReduceSum <axes = [1]> (x)", X.sum(1, keepdims=True)),
    (13, "y = ReduceSum(x, one)", X.sum(1, keepdims=True)),
    (17, "y = ReduceMean <axes = [3], keepdims = 0> (x)", X.mean(3)),
    (18, "y = ReduceMean <keepdims = 0> (x, three)", X.mean(3)),
    (9, "y, i = TopK <k = 3> (x)", -np.sort(-X)[..., :3]),
    (10, "y, i = TopK(x, three)", -np.sort(-X)[..., :3]),
    (7, "y = Dropout <ratio = 0.3> (x)", X),
    (12, "y = Dropout(x, high)", X),
    (6, "y = Dropout <is_test = 1> (x)", X),
    (1, "y = Relu <consumed_inputs = [0]> (x)", X.clip(0)),
    (6, "y = Mul <broadcast = 1, axis = 1> (x, pair)", X * PAIR[:, None, None]),
    (6, "y = Sub <broadcast = 1> (x, row)", X - np.arange(6, dtype="float32")),
    (6, "y = PRelu(x, pair)", np.where(X > 0, X, X * PAIR[:, None, None])),
    (1, "y = Reshape <shape = [0, -1]> (x)", X.reshape(1, -1)),
    (1, "y = Concat(x, x)", np.concatenate([X, X], 1)),
    (1, 'i = Cast <to = "INT32"> (x) y = Cast <to = "FLOAT"> (i)', np.trunc(X)),
    (1, "y = Pad <paddings = [0, 0, 1, 0, 0, 0, 0, 2], value = 0.5> (x)", PADDED),
    (1, "y = Upsample <height_scale = 2.0, width_scale = 2.0> (x)", DOUBLED),
    (6, "big = Div(high, none) t = Mul(x, big) y = Clip(t)", np.sign(X) * np.finfo("float32").max),
    (10, "y = Resize(x, both_ways)", X.repeat(2, 2)[..., ::2]),
    (
        11,
        'r = Constant <value = float[0] {}> () y = Resize <coordinate_transformation_mode = "tf_half_pixel_for_nn">'
        " (x, r, both_ways)",
        X[:, :, [0, 1, 1, 2, 2, 3, 3, 3], 1::2],
    ),
]


@pytest.mark.parametrize(("opset", "body", "wanted"), CASES, ids=[f"{case[0]} {case[1]}" for case in CASES])
def test_each_form(tool, opset, body, wanted):
    assert_close(run(tool, over(X, body, opset, **WEIGHTS), {"x": X})[0], [wanted])


@pytest.mark.parametrize("opset", range(1, NEWEST + 1))
def test_one_network_in_every_opset(tool, opset):
    body = "c = Conv(x, w) n = BatchNormalization(c, gain, shift, mean, variance) r = Relu(n) y = GlobalAveragePool(r)"
    w, norm = kernel(3, 2, 1), statistics(3)
    gain, shift, mean, variance = (values[:, None, None] for values in norm.values())
    normed = (np.einsum("oi,nihw->nohw", w[:, :, 0, 0], X) - mean) / np.sqrt(variance + 1e-5) * gain + shift
    outputs, _ = run(tool, over(X, body, opset, w=w, **norm), {"x": X})
    assert_close(outputs, [normed.clip(0).mean((2, 3), keepdims=True)])


def test_batch_norm_with_statistics_for_each_pixel(tool):
    norm = {name: values.reshape(2, 4, 6) for name, values in statistics(48).items()}
    gain, shift, mean, variance = norm.values()
    model = over(X, "y = BatchNormalization <spatial = 0> (x, gain, shift, mean, variance)", 7, **norm)
    assert_close(run(tool, model, {"x": X})[0], [(X - mean) / np.sqrt(variance + 1e-5) * gain + shift])
