"""Runs the dlprim tool on Oclgrind, a simulated OpenCL device."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

LIBRARY = os.environ.get("OCLGRIND_LIBRARY", "/usr/lib/oclgrind/liboclgrind-rt.so")

# Oclgrind cannot run an intrinsic that LLVM leaves behind when it inlines. In optimised code it also turns a vector
# store into a store of undefined bytes and one for each element, and may take the first for a race. Code as it is
# written is the stricter test anyway, since no access has been removed from it.
AS_WRITTEN = "-cl-opt-disable -Dalways_inline=unused"


class SimulationError(Exception):
    """The tool failed, or Oclgrind logged something."""


def simulate(
    command: Sequence[str | Path],
    schedule: str,
    cache: Path,
    options: Sequence[str] = (),
    optimised: bool = False,
    paths: str = "",
) -> str:
    """Returns the standard output, which holds Oclgrind's instruction counts if they were asked for."""
    settings = {"DLPRIM_OPENCL_LIBRARY": LIBRARY, "DLPRIM_SCHEDULE": schedule, "DLPRIM_CACHE_DIR": str(cache)}
    settings["DLPRIM_PATHS"] = paths
    settings["OCLGRIND_BUILD_OPTIONS"] = "" if optimised else AS_WRITTEN
    # Oclgrind exits with 0 after an error, so only its log tells.
    with tempfile.NamedTemporaryFile("r") as log:
        done = subprocess.run(
            ["oclgrind", "--log", log.name, "--max-errors", "5", *options, *command, "--device=opencl"],
            env=os.environ | settings,
            capture_output=True,
            text=True,
            check=False,
        )
        errors = log.read()
    if errors or done.returncode != 0:
        failed = [line for line in done.stdout.splitlines() if line.startswith("FAILED")]
        heading = f"{schedule} schedule, {' '.join(options)}: exit status {done.returncode}"
        raise SimulationError("\n".join([heading, *failed, done.stderr, errors]))
    return done.stdout
