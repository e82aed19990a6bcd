#!/usr/bin/env python3
"""Times linear resize beside OpenCV and PyTorch, which get every core and a preallocated output."""

import sys
from collections.abc import Iterator

import numpy as np
from harness import CORES, Race, race_main

# isort: split
import cv2
import torch

# Name, input shape, new size, and whether the layout is NCHW. Each runs in uint8 and in float32.
JOBS = [
    ("RGB 1080p to 360x640", (1, 1080, 1920, 3), (360, 640), False),
    ("RGB 1080p to 540x960", (1, 1080, 1920, 3), (540, 960), False),
    ("RGB 1080p to 224x224", (1, 1080, 1920, 3), (224, 224), False),
    ("RGB 720p to 513x911", (1, 720, 1280, 3), (513, 911), False),
    ("grey 1080p to 720p", (1, 1080, 1920, 1), (720, 1280), False),
    ("RGBA 1080p to 600x800", (1, 1080, 1920, 4), (600, 800), False),
    ("RGB 360p to 720p", (1, 360, 640, 3), (720, 1280), False),
    ("RGB 720p to 1080p", (1, 720, 1280, 3), (1080, 1920), False),
    ("grey 480x640 to 1111x1481", (1, 480, 640, 1), (1111, 1481), False),
    ("21 planes 65 to 513", (1, 21, 65, 65), (513, 513), True),
    ("128 planes 40 to 80", (1, 128, 40, 40), (80, 80), True),
    ("64 channels 80 to 160", (1, 80, 80, 64), (160, 160), False),
]


def make_race(name: str, shape: tuple[int, ...], size: tuple[int, int], planar: bool, dtype: str) -> Race:
    x = np.random.default_rng(0).integers(0, 256, shape, "uint8").astype(dtype)
    y = np.empty((*shape[:2], *size) if planar else (shape[0], *size, shape[3]), dtype)
    source, target = (torch.from_numpy(a) if planar else torch.from_numpy(a).permute(0, 3, 1, 2) for a in (x, y))
    pictures = list(zip(x[0], y[0], strict=True) if planar else zip(x, y, strict=True))

    def opencv() -> None:
        for picture, result in pictures:
            cv2.resize(picture, size[::-1], result, interpolation=cv2.INTER_LINEAR)

    def pytorch() -> None:
        torch.ops.aten.upsample_bilinear2d.out(source, size, False, out=target)

    pytorch()
    options = [f"--size={size[0]}x{size[1]}", "--mode=linear", "--match=pytorch", *["--layout=nchw"] * planar]
    tolerance = 1 if dtype == "uint8" else 255e-5
    return Race(f"{name}, {dtype}", "resize", x, options, {"OpenCV": opencv, "PyTorch": pytorch}, y.copy(), tolerance)


def races() -> Iterator[Race]:
    for dtype in ("uint8", "float32"):
        for name, shape, size, planar in JOBS:
            yield make_race(name, shape, size, planar, dtype)


if __name__ == "__main__":
    torch.set_num_threads(CORES)
    cv2.setNumThreads(CORES)
    sys.exit(race_main(__doc__, ["OpenCV", "PyTorch"], races()))
