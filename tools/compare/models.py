#!/usr/bin/env python3
"""Times models beside ONNX Runtime's CPU engine. Each input is read from NAME.npy in its model's folder."""

import statistics
import sys
from functools import partial
from pathlib import Path

import numpy as np
from harness import CORES, Tool, median_ms, tool_parser

# isort: split
import onnxruntime

TOLERANCE = 1e-4  # relative L2 error


def race(tool: Tool, model: Path, repeat: int) -> float:
    """Prints the model's row, and returns the speed-up. A wrong result ends the program."""
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = CORES
    peer = onnxruntime.InferenceSession(model, settings, providers=["CPUExecutionProvider"])
    inputs = {port.name: np.load(model.parent / f"{port.name}.npy") for port in peer.get_inputs()}
    wanted = peer.run(None, inputs)
    theirs = median_ms(partial(peer.run, None, inputs), repeat)
    del peer  # its idle threads spin
    outputs, report = tool.run_model(model, inputs, [f"--repeat={repeat}"])
    error = max(np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(outputs, wanted, strict=True))
    if not error <= TOLERANCE:
        sys.exit(f"{model}: the error is {error:.1e}")
    ours: float = report["median_ms"]
    print(
        f"| {model.parent.name} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.2f} | {report['launches']} |", flush=True
    )
    return theirs / ours


def main() -> None:
    parser = tool_parser(__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--repeat", type=int, default=30)
    options = parser.parse_args()
    tool = Tool(options.tool, options.device)
    print("| Model | ONNX Runtime | dlprim | Speed-up | Launches |\n|---|---:|---:|---:|---:|")
    speedups = [race(tool, model, options.repeat) for model in options.models]
    print(f"\n{options.device}: {statistics.geometric_mean(speedups):.2f}x ONNX Runtime, worst {min(speedups):.2f}x")


if __name__ == "__main__":
    main()
