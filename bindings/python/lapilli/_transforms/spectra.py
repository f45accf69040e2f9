"""The derivatives of eigenproblems and the SVD, in the form of those in `tangents`.

Vectors turn towards one another in inverse proportion to the gap between their values. Values that
differ by no more than their errors count as repeated, and their vectors do not turn.
"""

from functools import cache

from .._arrays import Array
from .framework import Arrays, Framework, Results, Tangent, Tangents, adjoint, hermitian_and_skew


def _roundings(f: Framework, values: Array, order: int) -> float:
    return float((16 + order**0.5) * f.xp.finfo(values.dtype).eps)


def _normwise_errors(f: Framework, values: Array, order: int) -> Array:
    sizes = abs(f.constant(values))
    if values.shape[-1] == 0:
        return sizes
    return _roundings(f, sizes, order) * f.xp.amax(sizes, -1)[..., None] * f.xp.ones_like(sizes)


def _errors(f: Framework, values: Array, order: int, misfits: Array, weights: Array) -> Array:
    """The small values of a graded matrix can be far more accurate than its norm suggests.

    `misfits` are the values' distances from their Rayleigh quotients, which are accurate to second
    order. `weights` bound the sums of those quotients' absolute terms.
    """
    normwise, roundings = _normwise_errors(f, values, order), _roundings(f, values, order)
    own = 4 * abs(f.constant(misfits)) + roundings * (f.constant(weights) + normwise)
    return f.xp.minimum(own, normwise)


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
    a, *b = matrices
    images = a @ v - (b[0] @ v if b else v) * w[..., None, :]
    weights = _weights(a, v) + (abs(w) * _weights(b[0], v) if b else 0)
    return _errors(f, w, w.shape[-1], (v.conj() * images).sum(-2), weights)


def eigh(
    f: Framework, arrays: Arrays, results: Results, d: Tangents, upper: bool, *_: object
) -> Results:
    """With P = Vᴴ (dA V - dB V diag w), dw is P's diagonal, and dV = V (P / gaps)."""
    w, v = results

    @cache
    def inverse_gaps() -> Array:
        matrices = [f.hermitian(f.constant(array), upper) for array in arrays]
        return _inverse_gaps(f, w, _eigh_errors(f, matrices, f.constant(w), f.constant(v)))

    change = f.hermitian(d[0], upper) @ v
    if len(d) == 1:
        return f.dots(v, change).real, v @ f.times(inverse_gaps, adjoint(v) @ change)
    stretch = f.hermitian(d[1], upper) @ v
    change = change - stretch * w[..., None, :]
    # Where there is no gap, Vᴴ B V = I decides.
    rest = f.times(lambda: inverse_gaps() == 0, 0.5 * (adjoint(v) @ stretch))
    return f.dots(v, change).real, v @ (f.times(inverse_gaps, adjoint(v) @ change) - rest)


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
    return _errors(f, s, a.shape[-2], misfits, _weights(a, u) ** 0.5 * _weights(a.mT, v) ** 0.5)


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
