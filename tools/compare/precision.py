#!/usr/bin/env python3
"""Runs models in float32 and in float16, and compares their results, peak device memory and times."""

import sys
from pathlib import Path

from harness import Tool, relative_error, sample_inputs, tool_parser

TOLERANCE, MEMORY_SHARE = 1e-2, 0.55


def main() -> int:
    parser = tool_parser(__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--repeat", type=int, default=20)
    options = parser.parse_args()
    tool, missed = Tool(options.tool, options.device), 0
    print("| Model | Error | fp32 MiB | fp16 MiB | Share | fp32 ms | fp16 ms |\n|---|---:|---:|---:|---:|---:|---:|")
    for model in options.models:
        (wanted, wide), (got, narrow) = (
            tool.run_model(model, sample_inputs(model), [f"--precision={precision}", f"--repeat={options.repeat}"])
            for precision in ("fp32", "fp16")
        )
        error = max(map(relative_error, got, wanted))
        sizes = [report["peak_device_bytes"] / 2**20 for report in (wide, narrow)]
        missed += error > TOLERANCE or sizes[1] > MEMORY_SHARE * sizes[0]
        print(
            f"| {model.parent.name} | {error:.1e} | {sizes[0]:.1f} | {sizes[1]:.1f} | {sizes[1] / sizes[0]:.0%} "
            f"| {wide['median_ms']:.1f} | {narrow['median_ms']:.1f} |",
            flush=True,
        )
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
