"""The programs that test_drop_in.py runs. Only the last knows of Lapilli."""

import itertools
import os
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import scipy.linalg

from checks import assert_close, tridiagonal
from inputs import adjoint, gaussian, of_rank, with_nan_outside

N = 150
rng = np.random.default_rng(1)


def positive(dtype=float):
    g = gaussian(rng, (N, N), np.dtype(dtype))
    return g @ adjoint(g) / N + np.eye(N, dtype=dtype)


def lapack(name, a):
    real = {"hetrd": "sytrd", "heev": "syev", "heevd": "syevd"}
    return scipy.linalg.get_lapack_funcs(real.get(name, name) if a.dtype.kind == "f" else name, [a])


def show(*results):
    print([zlib.crc32(np.asarray(x).tobytes()) for x in results])


def check(actual, expected):
    np.testing.assert_array_equal(np.isnan(actual), np.isnan(expected))
    assert_close(np.nan_to_num(actual), np.nan_to_num(expected), actual.dtype, 30 * N)
    show(actual)


def everything():
    for dtype in map(np.dtype, "fdFD"):
        a, g, b = positive(dtype), of_rank(rng, (N, N), dtype), gaussian(rng, (N, 2), dtype)
        for lower in (True, False):
            half = with_nan_outside(a, not lower)
            factor, _ = lapack("potrf", a)(half, lower=lower, clean=False)
            triangle = np.tril(factor) if lower else adjoint(np.triu(factor))
            check(triangle @ adjoint(triangle), a)
            check(a @ lapack("potrs", a)(factor, b, lower=lower)[0], b)
            check(a @ lapack("posv", a)(half, b, lower=lower)[1], b)
            inverse = lapack("potri", a)(factor, lower=lower)[0]
            whole = np.where(np.isnan(inverse), adjoint(inverse), inverse)
            check(inverse, with_nan_outside(whole, not lower))
            check(whole @ a, np.eye(N))
            packed, d, e, _, _ = lapack("hetrd", a)(half, lower=lower)
            np.testing.assert_array_equal(np.isnan(packed), np.isnan(half))
            check(np.linalg.norm(tridiagonal(d, e)), np.linalg.norm(a))
            for name in ("heev", "heevd"):
                w, v, _ = lapack(name, a)(half, lower=lower)
                check(v * w @ adjoint(v), a)
            some = [{}, {"subset_by_index": (3, 9)}, {"subset_by_value": (1.5, 2)}]
            for driver, subset in [*itertools.product(["evr", "evx"], some)]:
                w, v = scipy.linalg.eigh(
                    half, lower=lower, driver=driver, check_finite=False, **subset
                )
                assert len(w) == (7 if subset is some[1] else N) or 1.5 < w[0] < w[-1] <= 2
                check(a @ v, v * w)
            for driver, subset in [("gv", {}), ("gvd", {}), *(("gvx", x) for x in some)]:
                w, v = scipy.linalg.eigh(
                    a @ a, half, lower=lower, driver=driver, check_finite=False, **subset
                )
                check(a @ v, v * w)
        lu, pivots = scipy.linalg.lu_factor(g)
        check(g @ scipy.linalg.lu_solve((lu, pivots), b), b)
        check(g @ lapack("gesv", g)(g, b)[2], b)
        for part in (g[:, :90], g[:90]):
            u, s, vh, _ = lapack("gesdd", g)(part, full_matrices=len(part) < N)
            check(u * s @ vh[:90], part)

    a = positive()
    w, v = np.linalg.eigh(a)
    check(v * w @ v.T, a)
    check(np.linalg.svdvals(a), w[::-1])
    check(np.linalg.inv(a) @ a, np.eye(N))
    check(np.linalg.cholesky(a).diagonal()[:1] ** 2, a[0, :1])


def rectangular():
    for dtype, shape in itertools.product(map(np.dtype, "fdFD"), [(N, 40), (40, N)]):
        a, b = of_rank(rng, shape, dtype), gaussian(rng, (N, 2), dtype)
        m, n = shape
        for q, r in (np.linalg.qr(a), scipy.linalg.qr(a), scipy.linalg.qr(a, mode="economic")):
            check(q @ r, a)
            check(adjoint(q) @ q, np.eye(q.shape[1]))
        for driver, full in itertools.product(["gesvd", "gesdd"], [False, True]):
            u, s, vh = scipy.linalg.svd(a, full_matrices=full, lapack_driver=driver)
            check(u[:, :40] * s @ vh[:40], a)
        check(lapack("gesvd", a)(a, compute_uv=False)[1], np.linspace(2, 0.5, 40))

        for trans, form in [("N", a), ("T" if dtype.kind == "f" else "C", adjoint(a))]:
            rows, cols = form.shape
            x = lapack("gels", a)(a, b, trans=trans)[1]
            check(x[:cols], np.linalg.pinv(form) @ b[:rows])
            if rows > cols:
                check(np.linalg.norm(x[cols:], axis=0), np.linalg.norm(form @ x[:cols] - b, axis=0))
        for rank in (40, 25):
            a = of_rank(rng, shape, dtype, rank)
            for lstsq in (np.linalg.lstsq, scipy.linalg.lstsq):
                x, squares, found, s = lstsq(a, b[:m], 1e-3)
                assert found == rank
                check(x, np.linalg.pinv(a, 1e-3) @ b[:m])
                check(s, np.pad(np.linspace(2, 0.5, rank), (0, 40 - rank)))
                if rank == n:
                    check(squares, np.linalg.norm(a @ x - b, axis=0) ** 2)


def square():
    """SciPy's own drivers, and every option of the routines that they call."""
    for dtype in map(np.dtype, "fdFD"):
        g, b = of_rank(rng, (N, N), dtype), gaussian(rng, (N, 3), dtype)
        check(g @ scipy.linalg.solve(g, b), b)
        check(g @ scipy.linalg.inv(g), np.eye(N))
        factors, pair = scipy.linalg.lu_factor(g), np.eye(N, dtype=dtype) + g / 8
        for trans, form in enumerate([np.asarray, np.transpose, adjoint]):
            check(form(g) @ scipy.linalg.lu_solve(factors, b, trans), b)
            for lower, unit in itertools.product([False, True], repeat=2):
                half = with_nan_outside(pair, not lower)
                triangle = np.nan_to_num(half)
                if unit:
                    np.fill_diagonal(half, np.nan)
                    np.fill_diagonal(triangle, 1)
                x, info = lapack("trtrs", g)(half, b, lower, trans, unit)
                assert info == 0
                check(form(triangle) @ x, b)


def substitutions():
    """Only the second of each pair has enough right-hand sides for its order."""
    for n, counts in [(1100, (800, 1000)), (4100, (32, 128))]:
        a, pivots = np.eye(n, order="F"), np.arange(n)
        for count in counts:
            check(scipy.linalg.lu_solve((2 * a, pivots), a[:, :count]), a[:, :count] / 2)
    for count in (400, 600):
        check(scipy.linalg.solve_triangular(2 * a, a[:, :count]), a[:, :count] / 2)


def special_cases():
    a, b = np.eye(N, 3), np.ones((N, 1))
    _, x, info = lapack("gels", a)(0 * a, b)
    assert info == 0
    assert not x.any()
    assert lapack("gels", a)(a * [1, 0, 1], b)[2] == 2
    x, _, rank, s = np.linalg.lstsq(0 * a, b)
    assert rank == 0
    assert not x.any()
    assert not s.any()
    # Any rcond outside (0, 1) stands for the unit roundoff.
    ranks = [np.linalg.lstsq(a * [1, 1e-10, 1e-20], b, rcond)[2] for rcond in (-1, 0, 1, 1e-5)]
    assert ranks == [2, 2, 2, 1]


def tall():
    """Only the last matrix has both enough work, and enough of it for each byte."""
    for shape in [(2000, 100), (3_000_000, 4), (40_000, 150)]:
        a = gaussian(rng, shape, float)
        check(np.linalg.lstsq(a, a[:, 0])[0], np.eye(shape[1])[0])
        r = np.linalg.qr(a).R
        check(np.linalg.svdvals(a), np.linalg.svdvals(r))


def bad_input():
    ones, in_order = np.ones((N, 1)), np.arange(N)
    for bad in (np.nan, np.inf, 1e308):
        a = positive()
        a[100, 90] = a[90, 100] = bad
        show(*lapack("potrf", a)(a), *lapack("getrf", a)(a))
        show(*lapack("gesv", a)(a, ones), *lapack("posv", a)(a, ones))
        if bad == 1e308:
            np.testing.assert_allclose(np.linalg.eigvalsh(a)[[0, -1]], [-bad, bad])
            continue
        show(*lapack("potrs", a)(a, ones), *lapack("trtrs", a)(a, ones))
        show(*lapack("getrs", a)(a, in_order, ones), *lapack("getri", a)(a, in_order))
        for name in ("potri", "hetrd", "heevd", "heev"):
            show(*lapack(name, a)(a))
        spoilt = np.full((N, 40), bad)
        show(*lapack("geqrf", a)(spoilt)[:2], *lapack("gels", a)(spoilt, ones))
        show(lapack("orgqr", a)(spoilt, np.ones(40))[0])
    a[100, 90] = np.nan
    print(lapack("gesdd", a)(a)[-1])

    # These are finite, but their results are not.
    growing = np.eye(N, dtype=np.float32) - np.tri(N, k=-1, dtype=np.float32)
    growing[:, -1] = 1
    show(*lapack("getrf", growing)(growing))
    tiny = 1e-200 * np.eye(N)
    show(*lapack("potrs", tiny)(tiny, ones), *lapack("potri", tiny)(tiny))
    show(*lapack("gesv", tiny)(tiny, 1e200 * ones))
    show(*lapack("getrs", tiny)(tiny, in_order, 1e200 * ones))
    show(*lapack("trtrs", tiny)(tiny, 1e200 * ones), *lapack("getri", tiny)(tiny / 1e110, in_order))
    triangle, x, info = lapack("gels", tiny)(tiny[::-1], 1e200 * ones)
    print(np.abs(triangle.diagonal()), np.isfinite(x).all(), info)

    singular = np.diag(np.arange(N) != 77).astype(float)
    show(*lapack("potrs", a)(singular, ones), *lapack("potri", a)(singular))
    show(*lapack("getrs", a)(singular, in_order, ones), *lapack("getri", a)(singular, in_order))
    show(*lapack("trtrs", a)(singular, ones))
    show(*(x for name in ("sygv", "sygvd") for x in lapack(name, a)(np.eye(N), singular)[2:]))
    show(*lapack("gesv", a)(singular, ones)[1:], *lapack("posv", a)(singular, ones)[1:])


def indefinite():
    for dtype in "fd":
        a = positive(dtype)
        a[100, 100] = -1
        u, info = lapack("potrf", a)(a)
        assert info == 101
        check(u[:100, :100].T @ u[:100, :101], a[:100, :101])


def on_a_full_card():
    import torch

    a, hoard = np.diag(np.arange(1500.0)), []
    for size in (2**30, 2**25, 2**21):
        try:
            while True:
                hoard.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
        except torch.OutOfMemoryError:
            pass
    check(np.linalg.eigh(a)[0], a.diagonal())
    hoard.clear()
    torch.cuda.empty_cache()
    check(np.linalg.eigh(a)[0], a.diagonal())


def small():
    np.linalg.eigh(positive()[:32, :32])
    scipy.linalg.cho_factor(positive()[:32, :32])
    scipy.linalg.lapack.dsyevd_lwork(8192)
    print(Path("/proc/self/maps").read_text())


def query_and_fork():
    scipy.linalg.lapack.dsyevd_lwork(N)
    child = os.fork()
    check(np.linalg.eigvalsh(np.diag(np.arange(1.0 * N))), np.arange(1.0 * N))
    assert child == 0 or os.wait()[1] == 0


def threads():
    def factor(a):
        l = np.linalg.cholesky(a)
        check(l @ l.T, a)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(factor, [positive() for _ in range(40)]))
    if os.fork() == 0:
        factor(positive())
        # Unlike os._exit, this runs every library's exit handlers.
        sys.exit()
    assert os.wait()[1] == 0


def through_lapilli():
    import lapilli as lp

    a = positive()
    for routine in (lp.cholesky, lp.eigh, lp.svd, lp.qr, lp.inv, lp.hetrd):
        routine(np.kron(np.eye(4), a))
    np.linalg.cholesky(a)


if __name__ == "__main__":
    for program in sys.argv[1:]:
        globals()[program]()
