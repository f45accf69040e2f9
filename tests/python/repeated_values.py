"""Functions of matrices with repeated values, which PyTorch and JAX can both check."""

from dataclasses import dataclass

import numpy as np

import lapilli as lp
from inputs import gaussian
from transformable import mh, moduli


def _projector(v):
    return v @ mh(v)


def _polar(a):
    u, _, vh = lp.svd(a, False)
    return u @ vh


@dataclass
class Repeated:
    """A function of a matrix that has these singular values, or if it is square eigenvalues."""

    function: object
    values: list
    rows: int = 0

    def matrix(self, dtype):
        rng, n = np.random.default_rng(0), len(self.values)
        u, v = (lp.qr(gaussian(rng, (m, n), np.dtype(dtype))).Q for m in (self.rows or n, n))
        return u * self.values @ mh(v if self.rows else u)


# These have second derivatives.
SMOOTH_AT_REPEATED = {
    "projector": Repeated(lambda a: _projector(lp.eigh(a)[1][:, :2]), [1, 1, 3, 3]),
    "beside a close pair": Repeated(lambda a: _projector(lp.eigh(a)[1][:, 2:]), [1, 1 + 1e-7, 3]),
    "subset beside a closer pair": Repeated(
        lambda a: _projector(lp.eigh(a, subset=(2, 3))[1]), [1, 1 + 1e-13, 3]
    ),
    "singular subset": Repeated(
        lambda a: _projector(lp.svd(a, subset=(0, 1))[0]), [3, 1, 1 + 1e-13], 4
    ),
    "one vector": Repeated(lambda a: _projector(lp.eigh(a)[1][:, 2:]), [1, 1, 3]),
    "pencil": Repeated(
        lambda a: _projector(lp.eigh(a, 2 * np.eye(3))[1][:, :2]),
        [1, 1, 3],
    ),
    "sum of eigenvalues": Repeated(lambda a: lp.eigvalsh(a)[:2].sum(), [1, 1, 3, 3]),
    "largest eigenvalue": Repeated(lambda a: lp.eigvalsh(a)[-1], [0, 0, 2]),
    "subset": Repeated(lambda a: lp.eigvalsh(a, subset=(2, 3)) ** 3, [0, 0, 2]),
    "sum of eigvals": Repeated(lambda a: lp.eigvals(a).sum().real, [1, 1, 2]),
    "polar factor": Repeated(_polar, [2, 2, 1, 1], 5),
    "singular subspace": Repeated(lambda a: _projector(lp.svd(a)[0][:, :2]), [2, 2, 1, 1], 5),
    "nuclear norm": Repeated(lambda a: lp.svdvals(a).sum(), [1, 1, 1], 4),
    "spectral norm": Repeated(lambda a: lp.svdvals(a)[0], [2, 0, 0], 4),
    "truncated pinv": Repeated(lambda a: lp.pinv(a, 0.6), [2, 2, 1, 1], 5),
    "pinv of low rank": Repeated(lambda a: lp.pinv(a.mT, 0.1), [2, 2, 0, 0], 5),
    "truncated lstsq": Repeated(lambda a: lp.lstsq(a, np.ones(5), 0.6).x, [2, 2, 1, 1], 5),
    "wide lstsq": Repeated(lambda a: lp.lstsq(a.mT, np.ones(4), 0.1).x, [2, 2, 0, 0], 5),
}


def _squares(values):
    # At the identity the slopes are zero too, so that only the structure gives the loss away.
    return moduli(values - 1).sum()


# These are real numbers, whose gradients are right and whose second derivatives raise.
REFUSED_AT_REPEATED = {
    "eigvalsh": Repeated(lambda a: _squares(lp.eigvalsh(a)), [1, 1, 1]),
    "eigh": Repeated(lambda a: _squares(lp.eigh(a)[0]), [1, 2, 2]),
    "nearly repeated": Repeated(lambda a: _squares(lp.eigvalsh(a)), [1, 2, 2 + 1e-13]),
    "pencil": Repeated(lambda a: _squares(lp.eigvalsh(np.eye(3), a)), [1, 2, 2]),
    "vectors of a pencil": Repeated(
        lambda a: _projector(lp.eigh(np.eye(3), a)[1][:, :2]).real.sum(), [1, 2, 2]
    ),
    "nearly repeated vectors": Repeated(
        lambda a: _projector(lp.eigh(a)[1][:, 1:]).real.sum(), [1, 2, 2 + 1e-7]
    ),
    "beside a closer pair": Repeated(
        lambda a: _projector(lp.eigh(a)[1][:, 2:]).real.sum(), [1, 1 + 1e-13, 3]
    ),
    "nearly repeated polar factor": Repeated(lambda a: _polar(a).real.sum(), [1, 2, 2 + 1e-7], 3),
    "eigvals": Repeated(lambda a: _squares(lp.eigvals(a)), [1, 2, 2]),
    "svdvals": Repeated(lambda a: _squares(lp.svdvals(a)), [2, 2, 1], 4),
    "zero singular value": Repeated(lambda a: (lp.svdvals(a) ** 2).sum(), [2, 1, 0], 4),
    "vector at low rank": Repeated(
        lambda a: _projector(lp.svd(a)[0][:, :1]).real.sum(), [2, 0, 0], 3
    ),
    "lstsq": Repeated(
        lambda a: _squares(lp.lstsq(a, np.ones(4), singular_values=True)[3]), [2, 2, 1], 4
    ),
}


def defective_matrices():
    rng = np.random.default_rng(0)
    for n in (2, 3, 6):
        basis = rng.standard_normal((n, n))
        for value in (0, 2):
            jordan = value * np.eye(n) + np.eye(n, k=1)
            yield jordan
            yield basis @ jordan @ np.linalg.inv(basis)
    yield np.diag(1 + 1e-6 * np.arange(4)) + np.eye(4, k=1)
