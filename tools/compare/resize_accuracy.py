#!/usr/bin/env python3
"""Compares every element of linear and cubic resizes of noise with the libraries that the presets name."""

import sys

import numpy as np
from harness import Tool, largest_difference, tool_parser
from presets import LIBRARIES, Preset, presets_of

SIZES = [
    ((37, 53, 3), (20, 31)),
    ((37, 53, 1), (90, 131)),
    ((40, 60, 4), (20, 30)),
    ((1, 9, 3), (5, 1)),
    ((2, 3, 2), (301, 407)),
    ((480, 640, 3), (3, 2)),
    ((480, 640, 3), (224, 224)),
    ((9, 3840, 3), (11, 1333)),
    ((2160, 9, 1), (2999, 7)),
]
LIMITS = {"float32": 1e-5, "uint8": 1}


def worst_error(tool: Tool, preset: Preset, dtype: str) -> float:
    options = [
        f"--match={preset.library}",
        f"--mode={preset.mode}",
        *(f"--{f.replace('_', '-')}" for f in preset.flags),
    ]
    errors = []
    for shape, size in SIZES:
        noise = np.random.default_rng(0).random(shape)
        picture = (noise * 256 if dtype == "uint8" else noise).astype(dtype)
        got, _ = tool.run("resize", picture[None], [f"--size={size[0]}x{size[1]}", *options])
        errors.append(largest_difference(got[0], preset.resize(picture, size)))
    return max(errors)


def main() -> int:
    parser = tool_parser(__doc__)
    parser.add_argument("libraries", nargs="+", choices=LIBRARIES)
    options = parser.parse_args()
    tool = Tool(options.tool, options.device)
    print("| Preset | float32, of the range | uint8, levels |\n|---|---:|---:|")
    failed = False
    for preset in (preset for library in options.libraries for preset in presets_of(library)):
        errors = {dtype: worst_error(tool, preset, dtype) for dtype in LIMITS}
        failed |= any(errors[dtype] > limit for dtype, limit in LIMITS.items())
        name = " ".join([LIBRARIES[preset.library].title, preset.mode, *preset.flags])
        print(f"| {name} | {errors['float32']:.1e} | {errors['uint8']:.0f} |", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
