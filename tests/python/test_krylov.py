"""The Krylov solvers against SciPy's."""

import signal

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg

import lapilli as lp
from inputs import adjoint, gaussian
from libraries import each, library_named

METHODS = ["gmres", "bicgstab", "cg"]
DEVICES = ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)]


def well_posed(rng, n, dtype, hermitian=True):
    g = gaussian(rng, (n, n), dtype) / n**0.5
    return (g @ adjoint(g) + np.eye(n) / 2 + (not hermitian) * g / 4).astype(dtype)


def whole(a):
    return lp.BlockMatrix(a.shape, [(0, 0, a)])


@pytest.mark.parametrize("devices", DEVICES)
@pytest.mark.parametrize("method", METHODS)
def test_answers_and_iterations_are_scipys(devices, method, dtype, rng):
    a = well_posed(rng, 300, dtype, hermitian=method == "cg")
    b = gaussian(rng, 300, dtype)
    tol = 1e-5 if np.finfo(dtype).bits == 32 else 1e-10
    steps = []
    options = {"restart": 10, "callback_type": "pr_norm"} if method == "gmres" else {}
    solver = getattr(scipy.sparse.linalg, method)
    expected, info = solver(a, b, rtol=tol, callback=steps.append, **options)
    assert info == 0
    with lp.Context(devices):
        x, iterations, residuals = whole(a).solve(b, method, tol, restart=10, full_output=True)
    assert x.dtype == dtype
    assert np.linalg.norm(x - expected) < 40 * tol * np.linalg.norm(expected)
    assert iterations <= len(steps) + 3
    assert residuals.shape == (iterations + 1,)
    true = np.linalg.norm(b - a.astype(complex) @ x) / np.linalg.norm(b)
    assert residuals[-1] == pytest.approx(true, rel=0.1)
    assert residuals[-1] <= tol


@pytest.mark.parametrize("method", METHODS)
def test_zeros_and_empty_systems(method, rng):
    matrix = whole(well_posed(rng, 20, np.float64))
    x, iterations, residuals = matrix.solve(np.zeros(20), method, x0=np.ones(20), full_output=True)
    assert (x.tolist(), iterations, residuals.tolist()) == ([0] * 20, 0, [0])
    assert matrix.solve(np.ones((20, 0)), method).shape == (20, 0)
    assert lp.BlockMatrix((0, 0), []).solve([], method).shape == (0,)
    assert whole(np.array([[4.0]])).solve([2], method) == pytest.approx(0.5)


@pytest.mark.parametrize("method", METHODS)
def test_a_singular_operator(method, dtype, rng):
    g = gaussian(rng, (60, 30), dtype)
    matrix = lp.BlockMatrix((60, 60), [(0, 0, g, adjoint(g))])
    b = gaussian(rng, 60, dtype)
    with pytest.raises(lp.LinAlgError, match=r"singular|not positive definite"):
        matrix.solve(b, method)
    reachable = matrix @ b
    x = matrix.solve(reachable, method, 1e-4)
    assert np.linalg.norm(matrix @ x - reachable) <= 1e-4 * np.linalg.norm(reachable)


def test_a_long_plateau_is_not_stagnation():
    n = 2000
    a = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (n, n)).tocsr()
    x = lp.krylov_solve(a, np.ones(n), "cg")
    np.testing.assert_allclose(x, scipy.sparse.linalg.spsolve(a, np.ones(n)), rtol=1e-7)


@pytest.mark.parametrize("devices", DEVICES)
@pytest.mark.parametrize("method", METHODS)
def test_every_form_of_operator_and_preconditioner(devices, method, rng):
    scales = np.geomspace(1, 1e3, 90)
    a = scales[:, None] * well_posed(rng, 90, np.float64) * scales
    b = gaussian(rng, (90, 2), np.float64)
    jacobi = np.diag(1 / np.diag(a))
    elsewhere = whole(jacobi)
    with lp.Context(devices):
        matrix, factor = whole(a), lp.cholesky(a)
        for operator, preconditioner, most in [
            (matrix, whole(jacobi), 40),
            (matrix, elsewhere, 40),
            (matrix, lambda r: lp.cholesky_solve(factor, r), 1),
            (lambda x: matrix @ x, scipy.sparse.linalg.aslinearoperator(jacobi), 40),
            (a, whole(jacobi.astype(np.float32)), 60),
        ]:
            result = lp.krylov_solve(
                operator, b, method, preconditioner=preconditioner, full_output=True
            )
            assert np.linalg.norm(a @ result.x - b) <= 1e-8 * np.linalg.norm(b)
            assert result.iterations <= most


@pytest.mark.parametrize("name", each("torch-cpu", "jax-cpu", "torch-gpu", "cupy-gpu", "jax-gpu"))
def test_callbacks_get_arrays_like_the_right_hand_side(name, rng):
    a, b = well_posed(rng, 50, np.float64), gaussian(rng, 50, np.float64)
    with library_named(name) as library:
        placed, rhs = library.put(a), library.put(b)
        seen = []

        def keep(r):
            seen.append((r, library.get(r, rhs).copy()))
            return r

        for operator in (placed, whole(placed), whole(a)):
            x = lp.krylov_solve(operator, rhs, x0=np.ones(50), preconditioner=keep)
            np.testing.assert_allclose(library.get(x, rhs), np.linalg.solve(a, b), atol=1e-6)
        assert all((library.get(r, rhs) == then).all() for r, then in seen)


def test_a_complex_right_hand_side_for_a_real_matrix(rng):
    a, b = well_posed(rng, 40, np.float64), gaussian(rng, 40, np.complex128)
    np.testing.assert_allclose(whole(a).solve(b, "cg"), np.linalg.solve(a, b), atol=1e-6)
    with pytest.raises(TypeError, match="give a complex right-hand side"):
        lp.krylov_solve(lambda x: 1j * x, b.real)


@pytest.mark.parametrize("devices", DEVICES)
@pytest.mark.parametrize("preconditioner", ["auto", "block-diagonal", None])
@pytest.mark.parametrize(("dtype", "tol"), [(np.float32, 1e-5), (np.float64, 1e-9)])
def test_complex_columns_for_a_real_hmatrix(devices, preconditioner, dtype, tol, rng):
    points = rng.random((300, 2))
    b = gaussian(rng, (300, 3), np.result_type(dtype, 1j))
    with lp.Context(devices):
        matrix = lp.HMatrix.from_kernel(
            points, "gaussian", 1e-5, length=0.1, diagonal=1, dtype=dtype
        )
        x = matrix.solve(b, tol=tol, preconditioner=preconditioner)
    assert x.dtype == b.dtype
    assert np.linalg.norm(matrix.to_dense() @ x - b) <= 2 * tol * np.linalg.norm(b)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"method": "minres"}, ValueError, "method must be"),
        ({"method": "cg"}, ValueError, "cg needs a Hermitian operator"),
        ({"tol": float("nan")}, ValueError, "tol must be positive"),
        ({"maxiter": 1.5}, TypeError, "maxiter must be an integer"),
        ({"maxiter": 2}, lp.LinAlgError, "had not converged after 2 iterations"),
        ({"x0": np.ones(3)}, ValueError, "the starting guess has the shape"),
        ({"x0": np.full(30, np.inf)}, lp.LinAlgError, "the starting guess has a NaN or Inf"),
        ({"callback": 1}, TypeError, "callback must be a function"),
        ({"callback": lambda step, residual: 1 / 0}, ZeroDivisionError, "division"),
        ({"preconditioner": "jacobi"}, TypeError, "must be a function or have @"),
        ({"preconditioner": np.ones(30)}, ValueError, "the preconditioner has the shape"),
        ({"preconditioner": lambda r: r[1:]}, ValueError, r"returned the shape \(29\)"),
        ({"preconditioner": lambda r: None}, TypeError, "the preconditioner returned None"),
        ({"preconditioner": abs, "maxiter": 1}, lp.LinAlgError, "use a better preconditioner"),
        ({"preconditioner": lambda r: r * np.nan}, lp.LinAlgError, "the preconditioner gave one"),
    ],
)
def test_errors_leave_the_matrix_usable(options, error, words, rng):
    matrix = whole(well_posed(rng, 30, np.float64, hermitian=False))
    with pytest.raises(error, match=words):
        matrix.solve(np.ones(30), **options)
    np.testing.assert_allclose(matrix @ matrix.solve(np.ones(30)), 1, rtol=1e-6)


def test_a_signal_stops_a_solve_that_would_not_end(rng):
    matrix = whole(np.diag(np.geomspace(1e-14, 1, 1500)))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            matrix.solve(np.ones(1500), "cg", maxiter=10**9)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def test_bicgstab_gets_through_strong_convection():
    n = 40
    line = scipy.sparse.diags([-6.0, 2.0, 4.0], [-1, 0, 1], (n, n))
    a, b = scipy.sparse.kronsum(line, line).tocsr(), np.ones(n * n)
    x = lp.krylov_solve(a, b, "bicgstab")
    assert np.linalg.norm(a @ x - b) <= 1e-8 * np.linalg.norm(b)


def test_slow_restarts_are_not_stagnation():
    n = 8000
    a = scipy.sparse.diags([-1.0, 1.0], [-1, 0], (n, n)).tocsr()
    x = lp.krylov_solve(a, np.ones(n), tol=0.98, restart=10)
    assert np.linalg.norm(a @ x - 1) <= 0.98 * n**0.5


@pytest.mark.parametrize("method", METHODS)
def test_the_ends_of_the_range(method):
    large = whole(1e100 * np.eye(3))
    with pytest.raises(lp.LinAlgError, match="the solution underflows float64"):
        large.solve(np.full(3, 1e-250), method)
    np.testing.assert_allclose(large.solve([1e-200, 1e-215, 0], method), [1e-300, 1e-315, 0])
    with pytest.raises(lp.LinAlgError, match="the starting guess is too large"):
        large.solve(np.full(3, 1e-200), method, x0=np.full(3, 1e200))
    single = whole(np.eye(3, dtype=np.float32))
    for size, words in [(1e-60, "too small"), (1e60, "too large")]:
        with pytest.raises(ValueError, match=f"{words} for the operator's float32"):
            single.solve(np.ones((3, 2)) * [1, size], method)
    np.testing.assert_allclose(single.solve([1, 1e-60, 0], method), [1, 0, 0])


def test_a_batch_of_right_hand_sides_is_refused():
    with pytest.raises(ValueError, match="must have one or two dimensions"):
        whole(np.eye(3)).solve(np.ones((2, 3, 1)))


@pytest.mark.parametrize("devices", DEVICES)
def test_gmres_keeps_as_long_a_basis_as_memory_allows(devices, dtype, rng):
    """Restarted GMRES makes no progress at all on a cyclic shift."""
    n, b = 150, np.eye(150, 2, dtype=dtype)
    with lp.Context(devices):
        shift = whole(np.roll(np.eye(n, dtype=dtype), 1, 0))
        x, iterations, _ = shift.solve(b, full_output=True)
        assert iterations == n
        np.testing.assert_allclose(shift @ x, b, atol=1e-5)
        with pytest.raises(lp.LinAlgError, match="stagnated"):
            shift.solve(b, restart=50)


def test_a_cap_shortens_the_basis(rng):
    scales, b = np.geomspace(1, 1e3, 2000), rng.standard_normal(2000)
    counts = []
    for memory in (None, 120 * b.nbytes):
        with lp.Context("cpu", memory=memory):
            x, iterations, _ = lp.krylov_solve(lambda v: scales * v, b, full_output=True)
        np.testing.assert_allclose(scales * x, b, atol=1e-6)
        counts.append(iterations)
    assert 120 < counts[0] < counts[1]


@pytest.mark.parametrize("method", ["gmres", "bicgstab", "cg"])
@pytest.mark.parametrize("devices", DEVICES)
def test_a_failure_carries_the_best_iterate(devices, method, rng):
    scales, b = np.geomspace(1, 100, 200), 1e9 * rng.standard_normal((200, 2))
    with lp.Context(devices), pytest.raises(lp.LinAlgError, match="after 9 iterations") as caught:
        whole(np.diag(scales)).solve(b, method, maxiter=9)
    x, iterations, residuals = caught.value.best
    true = np.linalg.norm(scales[:, None] * x - b, axis=0) / np.linalg.norm(b, axis=0)
    assert iterations == len(residuals) - 1 == 9
    assert 1e-3 < true.max() == pytest.approx(residuals[-1])
    assert true.max() < 0.7
