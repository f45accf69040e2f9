"""Singular values and vectors."""

import numpy as np
import pytest
import scipy.linalg

from checks import assert_close, check_svd, wide
from inputs import (
    adjoint,
    any_layout,
    gaussian,
    hermitian,
    orthonormal,
    rectangular_shapes,
    with_nan_outside,
)


def test_svd(on, dtype, rng):
    for shape in rectangular_shapes(rng):
        a = any_layout(rng, gaussian(rng, shape, dtype))
        expected = np.linalg.svdvals(wide(a))
        for s in (check_svd(on, a, full_matrices=bool(rng.integers(2))).S, on.svdvals(a)):
            assert_close(s, expected, dtype, 30 * max(shape[-2:]))


@pytest.mark.parametrize("shape", [(1, 1), (4, 5, 5), (40, 40)])
def test_hermitian_svd_reads_one_triangle(on, dtype, rng, shape):
    a = hermitian(rng, shape, dtype)
    s = check_svd(on, a, hermitian=True).S
    lower = with_nan_outside(a, upper=False)
    assert_close(on.svd(lower, hermitian=True).S, s, dtype, 30 * shape[-1])
    assert_close(on.svd(lower, compute_uv=False, hermitian=True), s, dtype, 30 * shape[-1])


def test_svd_of_an_ill_conditioned_matrix_is_not_perturbed(on_large, dtype, rng):
    n = 300
    u, v = (orthonormal(rng, (n, n), dtype) for _ in range(2))
    s = np.geomspace(1, float(np.finfo(dtype).eps) / 100, n)
    a = ((u * s) @ adjoint(v)).astype(dtype)
    assert_close(check_svd(on_large, a).S, s, dtype, n)


def awkward_matrices(rng, n, dtype):
    a = gaussian(rng, (n, n), dtype)
    u, v = (orthonormal(rng, (n, n), dtype) for _ in range(2))
    eps = float(np.finfo(dtype).eps)
    return {
        "gaussian": a,
        "unitary": u,
        "geometric": (u * np.geomspace(1, eps / 100, n)) @ v,
        "ones": np.ones((n, n)),
        "zero": np.zeros((n, n)),
        "identity": np.eye(n),
        "triangle": np.triu(a),
        "hilbert": scipy.linalg.hilbert(n),
        "repeated columns": a[:, np.arange(n) // 2],
        "graded": a * np.geomspace(1, eps**2, n),
        "shift": np.eye(n, k=1),
        "jordan": np.eye(n) + np.eye(n, k=1),
        "glued": np.diag(np.abs(np.arange(n) % 21 - 10.0) + 1)
        + np.diag(np.where(np.arange(1, n) % 21, 1, eps**0.5), 1),
        "graded bidiagonal": (np.eye(n) + np.eye(n, k=1)) * np.geomspace(eps**3, 1, n),
        "graded rows": a * np.geomspace(eps**2, 1, n)[:, None],
        "low rank": a[:, :5] @ a[:5],
        "cluster": (u * (1 + 8 * eps * np.arange(n))) @ v,
        "kernel": np.exp(-(np.subtract.outer(*rng.random((2, n))) ** 2) / 0.02),
        "tiny": a * (np.finfo(dtype).tiny * 1000),
        "huge": a * (np.finfo(dtype).max / 1000),
    }


def test_svd_of_a_batch_of_a_few_large_matrices(on, dtype, rng):
    # Each device gets two.
    n, copies = 150, 2 if on.is_logical else 1
    for name, a in awkward_matrices(rng, n, dtype).items():
        batch = np.stack([a, gaussian(rng, (n, n), dtype)] * copies).astype(dtype)
        s = check_svd(on, batch).S
        for own, expected in zip(s, np.linalg.svdvals(wide(batch)), strict=True):
            assert np.abs(own - expected).max() <= n * np.finfo(dtype).eps * expected[0], name
    tall = gaussian(rng, (2 * copies, n + 30, n), dtype)
    assert_close(on.svdvals(tall), check_svd(on, tall, full_matrices=True).S, dtype, n)
    ones = np.ones((2 * copies, n, n), dtype)
    assert_close(on.pinv(ones, 1e-4), ones / n**2, dtype, 2 * n)


def assert_singular_values(s, a, name=""):
    expected = np.linalg.svdvals(wide(a))
    tolerance = (30 + max(a.shape)) * float(np.finfo(a.dtype).eps) * expected[0]
    assert np.abs(s - expected).max() <= tolerance, name


def test_awkward_matrices(on, dtype, rng):
    """Logical devices take two stages. One GPU takes one, and its accuracy is held to LAPACK's."""
    n = int(rng.integers(257, 300) if on.is_gpu else rng.integers(65, 100))
    for name, given in awkward_matrices(rng, n, dtype).items():
        a = given.astype(dtype)
        assert_singular_values(check_svd(on, a).S, a, name)
        assert_singular_values(on.svdvals(a), a, name)


@pytest.mark.parametrize("n", [131, 171])
def test_diagonal_matrices_have_exact_singular_values(on, dtype, rng, n):
    if not (on.is_gpu or on.is_logical):
        pytest.skip("LAPACK raises the small ones to a rounding error of the largest")
    d = (rng.choice([-1, 0, 1, 1], (4, n)) * 2.0 ** rng.integers(-40, 9, (4, n))).astype(dtype)
    a = d[:, :, None] * np.eye(n, dtype=dtype)
    expected = -np.sort(-np.abs(d))
    np.testing.assert_array_equal(check_svd(on, a).S, expected)
    assert_close(on.svdvals(a), expected, dtype, 1)
