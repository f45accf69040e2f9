"""LU, QR and what uses them, streamed under a cap and distributed over several devices."""

import numpy as np
import pytest
import scipy.linalg

import lapilli as lp
from checks import assert_close, check_inverse, check_lu, check_qr, check_solution, norm, wide
from inputs import adjoint, gaussian, of_rank
from platforms import Platform, TorchPlatform, gpu_library

gpu = pytest.mark.gpu
SHAPES = [(420, 420), (451, 390), (290, 523)]


class Capped:
    """Gives each call devices that hold `share` of its matrix, beyond the least that will do."""

    def __init__(self, devices, share, platform=Platform):
        self.devices, self.share, self.platform = devices, share, platform
        self.is_gpu = "cpu" not in devices

    def __getattr__(self, name):
        def call(a, *arguments, **options):
            cap = None
            if self.share is not None:
                with pytest.raises(lp.OutOfMemoryError) as refusal:
                    getattr(self.platform(lp.Context(self.devices, memory=1)), name)(
                        a, *arguments, **options
                    )
                first = a[0] if isinstance(a, tuple) else a
                cap = refusal.value.bytes_needed + int(self.share * first.nbytes)
            self.context = lp.Context(self.devices, memory=cap)
            return getattr(self.platform(self.context), name)(a, *arguments, **options)

        return call


@pytest.fixture(
    params=[
        pytest.param((["cpu"], 0), id="cpu-least"),
        pytest.param((["cpu"] * 2, 0), id="2xcpu-least"),
        pytest.param((["cpu"] * 3, 0.1), id="3xcpu-capped"),
        pytest.param((["cpu"] * 5, None), id="5xcpu"),
        pytest.param((["cuda:0"], 0), id="gpu-least", marks=gpu),
        pytest.param((["cuda:0"] * 2, 0.1), id="2xgpu-capped", marks=gpu),
        pytest.param((["cuda:0"] * 3, None, TorchPlatform), id="3xgpu-tensors", marks=gpu),
        pytest.param((["cuda:0"], 0.1, TorchPlatform), id="gpu-capped-tensors", marks=gpu),
    ]
)
def group(request):
    return Capped(*request.param)


@pytest.fixture(params=["cpu", pytest.param("cuda:0", marks=gpu)])
def streamed(request):
    return Capped([request.param], 0.05)


def in_either_layout(rng, a):
    return np.asarray(a, order=rng.choice(["C", "F"]))


@pytest.mark.parametrize("shape", SHAPES)
def test_lu_has_lapacks_pivots(group, dtype, rng, shape):
    a = in_either_layout(rng, gaussian(rng, shape, dtype))
    _, pivots = check_lu(group, a)
    # In single precision, rounding decides between some candidates.
    same = 60 if np.finfo(dtype).bits == 32 else None
    np.testing.assert_array_equal(pivots[:same], scipy.linalg.lu_factor(a)[1][:same])


@pytest.mark.parametrize("shape", SHAPES)
def test_qr_has_lapacks_reflectors(group, dtype, rng, shape):
    a = in_either_layout(rng, of_rank(rng, shape, dtype))
    check_qr(group, a, str(rng.choice(["reduced", "complete"])))
    for ours, lapacks in zip(group.qr(a, "raw"), np.linalg.qr(wide(a), "raw"), strict=True):
        assert_close(ours[..., :50], lapacks[..., :50], dtype, 1000)


def test_the_inverse_of_an_ill_conditioned_kernel_matrix(group, rng):
    points = np.sort(rng.random(390))
    a = np.exp(-(((points[:, None] - points) / 0.2) ** 2)) + 1e-10 * np.eye(390)
    check_inverse(group, a, group.inv(a))


def test_square_systems(group, dtype, rng):
    a = in_either_layout(rng, of_rank(rng, (390, 390), dtype))
    b = in_either_layout(rng, gaussian(rng, (390, rng.choice([1, 70])), dtype))
    check_solution(group, a, b, group.solve(a, b))
    assert min(group.context.stats.device_flops) > 0
    check_inverse(group, a, group.inv(a))
    for ours, lapacks in zip(group.slogdet(a), np.linalg.slogdet(wide(a)), strict=True):
        assert_close(ours, lapacks, dtype, 1000)
    factors = group.lu_factor(a)
    for trans, matrix in enumerate([a, a.T, adjoint(a)]):
        check_solution(group, matrix, b, group.lu_solve(tuple(factors), b, trans))


@pytest.mark.parametrize("shape", SHAPES)
def test_least_squares(group, dtype, rng, shape):
    a = in_either_layout(rng, of_rank(rng, shape, dtype))
    b = gaussian(rng, (shape[0], 2), dtype)
    found = group.lstsq(a, b)
    assert found.rank == min(shape)
    assert_close(found.x, np.linalg.lstsq(wide(a), wide(b))[0], dtype, 1000)


def test_the_cap_is_a_fraction_of_the_matrix(streamed, rng):
    a = gaussian(rng, (1300, 1300), np.dtype("float32"))
    for name in ("lu_factor", "det", "qr"):
        getattr(streamed, name)(a / 22)
        stats = streamed.context.stats
        assert stats.peak_device_bytes < a.nbytes / 3
        assert stats.bytes_to_device > 1.2 * a.nbytes


def test_the_bits_do_not_depend_on_the_slabs_or_the_run(streamed, rng):
    a = gaussian(rng, (700, 700), np.dtype("float64"))
    for call in (lambda on: on.lu_factor(a)[0], lambda on: on.qr(a, "r")):
        first = call(streamed)
        for share in (0.05, 0.15):
            np.testing.assert_array_equal(call(Capped(streamed.devices, share)), first)


def test_a_mapped_file_is_factored_in_place(streamed, rng, tmp_path):
    a = gaussian(rng, (500, 500), np.dtype("float64"))
    expected = streamed.lu_factor(a)
    for fortran_order in (False, True):
        mapped = np.lib.format.open_memmap(
            tmp_path / "a.npy", "w+", a.dtype, a.shape, fortran_order
        )
        mapped[:] = a
        with streamed.context:
            lu, pivots = lp.lu_factor(mapped, overwrite=True)
        assert np.shares_memory(lu, mapped)
        np.testing.assert_array_equal(pivots, expected[1])
        assert_close(mapped, expected[0], a.dtype, 3000)


def test_bad_input_is_named_and_left_as_it_was(streamed, rng):
    a, b = gaussian(rng, (400, 400), np.dtype("float64")), np.ones(400)
    a[:, 350] = 0
    with pytest.raises(lp.LinAlgError, match="singular") as failure:
        streamed.solve(a, b)
    assert failure.value.info == 351
    a[:, 350] = a[:, 3] + a[:, 333]
    with pytest.raises(lp.LinAlgError, match="singular"):
        streamed.inv(a)
    assert streamed.lstsq(a, b).rank == 399
    a[399, 398] = np.nan
    before = a.copy()
    with streamed.context, pytest.raises(ValueError, match="row 400, column 399"):
        lp.lu_factor(a, overwrite=True)
    np.testing.assert_array_equal(a, before)


def test_graded_rows_and_columns(streamed, dtype, rng):
    a, x = of_rank(rng, (400, 400), dtype), gaussian(rng, 400, dtype)
    rows, cols = (2.0 ** rng.integers(-40, 40, (2, 400))).astype(dtype)
    graded = in_either_layout(rng, rows[:, None] * a * cols)
    assert_close(streamed.solve(graded, rows * (a @ x)) * cols, x, dtype, 3000)
    assert_close(streamed.qr(a * cols, "r") / cols, streamed.qr(a, "r"), dtype, 300)


def test_pivot_growth_is_solved_by_qr(streamed, rng):
    a = np.eye(400) - np.tril(np.ones((400, 400)), -1)
    a[:, -1] = 1
    x = rng.standard_normal(400)
    assert_close(Capped(streamed.devices, 0.25).solve(a, a @ x), x, a.dtype, 3000)


def test_a_kernel_matrix(streamed, dtype, rng):
    points = np.sort(rng.random(500))
    a = np.exp(-((points[:, None] - points) ** 2) * 50).astype(dtype)
    check_qr(streamed, a)
    lu, _ = check_lu(streamed, a)
    assert norm(np.triu(lu)) < 3 * norm(a)


@gpu
@pytest.mark.parametrize(
    "shape", [(2600, 2600), (4500, 3300), (9000, 1200), (70_000, 300), (150_000, 70)]
)
def test_panels_of_every_height_beside_their_updates(dtype, shape):
    """The residuals are those of a few vectors, which the GPU finds in far less time."""
    torch = gpu_library("torch")
    a = torch.randn(shape, dtype=getattr(torch, dtype.name), device="cuda")
    x = torch.randn_like(a[:2].T)
    product, bound = a @ x, 300 * np.finfo(dtype).eps * (a @ x).norm()
    lu, pivots = lp.lu_factor(a)
    assert torch.equal(lp.lu_factor(a)[0], lu)
    n = len(pivots)
    rows = list(range(len(a)))
    for k, other in enumerate(pivots.tolist()):
        rows[k], rows[other] = rows[other], rows[k]
    y = lu[:n].triu() @ x
    found = lu.tril(-1) @ y
    found[:n] += y
    assert (found - product[rows]).norm() < 10 * bound
    # A zero column keeps CholeskyQR from taking a tall matrix.
    a[:, 40] = 0
    q, r = lp.qr(a)
    assert (q @ (r @ x) - a @ x).norm() < bound
    assert (q.mH @ (q @ x) - x).norm() < 300 * np.finfo(dtype).eps * x.norm()


@gpu
def test_fast_math_has_the_residual_of_standard(dtype):
    torch = gpu_library("torch")
    a = torch.randn(8300, 8300, dtype=getattr(torch, dtype.name), device="cuda")
    a.diagonal().add_(100)
    a = a[torch.randperm(len(a))]
    b = torch.randn_like(a[:, :2])
    plain = lp.solve(a, b)
    with lp.Context(math="fast"):
        fast = lp.solve(a, b)
    assert not torch.equal(fast, plain)
    assert (a @ fast - b).norm() < 3 * (a @ plain - b).norm()


def test_each_member_of_a_batch_streams(streamed, rng):
    a, b = gaussian(rng, (3, 400, 400), np.dtype("float64")), np.ones((400, 2))
    check_solution(streamed, a, b, Capped(streamed.devices, 0).solve(a, b))


def in_place(on, name, a, *arguments):
    """Calls a routine on a copy that it may overwrite, under the cap of the last call."""
    with on.context:
        return getattr(lp, name)(a.copy(order="K"), *arguments, overwrite=True)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_solve_in_place_names_a_bad_entry_before_it_writes(streamed, rng, order, bad):
    a, b = np.asarray(gaussian(rng, (400, 400), np.dtype("float64")), order=order), np.ones(400)
    streamed.solve(a, b)
    a[399, 398] = bad
    before = a.copy()
    for call in (lambda: lp.solve(a, b, overwrite=True), lambda: lp.det(a, overwrite=True)):
        with streamed.context, pytest.raises(ValueError, match="row 400, column 399"):
            call()
        np.testing.assert_array_equal(a, before)


@pytest.mark.parametrize("scaled", ["rows", "columns", "all", "one entry", "b"])
@pytest.mark.parametrize("sign", [-1, 1])
def test_solve_in_place_at_any_scale(streamed, dtype, rng, scaled, sign):
    a, x = of_rank(rng, (400, 400), dtype), gaussian(rng, 400, dtype)
    far = 2.0 ** (sign * (np.finfo(dtype).maxexp - 12))
    rows, cols = np.ones((2, 400), dtype)
    if scaled == "one entry":
        a[7, 9] = np.finfo(dtype).tiny
    rows[:: 1 if scaled == "all" else 3] = far if scaled in ("rows", "all") else 1
    cols[1::3] = far if scaled == "columns" else 1
    size = far if scaled == "b" else 1
    graded = in_either_layout(rng, rows[:, None] * a * cols)
    streamed.solve(a, x)
    found = in_place(streamed, "solve", graded, rows * (a @ x) * size)
    assert_close(found * cols / size, x, dtype, 3000)
    logarithm = np.linalg.slogdet(wide(a))[1] + np.log(abs(wide(rows * cols))).sum()
    assert_close(in_place(streamed, "slogdet", graded)[1], logarithm, dtype, 1000)


def test_a_matrix_that_is_nearly_singular_is_checked_twice_and_solved(streamed, dtype, rng):
    u, v = (np.linalg.qr(gaussian(rng, (400, 400), dtype))[0] for _ in range(2))
    values = np.ones(400, dtype)
    values[-20:] = 200 * np.finfo(dtype).eps
    a, b = in_either_layout(rng, u * values @ v), gaussian(rng, (400, 3), dtype)
    streamed.solve(u, b)
    once = streamed.context.stats.bytes_to_device
    check_solution(streamed, a, b, streamed.solve(a, b))
    assert streamed.context.stats.bytes_to_device > once + a.nbytes / 2


@pytest.mark.parametrize("name", ["solve", "lstsq"])
def test_a_few_right_hand_sides_go_through_the_factorisation(streamed, rng, name):
    """More of them take another pass over L or the reflectors."""
    a, b = gaussian(rng, (700, 700), np.dtype("float64")), rng.standard_normal((700, 33))
    on, moved = Capped(streamed.devices, 0.4), []
    for cols in (28, 33):
        found = getattr(on, name)(a, b[:, :cols])
        check_solution(on, a, b[:, :cols], found if name == "solve" else found.x)
        moved.append(on.context.stats.bytes_to_device)
    assert moved[0] < moved[1] - a.nbytes / 4
