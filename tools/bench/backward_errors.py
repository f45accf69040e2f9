"""Prints the backward errors of LU, `solve` and QR on the GPU, as multiples of LAPACK's.

python backward_errors.py [ORDER]   (8192 by default)
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType

import numpy as np
import scipy.linalg
import torch
from numpy.typing import NDArray

import lapilli as lp

Matrix = NDArray[np.float64]


def matrices(n: int) -> Iterator[tuple[str, Matrix]]:
    random = np.random.default_rng(0)
    yield "random", random.standard_normal((n, n))
    scales = np.logspace(-6, 6, n)
    yield "graded", scales[:, None] * random.standard_normal((n, n)) * random.permutation(scales)
    x = random.random(n)
    yield "Gaussian kernel", np.exp(-50 * (x[:, None] - x) ** 2) + 1e-6 * np.eye(n)


def errors_of(a: Matrix, library: ModuleType, qr: Callable[..., tuple[Matrix, Matrix]]) -> Matrix:
    """‖P A - L U‖, ‖b - A x‖ / ‖x‖ and ‖A - Q R‖ in the Frobenius norm, and ‖I - Qᵀ Q‖."""
    on_gpu = partial(torch.as_tensor, device="cuda")
    b = np.random.default_rng(1).standard_normal((len(a), 8))
    factors = library.lu_factor(a)
    x = on_gpu(library.lu_solve(factors, b))
    p, l, u = torch.lu_unpack(on_gpu(factors[0]), on_gpu(factors[1]).int() + 1)
    q, r = map(on_gpu, qr(a))
    whole, identity = on_gpu(a), torch.eye(len(a), device="cuda")
    residuals = whole - p @ (l @ u), (on_gpu(b) - whole @ x) / x.norm(), whole - q @ r
    return np.array([each.norm().item() for each in (*residuals, identity - q.T @ q)])


def main() -> None:
    n = int(sys.argv[1]) if len(sys.argv) > 1 else 8192
    contexts = {
        "resident": lp.Context("cuda:0"),
        "streamed": lp.Context("cuda:0", memory=3 * n * n),
        "two logical devices": lp.Context("cuda:0,cuda:0"),
    }
    print(f"{'':40}   LU solve    QR  QᵀQ")
    for name, a in matrices(n):
        lapack = errors_of(a, scipy.linalg, scipy.linalg.qr)
        for how, context in contexts.items():
            with context:
                ratios = errors_of(a, lp, lp.qr) / lapack
            print(f"{name + ', ' + how:40}", *(f"{ratio:5.2f}" for ratio in ratios), flush=True)


if __name__ == "__main__":
    main()
