"""Runs the dlprim tool on Oclgrind, a simulated OpenCL device."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

LIBRARY = os.environ.get("OCLGRIND_LIBRARY", "/usr/lib/oclgrind/liboclgrind-rt.so")


class SimulationError(Exception):
    """The tool failed, or Oclgrind logged something."""


def simulate(command: Sequence[str | Path], schedule: str, cache: Path, options: Sequence[str] = ()) -> str:
    """Returns the standard output, which holds Oclgrind's instruction counts if they were asked for."""
    settings = {"DLPRIM_OPENCL_LIBRARY": LIBRARY, "DLPRIM_SCHEDULE": schedule, "DLPRIM_CACHE_DIR": str(cache)}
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
