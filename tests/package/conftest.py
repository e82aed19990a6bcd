"""Installs the build in DLPRIM_BUILD_DIR, and gives each test a user's project outside the checkout."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("DLPRIM_BUILD_DIR", ROOT / "build")).resolve()


def shell(line, **env):
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", line],
        env={**os.environ, "DLPRIM_DEVICE": "cpu", **env},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """It has been moved since it was installed."""
    folder = tmp_path_factory.mktemp("prefix")
    shell(f"cmake --install '{BUILD}' --strip --prefix {folder}/first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="session")
def libdir(prefix):
    (library,) = prefix.rglob("libdlprim.so")
    return library.parent


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parent / "consumer", tmp_path, dirs_exist_ok=True)
    shutil.copy(ROOT / "examples" / "quickstart.c", tmp_path)
    shutil.copy(ROOT / "tests" / "model" / "files" / "affine.onnx", tmp_path)
    monkeypatch.chdir(tmp_path)
