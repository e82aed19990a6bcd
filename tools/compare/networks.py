#!/usr/bin/env python3
"""Exports the networks that models.py times, with seeded random weights: networks.py FOLDER

Writes FOLDER/NAME/model.onnx and a sample input x.npy. Weights are rescaled on the sample so that the signal survives
every layer; otherwise many networks give almost the same output for any input, which would hide a wrong kernel.
"""

import os
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import torchvision.models as tv
from torch import nn


def yolo(config: str) -> Any:
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
    from ultralytics.nn.tasks import DetectionModel

    model = DetectionModel(config, verbose=False)
    model.model[-1].export, model.model[-1].format = True, "onnx"
    return model


class UNet(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()

        def block(i: int, o: int) -> Any:
            return nn.Sequential(
                nn.Conv2d(i, o, 3, padding=1),
                nn.BatchNorm2d(o),
                nn.ReLU(),
                nn.Conv2d(o, o, 3, padding=1),
                nn.BatchNorm2d(o),
                nn.ReLU(),
            )

        self.down = nn.ModuleList([block(3, 16), block(16, 32), block(32, 64)])
        self.grow = nn.ModuleList([nn.ConvTranspose2d(64, 32, 2, 2), nn.Upsample(scale_factor=2, mode="bilinear")])
        self.up = nn.ModuleList([block(64, 32), block(48, 16)])
        self.head = nn.Conv2d(16, 2, 1)

    def forward(self, x: Any) -> Any:
        a = self.down[0](x)
        b = self.down[1](nn.functional.max_pool2d(a, 2))
        y = self.down[2](nn.functional.max_pool2d(b, 2))
        for grow, up, skip in zip(self.grow, self.up, (b, a), strict=True):
            y = up(torch.cat([grow(y), skip], 1))
        return self.head(y)


class Upscaler(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        layers = [m for i in (3, 32, 32, 32, 32, 32) for m in (nn.Conv2d(i, 32, 3, padding=1), nn.PReLU(32))]
        self.body = nn.Sequential(*layers, nn.Conv2d(32, 12, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, x: Any) -> Any:
        return self.body(x) + nn.functional.interpolate(x, scale_factor=2)


ANY_SIZE = {"x": {2: "height", 3: "width"}, "y": {2: "out_height", 3: "out_width"}}
MODELS: dict[str, tuple[Callable[[], Any], int, dict[str, Any]]] = {
    "resnet18": (tv.resnet18, 224, {}),
    "resnet50": (tv.resnet50, 224, {}),
    "mobilenet_v2": (tv.mobilenet_v2, 224, {"opset_version": 11}),
    "shufflenet_v2": (tv.shufflenet_v2_x1_0, 224, {"opset_version": 13}),
    "efficientnet_b0": (tv.efficientnet_b0, 224, {}),
    "vit_tiny": (lambda: timm.create_model("vit_tiny_patch16_224"), 224, {"dynamo": True, "opset_version": 20}),
    "yolov8n": (lambda: yolo("yolov8n.yaml"), 640, {}),
    "unet": (UNet, 256, {"dynamic_axes": ANY_SIZE}),
    "upscaler": (Upscaler, 256, {"dynamic_axes": ANY_SIZE}),
}


def keep_signal(model: Any, batch: Any) -> None:
    def rescale(layer: Any, _: Any, output: Any) -> Any:
        if isinstance(layer, nn.BatchNorm2d):
            return None
        spread = output.std()
        layer.weight /= spread
        if layer.bias is not None:
            layer.bias /= spread
        return output / spread

    hooks = []
    for layer in model.eval().modules():
        if isinstance(layer, nn.BatchNorm2d):
            nn.init.uniform_(layer.weight, 0.6, 1.2)
            nn.init.normal_(layer.bias, 0, 0.2)
            nn.init.normal_(layer.running_mean, 0, 0.2)
            nn.init.uniform_(layer.running_var, 0.7, 1.4)
        elif isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear) and layer.weight.requires_grad:
            if layer.bias is not None:
                nn.init.normal_(layer.bias, 0, 0.02)
            hooks.append(layer.register_forward_hook(rescale))
    model(batch)
    for hook in hooks:
        hook.remove()


def export(out: Path) -> None:
    warnings.filterwarnings("ignore")
    for name, (build, side, options) in MODELS.items():
        torch.manual_seed(0)
        model, folder = build(), out / name
        folder.mkdir(parents=True, exist_ok=True)
        x = nn.functional.interpolate(torch.randn(1, 3, 14, 14), (side, side), mode="bicubic")
        x += 0.3 * torch.randn_like(x)
        with torch.no_grad():
            keep_signal(model, x)
        torch.onnx.export(
            model,
            (x,),
            str(folder / "model.onnx"),
            input_names=["x"],
            output_names=["y"],
            **{"dynamo": False, "opset_version": 17, "verbose": False} | options,
        )
        np.save(folder / "x.npy", x.numpy())
        print(name)


if __name__ == "__main__":
    export(Path(sys.argv[1]))
