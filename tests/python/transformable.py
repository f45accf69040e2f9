"""The differentiable routines, as functions that PyTorch and JAX can both check.

A case's results do not depend on the signs or phases of any vectors.
"""

import itertools
from dataclasses import dataclass

import numpy as np

import lapilli as lp
from inputs import gaussian


@dataclass
class Case:
    function: object
    # A shape, or a kind of matrix and its shape, for each argument.
    arguments: list

    def arrays(self, dtype, seed=0):
        rng = np.random.default_rng(seed)
        return [make(rng, np.dtype(dtype), given) for given in self.arguments]


def make(rng, dtype, given):
    kind, shape = given if isinstance(given[0], str) else ("plain", given)
    a = gaussian(rng, shape, dtype)
    if kind == "dominant":
        # Each triangle stands for another positive definite matrix.
        a = a * (1 - np.eye(shape[-1])) + np.diag(2.0 * shape[-1] + np.arange(shape[-1]))
    return a.astype(dtype)


def mh(a):
    return a.mT.conj()


def moduli(a):
    return (a * a.conj()).real


def eigh(*arrays, **options):
    w, v = lp.eigh(*arrays, **options)
    return w, moduli(v), v[..., :1] @ mh(v[..., :1])


def svd(a, *given, **options):
    u, s, vh = lp.svd(a, *given, **options)
    k = s.shape[-1]
    whole = u[..., k:] @ mh(u[..., k:]), mh(vh[..., k:, :]) @ vh[..., k:, :]
    return s, u[..., :1] @ vh[..., :1, :], u[..., :k] @ vh[..., :k, :], *whole


def powers_of_eigvals(a):
    w = lp.eigvals(a)
    return (w**3).sum(-1), moduli(w).sum(-1)


def lstsq(a, b, **options):
    x, squares, _, s = lp.lstsq(a, b, **options)
    return (x, squares) if s is None else (x, squares, s)


def real_diagonal(routine, *given):
    """A Cholesky factor's diagonal is real."""

    def function(l, *rest):
        eye = np.eye(l.shape[-1], dtype="float32")
        eye = l.new_tensor(eye) if hasattr(l, "new_tensor") else eye
        return routine(l * (1 - eye) + l.real * eye, *rest, *given)

    return function


ONE, TWO, SIX = (("dominant", shape) for shape in ((3, 3), (2, 3, 3), (6, 6)))

CASES = {
    "cholesky": Case(lp.cholesky, [TWO]),
    "cholesky upper": Case(lambda a: lp.cholesky(a, upper=True), [ONE]),
    "cholesky_solve": Case(real_diagonal(lp.cholesky_solve), [TWO, (3, 2)]),
    "cholesky_solve upper": Case(real_diagonal(lp.cholesky_solve, True), [ONE, (3,)]),
    "cholesky_inverse": Case(real_diagonal(lp.cholesky_inverse), [TWO]),
    "cholesky_inverse upper": Case(real_diagonal(lp.cholesky_inverse, True), [ONE]),
    "solve": Case(lp.solve, [("dominant", (2, 1, 3, 3)), (2, 3, 1)]),
    "solve for a vector": Case(lp.solve, [TWO, (3,)]),
    "solve positive": Case(lambda a, b: lp.solve(a, b, positive=True), [ONE, (2, 3, 2)]),
    "solve_triangular": Case(lp.solve_triangular, [TWO, (3, 2)]),
    "solve_triangular T": Case(lambda a, b: lp.solve_triangular(a, b, True, "T"), [ONE, (3,)]),
    "solve_triangular C": Case(
        lambda a, b: lp.solve_triangular(a, b, False, "C", True), [ONE, (2, 3, 1)]
    ),
    "inv": Case(lp.inv, [TWO]),
    "inv positive": Case(lambda a: lp.inv(a, positive=True), [ONE]),
    "det": Case(lp.det, [(2, 3, 3)]),
    "slogdet": Case(lambda a: tuple(lp.slogdet(a)), [(2, 3, 3)]),
    "eigh": Case(eigh, [(2, 3, 3)]),
    "eigh upper subset": Case(lambda a: eigh(a, UPLO="U", subset=(1, 3)), [(4, 4)]),
    "eigh with b": Case(eigh, [(2, 3, 3), ONE]),
    "eigh with b, one pair": Case(lambda a, b: eigh(a, b, subset=(0, 1)), [(3, 3), ONE]),
    "eigvalsh": Case(lp.eigvalsh, [(2, 3, 3)]),
    "eigvalsh with b": Case(lambda a, b: lp.eigvalsh(a, b, "U", subset=(0, 2)), [(3, 3), TWO]),
    "eigvals": Case(powers_of_eigvals, [(2, 3, 3)]),
    "svd": Case(svd, [(2, 3, 3)]),
    "svd tall": Case(lambda a: svd(a, False), [(4, 2)]),
    "svd tall full": Case(svd, [(4, 2)]),
    "svd wide full": Case(svd, [(2, 4)]),
    "svd hermitian subset": Case(lambda a: svd(a, hermitian=True, subset=(0, 2)), [(3, 3)]),
    "svd tall, one triplet": Case(lambda a: svd(a, subset=(1, 2))[:2], [(5, 4)]),
    "svdvals": Case(lp.svdvals, [(2, 2, 3)]),
    "qr": Case(lambda a: tuple(lp.qr(a)), [(2, 4, 2)]),
    "qr wide": Case(lambda a: tuple(lp.qr(a, "complete")), [(2, 4)]),
    "qr r": Case(lambda a: lp.qr(a, "r"), [(3, 3)]),
    "lstsq": Case(lambda a, b: lstsq(a, b, singular_values=True), [(4, 2), (2, 4, 1)]),
    "lstsq wide": Case(lstsq, [(2, 2, 3), (2,)]),
    "lstsq truncated": Case(lambda a, b: lstsq(a, b, rcond=0.6), [(4, 3), (4, 2)]),
    "pinv": Case(lp.pinv, [(2, 3, 2)]),
    "pinv truncated": Case(lambda a: lp.pinv(a, 0.6), [(3, 4)]),
    "pinv with cutoffs": Case(lambda a: lp.pinv(a, np.array([0.6, 0])), [(2, 3, 4)]),
    "pinv of low rank": Case(lambda u, v: lp.pinv(u @ v, 1e-5), [(4, 2), (2, 3)]),
    "pinv hermitian": Case(lambda a: lp.pinv(a, hermitian=True, rtol=None), [(3, 3)]),
}


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def compressed_matrices():
    """Real and symmetric, complex and symmetric, and neither."""
    points = np.random.default_rng(0).random((6, 3))
    yield lp.HMatrix.from_kernel(points, "gaussian", length=0.3, diagonal=1.0)
    yield lp.HMatrix.from_kernel(points, "helmholtz", wavenumber=3.0, diagonal=2.0)
    yield lp.BlockMatrix((6, 6), [(0, 0, make(np.random.default_rng(0), np.dtype("D"), SIX))])


@dataclass
class Homogeneous(Case):
    """A function whose derivatives at any scale follow from those at the scale of 1."""

    # For each result, its degree in each argument.
    degrees: list


TALL, WIDE = (5, 3), (3, 5)
QUOTIENT, FIT, TRIPLET = [(-1, 1)], [(-1, 1), (0, 2), (1, 0)], [(0,), (1,), (0,)]


def _sorted_eigvals(a):
    w = lp.eigvals(a)
    return w[(w.real + w.imag).argsort()]


def _fit(rcond=None):
    return lambda a, b: lstsq(a, b, rcond=rcond, singular_values=True)


HOMOGENEOUS = {
    "cholesky": Homogeneous(lp.cholesky, [ONE], [(0.5,)]),
    "cholesky_solve": Homogeneous(real_diagonal(lp.cholesky_solve), [ONE, (3, 2)], [(-2, 1)]),
    "cholesky_inverse": Homogeneous(real_diagonal(lp.cholesky_inverse), [ONE], [(-2,)]),
    "solve": Homogeneous(lp.solve, [ONE, (3, 2)], QUOTIENT),
    "solve positive": Homogeneous(
        lambda a, b: lp.solve(a, b, positive=True), [ONE, (3,)], QUOTIENT
    ),
    "solve_triangular": Homogeneous(lp.solve_triangular, [ONE, (3, 2)], QUOTIENT),
    "inv": Homogeneous(lp.inv, [ONE], [(-1,)]),
    "det": Homogeneous(lp.det, [(2, 2)], [(2,)]),
    "slogdet": Homogeneous(lambda a: tuple(lp.slogdet(a)), [ONE], [(0,), (0,)]),
    "eigh": Homogeneous(lambda a: tuple(lp.eigh(a)), [(3, 3)], [(1,), (0,)]),
    "eigh with b": Homogeneous(
        lambda a, b: tuple(lp.eigh(a, b)), [(3, 3), ONE], [(1, -1), (0, -0.5)]
    ),
    "eigvals": Homogeneous(_sorted_eigvals, [ONE], [(1,)]),
    "svd tall": Homogeneous(lambda a: tuple(lp.svd(a)), [(4, 3)], TRIPLET),
    "svd wide": Homogeneous(lambda a: tuple(lp.svd(a, False)), [WIDE], TRIPLET),
    "qr tall": Homogeneous(lambda a: tuple(lp.qr(a)), [TALL], [(0,), (1,)]),
    "qr wide": Homogeneous(lambda a: tuple(lp.qr(a)), [WIDE], [(0,), (1,)]),
    "lstsq tall": Homogeneous(_fit(), [TALL, (5, 2)], FIT),
    "lstsq wide": Homogeneous(_fit(), [WIDE, (3,)], FIT),
    "lstsq tall truncated": Homogeneous(_fit(0.6), [TALL, (5,)], FIT),
    "lstsq wide truncated": Homogeneous(_fit(0.6), [WIDE, (3, 2)], FIT),
    "pinv": Homogeneous(lp.pinv, [TALL], [(-1,)]),
    "pinv truncated": Homogeneous(lambda a: lp.pinv(a, 0.6), [WIDE], [(-1,)]),
    "pinv with a cutoff": Homogeneous(lambda a: lp.pinv(a, np.array([0.6])), [(2, 5, 3)], [(-1,)]),
}


def _shifted(a, exponent):
    return a * 2.0 ** (exponent // 2) * 2.0 ** (exponent - exponent // 2)


def check_extreme_scales(case, dtype, push, pull):
    """`push(arrays, tangents)` gives the results' tangents, and `pull` is the reverse of that.

    The scales are near 1e±20 and 1e±30, or in double precision 1e±200. A tangent is as large as 1
    or its argument. A cotangent is as large as 1, its result, or the reciprocal of that.
    """
    info, rng = np.finfo(dtype), np.random.default_rng(1)
    exponents = (0, 68, -68, 100, -100) if info.bits == 32 else (0, 664, -664)
    top = info.maxexp - 24
    arrays, tangents = case.arrays(dtype), case.arrays(dtype, 1)
    results = as_tuple(case.function(*arrays))
    cotangents = [make(rng, r.dtype, r.shape or (1,)).reshape(r.shape) for r in results]

    def along(derivative, point, source, exponent):
        directions = tangents if derivative is push else cotangents
        given = [np.zeros_like(direction) for direction in directions]
        given[source][...] = _shifted(directions[source], exponent)
        return [np.asarray(found) for found in derivative(point, given)]

    known = {
        push: [along(push, arrays, i, 0) for i in range(len(arrays))],
        pull: [along(pull, arrays, j, 0) for j in range(len(results))],
    }
    for scales in itertools.product(exponents, repeat=len(arrays)):
        sizes = [int(np.dot(degrees, scales)) for degrees in case.degrees]
        # Only `det` returns a first result that overflows.
        if sizes[0] > top and case.function is not lp.det:
            continue
        point = [_shifted(a, scale) for a, scale in zip(arrays, scales, strict=True)]
        for (i, scale), (j, size) in itertools.product(enumerate(scales), enumerate(sizes)):
            trials = [(push, i, j, exponent) for exponent in {0, scale}]
            trials += [(pull, j, i, exponent) for exponent in {0, size, -size}]
            for derivative, source, target, exponent in trials:
                total, expected = exponent + size - scale, known[derivative][source][target]
                if max(abs(exponent), abs(total)) <= top:
                    found = _shifted(along(derivative, point, source, exponent)[target], -total)
                    trial = (
                        f"{derivative.__name__} of 2^{exponent}, {source} to {target}, {scales=}"
                    )
                    assert abs(found - expected).max() <= 300 * info.eps * abs(expected).max(), (
                        trial
                    )
