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
    # The limited tangent. In reverse mode its place is taken by the loss's slopes.
    slopes: Array
    # Whether those are constants, as they are if the loss is linear in the result.
    is_linear: bool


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


def limited(f: Framework, limit: Limit, arrays: Arrays, moving: Array, t: Tangent) -> Tangent:
    """The matrix `t`, whose derivative in `moving` raises if the arrays are beyond the limit.

    `moving` broadcasts to `t`, is real if `t` is, and has all the arrays' batch axes.
    """
    return f.call("limited", (moving, *map(f.constant, arrays), t), limit, 1)[0]


def limited_values(f: Framework, limit: Limit, arrays: Arrays, dw: Tangent) -> Tangent:
    """The same for a tangent of values. The first of the arrays has those as a row."""

    def step(x: Array) -> Array:
        return limited(f, limit, arrays, arrays[0], x[..., None, :])[..., 0, :]

    return f.self_adjoint(step, dw)


def enforce(
    f: Framework, arrays: Arrays, _: Results, d: Tangents, limit: Limit, order: int
) -> Results:
    """The tangent of "limited". An array that is not differentiated has None for its own."""
    *known, t = arrays
    through = None if d[-1] is None else f.call("limited", (*known, d[-1]), limit, order)[0]
    if d[0] is None:
        return (through,)
    request = Request(order, f.constant(t), through is None)
    flags = limit.is_passed(f, request, *known[1:], *limit.options)
    # This is zero, and carries the test to the next derivative.
    zero = (refusal(f, flags, limit.cause, t) * t) * d[0]
    (zero,) = f.call("limited", (*known, zero), limit, order + 1)
    return (zero if through is None else through + zero,)
