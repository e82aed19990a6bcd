"""Weights in raw, typed and external form, and where external data may come from."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from graphs import assert_close, build, run, save
from onnx import TensorProto, helper
from test_bad_input import LFS_POINTER

X = np.float32([10, 20, 30])
WEIGHT = np.float32([1, 2, 3])
TYPES = [
    "float32",
    "float16",
    "float64",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "bool",
]


def extremes(dtype):
    if dtype == "bool":
        return np.array([True, False, True])
    limits = (np.finfo if dtype.startswith("float") else np.iinfo)(dtype)
    return np.array([limits.min, 1, limits.max], dtype)


@pytest.mark.parametrize("form", ["raw", "typed", "external"])
def test_every_type_in_every_form(tool, form):
    arrays = [extremes(dtype) for dtype in TYPES]
    kinds = [helper.np_dtype_to_tensor_dtype(array.dtype) for array in arrays]
    weights = [
        helper.make_tensor(name, kind, [3], array if form == "typed" else array.tobytes(), raw=form != "typed")
        for name, kind, array in zip(TYPES, kinds, arrays, strict=True)
    ]
    outputs = [helper.make_tensor_value_info(f"{name}_out", kind, [3]) for name, kind in zip(TYPES, kinds, strict=True)]
    nodes = [helper.make_node("Identity", [name], [f"{name}_out"]) for name in TYPES]
    model = helper.make_model(helper.make_graph(nodes, "g", [], outputs, weights))
    onnx.save(model, "model.onnx", save_as_external_data=form == "external", location="weights", size_threshold=0)
    assert Path("weights").exists() == (form == "external")
    got, _ = run(tool, "model.onnx", {})
    assert [(array.dtype, array.tolist()) for array in got] == [(array.dtype, array.tolist()) for array in arrays]


def test_weights_listed_as_inputs_are_not_asked_for(tool):
    model = build("(float[3] w, float[3] x) => (float[3] y) { y = Add(x, w) }", w=WEIGHT)
    outputs, report = run(tool, model, {"x": X})
    assert_close(outputs, [X + WEIGHT])
    assert [port["name"] for port in report["inputs"]] == ["x"]


def external_model(path, **entries):
    model = build("(float[3] x) => (float[3] y) { y = Add(x, w) }")
    weight = model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=[3])
    weight.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        weight.external_data.add(key=key, value=str(value))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    save(model, path)


def test_external_data_at_an_offset_in_a_subfolder(tool):
    external_model("folder/model.onnx", location="data/w..bin", offset=5, length=12)
    Path("folder/data").mkdir()
    Path("folder/data/w..bin").write_bytes(bytes(5) + WEIGHT.tobytes() + bytes(3))
    assert_close(run(tool, "folder/model.onnx", {"x": X})[0], [X + WEIGHT])


def test_a_hubs_cache_in_which_both_files_are_links(tool):
    external_model("hub/blobs/1f0c", location="model.onnx_data")
    WEIGHT.tofile("hub/blobs/9ab2")
    snapshot = Path("hub/snapshots/main/onnx")
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../../blobs/1f0c")
    (snapshot / "model.onnx_data").symlink_to("../../../blobs/9ab2")
    assert_close(run(tool, f"{snapshot}/model.onnx", {"x": X})[0], [X + WEIGHT])


@pytest.mark.parametrize(
    "location", ["../folder2/w.bin", "data/../../folder2/w.bin", "{here}/folder2/w.bin", "link.bin", "linked/w.bin"]
)
def test_external_data_outside_the_folder(tool, location):
    external_model("folder/model.onnx", location=location.format(here=Path.cwd()))
    Path("folder/data").mkdir()
    Path("folder2").mkdir()
    WEIGHT.tofile("folder2/w.bin")
    Path("folder/link.bin").symlink_to("../folder2/w.bin")
    Path("folder/linked").symlink_to("../folder2")
    tool.refuses("info folder/model.onnx", "outside the model's folder")


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({}, "no location"),
        ({"location": "none.bin"}, "No such file"),
        ({"location": "."}, "'.'"),
        ({"location": "pointer.bin"}, "Git LFS pointer"),
        ({"location": "w.bin", "offset": 4}, "too few"),
        ({"location": "w.bin", "offset": (1 << 63) - 1}, "too few"),
        ({"location": "w.bin", "offset": -4}, "'-4'"),
        ({"location": "w.bin", "offset": "ten"}, "'ten'"),
        ({"location": "w.bin", "length": 8}, "12 bytes"),
    ],
)
def test_external_data_that_is_not_there(tool, entries, cause):
    external_model("model.onnx", **entries)
    WEIGHT.tofile("w.bin")
    Path("pointer.bin").write_text(LFS_POINTER)
    tool.refuses("info model.onnx", "'w'", cause)
