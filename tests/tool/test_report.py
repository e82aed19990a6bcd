"""dlprim report, and what the tool says of a driver that cannot build a kernel, crashes or hangs."""

import getpass
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest

FILES = Path(__file__).parents[1] / "model" / "files"
PROGRAMS = Path(os.environ.get("DLPRIM_TEST_PROGRAMS", Path(__file__).parents[2] / "build" / "tests" / "opencl"))


@pytest.fixture
def posing(tool):
    """The tool on the test driver, as a desktop GPU."""
    driver = shutil.copy(PROGRAMS / "libtest_driver.so", Path.cwd())
    Path(f"{driver}.platforms").write_text("nvidia")
    tool.env |= {"DLPRIM_OPENCL_LIBRARY": str(driver), "DLPRIM_DEVICE": "opencl", "DLPRIM_CACHE_DIR": "cache"}
    return tool


def rows(page, heading):
    table = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [line for line in table.splitlines() if line.startswith("|")]


def test_the_page_is_whole_and_names_nobody(tool):
    Path("secret folder").mkdir()
    shutil.copy(FILES / "convnet.onnx", "secret folder/a|b.onnx")
    Path("page.md").write_text("an earlier page")
    done = tool.run(
        "report 'secret folder/a|b.onnx' --dim=batch=1 --dim=height=16 --dim=width=16 --dim=other=2 -o page.md"
    )
    page = Path("page.md").read_text()
    assert page.startswith("# dlprim ")
    assert re.search(r"\n(\d+) of \1 steps were taken in \d+ s, and 0 failed\.\n$", page)
    for heading in ("Self-test", "Peak rates", "Movement", "Layers", "Optional paths", "Models"):
        head, _, *results = rows(page, heading)
        assert results
        assert all(row.endswith(" ok |") and row.replace("\\|", "").count("|") == head.count("|") for row in results)
    assert not {"secret", getpass.getuser(), socket.gethostname()} & set(re.split(r"[\s/`|]+", page))
    assert "[1/" in done.stderr
    assert done.stdout == ""


def test_each_fault_of_a_driver_is_named_and_the_rest_is_kept(posing):
    posing.env |= {"TEST_DRIVER_HANGS": "remap_register_tile", "TEST_DRIVER_CRASHES": "remap_pixels"}
    posing.env["TEST_DRIVER_BREAKS"] = "void remap_local_tile"
    command = [posing.path, "report", "--patience=8"]
    with subprocess.Popen(command, env=posing.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as run:
        page = ""
        for line in run.stdout:
            page += line
            if "`interleave" in line:
                run.terminate()
    assert run.returncode == 1
    assert "GeForce RTX 3060" in page
    assert rows(page, "Self-test")[2].endswith(" ok |")
    assert "**HUNG** for 8 s while running `remap_register_tile`" in page
    assert page.count("**CRASHED** with signal 9 while running `remap_pixels`") == 1
    assert "**SKIPPED**, since it failed above, while building `remap_pixels`" in page
    assert re.search(r"\*\*WARNING\*\*: .*remap_local_tile.* ~/.*the test driver breaks this build", page)
    assert "**STOPPED** by the user" in page
    assert page.endswith(" failed.\n")


def test_a_fallback_shows_in_the_json_and_the_profile(posing):
    posing.env["TEST_DRIVER_BREAKS"] = "void gemm_local_tile"
    np.save("x.npy", np.ones((1, 3, 32, 32), "float32"))
    line = f"run {FILES / 'convnet.onnx'} -i x.npy --profile"
    assert "(a fallback: gemm_local_tile did not build)" in posing.run(line).stdout
    report = posing.report(line)
    assert report["refused_kernel"] == "gemm_local_tile"
    assert {step["refused_kernel"] for step in report["profile"]} == {None, "gemm_local_tile"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("report none.onnx -o new.md", "none.onnx"),
        ("report earlier.md", "earlier.md"),
        ("report -o model.onnx", "would overwrite a model"),
        ("report model.pb -o ./model.pb", "would overwrite a model"),
        ("report model.pb -o earlier.md", "give --dim=height=N --dim=width=N\n"),
        ("report --device=bogus -o earlier.md", "bogus"),
    ],
)
def test_mistakes_are_refused_at_once_and_change_no_file(tool, line, cause):
    Path("earlier.md").write_text("an earlier page")
    shutil.copy(FILES / "convnet.onnx", "model.pb")
    tool.refuses(line, cause)
