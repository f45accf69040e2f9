"""Factorisations of H-matrices, and the solves, determinants and samples that use them."""

from pathlib import Path

import numpy as np
import pytest

import lapilli as lp
from clouds import clusters, dense_kernel, distances, entries_of, square, surface
from inputs import gaussian

# A GPU factors anything this small densely, unless a cap leaves no room for that.
N = 2100
CAP = "64MiB"


@pytest.fixture(params=["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)])
def capped(request):
    with lp.Context(request.param, memory=None if request.param == "cpu" else CAP) as context:
        yield context


def sphere(n):
    z = 1 - (2 * np.arange(n) + 1) / n
    angle = np.arange(n) * np.pi * (3 - 5**0.5)
    return np.c_[np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z]


def residual(dense, x, b):
    return np.linalg.norm(dense @ x - b) / np.linalg.norm(b)


def matern(points, noise, length=0.2, **options):
    h = lp.HMatrix.from_kernel(points, "matern", length=length, diagonal=noise, **options)
    dense = dense_kernel(distances(points), "matern", length=length, nu=1.5)
    return h, dense + noise * np.eye(len(points))


def from_dense(dense, points, *columns, **options):
    return lp.HMatrix.from_entries(entries_of(dense), points, *columns, tol=1e-9, **options), dense


def decaying(points, *sources):
    return np.exp(-distances(points, *sources) / 0.1)


def helmholtz(rng):
    points, diagonal = sphere(N), (N**0.5 + 8j) / (4 * np.pi)
    h = lp.HMatrix.from_kernel(points, "helmholtz", 1e-8, wavenumber=8, diagonal=diagonal)
    return h, dense_kernel(distances(points), "helmholtz", wavenumber=8) + diagonal * np.eye(N)


def indefinite(rng):
    points = sphere(N)
    return lp.HMatrix.from_kernel(points, "laplace", 1e-9), dense_kernel(
        distances(points), "laplace"
    )


def unsymmetric(rng):
    points = square(rng, N)
    return from_dense(
        decaying(points) * (1 + 5 * (points[:, :1] - points[:, 0])) + np.eye(N), points
    )


def hermitian(rng):
    points = square(rng, N)
    return from_dense(
        decaying(points) * np.exp(9j * (points[:, :1] - points[:, 0])) + np.eye(N), points
    )


def two_point_sets(rng):
    """The longest sides of the two sets differ, so their trees would not match by themselves."""
    points = square(rng, N)
    sources = points * [1 + 1e-4, 1]
    points = points * [1, 1 + 1e-4]
    points[0], sources[0] = (1, 1.001), (1.001, 1)
    points[1] = sources[1] = 0
    return from_dense(decaying(points, sources), points, sources)


def skew(rng):
    """Each of its diagonal blocks of odd order is singular."""
    x = np.arange(N, dtype=float)
    return from_dense((1 - np.eye(N)) / (x[:, None] - x + np.eye(N)), x)


def triangular(rng):
    x = np.arange(N, dtype=float)
    return from_dense(np.tril(np.exp(-abs(x[:, None] - x) / 300)), x)


def with_isolated_entries(rng):
    points = square(rng, N)
    dense = decaying(points) + np.eye(N)
    h, _ = from_dense(dense.copy(), points, plus=([0, 5, 7], [900, 77, 7], [3.0, -2, 1]))
    dense[[0, 5, 7], [900, 77, 7]] += [3, -2, 1]
    return h, dense


DEFINITE = {
    "matern": lambda rng: matern(square(rng, N), 1e-4),
    "clustered": lambda rng: matern(clusters(rng, N), 0.01),
    "complex covariance": lambda rng: matern(square(rng, N), 0.1, dtype=complex),
    "diagonal": lambda rng: from_dense(2 * np.eye(N), square(rng, N)),
    "hermitian": hermitian,
}
GENERAL = [
    helmholtz,
    indefinite,
    unsymmetric,
    two_point_sets,
    skew,
    triangular,
    with_isolated_entries,
]
MATRICES = DEFINITE | {make.__name__: make for make in GENERAL}


@pytest.mark.parametrize("name", MATRICES)
def test_solves_and_determinants(capped, rng, name):
    if capped.devices != ["cpu"] and name in ("complex covariance", "hermitian", "helmholtz"):
        capped = lp.Context("cuda:0", memory="128MiB")
    with capped:
        h, dense = MATRICES[name](rng)
    b = gaussian(rng, (N, 2), np.dtype(complex))
    factors = h.factor(1e-4)
    assert factors.is_cholesky == (name in DEFINITE)
    assert 0 < factors.nbytes < dense.astype(h.dtype).nbytes
    assert residual(dense, factors.solve(b), b) < 0.2
    assert h.solve(b, preconditioner=factors, full_output=True).iterations < 10
    del factors

    x = lp.solve(h, b)
    assert np.linalg.norm(x - np.linalg.solve(dense, b)) < 1e-3 * np.linalg.norm(x)
    assert residual(h, x, b) <= 1e-8
    sign, exact = np.linalg.slogdet(dense)
    value, error = h.logdet()
    assert abs(value - exact) <= error < 2
    assert lp.slogdet(h).logabsdet == value
    assert abs(lp.slogdet(h).sign - sign) <= error


def test_a_tighter_factorisation_is_a_better_solver(capped, rng):
    h, _ = matern(square(rng, N), 0.1)
    b = rng.standard_normal(N)
    errors = [residual(h, h.factor(tol).solve(b), b) for tol in (1e-2, 1e-4, 1e-6)]
    assert errors[0] > 10 * errors[1] > 100 * errors[2]
    assert errors[2] < 1e-4


@pytest.mark.parametrize("tol", [0.9, 0.1, 1e-3])
def test_cholesky_does_not_break_down_however_coarse(capped, rng, tol):
    h = lp.HMatrix.from_kernel(square(rng, N), "gaussian", length=0.3, diagonal=1e-7)
    factors = h.factor(tol)
    assert factors.is_cholesky
    x = rng.standard_normal((N, 5))
    assert (np.linalg.eigvalsh(x.T @ factors.solve(x)) > 0).all()


def test_every_type(capped, dtype, rng):
    h, dense = matern(square(rng, N), 0.5, length=0.05, dtype=dtype)
    b = gaussian(rng, (N,), dtype)
    factors = h.factor()
    assert factors.solve(b).dtype == h.sample().dtype == lp.slogdet(h).sign.dtype == dtype
    assert residual(dense, h.solve(b), b) < 1e-4
    value, error = h.logdet()
    assert abs(value - np.linalg.slogdet(dense)[1]) <= error < 1


@pytest.mark.parametrize("scale", [1e-150, 1e200])
@pytest.mark.parametrize("symmetric", [False, True])
def test_any_scale(rng, scale, symmetric):
    points = square(rng, N)
    dense = decaying(points) + np.eye(N) + (0 if symmetric else 0.1 * np.tri(N) * decaying(points))
    h, _ = from_dense(scale * dense, points, symmetric=symmetric)
    value, error = h.logdet()
    assert abs(value - N * np.log(scale) - np.linalg.slogdet(dense)[1]) <= error < 1


def test_the_error_of_a_determinant_covers_coarse_compression(rng):
    h, dense = matern(square(rng, N), 0.1, tol=1e-4)
    value, error = h.logdet()
    assert abs(value - np.linalg.slogdet(dense)[1]) <= error
    assert error > 10 * matern(square(rng, N), 0.1)[0].logdet().error


def test_the_same_bits_on_every_run_and_in_every_solve(context, rng):
    points, b = square(rng, N), rng.standard_normal(N)
    first, second = (matern(points, 1e-3)[0] for _ in range(2))
    x, iterations, residuals = first.solve(b, full_output=True)
    again = first.solve(b, full_output=True)
    assert len(residuals) == iterations + 1
    assert again.iterations <= min(iterations, 20)
    assert (x == again.x).all()
    assert (x == second.solve(b)).all()
    assert first.logdet() == second.logdet()


def test_the_matrix_counts_the_factors_that_it_keeps(rng):
    h, _ = matern(square(rng, N), 0.01)
    before = h.nbytes
    h.factor(0.1)
    assert h.nbytes == before
    assert h.factor().nbytes == h.nbytes - before


@pytest.mark.parametrize(
    "devices", ["cpu,cpu,cpu", pytest.param("cuda:0,cuda:0", marks=pytest.mark.gpu)]
)
def test_a_loaded_matrix_on_several_devices(rng, tmp_path, devices):
    built, dense = matern(square(rng, 1500), 0.01)
    built.save(tmp_path / "a.lph")
    with lp.Context(devices):
        h = lp.HMatrix.load(tmp_path / "a.lph")
    value, error = h.logdet()
    assert abs(value - np.linalg.slogdet(dense)[1]) <= error < 1
    assert h.solve(np.ones(1500), full_output=True).iterations < 20


def test_a_file_of_version_1_is_factored():
    h = lp.HMatrix.load(Path(__file__).parents[1] / "data/version-1.lph")
    value, error = h.logdet()
    assert abs(value - np.linalg.slogdet(h.to_dense().astype(complex))[1]) <= error


def test_a_cap_that_holds_no_factors_still_solves(rng):
    points, b = sphere(N), rng.standard_normal(N)
    size = lp.HMatrix.from_kernel(points, "laplace", diagonal=4).nbytes
    with lp.Context("cpu", memory=size + 1_200_000) as context:
        h = lp.HMatrix.from_kernel(points, "laplace", diagonal=4)
    with pytest.raises(lp.OutOfMemoryError):
        h.factor()
    assert residual(h, h.solve(np.c_[b], maxiter=90)[:, 0], b) <= 1e-8
    assert context.stats.peak_device_bytes <= size + 1_200_000


@pytest.mark.parametrize("call", ["factor", "logdet", "sample"])
@pytest.mark.parametrize("dimensions", [2, 3])
def test_the_memory_that_the_error_asks_for_is_enough(rng, call, dimensions):
    def under(cap):
        with lp.Context("cpu", memory=cap):
            return lp.HMatrix.from_kernel(points, "matern", length=0.1, diagonal=0.01)

    points = rng.random((N, dimensions))
    size = under(None).nbytes
    with pytest.raises(lp.OutOfMemoryError, match="factors do not fit") as caught:
        getattr(under(size * 5 // 4), call)()
    needed = caught.value.bytes_needed
    assert needed < 16 * size
    getattr(under(needed), call)()


def test_tighter_factors_that_do_not_fit_are_a_lack_of_memory():
    def under(cap):
        with lp.Context("cpu", memory=cap):
            return lp.HMatrix.from_kernel(points, "laplace", tol=1e-4)

    points = np.random.default_rng(0).random((3000, 2))
    size = under(None).nbytes
    with pytest.raises(
        lp.LinAlgError, match="needs more memory: the H-matrix's factors do not fit"
    ):
        under(3 * size // 2).solve(np.ones(3000), maxiter=4)
    h = under(35_000_000)
    h.factor()
    with pytest.raises(lp.OutOfMemoryError, match="factors do not fit"):
        h.logdet()


def test_a_hermitian_matrix_from_entries_has_a_real_sign(rng):
    points = rng.random((1500, 2))
    phases = np.exp(5j * points[:, 0])
    dense = np.exp(-np.linalg.norm(points[:, None] - points, axis=-1) / 0.3)
    dense = dense * np.outer(phases, phases.conj()) + 0.01 * np.eye(1500)
    with lp.Context("cpu"):
        h = lp.HMatrix.from_entries(lambda i, j: dense[np.ix_(i, j)], points)
    assert lp.slogdet(h).sign == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("n", [0, 1, 2, 129])
def test_tiny_matrices(context, rng, n):
    h = lp.HMatrix.from_kernel(square(rng, n), "matern", length=0.1, diagonal=1)
    dense, b = h.to_dense(), rng.standard_normal(n)
    np.testing.assert_allclose(dense @ h.factor().solve(b), b, atol=1e-12)
    assert h.logdet().value == pytest.approx(np.linalg.slogdet(dense)[1], abs=1e-9)
    assert h.sample(3).shape == (n, 3)
    assert h.sample(0).shape == (n, 0)


@pytest.mark.parametrize("name", ["matern", "hermitian"])
def test_samples_have_the_covariance(context, rng, name):
    h, dense = DEFINITE[name](rng)
    x = h.sample(24, seed=5)
    white = np.linalg.solve(np.linalg.cholesky(dense), x)
    # The same seed gives the same normal numbers for any matrix, and here they come out unchanged.
    identity = from_dense(np.eye(N, dtype=h.dtype), np.arange(N))[0].sample(24, seed=5)
    np.testing.assert_allclose(white.conj().T @ white, identity.conj().T @ identity, atol=1e-5 * N)
    assert abs(np.mean(abs(identity) ** 2) - 1) < 0.03
    assert abs(np.mean(abs(identity) ** 4) - (2 if name == "hermitian" else 3)) < 0.2
    assert abs(np.corrcoef(identity.T) - np.eye(24)).max() < 0.12
    np.testing.assert_allclose(h.sample(seed=5), x[:, 0], atol=1e-6)
    assert (h.sample() != h.sample()).all()


def test_what_has_no_answer_is_refused(rng):
    points = square(rng, 300)
    wide = lp.HMatrix.from_kernel(points, "laplace", sources=points[:10])
    for call in (wide.factor, wide.logdet, wide.sample):
        with pytest.raises(ValueError, match="square"):
            call()
    h = lp.HMatrix.from_kernel(points, "laplace")
    with pytest.raises(lp.LinAlgError, match="not Hermitian positive definite"):
        h.sample()
    for tol in (0, 1, np.nan):
        with pytest.raises(ValueError, match="tol must be"):
            h.factor(tol)
    with pytest.raises(ValueError, match="seed"):
        h.sample(seed=-1)
    with pytest.raises(ValueError, match="has order 300"):
        h.factor().solve(np.ones(299))
    with pytest.raises(lp.LinAlgError, match="NaN"):
        h.factor().solve(np.full(300, np.nan))


@pytest.mark.parametrize("n", [300, N])
@pytest.mark.parametrize("kind", ["repeated point", "zero"])
def test_a_singular_matrix_has_no_determinant_or_solution(rng, n, kind):
    points = square(rng, n)
    points[1] = points[0]
    h, _ = from_dense(decaying(points) * (kind != "zero"), points, symmetric=True)
    with pytest.raises(lp.LinAlgError, match="singular"):
        h.logdet()
    with pytest.raises(lp.LinAlgError, match="singular") as caught:
        h.solve(np.eye(n)[0])
    assert caught.value.best.iterations < 2000


def open_cavity(rng):
    """A sphere with a small mouth, at a resonance of its inside."""
    points = sphere(N)
    return points[points[:, 2] < 0.97], 3 * np.pi, (N**0.5 + 3j * np.pi) / (4 * np.pi)


def resonant_scatterers(rng):
    """Each has the largest cross-section that a point can."""
    return rng.random((1200, 3)), 12.0, 12j / (4 * np.pi)


def narrow_gap(rng):
    plate = np.c_[np.mgrid[:32, :32].reshape(2, -1).T / 32, np.zeros(1024)]
    return np.r_[plate, plate + np.array([0, 0, 0.009])], 0.0, 9.7


@pytest.mark.parametrize("make", [open_cavity, resonant_scatterers, narrow_gap])
def test_hard_boundary_element_systems_converge(context, rng, make):
    points, k, diagonal = make(rng)
    h = lp.HMatrix.from_kernel(points, "helmholtz", wavenumber=k, diagonal=diagonal)
    b = np.exp(1j * max(k, 1) * points @ surface(rng, 3).T)
    x, iterations, _ = h.solve(b, full_output=True)
    assert residual(h, x, b) <= 1e-8
    assert iterations < 150


def test_a_length_for_each_axis(context, rng):
    points, lengths = rng.random((900, 3)), np.array([0.1, 1, 30])
    h = lp.HMatrix.from_kernel(points, "gaussian", length=lengths)
    dense = dense_kernel(distances(points / lengths), "gaussian", length=1)
    assert np.linalg.norm(h.to_dense() - dense) < 1e-6 * np.linalg.norm(dense)
    for kernel, length, words in [
        ("matern", [1, 2], "2 lengths, but the points have 3"),
        ("matern", [1, 2, 0], "positive"),
        ("yukawa", [1, 2, 3], "takes no length for each axis"),
    ]:
        with pytest.raises(ValueError, match=words):
            lp.HMatrix.from_kernel(points, kernel, length=length)


@pytest.mark.parametrize(("dimensions", "spread"), [(4, 4), (7, 2), (50, 1), (10, 10)])
@pytest.mark.parametrize("length", [0.03, 1])
def test_any_number_of_dimensions(context, rng, dimensions, spread, length):
    """The first coordinates may be the same for all points."""
    points = np.zeros((1500, dimensions))
    points[:, -spread:] = rng.random((1500, spread))
    h, dense = matern(points, 0.1, length)
    called = lp.HMatrix.from_entries(entries_of(dense), points)
    across = lp.HMatrix.from_kernel(points[:500], "matern", sources=points[500:], length=length)
    for built, part in ((h, dense), (called, dense), (across, dense[:500, 500:])):
        assert np.linalg.norm(built.to_dense() - part) < 1e-6 * np.linalg.norm(part)
    assert spread > 2 or h.nbytes < dense.nbytes / 3


def test_many_dimensions_are_refused_where_compression_does_not_pay(rng):
    with pytest.raises(ValueError, match=r"compression does not pay.*cholesky"):
        lp.HMatrix.from_kernel(rng.random((20_000, 10)), "gaussian", length=0.5, diagonal=0.1)


@pytest.mark.gpu
@pytest.mark.parametrize("kernel", ["matern", "helmholtz", "unsymmetric"])
def test_many_levels_on_a_gpu(rng, kernel):
    n = 40_000
    with lp.Context("cuda:0"):
        if kernel == "matern":
            h = lp.HMatrix.from_kernel(rng.random((n, 3)), kernel, length=0.3, diagonal=0.01)
        else:
            sources = sphere(n) * (1 if kernel == "helmholtz" else 1.002)
            options = {"wavenumber": 30, "diagonal": n**0.5 / (4 * np.pi) * (kernel == "helmholtz")}
            h = lp.HMatrix.from_kernel(sphere(n), "helmholtz", sources=sources, **options)
    b = rng.standard_normal((n, 40))
    assert residual(h, h.factor(1e-4).solve(b), b) < 0.05
    assert h.solve(b, preconditioner=h.factor(), full_output=True).iterations < 40
