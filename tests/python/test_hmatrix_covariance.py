"""The default tolerances of a covariance H-matrix, against dense solves."""

import numpy as np
import pytest
import scipy.linalg

import clouds
import lapilli as lp
from clouds import dense_kernel, distances


def assert_solves(matrix, dense, b, **options):
    exact = scipy.linalg.solve(dense, b, assume_a="pos")
    errors = np.linalg.norm(matrix.solve(b, **options) - exact, axis=0)
    np.testing.assert_array_less(errors, 1e-3 * np.linalg.norm(exact, axis=0))


def covariance(points, kernel, diagonal, **parameters):
    dense = dense_kernel(distances(points), kernel, **parameters) + diagonal * np.eye(len(points))
    return lp.HMatrix.from_kernel(points, kernel, diagonal=diagonal, **parameters), dense


def test_a_gaussian_kernel_with_little_noise(context, rng):
    matrix, dense = covariance(clouds.square(rng, 3000), "gaussian", 1e-4, length=0.3)
    assert 1e-11 <= matrix.tol <= 1e-9
    assert_solves(matrix, dense, rng.standard_normal(3000), maxiter=2000)


@pytest.mark.parametrize(
    ("cloud", "precision", "kernel", "diagonal", "parameters"),
    [
        (clouds.segment, "f8", "gaussian", 1e-7, {"length": 0.3}),
        (clouds.clusters, "f8", "matern", 1e-3, {"length": 0.3, "nu": 2.5}),
        (clouds.square, "f8", "gaussian", np.geomspace(1e-4, 1e-3, 700), {"length": 1.0}),
        (clouds.square, "f4", "gaussian", 0.1, {"length": 0.2}),
        (clouds.square, "f4", "matern", 1e-8, {"length": 0.05, "nu": 0.5}),
    ],
)
def test_rough_and_smooth_right_hand_sides(cloud, precision, kernel, diagonal, parameters, rng):
    matrix, dense = covariance(cloud(rng, 700).astype(precision), kernel, diagonal, **parameters)
    sides = np.c_[rng.standard_normal(700), np.ones(700), dense.sum(1), np.eye(700, 1)]
    for b in (sides.astype(precision), *sides.T.astype(precision)):
        assert_solves(matrix, dense, b)


def test_a_short_solution_needs_more_than_a_small_residual(context, rng, tmp_path):
    matrix, dense = covariance(clouds.square(rng, 900), "gaussian", 1e-6, length=1.0)
    b = dense.sum(1)
    default, given = (
        matrix.solve(b, tol=tol, preconditioner=None, full_output=True) for tol in (None, 1e-8)
    )
    assert default.residuals[-1] < 1e-11 < given.residuals[-1] <= 1e-8
    for method in ("cg", "gmres"):
        assert_solves(matrix, dense, b, method=method)
    assert_solves(matrix, dense, 1j * b)
    matrix.save(tmp_path / "h.lph")
    assert_solves(lp.HMatrix.load(tmp_path / "h.lph"), dense, b)


def test_other_matrices_keep_the_usual_tolerance(rng):
    points = clouds.square(rng, 1000)
    for kernel, options in [
        ("gaussian", {"length": 0.3}),
        ("gaussian", {"length": 0.3, "diagonal": 1}),
        ("gaussian", {"length": 0.3, "diagonal": -1e-4}),
        ("gaussian", {"length": 0.3, "diagonal": 1e-4, "sources": points + 1}),
        ("gaussian", {"length": 1e-4, "diagonal": 1e-12}),
        ("gaussian", {"length": 0.3, "diagonal": 1e-12, "tol": 1e-6}),
        ("laplace", {"diagonal": 1e-4}),
    ]:
        assert lp.HMatrix.from_kernel(points, kernel, **options).tol == 1e-6


def test_a_type_that_is_too_narrow(rng):
    points = clouds.square(rng, 1000)
    with pytest.raises(ValueError, match=r"float32 cannot hold .* Use float64 or a larger diag"):
        lp.HMatrix.from_kernel(points.astype("f4"), "gaussian", length=0.3, diagonal=1e-4)
    with pytest.raises(ValueError, match=r"float64 cannot hold .* Use a larger diagonal"):
        lp.HMatrix.from_kernel(points, "gaussian", length=0.3, diagonal=1e-13)
    # Most solutions are accurate here, but not one as short as this right-hand side gives.
    matrix, dense = covariance(points.astype("f4"), "gaussian", 0.02, length=3.0)
    with pytest.raises(lp.LinAlgError, match=r"an x within 1e-3 needs .* a wider type"):
        matrix.solve(dense.sum(1).astype("f4"))
    # One repeated point is enough, however well conditioned the rest is.
    points[500] = points[0]
    with pytest.raises(ValueError, match="float32 cannot hold"):
        lp.HMatrix.from_kernel(points.astype("f4"), "gaussian", length=1e-4, diagonal=1e-6)
