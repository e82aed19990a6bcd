"""These tests drive the tool on files that they build, as those of tests/model do."""

import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[2]
sys.path += [str(TESTS), str(TESTS / "model")]
pytest.register_assert_rewrite("graphs", "tool.conftest")

from tool.conftest import shared_cache, tool  # noqa: E402, F401
