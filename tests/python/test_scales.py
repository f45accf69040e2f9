"""Matrices whose entries differ by many orders of magnitude, or whose errors all lean one way."""

import numpy as np
import pytest
import scipy.linalg

import lapilli as lp
from checks import assert_close, check_eig, norm, wide
from inputs import gaussian


def assert_digits(actual, expected, dtype):
    np.testing.assert_allclose(actual, expected, rtol=20 * np.finfo(dtype).eps)


@pytest.mark.parametrize("n", [3, 8, 40, 210])
def test_eig_balances_a_graded_matrix(on, dtype, rng, n):
    a = gaussian(rng, (n, n), dtype)
    grades = 2 ** np.linspace(0, 40, n).round()
    values = on.eigvals((a * grades[:, None] / grades).astype(dtype))
    distances = np.abs(values[:, None] - np.linalg.eigvals(wide(a))).min(axis=0)
    assert distances.max() < 1000 * n * np.finfo(dtype).eps


@pytest.mark.parametrize("n", [4, 9, 40])
def test_eig_finds_a_permuted_triangle_exactly(on, dtype, rng, n):
    triangle, order = np.triu(gaussian(rng, (n, n), dtype)), rng.permutation(n)
    values = check_eig(on, triangle[order][:, order]).eigenvalues
    np.testing.assert_array_equal(np.sort(values), np.sort(np.diag(triangle)))


def test_a_small_root_keeps_its_digits(on):
    assert_digits(np.sort(on.eigvals(np.array([[-1e17, -1], [1, 0]]))), [-1e17, -1e-17], float)


@pytest.mark.parametrize("order", [1, -1])
def test_a_huge_block_leaves_a_small_one_its_digits(on, dtype, order):
    huge = np.finfo(dtype).eps ** -2.2
    a = scipy.linalg.block_diag(*[huge, [[2, 1], [1, 2]]][::order]).astype(dtype)
    assert_digits(on.eigvalsh(a), [1, 3, huge], dtype)
    assert_digits(on.eigh(a).eigenvalues, [1, 3, huge], dtype)
    assert_digits(on.svdvals(a), [huge, 3, 1], dtype)


def test_a_penalty_on_the_diagonal_does_not_make_a_matrix_singular(on, dtype):
    penalty = np.finfo(dtype).max ** 0.85
    a = np.array([[penalty, 1], [1, 0]], dtype)
    assert_digits(on.det(a), -1, dtype)
    assert_digits(on.solve(a, np.array([penalty, 2], dtype)), [2, -penalty], dtype)
    assert_digits(on.inv(a)[1], [1, -penalty], dtype)


def test_a_solution_in_range_is_found(on):
    for diagonal, b in [([1e250, 1e-100], [1, 1e100]), ([1e130, 1e130], [1e300, 1e-100])]:
        assert_digits(on.solve(np.diag(diagonal), np.array(b)), np.divide(b, diagonal), float)


def test_solves_at_the_overflow_threshold(on, dtype):
    top = np.finfo(dtype).max * 0.9
    phase = 1 + 1j if dtype.kind == "c" else 1
    a = (np.array([[1, 0.5], [0.5, 1]]) * top * phase).astype(dtype)
    b = np.array([top, -top], dtype)
    for x in (on.solve(a, b), on.lu_solve(on.lu_factor(a), b)):
        assert_close(x, np.array([2, -2]) / phase, dtype, 20)


@pytest.mark.parametrize("batch", [(), (3,)])
def test_cholesky_solves_at_the_overflow_threshold(on, dtype, batch):
    top = np.finfo(dtype).max * 0.9
    a = np.broadcast_to((np.array([[1, 0.5], [0.5, 1]]) * top).astype(dtype), (*batch, 2, 2))
    b = np.array([[top, top / 2**40], [-top, -top / 2**40]], dtype)
    expected = np.broadcast_to([[2, 2**-39], [-2, -(2**-39)]], a.shape)
    for x in (on.solve(a, b, positive=True), on.cholesky_solve(on.cholesky(a), b)):
        assert_digits(x, expected, dtype)
    with pytest.raises(lp.LinAlgError, match="overflows"):
        on.solve(a / top / 4, b, positive=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_batched_kernels_are_as_accurate_as_lapack(on, dtype, rng):
    n, members = (256, 14) if on.is_gpu else (64, 2)

    orthogonal = np.linalg.qr(rng.standard_normal((n, n))).Q.astype(dtype)
    ones = np.ones((n, n), dtype)

    def svd_error(u, s, vh):
        return norm(wide(u) * s @ vh - orthogonal)

    def eig_error(values, vectors):
        return norm(wide(ones) @ vectors - wide(vectors) * values)

    ours = (x[0] for x in on.svd(np.broadcast_to(orthogonal, (members, n, n))))
    assert svd_error(*ours) < 10 * svd_error(*scipy.linalg.svd(orthogonal))
    ours = (x[0] for x in on.eig(np.broadcast_to(ones, (members, n, n))))
    # LAPACK may happen to be exact on this one.
    floor = 16 * norm(ones) * np.finfo(dtype).eps
    assert eig_error(*ours) < 10 * max(eig_error(*scipy.linalg.eig(ones)), floor)
