"""The singular value decomposition and the pseudo-inverse."""

from enum import Enum
from typing import Literal, NamedTuple, overload

import numpy as np

from . import _native
from ._arrays import Array
from ._call import converted, run
from ._dtypes import is_single
from ._eigen import subset_bounds
from ._transforms import pinv_if_tracked
from ._values import floats_of


class _Default(Enum):
    """Stands for an argument that was left out, where None has a meaning of its own."""

    UNSET = "unset"


class SVDResult(NamedTuple):
    """The matrix is U @ diag(S) @ Vh."""

    U: Array
    S: Array
    Vh: Array


@overload
def svd(
    a: Array,
    full_matrices: bool = ...,
    compute_uv: Literal[True] = ...,
    hermitian: bool = ...,
    *,
    subset: tuple[int, int] | None = ...,
    overwrite: bool = ...,
) -> SVDResult: ...
@overload
def svd(
    a: Array,
    full_matrices: bool = ...,
    compute_uv: bool = ...,
    hermitian: bool = ...,
    *,
    subset: tuple[int, int] | None = ...,
    overwrite: bool = ...,
) -> Array: ...
def svd(
    a: Array,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    subset: tuple[int, int] | None = None,
    overwrite: bool = False,
) -> Array:
    """The decomposition a = U diag(S) Vh, with S in descending order.

    Args:
        a: (..., m, n).
        full_matrices: U and Vh are square. Otherwise they have min(m, n) columns and rows.
        compute_uv: If False, return S alone.
        hermitian: `a` is Hermitian. Read only its lower triangle.
        subset: (lo, hi) returns only singular triplets lo to hi - 1, counting from the largest.
            U and Vh then have hi - lo columns and rows, whatever `full_matrices` is.
        overwrite: Allow `a` to be used as workspace or for a result.

    >>> u, s, vh = lp.svd([[0, 2], [3, 0], [0, 0]], full_matrices=False)
    >>> u.shape, s, vh.shape
    ((3, 2), array([3., 2.]), (2, 2))
    """
    bounds = subset_bounds(subset)
    if not compute_uv:
        return run(_native.svdvals, (a,), overwrite, bool(hermitian), bounds)[0]
    options = bool(full_matrices), bool(hermitian), bounds
    return SVDResult(*run(_native.svd, (a,), overwrite, *options))


def svdvals(x: Array, *, subset: tuple[int, int] | None = None, overwrite: bool = False) -> Array:
    """The singular values, in descending order.

    Args:
        x: (..., m, n).
        subset: (lo, hi) returns only values lo to hi - 1, counting from the largest.
        overwrite: Allow `x` to be used as workspace.

    >>> lp.svdvals([[0, 2], [3, 0]])
    array([3., 2.])
    """
    return run(_native.svdvals, (x,), overwrite, False, subset_bounds(subset))[0]


def pinv(
    a: Array,
    rcond: Array = None,
    hermitian: bool = False,
    *,
    rtol: Array = _Default.UNSET,
    overwrite: bool = False,
) -> Array:
    """The Moore-Penrose pseudo-inverse.

    Args:
        a: (..., m, n).
        rcond: Singular values up to this times the largest count as zero. An array is broadcast to
            the batch. The default is 1e-15; in single precision, that of `lstsq`.
        hermitian: `a` is Hermitian. Read only its lower triangle.
        rtol: Another name for `rcond`, but None means ε max(m, n).
        overwrite: Allow `a` to be used as workspace or for the result.

    >>> lp.pinv([[1, 1], [1, 1]])
    array([[0.25, 0.25],
           [0.25, 0.25]])
    """
    if rtol is _Default.UNSET:
        if rcond is None:
            return run(_native.pinv, (a,), overwrite, [], bool(hermitian))[0]
    elif rcond is None:
        rcond = rtol
    else:
        raise ValueError("give rcond or rtol, not both")

    a, shape, dtype = converted(a)
    if rcond is None:
        rcond = max([0, *shape[-2:]]) * (2.0**-23 if is_single(dtype) else 2.0**-52)
    is_number = isinstance(rcond, int | float | np.generic)
    if not is_number and (tracked := pinv_if_tracked(a, rcond, bool(hermitian))) is not None:
        return tracked
    return run(_native.pinv, (a,), overwrite, _cutoffs(rcond, shape[:-2]), bool(hermitian))[0]


def _cutoffs(rcond: Array, batch: tuple[int, ...]) -> list[float]:
    """One value for the whole batch, or one for each member."""
    if isinstance(rcond, int | float):
        return [float(rcond)]
    values = floats_of(rcond, "rcond")
    if values.size == 1:
        return [values.item()]
    try:
        return list(np.broadcast_to(values, batch).ravel().tolist())
    except ValueError:
        raise ValueError(
            f"rcond has shape {values.shape}, which does not broadcast to the batch {tuple(batch)}"
        ) from None
