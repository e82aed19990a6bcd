"""Small ONNX models from ONNX's own text syntax, and running them through the tool."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator


def normal(*shape, scale=1.0, seed=0):
    return (scale * np.random.default_rng([seed, *shape]).standard_normal(shape)).astype("float32")


def kernel(outputs, inputs, side=3, seed=0):
    """Convolution weights that keep the signal's size."""
    return normal(outputs, inputs, side, side, scale=(inputs * side * side) ** -0.5, seed=seed)


def statistics(channels):
    """The weights of `BatchNormalization(x, gain, shift, mean, variance)`."""
    gain, shift, mean, spread = (normal(channels, scale=0.3, seed=seed) for seed in range(1, 5))
    return {"gain": 1 + gain, "shift": shift, "mean": mean, "variance": np.exp(spread)}


def as_weight(value):
    """Python's floats become float32, and its integers int64."""
    array = np.asarray(value)
    return array.astype("float32") if array.dtype == "float64" and not hasattr(value, "dtype") else array


def build(text, opset=17, **weights):
    """`text` is a graph after its name, such as "(float[2] x) => (float[2] y) { y = Relu(x) }"."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}], producer_name: "tests"> g {text}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(as_weight(v), name) for name, v in weights.items())
    return model


def over(x, body, opset=17, outputs="y", **weights):
    """A model of the nodes in `body`. Its input x is like the array, and each letter of `outputs` has any shape."""
    ports = ", ".join(f"float[] {name}" for name in outputs)
    return build(f"(float{list(x.shape)} x) => ({ports}) {{ {body} }}", opset, **weights)


def save(model, path="model.onnx"):
    """As it is: onnx.save would check and rewrite external data."""
    Path(path).write_bytes(model.SerializeToString())


def evaluate(model, **inputs):
    """The outputs of the onnx package's evaluator, which shares nothing with dlprim."""
    return ReferenceEvaluator(model).run(None, inputs)


def run(tool, model, inputs, options=""):
    """The outputs and the JSON report. `model` may be a file's name."""
    if not isinstance(model, str):
        save(model)
        model = "model.onnx"
    for index, (name, array) in enumerate(inputs.items()):
        np.save(f"input_{index}.npy", array)
        options += " -i " + shlex.quote(f"{name}=input_{index}.npy")
    shutil.rmtree("out", ignore_errors=True)
    report = tool.report(f"run {model} -o out {options}")
    return [np.load(f"out/output_{index}.npy") for index in range(len(report["outputs"]))], report


def assert_close(outputs, wanted, tolerance=1e-5):
    for got, answer in zip(outputs, wanted, strict=True):
        assert (got.dtype, got.shape) == (answer.dtype, answer.shape)
        np.testing.assert_allclose(got, answer, rtol=tolerance, atol=tolerance)
