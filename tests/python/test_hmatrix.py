"""HMatrix against the dense matrix."""

import gc
import itertools

import numpy as np
import pytest
import scipy.sparse.linalg

import clouds
import lapilli as lp
from clouds import dense_kernel, distances, entries_of, error_of
from libraries import each, library_named

LIBRARIES = each("torch-cpu", "jax-cpu", "torch-gpu", "cupy-gpu", "jax-gpu")


def sampled_error(matrix, points, rng, kernel="laplace", **parameters):
    rows = rng.choice(len(points), 16, replace=False)
    units = np.zeros((len(points), len(rows)))
    units[rows, range(len(rows))] = 1
    exact = dense_kernel(distances(points[rows], points), kernel, **parameters)
    return np.linalg.norm(matrix.rmatvec(units).conj().T - exact) / np.linalg.norm(exact)


@pytest.mark.parametrize(("number", "kernel"), list(enumerate(clouds.KERNELS)))
def test_every_kernel_type_and_tolerance(context, number, kernel, rng):
    name, parameters = kernel
    cases = [("f4", 1e-3), ("f4", 1e-6), ("f8", 1e-4), ("f8", 1e-7), ("f8", 1e-10)]
    for cloud, (precision, tol) in zip(np.roll(clouds.CLOUDS, number), cases, strict=False):
        points = cloud(rng, 1100).astype(precision)
        matrix = lp.HMatrix.from_kernel(points, name, tol, **parameters)
        dense = dense_kernel(distances(points), name, **parameters)
        assert matrix.dtype == np.result_type(precision, *[1j][: name == "helmholtz"])
        assert error_of(matrix, dense) < tol
        # The furthest tenth has its own digits, unless the kernel makes it negligible.
        if name == "laplace":
            far = dense < np.quantile(dense, 0.1)
            assert np.linalg.norm((matrix.to_dense() - dense)[far]) < tol * np.linalg.norm(
                dense[far]
            )


@pytest.mark.parametrize("cloud", clouds.HARD_CLOUDS)
def test_degenerate_clouds(context, cloud, rng):
    points = cloud(rng, 1200)
    for name, parameters in [("laplace", {}), ("gaussian", {"length": 0.3})]:
        dense = dense_kernel(distances(points), name, **parameters)
        assert error_of(lp.HMatrix.from_kernel(points, name, 1e-8, **parameters), dense) < 1e-8
        assert error_of(lp.HMatrix.from_entries(entries_of(dense), points, points), dense) < 1e-6


@pytest.mark.parametrize(("side", "repeats"), [(7, 20), (10, 12), (13, 5), (31, 1), (39, 1)])
def test_lattices_whose_lines_depend_on_each_other(context, side, repeats, rng):
    points = clouds.lattice(side, repeats)
    for targets, length, tol in [
        (points + np.array([1.5, 0]), 0.1, 1e-6),
        (points + 1e-7 * rng.random(points.shape) + [0, 1.4], 0.15, 1e-9),
        (points, 0.2, 1e-10),
    ]:
        dense = dense_kernel(distances(targets, points), "gaussian", length=length)
        matrix = lp.HMatrix.from_kernel(targets, "gaussian", tol, sources=points, length=length)
        assert error_of(matrix, dense) < tol


@pytest.mark.parametrize("share", [0.2, 0.03])
def test_masks_and_groups(context, share, rng):
    points, chosen = clouds.square(rng, 1500), rng.random(1500) < share
    smooth = dense_kernel(distances(points), "matern", length=0.5, nu=1.5)
    for dense in (smooth * np.outer(chosen, chosen), smooth * (chosen[:, None] == chosen)):
        assert error_of(lp.HMatrix.from_entries(entries_of(dense), points), dense) < 1e-6


def test_the_default_preconditioner_gives_way_to_a_cap(rng):
    points, b = clouds.surface(rng, 3000), np.ones(3000)
    size = lp.HMatrix.from_kernel(points, "laplace", diagonal=500).nbytes
    for cap in np.linspace(1.2, 1.5, 4) * size:
        with lp.Context("cpu", memory=int(cap)):
            matrix = lp.HMatrix.from_kernel(points, "laplace", diagonal=500)
        np.testing.assert_allclose(matrix @ matrix.solve(b), b, rtol=1e-6)


def test_no_points_one_point_and_equal_points(context):
    for n, (name, value) in itertools.product((0, 1, 100), [("laplace", 0), ("matern", 1)]):
        matrix = lp.HMatrix.from_kernel(np.ones((n, 3)), name, diagonal=2, length=value or None)
        np.testing.assert_allclose(matrix.to_dense(), value + 2 * np.eye(n), rtol=1e-6)
        np.testing.assert_allclose(matrix @ matrix.solve(np.ones(n)), 1)
    assert lp.HMatrix.from_kernel([], "laplace", sources=[1, 2]).to_dense().shape == (0, 2)
    assert lp.HMatrix.from_entries(print, [1, 2], []).to_dense().shape == (2, 0)
    many = lp.HMatrix.from_kernel(np.zeros(50_000), "gaussian", length=1)
    assert many.nbytes < 1000 * 50_000
    np.testing.assert_allclose(many @ np.ones(50_000), 50_000, rtol=1e-6)


@pytest.mark.parametrize("turned", [False, True])
def test_the_double_layer_on_a_cube(context, turned, rng):
    points, normals = clouds.cube_with_normals(rng, 2500)
    r = distances(points)
    heights = points @ normals.T - (points * normals).sum(1)
    dense = np.divide(heights, r**3, out=np.zeros_like(r), where=r > 0)
    points = points @ clouds.rotation(rng) if turned else points
    error = lp.HMatrix.from_entries(entries_of(dense), points, points, 1e-7).to_dense() - dense
    assert np.linalg.norm(error) < 1e-7 * np.linalg.norm(dense)
    assert np.linalg.norm(error[r > 0.6]) < 1e-7 * np.linalg.norm(dense[r > 0.6])


def test_the_identity_and_noise_as_kernels(context, rng):
    points = clouds.square(rng, 1000)
    identity = lp.HMatrix.from_entries(lambda i, j: i[:, None] == j, points)
    np.testing.assert_array_equal(identity.to_dense(), np.eye(1000))
    assert identity.census[:2] == (32, 0)
    noise = rng.standard_normal((1000, 1000))
    assert error_of(lp.HMatrix.from_entries(entries_of(noise), points, points), noise) < 1e-6


def test_kernels_that_are_not_smooth(context, rng):
    points = clouds.segment(rng, 2500)
    r = distances(points)
    tent = np.maximum(1 - r / 0.3, 0)
    assert error_of(lp.HMatrix.from_entries(entries_of(tent), points, points, 1e-9), tent) < 1e-9
    spiky = np.exp(-r) + (rng.random(r.shape) < 1e-3)
    assert error_of(lp.HMatrix.from_entries(entries_of(spiky), points, points), spiky) < 1e-6


def test_scale_changes_neither_error_nor_size(context, rng):
    points = clouds.surface(rng, 1500)
    dense = dense_kernel(distances(points), "laplace")
    plain = lp.HMatrix.from_kernel(points, "laplace")
    error = error_of(plain, dense)
    for scale in (1e-12, 1e9, 1e-200, 1e200):
        for matrix in (
            lp.HMatrix.from_kernel(points / scale, "laplace"),
            lp.HMatrix.from_entries(entries_of(scale * dense), points, symmetric=True),
        ):
            if abs(np.log10(scale)) < 20:
                assert matrix.nbytes == pytest.approx(plain.nbytes, rel=0.02)
                assert error_of(matrix, scale * dense) == pytest.approx(error, rel=0.3)
            assert error_of(matrix, scale * dense) < 1e-6


def test_a_huge_entry_loosens_nothing(context, rng):
    points = clouds.volume(rng, 1500)
    points[1] = points[0] + 1e-14
    dense = dense_kernel(distances(points), "laplace")
    error = lp.HMatrix.from_kernel(points, "laplace", diagonal=1e20).to_dense() - dense
    np.fill_diagonal(error, 0)
    assert np.linalg.norm(error[2:]) < 1e-6 * np.linalg.norm(dense[2:])


def test_few_targets_and_many_sources(context, rng):
    few, many = clouds.volume(rng, 100), clouds.volume(rng, 5000)
    for targets, sources in [(few, many), (many, few), (few[:1], many), (few + 3, many)]:
        dense = dense_kernel(distances(targets, sources), "helmholtz", wavenumber=5)
        matrix = lp.HMatrix.from_kernel(targets, "helmholtz", sources=sources, wavenumber=5.0)
        assert error_of(matrix, dense) < 1e-6


def test_seventy_thousand_points(context, rng):
    points = clouds.surface(rng, 70_000)
    matrix = lp.HMatrix.from_kernel(points, "laplace")
    assert sampled_error(matrix, points, rng) < 1e-6
    assert matrix.nbytes < 5200 * len(points)
    assert context.stats.bytes_to_device < 200 * len(points)


def test_high_frequencies_are_split(context, rng):
    points = clouds.volume(rng, 2000)
    matrix = lp.HMatrix.from_kernel(points, "helmholtz", 1e-3, sources=points + 1.2, wavenumber=90)
    assert sum(matrix.census[:2]) > 1
    assert (
        error_of(matrix, dense_kernel(distances(points, points + 1.2), "helmholtz", wavenumber=90))
        < 1e-3
    )


@pytest.mark.parametrize("devices", ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)])
def test_a_cap_little_above_its_size(devices, rng):
    points = clouds.surface(rng, 12_000)
    with lp.Context(devices):
        size = lp.HMatrix.from_kernel(points, "laplace").device_nbytes[0]
    with lp.Context(devices, memory=size * 11 // 10):
        assert sampled_error(lp.HMatrix.from_kernel(points, "laplace"), points, rng) < 1e-6
    with lp.Context(devices, memory=size // 2), pytest.raises(MemoryError) as refusal:
        lp.HMatrix.from_kernel(points, "laplace")
    assert size // 2 < refusal.value.bytes_needed < 2 * size
    with lp.Context(devices, memory="10MB"), pytest.raises(MemoryError):
        lp.HMatrix.from_entries(lambda i, j: np.ones((len(i), len(j))), np.zeros(10**5))


@pytest.mark.parametrize("name", LIBRARIES)
def test_any_librarys_arrays(name, rng):
    points, diagonal, b = clouds.square(rng, 400), 1 + rng.random(400), rng.random(400)
    dense = dense_kernel(distances(points), "gaussian", length=0.1) + np.diag(diagonal)
    with library_named(name) as library:
        placed, rhs = library.put(points), library.put(b)
        for matrix in (
            lp.HMatrix.from_kernel(placed, "gaussian", length=0.1, diagonal=library.put(diagonal)),
            lp.HMatrix.from_entries(lambda i, j: library.put(dense[np.ix_(i, j)]), placed),
        ):
            np.testing.assert_allclose(library.get(matrix.to_dense(), rhs), dense, atol=1e-5)
            np.testing.assert_allclose(dense @ library.get(matrix.solve(rhs), rhs), b, atol=1e-5)


def test_the_default_preconditioner_beats_the_others(context, rng):
    points, b = clouds.square(rng, 1500), rng.standard_normal(1500)
    for kernel, parameters, helps in [
        ("matern", {"length": 0.05, "nu": 0.5, "diagonal": 1e-3}, True),
        ("gaussian", {"length": 0.4, "diagonal": 0.1}, False),
    ]:
        matrix = lp.HMatrix.from_kernel(points, kernel, 1e-8, **parameters)
        auto, none, blocks = (
            matrix.solve(b, "cg", preconditioner=choice, full_output=True)
            for choice in ("auto", None, "block-diagonal")
        )
        better, worse = (blocks, none) if helps else (none, blocks)
        assert auto.iterations <= better.iterations < worse.iterations / 2
        np.testing.assert_allclose(matrix @ auto.x, b, atol=1e-6)
    np.testing.assert_allclose(matrix @ matrix.solve(1j * b, "bicgstab"), 1j * b, atol=1e-6)
    x, info = scipy.sparse.linalg.cg(scipy.sparse.linalg.aslinearoperator(matrix), b)
    assert info == 0
    np.testing.assert_allclose(x, auto.x, atol=1e-2)


def test_solves_that_cannot_be(rng):
    points, b = clouds.square(rng, 600), rng.standard_normal(600)
    coarse = lp.HMatrix.from_kernel(points, "gaussian", 1e-2, length=0.3, diagonal=1e-6)
    with pytest.raises(lp.LinAlgError, match=r"negative or zero curvature.*smaller tol"):
        coarse.solve(b, "cg")
    with pytest.raises(ValueError, match="cg needs a Hermitian operator"):
        lp.HMatrix.from_kernel(points, "helmholtz", wavenumber=3, diagonal=50).solve(b, "cg")
    with pytest.raises(ValueError, match="preconditioner must be 'auto'"):
        coarse.solve(b, preconditioner="jacobi")
    shifted = lp.HMatrix.from_kernel(points, "laplace", sources=points + 2, diagonal=9)
    np.testing.assert_allclose(shifted @ shifted.solve(b), b, atol=1e-6)
    with pytest.raises(ValueError, match="no diagonal blocks"):
        shifted.solve(b, preconditioner="block-diagonal")
    with pytest.raises(lp.LinAlgError, match="a diagonal block is singular"):
        lp.HMatrix.from_kernel([0, 0], "laplace").solve([1, 1], preconditioner="block-diagonal")


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"kernel": "coulomb"}, ValueError, "unknown kernel 'coulomb': the kernels are laplace"),
        ({"kernel": abs}, TypeError, "see HMatrix.from_entries"),
        ({"kernel": "gaussian"}, ValueError, "the gaussian kernel needs a length"),
        ({"kernel": "helmholtz"}, ValueError, "needs a wavenumber"),
        ({"length": 1}, ValueError, "the laplace kernel takes no length"),
        ({"kernel": "yukawa", "length": 0}, ValueError, "length must be positive"),
        ({"kernel": "yukawa", "length": "1"}, TypeError, "length must be a number"),
        ({"kernel": "matern", "length": 1, "nu": 1}, ValueError, "nu must be 0.5, 1.5 or 2.5"),
        ({"kernel": "helmholtz", "wavenumber": -1j}, ValueError, "must not be negative"),
        ({"kernel": "helmholtz", "wavenumber": 1, "dtype": float}, ValueError, "a complex type"),
        ({"tol": 0}, ValueError, "tol must be between 0 and 1"),
        ({"tol": np.nan}, ValueError, "tol must be between 0 and 1"),
        ({"tol": 1e-15}, ValueError, "float64 cannot reach a tol of 1e-15"),
        ({"tol": 1e-8, "dtype": "f4"}, ValueError, "float32 cannot reach"),
        ({"dtype": int}, TypeError, "dtype must be float32"),
        ({"points": np.ones((3, 0))}, ValueError, "must have at least one coordinate"),
        ({"points": np.ones((2, 2, 2))}, ValueError, "one or two dimensions"),
        ({"points": 1.0}, ValueError, "dimension"),
        ({"points": [1j]}, TypeError, "the points must be real"),
        ({"points": [0, np.inf]}, lp.LinAlgError, "the points have a NaN or Inf in point 2"),
        ({"sources": [1, 2]}, ValueError, "the targets have 3 coordinates each, but the sources"),
        ({"diagonal": [1]}, ValueError, "a number or a vector of 3"),
        ({"diagonal": [1, np.nan, 1]}, lp.LinAlgError, "the diagonal has a NaN or Inf in entry 2"),
        ({"diagonal": 1j, "dtype": float}, TypeError, "the diagonal is complex"),
        ({"progress": True}, TypeError, "progress must be a function"),
    ],
)
def test_bad_arguments(options, error, words):
    with pytest.raises(error, match=words):
        lp.HMatrix.from_kernel(**{"points": np.eye(3), "kernel": "laplace", **options})


def test_bad_callbacks(rng):
    points = clouds.square(rng, 500)
    dense = dense_kernel(distances(points), "laplace")
    calls = itertools.count()

    def tiring(rows, cols):
        return dense[np.ix_(rows, cols)] * (1 / (next(calls) < 25))

    with lp.Context("cpu", memory="8MB"):
        for f, error, words in [
            (tiring, ZeroDivisionError, "division"),
            (
                lambda i, j: dense[np.ix_(j, i)],
                ValueError,
                r"returned the shape \(1, 500\) for 500",
            ),
            (lambda i, j: None, TypeError, "not supported"),
            (lambda i, j: np.emath.sqrt(-np.outer(i, j)), TypeError, "give a complex dtype"),
            (lambda i, j: np.where(i[:, None] == 7, np.nan, j), lp.LinAlgError, "row 8, column"),
            (dense, TypeError, "f must be a function"),
        ]:
            with pytest.raises(error, match=words):
                lp.HMatrix.from_entries(f, points, points)
        gc.collect()
        calling = lp.HMatrix.from_entries(lambda i, j: lp.det([[1]]) * dense[np.ix_(i, j)], points)
    assert error_of(calling, dense) < 1e-6
    with pytest.raises(ValueError, match="must have the same points"):
        lp.HMatrix.from_entries(entries_of(dense), points, points + 1, symmetric=True)


def test_progress_and_repr(rng):
    shares = []
    matrix = lp.HMatrix.from_kernel(clouds.surface(rng, 6000), "laplace", progress=shares.append)
    assert shares == sorted(shares)
    assert len(set(shares)) > 3
    assert shares[-1] == 1
    assert (matrix.tol, matrix.symmetric) == (1e-6, True)
    assert repr(matrix).startswith("<HMatrix 6000 x 6000 of float64, symmetric, tol 1e-06: ")
    assert f"{matrix.nbytes / 6000**2 / 8:.1%} of dense" in repr(matrix)
    assert repr(matrix).endswith(f"largest {matrix.census.largest_rank}>")
