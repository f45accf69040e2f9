"""Tall and wide matrices: CholeskyQR on one device, and row blocks under a cap or on several."""

import numpy as np
import pytest
import scipy.linalg

import lapilli as lp
from checks import assert_close, check_qr, check_svd, wide
from inputs import LAYOUTS, adjoint, any_layout, gaussian, of_rank, orthonormal
from platforms import FrugalPlatform, Platform, TorchPlatform

DEVICES = ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)]
PLAIN_SHAPE = (32771, 32)


def height(on):
    """Enough rows for CholeskyQR on a GPU or a logical device."""
    return 17003 if on.is_gpu else 1027


def with_values(rng, m, values, dtype):
    n = len(values)
    return (orthonormal(rng, (m, n), dtype) * values) @ orthonormal(rng, (n, n), dtype)


def hard_matrices(rng, m, n, dtype):
    """Pairs of a name and a matrix."""
    eps = float(np.finfo(dtype).eps)
    normal = gaussian(rng, (m, n), dtype)
    points = np.linspace(0, 1, m)[:, None]
    column = np.arange(n)
    matrices = {
        "normal": normal,
        "moderate": with_values(rng, m, np.geomspace(1, eps**0.25, n), dtype),
        "ill-conditioned": with_values(rng, m, np.geomspace(1, 50 * eps, n), dtype),
        "singular": with_values(rng, m, np.geomspace(1, eps**2, n), dtype),
        "one large value": with_values(rng, m, np.where(column, 100 * eps, 1), dtype),
        "low rank": of_rank(rng, (m, n), dtype, 3),
        "intercept": np.where(column, normal + 3, 0.1),
        "graded columns": normal * rng.permutation(np.geomspace(eps**2, eps**-2, n)),
        "graded rows": normal * eps ** (3 * points),
        "kernel": np.exp(-(((points - column / n) / 0.2) ** 2)),
        "narrow kernel": np.exp(-(((points - column / n) / 0.003) ** 2)),
        "vandermonde": points**column,
        "zero columns": normal * (column % 3 != 1),
        "equal columns": normal[:, column // 2],
        "sorted categories": np.c_[np.ones(m), np.floor(points * (n - 1.001)) == column[:-1]],
        "few rows": normal * (np.arange(m) % 400 == 399)[:, None],
        "zeros": np.zeros((m, n)),
        "ones": np.ones((m, n)),
    }
    return [(name, a.astype(dtype)) for name, a in matrices.items()]


def assert_columns_are_reproduced(a, q, r):
    """A = Q R to rounding errors of each column, however small that column is."""
    sizes = np.linalg.norm(wide(a), axis=0)

    def error(q, r):
        return (np.linalg.norm(wide(q) @ wide(r) - a, axis=0) / np.where(sizes, sizes, 1)).max()

    ours = error(q, r)
    if ours > 100 * np.finfo(a.dtype).eps:
        assert ours <= 10 * error(*scipy.linalg.qr(a, mode="economic"))


def assert_solves_least_squares(on, a, b):
    x, residuals, _, _ = on.lstsq(a, b)
    left = b - wide(a) @ x
    size = np.linalg.norm(wide(a))
    noise = max(a.shape) * np.finfo(a.dtype).eps * (size * np.linalg.norm(x) + np.linalg.norm(b))
    assert np.linalg.norm(adjoint(a) @ left) <= size * noise
    np.testing.assert_allclose(np.sqrt(residuals), np.linalg.norm(left, axis=0), 0, noise)


def check_hard_matrices(on, rng, m, n, dtype):
    for name, matrix in hard_matrices(rng, m, n, dtype):
        print(name)
        a = matrix.copy(order=rng.choice(["C", "F"]))
        assert_columns_are_reproduced(a, *check_qr(on, a))
        values = check_svd(on, a if rng.random() < 0.5 else a.T).S
        assert_close(on.svdvals(a), values, dtype, 100)
        assert_solves_least_squares(on, a, gaussian(rng, (m, 2), dtype))


def check_beside_lapack(on, a):
    """Every mode of `qr` gives what LAPACK does, signs included."""
    (packed, tau), r = scipy.linalg.qr(a, mode="raw")
    q = scipy.linalg.qr(a, mode="economic")[0]
    found = [*on.qr(a), on.qr(a, "r"), *on.qr(a, "raw")]
    for ours, theirs in zip(found, [q, r, r, packed.T, tau], strict=True):
        assert_close(ours, theirs, a.dtype, 30 * len(a) ** 0.5)


def check_inverses(on, rng, a, rank):
    # Householder QR leaves its errors in a few rows, and the entries of Q are about 1 / √m.
    roundings = 10 * len(a) ** 0.5
    for matrix in (a, a.T):
        inverse = np.linalg.pinv(wide(matrix), 1e-3)
        b = any_layout(rng, gaussian(rng, (len(matrix), 3), a.dtype))
        assert_close(on.pinv(matrix, 1e-3), inverse, a.dtype, roundings)
        x, residuals, found, values = on.lstsq(matrix, b, singular_values=True)
        assert found == rank
        assert_close(x, inverse @ b, a.dtype, roundings)
        assert_close(residuals + 1, (np.abs(b - matrix @ x) ** 2).sum(axis=0) + 1, a.dtype, 300)
        assert_close(values, np.linalg.svdvals(wide(a)), a.dtype, 100)
        assert_close(on.lstsq(matrix, b[:, 0]).x, inverse @ b[:, 0], a.dtype, roundings)


def check_extreme_scales(on, rng, m, dtype, n=6):
    """At the larger scale R overflows, though the least-squares solution does not."""
    a = gaussian(rng, (m, n), dtype)
    x = gaussian(rng, n, dtype) / 16
    b = a @ x + gaussian(rng, m, dtype) / 16
    limits = np.finfo(dtype)
    for scale in (limits.tiny * 2**30, limits.max / 2**12):
        assert_close(on.qr(a * scale, "r") / scale, on.qr(a, "r"), dtype, 100)
        assert_close(on.svdvals(a * scale) / scale, on.svdvals(a), dtype, 100)
        assert_close(on.qr(a * scale).Q, on.qr(a).Q, dtype, 100)
    for scale in (limits.tiny * 2**30, limits.max / 8):
        assert_close(on.lstsq(a * scale, b * scale).x, on.lstsq(a, b).x, dtype, 100)
    huge = a.T * (limits.max / 8)
    assert_close(on.lstsq(huge, x * (limits.max / 8)).x, on.lstsq(a.T, x).x, dtype, 100)
    with pytest.raises(lp.LinAlgError, match="overflow"):
        on.svdvals(huge)


def check_non_finite_entries(on, rng, m, n=5):
    a, b = gaussian(rng, (m, n), np.float64), gaussian(rng, m, np.float64)
    for row, value in [(2, np.nan), (m - 3, np.inf)]:
        bad = a.copy()
        bad[row, 3] = value
        for call in (on.qr, on.svdvals, on.pinv, lambda x: on.qr(x, "r"), lambda x: on.lstsq(x, b)):
            with pytest.raises(lp.LinAlgError, match=f"matrix.*row {row + 1}, column 4"):
                call(bad)
        with pytest.raises(lp.LinAlgError, match=f"row 4, column {row + 1} "):
            on.svd(bad.T, False)
        with pytest.raises(lp.LinAlgError, match=f"right-hand side.*row {row + 1},"):
            on.lstsq(a, bad[:, 3])
    check_qr(on, a)


@pytest.fixture(
    scope="module",
    params=["cpu", *(pytest.param(name, marks=pytest.mark.gpu) for name in ("cuda:0", "torch"))],
)
def on(request):
    """One device that holds the whole matrix. A cap makes the CPU choose as a GPU does."""
    if request.param == "torch":
        return TorchPlatform(lp.Context())
    return Platform(lp.Context(request.param, "1GiB"))


@pytest.fixture(params=DEVICES)
def frugal(request):
    """The least cap that will do, and so the lowest blocks."""
    return FrugalPlatform(lp.Context(request.param))


@pytest.fixture(params=DEVICES)
def capped(request):
    return Platform(lp.Context(request.param, "200KiB"))


@pytest.fixture(scope="module")
def plain():
    """The plain CPU reads a matrix in place, as a GPU does a tensor, once it is PLAIN_SHAPE."""
    return Platform(lp.Context("cpu"))


def test_hard_matrices(on, dtype, rng):
    check_hard_matrices(on, rng, height(on), 12, dtype)


@pytest.mark.parametrize("dtype", [np.float64, np.complex64])
def test_a_sample_of_the_rows_preconditions_or_is_discarded(on, dtype, rng):
    m, n = 16500, 64
    ill = with_values(rng, m, np.geomspace(1, 50 * np.finfo(dtype).eps, n), dtype)
    row = np.arange(m)[:, None]
    # The sample is every fourth row.
    for weights in (1, np.where(row % 4, 1, 1e-4), np.where(row % 997, 1, 1e4), row % 4 > 0):
        a = (ill * weights * np.geomspace(1e-8, 1e8, n)).astype(dtype, order=rng.choice(["C", "F"]))
        assert_columns_are_reproduced(a, *check_qr(on, a))


@pytest.mark.parametrize("n", [1, 33, 150])
def test_signs_and_reflectors_are_lapacks(on, dtype, rng, n):
    a = with_values(rng, max(height(on), 8 * n), np.linspace(1, 0.1, n), dtype).astype(dtype)
    check_beside_lapack(on, any_layout(rng, a))


def test_columns_that_need_no_reflector_keep_their_signs(on, dtype, rng):
    a = np.triu(gaussian(rng, (height(on), 6), dtype).real + 4 * np.eye(height(on), 6))
    check_beside_lapack(on, a.astype(dtype))
    check_beside_lapack(on, np.flipud(a).astype(dtype))


def test_a_matrix_wider_than_one_substitution(on, dtype, rng):
    a = with_values(rng, max(height(on), 2400), np.geomspace(1, 1e-5, 290), dtype)
    check_qr(on, a.astype(dtype, order=rng.choice(["C", "F"])))


def test_a_matrix_of_several_panels_of_which_one_has_a_zero_column(on, rng):
    a = gaussian(rng, (140_000, 70), np.float64)
    a[:, 66] = 0
    check_qr(on, a)


@pytest.mark.parametrize("rank", [20, 7])
def test_least_squares_and_pinv(on, dtype, rng, rank):
    check_inverses(on, rng, any_layout(rng, of_rank(rng, (height(on), 20), dtype, rank)), rank)


def test_scaling_columns_by_powers_of_two_changes_no_digit(on, dtype, rng):
    a = with_values(rng, height(on), np.geomspace(1, 1e-4, 10), dtype).astype(dtype)
    b = gaussian(rng, len(a), dtype)
    scales = (2.0 ** rng.integers(-8, 9, 10)).astype(dtype)
    np.testing.assert_array_equal(on.qr(a * scales).Q, on.qr(a).Q)
    np.testing.assert_array_equal(on.lstsq(a * scales, b, 0).x * scales, on.lstsq(a, b, 0).x)


def test_a_batch_of_tall_matrices(on, rng):
    a = gaussian(rng, (3, max(height(on), 8200), 4), np.float64)
    a[1, :, 2] = 0
    check_qr(on, a)
    check_svd(on, a)


def test_extreme_scales(on, dtype, rng):
    check_extreme_scales(on, rng, height(on), dtype)


def test_non_finite_entries(on, rng):
    check_non_finite_entries(on, rng, height(on))


def test_hard_matrices_in_place(plain, rng):
    check_hard_matrices(plain, rng, *PLAIN_SHAPE, np.dtype(np.float32))


@pytest.mark.parametrize(("dtype", "order"), [(np.float64, "F"), (np.complex64, "C")])
def test_every_routine_in_place(plain, rng, dtype, order):
    a = np.asarray(of_rank(rng, PLAIN_SHAPE, dtype), order=order)
    check_beside_lapack(plain, a)
    check_beside_lapack(plain, np.triu(a.real).astype(dtype) + np.eye(*a.shape, dtype=dtype))
    check_svd(plain, a)
    check_svd(plain, a.T)
    check_inverses(plain, rng, a, a.shape[1])


def test_bad_entries_in_place(plain, rng):
    m, n = PLAIN_SHAPE
    check_extreme_scales(plain, rng, m, np.float32, n)
    check_non_finite_entries(plain, rng, m, n)


@pytest.mark.parametrize("memory", [None, "12MiB", "1MiB"])
@pytest.mark.parametrize("device", DEVICES)
def test_an_ill_conditioned_regression_keeps_householders_digits(device, memory, rng):
    """A polynomial fit, whose columns differ in size as those of NIST's Filip do."""
    m, n = PLAIN_SHAPE
    a = np.c_[np.vander(rng.uniform(-9, -3, m), 11), gaussian(rng, (m, n - 11), np.float64)]
    scales = np.linalg.norm(a, axis=0)[:, None]
    exact = gaussian(rng, (n, 8), np.float64) / scales
    b = (a.astype(np.longdouble) @ exact).astype(np.float64)
    q, r = scipy.linalg.qr(a, mode="economic")
    with lp.Context(device, memory):
        solutions = lp.lstsq(a, b, rcond=0).x, scipy.linalg.solve_triangular(r, q.T @ b)
    ours, householders = (np.linalg.norm((x - exact) * scales) for x in solutions)
    assert ours <= 10 * householders


def test_hard_matrices_in_blocks(capped, dtype, rng):
    check_hard_matrices(capped, rng, 5000, 12, dtype)


def test_the_lowest_blocks(frugal, dtype, rng):
    a = of_rank(rng, (701, 5), dtype)
    check_beside_lapack(frugal, a)
    check_svd(frugal, a)
    check_inverses(frugal, rng, of_rank(rng, (701, 5), dtype, 3), 3)
    assert frugal.context.stats.bytes_to_device > a.nbytes


@pytest.mark.parametrize("layout", LAYOUTS)
def test_blocks_of_any_layout(capped, rng, layout):
    a = LAYOUTS[layout](of_rank(rng, (4000, 9), np.complex128))
    check_beside_lapack(capped, a)
    check_svd(capped, a.T[None])


def test_extreme_scales_in_blocks(capped, dtype, rng):
    check_extreme_scales(capped, rng, 12000, dtype)


def test_non_finite_entries_in_blocks(capped, rng):
    check_non_finite_entries(capped, rng, 12000)


def test_several_devices_share_the_rows(several, dtype, rng):
    a = any_layout(rng, of_rank(rng, (6000, 10), dtype))
    before = np.array(several.context.stats.device_flops)
    check_beside_lapack(several, a)
    work = np.array(several.context.stats.device_flops) - before
    assert work.min() > 0.9 * work.max()
    check_svd(several, a)
    check_inverses(several, rng, a, 10)
    for first, second in zip(several.svd(a, False), several.svd(a, False), strict=True):
        np.testing.assert_array_equal(first, second)


def test_several_devices_name_the_first_bad_row(several, rng):
    a = gaussian(rng, (6000, 4), np.float32)
    a[2500::700, 1] = np.nan
    with pytest.raises(lp.LinAlgError, match="row 2501, column 2"):
        several.svdvals(a)


@pytest.mark.parametrize("device", DEVICES)
def test_a_mapped_file_crosses_the_bus_once(device, rng, tmp_path):
    np.save(tmp_path / "a.npy", gaussian(rng, (40000, 16), np.float64))
    a = np.load(tmp_path / "a.npy", mmap_mode="r")
    b = a @ np.arange(16.0)
    r = scipy.linalg.qr(a, mode="economic")[1]
    for call, expected, read in [
        (lambda: lp.svdvals(a), np.linalg.svdvals(a), a.nbytes),
        (lambda: lp.qr(a, "r"), r, a.nbytes),
        (lambda: lp.lstsq(a, b).x, np.arange(16.0), a.nbytes + b.nbytes),
    ]:
        with lp.Context(device, "1MiB") as context:
            assert_close(call(), expected, np.float64, 100)
        assert read <= context.stats.bytes_to_device < 1.01 * read
        assert context.stats.bytes_to_host < 0.01 * read
        assert context.stats.peak_device_bytes <= 2**20


def test_the_least_cap_does_not_grow_with_the_height():
    def least_cap(m):
        with lp.Context("cpu", 1), pytest.raises(lp.OutOfMemoryError) as refusal:
            lp.qr(np.broadcast_to(1.0, (m, 200)), "r")
        return refusal.value.bytes_needed

    assert least_cap(10**8) <= 1.1 * least_cap(10**4) < 12 * 8 * 200**2


@pytest.mark.parametrize("shape", [(1, 300), (7, 3001), (70, 290)])
def test_qr_of_a_wide_matrix_is_lapacks(on, dtype, rng, shape):
    a = any_layout(rng, well_led(rng, shape, dtype))
    check_beside_lapack(on, a)
    check_qr(on, np.stack([a, a[::-1]]), "complete")


def well_led(rng, shape, dtype):
    """A wide matrix whose leading square block, which decides Q, is well conditioned."""
    m, n = shape
    return np.c_[of_rank(rng, (m, m), dtype), gaussian(rng, (m, n - m), dtype)]


def check_wide_qr(on, rng, dtype):
    """Singular leading blocks, columns at both ends of the range, and bad entries."""
    for name, a in hard_matrices(rng, 5000, 12, dtype):
        print(name)
        assert_columns_are_reproduced(a.T, *check_qr(on, a.T))
    a = well_led(rng, (12, 5000), dtype)
    limit = np.finfo(dtype).maxexp - 30
    scales = (2.0 ** rng.integers(-limit, limit, 5000)).astype(dtype)
    q, r = on.qr(a * scales)
    assert_close(q, on.qr(a).Q, dtype, 100)
    assert_close(r / scales, on.qr(a).R, dtype, 100)
    a[:, 4000] = np.finfo(dtype).max * np.sign(q[:, 0].real)
    with pytest.raises(lp.LinAlgError, match="overflow"):
        on.qr(a)
    a[4, 3000] = np.nan
    with pytest.raises(lp.LinAlgError, match="row 5, column 3001"):
        on.qr(a, "raw")


def test_hard_wide_matrices(on, dtype, rng):
    check_wide_qr(on, rng, dtype)


def test_hard_wide_matrices_in_blocks(capped, dtype, rng):
    check_wide_qr(capped, rng, dtype)


@pytest.mark.parametrize("shape", [(1, 300), (5, 701), (64, 1000)])
def test_the_narrowest_blocks_of_a_wide_matrix(frugal, dtype, rng, shape):
    a = any_layout(rng, well_led(rng, shape, dtype))
    check_beside_lapack(frugal, a)
    assert frugal.context.stats.bytes_to_device == a.nbytes
