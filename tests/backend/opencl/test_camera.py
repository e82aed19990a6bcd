"""examples/camera.c, on raw frames and on a file that poses as a camera."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import PROGRAMS

FILES = Path(__file__).parents[2] / "model" / "files"
EXAMPLE = PROGRAMS.parents[2] / "examples" / "camera"
WIDTH, HEIGHT, SIDE = 256, 192, 128
YUV = {"red": (81, 90, 240), "green": (145, 54, 34), "blue": (41, 240, 110)}
SQUARES = [("red", 0, 16), ("blue", 128, 64), ("green", 64, 32), ("red", 112, 0), ("blue", 16, 48)]


def raw_frame(pixels, colour, left, top):
    frame = np.full((HEIGHT, WIDTH, 3), 0 if pixels == "rgb" else (16, 128, 128), np.uint8)
    frame[top : top + SIDE, left : left + SIDE] = 255 * (np.array([*YUV]) == colour) if pixels == "rgb" else YUV[colour]
    luma = frame[..., 0]
    planes = {
        "nv12": [luma, frame[::2, ::2, 1:]],
        "i420": [luma, frame[::2, ::2, 1], frame[::2, ::2, 2]],
        "yuyv": [np.dstack([luma, frame[:, ::2, 1:].reshape(HEIGHT, WIDTH)])],
        "rgb": [frame],
    }
    return b"".join(plane.tobytes() for plane in planes[pixels])


FRAMES = b"".join(raw_frame("nv12", *square) for square in SQUARES)
BOXES = "".join(
    f"frame {i}\n({left}, {top}) to ({left + SIDE}, {top + SIDE})  {colour}\n"
    for i, (colour, left, top) in enumerate(SQUARES)
)


def run(program, source="-", frames=FRAMES, width=WIDTH, status=0, pixels=(), **settings):
    command = [program, FILES / "squares.onnx", source, str(width), str(HEIGHT), FILES / "colours.txt", *pixels]
    env = {**os.environ, "DLPRIM_DEVICE": "cpu", **settings}
    done = subprocess.run(command, input=frames, env=env, capture_output=True, timeout=300, check=False)
    assert done.returncode == status, done.stderr
    return re.sub(r" *[\d.]+%  ", "", done.stdout.decode()), done.stderr.decode()


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_raw_frames_give_their_own_boxes(device):
    assert run(EXAMPLE, DLPRIM_DEVICE=device) == (BOXES, "Frames are uploaded.\n")


@pytest.mark.parametrize("pixels", ["i420", "yuyv", "rgb"])
def test_raw_frames_of_other_formats(pixels):
    frames = b"".join(raw_frame(pixels, *square) for square in SQUARES)
    assert run(EXAMPLE, frames=frames, pixels=[pixels])[0] == BOXES


@pytest.mark.parametrize(
    ("pose", "settings", "way"),
    [
        ("", {}, "in place"),
        ("", {"CAMERA_IS_MULTIPLANAR": "1"}, "in place"),
        ("importing", {}, "in place"),
        ("processor", {}, "uploaded"),
    ],
)
def test_a_camera_is_read_in_place_where_it_can_be(client, pose, settings, way):
    source = client.folder / "frames.nv12"
    source.write_bytes(FRAMES)
    if pose:
        settings = {"DLPRIM_DEVICE": "opencl", "DLPRIM_OPENCL_LIBRARY": client.install_driver("driver.so", pose)}
    boxes, notes = run(PROGRAMS / "posed_camera", source, b"", **settings)
    assert boxes == BOXES
    assert way in notes
    assert ("no extension" in notes) == (way == "uploaded")


def test_bad_input_is_named(tmp_path):
    assert run(EXAMPLE, frames=b"")[0] == ""
    assert "within a frame" in run(EXAMPLE, frames=FRAMES[:-1], status=1)[1]
    assert "none.nv12: No such file" in run(EXAMPLE, tmp_path / "none.nv12", status=1)[1]
    assert "the format is not nv12" in run(EXAMPLE, frames=b"", pixels=["jpeg"], status=1)[1]
    assert "Usage" in run(EXAMPLE, width=255, status=2)[1]
