"""I/O binding, on the host and on the device."""

import numpy as np
import onnxruntime as ort
import pytest
from graphs import assert_close, build, normal, over
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from sessions import check, open_session

VENDOR = 0x646C70
X = normal(3, 5)
STEP = build("(float[n, 5] x) => (float[n, 5] y) { y = Add(x, one) }", one=1.0)


def on_device(array):
    value = ort.OrtValue.ortvalue_from_shape_and_type(array.shape, array.dtype.type, "gpu", 0, VENDOR)
    ort.copy_tensors([ort.OrtValue.ortvalue_from_numpy(array)], [value])
    return value


def on_host(value):
    array = np.empty(value.shape(), "float32")
    ort.copy_tensors([value], [ort.OrtValue.ortvalue_from_numpy(array)])
    return array


def run_bound(session, x, y):
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", x)
    binding.bind_ortvalue_output("y", y)
    session.run_with_iobinding(binding)


@pytest.mark.parametrize("way", ["cpu", "opencl", "device memory"])
def test_a_result_goes_into_the_callers_array(way):
    y = np.zeros(X.size + 1, "float32")[1:].reshape(X.shape)  # aligned only to an element
    run_bound(open_session(STEP, way), *map(ort.OrtValue.ortvalue_from_numpy, (X, y)))
    assert_close([y], [X + 1])


def test_state_stays_on_the_device_between_runs_and_sessions():
    sessions = [open_session(STEP, "device memory") for _ in range(2)]
    state, spare = on_device(X), on_device(0 * X)
    for session in sessions * 3:
        run_bound(session, state, spare)
        state, spare = spare, state
    del sessions, session
    assert_close([on_host(state), on_host(spare)], [X + 6, X + 5])


def test_a_copy_on_the_device():
    copy = on_device(0 * X)
    ort.copy_tensors([on_device(X)], [copy])
    assert_close([on_host(copy)], [X])


def test_values_between_parts_may_lie_inside_one_block():
    """From its second run on, ONNX Runtime lays them out together."""
    model = over(X, "a = Exp(x) b = Abs(x) c = Sin(a) y = Sum(a, b, c)")
    session = open_session(model, "device memory", leave_out="Sin")
    for x in X, X / 2, X / 3:
        assert_close(session.run(None, {"x": x}), [np.exp(x) + abs(x) + np.sin(np.exp(x))])


def test_an_output_of_the_wrong_shape():
    with pytest.raises(RuntimeError, match=r"\{2,5\}.*\{3,5\}"):
        run_bound(open_session(STEP, "device memory"), on_device(X), on_device(X[:2]))


def test_device_memory_is_refused_by_the_other_provider():
    open_session(STEP, "device memory")
    session, cause = open_session(STEP), "it lies in the device memory of another provider"
    with pytest.raises(InvalidArgument, match=f"input 'x': {cause}"):
        session.run(None, {"x": on_device(X)})
    with pytest.raises(RuntimeError, match=f"output 'y': {cause}"):
        run_bound(session, ort.OrtValue.ortvalue_from_numpy(X), on_device(X))


def test_an_output_over_its_input():
    x = on_device(X)
    with pytest.raises(RuntimeError, match="dlprim: output 'y': it overlaps input 'x'"):
        run_bound(open_session(STEP, "device memory"), x, x)


def test_a_second_cache_folder_is_refused(tmp_path):
    check(STEP, {"x": X}, "device memory")
    with pytest.raises(Exception, match=r"cache_dir .* comes too late"):
        open_session(STEP, "device memory", cache_dir=str(tmp_path))
