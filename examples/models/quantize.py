#!/usr/bin/env python3
"""Quantise an ONNX model with ONNX Runtime's quantiser.

Needs: pip install onnx onnx-ir onnxruntime
"""

import argparse
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer


class Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, name: str, arrays: Iterable[NDArray[np.float32]]) -> None:
        self.rest = ({name: array} for array in arrays)

    def get_next(self) -> dict[str, NDArray[np.float32]] | None:
        return next(self.rest, None)


def static(source: Path, target: Path, arrays: Iterable[NDArray[np.float32]], seven_bits: bool) -> None:
    """Weights and activations take 8 bits. The arrays are typical inputs, which set the activations' ranges."""
    with tempfile.TemporaryDirectory() as folder:
        prepared = Path(folder, "prepared.onnx")
        quantization.quant_pre_process(source, prepared, skip_symbolic_shape=True)
        model = onnx.load(prepared)
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [value.name for value in model.graph.input if value.name not in weights]
    if len(inputs) != 1:
        raise SystemExit(f"static takes a model with one input, but {source} has {len(inputs)}")
    samples = Samples(inputs[0], arrays)
    quantization.quantize_static(model, target, samples, per_channel=True, reduce_range=seven_bits)


def dynamic(source: Path, target: Path, seven_bits: bool) -> None:
    """Weights take 8 bits, and each layer's input is quantised as the model runs."""
    quantization.quantize_dynamic(source, target, ["Gather", "MatMul"], per_channel=True, reduce_range=seven_bits)


def four_bits(source: Path, target: Path) -> None:
    """The weights of products and embeddings take 4 bits, and activations stay floats."""
    model = onnx.load(source)
    # The quantiser declares opset 21 for the 4-bit types, but does not bring the other nodes up to it.
    if all(opset.domain or opset.version < 21 for opset in model.opset_import):
        model = onnx.version_converter.convert_version(model, 21)
    quantizer = MatMulNBitsQuantizer(model, block_size=32, op_types_to_quantize=("MatMul", "Gather"))
    quantizer.process()
    quantizer.model.save_model_to_file(str(target))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("form", choices=["static", "dynamic", "4-bit"])
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("samples", nargs="*", type=Path, help="for static: .npy files of the model's one input")
    parser.add_argument("--seven-bits", action="store_true", help="narrower 8-bit weights, which AVX2 runs faster")
    options = parser.parse_args()
    if bool(options.samples) != (options.form == "static"):
        parser.error("static needs samples, and the other forms take none")
    if options.form == "static":
        static(options.source, options.target, map(np.load, options.samples), options.seven_bits)
    elif options.form == "dynamic":
        dynamic(options.source, options.target, options.seven_bits)
    else:
        four_bits(options.source, options.target)


if __name__ == "__main__":
    main()
