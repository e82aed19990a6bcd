#!/usr/bin/env python3
"""Times models beside ONNX Runtime's CPU engine, on each of the devices in --device=A,B."""

import statistics
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import CORES, Tool, median_ms, relative_error, sample_inputs, tool_parser

# isort: split
import onnxruntime
from matplotlib.figure import Figure

TOLERANCE = 1e-4


@dataclass(frozen=True)
class Heat:
    theirs: float
    ours: float
    launches: int

    @property
    def speedup(self) -> float:
        return self.theirs / self.ours


def open_peer(model: Path) -> onnxruntime.InferenceSession:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = CORES
    return onnxruntime.InferenceSession(model, settings, providers=["CPUExecutionProvider"])


def race(tool: Tool, model: Path, repeat: int) -> Heat:
    """A wrong result ends the program."""
    peer, inputs = open_peer(model), sample_inputs(model)
    wanted = peer.run(None, inputs)
    theirs = median_ms(partial(peer.run, None, inputs), repeat)
    del peer  # its idle threads spin
    outputs, report = tool.run_model(model, inputs, [f"--repeat={repeat}"])
    error = max(map(relative_error, outputs, wanted))
    if not error <= TOLERANCE:
        sys.exit(f"{model}: the error is {error:.1e}")
    return Heat(theirs, report["median_ms"], report["launches"])


def plot(names: list[str], heats: dict[str, list[Heat]], path: Path) -> None:
    figure = Figure(figsize=(7, 0.9 + 0.36 * len(names)), layout="constrained")
    axes, height = figure.subplots(), 0.8 / len(heats)
    for place, (device, row) in enumerate(heats.items()):
        tops = [index - 0.4 + (place + 0.5) * height for index in range(len(names))]
        bars = axes.barh(tops, [heat.speedup for heat in row], height, label=device)
        axes.bar_label(bars, fmt="%.2f", padding=2, fontsize=8)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_yticks(range(len(names)), names)
    axes.invert_yaxis()
    axes.set_xlabel(f"Times as fast as ONNX Runtime {onnxruntime.__version__} on the same {CORES} cores")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = tool_parser(__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--repeat", type=int, default=30)
    parser.add_argument("--rounds", type=int, default=3, help="each row shows the round with the middle speed-up")
    parser.add_argument("--plot", type=Path, help="a picture to write")
    options = parser.parse_args()
    names = [model.parent.name for model in options.models]
    heats: dict[str, list[Heat]] = {device: [] for device in options.device.split(",")}
    print("| Model |" + "".join(f" ONNX Runtime | `{device}` | Speed-up |" for device in heats), "Launches |")
    print("|---|" + "---:|" * (3 * len(heats) + 1))
    for name, model in zip(names, options.models, strict=True):
        for device, row in heats.items():
            rounds = [race(Tool(options.tool, device), model, options.repeat) for _ in range(options.rounds)]
            row.append(sorted(rounds, key=lambda heat: heat.speedup)[len(rounds) // 2])
        latest = [row[-1] for row in heats.values()]
        cells = "".join(f" {heat.theirs:.2f} | {heat.ours:.2f} | {heat.speedup:.2f} |" for heat in latest)
        print(f"| {name} |{cells} {latest[-1].launches} |", flush=True)
    for device, row in heats.items():
        speedups = [heat.speedup for heat in row]
        print(f"\n{device}: {statistics.geometric_mean(speedups):.2f}x ONNX Runtime, worst {min(speedups):.2f}x")
    if options.plot:
        plot(names, heats, options.plot)


if __name__ == "__main__":
    main()
