#!/usr/bin/env python3
"""Enlarge a picture in ONNX Runtime, with dlprim as the provider.

Needs: pip install onnxruntime
"""

import argparse
from pathlib import Path

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

MODEL = Path(__file__).parent / "models" / "upscaler.onnx"
VENDOR = 0x646C70  # names dlprim's device memory


def open_session(provider: str, device: str) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.add_provider_for_devices([d for d in ort.get_ep_devices() if d.ep_name == provider], {"device": device})
    return ort.InferenceSession(MODEL, options, enable_fallback=False)


def enlarge_twice_on_device(picture: NDArray[np.uint8], device: str) -> NDArray[np.uint8]:
    """Only the first input and the last output cross between the host and the device."""
    session = open_session("DlprimOpenCLExecutionProvider", device)
    _, height, width, _ = picture.shape
    between = ort.OrtValue.ortvalue_from_shape_and_type([1, 2 * height, 2 * width, 3], np.uint8, "gpu", 0, VENDOR)

    first, second = session.io_binding(), session.io_binding()
    first.bind_cpu_input("picture", picture)
    first.bind_ortvalue_output("doubled", between)
    session.run_with_iobinding(first)
    second.bind_ortvalue_input("picture", between)
    second.bind_output("doubled", "cpu")
    session.run_with_iobinding(second)
    return np.asarray(second.copy_outputs_to_cpu()[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", help="libdlprim_onnxruntime.so; by default the dlprim package's own")
    parser.add_argument("--device", default="auto", help="an OpenCL device also gets the run with I/O binding")
    options = parser.parse_args()
    if not options.library:
        from dlprim.ort import library_path

        options.library = library_path()
    ort.register_execution_provider_library("dlprim", options.library)

    ramp = np.broadcast_to(np.arange(0, 240, 30, np.uint8)[:, None], (1, 8, 8, 3)).copy()
    (doubled,) = open_session("DlprimExecutionProvider", options.device).run(None, {"picture": ramp})
    print(*doubled[0, 0, :, 0])
    if options.device.startswith("opencl"):
        print(*enlarge_twice_on_device(ramp, options.device)[0, 0, :, 0])


if __name__ == "__main__":
    main()
