"""A C program and a C++ program, built in each way that docs/install.md offers."""

import json
import shlex
from pathlib import Path

import pytest
from conftest import ROOT, shell

STRICT = "-Wall -Wextra -Wpedantic -Werror"


def check_programs(folder, suffix, shared, **env):
    quickstart, affine = f"{folder}/quickstart{suffix}", f"{folder}/affine{suffix}"
    assert shell(quickstart, **env).endswith("3 3 2 2 1 1\n3 3 2 2 1 1\n6 6 5 5 4 4\n6 6 5 5 4 4\n")
    totals, refusal = shell(affine, **env).splitlines()
    assert totals == "74 92"
    assert "missing.onnx" in refusal
    for program in (quickstart, affine):
        assert ("libdlprim" in shell(f"readelf --dynamic {program}")) == shared


def added_flags():
    """All that the project's own files are compiled with, but for paths."""
    entries = json.loads(Path("build/compile_commands.json").read_text())
    own = [entry["command"] for entry in entries if Path(entry["file"]).parent == Path.cwd()]
    assert len(own) == 4
    words = {word for command in own for word in shlex.split(command)}
    return {word for word in words if word.startswith("-") and not word.startswith("-I")} - {"-isystem", "-o", "-c"}


def test_find_package(prefix):
    shell(f"cmake -S . -B build -DCMAKE_PREFIX_PATH={prefix} && cmake --build build")
    check_programs("build", "", shared=True)
    check_programs("build", "_static", shared=False)
    assert added_flags() == set()


@pytest.mark.parametrize("shared", [True, False])
def test_pkg_config(libdir, shared):
    if not shared:
        # A linker prefers a shared library to a static one in the same folder, and takes the first folder.
        shell(f"mkdir static && cp {libdir}/*.a static")
    flags = "$(pkg-config --cflags --libs {})" if shared else "-Lstatic $(pkg-config --static --cflags --libs {})"
    shell(
        f"cc -std=c11 {STRICT} quickstart.c -o quickstart {flags.format('dlprim')}\n"
        f"c++ -std=c++11 {STRICT} affine.cpp -o affine {flags.format('dlprim-onnx')}",
        PKG_CONFIG_PATH=f"{libdir}/pkgconfig",
    )
    check_programs(".", "", shared, LD_LIBRARY_PATH=str(libdir))


def test_a_static_program_runs_without_opencl(libdir):
    flags = "$(pkg-config --static --cflags --libs dlprim)"
    shell(f"cc -static quickstart.c -o quickstart {flags}", PKG_CONFIG_PATH=f"{libdir}/pkgconfig")
    assert "on host processor" in shell("./quickstart", DLPRIM_DEVICE="auto")
    assert "linked with -static" in shell("! ./quickstart 2>&1", DLPRIM_DEVICE="opencl")


def test_fetch_content():
    """The repository is made from the working tree, so that changes count before they are committed."""
    shell(
        f"git init --quiet --initial-branch=main upstream && cd upstream && git --work-tree='{ROOT}' add --all\n"
        "git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit --quiet -m test"
    )
    shell(
        "cmake -S . -B build -DDLPRIM_URL=file://$PWD/upstream"
        " -DDLPRIM_WERROR=ON -DCMAKE_C_FLAGS=-Dalways_inline=unused\n"
        "cmake --build build && cmake --install build --prefix installed"
    )
    check_programs("build", "", shared=False)
    assert added_flags() == {"-Dalways_inline=unused"}
    assert "CMAKE_BUILD_TYPE:STRING=\n" in Path("build/CMakeCache.txt").read_text()
    folders = {path.name for path in Path("build/_deps/dlprim-build").iterdir() if path.is_dir()}
    assert folders == {"CMakeFiles", "src"}
    assert not Path("installed").exists()


def test_parts_whose_libraries_are_missing():
    without = f"cmake -S '{ROOT}' -B build -DCMAKE_DISABLE_FIND_PACKAGE_PNG=ON -DDLPRIM_PROTOC_C=OFF"
    report = shell(without)
    assert "DLPRIM_PICTURES is off, because it needs libpng" in report
    assert "DLPRIM_BUILD_ONNX is off" in report
    assert "DLPRIM_PICTURES needs libpng" in shell(f"! {without} -DDLPRIM_PICTURES=ON 2>&1")


def test_libpng_and_libjpeg_are_enough_for_pictures():
    without = "-DCMAKE_DISABLE_FIND_PACKAGE_TIFF=ON -DDLPRIM_STB_LIBRARY=OFF -DDLPRIM_WEBP_LIBRARY=OFF"
    report = shell(f"cmake -S '{ROOT}' -B build -DDLPRIM_PICTURES=ON {without}")
    assert all(f"will not read {name} files" in report for name in ("BMP", "TIFF", "WEBP"))


def test_the_bare_tool_needs_only_the_systems_libraries():
    shell(f"cmake -S '{ROOT}' -B build --preset bare -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-Dalways_inline=unused")
    shell("cmake --build build --parallel 2 --target dlprim_tool")
    assert not any(name in shell("ldd build/dlprim") for name in ("png", "jpeg", "stb", "tiff", "webp", "protobuf"))
    assert "0 failed" in shell("build/dlprim selftest --device=cpu")
    assert "libpng and libjpeg" in shell(
        f"! build/dlprim slice '{ROOT}/examples/photo.jpg' -o out.npy --index=... 2>&1"
    )
