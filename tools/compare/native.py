"""dlprim's C API through ctypes, with the operands already on the device."""

import ctypes
import statistics
import subprocess
import time
from collections.abc import Sequence
from ctypes import byref, c_bool, c_char_p, c_double, c_int32, c_int64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from cases.job import BOOL, FLOATS, SIGNED, UNSIGNED
from harness import Array, RefusedError

MAX_RANK = 8
MAX_OUTPUTS = 4
DTYPES = (*FLOATS, *SIGNED, *UNSIGNED, *BOOL)  # in the order of dlp_dtype
INCLUDE = Path(__file__).parents[2] / "include"

# A job runs its setup and then `count` calls, each of which it waits for and times.
SOURCE = """
#include <dlprim/dlprim.h>
#include <dlprim/model.h>
#include <time.h>
#define DIM(axis) x->shape.dims[axis]
dlp_status open_context(const char *device, dlp_context **context) {
    return dlp_context_create(&(dlp_context_options){.device = device}, context);
}
dlp_status job(dlp_context *context, dlp_model *model, dlp_weights **weights, const dlp_tensor *x, dlp_tensor *y,
               int32_t count, double *seconds) {
    SETUP
    dlp_status status = DLP_OK;
    for (int32_t i = 0; status == DLP_OK && i < count; i++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        status = CALL;
        status = status == DLP_OK ? dlp_finish(context) : status;
        clock_gettime(CLOCK_MONOTONIC, &end);
        seconds[i] = (end.tv_sec - start.tv_sec) + (end.tv_nsec - start.tv_nsec) * 1e-9;
    }
    return status;
}
"""
RUN_MODEL = "dlp_model_run(model, x, y)"
MOST_CALLS = 2000


class Shape(ctypes.Structure):
    _fields_ = (("rank", c_int32), ("dims", c_int64 * MAX_RANK))


class Tensor(ctypes.Structure):
    _fields_ = (
        ("buffer", c_void_p),
        ("offset", c_int64),
        ("dtype", c_int32),
        ("shape", Shape),
        ("strides", c_int64 * MAX_RANK),
        ("owns_buffer", c_bool),
        ("is_result", c_bool),
    )


class Library:
    """The shared libraries of a build, and a context."""

    def __init__(self, build: Path, device: str, scratch: Path) -> None:
        self.build, self.scratch = build.resolve(), scratch
        self.compiled: dict[str, Any] = {}
        self.c = self.compile(RUN_MODEL)
        self.c.dlp_last_error.restype = c_char_p
        self.context = c_void_p()
        self.check(self.c.open_context(device.encode(), byref(self.context)))

    def check(self, status: int) -> None:
        if status:
            raise RefusedError(self.c.dlp_last_error().decode(errors="replace"))

    def compile(self, call: str, setup: str = "") -> Any:
        source = SOURCE.replace("CALL", call).replace("SETUP", setup)
        if source not in self.compiled:
            path = self.scratch / f"{len(self.compiled)}.so"
            folders = self.build / "src", self.build / "src" / "model"
            search = [option for folder in folders for option in (f"-L{folder}", f"-Wl,-rpath,{folder}")]
            command = ["cc", "-shared", "-fPIC", f"-I{INCLUDE}", "-xc", "-", f"-o{path}", *search]
            subprocess.run(
                [*command, "-Wl,--no-as-needed", "-ldlprim_onnx", "-ldlprim"], input=source.encode(), check=True
            )
            self.compiled[source] = ctypes.CDLL(str(path))
        return self.compiled[source]

    def upload(self, array: Array, tensor: Tensor) -> None:
        """With the array's strides, none of which may be negative."""
        span = array.itemsize + sum(
            (size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True)
        )
        buffer = c_void_p()
        self.check(self.c.dlp_buffer_create(self.context, c_int64(span), byref(buffer)))
        tensor.buffer, tensor.owns_buffer = buffer, True
        self.check(self.c.dlp_buffer_upload(buffer, c_int64(0), c_void_p(array.ctypes.data), c_int64(span)))
        tensor.dtype, tensor.shape.rank = DTYPES.index(array.dtype.name), array.ndim
        tensor.shape.dims[: array.ndim] = array.shape
        tensor.strides[: array.ndim] = [stride // array.itemsize for stride in array.strides]

    def download(self, tensor: Tensor) -> Array:
        array = np.empty(tensor.shape.dims[: tensor.shape.rank], DTYPES[tensor.dtype])
        self.check(self.c.dlp_tensor_download(byref(tensor), c_void_p(array.ctypes.data), c_int64(array.nbytes)))
        return array

    def measure(
        self, operands: Sequence[Array], seconds: float, call: str = "", setup: str = "", model: bytes = b""
    ) -> tuple[list[Array], float]:
        """The outputs and the median milliseconds of the call, or else of the model."""
        job = self.compile(call or RUN_MODEL, setup).job
        x, y, times = (Tensor * len(operands))(), (Tensor * MAX_OUTPUTS)(), (c_double * MOST_CALLS)()
        loaded, weights = c_void_p(), c_void_p()

        def run(count: int) -> list[float]:
            self.c.dlp_weights_release(weights)
            self.check(job(self.context, loaded, byref(weights), x, y, count, times))
            return list(times[:count])

        try:
            for array, tensor in zip(operands, x, strict=True):
                self.upload(array, tensor)
            if not call:
                self.check(
                    self.c.dlp_model_load_memory(self.context, model, c_int64(len(model)), None, None, byref(loaded))
                )
            median = statistics.median(run(min(max(round(seconds / min(run(2))), 3), MOST_CALLS)))
            return [self.download(tensor) for tensor in y if tensor.buffer], median * 1e3
        finally:
            for tensor in (*x, *y):
                self.c.dlp_tensor_release(byref(tensor))
            self.c.dlp_weights_release(weights)
            self.c.dlp_model_release(loaded)

    def peak_flops(self) -> float:
        """Of float32, in a second."""
        flops, rates = c_double(), []
        for _ in range(40):
            start = time.perf_counter()
            self.check(self.c.dlp_multiply_adds(self.context, c_int64(1 << 16), byref(flops)))
            self.check(self.c.dlp_finish(self.context))
            rates.append(flops.value / (time.perf_counter() - start))
        return max(rates)
