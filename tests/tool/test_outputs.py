"""An output appears whole or not at all."""

import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from arrays import assert_same, random_array


def file_names():
    return sorted(path.name for path in Path().iterdir())


def test_input_and_output_may_be_one_file(tool, x):
    tool.run("slice x.npy -o x.npy --index=::-1")
    assert_same(np.load("x.npy"), x[::-1])
    assert file_names() == ["x.npy"]


def test_a_refusal_leaves_the_old_output(tool, x):
    Path("y.png").write_text("precious")
    tool.refuses("crop x.npy -o y.png --shape=9,9,9,9", "crop")
    tool.refuses("crop x.npy -o y.png --shape=1,2,2,3", "float32")


@pytest.mark.parametrize("name", ["y.npy", "y.png", "y.jpg"])
@pytest.mark.parametrize("side", [16, 200], ids=["on closing", "on writing"])
def test_a_failed_write_leaves_the_old_output(tool, name, side):
    np.save("in.npy", random_array((1, side, side, 3)))
    Path(name).write_text("precious")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    tool.refuses(f"slice in.npy -o {name} --index=...", name, "too large", preexec_fn=limit_file_size)


def replace_fsync(tool, body):
    """The tool runs this C at the moment when a temporary file is complete."""
    source = f"#include <errno.h>\n#include <signal.h>\nint fsync(int descriptor) {{ {body} }}"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "fsync.so", "-xc", "-"], input=source, text=True, check=True)
    options = tool.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    tool.env |= {"LD_PRELOAD": "./fsync.so", "ASAN_OPTIONS": options}


def test_output_is_synced_before_it_replaces_a_file(tool, x):
    replace_fsync(tool, "errno = EIO; return -1;")
    tool.refuses("slice x.npy -o x.npy --index=0", "x.npy", "Input/output error")


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_temporary_file(tool, x, number):
    replace_fsync(tool, f"return raise({number.name});")
    tool.run("slice x.npy -o x.npy --index=0", -number, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    assert file_names() == ["fsync.so", "x.npy"]
    assert_same(np.load("x.npy"), x)


def test_a_hangup_under_nohup_stops_nothing(tool, x):
    replace_fsync(tool, "return raise(SIGHUP);")
    tool.run("slice x.npy -o x.npy --index=0", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    assert_same(np.load("x.npy"), x[0])


def test_split_writes_every_piece_or_none(tool, x):
    Path("piece0.npy").write_text("precious")
    Path("piece2.npy").mkdir()
    line = "split x.npy -o piece{}.npy --axis=3 --ratio=1,1,1"
    tool.refuses(line, "piece2.npy", "not a regular file")

    Path("piece2.npy").rmdir()
    tool.run(line)
    assert file_names() == ["piece0.npy", "piece1.npy", "piece2.npy", "x.npy"]
    assert_same(np.load("piece0.npy"), x[..., :1])


@pytest.mark.parametrize(("name", "cause"), [("missing/y.npy", "No such file"), ("y.gif", ".png"), ("y", ".npy")])
def test_names_that_cannot_be_written(tool, x, name, cause):
    tool.refuses(f"slice x.npy -o {name} --index=0", name, cause)


def test_permissions_are_those_of_a_plain_write(tool, x):
    tool.run("slice x.npy -o y.npy --index=0", umask=0o027)
    assert Path("y.npy").stat().st_mode & 0o777 == 0o640
    Path("y.npy").chmod(0o604)
    tool.run("slice x.npy -o y.npy --index=1")
    assert Path("y.npy").stat().st_mode & 0o777 == 0o604


def test_a_symbolic_link_is_followed(tool, x):
    Path("target.npy").touch()
    Path("link.npy").symlink_to("target.npy")
    tool.run("slice x.npy -o link.npy --index=0")
    assert Path("link.npy").is_symlink()
    assert_same(np.load("target.npy"), x[0])
