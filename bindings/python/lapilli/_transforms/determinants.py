"""The derivatives of determinants, in the form of those in `tangents`."""

from .._arrays import Array
from .framework import NONE, Arrays, Framework, Results, Tangent, Tangents, adjoint


def _trace_of_product(f: Framework, a: Array, t: Tangent) -> Tangent:
    return f.total(f.dots(adjoint(a), t))


def det(f: Framework, arrays: Arrays, _: Results, d: Tangents) -> Results:
    return (_trace_of_product(f, f.call("adjugate", arrays)[0], d[0]),)


def slogdet(f: Framework, arrays: Arrays, results: Results, d: Tangents) -> Results:
    trace = _trace_of_product(f, f.call("inv", arrays, False)[0], d[0])
    return 0.5 * (trace - trace.conj()) * results[0], trace.real


def _sizes(f: Framework, a: Array, axis: int) -> Array:
    """The 1-norms of the rows or columns. A line of zeros takes the least of the others."""
    xp, sums = f.xp, abs(f.constant(a)).sum(axis)
    least = xp.amin(xp.where(sums > 0, sums, xp.inf), -1)[..., None]
    return xp.where(sums > 0, sums, xp.where(least < xp.inf, least, xp.finfo(sums.dtype).eps))


def _without_least(f: Framework, sizes: Array, replacement: float) -> Array:
    """Replace one of the least sizes."""
    is_least = sizes == f.xp.amin(sizes, -1)[..., None]
    return f.xp.where(is_least & (f.xp.cumsum(is_least, -1) == 1), replacement, sizes)


def _with_least_raised(f: Framework, sizes: Array) -> Array:
    """The least size becomes the next. A determinant is linear in each line, so a second derivative
    in that line alone is zero, and would otherwise be a magnified rounding error."""
    return f.xp.maximum(sizes, f.xp.amin(_without_least(f, sizes, f.xp.inf), -1)[..., None])


def find_adjugate(f: Framework, arrays: Arrays) -> Results:
    """det(A) A⁻¹, which a singular matrix has too.

    The product is accurate however ill-conditioned A is, if both factors come from one
    factorisation (Stewart, "On the adjugate matrix", 1998). So with the rows scaled, A = Q R, and a
    pivot of R that is below its rounding error is raised to that.
    """
    xp, (a,) = f.xp, arrays
    if a.shape[-1] <= 1:
        return (xp.ones_like(a),)
    rows = _sizes(f, a, -1)
    q, r = f.call("qr", (a / rows[..., None],), 0)
    least = xp.finfo(rows.dtype).eps * _sizes(f, r, -2)
    raised = xp.where(abs(xp.linalg.diagonal(r)) < least, 2 * least, 0)
    r = r + xp.tril(xp.triu(xp.ones_like(r))) * raised[..., None]
    # Leaving the least scale to the inverse keeps the determinant from underflowing.
    others, ratios = _without_least(f, rows, 1.0), xp.amin(rows, -1)[..., None] / rows
    determinant = f.call("det", (q,))[0] * f.call("det", (r * others[..., None],))[0]
    (inverse,) = f.call("solve_triangular", (r, adjoint(q)), True, NONE, False)
    return (determinant[..., None, None] * inverse * ratios[..., None, :],)


def adjugate(f: Framework, arrays: Arrays, _: Results, d: Tangents) -> Results:
    """With X = B⁻¹, d adj(B) = det(B) (tr(X dB) X - X dB X).

    Near a singular matrix those two terms cancel. So B is A in the constant bases of its singular
    vectors, where it is diagonal, and the products that would cancel are left out.
    """
    xp, (a,) = f.xp, arrays
    if a.shape[-1] <= 1:
        return (0.0 * d[0],)
    rows = _with_least_raised(f, _sizes(f, a, -1))[..., None]
    cols = _with_least_raised(f, _sizes(f, a / rows, -2))[..., None, :]
    u, s, vh = f.call("svd", (f.constant(a) / rows / cols,), False, False, None)
    left, right = adjoint(u / rows), adjoint(vh / cols)
    ones = xp.ones_like(u)
    eye = xp.tril(xp.triu(ones))
    off = ones - eye
    # The second term is zero, and carries the higher derivatives.
    b = (
        eye * xp.clip(s, xp.finfo(s.dtype).eps, None)[..., None]
        + left @ (a - f.constant(a)) @ right
    )
    (x,) = f.call("inv", (b,), False)

    db = left @ d[0] @ right
    traces = off @ ((eye * x) * db) @ off + ones @ ((off * x.mT) * db) @ ones
    change = x * traces - (off * x) @ (eye * db) @ (off * x) - x @ (off * db) @ x
    determinant = f.call("det", (u @ vh,))[0] * f.call("det", (b * rows * cols,))[0]
    return (right @ (determinant[..., None, None] * change) @ left,)
