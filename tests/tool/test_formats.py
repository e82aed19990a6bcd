"""WebP, BMP, TIFF and CMYK files, and colour profiles, against Pillow's reading."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from arrays import assert_same, random_array
from PIL import Image, ImageCms

ORIENTATION_TAG = 0x0112
NOISE = Image.fromarray(random_array((37, 45, 4)))
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
# What a viewer does to the stored rows, for each orientation.
TURNS = {
    2: lambda rows: rows[:, ::-1],
    3: lambda rows: rows[::-1, ::-1],
    4: lambda rows: rows[::-1],
    5: lambda rows: rows.swapaxes(0, 1),
    6: lambda rows: np.rot90(rows, -1),
    7: lambda rows: rows[::-1, ::-1].swapaxes(0, 1),
    8: np.rot90,
}


def picture(mode):
    if mode == "CMYK":
        return Image.frombytes(mode, NOISE.size, NOISE.tobytes())
    return NOISE.convert("RGB").quantize(16) if mode == "P" else NOISE.convert(mode)


def as_tensor(image):
    return np.atleast_3d(np.asarray(image))[None]


def png_chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def write_tiff(pixels, order="<", tile=None, planar=False, tags=None):
    """Pillow writes no tiles, planes or 16-bit colour."""
    height, width, channels = pixels.shape
    rows, columns = tile or (height, width)
    padded = np.pad(pixels, [(0, -height % rows), (0, -width % columns), (0, 0)])
    blocks = [
        plane[y : y + rows, x : x + columns].astype(pixels.dtype.newbyteorder(order)).tobytes()
        for plane in (np.split(padded, channels, 2) if planar else [padded])
        for y in range(0, height, rows)
        for x in range(0, width, columns)
    ]
    starts, sizes = [8 + i * len(blocks[0]) for i in range(len(blocks))], [len(block) for block in blocks]
    fields = {256: [width], 257: [height], 258: [8 * pixels.itemsize], 262: [1 + (channels > 2)], 277: [channels]}
    fields |= {322: [columns], 323: [rows], 324: starts, 325: sizes} if tile else {273: starts, 279: sizes}
    fields |= {284: [1 + planar], **(tags or {})}
    body, entries = b"".join(blocks), b""
    for tag, values in sorted(fields.items()):
        entries += struct.pack(order + "HHII", tag, 4, len(values), 8 + len(body) if values[1:] else values[0])
        body += struct.pack(f"{order}{len(values)}I", *values)
    start = (b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, 8 + len(body))
    Path("in.tif").write_bytes(start + body + struct.pack(order + "H", len(fields)) + entries + bytes(4))


@pytest.mark.parametrize(
    ("name", "mode", "options", "read_as"),
    [
        ("in.webp", "RGB", {"lossless": True}, "RGB"),
        ("in.webp", "RGBA", {"lossless": True}, "RGBA"),
        ("in.webp", "RGB", {}, "RGB"),
        ("in.webp", "RGBA", {}, "RGBA"),
        ("in.bmp", "1", {}, "L"),
        ("in.bmp", "L", {}, "L"),
        ("in.bmp", "P", {}, "RGB"),
        ("in.bmp", "RGB", {}, "RGB"),
        ("in.bmp", "RGBA", {}, "RGB"),
        ("in.tif", "1", {"compression": "group4"}, "L"),
        ("in.tif", "L", {"compression": "packbits"}, "L"),
        ("in.tif", "LA", {}, "LA"),
        ("in.tif", "P", {}, "RGB"),
        ("in.tif", "RGB", {"compression": "tiff_lzw", "strip_size": 700}, "RGB"),
        ("in.tif", "RGB", {"compression": "jpeg"}, "RGB"),
        ("in.tif", "YCbCr", {"compression": "jpeg"}, "RGB"),
        ("in.tif", "RGBA", {"compression": "tiff_adobe_deflate"}, "RGBA"),
        ("in.tif", "CMYK", {}, "RGB"),
        ("in.jpg", "CMYK", {}, "RGB"),
        ("in.jpg", "CMYK", {"progressive": True}, "RGB"),
    ],
)
def test_forms(tool, name, mode, options, read_as):
    picture(mode).save(name, **options)
    want = as_tensor(Image.open(name).convert(read_as))
    assert_same(tool.read(name), want)
    assert tool.report(f"crop read.npy -o out.npy --like={name}")["shapes"] == [list(want.shape)]


@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 3), ("uint16", 1), ("uint16", 4)])
@pytest.mark.parametrize("options", [{}, {"order": ">"}, {"tile": (16, 32)}, {"planar": True}])
def test_tiff_layouts_keep_every_bit(tool, dtype, channels, options):
    pixels = random_array((37, 45, channels), dtype)
    write_tiff(pixels, **options)
    assert_same(tool.read("in.tif"), pixels[None])


def test_tiff_with_white_as_zero_or_premultiplied_alpha(tool):
    write_tiff(np.uint16([[[0], [1000]]]), tags={262: [0]})
    assert tool.read("in.tif").ravel().tolist() == [65535, 64535]
    write_tiff(np.uint8([[[51, 10, 0, 51]]]), tags={338: [1]})
    assert tool.read("in.tif").ravel().tolist() == [255, 50, 0, 51]


def test_bmp_with_alpha_and_rows_that_run_downwards(tool):
    masks = (0xFF0000, 0xFF00, 0xFF, 0xFF000000)
    header = struct.pack("<IiiHHI20x4I52x", 108, NOISE.width, -NOISE.height, 1, 32, 3, *masks)
    Path("in.bmp").write_bytes(b"BM" + struct.pack("<8xI", 122) + header + NOISE.tobytes("raw", "BGRA"))
    assert_same(tool.read("in.bmp"), as_tensor(NOISE))


@pytest.mark.parametrize("orientation", TURNS)
@pytest.mark.parametrize(("name", "mode"), [("in.png", "RGB"), ("in.webp", "RGB"), ("in.tif", "RGB"), ("in.tif", "P")])
def test_orientation_after_the_pixels(tool, name, mode, orientation):
    exif = Image.Exif()
    exif[ORIENTATION_TAG] = orientation
    if name == "in.png":
        picture(mode).save(name)
        whole = Path(name).read_bytes()
        Path(name).write_bytes(whole[:-12] + png_chunk(b"eXIf", exif.tobytes()[6:]) + whole[-12:])
    else:
        picture(mode).save(name, lossless=True, exif=exif)
    want = TURNS[orientation](np.asarray(picture(mode).convert("RGB")))[None]
    assert_same(tool.read(name), want)
    assert tool.report(f"crop read.npy -o out.npy --like={name}")["shapes"] == [list(want.shape)]


@pytest.mark.parametrize(
    ("name", "options"), [("in.webp", {}), ("in.bmp", {}), ("in.tif", {}), ("in.tif", {"compression": "tiff_lzw"})]
)
@pytest.mark.parametrize("kept", [14, 600, -20])
def test_truncated(tool, name, options, kept):
    picture("RGB").save(name, **options)
    Path(name).write_bytes(Path(name).read_bytes()[:kept])
    tool.refuses(f"slice {name} -o out.png --index=...", name, "truncated")


@pytest.mark.parametrize(("side", "cause"), [(30000, "cannot hold"), (2**31 - 1, "limit")])
def test_small_files_that_claim_huge_pictures(tool, side, cause):
    write_tiff(random_array((2, 2, 1)), tags={256: [side], 257: [side], 259: [5]})
    picture("RGB").save("in.bmp")
    whole = Path("in.bmp").read_bytes()
    Path("in.bmp").write_bytes(whole[:18] + struct.pack("<ii", side, side) + whole[26:])
    for name in ("in.tif", "in.bmp"):
        tool.refuses(f"slice {name} -o out.png --index=...", name, cause, f"{side}x{side}")


@pytest.mark.parametrize(("name", "cause"), [("in.tif", "2 pages"), ("in.webp", "animation")])
def test_several_pictures_in_one_file(tool, name, cause):
    picture("RGB").save(name, save_all=True, append_images=[picture("P").convert("RGB")])
    tool.refuses(f"slice {name} -o out.png --index=...", name, cause)


def test_forms_that_are_refused_by_name(tool):
    picture("F").save("in.tif")
    tool.refuses("slice in.tif -o out.png --index=...", "32-bit floats")
    picture("L").save("in.bmp")
    whole = Path("in.bmp").read_bytes()
    Path("in.bmp").write_bytes(whole[:30] + b"\1" + whole[31:])
    tool.refuses("slice in.bmp -o out.png --index=...", "run-length")


@pytest.mark.parametrize("source", ["in.png", "in.jpg", "in.webp", "in.tif"])
@pytest.mark.parametrize("ending", ["png", "jpg"])
def test_every_piece_keeps_the_profile(tool, source, ending):
    picture("RGB").save(source, icc_profile=SRGB)
    tool.run(f"split {source} -o out{{}}.{ending} --axis=1 --ratio=1,1")
    assert [Image.open(f"out{i}.{ending}").info["icc_profile"] for i in range(2)] == [SRGB, SRGB]


@pytest.mark.parametrize("target", ["out.png", "out.jpg"])
def test_a_profile_of_other_channels_is_left_out(tool, target):
    picture("RGB").save("rgb.png", icc_profile=SRGB)
    picture("CMYK").save("inks.jpg", icc_profile=SRGB[:16] + b"CMYK" + SRGB[20:])
    for line in ("slice rgb.png --index=...,:1", "slice inks.jpg --index=..."):
        tool.run(f"{line} -o {target}")
        assert "icc_profile" not in Image.open(target).info


def test_a_damaged_profile_does_not_cost_the_picture(tool):
    picture("RGB").save("in.tif", icc_profile=SRGB[:200])
    assert "profile is damaged" in tool.run("slice in.tif -o out.png --index=...").stderr
    assert_same(as_tensor(Image.open("out.png")), as_tensor(picture("RGB")))


def test_png_keeps_its_short_forms_of_a_profile(tool):
    chunks = png_chunk(b"gAMA", struct.pack(">I", 100000)) + png_chunk(b"cICP", bytes([9, 16, 0, 1]))
    picture("RGB").save("in.png")
    whole = Path("in.png").read_bytes()
    Path("in.png").write_bytes(whole[:33] + chunks + whole[33:])
    tool.run("slice in.png -o out.png --index=:,::-1")
    assert Path("out.png").read_bytes()[33:].startswith(chunks)
