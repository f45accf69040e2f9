"""The forward-mode derivative of each routine. Both libraries get reverse mode by transposing it.

A formula takes the framework, the arguments, the results, the arguments' tangents and the options,
and returns the results' tangents. Most are from Giles, "Collected matrix derivative results for
forward and reverse mode algorithmic differentiation" (2008). A routine that reads one triangle
uses only that triangle of the tangent. The other formulas are in `determinants` and `spectra`.
"""

from .._arrays import Array
from .framework import (
    ADJOINT,
    LARGEST_UNBLOCKED,
    NONE,
    Arrays,
    Framework,
    Results,
    Tangent,
    Tangents,
    adjoint,
)
from .scaling import exponents, has_underflowed, largest, least, middle_exponent, shifted
from .spectra import singular_values


def _substitute(f: Framework, a: Array, b: Tangent, upper: bool, trans: int = NONE) -> Tangent:
    return f.call("solve_triangular", (a, b), upper, trans, False)[0]


def _lower_factor(f: Framework, factor: Tangent, upper: bool) -> Tangent:
    return f.tril(adjoint(factor) if upper else factor)


def _cholesky_by_halves(f: Framework, l: Array, da: Tangent) -> Tangent:
    """dL = L Φ(X + Xᴴ), where X = L⁻¹ Φ(dA) L⁻ᴴ and Φ is `half_lower`. A large matrix follows the
    steps of the blocked factorisation, which take a fifth of that work (Murray, 2016)."""
    if l.shape[-1] <= LARGEST_UNBLOCKED:
        x = _substitute(f, l, adjoint(_substitute(f, l, f.half_lower(da), False)), False)
        return l @ f.half_lower(x + adjoint(x))
    (l11, l21, l22), (da11, da21, da22) = f.lower_blocks(l), f.lower_blocks(da)
    dl11 = _cholesky_by_halves(f, l11, da11)
    dl21 = adjoint(_substitute(f, l11, adjoint(da21) - dl11 @ adjoint(l21), False))
    update = dl21 @ adjoint(l21)
    dl22 = _cholesky_by_halves(f, l22, da22 - (update + adjoint(update)))
    return f.from_lower_blocks(dl11, dl21, dl22)


def cholesky(f: Framework, _: Arrays, results: Results, d: Tangents, upper: bool) -> Results:
    if upper:
        return (adjoint(_cholesky_by_halves(f, adjoint(results[0]), adjoint(d[0]))),)
    return (_cholesky_by_halves(f, results[0], d[0]),)


def _diagonal_unit(f: Framework, triangle: Array) -> Array:
    return middle_exponent(f, f.xp.linalg.diagonal(triangle)[..., None, :])


def cholesky_solve(
    f: Framework, arrays: Arrays, results: Results, d: Tangents, upper: bool
) -> Results:
    """dX = L⁻ᴴ (L⁻¹ (dB - dL Lᴴ X) - dLᴴ X). The units change between the two substitutions, since
    the square of L's may be out of range."""
    (x,) = results
    l, dl = _lower_factor(f, arrays[0], upper), _lower_factor(f, d[0], upper)
    unit = _diagonal_unit(f, l)
    change = shifted(f, d[1], -unit) - dl @ shifted(f, adjoint(l) @ x, -unit)
    halfway = shifted(f, _substitute(f, l, change, False), unit) - adjoint(dl) @ x
    return (_substitute(f, l, halfway, False, ADJOINT),)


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
    unit = _diagonal_unit(f, r)
    square = shifted(f, r[..., :m], -unit)
    x = adjoint(_substitute(f, square, adjoint(da), True, ADJOINT))
    c = adjoint(q) @ x
    lower = f.half_lower(c)
    upper = c - (lower - adjoint(lower))
    dq, dr = x - q @ upper, f.tril((upper @ square).mT).mT
    if m < n:
        others = shifted(f, arrays[0][..., m:], -unit)
        dr = f.join(dr, adjoint(dq) @ others + adjoint(q) @ rest, m)
    return shifted(f, dq, -unit), dr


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
    drops = (~is_kept).any(-1)[..., None, None]
    v, x = adjoint(vh), x * drops
    rest = a * drops - a @ (x @ a)
    # In this unit the squares below stay in range.
    unit = f.xp.where(s.sum(-1) > 0, s.sum(-1), 1)[..., None, None]
    # The second term is zero, and carries the derivatives.
    dropped = (u * (s * ~is_kept)[..., None, :] + (rest - f.constant(rest)) @ v) / unit
    inverse, change = vh @ (x * unit), da @ (v / unit)
    left, right = adjoint(dropped) @ dropped, inverse @ adjoint(inverse)
    first = adjoint(inverse @ change)
    (y,) = f.call("stein", (left, right, (adjoint(dropped) @ change + left @ first) @ right))
    return (v / unit) @ (y @ inverse + (right @ adjoint(first + y)) @ adjoint(dropped))


def _tall_pinv(f: Framework, a: Array, x: Array, da: Tangent) -> Tangent:
    """The formula of Golub and Pereyra (1973), which holds while the rank stays the same."""
    of_a, of_x = (exponents(f, largest(f, largest(f, y, -2), -1)) for y in (a, x))
    unit = f.xp.floor(0.5 * (of_a - of_x))
    a, x, da = shifted(f, a, -unit), shifted(f, x, unit), shifted(f, da, -2 * unit)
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


def _inverse_for_fit(f: Framework, a: Array, rank: Array, s: Array, is_kept: Array) -> Results:
    """The exponent of a unit for A, and in that unit the pseudo-inverse that `lstsq` applied."""
    xp, (m, n) = f.xp, a.shape[-2:]
    # Independent columns may be scaled apart, which keeps the accuracy that QR has.
    sizes = largest(f, a, -2)
    sizes = xp.where(rank == n, sizes, largest(f, sizes, -1))
    unit, columns = middle_exponent(f, sizes), exponents(f, sizes)
    # With `rcond` as the cutoff, that scaling or a rounding error could give another rank.
    ratios = s / xp.where(s[..., :1] > 0, s[..., :1], 1)
    between = 0.5 * (least(f, ratios * is_kept) + largest(f, ratios * ~is_kept, -1))[..., None]
    cutoffs = xp.where(rank > 0, between * (rank < min(m, n)), 1)
    (inverse,) = f.call("pinv_each", (shifted(f, a, -columns), cutoffs))
    return unit, shifted(f, inverse, unit - columns.mT)


def lstsq(
    f: Framework, arrays: Arrays, results: Results, d: Tangents, _: float | None, values: bool
) -> Results:
    """The formula of `_tall_pinv`, applied to b. A term that the rank makes zero is left out, since
    its rounding error would grow with the square of the condition number.

    `of_a` and `of_b` are the exponents of the units of A and of each column of b.
    """
    xp, (given, b), (da, db), x = f.xp, arrays, d, results[0]
    (m, n), rank = given.shape[-2:], results[2][..., None, None]
    u, s, vh = f.call("svd", (given if values else f.constant(given),), False, False, None)
    left, sizes, right = map(f.constant, (u, s, vh))
    is_kept = xp.cumsum(xp.ones_like(sizes), -1) <= rank[..., 0]
    of_a, inverse = _inverse_for_fit(f, given, rank, sizes, is_kept)
    of_b = exponents(f, largest(f, b, -2))
    a, b = shifted(f, given, -of_a), shifted(f, b, -of_b)
    # The residual may be in range where the solution is not.
    x = xp.where(has_underflowed(f, x, -2), inverse @ b, shifted(f, x, of_a - of_b))
    residual = (b - a @ x) * (rank < m)

    sizes = shifted(f, sizes, -of_a[..., 0])
    if m >= n:
        truncation = _truncation_term(f, a, inverse, (left, sizes, right), is_kept, da)
    else:
        factors = adjoint(right), sizes, adjoint(left)
        term = _truncation_term(f, adjoint(a), adjoint(inverse), factors, is_kept, adjoint(da))
        truncation = adjoint(term)

    moved, free = da @ x, adjoint(da) @ (adjoint(inverse) @ (x * (rank < n)))
    inside = adjoint(inverse) @ (adjoint(da) @ residual) - moved - a @ free
    outside = free + truncation @ b
    gain = of_b - 2 * of_a
    dx = inverse @ (shifted(f, db, -of_a) + shifted(f, inside, gain)) + shifted(f, outside, gain)
    # The residual is orthogonal to the image of the first term of dX.
    fitted = moved + (a * (rank < min(m, n))) @ outside
    change = shifted(f, db, of_b) - shifted(f, fitted, 2 * of_b - of_a)
    squares = 2.0 * f.dots(residual, change).real
    if not values:
        return dx, squares, None
    u, s = xp.broadcast_to(u, (*x.shape[:-2], *u.shape[-2:])), results[3]
    return dx, squares, None, singular_values(f, given, u, s, adjoint(vh), da @ adjoint(vh))
