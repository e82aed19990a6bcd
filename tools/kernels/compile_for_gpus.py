#!/usr/bin/env python3
"""Compiles the self-test's desktop and mobile programs for NVIDIA and AMD GPUs with clang.

Fails if a kernel spills registers or keeps an array in private memory, or if the copy has no 16-byte accesses.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, product
from pathlib import Path

from oclgrind import SimulationError, simulate

LIBCLC = Path(os.environ.get("LIBCLC_DIR", "/usr/lib/clc"))
LANGUAGE = "-cl-std=CL1.2"
COPY_KERNEL = "remap_run"

# A driver defines the version, and clang 14 declares vload_half only with the extension, which it does not need.
CLANG = ("clang", "-x", "cl", LANGUAGE, "-D__OPENCL_VERSION__=120", "-Xclang", "-cl-ext=+cl_khr_fp16", "-O3", "-S")


@dataclass(frozen=True)
class Gpu:
    name: str
    target: tuple[str, ...]
    builtins: str
    spill: str
    wide_accesses: tuple[str, str]


# PTX has unlimited registers, so there only what clang itself puts in memory shows. AMD's code is the final one.
GPUS = (
    Gpu(
        "NVIDIA",
        ("-target", "nvptx64--nvidiacl"),
        "nvptx64--nvidiacl.bc",
        spill=r"__local_depot\d+\[\d+\]",
        wide_accesses=(r"ld\.global(\.nc)?\.(v4\.[ubf]32|v2\.[ubf]64)", r"st\.global\.(v4\.[ubf]32|v2\.[ubf]64)"),
    ),
    Gpu(
        "AMD",
        ("-target", "amdgcn-mesa-mesa3d", "-mcpu=gfx906", "-nogpulib"),
        "gfx906-amdgcn-mesa-mesa3d.bc",
        spill=r"ScratchSize: [1-9]\d*",
        wide_accesses=("global_load_dwordx4", "global_store_dwordx4"),
    ),
)


@dataclass(frozen=True)
class Program:
    schedule: str
    text: str

    @property
    def kernel(self) -> str:
        return str(re.findall(r"\b__kernel\b[^;{]*?\bvoid\s+(\w+)", self.text)[-1])

    @property
    def definitions(self) -> str:
        return " ".join(map("=".join, re.findall(r"#define (\w+) (\w+)\n", self.text.partition("/*")[0])))


def selftest_programs(tool: Path, schedule: str) -> list[Program]:
    """A cache entry is a checksum and then a key, which ends with the build options and the program's text."""
    with tempfile.TemporaryDirectory() as cache:
        simulate([tool, "selftest"], schedule, Path(cache))
        keys = [entry.read_bytes()[8:].partition(b"\0")[0].decode() for entry in sorted(Path(cache).iterdir())]
    return [Program(schedule, key.partition(f"{LANGUAGE}\n")[2]) for key in keys]


def find_faults(program: Program, gpu: Gpu) -> list[str]:
    builtins = ("-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(LIBCLC / gpu.builtins))
    command = [*CLANG, *gpu.target, *builtins, "-o", "-", "-"]
    done = subprocess.run(command, input=program.text, capture_output=True, text=True, check=False)
    faults = [f"spills ({spill})" for spill in sorted(set(re.findall(gpu.spill, done.stdout)))]
    if done.returncode != 0:
        faults.append(f"does not compile:\n{done.stderr}")
    elif program.kernel == COPY_KERNEL:
        faults += [f"has no {access}" for access in gpu.wide_accesses if not re.search(access, done.stdout)]
    return [f"{gpu.name}, {program.schedule} {program.kernel} ({program.definitions}) {fault}" for fault in faults]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", type=Path, help="the dlprim tool")
    tool = parser.parse_args().tool.resolve()
    try:
        programs = selftest_programs(tool, "desktop") + selftest_programs(tool, "mobile")
    except SimulationError as error:
        sys.exit(str(error))
    if not any(program.kernel == COPY_KERNEL for program in programs):
        sys.exit(f"The self-test built no {COPY_KERNEL}")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        faults = list(chain.from_iterable(pool.map(lambda job: find_faults(*job), product(programs, GPUS))))
    if faults:
        sys.exit("\n".join(faults))
    print(f"{len(programs)} programs compile for NVIDIA and AMD without a spill, and the copy has 16-byte accesses")


if __name__ == "__main__":
    main()
