"""Models, with their inputs and outputs by name."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from dlprim import _core
from dlprim._core import Device, InvalidArgumentError, Tensor
from dlprim._types import Array, DeviceLike, Input

ONNX_TYPE_NAMES = {"float32": "float", "float64": "double"}
UNTYPED_VALUES = (list, tuple, int, float, str, type(None))


@dataclass(frozen=True)
class Port:
    """An input or output as the file declares it. A size that may vary is its name, or else None."""

    name: str
    shape: list[int | str | None] | None
    dtype: str | None

    @property
    def type(self) -> str | None:
        """In ONNX Runtime's spelling, such as "tensor(float)"."""
        return self.dtype and f"tensor({ONNX_TYPE_NAMES.get(self.dtype, self.dtype)})"


def require_list(names: object, side: str) -> None:
    if isinstance(names, str) or not isinstance(names, Collection):
        raise TypeError(f"expected a list of {side} names, not {names!r}")


def typed(value: Any, name: str, dtype: str | None) -> Array:
    """A list or a number, in the input's type."""
    if value is None or isinstance(value, str):
        raise TypeError(f"input {name!r} must be an array of real numbers, not a {type(value).__name__}")
    try:
        array = np.asarray(value, dtype)
    except ValueError as error:
        raise InvalidArgumentError(f"input {name!r} is not an array of {dtype}: {error}") from None
    if array.dtype.kind != "f" and not np.array_equal(array, value):
        raise InvalidArgumentError(f"input {name!r} has values that {dtype} cannot hold")
    return array


def check_names(names: Collection[str], side: str, known: Mapping[str, object]) -> None:
    require_list(names, side)
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"an {side}'s name is a string, not {name!r}")
        if name not in known:
            listed = ", ".join(map(repr, known)) or "none"
            raise InvalidArgumentError(f"the model has no {side} named {name!r}; it has {listed}")


def require_integers(**arguments: object) -> None:
    for name, value in arguments.items():
        if not hasattr(value, "__index__"):
            raise TypeError(f"{name} must be an integer, not {value!r}")


def choose_device(device: DeviceLike, threads: int) -> Device:
    """Tensors pass freely between contexts on the processor, so there a session need not wait for any other."""
    if isinstance(device, Device):
        if threads:
            raise InvalidArgumentError("a Device has its own number of threads, so give `threads` to that")
        return device
    shared = _core.shared_device(device)
    return shared if shared.info.backend == "opencl" else Device(shared.id, threads=threads)


class Session:
    """An ONNX model on a device, loaded from a path or from the file's bytes.

    `device` is a Device or a name such as "cpu" or "opencl". By default it is the best GPU, or else "cpu".
    `overridden_weights` names weights that the file also lists as inputs, and that every run will give.
    `max_memory` is the most bytes that a run may take the device to.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | bytes | bytearray | memoryview,
        device: DeviceLike = None,
        *,
        precision: Literal["fp32", "fp16"] = "fp32",
        threads: int = 0,
        overridden_weights: Sequence[str] = (),
        seed: int = 0,
        compiles_each_size: bool = False,
        max_memory: int = 0,
    ) -> None:
        source = (None, model) if isinstance(model, bytes | bytearray | memoryview) else (os.fspath(model), b"")
        require_list(overridden_weights, "weight")
        require_integers(threads=threads, seed=seed, max_memory=max_memory)
        weights = tuple(str.encode(name, errors="surrogateescape") for name in overridden_weights)
        options = (precision, weights, seed, compiles_each_size)
        self._adopt(_core.load(choose_device(device, threads), *source, *options), max_memory)

    def _adopt(self, session: _core.Session, max_memory: int) -> None:
        session.set_budget(max_memory)
        inputs, outputs = session.ports()
        self._session = session
        self._max_memory = max_memory
        self._input_types = {name: dtype for name, _, dtype in inputs}
        self._output_names = [name for name, _, _ in outputs]
        self._output_places = {name: place for place, name in enumerate(self._output_names)}

    @property
    def device(self) -> Device:
        return self._session.device

    def get_inputs(self) -> list[Port]:
        return [Port(*port) for port in self._session.ports()[0]]

    def get_outputs(self) -> list[Port]:
        return [Port(*port) for port in self._session.ports()[1]]

    def run(self, output_names: Sequence[str] | None, input_feed: Mapping[str, Input]) -> list[Array]:
        """The named outputs as NumPy arrays, or with None all of them, in the model's order."""
        if output_names:
            return [tensor.numpy() for tensor in self.run_on_device(output_names, input_feed)]
        return self._session.run(self._in_order(input_feed), (), True)

    def run_on_device(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Input],
        *,
        carry: Mapping[str, str] | None = None,
    ) -> list[Tensor]:
        """As run(), but the outputs stay on the device, for later calls.

        `carry` maps an input to the output that is its next value, such as a decoder's cache. Where the input is an
        earlier result, the model may then extend or overwrite its memory, and not copy it.
        """
        inputs = self._in_order(input_feed)
        check_names(output_names or (), "output", self._output_places)
        carried: tuple[object, ...] = ()
        if carry:
            check_names(carry, "input", self._input_types)
            check_names(carry.values(), "output", self._output_places)
            earlier = {output: input_feed[name] for name, output in carry.items()}
            carried = tuple(map(earlier.get, self._output_names))
        outputs = self._session.run(inputs, carried, False)
        return [outputs[self._output_places[name]] for name in output_names] if output_names else outputs

    def clone(self, *, threads: int = 0) -> Self:
        """A session that shares these weights and has a Device of its own, so another thread can run it meanwhile."""
        twin = object.__new__(type(self))
        twin._adopt(self._session.clone(threads), self._max_memory)
        return twin

    def cancel(self) -> None:
        """From another thread, makes the run in progress raise CancelledError."""
        self._session.cancel()

    def _in_order(self, feed: Mapping[str, Any]) -> tuple[Input, ...]:
        if not hasattr(feed, "keys"):
            raise TypeError(f"input_feed must map names to arrays, and not be a {type(feed).__name__}")
        if feed.keys() != self._input_types.keys():
            check_names(feed, "input", self._input_types)
            missing = ", ".join(repr(name) for name in self._input_types if name not in feed)
            raise InvalidArgumentError(f"no array is given for input {missing}")
        return tuple(
            [
                typed(feed[name], name, dtype) if type(feed[name]) in UNTYPED_VALUES else feed[name]
                for name, dtype in self._input_types.items()
            ]
        )

    def __repr__(self) -> str:
        return f"<dlprim.Session {list(self._input_types)} -> {self._output_names} on {self.device.id}>"
