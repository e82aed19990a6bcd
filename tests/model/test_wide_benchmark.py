"""tools/compare/wide.py has a case for every operator."""

import re
import runpy
import sys
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def jobs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [str(ROOT / "tools" / "compare"), *sys.path])
        families, draw = import_module("cases").FAMILIES, import_module("cases.job").Draw
    return [case.draw(draw(0, case.name, case.types[0], "tiny")) for cases in families.values() for case in cases]


def test_every_onnx_operator_has_a_case(jobs):
    registered = runpy.run_path(ROOT / "docs" / "list_operators.py")["registered"]
    tables = [path.stem for path in (ROOT / "src" / "model" / "lower" / "operators").glob("*.c")]
    prefixes = {"": "", "com.microsoft": "ONNX_RUNTIME "}
    known = {(domain, name) for domain in prefixes for table in tables for name in registered(table, prefixes[domain])}
    timed = {(node.domain, node.op_type) for job in jobs if not job.call for node in job.model.graph.node}
    assert timed == known


def test_every_public_operator_has_a_case(jobs):
    headers = "".join(path.read_text() for path in (ROOT / "include" / "dlprim").iterdir())
    known = set(re.findall(r"DLP_API dlp_status (\w+)\(dlp_context \*context,\s+const dlp_tensor \*", headers))
    timed = {name for job in jobs for name in re.findall(r"(\w+)\(context, ", job.setup + job.call)}
    assert timed == known
