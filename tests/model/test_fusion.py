"""Each fusion gives the reference device's result, in as few steps as it should, and none is made where it is wrong."""

import os

import numpy as np
import pytest
from graphs import assert_close, build, evaluate, kernel, normal, over, run, statistics

X = normal(1, 8, 6, 10)
PLACES = np.stack(np.indices(X.shape), -1)
BOX = PLACES[:, :, 1:5, 3:]
WEIGHTS = {
    "w": kernel(8, 8),
    "w2": kernel(8, 8, seed=1),
    "w4": kernel(8, 4),
    "pointwise": kernel(8, 8, 1),
    "w16": kernel(8, 16),
    "wt": kernel(8, 8, 2),
    "b": normal(8),
    "per_channel": normal(8, 1, 1),
    "per_column": normal(10),
    "m": normal(10, 10, scale=0.3),
    "mask": np.triu(np.full((6, 6), -np.inf, np.float32), 1),
    "two_masks": normal(2, 1, 1, 6),
    "blind": np.triu(np.full((6, 6), -np.inf, np.float32)),
    **{"folded": [8, 6, 10], "unfolded": [2, 4, 6, 6], "across": [2, 8, 3, 6], "squares": [8, 6, 6]},
    **{"i4": [4], "twice": [1, 4, 2, 6, 10], "turns": [1, 2, 4, 6, 10], "all": [1, 8, 6, 10]},
    **{"everywhere": PLACES, "box": BOX, "swapped_box": BOX[:, :, [0, 2, 1, 3]]},
    **{"origin": [0, 0, 0, 0], "box_size": BOX.shape[:4]},
    **{"later": np.triu(np.ones((6, 6), bool), 1), "lowest": -3e38, "huge": 1e25, "tiny": 1e-25},
    **statistics(8),
    **{"zero": 0.0, "half": 0.5, "one": 1.0, "two": 2.0, "root2": 2**0.5, "three": 3.0, "six": 6.0},
    **{"cubic": 0.044715, "tanh_scale": (2 / np.pi) ** 0.5},
    **{"i0": [0], "i1": [1], "i2": [2], "i6": [6], "rest": [-1], "rows": [8, 60]},
    **{"edges": [0, 0, 0, 1, 0, 0, 1, 2], "images": [1, 0, 0, 0, 0, 0, 0, 0]},
}
NORM = "gain, shift, mean, variance"
SAME = "<pads = [1, 1, 1, 1]>"
CONV = f"c = Conv {SAME} (x, w, b)"
LINEAR = "p = MatMul(x, m) c = Add(p, per_column)"
LAST = "y = GlobalAveragePool(z)"  # one step that reads any layout, so the count does not depend on the output's
GELU = "d = Div(c, root2) e = Erf(d) s = Add(e, one) t = Mul(c, s) z = Mul(t, half)"
TANH_GELU = """h = Mul(c, half) q = Pow(c, three) k = Mul(q, cubic) s = Add(c, k) u = Mul(s, tanh_scale)
               t = Tanh(u) g = Add(t, one) z = Mul(h, g)"""
SPELT_NORM = """u = ReduceMean <axes = [-1]> (x) d = Sub(x, u) q = Pow(d, two) v = ReduceMean <axes = [-1]> (q)
                e = Add(v, cubic) r = Sqrt(e) n = Div(d, r) g = Mul(n, per_column) y = Add(g, per_channel)"""

SCORES = "t = Transpose <perm = [0, 1, 3, 2]> (x) p = MatMul(x, t)"
ATTEND = "a = Softmax <axis = -1> (s) y = MatMul(a, x)"
GUARDED = f"{SCORES} s = Add(p, blind) a = Softmax <axis = -1> (s) n = IsNaN(a) k = Where(n, zero, a) y = MatMul(k, x)"
FOLDED = "f = Reshape(x, folded) t = Transpose <perm = [0, 2, 1]> (f) p = MatMul(f, t)"
UNFOLDED_MASK = "u = Reshape(p, unfolded) s = Add(u, two_masks) v = Reshape(s, squares) a = Softmax <axis = -1> (v)"
HEADS = "h = Slice(x, i0, i4, i1)"
ASK = "t = Transpose <perm = [0, 1, 3, 2]> (k) s = MatMul(x, t) a = Softmax <axis = -1> (s) y = MatMul(a, k)"
ROOT = "q = Pow(x, two) v = ReduceMean <axes = [-1]> (q) e = Add(v, cubic) r = Sqrt(e)"
CORNER = "s = Slice(x, origin, box_size) e = Exp(s)"

GATE = "p = GlobalAveragePool(x) e = Conv(p, pointwise) g = Sigmoid(e)"

# The most steps, and the nodes.
FUSED = {
    "constants": (1, "a = Mul(half, three) e = Exp(per_column) k = Add(a, e) y = Mul(x, k)"),
    "shape arithmetic": (
        1,
        """s = Shape(x) n = Gather(s, i1) h = Div(n, i2) t = Concat <axis = 0> (h, rest)
           r = Reshape(x, t) y = Relu(r)""",
    ),
    "batch norm": (2, f"{CONV} z = BatchNormalization(c, {NORM}) {LAST}"),
    "batch norm, no bias": (2, f"c = Conv(x, w) n = BatchNormalization(c, {NORM}) z = Relu(n) {LAST}"),
    "batch norm, transposed": (
        2,
        f"c = ConvTranspose <strides = [2, 2]> (x, wt) z = BatchNormalization(c, {NORM}) {LAST}",
    ),
    "frozen batch norm": (2, f"c = Conv(x, w) s = Mul(c, per_channel) a = Add(per_channel, s) z = Relu(a) {LAST}"),
    "scale and shift, transposed": (
        2,
        f"c = ConvTranspose(x, wt, b) s = Mul(three, c) a = Add(s, half) z = Mul(a, per_channel) {LAST}",
    ),
    "scale and shift between layers": (
        3,
        f"{CONV} r = Relu(c) s = Mul(r, three) a = Add(s, half) z = Conv <group = 2> (a, w4, b) {LAST}",
    ),
    "scale and shift before padding": (
        3,
        f"""{CONV} r = Relu(c) s = Mul(r, three) a = Add(s, half)
            z = Conv <group = 2, pads = [1, 0, 1, 2]> (a, w4) {LAST}""",
    ),
    "shift after an activation": (2, f"{CONV} r = Relu(c) z = Add(half, r) {LAST}"),
    "shift before a layer": (3, f"{CONV} r = Relu(c) a = Add(two, r) z = Conv(a, pointwise) {LAST}"),
    "layer scale": (1, f"{LINEAR} s = Mul(c, per_column) y = Add(s, x)"),
    "layer scale, no bias": (1, "p = MatMul(x, m) y = Mul(per_column, p)"),
    "bias": (2, f"c = Conv(x, w) a = Add(c, per_channel) z = Relu(a) {LAST}"),
    "residual": (3, f"{CONV} d = Conv {SAME} (c, w2) a = Add(d, c) z = Relu(a) {LAST}"),
    "relu6": (2, f"{CONV} z = Clip(c, zero, six) {LAST}"),
    "leaky relu": (2, f"{CONV} z = LeakyRelu <alpha = 0.1> (c) {LAST}"),
    "prelu": (2, f"{CONV} z = PRelu(c, per_channel) {LAST}"),
    "silu": (2, f"{CONV} s = Sigmoid(c) z = Mul(c, s) {LAST}"),
    "silu, then residual": (3, f"{CONV} d = Conv {SAME} (c, w2) s = Sigmoid(d) t = Mul(s, d) z = Add(c, t) {LAST}"),
    "hard swish": (2, f"{CONV} s = HardSigmoid <alpha = 0.16666667> (c) z = Mul(c, s) {LAST}"),
    "gelu": (1, f"{LINEAR} {GELU} y = Identity(z)"),
    "gelu between products": (2, f"{LINEAR} {GELU} y = MatMul(z, m)"),
    "tanh gelu": (1, f"{LINEAR} {TANH_GELU} y = Identity(z)"),
    "layer norm": (1, SPELT_NORM),
    "layer norm by a product": (1, SPELT_NORM.replace("Pow(d, two)", "Mul(d, d)")),
    "padding": (2, f"p = Pad(x, edges) z = Conv {SAME} (p, w) {LAST}"),
    "scaled factors": (
        1,
        "q = Mul(x, half) t = Transpose <perm = [0, 1, 3, 2]> (x) k = Mul(three, t) y = MatMul(q, k)",
    ),
    "squeeze and excitation": (4, f"{GATE} s = Mul(x, g) c = Conv(s, pointwise, b) z = Add(c, x) {LAST}"),
    "gates first": (4, f"{GATE} s = Mul(g, x) z = Conv(s, pointwise) {LAST}"),
    "scaled result": (1, "p = MatMul(x, m) d = Div(p, three) y = Mul(half, d)"),
    "attention": (1, f"{SCORES} s = Div(p, three) {ATTEND}"),
    "attention with a mask": (1, f"{SCORES} d = Mul(p, half) s = Add(mask, d) {ATTEND}"),
    "attention with a fill": (1, f"{SCORES} s = Where(later, lowest, p) {ATTEND}"),
    "attention with a fill and a mask": (1, f"{SCORES} f = Where(later, p, lowest) s = Add(f, mask) {ATTEND}"),
    "attention with a guard": (1, GUARDED),
    "attention with heads in the batch": (1, f"{FOLDED} {UNFOLDED_MASK} y = MatMul(a, f)"),
    "attention with repeated heads": (
        1,
        f"{HEADS} u = Unsqueeze(h, i2) e = Expand(u, twice) k = Reshape(e, all) {ASK}",
    ),
    "assignment to all": (1, "e = Exp(x) y = ScatterND(x, everywhere, e)"),
    "assignment to a box": (5, f"{CORNER} y = ScatterND(x, box, e)"),
    "rms norm": (1, f"{ROOT} i = Div(one, r) n = Mul(x, i) y = Mul(per_column, n)"),
    "rms norm by a reciprocal": (1, f"{ROOT} i = Reciprocal(r) y = Mul(i, x)"),
    "rms norm by a division": (1, f"{ROOT} y = Div(x, r)"),
    "the same work twice": (2, "a = Softmax(x) b2 = Softmax(x) y = Mul(a, b2)"),
    "attention with its heads joined": (
        1,
        f"""{SCORES} a = Softmax <axis = 3> (p) h = MatMul(a, x) o = Transpose <perm = [0, 2, 1, 3]> (h)
            y = Reshape(o, rows)""",
    ),
    "linear with residual": (1, f"{LINEAR} y = Add(c, x)"),
    "elementwise chain": (1, "a = Mul(x, per_column) t = Tanh(a) k = Greater(t, zero) y = Where(k, t, per_channel)"),
    "views": (
        1,
        """r = Reshape(x, rows) t = Transpose(r) s = Slice(t, i1, i6, i0, i2)
           p, q = Split <axis = 1> (s) d = Sub(p, q) y = Transpose(d)""",
    ),
    "split into convolutions": (3, f"{CONV} p, q = Split <axis = 1> (c) z = Conv(q, w4) {LAST}"),
    "concat in place": (4, f"{CONV} d = Conv {SAME} (c, w2) j = Concat <axis = 1> (c, d) z = Conv(j, w16) {LAST}"),
    "nested concats": (
        4,
        f"{CONV} d = Relu(c) e = Neg(c) j = Concat <axis = 1> (c, d) z = Concat <axis = 1> (e, j) {LAST}",
    ),
}

# These look like the above, but fusing them in the same way would change the result.
TRAPS = {
    "read before its activation": f"{CONV} r = Relu(c) y = Concat <axis = 0> (r, c)",
    "read before its batch norm": f"{CONV} n = BatchNormalization(c, {NORM}) y = Sub(n, c)",
    "batch norm on shared weights": f"{CONV} n = BatchNormalization(c, {NORM}) y = Conv {SAME} (n, w, b)",
    "batch norm after an activation": f"{CONV} r = Relu(c) y = BatchNormalization(r, {NORM})",
    "read before its scale": f"{CONV} s = Mul(c, per_channel) y = Sub(s, c)",
    "scale along the width": f"{CONV} y = Mul(c, per_column)",
    "scale on shared weights": f"{LINEAR} s = Mul(c, per_column) y = MatMul(s, m)",
    "scale of a product's batch": f"{LINEAR} y = Mul(c, per_channel)",
    "scale that the weights cannot hold": """e = Mul(x, huge) c = Conv(e, w) s = Mul(c, tiny) t = Mul(s, tiny)
                                             y = Mul(t, huge)""",
    "shift before padding": f"a = Add(x, two) y = Conv {SAME} (a, w)",
    "shift before automatic padding": 'a = Add(x, two) y = Conv <auto_pad = "SAME_UPPER"> (a, w)',
    "shift before a transposed convolution": "a = Add(x, two) y = ConvTranspose(a, wt)",
    "shift that is read twice": "a = Add(x, two) c = Conv(a, pointwise) y = Sub(c, a)",
    "norm over two different axes": SPELT_NORM.replace("[-1]> (q)", "[2]> (q)"),
    "norm of cubes": SPELT_NORM.replace("q = Pow(d, two)", "a = Abs(d) q = Pow(a, three)"),
    "norm that is shifted first": SPELT_NORM.replace("g = Mul", "g = Add").replace("y = Add", "y = Mul"),
    "padding with ones": "p = Pad(x, edges, one) y = Conv(p, w)",
    "padding by reflection": 'p = Pad <mode = "reflect"> (x, edges) y = Conv(p, w)',
    "padding of the batch": "p = Pad(x, images) y = Conv(p, w, b)",
    "gates for each pixel": "g = Sigmoid(x) e = Exp(x) s = Mul(e, g) y = Conv(s, pointwise)",
    "softmax over the queries": f"{SCORES} a = Softmax <axis = 2> (p) y = MatMul(a, x)",
    "attention with a guard that is not zero": GUARDED.replace("zero", "half"),
    "attention with a mild fill": f"{SCORES} s = Where(later, one, p) {ATTEND}",
    "scale that float32 cannot hold": """b2 = Mul(x, huge) p = MatMul(b2, m) q = Mul(p, tiny)
                                         r = Mul(q, tiny) y = Mul(r, huge)""",
    "attention whose heads take turns": f"{HEADS} u = Unsqueeze(h, i1) e = Expand(u, turns) k = Reshape(e, all) {ASK}",
    "attention with a mask across its rows": f"{FOLDED} {UNFOLDED_MASK.replace('unfolded', 'across')} y = MatMul(a, f)",
    "assignment in another order": f"{CORNER} y = ScatterND(x, swapped_box, e)",
    "sum into a box": f'{CORNER} y = ScatterND <reduction = "add"> (x, box, e)',
    "rms norm of another tensor": f"{ROOT} e2 = Exp(x) y = Div(e2, r)",
    "like work with another attribute": "a = Softmax <axis = 1> (x) b2 = Softmax <axis = 2> (x) y = Mul(a, b2)",
    "like work with another constant": "a = Add(x, one) b2 = Add(x, two) y = Mul(a, b2)",
    "attention by logarithms": f"{SCORES} a = LogSoftmax(p) y = MatMul(a, x)",
    "attention scaled by zero": f"{SCORES} s = Mul(p, zero) {ATTEND}",
    "mask that widens the scores": f"{SCORES} s = Add(p, two_masks) {ATTEND}",
    "shares as the second factor": f"{SCORES} a = Softmax(p) y = MatMul(t, a)",
    "bias along the width": f"{CONV} y = Add(c, per_column)",
    "gate from another tensor": f"{CONV} s = Sigmoid(x) y = Mul(c, s)",
    "gate read twice": f"{CONV} s = Sigmoid(c) t = Mul(c, s) y = Concat <axis = 1> (t, s)",
    "gelu with another constant": f"{LINEAR} {GELU.replace('root2', 'three')} y = Identity(z)",
    "residual made later": f"{CONV} d = Conv {SAME} (x, w2) e = Softmax(d) y = Add(c, e)",
    "residual that broadcasts the product": f"g = GlobalAveragePool(x) c = Conv {SAME} (g, w) y = Add(c, x)",
    "residual that is transposed": """s = Slice(x, i0, i6, rest) r = Relu(s)
                                      t = Transpose <perm = [0, 1, 3, 2]> (r) y = Add(r, t)""",
    "one tensor twice in a concat": f"{CONV} y = Concat <axis = 1> (c, x, c)",
    "one tensor in two concats": f"{CONV} j = Concat <axis = 1> (c, x) k = Concat <axis = 1> (x, c) y = Sub(j, k)",
    "reshape of channels-last": f"{CONV} r = Reshape(c, rows) y = Softmax(r)",
}


def devices_for(name):
    """PoCL takes a second for each program, so OpenCL gets a sample unless DLPRIM_TEST_SCALE is over 1."""
    sampled = name in ("residual", "gelu", "attention with a mask", "gates first", "views", "concat in place")
    return ["cpu", "opencl"] if sampled or float(os.environ.get("DLPRIM_TEST_SCALE", "1")) > 1 else ["cpu"]


def model_of(body, outputs="y"):
    return over(X, body, outputs=outputs, **WEIGHTS)


def compare(tool, body, devices, outputs="y"):
    """Returns the most steps that any of the devices took."""
    model = model_of(body, outputs)
    wanted, _ = run(tool, model, {"x": X}, "--device=reference")
    with np.errstate(invalid="ignore"):  # a query that sees no key
        assert_close(wanted, evaluate(model, x=X))
    steps = []
    for device in devices:
        got, report = run(tool, model, {"x": X}, f"--device={device}")
        assert_close(got, wanted)
        steps.append(report["steps"])
    return max(steps)


@pytest.mark.parametrize("name", FUSED)
def test_fused(tool, name):
    most_steps, body = FUSED[name]
    assert compare(tool, body, devices_for(name)) <= most_steps
    if LAST in body:  # a mean would hide misplaced elements
        compare(tool, body, ["cpu"], "z")


@pytest.mark.parametrize("name", TRAPS)
def test_not_fused(tool, name):
    compare(tool, TRAPS[name], devices_for(name))


@pytest.mark.parametrize(
    "casts",
    [
        "s = Cast <to = 1> (p) a = Softmax <axis = -1> (s) h = Cast <to = 10> (a) y = MatMul(h, x)",
        """c = Cast <to = 1> (p) s = Add(c, mask) a = Softmax <axis = -1> (s) v = Cast <to = 1> (x)
           r = MatMul(a, v) y = Cast <to = 10> (r)""",
    ],
)
def test_attention_with_a_wider_softmax(tool, casts):
    model = build(f"(float16[1, 8, 6, 10] x) => (float16[] y) {{ {SCORES} {casts} }}", **WEIGHTS)
    x = X.astype("float16")
    got, report = run(tool, model, {"x": x}, "--device=cpu --profile")
    assert_close(got, evaluate(model, x=x), 5e-3)
    assert {step["operation"] for step in report["profile"]} - {"elementwise"} == {"attention"}


def test_short_pixels_become_planes_beside_planes(tool):
    x = normal(1, 12, 20, 24)
    body = "c = Conv(x, w) d = DepthToSpace <blocksize = 2> (c) r = Reshape(x, wide) y = Sub(r, d)"
    model = over(x, body, w=normal(12, 12, 1, 1), wide=np.array([1, 3, 40, 48]))
    got, report = run(tool, model, {"x": x}, "--device=cpu --profile")
    assert_close(got, evaluate(model, x=x))
    assert [step["operation"] for step in report["profile"]][-2:] == ["copy", "elementwise"]


def test_outputs_that_are_also_read_or_are_the_input(tool):
    compare(tool, f"{CONV} r = Relu(c) y = Concat <axis = 1> (r, c) v = Identity(r)", ["cpu"], "cryvx")


def test_the_reference_device_fuses_nothing(tool):
    model = model_of(f"{CONV} n = BatchNormalization(c, {NORM}) s = Sigmoid(n) y = Mul(n, s)")
    assert run(tool, model, {"x": X}, "--device=reference")[1]["steps"] >= len(model.graph.node)


def test_the_arena_is_reused(tool):
    layers = " ".join(f"t{i + 1} = Softmax(t{i})" for i in range(12))
    x = normal(64, 64)
    _, report = run(tool, build(f"(float[64, 64] t0) => (float[64, 64] t12) {{ {layers} }}"), {"t0": x})
    assert x.nbytes <= report["live_bytes"] <= 2 * x.nbytes
    assert report["arena_bytes"] <= 1.3 * report["live_bytes"]
