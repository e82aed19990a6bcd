#!/usr/bin/env python3
"""Rewrites tests/networks from the models that tools/compare/networks.py exported: hollow.py FOLDER

A hollow network keeps its layers, and so asks for the same programs. Its weights all lie at the start of one file,
weights.bin, which whoever runs it fills with 16 MiB of zeros. It needs the onnx package.
"""

import sys
from pathlib import Path

import numpy as np
import onnx

NETWORKS = Path(__file__).parents[2] / "tests" / "networks"
SMALL_BYTES = 128


def hollow(folder: Path) -> onnx.ModelProto:
    model = onnx.load(folder / "model.onnx")
    graph, names = model.graph, {"": ""}
    constants = [each.t for node in graph.node for each in node.attribute if each.name == "value"]
    for tensor in (*graph.initializer, *constants):
        if len(tensor.raw_data) > SMALL_BYTES and tensor.data_type == onnx.TensorProto.FLOAT:
            onnx.external_data_helper.set_external_data(tensor, "weights.bin", length=len(tensor.raw_data))
            tensor.ClearField("raw_data")
    for size, axis in zip(np.load(folder / "x.npy").shape, graph.input[0].type.tensor_type.shape.dim, strict=True):
        axis.dim_value = size
    for named in (*graph.input, *graph.output, *graph.initializer):
        named.name = names.setdefault(named.name, f"{len(names):x}")
    for node in graph.node:
        node.ClearField("name")
        for ports in node.input, node.output:
            ports[:] = [names.setdefault(name, f"{len(names):x}") for name in ports]
    return model


if __name__ == "__main__":
    NETWORKS.mkdir(exist_ok=True)
    for path in Path(sys.argv[1]).glob("*/model.onnx"):
        (NETWORKS / f"{path.parent.name}.onnx").write_bytes(hollow(path.parent).SerializeToString())
