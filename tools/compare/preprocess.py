#!/usr/bin/env python3
"""Times a letterboxed float32 network input beside OpenCV's cvtColor, resize, copyMakeBorder and blobFromImage."""

import sys
from collections.abc import Iterator

import numpy as np
from harness import CORES, Array, Race, race_main

# isort: split
import cv2

SIDE = 640
BORDER = 114
FRAMES = [(720, 1280), (1080, 1920), (2160, 3840)]
CONVERSIONS = {
    "rgb": None,
    "nv12": cv2.COLOR_YUV2RGB_NV12,
    "i420": cv2.COLOR_YUV2RGB_I420,
    "yuyv": cv2.COLOR_YUV2RGB_YUYV,
}


def make_race(pixels: str, height: int, width: int) -> Race:
    shape = {"rgb": (height, width, 3), "yuyv": (height, width, 2)}.get(pixels, (height * 3 // 2, width))
    frame = np.random.default_rng(0).integers(0, 256, shape, "uint8")
    rows = round(height * SIDE / width)
    margin = (SIDE - rows) // 2

    def opencv() -> Array:
        rgb = frame if pixels == "rgb" else cv2.cvtColor(frame, CONVERSIONS[pixels])
        small = cv2.resize(rgb, (SIDE, rows))
        boxed = cv2.copyMakeBorder(small, margin, margin, 0, 0, cv2.BORDER_CONSTANT, value=[BORDER] * 3)
        return cv2.dnn.blobFromImage(boxed, 1 / 255)

    options = [f"--size={SIDE}x{SIDE}", f"--letterbox={BORDER}", f"--pixels={pixels}"]
    # OpenCV rounds to bytes twice.
    return Race(f"{pixels.upper()} {height}p", "preprocess", frame, options, {"OpenCV": opencv}, opencv(), 1.5 / 255)


def races() -> Iterator[Race]:
    for height, width in FRAMES:
        for pixels in CONVERSIONS:
            yield make_race(pixels, height, width)


if __name__ == "__main__":
    cv2.setNumThreads(CORES)
    # Once glibc has freed a large block it keeps such blocks, so OpenCV's temporaries cost no page faults.
    np.empty(30 << 20, "uint8")
    sys.exit(race_main(__doc__, ["OpenCV"], races()))
