"""These tests build their own models, so they need the onnx package, and tools/test_onnx.sh runs them."""

import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[2] / "model"))
pytest.register_assert_rewrite("graphs")
