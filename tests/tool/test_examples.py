"""The examples that take a model, on small models with the ports of the real ones."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

FILES = Path(__file__).parents[1] / "model" / "files"


def example(tool, name, model, status=0):
    tool.path = tool.path.parent / "examples" / name
    return tool.run(f"'{FILES / model}' photo.jpg '{FILES / 'colours.txt'}'", status)


def test_classify(tool):
    Image.new("RGB", (300, 200), (20, 60, 240)).save("photo.jpg")
    lines = [line.split() for line in example(tool, "classify", "colours.onnx").stdout.splitlines()]
    palette = {"blue": (0, 0, 1), "black": (0, 0, 0), "white": (1, 1, 1), "green": (0, 1, 0), "red": (1, 0, 0)}
    levels = np.array([*palette.values(), (1, 1, 0)])
    offsets = (levels - np.asarray(Image.open("photo.jpg")).mean((0, 1)) / 255) / (0.229, 0.224, 0.225)
    weights = np.exp(-np.linalg.norm(offsets, axis=1))
    assert [label for _, label in lines] == list(palette)
    assert [float(share[:-1]) for share, _ in lines] == pytest.approx(100 * weights[:5] / weights.sum(), abs=0.06)


def test_detect(tool):
    """The letterbox is a quarter of this size. Without suppression, each square would have several boxes."""
    picture = Image.new("RGB", (256, 192))
    picture.paste((255, 0, 0), (0, 16, 128, 144))
    picture.paste((0, 0, 245), (128, 64, 256, 192))
    picture.save("photo.jpg", quality=100, subsampling=0)
    found = re.findall(r"(\d+)\.\d%  \((.*)\) to \((.*)\)  (\w+)", example(tool, "detect", "squares.onnx").stdout)
    assert [row[1:] for row in found] == [("0, 16", "128, 144", "red"), ("128, 64", "256, 192", "blue")]


@pytest.mark.parametrize(
    ("name", "model", "cause"),
    [
        ("classify", "none.onnx", "none.onnx"),
        ("classify", "affine.onnx", "one input"),
        ("detect", "affine.onnx", "one input"),
        ("detect", "colours.onnx", "anchors"),
    ],
)
def test_other_models_are_refused(tool, name, model, cause):
    Image.new("RGB", (8, 8)).save("photo.jpg")
    assert cause in example(tool, name, model, 1).stderr
