"""The reduction to tridiagonal form, and the eigensolver that is built on it."""

import ctypes
import ctypes.util

import numpy as np
import pytest
import scipy.linalg

import lapilli as lp
from checks import (
    assert_close,
    check_eigh,
    check_eigh_tridiagonal,
    check_hetrd,
    check_tridiagonalize,
    tridiagonal,
    wide,
)
from inputs import adjoint, any_layout, gaussian, hermitian, orthonormal, square_shapes
from platforms import gpu_library


def spectra(n, eps):
    """The kinds in LAPACK's tests."""
    ramp = np.linspace(0, 1, n)
    return {
        "one large": np.where(ramp == 0, 1, eps),
        "one small": np.where(ramp == 1, eps, 1),
        "geometric": eps**ramp * (-1) ** np.arange(n),
        "arithmetic": 1 - ramp * (1 - eps),
        "clustered": 1 + 100 * eps * ramp,
        "repeated": np.floor(3 * ramp) - 1,
        "rank one": ramp == 0,
    }


def test_reductions_of_any_shape(on, dtype, rng):
    for turn, shape in enumerate([(0, 0), (0, 3, 3), (2, 0, 0), *square_shapes(rng)]):
        a = any_layout(rng, hermitian(rng, shape, dtype))
        check_tridiagonalize(on, a, upper=turn % 2 == 0)
        check_hetrd(on, a, upper=turn % 3 == 0)


def test_hetrd_of_matrices_that_fit_in_registers(on, dtype, rng):
    info = np.finfo(dtype)
    for n in (32, 33, 64, 65, 128, 129):
        a = hermitian(rng, (n, n), dtype)
        check_hetrd(on, np.stack([a, np.ones_like(a), 0 * a]), upper=n % 2 == 0)
    a = hermitian(rng, (40, 40), dtype)
    _, d, e, tau = on.hetrd(a)
    for scale in (2.0 ** (info.maxexp - 8), 2.0 ** (info.minexp + 40)):
        _, *lists = on.hetrd(a * scale)
        for actual, wanted in zip(lists, (d * scale, e * scale, tau), strict=True):
            np.testing.assert_allclose(actual, wanted, rtol=0, atol=1e-2 * np.abs(wanted).max())
    with pytest.raises(lp.LinAlgError, match="overflows"):
        on.hetrd(np.full((40, 40), info.max / 2, dtype))
    a[7, 3] = np.inf
    with pytest.raises(lp.LinAlgError, match="row 8, column 4"):
        on.hetrd(a)


@pytest.mark.parametrize("upper", [False, True])
def test_hetrd_gives_what_lapack_gives(on, rng, upper):
    a = hermitian(rng, (70, 70), np.complex128)
    packed, *lists, _ = scipy.linalg.lapack.zhetrd(a, lower=not upper)
    expected = [np.triu(packed) if upper else np.tril(packed), *lists]
    for actual, wanted in zip(on.hetrd(a, upper), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-9)


@pytest.mark.parametrize("upper", [False, True])
def test_lapacks_ungtr_and_unmtr_accept_hetrd(several, rng, upper):
    lapacke = ctypes.CDLL(
        ctypes.util.find_library("lapacke") or ctypes.util.find_library("openblas")
    )
    n, row_major, triangle = 100, 101, ctypes.c_char(b"U" if upper else b"L")
    a = hermitian(rng, (n, n), np.complex128)
    packed, d, e, tau = several.hetrd(a, upper)
    q, product = packed.copy(), np.eye(n, dtype=complex)
    left, plain = ctypes.c_char(b"L"), ctypes.c_char(b"N")
    arrays = packed.ctypes, n, tau.ctypes, product.ctypes, n
    assert lapacke.LAPACKE_zunmtr(row_major, left, triangle, plain, n, n, *arrays) == 0
    assert lapacke.LAPACKE_zungtr(row_major, triangle, n, q.ctypes, n, tau.ctypes) == 0
    for factor in (q, product):
        assert_close(factor @ tridiagonal(d, e) @ adjoint(factor), a, a.dtype, 30 * n)


@pytest.mark.parametrize("kind", spectra(2, 1))
def test_lapacks_kinds_of_spectrum(several, rng, kind):
    for dtype in (np.complex64, np.float64):
        n = 257
        q = orthonormal(rng, (n, n), dtype)
        a = q * spectra(n, float(np.finfo(dtype).eps))[kind] @ adjoint(q)
        a = ((a + adjoint(a)) / 2).astype(dtype)
        count = len(several.context.devices)
        check_eigh(several, a, upper=count == 3)
        if count == 2:
            check_hetrd(several, a)


def test_kinds_of_spectrum_that_fit_in_a_block(on, dtype, rng):
    for n in (12, 31, 32):
        q = orthonormal(rng, (n, n), dtype)
        for spectrum in spectra(n, float(np.finfo(dtype).eps)).values():
            a = q * spectrum @ adjoint(q)
            check_eigh(on, ((a + adjoint(a)) / 2).astype(dtype))


@pytest.mark.parametrize("n", [129, 333, 770])
def test_mixed_batches_of_hard_matrices(on, dtype, rng, n):
    if n > 129 and not on.is_gpu:
        pytest.skip("the CPU takes these by LAPACK")
    info = np.finfo(dtype)
    q = orthonormal(rng, (n, n), dtype)
    grades = float(info.tiny) ** (np.arange(n) / n / 2)
    members = [q * spectrum @ adjoint(q) for spectrum in spectra(n, float(info.eps)).values()]
    members += [np.ones((n, n)), np.eye(n), np.zeros((n, n))]
    members += [np.outer(g, g) * members[0] for g in (grades, grades[::-1])]
    a = np.stack(members).astype(dtype)
    check_eigh(on, a / 2 + adjoint(a) / 2)


def test_rank_one_with_graded_entries_in_two_stages(several):
    g = np.geomspace(1e-7, 0.3, 2048 if several.is_gpu else 300).astype(np.float32)
    w = check_eigh(several, np.outer(g, g)).eigenvalues
    assert_close(w, np.append(np.zeros(len(g) - 1), wide(g) @ wide(g)), np.float32, 100)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_tridiagonal_matrices_of_any_shape(on, dtype, rng):
    for *batch, n, _ in [(0, 0), (0, 3, 3), *square_shapes(rng), (600, 600)]:
        d, e = gaussian(rng, (*batch, n), dtype), gaussian(rng, max(n - 1, 0), dtype)
        w, v = check_eigh_tridiagonal(on, any_layout(rng, d), e)
        lo, hi = n // 3, n // 2
        some_w, some_v = on.eigh_tridiagonal(d, e, subset=(lo, hi))
        np.testing.assert_array_equal(some_w, w[..., lo:hi])
        assert_close(some_v, v[..., lo:hi], dtype, 100)
        assert_close(on.eigvalsh_tridiagonal(d, e, subset=(lo, hi)), some_w, dtype, 100 * n)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_hard_tridiagonal_matrices(on, dtype, rng):
    n, info = 315, np.finfo(dtype)
    i, ones = np.arange(n), np.ones(n - 1)
    graded = float(info.tiny) ** (i / n)
    for d, e in [
        (np.abs(i - n // 2), ones),
        (np.abs(i % 21 - 10), np.where(i[1:] % 21 == 0, info.eps**0.5, 1)),
        (0 * i, np.sqrt(i[1:] * (n - i[1:]))),
        (0 * i, 0 * ones),
        (1 + 0 * i, ones * info.eps),
        (1 + 0 * i, ones * info.eps * 30),
        (graded, graded[1:]),
        (graded[::-1], graded[:0:-1]),
        (rng.integers(3, size=n), rng.integers(2, size=n - 1)),
        (rng.random(n) * info.max / 8, ones * info.max / 8),
        (rng.random(n) * info.tiny * 2**20, ones * info.tiny * 2**20),
    ]:
        check_eigh_tridiagonal(on, d.astype(dtype), e.astype(dtype))


def test_bad_diagonals_are_refused(on):
    with pytest.raises(ValueError, match="has 3 entries, but a diagonal of 3 needs 2"):
        on.eigh_tridiagonal(np.ones(3), np.ones(3))
    with pytest.raises(TypeError, match="must be real"):
        on.eigh_tridiagonal(np.ones(3), np.ones(2, complex))
    with pytest.raises(ValueError, match="subset"):
        on.eigvalsh_tridiagonal(np.ones(3), np.ones(2), subset=(2, 4))
    with pytest.raises(lp.LinAlgError, match=r"off-diagonal.*NaN or Inf") as caught:
        on.eigh_tridiagonal(np.ones(3), np.array([[1, 1], [1, np.inf]]))
    assert caught.value.batch_index == 1


@pytest.mark.parametrize(
    ("device", "n"), [("cpu", 2048), pytest.param("cuda:0", 8192, marks=pytest.mark.gpu)]
)
def test_four_devices_share_the_memory_and_the_work(rng, device, n):
    a = gaussian(rng, (n, n), np.float32)
    with lp.Context(device, memory="2GiB") as one:
        expected = lp.tridiagonalize(a)
    with lp.Context([device] * 4, memory="2GiB") as four:
        actual = lp.tridiagonalize(a)
    spectrum = scipy.linalg.eigvalsh_tridiagonal(*map(wide, expected))
    assert_close(scipy.linalg.eigvalsh_tridiagonal(*map(wide, actual)), spectrum, np.float32, 300)
    assert four.stats.peak_device_bytes < 0.4 * one.stats.peak_device_bytes
    # The first device also chases the bulges, whose share of the work falls as 1 / n.
    flops = four.stats.device_flops[0 if n > 4096 else 1 :]
    assert max(flops) < 1.15 * min(flops)


@pytest.mark.gpu
@pytest.mark.alone
def test_the_second_difference_of_order_32769_under_a_reflection():
    torch, n = gpu_library("torch"), 32769
    torch.cuda.empty_cache()
    if torch.cuda.mem_get_info()[0] < 3.3 * 8 * n * n:
        pytest.skip("too small a card")
    u = torch.linspace(0, 1000, n, dtype=torch.float64, device="cuda").cos()
    u /= u.norm()

    def reflected(x):
        return x - 2 * torch.outer(u, u @ x)

    def difference(x):
        padded = torch.nn.functional.pad(x, (0, 0, 1, 1))
        return 2 * x - padded[:-2] - padded[2:]

    p = difference(u[:, None])[:, 0]
    p -= (u @ p) * u
    a = torch.stack([u, p], 1) @ torch.stack([p, u]) * -2
    for offset, entry in [(0, 2), (1, -1), (-1, -1)]:
        a.diagonal(offset).add_(entry)
    expected = 2 - 2 * np.cos(np.arange(1, n + 1) * np.pi / (n + 1))
    with lp.Context() as context:
        w, v = lp.eigh(a, overwrite=True)
    assert context.stats.peak_device_bytes < 2.5 * 8 * n * n
    assert_close(w.cpu().numpy(), expected, np.float64, 300)
    probe = torch.linspace(0, 1e9, 2 * n, dtype=torch.float64, device="cuda").sin().reshape(n, 2)
    image = v @ probe
    residual = reflected(difference(reflected(image))) - v @ (w[:, None] * probe)
    assert float(residual.norm() / probe.norm()) < 2e-13
    assert float((v.T @ image - probe).norm() / probe.norm()) < 1e-13
    del a, v
    torch.cuda.empty_cache()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_matrix_of_ones(several, dtype):
    if len(several.context.devices) == 2:
        check_tridiagonalize(several, np.ones((1024, 1024), dtype))
    check_eigh(several, np.ones((600, 600), dtype))


def test_a_diagonal_of_wide_range_is_exact(on):
    d = np.float32([3e-27, 1e-20, 1e20])
    np.testing.assert_array_equal(on.eigvalsh_tridiagonal(d[::-1], np.zeros(2, d.dtype)), d)
    np.testing.assert_array_equal(on.eigvalsh(np.diag(d)), d)


def test_the_imaginary_part_of_the_diagonal_is_not_read(on, rng):
    a = hermitian(rng, (40, 40), np.complex128)
    spoilt = a.copy()
    spoilt.imag[7, 7] = np.nan
    np.testing.assert_array_equal(on.eigvalsh(spoilt), on.eigvalsh(a))
