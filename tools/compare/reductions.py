#!/usr/bin/env python3
"""Times the reductions, normalisations and pooling of `dlprim bench` beside PyTorch, as a Markdown table."""

import json
import statistics
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from harness import CORES, TOOL_ENVIRONMENT, median_ms, tool_parser


def peer_jobs() -> dict[str, Callable[[], object]]:
    """By the names of the benchmark's rows."""
    import torch
    from torch.nn import functional

    torch.set_num_threads(CORES)
    rand = torch.rand

    def nhwc(*shape: int) -> Any:
        return rand(shape).permute(0, 3, 1, 2)

    return {
        "reduce mean of all": rand(4096, 1024).mean,
        "reduce max of rows": partial(rand(25200, 80).amax, 1),
        "reduce mean of columns": partial(rand(4096, 1024).mean, 0),
        "reduce sum of rows i32": partial(torch.ones(1024, 1024, dtype=torch.int32).sum, 1, dtype=torch.int32),
        "arg_max of 21 planes": partial(rand(1, 21, 256, 256).argmax, 1),
        "cumsum of rows": partial(rand(1024, 1024).cumsum, 1),
        "top_k 300 of 8400": partial(rand(1, 8400).topk, 300),
        "top_k 5 of 50257": partial(rand(16, 50257).topk, 5),
        "softmax attention": partial(rand(12, 197, 197).softmax, -1),
        "softmax rows of 16": partial(rand(8400, 4, 16).softmax, -1),
        "softmax across 16 planes": partial(rand(1, 16, 4, 8400).softmax, 1),
        "layer_norm 768": partial(functional.layer_norm, rand(4, 197, 768), [768], rand(768), rand(768)),
        "layer_norm 96": partial(functional.layer_norm, rand(56, 56, 96), [96], rand(96), rand(96)),
        "group_norm instance NCHW": partial(functional.group_norm, rand(1, 64, 128, 128), 64),
        "group_norm instance NHWC": partial(functional.group_norm, nhwc(1, 128, 128, 64), 64),
        "group_norm 32 NHWC": partial(functional.group_norm, nhwc(1, 64, 64, 320), 32),
        "pool max 3x3/2 NHWC": partial(functional.max_pool2d, nhwc(1, 112, 112, 64), 3, 2, 1),
        "pool max 3x3/2 NCHW": partial(functional.max_pool2d, rand(1, 64, 112, 112), 3, 2, 1),
        "pool max 5x5 NHWC": partial(functional.max_pool2d, nhwc(4, 20, 20, 128), 5, 1, 2),
        "pool average 3x3 NHWC": partial(functional.avg_pool2d, nhwc(1, 35, 35, 256), 3, 1, 1, False, False),
        "pool global 7x7 NHWC": partial(functional.adaptive_avg_pool2d, nhwc(8, 7, 7, 2048), 1),
        "pool global 7x7 NCHW": partial(functional.adaptive_avg_pool2d, rand(8, 2048, 7, 7), 1),
        "pool global 112x112 NHWC": partial(functional.adaptive_avg_pool2d, nhwc(1, 112, 112, 96), 1),
    }


def bench_rows(tool: Path, device: str, patterns: set[str], repeat: int) -> dict[str, dict[str, Any]]:
    """The tool checks each result against its reference, and fails if one is wrong."""
    rows: dict[str, dict[str, Any]] = {}
    for pattern in sorted(patterns):
        command = [str(tool), "bench", pattern, f"--device={device}", f"--repeat={repeat}", "--json"]
        report = subprocess.run(command, env=TOOL_ENVIRONMENT, stdout=subprocess.PIPE, check=True).stdout
        rows |= {row["name"]: row for row in json.loads(report)["devices"][0]["cases"]}
    return rows


def main() -> None:
    parser = tool_parser(__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run only the jobs whose name has this text")
    parser.add_argument("--repeat", type=int, default=100)
    options = parser.parse_args()
    jobs = {name: job for name, job in peer_jobs().items() if options.pattern in name}
    if not jobs:
        parser.error(f"no job's name has '{options.pattern}'")
    rows = bench_rows(options.tool, options.device, {name.split()[0] for name in jobs}, options.repeat)
    print("| Job | PyTorch ms | dlprim ms | GB/s | Share of copy | Speed-up |\n|---|---:|---:|---:|---:|---:|")
    speedups = []
    for name, job in jobs.items():
        row, peer_ms = rows[name], median_ms(job, options.repeat)
        speedups.append(peer_ms / row["median_ms"])
        ours = f"{row['median_ms']:.3f} | {row['gb_per_s']:.0f} | {row['share_of_copy']:.0%}"
        print(f"| {name} | {peer_ms:.3f} | {ours} | {speedups[-1]:.1f} |", flush=True)
    print(f"\n{options.device}: {statistics.geometric_mean(speedups):.2f}x PyTorch, worst {min(speedups):.2f}x")


if __name__ == "__main__":
    main()
