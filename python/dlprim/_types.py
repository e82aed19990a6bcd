"""Names for what the package takes and gives, for type checkers."""

from collections.abc import Callable, Sequence
from types import EllipsisType
from typing import Any, Concatenate, Literal, ParamSpec, Protocol, SupportsIndex, TypeAlias, cast, overload

from numpy.typing import ArrayLike, NDArray

from dlprim._core import Device, Tensor


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


Array: TypeAlias = NDArray[Any]
Input: TypeAlias = ArrayLike | SupportsDLPack
DeviceLike: TypeAlias = Device | str | None
IndexEntry: TypeAlias = SupportsIndex | slice | EllipsisType | None
Index: TypeAlias = IndexEntry | tuple[IndexEntry, ...] | str
Channels: TypeAlias = float | Sequence[float] | Array
Layout: TypeAlias = Literal["nhwc", "nchw"]
Pixels: TypeAlias = Literal["rgb", "bgr", "rgba", "bgra", "grey", "nv12", "nv21", "i420", "yuyv"]

Options = ParamSpec("Options")


# A Tensor is an Input too, so the overloads overlap, and the first wins.
class Operator(Protocol[Options]):
    @overload
    def __call__(self, array: Tensor, /, *args: Options.args, **kwargs: Options.kwargs) -> Tensor: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, array: Input, /, *args: Options.args, **kwargs: Options.kwargs) -> Array: ...


class Splitter(Protocol[Options]):
    @overload
    def __call__(self, array: Tensor, /, *args: Options.args, **kwargs: Options.kwargs) -> list[Tensor]: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, array: Input, /, *args: Options.args, **kwargs: Options.kwargs) -> list[Array]: ...


def operator(function: Callable[Concatenate[Input, Options], Any]) -> Operator[Options]:
    """Declares that a Tensor gives a Tensor, and anything else a NumPy array."""
    return cast("Operator[Options]", function)


def splitter(function: Callable[Concatenate[Input, Options], Any]) -> Splitter[Options]:
    """The same for a list of them."""
    return cast("Splitter[Options]", function)
