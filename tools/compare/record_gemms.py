"""Write tests/cases/conv.txt and matmul.txt. Needs NumPy, PyTorch, onnx and ONNX Runtime.

Operands hold eighths from a seeded generator, so every sum is exact and a checksum can stand for a result.
"""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from torch.nn import functional

INPUT, WEIGHTS, BIAS, RESIDUAL = 0, 1, 3, 4  # the seeds, as in tests/support/gemms.h
Fields = dict[str, Any]


def operand(seed: int, shape: Sequence[int]) -> torch.Tensor:
    values = []
    for _ in range(int(np.prod(shape))):
        seed = (seed * 1664525 + 1013904223) % 2**32
        values.append(((seed >> 16) % 17 - 8) / 8)
    return torch.tensor(values, dtype=torch.float32).reshape(tuple(shape))


def line(fields: Fields, result: torch.Tensor) -> str:
    flat = result.double().flatten()
    checksum = int((256 * flat * (torch.arange(len(flat)) % 251 + 1)).sum())
    fields = {**fields, "shape": list(result.shape), "checksum": checksum}
    lists = {key: np.atleast_1d(value) for key, value in fields.items()}
    return " ".join(f"{key}={','.join(str(int(v)) for v in value)}" for key, value in lists.items() if len(value))


def draw_conv(rng: random.Random) -> Fields:
    rank = rng.choice([1, 2, 2, 2, 3])
    groups = rng.choice([1, 1, 1, 2, 3, 9])
    inputs = 1 if groups == 9 else rng.choice([1, 3, 4, 17])
    outputs = rng.choice([1, 1, 2]) if groups == 9 else rng.choice([1, 5, 16, 18])
    transposed = rng.random() < 0.45
    kernel = [rng.choice([1, 2, 3, 3, 4, 5]) for _ in range(rank)]
    dilations = [rng.choice([1, 1, 1, 2, 3]) for _ in range(rank)]
    sizes = [(k - 1) * d + rng.randint(2, 12 // rank) for k, d in zip(kernel, dilations, strict=True)]
    channels = [groups * inputs, outputs] if transposed else [groups * outputs, inputs]
    return {
        "input": [rng.choice([1, 1, 2]), groups * inputs, *sizes],
        "weights": channels + kernel,
        "bias": groups * outputs,
        "groups": groups,
        "transposed": transposed,
        "strides": [rng.choice([1, 1, 2, 2, 3, 4]) for _ in range(rank)],
        "dilations": dilations,
    }


def conv_by_pytorch(rng: random.Random) -> str:
    case = draw_conv(rng)
    rank = len(case["strides"])
    x, w = operand(INPUT, case["input"]), operand(WEIGHTS, case["weights"])
    bias = operand(BIAS, [case["bias"]])
    options = {"stride": case["strides"], "dilation": case["dilations"], "groups": case["groups"]}
    limits = [k // 2 + (not case["transposed"]) for k in w.shape[2:]]
    case["pad_before"], case["pad_after"] = ([rng.randint(0, limit) for limit in limits] for _ in range(2))
    pads = [case[side][axis] for axis in reversed(range(rank)) for side in ("pad_before", "pad_after")]
    if not case["transposed"]:
        return line(case, getattr(functional, f"conv{rank}d")(functional.pad(x, pads), w, bias, **options))
    case["output_padding"] = [rng.randrange(stride) for stride in case["strides"]]
    convolve = getattr(functional, f"conv_transpose{rank}d")
    whole = convolve(x, w, bias, output_padding=case["output_padding"], **options)
    return line(case, functional.pad(whole, [-pad for pad in pads]))


def conv_by_onnx_runtime(rng: random.Random) -> str:
    case = draw_conv(rng)
    kernel = case["weights"][2:]
    case["dilations"] = [1] * len(kernel)
    case["strides"] = [min(stride, k) for stride, k in zip(case["strides"], kernel, strict=True)]
    case["padding"] = rng.choice([0, 1, 2] if case["transposed"] else [1, 2])
    options: Fields = {"strides": case["strides"], "group": case["groups"]}
    options["auto_pad"] = ["NOTSET", "SAME_UPPER", "SAME_LOWER"][case["padding"]]
    if case["transposed"] and (case["padding"] == 0 or rng.random() < 0.5):
        axes = zip(case["input"][2:], case["strides"], kernel, strict=True)
        case["output_size"] = options["output_shape"] = [(n - 1) * s + k - rng.randrange(k) for n, s, k in axes]
    arrays = {"x": operand(INPUT, case["input"]), "w": operand(WEIGHTS, case["weights"])}
    arrays["b"] = operand(BIAS, [case["bias"]])
    node = onnx.helper.make_node("ConvTranspose" if case["transposed"] else "Conv", list(arrays), ["y"], **options)
    values = [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in [*arrays, "y"]]
    graph = onnx.helper.make_graph([node], "conv", values[:-1], values[-1:])
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=8)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return line(case, torch.from_numpy(session.run(None, {k: v.numpy() for k, v in arrays.items()})[0]))


def matmul_by_pytorch(rng: random.Random) -> str:
    m, k, n = (rng.choice([1, 2, 5, 7, 16, 17, 33, 65]) for _ in range(3))
    batch = [rng.randint(1, 3) for _ in range(rng.choice([0, 0, 1, 2, 3]))]
    case: Fields = {"transpose_a": rng.random() < 0.3, "transpose_b": rng.random() < 0.4}
    factors = []
    for name, seed, matrix in (("a", INPUT, [m, k]), ("b", WEIGHTS, [k, n])):
        transposed = case[f"transpose_{name}"]
        leading = [rng.choice([size, size, 1]) for size in batch[rng.choice([0, 0, 1, 3]) :]]
        case[name] = [k] if rng.random() < 0.15 else leading + (matrix[::-1] if transposed else matrix)
        factor = operand(seed, case[name])
        factors.append(factor.mT if transposed and factor.dim() > 1 else factor)
    result = torch.matmul(*factors)
    if result.dim() == 2 and factors[0].dim() == factors[1].dim() == 2:
        case["c"] = rng.choice([[m, n], [n], [m, 1], [1]])
        case["quarters"] = alpha, beta = rng.choice([4, 1, -2, 0]), rng.choice([4, 2, -6])
        result = torch.addmm(operand(RESIDUAL, case["c"]), *factors, alpha=alpha / 4, beta=beta / 4)
    return line(case, result)


def main() -> None:
    rng = random.Random(1)
    pytorch = f"# Recorded from PyTorch {torch.__version__} by tools/compare/record_gemms.py"
    runtime = f"# Recorded from ONNX Runtime {onnxruntime.__version__} by tools/compare/record_gemms.py"
    conv = [pytorch, *(conv_by_pytorch(rng) for _ in range(90))]
    conv += [runtime, *(conv_by_onnx_runtime(rng) for _ in range(30))]
    matmul = [pytorch, *(matmul_by_pytorch(rng) for _ in range(80))]
    for name, lines in (("conv.txt", conv), ("matmul.txt", matmul)):
        (Path(__file__).parents[2] / "tests" / "cases" / name).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
