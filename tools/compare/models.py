#!/usr/bin/env python3
"""Times models beside ONNX Runtime and OpenVINO, from NumPy arrays to NumPy arrays. It needs the dlprim package.

The engines take turns for several rounds, and each one's figure is the median of its best round.
"""

import argparse
import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import dlprim
from engines import open_onnxruntime, open_openvino
from harness import CORES, Array, median_ms, relative_error, sample_inputs
from matplotlib.figure import Figure

TOLERANCE = 1e-4
PEERS = {"ONNX Runtime": open_onnxruntime, "OpenVINO": open_openvino}


def race(model: Path, devices: list[str], repeat: int, rounds: int) -> dict[str, float]:
    """Each engine's milliseconds. A wrong result of dlprim's ends the program."""
    feed = sample_inputs(model)
    runs: dict[str, Callable[[], list[Array]]] = {name: peer(model.read_bytes(), feed) for name, peer in PEERS.items()}
    for device in devices:
        runs[device] = partial(dlprim.Session(model, device).run, None, feed)
        error = max(map(relative_error, runs[device](), runs["ONNX Runtime"]()))
        if not error <= TOLERANCE:
            sys.exit(f"{model} on {device}: the error is {error:.1e}")
    turns = [{name: median_ms(run, repeat) for name, run in runs.items()} for _ in range(rounds)]
    return {name: min(turn[name] for turn in turns) for name in runs}


def plot(names: list[str], speedups: dict[str, list[float]], path: Path) -> None:
    figure = Figure(figsize=(7, 0.9 + 0.36 * len(names)), layout="constrained")
    axes, height = figure.subplots(), 0.8 / len(speedups)
    for place, (device, row) in enumerate(speedups.items()):
        tops = [index - 0.4 + (place + 0.5) * height for index in range(len(names))]
        axes.bar_label(axes.barh(tops, row, height, label=device), fmt="%.2f", padding=2, fontsize=8)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_yticks(range(len(names)), names)
    axes.invert_yaxis()
    axes.set_xlabel(f"Times as fast as the faster of {' and '.join(PEERS)}, on the same {CORES} cores")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--device", default="cpu", help="one, or several with commas between")
    parser.add_argument("--repeat", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--plot", type=Path, help="a picture to write")
    options = parser.parse_args()
    speedups: dict[str, list[float]] = {device: [] for device in options.device.split(",")}
    print(f"| Model | {' | '.join(PEERS)} |" + "".join(f" `{device}` | Speed-up |" for device in speedups))
    print("|---|" + "---:|" * (len(PEERS) + 2 * len(speedups)))
    for model in options.models:
        times = race(model, list(speedups), options.repeat, options.rounds)
        cells = [times[peer] for peer in PEERS]
        for device, row in speedups.items():
            row.append(min(times[peer] for peer in PEERS) / times[device])
            cells += times[device], row[-1]
        print(f"| {model.parent.name} |" + "".join(f" {cell:.2f} |" for cell in cells), flush=True)
    for device, row in speedups.items():
        print(f"\n{device}: {statistics.geometric_mean(row):.2f}x the fastest peer, worst {min(row):.2f}x")
    if options.plot:
        plot([model.parent.name for model in options.models], speedups, options.plot)


if __name__ == "__main__":
    main()
