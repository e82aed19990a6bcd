"""Tensor operators and ONNX inference on OpenCL devices and the processor."""

from dlprim._core import (
    CancelledError,
    Device,
    DeviceError,
    DeviceInfo,
    Error,
    Float16OverflowError,
    InvalidArgumentError,
    NoDeviceError,
    OutOfMemoryError,
    Tensor,
    UnsupportedError,
    __version__,
    devices,
    from_dlpack,
    to_device,
)
from dlprim._operators import boxes_to_frame, crop, preprocess, resize, slice, split, split_sizes
from dlprim._session import Port, Session

__all__ = [
    "CancelledError",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "Error",
    "Float16OverflowError",
    "InvalidArgumentError",
    "NoDeviceError",
    "OutOfMemoryError",
    "Port",
    "Session",
    "Tensor",
    "UnsupportedError",
    "__version__",
    "boxes_to_frame",
    "crop",
    "devices",
    "from_dlpack",
    "preprocess",
    "resize",
    "slice",
    "split",
    "split_sizes",
    "to_device",
]
