"""Each library's own linear and cubic resize of an (H, W, C) array. A library is imported when first used."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

import numpy as np
from harness import Array

Size = tuple[int, int]


@dataclass(frozen=True)
class Preset:
    library: str
    mode: str
    flags: tuple[str, ...]

    def resize(self, picture: Array, size: Size) -> Array:
        return LIBRARIES[self.library].resize(self, picture, size).reshape(*size, -1)


def tensorflow(preset: Preset, picture: Array, size: Size) -> Array:
    tf = import_module("tensorflow")
    if "antialias" in preset.flags:
        result = tf.image.resize(picture[None], size, f"bi{preset.mode}", antialias=True).numpy()
    else:
        operator = tf.raw_ops.ResizeBilinear if preset.mode == "linear" else tf.raw_ops.ResizeBicubic
        result = operator(images=picture[None], size=size, **dict.fromkeys(preset.flags, True)).numpy()
    # Its result is always float32.
    return np.rint(result).clip(0, 255).astype("uint8") if picture.dtype == "uint8" else result


def pytorch(preset: Preset, picture: Array, size: Size) -> Array:
    torch = import_module("torch")
    planes = torch.from_numpy(picture[None]).permute(0, 3, 1, 2)
    flags = dict.fromkeys(preset.flags, True)
    return torch.nn.functional.interpolate(planes, size, mode=f"bi{preset.mode}", **flags).permute(0, 2, 3, 1).numpy()


def opencv(preset: Preset, picture: Array, size: Size) -> Array:
    cv2 = import_module("cv2")
    method = cv2.INTER_LINEAR if preset.mode == "linear" else cv2.INTER_CUBIC
    return cv2.resize(picture, size[::-1], interpolation=method)


def pillow(preset: Preset, picture: Array, size: Size) -> Array:
    image = import_module("PIL.Image")
    method = image.BILINEAR if preset.mode == "linear" else image.BICUBIC
    planes = picture.transpose(2, 0, 1)
    return np.stack([image.fromarray(plane.copy()).resize(size[::-1], method) for plane in planes], -1)


@dataclass(frozen=True)
class Library:
    title: str
    module: str
    resize: Callable[[Preset, Array, Size], Array]
    flag_sets: tuple[tuple[str, ...], ...] = ((),)


LIBRARIES = {
    "tensorflow": Library(
        "TensorFlow", "tensorflow", tensorflow, ((), ("half_pixel_centers",), ("align_corners",), ("antialias",))
    ),
    "pytorch": Library(
        "PyTorch", "torch", pytorch, ((), ("align_corners",), ("antialias",), ("antialias", "align_corners"))
    ),
    "opencv": Library("OpenCV", "cv2", opencv),
    "pillow": Library("Pillow", "PIL", pillow),
}


def presets_of(library: str) -> list[Preset]:
    return [Preset(library, mode, flags) for mode in ("linear", "cubic") for flags in LIBRARIES[library].flag_sets]
