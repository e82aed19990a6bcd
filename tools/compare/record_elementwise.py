#!/usr/bin/env python3
"""Print tests/cases/elementwise.txt: small results of ONNX Runtime's elementwise, gather and scatter operators."""

from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import helper

Array = NDArray[Any]

INF, NAN = float("inf"), float("nan")
FLOATS = np.array([-7.25, -2.5, -0.5, -0.001, 0, 0.3, 0.5, 1.5, 2.5, 4.75], np.float32)
SPECIAL = np.array([-INF, -1, 0, 2, INF, NAN], np.float32)
DIVISORS = np.array([2, -2, 3, -0.25, 5, -1.5, 0.5, 4, -3, 1.25], np.float32)
WHOLES = np.array([7, -7, 7, -7, 0, 120, -128, 5])
WHOLE_DIVISORS = np.array([2, 2, -2, -2, 3, 7, 3, 5])


def show(array: Array) -> str:
    values = (f"{v:.9g}" if array.dtype.kind == "f" else str(int(v)) for v in array.ravel().tolist())
    return f"{array.dtype.name}({','.join(map(str, array.shape))})={','.join(values)}"


def record(call: str, operator: str, *inputs: Array, **attributes: Any) -> None:
    names = [f"x{i}" for i in range(len(inputs))]
    infos = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in zip(names, inputs, strict=True)
    ]
    node = helper.make_node(operator, names, ["y"], **attributes)
    graph = helper.make_graph([node], operator, infos, [helper.make_empty_tensor_value_info("y")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    print(call, *map(show, inputs), "->", show(session.run(None, dict(zip(names, inputs, strict=True)))[0]))


def unary() -> None:
    for name in (
        "Neg",
        "Abs",
        "Sign",
        "Sqrt",
        "Reciprocal",
        "Exp",
        "Log",
        "Sin",
        "Cos",
        "Erf",
        "Floor",
        "Ceil",
        "Round",
    ):
        record(name.lower(), name, FLOATS)
    for name in ("Sin", "Cos"):
        record(name.lower(), name, np.array([1e5, -3e7, 1e12, 1e22, -3e38], np.float32))
    for name in ("Neg", "Abs", "Sign"):
        record(name.lower(), name, WHOLES.astype(np.int32))
    record("is_nan", "IsNaN", SPECIAL)
    record("is_inf", "IsInf", SPECIAL)
    record("is_positive_inf", "IsInf", SPECIAL, detect_negative=0)
    record("is_negative_inf", "IsInf", SPECIAL, detect_positive=0)
    record("not", "Not", FLOATS > 0)


def activations() -> None:
    record("activate:1", "Relu", FLOATS)
    record("activate:1", "Relu", WHOLES.astype(np.int8))
    record("activate:3,0.25", "LeakyRelu", FLOATS, alpha=0.25)
    record("activate:4,2", "Elu", FLOATS, alpha=2.0)
    record("activate:5,2,3", "Selu", FLOATS, alpha=2.0, gamma=3.0)
    record("activate:7,0.25,0.625", "HardSigmoid", FLOATS, alpha=0.25, beta=0.625)
    for kind, name in {6: "Sigmoid", 9: "HardSwish", 10: "Tanh", 11: "Softplus", 12: "Mish", 13: "Gelu"}.items():
        record(f"activate:{kind}", name, FLOATS)
    record("activate:14", "Gelu", FLOATS, approximate="tanh")


def binary() -> None:
    for name in ("Add", "Sub", "Mul", "Div", "Min", "Max"):
        record(name.lower(), name, FLOATS.reshape(2, 5), DIVISORS[:5])
        record(name.lower(), name, WHOLES * (2**54 + 1), WHOLE_DIVISORS)
    record("add", "Add", FLOATS.astype(np.float16), DIVISORS.astype(np.float16))
    record("mul", "Mul", WHOLES.astype(np.uint8), WHOLE_DIVISORS.astype(np.uint8))
    record("prelu", "PRelu", FLOATS, DIVISORS)
    record("fmod", "Mod", FLOATS, DIVISORS, fmod=1)
    for dtype in (np.int8, np.uint8, np.int32, np.int64):
        record("div", "Div", WHOLES.astype(dtype), WHOLE_DIVISORS.astype(dtype))
        record("mod", "Mod", WHOLES.astype(dtype), WHOLE_DIVISORS.astype(dtype))
        record("fmod", "Mod", WHOLES.astype(dtype), WHOLE_DIVISORS.astype(dtype), fmod=1)
    for name in ("Min", "Max"):
        record(name.lower(), name, SPECIAL, SPECIAL[::-1].copy())
    record("pow", "Pow", FLOATS, DIVISORS)
    for base, exponent in ((np.float32, np.int64), (np.int64, np.float32), (np.int32, np.int32), (np.int64, np.int64)):
        record("pow", "Pow", np.array([1, 2, 3, -3, -1, 2], base), np.array([4, 5, 6, 3, -3, -1], exponent))
    record("pow", "Pow", np.array([2, 10, 16], np.int32), np.array([0.5, 1.5, 0.25], np.float32))
    tests = {
        "equal": "Equal",
        "less": "Less",
        "less_equal": "LessOrEqual",
        "greater": "Greater",
        "greater_equal": "GreaterOrEqual",
    }
    for call, name in tests.items():
        record(call, name, SPECIAL, np.array(2, np.float32))
        record(call, name, WHOLES + 2**60, WHOLE_DIVISORS + 2**60)
    for name in ("And", "Or", "Xor"):
        record(name.lower(), name, np.array([[False], [True]]), np.array([False, True]))
    record("select", "Where", np.array([[True], [False]]), WHOLES[:3], WHOLE_DIVISORS[:1])
    for low, high in ((-1, 2), (2, -1)):
        record("clip", "Clip", FLOATS, np.array(low, np.float32), np.array(high, np.float32))


def casts() -> None:
    def cast(array: Array, dtype: str) -> None:
        record("cast", "Cast", array, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    for dtype in ("float16", "float64", "int8", "int64", "bool"):
        cast(FLOATS, dtype)
    cast(np.array([2049, 2051, 65519, 65520, 6e-8, 2e-8, NAN], np.float32), "float16")
    cast(SPECIAL, "bool")
    for dtype in ("float32", "int8", "uint16", "int32", "uint64", "bool"):
        cast(np.array([0, -1, 300, 2**24 + 1, 2**32, 2**60 + 2**36 + 1]), dtype)


def indexing() -> None:
    data = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
    for axis in (0, 1, -1):
        record(f"gather:{axis}", "Gather", data, np.array([[1, -2], [0, -1]]), axis=axis)
        record(f"gather_elements:{axis}", "GatherElements", data, data[:, :2, :3] * 7 % 4 - 2, axis=axis)
    record("gather:1", "Gather", data, np.array(-1), axis=1)
    record("gather_nd:0", "GatherND", data, np.array([[[1, -1]], [[0, 1]]]))
    record("gather_nd:0", "GatherND", data, np.array([1, 2, -3]))
    record("gather_nd:1", "GatherND", data, np.array([[2, 3], [-3, 1]]), batch_dims=1)
    record("gather_nd:2", "GatherND", data, data[:, :, :1].astype(np.int64) % 3, batch_dims=2)
    record("scatter_nd:0", "ScatterND", data, np.array([[1, 0, 2], [0, -1, 3]]), np.array([-1, -2], np.int32))
    updates = np.array([[3, -1], [2, 9], [-4, 5]], np.float32)
    for number, name in enumerate(("add", "mul", "max", "min"), 1):
        record(
            f"scatter_nd:{number}",
            "ScatterND",
            FLOATS.reshape(5, 2),
            np.array([[4], [1], [-1]]),
            updates,
            reduction=name,
        )


def main() -> None:
    print(f"# Recorded from ONNX Runtime {onnxruntime.__version__} by tools/compare/record_elementwise.py")
    for family in (unary, activations, binary, casts, indexing):
        family()


if __name__ == "__main__":
    main()
