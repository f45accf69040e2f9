"""The derivatives of eigenproblems and the SVD, in the form of those in `tangents`.

Vectors turn towards one another in inverse proportion to the gap between their values. Values that
differ by no more than their errors count as repeated, and their vectors do not turn.

Along a path on which repeated values part, the vectors then make Uᴴ A V block diagonal, and not
diagonal. `turn` allows for that, so a subspace has all its derivatives. The values are only the
diagonal of that matrix. A loss's second derivative needs the rest of the block, times the loss's
own curvature, which no rule of differentiation is told. So that raises, unless the loss is linear.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeAlias

from .._arrays import Array
from .framework import Arrays, Framework, Results, Tangent, Tangents, adjoint, hermitian_and_skew
from .limits import Limit, Request, limited, limited_values, refusal
from .scaling import (
    balancing_scales,
    has_underflowed,
    invert_however_singular,
    largest,
    middle_exponent,
    shifted,
)

Subset: TypeAlias = tuple[int, int] | None

_REPEATED = (
    "the second derivative of {} cannot be found where they are {}: leave those out by `subset`, "
    "or write the loss without them"
)
_BARELY_APART = (
    "the second derivative of vectors whose values are this close would be lost to rounding: leave "
    "those out by `subset`, or use double precision"
)


def _roundings(f: Framework, values: Array, order: int) -> float:
    return float((16 + order**0.5) * f.xp.finfo(values.dtype).eps)


def _largest(f: Framework, values: Array) -> Array:
    """Each member's largest size, in the shape of the values."""
    return f.xp.broadcast_to(largest(f, values, -1), values.shape)


def _normwise_errors(f: Framework, values: Array, order: int) -> Array:
    sizes = _largest(f, values)
    return _roundings(f, sizes, order) * sizes + f.xp.finfo(sizes.dtype).tiny


def _errors(f: Framework, values: Array, order: int, misfits: Array, weights: Array) -> Array:
    """The small values of a graded matrix can be far more accurate than its norm suggests.

    `misfits` are the values' distances from their Rayleigh quotients, which are accurate to second
    order. `weights` are the sizes of the terms that those quotients sum.
    """
    second_order, tiny = _normwise_errors(f, values, order), f.xp.finfo(values.dtype).tiny
    return 4 * abs(misfits) + _roundings(f, values, order) * (weights + second_order) + tiny


def _weights(a: Array, v: Array) -> Array:
    """For a Hermitian A, a bound on |v|ᵀ |A| |v| for each column of V."""
    return (abs(a).sum(-1)[..., None, :] @ (v * v.conj()).real)[..., 0, :]


def _reciprocals(f: Framework, gaps: Array, errors: Array) -> Array:
    is_zero = abs(gaps) <= errors
    return f.xp.where(is_zero, 0, f.xp.reciprocal(f.xp.where(is_zero, 1, gaps)))


def _inverse_gaps(f: Framework, w: Array, errors: Array, sign: int = -1) -> Array:
    """Entry (i, j) is 1 / (wⱼ + sign wᵢ), or 0 where the values' errors could make it infinite."""
    larger = f.xp.maximum(errors[..., None, :], errors[..., None])
    return _reciprocals(f, w[..., None, :] + sign * w[..., None], larger)


def _are_close(f: Framework, w: Array, errors: Array, power: int) -> Array:
    """The pairs where dividing by this power of the gap leaves under a quarter of the digits."""
    xp, eps = f.xp, float(f.xp.finfo(errors.dtype).eps)
    is_close = _inverse_gaps(f, w, errors * (eps ** (0.75 / power) / (16 * eps))) == 0
    return xp.tril(is_close, -1) | xp.triu(is_close, 1)


def _values_fail(f: Framework, request: Request, w: Array, errors: Array, subset: Subset) -> Array:
    """The second derivative divides a difference of the loss's slopes by the gap. Constant slopes
    that are equal need none."""
    fails = _are_close(f, w, errors, request.order)
    if request.is_linear:
        fails = fails & (request.slopes != request.slopes.mT)
    return fails[..., slice(*subset or [None])]


def _turning_gaps(f: Framework, w: Array, errors: Array, subset: Subset) -> Array:
    """`_inverse_gaps`, but two vectors that the caller does not get need not turn."""
    inverses = _inverse_gaps(f, w, errors)
    if subset is None:
        return inverses
    places = f.xp.cumsum(f.xp.ones_like(w, dtype=bool), -1)
    is_returned = (places > subset[0]) & (places <= subset[1])
    return inverses * (is_returned[..., None] | is_returned[..., None, :])


def _vectors_fail(f: Framework, request: Request, w: Array, errors: Array, subset: Subset) -> Array:
    """The large derivatives of a pair that turns may cancel, and more so if the loss uses both."""
    is_used, part = (request.slopes != 0).any(-2), slice(*subset or [None])
    of_any = _are_close(f, w, errors, request.order)
    of_both = (
        _are_close(f, w, errors, request.order + 1) & is_used[..., None] & is_used[..., None, :]
    )
    turns = _turning_gaps(f, w, errors, subset) != 0
    return (of_any & turns).any(-1).any(-1)[..., None, None] | (of_both & turns)[..., part, part]


def _pencil_fails(f: Framework, _: Request, w: Array, errors: Array, __: Subset) -> Array:
    """The term dB V diag w has only the diagonal of Vᴴ A V."""
    return _are_close(f, w, errors, 1)


def _turn(
    f: Framework, u: Array, a: Array, v: Array, inverses: Array, sign: int, c: Array
) -> Array:
    return f.call("turn", (u, a, v, f.constant(inverses), c), sign)[0]


def turn(f: Framework, arrays: Arrays, results: Results, d: Tangents, sign: int) -> Results:
    """Z solves Z S + sign S Z = C, for S = Uᴴ A V. S is diagonal, but its derivatives are not."""
    (u, a, v, inverses), (z,) = arrays[:4], results
    ds = adjoint(d[0]) @ (a @ v) + adjoint(u) @ d[1] @ v + (adjoint(u) @ a) @ d[2]
    if sign < 0:
        # Outside the blocks dS is only a rounding error, which small gaps would magnify.
        ds = ds * (inverses == 0)
    change = d[4] - z @ ds
    if sign != 0:
        change = change - float(sign) * (ds @ z)
    return f.call("turn", (u, a, v, inverses, change), sign)


def _eigh_errors(f: Framework, matrices: Arrays, w: Array, v: Array, av: Array) -> Array:
    """`av` is A V."""
    a, b = matrices[0], matrices[1] if len(matrices) > 1 else None
    images = av - (v if b is None else b @ v) * w[..., None, :]
    weights, most = _weights(a, v), _largest(f, w)
    if b is not None:
        # An ill-conditioned B has long vectors, which magnify the rounding errors of both.
        of_a, of_b = (_largest(f, (abs(m) ** 2).sum(-1) ** 0.5) for m in matrices)
        weights = weights + abs(w) * _weights(b, v)
        most = most + (of_a + abs(w) * of_b) * (abs(v) ** 2).sum(-2)
    return _errors(f, w, w.shape[-1], (v.conj() * images).sum(-2), f.xp.minimum(weights, most))


def _test_eigh(f: Framework, request: Request, row: Array, v: Array, *rest: Any) -> Array:
    *arrays, upper, fails, subset = rest
    w, matrices = row[..., 0, :], [f.hermitian(array, upper) for array in arrays]
    return fails(f, request, w, _eigh_errors(f, matrices, w, v, matrices[0] @ v), subset)


def _eigenvalues(
    f: Framework, watched: Arrays, change: Tangent, upper: bool, subset: Subset
) -> Tangent:
    """Their tangent. `watched` has the arrays of `_test_eigh`, and Vᴴ `change` is P."""
    cause = _REPEATED.format("eigenvalues", "repeated or nearly so")
    limit = Limit(_test_eigh, cause, (upper, _values_fail, subset))
    return limited_values(f, limit, watched, f.dots(watched[1], change).real)


def _rotation(
    f: Framework,
    watched: Arrays,
    change: Tangent,
    upper: bool,
    turning: Subset,
    find: Callable[[], tuple[Array, Array, Array]],
) -> Tangent:
    """Likewise P / gaps. `find` gives the Hermitian A, w and its errors, once they are needed.

    Only P's Hermitian part is divided, since small gaps would magnify the rounding errors of the
    rest.
    """
    v = watched[1]

    def divide_by_gaps(c: Array) -> Array:
        a, w, errors = find()
        return _turn(f, v, a, v, _turning_gaps(f, f.constant(w), errors, turning), -1, c)

    p = adjoint(v) @ change
    rotation = f.self_adjoint(divide_by_gaps, 0.5 * (p + adjoint(p)))
    limit = Limit(_test_eigh, _BARELY_APART, (upper, _vectors_fail, turning))
    return limited(f, limit, watched, v, rotation)


def eigh(
    f: Framework, arrays: Arrays, results: Results, d: Tangents, upper: bool, subset: Subset
) -> Results:
    """With P = Vᴴ dA V, dw is P's diagonal, and dV = V (P / gaps).

    The results are whole, and `subset` has the values that the caller gets.
    """
    if len(arrays) > 1:
        return _pencil(f, arrays, results, d, upper, subset)
    w, v = results

    def find() -> tuple[Array, Array, Array]:
        a = f.hermitian(arrays[0], upper)
        matrix, values, vectors = map(f.constant, (a, w, v))
        # `_eigh_errors` needs a matrix product, and is well within this bound.
        errors = 16 * _normwise_errors(f, values, w.shape[-1])
        if not f.is_known_true(values[..., 1:] - values[..., :-1] > errors[..., 1:]):
            errors = _eigh_errors(f, [matrix], values, vectors, matrix @ vectors)
        return a, w, errors

    watched, change = (w[..., None, :], v, *arrays), f.hermitian_times(d[0], upper, v)
    rotation = _rotation(f, watched, change, upper, subset, find)
    return _eigenvalues(f, watched, change, upper, subset), v @ rotation


def _pencil(
    f: Framework, arrays: Arrays, results: Results, d: Tangents, upper: bool, subset: Subset
) -> Results:
    """Here P = Vᴴ (dA V - dB V diag w), and dV = V (P / gaps - Vᴴ dB V / 2).

    `of_a` is the exponent of A's unit, and so on. B's is even, so that V's is whole.
    """
    a, b = (f.hermitian(array, upper) for array in arrays)
    of_a, of_b = (middle_exponent(f, largest(f, matrix, -2)) for matrix in (a, b))
    of_v = -f.xp.floor(0.5 * of_b)
    of_b = -2 * of_v
    of_w = of_a - of_b
    a, b, v = shifted(f, a, -of_a), shifted(f, b, -of_b), shifted(f, results[1], -of_v)
    row = shifted(f, results[0][..., None, :], -of_w)

    @cache
    def find() -> tuple[Array, Array, Array]:
        # The vectors may be in range where the values are not. Rayleigh quotients then stand in.
        av, is_lost = a @ v, has_underflowed(f, results[0], -1)
        w = f.xp.where(is_lost, (v.conj() * av).sum(-2).real, row[..., 0, :])
        matrices = [*map(f.constant, (a, b))]
        return a, w, _eigh_errors(f, matrices, *map(f.constant, (w, v, av)))

    watched = row, v, a, b
    moved, stretch = (f.hermitian(t, upper) @ v for t in d)
    change = shifted(f, moved, of_w - of_a) - shifted(f, stretch, of_w - of_b) * row
    dw = _eigenvalues(f, watched, change, upper, subset)

    moved, stretch = shifted(f, moved, of_v - of_a), shifted(f, stretch, of_v - of_b)
    scaled = f.self_adjoint(lambda x: x * find()[1][..., None, :], stretch)
    cause = "the second derivative of eigenvectors in b cannot be found at repeated eigenvalues"
    scaled = limited(f, Limit(_test_eigh, cause, (upper, _pencil_fails, None)), watched, v, scaled)
    # All the vectors must turn, since the term with diag w needs Vᴴ A V to stay diagonal.
    rotation = _rotation(f, watched, moved - scaled, upper, None, find)
    return dw, v @ (rotation - 0.5 * (adjoint(v) @ stretch))


def _eig_errors(f: Framework, a: Array, v: Array, inverse: Array) -> tuple[Array, Array]:
    """The values' condition numbers and errors, with the matrix balanced as `eig` does it."""
    scales = balancing_scales(f, a)[..., None]
    lengths = [(abs(x) ** 2).sum(-2) ** 0.5 for x in (v / scales, inverse.mT * scales)]
    conditions = lengths[0] * lengths[1]
    size = _largest(f, (abs(a) / scales * scales.mT).sum(-1)) / max(1, a.shape[-1]) ** 0.5
    return conditions, _roundings(f, conditions, a.shape[-1]) * conditions * size


def _test_eig(f: Framework, request: Request, w: Array, errors: Array) -> Array:
    return _values_fail(f, request, w[..., 0, :], errors[..., 0, :], None)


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
    limit = Limit(_test_eig, "the second derivative of eigvals cannot be found at repeated values")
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


def _test_singular_values(
    f: Framework, request: Request, row: Array, a: Array, u: Array, v: Array, subset: Subset
) -> Array:
    s, is_zero = row[..., 0, :], _has_zeros(f, request, row, a, u, v)
    if request.is_linear:
        is_zero = is_zero & (request.slopes != 0)
    is_close = _values_fail(f, request, s, _svd_errors(f, a, u, s, v), subset)
    return is_close | is_zero[..., slice(*subset or [None])]


def _test_singular_vectors(
    f: Framework, request: Request, row: Array, a: Array, u: Array, v: Array, subset: Subset
) -> Array:
    s = row[..., 0, :]
    return _vectors_fail(f, request, s, _svd_errors(f, a, u, s, v), subset)


def singular_values(
    f: Framework, a: Array, u: Array, s: Array, v: Array, change: Tangent, subset: Subset = None
) -> Tangent:
    """Their tangent, from `change` = dA V."""
    cause = _REPEATED.format("singular values", "zero, repeated or nearly so")
    limit = Limit(_test_singular_values, cause, (subset,))
    return limited_values(f, limit, (s[..., None, :], a, u, v), f.dots(u, change).real)


def _tall_svd(
    f: Framework, a: Array, all_u: Array, s: Array, vh: Array, da: Tangent, subset: Subset
) -> Results:
    """U and V turn together by the Hermitian part of P = Uᴴ dA V, and apart by the rest."""
    m, n = a.shape[-2:]
    u, v, values = all_u[..., :n], adjoint(vh), f.constant(s)
    errors = cache(lambda: _svd_errors(f, *map(f.constant, (a, u, s, v))))

    def divide(sign: int, c: Array) -> Array:
        if sign < 0:
            inverses = _turning_gaps(f, values, errors(), subset)
        elif sign > 0:
            inverses = _inverse_gaps(f, values, errors(), sign)
        else:
            inverses = _reciprocals(f, values, errors())[..., None, :]
        return _turn(f, u, a, v, inverses, sign, c)

    change = da @ v
    cause = "the second derivative of singular vectors cannot be found where the rank is not full"
    watched = s[..., None, :], a, u, v
    for_vectors = limited(f, Limit(_has_zeros, cause), watched, u, change)
    p = adjoint(u) @ for_vectors
    hermitian, skew = hermitian_and_skew(p)
    together = f.self_adjoint(partial(divide, -1), hermitian)
    limit = Limit(_test_singular_vectors, _BARELY_APART, (subset,))
    together = limited(f, limit, watched, v, together)
    apart = f.self_adjoint(partial(divide, 1), skew)
    du = u @ (together + apart)
    if m > n:
        du = du + f.self_adjoint(partial(divide, 0), for_vectors - u @ p)
    if all_u.shape[-1] > n:
        # The other columns turn no more than they must to stay orthogonal.
        du = f.join(du, -(u @ (adjoint(du) @ all_u[..., n:])), n)
    return du, singular_values(f, a, u, s, v, change, subset), adjoint(v @ (together - apart))
