"""The C interface beside SciPy's LAPACK, on arrays with padding and an unread triangle of NaN."""

import ctypes
import itertools

import numpy as np
import pytest
import scipy.linalg

import c_library
import lapilli as lp
from c_library import Caller, Padded, call, last_error
from checks import assert_close, tridiagonal, wide
from inputs import (
    adjoint,
    gaussian,
    hermitian,
    of_rank,
    positive_definite,
    real_dtype,
    with_nan_outside,
)

ORDERS = [0, 1, 7, 70]
SHAPES = [(0, 0), (0, 3), (3, 0), (1, 1), (9, 4), (4, 9), (70, 70), (110, 40), (40, 110)]


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(("cpu", False), id="cpu"),
        pytest.param(("cpu,cpu", False), id="cpu,cpu"),
        pytest.param(("cuda:0", False), id="cuda:0", marks=pytest.mark.gpu),
        pytest.param(("auto", True), id="device pointers", marks=pytest.mark.gpu),
    ],
)
def c(request):
    caller = Caller(*request.param)
    yield caller
    caller.close()


def lapack(name, dtype):
    return getattr(scipy.linalg.lapack, c_library.typed_name(name, dtype))


def assert_same(actual, expected, roundings=300):
    """NaN must be where it is expected."""
    np.testing.assert_array_equal(np.isnan(actual), np.isnan(expected))
    size = roundings * max(*actual.shape, 1)
    assert_close(np.nan_to_num(actual), np.nan_to_num(expected), actual.dtype, size)


def assert_orthonormal(q):
    assert_same(adjoint(q) @ q, np.eye(q.shape[1]), 30)


@pytest.mark.parametrize("uplo", "LUlu")
def test_the_cholesky_routines(c, dtype, rng, uplo):
    upper = uplo in "Uu"
    for n in ORDERS:
        a, b = positive_definite(rng, (n, n), dtype), gaussian(rng, (n, 3), dtype)
        factor = with_nan_outside(np.linalg.cholesky(wide(a), upper=upper), upper)
        x = np.linalg.solve(wide(a), b)
        given, rhs = Padded(with_nan_outside(a, upper)), Padded(b)
        assert c("potrf", dtype, uplo, n, given) == 0
        assert c("potrs", dtype, uplo, n, 3, given, rhs) == 0
        assert_same(given.entries, factor)
        assert_same(rhs.entries, x)
        assert c("potri", dtype, uplo, n, given) == 0
        assert_same(given.entries, with_nan_outside(np.linalg.inv(wide(a)), upper))
        given, rhs = Padded(with_nan_outside(a, upper)), Padded(b)
        assert c("posv", dtype, uplo, n, 3, given, rhs) == 0
        assert_same(given.entries, factor)
        assert_same(rhs.entries, x)


def test_getrf_of_any_shape(c, dtype, rng):
    for m, n in SHAPES:
        a = gaussian(rng, (m, n), dtype)
        lu, pivots, k = Padded(a), np.zeros(min(m, n), np.int64), min(m, n)
        assert c("getrf", dtype, m, n, lu, pivots) == 0
        for row, other in enumerate(pivots - 1):
            a[[row, other]] = a[[other, row]]
        assert_same(
            (np.tril(lu.entries[:, :k], -1) + np.eye(m, k, dtype=dtype)) @ np.triu(lu.entries[:k]),
            a,
        )


def test_the_routines_that_use_lu(c, dtype, rng):
    for n in ORDERS:
        a, b = of_rank(rng, (n, n), dtype), gaussian(rng, (n, 2), dtype)
        lu, pivots, x = Padded(a), np.zeros(n, np.int64), Padded(b)
        assert c("gesv", dtype, n, 2, lu, pivots, x) == 0
        assert_same(a @ x.entries, b)
        for trans, form in {"N": a, "T": a.T, "C": adjoint(a)}.items():
            x = Padded(b)
            assert c("getrs", dtype, trans, n, 2, lu, pivots, x) == 0
            assert_same(form @ x.entries, b)
        assert c("getri", dtype, n, lu, pivots) == 0
        assert_same(lu.entries @ a, np.eye(n))


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("extreme", [False, True])
def test_gels_leaves_what_lapack_does(c, dtype, rng, transposed, extreme):
    trans = "N" if not transposed else "T" if dtype.kind == "f" else "C"
    scale = 2.0 ** (np.finfo(dtype).maxexp - 12) if extreme else 1
    for m, n in SHAPES[3:]:
        a, b = of_rank(rng, (m, n), dtype), gaussian(rng, (max(m, n), 2), dtype)
        factors, x, _ = lapack("gels", dtype)(a, b, trans=trans)
        b[n if transposed else m :] = np.nan
        given, rhs = Padded(a * scale), Padded(b * scale)
        assert c("gels", dtype, trans, m, n, 2, given, rhs) == 0
        solved = m if transposed else n
        assert_same(rhs.entries[:solved], x[:solved])
        residuals = (np.linalg.norm(rest[solved:], axis=0) for rest in (rhs.entries / scale, x))
        assert_same(*residuals)
        triangle = np.triu if m >= n else np.tril
        assert_same(triangle(given.entries) / scale, triangle(factors))


@pytest.mark.parametrize("extreme", [0, 1, -1])
def test_gelsd_leaves_what_lapack_does(c, dtype, rng, extreme):
    real = real_dtype(dtype).type
    scale = 2.0 ** (extreme * (np.finfo(dtype).maxexp - 30))
    for (m, n), halved in itertools.product(SHAPES[3:], [False, True]):
        k = min(m, n)
        a = of_rank(rng, (m, n), dtype, k // 2 if halved else k)
        b = gaussian(rng, (max(m, n), 2), dtype)
        b[m:] = np.nan
        x, squares, expected_rank, values = np.linalg.lstsq(a, b[:m], 1e-3)
        given, rhs, s, rank = (
            Padded(a * scale),
            Padded(b * scale),
            np.zeros(k, real),
            ctypes.c_int64(),
        )
        rcond = real(1e-3) if real is np.float32 else 1e-3
        assert c("gelsd", dtype, m, n, 2, given, rhs, s, rcond, ctypes.byref(rank)) == 0
        assert rank.value == expected_rank
        assert_same(rhs.entries[:n], x)
        assert_same(s / scale, values)
        if squares.size:
            assert_same(np.linalg.norm(rhs.entries[n:] / scale, axis=0), np.sqrt(squares))
        np.testing.assert_array_equal(given.entries, a * scale)


def test_gelsd_leaves_b_alone_if_it_fails(c):
    b, s, rank = Padded(np.full((2, 1), 1e200)), np.zeros(2), ctypes.byref(ctypes.c_int64())
    for a in (1e-200 * np.eye(2), np.full((2, 2), np.nan)):
        assert c("gelsd", float, 2, 2, 1, Padded(a), b, s, -1.0, rank) == c_library.NON_FINITE
        np.testing.assert_array_equal(b.entries, 1e200)
    assert c("gelsd", float, 2, 2, 1, Padded(np.eye(2)), b, s, np.nan, rank) == -9
    assert c("gelsd", float, 2, 2, 1, Padded(np.eye(2)), b, s, -1.0, None) == -10


def test_geqrf_and_ungqr(c, dtype, rng):
    for m, n in SHAPES:
        a, k = gaussian(rng, (m, n), dtype), min(m, n)
        packed, tau = Padded(a), np.zeros(k, dtype)
        assert c("geqrf", dtype, m, n, packed, tau) == 0
        for cols in (k, m):
            q = Padded(np.full((m, cols), np.nan, dtype))
            q.entries[:, :k] = np.where(np.tri(m, k, -1), packed.entries[:, :k], np.nan)
            assert c("ungqr", dtype, m, cols, k, q, tau) == 0
            assert_orthonormal(q.entries)
            assert_same(q.entries[:, :k] @ np.triu(packed.entries[:k]), a)


@pytest.mark.parametrize("uplo", "LU")
def test_the_hermitian_routines(c, dtype, rng, uplo):
    for n in ORDERS:
        a = hermitian(rng, (n, n), dtype)
        half, values = with_nan_outside(a, uplo == "U"), np.linalg.eigvalsh(wide(a))
        w, e = (np.zeros(size, real_dtype(dtype)) for size in (n, max(n - 1, 0)))
        given = Padded(half)
        assert c("heevd", dtype, "N", uplo, n, given, w) == 0
        assert_same(w, values)
        np.testing.assert_array_equal(given.entries, half)
        assert c("hetrd", dtype, uplo, n, given, w, e, np.zeros(len(e), dtype)) == 0
        assert_same(np.linalg.eigvalsh(tridiagonal(w, e)), values)
        np.testing.assert_array_equal(np.isnan(given.entries), np.isnan(half))
        np.testing.assert_array_equal(given.entries.diagonal(1 if uplo == "U" else -1), e)
        given = Padded(half)
        assert c("heevd", dtype, "V", uplo, n, given, w) == 0
        assert_same(given.entries * w @ adjoint(given.entries), a)


def selections(values, dtype):
    """Each range's letter and bounds, and the indices that it selects."""
    n, real = len(values), real_dtype(dtype).type
    lo, hi = n // 3, n // 2 + 1
    ends = np.r_[values[:1] - 1, (values[1:] + values[:-1]) / 2, values[-1:] + 1]
    yield "A", (real(0), real(0), 0, 0), slice(n)
    yield "I", (real(0), real(0), lo + 1, min(hi, n)), slice(lo, hi)
    if n > 0:
        yield "V", (real(ends[lo]), real(ends[hi]), 0, 0), slice(lo, hi)


@pytest.mark.parametrize("uplo", "LU")
@pytest.mark.parametrize("itype", [None, 1, 2, 3])
def test_hermitian_ranges_and_pencils(c, dtype, rng, uplo, itype):
    for n in ORDERS:
        a, b = hermitian(rng, (n, n), dtype), positive_definite(rng, (n, n), dtype)
        half_a, half_b = (with_nan_outside(x, uplo == "U") for x in (a, b))
        general = {None: a, 1: np.linalg.solve(wide(b), a), 2: wide(a) @ b, 3: wide(b) @ a}[itype]
        values = np.sort(np.linalg.eigvals(wide(general)).real)
        w, m = np.zeros(n, real_dtype(dtype)), ctypes.c_int64(-1)
        for (which, bounds, chosen), jobz in itertools.product(selections(values, dtype), "NV"):
            k, given, z = len(values[chosen]), Padded(half_a), Padded(np.zeros_like(a))
            matrices = [given, Padded(half_b)] if itype else [given]
            arguments = jobz, which, uplo, n, *matrices, *bounds, ctypes.byref(m), w, z
            status = (
                c("hegvx", dtype, itype, *arguments) if itype else c("heevx", dtype, *arguments)
            )
            assert (status, m.value) == (0, k), last_error()
            assert_same(w[:k], values[chosen])
            np.testing.assert_array_equal(given.entries, half_a)
            if jobz == "V":
                assert_same(z.entries[:, :k] * w[:k], general @ z.entries[:, :k])
                assert not z.entries[:, k:].any()
        if itype:
            v, factor = Padded(half_a), Padded(half_b)
            assert c("hegvd", dtype, itype, "V", uplo, n, v, factor, w) == 0
            assert_same(v.entries * w, general @ v.entries)
            metric = np.linalg.inv(b) if itype == 3 else b
            assert_same(adjoint(v.entries) @ metric @ v.entries, np.eye(n))
            expected = np.linalg.cholesky(b, upper=uplo == "U")
            assert_same(factor.entries, with_nan_outside(expected, uplo == "U"))


def test_an_indefinite_b_gives_lapacks_info(c):
    a, b = Padded(np.eye(3)), Padded(np.diag([1.0, -1, 1]))
    assert c("hegvd", float, 1, "V", "L", 3, a, b, np.zeros(3)) == 3 + 2
    np.testing.assert_array_equal(a.entries, np.eye(3))


def test_trtrs(c, dtype, rng):
    for n, uplo, trans, diag in itertools.product(ORDERS[1:], "LU", "NTC", "NU"):
        a = with_nan_outside(
            (gaussian(rng, (n, n), dtype) / n + 3 * np.eye(n)).astype(dtype), uplo == "U"
        )
        b = gaussian(rng, (n, 3), dtype)
        x = Padded(b)
        assert c("trtrs", dtype, uplo, trans, diag, n, 3, Padded(a), x) == 0
        assert_same(
            x.entries, lapack("trtrs", dtype)(a, b, uplo == "L", "NTC".index(trans), diag == "U")[0]
        )
    assert (
        c("trtrs", float, "L", "N", "N", 2, 1, Padded(np.diag([1.0, 0])), Padded(np.ones((2, 1))))
        == 2
    )


@pytest.mark.parametrize(("left", "right"), ["NN", "NV", "VN", "VV"])
def test_geev(c, dtype, rng, left, right):
    # Balancing harms the right vectors of the first, and the left ones of its transpose.
    graded = (gaussian(rng, (20, 20), dtype) * np.logspace(-8, 8, 20)[:, None] / 1e8).astype(dtype)
    rank_one = np.ones((18, 18), dtype)
    # The rounding errors in this one's eigenvalues underflow.
    tiny = rank_one * np.finfo(dtype).tiny * 2**10
    for a in (graded, graded.T, rank_one, tiny, *(gaussian(rng, (n, n), dtype) for n in ORDERS)):
        n = len(a)
        parts = [np.zeros(n, dtype) for _ in range(2 if dtype.kind == "f" else 1)]
        vl, vr = (Padded(np.zeros((n, n * (job == "V")), dtype)) for job in (left, right))
        assert c("geev", dtype, left, right, n, Padded(a), *parts, vl, vr) == 0
        w = parts[0] + 1j * parts[-1] * (dtype.kind == "f")
        assert_close(np.sum(wide(w) ** 2), np.trace(wide(a) @ a), dtype, 3000 * n)
        for vectors, form, values in ((vl, adjoint(a), w.conj()), (vr, a, w)):
            v = vectors.entries.astype(w.dtype)
            for j in np.flatnonzero(w.imag > 0) if dtype.kind == "f" and v.size else ():
                v[:, j] += 1j * v[:, j + 1]
                v[:, j + 1] = v[:, j].conj()
            assert_same(v * values[: v.shape[1]], form @ v)
            assert_same(np.linalg.norm(v, axis=0), np.ones(v.shape[1]))
            if (a is rank_one or a is tiny) and v.size:
                assert np.linalg.cond(v) < 1000


def test_gesvd_with_every_pair_of_jobs(c, dtype, rng):
    jobs = [pair for pair in itertools.product("ASON", repeat=2) if pair != ("O", "O")]
    for (m, n), (jobu, jobvt) in itertools.product([(0, 3), (9, 4), (4, 9), (33, 33)], jobs):
        a, k = gaussian(rng, (m, n), dtype), min(m, n)
        given, s = Padded(a), np.zeros(k, real_dtype(dtype))
        u = Padded(np.zeros((m, {"A": m, "S": k}.get(jobu, 0)), dtype))
        vt = Padded(np.zeros(({"A": n, "S": k}.get(jobvt, 0), n), dtype))
        assert c("gesvd", dtype, jobu, jobvt, m, n, given, s, u, vt) == 0
        assert_same(s, np.linalg.svdvals(wide(a)))
        left = given.entries[:, :k] if jobu == "O" else u.entries
        right = adjoint(given.entries[:k] if jobvt == "O" else vt.entries)
        for vectors, form in ((left, adjoint(a)), (right, a)):
            if vectors.size and k:
                assert_orthonormal(vectors)
                assert_same(np.linalg.norm(form @ vectors[:, :k], axis=0), s)
        if "N" not in (jobu, jobvt):
            assert_same(left[:, :k] * s @ adjoint(right[:, :k]), a)


@pytest.mark.parametrize("uplo", "LU")
def test_a_failed_potrf_leaves_the_leading_factor(c, dtype, rng, uplo):
    n = 1100 if c.is_gpu else 700
    if c.is_gpu and dtype == np.float32 and uplo == "L":
        n = 4500
    factor = np.tril(gaussian(rng, (n, n), dtype), -1) / 128 + 2 * np.eye(n, dtype=dtype)
    positive = factor @ adjoint(factor)
    for row in (0, 5, n // 2, n - 70, n - 1):
        given = Padded(positive)
        given.entries[row, row] = -1
        assert c("potrf", dtype, uplo, n, given) == row + 1
        found = np.tril(given.entries if uplo == "L" else adjoint(given.entries))
        assert_same(found[: row + 1, :row], factor[: row + 1, :row])


def test_numerical_failures_give_lapacks_info(c, dtype):
    indefinite, singular = np.diag([1, 2, -3, 4]), np.diag([1, 2, 0, 4])
    b, pivots = Padded(np.ones((4, 1), dtype)), np.zeros(4, np.int64)
    assert c("potrf", dtype, "L", 4, Padded(indefinite, dtype)) == 3
    assert "leading minor of order 3" in last_error()
    assert c("posv", dtype, "U", 4, 1, Padded(indefinite, dtype), b) == 3
    assert c("potri", dtype, "L", 4, Padded(singular, dtype)) == 3
    lu = Padded(singular[::-1], dtype)
    assert c("gesv", dtype, 4, 1, lu, pivots, b) == 3
    assert "singular" in last_error()
    np.testing.assert_array_equal(pivots, [4, 3, 3, 4])
    np.testing.assert_array_equal(b.entries, 1)
    assert c("getri", dtype, 4, lu, pivots) == 3
    np.testing.assert_array_equal(np.abs(lu.entries.diagonal()), [1, 2, 0, 4])
    assert c("gels", dtype, "N", 4, 4, 1, Padded(singular, dtype), b) == 3


def legal_calls(a):
    """For each routine, arguments with `a` as its 3 x 3 matrix."""
    m, b, v = lambda: Padded(a), lambda: Padded(np.ones((3, 3))), lambda: np.ones(3)
    pivots = np.arange(1, 4)
    return {
        "potrf": ["L", 3, m()],
        "potrs": ["L", 3, 3, m(), b()],
        "posv": ["L", 3, 3, m(), b()],
        "potri": ["L", 3, m()],
        "getrf": [3, 3, m(), pivots.copy()],
        "getrs": ["N", 3, 3, m(), pivots, b()],
        "gesv": [3, 3, m(), pivots.copy(), b()],
        "getri": [3, m(), pivots],
        "gels": ["N", 3, 3, 3, m(), b()],
        "geqrf": [3, 3, m(), v()],
        "ungqr": [3, 3, 3, m(), v()],
        "hetrd": ["L", 3, m(), v(), v(), v()],
        "heevd": ["V", "L", 3, m(), v()],
        "hegvd": [1, "V", "L", 3, m(), Padded(np.eye(3)), v()],
        "trtrs": ["L", "N", "N", 3, 3, m(), b()],
        "geev": ["V", "V", 3, m(), v(), v(), b(), b()],
        "gesvd": ["A", "A", 3, 3, m(), v(), b(), b()],
    }


@pytest.mark.parametrize("name", legal_calls(np.eye(3)))
def test_nan_has_a_code_and_a_message(c, name):
    a = np.eye(3)
    a[2, 1] = np.nan
    assert c(name, float, *legal_calls(a)[name]) == c_library.NON_FINITE
    assert "row 3, column 2" in last_error()
    assert c(name, float, *legal_calls(np.eye(3))[name]) == 0


@pytest.mark.parametrize("name", legal_calls(np.eye(3)))
def test_an_illegal_argument_returns_minus_its_position(name):
    legal, spoilt = [], []
    for x in legal_calls(np.eye(3))[name]:
        legal += [x.memory, 6] if isinstance(x, Padded) else [x]
        spoilt += [None, 2] if isinstance(x, Padded) else [{str: "X", int: -1}.get(type(x))]
    for at, bad in enumerate(spoilt):
        arguments = [*legal[:at], bad, *legal[at + 1 :]]
        assert call(c_library.typed_name(name, np.dtype(float)), None, *arguments) == -at - 1
        assert last_error().startswith(f"argument {at + 1} (")


def test_other_arguments_that_make_no_sense():
    a, b = np.eye(3), np.ones(3)
    assert call("dgetrs", None, "N", 3, 1, a, 3, np.array([1, 2, 4]), b, 3) == -6
    assert call("dgetri", None, 3, a, 3, np.array([0, 1, 2])) == -4
    assert call("dorgqr", None, 2, 3, 1, a, 3, b) == -2
    assert call("dorgqr", None, 3, 2, 3, a, 3, b) == -3
    assert call("dgesvd", None, "O", "O", 3, 3, a, 3, b, None, 1, None, 1) == -2
    assert call("zgels", None, "T", 1, 1, 1, a, 1, b, 1) == -1
    assert call("dposv", None, "L", 3, 3, a, 3, a, 3) == c_library.INVALID
    assert "shares memory" in last_error()
    assert call("dpotrf", None, "L", 2**40, a, 2**40) == c_library.INVALID
    np.testing.assert_array_equal(a, np.eye(3))


def test_contexts():
    library = c_library.library()
    library.lapilli_version.restype = ctypes.c_char_p
    assert library.lapilli_version().decode() == lp.__version__
    context = ctypes.c_void_p(1)
    for devices, status in ((b"cuda:99", c_library.DEVICE), (b"gpu", c_library.INVALID)):
        assert call("context_create", ctypes.byref(context), devices, None, None) == status
        assert devices.decode() in last_error()
        assert context.value is None
    assert call("context_create", None, None, None, None) == -1

    c = Caller("cpu", memory=b"300kB")
    a = Padded(4 * np.eye(400))
    assert c("getrf", float, 400, 400, a, np.zeros(400, np.int64)) == c_library.MEMORY
    assert c("potrf", float, "L", 400, a) == 0
    np.testing.assert_array_equal(a.entries, 2 * np.eye(400))
    peak, sent = np.zeros(1, np.int64), np.zeros(1, np.int64)
    assert call("context_stats", c.context, peak, sent, None) == 0
    assert 0 < peak <= 300e3 < sent
    c.close()


@pytest.mark.gpu
def test_a_call_follows_the_stream_of_its_context():
    c = Caller("auto", on_card=True)
    torch, stream = c.torch, c.torch.cuda.Stream()
    a = torch.eye(3, dtype=torch.float64, device="cuda")
    pivots, b = torch.zeros(3, dtype=torch.int64, device="cuda"), a[0] * 2
    torch.cuda.synchronize()
    assert call("context_set_stream", c.context, ctypes.c_void_p(stream.cuda_stream)) == 0
    with torch.cuda.stream(stream):
        torch.cuda._sleep(10**8)
        pivots += 3
    at = [ctypes.c_void_p(x.data_ptr()) for x in (a, pivots, b)]
    assert call("dgetrs", c.context, "N", 3, 1, at[0], 3, at[1], at[2], 3) == 0
    assert b.tolist() == [0, 2, 0]
    c.close()
