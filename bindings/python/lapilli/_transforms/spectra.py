"""The derivatives of eigenproblems and the SVD, in the form of those in `tangents`.

Vectors turn towards one another in inverse proportion to the gap between their values. Values that
differ by no more than their errors count as repeated, and their vectors do not turn.

Along a path on which repeated values part, the vectors then make Uᴴ A V block diagonal, and not
diagonal. `turn` allows for that, so a subspace has all its derivatives. The values are only the
diagonal of that matrix. A loss's second derivative needs the rest of the block, times the loss's
own curvature, which no rule of differentiation is told. So that raises, unless the loss is linear.
"""

from functools import cache, partial
from typing import TypeAlias

from .._arrays import Array
from .framework import Arrays, Framework, Results, Tangent, Tangents, adjoint, hermitian_and_skew
from .limits import Limit, Request, limited, limited_values, refusal
from .scaling import balancing_scales, invert_however_singular

Subset: TypeAlias = tuple[int, int] | None

_REPEATED = (
    "the second derivative of {0} cannot be found where they are repeated{1}, to working precision"
)
_LEAVE_OUT = ": leave those values out by `subset`, or write the loss without them"


def _roundings(f: Framework, values: Array, order: int) -> float:
    return float((16 + order**0.5) * f.xp.finfo(values.dtype).eps)


def _largest(f: Framework, values: Array) -> Array:
    """Each member's largest size, in the shape of the values."""
    sizes = abs(f.constant(values))
    if values.shape[-1] == 0:
        return sizes
    return f.xp.amax(sizes, -1)[..., None] * f.xp.ones_like(sizes)


def _normwise_errors(f: Framework, values: Array, order: int) -> Array:
    return _roundings(f, abs(values), order) * _largest(f, values)


def _errors(f: Framework, values: Array, order: int, misfits: Array, weights: Array) -> Array:
    """The small values of a graded matrix can be far more accurate than its norm suggests.

    `misfits` are the values' distances from their Rayleigh quotients, which are accurate to second
    order. `weights` are the sizes of the terms that those quotients sum.
    """
    second_order = _normwise_errors(f, values, order)
    return 4 * abs(misfits) + _roundings(f, values, order) * (weights + second_order)


def _weights(a: Array, v: Array) -> Array:
    """For a Hermitian A, a bound on |v|ᵀ |A| |v| for each column of V."""
    return (abs(a).sum(-1)[..., None] * abs(v) ** 2).sum(-2)


def _reciprocals(f: Framework, gaps: Array, errors: Array) -> Array:
    is_zero = abs(gaps) <= errors + f.xp.finfo(errors.dtype).tiny
    return f.xp.where(is_zero, 0, 1 / f.xp.where(is_zero, 1, gaps))


def _inverse_gaps(f: Framework, w: Array, errors: Array, sign: int = -1) -> Array:
    """Entry (i, j) is 1 / (wⱼ + sign wᵢ), or 0 where the values' errors could make it infinite."""
    larger = f.xp.maximum(errors[..., None, :], errors[..., None])
    return _reciprocals(f, w[..., None, :] + sign * w[..., None], larger)


def _are_close(f: Framework, w: Array, errors: Array, slopes: Array | None, subset: Subset) -> Array:
    """The pairs, with a value in the subset, whose gap is too small for a second derivative.

    That divides a difference of the loss's slopes by the gap. A third of the digits must remain.
    Constant slopes that are equal need no gap.
    """
    xp = f.xp
    errors = errors * float(xp.finfo(errors.dtype).eps ** (-1 / 3) / 16)
    is_close = _inverse_gaps(f, w, errors) == 0
    if slopes is not None:
        is_close = is_close & (slopes != slopes.mT)
    return (xp.tril(is_close, -1) | xp.triu(is_close, 1))[..., slice(*subset or [None])]


def _turn(f: Framework, u: Array, a: Array, v: Array, inverses: Array, sign: int, c: Array) -> Array:
    return f.call("turn", (u, a, v, f.constant(inverses), c), sign)[0]


def turn(f: Framework, arrays: Arrays, results: Results, d: Tangents, sign: int) -> Results:
    """Z solves Z S + sign S Z = C, for S = Uᴴ A V. S is diagonal, but its derivatives are not."""
    (u, a, v, inverses), (z,) = arrays[:4], results
    ds = adjoint(d[0]) @ (a @ v) + adjoint(u) @ d[1] @ v + (adjoint(u) @ a) @ d[2]
    change = d[4] - z @ ds
    if sign != 0:
        change = change - float(sign) * (ds @ z)
    return f.call("turn", (u, a, v, inverses, change), sign)


def _eigh_errors(f: Framework, matrices: Arrays, w: Array, v: Array) -> Array:
    a, b = matrices[0], matrices[1] if len(matrices) > 1 else None
    images = a @ v - (v if b is None else b @ v) * w[..., None, :]
    weights, most = _weights(a, v), _largest(f, w)
    if b is not None:
        # An ill-conditioned B has long vectors, which magnify the rounding errors of both.
        of_a, of_b = (_largest(f, (abs(m) ** 2).sum(-1) ** 0.5) for m in matrices)
        weights = weights + abs(w) * _weights(b, v)
        most = most + (of_a + abs(w) * of_b) * (abs(v) ** 2).sum(-2)
    return _errors(f, w, w.shape[-1], (v.conj() * images).sum(-2), f.xp.minimum(weights, most))


def _has_close_eigenvalues(f: Framework, request: Request, row: Array, v: Array, *rest: Array) -> Array:
    *arrays, upper, subset = rest
    w, matrices = row[..., 0, :], [f.hermitian(array, upper) for array in arrays]
    return _are_close(f, w, _eigh_errors(f, matrices, w, v), request.slopes, subset)


def _has_close_vectors(f: Framework, request: Request, *given: Array) -> Array:
    return _has_close_eigenvalues(f, request._replace(slopes=None), *given, None)


def eigh(
    f: Framework, arrays: Arrays, results: Results, d: Tangents, upper: bool, subset: Subset
) -> Results:
    """With P = Vᴴ (dA V - dB V diag w), dw is P's diagonal, and dV = V (P / gaps - Vᴴ dB V / 2).

    Only P's Hermitian part is divided, since small gaps would magnify the rounding errors of the
    rest. The results are whole, and `subset` has the values that the caller gets.
    """
    w, v = results
    watched = w[..., None, :], v, *arrays

    def divide_by_gaps(c: Array) -> Array:
        matrices = [f.hermitian(array, upper) for array in arrays]
        values, vectors, *constants = map(f.constant, (w, v, *matrices))
        errors = _eigh_errors(f, constants, values, vectors)
        return _turn(f, v, matrices[0], v, _inverse_gaps(f, values, errors), -1, c)

    change = for_vectors = f.hermitian(d[0], upper) @ v
    if len(d) > 1:
        stretch = f.hermitian(d[1], upper) @ v
        scaled = stretch * w[..., None, :]
        cause = "the second derivative of eigenvectors in b cannot be found at repeated eigenvalues"
        limit = Limit(_has_close_vectors, cause, (upper,))
        change, for_vectors = change - scaled, change - limited(f, limit, watched, scaled)
    p = adjoint(v) @ for_vectors
    rotation = f.self_adjoint(divide_by_gaps, 0.5 * (p + adjoint(p)))
    if len(d) > 1:
        rotation = rotation - 0.5 * (adjoint(v) @ stretch)
    cause = _REPEATED.format("eigenvalues", "") + _LEAVE_OUT
    limit = Limit(_has_close_eigenvalues, cause, (upper, subset))
    return limited_values(f, limit, watched, f.dots(v, change).real), v @ rotation


def _eig_errors(f: Framework, a: Array, v: Array, inverse: Array) -> tuple[Array, Array]:
    """The values' condition numbers and errors, with the matrix balanced as `eig` does it."""
    scales = balancing_scales(f, a)[..., None]
    lengths = [(abs(x) ** 2).sum(-2) ** 0.5 for x in (v / scales, inverse.mT * scales)]
    conditions = lengths[0] * lengths[1]
    size = _largest(f, (abs(a) / scales * scales.mT).sum(-1)) / max(1, a.shape[-1]) ** 0.5
    return conditions, _roundings(f, conditions, a.shape[-1]) * conditions * size


def _has_close_pairs(f: Framework, request: Request, w: Array, errors: Array) -> Array:
    return _are_close(f, w[..., 0, :], errors[..., 0, :], request.slopes, None)


def eig(f: Framework, arrays: Arrays, results: Results, d: Tangents) -> Results:
    """dV does not keep the vectors' lengths, on which no derivative of the values depends.

    A value is defective to working precision if it is ill-conditioned, and within its error of
    another.
    """
    xp, (w, v) = f.xp, results
    inverse = invert_however_singular(f, v)
    conditions, errors = _eig_errors(f, *map(f.constant, (arrays[0], v, inverse)))
    is_apart = abs(f.constant(w[..., None, :] - w[..., None])) > errors[..., None]
    is_well_conditioned = conditions <= float(xp.finfo(errors.dtype).eps ** (-1 / 3))
    is_defective = ~is_well_conditioned & ((~is_apart).sum(-1) > 1)
    cause = "eigvals has no derivative, since the matrix is defective to working precision"
    inverse = inverse + refusal(f, is_defective[..., None, :], cause, v)

    change = (d[0] * xp.ones_like(v)) @ v
    rotation = _inverse_gaps(f, w, _normwise_errors(f, w, w.shape[-1])) * (inverse @ change)
    least = xp.maximum(_normwise_errors(f, w, w.shape[-1]), errors)
    watched = w[..., None, :], least[..., None, :]
    limit = Limit(_has_close_pairs, _REPEATED.format("eigenvalues", ""))
    dw = limited_values(f, limit, watched, f.dots(adjoint(inverse), change))
    return dw, v @ rotation


def svd(
    f: Framework, arrays: Arrays, results: Results, d: Tangents, _: bool, subset: Subset
) -> Results:
    """The results are whole, and `subset` has the values that the caller gets."""
    (a,), (u, s, vh), (da,) = arrays, results, d
    if u.shape[-2] >= vh.shape[-1]:
        return _tall_svd(f, a, u, s, vh, da, subset)
    dv, ds, duh = _tall_svd(f, adjoint(a), adjoint(vh), s, adjoint(u), adjoint(da), subset)
    return adjoint(duh), ds, adjoint(dv)


def _svd_errors(f: Framework, a: Array, u: Array, s: Array, v: Array) -> Array:
    misfits = (u.conj() * (a @ v - u * s[..., None, :])).sum(-2)
    weights = _weights(a, u) ** 0.5 * _weights(a.mT, v) ** 0.5
    return _errors(f, s, a.shape[-2], misfits, f.xp.minimum(weights, _largest(f, s)))


def _has_zeros(f: Framework, _: Request, row: Array, a: Array, u: Array, v: Array) -> Array:
    """One zero singular value of a real square matrix is harmless, since it only changes sign."""
    s = row[..., 0, :]
    is_zero = _inverse_gaps(f, s, _svd_errors(f, a, u, s, v), 1) == 0
    if a.shape[-2] == a.shape[-1] and a.dtype == s.dtype:
        return f.xp.tril(is_zero, -1) | f.xp.triu(is_zero, 1)
    return is_zero


def _has_close_singular_values(
    f: Framework, request: Request, row: Array, a: Array, u: Array, v: Array, subset: Subset
) -> Array:
    s, slopes, is_zero = row[..., 0, :], request.slopes, _has_zeros(f, request, row, a, u, v)
    if slopes is not None:
        is_zero = is_zero & (slopes != 0)
    is_close = _are_close(f, s, _svd_errors(f, a, u, s, v), slopes, subset)
    return is_close | is_zero[..., slice(*subset or [None])]


def singular_values(
    f: Framework, a: Array, u: Array, s: Array, v: Array, change: Tangent, subset: Subset = None
) -> Tangent:
    """Their tangent, from `change` = dA V."""
    cause = _REPEATED.format("singular values", " or zero") + _LEAVE_OUT
    limit = Limit(_has_close_singular_values, cause, (subset,))
    return limited_values(f, limit, (s[..., None, :], a, u, v), f.dots(u, change).real)


def _tall_svd(
    f: Framework, a: Array, all_u: Array, s: Array, vh: Array, da: Tangent, subset: Subset
) -> Results:
    """U and V turn together by the Hermitian part of P = Uᴴ dA V, and apart by the rest."""
    m, n = a.shape[-2:]
    u, v, values = all_u[..., :n], adjoint(vh), f.constant(s)
    errors = cache(lambda: _svd_errors(f, *map(f.constant, (a, u, s, v))))

    def divide(sign: int, c: Array) -> Array:
        if sign == 0:
            return _turn(f, u, a, v, _reciprocals(f, values, errors())[..., None, :], sign, c)
        return _turn(f, u, a, v, _inverse_gaps(f, values, errors(), sign), sign, c)

    change = da @ v
    cause = "the second derivative of singular vectors cannot be found where the rank is not full"
    for_vectors = limited(f, Limit(_has_zeros, cause), (s[..., None, :], a, u, v), change)
    p = adjoint(u) @ for_vectors
    hermitian, skew = hermitian_and_skew(p)
    together = f.self_adjoint(partial(divide, -1), hermitian)
    apart = f.self_adjoint(partial(divide, 1), skew)
    du = u @ (together + apart)
    if m > n:
        du = du + f.self_adjoint(partial(divide, 0), for_vectors - u @ p)
    if all_u.shape[-1] > n:
        # The other columns turn no more than they must to stay orthogonal.
        du = f.join(du, -(u @ (adjoint(du) @ all_u[..., n:])), n)
    return du, singular_values(f, a, u, s, v, change, subset), adjoint(v @ (together - apart))
