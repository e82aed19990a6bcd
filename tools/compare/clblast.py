"""CLBlast's float32 matrix product through ctypes. Debian has it as libclblast1."""

import ctypes
import os
from collections.abc import Callable
from ctypes import POINTER, byref, c_float, c_size_t, c_uint32, c_uint64, c_void_p

from harness import Array

DEVICE_TYPE_ALL, DEVICE_NAME, MEM_COPY_HOST_PTR = 0xFFFFFFFF, 0x102B, 1 << 5
ROW_MAJOR, NOT_TRANSPOSED = 101, 111


def find_device(opencl: ctypes.CDLL, name: str) -> c_void_p:
    platforms, devices, count = (c_void_p * 16)(), (c_void_p * 16)(), c_uint32()
    opencl.clGetPlatformIDs(16, platforms, byref(count))
    for platform in platforms[: count.value]:
        if opencl.clGetDeviceIDs(c_void_p(platform), c_uint64(DEVICE_TYPE_ALL), 16, devices, byref(count)):
            continue
        for device in map(c_void_p, devices[: count.value]):
            text = ctypes.create_string_buffer(256)
            opencl.clGetDeviceInfo(device, DEVICE_NAME, c_size_t(256), text, None)
            if text.value.decode().strip() == name:
                return device
    raise SystemExit(f"the system's OpenCL loader has no device '{name}'")


def square_product(device_name: str, a: Array, b: Array) -> Callable[[], None]:
    """A job that multiplies two square matrices, which are already on the device, and waits."""
    # A conda environment brings a loader of its own, which looks for drivers only inside it.
    os.environ.setdefault("OCL_ICD_VENDORS", "/etc/OpenCL/vendors")
    opencl, clblast = ctypes.CDLL("libOpenCL.so.1"), ctypes.CDLL("libclblast.so.1")
    for maker in (opencl.clCreateContext, opencl.clCreateCommandQueue, opencl.clCreateBuffer):
        maker.restype = c_void_p
    device = find_device(opencl, device_name)
    context = c_void_p(opencl.clCreateContext(None, 1, byref(device), None, None, None))
    queue = c_void_p(opencl.clCreateCommandQueue(context, device, c_uint64(0), None))
    side = c_size_t(len(a))

    def matrix(values: Array) -> tuple[c_void_p, c_size_t, c_size_t]:
        data = values.ctypes.data_as(POINTER(c_float))
        memory = opencl.clCreateBuffer(context, c_uint64(MEM_COPY_HOST_PTR), c_size_t(values.nbytes), data, None)
        return c_void_p(memory), c_size_t(0), side

    operands = [c_float(1), *matrix(a), *matrix(b), c_float(0), *matrix(a)]

    def job() -> None:
        layout = ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED
        status = clblast.CLBlastSgemm(*layout, side, side, side, *operands, byref(queue), None)
        if status or opencl.clFinish(queue):
            raise SystemExit(f"CLBlastSgemm failed with status {status}")

    return job
