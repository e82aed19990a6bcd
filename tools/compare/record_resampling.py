#!/usr/bin/env python3
"""Prints the cases of tests/cases/resample_SOURCE.txt, whose README gives the format."""

import argparse
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from harness import Array
from presets import LIBRARIES, presets_of

PROBES = 24
SIZES = [
    ((7, 9, 3), (12, 23)),
    ((23, 31, 1), (10, 9)),
    ((1, 5, 4), (3, 1)),
    ((300, 410, 3), (2, 3)),
    ((3, 2000, 3), (2, 1333)),
    ((1500, 3, 2), (2111, 2)),
]
ONNX_NAMES = {
    "coordinate_transformation_mode": "coordinates",
    "nearest_mode": "rounding",
    "keep_aspect_ratio_policy": "aspect_policy",
    "cubic_coeff_a": "cubic_coefficient",
}


def noise(shape: tuple[int, ...], dtype: str) -> Array:
    """The same as noise_tensor in tests/support/samples.c."""
    index = np.arange(1, np.prod(shape) + 1, dtype="uint32")
    levels = ((index * index * np.uint32(2654435761)) >> 24).reshape(shape)
    return (levels if dtype == "uint8" else levels / 256).astype(dtype)


def listed(values: Any) -> str:
    return ",".join(str(value).removesuffix(".0") for value in np.ravel(values))


def probed(result: Array, most: int = PROBES) -> str:
    count = min(result.size, most)
    indices = np.arange(count) * (result.size - 1) // max(count - 1, 1)
    return f"-> shape={listed(result.shape)} values={listed(result.ravel()[indices])}"


def credit(title: str, module: str) -> str:
    return f"# Recorded from {title} {import_module(module).__version__}"


def preset_cases(library: str) -> Iterator[str]:
    yield credit(LIBRARIES[library].title, LIBRARIES[library].module)
    for preset in presets_of(library):
        for shape, size in SIZES:
            for dtype in ("float32", "uint8"):
                words = " ".join([library, preset.mode, *preset.flags, dtype])
                result = preset.resize(noise(shape, dtype), size)[None]
                yield f"input=1,{listed(shape)} size={listed(size)} {words} {probed(result)}"


def onnx_words(settings: dict[str, Any]) -> str:
    values = {key: value.decode() if isinstance(value, bytes) else value for key, value in settings.items()}
    texts = {key: value if isinstance(value, str) else listed(value) for key, value in values.items()}
    return " ".join(f"{ONNX_NAMES.get(key, key)}={text}" for key, text in texts.items())


def onnx_own_cases() -> Iterator[str]:
    onnx = import_module("onnx")
    yield f"# The Resize tests of ONNX {onnx.__version__} (Apache-2.0)"
    for folder in sorted(Path(onnx.__path__[0], "backend/test/data/node").glob("test_resize_*")):
        node = onnx.load(folder / "model.onnx").graph.node[0]
        files = sorted((folder / "test_data_set_0").glob("*.pb"))
        x, *operands, y = (onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in files)
        names = [name for name, given in zip(("roi", "scales", "sizes"), node.input[1:], strict=False) if given]
        settings = {entry.name: onnx.helper.get_attribute_value(entry) for entry in node.attribute}
        words = onnx_words(settings | dict(zip(names, operands, strict=True)))
        yield f"input={listed(x.shape)} data={listed(x)} {words} {probed(y, y.size)}"


def onnx_random_settings(rng: Any, number: int) -> tuple[tuple[int, ...], dict[str, Any], dict[str, Array]]:
    shape = tuple(rng.integers(2, 7, 1 + number % 4))
    mode = rng.choice(["nearest", "linear", "cubic"])
    coordinates = rng.choice(
        [
            "half_pixel",
            "half_pixel_symmetric",
            "pytorch_half_pixel",
            "align_corners",
            "asymmetric",
            "tf_crop_and_resize",
        ]
    )
    axes = rng.permutation(len(shape))[: rng.integers(1, len(shape) + 1)].tolist()
    attributes: dict[str, Any] = {"mode": str(mode), "coordinate_transformation_mode": str(coordinates), "axes": axes}
    if mode == "nearest":
        attributes["nearest_mode"] = str(rng.choice(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]))
    else:
        attributes["antialias"] = int(rng.integers(2))
        # The reference fails on exclude_outside with a plain linear filter, where it would change nothing.
        attributes["exclude_outside"] = int(rng.integers(2)) if mode == "cubic" or attributes["antialias"] else 0
        attributes["cubic_coeff_a"] = float(rng.choice([-0.5, -0.75, -1]))
    lengths = rng.uniform(2.1, rng.choice([4, 9]), len(axes))
    if mode == "nearest" and coordinates == "half_pixel_symmetric":
        # An odd output's middle sample lies on a tie, which the reference's rounding errors break either way.
        lengths += np.floor(lengths) % 2
    operands = {"scales": (lengths / np.take(shape, axes)).astype("float32")}
    if coordinates == "tf_crop_and_resize":
        operands["roi"] = rng.uniform(-0.3, 1.3, 2 * len(axes)).astype("float32")
        attributes["extrapolation_value"] = 0.5
    return shape, attributes, operands


def onnx_cases() -> Iterator[str]:
    yield from onnx_own_cases()
    onnx, reference = import_module("onnx"), import_module("onnx.reference")
    yield credit("the reference implementation in ONNX", "onnx")
    rng = np.random.default_rng(0)
    for number in range(96):
        shape, attributes, operands = onnx_random_settings(rng, number)
        node = onnx.helper.make_node("Resize", ["x", "roi" * ("roi" in operands), "scales"], ["y"], **attributes)
        (y,) = reference.ReferenceEvaluator(node).run(None, {"x": noise(shape, "float32"), **operands})
        yield f"input={listed(shape)} {onnx_words(attributes | operands)} {probed(y)}"


def frame_cases() -> Iterator[str]:
    cv2 = import_module("cv2")
    yield credit("cvtColor, resize and copyMakeBorder in OpenCV", "cv2")
    formats = {
        "bgr": ((22, 34, 3), cv2.COLOR_BGR2RGB),
        "rgba": ((22, 34, 4), cv2.COLOR_RGBA2RGB),
        "bgra": ((22, 34, 4), cv2.COLOR_BGRA2RGB),
        "grey": ((22, 34), cv2.COLOR_GRAY2RGB),
        "nv12": ((33, 34), cv2.COLOR_YUV2RGB_NV12),
        "nv21": ((33, 34), cv2.COLOR_YUV2RGB_NV21),
        "i420": ((33, 34), cv2.COLOR_YUV2RGB_I420),
        "yuyv": ((22, 34, 2), cv2.COLOR_YUV2RGB_YUYV),
    }
    for name, (shape, code) in formats.items():
        rgb = cv2.cvtColor(noise(shape, "uint8"), code).astype("float32")
        start = f"input={listed(shape)} pixels={name}"
        yield f"{start} size=22,34 {probed(rgb[None], 2 * PROBES)}"
        yield f"{start} size=9,40 crop=3,5,18,21 {probed(cv2.resize(rgb[3:21, 5:26], (40, 9))[None], 2 * PROBES)}"
        boxed = cv2.copyMakeBorder(cv2.resize(rgb, (15, 10)), 1, 2, 0, 0, cv2.BORDER_CONSTANT, value=[114] * 3)
        yield f"{start} size=13,15 letterbox=114 {probed(boxed[None], 2 * PROBES)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", choices=[*LIBRARIES, "onnx", "frames"])
    source = parser.parse_args().source
    print(
        *(onnx_cases() if source == "onnx" else frame_cases() if source == "frames" else preset_cases(source)), sep="\n"
    )


if __name__ == "__main__":
    main()
