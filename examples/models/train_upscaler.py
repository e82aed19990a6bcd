#!/usr/bin/env python3
"""Train upscaler.onnx, which doubles a photograph's size, in under a minute on one core.

The network adds detail to a bicubic enlargement. It takes and gives uint8 pictures of any size, as (1, H, W, 3).
It learns from photographs in scikit-image that are CC0 or in the public domain, and is scored on examples/photo.jpg,
which is not among them. Needs PyTorch, onnx, Pillow and scikit-image.
"""

from importlib.resources import files
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn

HERE = Path(__file__).parent
PHOTOS = ("astronaut.png", "brick.png", "camera.png", "chelsea.png", "rocket.jpg", "text.png")
WIDTH, PATCH, BATCH, STEPS = 16, 24, 12, 4000


class Upscaler(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        hidden = [layer for size in (3, WIDTH, WIDTH) for layer in (nn.Conv2d(size, WIDTH, 3, padding=1), nn.ReLU())]
        last = nn.Conv2d(WIDTH, 12, 3, padding=1)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.detail = nn.Sequential(*hidden, last, nn.PixelShuffle(2))

    def enlarge(self, levels: torch.Tensor) -> torch.Tensor:
        return bicubic(levels) + self.detail(levels / 64 - 2) * 16

    def forward(self, picture: torch.Tensor) -> torch.Tensor:
        levels = self.enlarge(picture.permute(0, 3, 1, 2).float())
        return levels.clamp(0, 255).round().byte().permute(0, 2, 3, 1)


def bicubic(levels: torch.Tensor) -> torch.Tensor:
    return nn.functional.interpolate(levels, scale_factor=2.0, mode="bicubic")


def small_and_large(picture: Image.Image) -> tuple[torch.Tensor, torch.Tensor]:
    width, height = picture.width // 2, picture.height // 2
    large = picture.convert("RGB").crop((0, 0, 2 * width, 2 * height))
    small = large.resize((width, height), Image.Resampling.BICUBIC)
    return as_levels(small), as_levels(large)


def as_levels(picture: Image.Image) -> torch.Tensor:
    return torch.from_numpy(np.array(picture)).permute(2, 0, 1).float()


def random_patch(pairs: list[tuple[torch.Tensor, torch.Tensor]], random: np.random.Generator) -> list[torch.Tensor]:
    pair = pairs[random.integers(len(pairs))]
    y, x = (random.integers(side - PATCH) for side in pair[0].shape[1:])
    turns, colours = int(random.integers(4)), random.permutation(3)
    return [
        levels[colours, scale * y : scale * (y + PATCH), scale * x : scale * (x + PATCH)].rot90(turns, (1, 2))
        for scale, levels in enumerate(pair, 1)
    ]


def train(model: Upscaler) -> None:
    pairs = [small_and_large(Image.open(str(files("skimage") / "data" / name))) for name in PHOTOS]
    random = np.random.default_rng(0)
    optimiser = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=STEPS, pct_start=0.1)
    for _ in range(STEPS):
        small, large = map(torch.stack, zip(*(random_patch(pairs, random) for _ in range(BATCH)), strict=True))
        optimiser.zero_grad()
        nn.functional.smooth_l1_loss(model.enlarge(small), large, beta=4).backward()
        optimiser.step()
        schedule.step()


def decibels(got: torch.Tensor, wanted: torch.Tensor) -> float:
    return float(10 * torch.log10(255**2 / (got.clamp(0, 255).round() - wanted).square().mean()))


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = Upscaler()
    train(model)
    small, large = (levels[None] for levels in small_and_large(Image.open(HERE.parent / "photo.jpg")))
    with torch.no_grad():
        print(f"PSNR {decibels(model.enlarge(small), large):.2f} dB; bicubic {decibels(bicubic(small), large):.2f} dB")
    torch.onnx.export(
        model,
        (torch.zeros(1, 8, 8, 3, dtype=torch.uint8),),
        HERE / "upscaler.onnx",
        input_names=["picture"],
        output_names=["doubled"],
        dynamic_axes={"picture": {1: "height", 2: "width"}, "doubled": {1: "doubled_height", 2: "doubled_width"}},
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
