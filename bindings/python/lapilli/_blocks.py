"""Matrices that are sums of dense and low-rank blocks."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, SupportsIndex

import numpy as np

from . import _native
from ._arrays import Argument, Array, argument_for
from ._call import Arguments, integer, plain_call, wait_for
from ._context import SharingFailures, current_session
from ._dtypes import FLOATING, complex_of, dtype_name, is_complex, requested_dtype, working_dtype
from ._krylov import Callback, NativeOperator, Operator, krylov_solve
from ._transforms import (
    LinearMap,
    Registered,
    Solving,
    apply_compiled,
    apply_tracked,
    is_tracked,
    outside_graphs,
)


class BlockMatrix(NativeOperator, Registered):
    """A sum of blocks, packed once on the devices of the present context, where it then lives.

    Args:
        shape: The rows and the columns.
        blocks: `(row, col, D)` for a dense block whose first entry is there, or `(row, col, U, V)`
            for the product `U @ V`. They may overlap, and lie on the host or on a card. They are
            not needed afterwards, and unless they come in a list or tuple each is copied as it
            comes. With a communicator each rank gives its own.
        dtype: The type to convert the blocks to. By default they must all have the same.
        balance: With a communicator: deal the blocks out again, so that all ranks hold equal bytes.

    Attributes:
        shape, dtype: As a NumPy array's.

    Raises:
        ValueError, TypeError, LinAlgError: A block lies outside the matrix, has factors that do not
            match or another type, or holds a NaN or Inf. The message gives its place in the list.

    >>> u, v = np.ones((2, 1)), np.array([[1.0, 2.0]])
    >>> b = lp.BlockMatrix((3, 3), [(0, 0, 4 * np.eye(3)), (1, 0, u, v)])
    >>> b @ np.ones(3)
    array([4., 7., 7.])
    >>> b.solve([4, 7, 7]).round(6)
    array([1., 1., 1.])
    """

    # NumPy would take it for an array that holds one object.
    __array_ufunc__ = None
    _matrix: _native.BlockMatrix

    @outside_graphs
    def __init__(
        self,
        shape: Sequence[SupportsIndex],
        blocks: Iterable[Sequence[Any]],
        *,
        dtype: object = None,
        balance: bool = False,
    ) -> None:
        session = current_session()
        with SharingFailures(session):
            rows, cols = _shape_of(shape)
            given = _GivenBlocks(blocks, dtype)
            sample = given.sample()
            balance = bool(balance)
        name = _agree_on_dtype(session, given.dtype)
        call = plain_call(session)
        self._adopt(
            session, _native.block_matrix(call, name, rows, cols, given.operands, balance), sample
        )

    def _adopt(self, session: _native.Session, matrix: _native.BlockMatrix, sample: Array) -> None:
        rows, cols, dtype = matrix.layout()
        self._session, self._matrix, self._sample = session, matrix, sample
        self.shape, self.dtype = (rows, cols), np.dtype(dtype)
        self._register(self.shape, self.dtype.name)

    @property
    @outside_graphs
    def nbytes(self) -> int:
        """All that it keeps, on all ranks."""
        return self._matrix.sizes()[0]

    @property
    @outside_graphs
    def device_nbytes(self) -> list[int]:
        """What it keeps on each of this rank's devices."""
        return self._matrix.sizes()[1]

    def __copy__(self) -> "BlockMatrix":
        """It never changes, and compiled code must find it for as long as any copy lives."""
        return self

    def __repr__(self) -> str:
        rows, cols = self.shape
        return f"<BlockMatrix {rows} x {cols} of {self.dtype}, in {self.nbytes:,} bytes>"

    def matvec(self, x: Array) -> Array:
        """The product with a vector or a matrix of them: the same kind of array, on its device.

        It is in the matrix's precision, whatever that of `x`.
        """
        return self._multiply(x, adjoint=False)

    def rmatvec(self, x: Array) -> Array:
        """The same with the conjugate transpose."""
        return self._multiply(x, adjoint=True)

    __matmul__ = matmat = matvec
    rmatmat = rmatvec

    @outside_graphs
    def to_dense(self) -> Array:
        """The sum, as the kind of array that the first block was, on its device."""
        with SharingFailures(self._session):
            arguments = Arguments((self._sample,), dtype=self.dtype.name)
            call = arguments.call(self._session)
        return arguments.adopt(*_native.to_dense(call, self._matrix))

    def solve(
        self,
        b: Array,
        method: str = "gmres",
        tol: float | None = None,
        *,
        x0: Array = None,
        preconditioner: Operator = None,
        maxiter: SupportsIndex | None = None,
        restart: SupportsIndex | None = None,
        callback: Callback | None = None,
        full_output: bool = False,
    ) -> Array:
        """`krylov_solve` with this matrix."""
        if x0 is None and not full_output:
            solving = Solving(method, tol, preconditioner, maxiter, restart, callback)
            if (tracked := self._apply_if_tracked(b, False, solving)) is not None:
                return tracked
        return krylov_solve(
            self,
            b,
            method,
            tol,
            x0=x0,
            preconditioner=preconditioner,
            maxiter=maxiter,
            restart=restart,
            callback=callback,
            full_output=full_output,
        )

    def _is_symmetric(self) -> bool:
        return False

    def _solve_adjoint(self, solving: Solving, b: Array) -> Array:
        """The caller's preconditioner does not serve the adjoint."""
        return krylov_solve(self.rmatvec, b, **solving._replace(preconditioner=None)._asdict())

    def _linear_map(self, solving: Solving | None) -> LinearMap:
        """The product, or the solve."""
        if solving is None:
            return LinearMap(self.matvec, self.rmatvec, self.shape, self.dtype.name)
        options = solving._asdict()
        dtype = self.dtype.name
        if is_complex(dtype_name(getattr(solving.preconditioner, "dtype", None))):
            dtype = complex_of(dtype)
        is_native = isinstance(solving.preconditioner, str | NativeOperator | None)
        return LinearMap(
            partial(self.solve, **options),
            None if self._is_symmetric() else partial(self._solve_adjoint, solving),
            self.shape,
            dtype,
            not is_native or dtype != self.dtype.name,
        )

    def _apply_if_tracked(self, x: Array, adjoint: bool, solving: Solving | None) -> Array | None:
        if (compiled := apply_compiled(self._handle, x, adjoint, solving)) is not None:
            return compiled
        if not is_tracked(x):
            return None
        linear = self._linear_map(solving)
        return apply_tracked(linear.adjoint() if adjoint else linear, x)

    def _multiply(self, x: Array, adjoint: bool) -> Array:
        if (tracked := self._apply_if_tracked(x, adjoint, None)) is not None:
            return tracked
        dtype = dtype_name(self.dtype)
        with SharingFailures(self._session):
            argument = argument_for(x)
            in_parts = is_complex(argument.dtype) and not is_complex(dtype)
            if not in_parts:
                arguments = Arguments((argument.array,), dtype=dtype)
                call = arguments.call(self._session)
        if in_parts:
            # A rank whose vector is real must not take part in only the first product.
            self._session.gather("multiplying a real matrix by a complex vector", 0)
            x = argument.array
            return self._multiply(x.real, adjoint) + 1j * self._multiply(x.imag, adjoint)
        return arguments.adopt(*_native.multiply(call, self._matrix, adjoint))


class _GivenBlocks:
    """A caller's blocks, checked as far as Python's types go, with no work pending on them."""

    def __init__(self, blocks: Iterable[Sequence[Any]], dtype: Any) -> None:
        self.dtype: str | None = None
        self.operands: list[tuple[int, int, _native.Operand, _native.Operand | None]] = []
        self._converts = dtype is not None
        # A generator may fill the same array anew for each block.
        self._copies = not isinstance(blocks, list | tuple)
        self._one_of_each_kind: dict[object, Argument] = {}
        if dtype is not None:
            self.dtype = requested_dtype(dtype)
        for number, block in enumerate(blocks):
            try:
                self._add(block)
            except (TypeError, ValueError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"block {number}: {error}") from None
        for argument in self._one_of_each_kind.values():
            wait_for(argument)

    def sample(self) -> Array:
        first = next(iter(self._one_of_each_kind.values()), None)
        return np.zeros(1) if first is None else sample_of(first)

    def _add(self, block: Sequence[Any]) -> None:
        if not isinstance(block, tuple | list) or len(block) not in (3, 4):
            raise TypeError("it must be (row, col, D) or (row, col, U, V)")
        row, col = integer(block[0], "its row"), integer(block[1], "its column")
        u = self._operand(block[2])
        self.operands.append((row, col, u, self._operand(block[3]) if len(block) == 4 else None))

    def _operand(self, array: Array) -> _native.Operand:
        argument = argument_for(array)
        own = working_dtype(argument.dtype)
        self.dtype = dtype = self.dtype or own
        if own != dtype and not self._converts:
            raise TypeError(
                f"it has an array of {argument.dtype}, but those before it are {dtype}: "
                "convert it, or give dtype"
            )
        if is_complex(own) and not is_complex(dtype):
            raise TypeError(f"it has an array of {own}, which {dtype} cannot hold")
        operand = argument.operand(dtype, copy=self._copies)
        if len(operand.shape) != 2:
            raise ValueError(f"its arrays must be matrices, not of shape {tuple(operand.shape)}")
        if self._copies:
            wait_for(argument)  # a generator may be on another stream by its next block
        self._one_of_each_kind.setdefault((type(argument), argument.gpu), argument)
        return operand


def sample_of(argument: Argument) -> Array:
    """An array of its kind and device, which keeps no more memory alive than it must."""
    if (allocate := argument.allocator()) is None:
        return argument.array
    made = allocate((1,), argument.dtype)
    return made[0] if isinstance(made, tuple) else made


def _shape_of(shape: Sequence[SupportsIndex]) -> tuple[int, int]:
    try:
        rows, cols = shape
    except (TypeError, ValueError):
        raise TypeError(f"shape must be (rows, cols), not {shape!r}") from None
    return integer(rows, "the number of rows"), integer(cols, "the number of columns")


def _agree_on_dtype(session: _native.Session, own: str | None) -> str:
    """A rank that holds nothing takes the type of the others."""
    codes = session.gather("making a block matrix", -1 if own is None else FLOATING.index(own))
    ranks = {FLOATING[code]: rank for rank, code in enumerate(codes) if code >= 0}
    if len(ranks) > 1:
        types = ", ".join(f"rank {rank} has {dtype}" for dtype, rank in ranks.items())
        raise TypeError(f"the ranks disagree on the type of the entries: {types}")
    return next(iter(ranks), "float64")
