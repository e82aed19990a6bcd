"""What is installed and packaged."""

import platform
import re
from pathlib import Path

import pytest
from conftest import BUILD, ROOT, shell

# Those that the ONNX library needs.
SHARED_HEADERS = "".join((ROOT / "src" / name).read_text() for name in ("base/error.h", "runtime/sharing.h"))
PRIVATE_EXPORTS = set(re.findall(r"^DLPI_SHARED [^;]*?\b(dlp_private_\w+)\(", SHARED_HEADERS, re.MULTILINE))
SYSTEM_LIBRARIES = r"lib(c|m|dl|pthread)\.so|ld-linux"
MINIMAL_BUDGET = 1_000_000


def dynamic(library, tag):
    return re.findall(rf"\({tag}\).*\[(.*)\]", shell(f"readelf --dynamic {library}"))


def symbols(options, library):
    return set(re.findall(r"^\w+ [A-Za-z] (\S+)$", shell(f"nm --defined-only {options} {library}"), re.MULTILINE))


def files_in(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("*") if not path.is_dir()}


def test_exports_are_the_public_functions(prefix, libdir):
    headers = "".join(path.read_text() for path in (prefix / "include" / "dlprim").iterdir())
    declared = set(re.findall(r"^DLP_API [^(]*?\b(dlp_\w+)\(", headers, re.MULTILINE))
    core, onnx = (symbols("--dynamic", libdir / name) for name in ("libdlprim.so", "libdlprim_onnx.so"))
    assert core | onnx == declared | PRIVATE_EXPORTS
    assert not core & onnx


@pytest.mark.parametrize("name", ["libdlprim.a", "libdlprim_onnx.a"])
def test_static_libraries_take_none_of_a_users_names(libdir, name):
    names = symbols("--extern-only", libdir / name)
    assert names
    assert [name for name in names if not name.startswith(("dlp_", "dlpi_"))] == []


def test_sonames_and_dependencies(libdir):
    for name in ("libdlprim.so", "libdlprim_onnx.so"):
        (soname,) = dynamic(libdir / name, "SONAME")
        assert re.fullmatch(rf"{name}\.\d+", soname)
        assert (libdir / soname).is_file()
    assert [name for name in dynamic(libdir / "libdlprim.so", "NEEDED") if not re.match(SYSTEM_LIBRARIES, name)] == []


def test_the_minimal_build_keeps_to_its_budget_and_passes_the_selftest(prefix):
    shell(f"cmake -S '{ROOT}' -B small --preset minimal -DDLPRIM_WERROR=ON && cmake --build small --parallel 2")
    assert Path("small/src/libdlprim.so").stat().st_size < MINIMAL_BUDGET
    shell(f"cc -I{prefix}/include selftest.c -o selftest -Lsmall/src -ldlprim")
    for device in "cpu", "opencl":
        settings = {
            "DLPRIM_CACHE_DIR": "programs",
            "POCL_CACHE_DIR": f"{BUILD}/tests/scratch/pocl",
            "POCL_WORK_GROUP_SPECIALIZATION": "0",
        }
        shell("./selftest", DLPRIM_DEVICE=device, LD_LIBRARY_PATH="small/src", **settings)


def test_the_default_build_has_unwind_tables_and_every_level(libdir):
    assert len(re.findall(" FDE ", shell(f"readelf --debug-dump=frames {libdir}/libdlprim.so"))) > 500
    loops = symbols("--extern-only", libdir / "libdlprim.a")
    levels = ("avx2", "avx512") if platform.machine() == "x86_64" else ("neon",)
    assert {f"dlpi_{kind}_{level}" for kind in ("map", "gemm", "reduce", "resample") for level in levels} <= loops


def test_nothing_names_the_source_or_the_build(prefix):
    for name in files_in(prefix):
        contents = (prefix / name).read_bytes()
        assert bytes(ROOT) not in contents, name
        assert bytes(BUILD) not in contents, name


def test_the_tool_and_its_manual(prefix):
    assert shell(f"{prefix}/bin/dlprim selftest").endswith(" 0 failed\n")
    assert (prefix / "share" / "man" / "man1" / "dlprim.1").is_file()


def test_the_tarball_and_the_debian_package(prefix):
    shell(f"cpack --config '{BUILD}/CPackConfig.cmake' -B packages")
    shell("mkdir tar && tar xf packages/*.tar.gz -C tar --strip-components=1 && dpkg-deb --extract packages/*.deb deb")
    for unpacked in ("tar", "deb/usr"):
        assert files_in(unpacked) == files_in(prefix)
        assert shell(f"{unpacked}/bin/dlprim --version") == shell(f"{prefix}/bin/dlprim --version")
    depends = shell("dpkg-deb --field packages/*.deb Depends")
    assert all(
        name in depends for name in ("libc6", "libpng", "libjpeg", "libstb", "libtiff", "libwebp", "libprotobuf-c")
    )
