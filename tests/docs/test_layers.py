"""Includes follow the table of layers in docs/architecture.md, and never go in a circle."""

import re
import subprocess
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PUBLIC = "include/dlprim/"
LAYERS = re.findall(r"^\| `((?:include|src|kernels)/[\w/]*)` \|", (ROOT / "docs/architecture.md").read_text(), re.M)
SECOND_LIBRARY = ("src/model/", "src/import/")
OPEN_TO_SECOND_LIBRARY = (PUBLIC, "src/base/", "src/runtime/sharing.h", *SECOND_LIBRARY)
OPEN_TO_KERNELS = re.compile(r"kernels/|src/simd/(?!c/)|src/primitive/\w+_types\.h|src/schedule/.*(format|divisor)\.h")
FOREIGN_HEADERS = {
    r"(Open)?CL/": ("src/backend/opencl/", "include/dlprim/opencl.h", "examples/", "tools/lab/"),
    r"protobuf|.*\.pb-c\.h": ("src/import/onnx/",),
    r"onnxruntime": ("src/import/provider/", "examples/"),
    r"\w+intrin\.h|arm_neon\.h|simde/": ("src/backend/cpu/",),
}


def find(name, folders):
    return next((str((f / name).resolve().relative_to(ROOT)) for f in folders if (f / name).is_file()), name)


def read_includes():
    """For each source, what it includes: a file of the project by its path, and any other as it is written."""
    tops = ("include", "src", "kernels", "tools", "examples")
    shared = [ROOT / "src", ROOT / "include", ROOT / "tools/dlprim", ROOT]
    return {
        str(file.relative_to(ROOT)): [
            find(name, [file.parent, *shared] if quote == '"' else shared)
            for quote, name in re.findall(r'^\s*#\s*include\s*(["<])(.+?)[">]', file.read_text(), re.M)
        ]
        for file in sorted(path for top in tops for path in (ROOT / top).rglob("*"))
        if file.suffix in (".c", ".h", ".cl")
    }


INCLUDES = read_includes()


def layer_of(path):
    return max((layer for layer in LAYERS if path.startswith(layer)), key=len, default=None)


def back_end_of(path):
    return path.split("/")[2] if path.startswith("src/backend/") else None


def may_include(user, used):
    if used not in INCLUDES:
        return all(user.startswith(users) for header, users in FOREIGN_HEADERS.items() if re.match(header, used))
    if not layer_of(user):
        return used.startswith((PUBLIC, user.split("/")[0]))
    if user.startswith("kernels/"):
        return bool(OPEN_TO_KERNELS.match(used))
    if user.startswith(SECOND_LIBRARY) and not used.startswith(OPEN_TO_SECOND_LIBRARY):
        return False
    if back_end_of(user) and back_end_of(used) not in (None, back_end_of(user)):
        return False
    if back_end_of(user) == "reference" and used.startswith(("src/schedule/", "src/simd/")):
        return False
    return layer_of(used) in LAYERS[: LAYERS.index(layer_of(user)) + 1]


def test_every_source_is_in_a_layer_and_every_layer_has_sources():
    assert {layer_of(path) for path in INCLUDES if not path.startswith(("tools/", "examples/"))} == set(LAYERS)


def test_includes_follow_the_layers():
    assert [(user, used) for user, names in INCLUDES.items() for used in names if not may_include(user, used)] == []


def test_no_includes_go_in_a_circle():
    TopologicalSorter(INCLUDES).prepare()
    with pytest.raises(CycleError):
        TopologicalSorter(INCLUDES | {"src/base/error.h": ["src/base/region.h"]}).prepare()


@pytest.mark.parametrize(
    ("user", "used"),
    [
        ("include/dlprim/planted.h", "src/base/error.h"),
        ("src/primitive/planted.c", "src/schedule/gemm/plan.h"),
        ("src/simd/gemm/planted.h", "src/backend/cpu/cpu.h"),
        ("src/backend/opencl/generate/planted.c", "src/backend/cpu/cpu.h"),
        ("src/backend/opencl/driver/planted.c", "src/backend/opencl/generate/generate.h"),
        ("src/backend/reference/planted.c", "src/schedule/gemm/plan.h"),
        ("src/model/lower/planted.c", "src/model/exec/session.h"),
        ("src/model/exec/planted.c", "src/runtime/runtime.h"),
        ("src/model/ir/planted.c", "schema.pb-c.h"),
        ("src/model/exec/planted.c", "onnxruntime_c_api.h"),
        ("src/ops/planted.c", "CL/cl.h"),
        ("kernels/gemm/planted.cl", "src/base/error.h"),
        ("tools/dlprim/planted.c", "src/base/error.h"),
    ],
)
def test_a_planted_violation_is_found(user, used):
    assert used in INCLUDES or "/" not in used or used.startswith("CL/")
    assert not may_include(user, used)


def test_the_shared_loops_compile_without_a_back_end():
    headers = [path for top in ("primitive", "schedule", "simd") for path in (ROOT / "src" / top).rglob("*.h")]
    parts_of_wrappers = ("float_operators.h", "soft_fp16.h")
    for header in sorted(path for path in headers if path.name not in parts_of_wrappers):
        command = ["cc", "-std=c11", "-Werror", "-fsyntax-only", f"-I{ROOT}/src", f"-I{ROOT}/include", "-xc", header]
        subprocess.run(command, check=True)
