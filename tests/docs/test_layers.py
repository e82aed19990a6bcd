"""Includes follow the table of layers in docs/architecture.md."""

import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PUBLIC = "include/dlprim"
BACK_ENDS = {"src/reference", "src/cpu", "src/opencl"}
SECOND_LIBRARY = {"src/graph", "src/onnx"}
OPEN_TO_SECOND_LIBRARY = {PUBLIC, "src/core", "src/os", *SECOND_LIBRARY}
SEE_OPENCL = ("src/opencl/", "include/dlprim/opencl.h", "examples/", "tools/lab/")


def documented_layers():
    table = (ROOT / "docs" / "architecture.md").read_text()
    return re.findall(r"^\| `((?:include|src)/\w+)/` \|", table, re.MULTILINE)


def may_include(layers, user, used):
    if user == used or used == PUBLIC:
        return True
    if user not in layers or {user, used} <= BACK_ENDS:
        return False
    if user in SECOND_LIBRARY and used not in OPEN_TO_SECOND_LIBRARY:
        return False
    return used in layers[: layers.index(user)]


def layer_of(path):
    return "/".join(path.parent.parts[:2])


def is_allowed(root, path, included, layers):
    if included.startswith(("CL/", "OpenCL/")):
        return str(path).startswith(SEE_OPENCL)
    for folder in (path.parent, "src", "include"):
        if (header := root / folder / included).is_file():
            return may_include(layers, layer_of(path), layer_of(header.resolve().relative_to(root)))
    return True


def violations(root):
    layers = documented_layers()
    for top in ("include", "src", "tools", "examples"):
        for file in sorted((root / top).rglob("*.[ch]")):
            path = file.relative_to(root)
            for included in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', file.read_text(), re.MULTILINE):
                if not is_allowed(root, path, included, layers):
                    yield f"{path} includes {included}"


def test_every_folder_is_a_layer():
    folders = {f"src/{path.name}" for path in (ROOT / "src").iterdir() if path.is_dir()}
    assert set(documented_layers()) == {PUBLIC, *folders}


def test_includes_follow_the_layers():
    assert list(violations(ROOT.resolve())) == []


@pytest.mark.parametrize(
    ("folder", "included"),
    [
        ("src/core", "backend/cpu/cpu.h"),
        ("src/core", "../cpu/cpu.h"),
        ("src/opencl", "backend/cpu/cpu.h"),
        ("src/onnx", "backend/cpu/cpu.h"),
        ("include/dlprim", "backend/cpu/cpu.h"),
        ("tools/dlprim", "backend/cpu/cpu.h"),
        ("src/ops", "CL/cl.h"),
    ],
)
def test_a_planted_violation_is_found(tmp_path, folder, included):
    shutil.copytree(ROOT / "src" / "cpu", tmp_path / "src" / "cpu")
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / folder / "planted.h").write_text(f'#include "{included}"\n')
    assert list(violations(tmp_path.resolve())) == [f"{folder}/planted.h includes {included}"]
