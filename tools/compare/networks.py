#!/usr/bin/env python3
"""Exports the networks that the comparisons time, with seeded random weights: networks.py FOLDER [NAME...]

A NAME is one of timm's, and with none it takes the nine of architectures.py.
Writes FOLDER/NAME/model.onnx, for any batch, and a sample input x.npy. Weights are rescaled on the sample so that the
signal survives every layer; otherwise many networks give almost the same output for any input, which would hide a
wrong kernel.
"""

import sys
import warnings
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import numpy as np
import timm
import torch
from architectures import ARCHITECTURES
from torch import nn

ANY_SIZE = ("unet", "upscaler")


def sample_pictures(batch: int, side: int) -> Any:
    smooth = nn.functional.interpolate(torch.randn(batch, 3, 14, 14), (side, side), mode="bicubic")
    return smooth + 0.3 * torch.randn_like(smooth)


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


def save_onnx(model: Any, inputs: tuple[Any, ...], path: Path, **options: Any) -> None:
    """The inputs are named x, then w."""
    # The exporter wants the onnx package only to search the result for custom functions, and there are none.
    sys.modules.setdefault("onnx", MagicMock())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        names = {"input_names": ["x", "w"][: len(inputs)], "output_names": ["y"]}
        torch.onnx.export(model, inputs, str(path), dynamo=False, opset_version=17, **names, **options)


def export(name: str, folder: Path) -> Any:
    """Returns the network that it wrote."""
    build, side = ARCHITECTURES.get(name) or (partial(timm.create_model, name), 224)
    torch.manual_seed(0)
    model, x = build(), sample_pictures(1, side)
    with torch.no_grad():
        keep_signal(model, x)
    axes = {0: "batch", 2: "height", 3: "width"} if name in ANY_SIZE else {0: "batch"}
    folder.mkdir(parents=True, exist_ok=True)
    open_axes = {"x": axes, "y": {axis: f"out_{size}" if axis else size for axis, size in axes.items()}}
    save_onnx(model, (x,), folder / "model.onnx", dynamic_axes=open_axes)
    np.save(folder / "x.npy", x.numpy())
    return model


if __name__ == "__main__":
    for each in sys.argv[2:] or ARCHITECTURES:
        export(each, Path(sys.argv[1], each))
        print(each)
