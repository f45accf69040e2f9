"""Approximate factorisations of H-matrices."""

from typing import Any

import numpy as np

from . import _native
from ._arrays import Array, argument_for
from ._call import Arguments
from ._context import SharingFailures
from ._dtypes import complex_of, is_complex
from ._krylov import NativeOperator
from ._transforms import outside_graphs


class HFactorization(NativeOperator):
    """An approximate Cholesky or LU factorisation, from `HMatrix.factor`. It is a preconditioner.

    Attributes:
        shape, dtype: Those of the matrix.
        tol: The couplings that were dropped are below this, relative to the diagonal blocks.
        nbytes: The memory that it takes.
        is_cholesky: Whether it is Cholesky's, and not LU.

    >>> h = lp.HMatrix.from_kernel(np.linspace(0, 1, 3000), "matern", length=0.1, diagonal=0.01)
    >>> f = h.factor(1e-8)
    >>> f.is_cholesky, np.allclose(h @ f.solve(np.ones(3000)), 1)
    (True, True)
    """

    _matrix: _native.Factorization

    def __init__(
        self,
        session: _native.Session,
        factors: _native.Factorization,
        shape: tuple[int, int],
        dtype: np.dtype[Any],
    ) -> None:
        self._session, self._matrix, self.shape, self.dtype = session, factors, shape, dtype
        self.tol, self.nbytes, self.is_cholesky = factors.facts()

    def __repr__(self) -> str:
        kind = "Cholesky" if self.is_cholesky else "LU"
        facts = f"{kind}, tol {self.tol:g}, in {self.nbytes:,} bytes"
        return f"<HFactorization of order {self.shape[0]}: {facts}>"

    @outside_graphs
    def solve(self, b: Array) -> Array:
        """The approximate solution for a vector or a matrix of them, with no iteration."""
        with SharingFailures(self._session):
            argument = argument_for(b)
            dtype = complex_of(self.dtype.name) if is_complex(argument.dtype) else self.dtype.name
            arguments = Arguments((argument.array,), dtype=dtype)
            call = arguments.call(self._session)
        return arguments.adopt(*self._matrix.solve(call))

    # This makes it a preconditioner in other contexts too.
    __call__ = solve
