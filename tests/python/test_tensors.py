"""Tensors: who shares memory with whom, and for how long."""

import hashlib
import itertools
import sys
import weakref

import dlprim
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import AFFINE_FEED, AFFINE_Y, open_model, patterned


class OldProducer:
    """It has only DLPack, from before version 1.0."""

    def __init__(self, source):
        self.source = source

    def __dlpack__(self, stream=None):
        return self.source.__dlpack__()

    def __dlpack_device__(self):
        return self.source.__dlpack_device__()


def test_a_tensor_gives_tensors(device):
    array = patterned(4, 6)
    tensor = dlprim.to_device(array.T, device)
    _, piece = dlprim.split(dlprim.slice(tensor, "::-1"), 2)
    assert (type(piece), piece.device, piece.shape) == (dlprim.Tensor, tensor.device, (3, 4))
    assert_array_equal(np.asarray(piece[:, ::-1]), array.T[2::-1, ::-1])
    assert not np.shares_memory(tensor.numpy(), array)


def test_one_element_converts_to_a_number(device):
    tensor = dlprim.to_device(np.array(55, "uint8"), device)
    assert (int(tensor), float(tensor), bool(tensor)) == (55, 55.0, True)
    assert not dlprim.to_device(np.zeros(1, "bool"), device)
    with pytest.raises(ValueError, match="ambiguous"):
        bool(dlprim.to_device(np.zeros(2), device))


def test_names_of_one_device_share_it_and_others_need_a_copy():
    tensor = dlprim.to_device([1, 2], "opencl")
    assert dlprim.to_device([1], dlprim.devices()[0].id).device is tensor.device
    other = dlprim.Device("opencl")
    for device in other, "cpu":
        with pytest.raises(dlprim.InvalidArgumentError, match="another context"):
            dlprim.slice(tensor, 0, device=device)
        assert dlprim.to_device(tensor, device).numpy().tolist() == [1, 2]


@pytest.mark.parametrize("wrap", [lambda source: source, OldProducer])
def test_dlpack_shares_memory_both_ways_and_gives_it_back(wrap):
    array = patterned(4, 6)
    watcher = weakref.ref(array)
    back = np.from_dlpack(wrap(dlprim.from_dlpack(wrap(array.T))[1:]))
    array[0, 1] = -1
    del array
    assert (back.shape, back[0, 0], watcher() is None) == ((5, 4), -1, False)
    del back
    assert watcher() is None


def test_an_unused_capsule_gives_the_memory_back():
    array = patterned(3)
    watcher = weakref.ref(array)
    tensor = dlprim.from_dlpack(array)
    capsules = [tensor.__dlpack__(), tensor.__dlpack__(max_version=(1, 0))]
    del array, tensor
    assert watcher() is not None
    capsules.clear()
    assert watcher() is None


def test_a_dlpack_producer_is_an_input_or_an_output(device):
    out = np.zeros(3, "float32")
    dlprim.slice(OldProducer(patterned(6)[::2]), "::-1", device=device, out=OldProducer(out))
    assert out.tolist() == [28, 14, 0]


def test_read_only_memory_stays_so():
    tensor = dlprim.from_dlpack(np.frombuffer(bytes(4), "uint8"))
    assert not tensor.numpy().flags.writeable
    assert not np.from_dlpack(tensor).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        tensor.__dlpack__()
    with pytest.raises(dlprim.InvalidArgumentError, match="read-only"):
        dlprim.slice(bytes(4), ..., out=tensor)


def test_exports_are_copies_only_where_they_must_be():
    array = patterned(4)
    tensor = dlprim.from_dlpack(array)
    assert np.from_dlpack(tensor[::-1]).strides == (4,)
    assert np.from_dlpack(tensor[::-1], copy=False).strides == (-4,)
    assert not np.shares_memory(np.from_dlpack(tensor, copy=True), array)
    remote = dlprim.to_device(array, "opencl")
    assert_array_equal(np.from_dlpack(remote, device="cpu"), array)
    with pytest.raises(BufferError, match="to_device"):
        np.from_dlpack(remote)


def test_a_reader_of_plain_bytes_gets_only_a_dense_tensor():
    array = patterned(4, 6)
    tensor = dlprim.from_dlpack(array)
    assert hashlib.sha256(tensor).digest() == hashlib.sha256(array).digest()
    with pytest.raises(BufferError, match="not contiguous"):
        hashlib.sha256(tensor[::-1])


def test_objects_may_go_in_any_order(device):
    for order in itertools.permutations(["device", "session", "clone", "tensor"]):
        held = {"device": dlprim.Device(device)}
        held["session"] = open_model("affine", held["device"])
        held["clone"] = held["session"].clone()
        held["tensor"] = held["clone"].run_on_device(None, AFFINE_FEED)[0][:]
        array = held["session"].run(None, AFFINE_FEED)[0]
        for name in order:
            del held[name]
            assert "clone" not in held or held["clone"].run(None, AFFINE_FEED)[0].tolist() == AFFINE_Y
            assert "tensor" not in held or held["tensor"].numpy().tolist() == AFFINE_Y
        assert array.tolist() == AFFINE_Y


def test_calls_leak_no_references(device):
    session = open_model("affine", device)
    array, out = patterned(3, 2).T, np.zeros(3, "float32")
    tensor = dlprim.to_device(array, session.device)

    def counts():
        for x in array, tensor, OldProducer(array):
            session.run(None, AFFINE_FEED | {"x": x})
            dlprim.slice(x, 0, device=session.device, out=out)
            with pytest.raises(dlprim.Error):
                dlprim.split(x, 2, 5)
        return [sys.getrefcount(held) for held in (array, out, tensor, session.device)]

    assert counts() == counts()
