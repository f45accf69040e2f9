"""A product or solve with a compressed matrix, which has a derivative in its vectors alone."""

from collections.abc import Callable
from dataclasses import dataclass

from .._arrays import Array
from .._dtypes import complex_of, dtype_name, is_complex


@dataclass(frozen=True, eq=False)
class LinearMap:
    """Its functions take a vector, or a matrix of them, that is not tracked."""

    forward: Callable[[Array], Array]
    backward: Callable[[Array], Array]
    shape: tuple[int, int]
    dtype: str

    def adjoint(self) -> "LinearMap":
        return LinearMap(self.backward, self.forward, self.shape[::-1], self.dtype)

    def dtype_for(self, x: Array) -> str:
        return complex_of(self.dtype) if is_complex(dtype_name(x.dtype)) else self.dtype

    def over_last_axis(self, apply: Callable[["LinearMap", Array], Array], x: Array) -> Array:
        """vmap's axis, which is the last, joins the columns."""
        return apply(self, x.reshape(len(x), -1)).reshape(self.shape[0], *x.shape[1:])
