"""Condition numbers and ranks."""

import math

import numpy as np

from . import _native
from ._arrays import Array
from ._call import Arguments, run, scalar_if_numpy
from ._values import floats_of

_NORMS: dict[float | str | None, _native.Norm] = {
    None: _native.Norm.two,
    2: _native.Norm.two,
    -2: _native.Norm.minus_two,
    1: _native.Norm.one,
    -1: _native.Norm.minus_one,
    math.inf: _native.Norm.infinity,
    -math.inf: _native.Norm.minus_infinity,
    "fro": _native.Norm.frobenius,
    "f": _native.Norm.frobenius,
    "nuc": _native.Norm.nuclear,
}


def cond(x: Array, p: float | str | None = None, *, overwrite: bool = False) -> Array:
    """The condition number ‖x‖ ‖x⁻¹‖. It is huge or infinite for a singular matrix.

    Args:
        x: (..., n, n), or (..., m, n) in the norms ±2.
        p: The norm: 2 (or None) for the largest singular value, 1 for the largest absolute sum of a
            column, and inf for that of a row; their negatives for the smallest; "fro" or "nuc".
        overwrite: Allow `x` to be used as workspace.

    >>> print(lp.cond([[4, 0], [0, 1]]), lp.cond([[1, 2], [2, 4]], 1))
    4.0 inf
    """
    if p not in _NORMS:
        raise ValueError(f"p must be None, ±1, ±2, ±inf, 'fro' or 'nuc', not {p!r}")
    return scalar_if_numpy(run(_native.cond, (x,), overwrite, _NORMS[p])[0])


def matrix_rank(
    A: Array,
    tol: Array = None,
    hermitian: bool = False,
    rtol: Array = None,
    *,
    overwrite: bool = False,
) -> Array:
    """The number of singular values above a tolerance.

    Args:
        A: (..., m, n). A vector or a number has rank 1 unless it is zero, whatever the tolerance.
        tol: The tolerance. An array and the batch are broadcast together.
        hermitian: `A` is Hermitian. Read only its lower triangle.
        rtol: In place of `tol`, relative to the largest singular value. The default is ε max(m, n).
        overwrite: Allow `A` to be used as workspace.

    >>> print(lp.matrix_rank([[1, 2], [2, 4]]), lp.matrix_rank(np.diag([1, 3]), tol=[0, 2, 4]))
    1 [2 1 0]
    """
    if tol is not None and rtol is not None:
        raise ValueError("give tol or rtol, not both")
    arguments = Arguments((A,))
    shape = tuple(arguments.operands[0].shape)
    name, given = ("rtol", rtol) if tol is None else ("tol", tol)
    batch, tolerances = shape[:-2], []
    if given is not None and len(shape) >= 2:
        values = floats_of(given, name)
        try:
            batch = np.broadcast_shapes(batch, values.shape)
        except ValueError:
            raise ValueError(
                f"{name} has shape {values.shape}, which does not broadcast with the batch {batch}"
            ) from None
        tolerances = (
            (values if values.size == 1 else np.broadcast_to(values, batch)).ravel().tolist()
        )
    options = batch, tolerances, tol is None, bool(hermitian)
    return scalar_if_numpy(arguments.run(_native.matrix_rank, overwrite, *options)[0])
