"""The .npy files that NumPy writes, and broken ones."""

import struct
from pathlib import Path

import numpy as np
import pytest
from arrays import assert_same, random_array

COPY = "slice in.npy -o out.npy --index=..."
TYPES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


def write_raw(header, data=b""):
    Path("in.npy").write_bytes(b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + data)


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("code", TYPES)
def test_every_type_in_both_byte_orders(tool, code, byte_order):
    values = random_array((3, 5), code)
    np.save("in.npy", values.astype(byte_order + code))
    assert_same(tool.read("in.npy"), values)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_versions(tool, version):
    values = random_array((4, 3), "int16")
    with Path("in.npy").open("wb") as file:
        np.lib.format.write_array(file, values, (version, 0))
    assert_same(tool.read("in.npy"), values)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(), (0,), (7,), (3, 0, 2), (2, 3, 4), (2, 1, 3, 1, 2, 2, 1, 3)])
def test_shapes_in_both_orders(tool, shape, order):
    values = random_array(shape, "float32")
    np.save("in.npy", values.copy(order))
    assert_same(tool.read("in.npy"), values)


def test_header_from_another_writer(tool):
    write_raw('{"shape":(2L,1L),"fortran_order":False,"descr":"u1"}', b"\7\11")
    assert_same(tool.read("in.npy"), np.uint8([[7], [9]]))


def test_upper_case_extension(tool, x):
    Path("x.npy").rename("X.NPY")
    tool.run("slice X.NPY -o Y.NPY --index=1")
    assert_same(np.load("Y.NPY"), x[1])


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.zeros(2, "complex64"), "'<c8'"),
        (np.array(["text"]), "'<U4'"),
        (np.array([None]), "'|O'"),
        (np.zeros(2, "i4,f4"), "structured"),
        (np.zeros((1,) * 9), "rank 9"),
    ],
)
def test_unsupported_arrays(tool, values, cause):
    np.save("in.npy", values)
    tool.refuses(COPY, "in.npy", cause)


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("'shape': (1099511627776,)}", "needs 1099511627776 bytes"),
        ("'shape': (4294967296, 4294967296)}", "overflows"),
        ("'shape': (99999999999999999999,)}", "under 2^63"),
        ("'shape': (-1,)}", "0 or more"),
        ("'shape': (1 1)}", "','"),
        ("'shape': (1,", "malformed"),
        ("'colour': 1}", "'colour'"),
        ("}", "'shape' is missing"),
    ],
)
def test_bad_headers(tool, rest, cause):
    write_raw("{'descr': '|u1', 'fortran_order': False, " + rest, bytes(8))
    tool.refuses(COPY, "in.npy", cause)


def test_later_version(tool):
    Path("in.npy").write_bytes(b"\x93NUMPY\4\0" + bytes(120))
    tool.refuses(COPY, "version 4.0")


@pytest.mark.parametrize("length", [6, 11, 40, 127, 128, -1])
def test_truncated(tool, x, length):
    Path("in.npy").write_bytes(Path("x.npy").read_bytes()[:length])
    tool.refuses(COPY, "in.npy", "truncated")


def test_things_that_are_not_arrays(tool):
    tool.refuses(COPY, "in.npy", "No such file")
    Path("in.npy").touch()
    tool.refuses(COPY, "in.npy", "empty")
    Path("in.npy").write_text("1, 2, 3")
    tool.refuses(COPY, "not a .npy, PNG or JPEG file")
    tool.refuses("slice . -o out.npy --index=...", "not a regular file")
