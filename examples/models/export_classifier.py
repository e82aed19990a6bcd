#!/usr/bin/env python3
"""Download an ImageNet classifier from huggingface.co, and write it as NAME.onnx with its classes in labels.txt.

Needs: pip install timm onnx
"""

import argparse
from pathlib import Path

import timm
import torch
from timm.data import ImageNetInfo, infer_imagenet_subset


def export(name: str, folder: Path) -> tuple[torch.nn.Module, Path]:
    """Returns the network and its file, which takes any batch size."""
    model = timm.create_model(name, pretrained=True).eval()
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name.split('.')[0]}.onnx"
    torch.onnx.export(
        model,
        (torch.zeros(1, *model.pretrained_cfg["input_size"]),),
        path,
        input_names=["picture"],
        output_names=["scores"],
        dynamic_axes={"picture": {0: "batch"}, "scores": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )
    classes = ImageNetInfo(infer_imagenet_subset(model))
    labels = (classes.index_to_description(index) for index in range(classes.num_classes()))
    (folder / "labels.txt").write_text("".join(f"{label}\n" for label in labels), encoding="utf-8")
    return model, path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="?", default="resnet18.a1_in1k", help="one of timm's (default: %(default)s)")
    parser.add_argument("--folder", type=Path, default=Path(), help="where to write (default: here)")
    options = parser.parse_args()
    model, path = export(options.name, options.folder)
    mean, std = (",".join(map(str, model.pretrained_cfg[key])) for key in ("mean", "std"))
    print(f"dlprim run {path} -i PICTURE --mean={mean} --std={std} --labels={options.folder / 'labels.txt'}")


if __name__ == "__main__":
    main()
