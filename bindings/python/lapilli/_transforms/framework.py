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

# The values of solve_triangular's `trans`.
NONE, TRANSPOSE, ADJOINT = range(3)

# A formula halves a larger matrix where that lets it skip the blocks above the diagonal.
LARGEST_UNBLOCKED = 2048


def adjoint(a: Array) -> Array:
    return a.mT.conj()


def hermitian_and_skew(p: Tangent) -> tuple[Tangent, Tangent]:
    return 0.5 * (p + adjoint(p)), 0.5 * (p - adjoint(p))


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

    def is_known_true(self, flags: Array) -> bool:
        """Whether all are set, and can be read now. A shortcut may then replace the general way."""
        return False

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
        return self.concatenate([left, right], -1)

    def concatenate(self, parts: Arrays, axis: int) -> Array:
        return self.xp.concatenate(parts, axis=axis)

    def split(self, t: Tangent, split: int, count: int) -> tuple[Tangent, Tangent]:
        """The reverse of `join`, for `count` columns."""
        return t[..., :split], t[..., split:]

    def lower_blocks(self, t: Tangent) -> tuple[Tangent, Tangent, Tangent]:
        """A₁₁, A₂₁ and A₂₂ of a square matrix that is halved."""
        h = t.shape[-1] // 2
        return t[..., :h, :h], t[..., h:, :h], t[..., h:, h:]

    def from_lower_blocks(self, a11: Tangent, a21: Tangent, a22: Tangent) -> Tangent:
        """The reverse of `lower_blocks`, with zeros for A₁₂."""
        join = self.concatenate
        top = join([a11, self.xp.zeros_like(a21.mT)], -1)
        return join([top, join([a21, a22], -1)], -2)

    def half_lower(self, t: Tangent) -> Tangent:
        """The lower triangle, with half the diagonal."""
        return 0.5 * (self.tril(t) + self.tril(t, -1))

    def hermitian(self, t: Tangent, upper: bool = False) -> Tangent:
        """The Hermitian matrix that one triangle stands for."""
        half = self.half_lower(adjoint(t) if upper else t)
        return half + adjoint(half)

    def hermitian_times(self, t: Tangent, upper: bool, v: Array) -> Tangent:
        """`hermitian(t) @ v`, for a formula that uses only the Hermitian part of Vᴴ times that."""
        return self.hermitian(t, upper) @ v
