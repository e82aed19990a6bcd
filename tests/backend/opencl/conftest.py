"""Starts client.c, in a folder of its own."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(os.environ.get("DLPRIM_TEST_PROGRAMS", Path(__file__).parents[3] / "build/tests/backend/opencl"))


class Client:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.program = "client"
        self.cache = folder / "cache"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("DLPRIM_")}
        self.env["DLPRIM_CACHE_DIR"] = str(self.cache)

    def install_driver(self, name: str, platforms: str) -> str:
        """Copies the test driver under this name, to list these poses."""
        (self.folder / f"{name}.platforms").write_text(platforms)
        return str(shutil.copy(PROGRAMS / "libtest_driver.so", self.folder / name))

    def start(self, *arguments: str, launcher: tuple[str, ...] = ()) -> subprocess.Popen[str]:
        command = [*launcher, str(PROGRAMS / self.program), *arguments]
        return subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, text=True)

    def run(self, *arguments: str, status: int = 0, launcher: tuple[str, ...] = ()) -> str:
        """A status of 0 means that the result was right."""
        process = self.start(*arguments, launcher=launcher)
        output = process.communicate()[0]
        assert process.returncode == status, output
        return output


@pytest.fixture
def client(tmp_path: Path) -> Client:
    return Client(tmp_path)
