"""Session, against values that are worked out here."""

import dlprim
import numpy as np
import pytest
from support import AFFINE_FEED, AFFINE_Y, MODELS, open_model, patterned


def test_gives_all_outputs_or_the_named_ones(device):
    session = open_model("affine", device)
    y, total = session.run(None, AFFINE_FEED)
    assert session.device.info.backend == device
    assert (type(y), y.dtype, y.tolist(), total.tolist()) == (np.ndarray, np.float32, AFFINE_Y, [11, 29])
    assert [array.tolist() for array in session.run(["total", "y"], AFFINE_FEED)] == [[11, 29], AFFINE_Y]


def test_describes_its_ports():
    session = open_model("affine")
    assert session.get_inputs() == [dlprim.Port("x", ["batch", 3], "float32"), dlprim.Port("shift", [3], "float32")]
    assert [(port.name, port.type) for port in session.get_outputs()] == [
        ("y", "tensor(float)"),
        ("total", "tensor(float)"),
    ]
    assert open_model("positives").get_outputs()[0].shape == [2, None]


def test_takes_strided_arrays_lists_and_empty_batches(device):
    session = open_model("affine", device)
    x = patterned(3, 8).T[::-2]
    np.testing.assert_array_equal(session.run(None, {"x": x, "shift": [1, 2, 3]})[0], (x + 1) * [1, 2, 3])
    assert session.run(None, {"x": x[:0], "shift": [1, 2, 3]})[0].shape == (0, 3)


def test_a_later_run_leaves_earlier_results_alone(device):
    session = open_model("affine", device)
    first = session.run(None, AFFINE_FEED)[0]
    session.run(None, AFFINE_FEED | {"shift": [9, 9, 9]})
    assert first.tolist() == AFFINE_Y
    assert first.flags.writeable


def test_loads_bytes_external_data_and_float16():
    assert dlprim.Session((MODELS / "affine.onnx").read_bytes(), "cpu").run(None, AFFINE_FEED)[0].tolist() == AFFINE_Y
    assert open_model("external").run(None, {"x": [1, 1, 1]})[0].tolist() == [2, 3, 4]
    halves = AFFINE_FEED | {"x": AFFINE_FEED["x"].astype("float16")}
    assert open_model("affine", precision="fp16").run(None, halves)[0].tolist() == AFFINE_Y


def test_threads_go_to_the_device():
    session = open_model("affine", threads=3)
    assert (session.device.info.compute_units, session.clone(threads=5).device.info.compute_units) == (3, 5)
    with pytest.raises(dlprim.InvalidArgumentError, match="own number of threads"):
        open_model("affine", session.device, threads=2)


def test_the_environment_names_the_default_device(monkeypatch):
    for name in "reference", "cpu":
        monkeypatch.setenv("DLPRIM_DEVICE", name)
        assert open_model("affine", None).device.id == name


def test_results_stay_on_the_device(device):
    session = open_model("affine", device)
    (y,) = session.run_on_device(["y"], AFFINE_FEED | {"shift": dlprim.to_device(AFFINE_FEED["shift"], device)})
    assert (y.device, y.shape, y.dtype) == (session.device, (2, 3), "float32")
    assert session.run(None, {"x": y, "shift": y[0]})[0].tolist() == [[2, 9, 28], [5, 21, 55]]


def test_carried_state_gives_the_same_results_in_place(device):
    session = open_model("state", device)
    carry = {"past": "present", "ring": "new_ring", "level": "new_level"}
    plain = carried = [np.zeros(shape, "float32") for shape in ((2, 0, 4), (3, 4), 4)]
    for step in range(4):
        token = {"ids": [step], "place": [[step % 3]], "scale": [1]}
        ring = carried[1]
        plain = session.run(None, token | dict(zip(carry, plain, strict=False)))
        carried = session.run_on_device(None, token | dict(zip(carry, carried, strict=False)), carry=carry)
        assert [tensor.numpy().tolist() for tensor in carried] == [array.tolist() for array in plain]
    assert ring.numpy().tolist() == plain[1].tolist()


def test_a_carried_cache_can_branch():
    session = open_model("state")
    rest = {"ring": np.zeros((3, 4), "float32"), "level": np.zeros(4, "float32"), "place": [[0]], "scale": [1]}

    def extended(past, token):
        return session.run_on_device(["present"], {**rest, "past": past, "ids": [token]}, carry={"past": "present"})[0]

    past = np.zeros((2, 0, 4), "float32")
    for _ in range(8):
        first = extended(past, 1)
        before = first.numpy().tolist()
        assert extended(past, 2).numpy().tolist() != before
        assert first.numpy().tolist() == before
        past = first


def test_max_memory_stops_a_loop_that_grows():
    with pytest.raises(dlprim.OutOfMemoryError):
        open_model("powers", max_memory=1 << 16).run(None, {"trips": 10**6, "limit": 1, "x": [0, 0]})


@pytest.mark.parametrize(
    ("names", "feed", "message"),
    [
        (None, AFFINE_FEED | {"x": np.ones((2, 3))}, r"input 'x': it is float64\(2,3\), but .* float32\(batch,3\)"),
        (None, AFFINE_FEED | {"shift": np.ones(4, "float32")}, r"^input 'shift': it is float32\(4\)"),
        (None, AFFINE_FEED | {"z": 1}, "no input named 'z'; it has 'x', 'shift'"),
        (None, {"x": AFFINE_FEED["x"]}, "no array is given for input 'shift'"),
        (["sum"], AFFINE_FEED, "no output named 'sum'; it has 'y', 'total'"),
    ],
)
def test_a_wrong_run_says_why_and_spoils_nothing(names, feed, message):
    session = open_model("affine")
    with pytest.raises(dlprim.InvalidArgumentError, match=message):
        session.run(names, feed)
    assert session.run(None, AFFINE_FEED)[0].tolist() == AFFINE_Y


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: open_model("missing"), dlprim.Error, "missing.onnx"),
        (lambda: open_model("refused/unsupported"), dlprim.UnsupportedError, "operator"),
        (lambda: dlprim.Session(b"\xff" * 9, "cpu"), ValueError, "^its 9 bytes do not parse"),
        (lambda: dlprim.Session(7, "cpu"), TypeError, "PathLike"),
        (lambda: open_model("affine", "cuda"), ValueError, "^device 'cuda' is not one of"),
        (lambda: open_model("affine", "opencl:30"), dlprim.NoDeviceError, "30"),
        (lambda: open_model("affine", 0), TypeError, "a name or a Device"),
        (lambda: open_model("affine", precision="int8"), ValueError, "precision 'int8' is not one of fp32, fp16"),
        (lambda: open_model("attention").run(None, {"ids": [[99]]}), ValueError, "^Gather x: .*index 99 "),
        (lambda: open_model("affine").run("y", AFFINE_FEED), TypeError, "list of output names"),
        (lambda: open_model("affine").run(iter("y"), AFFINE_FEED), TypeError, "list of output names"),
        (lambda: open_model("affine", overridden_weights="w"), TypeError, "list of weight names"),
        (
            lambda: (s := open_model("state")).run(None, {p.name: [0.5] for p in s.get_inputs()}),
            ValueError,
            "int64 cannot",
        ),
        (lambda: (s := open_model("affine")).run(s.get_outputs(), AFFINE_FEED), TypeError, "name is a string"),
        (lambda: open_model("affine").run(None, {**AFFINE_FEED, "shift": None}), TypeError, "input 'shift'"),
        (lambda: open_model("affine").run(None, {**AFFINE_FEED, "x": [[1], []]}), ValueError, "input 'x'"),
        (lambda: open_model("affine", max_memory=1e9), TypeError, "max_memory must be an integer"),
        (lambda: open_model("affine").run(None, [1]), TypeError, "map names to arrays"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()
