"""Each argument reaches the library, for arrays as NumPy can lay them out."""

import subprocess
import sys
from pathlib import Path

import dlprim
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import patterned

BLOCK = patterned(4, 5, 6)
FRAME = patterned(12, 16, 3, dtype="uint8")


def inside_records(array):
    records = np.zeros(array.shape, [("gap", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


LAYOUTS = {
    "dense": BLOCK,
    "transposed": BLOCK.T,
    "backwards": BLOCK[::-1, ::2, ::-2],
    "broadcast": np.broadcast_to(BLOCK[0, 0], (4, 5, 6)),
    "unaligned": inside_records(BLOCK),
    "swapped": BLOCK.astype(">f4"),
    "empty": BLOCK[:, :0],
    "list": BLOCK.tolist(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_an_input(layout, device):
    array = LAYOUTS[layout]
    assert_array_equal(dlprim.slice(array, np.s_[1:, ..., ::-1], device=device), np.asarray(array)[1:, ..., ::-1])


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLqQefd"])
def test_every_type_comes_back(dtype):
    array = patterned(7, dtype=dtype)
    assert_array_equal(dlprim.slice(array, "::-2"), array[::-2], strict=True)


@pytest.mark.parametrize(
    "index",
    [*np.s_[1, -1, ..., None, ::-1, 3:0:-2, 9:, : 10**30, np.int8(2)], (), (1, 2, 3), np.s_[None, ..., -2::-1, 0]],
    ids=str,
)
def test_an_index_means_what_it_does_to_numpy(index):
    assert_array_equal(dlprim.slice(BLOCK, index), BLOCK[index], strict=True)
    assert_array_equal(dlprim.from_dlpack(BLOCK)[index].numpy(), BLOCK[index], strict=True)


def test_crop(device):
    assert_array_equal(dlprim.crop(BLOCK, (2, -1, 3), np.array([1, 2, 3]), device=device), BLOCK[1:3, 2:, 3:])


@pytest.mark.parametrize(
    ("pieces", "options", "ranges"),
    [
        (2, {}, [(0, 3), (3, 6)]),
        ((1, 2), {}, [(0, 2), (2, 6)]),
        (2, {"extend_top": (0, 1), "extend_bottom": (2, 0)}, [(0, 5), (2, 6)]),
        (2, {"stride": 3, "pad_top": 1}, [(0, 5), (5, 6)]),
    ],
)
def test_split(pieces, options, ranges):
    got = dlprim.split(BLOCK, pieces, -1, **options)
    assert [piece.tolist() for piece in got] == [BLOCK[..., begin:end].tolist() for begin, end in ranges]


def test_split_by_sizes_and_into_planes(device):
    got = dlprim.split_sizes(BLOCK, (1, -1), 1, device=device)
    assert [piece.tolist() for piece in got] == [BLOCK[:, :1].tolist(), BLOCK[:, 1:].tolist()]
    assert_array_equal(dlprim.split(BLOCK[None], 1, 1, trans_format=True)[0], BLOCK[None].transpose(0, 3, 1, 2))


def test_resize_and_preprocess(device):
    assert_array_equal(dlprim.resize(FRAME[None], (24, 48), device=device)[0], FRAME.repeat(2, 0).repeat(3, 1))
    got = dlprim.preprocess(FRAME, (12, 16), mean=(0.1, 0.2, 0.3), std=0.5, device=device)
    assert_allclose(got[0], ((FRAME / 255 - (0.1, 0.2, 0.3)) / 0.5).transpose(2, 0, 1), atol=1e-5)


@pytest.mark.parametrize(
    ("verb", "array", "options"),
    [
        ("resize", BLOCK[None], {"mode": "linear", "match": "pytorch", "layout": "nchw", "antialias": True}),
        ("resize", BLOCK[None], {"mode": "cubic", "match": "opencv"}),
        ("resize", BLOCK[None], {"match": "pillow"}),
        ("resize", BLOCK[None], {"mode": "linear", "align_corners": True}),
        ("resize", BLOCK[None], {"mode": "linear", "half_pixel_centers": True}),
        ("preprocess", FRAME, {"pixels": "bgr", "filter": "cubic", "dtype": "float16", "layout": "nhwc"}),
        ("preprocess", FRAME, {"bgr": True, "filter": "linear-antialias", "scale": 0.5, "mean": 3}),
        ("preprocess", FRAME[..., 0], {"pixels": "nv21", "matrix": "bt709", "full_range": True}),
        ("preprocess", FRAME[..., 0], {"pixels": "i420", "filter": "cubic-antialias"}),
        ("preprocess", FRAME[..., :2], {"pixels": "yuyv"}),
    ],
)
def test_options_mean_what_they_do_to_the_command(verb, array, options, tmp_path):
    np.save(tmp_path / "in.npy", array)
    flags = [f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}") for name, value in options.items()]
    command = [Path(sys.executable).with_name("dlprim"), verb, "in.npy", "-o", "out.npy", "--size=3x7", "--device=cpu"]
    subprocess.run([*command, *flags], cwd=tmp_path, check=True)
    assert_array_equal(getattr(dlprim, verb)(array, (3, 7), **options), np.load(tmp_path / "out.npy"), strict=True)


def test_regions_letterbox_planes_and_quantised_output():
    plain = {"dtype": np.uint8, "layout": "nhwc"}
    got = dlprim.preprocess(
        FRAME, (4, 4), regions=[(1, 2, 4, 4), (5, 6, 2, 4)], letterbox=True, border=(1, 2, 3), **plain
    )
    assert_array_equal(got[0], FRAME[1:5, 2:6])
    assert_array_equal(got[1, 1:3], FRAME[5:7, 6:10])
    assert got[1, 0, 0].tolist() == [1, 2, 3]
    nv12 = FRAME[..., 0]
    whole = dlprim.preprocess(nv12, (4, 4), pixels="nv12")
    assert_array_equal(dlprim.preprocess(nv12[:8], (4, 4), pixels="nv12", chroma=[nv12[8:]]), whole)
    signed = dlprim.preprocess(FRAME, (12, 16), dtype="int8", layout="nhwc", output_scale=1 / 255, zero_point=-128)
    assert_array_equal(signed[0], FRAME.astype(int) - 128)


def test_boxes_go_back_to_the_frame():
    boxes = np.array([[0, 1, 2, 9]], "float32")
    got = dlprim.boxes_to_frame(boxes, FRAME.shape, (4, 4), region=(2, 6, 4, 8), letterbox=True)
    assert got.tolist() == [[6, 2, 10, 6]]
    assert dlprim.boxes_to_frame(boxes[:0], FRAME.shape, (4, 4)).shape == (0, 4)


def test_out_may_be_a_view_or_a_tensor(device):
    canvas = np.zeros((4, 5, 12), "float32")
    out = canvas[..., ::2]
    assert dlprim.slice(BLOCK, "::-1", device=device, out=out) is out
    assert_array_equal(out, BLOCK[::-1])
    assert not canvas[..., 1::2].any()
    tensor = dlprim.to_device(BLOCK, device)
    dlprim.slice(BLOCK, 3, device=device, out=tensor[0])
    assert_array_equal(tensor.numpy(), BLOCK[[3, 1, 2, 3]])


def test_cpu_reads_its_input_in_place():
    array = BLOCK.copy()
    with pytest.raises(dlprim.InvalidArgumentError, match="overlap"):
        dlprim.slice(array[::-1], ..., out=array)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: dlprim.slice(BLOCK, 4), ValueError, "^slice: "),
        (lambda: dlprim.slice(BLOCK, [0, 1]), TypeError, "an index holds"),
        (lambda: dlprim.slice(BLOCK, (None,) * 40), ValueError, "index has 40 entries"),
        (lambda: dlprim.slice(BLOCK, np.s_[::0]), ValueError, "zero"),
        (lambda: dlprim.slice(BLOCK.astype(complex), 0), TypeError, "complex128"),
        (lambda: dlprim.slice(None, 0), TypeError, "NoneType"),
        (lambda: dlprim.slice(np.ones((1,) * 9), 0), dlprim.UnsupportedError, "9 axes"),
        (lambda: dlprim.slice(BLOCK, 0, out=LAYOUTS["broadcast"]), ValueError, "read-only"),
        (
            lambda: dlprim.slice(BLOCK, 0, out=np.zeros(3)),
            ValueError,
            r"float64\(3\), but the result is float32\(5,6\)",
        ),
        (lambda: dlprim.slice(BLOCK, ..., out=LAYOUTS["swapped"]), TypeError, "out must be"),
        (lambda: dlprim.crop(BLOCK, (9, 9, 9)), ValueError, "^crop: "),
        (lambda: dlprim.crop(BLOCK, 3), TypeError, "shape must be a sequence"),
        (lambda: dlprim.crop(BLOCK, (1.5, 1, 1)), TypeError, "integer"),
        (lambda: dlprim.split(BLOCK, 0), ValueError, "^split: "),
        (lambda: dlprim.split(BLOCK, -1, extend_top=[1]), ValueError, "^split: "),
        (lambda: dlprim.split(BLOCK, 10**6), dlprim.Error, "^split: "),
        (lambda: dlprim.split(BLOCK, 2, extend_top=[1]), ValueError, "extend_top has 1 entries, but takes 2"),
        (lambda: dlprim.split_sizes(BLOCK, ()), ValueError, "^split_sizes: "),
        (lambda: dlprim.resize(BLOCK, (2, 2)), ValueError, "^resize: "),
        (lambda: dlprim.resize(BLOCK[None], (2, 2), mode="line"), ValueError, "not one of nearest, linear, cubic"),
        (lambda: dlprim.resize(BLOCK[None], (2**25, 2**25)), MemoryError, "^resize: "),
        (lambda: dlprim.preprocess(BLOCK, (2, 2)), ValueError, "^preprocess: "),
        (lambda: dlprim.preprocess(FRAME, (2, 2), mean=(1, 2)), ValueError, "mean has 2 entries"),
        (lambda: dlprim.preprocess(FRAME, (2, 2), border=256), ValueError, "0 to 255"),
        (lambda: dlprim.preprocess(FRAME, (2, 2), regions=[]), ValueError, "regions is empty"),
        (lambda: dlprim.preprocess(FRAME, (2, 2), chroma=[FRAME] * 3), ValueError, "at most 2"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()
