"""Singular values and eigenvalues."""

import numpy as np
import pytest

from checks import assert_close, check_eig, check_eigh, check_svd, wide
from inputs import (
    any_layout,
    gaussian,
    hermitian,
    square_shapes,
    with_nan_outside,
)


def test_eigh(on, dtype, rng):
    for shape in square_shapes(rng):
        a = any_layout(rng, hermitian(rng, shape, dtype))
        upper = bool(rng.integers(2))
        triangle = any_layout(rng, with_nan_outside(a, upper))
        expected = np.linalg.eigvalsh(wide(a))
        for w in (check_eigh(on, a, upper).eigenvalues, on.eigvalsh(triangle, "LU"[upper])):
            assert_close(w, expected, dtype, 30 * shape[-1])


def test_eigh_ignores_the_imaginary_part_of_the_diagonal(on, rng):
    a = hermitian(rng, (2, 5, 5), np.complex128)
    assert_close(on.eigvalsh(a + 3j * np.eye(5)), np.linalg.eigvalsh(a), a.dtype, 150)


@pytest.mark.parametrize("shape", [(3, 9, 9), (40, 40), (210, 210)])
def test_a_subset_of_eigenpairs(on, dtype, rng, shape):
    n = shape[-1]
    a = hermitian(rng, shape, dtype) + 100 * np.eye(n, dtype=dtype)
    expected = np.linalg.eigvalsh(wide(a))
    for lo, hi in [(2, 7)] if n > 100 else [(0, 1), (2, 7), (n - 1, n), (0, n), (3, 3)]:
        w, v = on.eigh(a, subset=(lo, hi))
        assert v.shape == (*shape[:-1], hi - lo)
        assert_close(w, expected[..., lo:hi], dtype, 30 * n)
        assert_close(on.eigvalsh(a, subset=(lo, hi)), w, dtype, 30 * n)
        assert_close(a @ v, v * w[..., None, :], dtype, 30 * n)
        assert_close(np.linalg.norm(v, axis=-2), np.ones(w.shape), dtype, 30 * n)


def assert_same_spectrum(actual, expected, tolerance):
    distances = np.abs(actual[..., :, None] - expected[..., None, :])
    assert distances.min(axis=-1).max() <= tolerance
    assert distances.min(axis=-2).max() <= tolerance


def test_eig(on, dtype, rng):
    for shape in square_shapes(rng):
        a = any_layout(rng, gaussian(rng, shape, dtype))
        expected = np.linalg.eigvals(wide(a))
        # The eigenvalues of a random matrix have condition numbers of about its order.
        tolerance = 100 * shape[-1] * np.finfo(dtype).eps * np.abs(expected).max()
        for w in (check_eig(on, a).eigenvalues, on.eigvals(a)):
            assert (w.shape, w.dtype.kind) == (shape[:-1], "c")
            assert_same_spectrum(w, expected, tolerance)


def test_conjugate_pairs_are_adjacent_with_the_upper_one_first(on, rng):
    w = on.eigvals(gaussian(rng, (30, 30), np.float64))
    (upper,) = np.nonzero(w.imag > 0)
    assert len(upper) == np.count_nonzero(w.imag < 0) > 0
    assert_close(w[upper + 1], w[upper].conj(), w.dtype, 30)


def test_matrices_large_enough_for_the_blocked_routines(on_large, dtype, rng):
    n = int(rng.integers(256, 320))
    check_eigh(on_large, any_layout(rng, hermitian(rng, (n, n), dtype)))
    check_eig(on_large, any_layout(rng, gaussian(rng, (n, n), dtype)))
    check_svd(on_large, any_layout(rng, gaussian(rng, (n + 90, n), dtype)), full_matrices=True)
    check_svd(on_large, any_layout(rng, gaussian(rng, (n, n + 90), dtype)))
