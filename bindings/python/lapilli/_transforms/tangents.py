"""The forward-mode derivative of each routine. Both libraries get reverse mode by transposing it.

A formula takes the framework, the arguments, the results, the arguments' tangents and the options,
and returns the results' tangents. Most are from Giles, "Collected matrix derivative results for
forward and reverse mode algorithmic differentiation" (2008). A routine that reads one triangle
uses only that triangle of the tangent. The other formulas are in `determinants` and `spectra`.
"""

from .._arrays import Array
from .framework import (
    ADJOINT,
    NONE,
    Arrays,
    Framework,
    Results,
    Tangent,
    Tangents,
    adjoint,
    hermitian_and_skew,
)


def _substitute(f: Framework, a: Array, b: Tangent, upper: bool, trans: int = NONE) -> Tangent:
    return f.call("solve_triangular", (a, b), upper, trans, False)[0]


def _lower_factor(f: Framework, factor: Tangent, upper: bool) -> Tangent:
    return f.tril(adjoint(factor) if upper else factor)


def cholesky(f: Framework, _: Arrays, results: Results, d: Tangents, upper: bool) -> Results:
    """dL = L Φ(X + Xᴴ), where X = L⁻¹ Φ(dA) L⁻ᴴ and Φ is `half_lower`."""
    l = adjoint(results[0]) if upper else results[0]
    half = f.lower_solve(l, f.half_lower(adjoint(d[0]) if upper else d[0]))
    x = _substitute(f, l, adjoint(half), False)
    dl = f.lower_product(l, f.half_lower(x + adjoint(x)))
    return (adjoint(dl) if upper else dl,)


def cholesky_solve(
    f: Framework, arrays: Arrays, results: Results, d: Tangents, upper: bool
) -> Results:
    (x,) = results
    l, dl = _lower_factor(f, arrays[0], upper), _lower_factor(f, d[0], upper)
    change = d[1] - dl @ (adjoint(l) @ x) - l @ (adjoint(dl) @ x)
    return f.call("cholesky_solve", (arrays[0], change), upper)


def cholesky_inverse(
    f: Framework, arrays: Arrays, results: Results, d: Tangents, upper: bool
) -> Results:
    """dX = -(Y + Yᴴ), with Y = L⁻ᴴ (dLᴴ X)."""
    l, dl = _lower_factor(f, arrays[0], upper), _lower_factor(f, d[0], upper)
    y = _substitute(f, l, adjoint(dl) @ results[0], False, ADJOINT)
    return (-(y + adjoint(y)),)


def solve(f: Framework, arrays: Arrays, results: Results, d: Tangents, positive: bool) -> Results:
    da = f.hermitian(d[0]) if positive else d[0]
    return f.call("solve", (arrays[0], d[1] - da @ results[0]), positive)


def solve_triangular(
    f: Framework, arrays: Arrays, results: Results, d: Tangents, upper: bool, trans: int, unit: bool
) -> Results:
    da = f.tril(d[0].mT if upper else d[0], -1 if unit else 0)
    da = da.mT if upper == (trans == NONE) else da
    change = d[1] - (da.conj() if trans == ADJOINT else da) @ results[0]
    return f.call("solve_triangular", (arrays[0], change), upper, trans, unit)


def inv(f: Framework, _: Arrays, results: Results, d: Tangents, positive: bool) -> Results:
    (x,) = results
    return (-(x @ (f.hermitian(d[0]) if positive else d[0]) @ x),)


def qr(f: Framework, arrays: Arrays, results: Results, d: Tangents, _: int) -> Results:
    """With C = Qᴴ dA R⁻¹, Qᴴ dQ is the skew-Hermitian matrix that has C's lower triangle."""
    q, r = results
    m, n = arrays[0].shape[-2:]
    da, rest = f.split(d[0], m, n) if m < n else (d[0], None)
    square = r[..., :m]
    x = adjoint(_substitute(f, square, adjoint(da), True, ADJOINT))
    c = adjoint(q) @ x
    lower = f.half_lower(c)
    upper = c - (lower - adjoint(lower))
    dq, dr = x - q @ upper, f.tril((upper @ square).mT).mT
    if m < n:
        dr = f.join(dr, adjoint(dq) @ arrays[0][..., m:] + adjoint(q) @ rest, m)
    return dq, dr


def _truncation_term(f: Framework, factors: Results, is_kept: Array, da: Tangent) -> Tangent:
    """What the pseudo-inverse's derivative gains if the dropped singular values are not zero."""
    xp, (u, s, vh) = f.xp, factors
    crosses = is_kept[..., None] != is_kept[..., None, :]
    kept = xp.where(crosses, xp.maximum(s[..., None], s[..., None, :]), 1)
    dropped = xp.where(crosses, xp.minimum(s[..., None], s[..., None, :]), 0)
    hermitian, skew = hermitian_and_skew(adjoint(u) @ da @ adjoint(vh))
    term = (dropped / (kept - dropped)) * hermitian + (dropped / (kept + dropped)) * skew
    return adjoint(vh) @ (term * (1 / kept) * (1 / kept))


def _tall_pinv(f: Framework, a: Array, x: Array, da: Tangent) -> Tangent:
    """The formula of Golub and Pereyra (1973), which holds while the rank stays the same."""
    xh = adjoint(x)
    left, right = (x @ xh) @ adjoint(da), (adjoint(da) @ xh) @ x
    dx = (left - (left @ a) @ x) + (right - (x @ a) @ right) - (x @ da) @ x
    u, s, vh = factors = f.call("svd", (a,), False, False, None)
    is_kept = (vh.mT * (x @ u)).sum(-2).real * s > 0.5
    return dx + _truncation_term(f, factors, is_kept, da) @ adjoint(u)


def pinv(f: Framework, arrays: Arrays, results: Results, d: Tangents, *_: object) -> Results:
    a, x = arrays[0], results[0]
    if a.shape[-2] >= a.shape[-1]:
        return (_tall_pinv(f, a, x, d[0]),)
    return (adjoint(_tall_pinv(f, adjoint(a), adjoint(x), adjoint(d[0]))),)


def lstsq(
    f: Framework, arrays: Arrays, results: Results, d: Tangents, rcond: float | None, values: bool
) -> Results:
    """The same formula, applied to b. A term that the rank makes zero is left out, since its
    rounding error would grow with the square of the condition number."""
    xp, (a, b), (da, db), x = f.xp, arrays, d, results[0]
    (m, n), rank = a.shape[-2:], results[2][..., None, None]
    longer, eps = int(max(m, n)), float(xp.finfo(a.dtype).eps)
    if rcond is None:
        # This is the default of `lstsq`, which `pinv` does not share.
        rcond = eps * (min(longer, 4 * longer**0.5) if eps > 1e-10 else longer)
    # Independent columns may be scaled, which keeps the accuracy that QR has.
    scales = xp.where(rank == n, abs(f.constant(a)).sum(-2)[..., None, :], 1)
    (scaled,) = f.call("pinv", (a / scales,), (rcond if rcond >= 0 else eps / 2,), False)
    inverse = scaled / scales.mT

    residual = (b - a @ x) * (rank < m)
    change = db - da @ x
    free = adjoint(da) @ (adjoint(inverse) @ (x * (rank < n)))
    dx = inverse @ (change + adjoint(inverse) @ (adjoint(da) @ residual) - a @ free) + free
    u, s, vh = factors = f.call("svd", (a,), False, False, None)
    is_kept = xp.cumsum(xp.ones_like(f.constant(s)), -1) <= rank[..., 0]
    dx = dx + _truncation_term(f, factors, is_kept, da) @ (adjoint(u) @ b)

    squares = 2.0 * f.dots(residual, change - (a * (rank < min(m, n))) @ dx).real
    if not values:
        return dx, squares, None
    u = xp.broadcast_to(u, (*x.shape[:-2], *u.shape[-2:]))
    return dx, squares, None, f.dots(u, da @ adjoint(vh)).real
