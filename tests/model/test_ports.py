"""How the tool fits files to the ports that a model declares."""

import numpy as np
import pytest
from graphs import build, save
from PIL import Image

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), "uint8")


def passing_through(declaration):
    save(build(f"({declaration} x) => ({declaration} y) {{ y = Identity(x) }}"))
    Image.fromarray(PIXELS).save("colour.png")
    Image.fromarray(PIXELS[..., 0]).save("grey.png")


@pytest.mark.parametrize(
    ("declaration", "options", "same_as"),
    [
        ("float[1, 3, 4, 5]", "--mean=0.5 --std=0.25", "--size=4x5 --mean=0.5 --std=0.25"),
        ("float[n, 4, 5, 3]", "", "--size=4x5 --layout=nhwc"),
        ("float[1, 3, 3, 3]", "--layout=nhwc", "--size=3x3 --layout=nhwc"),
        ("float16[1, 3, h, w]", "", "--size=6x8 --dtype=float16"),
        ("uint8[1, h, w, 3]", "--size=2x9", "--size=2x9 --dtype=uint8 --layout=nhwc"),
        ("float[1, 3, 12, w]", "", "--size=12x16"),
        ("float[n, 3, h, w]", "--crop=0,0,4,5 --crop=2,3,4,5", "--size=4x5 --crop=0,0,4,5 --crop=2,3,4,5"),
        ("float[]", "--bgr", "--size=6x8 --bgr"),
    ],
)
def test_a_picture_takes_size_type_and_layout_from_the_model(tool, declaration, options, same_as):
    passing_through(declaration)
    report = tool.report(f"run model.onnx -i colour.png -o got.npy {options}")
    wanted = tool.report(f"preprocess colour.png -o wanted.npy {same_as}")
    np.testing.assert_array_equal(np.load("got.npy"), np.load("wanted.npy"), strict=True)
    assert report["inputs"][0]["transforms"] == wanted["transforms"]


@pytest.mark.parametrize(
    ("declaration", "picture", "wanted"),
    [
        ("uint8[3, h, w]", "colour.png", PIXELS.transpose(2, 0, 1)),
        ("uint8[h, w, 3]", "colour.png", PIXELS),
        ("uint8[1, 1, 6, 8]", "grey.png", PIXELS[None, None, ..., 0]),
        ("uint8[6, 8, 1]", "grey.png", PIXELS[..., :1]),
    ],
)
def test_inputs_with_no_batch_axis_or_one_channel(tool, declaration, picture, wanted):
    passing_through(declaration)
    tool.run(f"run model.onnx -i {picture} -o got.npy")
    np.testing.assert_array_equal(np.load("got.npy"), wanted, strict=True)


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_grey_picture_feeds_any_model_however_it_is_stored(tool, mode, channels):
    passing_through(f"uint8[1, {channels}, 6, 8]")
    Image.open("grey.png").convert(mode).save("stored.png")
    tool.run("run model.onnx -i stored.png -o got.npy")
    np.testing.assert_array_equal(np.load("got.npy"), np.tile(PIXELS[..., 0], (1, channels, 1, 1)), strict=True)


@pytest.mark.parametrize(("options", "order"), [("", [0, 1, 2]), ("--pixels=bgr", [2, 1, 0])])
def test_one_channel_gets_the_luma_of_a_colour_picture(tool, options, order):
    passing_through("uint8[6, 8, 1]")
    tool.run(f"run model.onnx -i colour.png -o got.npy {options}")
    luma = PIXELS[..., order] @ [0.299, 0.587, 0.114]
    np.testing.assert_allclose(np.load("got.npy")[..., 0], luma, rtol=0, atol=0.501)


@pytest.mark.parametrize("channels", [1, 3])
def test_a_16_bit_picture_keeps_every_bit(tool, channels):
    passing_through(f"float[1, {channels}, 6, 8]")
    depth = np.random.default_rng(0).integers(300, 4000, (6, 8), "uint16")
    Image.fromarray(depth).save("depth.png")
    tool.run("run model.onnx -i depth.png -o got.npy")
    np.testing.assert_allclose(np.load("got.npy"), np.tile(depth / 65535, (1, channels, 1, 1)), rtol=1e-6)


def test_a_raw_frame(tool):
    passing_through("float[1, 3, 2, 2]")
    np.save("frame.npy", PIXELS[..., 0])
    tool.run("run model.onnx -i frame.npy --pixels=nv12 -o got.npy")
    tool.run("preprocess frame.npy --pixels=nv12 --size=2x2 -o wanted.npy")
    np.testing.assert_array_equal(np.load("got.npy"), np.load("wanted.npy"))
    passing_through("float[1, 1, 2, 2]")
    tool.refuses("run model.onnx -i frame.npy --pixels=nv12 -o got.npy", "one channel", "Y plane")


@pytest.mark.parametrize(
    ("declaration", "cause"),
    [
        ("float[1, 784]", "(1,784)"),
        ("float[1, 4, 8, 8]", "1 or 3 channels"),
        ("int64[1, 3, 8, 8]", "int64"),
    ],
)
def test_inputs_that_take_no_such_picture(tool, declaration, cause):
    passing_through(declaration)
    tool.refuses("run model.onnx -i colour.png -o out", "input 'x'", cause)


def test_an_output_type_that_npy_lacks(tool):
    save(build("(float[2] x) => (float[2] y, bfloat16[2] short) { y = Relu(x) short = Cast <to = 16> (x) }"))
    np.save("x.npy", np.float32([1, 2]))
    tool.refuses("run model.onnx -i x.npy -o out", "'short'", "bfloat16", ".npy")


@pytest.mark.parametrize(
    ("scores", "classes", "chances"),
    [
        (np.float32([[[0.25]], [[0.75]]]), [1, 0], [0.75, 0.25]),
        (np.log(np.float32([2, 6, 2])), [1, 0, 2], [0.6, 0.2, 0.2]),
        (np.float16([1000, 1000]), [0, 1], [0.5, 0.5]),
    ],
)
def test_top_applies_a_softmax_unless_the_model_did(tool, scores, classes, chances):
    passing_through("float[]" if scores.dtype == "float32" else "float16[]")
    np.save("x.npy", scores)
    (row,) = tool.report("run model.onnx -i x.npy --top=9")["top"]
    assert [guess["class"] for guess in row] == classes
    assert [guess["probability"] for guess in row] == pytest.approx(chances, abs=1e-5)
