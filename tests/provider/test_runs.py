"""Changing shapes, threads, options and errors."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from graphs import assert_close, build, kernel, normal
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from sessions import WAYS, check, open_plain, open_session

LAYER = build(
    "(float[n, 4, h, w] x) => (float[] y) { c = Conv <pads = [1, 1, 1, 1]> (x, k) y = Relu(c) }", k=kernel(8, 4)
)
LOOKUP = build("(int64[n] x) => (float[n] y) { y = Gather(table, x) }", table=normal(5))
PICTURES = [
    normal(1, 4, 6, 6),
    normal(2, 4, 9, 5),
    normal(0, 4, 6, 6),
    normal(1, 4, 6, 6, seed=1),
    normal(1, 4, 64, 64),
]


@pytest.mark.parametrize("way", WAYS)
def test_changing_shapes_leave_earlier_results_alone(way):
    session, plain = open_session(LAYER, way), open_plain(LAYER)
    results = [session.run(None, {"x": x}) for x in PICTURES]
    for x, got in zip(PICTURES, results, strict=True):
        assert_close(got, plain.run(None, {"x": x}))


@pytest.mark.parametrize("way", WAYS)
def test_a_size_that_depends_on_data(way):
    session = open_session(build("(float[4] x) => (int64[1, n] y) { y = NonZero(x) }"), way)
    for x in np.array([[1, 0, 2, 0], [0, 0, 0, 0], [1, 1, 0, 1]], "float32"):
        assert_close(session.run(None, {"x": x}), [np.array(x.nonzero())])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("left", ["", "Relu"])
def test_concurrent_runs(way, left):
    session, plain = open_session(LAYER, way, leave_out=left), open_plain(LAYER)
    feeds = [{"x": x + turn} for turn in range(40) for x in PICTURES]
    with ThreadPoolExecutor(6) as pool:
        for feed, got in zip(feeds, pool.map(lambda feed: session.run(None, feed), feeds), strict=True):
            assert_close(got, plain.run(None, feed), 1e-4)


@pytest.mark.parametrize(("left", "threads", "started"), [("", "3", 2), ("", "1", 0), ("Relu", "3", 0)])
def test_it_starts_threads_only_for_a_whole_model(left, threads, started):
    session = open_session(LAYER, leave_out=left, threads=threads)
    before = set(Path("/proc/self/task").iterdir())
    session.run(None, {"x": normal(4, 4, 256, 256)})
    assert len(set(Path("/proc/self/task").iterdir()) - before) == started


def test_a_value_between_parts_may_differ_from_its_declared_size():
    model = build("(float[n] x) => (float[n] y) <float[1] a> { a = Sin(x) y = Exp(a) }")
    assert check(model, {"x": normal(3)}, leave_out="Sin") == ([["Exp"]], ["Sin"])


def test_float16_rounds_and_stays_close():
    feed = {"x": PICTURES[0]}
    exact, rounded = (open_session(LAYER, precision=precision).run(None, feed) for precision in ("fp32", "fp16"))
    assert_close(rounded, exact, 1e-2)
    assert not np.array_equal(rounded, exact)


@pytest.mark.parametrize("way", WAYS)
def test_an_overflow_of_float16_runs_again(way):
    model = build(
        "(float[1, 4, 6, 6] x) => (float[] y) { c = Conv(x, a) y = Conv(c, b) }", a=kernel(8, 4), b=kernel(2, 8)
    )
    x = PICTURES[0] * 1e6
    (got,), (wanted,) = (s.run(None, {"x": x}) for s in (open_session(model, way, precision="fp16"), open_plain(model)))
    assert_close([got / 1e6], [wanted / 1e6], 1e-2)


def test_programs_go_to_the_cache_folder(tmp_path):
    check(LOOKUP, {"x": np.array([1, 4])}, "opencl", cache_dir=str(tmp_path))
    assert any(path.is_file() for path in tmp_path.rglob("*"))


@pytest.mark.parametrize(
    ("way", "settings", "message"),
    [
        ("cpu", {"precision": "half"}, "precision 'half' is not fp32 or fp16"),
        ("cpu", {"devise": "cpu"}, "option 'devise' is not device, precision"),
        ("cpu", {"threads": "many"}, "threads 'many' is not a number"),
        ("cpu", {"device": "abacus"}, "context_create: .*abacus"),
        ("device memory", {"device": "cpu"}, "device 'cpu' is not an OpenCL device"),
    ],
)
def test_wrong_options(way, settings, message):
    with pytest.raises(Exception, match=f"dlprim: {message}"):
        open_session(LAYER, way, **settings)


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        ({"x": PICTURES[0].astype("float64")}, "double.*expected.*float"),
        ({"x": normal(1, 3, 6, 6)}, r"input: x(.|\n)*Got: 3 Expected: 4"),
        ({"x": PICTURES[0], "z": PICTURES[0]}, "Invalid .* z"),
    ],
)
def test_wrong_inputs_are_refused_before_they_reach_dlprim(feed, message):
    with pytest.raises(InvalidArgument, match=message):
        open_session(LAYER).run(None, feed)


def test_shapes_that_do_not_fit_get_dlprims_message():
    session = open_session(build("(float[n] a, float[m] b) => (float[] y) { y = Add(a, b) }"))
    with pytest.raises(InvalidArgument, match=r"dlprim: Add y: .*\(2\).*\(3\)"):
        session.run(None, {"a": normal(2), "b": normal(3)})


@pytest.mark.parametrize("way", WAYS)
def test_a_bad_index_fails_only_its_own_run(way):
    session, good = open_session(LOOKUP, way), {"x": np.array([4, 0])}
    with pytest.raises(InvalidArgument, match=r"dlprim: .*index"):
        session.run(None, {"x": np.array([1, 5])})
    assert_close(session.run(None, good), open_plain(LOOKUP).run(None, good))


def test_only_the_entry_points_are_exported():
    command = ["nm", "--dynamic", "--defined-only", "--just-symbols", os.environ["DLPRIM_PROVIDER"]]
    assert subprocess.check_output(command, text=True).split() == ["CreateEpFactories", "ReleaseEpFactory"]
