"""Fourier transforms, against NumPy in float64, and their windows and filters."""

from functools import partial

import numpy as np
from graphs import normal
from nodes import node, onnx_reference


def as_complex(x):
    return x[..., 0] + (1j * np.float64(x[..., 1]) if x.shape[-1] == 2 else np.complex128(0))


def as_parts(z, dtype):
    return np.stack([z.real, z.imag] if np.iscomplexobj(z) else [z], -1).astype(dtype)


def dft(case):
    x, length, axis = [*case.inputs, None, None][:3]
    axis = case.attributes.get("axis", 1) if case.opset < 20 else -2 if axis is None else int(axis)
    kind = 2 * case.attributes.get("inverse", 0) + case.attributes.get("onesided", 0)
    transform = [np.fft.fft, np.fft.rfft, np.fft.ifft, np.fft.irfft][kind]
    z = as_complex(x).real if kind == 1 else as_complex(x)
    return [as_parts(transform(z, None if length is None else int(length), axis % x.ndim), x.dtype)]


def stft(case):
    x, step, window, length = [*case.inputs, None][:4]
    length = len(window) if length is None else int(length)
    frames = np.lib.stride_tricks.sliding_window_view(as_complex(x), length, 1)[:, :: int(step)]
    spectra = np.fft.fft(frames * (1 if window is None else window))
    return [as_parts(spectra[..., : length // 2 + 1] if case.attributes.get("onesided", 1) else spectra, x.dtype)]


def cases():
    transform = partial(node, "DFT", oracle=dft)
    for length in 1, 2, 63, 65, 67, 400, 2 * 67, 37 * 41, 4099, 65536:
        yield f"{length}", transform(normal(2, length, 2, scale=length**-0.5))
        yield f"{length} real", transform(normal(1, length, 1, scale=length**-0.5), onesided=1)
    for length in 9, 131, 1000:
        yield f"{length} inverse", transform(normal(2, length, 2, scale=length**0.5), inverse=1)
        yield f"{length} to real", transform(normal(2, length // 2 + 1, 2, scale=9), length, inverse=1, onesided=1)
    yield "to real", transform(normal(2, 6, 2), inverse=1, onesided=1)
    yield "real inverse", transform(normal(2, 6, 1), inverse=1)
    yield "padded", transform(normal(2, 9, 3, 2), 70, 1)
    yield "cut", transform(normal(2, 9, 3, 1), np.int32(4), -3, onesided=1)
    yield "first axis", transform(normal(5, 3, 2), None, 0)
    yield "opset 17", transform(normal(2, 5, 7, 2), opset=17, axis=2, inverse=1)
    yield "no signals", transform(normal(0, 100, 1))
    frames = partial(node, "STFT", oracle=stft)
    yield "speech", frames(normal(2, 2000, 1, scale=0.1), 160, np.float32(np.hanning(400)))
    yield "prime", frames(normal(1, 300, 1), 7, normal(67, scale=0.2), 67, onesided=0)
    yield "complex", frames(normal(2, 50, 2), 6, normal(16), onesided=0)
    yield "gaps", frames(normal(2, 53, 1), np.int32(12), None, np.int32(8))
    yield "one frame", frames(normal(1, 9, 1), 100, None, 9)
    for op in "HannWindow", "HammingWindow", "BlackmanWindow":
        yield "periodic", node(op, 401)
        yield "symmetric", node(op, np.int32(8), periodic=0, output_datatype=11)
    yield "speech", node("MelWeightMatrix", 80, 400, 16000, 0.0, 8000.0, oracle=onnx_reference)
    yield "music", node("MelWeightMatrix", 20, 1023, 44100, 30.0, 16000.0)
