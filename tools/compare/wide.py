#!/usr/bin/env python3
"""Times every operator of the C API and of ONNX, beside the machine's limit and the fastest peer.

A row is one case of cases/ in one type, size and layout, through one interface. Its limit is the time of a plain copy
that moves as many bytes, or of its multiply-adds at the peak rate, whichever is longer. Its goal is half the peer's
time, but not under the limit, and its gap is its time over that goal. Times are medians in microseconds.

The interfaces c and plugin take the libraries beside --tool, and python takes the package that Python finds.
It fails if a result differs from the first peer's. Refused rows are listed, but do not fail.
"""

import argparse
import itertools
import math
import os
import random
import re
import statistics
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from cases import FAMILIES
from cases.job import SIZES, TYPES, Case, Draw, Job
from engines import INTERFACES, LAYOUTS, PEERS, Engines, offers
from harness import Array, RefusedError, Tool, tool_parser
from native import Library

TOLERANCES = {"float32": 1e-3, "float64": 1e-3}
COARSE_TOLERANCE = 0.03
# The time of a multiply-add, where float32's is 1.
MULTIPLY_COSTS = {"float64": 2, "int64": 2, "int8": 0.25, "uint8": 0.25}
HEADING = f"{'dlprim':>10}{'limit':>10}{'peer':>10}{'':12}{'speed-up':>9}{'gap':>8}  row"


@dataclass(frozen=True)
class Row:
    family: str
    name: str
    ms: float
    limit_ms: float
    peer: str
    peer_ms: float
    is_right: bool

    @property
    def gap(self) -> float:
        return self.ms / max(self.limit_ms, self.peer_ms / 2)

    def __str__(self) -> str:
        peer = (
            f"{self.peer_ms * 1e3:10.1f} {self.peer:11}{self.peer_ms / self.ms:9.2f}"
            if self.peer
            else f"{'-':>10}{'-':>21}"
        )
        verdict = "" if self.is_right else "  DIFFERS"
        return f"{self.ms * 1e3:10.1f}{self.limit_ms * 1e3:10.1f}{peer}{self.gap:8.1f}  {self.name}{verdict}"


class Limits:
    def __init__(self, library: Library) -> None:
        self.library, self.peak_flops = library, library.peak_flops()
        self.copy_ms = cache(self.time_copy)

    def time_copy(self, size: int) -> float:
        source = [np.ones(size, np.uint8)]
        return min(self.library.measure(source, 0.01, "dlp_copy(context, x, y)")[1] for _ in range(3))

    def of(self, job: Job, dtype: str, outputs: Sequence[Array]) -> float:
        read = sum(x.nbytes for x in job.operands) if job.read_bytes is None else job.read_bytes
        copied = max((read + sum(y.nbytes for y in outputs)) / 2, 1)
        nearest = round(2 ** (round(2 * math.log2(copied)) / 2))
        arithmetic_ms = job.flops * MULTIPLY_COSTS.get(dtype, 1) / self.peak_flops * 1e3
        return max(self.copy_ms(nearest) * copied / nearest, arithmetic_ms)


def agree(got: Array, wanted: Array, dtype: str) -> bool:
    """Peers differ in the axes of length 1 that they keep."""
    if got.squeeze().shape != wanted.squeeze().shape:
        return False
    tolerance = TOLERANCES.get(dtype, COARSE_TOLERANCE) if got.dtype.kind == "f" else COARSE_TOLERANCE
    got, wanted = (np.nan_to_num(y.astype(np.float64).ravel(), posinf=1e30, neginf=-1e30) for y in (got, wanted))
    return bool(np.square(got - wanted).sum() <= tolerance**2 * np.square(wanted).sum())


def race(
    engines: Engines, limits: Limits, options: argparse.Namespace, family: str, case: Case, dtype: str, size: str
) -> Iterator[Row]:
    job = case.draw(Draw(options.seed, case.name, dtype, size))
    ours = {}
    for layout, interface in itertools.product(options.layouts, options.interfaces):
        name = f"{family}/{case.name} {dtype} {size} {layout} {interface}"
        try:
            if offers(interface, job, layout):
                ours[name] = engines.dlprim(interface, job, layout)
        except RefusedError as error:
            print(f"{'refused':>10}{'':51}{name}: {' '.join(str(error).split())[:160]}", flush=True)
    peers = {name: timing for name in options.peers if ours and (timing := engines.peer(name, job))}
    peer_ms, peer = min(((ms, name) for name, (_, ms) in peers.items()), default=(0, ""))
    wanted = next(iter(peers.values()))[0] if peers and job.is_checked else []
    for name, (outputs, ms) in ours.items():
        is_right = len(outputs) >= len(wanted) and all(
            agree(*pair, dtype) for pair in zip(outputs, wanted, strict=False)
        )
        yield Row(family, name, ms, limits.of(job, dtype, outputs), peer, peer_ms, is_right)


def summarize(rows: Sequence[Row], count: int) -> None:
    print("\n| Family | Rows | With a peer | Speed-up | Worst | Share of the limit |\n|---|---:|---:|---:|---:|---:|")
    for family in *FAMILIES, "all":
        members = [row for row in rows if family in (row.family, "all")]
        if speedups := [row.peer_ms / row.ms for row in members if row.peer]:
            share = statistics.geometric_mean(row.limit_ms / row.ms for row in members)
            mean, least = statistics.geometric_mean(speedups), min(speedups)
            print(f"| {family} | {len(members)} | {len(speedups)} | {mean:.2f} | {least:.2f} | {share:.0%} |")
    for title, has_peer in ("beside a peer", True), ("that no peer runs", False):
        # One row for each case, or a single slow loop would fill the list with its types.
        ranked = sorted((row for row in rows if bool(row.peer) == has_peer), key=lambda row: row.gap)
        worst = sorted({row.name.split()[0]: row for row in ranked}.values(), key=lambda row: -row.gap)[:count]
        if worst:
            print(f"\nThe worst rows {title}", HEADING, *worst, sep="\n")


def parse_options() -> argparse.Namespace:
    parser = tool_parser(__doc__)

    def add_list(option: str, choices: Sequence[str], default: str) -> None:
        def parse(text: str) -> list[str]:
            names = list(choices) if text == "all" else [name for name in text.split(",") if name]
            if unknown := set(names) - set(choices):
                parser.error(f"{option} has no {unknown.pop()}")
            return names

        parser.add_argument(
            option, type=parse, default=default, help=f"all, or some of {', '.join(choices)} ({default})"
        )

    parser.add_argument(
        "pattern",
        nargs="?",
        default="",
        help=f"a regular expression for FAMILY/CASE; the families are {', '.join(FAMILIES)}",
    )
    add_list("--types", TYPES, "float32,float16,float64,uint8,int32,int64,bool")
    add_list("--sizes", SIZES, "usual")
    add_list("--layouts", LAYOUTS, "dense")
    add_list("--interfaces", INTERFACES, "c")
    add_list("--peers", PEERS, "onnxruntime,numpy,torch,cv2")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sample", type=int, help="run only so many of the jobs, chosen by the seed")
    parser.add_argument("--seconds", type=float, default=0.02, help="how long each timing lasts")
    parser.add_argument("--worst", type=int, default=10, help="how many of the worst rows to list")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    jobs = [
        (family, case, dtype, size)
        for family, cases in FAMILIES.items()
        for case in cases
        for dtype, size in itertools.product(options.types, options.sizes)
        if dtype in case.types and re.search(options.pattern, f"{family}/{case.name}")
    ]
    if not jobs:
        raise SystemExit(f"no case matches '{options.pattern}' in those types")
    if options.sample:
        jobs = random.Random(options.seed).sample(jobs, min(options.sample, len(jobs)))
    # PyTorch's threads would spin through the next row.
    os.environ.setdefault("KMP_BLOCKTIME", "1")
    warnings.simplefilter("ignore", DeprecationWarning)
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        library = Library(options.tool.parent, options.device, Path(scratch))
        engines, limits = Engines(Tool(options.tool, options.device), library, options.seconds), Limits(library)
        print(HEADING)
        for job in jobs:
            for row in race(engines, limits, options, *job):
                print(row, flush=True)
                rows.append(row)
    summarize(rows, options.worst)
    return int(not all(row.is_right for row in rows))


if __name__ == "__main__":
    sys.exit(main())
