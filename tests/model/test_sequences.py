"""Sequences and optionals inside a graph, SequenceMap and Scan, against ONNX Runtime."""

import numpy as np
import pytest
from graphs import assert_close, build, normal, run, save
from nodes import run_onnx_runtime

X = normal(3, 4, 2)
WEIGHTS = {"zero": 0, "one": 1, "three": 3, "back": np.int32(-2), "sizes": [1, 0, 3], "yes": True, "no": False}
WEIGHTS |= {"k": normal(2, 2), "v": normal(3, 2), "four": [4], "end": -1, "pair": [1, 2], "half": 0.5}
ROWS = "s = SplitToSequence <axis = 1, keepdims = 0> (x)"
STACK = "y = ConcatFromSequence <axis = -1, new_axis = 1> (t)"
JOIN = "y = ConcatFromSequence <axis = 1> (t)"


def model_of(nodes, opset=18):
    return build(f"(float[3, 4, 2] x) => (float[] y) {{ {nodes} }}", opset, **WEIGHTS)


def loop(start, nodes, kind="seq(float[])"):
    """Three trips, in which `nodes` make b of a."""
    ports = f"(int64 i, bool go, {kind} a) => (bool again, {kind} b)"
    return f"Loop(three, yes, {start}) <body = l {ports} {{ {nodes} again = Identity(go) }}>"


def choose(condition, then, otherwise, kind="float[]"):
    sides = (f"{name}_branch = g () => ({kind} c) {{ {c} }}" for name, c in (("then", then), ("else", otherwise)))
    return f"If({condition}) <{', '.join(sides)}>"


def scan(operands="v, x", settings="scan_input_axes = [1]", nodes="q = MatMul(p, k) n = Add(q, e) r = Mul(n, e)"):
    ports = "(float[3, 2] p, float[3, 2] e) => (float[3, 2] n, float[3, 2] r)"
    return f"Scan({operands}) <num_scan_inputs = 1, {settings}, body = s {ports} {{ {nodes} }}>"


OPTIONAL = "optional(float[])"
EMPTY = "c = Optional <type = float[3, 4, 2]> ()"
GET = "has = OptionalHasElement(o) y = " + choose("has", "c = OptionalGetElement(o)", "c = Neg(x)")
GRAPHS = {
    "stack": f"{ROWS} t = Identity(s) {STACK}",
    "a short last piece": "s = SplitToSequence <axis = -2> (x, three) y = SequenceAt(s, one)",
    "an empty piece": f"s = SplitToSequence <axis = 1> (x, sizes) t = SequenceErase(s, zero) {JOIN}",
    "pieces of rank 0": "f = Reshape(k, four) s = SplitToSequence <keepdims = 0> (f) t = SequenceErase(s) " + STACK,
    "insert and erase": f"{ROWS} u = SequenceInsert(s, v, back) t = SequenceErase(u, one) {STACK}",
    "two edits of one sequence": f"""{ROWS} m = Neg(v) a = SequenceInsert(s, v) b = SequenceInsert(s, m)
        last = SequenceAt(a, end) t = SequenceInsert(b, last, zero) {STACK}""",
    "append after an erase": f"""{ROWS} a = SequenceErase(s) b = SequenceInsert(a, v) last = SequenceAt(s, end)
        t = SequenceInsert(b, last) {STACK}""",
    "a length that decides a shape": f"{ROWS} n = SequenceLength(s) d = Mul(n, pair) y = Expand(half, d)",
    "a position that the device computes": f"""{ROWS} m = ReduceMax <keepdims = 0> (x) c = Greater(m, half)
        at = Cast <to = 7> (c) y = SequenceAt(s, at)""",
    "layers between": f"{ROWS} a = SequenceAt(s, one) m = MatMul(a, k) t = SequenceConstruct(m, v, a, m) {STACK}",
    "grown in a loop": f"{ROWS} e = SequenceEmpty() t = "
    + loop("e", "r = SequenceAt(s, i) m = MatMul(r, k) b = SequenceInsert(a, m, zero)")
    + JOIN,
    "shrunk in a loop": f"{ROWS} t = {loop('s', 'b = SequenceErase(a, back)')} {STACK}",
    "from a branch": f"{ROWS} t = {choose('no', 'c = Identity(s)', 'c = SequenceErase(s)', 'seq(float[])')} {JOIN}",
    "mapped": f"""s = SplitToSequence <axis = 1> (x, sizes) u, t = SequenceMap(s, s, k) <body = m
        (float[] a, float[] b, float[] w) => (int64[] d, float[] c) {{ d = Shape(a) p = MatMul(a, w) c = Mul(p, b) }}>
        {JOIN}""",
    "mapped over nothing": """e = SequenceEmpty() u = SequenceMap(e) <body = m (float[] a) => (float[] c)
        { c = Neg(a) }> t = SequenceInsert(u, x) """
    + JOIN,
    "a loop in a map": f"""{ROWS} t = SequenceMap(s) <body = m (float[] r) => (float[] c)
        {{ c = {loop("r", "b = MatMul(a, k)", "float[]")} }}> {STACK}""",
    "an optional": f"o = {choose('yes', 'c = Optional(x)', EMPTY, OPTIONAL)} {GET}",
    "an empty optional": f"o = {choose('no', 'c = Optional(x)', EMPTY, OPTIONAL)} {GET}",
    "an optional sequence": f"{ROWS} o = Optional(s) t = OptionalGetElement(o) {STACK}",
    "a scan's state": f"y, z = {scan()}",
    "a scan backwards": f"z, y = {scan(settings='scan_input_axes = [-2], scan_input_directions = [1]')}",
    "a scan's output axis": "z, y = "
    + scan(settings="scan_input_axes = [1], scan_output_axes = [-1], scan_output_directions = [1]"),
    "a scan of two with no state": """y = Scan(x, v) <num_scan_inputs = 2, scan_input_axes = [2, 1],
        scan_input_directions = [0, 1], scan_output_axes = [1], body = s (float[3, 4] a, float[3] b) => (float[4] c)
        { c = MatMul(b, a) }>""",
    "a scan of scalars": """f = Reshape(k, four) z, y = Scan(half, f) <num_scan_inputs = 1,
        body = s (float p, float e) => (float n, float r) { n = Add(p, e) r = Identity(p) }>""",
    "a branch in a loop in a scan": "z, y = "
    + scan(
        nodes="r = Tanh(p) n = "
        + loop("p", "odd = Equal(i, one) b = " + choose("odd", "c = Mul(a, e)", "c = Add(a, r)"), "float[]")
    ),
    "a scan in a loop": "y = " + loop("v", "b, z = " + scan("a, x"), "float[]"),
}


@pytest.mark.parametrize("nodes", GRAPHS.values(), ids=GRAPHS)
def test_a_graph(tool, nodes):
    model = model_of(nodes)
    wanted = run_onnx_runtime(model, {"x": X})
    assert_close(run(tool, model, {"x": X}, "--repeat=2")[0], wanted)
    assert_close(run(tool, model, {"x": X}, "--precision=fp16")[0], wanted, 2e-2)


@pytest.mark.parametrize("name", ["grown in a loop", "mapped", "a scan's output axis"])
def test_a_graph_on_opencl(tool, name):
    model = model_of(GRAPHS[name])
    assert_close(run(tool, model, {"x": X}, "--device=opencl")[0], run_onnx_runtime(model, {"x": X}))


def test_the_first_scan_has_a_batch(tool):
    model = model_of(
        """z, y = Scan("", v, x) <num_scan_inputs = 1, directions = [1],
        body = s (float[2] p, float[2] e) => (float[2] n, float[2] r) { n = Add(p, e) r = Identity(n) }>""",
        8,
    )
    assert_close(run(tool, model, {"x": X})[0], [WEIGHTS["v"][:, None] + X[:, ::-1].cumsum(1)])


def test_a_scan_of_no_rows_keeps_its_state(tool):
    settings = "scan_input_axes = [1], scan_output_axes = [2]"
    model = build(f"(float[3, 0, 2] x) => (float[] y, float[] z) {{ y, z = {scan(settings=settings)} }}", **WEIGHTS)
    assert_close(run(tool, model, {"x": X[:, :0]})[0], [WEIGHTS["v"], normal(3, 2, 0)])


REFUSED = {
    "a position past the end": ("s = SequenceConstruct(x) y = SequenceAt(s, one)", "position 1", "sequence of 1"),
    "a position before the start": (f"s = SequenceConstruct(x) t = SequenceInsert(s, x, back) {JOIN}", "position -2"),
    "an erase of nothing": (f"s = SequenceEmpty() t = SequenceErase(s) {JOIN}", "sequence of 0"),
    "a position of floats": (f"{ROWS} y = SequenceAt(s, half)", "must be integers"),
    "two positions": (f"{ROWS} y = SequenceAt(s, pair)", "one number"),
    "two types": (f"t = SequenceConstruct(x, one) {JOIN}", "float32", "int64"),
    "a sequence in a sequence": (f"{ROWS} t = SequenceInsert(s, s) {JOIN}", "SequenceInsert", "a sequence"),
    "a tensor for a sequence": ("y = SequenceAt(x, zero)", "SequenceAt", "a sequence"),
    "a sequence for a tensor": (f"{ROWS} y = Relu(s)", "a sequence"),
    "a sequence for a shape": (f"{ROWS} y = Reshape(x, s)", "a sequence"),
    "a sequence to measure": (f"{ROWS} y = Shape(s)", "a sequence"),
    "a sequence as the result": (f"{ROWS} y = Identity(s)", "a sequence"),
    "a sequence to scan": (f"{ROWS} z, y = {scan('v, s')}", "Scan", "a sequence"),
    "sizes that fall short": (f"t = SplitToSequence <axis = 1> (x, pair) {JOIN}", "add up to 4"),
    "a size of 0": (f"t = SplitToSequence(x, zero) {JOIN}", "add up to 3"),
    "a split of a scalar": (f"t = SplitToSequence(half) {JOIN}", "rank 0"),
    "a join of nothing": (f"t = SequenceEmpty() {JOIN}", "not empty"),
    "a join of two shapes": (f"t = SequenceConstruct(v, k) {STACK}", "ConcatFromSequence", "(2,2,1)"),
    "a join along no axis": (f"{ROWS} y = ConcatFromSequence <axis = 2> (s)", "axis 2"),
    "two lengths to map": (
        f"{ROWS} u = SequenceErase(s) t = SequenceMap(s, u) <body = m (a, b) => (c) {{ c = Add(a, b) }}> {JOIN}",
        "4 and 3",
    ),
    "an optional with no value": (f"{EMPTY} y = OptionalGetElement(c)", "no value"),
    "nothing for a tensor": (f"{EMPTY} y = Add(x, c)", "optional"),
    "a scan along no axis": (f"z, y = {scan(settings='scan_input_axes = [3]')}", "axis 3"),
    "an axis too many": (f"z, y = {scan(settings='scan_input_axes = [1, 1]')}", "scan_input_axes has 2"),
    "no such direction": (f"z, y = {scan(settings='scan_output_directions = [-1]')}", "scan_output_directions"),
    "scans of two lengths": (
        "y = Scan(x, k) <num_scan_inputs = 2, body = s (a, b) => (c) { c = Add(a, b) }>",
        "3 and 2 rows",
    ),
    "too many to scan": ("y = Scan(x) <num_scan_inputs = 2, body = s (a) => (c) { c = Neg(a) }>", "num_scan_inputs"),
}


@pytest.mark.parametrize("case", REFUSED.values(), ids=REFUSED)
def test_refusals_name_the_cause(tool, case):
    save(model_of(case[0]))
    np.save("x.npy", X)
    tool.refuses("run model.onnx -i x.npy -o out", *case[1:])
