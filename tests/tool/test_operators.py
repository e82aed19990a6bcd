"""Each option reaches the library. The operators' own edge cases are in tests/ops."""

from pathlib import Path

import numpy as np
import pytest
from arrays import assert_same, random_array
from PIL import Image

S = np.s_


@pytest.mark.parametrize(
    ("line", "index"),
    [
        ("slice --index='..., ::2, ::-1'", S[..., ::2, ::-1]),
        ("slice --begin=0,8 --end=2,1 --stride=1,-3", S[0:2, 8:1:-3]),
        ("slice --begin=1,3 --end=1,5 --begin-mask=1 --end-mask=2", S[:1, 3:]),
        ("slice --begin=0,0,1 --end=0,0,0 --new-axis-mask=1 --ellipsis-mask=2 --shrink-mask=4", S[None, ..., 1]),
        ("slice --begin 1 --end -1", S[1:-1]),
        ("crop --shape=1,4,-1,2", S[:1, :4, :, :2]),
        ("crop --shape=1,4,-1,2 --offsets=1,3,2,0", S[1:, 3:7, 2:, :2]),
    ],
)
def test_slice_and_crop(tool, x, line, index):
    tool.run(f"{line} x.npy -o y.npy")
    assert_same(np.load("y.npy"), x[index])


@pytest.mark.parametrize("device", ["opencl", "cpu", "reference"])
@pytest.mark.parametrize("dtype", ["int32", ">i8"])
def test_crop_with_offsets_from_a_file(tool, x, device, dtype):
    np.save("offsets.npy", np.array([1, 3, 2, 0], dtype))
    tool.run(f"crop x.npy -o y.npy --shape=1,4,-1,2 --offsets=offsets.npy --repeat=2 --device={device}")
    assert_same(np.load("y.npy"), x[1:, 3:7, 2:, :2])


@pytest.mark.parametrize("name", ["like.npy", "like.png", "like.jpg"])
def test_crop_like_another_file(tool, x, name):
    np.save("like.npy", np.zeros((1, 4, 5, 3), "int8"))
    Image.new("RGB", (5, 4)).save("like.png")
    Image.new("RGB", (5, 4)).save("like.jpg")
    tool.run(f"crop x.npy -o y.npy --like={name} --offsets=0,2,1,0")
    assert_same(np.load("y.npy"), x[:1, 2:6, 1:])


@pytest.mark.parametrize(
    ("options", "ranges"),
    [
        ("--axis=1 --ratio=1,1,1", [(0, 4), (4, 7), (7, 10)]),
        ("--axis=-3 --ratio=1,1 --extend-top=0,2 --extend-bottom=1,-1", [(0, 6), (3, 9)]),
        ("--axis=1 --ratio=1,1 --stride=4 --pad-top=1", [(0, 7), (7, 10)]),
        ("--axis=1 --ratio=0,1 --trans-format", [(0, 0), (0, 10)]),
    ],
)
def test_split(tool, x, options, ranges):
    tool.run(f"split x.npy -o piece{{}}.npy {options}")
    assert len(list(Path().glob("piece*"))) == len(ranges)
    for i, (begin, end) in enumerate(ranges):
        piece = x[:, begin:end]
        assert_same(np.load(f"piece{i}.npy"), piece.transpose(0, 3, 1, 2) if "trans" in options else piece)


def test_split_into_many_pieces(tool):
    np.save("in.npy", np.arange(300))
    tool.run("split in.npy -o {}.npy --axis=0 --ratio=" + ",".join("1" * 150))
    assert_same(np.concatenate([np.load(f"{i}.npy") for i in range(150)]), np.arange(300))


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ("", [0, 2, 5, 7]),
        ("--mode=nearest --match=opencv", [0, 2, 5, 7]),
        ("--align-corners", [0, 3, 6, 9]),
        ("--half-pixel-centers", [1, 3, 6, 8]),
    ],
)
def test_resize(tool, x, options, rows):
    tool.run(f"resize x.npy -o y.npy --size=4x6 {options}")
    assert_same(np.load("y.npy"), x[:, rows])


def test_resize_nchw(tool, x):
    tool.run("resize x.npy -o y.npy --size=12x9 --layout=nchw")
    assert_same(np.load("y.npy"), x.repeat(2, 2).repeat(3, 3))


@pytest.mark.parametrize("options", ["", "--layout=nchw --mode=linear --repeat=2"])
def test_resize_without_a_batch_axis(tool, x, options):
    np.save("item.npy", x[1])
    tool.run(f"resize x.npy -o y.npy --size=4x9 {options}")
    tool.run(f"resize item.npy -o z.npy --size=4x9 {options}")
    assert_same(np.load("z.npy"), np.load("y.npy")[1])


def test_a_forgotten_batch_axis_is_pointed_out(tool):
    Image.new("RGB", (30, 30)).save("in.png")
    tool.refuses("slice in.png -o out.png --index='10:20, 5:25'", "(0,20,30,3)", "batch axis", "':, 10:20'")


def test_resize_as_pillow(tool):
    image = Image.fromarray(random_array((26, 37, 3)))
    image.save("in.png")
    tool.run("resize in.png -o out.png --size=22x90 --match=pillow")
    assert_same(np.asarray(Image.open("out.png")), np.asarray(image.resize((90, 22), Image.NEAREST)))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("slice --begin=77 --end=0 --shrink-mask=1", ["slice", "77"]),
        ("crop --shape=1,99,1,1", ["crop", "99"]),
        ("crop --like=missing.npy", ["missing.npy"]),
        ("crop --shape=1,1,1,1 --offsets=x.npy", ["offsets"]),
        ("split --axis=7 --ratio=1,1", ["split", "7"]),
        ("resize --size=-5x4", ["resize", "-5"]),
    ],
)
def test_refusals_name_the_value(tool, x, line, words):
    tool.refuses(f"{line} x.npy -o y{{}}.npy", *words)
