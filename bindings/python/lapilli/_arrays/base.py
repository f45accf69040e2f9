"""What a call needs from an array's library."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

from .._native import Call, Operand, OwnedResult, Session

# An array of NumPy, PyTorch, CuPy, JAX or another DLPack producer, or what `np.asarray` takes.
# Those libraries share no base class, and all but NumPy are optional.
Array: TypeAlias = Any

# From a shape and a dtype: a new array that has the buffer protocol, or one with its address.
Allocator: TypeAlias = Callable[[tuple[int, ...], str], object]


@cache
def require_gpu(ordinal: int) -> None:
    """Raise DeviceError for a card that Lapilli cannot see, whose memory it would take for RAM."""
    Session(f"cuda:{ordinal}", "", "")


class Argument(ABC):
    """One array of a call. The constructor raises TypeError for one that cannot be used."""

    __slots__ = ("array", "dtype", "gpu")

    array: Array
    dtype: str
    gpu: int | None

    @abstractmethod
    def __init__(self, array: Array) -> None: ...

    @staticmethod
    def direct_call(session: Session, arrays: tuple[Array, ...], overwrite: bool) -> Call | None:
        """What `Arguments.call` gives, but sooner, for one or two arrays on one device.

        The first is of this class's library. None leaves them to `Arguments`.
        """
        return None

    def operand(self, dtype: str, copy: bool = False) -> Operand:
        """The array in that type, copied only on demand or if it cannot be read where it lies."""
        operand = self._view() if dtype == self.dtype and not copy else None
        if operand is None:
            self.array, self.dtype = self._copy(dtype), dtype
            operand = self._view()
        if operand is None:
            raise TypeError(f"the array's library gives no aligned copy of it in {dtype}")
        return operand

    @abstractmethod
    def _view(self) -> Operand | None: ...

    @abstractmethod
    def _copy(self, dtype: str) -> Array: ...

    def note_overwrite(self) -> None:  # noqa: B027
        """Tell the library that the array may be about to change."""

    def stream(self) -> int:
        """The CUDA stream on which work on the array may be pending; 0 for the default."""
        return 0

    def wait(self) -> None:  # noqa: B027
        """Finish the work on `stream()`."""

    def nearest_dtype(self, dtype: str) -> str:
        """The nearest type in which this library can hold results."""
        return dtype

    def allocator(self) -> Allocator | None:
        """Makes results on this array's device. With None, Lapilli makes them for `adopt`."""
        return None

    def adopt(self, result: OwnedResult) -> Array:
        """The result as an array of this library, on this array's device."""
        raise NotImplementedError
