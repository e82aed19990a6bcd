#!/usr/bin/env python3
"""Times slices and nearest resizes beside NumPy, PyTorch and OpenCV, which write to an output made beforehand."""

import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from harness import CORES, Array, Race, race_main

# isort: split
import cv2
import torch

SLICES = [
    ("crop of float32 feature maps", "float32", (1, 64, 512, 512), ":, :, 8:504, 8:504"),
    ("1080p out of a 4K frame", "uint8", (1, 2160, 3840, 3), ":, 301:1381, 777:2697"),
    ("every second pixel of 8 float32 pictures", "float32", (8, 3, 640, 640), ":, :, ::2, ::2"),
    ("BGR to RGB at 4K", "uint8", (1, 2160, 3840, 3), ":, :, :, ::-1"),
    ("mirror of 1080p", "uint8", (1, 1080, 1920, 3), ":, :, ::-1"),
    ("one channel of RGBA 1080p", "uint8", (1, 1080, 1920, 4), ":, :, :, 1:2"),
]
RESIZES = [((1080, 1920), (360, 640)), ((720, 1280), (1080, 1920)), ((1080, 1920), (2160, 3840))]


def random_array(shape: tuple[int, ...], dtype: str) -> Array:
    return np.random.default_rng(0).integers(0, 256, shape, "uint8").astype(dtype)


def slice_race(name: str, dtype: str, shape: tuple[int, ...], text: str) -> Race:
    data = random_array(shape, dtype)
    index = tuple(slice(*(int(n) if n.strip() else None for n in axis.split(":"))) for axis in text.split(","))
    view, out = data[index], data[index].copy()
    peers: dict[str, Callable[[], object]] = {"NumPy": partial(np.copyto, out, view)}
    if min(view.strides) > 0:
        peers["PyTorch"] = partial(torch.from_numpy(out).copy_, torch.from_numpy(view))
    elif view.strides[3] < 0:
        peers["OpenCV"] = partial(cv2.cvtColor, data[0], cv2.COLOR_BGR2RGB, out[0])
    else:
        peers["OpenCV"] = partial(cv2.flip, data[0], 1, out[0])
    return Race(name, "slice", data, [f"--index={text}"], peers, view, 0)


def resize_race(source: tuple[int, int], target: tuple[int, int]) -> Race:
    data, out = random_array((1, *source, 3), "uint8"), np.empty((*target, 3), "uint8")
    opencv = partial(cv2.resize, data[0], target[::-1], out, interpolation=cv2.INTER_NEAREST)
    options = [f"--size={target[0]}x{target[1]}", "--match=opencv"]
    name = f"nearest, RGB {source[0]}p to {target[0]}p"
    return Race(name, "resize", data, options, {"OpenCV": opencv}, opencv()[None].copy(), 0)


def races() -> Iterator[Race]:
    yield from (slice_race(*job) for job in SLICES)
    yield from (resize_race(*job) for job in RESIZES)


if __name__ == "__main__":
    torch.set_num_threads(CORES)
    cv2.setNumThreads(CORES)
    sys.exit(race_main(__doc__, ["NumPy", "PyTorch", "OpenCV"], races()))
