"""Samples use an installed dlprim, as those of tests/package do."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from package.conftest import libdir, prefix  # noqa: F401
