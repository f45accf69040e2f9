"""Reverse-mode derivatives for PyTorch, from the forward-mode formulas.

A formula is linear in its tangents. Given `Linear` in their place, it records the adjoint of each
step, and computes nothing with them. The adjoints then run backwards. JAX does the same itself.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

from .._arrays import Array
from .framework import LARGEST_UNBLOCKED, Arrays, Framework, Results, Tangent, adjoint
from .operations import OPERATIONS

Adjoint: TypeAlias = Callable[[Array], Array]


class Linear:
    """A linear function of the inputs' tangents. `tape` lists all of them, in the order made."""

    def __init__(self, tape: list["Linear"], *sources: tuple["Linear", Adjoint]) -> None:
        self.tape = tape
        self.sources = [source for source in sources if source[0].is_wanted]
        self.is_wanted: bool = bool(self.sources)
        self.cotangent: Array = None
        tape.append(self)

    def then(self, step: Adjoint) -> "Linear":
        """The result of the step that has this adjoint."""
        return Linear(self.tape, (self, step))

    def receive(self, cotangent: Array) -> None:
        self.cotangent = cotangent if self.cotangent is None else self.cotangent + cotangent

    def __matmul__(self, right: Array) -> "Linear":
        return self.then(lambda g: g @ adjoint(right))

    def __rmatmul__(self, left: Array) -> "Linear":
        return self.then(lambda g: adjoint(left) @ g)

    def __mul__(self, factor: Array) -> "Linear":
        return self.then(lambda g: g * (factor if isinstance(factor, float) else factor.conj()))

    __rmul__ = __mul__

    def __add__(self, other: "Linear") -> "Linear":
        return Linear(self.tape, (self, lambda g: g), (other, lambda g: g))

    def __neg__(self) -> "Linear":
        return self.then(lambda g: -g)

    def __sub__(self, other: "Linear") -> "Linear":
        return self + -other

    def conj(self) -> "Linear":
        return self.then(lambda g: g.conj())

    @property
    def mT(self) -> "Linear":
        return self.then(lambda g: g.mT)

    @property
    def real(self) -> "Linear":
        return self.then(lambda g: g.real)


def _folded_product(f: Framework, g: Array, v: Array) -> Array:
    """G Vᴴ is Hermitian. This matrix has the same Hermitian part, and only its lower blocks."""
    if (n := v.shape[-2]) <= LARGEST_UNBLOCKED:
        return g @ adjoint(v)
    (g1, g2), (v1, v2) = ((x[..., : n // 2, :], x[..., n // 2 :, :]) for x in (g, v))
    a11, a22 = _folded_product(f, g1, v1), _folded_product(f, g2, v2)
    return f.from_lower_blocks(a11, 2 * (g2 @ adjoint(v1)), a22)


class Transposing(Framework):
    """Wraps a framework, and records what its methods would do to a `Linear`."""

    def __init__(self, inner: Framework) -> None:
        self.inner, self.xp = inner, inner.xp

    def call(self, name: str, arrays: Arrays, *options: object) -> Results:
        *known, b = arrays
        solve = OPERATIONS[name].adjoint_solve
        if solve is None or not isinstance(b, Linear):
            return self.inner.call(name, arrays, *options)
        return (b.then(lambda g: solve(self.inner, *known, g, *options)),)

    def constant(self, array: Array) -> Array:
        return self.inner.constant(array)

    def require_constant(self, array: Array, name: str) -> Array:
        return self.inner.require_constant(array, name)

    def zeros_or_error(self, counts: Array, cause: str) -> Array:
        return self.inner.zeros_or_error(counts, cause)

    def is_known_true(self, flags: Array) -> bool:
        return self.inner.is_known_true(flags)

    def tril(self, t: Tangent, diagonal: int = 0) -> Tangent:
        if not isinstance(t, Linear):
            return super().tril(t, diagonal)
        return t.then(lambda g: self.xp.tril(g, diagonal))

    def half_lower(self, t: Tangent) -> Tangent:
        return t.then(self.inner.half_lower) if isinstance(t, Linear) else self.inner.half_lower(t)

    def hermitian_times(self, t: Tangent, upper: bool, v: Array) -> Tangent:
        return self.hermitian(t, upper).then(lambda g: _folded_product(self.inner, g, v))

    def self_adjoint(self, step: Adjoint, t: Tangent) -> Tangent:
        return t.then(step)

    def lower_blocks(self, t: Tangent) -> tuple[Tangent, Tangent, Tangent]:
        if not isinstance(t, Linear):
            return self.inner.lower_blocks(t)
        # Adding lists joins them, so the blocks' cotangents are copied into a matrix only once.
        blocks = t.then(lambda g: self.inner.from_lower_blocks(*(dict(g)[i] for i in range(3))))
        a11, a21, a22 = (blocks.then(partial(lambda i, g: [(i, g)], i)) for i in range(3))
        return a11, a21, a22

    def from_lower_blocks(self, a11: Tangent, a21: Tangent, a22: Tangent) -> Tangent:
        def block(i: int) -> Adjoint:
            return lambda g: self.inner.lower_blocks(g)[i]

        return Linear(a11.tape, (a11, block(0)), (a21, block(1)), (a22, block(2)))

    def dots(self, a: Array, t: Tangent) -> Tangent:
        return t.then(lambda g: a * g[..., None, :])

    def total(self, t: Tangent) -> Tangent:
        return t.then(lambda g: g[..., None])

    def join(self, left: Tangent, right: Tangent, split: int) -> Tangent:
        return left.then(lambda g: g[..., :split]) + right.then(lambda g: g[..., split:])

    def split(self, t: Tangent, split: int, count: int) -> tuple[Tangent, Tangent]:
        pad = self.xp.nn.functional.pad
        return t.then(lambda g: pad(g, (0, count - split))), t.then(lambda g: pad(g, (split, 0)))


def pull_back(
    formula: Callable[[Sequence[Linear]], Sequence[Linear | None]],
    wanted: Sequence[bool],
    cotangents: Arrays,
) -> list[Array]:
    """The inputs' cotangents, from the results'. None is zero. Batch axes are not yet summed."""
    tape: list[Linear] = []
    inputs = [Linear(tape) for _ in wanted]
    for node, is_wanted in zip(inputs, wanted, strict=True):
        node.is_wanted = is_wanted
    for result, cotangent in zip(formula(inputs), cotangents, strict=True):
        if result is not None and cotangent is not None:
            result.receive(cotangent)
    while tape:
        node = tape.pop()
        while node.sources and node.cotangent is not None:
            source, step = node.sources.pop()
            source.receive(step(node.cotangent))
    return [node.cotangent for node in inputs]
