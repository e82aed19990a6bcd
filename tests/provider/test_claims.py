"""Which nodes dlprim takes, and that they mean the same to it."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from graphs import assert_close, build, kernel, normal, over
from sessions import WAYS, check, division, open_plain, open_session

X = normal(2, 4)
PASSES_CAPTURES = int(ort.__version__.split(".")[1]) >= 27
ONLY_IN_ORT = "ai.onnx.ml.Binarizer <threshold = 0.5>"


def with_ml(model):
    model.opset_import.append(onnx.helper.make_opsetid("ai.onnx.ml", 1))
    return model


@pytest.mark.parametrize("way", WAYS)
def test_one_node_that_only_onnx_runtime_has(way):
    model = with_ml(over(X, f"a = Exp(x) b = {ONLY_IN_ORT}(a) y = Mul(a, b)"))
    assert check(model, {"x": X}, way) == ([["Exp"], ["Mul"]], ["Binarizer"])


def test_the_log_says_why_a_node_is_left(capfd):
    open_session(with_ml(over(X, f"y = {ONLY_IN_ORT}(x)")), log_level=1)
    assert "is left to ONNX Runtime: not supported: operator ai.onnx.ml.Binarizer" in capfd.readouterr().err


def test_branches_beside_a_foreign_node_share_parts():
    body = f"a = Exp(x) b = {ONLY_IN_ORT}(a) c = Abs(x) d = {ONLY_IN_ORT}(x) e = Sum(b, c, d) y = Neg(e)"
    assert check(with_ml(over(X, body)), {"x": X}) == ([["Abs", "Exp"], ["Neg", "Sum"]], ["Binarizer"] * 2)


def test_a_type_that_dlprim_lacks():
    model = over(X, "a = Floor(x) s = Cast <to = 8> (a) b = Cast <to = 1> (s) y = Exp(b)")
    assert check(model, {"x": X}) == ([["Floor"], ["Exp"]], ["Cast", "Cast"])


def test_a_rank_that_dlprim_lacks():
    model = over(X, "a = Exp(x) y = Unsqueeze(a, axes)", axes=np.arange(7))
    assert check(model, {"x": X}) == ([["Exp"]], ["Unsqueeze"])


def test_operators_can_be_left_out():
    model = over(X, "a = Exp(x) b = Sin(a) c = Sinh(b) y = Abs(c)")
    assert check(model, {"x": X}, leave_out="Abs, Sin") == ([["Exp"], ["Sinh"]], ["Abs", "Sin"])


def test_quantised_weights_go_with_their_layer():
    weights = np.arange(-6, 6, dtype="int8").reshape(4, 3)
    body = "w = DequantizeLinear(q, scale) a = Exp(x) b = Sin(a) y = MatMul(b, w)"
    parts = [["Exp"], ["DequantizeLinear", "MatMul"]]
    assert check(over(X, body, q=weights, scale=0.25), {"x": X}, leave_out="Sin") == (parts, ["Sin"])


@pytest.mark.parametrize("columns", [3, 6])
def test_weights_of_four_bits(columns):
    model = over(X, "w = DequantizeLinear(q, scale) y = MatMul(x, w)", opset=21, scale=0.5)
    values = np.arange(4 * columns) % 16 - 8
    model.graph.initializer.append(onnx.helper.make_tensor("q", onnx.TensorProto.INT4, (4, columns), values))
    assert check(model, {"x": X}) == ([["DequantizeLinear", "MatMul"]], [])


def test_attributes_of_every_type():
    x = normal(3, 1, 4)
    body = """y, z = RNN <hidden_size = 2, direction = "bidirectional", activations = ["LeakyRelu", "Elu"],
                          activation_alpha = [0.3, 0.7], clip = 1.5> (x, w, r)
              n = NonZero(x) s = Shape(n) c = ConstantOfShape <value = float[1] {2.5}> (s)
              t = Transpose <perm = [1, 0]> (c)"""
    parts, left = check(over(x, body, outputs="yzt", w=normal(2, 2, 4), r=normal(2, 2, 2)), {"x": x})
    assert (len(parts), left) == (1, [])


def test_a_weight_that_a_run_overrides():
    model = build("(float[2, 4] x, float[4] w) => (float[2, 4] y) { y = Mul(x, w) }", w=normal(4))
    assert check(model, {"x": X}) == check(model, {"x": X, "w": normal(4, seed=1)}) == ([["Mul"]], [])


@pytest.mark.parametrize("way", WAYS)
def test_a_weight_that_the_session_replaces(way, capfd):
    w, v, new = normal(4, 40), normal(40, 40), normal(4, 40, seed=1)
    model = over(X, "a = MatMul(x, w) b = MatMul(a, v) y = MatMul(b, v)", w=w, v=v)
    replaced = {"w": ort.OrtValue.ortvalue_from_numpy(new)}
    session = open_session(model, way, log_level=1, replaced=replaced)
    assert_close(session.run(None, {"x": X}), [X @ new @ v @ v])
    assert division(session) == ([["MatMul", "MatMul"]], ["MatMul"])
    assert "add_initializer replaces its weight 'w'" in capfd.readouterr().err


@pytest.mark.parametrize("is_inside", [False, True])
def test_a_replaced_weight_that_a_subgraph_reads(is_inside):
    own = "<float[4] w = {1, 2, 3, 4}>" if is_inside else ""
    body = f"""a = Exp(x) total = ReduceSum <keepdims = 0> (a) c = Cast <to = 9> (total)
               y = If (c) <then_branch = yes () => (float[2, 4] t) {own} {{ t = Mul(a, w) }},
                           else_branch = no () => (float[2, 4] e) {{ e = Neg(a) }}>"""
    model = over(X, body) if is_inside else over(X, body, w=normal(4))
    new = normal(4, seed=1)
    replaced = {"w": ort.OrtValue.ortvalue_from_numpy(new)}
    assert_close(open_session(model, replaced=replaced).run(None, {"x": X}), [np.exp(X) * new])


def test_external_weights(tmp_path):
    x = normal(1, 8, 5, 5)
    model = over(x, "y = Conv(x, w)", w=kernel(8, 8))
    wanted = open_plain(model).run(None, {"x": x})
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, size_threshold=0)
    session = open_session(tmp_path / "model.onnx")
    assert_close(session.run(None, {"x": x}), wanted)
    assert division(session) == ([["Conv"]], [])


BRANCH = """If (c) <then_branch = yes () => (float[2, 4] p) {{ p = Mul({0}, w) }},
                    else_branch = no () => (float[2, 4] q) {{ q = Sub({0}, w) }}>"""


@pytest.mark.parametrize("sign", [1, -1])
def test_a_branch_is_taken_whole(sign):
    body = f"a = Exp(x) s = ReduceSum <keepdims = 0> (x) c = Greater(s, zero) y = {BRANCH.format('a')}"
    parts, left = check(over(X, body, w=normal(4), zero=0.0), {"x": sign * X})
    assert (parts, left) == ([["Exp", "Greater", "If", "ReduceSum"]], [])


def test_a_branch_that_alone_reads_an_input():
    model = build(f"(float[2, 4] x, bool c) => (float[2, 4] y) {{ a = {BRANCH.format('x')} y = Exp(a) }}", w=normal(4))
    parts, _ = check(model, {"x": X, "c": np.array(True)})
    assert parts == ([["Exp", "If"]] if PASSES_CAPTURES else [["Exp"]])


def test_a_loop_that_builds_a_sequence():
    body = """a = Abs(x) empty = SequenceEmpty()
              all = Loop (trips, , empty) <body = each (int64 i, bool go, seq(float[2, 4]) old)
                                                    => (bool on, seq(float[2, 4]) new) {
                  on = Identity(go) f = Cast <to = 1> (i) item = Add(a, f) new = SequenceInsert(old, item) }>
              y = ConcatFromSequence <axis = 0> (all)"""
    model = over(X, body, trips=3)
    assert check(model, {"x": X}) == ([["Abs", "ConcatFromSequence", "Loop", "SequenceEmpty"]], [])


def test_a_sequence_never_crosses_between_parts():
    model = over(X, "a = Exp(x) s = SplitToSequence(a) b = SequenceAt(s, one) y = Neg(b)", one=1)
    assert check(model, {"x": X}, leave_out="SequenceAt") == ([["Exp"], ["Neg"]], ["SequenceAt", "SplitToSequence"])
