"""run, info and bench, on the models that are committed. built/ has the tests that build their own."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms

ROOT = Path(__file__).parents[2]
IMAGENET = "--mean=0.485,0.456,0.406 --std=0.229,0.224,0.225"
AFFINE = "run affine.onnx -i rows.npy -i shift.npy"
Y, TOTAL = [[11, 24, 39], [14, 30, 48]], [74, 92]


@pytest.fixture(autouse=True)
def files(tool):
    for path in [*(ROOT / "tests/model/files").iterdir(), ROOT / "examples/models/upscaler.onnx"]:
        Path(path.name).symlink_to(path)
    np.save("rows.npy", np.float32([[1, 2, 3], [4, 5, 6]]))
    np.save("shift.npy", np.float32([10, 20, 30]))
    Image.new("RGB", (30, 20), (250, 230, 20)).save("yellow.png")


@pytest.mark.parametrize(
    "inputs", ["-i rows.npy -i shift.npy", "-i shift=shift.npy --input=x=rows.npy", "-i shift.npy -i x=rows.npy"]
)
def test_inputs_by_name_or_in_order(tool, inputs):
    done = tool.run(f"run affine.onnx {inputs} -o new/folder{{}}")
    assert [np.load(f"new/folder{{}}/output_{i}.npy").tolist() for i in range(2)] == [Y, TOTAL]
    assert "made 2 outputs on cpu" in done.stderr


def test_a_raw_frame_goes_through_a_detector(tool):
    frame = np.full((64, 64, 3), (16, 128, 128), np.uint8)
    frame[8:40, 16:48] = 41, 240, 110
    Path("frame.nv12").write_bytes(frame[..., 0].tobytes() + frame[::2, ::2, 1:].tobytes())
    line = "run squares.onnx -i frame.nv12 --pixels=nv12"
    tool.refuses(line, "--frame-size")
    tool.refuses(f"{line} --frame-size=64x64 --labels=colours.txt", "add --decode=auto")
    best = tool.report(f"{line} --frame-size=64x64 --decode=yolov8")["boxes"][0]
    assert [best[key] for key in ("class", "left", "top", "right", "bottom")] == [2, 16, 8, 48, 40]


def test_outputs_as_numbered_files_or_not_at_all(tool):
    before = set(Path().iterdir())
    tool.run(AFFINE)
    assert set(Path().iterdir()) == before
    tool.run(AFFINE + " -o result{}.npy")
    assert np.load("result1.npy").tolist() == TOTAL


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run affine.onnx -i rows.npy -o out", "input 'shift' needs a file"),
        (f"{AFFINE} -i rows.npy -o out", "no input is left"),
        (f"{AFFINE} -i z=rows.npy -o out", "no input named 'z'"),
        ("run affine.onnx -i x=rows.npy -i x=rows.npy -o out", "twice"),
        ("run affine.onnx -i shift.npy -i rows.npy -o out", "float32(batch,3)"),
        ("run affine.onnx -i rows.npy -i shift=none.npy -o out", "none.npy"),
        (f"{AFFINE} -o one.npy", "2 outputs"),
        (f"{AFFINE} -o affine.onnx/out", "not a folder"),
        (f"{AFFINE} -o new/folder/{'n' * 300}", "too long"),
        (f"{AFFINE} -o out --labels=colours.txt", "3 classes, but there are 6 labels"),
        (f"{AFFINE} -o out --labels=none.txt", "none.txt"),
        ("run rows.npy", "not an ONNX model"),
        ("info convnet.onnx --dim=depth=3", "depth"),
        ("info affine.onnx -i shift.npy", "float32(batch,3)"),
        ("bench convnet.onnx", "give --dim=height=N --dim=width=N or"),
        ("bench convnet.onnx --dim=height=8", "give --dim=width=N or"),
    ],
)
def test_a_failure_leaves_nothing(tool, line, cause):
    tool.refuses(line, cause)


def test_one_output_that_cannot_be_written_holds_back_the_other(tool):
    Path("out/output_1.npy").mkdir(parents=True)
    tool.refuses(f"{AFFINE} -o out", "output_1.npy")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run", "input"),
        ("info", "model"),
        (f"{AFFINE} --top=0", "'0'"),
        (f"{AFFINE} -o ''", "folder"),
        ("info affine.onnx --dim=4", "'4'"),
        ("info affine.onnx --dim=batch=-1", "'-1'"),
        ("bench resize --dim=batch=1", "model"),
    ],
)
def test_wrong_usage(tool, line, cause):
    tool.refuses(line, cause, status=2)


@pytest.mark.parametrize("device", ["cpu", "opencl", "reference"])
def test_report(tool, device):
    report = tool.report(f"{AFFINE} -o out --repeat=2 --profile --device={device}")
    assert np.load("out/output_0.npy").tolist() == Y
    assert report["backend"] == device
    assert report["outputs"][1] == {"name": "total", "dtype": "float32", "shape": [2]}
    assert min(report[key] for key in ("median_ms", "load_ms", "prepare_ms", "peak_device_bytes", "weight_bytes")) > 0
    assert (report["programs_compiled"] + report["programs_loaded"] > 0) == (device == "opencl")
    assert report["arena_bytes"] >= report["live_bytes"]
    assert len(report["profile"]) == report["steps"]
    assert sum(step["launches"] for step in report["profile"]) == report["launches"]


def test_profile_names_the_source_nodes(tool):
    lines = tool.run("run convnet.onnx -i yellow.png --profile").stdout.splitlines()
    assert "GFLOP/s" in lines[0]
    (first,) = (line for line in lines if "Conv c1" in line)
    assert "(1,8,20,30)" in first
    assert "Relu r1" in first
    assert "100.0%" in lines[-1]


def test_top_classes(tool):
    lines = tool.run(f"run colours.onnx -i yellow.png {IMAGENET} --labels=colours.txt").stdout.splitlines()
    assert len(lines) == 5
    assert lines[0].split()[1:] == ["3", "yellow"]
    (row,) = tool.report(f"run colours.onnx -i yellow.png {IMAGENET} --top=2 -o scores.npy")["top"]
    scores = np.load("scores.npy")[0]
    assert [guess["class"] for guess in row] == list(np.argsort(-scores)[:2])
    assert row[0]["probability"] == pytest.approx(np.exp(scores[3]) / np.exp(scores).sum(), rel=1e-4)
    assert lines[0].split()[0] == f"{row[0]['probability']:.1%}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize(
    ("line_end", "blanks"), [("\n", ""), ("\r\n", "\r\n \r\n\r\n"), ("\r", "\r\r"), ("\r\r\n", "")]
)
def test_labels_as_editors_save_them(tool, encoding, line_end, blanks):
    names = ["crème brûlée", "", "柴犬"]
    Path("names.txt").write_bytes(("\ufeff" + line_end.join(names) + blanks).encode(encoding))
    best_first = tool.report(f"{AFFINE} --labels=names.txt")["top"][0]
    assert [guess["label"] for guess in best_first] == names[::-1]


def test_labels_from_a_pipe(tool):
    assert tool.run(f"{AFFINE} --labels=/dev/stdin --top=1", input="a\nb\nc\n").stdout.split()[2] == "c"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("a\ncrème\nc".encode("latin-1"), "line 2 is not UTF-8"),
        ("a\nb\nc".encode("utf-16-le"), "line 1 is not UTF-8"),
        ("a\nb\nc".encode("utf-16")[:-1], "UTF-16"),
        (b"\xef\xbb\xbf\n\n", "empty"),
        (b"a\nb\n\n", "3 classes, but there are 2 labels"),
    ],
)
def test_labels_that_are_refused(tool, data, cause):
    Path("names.txt").write_bytes(data)
    tool.refuses(f"{AFFINE} --labels=names.txt", cause)


def test_labels_past_the_limit(tool):
    with Path("names.txt").open("wb") as file:
        file.truncate(2**26 + 1)
    assert "64 MiB" in tool.run(f"{AFFINE} --labels=names.txt", status=1).stderr


def test_a_picture_keeps_its_profile_through_a_model(tool):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.open("yellow.png").save("in.jpg", icc_profile=profile)
    tool.run("run upscaler.onnx -i in.jpg -o out.png")
    assert Image.open("out.png").info["icc_profile"] == profile


def test_the_upscaler_beats_bicubic(tool):
    large = Image.open(ROOT / "examples/photo.jpg")
    small = large.resize((large.width // 2, large.height // 2), Image.Resampling.BICUBIC)
    small.save("small.png")
    tool.run("run upscaler.onnx -i small.png -o doubled.png")
    ours, bicubic = (
        np.square(np.asarray(picture, float) - np.asarray(large)).mean()
        for picture in (Image.open("doubled.png"), small.resize(large.size, Image.Resampling.BICUBIC))
    )
    assert ours < 0.85 * bicubic


def test_info(tool):
    text = tool.run("info convnet.onnx").stdout
    assert "x: float32 (batch,3,height,width)" in text
    assert "no plan: the size of input 'x' is open; give --dim=height=N --dim=width=N" in text
    sizes = "--dim=height=10 --dim=width=14"
    assert "features: float32 (batch,12,?,?), here (1,12,5,7)" in tool.run(f"info convnet.onnx {sizes}").stdout

    one, four = (tool.report(f"info convnet.onnx {sizes} --dim=batch={batch}") for batch in (1, 4))
    assert one["outputs"][1] == {"name": "features", "dtype": "float32", "shape": ["batch", 12, None, None]}
    assert (one["opset"], one["operators"]["Conv"], one["no_plan_reason"]) == (17, 3, None)
    assert four["flops"] == 4 * one["flops"] > 0
    assert four["arena_bytes"] > one["arena_bytes"] > 0


def test_info_on_a_model_that_made_up_values_do_not_suit(tool):
    report = tool.report("info reshape.onnx")
    assert "Reshape" in report["no_plan_reason"]
    assert "arena_bytes" not in report


def test_bench(tool):
    rows = tool.report("bench affine.onnx --dim=batch=2 --repeat=2")["devices"]
    assert {row["backend"] for row in rows} == {"opencl", "cpu"}
    assert all(row["median_ms"] > 0 and row["launches"] > 0 for row in rows)
    header, row = tool.run("bench convnet.onnx -i yellow.png --device=reference --repeat=1").stdout.splitlines()
    assert "GFLOP/s" in header
    assert row.startswith("reference")


def test_tune_shows_its_progress_and_stores_the_winners(tool):
    tool.env["DLPRIM_CACHE_DIR"] = "cache"
    # With more pixels some levels would take stencils, which have no variants.
    line = "tune convnet.onnx --dim=height=2 --dim=width=2"
    report = tool.report(line)
    assert report["layers"] == report["layers_tuned"] == 4
    assert report["candidates"] > 4
    assert report["wrong_candidates"] == 0
    assert len(list(Path("cache").iterdir())) == 1
    assert "[  1/4] 4x8 from 3x3x3" in tool.run(f"{line} --precision=fp16").stderr
    assert "no convolution" in tool.run("tune affine.onnx").stderr
    tool.refuses("tune convnet.onnx", "--dim=height=N")
    tool.refuses(f"{line} --device=reference", "nothing to tune")
    tool.refuses(f"{line} --seconds=0", "--seconds", status=2)
