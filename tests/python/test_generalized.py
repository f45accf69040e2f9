"""The generalized Hermitian eigenproblem, and eigenpairs chosen by an interval or by index."""

import numpy as np
import pytest
import scipy.linalg

import lapilli as lp
from checks import THRESHOLD, assert_close, norm, tridiagonal, wide
from inputs import (
    adjoint,
    any_layout,
    hermitian,
    positive_definite,
    real_dtype,
    square_shapes,
    with_nan_outside,
)
from platforms import FrugalPlatform


def assert_eigenpairs(a, b, w, v):
    """LAPACK's ratio for ?sygvd, and orthonormality in the inner product of a benign b."""
    bound = THRESHOLD * a.shape[-1] * float(np.finfo(a.dtype).eps)
    assert (w.dtype, v.dtype) == (real_dtype(a.dtype), a.dtype)
    a, b, v = wide(a), wide(b), wide(v)
    assert (norm(a @ v - b @ v * w[..., None, :]) <= bound * norm(a) * norm(v)).all()
    assert (norm(adjoint(v) @ b @ v - np.eye(w.shape[-1])) <= bound).all()


def expected_values(a, b):
    factor = np.linalg.inv(np.linalg.cholesky(wide(b)))
    return np.linalg.eigvalsh(factor @ wide(a) @ adjoint(factor))


def pencil(rng, shape, dtype):
    return hermitian(rng, shape, dtype), positive_definite(rng, shape, dtype)


def test_either_triangle_in_any_layout(on, dtype, rng):
    for shape in [*square_shapes(rng), (270, 270)]:
        a, b = pencil(rng, shape, dtype)
        upper = bool(rng.integers(2))
        given = [any_layout(rng, with_nan_outside(x, upper)) for x in (a, b)]
        w, v = on.eigh(*given, "LU"[upper])
        assert_eigenpairs(a, b, w, v)
        for values in (w, on.eigvalsh(*given, UPLO="LU"[upper])):
            assert_close(values, expected_values(a, b), dtype, 30 * shape[-1])


def test_either_matrix_broadcasts(on, rng):
    a, b = pencil(rng, (3, 20, 20), np.complex128)
    for left, right in [(a, b[0]), (a[0], b), (a[0], b[:1]), (a[:, None], b)]:
        w, v = on.eigh(left.copy(), right, overwrite=True)
        assert v.shape == np.broadcast_shapes(left.shape, right.shape)
        assert_eigenpairs(left, right, w, v)


def test_the_vectors_may_replace_the_matrix(several, rng):
    for n in (30, 260):
        a, b = pencil(rng, (n, n), np.complex64)
        mine = a.copy()
        w, v = several.eigh(mine, b, overwrite=True)
        assert np.shares_memory(v, mine)
        assert_eigenpairs(a, b, w, v)


def test_a_string_in_second_place_is_uplo():
    a = np.array([[1.0, 0], [3, 1]])
    assert lp.eigvalsh(a, "U").tolist() == [1, 1]
    assert lp.eigvalsh(a, b=2 * np.eye(2), UPLO="U") == pytest.approx([0.5, 0.5])
    with pytest.raises(TypeError, match="UPLO is given twice"):
        lp.eigvalsh(a, "L", "U")


def test_a_particle_in_a_box_by_linear_elements(on):
    n = 280
    h, ones = 1 / (n + 1), np.ones(n)
    stiffness, mass = tridiagonal(2 * ones, -ones[1:]) / h, tridiagonal(4 * ones, ones[1:]) * h / 6
    cosines = np.cos(np.pi * h * np.arange(1, n + 1))
    exact = 6 / h**2 * (1 - cosines) / (2 + cosines)
    assert_close(on.eigvalsh(stiffness, mass), exact, np.float64, 100)
    w, v = on.eigh(stiffness, mass, subset=(0, 3))
    np.testing.assert_allclose(w, (np.pi * np.arange(1, 4)) ** 2, rtol=1e-3)
    assert_eigenpairs(stiffness, mass, w, v)


def test_hydrogen_in_a_nearly_dependent_gaussian_basis(on):
    exponents = 0.004 * 1.6 ** np.arange(34)
    p, q = np.meshgrid(exponents, exponents)
    overlap = (np.pi / (p + q)) ** 1.5
    energy = 3 * p * q / (p + q) * overlap - 2 * np.pi / (p + q)
    w, _ = on.eigh(energy, overlap, interval=(-1, -0.1))
    np.testing.assert_allclose(w, [-0.5, -0.125], rtol=1e-4)


@pytest.mark.parametrize("n", [6, 260])
def test_entries_at_the_ends_of_the_range(on, dtype, rng, n):
    a, b = pencil(rng, (n, n), dtype)
    a /= np.abs(a).max()
    info = np.finfo(dtype)
    huge, tiny = 2.0 ** (info.maxexp - 12), 2.0 ** (info.minexp + 30)
    for of_a, of_b in [(huge, 1), (huge, huge), (tiny, 1), (tiny, tiny), (1, tiny)]:
        w, v = on.eigh(a * of_a, b * of_b)
        assert_eigenpairs(a, b, w * (of_b / of_a), v * of_b**0.5)
    with pytest.raises(lp.LinAlgError, match="overflows"):
        on.eigh(a * huge, b * tiny)


def test_rows_and_columns_of_any_size(on, dtype, rng):
    a, b = pencil(rng, (40, 40), dtype)
    reach = np.finfo(dtype).maxexp // 2 - 16
    scales = (2.0 ** rng.integers(-reach, reach, (40, 1))).astype(real_dtype(dtype))
    w, v = on.eigh(scales * a * scales.T, scales * b * scales.T)
    assert_eigenpairs(a, b, w, scales * v)


@pytest.mark.parametrize("n", [5, 260])
def test_a_bad_b_is_named(on, rng, n):
    a, b = pencil(rng, (n, n), np.float64)
    indefinite, not_finite = b.copy(), b.copy()
    indefinite[3, 3], not_finite[4, 1] = -1, np.nan
    with pytest.raises(lp.LinAlgError, match=r"\(b\) is not positive definite") as failure:
        on.eigh(a, indefinite)
    assert failure.value.info == 4
    with pytest.raises(lp.LinAlgError, match=r"\(b\) has a NaN or Inf in row 5, column 2"):
        on.eigh(a, not_finite)
    with pytest.raises(lp.LinAlgError, match=r"^the matrix has a NaN or Inf in row 2, column 5"):
        on.eigh(not_finite.T, b, "U")
    with pytest.raises(ValueError, match=rf"\(b\) has {n - 1} rows"):
        on.eigh(a, b[1:, 1:])
    # A repeated basis function leaves a pivot of rounding errors, which may well be positive.
    for first in range(4):
        order = [*range(n - 1), first]
        with pytest.raises(lp.LinAlgError, match=r"\(b\) is not positive definite"):
            on.eigvalsh(a, b[np.ix_(order, order)])


def test_the_bad_member_of_a_batch_is_named(on, rng):
    a, b = pencil(rng, (4, 9, 9), np.float32)
    b[2] *= -1
    with pytest.raises(lp.LinAlgError, match=r"\(b\) is not positive definite") as failure:
        on.eigvalsh(a, b)
    assert failure.value.batch_index == 2


def test_b_streams_when_memory_is_short(context, rng):
    a, b = pencil(rng, (300, 300), np.float64)
    assert_eigenpairs(a, b, *FrugalPlatform(context).eigh(a, b))


@pytest.mark.parametrize("n", [1, 7, 60, 270])
def test_an_interval_gives_the_pairs_within_it(on, dtype, rng, n):
    a, b = pencil(rng, (n, n), dtype)
    for matrices in [(a,), (a, b)]:
        metric = b if len(matrices) > 1 else np.eye(n)
        exact = expected_values(a, metric)
        ends = np.r_[-np.inf, (exact[1:] + exact[:-1]) / 2, np.inf]
        for lo, hi in [(0, n), (n // 3, n // 2), (n - 1, n), (0, 0)]:
            overwrite = bool(rng.integers(2))
            given = any_layout(rng, a.copy()), *matrices[1:]
            w, v = on.eigh(*given, interval=(ends[lo], ends[hi]), overwrite=overwrite)
            assert v.shape == (n, hi - lo)
            assert_eigenpairs(a, metric, w, v)
            for values in (w, on.eigvalsh(*matrices, interval=(ends[lo], ends[hi]))):
                assert_close(np.r_[values, exact], np.r_[exact[lo:hi], exact], dtype, 30 * n)


def test_an_interval_on_several_devices(several, rng):
    a = hermitian(rng, (200, 200), np.complex128) * 1e200
    exact = np.linalg.eigvalsh(a)
    w, v = several.eigh(a, interval=(0, 1e201))
    assert_close(w, exact[(exact > 0) & (exact <= 1e201)], a.dtype, 100)
    assert_eigenpairs(a, np.eye(200), w, v)


@pytest.mark.parametrize("n", [4, 200])
def test_an_interval_includes_only_its_upper_end(on, dtype, n):
    a = np.diag(np.arange(n) // 2 / 10).astype(dtype)
    for w in (on.eigh(a, interval=(0, 0.1))[0], on.eigvalsh(a, interval=(0, 0.1))):
        np.testing.assert_array_equal(w, np.full(2, 0.1, w.dtype))


def test_only_an_overflow_within_the_interval_is_an_error(on):
    a = np.full((2, 2), -1e308)
    assert abs(on.eigvalsh(a, interval=(-1e300, 1e300)).item()) < 1e294
    with pytest.raises(lp.LinAlgError, match="overflows"):
        on.eigh(a, interval=(-np.inf, -1e300))


def test_bad_intervals():
    a = np.eye(3)
    for interval in [(2, 1), (0, np.nan)]:
        with pytest.raises(ValueError, match="low <= high"):
            lp.eigh(a, interval=interval)
    with pytest.raises(ValueError, match="must be a pair"):
        lp.eigh(a, interval=(1, 2, 3))
    with pytest.raises(ValueError, match="not both"):
        lp.eigh(a, interval=(0, 1), subset=(0, 1))
    with pytest.raises(ValueError, match="takes one matrix"):
        lp.eigh(a[None], interval=(0, 1))
    assert lp.eigh(np.zeros((0, 0)), interval=(0, 1)).eigenvectors.shape == (0, 0)


@pytest.mark.parametrize("n", [3072, 3301])
def test_a_few_vectors_of_a_large_tridiagonal_matrix(on_large, rng, n):
    glued = np.abs(np.arange(n) % 21 - 10.0), np.where(np.arange(n - 1) % 21 == 20, 1e-9, 1.0)
    for d, e in [
        (rng.standard_normal(n), rng.standard_normal(n - 1)),
        (2 * np.ones(n), np.ones(n - 1)),
        glued,
    ]:
        exact = scipy.linalg.eigvalsh_tridiagonal(d, e)
        for lo, hi in [(0, 10), (n - 300, n)]:
            w, v = on_large.eigh_tridiagonal(d, e, subset=(lo, hi))
            assert_close(np.r_[w, exact], np.r_[exact[lo:hi], exact], d.dtype, 300)
            product = d[:, None] * v
            product[1:] += e[:, None] * v[:-1]
            product[:-1] += e[:, None] * v[1:]
            assert np.abs(product - v * w).max() < 1e-13
            assert np.abs(v.T @ v - np.eye(hi - lo)).max() < 1e-13
