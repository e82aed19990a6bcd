"""info on models that cannot be run."""

import numpy as np
import onnx
import pytest
from graphs import build, save
from onnx import TensorProto, helper

PORTS = "(float[2] x) => (float[2] y)"


def described(tool, model):
    save(model)
    return tool.report("info model.onnx"), tool.run("info model.onnx").stdout


def places(report):
    return [{key: value for key, value in place.items() if value is not None} for place in report["unsupported"]]


def test_an_operator_deep_in_subgraphs(tool):
    text = """(float[2] x, int64 trips, bool flag) => (float[2] y) {
        [bend] bent = Relu <slope = 2> (x)
        [repeat] y = Loop(trips, flag, bent) <body = inner (int64 i, bool go, float[2] a) => (bool on, float[2] b) {
            on = Identity(go)
            [check] b = If(go) <
                then_branch = yes () => (float[2] c) { [spell] c = com.example.Magic(a, w) },
                else_branch = no () => (float[2] d) { d = Neg(a) }>
        }>
    }"""
    model = build(text, w=np.ones((3, 5), "float16"))
    model.opset_import.append(helper.make_opsetid("com.example", 7))
    report, shown = described(tool, model)
    inside = "then_branch of If check, in body of Loop repeat"
    assert places(report) == [
        {"reason": "attribute slope of Relu", "operator": "Relu", "domain": "ai.onnx", "version": 17}
        | {"attribute": "slope", "node": "bend"},
        {"reason": "operator com.example.Magic", "operator": "Magic", "domain": "com.example", "version": 7}
        | {"node": "spell", "subgraph": inside},
    ]
    assert report["operators"] == dict.fromkeys(["Identity", "If", "Loop", "Neg", "Relu", "com.example.Magic"], 1)
    assert report["weights"] == {"tensors": 1, "elements": 15, "bytes": 30}
    assert [port["name"] for port in report["inputs"]] == ["x", "trips", "flag"]
    assert "not supported" in report["no_plan_reason"]
    assert f"  operator com.example.Magic\n    node 'spell' (Magic of com.example, version 7) in {inside}\n" in shown
    assert "y: float32 (2)" in shown


def test_a_model_that_runs_lists_nothing(tool):
    report, shown = described(tool, build(PORTS + "{ y = Add(x, w) unused = com.example.Magic(x) }", w=[1.0, 2.0]))
    assert (report["unsupported"], report["no_plan_reason"]) == ([], None)
    assert report["weights"] == {"tensors": 1, "elements": 2, "bytes": 8}
    assert "Not supported" not in shown


def test_ports_and_weights_of_other_types(tool):
    text = """(string[n] words, seq(float[2]) list) => (map(int64, float) y) {
        [word] c = Constant <value = string[1] {"a"}> ()
        y = ai.onnx.ml.ZipMap(words, list, c, w)
    }"""
    model = build(text, w=np.ones(3, "complex64"))
    report, shown = described(tool, model)
    assert [port["dtype"] for port in report["inputs"] + report["outputs"]] == ["string", "sequence", "map"]
    assert [place.get("tensor") or place["node"] for place in places(report)] == [
        *("words", "list", "y", "w"),
        *("word", "y"),
    ]
    assert report["weights"] == {"tensors": 2, "elements": 4, "bytes": 24}
    assert "  words: string (n)\n  list: sequence\n" in shown


def test_weights_of_under_a_byte(tool):
    model = build(PORTS + "{ y = com.example.Magic(x, w) }")
    model.graph.initializer.append(TensorProto(name="w", data_type=TensorProto.INT4, dims=[5], raw_data=bytes(3)))
    assert described(tool, model)[0]["weights"] == {"tensors": 1, "elements": 5, "bytes": 3}


def test_a_model_without_onnxs_own_opset(tool):
    model = build(PORTS + "{ y = ai.onnx.ml.Scaler(x) }")
    model.opset_import[0].CopyFrom(helper.make_opsetid("ai.onnx.ml", 3))
    report, shown = described(tool, model)
    assert (report["opset"], report["unsupported"][0]["version"]) == (0, 3)
    assert shown.startswith("Without ONNX's own opset")


def test_a_node_in_a_function_has_that_functions_version(tool):
    model = build(PORTS + "{ y = own.F(x) }")
    text = '<domain: "own", opset_import: ["com.example": 4]> F (a) => (b) { b = com.example.Magic(a) }'
    model.functions.append(onnx.parser.parse_function(text))
    (place,) = described(tool, model)[0]["unsupported"]
    assert (place["node"], place["version"]) == ("b", 4)


def test_many_places_are_cut_short_only_in_text(tool):
    chain = " ".join(f"t{i + 1} = com.example.Magic(t{i})" for i in range(8))
    report, shown = described(tool, build(f"(float[2] t0) => (float[2] t8) {{ {chain} }}"))
    assert [place["node"] for place in report["unsupported"]] == [f"t{i + 1}" for i in range(8)]
    assert (shown.count("    node '"), shown.count("operator com")) == (5, 1)
    assert "and 3 more" in shown


@pytest.mark.parametrize("field", ["name", "op_type", "domain"])
def test_hostile_names(tool, field):
    hostile = 'a"\\\x1b[2J\n\u009b%s'
    model = build(PORTS + "{ y = com.example.Magic(x) }")
    setattr(model.graph.node[0], field, hostile)
    report, shown = described(tool, model)
    assert hostile in report["unsupported"][0].values()
    assert shown.replace("\n", "").isprintable()
    assert "\\x1b[2J\\x0a" in shown


def test_a_model_that_is_too_large_for_the_device(tool):
    report, _ = described(tool, build(f"(float[{1 << 25}, {1 << 25}] x) => (float[?, ?] y) {{ y = Relu(x) }}"))
    assert report["operators"] == {"Relu": 1}
    assert "bytes" in report["no_plan_reason"]
