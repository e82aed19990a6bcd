"""The operators' names and defaults. The library checks the arguments and does the work."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from dlprim import _core
from dlprim._types import Array, Channels, DeviceLike, Index, Input, Layout, Pixels, SupportsDLPack, operator, splitter


@operator
def slice(array: Input, /, index: Index, *, device: DeviceLike = None, out: SupportsDLPack | None = None) -> Any:
    """A dense copy of array[index], for an index such as np.s_[..., ::-1] or its text, "..., ::-1"."""
    return _core.slice((array,), device, out, index)


@operator
def crop(
    array: Input,
    /,
    shape: Sequence[int] | None = None,
    offsets: Sequence[int] | None = None,
    *,
    device: DeviceLike = None,
    out: SupportsDLPack | None = None,
) -> Any:
    """The window of `shape` that starts at `offsets`. Each has an entry for every axis; a size of -1 takes the rest."""
    return _core.crop((array,), device, out, shape, offsets)


@splitter
def split(
    array: Input,
    /,
    pieces: int | Sequence[int],
    axis: int = 0,
    *,
    extend_top: Sequence[int] | None = None,
    extend_bottom: Sequence[int] | None = None,
    stride: int = 0,
    pad_top: int = 0,
    trans_format: bool = False,
    device: DeviceLike = None,
) -> Any:
    """Cuts an axis into so many even pieces, or in a ratio such as (1, 2, 1).

    Piece i reaches extend_top[i] before its border and extend_bottom[i] past the next. With a convolution's `stride`
    and `pad_top`, the borders move to where its windows start. `trans_format` turns NHWC into NCHW on the way.
    """
    count, ratio = (len(pieces), pieces) if hasattr(pieces, "__len__") else (pieces, None)
    return _core.split(
        (array,), device, None, axis, count, ratio, extend_top, extend_bottom, stride, pad_top, trans_format
    )


@splitter
def split_sizes(array: Input, /, sizes: Sequence[int], axis: int = 0, *, device: DeviceLike = None) -> Any:
    """Cuts an axis into pieces of these lengths. One may be -1, for the rest."""
    return _core.split_sizes((array,), device, None, axis, len(sizes), sizes)


@operator
def resize(
    array: Input,
    /,
    size: Sequence[int],
    *,
    mode: Literal["nearest", "linear", "cubic"] = "nearest",
    match: Literal["tensorflow", "opencv", "pillow", "pytorch"] = "tensorflow",
    layout: Layout = "nhwc",
    align_corners: bool = False,
    half_pixel_centers: bool = False,
    antialias: bool = False,
    device: DeviceLike = None,
    out: SupportsDLPack | None = None,
) -> Any:
    """Resizes a batch of pictures, which has four axes, to (height, width) as the framework in `match` does."""
    return _core.resize((array,), device, out, size, mode, match, layout, align_corners, half_pixel_centers, antialias)


@operator
def preprocess(
    frame: Input,
    /,
    size: Sequence[int],
    *,
    pixels: Pixels = "rgb",
    chroma: Sequence[Input] = (),
    matrix: Literal["bt601", "bt709"] = "bt601",
    full_range: bool = False,
    regions: Sequence[Sequence[int]] | Array | None = None,
    filter: Literal["linear", "cubic", "linear-antialias", "cubic-antialias"] = "linear",
    letterbox: bool = False,
    border: Channels = 0,
    scale: float | None = None,
    mean: Channels = 0,
    std: Channels = 1,
    dtype: DTypeLike = "float32",
    layout: Layout = "nchw",
    bgr: bool = False,
    output_scale: float | None = None,
    zero_point: int = 0,
    device: DeviceLike = None,
    out: SupportsDLPack | None = None,
) -> Any:
    """Turns a uint8 frame into a network's input of (height, width), in one pass.

    Each of `regions`, as (y, x, height, width), gives one item of the batch. Each channel becomes
    (value * scale - mean) / std. `scale` is 1 / 255 by default, or 1 for integers with no `output_scale`.
    `chroma` holds the other planes when the frame is only Y.
    """
    geometry = (size, pixels, regions, letterbox)
    if scale == 0 or output_scale == 0:
        raise _core.InvalidArgumentError("preprocess: a scale is 0; give None for the default")
    type_name = dtype if isinstance(dtype, str) else np.dtype(dtype).name
    options = (matrix, filter, type_name, layout, full_range, bgr, scale or 0, output_scale or 0, zero_point)
    return _core.preprocess((frame, *chroma), device, out, geometry, mean, std, border, *options)


def boxes_to_frame(
    boxes: ArrayLike,
    frame_shape: Sequence[int],
    size: Sequence[int],
    *,
    pixels: Pixels = "rgb",
    region: Sequence[int] | None = None,
    letterbox: bool = False,
) -> Array:
    """Maps rows of (left, top, right, bottom) from the output of such a preprocess() back to the frame's pixels."""
    geometry = (size, pixels, None if region is None else (region,), letterbox)
    return np.array(_core.boxes_to_frame(boxes, frame_shape, geometry), np.float32).reshape(-1, 4)
