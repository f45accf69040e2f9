"""What differs from one array library to the next: one `Argument` class for each."""

import sys
from functools import lru_cache

import numpy as np

from .base import Argument, Array, require_gpu
from .derivatives import TrackedError, refuse_derivatives
from .dlpack_arrays import DLPackArgument
from .numpy_arrays import NumPyArgument

__all__ = [
    "Argument",
    "Array",
    "NumPyArgument",
    "TrackedError",
    "argument_class",
    "argument_for",
    "refuse_derivatives",
    "require_gpu",
]


def argument_for(array: Array) -> Argument:
    """Wrap anything that a routine takes as an array, or raise TypeError."""
    kind: type = type(array)
    return argument_class(kind)(array)


@lru_cache(maxsize=256)
def argument_class(kind: type) -> type[Argument]:
    if "sparse" in kind.__module__.split("."):
        raise TypeError(f"sparse arrays are not supported: make the {kind.__name__} dense first")
    if kind.__module__ == "lapilli" and hasattr(kind, "to_dense"):
        raise TypeError(
            f"this routine takes an array, not a {kind.__name__}: use its own solve and matvec, or "
            "pass its to_dense()"
        )
    if issubclass(kind, np.ndarray):
        if kind is not np.ndarray and issubclass(kind, np.ma.MaskedArray):
            raise TypeError("masked arrays are not supported: pass a.filled(value)")
        return NumPyArgument

    # Whoever holds one of these libraries' arrays has imported it. Nobody else pays for that.
    if (torch := sys.modules.get("torch")) and issubclass(kind, torch.Tensor):
        from .torch_arrays import TorchArgument

        return TorchArgument
    if (cupy := sys.modules.get("cupy")) and issubclass(kind, cupy.ndarray):
        from .cupy_arrays import CuPyArgument

        return CuPyArgument
    if (jax := sys.modules.get("jax")) and issubclass(kind, (jax.Array, jax.core.Tracer)):
        from .jax_arrays import JaxArgument

        return JaxArgument

    is_producer = hasattr(kind, "__dlpack__") and hasattr(kind, "__dlpack_device__")
    return DLPackArgument if is_producer else NumPyArgument
