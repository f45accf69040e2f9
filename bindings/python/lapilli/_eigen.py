"""Eigenvalues and eigenvectors."""

import operator
from typing import NamedTuple

from . import _native
from ._arrays import Array
from ._call import Results, Routine, run
from ._values import real_of


class EighResult(NamedTuple):
    """Real eigenvalues in ascending order, and orthonormal eigenvectors as columns."""

    eigenvalues: Array
    eigenvectors: Array


class EigResult(NamedTuple):
    """Complex eigenvalues, and right eigenvectors as columns of length 1."""

    eigenvalues: Array
    eigenvectors: Array


def eigh(
    a: Array,
    b: Array = None,
    UPLO: str = "L",
    *,
    subset: tuple[int, int] | None = None,
    interval: tuple[float, float] | None = None,
    overwrite: bool = False,
) -> EighResult:
    """The eigenvalues, in ascending order, and eigenvectors of a Hermitian matrix.

    Args:
        a: (..., n, n). The imaginary parts of its diagonal are taken as zero.
        b: A positive definite (..., n, n), for the problem a v = w b v with vᴴ b v = I. A string
            here is `UPLO`, as in NumPy.
        UPLO: The triangle that is read: "L" or "U".
        subset: (lo, hi) returns only eigenpairs lo to hi - 1.
        interval: (low, high) returns only the eigenpairs with low < w <= high, of one matrix.
        overwrite: Allow the eigenvectors to take the place of `a`.

    Raises:
        LinAlgError: `b` is not positive definite, or is singular to working precision.

    >>> w, v = lp.eigh([[2, 1], [1, 2]])
    >>> w, abs(v[:, 1])
    (array([1., 3.]), array([0.70710678, 0.70710678]))
    >>> lp.eigh(np.diag([4, 12]), 4 * np.eye(2), interval=(2, np.inf))
    EighResult(eigenvalues=array([3.]), eigenvectors=array([[0. ],
           [0.5]]))
    """
    return EighResult(*_run_hermitian(_native.eigh, a, b, UPLO, subset, interval, overwrite))


def eigvalsh(
    a: Array,
    b: Array = None,
    UPLO: str = "L",
    *,
    subset: tuple[int, int] | None = None,
    interval: tuple[float, float] | None = None,
    overwrite: bool = False,
) -> Array:
    """The eigenvalues of `eigh`, without the eigenvectors.

    >>> lp.eigvalsh(np.diag([3, 1, 2]), subset=(0, 2))
    array([1., 2.])
    """
    return _run_hermitian(_native.eigvalsh, a, b, UPLO, subset, interval, overwrite)[0]


def eig(a: Array, *, overwrite: bool = False) -> EigResult:
    """The eigenvalues and right eigenvectors of any square matrix. Both are always complex.

    The eigenvalues are in no order, but a real matrix's conjugate pairs are adjacent.

    Args:
        a: (..., n, n).
        overwrite: Allow `a` to be used as workspace or for the eigenvectors.

    >>> a = np.array([[0, -1], [1, 0]])
    >>> w, v = lp.eig(a)
    >>> w.imag, np.allclose(a @ v, v * w)
    (array([ 1., -1.]), True)
    """
    return EigResult(*run(_native.eig, (a,), overwrite))


def eigvals(a: Array, *, overwrite: bool = False) -> Array:
    """The eigenvalues of `eig`, without the eigenvectors.

    >>> np.sort(lp.eigvals([[1, 5], [0, 2]]))
    array([1.+0.j, 2.+0.j])
    """
    return run(_native.eigvals, (a,), overwrite)[0]


def _run_hermitian(
    routine: Routine,
    a: Array,
    b: Array,
    uplo: str,
    subset: tuple[int, int] | None,
    interval: tuple[float, float] | None,
    overwrite: bool,
) -> Results:
    if isinstance(b, str):
        if uplo != "L":
            raise TypeError(f"UPLO is given twice, as {b!r} and {uplo!r}")
        b, uplo = None, b
    if interval is not None:
        if len(interval) != 2:
            raise ValueError(f"interval must be a pair (low, high), not {interval!r}")
        interval = real_of(interval[0], "low"), real_of(interval[1], "high")
    arrays = (a,) if b is None else (a, b)
    return run(routine, arrays, overwrite, _is_upper(uplo), subset_bounds(subset), interval)


def _is_upper(uplo: str) -> bool:
    if uplo not in ("L", "U", "l", "u"):
        raise ValueError(f"UPLO must be 'L' or 'U', not {uplo!r}")
    return uplo in "Uu"


def subset_bounds(subset: tuple[int, int] | None) -> tuple[int, int] | None:
    if subset is None:
        return None
    if len(subset) != 2:
        raise ValueError(f"subset must be a pair (lo, hi), not {subset!r}")
    lo, hi = map(operator.index, subset)
    if max(abs(lo), abs(hi)) >= 2**63:
        raise ValueError(f"the subset ({lo}, {hi}) is outside any matrix")
    return lo, hi
