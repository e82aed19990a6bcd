#!/usr/bin/env python3
"""Times a model's first result: with empty caches beside a crop's, and with warm ones beside ONNX Runtime's.

Each of dlprim's times is that of a whole process, from its start to its exit. ONNX Runtime's leaves out its import.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from engines import session_options
from harness import Tool, sample_inputs, tool_parser

# isort: split
from onnxruntime import InferenceSession


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def with_caches_in(folder: Path, tool: Tool) -> Tool:
    """PoCL and NVIDIA's driver have caches of their own."""
    names = "DLPRIM_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"
    return Tool(tool.path, tool.device, {name: str(folder / name) for name in names})


def one_round(tool: Tool, model: Path, folder: Path) -> dict[str, float]:
    inputs = sample_inputs(model)
    run = ["run", str(model), *(f"--input={name}={model.parent / name}.npy" for name in inputs)]
    np.save(folder / "picture.npy", np.zeros((1, 480, 640, 3), "uint8"))
    crop = ["crop", str(folder / "picture.npy"), "-o", str(folder / "window.npy"), "--shape=1,224,224,3"]
    model_tool = with_caches_in(folder / "model", tool)
    return {
        "A crop, with empty caches": seconds(lambda: with_caches_in(folder / "crop", tool).report(crop)),
        "The model, with empty caches": seconds(lambda: model_tool.report(run)),
        "The model, with warm caches": seconds(lambda: model_tool.report(run)),
        "The model in ONNX Runtime": seconds(lambda: InferenceSession(model, session_options()).run(None, inputs)),
    }


def main() -> None:
    parser = tool_parser(__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    rounds = []
    for _ in range(options.rounds):
        with tempfile.TemporaryDirectory() as folder:
            rounds.append(one_round(Tool(options.tool, options.device), options.model, Path(folder)))
    medians = {name: statistics.median(times[name] for times in rounds) for name in rounds[0]}
    print("| First result of | Seconds |\n|---|---:|")
    for name, median in medians.items():
        print(f"| {name} | {median:.2f} |")
    crop, cold, warm, peer = medians.values()
    print(f"\ncold: {cold / crop:.1f}x a crop; warm: {warm / peer:.2f}x ONNX Runtime")


if __name__ == "__main__":
    main()
