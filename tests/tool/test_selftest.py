"""The self-test, and the library's log."""

import re
from pathlib import Path

import pytest
from conftest import Tool


@pytest.mark.parametrize("device", ["opencl", "cpu"])
def test_the_report_names_the_device_and_every_check(tool: Tool, device: str) -> None:
    described = next(entry for entry in tool.report("devices")["devices"] if entry["backend"] == device)
    done = tool.run(f"selftest --device={device}")
    for key in ("device_name", "platform", "driver", "schedule"):
        assert described[key] in done.stdout
    checks = len(re.findall(r"^ok ", done.stdout, re.MULTILINE))
    assert checks > 20
    assert done.stdout.endswith(f"\n{checks} passed, 0 failed\n")
    assert done.stderr == ""


def test_a_failed_build_shows_the_compilers_log_and_fails_the_run(tool: Tool) -> None:
    tool.env["DLPRIM_CACHE_DIR"] = "cache"
    tool.env |= {"OCL_ICD_VENDORS": "pocl.icd", "POCL_EXTRA_BUILD_FLAGS": "-no-such-option"}
    done = tool.run("selftest --device=opencl", status=1)
    assert re.search(r"^FAILED copy .*\n +.*clBuildProgram", done.stdout, re.MULTILINE)
    assert "-no-such-option" in done.stderr
    assert done.stderr.endswith("checks failed\n")


def test_a_missing_device_is_refused(tool: Tool) -> None:
    tool.refuses("selftest --device=opencl:31", "opencl:31")


@pytest.mark.usefixtures("x")
def test_warnings_are_always_shown_and_builds_on_request(tool: Tool) -> None:
    tool.env["DLPRIM_CACHE_DIR"] = "cache"
    copy = "slice x.npy -o y.npy --index=... --device=opencl"
    assert re.match(r"dlprim: compiled \w+ in ", tool.run(f"{copy} --verbose").stderr)
    assert re.match(r"dlprim: loaded \w+ from the cache", tool.run(f"{copy} --verbose").stderr)
    assert tool.run(copy).stderr.startswith("dlprim: made ")
    Path("cache").chmod(0o777)
    assert re.match(r"dlprim: warning: .*other users can write", tool.run(copy).stderr)
