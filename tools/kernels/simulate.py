#!/usr/bin/env python3
"""Checks every kernel on Oclgrind for races, stray accesses and misuse of the API, by way of the self-test."""

import argparse
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from oclgrind import SimulationError, simulate

KERNELS = Path(__file__).parents[2] / "kernels"
SCHEDULES = ("desktop", "mobile", "cpu")
GROUP_LIMITS = (1024, 64, 1)
BEYOND_OCLGRIND = {"gemm_tensor_tile", "reduce_sub_groups"}  # it has neither inline PTX nor sub-groups
IMAGES = "weight-images,input-images"
COPY_BYTES = 1 << 16
CHECKS = ("--check-api", "--data-races", "--inst-counts")


def launched_kernels(tool: Path, schedule: str) -> set[str]:
    """Runs the self-test under each work-group limit, and under one of them with images."""
    launched: set[str] = set()
    with tempfile.TemporaryDirectory() as cache:
        for limit in GROUP_LIMITS:
            paths = IMAGES if limit == GROUP_LIMITS[1] else ""
            output = simulate(
                [tool, "selftest"], schedule, Path(cache), [*CHECKS, "--max-wgsize", str(limit)], paths=paths
            )
            launched.update(re.findall(r"Instructions executed for kernel '(\w+)'", output))
    print(f"{schedule}: clean at work-group limits {GROUP_LIMITS}: {', '.join(sorted(launched))}")
    return launched


def written_kernels() -> set[str]:
    texts = [path.read_text() for path in KERNELS.rglob("*.cl")]
    heading = re.compile(r"(?m)^(?:__kernel\b[^;{]*?\bvoid\s+|(?:TASK|UNIT)_KERNEL\()(\w+)")
    return {name for text in texts for name in heading.findall(text)}


def check_aligned_copy(tool: Path, schedule: str) -> None:
    """Kernels test alignment as they run, so only a run shows which accesses they make."""
    header = f"{{'descr': '|u1', 'fortran_order': False, 'shape': ({COPY_BYTES},), }}".ljust(117) + "\n"
    with tempfile.TemporaryDirectory() as folder:
        array = Path(folder) / "bytes.npy"
        array.write_bytes(b"\x93NUMPY\x01\x00\x76\x00" + header.encode() + bytes(COPY_BYTES))
        copy: list[str | Path] = [tool, "slice", array, "-o", array, "--index=..."]
        output = simulate(copy, schedule, Path(folder), ["--inst-counts"], optimised=True)
    accesses = sorted(re.findall(r"\d+ - (?:(?:load|store) global .*|call \w*v(?:load|store).*)", output))
    if accesses != [f"{COPY_BYTES // 16} - {kind} global ({COPY_BYTES} bytes)" for kind in ("load", "store")]:
        raise SimulationError(f"{schedule}: an aligned copy of {COPY_BYTES} bytes makes narrow accesses: {accesses}")
    print(f"{schedule}: an aligned copy makes only 16-byte accesses")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", type=Path, help="the dlprim tool")
    tool = parser.parse_args().tool.resolve()
    try:
        for schedule in ("desktop", "mobile"):
            check_aligned_copy(tool, schedule)
        with ThreadPoolExecutor() as pool:
            launched = set[str]().union(*pool.map(lambda schedule: launched_kernels(tool, schedule), SCHEDULES))
    except SimulationError as error:
        sys.exit(str(error))
    if strays := written_kernels() ^ (launched | BEYOND_OCLGRIND):
        sys.exit(f"The self-test must launch exactly the kernels in kernels/, but they differ in {sorted(strays)}")


if __name__ == "__main__":
    main()
