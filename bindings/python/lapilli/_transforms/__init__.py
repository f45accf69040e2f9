"""Routines under the transforms of PyTorch and JAX: derivatives, vmap and compilation.

`operations` lists the routines, `tangents` and its neighbours have their derivatives' formulas, and
`torch_ops` and `jax_ops` register them. Those two are imported only with their library's arrays.
"""

import sys
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from .._arrays import Array, TrackedError, refuse_derivatives
from .framework import Options, Results
from .linear_map import Handle, LinearMap, Registered, Solving
from .operations import OPERATIONS

__all__ = [
    "TRANSFORMABLE",
    "LinearMap",
    "Registered",
    "Solving",
    "apply_compiled",
    "apply_tracked",
    "is_compiling",
    "is_tracked",
    "outside_graphs",
    "pinv_if_tracked",
    "run_tracked",
]

_P = ParamSpec("_P")
_R = TypeVar("_R")

# `eig` is an operation only for the sake of the derivatives of `eigvals`.
TRANSFORMABLE = frozenset(name for name in OPERATIONS if not OPERATIONS[name].composed) - {"eig"}


def is_compiling() -> bool:
    """Whether `torch.compile` is reading this code, which it cannot follow into the extension."""
    torch = sys.modules.get("torch")
    return torch is not None and torch.compiler.is_compiling()


def _is_making_fx() -> bool:
    from .._arrays.torch_tracking import is_making_fx  # which imports PyTorch

    return is_making_fx()


def outside_graphs(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """`torch.compile` breaks its graph at this function, and reads nothing that it calls.

    It would call the methods of the extension's objects without their `self`.
    """

    @wraps(function)
    def wrapper(*arguments: _P.args, **options: _P.kwargs) -> _R:
        # `is_compiling` is false in a frame that the compiler skips, whose callees it still reads.
        has_compiler = "torch._dynamo" in sys.modules
        plain = sys.modules["torch"].compiler.disable(function) if has_compiler else function
        return plain(*arguments, **options)

    return wrapper


def run_tracked(name: str, arrays: tuple[Array, ...], options: Options) -> Results | None:
    """Call a routine through the library of its arrays. None if they are not PyTorch's or JAX's."""
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    if torch is not None and any(isinstance(array, torch.Tensor) for array in arrays):
        from . import torch_ops

        return torch_ops.run(name, arrays, options)
    if jax is not None and any(isinstance(array, jax.Array) for array in arrays):
        from . import jax_ops

        return jax_ops.run(name, arrays, options)
    return None


def is_tracked(x: Array) -> bool:
    """Whether it is one array that a transform follows."""
    if not hasattr(x, "shape"):
        return False
    try:
        refuse_derivatives(x, "")
    except TrackedError:
        return True
    return False


def pinv_if_tracked(a: Array, rcond: Array, hermitian: bool) -> Array | None:
    """`pinv` with an array of cutoffs, which under a transform cannot become a list of numbers."""
    if not (is_compiling() or is_tracked(a) or is_tracked(rcond)):
        return None
    results = run_tracked("pinv_each", (a, rcond), (hermitian,))
    return None if results is None else results[0]


def apply_compiled(
    handle: Handle, x: Array, adjoint: bool, solving: Solving | None
) -> Array | None:
    """A registered matrix's product or solve, as part of a graph of PyTorch's.

    None if there is no such graph, or an option is a Python object that it cannot hold.
    """
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(x, torch.Tensor):
        return None
    if not (is_compiling() or _is_making_fx()):
        return None
    if solving is not None and not solving.is_plain():
        return None
    from . import torch_maps

    return torch_maps.apply_compiled(handle, x, adjoint, solving)


def apply_tracked(linear: LinearMap, x: Array) -> Array:
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(x, torch.Tensor):
        if not is_compiling() and _is_making_fx():
            raise TypeError("a traced solve can have no callback, and only a named preconditioner")
        from . import torch_maps

        return torch_maps.apply_map(linear, x)
    from . import jax_maps

    return jax_maps.apply_map(linear, x)
