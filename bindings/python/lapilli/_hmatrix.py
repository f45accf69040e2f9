"""Matrices of points and a kernel, compressed to a tolerance."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import Array, argument_for
from ._blocks import BlockMatrix, sample_of
from ._call import Arguments, integer, plain_call, wait_for
from ._context import SharingFailures, current_session
from ._dtypes import complex_of, is_complex, requested_dtype, working_dtype
from ._errors import LinAlgError
from ._factorization import HFactorization
from ._krylov import Callback, Operator, iterate
from ._transforms import Solving, outside_graphs
from ._values import FilePath, Progress, checked_path, number_of, on_host, real_of, require_progress

Entries: TypeAlias = Callable[[Any, Any], Array]


class BlockCensus(NamedTuple):
    """Of the blocks that are stored: for a symmetric matrix those of one triangle."""

    dense_blocks: int
    low_rank_blocks: int
    sum_of_ranks: int
    largest_rank: int


class LogdetResult(NamedTuple):
    """log |det|, and a bound on its error."""

    value: float
    error: float


class HMatrix(BlockMatrix):
    """A matrix with a point for each row and column, whose distant blocks have low rank.

    `from_kernel`, `from_entries` and `load` make one on the devices of the present context. It is a
    `BlockMatrix`, in the caller's order of points. With a communicator all ranks give the same
    arguments, and each builds and keeps its share.

    Attributes:
        tol: The bound on the relative Frobenius error of the near blocks, and of the far blocks.
        symmetric: Whether it equals its transpose, and is stored once.
        census: The numbers of its blocks, and their ranks.

    >>> points = np.linspace(0, 1, 1000)
    >>> h = lp.HMatrix.from_kernel(points, "matern", length=0.1, diagonal=0.5)
    >>> np.allclose(h @ h.solve(points, "cg"), points, atol=1e-6)
    True
    """

    tol: float
    symmetric: bool
    census: BlockCensus
    _hierarchy: _native.HMatrix

    def __init__(self, *arguments: object, **options: object) -> None:
        raise TypeError("use HMatrix.from_kernel, HMatrix.from_entries or HMatrix.load")

    @classmethod
    @outside_graphs
    def from_kernel(
        cls,
        points: Array,
        kernel: str,
        tol: float | None = None,
        *,
        sources: Array = None,
        diagonal: Array = None,
        length: Array = None,
        wavenumber: complex | None = None,
        nu: float | None = None,
        dtype: object = None,
        progress: Progress | None = None,
    ) -> "HMatrix":
        """The matrix of a function of the distance r between points. A singular one is 0 at r = 0.

        Args:
            points: Of the shape (n, d), or (n,).
            kernel: "laplace", 1 / (4 pi r); "helmholtz", that times exp(i wavenumber r); "yukawa",
                that times exp(-r / length); "gaussian", exp(-r^2 / (2 length^2)); or "matern", with
                a length and nu of 0.5, 1.5 (the default) or 2.5.
            tol: At least 1e-13, or in single precision 1e-6. By default 1e-6; but for "gaussian"
                or "matern" with a positive diagonal, as small as `solve` needs to give x to 1e-3.
            length: A number, or for "gaussian" and "matern" one for each axis.
            sources: The points of the columns, if they are not those of the rows.
            diagonal: A number or a vector to add to the diagonal.
            dtype: By default that of the points; complex for "helmholtz" or a complex diagonal.
            progress: Gets the share of the work that is done, now and then.

        Raises:
            ValueError: The kernel, a parameter, a shape or the tolerance is wrong; the type cannot
                reach the default tolerance; or in so many dimensions compression does not pay.
            LinAlgError: A point or an entry is NaN or Inf.
            OutOfMemoryError: It does not fit.

        >>> lp.HMatrix.from_kernel([0, 1], "gaussian", length=1).to_dense().round(3)
        array([[1.   , 0.607],
               [0.607, 1.   ]])
        """
        session = current_session()
        with SharingFailures(session):
            if not isinstance(kernel, str):
                raise TypeError(f"kernel must be a name, not {kernel!r}: see HMatrix.from_entries")
            is_list = isinstance(length, list | tuple) or getattr(length, "ndim", 0) == 1
            chosen = _native.Kernel(
                kernel,
                None if length is None or is_list else real_of(length, "length"),
                None if wavenumber is None else number_of(wavenumber, "wavenumber"),
                None if nu is None else real_of(nu, "nu"),
                [real_of(each, "length") for each in length] if is_list else [],
            )
            tol = None if tol is None else real_of(tol, "tol")
            given = _Given((points,) if sources is None else (points, sources), progress)
            natural = complex_of(given.precision) if kernel == "helmholtz" else given.precision
            name, terms = _dtype_and_diagonal(natural, dtype, diagonal, given.diagonal_length)
            call = given.points.call(session)
        made = _native.from_kernel(call, name, chosen, tol, terms, progress)
        return cls._around(session, made, given.sample)

    @classmethod
    @outside_graphs
    def from_entries(
        cls,
        f: Entries,
        row_points: Array,
        col_points: Array = None,
        tol: float = 1e-6,
        *,
        diagonal: Array = None,
        plus: tuple[Array, Array, Array] | None = None,
        symmetric: bool = False,
        dtype: object = None,
        progress: Progress | None = None,
    ) -> "HMatrix":
        """The matrix whose sub-block is `f(rows, cols)`, for two NumPy arrays of indices.

        Up to 4096 x 4096 entries, every one is checked. A larger matrix is checked on a sample, so
        its isolated odd entries belong in `plus`. The other arguments and the errors are those of
        `from_kernel`.

        Args:
            f: Returns an array of any library, of the shape `(len(rows), len(cols))`.
            col_points: By default the rows'.
            plus: `(rows, cols, values)`, three vectors of entries to add. Those that share a place
                are summed. For a symmetric matrix, list those of both triangles.
            symmetric: Whether it equals its transpose, so that half the entries are enough.
            dtype: By default that of what `f` returns for the first entry.

        >>> x = np.linspace(0, 1, 500)
        >>> h = lp.HMatrix.from_entries(lambda i, j: 1 / (1 + x[i, None] + x[j]), x, x)
        >>> np.allclose(h.to_dense(), 1 / (1 + x[:, None] + x))
        True
        """
        session = current_session()
        with SharingFailures(session):
            if not callable(f):
                raise TypeError(f"f must be a function of rows and columns, not {type(f).__name__}")
            col_points = row_points if col_points is None else col_points
            tol = real_of(tol, "tol")
            given = _Given((row_points, col_points), progress)
            rows, cols, values = _sparse_entries(plus)
            natural = "float64"
            if dtype is None and given.diagonal_length > 0:
                first = argument_for(f(np.zeros(1, np.int64), np.zeros(1, np.int64)))
                natural = working_dtype(first.dtype)
            natural = complex_of(natural) if np.iscomplexobj(values) else natural
            name, terms = _dtype_and_diagonal(natural, dtype, diagonal, given.diagonal_length)
            added = _vector(rows, "int64"), _vector(cols, "int64"), _terms(values, name, "plus")
            symmetric = bool(symmetric)
            call = given.points.call(session)
        entries = partial(_entries, f, name)
        made = _native.from_entries(call, name, entries, tol, terms, symmetric, added, progress)
        return cls._around(session, made, given.sample)

    @classmethod
    @outside_graphs
    def load(cls, path: FilePath, *, progress: Progress | None = None) -> "HMatrix":
        """What `save` wrote, on any devices and ranks. On the same ones it gives the same bits.

        Raises:
            OSError: The file cannot be read.
            ValueError: It is truncated, damaged, of a newer version or not an H-matrix.
        """
        session = current_session()
        with SharingFailures(session):
            require_progress(progress)
            path = checked_path(path)
            dtype = _native.saved_dtype(path)
        made = _native.load(plain_call(session), dtype, path, progress)
        return cls._around(session, made, np.zeros(1))

    @outside_graphs
    def save(self, path: FilePath) -> None:
        """Write it to a file, whole or not at all. With a communicator rank 0 writes."""
        with SharingFailures(self._session):
            path = checked_path(path)
        self._hierarchy.save(plain_call(self._session), path)

    @outside_graphs
    def plot(self, path: FilePath) -> None:
        """Draw the blocks and their ranks in an SVG file. With a communicator rank 0 writes."""
        with SharingFailures(self._session):
            path = checked_path(path)
            if not path.lower().endswith(".svg"):
                raise ValueError(f"the picture is an SVG, so {path!r} must end in .svg")
        self._hierarchy.plot(plain_call(self._session), path)

    @outside_graphs
    def __repr__(self) -> str:
        return f"<HMatrix {self._hierarchy.summary()}>"

    def solve(
        self,
        b: Array,
        method: str | None = None,
        tol: float | None = None,
        *,
        preconditioner: Operator = "auto",
        maxiter: SupportsIndex | None = None,
        x0: Array = None,
        restart: SupportsIndex | None = None,
        callback: Callback | None = None,
        full_output: bool = False,
    ) -> Array:
        """`krylov_solve` with this matrix, and by default a preconditioner that converges.

        "auto" starts with the inverses of the diagonal blocks. Where that would take longer than a
        factorisation it makes one, and tightens it if convergence is slow. The matrix keeps both.
        The preconditioner may also be "block-diagonal", None or an operator.
        """
        if x0 is None and not full_output:
            solving = Solving(method, tol, preconditioner, maxiter, restart, callback)
            if (tracked := self._apply_if_tracked(b, False, solving)) is not None:
                return tracked
        return iterate(
            self,
            b,
            method,
            tol,
            x0,
            preconditioner,
            maxiter,
            restart,
            callback,
            full_output,
            self._hierarchy,
        )

    @outside_graphs
    def factor(self, tol: float | None = None) -> HFactorization:
        """An approximate factorisation: Cholesky's if it is positive definite, and otherwise LU.

        Args:
            tol: Couplings below this, relative to the diagonal blocks, are dropped. By default the
                result is the preconditioner that the matrix keeps for `solve`.

        Raises:
            LinAlgError: A block that must be inverted is singular.
            OutOfMemoryError: It does not fit.
        """
        with SharingFailures(self._session):
            tol = None if tol is None else real_of(tol, "tol")
        made = self._hierarchy.factor(plain_call(self._session), tol)
        return HFactorization(self._session, made, self.shape, self.dtype)

    @outside_graphs
    def logdet(self) -> LogdetResult:
        """`(value, error)` of log |det|. The error covers that of the matrix's compression too.

        It is the same on every run. `slogdet` gives the sign as well.

        >>> h = lp.HMatrix.from_kernel([0, 100], "gaussian", length=1, diagonal=1)
        >>> round(h.logdet().value, 6) == round(np.log(4), 6)
        np.True_
        """
        return LogdetResult(*self._hierarchy.logdet(plain_call(self._session))[:2])

    @outside_graphs
    def sample(self, k: SupportsIndex | None = None, seed: SupportsIndex | None = None) -> Array:
        """Normal vectors with mean 0 and this covariance, of the shape (n,) or (n, k).

        They are the kind of array that the points were, on their device.

        Raises:
            LinAlgError: The matrix is not Hermitian positive definite.
        """
        with SharingFailures(self._session):
            count = None if k is None else integer(k, "k")
            number = None if seed is None else operator.index(seed)
            if number is not None and not 0 <= number < 2**64:
                raise ValueError(f"seed must be from 0 to 2**64 - 1, not {seed}")
            arguments = Arguments((self._sample,), dtype=self.dtype.name)
            call = arguments.call(self._session)
        return arguments.adopt(*self._hierarchy.sample(call, count, number))

    @outside_graphs
    def _slogdet(self) -> tuple[Any, Any]:
        value, error, sign = self._hierarchy.logdet(plain_call(self._session))
        if not error <= 1 + self.shape[0] / 100:
            raise LinAlgError(
                f"the H-matrix is nearly singular to within its tol: log |det| is {value:.6g} with "
                f"an error of up to {error:.2g}. Build it with a smaller tol or a larger diagonal, "
                "or use its logdet(), which returns that error"
            )
        return self.dtype.type(sign if self.dtype.kind == "c" else sign.real), np.float64(value)

    def _solve_adjoint(self, solving: Solving, b: Array) -> Array:
        method, tol, preconditioner, maxiter, restart, callback = solving
        if not isinstance(preconditioner, str | None):
            preconditioner = "auto"
        options = method, tol, None, preconditioner, maxiter, restart, callback, False
        return iterate(self, b, *options, self._hierarchy, adjoint=True)

    def _is_symmetric(self) -> bool:
        return self.symmetric

    @classmethod
    def _around(cls, session: _native.Session, made: _native.HMatrix, sample: Array) -> "HMatrix":
        matrix = cls.__new__(cls)
        matrix._adopt(session, made.blocks(), sample)
        matrix._hierarchy = made
        matrix.tol, matrix.symmetric, census = made.facts()
        matrix.census = BlockCensus(*census)
        return matrix


class _Given:
    """What both builders take, checked as far as Python's types go."""

    def __init__(self, clouds: tuple[Array, ...], progress: Progress | None) -> None:
        require_progress(progress)
        arguments = [argument_for(cloud) for cloud in clouds]
        self.precision = working_dtype(*(argument.dtype for argument in arguments))
        if is_complex(self.precision):
            raise TypeError("the points must be real")
        self.sample = sample_of(arguments[0])
        self.points = Arguments(clouds, dtype="float64")
        self.diagonal_length = min((*cloud.shape, 0)[0] for cloud in self.points.operands)


def _dtype_and_diagonal(
    natural: str, dtype: Any, diagonal: Array, length: int
) -> tuple[str, _native.Operand]:
    """The matrix's type, and the diagonal in it on the host."""
    if diagonal is None:
        terms = np.zeros(0)
    else:
        terms = on_host(diagonal)
        working_dtype(terms.dtype.name)
        if terms.ndim > 1 or (terms.ndim == 1 and len(terms) != length):
            raise ValueError(
                f"diagonal must be a number or a vector of {length}, but its shape is {terms.shape}"
            )
    if dtype is None:
        name = complex_of(natural) if np.iscomplexobj(terms) else natural
    else:
        name = requested_dtype(dtype)
    return name, _terms(terms.reshape(-1), name, "the diagonal")


def _sparse_entries(plus: tuple[Array, Array, Array] | None) -> list[NDArray[Any]]:
    """The rows, columns and values, on the host."""
    if plus is None:
        plus = [], [], []
    if not isinstance(plus, tuple | list) or len(plus) != 3:
        raise TypeError("plus must be (rows, cols, values)")
    parts = [on_host(part) for part in plus]
    if any(part.ndim != 1 for part in parts):
        shapes = ", ".join(str(part.shape) for part in parts)
        raise ValueError(f"plus must be three vectors, but their shapes are {shapes}")
    for indices in parts[:2]:
        if len(indices) > 0 and indices.dtype.kind not in "iu":
            raise TypeError(f"the rows and columns of plus must be integers, not {indices.dtype}")
    working_dtype(parts[2].dtype.name)
    return parts


def _terms(values: NDArray[Any], dtype: str, name: str) -> _native.Operand:
    """Values to add to the matrix, in its type."""
    if np.iscomplexobj(values) and not is_complex(dtype):
        raise TypeError(f"{name} is complex, which {dtype} cannot hold")
    return _vector(values, dtype)


def _vector(values: NDArray[Any], dtype: str) -> _native.Operand:
    with np.errstate(over="ignore"):
        return argument_for(np.array(values, dtype, order="C")).operand(dtype)


def _entries(f: Entries, dtype: str, rows: bytearray, cols: bytearray) -> _native.Operand:
    indices = np.frombuffer(rows, np.int64), np.frombuffer(cols, np.int64)
    shape = [len(side) for side in indices]
    block = argument_for(f(*indices))
    if is_complex(working_dtype(block.dtype)) and not is_complex(dtype):
        raise TypeError(
            f"f returned {block.dtype}, which {dtype} cannot hold: give a complex dtype"
        )
    operand = block.operand(dtype)
    if operand.shape != shape:
        raise ValueError(
            f"f returned the shape {tuple(operand.shape)} for {shape[0]} rows and {shape[1]} "
            "columns: index as in a[np.ix_(rows, cols)]"
        )
    wait_for(block)
    return operand
