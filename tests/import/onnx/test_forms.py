"""The less usual ways in which a file can say what a model is."""

import numpy as np
import onnx
import pytest
from graphs import assert_close, build, over, run, save
from onnx import TensorProto, helper, numpy_helper

X = np.float32([-2, 1, 3])


def with_functions(body, *functions):
    head = '<ir_version: 8, opset_import: ["": 17, "own": 1]>'
    each = '<domain: "own", opset_import: ["": 17, "own": 1]>'
    definitions = " ".join(f"{each} {function}" for function in functions)
    return onnx.parser.parse_model(f"{head} g (float[3] x) => (float[3] y) {{ {body} }} {definitions}")


def test_each_call_of_a_function_has_its_own_values_and_attributes(tool):
    model = with_functions(
        "t = own.Outer <slope = 0.5> (x) u = own.Inner(x) y = Add(t, u)",
        "Outer <slope> (x) => (y) { t = own.Inner <leak: float = @slope> (x) y = Mul(t, x) }",
        "Inner <leak: float = 0.25> (a) => (y) { t = LeakyRelu <alpha: float = @leak> (a) y = Neg(t) }",
    )
    assert_close(run(tool, model, {"x": X})[0], [np.float32([-1.5, -2, -12])])


def test_a_function_that_calls_itself_is_refused(tool):
    save(with_functions("y = own.F(x)", "F (x) => (y) { y = own.F(x) }"))
    tool.refuses("info model.onnx", "calls itself")


def test_functions_that_multiply_at_each_level_are_refused_at_once(tool):
    levels = [f"F{i} (x) => (y) {{ {f't = own.F{i + 1}(x) ' * 7} y = Neg(t) }}" for i in range(12)]
    save(with_functions("y = own.F0(x)", *levels, "F12 (x) => (y) { y = Neg(x) }"))
    tool.refuses("info model.onnx", "functions expand to more than")


def sparse(indices):
    values = numpy_helper.from_array(np.float32([5, 7]), "w")
    return helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), [2, 3])


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
@pytest.mark.parametrize("place", ["initializer", "node"])
def test_sparse_constants(tool, place, indices):
    model = over(X, "y = Add(x, w)")
    if place == "node":
        model.graph.node.insert(0, helper.make_node("Constant", [], ["w"], sparse_value=sparse(indices)))
    else:
        model.graph.sparse_initializer.append(sparse(indices))
    assert_close(run(tool, model, {"x": X})[0], [X + np.float32([[0, 5, 0], [0, 0, 7]])])


@pytest.mark.parametrize("indices", [[1, 6], [-1, 2], [[0, 3], [1, 0]], [1]])
def test_sparse_indices_must_fit(tool, indices):
    model = over(X, "y = Add(x, w)")
    model.graph.sparse_initializer.append(sparse(indices))
    save(model)
    tool.refuses("info model.onnx", "sparse")


def test_what_nothing_needs_may_be_unsupported(tool):
    model = over(
        X, "a = com.example.Magic(x, words) b = Relu <slope = 2> (a) y = Neg(x)", words=np.array(["a"], object)
    )
    assert_close(run(tool, model, {"x": X})[0], [-X])


def test_an_output_may_have_only_a_name(tool):
    model = over(X, "y = Greater(x, one)", one=1.0)
    model.graph.output[0].ClearField("type")
    np.testing.assert_array_equal(run(tool, model, {"x": X})[0][0], X > 1, strict=True)


def test_an_input_overrides_its_default(tool):
    model = over(X, "d = Neg(w) y = Mul(x, d)", w=np.float32([1, 2, 3]))
    model.graph.input.append(helper.make_tensor_value_info("w", TensorProto.FLOAT, [3]))
    assert_close(run(tool, model, {"x": X})[0], [np.float32([2, -2, -9])])
    assert_close(run(tool, model, {"x": X, "w": X})[0], [-X * X])


def test_a_huge_constant_is_never_made_for_a_corner_of_it(tool):
    body = "c = ConstantOfShape <value = float[1] {2}> (huge) s = Slice(c, start, end) y = Mul(x, s)"
    model = over(X, body, huge=[2**20, 2**20], start=[0, 0], end=[1, 3])
    assert_close(run(tool, model, {"x": X})[0], [2 * X[None]])


def test_what_is_too_large_to_fold_counts_in_the_budget(tool):
    save(build("(float[1] x) => (float[] y) { r = Range(a, b, c) s = Sin(r) y = Mul(x, s) }", a=0.0, b=1e9, c=1.0))
    np.save("x.npy", X[:1])
    tool.refuses("run model.onnx -i x.npy --max-memory=64M", "budget", "too small")
