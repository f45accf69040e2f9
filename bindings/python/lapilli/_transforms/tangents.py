"""The forward-mode derivative of each routine. Both libraries get reverse mode by transposing it.

A formula takes the framework, the arguments, the results, the arguments' tangents and the options,
and returns the results' tangents. Most are from Giles, "Collected matrix derivative results for
forward and reverse mode algorithmic differentiation" (2008). A routine that reads one triangle
uses only that triangle of the tangent.
"""

from typing import TypeAlias

from .._arrays import Array
from .framework import Arrays, Framework, Results, Tangent, adjoint

Tangents: TypeAlias = Arrays

_NONE, _TRANSPOSE, _ADJOINT = range(3)


def _substitute(f: Framework, a: Array, b: Tangent, upper: bool, trans: int = _NONE) -> Tangent:
    return f.call("solve_triangular", (a, b), upper, trans, False)[0]


def _lower_factor(f: Framework, factor: Tangent, upper: bool) -> Tangent:
    return f.tril(adjoint(factor) if upper else factor)


def cholesky(f: Framework, _: Arrays, results: Results, d: Tangents, upper: bool) -> Results:
    """dL = L Φ(L⁻¹ dA L⁻ᴴ), where Φ is `half_lower`."""
    l = adjoint(results[0]) if upper else results[0]
    half = _substitute(f, l, f.hermitian(d[0], upper), False)
    dl = f.lower_product(l, f.half_lower(_substitute(f, l, adjoint(half), False)))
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
    y = _substitute(f, l, adjoint(dl) @ results[0], False, _ADJOINT)
    return (-(y + adjoint(y)),)


def solve(f: Framework, arrays: Arrays, results: Results, d: Tangents, positive: bool) -> Results:
    da = f.hermitian(d[0]) if positive else d[0]
    return f.call("solve", (arrays[0], d[1] - da @ results[0]), positive)


def solve_triangular(
    f: Framework, arrays: Arrays, results: Results, d: Tangents, upper: bool, trans: int, unit: bool
) -> Results:
    da = f.tril(d[0].mT if upper else d[0], -1 if unit else 0)
    da = da.mT if upper == (trans == _NONE) else da
    change = d[1] - (da.conj() if trans == _ADJOINT else da) @ results[0]
    return f.call("solve_triangular", (arrays[0], change), upper, trans, unit)


def inv(f: Framework, _: Arrays, results: Results, d: Tangents, positive: bool) -> Results:
    (x,) = results
    return (-(x @ (f.hermitian(d[0]) if positive else d[0]) @ x),)


def _trace_of_product(f: Framework, a: Array, t: Tangent) -> Tangent:
    return f.total(f.dots(adjoint(a), t))


def _adjugate(f: Framework, a: Array) -> Array:
    """det(A) A⁻¹, which a singular matrix has too.

    The product is accurate however ill-conditioned A is, if both factors come from one
    factorisation (Stewart, "On the adjugate matrix", 1998). So with the rows scaled, A = Q R, and a
    pivot of R that is below its rounding error is raised to that.
    """
    xp = f.xp

    def sizes(matrix: Array, axis: int) -> Array:
        """A line of zeros takes the least of the others."""
        sums = abs(f.constant(matrix)).sum(axis)
        least = xp.amin(xp.where(sums > 0, sums, xp.inf), -1)[..., None]
        return xp.where(sums > 0, sums, xp.where(least < xp.inf, least, xp.finfo(sums.dtype).eps))

    if a.shape[-1] <= 1:
        return xp.ones_like(a)
    rows = sizes(a, -1)
    q, r = f.call("qr", (a / rows[..., None],), 0)
    least = xp.finfo(rows.dtype).eps * sizes(r, -2)
    raised = xp.where(abs(xp.linalg.diagonal(r)) < least, 2 * least, 0)
    r = r + xp.tril(xp.triu(xp.ones_like(r))) * raised[..., None]
    determinant = f.call("det", (q,))[0] * f.call("det", (r * rows[..., None],))[0]
    inverse = _substitute(f, r, adjoint(q), True) / rows[..., None, :]
    return determinant[..., None, None] * inverse


def det(f: Framework, arrays: Arrays, _: Results, d: Tangents) -> Results:
    return (_trace_of_product(f, _adjugate(f, arrays[0]), d[0]),)


def slogdet(f: Framework, arrays: Arrays, results: Results, d: Tangents) -> Results:
    trace = _trace_of_product(f, f.call("inv", arrays, False)[0], d[0])
    return 0.5 * (trace - trace.conj()) * results[0], trace.real


def _reciprocals(f: Framework, gaps: Array, values: Array, order: int) -> Array:
    """1 / gaps, or 0 where a gap is within the rounding error of a member's values."""
    xp = f.xp
    if values.shape[-1] == 0:
        return gaps
    largest = xp.amax(abs(f.constant(values)), -1)[..., None, None]
    info = xp.finfo(largest.dtype)
    is_zero = abs(gaps) <= (16 + order**0.5) * info.eps * largest + info.tiny
    return xp.where(is_zero, 0, 1 / xp.where(is_zero, 1, gaps))


def _inverse_gaps(f: Framework, w: Array, order: int) -> Array:
    """Entry (i, j) is 1 / (wⱼ - wᵢ). Between repeated values the basis does not turn."""
    return _reciprocals(f, w[..., None, :] - w[..., None], w, order)


def eigh(
    f: Framework, _: Arrays, results: Results, d: Tangents, upper: bool, *__: object
) -> Results:
    """With P = Vᴴ (dA V - dB V diag w), dw is P's diagonal, and dV = V (P / gaps)."""
    w, v = results
    inverse_gaps = _inverse_gaps(f, w, w.shape[-1])
    change = f.hermitian(d[0], upper) @ v
    if len(d) == 1:
        return f.dots(v, change).real, v @ (inverse_gaps * (adjoint(v) @ change))
    stretch = f.hermitian(d[1], upper) @ v
    change = change - stretch * w[..., None, :]
    # Where there is no gap, Vᴴ B V = I decides.
    rest = (inverse_gaps == 0) * (0.5 * (adjoint(v) @ stretch))
    return f.dots(v, change).real, v @ (inverse_gaps * (adjoint(v) @ change) - rest)


def eig(f: Framework, _: Arrays, results: Results, d: Tangents) -> Results:
    """dV does not keep the vectors' lengths, on which no derivative of the values depends."""
    w, v = results
    inverse = f.call("inv", (v,), False)[0]
    change = (d[0] * f.xp.ones_like(v)) @ v
    turn = _inverse_gaps(f, w, w.shape[-1]) * (inverse @ change)
    return f.dots(adjoint(inverse), change), v @ turn


def _parts(p: Tangent) -> tuple[Tangent, Tangent]:
    """The Hermitian and the skew-Hermitian part."""
    return 0.5 * (p + adjoint(p)), 0.5 * (p - adjoint(p))


def svd(f: Framework, _: Arrays, results: Results, d: Tangents, *__: object) -> Results:
    u, s, vh = results
    if u.shape[-2] >= vh.shape[-1]:
        return _tall_svd(f, u, s, vh, d[0])
    dv, ds, duh = _tall_svd(f, adjoint(vh), s, adjoint(u), adjoint(d[0]))
    return adjoint(duh), ds, adjoint(dv)


def _tall_svd(f: Framework, all_u: Array, s: Array, vh: Array, da: Tangent) -> Results:
    """U and V turn together by the Hermitian part of P = Uᴴ dA V, and apart by the rest."""
    m, n = all_u.shape[-2], s.shape[-1]
    u, v = all_u[..., :n], adjoint(vh)
    change = da @ v
    p = adjoint(u) @ change
    hermitian, skew = _parts(p)
    together = _inverse_gaps(f, s, m) * hermitian
    apart = _reciprocals(f, s[..., None, :] + s[..., None], s, m) * skew
    du = u @ (together + apart)
    if m > n:
        du = du + (change - u @ p) * _reciprocals(f, s[..., None, :], s, m)
    if all_u.shape[-1] > n:
        # The other columns turn no more than they must to stay orthogonal.
        du = f.join(du, -(u @ (adjoint(du) @ all_u[..., n:])), n)
    return du, f.dots(u, change).real, adjoint(v @ (together - apart))


def qr(f: Framework, arrays: Arrays, results: Results, d: Tangents, _: int) -> Results:
    """With C = Qᴴ dA R⁻¹, Qᴴ dQ is the skew-Hermitian matrix that has C's lower triangle."""
    q, r = results
    m, n = arrays[0].shape[-2:]
    da, rest = f.split(d[0], m, n) if m < n else (d[0], None)
    square = r[..., :m]
    x = adjoint(_substitute(f, square, adjoint(da), True, _ADJOINT))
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
    hermitian, skew = _parts(adjoint(u) @ da @ adjoint(vh))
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
