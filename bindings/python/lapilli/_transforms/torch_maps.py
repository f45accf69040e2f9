"""Products and solves with compressed matrices, under PyTorch's transforms."""

from typing import Any

import torch

from .._arrays import Array
from .framework import Results
from .linear_map import Handle, LinearMap, Solving, apply_registered, owning_key
from .torch_legacy_vmap import is_legacy_batched, without_legacy_axis
from .torch_ops import on_data
from .torch_recording import finding_tangents, result_or_stand_in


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
        with finding_tangents():
            return apply_map(ctx.linear, tangent)

    @staticmethod
    def vmap(_: Any, axes: Results, linear: LinearMap, x: Array) -> tuple[Array, int]:
        return linear.over_last_axis(apply_map, x.movedim(axes[1], -1)), x.ndim - 1


def apply_map(linear: LinearMap, x: Array) -> Array:
    if is_legacy_batched(x):
        level, (inner,), _ = without_legacy_axis([x])
        images = linear.over_last_axis(apply_map, inner.movedim(0, -1))
        return torch._add_batch_dim(images, x.ndim, level)
    return _Map.apply(linear, x.to(getattr(torch, linear.dtype_for(x))))


def _kernel(x: Array, key: Array, rows: int, adjoint: bool, solves: bool, *options: Any) -> Array:
    solving = Solving(*options) if solves else None
    with on_data():
        return result_or_stand_in(
            lambda: apply_registered(int(key), x.detach(), adjoint, solving).resolve_conj(),
            lambda: x.new_zeros((rows, *x.shape[1:])),
        )


_OPERATOR = torch.library.custom_op(
    "lapilli::apply_compressed",
    _kernel,
    mutates_args=(),
    schema="(Tensor x, Tensor key, SymInt rows, bool adjoint, bool solves, str? method, "
    "float? tol, str? preconditioner, int? maxiter, int? restart) -> Tensor",
)
_OPERATOR.register_fake(lambda x, _, rows, *__: x.new_empty((rows, *x.shape[1:])))

# A backward pass saves this result, and so the matrix, which may be a local of the compiled code.
_HOLD = torch.library.custom_op(
    "lapilli::hold_compressed",
    lambda key: torch.from_numpy(owning_key(int(key))),
    mutates_args=(),
    schema="(Tensor key) -> Tensor",
)
_HOLD.register_fake(torch.empty_like)


def _apply_by_key(
    x: Array, key: Array, rows: int, cols: int, dtype: str, adjoint: bool, *options: Any
) -> Array:
    if torch.is_grad_enabled():
        key = _HOLD(key)
    linear = LinearMap(
        lambda v: _OPERATOR(v, key, rows, False, *options),
        lambda v: _OPERATOR(v, key, cols, True, *options),
        (rows, cols),
        dtype,
    )
    return apply_map(linear.adjoint() if adjoint else linear, x)


torch.compiler.allow_in_graph(_apply_by_key)


def apply_compiled(handle: Handle, x: Array, adjoint: bool, solving: Solving | None) -> Array:
    """A graph holds no Python objects, so its operator finds the matrix by its key."""
    options = (None,) * 5 if solving is None else tuple(solving)[:-1]
    key = torch.as_tensor(handle.key, device="cpu")
    return _apply_by_key(
        x, key, *handle.shape, handle.dtype, adjoint, solving is not None, *options
    )
