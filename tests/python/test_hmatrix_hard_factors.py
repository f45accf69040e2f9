"""Factors, determinants and samples of nearly singular, graded or nearly Hermitian H-matrices."""

import numpy as np
import pytest

import lapilli as lp
from clouds import dense_kernel, distances, entries_of, square


def covariance(points, length):
    return dense_kernel(distances(points), "matern", length=length, nu=1.5)


@pytest.mark.parametrize("length", [0.05, 0.3])
@pytest.mark.parametrize("devices", ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)])
def test_cholesky_holds_at_the_least_noise_that_the_type_allows(rng, devices, length):
    # The cap leaves a GPU no room for a dense factorisation.
    with lp.Context(devices, memory="64MiB"):
        h = lp.HMatrix.from_kernel(rng.random(2500), "gaussian", length=length, diagonal=1e-8)
    assert all(h.factor(tol).is_cholesky for tol in (None, 0.5, 1e-4))
    dense, b = h.to_dense(), rng.standard_normal(2500)
    x, iterations, _ = h.solve(b, full_output=True)
    assert np.linalg.norm(x - np.linalg.solve(dense, b)) < 1e-3 * np.linalg.norm(x)
    # The count varies twofold with the points and with rounding. Plain CG takes 300 to 6000.
    assert iterations < 200
    value, error = h.logdet()
    assert abs(value - np.linalg.slogdet(dense)[1]) <= error < 1
    white = np.linalg.solve(np.linalg.cholesky(dense), h.sample(8, seed=1))
    assert white.var() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("variance", [1e4, 1e12, 1e40])
def test_a_masked_observation_leaves_the_determinants_error_small(context, rng, variance):
    points, noise = square(rng, 1000), np.full(1000, 0.01)
    noise[7] = variance
    value, error = lp.HMatrix.from_kernel(points, "matern", length=0.1, diagonal=noise).logdet()
    assert abs(value - np.linalg.slogdet(covariance(points, 0.1) + np.diag(noise))[1]) <= error < 1


@pytest.mark.parametrize("dimensions", [1, 2])
def test_slogdet_refuses_what_the_compression_has_left_undetermined(rng, dimensions):
    h = lp.HMatrix.from_kernel(rng.random((1500, dimensions)), "matern", length=0.5)
    with pytest.raises(lp.LinAlgError, match="singular to within its tol"):
        lp.slogdet(h)


@pytest.mark.parametrize("penalty", [1e7, 1e30])
@pytest.mark.parametrize("skew", [0, 1])
def test_a_large_entry_does_not_decide_between_cholesky_and_lu(context, rng, penalty, skew):
    points, b = square(rng, 600), rng.standard_normal(600)
    dense = covariance(points, 0.1) * (1 + skew * (points[:, :1] - points[:, 0])) + 3 * np.eye(600)
    dense[7, 7] += penalty
    factors = lp.HMatrix.from_entries(entries_of(dense), points).factor(1e-10)
    assert factors.is_cholesky == (skew == 0)
    assert np.linalg.norm(dense @ factors.solve(b) - b) < 1e-4 * np.linalg.norm(b)


@pytest.mark.parametrize(("asymmetry", "stays_cholesky"), [(1e-11, True), (5e-8, False)])
def test_a_determinant_changes_neither_samples_nor_convergence(rng, asymmetry, stays_cholesky):
    points, b = square(rng, 2100), rng.standard_normal(2100)
    dense = covariance(points, 0.5) + 1e-4 * np.eye(2100)
    dense *= 1 + asymmetry * rng.standard_normal(dense.shape)
    with lp.Context("cpu"):
        h = lp.HMatrix.from_entries(entries_of(dense), points, tol=10 * asymmetry)
    before, first_size = h.sample(2, seed=1), h.nbytes
    h.logdet()
    assert h.nbytes > first_size
    assert h.factor().is_cholesky == stays_cholesky
    assert h.solve(b, "cg", full_output=True).iterations < 100
    kept = h.nbytes, h.factor().nbytes
    assert (h.sample(2, seed=1) == before).all()
    assert (h.nbytes, h.factor().nbytes) == kept


def test_samples_do_not_depend_on_the_calls_before(rng):
    points = square(rng, 2100)
    dense = covariance(points, 0.1) + 1e-4 * np.eye(2100)
    with lp.Context("cpu"):
        fresh, used = (
            lp.HMatrix.from_entries(entries_of(dense), points, tol=1e-9, symmetric=True)
            for _ in range(2)
        )
    used.logdet()
    assert used.factor().nbytes > fresh.factor().nbytes
    assert (used.sample(seed=1) == fresh.sample(seed=1)).all()


@pytest.mark.parametrize("method", ["gmres", "bicgstab", "cg"])
def test_a_failure_gives_the_residual_of_the_iterate_that_it_carries(context, rng, method):
    points, b = square(rng, 100), rng.standard_normal(100)
    points[-1] = points[0]
    h = lp.HMatrix.from_kernel(points, "matern", length=0.1)
    options = {"preconditioner": None, "maxiter": 30} if method == "cg" else {}
    with pytest.raises(lp.LinAlgError) as caught:
        h.solve(b, method, **options)
    x, _, residuals = caught.value.best
    assert np.linalg.norm(h @ x - b) / np.linalg.norm(b) == pytest.approx(residuals[-1], rel=0.01)
    assert f"{residuals[-1]:.2e}" in str(caught.value)
    assert method == "cg" or residuals[-1] <= 1
