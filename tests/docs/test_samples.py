"""Compiles or runs every fenced sample. docs/testing.md says how to write one."""

import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from package.conftest import BUILD, shell
from pages import PAGES, ROOT, STAND_INS, Sample, manual_page_samples, samples_of

SAMPLES = [*(sample for page in PAGES for sample in samples_of(page)), *manual_page_samples()]
CC = "cc -std=c11 -Wall -Wextra -Wpedantic -Werror -DCL_TARGET_OPENCL_VERSION=120"
HANDLES = {"context": "dlp_context *", "host": "dlp_context *", "model": "dlp_model *"}


@pytest.fixture(autouse=True)
def _users_folder(tmp_path, monkeypatch, prefix, libdir):
    for name, source in STAND_INS.items():
        shutil.copy(source, tmp_path / name)
    np.save(tmp_path / "batch.npy", np.ones((8, 3), "float32"))
    np.save(tmp_path / "shift.npy", np.ones(3, "float32"))
    (tmp_path / "build").symlink_to(BUILD)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(prefix / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("CMAKE_PREFIX_PATH", str(prefix))
    monkeypatch.setenv("PKG_CONFIG_PATH", str(libdir / "pkgconfig"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(libdir))
    monkeypatch.setenv("DLPRIM_CACHE_DIR", str(BUILD / "tests" / "scratch" / "programs"))
    monkeypatch.setenv("POCL_CACHE_DIR", str(BUILD / "tests" / "scratch" / "pocl"))


def as_function(statements):
    """Any name whose address is taken, or that is listed in an array of tensors, is a tensor until it is declared."""
    headers = sorted(path.name for path in (ROOT / "include" / "dlprim").iterdir())
    listed = " ".join(re.findall(r"\(dlp_tensor\[\]\)\{([\w, ]+)\}", statements)).replace(",", " ").split()
    types = dict.fromkeys([*re.findall(r"&([a-z]\w*)", statements), *listed], "dlp_tensor ") | HANDLES
    return "\n".join(
        [
            "#include <stdio.h>",
            *(f"#include <dlprim/{header}>" for header in headers),
            *(f"extern {declared}{name};" for name, declared in types.items()),
            f"void sample(void) {{\n#line 1\n{statements}}}\n",
        ]
    )


def check_c(sample):
    if sample.mark.startswith("from "):
        source = (ROOT / sample.mark.removeprefix("from ")).read_text()
        assert " ".join(sample.text.split()) in " ".join(source.split())
        return
    files = [other for other in SAMPLES if other.page == sample.page and re.fullmatch(r"\S+\.[ch]", other.mark)]
    for file in files:
        Path(file.mark).parent.mkdir(parents=True, exist_ok=True)
        Path(file.mark).write_text(file.text)
    compile_c = f"{CC} -Iinclude -I'{ROOT}/src' $(pkg-config --cflags dlprim)"
    if sample.mark:
        shell(f"{compile_c} -fsyntax-only {sample.mark}")
    elif "int main(" in sample.text:
        Path("sample.c").write_text(sample.text)
        sources = " ".join(file.mark for file in files if file.mark.endswith(".c"))
        libraries = "$(pkg-config --static --libs dlprim-onnx | sed -E 's/-l(dlprim[a-z_]*)/-l:lib\\1.a/g')"
        shell(f"{compile_c} sample.c {sources} {libraries} -o sample && ./sample")
    else:
        Path("sample.c").write_text(as_function(sample.text))
        shell(f"{compile_c} -Wno-unused -Wno-missing-field-initializers -fsyntax-only sample.c")


def check_shell(sample):
    Path("sample.sh").write_text(sample.text)
    if sample.mark == "parsed":
        shell("shellcheck --shell=bash --severity=warning sample.sh")
        for path in re.findall(r"(?<![\w/$])(?:tools|examples|\.ci)/[\w/.]+", sample.text):
            assert (ROOT / path).exists(), path
        for preset in re.findall(r"--preset (\w+)", sample.text):
            assert f'"name": "{preset}"' in (ROOT / "CMakePresets.json").read_text()
    else:
        folder = {"": Path.cwd(), "checkout": ROOT}[sample.mark]
        shell(f"cd '{folder}'\n{sample.text}")


def check_cmake(sample):
    Path("CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.21)\nproject(sample C)\n{sample.text}")
    shell(f"cmake -S . -B out -DDLPRIM_URL=unused -DFETCHCONTENT_SOURCE_DIR_DLPRIM='{ROOT}'")


def check_xml(sample):
    ElementTree.fromstring(f'<manifest xmlns:android="android">{sample.text}</manifest>')


CHECKS = {"c": check_c, "sh": check_shell, "cmake": check_cmake, "xml": check_xml}
LEFT_ALONE = ("text", "python")  # tests/python runs the second, where the package is installed


@pytest.mark.parametrize("sample", [sample for sample in SAMPLES if sample.language not in LEFT_ALONE], ids=str)
def test_sample(sample):
    assert sample.language in CHECKS, "a fence must name its language, or text if it holds no code"
    CHECKS[sample.language](sample)


@pytest.mark.parametrize(
    ("language", "mark", "text"),
    [
        ("c", "", "dlp_crop(context, &frame, &(dlp_crop_params){.corner = 1}, &window);\n"),
        ("c", "", "int main(void) { return 1; }\n"),
        ("c", "from src/base/error.h", "#define MISSING\n"),
        ("sh", "", "dlprim resize photo.jpg -o small.png --size=0x0\ntrue\n"),
        ("sh", "parsed", "tools/missing.sh\n"),
        ("cmake", "", "add_executable(app main.c)\ntarget_link_libraries(app PRIVATE dlprim::missing)\n"),
    ],
)
def test_a_wrong_sample_fails(language, mark, text):
    with pytest.raises(AssertionError):
        CHECKS[language](Sample(ROOT / "planted.md", 1, language, mark, text))
