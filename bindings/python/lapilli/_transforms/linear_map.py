"""A product or solve with a compressed matrix, which has a derivative in its vectors alone."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, cast
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from .._arrays import Array
from .._dtypes import complex_of, dtype_name, is_complex

if TYPE_CHECKING:
    from typing_extensions import Self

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
    # Whether `forward` needs an array library's arrays, and not a bare buffer: to hand them to the
    # caller's own code, or to take the real and imaginary parts for a real matrix.
    needs_library: bool = False

    def adjoint(self) -> "LinearMap":
        """Only for a map that is not its own transpose."""
        assert self.backward is not None
        return replace(self, forward=self.backward, backward=self.forward, shape=self.shape[::-1])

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

    def __matmul__(self, x: Array) -> Array:
        from . import torch_maps  # which imports this module

        return torch_maps.apply_compiled(self, x, False, None)


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Registered:
    """The base of a matrix that compiled code can find for as long as it lives.

    At `matrix @ tensor`, `torch.compile` does not call `__matmul__`, but puts both operands in its
    graph. It can do that with a frozen dataclass, by calling the class with the fields. Called so,
    this class gives the handle. (`__torch_function__` gets `tensor @ matrix` for either order.)
    """

    _handle: Handle = field(kw_only=True)

    def __new__(cls, *_: Any, _handle: Handle | None = None, **__: Any) -> "Self":
        return super().__new__(cls) if _handle is None else cast("Self", _handle)

    def _register(self, shape: tuple[int, int], dtype: str) -> None:
        _MATRICES[key := next(_KEYS)] = self
        object.__setattr__(self, "_handle", Handle(np.array([key]), shape, dtype))


def _find(key: int) -> Any:
    if (matrix := _MATRICES.get(key)) is None:
        raise ReferenceError("compiled code uses a matrix that has been deleted")
    return matrix


class _OwningKey(np.ndarray[Any, Any]):
    matrix: Any


def owning_key(key: int) -> NDArray[np.int64]:
    """A key that keeps its matrix alive. The handle's cannot, since no collector would find that
    cycle."""
    owner = np.array([key]).view(_OwningKey)
    owner.matrix = _find(key)
    return owner


def apply_registered(key: int, x: Array, adjoint: bool, solving: Solving | None) -> Array:
    """The product or solve with a vector that is not tracked."""
    linear: LinearMap = _find(key)._linear_map(solving)
    return linear.apply_adjoint(lambda map, v: map.forward(v), x) if adjoint else linear.forward(x)
