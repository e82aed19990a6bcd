#!/usr/bin/env python3
"""Run ONNX's own operator tests, from the onnx package, through `dlprim run`.

A test is in scope when it uses only OPERATORS and DTYPES and is not about training.
A test may be refused (exit 1 with a message); a wrong value or a crash always fails the run.
--all adds the tests out of scope, which must pass or be refused.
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

OPERATOR_NAMES = """
    Slice Split Concat Transpose Reshape Flatten Squeeze Unsqueeze Expand Tile Pad DepthToSpace SpaceToDepth
    Resize Upsample CenterCropPad Identity Dropout Gather GatherElements GatherND ScatterND Trilu
    Shape Size Constant ConstantOfShape Range Cast CastLike
    Add Sub Mul Div Pow Mod Neg Abs Sign Sqrt Reciprocal Exp Log Sin Cos Tanh Erf Floor Ceil Round
    Min Max Sum Mean Clip Relu LeakyRelu PRelu Elu Selu Sigmoid HardSigmoid HardSwish Softplus Mish Gelu
    Equal Less Greater LessOrEqual GreaterOrEqual And Or Xor Not Where IsNaN IsInf
    ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceSumSquare ArgMax ArgMin
    CumSum TopK Softmax LogSoftmax
    BatchNormalization InstanceNormalization LayerNormalization GroupNormalization RMSNormalization
    Conv ConvTranspose Gemm MatMul MaxPool AveragePool GlobalAveragePool GlobalMaxPool
"""
OPERATORS = set(OPERATOR_NAMES.split())
DTYPES = {"float32", "float16", "int64", "int32", "int8", "uint8", "bool"}


def as_array(value):
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, (np.ndarray, np.generic)) else None


def tests(everything):
    """Yield (case, inputs, outputs, in_scope) for every test whose values a .npy file can hold."""
    warnings.filterwarnings("ignore")
    for case in collect_testcases(None):
        inputs, outputs = ([as_array(v) for v in values] for values in case.data_sets[0])
        if any(a is None or a.dtype.isbuiltin != 1 or a.dtype.kind not in "fiub" for a in inputs + outputs):
            continue
        in_scope = (
            {n.op_type for n in case.model.graph.node} <= OPERATORS
            and "training" not in case.name
            and {a.dtype.name for a in inputs + outputs} <= DTYPES
        )
        if in_scope or everything:
            yield case, inputs, outputs, in_scope


def agrees(got, want, case):
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return False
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
    parser.add_argument("--share", type=float, default=0.98, help="share of the tests in scope that must pass")
    options = parser.parse_args()

    scoped, wrong = Counter(), 0
    chosen = [t for t in tests(options.all) if re.search(options.match, t[0].name)][:: options.every]
    pool = ThreadPoolExecutor(os.cpu_count())
    outcomes = pool.map(lambda test: outcome(options.tool, options.device, *test[:3]), chosen)
    for (case, _, _, in_scope), (result, why) in zip(chosen, outcomes, strict=True):
        scoped[result] += in_scope
        wrong += result == "wrong"
        if result == "wrong" or (result == "refused" and in_scope):
            print(f"{case.name}: {result}: {why}", flush=True)
    print(f"{options.device}: {scoped['passed']} of {scoped.total()} in scope pass; {wrong} wrong in all")
    return int(wrong > 0 or not scoped.total() or scoped["passed"] < options.share * scoped.total())


if __name__ == "__main__":
    sys.exit(main())
