"""A model's names are any bytes: they reach neither a path nor a terminal as they are."""

from pathlib import Path

import numpy as np
from graphs import build, run, save

HOSTILE = 'a"\\\x1b[2J\n\u009bé'


def named(inputs, output):
    model = build("(float[n] a, float[n] b) => (float[n] y) { y = Sub(a, b) }")
    for port, name in zip([*model.graph.input, *model.graph.output], [*inputs, output], strict=True):
        port.name = name
    model.graph.node[0].input[:] = inputs
    model.graph.node[0].output[:] = [output]
    return model


def test_names_with_equals_signs_and_slashes(tool):
    inputs = {"a/b=c": np.float32([5]), "a/b": np.float32([2])}
    (y,), _ = run(tool, named(["a/b", "a/b=c"], "../y"), inputs)
    assert y.tolist() == [-3]
    assert sorted(map(str, Path().rglob("*.*"))) == ["input_0.npy", "input_1.npy", "model.onnx", "out/output_0.npy"]


def test_control_characters(tool):
    model = named([HOSTILE, "b"], HOSTILE + "y")
    model.producer_name = model.graph.node[0].name = HOSTILE
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = HOSTILE
    save(model)
    np.save("x.npy", np.float32([1]))
    assert tool.report("info model.onnx")["inputs"][0] == {"name": HOSTILE, "dtype": "float32", "shape": [HOSTILE]}
    assert tool.report("run model.onnx -i x.npy -i x.npy")["outputs"][0]["name"] == HOSTILE + "y"

    info = tool.run("info model.onnx").stdout
    assert 'a"\\\\x1b[2J\\x0a\\xc2\\x9bé: float32' in info
    profile = tool.run("run model.onnx -i x.npy -i x.npy --profile").stdout
    assert (info + profile).replace("\n", "").isprintable()
    tool.refuses("run model.onnx -i b=x.npy", "\\x1b[2J\\x0a")


def test_a_name_that_is_not_utf8(tool):
    Path("model.onnx").write_bytes(named(["QQ", "b"], "y").SerializeToString().replace(b"QQ", b"\xff\x9b"))
    assert tool.report("info model.onnx")["inputs"][0]["name"] == "\xff\x9b"
    assert "\\xff\\x9b" in tool.run("info model.onnx").stdout
