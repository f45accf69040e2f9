"""Square systems, inverses and determinants, and the LU factorisation behind them."""

import warnings
from typing import NamedTuple

import numpy as np

from . import _native
from ._arrays import Array
from ._call import Arguments, run, scalar_if_numpy
from ._errors import LinAlgWarning
from ._hmatrix import HMatrix

_TRANSPOSES: dict[int | str, int] = {name: i for i in range(3) for name in (i, "NTC"[i])}


class SlogdetResult(NamedTuple):
    """The determinant is sign * exp(logabsdet)."""

    sign: Array
    logabsdet: Array


def solve(a: Array, b: Array, *, positive: bool = False, overwrite: bool = False) -> Array:
    """The solution of a x = b.

    Args:
        a: (..., n, n), or an `HMatrix`, which uses its own `solve`.
        b: A vector (n,), or (..., n, k).
        positive: `a` is Hermitian positive definite. Read only its lower triangle and use Cholesky,
            which streams a matrix that is larger than the devices.
        overwrite: Allow `a` to be used as workspace. `b` is never changed.

    Raises:
        LinAlgError: `a` is singular to working precision once its rows and columns are scaled, or
            is not positive definite as promised.

    >>> lp.solve([[2, 1], [0, 4]], [4, 8])
    array([1., 2.])
    """
    if isinstance(a, HMatrix):
        return a.solve(b, "cg" if positive else None)
    return run(_native.solve, (a, b), overwrite, bool(positive))[0]


def inv(a: Array, *, positive: bool = False, overwrite: bool = False) -> Array:
    """The inverse.

    Args:
        a: (..., n, n).
        positive: `a` is Hermitian positive definite. Read only its lower triangle and use Cholesky.
        overwrite: Allow the inverse to take the place of `a`.

    Raises:
        LinAlgError: `a` is singular to working precision once its rows and columns are scaled, or
            is not positive definite as promised.

    >>> lp.inv([[2, 1], [1, 1]])
    array([[ 1., -1.],
           [-1.,  2.]])
    """
    return run(_native.inv, (a,), overwrite, bool(positive))[0]


def det(a: Array, *, overwrite: bool = False) -> Array:
    """The determinant, which is 0 for a singular matrix. `slogdet` cannot overflow as it can.

    Args:
        a: (..., n, n).
        overwrite: Allow `a` to be used as workspace.

    >>> print(lp.det([[0, 2], [4, 0]]).round(12))
    -8.0
    """
    return scalar_if_numpy(run(_native.det, (a,), overwrite)[0])


def slogdet(a: Array, *, overwrite: bool = False) -> SlogdetResult:
    """The determinant's sign and the logarithm of its modulus: (0, -inf) for a singular matrix.

    Args:
        a: (..., n, n), or an `HMatrix`: see its `logdet`.
        overwrite: Allow `a` to be used as workspace.

    Raises:
        LinAlgError: `a` is an `HMatrix` that is singular, or nearly so, to within its `tol`.

    >>> print(*lp.slogdet([[0, 1], [1, 0]]))
    -1.0 0.0
    """
    if isinstance(a, HMatrix):
        return SlogdetResult(*a._slogdet())
    sign, logabsdet = run(_native.slogdet, (a,), overwrite)
    return SlogdetResult(scalar_if_numpy(sign), scalar_if_numpy(logabsdet))


def lu_factor(a: Array, *, overwrite: bool = False) -> tuple[Array, Array]:
    """The factorisation P a = L U with partial pivoting, as `scipy.linalg.lu_factor` gives it.

    Args:
        a: (..., m, n).
        overwrite: Allow `lu` to take the place of `a`.

    Returns:
        `lu`, which holds U and below it L without its unit diagonal, and `piv`: row i was swapped
        with row piv[i], counting from 0.

    Warns:
        LinAlgWarning: `a` is singular. It is factored all the same.

    >>> lu, piv = lp.lu_factor([[1, 3], [2, 4]])
    >>> lu
    array([[2. , 4. ],
           [0.5, 1. ]])
    >>> piv
    array([1, 1])
    """
    lu, piv, zero_pivot, batch_index = run(_native.lu_factor, (a,), overwrite)
    if zero_pivot is not None:
        which = "the matrix" if batch_index is None else f"member {batch_index} of the batch"
        message = f"{which} is singular: diagonal entry {zero_pivot} of U (counting from 1) is zero"
        warnings.warn(message, LinAlgWarning, stacklevel=2)
    return lu, piv


def lu_solve(lu_and_piv: tuple[Array, Array], b: Array, trans: int = 0) -> Array:
    """The solution of a x = b, from `lu_factor(a)` or SciPy's.

    Args:
        lu_and_piv: (..., n, n) and (..., n).
        b: A vector (n,), or (..., n, k).
        trans: 1 solves aᵀ x = b, and 2 solves aᴴ x = b.

    Raises:
        LinAlgError: The matrix is singular.

    >>> lp.lu_solve(lp.lu_factor([[1, 3], [2, 4]]), [7, 10])
    array([1., 2.])
    """
    lu, piv = lu_and_piv
    return Arguments((lu, piv, b), pivots=1).run(_native.lu_solve, False, _transpose(trans))[0]


def solve_triangular(
    a: Array, b: Array, lower: bool = False, trans: int | str = 0, unit_diagonal: bool = False
) -> Array:
    """The solution of a x = b for a triangular matrix.

    Args:
        a: (..., n, n). Only its upper triangle is read, or with `lower` its lower one.
        b: A vector (n,), or (..., n, k).
        lower: Whether `a` is lower triangular.
        trans: 1 or "T" solves aᵀ x = b, and 2 or "C" solves aᴴ x = b.
        unit_diagonal: Take the diagonal as ones, without reading it.

    Raises:
        LinAlgError: The diagonal has a zero.

    >>> lp.solve_triangular([[2, 0], [1, 4]], [2, 9], lower=True)
    array([1., 2.])
    """
    # SciPy's third argument is `trans`, which must not pass for `lower`.
    if not isinstance(lower, (bool, np.bool_)):
        raise TypeError(f"lower must be True or False, not {lower!r}; give trans by name")
    options = not lower, _transpose(trans), bool(unit_diagonal)
    return run(_native.solve_triangular, (a, b), False, *options)[0]


def _transpose(trans: int | str) -> int:
    if trans not in _TRANSPOSES:
        raise ValueError(f"trans must be 0, 1 or 2, or 'N', 'T' or 'C', not {trans!r}")
    return _TRANSPOSES[trans]
