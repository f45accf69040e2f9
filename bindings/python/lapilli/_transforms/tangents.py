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
)
from .spectra import singular_values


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


def find_stein(f: Framework, arrays: Arrays) -> Results:
    """The Z for which Z - E Z F = C. E and F are diagonal, but their derivatives need not be."""
    left, right = (f.xp.linalg.diagonal(array).real for array in arrays[:2])
    return (arrays[2] / (1 - left[..., None] * right[..., None, :]),)


def stein(f: Framework, arrays: Arrays, results: Results, d: Tangents) -> Results:
    (left, right), (z,) = arrays[:2], results
    return f.call("stein", (left, right, d[2] + d[0] @ (z @ right) + (left @ z) @ d[1]))


def _truncation_term(
    f: Framework, a: Array, x: Array, factors: Results, is_kept: Array, da: Tangent
) -> Tangent:
    """What a tall matrix's dX gains if the dropped part, D = A - A X A, is not zero.

    The row space turns further by Y = Dᴴ (dA + D (dAᴴ Xᴴ + Y)) X Xᴴ. The `factors` of A are
    constants, since singular vectors lack derivatives that the pseudo-inverse has.
    """
    u, s, vh = factors
    v, rest = adjoint(vh), a - a @ (x @ a)
    drops = (~is_kept).any(-1)[..., None, None]
    # In this unit the squares below do not overflow.
    unit = f.xp.where(s.sum(-1) > 0, s.sum(-1), 1)[..., None, None]
    # The second term is zero, and carries the derivatives.
    dropped = (u * (s * ~is_kept)[..., None, :] + ((rest - f.constant(rest)) * drops) @ v) / unit
    inverse, da = vh @ (x * (unit * drops)), da * (1 / unit)
    left, right = adjoint(dropped) @ dropped, inverse @ adjoint(inverse)
    first = vh @ (adjoint(da) @ adjoint(inverse))
    (y,) = f.call("stein", (left, right, (adjoint(dropped) @ da @ v + left @ first) @ right))
    return (v / unit) @ (y @ inverse + (right @ adjoint(first + y)) @ adjoint(dropped))


def _tall_pinv(f: Framework, a: Array, x: Array, da: Tangent) -> Tangent:
    """The formula of Golub and Pereyra (1973), which holds while the rank stays the same."""
    xh = adjoint(x)
    left, right = (x @ xh) @ adjoint(da), (adjoint(da) @ xh) @ x
    dx = (left - (left @ a) @ x) + (right - (x @ a) @ right) - (x @ da) @ x
    u, s, vh = factors = f.call("svd", (f.constant(a),), False, False, None)
    is_kept = (vh.mT * (f.constant(x) @ u)).sum(-2).real * s > 0.5
    return dx + _truncation_term(f, a, x, factors, is_kept, da)


def find_pinv(f: Framework, arrays: Arrays) -> Results:
    """The second array has each member's `rcond`, as a 1 x 1 matrix."""
    u, s, vh = f.call("svd", arrays[:1], False, False, None)
    is_kept = s > f.xp.clip(arrays[1][..., 0], 0, None) * s[..., :1]
    rows = f.xp.where(is_kept[..., None], adjoint(u) / f.xp.where(is_kept, s, 1)[..., None], 0)
    return (adjoint(vh) @ rows,)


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
    u, s, vh = f.call("svd", (a if values else f.constant(a),), False, False, None)
    left, sizes, right = map(f.constant, (u, s, vh))
    is_kept = xp.cumsum(xp.ones_like(sizes), -1) <= rank[..., 0]
    if m >= n:
        dx = dx + _truncation_term(f, a, inverse, (left, sizes, right), is_kept, da) @ b
    else:
        factors = adjoint(right), sizes, adjoint(left)
        term = _truncation_term(f, adjoint(a), adjoint(inverse), factors, is_kept, adjoint(da))
        dx = dx + adjoint(term) @ b

    squares = 2.0 * f.dots(residual, change - (a * (rank < min(m, n))) @ dx).real
    if not values:
        return dx, squares, None
    u, s = xp.broadcast_to(u, (*x.shape[:-2], *u.shape[-2:])), results[3]
    return dx, squares, None, singular_values(f, a, u, s, adjoint(vh), da @ adjoint(vh))
