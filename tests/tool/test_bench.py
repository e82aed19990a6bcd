"""The benchmark's results and arithmetic. Speed itself is not asserted."""

import re
from pathlib import Path

import pytest


def test_every_case_is_right_on_the_cpu(tool):
    (device,) = tool.report("bench --device=cpu --repeat=1")["devices"]
    assert {case["name"].split()[0] for case in device["cases"]} == {
        *("slice", "crop", "split", "resize", "permute", "concat", "pad", "depth_to_space", "chain", "preprocess"),
        *("elementwise", "gather", "reduce", "arg_max", "cumsum", "top_k", "softmax", "layer_norm", "group_norm"),
        "pool",
    }
    assert device["call_us"] > 0
    for case in device["cases"]:
        assert case["correct"]
        assert case["gb_per_s"] == pytest.approx(case["bytes"] / case["median_ms"] / 1e6, rel=1e-3)
        assert case["share_of_copy"] == pytest.approx(case["gb_per_s"] / case["copy_gb_per_s"], rel=1e-3)
    assert {layer["name"].split()[0] for layer in device["layers"]} == {"matmul", "conv"}
    for layer in device["layers"]:
        assert layer["correct"]
        assert layer["share_of_ceiling"] == pytest.approx(layer["gflops"] / device["ceiling_gflops"], rel=1e-3)
    (cubed,) = (layer for layer in device["layers"] if layer["name"] == "matmul 1024 cubed")
    assert cubed["gflops"] == pytest.approx(2 * 1024**3 / cubed["median_ms"] / 1e6, rel=1e-3)


def test_a_cold_start_compiles_and_a_warm_one_loads(tool):
    tool.env["TMPDIR"] = str(Path.cwd())
    (device,) = tool.report("bench MIRROR --device=opencl --repeat=1")["devices"]
    (case,) = device["cases"]
    assert (case["bytes"], case["correct"]) == (2 * 1080 * 1920 * 3, True)
    assert (device["cold_start"]["programs_compiled"], device["cold_start"]["programs_loaded"]) == (1, 0)
    assert (device["warm_start"]["programs_compiled"], device["warm_start"]["programs_loaded"]) == (0, 1)
    assert not any(Path().iterdir())


def test_the_table_has_a_row_for_every_device(tool):
    ids = [device["device"] for device in tool.report("devices")["devices"]]
    table = tool.run("bench mirror --repeat=1").stdout
    assert re.findall(r"^slice mirror 1080p +(\S+) +[\d.]+ +[\d.]+ +\d+% +ok", table, re.MULTILINE) == ids


def test_a_pattern_that_picks_nothing(tool):
    tool.refuses("bench fourier", "'fourier'")
