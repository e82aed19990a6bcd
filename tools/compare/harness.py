"""What the comparison scripts share: running the tool, timing a peer, and comparing results."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

Array = Any  # NumPy is not installed for linting

CORES = len(os.sched_getaffinity(0))
WARM_UP_RUNS = 5

# Taken before any peer is imported: OpenCV puts its own libraries, an OpenCL loader among them, on the search path.
TOOL_ENVIRONMENT = dict(os.environ)


class RefusedError(Exception):
    """dlprim does not do this job, for the reason given."""


@dataclass(frozen=True)
class Tool:
    path: Path
    device: str
    environment: Mapping[str, str] = field(default_factory=dict)

    def report(self, arguments: Sequence[str]) -> Any:
        command = [str(self.path), *arguments, f"--device={self.device}", "--json"]
        done = subprocess.run(command, env={**TOOL_ENVIRONMENT, **self.environment}, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stderr.strip() or f"{self.path} ended with status {done.returncode}")
        return json.loads(done.stdout)

    def run(self, verb: str, data: Array, options: Sequence[str]) -> tuple[Array, dict[str, Any]]:
        """The verb's output and its JSON report."""
        [output], report = self.run_pieces(verb, data, options)
        return output, report

    def run_pieces(self, verb: str, data: Array, options: Sequence[str]) -> tuple[list[Array], dict[str, Any]]:
        with tempfile.TemporaryDirectory() as folder:
            np.save(f"{folder}/in.npy", data)
            report = self.report([verb, f"{folder}/in.npy", "-o", f"{folder}/{{}}.npy", *options])
            return [np.load(f"{folder}/{piece}.npy") for piece in range(len(report["shapes"]))], report

    def run_model(
        self, model: Path, inputs: Mapping[str, Array], options: Sequence[str]
    ) -> tuple[list[Array], dict[str, Any]]:
        """The model's outputs and the JSON report."""
        with tempfile.TemporaryDirectory() as folder:
            arguments = ["run", str(model), "-o", folder, *options]
            for index, (name, array) in enumerate(inputs.items()):
                np.save(Path(folder, f"{index}.npy"), array)
                arguments += ["-i", f"{name}={folder}/{index}.npy"]
            report = self.report(arguments)
            return [np.load(Path(folder, f"output_{i}.npy")) for i in range(len(report["outputs"]))], report


def tool_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--tool", type=Path, default=Path(__file__).parents[2] / "build" / "dlprim")
    parser.add_argument("--device", default="cpu")
    return parser


def largest_difference(got: Array, wanted: Array) -> float:
    if got.shape != wanted.shape or not np.isfinite(got).all():
        return float("inf")
    return float(np.abs(got.astype("float64") - wanted).max())


def relative_error(got: Array, wanted: Array) -> float:
    """The L2 distance over the length of `wanted`."""
    if got.shape != wanted.shape or not np.isfinite(got).all():
        return float("inf")
    return float(np.linalg.norm(got.astype("float64") - wanted) / np.linalg.norm(wanted))


def sample_inputs(model: Path) -> dict[str, Array]:
    """Each input is NAME.npy in its model's folder, as networks.py writes them."""
    return {path.stem: np.load(path) for path in model.parent.glob("*.npy")}


def median_ms(job: Callable[[], object], repeat: int) -> float:
    time.sleep(0.1)  # the previous peer's threads spin for a while
    times = []
    for _ in range(WARM_UP_RUNS + repeat):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times[WARM_UP_RUNS:]) * 1e3
