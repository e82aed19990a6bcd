"""--decode and --draw, on models that give set answers.

The picture is 256 by 128 and the input 64 by 64, so a letterbox has a scale of 4 and starts at row 16.
"""

from pathlib import Path

import numpy as np
import onnx
import pytest
from graphs import build, save
from onnx import helper
from PIL import Image

RUN = "run model.onnx -i grey.png"
LETTERBOX = f"{RUN} --letterbox=114"
GREY = 100
CORNERS = np.float32([[8, 24, 24, 40], [32, 28, 60, 44]])
CENTRED = np.hstack([(CORNERS[:, :2] + CORNERS[:, 2:]) / 2, CORNERS[:, 2:] - CORNERS[:, :2]])
SCORES, CLASSES = np.float32([0.9, 0.6]), np.array([2, 0])
IN_PICTURE = [[32, 32, 96, 96], [128, 48, 240, 112]]


@pytest.fixture(autouse=True)
def picture(tool):
    Image.new("RGB", (256, 128), (GREY,) * 3).save("grey.png")
    Path("labels.txt").write_text("cat\n\x1bdog\nbird\n")


def answer(**outputs):
    arrays = {name: a.astype("float32") if a.dtype == "float64" else a for name, a in outputs.items()}
    nodes = " ".join(f"{name} = Identity(set_{name})" for name in arrays)
    ports = ", ".join(f"float[] {name}" for name in arrays)
    model = build(f"(float[n, 3, 64, 64] x) => ({ports}) {{ {nodes} }}", **{f"set_{n}": a for n, a in arrays.items()})
    for port in model.graph.output:
        port.type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(arrays[port.name].dtype)
    save(model)


def padded(rows, filler):
    """Twenty rows, with a batch axis."""
    return np.vstack([rows, np.tile(filler, (20 - len(rows), 1))])[None]


def head(boxes=CENTRED, scores=SCORES, classes=CLASSES):
    return padded(np.hstack([boxes, np.eye(3)[classes] * np.c_[scores]]), [*boxes[0] / 2, 0.01, 0.02, 0.03])


def raw_head():
    """The first object has a second box, which must be suppressed."""
    return head(np.vstack([CENTRED, CENTRED[0] + 0.5]), [*SCORES, 0.8], [*CLASSES, 2])


def yolov5_head():
    rows = raw_head()
    best = rows[..., 4:].max(2, keepdims=True)
    return np.concatenate([rows[..., :4], best**0.5, rows[..., 4:] / best**0.5], 2)


def softmax_logits():
    chances = np.eye(4)[CLASSES] * np.c_[SCORES] + np.eye(4)[3] * np.c_[1 - SCORES]
    return np.log(padded(chances, [0, 0, 0, 1]) + 1e-9) + 5


def sigmoid_logits():
    chances = head()[..., 4:] + 1e-9
    return np.log(chances / (1 - chances))


QUERY_BOXES = head(CENTRED / 64)[..., :4]
DETECTORS = [
    ("yolov8", {"y": raw_head().transpose(0, 2, 1)}),
    ("yolov8", {"y": (raw_head() / [64, 64, 64, 64, 1, 1, 1]).transpose(0, 2, 1)}),
    ("yolov8", {"y": raw_head()}),
    ("yolov5", {"y": yolov5_head()}),
    ("yolov10", {"y": padded(np.c_[CORNERS, SCORES, CLASSES], np.zeros(6))}),
    ("rtdetr", {"y": head(CENTRED / 64)}),
    ("rtdetr", {"y": padded(np.c_[CENTRED / 64, SCORES, CLASSES], np.zeros(6))}),
    ("detr", {"logits": softmax_logits(), "pred_boxes": QUERY_BOXES}),
    ("detr", {"pred_boxes": QUERY_BOXES, "logits": softmax_logits()}),
    ("detr-sigmoid", {"logits": sigmoid_logits(), "pred_boxes": QUERY_BOXES}),
    ("torchvision", {"a": CORNERS, "b": CLASSES, "c": SCORES}),
    ("torchvision", {"scores": SCORES[None], "labels": CLASSES[None] * 1.0, "boxes": CORNERS[None]}),
]


def corners(report):
    return [[box[side] for side in ("left", "top", "right", "bottom")] for box in report["boxes"]]


def changed(path="drawn.png"):
    return (np.asarray(Image.open(path)) != GREY).any(2)


@pytest.mark.parametrize(("layout", "outputs"), DETECTORS, ids=[layout for layout, _ in DETECTORS])
@pytest.mark.parametrize("is_named", [False, True])
def test_every_layout_gives_the_same_boxes(tool, layout, outputs, is_named):
    answer(**outputs)
    report = tool.report(f"{LETTERBOX} --decode={layout if is_named else 'auto'} --labels=labels.txt")
    assert report["layout"] == layout
    assert [(box["class"], box["label"]) for box in report["boxes"]] == [(2, "bird"), (0, "cat")]
    np.testing.assert_allclose([box["score"] for box in report["boxes"]], SCORES, rtol=1e-5)
    np.testing.assert_allclose(corners(report), IN_PICTURE, atol=1e-3)
    assert "top" not in report


@pytest.mark.parametrize(
    ("options", "first"),
    [
        ("", [32, 48, 96, 80]),
        ("--crop=32,64,64,128", [80, 56, 112, 72]),
        ("--letterbox=0 --precision=fp16", IN_PICTURE[0]),
        ("--letterbox=0 --device=opencl", IN_PICTURE[0]),
    ],
)
def test_boxes_go_back_through_any_fit(tool, options, first):
    answer(y=raw_head().transpose(0, 2, 1))
    assert corners(tool.report(f"{RUN} {options} --draw=drawn.png"))[0] == first
    assert changed()[first[3] - 1, first[0] : first[2]].all()


def test_fewer_queries_than_classes_are_no_raw_head(tool):
    """Turned round, these would be 7 boxes, which are too few for a grid on this input."""
    answer(y=head(CENTRED / 64)[:, :5])
    model = onnx.load("model.onnx")
    for dim in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        dim.dim_value = 128
    save(model)
    assert tool.report(f"{RUN} --decode=auto")["layout"] == "rtdetr"


def test_each_crop_has_its_own_boxes(tool):
    rows = np.c_[CORNERS, SCORES, CLASSES]
    answer(y=rows[:, None])
    report = tool.report(f"{RUN} --crop=0,0,64,64 --crop=64,128,64,64 --decode=auto")
    assert corners(report) == [[8, 24, 24, 40], [160, 92, 188, 108]]
    assert [box["region"] for box in report["boxes"]] == [0, 1]
    tool.refuses(f"{RUN} {'--crop=0,0,9,9 ' * 3} --decode=auto", "'y'", "3 regions")


@pytest.mark.parametrize(
    ("options", "scores"),
    [("--threshold=0.7", [0.9]), ("--iou=0.95", [0.9, 0.8, 0.6]), ("--threshold=1", [])],
)
def test_thresholds(tool, options, scores):
    answer(y=raw_head().transpose(0, 2, 1))
    assert [box["score"] for box in tool.report(f"{LETTERBOX} --decode=auto {options}")["boxes"]] == scores


def test_boxes_of_different_classes_may_overlap(tool):
    answer(y=head(CENTRED[[0, 0]]).transpose(0, 2, 1))
    assert corners(tool.report(f"{LETTERBOX} --decode=auto")) == [IN_PICTURE[0]] * 2


def test_rows_that_hold_no_object_in_the_picture(tool):
    rows = [[8, 2, 24, 12, 1, 0], [np.nan, 24, 24, 40, 1, 0], [8, 24, 24, 40, np.nan, 0], [8, 24, 24, 40, 1, -1]]
    answer(y=np.float32([[*rows, [-np.inf, 0, 1e30, 32, 1, 1]]]))
    assert corners(tool.report(f"{LETTERBOX} --draw=drawn.png")) == [[0, 0, 256, 64]]


@pytest.mark.parametrize(
    "outputs",
    [{"y": np.zeros((1, 0, 6))}, {"y": np.zeros((1, 9, 6))}, {"a": CORNERS[:0], "b": CLASSES[:0], "c": SCORES[:0]}],
)
def test_nothing_found_leaves_the_picture_as_it_was(tool, outputs):
    answer(**outputs)
    assert "no box" in tool.run(f"{RUN} --draw=drawn.png").stderr
    assert not changed().any()


def test_the_text_and_the_drawing(tool):
    answer(y=head(classes=[2, 1]).transpose(0, 2, 1))
    lines = tool.run(f"{LETTERBOX} --draw=drawn.png --labels=labels.txt -o out").stdout.splitlines()
    assert lines == [" 90.0%     2  (32, 32) to (96, 96)  bird", " 60.0%     1  (128, 48) to (240, 112)  \\x1bdog"]
    assert np.load("out/output_0.npy").shape == (1, 7, 20)
    wanted = np.zeros((128, 256), bool)
    for (left, top, right, bottom), caption in zip(IN_PICTURE, ["bird 90%", "1: 60%"], strict=True):
        wanted[top:bottom, left:right] = True
        wanted[top + 2 : bottom - 2, left + 2 : right - 2] = False
        wanted[top - 9 : top, left : left + 6 * len(caption) + 1] = True
    assert (changed() == wanted).all()
    drawn = np.asarray(Image.open("drawn.png"))
    assert (drawn[32, 32] != drawn[48, 128]).any()
    assert len(np.unique(drawn[23:32, 32:81].reshape(-1, 3), axis=0)) == 2


@pytest.mark.parametrize("mode", ["L", "RGBA", "I;16"])
def test_any_picture_is_drawn_on_as_rgb(tool, mode):
    levels = np.arange(128 * 256).reshape(128, 256) % 251
    grey = Image.fromarray(levels.astype("uint8"))
    (Image.fromarray((levels * 257).astype("uint16")) if mode == "I;16" else grey.convert(mode)).save("grey.png")
    answer(y=np.zeros((1, 9, 6)))
    tool.run(f"{LETTERBOX} --draw=drawn.png")
    assert (np.asarray(Image.open("drawn.png")) == levels[..., None]).all()


def square(side):
    """Covers the first box, at any resolution."""
    plane = np.zeros((side, side))
    plane[24 * side // 64 : 40 * side // 64, 8 * side // 64 : 24 * side // 64] = 1
    return plane


def logits(side):
    return np.stack([1 - square(side), np.zeros((side, side)), square(side)])[None]


@pytest.mark.parametrize(
    ("layout", "output", "found"),
    [
        ("classes", logits(64), 2),
        ("classes", logits(32), 2),
        ("classes", logits(64).transpose(0, 2, 3, 1), 2),
        ("classes", logits(64).argmax(1), 2),
        ("matte", square(64)[None, None], 1),
        ("matte", square(64)[None], 1),
        ("matte", square(32)[None, None] * 40 - 20, 1),
        ("matte", square(64)[None, None] > 0, 1),
    ],
)
def test_a_mask_goes_back_through_the_letterbox(tool, layout, output, found):
    answer(y=output)
    report = tool.report(f"{LETTERBOX} --draw=drawn.png")
    assert report["layout"] == layout
    assert [part["class"] for part in report["mask"]] == [0, found]
    assert report["mask"][1]["share"] == pytest.approx(1 / 8, rel=0.01)
    tinted = changed()
    assert tinted[34:94, 34:94].all()
    tinted[30:98, 30:98] = False
    assert not tinted.any()


def test_bytes_may_be_classes_or_a_matte(tool):
    answer(y=np.uint8(200 * square(64)[None, ..., None]))
    tool.refuses(f"{LETTERBOX} --decode=auto", "--decode=classes|matte")
    for layout, found in ("classes", 200), ("matte", 1):
        assert [part["class"] for part in tool.report(f"{LETTERBOX} --decode={layout}")["mask"]] == [0, found]


def test_logits_are_interpolated_before_they_are_compared(tool):
    values = np.random.default_rng(0).standard_normal((1, 4, 8, 8)).astype("float32")
    answer(y=values)
    planes = [Image.fromarray(plane).resize((256, 128), Image.Resampling.BILINEAR) for plane in values[0]]
    tool.run(f"{RUN} --draw=drawn.png")
    assert (changed() != (np.argmax(planes, 0) > 0)).sum() <= 2


def instance_outputs(layout):
    """The first object's mask is the left half of its box, and the second has none."""
    half = square(64) * (np.arange(64) < 16)
    if layout == "torchvision":
        return {"boxes": CORNERS, "labels": CLASSES, "scores": SCORES, "masks": np.stack([half, 0 * half])[:, None]}
    weights = padded([[2, -1], [0, -1]], [0, 0])
    rows = np.concatenate([head(), weights], 2).transpose(0, 2, 1)
    return {"y": rows, "prototypes": np.stack([half[::2, ::2], np.ones((32, 32))])[None]}


@pytest.mark.parametrize("layout", ["torchvision", "yolov8"])
def test_each_objects_own_mask(tool, layout):
    answer(**instance_outputs(layout))
    report = tool.report(f"{LETTERBOX} --draw=drawn.png")
    assert (report["layout"], corners(report)) == (layout, IN_PICTURE)
    tinted = changed()
    assert tinted[36:92, 36:64].all()
    assert not tinted[34:94, 64:94].any()
    assert not tinted[50:110, 130:238].any()


@pytest.mark.parametrize(
    ("outputs", "options", "words"),
    [
        ({"y": yolov5_head()}, "", ["(1,20,8)", "more than one layout", "--decode=yolov8|yolov5"]),
        ({"a": np.full((1, 20, 3), 7.0), "b": QUERY_BOXES}, "", ["usual for no layout", "detr|detr-sigmoid"]),
        ({"y": np.zeros(10)}, "", ["float32(10)", "neither boxes nor a mask"]),
        ({"y": head()}, "--decode=yolov10", ["needs (1, boxes, 6)", "(1,20,7)"]),
        ({"y": logits(8)}, "--decode=matte", ["--decode=matte needs"]),
        ({"y": head()}, "--decode=yolov5 --labels=labels.txt", ["2 classes", "3 labels"]),
        ({"a": CORNERS, "b": CLASSES + 1, "c": SCORES}, "--labels=labels.txt", ["class 3", "3 labels"]),
        ({"y": np.full((1, 64, 64), -1)}, "", ["class -1"]),
        ({"y": logits(8)}, "--draw=drawn.gif", ["must end in"]),
        ({"y": logits(8)}, "--draw=missing/drawn.png -o out", ["missing"]),
        ({"y": logits(8)}, "-o drawn.png", ["both -o and --draw"]),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(tool, outputs, options, words):
    answer(**outputs)
    tool.refuses(f"{RUN} --draw=drawn.png {options}", *words)


def test_wrong_usage(tool):
    answer(y=logits(8))
    np.save("x.npy", np.zeros((1, 3, 64, 64), "float32"))
    tool.refuses("run model.onnx -i x.npy --decode=auto", "need a picture")
    tool.refuses(f"{RUN} --threshold=0.5", "--decode", status=2)
    tool.refuses(f"{RUN} --decode=auto --iou=2", "from 0 to 1", status=2)
    tool.refuses(f"{RUN} --decode=ssd", "'ssd'", status=2)


def test_the_example_reads_suppressed_boxes_and_refuses_other_layouts(tool):
    tool.path = tool.path.parent / "examples" / "detect"
    Image.open("grey.png").save("grey.jpg")
    line = "model.onnx grey.jpg labels.txt"
    answer(boxes=padded(np.hstack([CORNERS, np.c_[SCORES, CLASSES]]), [0] * 6))
    assert tool.run(line).stdout == " 90.0%  (32, 32) to (96, 96)  bird\n 60.0%  (128, 48) to (240, 112)  cat\n"
    answer(boxes=head())
    assert "4 + classes" in tool.run(line, 1).stderr
