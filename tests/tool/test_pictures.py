"""PNG and JPEG files in the forms that people save, against Pillow's reading."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from arrays import assert_same, random_array
from PIL import Image, ImageOps

PHOTO = Path(__file__).parents[2] / "examples" / "photo.jpg"
ORIENTATION_TAG = 0x0112
PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
ADAM7_PASSES = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]


@pytest.fixture
def photo():
    return Image.open(PHOTO).resize((61, 43))


def as_tensor(image):
    return np.atleast_3d(np.asarray(image))[None]


def assert_close(got, want, mean_error):
    """Two builds of a JPEG codec may round differently."""
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    assert np.abs(got.astype(int) - want).mean() <= mean_error


def write_png(name, pixels, interlaced=False, claimed_size=None):
    """Pillow writes neither interlaced files nor 16-bit colour."""
    height, width = claimed_size or pixels.shape[:2]
    passes = [pixels[y::dy, x::dx] for y, x, dy, dx in ADAM7_PASSES] if interlaced else [pixels]
    rows = b"".join(b"\0" + row.astype(row.dtype.newbyteorder(">")).tobytes() for part in passes for row in part)
    form = (8 * pixels.itemsize, PNG_COLOUR_TYPES[pixels.shape[2]], 0, 0, interlaced)
    chunks = [b"IHDR" + struct.pack(">II5B", width, height, *form), b"IDAT" + zlib.compress(rows), b"IEND"]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    Path(name).write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


@pytest.mark.parametrize(
    ("mode", "options", "read_as"),
    [
        ("1", {}, "L"),
        ("L", {}, "L"),
        ("LA", {}, "LA"),
        ("RGB", {}, "RGB"),
        ("RGBA", {}, "RGBA"),
        ("P", {}, "RGB"),
        ("P", {"bits": 4}, "RGB"),
        ("P", {"transparency": bytes(range(200))}, "RGBA"),
    ],
)
def test_png_forms(tool, mode, options, read_as):
    image = Image.fromarray(random_array((13, 21, 4)))
    (image.convert("RGB").quantize(16) if mode == "P" else image.convert(mode)).save("in.png", **options)
    assert_same(tool.read("in.png"), as_tensor(Image.open("in.png").convert(read_as)))


def test_interlaced_png(tool):
    write_png("in.png", random_array((13, 21, 3)), interlaced=True)
    assert_same(tool.read("in.png"), as_tensor(Image.open("in.png")))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_16_bit_png_keeps_every_bit(tool, channels):
    pixels = random_array((13, 21, channels), "uint16")
    write_png("in.png", pixels, interlaced=channels == 3)
    assert_same(tool.read("in.png"), pixels[None])
    tool.run("slice in.png -o out.png --index=:,::-1")
    assert_same(tool.read("out.png"), pixels[None, ::-1])


@pytest.mark.parametrize(
    ("mode", "options"), [("RGB", {}), ("RGB", {"progressive": True}), ("RGB", {"subsampling": 0}), ("L", {})]
)
def test_jpeg_forms(tool, photo, mode, options):
    photo.convert(mode).save("IN.JPG", **options)
    assert_close(tool.read("IN.JPG"), as_tensor(Image.open("IN.JPG")), 0.5)


@pytest.mark.parametrize("name", ["in.jpg", "in.png"])
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("orientation", range(10))
def test_exif_orientation(tool, photo, orientation, byte_order, name):
    start = b"Exif\0\0" + (b"II" if byte_order == "<" else b"MM")
    directory = struct.pack(byte_order + "HIHHHIHHI", 42, 8, 1, ORIENTATION_TAG, 3, 1, orientation, 0, 0)
    photo.save(name, exif=start + directory)
    assert_close(tool.read(name), as_tensor(ImageOps.exif_transpose(Image.open(name))), 0.5)


def test_damaged_exif_counts_as_upright(tool, photo):
    photo.save("in.jpg", exif=b"Exif\0\0II*\0\xff\xff\xff\xff")
    assert_close(tool.read("in.jpg"), as_tensor(photo), 10)


def test_contents_decide_the_format(tool, photo):
    photo.save("in.jpg", "PNG")
    assert_same(tool.read("in.jpg"), as_tensor(photo))


@pytest.mark.parametrize(("name", "options"), [("in.png", {}), ("in.jpg", {}), ("in.jpg", {"progressive": True})])
@pytest.mark.parametrize("share", [0.01, 0.7, 0.999])
def test_truncated(tool, photo, name, options, share):
    photo.save(name, **options)
    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[: int(len(whole) * share)])
    tool.refuses(f"slice {name} -o out.png --index=...", name, "truncated")


def test_damaged_png(tool, photo):
    photo.save("in.png")
    data = bytearray(Path("in.png").read_bytes())
    data[len(data) // 2] ^= 1
    Path("in.png").write_bytes(data)
    tool.refuses("slice in.png -o out.png --index=...", "in.png")


@pytest.mark.parametrize(("side", "cause"), [(30000, "cannot hold"), (65000, "limit")])
def test_small_files_that_claim_huge_pictures(tool, photo, side, cause):
    write_png("in.png", random_array((2, 2, 3)), claimed_size=(side, side))
    photo.save("in.jpg")
    size = struct.pack(">HH", photo.height, photo.width)
    Path("in.jpg").write_bytes(Path("in.jpg").read_bytes().replace(size, struct.pack(">HH", side, side), 1))
    for name in ("in.png", "in.jpg"):
        tool.refuses(f"slice {name} -o out.png --index=...", name, cause, f"{side}x{side}")


@pytest.mark.parametrize(
    "shape", [(1, 5, 7, 1), (1, 5, 7, 2), (1, 5, 7, 3), (1, 5, 7, 4), (5, 7, 3), (1, 5, 7), (5, 7)]
)
def test_writing_png(tool, shape):
    np.save("in.npy", random_array(shape))
    tool.run("slice in.npy -o OUT.PNG --index=...")
    assert_same(as_tensor(Image.open("OUT.PNG")), random_array(shape).reshape(1, 5, 7, -1))


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_writing_jpeg(tool, photo, mode):
    photo.convert(mode).save("in.png")
    tool.run("slice in.png -o out.jpeg --index=...")
    assert Image.open("out.jpeg").format == "JPEG"
    assert_close(as_tensor(Image.open("out.jpeg")), as_tensor(photo.convert(mode)), 5)


@pytest.mark.parametrize(
    ("shape", "dtype", "name", "cause"),
    [
        ((1, 4, 4, 3), "float32", "out.png", "float32"),
        ((2, 4, 4, 3), "uint8", "out.png", "(2,4,4,3)"),
        ((1, 4, 4, 5), "uint8", "out.png", "(1,4,4,5)"),
        ((1, 0, 4, 3), "uint8", "out.png", "(1,0,4,3)"),
        ((), "uint8", "out.jpg", "shape ()"),
        ((1, 4, 4, 4), "uint8", "out.jpg", "uint8 with 4"),
        ((1, 4, 4, 3), "uint16", "out.jpg", "uint16"),
        ((1, 70000), "uint8", "out.jpg", "65500"),
    ],
)
def test_tensors_that_are_not_pictures(tool, shape, dtype, name, cause):
    np.save("in.npy", random_array(shape, dtype))
    tool.refuses(f"slice in.npy -o {name} --index=...", name, cause)
