"""The QR factorisation and least squares."""

from typing import Literal, NamedTuple, overload

from . import _native
from ._arrays import Array
from ._call import run, scalar_if_numpy
from ._values import optional_float

_MODES = {name: mode.value for name, mode in _native.QrMode.__members__.items()}


class QRResult(NamedTuple):
    """The matrix is Q @ R."""

    Q: Array
    R: Array


class LstsqResult(NamedTuple):
    """What `lstsq` returns."""

    x: Array
    residuals: Array
    rank: Array
    singular_values: Array


@overload
def qr(
    a: Array, mode: Literal["reduced", "complete"] = ..., *, overwrite: bool = ...
) -> QRResult: ...
@overload
def qr(a: Array, mode: str, *, overwrite: bool = ...) -> Array: ...
def qr(a: Array, mode: str = "reduced", *, overwrite: bool = False) -> Array:
    """The factorisation a = Q R, by Householder reflections.

    Args:
        a: (..., m, n). Below, k is min(m, n).
        mode: "reduced" returns Q (m, k) and R (k, n); "complete" Q (m, m) and R (m, n); "r" just
            R (k, n); "raw" h (n, m), the transpose of what LAPACK's geqrf leaves, and tau (k,).
        overwrite: Allow `a` to be used as workspace or for a result.

    >>> q, r = lp.qr([[3], [4]])
    >>> q.T, r
    (array([[-0.6, -0.8]]), array([[-5.]]))
    """
    if mode not in _MODES:
        raise ValueError(f"mode must be 'reduced', 'complete', 'r' or 'raw', not {mode!r}")
    q, r, h, tau = run(_native.qr, (a,), overwrite, _MODES[mode])
    if mode == "raw":
        return h, tau
    return r if mode == "r" else QRResult(q, r)


def lstsq(
    a: Array,
    b: Array,
    rcond: float | None = None,
    *,
    singular_values: bool = False,
    overwrite: bool = False,
) -> LstsqResult:
    """The shortest x that minimises ‖b - a x‖, for a matrix of any shape and rank.

    Args:
        a: (..., m, n).
        b: A vector (m,), or (..., m, k).
        rcond: Singular values up to this times the largest count as zero. With s = max(m, n), the
            default is ε s; in single precision, ε min(s, 4 √s). A negative value means ε / 2.
        singular_values: Return those of `a`, which can take longer than the solution.
        overwrite: Allow `a` to be used as workspace. `b` is never changed.

    Returns:
        `x`; `residuals`, the squared norm of each column of b - a x; `rank`; and
        `singular_values`, which is None unless asked for.

    >>> x, residuals, rank, _ = lp.lstsq([[1, 1], [2, 2], [2, 2]], [2, 4, 4])
    >>> print(x, rank)
    [1. 1.] 1
    """
    cutoff = optional_float(rcond, "rcond")
    x, residuals, rank, s = run(_native.lstsq, (a, b), overwrite, cutoff, bool(singular_values))
    return LstsqResult(x, residuals, scalar_if_numpy(rank), s)
