"""The derivatives of determinants, in the form of those in `tangents`."""

from .._arrays import Array
from .framework import NONE, Arrays, Framework, Results, Tangent, Tangents, adjoint
from .limits import Limit, Request, limited
from .scaling import line_sizes, nonsingular_qr


def _trace_of_product(f: Framework, a: Array, t: Tangent) -> Tangent:
    return f.total(f.dots(adjoint(a), t))


def det(f: Framework, arrays: Arrays, _: Results, d: Tangents) -> Results:
    return (_trace_of_product(f, f.call("adjugate", arrays)[0], d[0]),)


def slogdet(f: Framework, arrays: Arrays, results: Results, d: Tangents) -> Results:
    trace = _trace_of_product(f, f.call("inv", arrays, False)[0], d[0])
    return 0.5 * (trace - trace.conj()) * results[0], trace.real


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
    factorisation (Stewart, "On the adjugate matrix", 1998).
    """
    xp, (a,) = f.xp, arrays
    if a.shape[-1] <= 1:
        return (xp.ones_like(a),)
    rows, q, r = nonsingular_qr(f, a)
    # Leaving the least scale to the inverse keeps the determinant from underflowing.
    others, ratios = _without_least(f, rows, 1.0), xp.amin(rows, -1)[..., None] / rows
    determinant = f.call("det", (q,))[0] * f.call("det", (r * others[..., None],))[0]
    (inverse,) = f.call("solve_triangular", (r, adjoint(q)), True, NONE, False)
    return (determinant[..., None, None] * inverse * ratios[..., None, :],)


def _cancels(f: Framework, request: Request, *all_sizes: Array) -> Array:
    """Whether a derivative of `adjugate`'s formula would lose half of its digits.

    It has terms that divide by the least size again and again, and cancel. Those that remain
    divide by the next sizes in turn.
    """
    xp, growth = f.xp, f.xp.ones_like(all_sizes[0][..., 0])
    for sizes in all_sizes:
        least, rest = xp.amin(sizes, -1), _without_least(f, sizes, xp.inf)
        for _ in range(request.order):
            rest = _without_least(f, rest, xp.inf)
            growth = growth * xp.minimum(xp.amin(rest, -1), xp.amax(sizes, -1)) / least
    return (growth > float(xp.finfo(sizes.dtype).eps ** -0.5))[..., None]


_THIRD_DERIVATIVE = Limit(
    _cancels,
    "det's third and higher derivatives cannot be found at a matrix that is singular, or nearly so",
)


def adjugate(f: Framework, arrays: Arrays, _: Results, d: Tangents) -> Results:
    """With X = B⁻¹, d adj(B) = det(B) (tr(X dB) X - X dB X).

    Near a singular matrix those two terms cancel. So B is A in the constant bases of its singular
    vectors, where it is diagonal, and the products that would cancel are left out.
    """
    xp, (a,) = f.xp, arrays
    if a.shape[-1] <= 1:
        return (0.0 * d[0],)
    rows = _with_least_raised(f, line_sizes(f, a, -1))[..., None]
    cols = _with_least_raised(f, line_sizes(f, a / rows, -2))[..., None, :]
    u, s, vh = f.call("svd", (f.constant(a) / rows / cols,), False, False, None)
    left, right = adjoint(u / rows), adjoint(vh / cols)
    ones = xp.ones_like(u)
    eye = xp.tril(xp.triu(ones))
    off = ones - eye
    s = xp.clip(s, xp.finfo(s.dtype).eps, None)[..., None, :]
    # The second term is zero, and carries the higher derivatives.
    b = eye * s + left @ (a - f.constant(a)) @ right
    (x,) = f.call("inv", (b,), False)

    db = left @ d[0] @ right
    traces = off @ ((eye * x) * db) @ off + ones @ ((off * x.mT) * db) @ ones
    change = x * traces - (off * x) @ (eye * db) @ (off * x) - x @ (off * db) @ x
    change = limited(f, _THIRD_DERIVATIVE, (s, rows.mT, cols), a, change)
    determinant = f.call("det", (u @ vh,))[0] * f.call("det", (b * rows * cols,))[0]
    return (right @ (determinant[..., None, None] * change) @ left,)
