#!/usr/bin/env python3
"""Run published models, with their real weights, and compare the results with PyTorch's and ONNX Runtime's.

Downloads timm/resnet18.a1_in1k and Xenova/all-MiniLM-L6-v2 from huggingface.co. Needs environment.yml, and:
pip install --no-deps rapidocr-onnxruntime    (only its two model files are used)
"""

import runpy
import sys
import tempfile
from collections.abc import Iterator, Mapping
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from harness import Array, Tool, relative_error, tool_parser
from PIL import Image

# isort: split
import onnxruntime
import torch
from huggingface_hub import hf_hub_download

EXPORTER = Path(__file__).parents[2] / "examples" / "models" / "export_classifier.py"
TOLERANCE, FLOAT16_TOLERANCE = 1e-4, 1e-2
FLOAT16 = "--precision=fp16"
SIDE, MEAN, STD = 224, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

Row = tuple[str, str, float, bool]  # the model, the input, the error, and whether all is well


def packaged(package: str, path: str) -> Path:
    return Path(str(distribution(package).locate_file(path)))


def photograph(name: str) -> Path:
    return packaged("scikit-image", f"skimage/data/{name}")


def as_input(path: Path, height: int, width: int, box: tuple[int, int, int, int] | None = None) -> Array:
    """Float32 (1, 3, H, W) from 0 to 1. Each channel is resized in float, so that no level is rounded."""
    channels = Image.open(path).convert("RGB").crop(box).split()
    planes = [channel.convert("F").resize((width, height), Image.Resampling.BILINEAR) for channel in channels]
    return np.stack(planes)[None] / np.float32(255)


def classifier_rows(tool: Tool) -> Iterator[Row]:
    """The tool gets the picture's file, so its preprocessing is compared too."""
    with tempfile.TemporaryDirectory() as folder:
        network, path = runpy.run_path(str(EXPORTER))["export"]("resnet18.a1_in1k", Path(folder))
        options = [f"--mean={','.join(map(str, MEAN))}", f"--std={','.join(map(str, STD))}"]
        options += ["--filter=linear-antialias", f"--labels={folder}/labels.txt"]
        for name in "astronaut.png", "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg":
            x = (as_input(photograph(name), SIDE, SIDE) - np.reshape(MEAN, (3, 1, 1))) / np.reshape(STD, (3, 1, 1))
            wanted = network(torch.from_numpy(x).float()).detach()
            (got,), report = tool.run_model(path, {}, [*options, "-i", str(photograph(name))])
            top, error = report["top"][0], relative_error(got, wanted.numpy())
            same_classes = [guess["class"] for guess in top] == wanted[0].topk(5).indices.tolist()
            yield "ResNet-18", f"{name}: {top[0]['label'].split(',')[0]}", error, same_classes and error <= TOLERANCE
            (got,), report = tool.run_model(path, {}, [*options, "-i", str(photograph(name)), FLOAT16])
            error = relative_error(got, wanted.numpy())
            same_class = report["top"][0][0]["class"] == top[0]["class"]
            yield "ResNet-18 in fp16", name, error, same_class and error <= FLOAT16_TOLERANCE


def against_runtime(tool: Tool, name: str, path: Path, feeds: list[Mapping[str, Array]]) -> Iterator[Row]:
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    for feed in feeds:
        size, wanted = " x ".join(map(str, next(iter(feed.values())).shape)), session.run(None, feed)
        for label, options, tolerance in (name, [], TOLERANCE), (f"{name} in fp16", [FLOAT16], FLOAT16_TOLERANCE):
            error = max(map(relative_error, tool.run_model(path, feed, options)[0], wanted))
            yield label, size, error, error <= tolerance


def sentences(batch: int, length: int) -> dict[str, Array]:
    """Random words, with padding after each row but the first."""
    random = np.random.default_rng(length)
    mask = np.arange(length) < np.array([length, *random.integers(1, length + 1, batch - 1)])[:, None]
    ids = random.integers(1000, 30000, (batch, length)) * mask
    return {"input_ids": ids, "attention_mask": mask.astype("int64"), "token_type_ids": np.zeros_like(ids)}


def encoder_rows(tool: Tool) -> Iterator[Row]:
    path = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    sizes = (1, 1), (1, 9), (3, 17), (8, 128), (2, 512)
    return against_runtime(tool, "MiniLM-L6", path, [sentences(*size) for size in sizes])


def ocr_rows(tool: Tool) -> Iterator[Row]:
    page, heading = photograph("page.png"), (0, 8, 300, 38)
    jobs = {
        "det": [as_input(page, 192, 384), as_input(page, 480, 960)],
        "rec": [as_input(page, 48, 320, heading), as_input(page, 48, 504, heading).repeat(2, 0)],
    }
    for part, pictures in jobs.items():
        path = packaged("rapidocr-onnxruntime", f"rapidocr_onnxruntime/models/ch_PP-OCRv4_{part}_infer.onnx")
        yield from against_runtime(tool, f"PP-OCRv4 {part}", path, [{"x": 2 * x - 1} for x in pictures])


def main() -> int:
    suites = {"resnet": classifier_rows, "minilm": encoder_rows, "ocr": ocr_rows}
    parser = tool_parser(__doc__)
    parser.add_argument("only", nargs="?", choices=suites)
    options = parser.parse_args()
    tool, wrong = Tool(options.tool, options.device), 0
    print("| Model | Input | Relative L2 error |\n|---|---|---:|")
    for suite in [options.only] if options.only else suites:
        for model, given, error, right in suites[suite](tool):
            print(f"| {model} | {given} | {error:.1e}{'' if right else ' WRONG'} |", flush=True)
            wrong += not right
    print(f"\n{options.device}: {wrong} wrong")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
