"""Both examples print a row of the upscaler's result."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from sessions import open_plain

EXAMPLES = Path(__file__).parents[2] / "examples"
MODEL = EXAMPLES / "models" / "upscaler.onnx"
RAMP = np.broadcast_to(np.arange(0, 240, 30, np.uint8)[:, None], (1, 8, 8, 3)).copy()


def assert_prints_rows(command, count):
    lines = subprocess.check_output(command, text=True).splitlines()
    assert len(lines) == count
    plain, picture = open_plain(onnx.load(MODEL)), RAMP
    for line in lines:
        (picture,) = plain.run(None, {plain.get_inputs()[0].name: picture})
        np.testing.assert_allclose(np.array(line.split(), int), picture[0, 0, :, 0], atol=1)


def test_c():
    assert_prints_rows([os.environ["DLPRIM_PROVIDER_EXAMPLE"], os.environ["DLPRIM_PROVIDER"], MODEL, "cpu"], 1)


def test_python():
    library = os.environ["DLPRIM_PROVIDER"]
    assert_prints_rows([sys.executable, EXAMPLES / "provider.py", "--library", library, "--device", "opencl"], 2)
