"""Models that are unsupported or damaged are refused at load, with one clear message. info describes the former."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from graphs import build, run, save
from onnx import TensorProto, helper

PORTS = "(float[2] x) => (float[2] y)"
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 46807446\n"


def refuses(tool, model, *words):
    save(model)
    tool.refuses("info model.onnx", "model.onnx", *words)


def cannot_run(tool, model, *words):
    """The causes that make run refuse the model are those that info lists."""
    save(model)
    tool.refuses("run model.onnx", "model.onnx", "not supported", *words)
    reasons = " ".join(place["reason"] for place in tool.report("info model.onnx")["unsupported"])
    assert [word for word in words if word not in reasons] == []


def test_everything_unsupported_is_listed_at_once(tool):
    body = """{
        a = StringNormalizer(x)
        b = com.example.Magic(a, words)
        c = Relu <slope = 2> (b)
        d = StringNormalizer(c)
        e = Pad <mode = "mirror"> (d, pads)
        y = ai.onnx.preview.training.Adam(e)
    }"""
    model = build(PORTS + body, pads=[0, 0], words=np.array(["a"], object))
    operators = "StringNormalizer", "com.example.Magic", "training.Adam"
    cannot_run(tool, model, *operators, "slope of Relu", "mode = mirror", "string")
    assert tool.run("run model.onnx", 1).stderr.count("StringNormalizer") == 1


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ("Add <colour = 1> (x, x)", ["colour", "Add"]),
        ('Softmax <axis = "last"> (x)', ["axis", "Softmax"]),
        ("BatchNormalization <training_mode = 1> (x, x, x, x, x)", ["training_mode"]),
        ('Gelu <approximate = "sigmoid"> (x)', ["approximate", "sigmoid"]),
        ("Cast <to = 14> (x)", ["type 14"]),
    ],
)
def test_an_attribute_is_never_ignored(tool, node, words):
    cannot_run(tool, build(f"{PORTS} {{ y = {node} }}", 20), *words)


def test_an_attribute_that_is_given_twice(tool):
    refuses(tool, build(PORTS + "{ y = LeakyRelu <alpha = 0.1, alpha = 0.2> (x) }"), "alpha", "twice")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("a = Relu(y) y = Add(a, x)", ["cycle"]),
        ("y = Add(y, x)", ["cycle"]),
        ("y = Add(x, ghost)", ["'ghost'", "missing"]),
        ("z = Relu(x)", ["'y'", "missing"]),
        ("y = Relu(x) y = Neg(x)", ["'y'", "twice"]),
        ("y = Add(x)", ["Add", "1 input"]),
        ("y = Relu(x, x)", ["Relu", "2 inputs"]),
    ],
)
def test_broken_links(tool, body, words):
    refuses(tool, build(f"{PORTS} {{ {body} }}"), *words)


def test_a_future_opset(tool):
    cannot_run(tool, build(PORTS + "{ y = Relu(x) }", 999), "opset 999")


def test_ports_that_are_not_tensors_or_have_too_many_axes(tool):
    cannot_run(
        tool, build("(seq(float[2]) x) => (float[1,1,1,1,1,1,1,1,1] y) { y = Identity(x) }"), "'x'", "'y'", "rank 9"
    )


@pytest.mark.parametrize(
    "fields",
    [
        {"dims": [2], "raw_data": bytes(7)},
        {"dims": [2], "raw_data": bytes(12)},
        {"dims": [2], "float_data": [1]},
        {"dims": [2], "int32_data": [1, 2]},
        {"dims": [2]},
        {"dims": [-2], "raw_data": bytes(8)},
        {"dims": [1 << 40], "raw_data": bytes(8)},
        {"dims": [1 << 62, 4], "raw_data": b""},
    ],
)
def test_weights_that_do_not_fit_their_shape(tool, fields):
    model = build(PORTS + "{ y = Add(x, weight) }")
    model.graph.initializer.append(TensorProto(name="weight", data_type=TensorProto.FLOAT, **fields))
    refuses(tool, model, "'weight'")


def test_a_weight_with_too_many_axes(tool):
    cannot_run(tool, build(PORTS + "{ y = Add(x, weight) }", weight=np.ones([1] * 9, "float32")), "'weight'", "rank 9")


@pytest.mark.parametrize("share", [0.01, 0.5, 0.99])
def test_a_truncated_file(tool, share):
    whole = (Path(__file__).parents[2] / "model/files/convnet.onnx").read_bytes()
    Path("model.onnx").write_bytes(whole[: int(share * len(whole))])
    tool.refuses("info model.onnx", "cut short")


@pytest.mark.parametrize(
    ("contents", "cause"),
    [("", "empty"), ("<html>Not found</html>", "not an ONNX model"), (LFS_POINTER, "Git LFS pointer")],
)
def test_other_files(tool, contents, cause):
    Path("model.onnx").write_text(contents)
    tool.refuses("run model.onnx -o out", "model.onnx", cause)


def test_a_missing_file_and_a_folder(tool):
    tool.refuses("info none.onnx", "none.onnx", "No such file")
    Path("folder.onnx").mkdir()
    tool.refuses("info folder.onnx", "folder.onnx", "not a regular file")


def field_header(number, length):
    """Of a length-delimited protobuf field."""
    header = bytearray([number << 3 | 2])
    while length >= 0x80:
        header.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*header, length])


def nest(layers):
    """Each layer, innermost first, is (the bytes of earlier fields, the number of the field that holds the rest)."""
    parts, length = [], 0
    for before, number in layers:
        parts.append(before + field_header(number, length))
        length += len(parts[-1])
    return b"".join(reversed(parts))


DEPTH = 50_000  # far past what a recursive parser's stack holds, so protobuf's own writer cannot make these


def test_deeply_nested_graphs(tool):
    branch = onnx.AttributeProto(name="then_branch", type=onnx.AttributeProto.GRAPH).SerializeToString()
    node = onnx.NodeProto(op_type="If", input=["x"], output=["z"]).SerializeToString()
    start = build(PORTS + "{ y = Relu(x) }")
    graph = start.graph.SerializeToString()
    start.ClearField("graph")
    level = [(branch, 6), (node, 5), (graph, 1)]
    Path("model.onnx").write_bytes(nest([*level * DEPTH, (start.SerializeToString(), 7)]))
    tool.refuses("info model.onnx", "nested more than 32 deep")


def test_deeply_nested_types(tool):
    start = build(PORTS + "{ y = Relu(x) }")
    graph = start.graph.SerializeToString()
    start.ClearField("graph")
    port = onnx.ValueInfoProto(name="deep").SerializeToString()
    sequences = [(b"", 1), (b"", 4)] * DEPTH
    Path("model.onnx").write_bytes(nest([*sequences, (port, 2), (graph, 11), (start.SerializeToString(), 7)]))
    tool.refuses("run model.onnx", "'deep'", "tensor")
    assert tool.report("info model.onnx")["inputs"][1]["dtype"] == "sequence"


def test_a_long_chain_in_reverse_order_is_no_nesting(tool):
    length = 20_001
    model = build(PORTS + "{ y = Identity(last) }")
    names = ["x", *map(str, range(1, length)), "last"]
    model.graph.node.extend(helper.make_node("Neg", [names[i]], [names[i + 1]]) for i in reversed(range(length)))
    (y,), _ = run(tool, model, {"x": np.float32([1, -2])})
    assert y.tolist() == [-1, 2]


@pytest.mark.parametrize(
    ("x", "shown"),
    [(np.zeros((2, 4), "float32"), "(2,4)"), (np.zeros(3, "float32"), "(3)"), (np.zeros((2, 3)), "float64")],
)
def test_a_wrong_input_shows_what_was_expected(tool, x, shown):
    save(build("(float[batch, 3] x) => (float[batch, 3] y) { y = Relu(x) }"))
    np.save("x.npy", x)
    tool.refuses("run model.onnx -i x.npy -o out", "input 'x'", shown, "float32(batch,3)")


def test_shapes_that_disagree_inside_name_the_node(tool):
    save(build("(float[n] x) => (float[n] y) { [the_sum] y = Add(x, w) }", w=[1.0, 2.0, 3.0]))
    np.save("x.npy", np.zeros(2, "float32"))
    tool.refuses("run model.onnx -i x.npy -o out", "Add the_sum", "(2)", "(3)")


def test_a_constant_too_large_for_memory(tool):
    save(build("() => (float[?, ?] y) { y = ConstantOfShape(shape) }", shape=[1 << 25, 1 << 25]))
    tool.refuses("run model.onnx -o out", "bytes")
