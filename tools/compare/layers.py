#!/usr/bin/env python3
"""Times the layers of `dlprim bench` beside NumPy, PyTorch and CLBlast, which get every core.

PyTorch runs each convolution three ways, and the fastest counts: NCHW, channels last, and with input and weights
already in oneDNN's own layouts. It adds the bias; dlprim also applies ReLU. Each side keeps its best median of
several rounds, because timings drift on a shared machine.
"""

import json
import math
import statistics
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import clblast
import numpy as np
from harness import CORES, TOOL_ENVIRONMENT, Tool, median_ms, tool_parser

# isort: split
import torch
import torch.utils.mkldnn

Layer = dict[str, Any]
Jobs = list[tuple[str, Callable[[], object]]]

PEERS = ["NumPy", "PyTorch", "CLBlast"]
CLBLAST_REPEAT = 3


def bench(tool: Tool, pattern: str, repeat: int) -> dict[str, Any]:
    command = [str(tool.path), "bench", pattern, f"--device={tool.device}", f"--repeat={repeat}", "--json"]
    done = subprocess.run(command, env=TOOL_ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr.strip())
    (device,) = json.loads(done.stdout)["devices"]
    return dict(device)


def matmul_jobs(layer: Layer, device: dict[str, Any]) -> Jobs:
    a, b = torch.randn(layer["input"]), torch.randn(layer["weights"])
    b = b.mT if layer["transposed"] else b
    c = a @ b
    x, y, z = a.numpy(), b.numpy(), c.numpy()
    jobs: Jobs = [("NumPy", lambda: np.matmul(x, y, out=z)), ("PyTorch", lambda: torch.matmul(a, b, out=c))]
    if device["backend"] == "opencl" and x.shape == y.shape == (len(x), len(x)):
        jobs.append(("CLBlast", clblast.square_product(device["device_name"], x, y)))
    return jobs


def conv_jobs(layer: Layer) -> Jobs:
    first, second, kernel, _ = layer["weights"]

    def module() -> Any:
        if layer["transposed"]:
            return torch.nn.ConvTranspose2d(first, second, kernel, layer["stride"])
        groups = layer["groups"]
        return torch.nn.Conv2d(second * groups, first, kernel, layer["stride"], kernel // 2, groups=groups)

    pixels = torch.randn(layer["input"]).permute(0, 3, 1, 2)
    planes = pixels.contiguous()
    planar, interleaved = module(), module().to(memory_format=torch.channels_last)
    jobs: Jobs = [("PyTorch", lambda: planar(planes)), ("PyTorch", lambda: interleaved(pixels))]
    if torch.backends.mkldnn.is_available() and not layer["transposed"]:
        packed, blocks = torch.utils.mkldnn.to_mkldnn(module().eval()), planes.to_mkldnn()
        jobs.append(("PyTorch", lambda: packed(blocks)))
    return jobs


def run_round(tool: Tool, pattern: str, repeat: int, best: dict[str, dict[str, float]]) -> None:
    device = bench(tool, pattern, repeat)
    for layer in (layer for layer in device["layers"] if layer["dtype"] == "float32"):
        times = best.setdefault(layer["name"], {})
        times["dlprim"] = min(times.get("dlprim", math.inf), layer["median_ms"])
        for peer, job in conv_jobs(layer) if layer["stride"] else matmul_jobs(layer, device):
            ms = median_ms(job, CLBLAST_REPEAT if peer == "CLBlast" else repeat)
            times[peer] = min(times.get(peer, math.inf), ms)


def main() -> int:
    parser = tool_parser(__doc__)
    parser.add_argument("pattern", help="as for dlprim bench, such as matmul, resnet50 or mobilenetv2")
    parser.add_argument("--repeat", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--mean", type=float, default=0, help="fail under this geometric-mean speed-up")
    options = parser.parse_args()
    best: dict[str, dict[str, float]] = {}
    for _ in range(options.rounds):
        run_round(Tool(options.tool, options.device), options.pattern, options.repeat, best)
    if not best:
        parser.error(f"no float32 layer's name has '{options.pattern}'")

    peers = [peer for peer in PEERS if any(peer in times for times in best.values())]
    print(f"| Layer | {' | '.join(peers)} | dlprim | Speed-up |\n|---|{'---:|' * (len(peers) + 2)}")
    speedups = []
    for name, times in best.items():
        speedups.append(min(times.get(peer, math.inf) for peer in peers) / times["dlprim"])
        cells = [f"{times[side]:.3f}" if side in times else "" for side in [*peers, "dlprim"]]
        print(f"| {name} | {' | '.join(cells)} | {speedups[-1]:.2f} |")
    mean = statistics.geometric_mean(speedups)
    print(f"\n{options.device}: {mean:.2f}x the fastest peer, worst {min(speedups):.2f}x")
    return int(mean < options.mean)


if __name__ == "__main__":
    torch.set_num_threads(CORES)
    torch.set_grad_enabled(False)
    sys.exit(main())
