"""The options of linear and cubic resize and of preprocess reach the library."""

import numpy as np
import pytest
from arrays import assert_same, random_array
from conftest import Tool
from PIL import Image


def assert_close(got: np.ndarray, want: np.ndarray, tolerance: float) -> None:
    assert got.shape == want.shape
    assert np.abs(got.astype("float64") - want).max() <= tolerance


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ("--mode=linear --match=pillow", Image.BILINEAR),
        ("--mode=cubic --match=pillow", Image.BICUBIC),
        ("--mode=cubic --match=pytorch --antialias", Image.BICUBIC),
    ],
)
def test_resize_gives_what_pillow_gives(tool: Tool, options: str, method: int) -> None:
    image = Image.fromarray(random_array((41, 29, 3)))
    image.save("in.png")
    tool.run(f"resize in.png -o out.png --size=17x50 {options}")
    assert_close(np.asarray(Image.open("out.png")), np.asarray(image.resize((50, 17), method)), 1)


@pytest.mark.parametrize(
    ("mode", "dtype", "channels"),
    [("RGB", "uint8", 3), ("RGBA", "uint8", 4), ("L", "uint8", 1), ("LA", "uint8", 2), ("I;16", "uint16", 1)],
)
def test_any_picture_becomes_three_planes(tool: Tool, mode: str, dtype: str, channels: int) -> None:
    pixels = random_array((6, 7, channels), dtype)
    Image.frombytes(mode, (7, 6), pixels.tobytes()).save("in.png")
    tool.run("preprocess in.png -o y.npy --size=6x7")
    colours = pixels[..., [0, 1, 2] if channels > 2 else [0, 0, 0]] / np.iinfo(dtype).max
    assert np.load("y.npy").dtype == "float32"
    assert_close(np.load("y.npy"), colours.transpose(2, 0, 1)[None], 1e-6)


@pytest.mark.parametrize(
    ("shape", "options", "tolerance"),
    [
        ((19, 23, 3), "--filter=linear --mean=0.4,0.5,0.6 --std=0.2,0.3,0.4 --bgr --repeat=1", 1e-5),
        ((19, 23, 4), "--filter=cubic --pixels=bgra --letterbox=10,20,30 --layout=nhwc", 1e-5),
        ((1, 19, 23, 2), "--filter=linear-antialias --crop=1,2,17,6 --crop=9,0,4,23 --letterbox=114", 1e-5),
        ((19, 23, 3), "--filter=cubic-antialias --scale=2", 1e-3),
        ((19, 23), "--pixels=grey --dtype=float16", 1e-3),
        ((19, 23, 3), "--dtype=uint8", 1),
    ],
)
def test_options_mean_the_same_for_16_bits(tool: Tool, shape: tuple[int, ...], options: str, tolerance: float) -> None:
    np.save("8.npy", random_array(shape))
    np.save("16.npy", random_array(shape) * np.uint16(257))
    reports = [tool.report(f"preprocess {bits}.npy -o y{bits}.npy --size=12x31 {options}") for bits in (8, 16)]
    assert (reports[1]["dtype"], reports[1]["transforms"]) == (reports[0]["dtype"], reports[0]["transforms"])
    assert_close(np.load("y16.npy"), np.load("y8.npy"), tolerance)


@pytest.mark.parametrize("device", ["opencl", "cpu"])
def test_crops_letterbox_and_normalisation_in_one_launch(tool: Tool, device: str) -> None:
    frame = random_array((9, 12, 3))
    np.save("frame.npy", frame)
    report = tool.report(
        "preprocess frame.npy -o y.npy --size=6x6 --pixels=bgr --crop=1,2,4,6 --crop=3,5,6,2 --letterbox=1,2,3 "
        f"--scale=0.5 --mean=10,20,30 --std=4 --layout=nhwc --repeat=2 --device={device}"
    )
    want = np.tile([1.0, 2.0, 3.0], (2, 6, 6, 1))
    want[0, 1:5], want[1, :, 2:4] = frame[1:5, 2:8, ::-1], frame[3:9, 5:7, ::-1]
    assert_close(np.load("y.npy"), (want * 0.5 - [10, 20, 30]) / 4, 1e-5)
    assert report["launches"] == 1
    assert [(t["scale_x"], t["offset_x"], t["offset_y"]) for t in report["transforms"]] == [(1, 2, 0), (1, 3, 3)]


def test_an_antialiased_filter_to_bgr_bytes(tool: Tool) -> None:
    image = Image.fromarray(random_array((41, 29, 3)))
    image.save("in.png")
    tool.run("preprocess in.png -o y.npy --size=17x50 --filter=cubic-antialias --dtype=uint8 --layout=nhwc --bgr")
    assert_close(np.load("y.npy")[0, ..., ::-1], np.asarray(image.resize((50, 17), Image.BICUBIC)), 1)


@pytest.mark.parametrize(
    ("pixels", "shape"),
    [("bgr", (6, 8, 3)), ("rgba", (6, 8, 4)), ("grey", (6, 8)), ("nv12", (9, 8)), ("i420", (9, 8)), ("yuyv", (6, 16))],
)
def test_a_raw_frame_is_read_as_its_array_is(tool: Tool, pixels: str, shape: tuple[int, ...]) -> None:
    frame = random_array(shape).copy()
    frame.flat[:2] = list(b"BM")  # as a BMP file starts
    frame.tofile("frame.raw")
    np.save("frame.npy", frame)
    options = f"--size=5x7 --pixels={pixels}"
    tool.run(f"preprocess frame.npy -o want.npy {options}")
    tool.run(f"preprocess frame.raw -o got.npy {options} --frame-size=6x8")
    assert_same(np.load("got.npy"), np.load("want.npy"))
    sizes = f"has {2 * frame.size} bytes, but the file has {frame.size}"
    tool.refuses(f"preprocess frame.raw -o got.npy {options} --frame-size=12x8", sizes)


def test_packed_and_separate_planes_give_the_standards_colours(tool: Tool) -> None:
    frame = random_array((9, 8))
    y, (u, v) = frame[:6], frame[6:].reshape(2, 3, 4)
    for name, plane in {"frame": frame, "y": y, "u": u, "v": v}.items():
        np.save(name, plane)
    options = "--size=6x8 --pixels=i420 --matrix=bt709 --full-range"
    tool.run(f"preprocess frame.npy -o packed.npy {options}")
    tool.run(f"preprocess y.npy -o separate.npy --chroma=u.npy --chroma-v=v.npy {options}")
    cb, cr = (np.kron(plane - 128.0, np.ones((2, 2))) for plane in (u, v))
    want = np.stack([y + 1.5748 * cr, y - 0.187324 * cb - 0.468124 * cr, y + 1.8556 * cb])
    assert_close(np.load("packed.npy")[0], want.clip(0, 255) / 255, 1e-5)
    assert_same(np.load("separate.npy"), np.load("packed.npy"))


@pytest.mark.parametrize(
    ("options", "status", "word"),
    [
        ("--size=4x4 --pixels=nv12", 1, "10 rows"),
        ("--size=4x4", 1, "(H,W,3)"),
        ("--size=4x4 --pixels=grey --crop=0,0,11,1", 1, "leaves"),
        ("", 2, "--size"),
        ("--size=4x4 --frame-size=10x8", 2, "needs --pixels"),
        ("--size=4x4 --frame-size=10x8 --pixels=nv12 --chroma=frame.npy", 2, "one file"),
        ("--size=4x4 --frame-size=0x8 --pixels=rgb", 2, "from 1"),
        ("--size=4x4 --frame-size=5x8 --pixels=nv12", 2, "even"),
        ("--size=4x4 --crop=1,2,3", 2, "Y,X,H,W"),
        ("--size=4x4 --mean=1,2", 2, "'1,2'"),
        ("--size=4x4 --std=1,0,1", 2, "divide by 0"),
        ("--size=4x4 --letterbox=256", 2, "'256'"),
    ],
)
def test_refusals(tool: Tool, options: str, status: int, word: str) -> None:
    np.save("frame.npy", random_array((10, 8)))
    tool.refuses(f"preprocess frame.npy -o y.npy {options}", word, status=status)
