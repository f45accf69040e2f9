"""The routines built on the SVD, with one matrix distributed over several devices."""

import numpy as np
import pytest

import lapilli as lp
from checks import assert_close, wide
from inputs import any_layout, gaussian, hermitian, of_rank, with_nan_outside
from platforms import Platform

SHAPES = [(2, 2), (171, 171), (161, 97), (70, 200)]
DEVICES = ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)]


def one_of(several):
    return Platform(lp.Context(several.context.devices[0]))


def shared(several, name, *arguments, **options):
    """Calls a routine, and checks that the second device did some of the work."""
    before = several.context.stats.device_flops[1]
    result = getattr(several, name)(*arguments, **options)
    assert min(arguments[0].shape) < 64 or several.context.stats.device_flops[1] > before
    return result


@pytest.mark.parametrize("shape", SHAPES)
def test_results_are_those_of_one_device(several, dtype, rng, shape):
    one, roundings = one_of(several), 30 * max(shape)
    rank = min(shape) * 2 // 3
    a = any_layout(rng, of_rank(rng, shape, dtype, rank))
    b = any_layout(rng, gaussian(rng, (shape[0], 3), dtype))
    assert_close(shared(several, "pinv", a, 1e-3), one.pinv(a, 1e-3), dtype, roundings)
    assert shared(several, "matrix_rank", a) == rank
    found = shared(several, "lstsq", a, b, singular_values=True)
    assert found.rank == rank
    for ours, expected in zip(found, one.lstsq(a, b, singular_values=True), strict=True):
        assert_close(ours, expected, dtype, roundings)

    full = any_layout(rng, of_rank(rng, shape, dtype))
    for p in (2, -2):
        assert_close(shared(several, "cond", full, p), one.cond(full, p), dtype, roundings)


@pytest.mark.parametrize("shape", [(90, 70), (70, 90)])
def test_full_rank_gives_householders_solution_even_if_the_svd_decides(several, dtype, rng, shape):
    """Scaling by powers of two changes no digit of QR's solution, as it would of the SVD's."""
    scales = np.append(2.0**-10, np.ones(69)).astype(dtype)
    a, b = of_rank(rng, shape, dtype), gaussian(rng, shape[0], dtype)
    plain = several.lstsq(a, b, 0)
    if shape[0] > shape[1]:
        a, expected = a * scales, plain.x / scales
    else:
        a, b, expected = a * scales[:, None], b * scales, plain.x
    values = np.linalg.svdvals(wide(a))
    # No bound on the condition number is tight enough for this cutoff.
    found = shared(several, "lstsq", a, b, 0.95 * values[-1] / values[0], singular_values=True)
    assert found.rank == 70
    np.testing.assert_array_equal(found.x, expected)
    np.testing.assert_array_equal(found.residuals, plain.residuals)
    assert_close(found.singular_values, values, dtype, 300)


def test_a_zero_column_rules_out_full_rank_at_any_rcond(several, dtype, rng):
    a, b = of_rank(rng, (140, 135), dtype), gaussian(rng, 140, dtype)
    a[:, 50] = 0
    found = shared(several, "lstsq", a, b, 0)
    assert found.rank == 134
    assert_close(found.x, np.linalg.pinv(wide(a), 1e-3) @ b, dtype, 3000)


def test_a_zero_matrix(several, dtype, rng):
    a, b = np.zeros((140, 135), dtype), gaussian(rng, 140, dtype)
    x, residuals, rank, _ = several.lstsq(a, b)
    assert (rank, several.matrix_rank(a), several.cond(a)) == (0, 0, np.inf)
    assert not x.any()
    assert not several.pinv(a).any()
    assert several.lstsq(a, a[:, :0]).x.shape == (135, 0)
    assert_close(residuals, [np.linalg.norm(wide(b)) ** 2], dtype, 300)


def test_the_ends_of_the_range(several, dtype, rng):
    """The largest singular value overflows at the one end, and all are subnormal at the other."""
    info = np.finfo(dtype)
    full = (rng.integers(-1, 2, (135, 135)) + 64 * np.eye(135)).astype(dtype)
    a = full[:, np.arange(135) // 2]
    b = a @ rng.integers(-1, 2, 135).astype(dtype)
    x, inverse, condition = several.lstsq(a, b).x, several.pinv(a, 1e-3), several.cond(full)
    for scale in (info.smallest_subnormal, info.max / 70):
        assert several.matrix_rank(a * scale) == 68
        assert several.matrix_rank(full * scale, 1) == (135 if scale > 1 else 0)
        assert_close(several.cond(full * scale), condition, dtype, 300)
    for scale in (info.smallest_subnormal, info.max / 256):
        assert_close(several.lstsq(a * scale, b * scale).x, x, dtype, 3000)
    for scale in (info.tiny, info.max / 2**30):
        assert_close(several.pinv(a * scale, 1e-3) * scale, inverse, dtype, 3000)
    with pytest.raises(lp.LinAlgError, match="overflow"):
        several.pinv(a * info.smallest_subnormal, 1e-3)


def test_a_hermitian_matrix_is_read_from_one_triangle(several, dtype, rng):
    a = hermitian(rng, (100, 100), dtype) + np.diag([200, -200] * 50).astype(dtype)
    lower = with_nan_outside(a, upper=False)
    assert_close(shared(several, "pinv", lower, hermitian=True), np.linalg.inv(wide(a)), dtype, 600)
    assert shared(several, "matrix_rank", lower, hermitian=True) == 100


def test_a_nan_is_named(several, rng):
    a, b = gaussian(rng, (135, 140), np.float64), gaussian(rng, 135, np.float64)
    a[100, 3] = np.nan
    for call in (several.pinv, several.cond, several.matrix_rank, lambda x: several.lstsq(x, b)):
        with pytest.raises(lp.LinAlgError, match="row 101, column 4"):
            call(a)


def least_cap(devices, routine, *arguments):
    with lp.Context(devices, 1), pytest.raises(lp.OutOfMemoryError) as refusal:
        routine(*arguments)
    return refusal.value.bytes_needed


@pytest.mark.parametrize("device", DEVICES)
def test_several_devices_need_less_memory_each(device, rng):
    n = 520 if device == "cpu" else 1500
    a = of_rank(rng, (n, n), np.float32, 200)
    b = gaussian(rng, n, np.float32)
    inverse = np.linalg.pinv(wide(a), 1e-3)
    pair = np.stack([a, a])
    for routine, arguments, select, expected in [
        (lp.pinv, (pair, [1e-3, 2]), np.asarray, np.stack([inverse, 0 * inverse])),
        (lp.matrix_rank, (pair, [1e-3, 3]), np.asarray, np.array([200, 0])),
    ]:
        cap = least_cap([device] * 4, routine, *arguments)
        assert cap < least_cap([device], routine, *arguments)
        with lp.Context([device] * 4, cap):
            assert_close(select(routine(*arguments)), expected, np.float32, 10 * n)
    with lp.Context([device] * 4, least_cap([device] * 4, lp.pinv, a)):
        assert_close(lp.lstsq(a, b).x, inverse @ b, np.float32, 10 * n)
