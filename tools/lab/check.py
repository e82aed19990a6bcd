#!/usr/bin/env python3
"""Compiles every program that dlprim's self-test and some models ask of each target, and scores the listings.

It fails if a program does not build, keeps variables in private memory, or spills registers. Nothing is executed, so
a model needs no real weights: one whose weights are in weights.bin is given zeros.
"""

import argparse
import math
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from lab import TARGETS, Lab, Program, Target, Trace
from score import Score, combine, score_run

DEFAULT_TARGETS = ("g610", "a660", "navi21", "nv470", "nv525", "xe")
PICTURE = Path(__file__).parents[2] / "examples" / "photo.jpg"
HOLLOW_WEIGHT_BYTES = 16 << 20
ROW = "{:8}{:10}{:>9}{:>7}{:>8}{:>9}{:>8}{:>7}{:>9}"

# The worst scores that tests/networks may have. Only these pairs are scored.
FLOORS = {
    ("g52", "fp32"): Score(0.59, 0.99, 616),
    ("g52", "fp16"): Score(0.35, 0.99, 538),
    ("g610", "fp32"): Score(0.54, 0.99, 616),
    ("g610", "fp16"): Score(0.40, 0.99, 538),
    ("a630", "fp32"): Score(0.70, 0.99, 621),
    ("a630", "fp16"): Score(0.66, 0.99, 543),
    ("a660", "fp32"): Score(0.70, 0.99, 616),
    ("a660", "fp16"): Score(0.65, 0.99, 538),
    ("a750", "fp32"): Score(0.70, 0.98, 616),
    ("a750", "fp16"): Score(0.66, 0.98, 538),
    ("navi21", "fp32"): Score(0.70, 0.90, 561),
    ("nv525", "fp32"): Score(0.58, 0.47, 538),
    ("xe", "fp32"): Score(0.60, 0.98, 538),
}


def trace_model(lab: Lab, target: Target, tool: str, model: Path, precision: str) -> Trace:
    """Keeps the launches that each further run adds, which leaves out those that prepare the weights."""
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "weights.bin").open("wb") as weights:
            weights.truncate(HOLLOW_WEIGHT_BYTES)
        command = [tool, "run", str(shutil.copy(model, folder)), "-i", str(PICTURE), f"--precision={precision}"]
        once, more = (lab.trace(target, [*command, "--device=opencl", *extra]) for extra in ([], ["--repeat=1"]))
    if once.status != 0:
        sys.exit(f"{model} did not run in {precision}: {once.output.strip()[-300:]}")
    added = Counter(more.launches) - Counter(once.launches)
    runs, steady = math.gcd(*added.values()), []
    for launch in reversed(once.launches):
        if added[launch] > 0:
            added[launch] -= runs
            steady.append(launch)
    once.launches = steady
    return once


def shortfalls(score: Score, floor: Score) -> list[str]:
    faults = [f"density {score.density:.3f} is under {floor.density}"] if score.density < floor.density else []
    faults += [f"filled {score.filled:.3f} is under {floor.filled}"] if score.filled < floor.filled else []
    return faults + ([f"there are over {floor.launches} launches"] if score.launches > floor.launches else [])


def check(lab: Lab, name: str, precision: str, own: list[Program], options: argparse.Namespace) -> bool:
    target, floor = TARGETS[name], FLOORS.get((name, precision))
    models = options.models if floor or not options.floors else []
    traces = [trace_model(lab, target, options.tool, model, precision) for model in models]
    builds = lab.build_all(name, [*own, *(each for trace in traces for each in trace.programs)], options.keep)
    figures = {program: build.figures for program, build in builds.items() if build.figures}
    private = {program for program, each in figures.items() if each.private_bytes}
    spilling = {program for program, each in figures.items() if each.spills}
    failed = builds.keys() - figures.keys()
    faults = [f"{program}: {builds[program]}" for program in failed | private | spilling]
    shares = ["-"] * 3
    if floor and traces and not failed:
        score = combine([score_run(lab, target, trace.launches, figures) for trace in traces])
        shares = [f"{score.density:.1%}", f"{score.filled:.1%}", str(score.launches)]
        faults += shortfalls(score, floor) if options.floors else []
    print(ROW.format(name, precision, len(builds), len(failed), len(private), len(spilling), *shares))
    notes = [f"{program}: {build}" for program, build in builds.items()] if options.verbose else []
    print("".join(f"    {line}\n" for line in faults + notes), end="", flush=True)
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lab", type=Path, metavar="DIR", help="the folder that setup.sh made")
    parser.add_argument("tool", metavar="TOOL", help="the dlprim program")
    parser.add_argument("models", type=Path, nargs="*", metavar="MODEL", help="an ONNX file that takes one picture")
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=DEFAULT_TARGETS)
    parser.add_argument("--floors", action="store_true", help="hold tests/networks to the scores that are set")
    parser.add_argument("--verbose", action="store_true", help="list each program")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write the sources and listings here")
    options = parser.parse_args()
    lab, verdicts = Lab(options.lab), []
    print(
        ROW.format("target", "precision", "programs", "failed", "private", "spilling", "density", "filled", "launches")
    )
    for name in options.targets:
        # The self-test's comparisons fail, since nothing is executed.
        own = lab.trace(TARGETS[name], [options.tool, "selftest", "--device=opencl"]).programs
        if not own:
            sys.exit(f"the self-test did not run on {name}")
        verdicts += [check(lab, name, precision, own, options) for precision in ("fp32", "fp16")]
    return not all(verdicts)


if __name__ == "__main__":
    sys.exit(main())
