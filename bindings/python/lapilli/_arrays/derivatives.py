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
        from .torch_tracking import refuse_tracked  # which imports PyTorch

        refuse_tracked(value, name)
    elif jax and isinstance(value, jax.core.Tracer):
        raise TrackedError(
            f"{name} is a JAX tracer, which this call cannot take: make it outside jit, grad and "
            "vmap, or through jax.pure_callback"
        )
    elif (torch or jax) and _may_hold_arrays(value):
        for item in value:
            refuse_derivatives(item, name)


def _may_hold_arrays(value: object) -> bool:
    if not isinstance(value, Sequence) or isinstance(value, str | memoryview):
        return False
    # Comparing types spares a long list of numbers a call for each.
    return not {bool, int, float, complex}.issuperset(map(type, value))
