"""Help, the version, and wrong usage."""

import re
from pathlib import Path

import pytest

VERBS = [
    "devices",
    "slice",
    "crop",
    "split",
    "resize",
    "preprocess",
    "run",
    "info",
    "tune",
    "bench",
    "selftest",
    "report",
]
REFERENCE = Path(__file__).parents[2] / "docs" / "tool.md"


def test_help_lists_the_verbs(tool):
    assert re.findall(r"^  (\w+) ", tool.run("--help").stdout, re.MULTILINE) == VERBS


@pytest.mark.parametrize("verb", VERBS)
def test_every_option_in_the_help_is_documented(tool, verb):
    text = tool.run(f"{verb} --help").stdout
    assert text.startswith(f"Usage: dlprim {verb}")
    option = re.compile(r"--[a-z-]+")
    assert set(option.findall(text)) <= set(option.findall(REFERENCE.read_text()))


def test_version(tool):
    assert re.fullmatch(r"dlprim \d+\.\d+\.\d+\n", tool.run("--version").stdout)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "verb"),
        ("rotate", "'rotate'"),
        ("devices extra", "'extra'"),
        ("devices -o y.npy", "'-o'"),
        ("slice -o y.npy --index=0", "input"),
        ("slice x.npy --index=0", "-o"),
        ("slice x.npy --index=0 -o", "-o needs a value"),
        ("slice x.npy z.npy -o y.npy --index=0", "'z.npy'"),
        ("slice x.npy -o y.npy", "--index"),
        ("slice x.npy -o y.npy --index=0 --begin=0", "combined"),
        ("slice x.npy -o y.npy --index=1:two", "two"),
        ("slice x.npy -o y.npy --index=0 --colour", "'--colour'"),
        ("slice x.npy -o y.npy --index=0 --repeat=0", "'0'"),
        ("slice x.npy -o y.npy --begin=1,,2 --end=1", "'1,,2'"),
        ("slice x.npy -o y.npy --begin=99999999999999999999 --end=1", "99999999999999999999"),
        ("slice x.npy -o y.npy --begin=0 --end=1 --end-mask=-1", "'-1'"),
        ("crop x.npy -o y.npy", "--shape"),
        ("crop x.npy -o y.npy --shape=1 --like=x.npy", "either"),
        ("crop x.npy -o y.npy --shape=" + ",".join("1" * 18), "18 entries"),
        ("split x.npy -o y{}.npy --ratio=1,1", "--axis"),
        ("split x.npy -o y.npy --axis=0 --ratio=1,1", "{}"),
        ("split x.npy -o y{}.npy --axis=0 --ratio=1,1 --extend-top=1", "--extend-top"),
        ("resize x.npy -o y.npy", "--size"),
        ("resize x.npy -o y.npy --size=640", "'640'"),
        ("resize x.npy -o y.npy --size=2x2 --layout=chw", "'chw'"),
    ],
)
def test_wrong_usage(tool, x, line, cause):
    tool.refuses(line, cause, status=2)
