"""These tests drive the tool as tests/tool does, on models that they build with the onnx package."""

import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1]))
pytest.register_assert_rewrite("graphs", "tool.conftest")

from tool.conftest import shared_cache, tool  # noqa: E402, F401
