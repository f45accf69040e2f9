"""Batches of small matrices, which one kernel takes from start to end."""

import numpy as np
import pytest

import lapilli as lp
from checks import assert_close, check_eigh, check_qr, check_svd, tridiagonal, wide
from inputs import (
    LAYOUTS,
    adjoint,
    gaussian,
    hermitian,
    of_rank,
    orthonormal,
    positive_definite,
    with_nan_outside,
)
from platforms import Platform, TorchPlatform

SHAPES = [(1, 1), (2, 2), (3, 3), (4, 2), (2, 5), (9, 9), (32, 32), (45, 7), (7, 45), (40, 33)]
ROUTINES = ["eigh", "eigvalsh", "svd", "svdvals", "qr", "pinv"]


def extreme_scales(dtype):
    info = np.finfo(dtype)
    return [2.0 ** (info.maxexp - 10), 2.0 ** (info.minexp + 30)]


def awkward_members(rng, shape, dtype):
    """Side by side, so that each member must be scaled and judged on its own."""
    k = min(shape)
    members = [np.zeros(shape), np.ones(shape), np.eye(*shape), np.eye(*shape)[::-1]]
    members += [of_rank(rng, shape, dtype, rank) for rank in {1, (k + 1) // 2, k}]
    u, v = (orthonormal(rng, (size, k), dtype) for size in shape)
    members += [u @ adjoint(v), (u * np.geomspace(1, np.finfo(dtype).eps ** 2, k)) @ adjoint(v)]
    members += [gaussian(rng, shape, dtype) * scale for scale in extreme_scales(dtype)]
    return np.stack(members * 6).astype(dtype)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_awkward_members(on, dtype, rng, shape):
    a = awkward_members(rng, shape, dtype)
    for full in (False, True):
        s = check_svd(on, a, full_matrices=full).S
        check_qr(on, a, "complete" if full else "reduced")
    largest = np.maximum(s[:, :1], np.finfo(dtype).tiny)
    assert_close(on.svdvals(a) / largest, s / largest, dtype, 30 * max(shape))


@pytest.mark.parametrize("n", [1, 2, 3, 4, 9, 32, 33, 64])
def test_repeated_eigenvalues_and_extreme_scales(on, dtype, rng, n):
    q = orthonormal(rng, (n, n), dtype)
    spectra = [
        np.zeros(n),
        np.ones(n),
        np.arange(n) // 2,
        np.arange(n) == 0,
        1 + np.arange(n) * 1e-7,
    ]
    spectra += [np.linspace(-1, 2, n) * scale for scale in extreme_scales(dtype)]
    spectra = np.array(spectra * 10, float)
    a = (q * spectra[:, None, :]) @ adjoint(q)
    a = (a / 2 + adjoint(a) / 2).astype(dtype)
    size = np.maximum(np.abs(spectra).max(axis=1, keepdims=True), 1e-300)
    for w in (check_eigh(on, a).eigenvalues, check_eigh(on, a, True).eigenvalues, on.eigvalsh(a)):
        assert_close(w / size, np.sort(spectra) / size, dtype, 30 * n)


@pytest.mark.parametrize("n", [47, 128])
def test_matrices_that_are_hard_to_tear_in_two(on, dtype, rng, n):
    """Their halves have equal eigenvalues, or little or nothing to do with each other."""
    ones, i = np.ones(n - 1), np.arange(n)
    g = np.geomspace(1e-7, 0.3, n)
    weak = np.where(i[1:] % 16 == 0, np.finfo(dtype).eps ** 0.5, 1)
    members = [
        tridiagonal(np.full(n, 2.0), -ones),
        tridiagonal(np.abs(i - (n - 1) / 2), ones),
        tridiagonal(np.abs(i % 16 - 7.5), weak),
        tridiagonal(np.zeros(n), i[1:] % 2.0),
        tridiagonal(g**2, g[1:] * g[:-1] / 3),
        np.diag(rng.permutation(n) - 9.0),
        np.ones((n, n)) - 4 * np.eye(n),
        np.outer(g, g),
        hermitian(rng, (n, n), dtype),
    ]
    a = np.stack(members * (2 * n // len(members))).astype(dtype)
    w, v = (x[: len(members)] for x in on.eigh(a))
    values, some = on.eigvalsh(a)[: len(members)], on.eigh(a, subset=(5, 40))
    for member, own, vectors, alone in zip(wide(a), w, wide(v), values, strict=False):
        expected = np.linalg.eigvalsh(member)
        assert_close(own, expected, dtype, n)
        assert_close(alone, expected, dtype, n)
        assert_close(adjoint(vectors) @ vectors, np.eye(n), dtype, 50)
        assert_close((vectors * own) @ adjoint(vectors) / own[-1], member / own[-1], dtype, 4 * n)
    # A subset may have another solver, and so other signs and another basis of a cluster.
    for member, own, part, vectors in zip(wide(a), w, some[0], wide(some[1]), strict=False):
        rounding = np.finfo(dtype).eps * np.abs(own).max()
        assert np.abs(part - own[5:40]).max() < n * rounding
        assert_close(adjoint(vectors) @ vectors, np.eye(35), dtype, 50)
        assert np.abs(member @ vectors - vectors * part).max() < 4 * n * rounding


@pytest.mark.parametrize("shape", SHAPES[1:], ids=str)
def test_pinv_and_lstsq_of_members_of_every_rank(on, dtype, rng, shape):
    ranks = np.arange(12) % (min(shape) + 1)
    a = np.stack([of_rank(rng, shape, dtype, rank) for rank in ranks])
    b = gaussian(rng, (12, shape[0], 2), dtype)
    expected = np.linalg.pinv(wide(a), 1e-3)
    assert_close(on.pinv(a, 1e-3), expected, dtype, 30 * max(shape))
    result = on.lstsq(a, b, 1e-3)
    assert_close(result[0], expected @ b, dtype, 30 * max(shape))
    np.testing.assert_array_equal(result[2], ranks)


@pytest.mark.parametrize("name", ROUTINES)
def test_any_layout_gives_the_same_bits(on, rng, name):
    a = hermitian(rng, (3, 4, 5, 5), np.complex64)
    expected = getattr(on, name)(a)
    shuffled = np.ascontiguousarray(a.transpose(3, 1, 2, 0)).transpose(3, 1, 2, 0)
    for same in [layout(a) for layout in LAYOUTS.values()] + [shuffled]:
        np.testing.assert_equal(getattr(on, name)(same), expected)


@pytest.mark.parametrize("name", ROUTINES)
@pytest.mark.parametrize("n", [3, 20])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_member_is_named(on, rng, name, n, bad):
    a = hermitian(rng, (7, 100, n, n), np.float32)
    a[4, 31, 2, 1] = bad
    a[6, 5] = bad
    with pytest.raises(lp.LinAlgError, match="row 3, column 2") as failure:
        getattr(on, name)(a)
    assert failure.value.batch_index == 431


@pytest.mark.parametrize("name", ROUTINES)
def test_a_member_whose_result_overflows_is_named(on, name):
    a = np.tile(np.eye(3, dtype=np.float32), (50, 1, 1))
    a[17] = 1e-41 * np.eye(3) if name == "pinv" else 3e38
    with pytest.raises(lp.LinAlgError, match="overflows") as failure:
        getattr(on, name)(a)
    assert failure.value.batch_index == 17


def test_the_unread_triangle_and_diagonal_have_no_effect(on, rng):
    a = hermitian(rng, (9, 6, 6), np.complex128)
    spoilt = with_nan_outside(a, upper=False)
    spoilt.imag[:, range(6), range(6)] = np.nan
    np.testing.assert_equal(on.eigh(spoilt), on.eigh(a))


@pytest.mark.parametrize("name", [*ROUTINES, "cholesky"])
@pytest.mark.parametrize("shape", [(20000, 3, 3), (100, 6, 6)], ids=str)
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)])
def test_there_is_no_workspace(rng, name, shape, device):
    on = (Platform if device == "cpu" else TorchPlatform)(lp.Context(device))
    getattr(on, name)(positive_definite(rng, shape, np.float32))
    assert on.context.stats.peak_device_bytes == 0


@pytest.mark.gpu
def test_a_cap_without_room_for_workspace_gets_the_fused_eigensolver(rng):
    on = TorchPlatform(lp.Context("cuda:0", memory=1024))
    a = hermitian(rng, (200, 120, 120), np.float32)
    assert_close(on.eigvalsh(a), np.linalg.eigvalsh(wide(a)), np.float32, 100)
    assert on.context.stats.peak_device_bytes == 0


@pytest.mark.parametrize("shape", [(20000, 6, 3), (100, 5, 9)], ids=str)
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)])
def test_lstsq_has_no_workspace_at_any_rank(rng, shape, device):
    on = (Platform if device == "cpu" else TorchPlatform)(lp.Context(device))
    a = gaussian(rng, shape, np.float32)
    a[7] = 1
    result = on.lstsq(a, gaussian(rng, (*shape[:2], 2), np.float32), singular_values=True)
    assert result.rank[7] == 1
    assert on.context.stats.peak_device_bytes == 0


@pytest.mark.parametrize("shape", [(7, 3), (3, 7), (40, 33)], ids=str)
@pytest.mark.parametrize("rank", [2, 3])
def test_lstsq_scales_each_member_on_its_own(on, dtype, rng, shape, rank):
    a, b = of_rank(rng, shape, dtype, rank), gaussian(rng, (shape[0], 2), dtype)
    large, small = extreme_scales(dtype)
    scales = np.array([(1, 1), (large, large), (small, small), (large**0.5, 1), (1, small)] * 4)
    of_a, of_b = scales.T[..., None, None]
    result = on.lstsq((a * of_a).astype(dtype), (b * of_b).astype(dtype), 1e-3)
    np.testing.assert_array_equal(result.rank, rank)
    expected = np.broadcast_to(np.linalg.pinv(wide(a), 1e-3) @ b, result.x.shape)
    assert_close(result.x * (of_a / of_b), expected, dtype, 30 * max(shape))


@pytest.mark.parametrize("operand", [0, 1])
def test_lstsq_names_a_bad_member_of_either_operand(on, rng, operand):
    operands = [gaussian(rng, (200, 4, cols), np.float32) for cols in (6, 2)]
    operands[operand][131, 2, 1] = np.nan
    name = "right-hand side" if operand else "matrix"
    with pytest.raises(lp.LinAlgError, match=f"{name}.*row 3, column 2") as failure:
        on.lstsq(*operands)
    assert failure.value.batch_index == 131
