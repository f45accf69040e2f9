"""Triangular systems."""

import itertools

import numpy as np
import pytest

import lapilli as lp
from checks import assert_close, wide
from inputs import adjoint, any_layout, gaussian, square_shapes, with_nan_outside
from platforms import gpu_library

FORMS = {0: lambda a: a, "T": lambda a: a.swapaxes(-1, -2), 2: adjoint}


def test_every_form_reads_only_its_triangle(on, dtype, rng):
    options = list(itertools.product([False, True], FORMS, [False, True]))
    for shape, (lower, trans, unit) in itertools.product(square_shapes(rng), options):
        n = shape[-1]
        a = (gaussian(rng, shape, dtype) / (4 * n) + np.eye(n)).astype(dtype)
        a = np.tril(a) if lower else np.triu(a)
        given = with_nan_outside(a, upper=not lower)
        if unit:
            a[..., range(n), range(n)], given[..., range(n), range(n)] = 1, np.nan
        b = any_layout(rng, gaussian(rng, (*shape[:-1], rng.choice([1, 3, 40])), dtype))
        x = on.solve_triangular(any_layout(rng, given), b, lower, trans, unit)
        assert x.dtype == dtype
        assert_close(FORMS[trans](wide(a)) @ x, b, dtype, 30)


def test_one_matrix_serves_a_batch_and_one_vector_many_matrices(on, rng):
    a = np.triu(gaussian(rng, (3, 70, 70), np.float64)) + 20 * np.eye(70)
    b = gaussian(rng, (3, 70, 2), np.float64)
    for left, right in [(a[0], b), (a, b[0, :, 0])]:
        assert_close(on.solve_triangular(left, right), np.linalg.solve(left, right), a.dtype, 30)


@pytest.mark.parametrize("n", [5, 200])
def test_entries_at_the_ends_of_the_range(on, dtype, n):
    info = np.finfo(dtype)
    a, x = np.triu(np.ones((n, n), dtype)), np.resize([1, -1], (n, 1)).astype(dtype)
    x = np.tile(x, 20)
    for scale in (info.smallest_subnormal * 4, info.max / 2):
        assert_close(on.solve_triangular(a * scale, a @ x * scale), x, dtype, 30)


def test_a_zero_on_the_diagonal_is_an_error_unless_it_is_not_read(on):
    a = np.triu(np.ones((2, 4, 4)))
    a[1, 2, 2] = 0
    with pytest.raises(lp.LinAlgError, match="singular"):
        on.solve_triangular(a, np.ones(4))
    x = on.solve_triangular(a, np.ones(4), unit_diagonal=True)
    np.testing.assert_array_equal(x, [[0, 0, 0, 1]] * 2)


def test_scipys_positional_trans_is_not_taken_for_lower():
    for trans in (1, "T"):
        with pytest.raises(TypeError, match="give trans by name"):
            lp.solve_triangular(np.eye(2), np.ones(2), trans)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_a_matrix_larger_than_the_cap_streams(context, dtype, rng):
    n = 1500 if context.devices == ["cpu"] else 4000
    cap = n * n * np.dtype(dtype).itemsize // 2
    whole = (gaussian(rng, (n, n), dtype) / (4 * n) + np.eye(n)).astype(dtype)
    for lower, trans in itertools.product([False, True], FORMS):
        b = any_layout(rng, gaussian(rng, (n, 5), dtype))
        with lp.Context(context.devices, memory=cap) as capped:
            x = lp.solve_triangular(whole, b, lower, trans)
        assert 0 < capped.stats.peak_device_bytes <= cap
        assert_close(FORMS[trans]((np.tril if lower else np.triu)(whole)) @ x, b, dtype, 30)


@pytest.mark.gpu
def test_a_long_solve_for_one_column_is_halved():
    torch = gpu_library("torch")
    n = 16500
    whole = torch.randn(n, n, dtype=torch.complex64, device="cuda").div_(n)
    whole.diagonal().add_(1)
    b = whole[0] * n
    for a, lower, trans in itertools.product([whole, whole.T], [False, True], FORMS):
        x = lp.solve_triangular(a, b, lower, trans)
        triangle = a.tril() if lower else a.triu()
        matrix = {0: triangle, "T": triangle.T, 2: triangle.mH}[trans]
        assert (matrix @ x - b).norm() < 1e-5 * b.norm()
