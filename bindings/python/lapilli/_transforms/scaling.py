"""Scalings and factorisations that keep the formulas accurate for badly scaled matrices.

A formula whose products could leave the type's range takes its arrays in units that bring them near
1. On each path from a tangent to a result it then applies all the units in one step, so that in
either mode no term is far larger or smaller than both ends of the path. A unit is a constant power
of two, and is held as its exponent, since a product of units may itself be out of range.
"""

import math

from .._arrays import Array
from .framework import NONE, Framework, Tangent, adjoint

_BALANCING_SWEEPS = 12


def largest(f: Framework, a: Array, axis: int) -> Array:
    """The largest sizes along an axis, which is kept. They are constants, and 0 if it is empty."""
    sizes = abs(f.constant(a))
    return (f.xp.amax if a.shape[axis] > 0 else f.xp.sum)(sizes, axis, keepdims=True)


def least(f: Framework, a: Array) -> Array:
    """Likewise the least sizes along the last axis, apart from zeros."""
    sizes, most = abs(f.constant(a)), largest(f, a, -1)
    if a.shape[-1] == 0:
        return most
    return f.xp.amin(f.xp.where(sizes > 0, sizes, most), -1, keepdims=True)


def exponents(f: Framework, sizes: Array) -> Array:
    """Those of the powers of two next below the sizes. That of 0 is 0."""
    return f.xp.floor(f.xp.log2(f.xp.where(sizes > 0, sizes, 1)))


def middle_exponent(f: Framework, row: Array) -> Array:
    """Midway between the largest and the least size in a row, apart from zeros. In this unit both
    ends of a graded matrix stay in range. It is a 1 x 1 matrix."""
    return f.xp.floor(0.5 * (exponents(f, largest(f, row, -1)) + exponents(f, least(f, row))))


def shifted(f: Framework, t: Tangent, exponent: Array) -> Tangent:
    """t times 2 to that power. Two finite factors span the whole range, and leave zeros alone."""
    bound, half = -math.log2(f.xp.finfo(exponent.dtype).tiny), f.xp.floor(0.5 * exponent)
    for part in (half, exponent - half):
        t = t * 2.0 ** f.xp.clip(part, -bound, bound)
    return t


def has_underflowed(f: Framework, result: Array, axis: int) -> Array:
    """Whether the entries along an axis are all so small that they may have lost digits."""
    info = f.xp.finfo(result.dtype)
    return largest(f, result, axis) < float(info.tiny / info.eps)


def line_sizes(f: Framework, a: Array, axis: int) -> Array:
    """The 1-norms of the rows or columns. A line of zeros takes the least of the others."""
    xp, sums = f.xp, abs(f.constant(a)).sum(axis)
    smallest = least(f, sums)
    return xp.where(sums > 0, sums, xp.where(smallest > 0, smallest, xp.finfo(sums.dtype).eps))


def nonsingular_qr(f: Framework, a: Array) -> tuple[Array, Array, Array]:
    """The rows' sizes, and Q R with the rows scaled. A pivot of R that is below its rounding error
    is raised to that."""
    xp, rows = f.xp, line_sizes(f, a, -1)
    q, r = f.call("qr", (a / rows[..., None],), 0)
    errors = xp.finfo(rows.dtype).eps * line_sizes(f, r, -2)
    raised = xp.where(abs(xp.linalg.diagonal(r)) < errors, 2 * errors, 0)
    return rows, q, r + xp.tril(xp.triu(xp.ones_like(r))) * raised[..., None]


def invert_however_singular(f: Framework, a: Array) -> Array:
    """Where `inv` would raise, this is huge, so that the caller can name the cause."""
    if a.shape[-1] == 0:
        return a
    rows, q, r = nonsingular_qr(f, a)
    return f.call("solve_triangular", (r, adjoint(q)), True, NONE, False)[0] / rows[..., None, :]


def balancing_scales(f: Framework, a: Array) -> Array:
    """The diagonal D for which each row of D⁻¹ A D is about as large as its column."""
    xp, sizes = f.xp, abs(a)
    scales = xp.ones_like(sizes.sum(-1))
    for _ in range(_BALANCING_SWEEPS):
        scaled = sizes / scales[..., None] * scales[..., None, :]
        rows, cols = scaled.sum(-1), scaled.sum(-2)
        # Half of Osborne's step, since all the scales move at once.
        scales = scales * xp.where((rows > 0) & (cols > 0), rows**0.25 / cols**0.25, 1)
    return scales
