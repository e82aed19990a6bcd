"""The manual names all that the product has, and nothing else."""

import re
import runpy

import pytest
from package.conftest import shell
from pages import PAGES, ROOT, manual_page_text, prose

HEADERS = "".join(path.read_text() for path in (ROOT / "include" / "dlprim").iterdir())


def test_onnx_coverage_is_the_operator_table():
    table = runpy.run_path(ROOT / "docs" / "list_operators.py")["table"]()
    assert table + "\n" in (ROOT / "docs" / "onnx.md").read_text(), "run docs/list_operators.py"
    assert ", Conv, " in table
    assert ", FusedConv, " in table


def test_every_public_function_is_named():
    """An operator's name stands for its _shape and _view forms."""
    named = set(re.findall(r"\bdlp_\w+", "".join(page.read_text() for page in PAGES)))
    functions = set(re.findall(r"^DLP_API [^(]*?\b(dlp_\w+)\(", HEADERS, re.MULTILINE))
    assert sorted(name for name in functions if not {name, re.sub("_(shape|view)$", "", name)} & named) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
class TestPage:
    def test_public_names_exist(self, page):
        """A name that ends in an underscore is a prefix, and NAME stands for any operator."""
        own = "".join(re.findall(r"^```c \S+\.h\n.*?^```", page.read_text(), re.MULTILINE | re.DOTALL))
        declared = set(re.findall(r"\w+", HEADERS + own))
        names = set(re.findall(r"\b(?:dlp|DLP)_\w*[^\W_]\b", prose(page)))
        assert sorted(name for name in names - declared if "NAME" not in name) == []

    def test_links_lead_somewhere(self, page):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            assert target.exists(), path
            if anchor:
                headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_tools_pages_have_every_verb_and_option(prefix):
    verbs = re.findall(r"^  (\w+)  ", shell(f"{prefix}/bin/dlprim --help"), re.MULTILINE)
    helps = "".join(shell(f"{prefix}/bin/dlprim {verb} --help") for verb in verbs)
    options = {"--version", *re.findall(r"--[a-z][a-z0-9-]*", helps)}
    assert "slice" in verbs
    for text, heading in (
        (manual_page_text(), r"^\.SS {}\b"),
        ((ROOT / "docs" / "tool.md").read_text(), "^dlprim {} "),
    ):
        assert [verb for verb in verbs if not re.search(heading.format(verb), text, re.MULTILINE)] == []
        assert set(re.findall(r"--[a-z][a-z0-9-]*", text)) == options
    shell(f"mandoc -T lint -W warning {prefix}/share/man/man1/dlprim.1")
