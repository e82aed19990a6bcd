#!/usr/bin/env python3
"""Writes reductions.txt: what PyTorch (in float64) and ONNX Runtime give for reductions, normalisations and pooling.

The suites in tests/ops make the same calls by name, on the inputs that `tensor` defines.
"""

import math
from collections.abc import Iterator
from pathlib import Path

import onnxruntime
import torch
from onnx import TensorProto, helper
from torch.nn import functional


def tensor(*shape: int, number: int = 0) -> torch.Tensor:
    """Input `number` of a call. All but the first are positive, so that they can be variances."""
    i = torch.arange(math.prod(shape))
    return ((i * i * 7 + i * 31 + number * 17) % 251 - (125 if number == 0 else -32)).reshape(shape).double() / 64


def onnx_pool(operator: str, x: torch.Tensor, outputs: int = 1, **attributes: object) -> tuple[torch.Tensor, ...]:
    results = [
        helper.make_tensor_value_info(*pair, None) for pair in (("y", TensorProto.FLOAT), ("i", TensorProto.INT64))
    ]
    node = helper.make_node(operator, ["x"], ["y", "i"][:outputs], **attributes)
    source = helper.make_tensor_value_info("x", TensorProto.FLOAT, list(x.shape))
    graph = helper.make_graph([node], operator, [source], results[:outputs])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 22)], ir_version=10)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return tuple(torch.from_numpy(result) for result in session.run(None, {"x": x.float().numpy()}))


def cases() -> Iterator[tuple[str, torch.Tensor | tuple[torch.Tensor, ...]]]:
    x = tensor(2, 5, 19)
    yield "sum", x.sum((0, 2))
    yield "mean", x.mean((0, 2))
    yield "max", x.amax((0, 2))
    yield "min", x.amin((0, 2))
    yield "product", x.prod(2).prod(0)
    yield "L1", torch.linalg.vector_norm(x, 1, (0, 2))
    yield "L2", torch.linalg.vector_norm(x, 2, (0, 2))
    yield "sum of squares", x.square().sum((0, 2))
    yield "arg-min", x.argmin(2)
    yield "cumulative sum", tensor(2, 19).cumsum(1)
    yield "top-k", tuple(part[..., :3] for part in x.sort(dim=2, descending=True, stable=True))

    x = tensor(2, 2, 19)
    scale, bias = tensor(19, number=1), tensor(19, number=2)
    yield "softmax", x.softmax(2)
    yield "log-softmax", x.log_softmax(2)
    yield "layer", torch.native_layer_norm(x, [19], scale, bias, 1e-5)
    yield "RMS", functional.rms_norm(x, [19], scale, 0.01)
    x = tensor(2, 4, 9)
    scale, bias, mean, variance = (tensor(4, number=number) for number in range(1, 5))
    yield "group", functional.group_norm(x, 2, scale, bias)
    yield "instance", functional.instance_norm(x, weight=scale, bias=bias)
    yield "batch", functional.batch_norm(x, mean, variance, scale, bias)

    x = tensor(1, 2, 7, 8)
    yield "max pool", functional.max_pool2d(x, 3, 2, 1)
    yield "max pool, dilated", functional.max_pool2d(x, (2, 3), (2, 3), dilation=2, ceil_mode=True)
    yield "average pool", functional.avg_pool2d(x, 3, 2, 1, ceil_mode=True, count_include_pad=False)
    yield "average pool, counting padding", functional.avg_pool2d(x, 3, 2, 1, ceil_mode=True)
    yield "average pool, 1-D", functional.avg_pool1d(tensor(1, 2, 5), 2, 3, 1, ceil_mode=True)
    yield "average pool, 3-D", functional.avg_pool3d(tensor(1, 2, 4, 5, 6), (2, 3, 2), 2)
    yield "global average pool", functional.adaptive_avg_pool2d(x, 1)
    yield "same lower", onnx_pool("AveragePool", x, kernel_shape=[2, 3], strides=[2, 2], auto_pad="SAME_LOWER")
    for order, name in enumerate(("indices", "indices, column-major")):
        yield (
            name,
            onnx_pool("MaxPool", x, 2, kernel_shape=[3, 3], strides=[3, 3], pads=[0, 1, 2, 0], storage_order=order),
        )


def main() -> None:
    lines = [f"# By record_reductions.py, from PyTorch {torch.__version__} and ONNX Runtime {onnxruntime.__version__}."]
    for name, results in cases():
        for number, result in enumerate(results if isinstance(results, tuple) else (results,)):
            values = " ".join(f"{value:.8g}" for value in result.flatten().tolist())
            lines.append(f"{name}, output {number} ({','.join(map(str, result.shape))}): {values}")
    Path(__file__).with_name("reductions.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
