"""Principal component analysis of a file that is larger than the memory cap.

python pca_of_a_file.py FILE.npy [CAP] [SAMPLES]

If the file is missing, it is first filled with noisy mixtures of a few hidden signals. The file is
read once, is never copied, and is not squared into a covariance matrix, which would lose half the
digits of its small components.
"""

import sys
from pathlib import Path

import numpy as np

import lapilli as lp

FEATURES = 100
SIGNALS = 5
ROWS_AT_ONCE = 10_000


def write_samples(path: Path, count: int) -> None:
    """A row for each sample. As in a regression's design matrix, the first column is ones."""
    rng = np.random.default_rng(0)
    mixing = rng.standard_normal((SIGNALS, FEATURES))
    mean = 100 * rng.random(FEATURES)
    samples = np.lib.format.open_memmap(path, "w+", np.float64, (count, 1 + FEATURES))
    for first in range(0, count, ROWS_AT_ONCE):
        rows = samples[first : first + ROWS_AT_ONCE]
        noise = 0.1 * rng.standard_normal((len(rows), FEATURES))
        rows[:, 0] = 1
        rows[:, 1:] = mean + rng.standard_normal((len(rows), SIGNALS)) @ mixing + noise
    samples.flush()


path = Path(sys.argv[1])
cap = sys.argv[2] if len(sys.argv) > 2 else "256MiB"
if not path.exists():
    write_samples(path, int(sys.argv[3]) if len(sys.argv) > 3 else 1_000_000)
samples = np.load(path, mmap_mode="r")
if not (samples[:ROWS_AT_ONCE, 0] == 1).all():
    sys.exit(f"the first column of {path} must be ones")

# QR takes the first column out of the others, and to take out a column of ones is to centre them.
# So R's first row holds the means, and the rest of R has the centred samples' principal axes.
with lp.Context(memory=cap) as context:
    r = lp.qr(samples, "r")
    _, values, axes = lp.svd(r[1:, 1:])
mean = r[0, 1:] / r[0, 0]
variances = values**2 / (len(samples) - 1)

kept = 1 + int(np.searchsorted(np.cumsum(variances), 0.99 * variances.sum()))
print(f"{samples.nbytes / 1e6:.1f} MB through {context.stats.peak_device_bytes / 1e6:.1f} MB")
print(f"{kept} components explain 99% of the variance:", *variances[:kept].round(4))
print("the first sample's scores:", *((samples[0, 1:] - mean) @ axes[:kept].T).round(4))
