"""A product or solve with a compressed matrix, which has a derivative in its vectors alone."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from .._arrays import Array
from .._dtypes import complex_of, dtype_name, is_complex

# A library's way to apply a map to a tracked array.
Apply: TypeAlias = Callable[["LinearMap", Array], Array]


class Solving(NamedTuple):
    """The options of a solve."""

    method: Any
    tol: Any
    preconditioner: Any
    maxiter: Any
    restart: Any
    callback: Any = None

    def is_plain(self) -> bool:
        """Whether they are all numbers and names."""
        by_name = self.preconditioner is None or isinstance(self.preconditioner, str)
        return by_name and self.callback is None


@dataclass(frozen=True, eq=False)
class LinearMap:
    """Its functions take a vector, or a matrix of them, that is not tracked."""

    forward: Callable[[Array], Array]
    # The adjoint, or None if the map is its own transpose.
    backward: Callable[[Array], Array] | None
    shape: tuple[int, int]
    dtype: str
    # Whether the vectors reach the caller's own code, which needs an array library's arrays.
    shows_vectors: bool = False

    def adjoint(self) -> "LinearMap":
        backward = self.backward or (lambda x: self.forward(x.conj()).conj())
        return replace(self, forward=backward, backward=self.forward, shape=self.shape[::-1])

    def apply_adjoint(self, apply: Apply, x: Array) -> Array:
        return apply(self, x.conj()).conj() if self.backward is None else apply(self.adjoint(), x)

    def dtype_for(self, x: Array) -> str:
        return complex_of(self.dtype) if is_complex(dtype_name(x.dtype)) else self.dtype

    def over_last_axis(self, apply: Apply, x: Array) -> Array:
        """vmap's axis, which is the last, joins the columns."""
        return apply(self, x.reshape(len(x), -1)).reshape(self.shape[0], *x.shape[1:])


_MATRICES: WeakValueDictionary[int, Any] = WeakValueDictionary()
_KEYS = itertools.count()


class Handle(NamedTuple):
    """All that compiled code knows of a BlockMatrix."""

    # PyTorch takes an array as an input of its graph, where it would compile anew for each number.
    key: NDArray[np.int64]
    shape: tuple[int, int]
    dtype: str


def register_matrix(matrix: Any) -> Handle:
    """The key finds the matrix for as long as that lives."""
    _MATRICES[key := next(_KEYS)] = matrix
    return Handle(np.array([key]), matrix.shape, matrix.dtype.name)


def registered_map(key: int, adjoint: bool, solving: Solving | None) -> LinearMap:
    if (matrix := _MATRICES.get(key)) is None:
        raise ReferenceError("compiled code uses a matrix that has been deleted")
    linear: LinearMap = matrix._linear_map(solving)
    return linear.adjoint() if adjoint else linear
