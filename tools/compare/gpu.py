#!/usr/bin/env python3
"""Races dlprim beside PyTorch on the same GPU, and checks every result against PyTorch's in float32.

Prints a Markdown table of median milliseconds for each part. Both sides are timed by the host's clock, from enqueue
to completion, with the data already on the device. TF32 is off. A job that fails does not stop the others.
"""

import argparse
import json
import multiprocessing
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from harness import CORES, Array, Tool, tool_parser

# isort: split
import torch
from architectures import ARCHITECTURES, Wired
from networks import export, sample_pictures, save_onnx
from torch import nn
from torch.nn.functional import interpolate

Tensor = Any
TOLERANCES = {"fp32": 1e-4, "fp16": 1e-2}
TYPES = {"fp32": torch.float32, "fp16": torch.float16}
WARM_UP_SECONDS = 0.02  # as long as the tool's

# Rows, depth and columns.
PRODUCTS = [(4096, 4096, 4096), (1024, 1024, 1024), (6304, 768, 3072), (197, 768, 768), (1, 4096, 4096)]
# The map's side, inputs, outputs, the kernel's side, stride and groups.
CONVOLUTIONS = [
    (224, 3, 64, 7, 2, 1),
    (56, 64, 64, 3, 1, 1),
    (56, 64, 256, 1, 1, 1),
    (56, 128, 128, 3, 2, 1),
    (14, 256, 256, 3, 1, 1),
    (7, 2048, 512, 1, 1, 1),
    (56, 144, 144, 3, 1, 144),
]


@dataclass
class Result:
    ours: float
    peers: dict[str, float]
    error: float
    tolerance: float
    report: dict[str, Any] = field(repr=False)


@dataclass
class Table:
    title: str
    peers: Sequence[str]
    jobs: dict[str, Callable[[], Result]]


@dataclass
class Arena:
    tool: Tool
    options: argparse.Namespace
    folder: Path

    @property
    def is_cuda(self) -> bool:
        return bool(self.options.peer.startswith("cuda"))

    @property
    def batches(self) -> tuple[int, int]:
        return 1, 2 if self.options.rehearse else 32

    def median_ms(self, job: Callable[[], object]) -> float:
        def once() -> float:
            start = time.perf_counter()
            job()
            if self.is_cuda:
                torch.cuda.synchronize()
            return time.perf_counter() - start

        once()  # the first run chooses cuDNN's algorithms
        warm = 0.0
        while warm < WARM_UP_SECONDS:
            warm += once()
        return 1e3 * statistics.median(once() for _ in range(self.options.repeat))

    def graph_ms(self, job: Callable[[], object]) -> float:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            job()
        return self.median_ms(graph.replay)

    def error(self, got: Sequence[Array], wanted: Sequence[Tensor]) -> float:
        """The largest relative L2 distance."""
        if [each.shape for each in got] != [each.shape for each in wanted]:
            return float("inf")
        pairs = [(torch.from_numpy(a).to(b.device).float(), b.float()) for a, b in zip(got, wanted, strict=True)]
        return float(torch.stack([(a - b).norm() / b.norm() for a, b in pairs]).max())

    def move(self, dtype: Any, shape: Sequence[int], command: str, job: Callable[..., Any], read: float = 1) -> Result:
        """`read` is the share of the input's cache lines that the job must touch."""
        shape = (1 if self.options.rehearse else shape[0], *shape[1:])
        x = torch.randint(256, shape, dtype=torch.uint8, device=self.options.peer).to(dtype)
        wanted = pieces if isinstance(pieces := job(x), list) else [pieces]
        moved = read * x.nbytes + sum(each.nbytes for each in wanted)
        source = torch.rand(int(moved) // 8, device=x.device)
        peers = {"PyTorch": self.median_ms(partial(job, x))}
        peers["Copy"] = self.median_ms(partial(torch.empty_like(source).copy_, source))
        verb, *options = command.split()
        got, report = self.tool.run_pieces(verb, x.cpu().numpy(), [*options, f"--repeat={self.options.repeat}"])
        return Result(report["median_ms"], peers, self.error(got, wanted), 1e-5 * ("linear" in command), report)

    def run_model(
        self, path: Path, model: Any, inputs: Sequence[Tensor], precision: str, graphs: bool = False, nhwc: bool = False
    ) -> Result:
        """PyTorch counts with the faster of its two layouts. With `nhwc`, the file's ports are channels last."""
        on_device = [each.to(self.options.peer, torch.float32) for each in inputs]
        model = deepcopy(model).to(self.options.peer)
        with torch.backends.cudnn.flags(enabled=True, benchmark=False, allow_tf32=False):
            wanted = model(*on_device)
        model, peers = model.to(TYPES[precision]), dict[str, float]()
        for layout in (torch.contiguous_format, torch.channels_last)[: 1 + (inputs[0].ndim == 4)]:
            laid_out = [each.to(TYPES[precision], memory_format=layout) for each in on_device]
            job = partial(model.to(memory_format=layout), *laid_out)
            times = {"PyTorch": self.median_ms(job)} | ({"CUDA graph": self.graph_ms(job)} if graphs else {})
            peers = {name: min(ms, peers.get(name, ms)) for name, ms in times.items()}
        if nhwc:
            inputs, wanted = [inputs[0].permute(0, 2, 3, 1).contiguous()], wanted.permute(0, 2, 3, 1)
        arrays = {name: each.numpy() for name, each in zip("xw", inputs, strict=False)}
        options = [f"--precision={precision}", f"--repeat={self.options.repeat}", "--profile"]
        got, report = self.tool.run_model(path, arrays, options)
        return Result(report["median_ms"], peers, self.error(got, [wanted]), TOLERANCES[precision], report)

    def multiply(self, rows: int, depth: int, columns: int, precision: str) -> Result:
        shrink = 8 if self.options.rehearse else 1
        shapes = (-(-rows // shrink), depth // shrink), (depth // shrink, columns // shrink)
        inputs = tuple(torch.randn(shape).to(TYPES[precision]) for shape in shapes)
        save_onnx(Product(), tuple(each.to(self.options.peer) for each in inputs), self.folder / "layer.onnx")
        return self.run_model(self.folder / "layer.onnx", Product(), inputs, precision)

    def convolve(self, batch: int, layer: Sequence[int], precision: str) -> Result:
        """dlprim gets the layer channels last, as it would be inside a network."""
        side, inputs, outputs, size, stride, groups = layer
        model = nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups), nn.ReLU(inplace=True))
        x = torch.randn(batch, inputs, side, side)
        wrapped = Wired(lambda x, inner: inner(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1), model)
        save_onnx(wrapped, (x.permute(0, 2, 3, 1),), self.folder / "layer.onnx")
        return self.run_model(self.folder / "layer.onnx", model, [x], precision, nhwc=True)

    def infer(self, name: str, batch: int, precision: str) -> Result:
        build, side = ARCHITECTURES[name]
        model = build().eval()
        model.load_state_dict(torch.load(self.folder / name / "weights.pt"))
        inputs = [sample_pictures(batch, side)]
        return self.run_model(self.folder / name / "model.onnx", model, inputs, precision, self.is_cuda and batch == 1)


class Product(nn.Module):  # type: ignore[misc]
    def forward(self, x: Tensor, w: Tensor) -> Tensor:
        return x @ w


def movement(arena: Arena) -> Iterator[Table]:
    def view(index: str, dtype: Any, shape: Sequence[int], read: float = 1) -> Callable[[], Result]:
        slices = tuple(slice(*(int(n) if n else None for n in axis.split(":"))) for axis in index.split(","))
        return partial(arena.move, dtype, shape, f"slice --index={index}", lambda x: x[slices].contiguous(), read)

    def flip(axis: int) -> Callable[[], Result]:
        return partial(arena.move, torch.uint8, frames, f"slice --index={':,' * axis}::-1", lambda x: x.flip(axis))

    def resize(dtype: Any, shape: Sequence[int], size: tuple[int, int], mode: str, read: float = 1) -> Any:
        def job(x: Tensor) -> Tensor:
            modes = {"nearest": "nearest", "linear": "bilinear"}
            planes = interpolate(x if is_planar else x.permute(0, 3, 1, 2), size, mode=modes[mode])
            return planes if is_planar else planes.permute(0, 2, 3, 1)

        is_planar = shape[2] == shape[3]
        command = f"resize --size={size[0]}x{size[1]} --match=pytorch --mode={mode}"
        return partial(arena.move, dtype, shape, f"{command} --layout={'nchw' if is_planar else 'nhwc'}", job, read)

    def overlapping(x: Tensor) -> list[Tensor]:
        return [x[:, :, max(0, top - 2) : top + 66].contiguous() for top in range(0, 256, 64)]

    def heads(x: Tensor) -> list[Tensor]:
        return [each.contiguous() for each in x.split([4, 1, 80], 2)]

    f32, u8, frames = torch.float32, torch.uint8, (8, 2160, 3840, 3)
    halo = "split --axis=2 --ratio=1,1,1,1 --extend-top=0,2,2,2 --extend-bottom=2,2,2,0"
    jobs = {
        "Crop of feature maps, float32": view(":,:,8:504,8:504", f32, (4, 64, 512, 512), 496 / 512),
        "Crop of 4K frames at an odd offset": view(":,77:2077,301:3802", u8, frames, 2000 * 3501 / 2160 / 3840),
        "Every second pixel, float32": view(":,:,::2,::2", f32, (64, 3, 640, 640), 1 / 2),
        "Half the channels, float16": view(":,:,:,58:", torch.float16, (96, 112, 112, 116), 22 / 29),
        "RGBA to RGB at 4K": view(":,:,:,:3", u8, (8, 2160, 3840, 4)),
        "BGR to RGB at 4K": flip(3),
        "Mirror of 4K frames": flip(2),
        "Split of rows with overlap, float32": partial(arena.move, f32, (16, 64, 256, 256), halo, overlapping),
        "Split of a detector's head": partial(arena.move, f32, (32, 25200, 85), "split --axis=2 --ratio=4,1,80", heads),
        "Nearest x2, NCHW float32": resize(f32, (12, 256, 80, 80), (160, 160), "nearest"),
        "Nearest x2, NHWC float32": resize(f32, (12, 80, 80, 256), (160, 160), "nearest"),
        "Nearest, RGB 1080p to 4K": resize(u8, (12, 1080, 1920, 3), (2160, 3840), "nearest"),
        "Nearest, RGB 720p to 1001x1777": resize(u8, (40, 720, 1280, 3), (1001, 1777), "nearest"),
        "Nearest, 65 to 513, NCHW float32": resize(f32, (16, 21, 65, 65), (513, 513), "nearest"),
        "Linear x2, NCHW float32": resize(f32, (12, 256, 80, 80), (160, 160), "linear"),
        "Linear x2, NHWC float32": resize(f32, (12, 80, 80, 256), (160, 160), "linear"),
        "Linear, RGB 1080p to 720p, float32": resize(f32, (12, 1080, 1920, 3), (720, 1280), "linear"),
    }
    yield Table("Movement", ["PyTorch", "Copy"], jobs)


def gemm(arena: Arena) -> Iterator[Table]:
    for precision in arena.options.precision:
        jobs = {"x".join(map(str, sizes)): partial(arena.multiply, *sizes, precision) for sizes in PRODUCTS}
        yield Table(f"Matrix products, {precision}", ["PyTorch"], dict(jobs))


def conv(arena: Arena) -> Iterator[Table]:
    def name(side: int, inputs: int, outputs: int, size: int, stride: int, groups: int) -> str:
        return f"{size}x{size}/{stride}{', depthwise' * (groups > 1)}, {inputs} to {outputs} at {side}"

    for precision in arena.options.precision:
        for batch in arena.batches:
            jobs = {name(*layer): partial(arena.convolve, batch, layer, precision) for layer in CONVOLUTIONS}
            yield Table(f"Convolutions, {precision}, batch {batch}", ["PyTorch"], dict(jobs))


def export_with_weights(folder: Path, name: str) -> None:
    torch.set_num_threads(1)
    torch.save(export(name, folder / name).state_dict(), folder / name / "weights.pt")


def networks(arena: Arena) -> Iterator[Table]:
    names = [name for name in ARCHITECTURES if arena.options.match in name]
    with multiprocessing.get_context("spawn").Pool(min(CORES, len(ARCHITECTURES))) as pool:
        pool.map(partial(export_with_weights, arena.folder), names)
    for precision in arena.options.precision:
        for batch in arena.batches:
            peers = ["PyTorch", "CUDA graph"] if arena.is_cuda and batch == 1 else ["PyTorch"]
            jobs = {name: partial(arena.infer, name, batch, precision) for name in names}
            yield Table(f"Networks, {precision}, batch {batch}", peers, dict(jobs))


PARTS = {part.__name__: part for part in (movement, gemm, conv, networks)}


def print_table(table: Table, options: argparse.Namespace) -> int:
    """Returns how many jobs failed or were wrong."""
    columns = ["dlprim", *(cell for peer in table.peers for cell in (peer, "Speed-up")), "Error"]
    print(f"\n## {table.title}\n\n| Job | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}", flush=True)
    results, failures = [], 0
    for name, job in table.jobs.items():
        if options.match not in name:
            continue
        try:
            result = job()
        except (Exception, SystemExit) as error:
            failures += 1
            print(f"| {name} | FAILED: {' '.join(str(error).split())[:300]} |", flush=True)
            continue
        results.append(result)
        is_right = result.error <= result.tolerance
        failures += not is_right
        cells = "".join(f" {result.peers[peer]:.3f} | {result.peers[peer] / result.ours:.2f} |" for peer in table.peers)
        print(f"| {name} | {result.ours:.3f} |{cells} {'' if is_right else 'WRONG: '}{result.error:.0e} |", flush=True)
        with options.reports.open("a") as reports:
            print(json.dumps({"table": table.title, "job": name, **result.report}), file=reports)
    if results:
        means = (statistics.geometric_mean(each.peers[peer] / each.ours for each in results) for peer in table.peers)
        print(f"| Geometric mean | |{''.join(f' | {mean:.2f} |' for mean in means)} |", flush=True)
    return failures


def main() -> int:
    parser = tool_parser(__doc__)
    parser.set_defaults(device="opencl")
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--peer", default="cuda", help="PyTorch's device")
    parser.add_argument("--precision", nargs="+", choices=TYPES, default=list(TYPES))
    parser.add_argument("--match", default="", help="run only the jobs whose name has this text")
    parser.add_argument("--repeat", type=int, default=20)
    parser.add_argument("--rehearse", action="store_true", help="use small sizes, to try the script without a GPU")
    parser.add_argument("--reports", type=Path, default=Path("reports.jsonl"), help="gains each job's JSON and profile")
    options = parser.parse_args()
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)
    with tempfile.TemporaryDirectory() as folder:
        arena = Arena(Tool(options.tool, options.device), options, Path(folder))
        card = torch.cuda.get_device_name(options.peer) if arena.is_cuda else "the processor"
        print(f"PyTorch {torch.__version__} on {card}")
        if options.rehearse:
            print("This is a rehearsal. The jobs are smaller than their names say, so the times mean nothing.")
        tables = (table for part in options.parts for table in PARTS[part](arena))
        return int(sum(print_table(table, options) for table in tables) > 0)


if __name__ == "__main__":
    sys.exit(main())
