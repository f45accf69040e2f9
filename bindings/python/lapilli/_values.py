"""Checks of the arguments that are not worked on as arrays."""

import os
from collections.abc import Callable
from numbers import Complex
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, argument_for, refuse_derivatives

Progress: TypeAlias = Callable[[float], object]
FilePath: TypeAlias = str | bytes | os.PathLike[str]


def on_host(array: Array) -> NDArray[Any]:
    """A small array of any library and device, as NumPy's."""
    argument = argument_for(array)
    if argument.gpu is None:
        return np.asarray(argument.array)
    return np.array(argument.array.tolist(), argument.dtype).reshape(tuple(argument.array.shape))


def number_of(value: Any, name: str) -> complex:
    """It may be an array without axes, as a fitted parameter is."""
    refuse_derivatives(value, name)
    number = value.item() if getattr(value, "ndim", None) == 0 else value
    if not isinstance(number, Complex):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return complex(number)


def real_of(value: Any, name: str) -> float:
    if (number := number_of(value, name)).imag != 0:
        raise TypeError(f"{name} must be real, not {value!r}")
    return number.real


def optional_float(value: Any, name: str) -> float | None:
    """None, or anything that `float` takes."""
    if value is None:
        return None
    refuse_derivatives(value, name)
    return float(value)


def floats_of(value: Array, name: str) -> NDArray[np.float64]:
    """A number, or a small array of any library and device."""
    refuse_derivatives(value, name)
    if not hasattr(value, "tolist"):
        return np.asarray(value, np.float64)
    # Unlike np.asarray, tolist reads an array on a GPU. It drops the axes after an empty one.
    return np.asarray(value.tolist(), np.float64).reshape(getattr(value, "shape", -1))


def require_progress(progress: Progress | None) -> None:
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be a function, not {progress!r}")


def checked_path(path: FilePath) -> str:
    # A name that cannot be encoded must fail here, where the other ranks learn of it.
    name = os.fsdecode(os.fsencode(path))
    if "\0" in name:
        raise ValueError("the path has a null character")
    return name
