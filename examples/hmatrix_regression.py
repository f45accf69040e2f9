"""Gaussian-process regression on more points than a dense matrix would allow.

It fits the kernel's length and the noise by maximum likelihood, and finds the posterior mean with
its uncertainty. It needs SciPy, and for the picture Matplotlib.

python hmatrix_regression.py [POINTS] [PICTURE]
"""

import sys

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

import lapilli as lp

Floats = NDArray[np.float64]
TRUE_LENGTH, TRUE_NOISE = 0.15, 0.5
SAMPLES = 64
# A covariance matrix needs a positive diagonal, so the grid gets a trace of noise too.
GRID_VARIANCE = 1e-4

count = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
points = np.random.default_rng(0).random((count, 2))
pixels = int(min(200, count**0.5))
axis = (np.arange(pixels) + 0.5) / pixels
grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)


def draw(length: float, noise: float, samples: int, seed: int) -> list[Floats]:
    """Samples of the process: noisy ones at the points, and its values on the grid."""
    variances = np.r_[np.full(count, noise**2), np.full(len(grid), GRID_VARIANCE)]
    joint = lp.HMatrix.from_kernel(np.r_[points, grid], "matern", length=length, diagonal=variances)
    return np.split(joint.sample(samples, seed), [count])


def covariance_of(length: float, noise: float) -> lp.HMatrix:
    return lp.HMatrix.from_kernel(points, "matern", length=length, diagonal=noise**2)


observed, truth = (part[:, 0] for part in draw(TRUE_LENGTH, TRUE_NOISE, 1, seed=1))


def negative_log_likelihood(logarithms: Floats) -> float:
    covariance = covariance_of(*np.exp(logarithms))
    return float(covariance.logdet().value + observed @ covariance.solve(observed)) / 2


start = np.log([[0.3, 1], [0.2, 1], [0.3, 0.7]])
options = {"initial_simplex": start, "xatol": 0.1, "fatol": 1}
fit = minimize(negative_log_likelihood, start[0], method="Nelder-Mead", options=options)
length, noise = np.exp(fit.x)
print(f"the length is {length:.3f} and the noise {noise:.3f}, after {fit.nfev} likelihoods")

# What the mean misses of a sample of the prior is distributed as the posterior's error.
noisy, exact = draw(length, noise, SAMPLES, seed=2)
weights = covariance_of(length, noise).solve(np.c_[observed, noisy])
means = lp.HMatrix.from_kernel(grid, "matern", 1e-8, sources=points, length=length) @ weights
mean, deviation = means[:, 0], np.sqrt(np.mean((exact - means[:, 1:]) ** 2, axis=1))
covered = np.mean(abs(mean - truth) < 2 * deviation)
print(f"the mean is off by {np.std(mean - truth):.3f}, and two deviations cover {covered:.3f}")

if len(sys.argv) > 2:
    import matplotlib.pyplot as plt

    figure, (left, middle, right) = plt.subplots(1, 3, figsize=(11, 3.5), layout="constrained")
    left.scatter(*points.T, c=observed, s=1, linewidths=0, vmin=-3, vmax=3)
    left.set(title=f"{count:,} noisy observations", aspect=1, xlim=(0, 1), ylim=(0, 1))
    middle.imshow(mean.reshape(pixels, -1), origin="lower", extent=(0, 1, 0, 1), vmin=-3, vmax=3)
    middle.set(title="the posterior mean")
    row = slice(pixels * (pixels // 2), pixels * (pixels // 2 + 1))
    band = mean[row] - 2 * deviation[row], mean[row] + 2 * deviation[row]
    right.fill_between(axis, *band, alpha=0.4, label="mean ± 2 deviations")
    right.plot(axis, truth[row], "k", linewidth=0.7, label="truth")
    right.set(title="along the middle row")
    right.legend()
    figure.savefig(sys.argv[2], dpi=80)
