"""Nine vision networks, in PyTorch alone, layer for layer as they are usually published."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch
from torch import nn
from torch.nn import functional

Layer = Any  # PyTorch is not installed for linting
Tensor = Any


class Wired(nn.Module):  # type: ignore[misc]
    """Layers that `wiring` connects. It takes the input, and then the layers."""

    def __init__(self, wiring: Callable[..., Tensor], *layers: Layer) -> None:
        super().__init__()
        self.wiring, self.layers = wiring, nn.ModuleList(layers)

    def forward(self, x: Tensor) -> Tensor:
        return self.wiring(x, *self.layers)


def conv(inputs: int, outputs: int, size: int = 1, stride: int = 1, groups: int = 1, then: Layer = None) -> Layer:
    layers = [nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False), nn.BatchNorm2d(outputs)]
    return nn.Sequential(*layers, *([then(inplace=True)] if then else []))


def residual(*layers: Layer) -> Layer:
    return Wired(lambda x, body: x + body(x), nn.Sequential(*layers))


def classifier(channels: int, *layers: Layer) -> Layer:
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 1000))


def resnet(depths: tuple[int, ...], expansion: int) -> Layer:
    layers, inputs = [conv(3, 64, 7, 2, then=nn.ReLU), nn.MaxPool2d(3, 2, 1)], 64
    for stage, depth in enumerate(depths):
        width, outputs = 64 << stage, expansion * 64 << stage
        for stride in [2 if stage else 1] + [1] * (depth - 1):
            if expansion == 1:
                body = [conv(inputs, width, 3, stride, then=nn.ReLU), conv(width, width, 3)]
            else:
                body = [conv(inputs, width, then=nn.ReLU), conv(width, width, 3, stride, then=nn.ReLU)]
                body.append(conv(width, outputs))
            shortcut = nn.Identity() if inputs == outputs else conv(inputs, outputs, 1, stride)
            layers.append(Wired(lambda x, a, b: a(x).add_(b(x)).relu_(), nn.Sequential(*body), shortcut))
            inputs = outputs
    return classifier(inputs, *layers)


def squeeze_excite(channels: int, width: int) -> Layer:
    gate = [nn.AdaptiveAvgPool2d(1), nn.Conv2d(channels, width, 1), nn.SiLU(), nn.Conv2d(width, channels, 1)]
    return Wired(lambda x, scale: scale(x) * x, nn.Sequential(*gate, nn.Sigmoid()))


def inverted_residuals(stages: list[tuple[int, int, int, int]], activation: Layer, excites: bool) -> Layer:
    """A stage is its outputs, its blocks, its first stride and its kernel's size."""
    layers, inputs = [conv(3, 32, 3, 2, then=activation)], 32
    for stage, (outputs, depth, first_stride, size) in enumerate(stages):
        for stride in [first_stride] + [1] * (depth - 1):
            width = inputs * 6 if stage else inputs
            body = [conv(inputs, width, then=activation)] if stage else []
            body.append(conv(width, width, size, stride, width, activation))
            body += [squeeze_excite(width, inputs // 4)] if excites else []
            body.append(conv(width, outputs))
            layers.append(residual(*body) if inputs == outputs else nn.Sequential(*body))
            inputs = outputs
    return classifier(1280, *layers, conv(inputs, 1280, then=activation))


def mobilenet_v2() -> Layer:
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    return inverted_residuals([(*stage, 3) for stage in stages], nn.ReLU6, excites=False)


def efficientnet_b0() -> Layer:
    stages = [(16, 1, 1, 3), (24, 2, 2, 3), (40, 2, 2, 5), (80, 3, 2, 3), (112, 3, 1, 5), (192, 4, 2, 5)]
    return inverted_residuals([*stages, (320, 1, 1, 3)], nn.SiLU, excites=True)


def shufflenet_v2() -> Layer:
    def shuffle(*halves: Tensor) -> Tensor:
        x = torch.cat(halves, 1)
        batch, channels, height, width = x.shape
        return x.view(batch, 2, channels // 2, height, width).transpose(1, 2).reshape(batch, channels, height, width)

    def keep_half(x: Tensor, body: Layer) -> Tensor:
        kept, changed = x.chunk(2, 1)
        return shuffle(kept, body(changed))

    def separable(inputs: int, outputs: int, stride: int) -> Layer:
        return nn.Sequential(conv(inputs, inputs, 3, stride, inputs), conv(inputs, outputs, then=nn.ReLU))

    def branch(inputs: int, half: int, stride: int) -> Layer:
        return nn.Sequential(conv(inputs, half, then=nn.ReLU), separable(half, half, stride))

    layers, inputs = [conv(3, 24, 3, 2, then=nn.ReLU), nn.MaxPool2d(3, 2, 1)], 24
    for half, depth in (58, 4), (116, 8), (232, 4):
        layers.append(Wired(lambda x, a, b: shuffle(a(x), b(x)), separable(inputs, half, 2), branch(inputs, half, 2)))
        layers += [Wired(keep_half, branch(half, half, 1)) for _ in range(depth - 1)]
        inputs = 2 * half
    return classifier(1024, *layers, conv(inputs, 1024, then=nn.ReLU))


def vit_tiny() -> Layer:
    width, heads, tokens = 192, 3, 197

    def attend(x: Tensor, project: Layer) -> Tensor:
        parts = project(x).reshape(-1, tokens, 3, heads, width // heads).permute(2, 0, 3, 1, 4)
        return functional.scaled_dot_product_attention(*parts.unbind()).transpose(1, 2).reshape(-1, tokens, width)

    def embed(x: Tensor, patches: Layer, first: Layer, places: Layer) -> Tensor:
        return (
            torch.cat([first.weight.expand(x.shape[0], 1, width), patches(x).flatten(2).transpose(1, 2)], 1)
            + places.weight
        )

    layers = [Wired(embed, nn.Conv2d(3, width, 16, 16), nn.Embedding(1, width), nn.Embedding(tokens, width))]
    for _ in range(12):
        attention = Wired(attend, nn.Linear(width, 3 * width))
        layers.append(residual(nn.LayerNorm(width), attention, nn.Linear(width, width)))
        layers.append(
            residual(nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
        )
    return nn.Sequential(*layers, nn.LayerNorm(width), Wired(lambda x: x[:, 0]), nn.Linear(width, 1000))


class Detector(nn.Module):  # type: ignore[misc]
    """YOLOv8n, for a picture of 640x640."""

    STRIDES, CLASSES, BINS = (8, 16, 32), 80, 16

    def __init__(self) -> None:
        super().__init__()
        unit, stage = self.unit, self.stage
        self.down = nn.ModuleList(
            [
                nn.Sequential(
                    unit(3, 16, 3, 2), unit(16, 32, 3, 2), stage(32, 32, 1), unit(32, 64, 3, 2), stage(64, 64, 2)
                ),
                nn.Sequential(unit(64, 128, 3, 2), stage(128, 128, 2)),
                nn.Sequential(unit(128, 256, 3, 2), stage(256, 256, 1), self.pyramid(256)),
            ]
        )
        self.neck = nn.ModuleList(stage(i, o, 0) for i, o in [(384, 128), (192, 64), (192, 128), (384, 256)])
        self.shrink = nn.ModuleList(unit(channels, channels, 3, 2) for channels in (64, 128))
        self.boxes, self.scores = (
            nn.ModuleList(nn.Sequential(unit(i, o, 3), unit(o, o, 3), nn.Conv2d(o, o, 1)) for i in (64, 128, 256))
            for o in (4 * self.BINS, self.CLASSES)
        )
        cells = [torch.cartesian_prod(*[torch.arange(640 // stride) + 0.5] * 2).flip(1) for stride in self.STRIDES]
        self.register_buffer("anchors", torch.cat(cells).T.contiguous())
        self.register_buffer("scales", torch.cat([torch.full([(640 // s) ** 2], float(s)) for s in self.STRIDES]))
        self.register_buffer("bins", torch.arange(float(self.BINS)).view(1, -1, 1, 1))

    @staticmethod
    def unit(inputs: int, outputs: int, size: int = 1, stride: int = 1) -> Layer:
        return conv(inputs, outputs, size, stride, then=nn.SiLU)

    def stage(self, inputs: int, outputs: int, residuals: int) -> Layer:
        def wiring(x: Tensor, first: Layer, last: Layer, *blocks: Layer) -> Tensor:
            parts = list(first(x).split(half, 1))
            for block in blocks:
                parts.append(block(parts[-1]))
            return last(torch.cat(parts, 1))

        half, join = outputs // 2, residual if residuals else nn.Sequential
        blocks = [join(self.unit(half, half, 3), self.unit(half, half, 3)) for _ in range(residuals or 1)]
        return Wired(wiring, self.unit(inputs, outputs), self.unit((2 + len(blocks)) * half, outputs), *blocks)

    def pyramid(self, channels: int) -> Layer:
        def wiring(x: Tensor, first: Layer, last: Layer) -> Tensor:
            parts = [first(x)]
            for _ in range(3):
                parts.append(functional.max_pool2d(parts[-1], 5, 1, 2))
            return last(torch.cat(parts, 1))

        return Wired(wiring, self.unit(channels, channels // 2), self.unit(2 * channels, channels))

    def forward(self, x: Tensor) -> Tensor:
        fine = self.down[0](x)
        middle = self.down[1](fine)
        coarse = self.down[2](middle)
        middle = self.neck[0](torch.cat([functional.interpolate(coarse, scale_factor=2), middle], 1))
        fine = self.neck[1](torch.cat([functional.interpolate(middle, scale_factor=2), fine], 1))
        middle = self.neck[2](torch.cat([self.shrink[0](fine), middle], 1))
        coarse = self.neck[3](torch.cat([self.shrink[1](middle), coarse], 1))
        boxes, scores = (
            torch.cat([head(level).flatten(2) for head, level in zip(heads, (fine, middle, coarse), strict=True)], 2)
            for heads in (self.boxes, self.scores)
        )
        shares = boxes.view(-1, 4, self.BINS, len(self.scales)).transpose(1, 2).softmax(1)
        before, after = functional.conv2d(shares, self.bins).flatten(1, 2).split(2, 1)
        low, high = self.anchors - before, self.anchors + after
        return torch.cat([torch.cat([(low + high) / 2, high - low], 1) * self.scales, scores.sigmoid()], 1)


def unet() -> Layer:
    def block(inputs: int, outputs: int) -> Layer:
        return nn.Sequential(conv(inputs, outputs, 3, then=nn.ReLU), conv(outputs, outputs, 3, then=nn.ReLU))

    def level(*inner: Layer) -> Layer:
        return Wired(lambda x, below: torch.cat([below(x), x], 1), nn.Sequential(nn.MaxPool2d(2), *inner))

    lowest = level(block(32, 64), nn.ConvTranspose2d(64, 32, 2, 2))
    lower = level(block(16, 32), lowest, block(64, 32), nn.Upsample(scale_factor=2, mode="bilinear"))
    return nn.Sequential(block(3, 16), lower, block(48, 16), nn.Conv2d(16, 2, 1))


def upscaler() -> Layer:
    widths = pairwise([3] + [32] * 6)
    layers = [layer for i, o in widths for layer in (nn.Conv2d(i, o, 3, padding=1), nn.PReLU(o))]
    body = nn.Sequential(*layers, nn.Conv2d(32, 12, 3, padding=1), nn.PixelShuffle(2))
    return Wired(lambda x, detail: detail(x) + functional.interpolate(x, scale_factor=2), body)


# Each with the side of its picture.
ARCHITECTURES: dict[str, tuple[Callable[[], Layer], int]] = {
    "resnet18": (lambda: resnet((2, 2, 2, 2), 1), 224),
    "resnet50": (lambda: resnet((3, 4, 6, 3), 4), 224),
    "mobilenet_v2": (mobilenet_v2, 224),
    "shufflenet_v2": (shufflenet_v2, 224),
    "efficientnet_b0": (efficientnet_b0, 224),
    "vit_tiny": (vit_tiny, 224),
    "yolov8n": (Detector, 640),
    "unet": (unet, 256),
    "upscaler": (upscaler, 256),
}
