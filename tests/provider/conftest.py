"""These tests drive the plugin that DLPRIM_PROVIDER names, through ONNX Runtime's Python package."""

import os
import sys
from pathlib import Path

import onnxruntime
import pytest

sys.path.append(str(Path(__file__).parents[1] / "model"))
pytest.register_assert_rewrite("graphs", "sessions")
onnxruntime.register_execution_provider_library("dlprim", os.environ["DLPRIM_PROVIDER"])
