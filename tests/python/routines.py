"""Every routine behind one signature, for the tests that concern them all alike.

Each takes a positive definite `a` with distinct eigenvalues, and a matrix `b`.
"""

import numpy as np

from checks import assert_close
from inputs import gaussian, positive_definite


def _unary(name, **fixed):
    return lambda lib, a, b, **options: getattr(lib, name)(a, **fixed, **options)


def _binary(name, **fixed):
    return lambda lib, a, b, **options: getattr(lib, name)(a, b, **fixed, **options)


ROUTINES = {
    "cholesky": _unary("cholesky"),
    "cholesky_solve": _binary("cholesky_solve"),
    "cholesky_inverse": _unary("cholesky_inverse"),
    "solve": _binary("solve"),
    "solve-positive": _binary("solve", positive=True),
    "solve_triangular": _binary("solve_triangular", lower=True),
    "inv": _unary("inv"),
    "inv-positive": _unary("inv", positive=True),
    "det": _unary("det"),
    "slogdet": _unary("slogdet"),
    "lu_factor": _unary("lu_factor"),
    "lu_solve": lambda lib, a, b, **options: lib.lu_solve(lib.lu_factor(a, **options), b),
    "qr": _unary("qr"),
    "qr-raw": _unary("qr", mode="raw"),
    "lstsq": _binary("lstsq", singular_values=True),
    "svd": _unary("svd"),
    "svdvals": _unary("svdvals"),
    "pinv": _unary("pinv"),
    "cond-1": _unary("cond", p=1),
    "matrix_rank": _unary("matrix_rank"),
    "eigh": _unary("eigh"),
    "eigvalsh": _unary("eigvalsh"),
    "tridiagonalize": _unary("tridiagonalize", calc_q=True),
    "hetrd": _unary("hetrd"),
    "eig": _unary("eig"),
    "eigvals": _unary("eigvals"),
}

OVERWRITING = [name for name in ROUTINES if name not in ("cholesky_solve", "solve_triangular")]

READ_ONE_TRIANGLE = [
    "cholesky",
    "cholesky_solve",
    "cholesky_inverse",
    "solve-positive",
    "solve_triangular",
    "inv-positive",
    "eigh",
    "eigvalsh",
    "tridiagonalize",
    "hetrd",
]


def system(rng, batch=(), n=6, dtype=np.float64):
    return positive_definite(rng, (*batch, n, n), dtype), gaussian(rng, (*batch, n, 2), dtype)


def as_tuple(result):
    return tuple(result) if isinstance(result, tuple) else (result,)


def _without_freedom(name, result):
    """Drop what a right answer may choose: the phases of vectors, and the order of `eig`."""
    parts = [np.asarray(part) for part in as_tuple(result)]
    if name in ("eig", "eigvals"):
        order = np.argsort(parts[0].real)
        orders = (order, order[..., None, :])
        parts = [np.take_along_axis(p, o, -1) for p, o in zip(parts, orders, strict=False)]
    if name == "lstsq":
        parts[1] = parts[1] + 1  # the residuals of a square system are rounding errors
    if name == "hetrd":
        parts = parts[1:3]
    up_to_phases = name in ("svd", "eigh", "eig", "tridiagonalize", "hetrd")
    return [np.abs(part) for part in parts] if up_to_phases else parts


def assert_same_answer(name, actual, expected, dtype):
    pairs = zip(_without_freedom(name, actual), _without_freedom(name, expected), strict=True)
    for actual_part, expected_part in pairs:
        try:
            assert_close(actual_part, expected_part, dtype, 2000)
        except AssertionError as error:
            raise AssertionError(f"{name}: {error}") from None
