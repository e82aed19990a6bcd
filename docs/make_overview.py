#!/usr/bin/env python3
"""Makes the README's picture. The dlprim tool computes every panel; Pillow only lays them out.

Needs Pillow and the DejaVu fonts: python3-pil and fonts-dejavu-core.
"""

import argparse
import shlex
import subprocess
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

ROOT = Path(__file__).parents[1]
WIDTH, HEIGHT, GAP, CAPTION, COLUMNS = 270, 180, 14, 26, 3

# Each panel is a caption and the commands that make it. Its pictures are the files that start with "out".
PANELS = {
    "resize --mode=cubic --match=pillow": [
        f"resize photo.jpg -o small.png --size={HEIGHT}x{WIDTH} --mode=cubic --match=pillow",
        "slice small.png -o out.png --index=...",
    ],
    "slice --index=':, :, ::-1'": ["slice small.png -o out.png --index=':, :, ::-1'"],
    "preprocess --letterbox=114": [
        f"preprocess photo.jpg -o out.png --size={HEIGHT}x{HEIGHT} --letterbox=114 --filter=cubic-antialias"
        " --dtype=uint8 --layout=nhwc"
    ],
    "split, with overlap": [
        "resize photo.jpg -o narrow.png --size=140x210 --mode=cubic --match=pillow",
        "split narrow.png -o out{}.png --axis=2 --ratio=1,1,1 --extend-top=0,12,12 --extend-bottom=12,12,0",
    ],
    "crop, then resize (nearest)": [
        f"crop small.png -o detail.png --shape=1,{HEIGHT // 2},{WIDTH // 2},-1 --offsets=0,70,70,0",
        f"resize detail.png -o out.png --size={HEIGHT}x{WIDTH}",
    ],
    "crop, then run upscaler.onnx": ["run upscaler.onnx -i detail.png -o out.png"],
}


def compute(tool: Path, commands: list[str], folder: Path) -> list[Image.Image]:
    for command in commands:
        subprocess.run([tool, *shlex.split(command)], cwd=folder, check=True)
    pictures = []
    for path in sorted(folder.glob("out*")):
        pictures.append(Image.open(path).convert("RGB"))
        path.unlink()
    return pictures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", type=Path, default=ROOT / "build" / "dlprim")
    parser.add_argument("--output", type=Path, default=ROOT / "docs" / "overview.jpg")
    options = parser.parse_args()

    rows = len(PANELS) // COLUMNS
    sheet = Image.new("RGB", (COLUMNS * (WIDTH + GAP) + GAP, rows * (HEIGHT + CAPTION + GAP) + GAP // 2), "white")
    font = ImageFont.truetype("DejaVuSansMono.ttf", 13)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "photo.jpg").symlink_to(ROOT.resolve() / "examples" / "photo.jpg")
        (folder / "upscaler.onnx").symlink_to(ROOT.resolve() / "examples" / "models" / "upscaler.onnx")
        for index, (caption, commands) in enumerate(PANELS.items()):
            left = GAP + index % COLUMNS * (WIDTH + GAP)
            top = GAP + index // COLUMNS * (HEIGHT + CAPTION + GAP)
            pictures = compute(options.tool.resolve(), commands, folder)
            space = (WIDTH - sum(picture.width for picture in pictures)) // max(len(pictures) - 1, 2)
            x = left + (space if len(pictures) == 1 else 0)
            for picture in pictures:
                sheet.paste(picture, (x, top + (HEIGHT - picture.height) // 2))
                x += picture.width + space
            ImageDraw.Draw(sheet).text((left + WIDTH // 2, top + HEIGHT + 6), caption, "black", font, anchor="ma")
    sheet.save(options.output, quality=82, optimize=True)


if __name__ == "__main__":
    main()
