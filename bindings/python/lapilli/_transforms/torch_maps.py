"""Products and solves with compressed matrices, under PyTorch's transforms."""

from dataclasses import replace
from typing import Any

import torch

from .._arrays import Array
from .framework import Results
from .linear_map import LinearMap, Solving, registered_map


class _Map(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(linear: LinearMap, x: Array) -> Array:
        return linear.forward(x.detach())

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[LinearMap, Array], output: Array) -> None:
        ctx.linear = inputs[0]

    @staticmethod
    def backward(ctx: Any, cotangent: Array) -> Results:
        return None, ctx.linear.apply_adjoint(apply_map, cotangent)

    @staticmethod
    def jvp(ctx: Any, _: None, tangent: Array) -> Array:
        return apply_map(ctx.linear, tangent)

    @staticmethod
    def vmap(_: Any, axes: Results, linear: LinearMap, x: Array) -> tuple[Array, int]:
        return linear.over_last_axis(apply_map, x.movedim(axes[1], -1)), x.ndim - 1


def apply_map(linear: LinearMap, x: Array) -> Array:
    return _Map.apply(linear, x.to(getattr(torch, linear.dtype_for(x))))


def _kernel(x: Array, _: int, key: int, adjoint: bool, *options: Any) -> Array:
    solving = None if options[-1] is None else Solving(*options)
    return registered_map(key, adjoint, solving).forward(x.detach())


# A product has no `restart`.
_OPERATOR = torch.library.custom_op(
    "lapilli::apply_compressed",
    _kernel,
    mutates_args=(),
    schema="(Tensor x, int rows, int key, bool adjoint, str? method, float? tol, "
    "str? preconditioner, int? maxiter, int? restart) -> Tensor",
)
_OPERATOR.register_fake(lambda x, rows, *_: x.new_empty((rows, *x.shape[1:])))


def apply_by_key(x: Array, key: int, adjoint: bool, *options: Any) -> Array:
    """A graph holds only numbers and names, so its operator finds the matrix by its key."""
    key = int(key)
    linear = registered_map(key, adjoint, Solving(*options) if options else None)
    rows, cols = linear.shape
    given = options[:-1] or (None,) * 5

    def backward(g: Array) -> Array:
        return _OPERATOR(g, cols, key, not adjoint, *given)

    opaque = replace(
        linear,
        forward=lambda v: _OPERATOR(v, rows, key, adjoint, *given),
        backward=linear.backward and backward,
    )
    return apply_map(opaque, x)


torch.compiler.allow_in_graph(apply_by_key)
