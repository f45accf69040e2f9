"""The way from a routine's Python arguments to the extension module, and back."""

import operator
from collections.abc import Callable
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from . import _native
from ._arrays import (
    Argument,
    Array,
    NumPyArgument,
    TrackedError,
    argument_class,
    argument_for,
    require_gpu,
)
from ._context import current_session
from ._dtypes import PIVOTS, common_dtype
from ._transforms import TRANSFORMABLE, is_compiling, run_tracked

Results: TypeAlias = tuple[Any, ...]
Routine: TypeAlias = Callable[..., Results]

_dtype_of = operator.attrgetter("dtype")


def run(routine: Routine, arrays: tuple[Array, ...], overwrite: bool, *options: object) -> Results:
    """Call a routine of the extension on one or two arrays. `overwrite` concerns the first."""
    # For a small matrix `Arguments` would cost as much as the arithmetic, so most calls avoid it.
    kind: type = type(arrays[0])
    if kind is np.ndarray and type(arrays[-1]) is np.ndarray:
        if (call := _native.numpy_call(current_session(), arrays, bool(overwrite))) is not None:
            return routine(call, *options)
    elif is_compiling() and (results := _try_tracked(routine, arrays, options)) is not None:
        return results
    try:
        call = argument_class(kind).direct_call(current_session(), arrays, bool(overwrite))
        if call is None:
            arguments = Arguments(arrays)
    except TrackedError:
        if (results := _try_tracked(routine, arrays, options)) is None:
            raise
        return results
    return arguments.run(routine, overwrite, *options) if call is None else routine(call, *options)


def _try_tracked(
    routine: Routine, arrays: tuple[Array, ...], options: tuple[object, ...]
) -> Results | None:
    name = routine.__name__
    return run_tracked(name, arrays, options) if name in TRANSFORMABLE else None


def converted(array: Array) -> tuple[Array, tuple[int, ...], str]:
    """The array in its working type unless it is tracked, with its shape and type."""
    if not is_compiling():
        try:
            arguments = Arguments((array,))
            return arguments.first, tuple(arguments.operands[0].shape), arguments.dtype
        except TrackedError:
            if not hasattr(array, "shape"):
                raise
    return array, tuple(array.shape), str(array.dtype).removeprefix("torch.")


def plain_call(session: _native.Session) -> _native.Call:
    """A call that takes no arrays, and returns none."""
    return _native.Call(session, [], False, None, 0)


def wait_for(argument: Argument) -> None:
    """Finish the work pending on an array that is read outside a call's stream."""
    if argument.gpu is not None:
        require_gpu(argument.gpu)
        argument.wait()


def integer(value: SupportsIndex, name: str) -> int:
    """One that the extension can take."""
    if not isinstance(value, SupportsIndex):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if abs(number := operator.index(value)) >= 2**62:
        raise ValueError(f"{name} is out of range: {number}")
    return number


def scalar_if_numpy(result: Array) -> Array:
    """A NumPy array without axes becomes a scalar, as in `numpy.linalg`."""
    return result[()] if type(result) is np.ndarray and result.ndim == 0 else result


class Arguments:
    """The arrays of one call, converted to one type, each by its own library on its own device.

    The array at position `pivots` holds indices, and takes no part in choosing the type. A `dtype`
    that is given is used as it is.
    """

    __slots__ = ("_arguments", "_leader", "dtype", "operands")

    def __init__(
        self, arrays: tuple[Array, ...], pivots: int | None = None, dtype: str | None = None
    ) -> None:
        self._arguments = arguments = [*map(argument_for, arrays)]
        self._leader = leader = arguments[0] if len(arguments) == 1 else _leader_of(arguments)
        common = common_dtype(pivots, *map(_dtype_of, arguments))
        self.dtype = dtype = dtype or leader.nearest_dtype(common)
        self.operands: list[_native.Operand] = []
        for position, argument in enumerate(arguments):
            self.operands.append(argument.operand(PIVOTS if position == pivots else dtype))

    @property
    def first(self) -> Array:
        """The first array, after its conversion."""
        return self._arguments[0].array

    def run(self, routine: Routine, overwrite: bool, *options: object) -> Results:
        """Call the routine in this thread's context."""
        return tuple(map(self.adopt, routine(self.call(current_session(), overwrite), *options)))

    def call(self, session: _native.Session, overwrite: bool = False) -> _native.Call:
        """A call that starts after the work pending on the arrays, with results like the leader."""
        leader = self._leader
        for argument in self._arguments:
            if argument.gpu is not None:
                require_gpu(argument.gpu)
                if type(argument) is not type(leader) or argument.gpu != leader.gpu:
                    argument.wait()  # a context follows only one stream
        if overwrite := bool(overwrite):
            self._arguments[0].note_overwrite()
        return _native.Call(session, self.operands, overwrite, leader.allocator(), leader.stream())

    def adopt(self, result: object) -> Array:
        """A result of that call, in the leader's library."""
        return self._leader.adopt(result) if type(result) is _native.OwnedResult else result


def _leader_of(arguments: list[Argument]) -> Argument:
    """The argument whose library and device the results take."""
    for argument in arguments:
        if argument.gpu is not None:
            return argument
    for argument in arguments:
        if type(argument) is not NumPyArgument:
            return argument
    return arguments[0]
