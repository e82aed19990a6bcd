"""If, Loop and NonZero. The wanted values are NumPy's, since the onnx package's evaluator has gaps in its Loop."""

import numpy as np
import pytest
from graphs import assert_close, build, evaluate, kernel, normal, run, save

X = normal(2, 3)
DEVICES = pytest.mark.parametrize("device", ["--device=reference", "--device=cpu", "--device=opencl"])


def branches(then, otherwise, outputs="float[] b"):
    return f"<then_branch = t () => ({outputs}) {{ {then} }}, else_branch = e () => ({outputs}) {{ {otherwise} }}>"


def body(nodes, carried="float[] v", outputs="float[] w"):
    return f"<body = b (int64 i, bool go, {carried}) => (bool again, {outputs}) {{ {nodes} }}>"


def with_x(nodes, inputs="", outputs="float[] y", **weights):
    return build(f"(float[2, 3] x{inputs}) => ({outputs}) {{ {nodes} }}", **weights)


@DEVICES
@pytest.mark.parametrize("sign", [1, -1])
def test_a_condition_that_the_device_computes(tool, device, sign):
    x = sign * abs(X)
    choice = branches("b = Mul(r, gain)", "b = Transpose(x)")
    nodes = f"r = Relu(x) s = ReduceSum <keepdims = 0> (x) c = Greater(s, zero) z = If(c) {choice} y = Add(z, one)"
    outputs, _ = run(tool, with_x(nodes, gain=[1.0, 2.0, 3.0], zero=0.0, one=1.0), {"x": x}, device)
    assert_close(outputs, [1 + (x * np.float32([1, 2, 3]) if sign > 0 else x.T)])


def test_a_branch_that_is_not_taken_need_not_fit_the_shapes(tool):
    choice = branches("b = Squeeze(x, zero)", "b = Neg(x)")
    model = with_x(f"s = Shape <end = 1> (x) c = Equal(s, one) y = If(c) {choice}", zero=[0], one=[1])
    assert_close(run(tool, model, {"x": X})[0], [-X])


def test_a_branch_may_give_a_weight_an_outer_value_or_one_value_twice(tool):
    choice = branches("a = Identity(x) b = Identity(w) c = Identity(a)", "a = Neg(x) b = Neg(w) c = Neg(x)", "a, b, c")
    model = with_x(f"p, q, r = If(flag) {choice}", ", bool flag", "float[] p, float[] q, float[] r", w=normal(40, 40))
    for flag, sign in (True, 1), (False, -1):
        outputs, _ = run(tool, model, {"x": X, "flag": np.array(flag)})
        assert_close(outputs, [sign * X, sign * normal(40, 40), sign * X])


@DEVICES
@pytest.mark.parametrize("trips", [0, 1, 5])
def test_a_loop_carries_values_and_stacks_rows(tool, device, trips):
    steps = "f = Cast <to = 1> (i) w = Add(v, f) row = ReduceMax <axes = [0], keepdims = 0> (w) again = Identity(go)"
    loop = body(steps, outputs="float[] w, float[3] row")
    model = with_x(f'y, rows = Loop(trips, "", x) {loop}', ", int64 trips", "float[] y, float[] rows")
    values = [X + np.float32(trip * (trip - 1) / 2) for trip in range(trips + 1)]
    outputs, _ = run(tool, model, {"x": X, "trips": np.array(trips)}, device)
    assert_close(outputs, [values[-1], np.float32([value.max(0) for value in values[1:]]).reshape(trips, 3)])


@pytest.mark.parametrize(("starts", "rows"), [(True, 16), (False, 2)])
def test_a_carried_value_may_grow_until_a_condition_ends_the_loop(tool, starts, rows):
    loop = body("w = Concat <axis = 0> (v, v) n = Size(w) again = Less(n, most)")
    model = with_x(f'y = Loop("", starts, x) {loop}', ", bool starts", most=40)
    assert_close(run(tool, model, {"x": X, "starts": np.array(starts)})[0], [np.tile(X, (rows // 2, 1))])


def test_carried_values_may_swap(tool):
    loop = body("p = Identity(b) q = Add(a, b) again = Identity(go)", "float[] a, float[] b", "float[] p, float[] q")
    model = with_x(f"y, z = Loop(six, yes, x, x) {loop}", outputs="float[] y, float[] z", six=6, yes=True)
    assert_close(run(tool, model, {"x": X})[0], [13 * X, 21 * X])


@DEVICES
def test_nested_graphs_read_every_scope_around_them(tool, device):
    choice = branches("b = Add(u, outer)", "b = Sub(u, x)")
    inner = f"""<body = n (int64 j, bool on, float[] u) => (bool more, float[] t) {{
        same = Equal(i, j) t = If(same) {choice} more = Identity(on) }}>"""
    loop = body(f"w = Loop(three, go, v) {inner} again = Identity(go)")
    model = with_x(f"outer = Exp(x) y = Loop(two, yes, x) {loop}", two=2, three=3, yes=True)
    assert_close(run(tool, model, {"x": X}, device)[0], [X + 2 * np.exp(X) - 4 * X])


@pytest.mark.parametrize(("options", "tolerance"), [("", 1e-4), ("--precision=fp16", 2e-2)])
def test_layers_in_a_loop_use_the_outer_weights(tool, options, tolerance):
    x, layer = normal(1, 8, 6, 6), "c = Conv <pads = [1, 1, 1, 1]> ({}, k) {} = Tanh(c)"
    loop = body(layer.format("v", "w") + " again = Identity(go)")
    model = build(
        f"(float[1, 8, 6, 6] x) => (float[] y) {{ y = Loop(n, yes, x) {loop} }}", n=3, yes=True, k=kernel(8, 8)
    )
    once, wanted = build(f"(float[] x) => (float[] y) {{ {layer.format('x', 'y')} }}", k=kernel(8, 8)), x
    for _ in range(3):
        (wanted,) = evaluate(once, x=wanted)
    assert_close(run(tool, model, {"x": x}, options)[0], [wanted], tolerance)


THROUGH = {
    "a branch": f"z = If(yes) {branches('b = Identity(a)', 'b = Abs(a)')}",
    "a loop": f"z = Loop(two, yes, a) {body('w = Identity(v) again = Identity(go)')}",
}


@pytest.mark.parametrize("nodes", THROUGH.values(), ids=THROUGH)
@pytest.mark.parametrize("size", [1e-8, 3e6])
def test_float16_keeps_the_range_of_a_logarithm_beyond(tool, nodes, size):
    x, weights = np.full((2, 3), size, "float32"), np.full((3, 16), 0.1, "float32")
    model = with_x(f"a = MatMul(x, k) {nodes} y = Log(z)", k=weights, yes=True, two=2)
    assert_close(run(tool, model, {"x": x}, "--precision=fp16")[0], [np.log(x @ weights)], 1e-3)


@DEVICES
@pytest.mark.parametrize("dtype", ["float32", "bool", "int64"])
@pytest.mark.parametrize("shape", [(0,), (7,), (3, 0, 2), (5, 40, 33)])
def test_nonzero(tool, device, dtype, shape):
    x = np.maximum(2 * normal(*shape), 0).astype(dtype)
    model = build(f"({dtype.removesuffix('32')}{list(shape)} x) => (int64[] y) {{ y = NonZero(x) }}")
    assert_close(run(tool, model, {"x": x}, device)[0], [np.array(np.nonzero(x))], 0)


def test_nonzero_counts_nan_and_not_a_negative_zero(tool):
    x = np.float32([[np.nan, -0.0, 1e-30], [0, -np.inf, 0]])
    assert_close(run(tool, with_x("y = NonZero(x)", outputs="int64[] y"), {"x": x})[0], [np.array(np.nonzero(x))], 0)


def test_a_shape_that_the_device_computes(tool):
    nodes = "m = ArgMax <axis = 1, keepdims = 0> (x) s = Add(m, two) y = ConstantOfShape(s)"
    assert_close(run(tool, with_x(nodes, two=2), {"x": X})[0], [np.zeros(X.argmax(1) + 2, "float32")])


GROWS = "w = Concat <axis = 0> (v, v) again = Identity(go) row = Identity(w)"
REFUSED = {
    "a condition of many": (
        f"c = Greater(x, x) y = If(c) {branches('b = Neg(x)', 'b = Neg(x)')}",
        "condition",
        "(2,3)",
    ),
    "a condition of floats": (f"s = ReduceSum(x) y = If(s) {branches('b = Neg(x)', 'b = Neg(x)')}", "float32"),
    "no else": ("y = If(yes) <then_branch = t () => (b) { b = Neg(x) }>", "else_branch"),
    "too few results": (f"y, z = If(yes) {branches('b = Neg(x)', 'b = Neg(x)')}", "If", "output"),
    "an unknown name": (f"y = If(yes) {branches('b = Neg(ghost)', 'b = Neg(x)')}", "'ghost'"),
    "a name from the other branch": (f"y = If(yes) {branches('a = Neg(x) b = Neg(a)', 'b = Neg(a)')}", "'a'"),
    "a cycle through a branch": (f"y = If(yes) {branches('b = Neg(y)', 'b = Neg(x)')}", "cycle"),
    "an operator inside": (f"y = If(yes) {branches('b = Neg(x)', 'b = Unheard(x)')}", "Unheard"),
    "a fault inside": (f"y = If(yes) {branches('b = Reshape(x, five)', 'b = Neg(x)')}", "If", "Reshape"),
    "too few carried": (f"y = Loop(three, yes, x, x) {body('w = Neg(v) again = Identity(go)')}", "Loop", "carries 2"),
    "no trip, and no type": (f"z, y = Loop(three, no, x) {body(GROWS, outputs='w, row')}", "no trip", "'row'"),
    "rows that differ": (f"z, y = Loop(three, yes, x) {body(GROWS, outputs='w, row')}", "'row'", "trip 1"),
}


@pytest.mark.parametrize("case", REFUSED.values(), ids=REFUSED)
def test_refusals_name_the_cause(tool, case):
    save(with_x(case[0], yes=True, no=False, three=3, five=[5]))
    np.save("x.npy", X)
    tool.refuses("run model.onnx -i x.npy -o out", *case[1:])


def test_a_model_of_several_segments_is_not_cut_into_pieces(tool):
    save(with_x(f"y = If(flag) {branches('b = Neg(x)', 'b = Abs(x)')}", flag=True))
    np.save("x.npy", X)
    tool.refuses("run model.onnx -i x.npy -o out --device=cpu,reference", "If")
    assert tool.report("run model.onnx -i x.npy -o out --max-memory=1M")["pieces"] == 1
    np.testing.assert_array_equal(np.load("out/output_0.npy"), -X)
