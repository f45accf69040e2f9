"""The older vmap behind `vectorize=True` and `is_grads_batched`.

It asks no `autograd.Function` for a batching rule, and drops the derivatives that one records on
its tensors. So they are unwrapped first.
"""

import itertools

import torch

from .._arrays import Array
from .framework import Arrays

is_legacy_batched = torch._C._functorch.is_legacy_batchedtensor


def without_legacy_axis(tensors: Arrays) -> tuple[int, list[Array], list[int | None]]:
    """A level of vmap, the tensors inside it, and the axis that each has for it or else None."""
    for level in itertools.count(1):
        # A tensor that lacks the level gets an axis of whatever length is asked for.
        pairs = [[torch._remove_batch_dim(t, level, size, 0) for size in (1, 2)] for t in tensors]
        axes = [0 if first.shape == second.shape else None for first, second in pairs]
        if 0 in axes:
            break
    found = zip(tensors, pairs, axes, strict=True)
    return level, [t if axis is None else pair[0] for t, pair, axis in found], axes
