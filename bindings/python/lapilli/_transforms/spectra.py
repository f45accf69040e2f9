"""The derivatives of eigenproblems and the SVD, in the form of those in `tangents`.

Vectors turn towards one another in inverse proportion to the gap between their values. Values that
differ by no more than their errors count as repeated, and their vectors do not turn.
"""

from functools import cache

from .._arrays import Array
from .framework import Arrays, Framework, Results, Tangent, Tangents, adjoint, hermitian_and_skew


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


def eigh(
    f: Framework, arrays: Arrays, results: Results, d: Tangents, upper: bool, *_: object
) -> Results:
    """With P = Vᴴ (dA V - dB V diag w), dw is P's diagonal, and dV = V (P / gaps - Vᴴ dB V / 2).

    Only P's Hermitian part is divided, since small gaps would magnify the rounding errors of the
    rest.
    """
    w, v = results

    def inverse_gaps() -> Array:
        matrices = [f.hermitian(f.constant(array), upper) for array in arrays]
        return _inverse_gaps(f, w, _eigh_errors(f, matrices, f.constant(w), f.constant(v)))

    change = f.hermitian(d[0], upper) @ v
    if len(d) > 1:
        stretch = f.hermitian(d[1], upper) @ v
        change = change - stretch * w[..., None, :]
    p = adjoint(v) @ change
    turn = f.times(lambda: 0.5 * inverse_gaps(), p + adjoint(p))
    if len(d) > 1:
        turn = turn - 0.5 * (adjoint(v) @ stretch)
    return f.dots(v, change).real, v @ turn


def eig(f: Framework, _: Arrays, results: Results, d: Tangents) -> Results:
    """dV does not keep the vectors' lengths, on which no derivative of the values depends."""
    w, v = results
    inverse = f.call("inv", (v,), False)[0]
    change = (d[0] * f.xp.ones_like(v)) @ v
    turn = _inverse_gaps(f, w, _normwise_errors(f, w, w.shape[-1])) * (inverse @ change)
    return f.dots(adjoint(inverse), change), v @ turn


def svd(f: Framework, arrays: Arrays, results: Results, d: Tangents, *_: object) -> Results:
    u, s, vh = results
    if u.shape[-2] >= vh.shape[-1]:
        return _tall_svd(f, arrays[0], u, s, vh, d[0])
    dv, ds, duh = _tall_svd(f, adjoint(arrays[0]), adjoint(vh), s, adjoint(u), adjoint(d[0]))
    return adjoint(duh), ds, adjoint(dv)


def _svd_errors(f: Framework, a: Array, u: Array, s: Array, v: Array) -> Array:
    misfits = (u.conj() * (a @ v - u * s[..., None, :])).sum(-2)
    weights = _weights(a, u) ** 0.5 * _weights(a.mT, v) ** 0.5
    return _errors(f, s, a.shape[-2], misfits, f.xp.minimum(weights, _largest(f, s)))


def _tall_svd(f: Framework, a: Array, all_u: Array, s: Array, vh: Array, da: Tangent) -> Results:
    """U and V turn together by the Hermitian part of P = Uᴴ dA V, and apart by the rest."""
    m, n = a.shape[-2:]
    u, v = all_u[..., :n], adjoint(vh)
    errors = cache(lambda: _svd_errors(f, *map(f.constant, (a, u, s, v))))
    change = da @ v
    p = adjoint(u) @ change
    hermitian, skew = hermitian_and_skew(p)
    together = f.times(lambda: _inverse_gaps(f, s, errors()), hermitian)
    apart = f.times(lambda: _inverse_gaps(f, s, errors(), 1), skew)
    du = u @ (together + apart)
    if m > n:
        du = du + f.times(lambda: _reciprocals(f, s, errors())[..., None, :], change - u @ p)
    if all_u.shape[-1] > n:
        # The other columns turn no more than they must to stay orthogonal.
        du = f.join(du, -(u @ (adjoint(du) @ all_u[..., n:])), n)
    return du, f.dots(u, change).real, adjoint(v @ (together - apart))
