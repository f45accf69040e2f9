"""Iterative solvers, on any operator."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import Argument, Array, argument_for
from ._call import Arguments, integer, wait_for
from ._context import SharingFailures, current_session
from ._dtypes import complex_of, dtype_name, is_complex, working_dtype
from ._errors import LinAlgError
from ._values import optional_float

# A BlockMatrix, a function of an array, or anything that has `@`.
Operator: TypeAlias = Any
Callback: TypeAlias = Callable[[int, float], object]

_METHODS = {
    None: _native.KrylovMethod.automatic,
    "gmres": _native.KrylovMethod.gmres,
    "bicgstab": _native.KrylovMethod.bicgstab,
    "cg": _native.KrylovMethod.cg,
}
_PRECONDITIONING = {
    "auto": _native.Preconditioning.automatic,
    "block-diagonal": _native.Preconditioning.block_diagonal,
}


class KrylovResult(NamedTuple):
    """A solution, and the largest relative residual at the start and after each iteration."""

    x: Array
    iterations: int
    residuals: NDArray[np.float64]


class NativeOperator:
    """One that a solver can multiply by without coming back to Python."""

    dtype: np.dtype[Any]
    _session: _native.Session
    _matrix: _native.BlockMatrix | _native.Factorization


def krylov_solve(
    a: Operator,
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
    """Solve `a @ x = b` by iteration, for a vector or for all the columns of a matrix together.

    It returns only when the true residual of each column is within the tolerance.

    Args:
        a: A `BlockMatrix`, anything else that has `@`, or a function that gives the product. The
            last two get arrays of the kind, shape and device of `b`.
        method: "gmres", "bicgstab", or for a Hermitian positive definite operator "cg".
        tol: On `norm(b - a @ x) / norm(b)`. By default 1e-8, or in single precision 1e-5. For a
            covariance `HMatrix` the default is what gives x to 1e-3.
        x0: A starting guess.
        preconditioner: A fixed approximation to the inverse of `a`, in any of its forms.
        maxiter: The most iterations. By default 10 n, but from 100 to 10000.
        restart: The iterations between restarts of GMRES, each of which keeps a vector. By default
            as many as memory allows.
        callback: Gets the number of each iteration, from 1, and its largest relative residual.
        full_output: Return `(x, iterations, residuals)`.

    Raises:
        LinAlgError: The method broke down, stagnated or ran out of iterations, and `best` has its
            best iterate; or CG met negative curvature.
        ValueError: The method is CG, and the operator is not Hermitian.

    >>> x, iterations, _ = lp.krylov_solve(lambda x: [2, 4] * x, np.ones(2), "cg", full_output=True)
    >>> x, iterations
    (array([0.5 , 0.25]), 2)
    """
    return iterate(a, b, method, tol, x0, preconditioner, maxiter, restart, callback, full_output)


def iterate(
    a: Operator,
    b: Array,
    method: str | None,
    tol: float | None,
    x0: Array,
    preconditioner: Operator,
    maxiter: SupportsIndex | None,
    restart: SupportsIndex | None,
    callback: Callback | None,
    full_output: bool,
    hierarchy: _native.HMatrix | None = None,
    adjoint: bool = False,
) -> Array:
    """`krylov_solve`, or `HMatrix.solve` if `hierarchy` is the native form of `a`.

    Only the second can solve with the `adjoint`.
    """
    session = a._session if isinstance(a, NativeOperator) else current_session()
    with SharingFailures(session):
        if method not in _METHODS or (method is None and hierarchy is None):
            raise ValueError(f"method must be 'gmres', 'bicgstab' or 'cg', not {method!r}")
        preconditioning = _native.Preconditioning.none
        if hierarchy is not None and isinstance(preconditioner, str):
            if preconditioner not in _PRECONDITIONING:
                raise ValueError(
                    "preconditioner must be 'auto', 'block-diagonal', None or an operator, "
                    f"not {preconditioner!r}"
                )
            preconditioning, preconditioner = _PRECONDITIONING[preconditioner], None
        if callback is not None and not callable(callback):
            raise TypeError(f"callback must be a function, not {callback!r}")
        arrays = (b,) if x0 is None else (b, x0)
        dtype = _dtype_for(a, preconditioner, arrays)
        _require_range(argument_for(b), dtype)
        arguments = Arguments(arrays, dtype=dtype)
        prepare = partial(_prepare, session=session, arguments=arguments)
        multiply = prepare(a, "the operator")
        precondition = (
            None if preconditioner is None else prepare(preconditioner, "the preconditioner")
        )
        limits = (
            optional_float(tol, "tol"),
            None if maxiter is None else integer(maxiter, "maxiter"),
            None if restart is None else integer(restart, "restart"),
        )
        call = arguments.call(session)
    x, residuals, failure = _native.krylov_solve(
        call,
        multiply,
        precondition,
        callback,
        _METHODS[method],
        *limits,
        hierarchy,
        preconditioning,
        adjoint,
    )
    result = KrylovResult(arguments.adopt(x), len(residuals) - 1, np.array(residuals))
    if failure is not None:
        raise LinAlgError(failure, best=result)
    return result if full_output else result.x


def _dtype_for(a: Operator, preconditioner: Operator, arrays: tuple[Array, ...]) -> str:
    """A BlockMatrix sets the precision. Anything complex makes the solve complex."""
    arguments = [argument_for(array) for array in arrays]
    dtypes = [argument.dtype for argument in arguments]
    if getattr(a, "dtype", None) is not None:
        dtypes.append(dtype_name(a.dtype))
    common = working_dtype(*dtypes)
    dtype = a.dtype.name if isinstance(a, NativeOperator) else arguments[0].nearest_dtype(common)
    if is_complex(common) or is_complex(dtype_name(getattr(preconditioner, "dtype", None))):
        return complex_of(dtype)
    return dtype


def _require_range(b: Argument, dtype: str) -> None:
    """A narrowed right-hand side must keep its digits, or another system would be solved."""
    limits = np.finfo(dtype)
    if limits.bits >= np.finfo(working_dtype(b.dtype)).bits:
        return
    if not hasattr(b.array, "sum") or b.array.ndim == 0:
        return
    sizes = abs(b.array)
    least = float(limits.tiny) * len(sizes)
    too_small = any(0 < total < least for total in sizes.sum(0).reshape(-1).tolist())
    if too_small or ((sizes > float(limits.max)) & (sizes < np.inf)).any():
        raise ValueError(
            f"the right-hand side is too {'small' if too_small else 'large'} for the operator's "
            f"{dtype}: scale it"
        )


def _prepare(a: Operator, name: str, session: _native.Session, arguments: Arguments) -> object:
    """The native matrix or factorisation, or a function from an array to an Operand."""
    dtype = arguments.dtype
    shape, rhs = getattr(a, "shape", None), arguments.operands[0].shape
    if shape is not None and len(rhs) in (1, 2) and list(shape) != 2 * rhs[:1]:
        raise ValueError(
            f"{name} has the shape {tuple(shape)}, but must be square with as many rows as the "
            f"right-hand side, which has {rhs[0]}"
        )
    if (
        isinstance(a, NativeOperator)
        and a._session is session
        and dtype in (a.dtype.name, complex_of(a.dtype.name))
    ):
        return a._matrix
    if not callable(a) and not hasattr(a, "__matmul__"):
        raise TypeError(f"{name} must be a function or have @, but it is {type(a).__name__}")
    function = a if callable(a) else partial(operator.matmul, a)

    def apply(x: Array) -> _native.Operand:
        if (returned := function(arguments.adopt(x))) is None:
            raise TypeError(f"{name} returned None, and not the product")
        image = argument_for(returned)
        if is_complex(working_dtype(image.dtype)) and not is_complex(dtype):
            raise TypeError(f"{name} returned {image.dtype}: give a complex right-hand side")
        operand = image.operand(dtype)
        wait_for(image)
        return operand

    return apply
