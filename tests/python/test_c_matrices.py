"""Block matrices and H-matrices through the C interface."""

import ctypes
from contextlib import contextmanager

import numpy as np
import pytest

import c_library
from c_library import PREFIXES, Caller, Padded, call, last_error, typed_name
from checks import assert_close
from inputs import adjoint, gaussian

N = 300
ENTRIES = ctypes.CFUNCTYPE(
    ctypes.c_int, *[ctypes.c_int64, ctypes.POINTER(ctypes.c_int64)] * 2, *[ctypes.c_void_p] * 2
)
LEAF = np.dtype(
    [(name, np.int64) for name in ["row", "col", "rows", "cols", "rank", "u", "ldu", "v", "ldv"]]
    + [("transu", "S1"), ("transv", "S1"), ("type", "S1")],
    align=True,
)


@pytest.fixture(params=["cpu,cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)])
def c(request):
    caller = Caller(request.param)
    yield caller
    caller.close()


@contextmanager
def made(c, name, dtype, *arguments):
    matrix = ctypes.c_void_p()
    assert c(name, dtype, *arguments, ctypes.byref(matrix)) == 0, last_error()
    yield matrix
    c_library.library().lapilli_matrix_destroy(matrix)


def as_callback(dense):
    def fill(m, rows, n, cols, block, _):
        entries = np.asfortranarray(dense[np.ix_(rows[:m], cols[:n])])
        ctypes.memmove(block, entries.ctypes.data, entries.nbytes)
        return 0

    return ENTRIES(fill)


def test_leaves_in_either_layout(c, dtype, rng):
    d, u, v = (gaussian(rng, shape, dtype) for shape in [(20, 30), (40, 3), (3, 25)])
    dense = np.zeros((50, 60), dtype)
    dense[:20, 30:] += d
    dense[10:, 15:40] += 2 * u @ v
    columns = [np.asfortranarray(x) for x in (u, v)]
    leaves = [
        (0, 30, 20, 30, -1, d.ctypes.data, 30, 0, 0, "T", "", PREFIXES[dtype.name]),
        (10, 15, 40, 25, 3, u.ctypes.data, 3, columns[1].ctypes.data, 3, "t", "N", ""),
        (10, 15, 40, 25, 3, columns[0].ctypes.data, 40, v.ctypes.data, 25, "", "T", ""),
        (0, 0, 50, 60, 0, 0, 0, 0, 0, "", "", ""),
    ]
    with made(c, "matrix_from_leaves", dtype, 50, 60, 4, np.array(leaves, LEAF), 0) as matrix:
        sizes = np.zeros((3, 1), np.int64)
        assert call("matrix_size", matrix, *sizes) == 0
        assert sizes[:2, 0].tolist() == [50, 60]
        assert sizes[2] > d.nbytes
        for trans, form in {"N": dense, "C": adjoint(dense)}.items():
            x = Padded(gaussian(rng, (form.shape[1], 2), dtype))
            y = Padded(np.zeros((len(form), 2), dtype))
            assert c("matrix_multiply", dtype, matrix, trans, 2, x, y, with_context=False) == 0
            assert_close(y.entries, form @ x.entries, dtype, 100)
        other = "d" if dtype != np.float64 else "s"
        assert call(f"{other}matrix_multiply", matrix, "N", 0, None, 60, None, 50) == -1
        assert "is not of the type" in last_error()


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("rank", -2, "negative rank"),
        ("transu", "C", "op"),
        ("u", 0, "null"),
        ("row", 1, "block 0"),
        ("rank", 0, "LAPILLI_DENSE"),
        ("type", "s", "another type than float64"),
    ],
)
def test_a_bad_leaf_is_named(field, value, words):
    entries, matrix = np.eye(2), ctypes.c_void_p(1)
    leaves = np.array([(0, 0, 2, 2, -1, entries.ctypes.data, 2, 0, 0, "", "", "")], LEAF)
    leaves[field] = value
    status = call("dmatrix_from_leaves", None, 2, 2, 1, leaves, 0, ctypes.byref(matrix))
    assert (status, matrix.value) == (c_library.INVALID, None)
    assert words in last_error()


@pytest.mark.parametrize(("method", "symmetric"), [("G", 0), ("b", 0), ("C", 1)])
def test_an_hmatrix_from_a_callback_solves(c, dtype, rng, method, symmetric):
    points = rng.random((N, 2))
    dense = np.exp(-np.linalg.norm(points[:, None] - points, axis=2)) + 5 * np.eye(N)
    dense = (dense if symmetric else dense * (1 + points[:, :1])).astype(dtype)
    arguments = N, N, 2, points, points, as_callback(dense), None, 1e-5, symmetric
    b, x = Padded(gaussian(rng, (N, 2), dtype)), Padded(np.zeros((N, 2), dtype))
    iterations, residual = np.zeros(1, np.int64), np.ones(1)
    with made(c, "matrix_from_entries", dtype, *arguments) as matrix:

        def solve(*options):
            return c("matrix_solve", dtype, matrix, method, 2, b, x, *options, with_context=False)

        assert solve(1e-4, 0, iterations, residual) == 0
        assert iterations > 0
        assert 0 < residual <= 1e-4
        assert np.linalg.norm(dense @ x.entries - b.entries) < 3e-4 * np.linalg.norm(b.entries)
        assert solve(1e-30, 1, None, None) == c_library.NO_CONVERGENCE
        assert solve(np.nan, 0, None, None) == -8


def test_an_hmatrix_with_added_entries(c, dtype, rng):
    points, dense = rng.random((N, 2)), np.ones((N, N), dtype)
    rows, cols, values = np.array([0, 5]), np.array([N - 1, 5]), np.array([2, 3], dtype)
    common = N, N, 2, points, points, as_callback(dense), None, 1e-5, 0
    x, y = Padded(gaussian(rng, (N, 1), dtype)), Padded(np.zeros((N, 1), dtype))
    with made(c, "matrix_from_entries_plus", dtype, *common, 2, rows, cols, values) as matrix:
        assert c("matrix_multiply", dtype, matrix, "N", 1, x, y, with_context=False) == 0
    dense[rows, cols] += values
    np.testing.assert_allclose(y.entries, dense @ x.entries, atol=1e-3)
    result = ctypes.byref(ctypes.c_void_p())
    assert c("matrix_from_entries_plus", dtype, *common, 2, rows, None, values, result) == -12


@pytest.mark.parametrize(
    ("returned", "status"), [(7, c_library.CALLBACK), (0, c_library.NON_FINITE)]
)
def test_a_callback_that_fails_or_fills_nothing(rng, returned, status):
    points, matrix = rng.random((N, 3)), ctypes.c_void_p()
    name, callback = typed_name("matrix_from_entries", points.dtype), ENTRIES(lambda *_: returned)
    arguments = N, N, 3, points, points, callback, None, 1e-6, 0, ctypes.byref(matrix)
    assert call(name, None, *arguments) == status
    assert ("returned 7" if returned else "NaN") in last_error()


CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int64, ctypes.c_double, ctypes.c_void_p)


class SolveOptions(ctypes.Structure):
    _fields_ = (
        ("method", ctypes.c_char),
        ("preconditioner", ctypes.c_char),
        ("has_guess", ctypes.c_int),
        ("tol", ctypes.c_double),
        ("maxiter", ctypes.c_int64),
        ("restart", ctypes.c_int64),
        ("factors", ctypes.c_void_p),
        ("inverse", ctypes.c_void_p),
        ("callback", CALLBACK),
        ("user", ctypes.c_void_p),
    )


@pytest.fixture
def covariance(c, dtype, rng):
    points = rng.random((N, 4))
    dense = (np.exp(-np.linalg.norm(points[:, None] - points, axis=2)) + np.eye(N)).astype(dtype)
    arguments = N, N, 4, points, points, as_callback(dense), None, 1e-6, 1
    with made(c, "matrix_from_entries", dtype, *arguments) as matrix:
        yield matrix, dense


def test_all_the_options_of_a_solve(c, dtype, rng, covariance):
    matrix, dense = covariance
    b, x = Padded(gaussian(rng, (N, 2), dtype)), Padded(np.zeros((N, 2), dtype))
    iterations, residual, seen = np.zeros(1, np.int64), np.ones(1), []

    def solve(**options):
        given = ctypes.byref(SolveOptions(**options)) if options else None
        return c(
            "matrix_solve_with",
            dtype,
            matrix,
            given,
            2,
            b,
            x,
            iterations,
            residual,
            with_context=False,
        )

    def largest_residual():
        return max(
            np.linalg.norm(dense @ x.entries - b.entries, axis=0)
            / np.linalg.norm(b.entries, axis=0)
        )

    record = CALLBACK(lambda iteration, _, user: seen.append((iteration, user)) or 0)
    status = solve(preconditioner=b"N", restart=2, maxiter=3, callback=record, user=7)
    assert (status, iterations) == (c_library.NO_CONVERGENCE, 3)
    assert seen == [(1, 7), (2, 7), (3, 7)]
    assert 1e-3 < largest_residual() == pytest.approx(residual[0], rel=1e-3)
    assert solve(method=b"C", preconditioner=b"D", tol=1e-4) == 0
    assert iterations > 3
    assert (solve(has_guess=1, tol=2e-4), iterations) == (0, 0)
    assert solve() == 0
    assert largest_residual() < 2e-5
    assert solve(callback=CALLBACK(lambda *_: 1)) == c_library.CALLBACK
    for bad in ({"method": b"X"}, {"preconditioner": b"X"}, {"tol": -1.0}, {"restart": -1}):
        assert solve(**bad) == -2
        assert next(iter(bad)) in last_error()

    factors = ctypes.c_void_p()
    assert call("matrix_factor", matrix, 1e-6, ctypes.byref(factors)) == 0
    assert solve(factors=factors, tol=1e-4) == 0
    assert iterations <= 2
    x.entries[...] = 0
    assert c("factors_solve", dtype, factors, 2, b, x, with_context=False) == 0
    assert largest_residual() < 1e-4
    assert (call("factors_size", factors, iterations), iterations > N * N) == (0, True)
    c_library.library().lapilli_factors_destroy(factors)


def test_a_determinant_and_samples(c, dtype, covariance):
    matrix, dense = covariance
    value, error, sign = np.zeros(1), np.zeros(1), np.zeros(1, dtype)
    assert c("matrix_logdet", dtype, matrix, value, error, sign, with_context=False) == 0
    assert abs(value - np.linalg.slogdet(dense.astype(complex))[1]) <= error < 0.5
    assert sign == pytest.approx(1, abs=1e-3)
    x = Padded(np.zeros((N, 20), dtype))
    assert c("matrix_sample", dtype, matrix, 20, 1, x, with_context=False) == 0
    assert abs(np.vdot(x.entries, np.linalg.solve(dense, x.entries)) / (20 * N) - 1) < 0.1
    with made(c, "matrix_from_leaves", dtype, 2, 2, 0, None, 0) as plain:
        assert c("matrix_logdet", dtype, plain, None, None, None, with_context=False) == -1
        assert "not an H-matrix" in last_error()
