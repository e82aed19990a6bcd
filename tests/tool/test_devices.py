"""Choosing a device, reports, the program cache and memory."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from arrays import assert_same

MIRROR = "slice x.npy -o y.npy --index=:,:,::-1"
MIB = 1 << 20

# A process inherits its parent's peak memory, so the tool is started from a small one.
PRINT_PEAK_KIB = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def test_every_listed_device_runs_and_reports(tool, x):
    devices = tool.report("devices")["devices"]
    ids = [device["device"] for device in devices]
    assert (ids[0], ids[-2:]) == ("opencl:0", ["cpu", "reference"])
    listing = tool.run("devices").stdout
    for device in devices:
        done = tool.run(f"{MIRROR} --device={device['device']} --repeat=3 --json")
        assert_same(np.load("y.npy"), x[:, :, ::-1])
        assert device["device_name"] in listing
        assert device["device_name"] in done.stderr
        report = json.loads(done.stdout)
        for key in ("device", "device_name", "backend", "schedule"):
            assert report[key] == device[key]
        assert report["median_ms"] > 0
        assert report["launches"] == 1
        assert report["kernel"]
        assert report["peak_device_bytes"] >= 2 * x.nbytes
        assert (report["dtype"], report["shapes"]) == ("float32", [list(x.shape)])


def test_nothing_is_printed_or_timed_unless_asked(tool, x):
    assert tool.run(MIRROR).stdout == ""
    assert "median_ms" not in tool.report(MIRROR)


def test_a_second_process_compiles_nothing(tool, x):
    tool.env["DLPRIM_CACHE_DIR"] = str(Path("cache").resolve())
    first, second = (tool.report(f"{MIRROR} --device=opencl") for _ in range(2))
    assert (first["programs_compiled"], first["programs_loaded"]) == (1, 0)
    assert (second["programs_compiled"], second["programs_loaded"]) == (0, 1)
    assert_same(np.load("y.npy"), x[:, :, ::-1])


@pytest.mark.parametrize(
    ("variable", "cause"), [("DLPRIM_OPENCL_LIBRARY", "nothing-here"), ("OCL_ICD_VENDORS", "platform")]
)
def test_without_opencl(tool, x, variable, cause):
    Path("nothing-here").mkdir()
    tool.env[variable] = str(Path("nothing-here").resolve())
    tool.env.pop("OCL_ICD_FILENAMES", None)
    del tool.env["DLPRIM_DEVICE"]

    listing = tool.run("devices").stdout
    assert listing.startswith("cpu ")
    assert cause in listing.partition("No OpenCL device")[2]
    tool.refuses(f"{MIRROR} --device=opencl", cause)

    done = tool.run(f"{MIRROR} --json")
    assert cause in done.stderr
    assert json.loads(done.stdout)["backend"] == "cpu"
    assert_same(np.load("y.npy"), x[:, :, ::-1])


def test_json_escapes_any_name(tool):
    name = '/missing/"quote" \\ \t é '
    tool.env["DLPRIM_OPENCL_LIBRARY"] = os.fsdecode(name.encode() + b"\xff")
    assert name + "\xff" in tool.report("devices")["note"]


@pytest.mark.parametrize("device", ["gpu", "opencl:31"])
def test_a_device_that_is_not_there(tool, x, device):
    tool.refuses(f"{MIRROR} --device={device}", device)


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss has other units elsewhere")
def test_peak_memory_is_the_input_and_the_output(tool):
    if b"__asan_init" in tool.path.read_bytes() or b"__tsan_init" in tool.path.read_bytes():
        pytest.skip("a sanitizer adds shadow memory")
    values = np.ones((4096, 4096), ">f4", order="F")
    np.save("in.npy", values)
    command = [sys.executable, "-c", PRINT_PEAK_KIB, tool.path, "slice", "in.npy", "-o", "in.npy", "--index=::-1"]
    peak = int(subprocess.check_output(command, env=tool.env)) * 1024
    Path("in.npy").unlink()
    assert values.nbytes < peak <= 2 * values.nbytes + 32 * MIB
