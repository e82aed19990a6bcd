"""The manual's pages, and the fenced samples in them."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted(
    [*ROOT.glob("*.md"), *(page for top in ("docs", "examples", "tests") for page in (ROOT / top).rglob("*.md"))]
)
MANUAL_PAGE = ROOT / "docs" / "dlprim.1"
MODELS = ROOT / "tests" / "model" / "files"
STAND_INS = {
    "main.c": ROOT / "examples" / "quickstart.c",
    "photo.jpg": ROOT / "examples" / "photo.jpg",
    "upscaler.onnx": ROOT / "examples" / "models" / "upscaler.onnx",
    "resnet18.onnx": MODELS / "colours.onnx",
    "labels.txt": MODELS / "colours.txt",
    "model.onnx": MODELS / "affine.onnx",
}
FENCE = re.compile(r"^( *)```(.*?)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Sample:
    page: Path
    line: int
    language: str
    mark: str
    text: str

    def __str__(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"


def samples_of(page):
    text = page.read_text()
    for fence in FENCE.finditer(text):
        language, _, mark = fence[2].partition(" ")
        yield Sample(page, text.count("\n", 0, fence.start()) + 1, language.lower(), mark, fence[3])


def prose(page):
    return FENCE.sub("", page.read_text())


def manual_page_text():
    return MANUAL_PAGE.read_text().replace(r"\-", "-").replace(r"\(aq", "'")


def manual_page_samples():
    text = manual_page_text()
    for example in re.finditer(r"^\.EX\n(.*?)^\.EE$", text, re.MULTILINE | re.DOTALL):
        yield Sample(MANUAL_PAGE, text.count("\n", 0, example.start()) + 1, "sh", "", example[1])
