"""Seeded random blocks, and their sums."""

import numpy as np

from inputs import any_layout, gaussian


def random_blocks(rng, shape, count, dtype):
    def extent(length):
        size = int(min(length, rng.integers(1, 2 << rng.integers(12), endpoint=True)))
        return int(rng.integers(length - size + 1)), size

    blocks = []
    for _ in range(count):
        (row, m), (col, n) = extent(shape[0]), extent(shape[1])
        rank = rng.integers(12)
        shapes = [(m, n)] if rng.random() < 0.3 else [(m, rank), (rank, n)]
        blocks.append((row, col, *(any_layout(rng, gaussian(rng, s, dtype)) for s in shapes)))
    return blocks


def dense_sum(shape, blocks):
    total = np.zeros(shape, complex)
    for row, col, *factors in blocks:
        block = factors[0] if len(factors) == 1 else factors[0].astype(complex) @ factors[1]
        total[row : row + len(block), col : col + block.shape[1]] += block
    return total


def assert_product(actual, expected, dtype):
    assert actual.shape == expected.shape
    assert actual.dtype == dtype
    size = max(np.linalg.norm(expected), 1)
    assert np.linalg.norm(actual - expected) <= 20 * np.finfo(dtype).eps * size
