"""Eigenvalues and eigenvectors."""

import operator
from typing import NamedTuple

from . import _native
from ._arrays import Array
from ._call import run


class EighResult(NamedTuple):
    """Real eigenvalues in ascending order, and orthonormal eigenvectors as columns."""

    eigenvalues: Array
    eigenvectors: Array


class EigResult(NamedTuple):
    """Complex eigenvalues, and right eigenvectors as columns of length 1."""

    eigenvalues: Array
    eigenvectors: Array


def eigh(
    a: Array, UPLO: str = "L", *, subset: tuple[int, int] | None = None, overwrite: bool = False
) -> EighResult:
    """The eigenvalues, in ascending order, and eigenvectors of a Hermitian matrix.

    Args:
        a: (..., n, n). The imaginary parts of its diagonal are taken as zero.
        UPLO: The triangle that is read: "L" or "U".
        subset: (lo, hi) returns only eigenpairs lo to hi - 1.
        overwrite: Allow the eigenvectors to take the place of `a`.

    >>> w, v = lp.eigh([[2, 1], [1, 2]])
    >>> w, abs(v[:, 1])
    (array([1., 3.]), array([0.70710678, 0.70710678]))
    """
    return EighResult(*run(_native.eigh, (a,), overwrite, _is_upper(UPLO), subset_bounds(subset)))


def eigvalsh(
    a: Array, UPLO: str = "L", *, subset: tuple[int, int] | None = None, overwrite: bool = False
) -> Array:
    """The eigenvalues of `eigh`, without the eigenvectors.

    >>> lp.eigvalsh(np.diag([3, 1, 2]), subset=(0, 2))
    array([1., 2.])
    """
    return run(_native.eigvalsh, (a,), overwrite, _is_upper(UPLO), subset_bounds(subset))[0]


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
