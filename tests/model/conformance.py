#!/usr/bin/env python3
"""Run ONNX's own operator tests, from the onnx package, through `dlprim run`.

A test is in scope when it uses only operators that dlprim has.
Each must pass, unless EXPECTED_REFUSALS names it, and then it must be refused (exit 1 with a message).
--all adds the tests out of scope, which must pass or be refused. A wrong value or a crash always fails the run.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

TABLES = Path(__file__).parents[2] / "src" / "model" / "lower" / "operators"
OPERATORS = {name for path in TABLES.glob("*.c") for name in re.findall(r'^    \{"(\w+)",', path.read_text(), re.M)}
EXPECTED_REFUSALS = {
    # Training.
    "test_batchnorm_epsilon_training_mode",
    "test_batchnorm_example_training_mode",
    "test_training_dropout",
    "test_training_dropout_default",
    "test_training_dropout_default_mask",
    "test_training_dropout_mask",
    # ONNX Runtime reads its indices in another way.
    "test_maxunpool_export_with_output_shape",
}


def as_array(value):
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, (np.ndarray, np.generic)) else None


def operators_of(graph):
    inner = (attribute.g for node in graph.node for attribute in node.attribute if attribute.HasField("g"))
    return {node.op_type for node in graph.node}.union(*map(operators_of, inner))


def saturated(inputs, wrapped):
    """The specification saturates a QLinearMatMul's results. Its tests let them wrap, until after onnx 1.21."""
    a, a_scale, a_zero, b, b_scale, b_zero, scale, zero = (array.astype(float) for array in inputs)
    exact = (a - a_zero) @ (b - b_zero) * a_scale * b_scale / scale + zero
    return np.where(exact < -128, -128, np.where(exact > 127, 127, wrapped)).astype("int8")


def tests(everything):
    """Yield (case, inputs, outputs, in_scope) for every test whose values a .npy file can hold."""
    warnings.filterwarnings("ignore")
    for case in collect_testcases(None):
        inputs, outputs = ([as_array(v) for v in values] for values in case.data_sets[0])
        if any(a is None or a.dtype.isbuiltin != 1 or a.dtype.kind not in "fiub" for a in inputs + outputs):
            continue
        if re.fullmatch("test_qlinearmatmul_.D_int8_.*", case.name):
            outputs = [saturated(inputs, outputs[0])]
        in_scope = operators_of(case.model.graph) <= OPERATORS
        if in_scope or everything:
            yield case, inputs, outputs, in_scope


def agrees(got, want, case):
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return False
    if case.name.startswith("test_bernoulli"):
        # It records one draw from NumPy's generator, which no engine repeats. test_random.py checks the distribution.
        return np.isin(got, (0, 1)).all()
    if want.dtype.kind != "f":
        return np.array_equal(got, want)
    rtol, atol = (2e-3, 2e-3) if want.dtype == np.float16 else (case.rtol, max(case.atol, 1e-5))
    return np.allclose(got, want, rtol, atol, equal_nan=True)


def outcome(tool, device, case, inputs, outputs):
    with tempfile.TemporaryDirectory() as name:
        folder, args = Path(name), []
        onnx.save(case.model, folder / "model.onnx")
        for i, (info, array) in enumerate(zip(case.model.graph.input, inputs, strict=True)):
            np.save(folder / f"{i}.npy", array)
            args += ["-i", f"{info.name}={folder / f'{i}.npy'}"]
        command = [*shlex.split(tool), "run", folder / "model.onnx", "-o", folder / "out", f"--device={device}", *args]
        done = subprocess.run(command, capture_output=True, text=True, timeout=900, check=False)
        if done.returncode:
            clean = done.returncode == 1 and done.stderr.strip()
            return "refused" if clean else "wrong", f"exit {done.returncode}: {done.stderr.strip()[-160:]}"
        for i, want in enumerate(outputs):
            path = folder / "out" / f"output_{i}.npy"
            if not (path.exists() and agrees(np.load(path), want, case)):
                return "wrong", f"output {i}"
    return "passed", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", help="the tool's path, after an emulator's if need be")
    parser.add_argument("--device", default="opencl")
    parser.add_argument("--match", default="", help="only tests whose name matches this pattern")
    parser.add_argument("--every", type=int, default=1, help="run every Nth test")
    parser.add_argument("--all", action="store_true")
    options = parser.parse_args()

    scoped, surprises = Counter(), 0
    chosen = [t for t in tests(options.all) if re.search(options.match, t[0].name)][:: options.every]
    pool = ThreadPoolExecutor(os.cpu_count())
    outcomes = pool.map(lambda test: outcome(options.tool, options.device, *test[:3]), chosen)
    for (case, _, _, in_scope), (result, why) in zip(chosen, outcomes, strict=True):
        scoped[result] += in_scope
        expected = "refused" if case.name in EXPECTED_REFUSALS else "passed"
        if result == "wrong" or (in_scope and result != expected):
            surprises += 1
            print(f"{case.name}: {result}: {why}", flush=True)
    print(f"{options.device}: {scoped['passed']} of {scoped.total()} in scope pass; {surprises} not as expected")
    return int(surprises > 0 or not scoped.total())


if __name__ == "__main__":
    sys.exit(main())
