"""What the derivatives' formulas need from PyTorch or JAX."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from .._arrays import Array

Options: TypeAlias = tuple[Any, ...]
Results: TypeAlias = tuple[Any, ...]
Arrays: TypeAlias = Sequence[Array]

# An array, or a `transposition.Linear`. It has the arithmetic operators, `mT`, `conj()` and `real`.
Tangent: TypeAlias = Any
Tangents: TypeAlias = Sequence[Tangent]

LARGEST_DENSE_PRODUCT = 2048

# The values of solve_triangular's `trans`.
NONE, TRANSPOSE, ADJOINT = range(3)


def adjoint(a: Array) -> Array:
    return a.mT.conj()


def hermitian_and_skew(p: Tangent) -> tuple[Tangent, Tangent]:
    return 0.5 * (p + adjoint(p)), 0.5 * (p - adjoint(p))


def lower_blocks(a: Array) -> tuple[Array, Array, Array]:
    h = a.shape[-1] // 2
    return a[..., :h, :h], a[..., h:, :h], a[..., h:, h:]


class Framework(ABC):
    """`xp` is `torch` or `jax.numpy`, and takes only arrays. The methods also take tangents."""

    xp: Any

    @abstractmethod
    def call(self, name: str, arrays: Arrays, *options: object) -> Results:
        """An operation, with the results that it has. Only a solve's `b` may be a tangent."""

    @abstractmethod
    def constant(self, array: Array) -> Array:
        """The array without its derivatives."""

    @abstractmethod
    def require_constant(self, array: Array, name: str) -> Array:
        """The array, or TypeError if it is differentiated."""

    @abstractmethod
    def zeros_or_error(self, counts: Array, cause: str) -> Array:
        """The counts if all are zero, and otherwise LinAlgError. They have no transform."""

    def tril(self, t: Tangent, diagonal: int = 0) -> Tangent:
        return self.xp.tril(t, diagonal)

    def self_adjoint(self, step: Callable[[Array], Array], t: Tangent) -> Tangent:
        """A linear step that is its own adjoint, and which reverse mode may never need."""
        return step(t)

    def dots(self, a: Array, t: Tangent) -> Tangent:
        """The diagonal of aᴴ t."""
        return (a.conj() * t).sum(-2)

    def total(self, t: Tangent) -> Tangent:
        """The sum of a result of `dots`."""
        return t.sum(-1)

    def join(self, left: Tangent, right: Tangent, split: int) -> Tangent:
        """The columns of both, of which `left` has `split`."""
        return self.xp.concatenate([left, right], axis=-1)

    def split(self, t: Tangent, split: int, count: int) -> tuple[Tangent, Tangent]:
        """The reverse of `join`, for `count` columns."""
        return t[..., :split], t[..., split:]

    def lower_product(self, l: Array, t: Tangent) -> Tangent:
        """The product of two lower triangular matrices. Halving skips two thirds of the work."""
        if l.shape[-1] <= LARGEST_DENSE_PRODUCT:
            return l @ t
        (l11, l21, l22), (t11, t21, t22) = lower_blocks(l), lower_blocks(t)
        return self.from_lower_blocks(
            self.lower_product(l11, t11), l21 @ t11 + l22 @ t21, self.lower_product(l22, t22)
        )

    def lower_solve(self, l: Array, t: Tangent, trans: int = NONE) -> Tangent:
        """L⁻¹ T for two lower triangular matrices, or a matrix with the lower triangle of L⁻ᴴ T.

        Each block of columns leaves out the rows above its diagonal, and so over half the work.
        """
        n, join = l.shape[-1], self.xp.concatenate
        if n <= LARGEST_DENSE_PRODUCT:
            return self.call("solve_triangular", (l, t), False, trans, False)[0]
        width, columns = max(LARGEST_DENSE_PRODUCT, n // 512 * 64), []
        for first in range(0, n, width):
            block = t[..., first : first + width]
            trailing = l[..., first:, first:], block[..., first:, :]
            (x,) = self.call("solve_triangular", trailing, False, trans, False)
            zeros = self.xp.zeros_like(x[..., :1, :])
            columns.append(join([self.xp.tile(zeros, (first, 1)), x], axis=-2))
        return join(columns, axis=-1)

    def from_lower_blocks(self, a11: Array, a21: Array, a22: Array) -> Array:
        join = self.xp.concatenate
        top = join([a11, self.xp.zeros_like(a21.mT)], axis=-1)
        return join([top, join([a21, a22], axis=-1)], axis=-2)

    def half_lower(self, t: Tangent) -> Tangent:
        """The lower triangle, with half the diagonal."""
        return 0.5 * (self.tril(t) + self.tril(t, -1))

    def hermitian(self, t: Tangent, upper: bool = False) -> Tangent:
        """The Hermitian matrix that one triangle stands for."""
        half = self.half_lower(adjoint(t) if upper else t)
        return half + adjoint(half)
