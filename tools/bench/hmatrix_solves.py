"""Times H-matrices from their points to a solution and a log-determinant, with default options.

python hmatrix_solves.py [gp|accuracy|waves|cpu ...]   (by default the first three, on a GPU)
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

import lapilli as lp

Floats = NDArray[np.float64]
Result = TypeVar("Result")


def timed(call: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def sphere(n: int) -> Floats:
    z = 1 - (2 * np.arange(n) + 1) / n
    angle = np.arange(n) * np.pi * (3 - 5**0.5)
    return np.c_[np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z]


def covariance(kernel: str, r: Any, exp: Callable[[Any], Any] = np.exp) -> Any:
    """`r` is the distance over the length."""
    return exp(-r * r / 2) if kernel == "gaussian" else (1 + 3**0.5 * r) * exp(-(3**0.5) * r)


def true_residual(
    points: Floats, kernel: Callable[[Floats], Floats], diagonal: float, x: Floats, b: Floats
) -> float:
    """The relative residual against the uncompressed matrix, on a hundred rows."""
    rows = np.arange(100) * (len(points) // 100)
    images = [kernel(np.linalg.norm(points - points[i], axis=1)) @ x for i in rows]
    return float(np.linalg.norm(images + diagonal * x[rows] - b[rows]) / np.linalg.norm(b[rows]))


def gaussian_process(kernel: str, n: int, dimensions: int, length: float) -> None:
    rng = np.random.default_rng(0)
    points, b = rng.random((n, dimensions)), rng.standard_normal(n)
    with lp.Context("cuda:0") as context:
        h, build = timed(
            partial(lp.HMatrix.from_kernel, points, kernel, length=length, diagonal=0.01)
        )
        (x, iterations, _), solve = timed(partial(h.solve, b, full_output=True))
        peak = context.stats.peak_device_bytes
        (_, error), logdet = timed(h.logdet)
    residual = true_residual(points, lambda r: covariance(kernel, r / length), 0.01, x, b)
    print(
        f"{kernel}, {n} points in {dimensions} dimensions, length {length}: build {build:.2f} s, "
        f"solve {solve:.2f} s in {iterations} iterations to {residual:.1e}, "
        f"peak {peak / 1e9:.1f} GB; logdet {logdet:.2f} s to {error:.2f}, "
        f"peak {context.stats.peak_device_bytes / 1e9:.1f} GB",
        flush=True,
    )


def gaussian_processes() -> None:
    for n in (30_000, 10**5, 10**6):  # the first loads the kernels
        gaussian_process("matern", n, 2, 0.1)
    gaussian_process("matern", 10**5, 3, 0.2)
    gaussian_process("gaussian", 10**6, 2, 0.2)


def accuracy() -> None:
    import torch

    points = torch.from_numpy(np.random.default_rng(0).random((50_000, 2))).cuda()
    dense = torch.empty(len(points), len(points), dtype=points.dtype, device="cuda")
    for noise in (1e-4, 1e-2, 1):
        for part, rows in zip(points.split(1000), dense.split(1000), strict=True):
            rows[:] = covariance("matern", (part[:, None] - points).norm(dim=2) / 0.1, torch.exp)
        dense.diagonal().add_(noise)
        exact = 2 * float(lp.cholesky(dense, overwrite=True).diagonal().log().sum())
        value, error = lp.HMatrix.from_kernel(points, "matern", length=0.1, diagonal=noise).logdet()
        print(
            f"logdet, noise {noise}: off by {value - exact:.1e}, reported {error:.1e}", flush=True
        )
    del dense
    torch.cuda.empty_cache()


def waves(n: int = 10**5) -> None:
    points, k = sphere(n), 2 * np.pi / (10 * (4 * np.pi / n) ** 0.5)
    b = np.exp(1j * k * points @ sphere(100).T)
    options = {"wavenumber": k, "diagonal": (n**0.5 + 1j * k) / (4 * np.pi)}
    with lp.Context("cuda:0"):
        h, build = timed(partial(lp.HMatrix.from_kernel, points, "helmholtz", **options))
    print(f"helmholtz, {n} points on a sphere, 100 plane waves: build {build:.2f} s")
    restarted = partial(h.solve, preconditioner="block-diagonal", restart=50)
    for name, solve in (("default", h.solve), ("block-diagonal GMRES(50)", restarted)):
        result, seconds = timed(partial(solve, b, full_output=True))
        print(f"  {name}: {seconds:.2f} s, {result.iterations} iterations", flush=True)


def on_cpu(n: int = 10**5) -> None:
    """The case of beside_hmat.c."""
    points, diagonal, b = sphere(n), n**0.5 / (4 * np.pi), np.cos(np.arange(n))
    with lp.Context("cpu"):
        h, build = timed(partial(lp.HMatrix.from_kernel, points, "laplace", diagonal=diagonal))
    x, solve = timed(partial(h.solve, b))
    residual = true_residual(points, lambda r: (r > 0) / (4 * np.pi * r + (r == 0)), diagonal, x, b)
    print(f"laplace: build {build:.1f} s, solve {solve:.1f} s, true residual {residual:.1e}")


if __name__ == "__main__":
    suites = {"gp": gaussian_processes, "accuracy": accuracy, "waves": waves, "cpu": on_cpu}
    for suite in sys.argv[1:] or ["gp", "accuracy", "waves"]:
        suites[suite]()
