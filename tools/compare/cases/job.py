"""What a case is made of: operands drawn from a seed, a model, and the other ways to do the same job."""

import math
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import onnx
from harness import Array
from onnx import helper, numpy_helper

FLOAT32 = ("float32",)
LAYER_TYPES = ("float32", "float16")
FLOATS = (*LAYER_TYPES, "bfloat16", "float64")
BYTES = ("uint8", "int8")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
SIGNED = ("int8", "int16", "int32", "int64")
INTEGERS = (*SIGNED, *UNSIGNED)
NUMBERS = (*FLOATS, *INTEGERS)
BOOL = ("bool",)
TYPES = (*NUMBERS, *BOOL)

SIZES = ("tiny", "usual", "huge")
HUGE_FACTOR = 4
USUAL_OPSET = 21
NEWEST_OPSET = 26


@dataclass(frozen=True)
class Constant:
    """An operand that the model holds, and is not given on each run."""

    array: Array


@dataclass(frozen=True)
class Job:
    operands: Sequence[Array]  # of the call, the function and the verb
    model: Any = None
    feed: Mapping[str, Array] = field(default_factory=dict)
    flops: float = 0
    read_bytes: int | None = None  # if it need not read every operand whole
    is_checked: bool = True
    call: str = ""  # a public operator's, in C, as native.py's SOURCE takes it
    setup: str = ""
    function: Callable[..., Any] | None = None  # of the package, the first operand and the device
    verb: Sequence[str] = ()
    peers: Mapping[str, Callable[..., Any]] = field(default_factory=dict)  # by module: of it and the operands

    def but(self, **changes: Any) -> "Job":
        return replace(self, **changes)


class Draw:
    """Operands of one type and size. The sizes depend on the seed and the case's name alone."""

    def __init__(self, seed: int, name: str, dtype: str, size: str) -> None:
        seeds = np.random.SeedSequence([seed, zlib.crc32(name.encode())]).spawn(2)
        self.sizes, self.values = map(np.random.default_rng, seeds)
        self.dtype, self.size = np.dtype(dtype), size
        self.is_float = dtype in FLOATS

    def near(self, usual: int) -> int:
        """The length of an axis that stays the same in a huge job."""
        if self.size == "tiny":
            return int(self.sizes.integers(4, 9))
        return round(usual * float(self.sizes.uniform(0.8, 1.25)))

    def long(self, usual: int) -> int:
        return self.near(usual) * (HUGE_FACTOR if self.size == "huge" else 1)

    def tensor(self, *shape: int) -> Array:
        if self.is_float:
            return self.floats(*shape).astype(self.dtype)
        return self.below(2, *shape, dtype="bool") if self.dtype == bool else self.between(1, 100, *shape)

    def floats(self, *shape: int) -> Array:
        return self.values.standard_normal(shape, np.float32)

    def between(self, low: float, high: float, *shape: int) -> Array:
        return (low + (high - low) * self.values.random(shape, np.float32)).astype(self.dtype)

    def below(self, end: int, *shape: int, dtype: str = "int64") -> Array:
        return self.values.integers(0, end, shape).astype(dtype)

    def like(self, other: Array) -> Array:
        return self.tensor(*other.shape)

    def weights(self, *shape: int) -> Constant:
        return Constant((self.floats(*shape) / math.sqrt(math.prod(shape[1:]))).astype(self.dtype))

    def scalar(self, value: float) -> Constant:
        return Constant(np.array(value, self.dtype))

    def matrix(self) -> Array:
        return self.tensor(self.long(500), self.long(600))

    def map_shape(self, channels: int = 0) -> tuple[int, int, int, int]:
        """Feature maps with even sides."""
        return 1, channels or self.near(48), 2 * self.long(40), 2 * self.long(40)

    def maps(self, channels: int = 0) -> Array:
        return self.tensor(*self.map_shape(channels))

    def tokens(self, width: int = 512) -> Array:
        return self.tensor(1, self.long(256), 32 if self.size == "tiny" else width)

    def picture(self, channels: int = 3) -> Array:
        return self.between(0, 255, 1, 4 * self.long(135), 4 * self.long(240), channels)


@dataclass(frozen=True)
class Case:
    name: str
    types: Sequence[str]
    draw: Callable[[Draw], Job]


Cases = Iterator[Case]


def ints(*values: int) -> Constant:
    return Constant(np.array(values, np.int64))


def reals(*values: float) -> Constant:
    return Constant(np.array(values, np.float32))


def type_code(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def port(name: str, array: Array) -> Any:
    return helper.make_tensor_value_info(name, type_code(array.dtype), array.shape)


def graph(nodes: Sequence[Any], operands: Sequence[Array | Constant | None], opset: int = USUAL_OPSET) -> Job:
    """The nodes know the operands as x0, x1 and so on. The last node gives the outputs."""
    named = {f"x{i}": x for i, x in enumerate(operands) if x is not None}
    feed = {name: x for name, x in named.items() if not isinstance(x, Constant)}
    weights = [numpy_helper.from_array(x.array, name) for name, x in named.items() if isinstance(x, Constant)]
    outputs = [onnx.ValueInfoProto(name=name) for name in nodes[-1].output if name]
    whole = helper.make_graph(nodes, "case", [port(*item) for item in feed.items()], outputs, weights)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(whole, opset_imports=opsets, ir_version=10)
    return Job([x.array if isinstance(x, Constant) else x for x in named.values()], model, feed)


def node(op: str, *operands: Array | Constant | None, outputs: int = 1, version: int = 0, **attributes: Any) -> Job:
    """A model of one operator, in the usual opset or the first after it to have that."""
    domain, _, name = op.rpartition(".")
    newer = (opset for opset in range(USUAL_OPSET, NEWEST_OPSET + 1) if onnx.defs.has(name, opset))
    inputs = ["" if x is None else f"x{i}" for i, x in enumerate(operands)]
    only = helper.make_node(name, inputs, [f"y{i}" for i in range(outputs)], domain=domain, **attributes)
    return graph([only], operands, version or next(newer, USUAL_OPSET))


Recipe = Callable[..., Job]


def case(name: str, types: Sequence[str], recipe: Recipe, *arguments: Any, **options: Any) -> Case:
    """The recipe gets the draw, the name up to any slash, and the rest."""
    return Case(name, types, lambda d: recipe(d, name.partition("/")[0], *arguments, **options))


def each(names: str, types: Sequence[str], recipe: Recipe, *arguments: Any, **options: Any) -> Cases:
    return (case(name, types, recipe, *arguments, **options) for name in names.split())


def on_maps(d: Draw, op: str, *rest: Array | Constant | None, **attributes: Any) -> Job:
    return node(op, d.maps(), *rest, **attributes)


def on_matrix(d: Draw, op: str, *rest: Array | Constant | None, **attributes: Any) -> Job:
    return node(op, d.matrix(), *rest, **attributes)


def on_several(d: Draw, op: str, count: int = 2, **attributes: Any) -> Job:
    shape = d.map_shape()
    return node(op, *(d.tensor(*shape) for _ in range(count)), **attributes)
