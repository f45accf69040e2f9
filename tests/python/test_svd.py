"""Singular values and vectors."""

import numpy as np
import pytest
import scipy.linalg

import lapilli as lp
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
from platforms import FrugalPlatform, Platform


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
    """Logical devices take two stages, and one GPU takes one."""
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


@pytest.mark.parametrize("shape", [(2, 2), (33, 33), (64, 64), (161, 97), (70, 200), (259, 259)])
def test_several_devices_take_any_shape(several, dtype, rng, shape):
    a = any_layout(rng, gaussian(rng, shape, dtype))
    assert_singular_values(check_svd(several, a, full_matrices=bool(rng.integers(2))).S, a)
    assert_singular_values(several.svdvals(a), a)


@pytest.mark.gpu
def test_awkward_matrices_in_two_stages_on_a_gpu(dtype, rng):
    several = Platform(lp.Context(["cuda:0"] * 2))
    for name, given in awkward_matrices(rng, int(rng.integers(300, 400)), dtype).items():
        a = given.astype(dtype)
        assert_singular_values(check_svd(several, a).S, a, name)


def check_subset(on, a, lo, hi):
    """The triplets satisfy A V = U S and Aᴴ U = V S, and have those of all the values."""
    *batch, m, n = a.shape
    u, s, vh = on.svd(a, subset=(lo, hi))
    assert (u.shape, s.shape) == ((*batch, m, hi - lo), (*batch, hi - lo))
    assert vh.shape == (*batch, hi - lo, n)
    every = np.linalg.svdvals(wide(a))
    tolerance = (30 + max(m, n)) * float(np.finfo(a.dtype).eps)
    u, v = wide(u), adjoint(wide(vh))
    for error in (
        s - every[..., lo:hi],
        on.svdvals(a, subset=(lo, hi)) - s,
        a @ v - u * s[..., None, :],
        adjoint(a) @ u - v * s[..., None, :],
    ):
        assert np.abs(error).max(initial=0) <= tolerance * every.max()
    for q in (u, v):
        assert np.abs(adjoint(q) @ q - np.eye(hi - lo)).max(initial=0) <= tolerance


@pytest.mark.parametrize(
    "shape", [(1, 3), (3, 5, 4), (90, 90), (2, 71, 110), (2, 171, 171), (1100, 40), (20000, 9)]
)
def test_subsets(on, dtype, rng, shape):
    a = any_layout(rng, gaussian(rng, shape, dtype))
    k = min(shape[-2:])
    for lo, hi in [(0, 1), (k // 3, k), (k // 2, k // 2)]:
        check_subset(on, a, lo, hi)


@pytest.mark.parametrize("subset", [(-1, 2), (2, 1), (0, 4)])
def test_a_subset_beyond_the_values_is_refused(subset):
    for routine in (lp.svd, lp.svdvals):
        with pytest.raises(ValueError, match="0 <= lo <= hi <= 3"):
            routine(np.ones((5, 3)), subset=subset)


@pytest.mark.gpu
def test_a_large_matrix_and_a_few_of_its_triplets(dtype, rng):
    """From order 3072 a few vectors come from the merges in compact form."""
    n, on = 3500 + int(rng.integers(2)), Platform(lp.Context("cuda:0"))
    values = np.linspace(2, 0, n)
    x, y = (gaussian(rng, (n, 1), dtype) for _ in "xy")
    a = np.diag(values).astype(dtype)
    a -= x * (2 / np.vdot(x, x)) @ (adjoint(x) @ a)
    a -= (a @ y) * (2 / np.vdot(y, y)) @ adjoint(y)
    probes = gaussian(rng, (n, 2), dtype)
    for lo, hi in [(0, n), (n - 40, n)]:
        u, s, vh = on.svd(a, subset=(lo, hi))
        z = probes[: hi - lo]
        np.testing.assert_allclose(s, values[lo:hi], rtol=0, atol=200 * np.finfo(dtype).eps)
        for error in (a @ (adjoint(vh) @ z) - u @ (s[:, None] * z), adjoint(u) @ (u @ z) - z):
            assert np.linalg.norm(error) <= 200 * np.finfo(dtype).eps * np.linalg.norm(z)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)])
def test_small_matrices_need_little_memory_whatever_is_fastest(rng, device):
    a = gaussian(rng, (3, 80, 80), np.dtype("float32"))
    frugal = FrugalPlatform(lp.Context(device))
    check_svd(frugal, a)
    assert frugal.context.stats.peak_device_bytes < 2 * a.nbytes


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)])
def test_a_matrix_that_is_too_large_for_one_device_is_shared(rng, device):
    a = gaussian(rng, (1100, 1100), np.dtype("float32"))
    with lp.Context([device] * 4, memory=a.nbytes * 9 // 10):
        values = lp.svdvals(np.stack([a, 2 * a]))
    assert_singular_values(values[0], a)
    np.testing.assert_array_equal(values[1], 2 * values[0])
