"""Runs the tool as a user does: as a process, in a folder of its own."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

TOOL = Path(os.environ.get("DLPRIM_TOOL", Path(__file__).parents[2] / "build" / "dlprim")).resolve()
EMULATOR = ["wine"] if TOOL.suffix == ".exe" and os.name != "nt" else []


def folder_contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


class Tool:
    """Each method takes the command line after `dlprim`, as it would be typed."""

    def __init__(self, cache):
        self.path = TOOL
        self.env = {**os.environ, "DLPRIM_DEVICE": "cpu", "DLPRIM_CACHE_DIR": str(cache)}

    def run(self, line, status=0, **options):
        command = [*EMULATOR, self.path, *shlex.split(line)]
        done = subprocess.run(
            command, env=self.env, capture_output=True, errors="replace", timeout=300, check=False, **options
        )
        assert done.returncode == status, done.stderr
        return done

    def report(self, line):
        return json.loads(self.run(f"{line} --json").stdout)

    def read(self, name):
        """What the tool makes of a file."""
        self.run(f"slice {name} -o read.npy --index=...")
        return np.load("read.npy")

    def refuses(self, line, *words, status=1, **options):
        """The command must fail with one line that has all the words, and change no file."""
        before = folder_contents()
        done = self.run(line, status, **options)
        assert done.stdout == ""
        assert done.stderr.startswith("dlprim: ")
        assert done.stderr.count("\n") == 1, done.stderr
        for word in words:
            assert word in done.stderr
        assert folder_contents() == before


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def tool(tmp_path, monkeypatch, shared_cache):
    monkeypatch.chdir(tmp_path)
    return Tool(shared_cache)


@pytest.fixture
def x(tool):
    """A small NHWC tensor with no two values alike, saved as x.npy in the tool's folder."""
    values = np.arange(2 * 10 * 6 * 3, dtype="float32").reshape(2, 10, 6, 3)
    np.save("x.npy", values)
    return values
