"""Times forward and backward passes beside PyTorch's own, and calls under `jax.jit`, in float64."""

import os
from collections.abc import Callable
from functools import partial

import torch
from eigh_forms import hermitian, report

import lapilli as lp

Routine = Callable[..., torch.Tensor]


def eigh_step(eigh: Routine, a: torch.Tensor) -> None:
    w, v = eigh(a)
    torch.autograd.grad(w.square().sum() + v.pow(4).sum(), a)


def likelihood_step(cholesky: Routine, solve: Routine, a: torch.Tensor) -> None:
    l = cholesky(a)
    z = solve(l, torch.ones_like(a[:, :1]))
    torch.autograd.grad(z.square().sum() / 2 + l.diagonal().log().sum(), a)


def beside_pytorch() -> None:
    a = hermitian(8192).requires_grad_()
    report("eigh, 8192, forward and backward", partial(eigh_step, lp.eigh, a))
    report("  PyTorch", partial(eigh_step, torch.linalg.eigh, a))
    a = (hermitian(16384) / 1024 + torch.eye(16384, device="cuda")).requires_grad_()
    ours = lp.cholesky, partial(lp.solve_triangular, lower=True)
    theirs = torch.linalg.cholesky, partial(torch.linalg.solve_triangular, upper=False)
    report("Gaussian log-likelihood, 16384, likewise", partial(likelihood_step, *ours, a))
    report("  PyTorch", partial(likelihood_step, *theirs, a))


def under_jit() -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    jax.config.update("jax_enable_x64", True)
    a = jax.numpy.from_dlpack(hermitian(4096))
    for routine in (lp.eigh, lp.svd):
        for name, call in (("eager", routine), ("under jit", jax.jit(routine))):
            report(f"{routine.__name__}, 4096, {name}", lambda f=call: jax.block_until_ready(f(a)))


if __name__ == "__main__":
    beside_pytorch()
    under_jit()
