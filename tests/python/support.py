"""The models that the tests share, and a way to run a script in a process that may die."""

import subprocess
import sys
import textwrap
from pathlib import Path

import dlprim
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
MODELS = ROOT / "tests" / "model" / "files"
UPSCALER = ROOT / "examples" / "models" / "upscaler.onnx"
AFFINE_FEED = {"x": np.arange(6, dtype="float32").reshape(2, 3), "shift": np.ones(3, "float32")}
AFFINE_Y = [[1, 3, 7], [4, 9, 16]]
ENDLESS_FEED = {"trips": 2**62, "limit": 1, "x": [0, 0]}
SHORT_FEED = {"trips": 2, "limit": 100, "x": [1, 2]}


def open_model(name, device="cpu", **options):
    return dlprim.Session(MODELS / f"{name}.onnx", device, **options)


def patterned(*shape, dtype="float32"):
    return (np.arange(np.prod(shape, dtype=int)) * 7 % 251).reshape(shape).astype(dtype)


def run_script(text, device="cpu"):
    """Gives what it prints. It must end by itself, with status 0 and nothing on stderr."""
    start = f"import os, signal, sys, threading, time\nfrom support import *\ndevice = {device!r}\n"
    command = [sys.executable, "-B", "-X", "dev", "-W", "ignore", "-c", start + textwrap.dedent(text)]
    done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True, timeout=120, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()
