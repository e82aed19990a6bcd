"""The Python samples of each page of the manual, in order, as one script."""

import runpy
import shutil

import pytest
from support import ROOT

MANUAL = runpy.run_path(ROOT / "tests" / "docs" / "pages.py")


def python_of(page):
    return [sample for sample in MANUAL["samples_of"](page) if sample.language == "python"]


@pytest.mark.parametrize("page", list(filter(python_of, MANUAL["PAGES"])), ids=lambda page: page.name)
def test_samples_run(page, tmp_path, monkeypatch):
    for name, source in MANUAL["STAND_INS"].items():
        shutil.copy(source, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    names = {}
    for sample in python_of(page):
        exec(compile("\n" * sample.line + sample.text, page, "exec"), names)
    assert "dlprim" in names
