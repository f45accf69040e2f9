"""What the tests of derivatives on PyTorch's tensors share."""

import numpy as np
import pytest

import lapilli as lp
from transformable import as_tuple

torch = pytest.importorskip("torch")

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def loss_of(function):
    def loss(*arrays):
        results = as_tuple(function(*arrays))
        return sum((r.real.sin() + (1j * r).real.cos()).sum() for r in results)

    return loss


def gradients(function, *arrays):
    return torch.autograd.grad(loss_of(function)(*arrays), arrays)


def normal(*shape, device="cpu"):
    return torch.tensor(np.random.default_rng(sum(shape)).standard_normal(shape), device=device)


def with_values(values, device):
    q = lp.qr(normal(len(values), len(values), device=device)).Q
    return q * q.new_tensor(values) @ q.T, q
