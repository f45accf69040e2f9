"""Accuracy by LAPACK's test ratios. Each check runs a routine, judges it and returns its result."""

import numpy as np
import scipy.linalg

from inputs import adjoint, real_dtype, with_nan_outside

THRESHOLD = 30
# The ratios divide by the order, so from here up a result is also held to its peers' scores.
PEER_ORDER = 256
PEER_FACTOR = 10


def wide(a):
    return np.asarray(a, np.result_type(a, np.float64))


def norm(a):
    return np.abs(wide(a)).sum(axis=-2).max(axis=-1, initial=0)


def assert_close(actual, expected, dtype, roundings):
    """Equal but for so many rounding errors of the largest entry."""
    assert np.shape(actual) == np.shape(expected)
    tolerance = roundings * float(np.finfo(dtype).eps) * float(np.abs(expected).max(initial=0))
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, equal_nan=False)


def _relative(residual, scale):
    return np.max(norm(residual) / np.where(scale > 0, scale, 1), initial=0)


def _skew(q):
    return _relative(adjoint(wide(q)) @ wide(q) - np.eye(q.shape[-1]), 1)


def _vendor_result(vendor, a):
    import torch

    def put(array):
        return torch.from_numpy(array.copy()).cuda()

    results = vendor(torch.linalg, put, put(a))
    results = results if isinstance(results, tuple) else (results,)
    return [result.resolve_conj().cpu().numpy() for result in results]


def _judge(on, a, errors_of, result, lapack, vendor):
    """`errors_of(*result)` gives relative errors. The peers are called only where they count."""

    def ratios(values):
        values = values if isinstance(values, tuple | list) else (values,)
        return np.array(errors_of(*values)) / (order * float(np.finfo(a.dtype).eps))

    order = max(*a.shape[-2:], 1)
    ours = ratios(result)
    assert (ours < THRESHOLD).all(), f"ratios {ours} for {a.dtype} {a.shape}, strides {a.strides}"
    # A peer that happens to be exact is taken to have made one rounding error.
    if lapack and order >= PEER_ORDER and a.ndim == 2 and (ours > PEER_FACTOR / order).any():
        peers = np.maximum(ratios(lapack()), 1 / order)
        if on.is_gpu and vendor and (ours > PEER_FACTOR * peers).any():
            peers = np.maximum(peers, ratios(_vendor_result(vendor, a)))
        assert (ours <= PEER_FACTOR * peers).all(), f"ratios {ours} beside {peers} for {a.shape}"
    return result


def check_cholesky(on, a, upper=False):
    factor = on.cholesky(with_nan_outside(a, upper) if upper else a, upper=upper)
    assert (factor.shape, factor.dtype) == (a.shape, a.dtype)
    lower = adjoint(factor) if upper else factor
    assert not np.triu(lower, 1).any()
    _judge(
        on,
        a,
        lambda l: [_relative(wide(l) @ adjoint(wide(l)) - a, norm(a))],
        lower,
        lambda: scipy.linalg.cholesky(a, lower=True),
        lambda linalg, put, tensor: linalg.cholesky(tensor),
    )
    return factor


def check_solution(on, a, b, x):
    """For a matrix `b`."""
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    assert (x.shape, x.dtype) == ((*batch, *b.shape[-2:]), a.dtype)
    return _judge(
        on,
        a,
        lambda x: [_relative(wide(a) @ wide(x) - b, norm(a) * norm(x))],
        x,
        lambda: scipy.linalg.lu_solve(scipy.linalg.lu_factor(a), b),
        lambda linalg, put, tensor: linalg.solve(tensor, put(b)),
    )


def check_inverse(on, a, inverse):
    """LAPACK promises a small residual on one side only, and either will do."""
    assert (inverse.shape, inverse.dtype) == (a.shape, a.dtype)

    def errors_of(x):
        products = (wide(a) @ wide(x), wide(x) @ wide(a))
        return [min(_relative(p - np.eye(a.shape[-1]), norm(a) * norm(x)) for p in products)]

    def lapack():
        getrf, getri = scipy.linalg.get_lapack_funcs(("getrf", "getri"), (a,))
        return getri(*getrf(a)[:2])[0]

    return _judge(on, a, errors_of, inverse, lapack, lambda linalg, put, tensor: linalg.inv(tensor))


def check_lu(on, a):
    *batch, m, n = a.shape
    k = min(m, n)
    lu, pivots = on.lu_factor(a)
    assert (lu.shape, lu.dtype, pivots.shape) == (a.shape, a.dtype, (*batch, k))
    # Partial pivoting compares |re| + |im|, which bounds a complex multiplier by √2.
    assert np.abs(np.tril(lu, -1)).max(initial=0) <= (1.42 if a.dtype.kind == "c" else 1.001)

    def errors_of(lu, pivots):
        product = (np.tril(wide(lu)[..., :k], -1) + np.eye(m, k)) @ np.triu(wide(lu)[..., :k, :])
        for member in np.ndindex(*batch):
            rows = product[member]
            for row, other in reversed(list(enumerate(pivots[member]))):
                rows[[row, other]] = rows[[other, row]]
        return [_relative(product - a, norm(a))]

    def vendor(linalg, put, tensor):
        lu, pivots = linalg.lu_factor(tensor)
        return lu, pivots - 1

    return _judge(on, a, errors_of, (lu, pivots), lambda: scipy.linalg.lu_factor(a), vendor)


def check_qr(on, a, mode="reduced"):
    *batch, m, n = a.shape
    k = m if mode == "complete" else min(m, n)
    result = on.qr(a, mode)
    assert (result.Q.shape, result.R.shape) == ((*batch, m, k), (*batch, k, n))
    assert result.Q.dtype == result.R.dtype == a.dtype
    assert not np.tril(result.R, -1).any()
    return _judge(
        on,
        a,
        lambda q, r: [_relative(wide(q) @ wide(r) - a, norm(a)), _skew(q)],
        result,
        lambda: scipy.linalg.qr(a, mode="full" if mode == "complete" else "economic"),
        lambda linalg, put, tensor: linalg.qr(tensor, mode),
    )


def check_svd(on, a, full_matrices=False, **options):
    *batch, m, n = a.shape
    k = min(m, n)
    result = on.svd(a, full_matrices, **options)
    assert result.U.shape == (*batch, m, m if full_matrices else k)
    assert result.Vh.shape == (*batch, n if full_matrices else k, n)
    assert (result.S.shape, result.S.dtype) == ((*batch, k), real_dtype(a.dtype))
    assert result.U.dtype == result.Vh.dtype == a.dtype
    assert (result.S >= 0).all()
    assert (np.diff(result.S) <= 0).all()

    def errors_of(u, s, vh):
        product = (wide(u)[..., :k] * s[..., None, :]) @ wide(vh)[..., :k, :]
        return [_relative(product - a, norm(a)), _skew(u), _skew(adjoint(vh))]

    def lapack():
        try:
            return scipy.linalg.svd(a, full_matrices)
        except np.linalg.LinAlgError:  # some of the public matrices defeat gesdd
            return scipy.linalg.svd(a, full_matrices, lapack_driver="gesvd")

    return _judge(
        on,
        a,
        errors_of,
        result,
        lapack,
        lambda linalg, put, tensor: linalg.svd(tensor, full_matrices, driver="gesvd"),
    )


def _eigenpair_error(a, w, v):
    return _relative(wide(a) @ wide(v) - wide(v) * w[..., None, :], norm(a))


def _judge_hermitian_pairs(on, a, result):
    assert (np.diff(result.eigenvalues) >= 0).all()
    return _judge(
        on,
        a,
        lambda w, v: [_eigenpair_error(a, w, v), _skew(v)],
        result,
        lambda: scipy.linalg.eigh(a, driver="evd"),
        lambda linalg, put, tensor: linalg.eigh(tensor),
    )


def check_eigh(on, a, upper=False):
    result = on.eigh(with_nan_outside(a, upper) if upper else a, "U" if upper else "L")
    assert (result.eigenvalues.shape, result.eigenvectors.shape) == (a.shape[:-1], a.shape)
    assert (result.eigenvalues.dtype, result.eigenvectors.dtype) == (real_dtype(a.dtype), a.dtype)
    return _judge_hermitian_pairs(on, a, result)


def check_eig(on, a):
    w, v = result = on.eig(a)
    assert (result.eigenvalues.shape, result.eigenvectors.shape) == (a.shape[:-1], a.shape)
    assert w.dtype == v.dtype == np.result_type(a.dtype, np.complex64)
    assert_close(np.linalg.norm(wide(v), axis=-2), np.ones(w.shape), a.dtype, THRESHOLD)
    return _judge(
        on,
        a,
        lambda w, v: [_eigenpair_error(a, w, v)],
        result,
        lambda: scipy.linalg.eig(a),
        lambda linalg, put, tensor: linalg.eig(tensor),
    )


def tridiagonal(d, e):
    n = d.shape[-1]
    t, i = np.zeros((*np.broadcast_shapes(d.shape[:-1], e.shape[:-1]), n, n), d.dtype), np.arange(n)
    t[..., i, i] = d
    t[..., i[1:], i[:-1]] = t[..., i[:-1], i[1:]] = e
    return t


def _lapack_q(packed, tau, upper):
    """The product of hetrd's reflectors, by LAPACK's ungqr."""
    if upper:
        return _lapack_q(packed[..., ::-1, ::-1], tau[..., ::-1], False)[..., ::-1, ::-1]
    (orgqr,) = scipy.linalg.get_lapack_funcs(["orgqr"], [packed])
    q = np.broadcast_to(np.eye(packed.shape[-1], dtype=packed.dtype), packed.shape).copy()
    for i in np.ndindex(packed.shape[:-2] if tau.size else (0,)):
        q[i][1:, 1:] = orgqr(packed[i][1:, :-1], tau[i], lwork=64 * packed.shape[-1])[0]
    return q


def _judge_reduction(on, a, d, e, q, beside_lapack=True):
    def errors(d, e, q):
        """As LAPACK's ?syt21 and ?het21 measure them."""
        return [_relative(wide(q) @ tridiagonal(d, e) @ adjoint(wide(q)) - a, norm(a)), _skew(q)]

    def lapack():
        name = "hetrd" if a.dtype.kind == "c" else "sytrd"
        (reduce,) = scipy.linalg.get_lapack_funcs([name], [a])
        packed, d, e, tau, _ = reduce(a, lower=True, lwork=64 * len(a))
        return d, e, _lapack_q(packed, tau, False)

    assert (d.shape, e.shape[-1], q.shape) == (a.shape[:-1], max(a.shape[-1] - 1, 0), a.shape)
    assert (d.dtype, e.dtype, q.dtype) == (real_dtype(a.dtype), real_dtype(a.dtype), a.dtype)
    return _judge(on, a, errors, (d, e, q), lapack if beside_lapack else None, None)


def check_tridiagonalize(on, a, upper=False):
    return _judge_reduction(on, a, *on.tridiagonalize(with_nan_outside(a, upper), upper, True))


def check_hetrd(on, a, upper=False, beside_lapack=True):
    packed, d, e, tau = result = on.hetrd(with_nan_outside(a, upper), upper)
    lower = packed.swapaxes(-1, -2) if upper else packed
    np.testing.assert_array_equal(np.triu(lower, -1), np.tril(tridiagonal(d, e)))
    _judge_reduction(on, a, d, e, _lapack_q(packed, tau, upper), beside_lapack)
    return result


def check_eigh_tridiagonal(on, d, e):
    a, result = tridiagonal(d, e), on.eigh_tridiagonal(d, e)
    roundings = THRESHOLD * max(a.shape[-1], 1) ** 0.5
    assert_close(on.eigvalsh_tridiagonal(d, e), result.eigenvalues, d.dtype, roundings)
    return _judge_hermitian_pairs(on, a, result)
