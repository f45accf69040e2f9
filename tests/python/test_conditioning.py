"""`cond` and `matrix_rank` beside NumPy's."""

import numpy as np
import pytest

import lapilli as lp
from inputs import (
    adjoint,
    any_layout,
    gaussian,
    of_rank,
    orthonormal,
    real_dtype,
    rectangular_shapes,
    square_shapes,
    with_nan_outside,
)

SQUARE_NORMS = [1, -1, np.inf, -np.inf, "fro", "nuc"]
NORMS = [None, 2, -2, *SQUARE_NORMS]


def check_cond(on, a, p, expected):
    found = on.cond(a, p)
    assert found.dtype == real_dtype(a.dtype)
    assert found.shape == a.shape[:-2]
    np.testing.assert_allclose(found, expected, rtol=30 * max(a.shape[-2:]) * np.finfo(a.dtype).eps)


def test_cond_in_every_norm(on, dtype, rng):
    for shape in square_shapes(rng):
        a = any_layout(rng, of_rank(rng, shape, dtype))
        for p in NORMS:
            check_cond(on, a, p, np.linalg.cond(a, p))


def test_cond_of_rectangular_matrices(on, dtype, rng):
    for shape in rectangular_shapes(rng):
        a = any_layout(rng, of_rank(rng, shape, dtype))
        for p in (2, -2):
            check_cond(on, a, p, np.linalg.cond(a, p))


@pytest.mark.parametrize("n", [3, 130])
def test_singular_members_do_not_raise_or_disturb_the_others(on, dtype, rng, n):
    a = of_rank(rng, (4, n, n), dtype)
    a[1], a[2], a[3, :, 1] = 0, 1, 0
    huge = 0.1 / np.finfo(dtype).eps
    for p in NORMS:
        found = on.cond(a, p)
        np.testing.assert_allclose(found[0], np.linalg.cond(a[0], p), rtol=1e-3)
        assert found[1] == np.inf
        if p in SQUARE_NORMS:
            np.testing.assert_array_equal(found[2:], np.inf)
        else:
            assert (found[2:] < 1 / huge if p == -2 else found[2:] > huge).all()


def test_cond_of_a_matrix_that_inv_refuses(on):
    a = np.array([[1, 1], [1, 1 + 2.0**-52]])
    with pytest.raises(lp.LinAlgError, match="singular to working precision"):
        on.inv(a)
    check_cond(on, a, 1, 2.0**54)


@pytest.mark.parametrize("n", [40, 150])
def test_cond_survives_growth_in_lu(on, dtype, n):
    a = (np.eye(n) - np.tri(n, k=-1)).astype(dtype)
    a[:, -1] = 1
    singular = np.ones_like(a)
    check_cond(on, np.stack([a, singular]), 1, [n, np.inf])


def test_the_ends_of_the_range(on, dtype, rng):
    info = np.finfo(dtype)
    a = rng.integers(-1, 2, (5, 5)).astype(dtype) + 6 * np.eye(5, dtype=dtype)
    scaled = np.stack([a * (info.max / 7.001), a * info.smallest_subnormal])
    for p in NORMS:
        check_cond(on, scaled, p, [np.linalg.cond(a, p)] * 2)
    np.testing.assert_array_equal(on.matrix_rank(scaled), [5, 5])
    np.testing.assert_array_equal(on.matrix_rank(scaled, 0), [5, 5])
    np.testing.assert_array_equal(on.matrix_rank(scaled, 1), [5, 0])


def test_matrix_rank(on, dtype, rng):
    for shape in rectangular_shapes(rng):
        k = min(shape[-2:])
        for rank in (0, k // 2, k):
            found = on.matrix_rank(any_layout(rng, of_rank(rng, shape, dtype, rank)))
            assert found.dtype == np.int64
            np.testing.assert_array_equal(found, np.full(shape[:-2], rank), strict=True)


def test_the_rank_of_a_hermitian_matrix_reads_one_triangle(on, dtype, rng):
    q = orthonormal(rng, (2, 20, 4), dtype)
    a = with_nan_outside(((q * [3, -2, 1, -1]) @ adjoint(q)).astype(dtype), upper=False)
    np.testing.assert_array_equal(on.matrix_rank(a, hermitian=True), [4, 4])
    np.testing.assert_array_equal(on.matrix_rank(a, 1.5, True), [2, 2])


@pytest.mark.parametrize("name", ["tol", "rtol"])
@pytest.mark.parametrize("batch", [(), (3,), (2, 1), (2, 3)])
def test_tolerances_broadcast_with_the_batch(on, rng, name, batch):
    a = gaussian(rng, (*batch, 7, 5), float) * np.logspace(1, -3, 5)
    for shape in [(), (1, 1, 1), (3,), (2, 1), (4, 2, 3), (0, 1, 1)]:
        options = {name: 10 ** rng.uniform(-4, 1, shape)}
        expected = np.linalg.matrix_rank(a, **options)
        np.testing.assert_array_equal(on.matrix_rank(a, **options), expected, strict=True)


def test_a_value_counts_only_above_the_tolerance(on):
    a = np.diag([4.0, 2, 0])
    np.testing.assert_array_equal(on.matrix_rank(a, [-1, 0, 2, 4, np.inf]), [3, 2, 1, 0, 0])
    np.testing.assert_array_equal(on.matrix_rank(a, rtol=[-1, 0, 0.5, 1]), [3, 2, 1, 0])
    eps = np.finfo(float).eps
    assert on.matrix_rank(np.diag([1, 3.1 * eps, 2.9 * eps])) == 2


def test_the_rank_of_vectors_numbers_and_empty_arrays(on):
    for x, rank in [([0, 1e-320, 0], 1), ([0.0, 0], 0), ([], 0), (3j, 1), (0.0, 0)]:
        assert on.matrix_rank(np.array(x), tol=[5, 6], hermitian=True) == rank
    assert lp.matrix_rank(np.eye(4)[::-1, 1]) == 1
    for shape in [(0, 0), (0, 3), (2, 3, 0), (0, 3, 3)]:
        expected = np.zeros(shape[:-2], np.int64)
        np.testing.assert_array_equal(on.matrix_rank(np.ones(shape)), expected, strict=True)
    assert on.cond(np.ones((0, 3, 3))).shape == (0,)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lp.cond(np.eye(3), 3), "p must be"),
        (lambda: lp.cond(np.ones((3, 2)), "nuc"), "square"),
        (lambda: lp.cond(np.ones((0, 0))), "empty"),
        (lambda: lp.matrix_rank(np.eye(3), 1, rtol=1), "not both"),
        (lambda: lp.matrix_rank(np.eye(3), rtol=[0, np.nan]), "rtol is NaN"),
        (lambda: lp.matrix_rank(np.ones((2, 3, 3)), [1, 2, 3]), "does not broadcast"),
        (lambda: lp.matrix_rank(np.ones((3, 2)), hermitian=True), "square"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
