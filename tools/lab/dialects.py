#!/usr/bin/env python3
"""Checks the self-test's programs against what some drivers do to OpenCL C, and no compiler in the lab does.

Clang reads each program after a header that imitates the driver.
"""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

from lab import JOBS, TARGETS, Lab, Program, Target

SCALARS = ("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double", "half")
LANES = (2, 3, 4, 8, 16)
# A driver defines the version, and clang 14 declares vload_half only with the extension, which it does not need.
CLANG = ("clang", "-x", "cl", "-target", "spir64", "-D__OPENCL_VERSION__=120", "-fsyntax-only")
STRICT = ("-Wno-everything", "-Werror=implicit-function-declaration")

# These ignore the offset of a launch that was cut up.
WHOLE_LAUNCHES = "#pragma GCC poison get_group_id get_num_groups get_global_size\n"


def names_as_macros() -> str:
    """Apple's header makes vector types and many functions macros, so they expand when they are passed on."""
    vectors = [f"{scalar}{lanes}" for scalar, lanes in product(SCALARS, LANES)]
    text = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
    text += "".join(f"typedef {name} __{name};\n#define {name} __{name}\n" for name in vectors)
    functions = [f"convert_{name}" for name in vectors] + ["sqrt", "fabs", "sin", "cos", "pow", "fmin", "fmax"]
    functions += [f"{access}{lanes}" for access in ("vload", "vstore", "vload_half", "vstore_half") for lanes in LANES]
    return text + "".join(f"#define {name}(...) {name}(__VA_ARGS__)\n" for name in functions)


def without_int64() -> str:
    """An embedded-profile device need not have 64-bit integers."""
    names = [f"{scalar}{lanes}" for scalar in ("long", "ulong") for lanes in ("", *LANES)]
    return "".join(f"#define {name} no_64_bit_integers\n" for name in [*names, "LONG_MIN", "LONG_MAX", "ULONG_MAX"])


DIALECTS = {
    "names as macros": (TARGETS["navi21"], ("desktop", "mobile", "cpu"), names_as_macros()),
    "no 64-bit integers": (Target("embedded", "", 64, 1, 1), ("desktop", "mobile"), without_int64()),
}


def complaint(header: str, program: Program) -> str:
    text = f"{header}{WHOLE_LAUNCHES}#line 1\n{program.text}"
    command = [*CLANG, f"-cl-std={program.standard}", *STRICT, "-"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    return f"{program}: {done.stderr[:600]}" if done.returncode else ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lab", type=Path, metavar="DIR", help="the folder that setup.sh made")
    parser.add_argument("tool", metavar="TOOL", help="the dlprim program")
    options = parser.parse_args()
    lab, failed = Lab(options.lab), False
    for name, (target, schedules, header) in DIALECTS.items():
        programs: list[Program] = []
        for schedule in schedules:
            os.environ["DLPRIM_SCHEDULE"] = schedule
            programs += lab.trace(target, [options.tool, "selftest", "--device=opencl"]).programs
        with ThreadPoolExecutor(JOBS) as pool:
            complaints = list(filter(None, pool.map(partial(complaint, header), programs)))
        print(f"{name}: {len(programs)} programs, {len(complaints)} refused", *complaints[:3], sep="\n")
        failed |= bool(complaints) or not programs
    return failed


if __name__ == "__main__":
    sys.exit(main())
