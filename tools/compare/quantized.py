#!/usr/bin/env python3
"""Quantise published models with examples/models/quantize.py, and list their size, time and error beside float32.

Downloads and needs what pretrained.py does.
"""

import runpy
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from harness import Array, Tool, relative_error, tool_parser
from pretrained import EXPORTER, MEAN, SIDE, STD, as_input, photograph

# isort: split
from huggingface_hub import hf_hub_download

QUANTIZER = runpy.run_path(str(EXPORTER.with_name("quantize.py")))
ENCODER = "Xenova/all-MiniLM-L6-v2"
SENTENCE = "[CLS] a small camera on the gate counts the birds that come to feed and sends their names home [SEP]"


def picture(name: str) -> Array:
    x = (as_input(photograph(name), SIDE, SIDE) - np.reshape(MEAN, (3, 1, 1))) / np.reshape(STD, (3, 1, 1))
    return x.astype("float32")


def print_rows(tool: Tool, name: str, files: Mapping[str, Path], inputs: Mapping[str, Array]) -> None:
    """The first file is the one in float32."""
    runs = {form: tool.run_model(path, inputs, ["--repeat=100"]) for form, path in files.items()}
    wanted = next(iter(runs.values()))[0][0]
    for form, (outputs, report) in runs.items():
        sizes = f"{files[form].stat().st_size / 1e6:.1f} | {report['weight_bytes'] / 1e6:.1f}"
        print(f"| {name} | {form} | {sizes} | {report['median_ms']:.1f} | {relative_error(outputs[0], wanted):.1%} |")


def classifier(tool: Tool, folder: Path) -> None:
    files = {"float32": runpy.run_path(str(EXPORTER))["export"]("resnet18.a1_in1k", folder)[1]}
    samples = [picture(name) for name in ("astronaut.png", "coffee.png", "motorcycle_left.png", "rocket.jpg")]
    for form in "static", "static, 7 bits":
        files[form] = folder / f"{form}.onnx"
        QUANTIZER["static"](files["float32"], files[form], samples, form != "static")
    print_rows(tool, "ResNet-18", files, {"picture": picture("chelsea.png")})


def encoder(tool: Tool, folder: Path) -> None:
    files = {"float32": Path(hf_hub_download(ENCODER, "onnx/model.onnx"))}
    files |= {form: folder / f"{form}.onnx" for form in ("dynamic", "4-bit")}
    QUANTIZER["dynamic"](files["float32"], files["dynamic"], False)
    QUANTIZER["four_bits"](files["float32"], files["4-bit"])
    words = Path(hf_hub_download(ENCODER, "vocab.txt")).read_text(encoding="utf-8").split("\n")
    ids = np.array([[words.index(word) for word in SENTENCE.split()]])
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    print_rows(tool, f"MiniLM-L6, {ids.size} tokens", files, inputs)


def main() -> None:
    options = tool_parser(__doc__).parse_args()
    tool = Tool(options.tool, options.device)
    with tempfile.TemporaryDirectory() as folder:
        classifier(tool, Path(folder))
        encoder(tool, Path(folder))


if __name__ == "__main__":
    main()
