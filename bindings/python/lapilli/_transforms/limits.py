"""Errors in place of derivatives that a formula would get wrong.

A formula cannot tell whether it will be differentiated again. So it passes a tangent through the
operation "limited". That changes nothing and tests nothing, but its own derivative does the test.
"""

from collections.abc import Callable
from typing import NamedTuple

from .._arrays import Array
from .framework import Arrays, Framework, Options, Results, Tangent, Tangents


class Request(NamedTuple):
    """A derivative of a formula."""

    # How often the formula is differentiated.
    order: int
    # In reverse mode the limited tangent's place is taken by the loss's slopes. These are they, if
    # they are constants: that is, if the loss is linear in the result.
    slopes: Array | None


class Limit(NamedTuple):
    """Where the derivatives of a formula are wrong."""

    # From the framework, a `Request`, the arrays and `options`: a matrix of flags for each member.
    is_passed: Callable[..., Array]
    cause: str
    options: Options = ()


def refusal(f: Framework, flags: Array, cause: str, like: Array) -> Array:
    """A zero for each member, or LinAlgError if any flag is set. Compiled code drops the test
    unless the zero is used."""
    counts = flags.sum((-2, -1), dtype=like.real.dtype)[..., None, None]
    return f.call("refusal", (counts,), cause)[0]


def limited(f: Framework, limit: Limit, arrays: Arrays, t: Tangent) -> Tangent:
    """The matrix `t`, whose derivative in the first of the arrays raises beyond the limit.

    That array broadcasts to `t`, and is real if `t` is.
    """
    return f.call("limited", (arrays[0], *map(f.constant, arrays[1:]), t), limit, 1)[0]


def limited_values(f: Framework, limit: Limit, arrays: Arrays, dw: Tangent) -> Tangent:
    """The same for a tangent of values. The first of the arrays has those as a row."""
    return f.self_adjoint(lambda x: limited(f, limit, arrays, x[..., None, :])[..., 0, :], dw)


def enforce(
    f: Framework, arrays: Arrays, _: Results, d: Tangents, limit: Limit, order: int
) -> Results:
    """The tangent of "limited". An array that is not differentiated has None for its own."""
    *known, t = arrays
    through = None if d[-1] is None else f.call("limited", (*known, d[-1]), limit, order)[0]
    if d[0] is None:
        return (through,)
    request = Request(order, f.constant(t) if through is None else None)
    flags = limit.is_passed(f, request, *map(f.constant, known), *limit.options)
    # This is zero, and carries the test to the next derivative.
    zero = (refusal(f, flags, limit.cause, t) * t) * d[0]
    (zero,) = f.call("limited", (*known, zero), limit, order + 1)
    return (zero if through is None else through + zero,)
