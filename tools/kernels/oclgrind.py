"""Runs the dlprim tool on Oclgrind, a simulated OpenCL device."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

LIBRARY = os.environ.get("OCLGRIND_LIBRARY", "/usr/lib/oclgrind/liboclgrind-rt.so")

# Oclgrind cannot run the intrinsic that LLVM leaves where it inlines a function with a restrict parameter.
NO_RESTRICT = "-Drestrict="


class SimulationError(Exception):
    """The tool failed, or Oclgrind logged something."""


def simulate(
    command: Sequence[str | Path], schedule: str, cache: Path, options: Sequence[str] = (), build_options: str = ""
) -> str:
    """Returns the standard output, which holds Oclgrind's instruction counts if they were asked for."""
    settings = {"DLPRIM_OPENCL_LIBRARY": LIBRARY, "DLPRIM_SCHEDULE": schedule, "DLPRIM_CACHE_DIR": str(cache)}
    settings["OCLGRIND_BUILD_OPTIONS"] = f"{NO_RESTRICT} {build_options}"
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
