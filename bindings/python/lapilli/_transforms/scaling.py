"""Scalings and factorisations that keep the formulas accurate for badly scaled matrices."""

from .._arrays import Array
from .framework import NONE, Framework, adjoint

_BALANCING_SWEEPS = 12


def line_sizes(f: Framework, a: Array, axis: int) -> Array:
    """The 1-norms of the rows or columns. A line of zeros takes the least of the others."""
    xp, sums = f.xp, abs(f.constant(a)).sum(axis)
    least = xp.amin(xp.where(sums > 0, sums, xp.inf), -1)[..., None]
    return xp.where(sums > 0, sums, xp.where(least < xp.inf, least, xp.finfo(sums.dtype).eps))


def nonsingular_qr(f: Framework, a: Array) -> tuple[Array, Array, Array]:
    """The rows' sizes, and Q R with the rows scaled. A pivot of R that is below its rounding error
    is raised to that."""
    xp, rows = f.xp, line_sizes(f, a, -1)
    q, r = f.call("qr", (a / rows[..., None],), 0)
    least = xp.finfo(rows.dtype).eps * line_sizes(f, r, -2)
    raised = xp.where(abs(xp.linalg.diagonal(r)) < least, 2 * least, 0)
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
