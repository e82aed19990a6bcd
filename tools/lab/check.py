#!/usr/bin/env python3
"""Compiles every program that dlprim's self-test and some models ask of each target, and fails if any does not build.

Nothing is executed, so a model needs no real weights: one whose weights are in weights.bin is given zeros.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from lab import TARGETS, Lab, Program, Target, Trace

DEFAULT_TARGETS = ("g610", "a660", "navi21", "nv470", "nv525", "xe")
PRECISIONS = ("fp32", "fp16")
PICTURE = Path(__file__).parents[2] / "examples" / "photo.jpg"
HOLLOW_WEIGHT_BYTES = 16 << 20
ROW = "{:10}{:>9}{:>7}{:>8}{:>9}"


def trace_model(lab: Lab, target: Target, tool: str, model: Path, precision: str) -> Trace:
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "weights.bin").open("wb") as weights:
            weights.truncate(HOLLOW_WEIGHT_BYTES)
        command = [tool, "run", str(shutil.copy(model, folder)), "-i", str(PICTURE), f"--precision={precision}"]
        return lab.trace(target, [*command, "--device=opencl"])


def check(lab: Lab, name: str, options: argparse.Namespace) -> bool:
    target = TARGETS[name]
    # The self-test's comparisons fail, since nothing is executed.
    programs: list[Program] = lab.trace(target, [options.tool, "selftest", "--device=opencl"]).programs
    faults = [] if programs else ["the self-test did not run"]
    for model in options.models:
        for precision in PRECISIONS:
            trace = trace_model(lab, target, options.tool, model, precision)
            programs += trace.programs
            if trace.status != 0:
                faults.append(f"{model} did not run in {precision}: {trace.output.strip()[-300:]}")
    builds = lab.build_all(name, programs, options.keep)
    built = [build.figures for build in builds.values() if build.figures]
    private, spilling = sum(each.private_bytes > 0 for each in built), sum(each.spills > 0 for each in built)
    print(ROW.format(name, len(builds), len(builds) - len(built), private, spilling))
    notes = [f"{program}: {build}" for program, build in builds.items() if build.failure or options.verbose]
    print("".join(f"    {line}\n" for line in faults + notes), end="", flush=True)
    return not faults and len(built) == len(builds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lab", type=Path, metavar="DIR", help="the folder that setup.sh made")
    parser.add_argument("tool", metavar="TOOL", help="the dlprim program")
    parser.add_argument("models", type=Path, nargs="*", metavar="MODEL", help="an ONNX file that takes one picture")
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=DEFAULT_TARGETS)
    parser.add_argument("--verbose", action="store_true", help="list each program")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write the sources and listings here")
    options = parser.parse_args()
    lab = Lab(options.lab)
    print(ROW.format("target", "programs", "failed", "private", "spilling"))
    verdicts = [check(lab, name, options) for name in options.targets]
    return not all(verdicts)


if __name__ == "__main__":
    sys.exit(main())
