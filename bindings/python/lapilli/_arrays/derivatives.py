"""Refuses any value whose derivative would be lost."""

import sys
from collections.abc import Sequence
from typing import Any


class TrackedError(TypeError):
    """A routine that has a derivative catches this, and goes through the value's library."""


def refuse_derivatives(value: Any, name: str) -> None:
    """Raise TypeError if PyTorch or JAX tracks the value, or an item of its nested sequences."""
    # Whoever holds one of these libraries' arrays has imported it.
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    if torch and isinstance(value, torch.Tensor):
        refuse_torch_derivatives(torch, value, name)
    elif jax and isinstance(value, jax.core.Tracer):
        raise TrackedError(
            f"{name} is a JAX tracer, which this call cannot take: make it outside jit, grad and "
            "vmap, or through jax.pure_callback"
        )
    elif (torch or jax) and _may_hold_arrays(value):
        for item in value:
            refuse_derivatives(item, name)


def refuse_torch_derivatives(torch: Any, tensor: Any, name: str) -> None:
    """The same for what is known to be a tensor."""
    native, forward_ad = torch._C, torch.autograd.forward_ad
    if native._functorch.is_functorch_wrapped_tensor(tensor):
        raise TrackedError(f"{name} is inside a torch.func transform: make this call outside it")
    if native._is_tracing() or is_making_fx(torch):
        raise TrackedError(f"{name} is being traced, and the trace would leave this call out")
    if tensor.requires_grad and torch.is_grad_enabled():
        raise TrackedError(
            f"{name} requires gradients, which this call would lose: "
            "detach it first, or use torch.no_grad()"
        )
    # Outside a dual level no tensor has a tangent, and unpacking one takes a microsecond.
    if forward_ad._current_level >= 0 and forward_ad.unpack_dual(tensor).tangent is not None:
        raise TrackedError(
            f"{name} has a forward-mode derivative, which this call would lose: detach it first"
        )


def is_making_fx(torch: Any) -> bool:
    """Whether `make_fx` is recording, as it does for `torch.func.linearize`."""
    native = torch._C
    return bool(
        native._len_torch_dispatch_stack()
        and native._get_dispatch_mode(native._TorchDispatchModeKey.PROXY)
    )


def _may_hold_arrays(value: object) -> bool:
    if not isinstance(value, Sequence) or isinstance(value, str | memoryview):
        return False
    # Comparing types spares a long list of numbers a call for each.
    return not {bool, int, float, complex}.issuperset(map(type, value))
