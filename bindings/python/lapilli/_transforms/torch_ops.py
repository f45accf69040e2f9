"""The operations as PyTorch's custom operators, `torch.ops.lapilli.*`.

An operator has a fake kernel. Its derivatives and its batching rule are in an `autograd.Function`
around it, which `torch.compile` takes whole and traces later. An operator that is called without
that, as in an exported program, enters it under any transform.
"""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.autograd import forward_ad

from .._arrays import Array, refuse_derivatives
from .._arrays.torch_tracking import is_making_fx
from .._context import entered_context
from .._dtypes import dtype_name
from .calls import common_dtype, require_zeros, run_on_data, run_operation, with_batch_axis_first
from .framework import Arrays, Framework, Options, Results
from .operations import OPERATIONS, result_dtype
from .torch_legacy_vmap import is_legacy_batched, without_legacy_axis
from .torch_recording import finding_tangents, result_or_stand_in
from .transposition import Transposing, pull_back


def _is_differentiated(tensor: Array) -> bool:
    """Under vmap that is not yet known. The batching rule asks again, of the tensor inside."""
    functorch = torch._C._functorch
    if functorch.is_functorch_wrapped_tensor(tensor):
        return not functorch.is_batchedtensor(tensor)
    return _has_derivative(tensor)


def _has_derivative(tensor: Array) -> bool:
    if tensor.requires_grad and torch.is_grad_enabled():
        return True
    return forward_ad.unpack_dual(tensor).tangent is not None


def on_data() -> Any:
    """The context of a kernel. Below a tracing mode, a look for a tangent would fail without it."""
    return torch._C._SetExcludeDispatchKeyGuard(torch._C.DispatchKey.ADInplaceOrView, False)


class Torch(Framework):
    xp = torch

    def call(self, name: str, arrays: Arrays, *options: object) -> Results:
        if any(map(is_legacy_batched, arrays)):
            level, inner, axes = without_legacy_axis(arrays)
            batched = self.call(name, with_batch_axis_first(self, inner, axes), *options)
            return tuple(torch._add_batch_dim(result, 0, level) for result in batched)
        by_others = OPERATIONS[name].by_others
        if by_others is not None and any(map(_is_differentiated, arrays)):
            results = by_others(self, arrays, *options)
            if results is not None:
                return results
        return tuple(_Function.apply(_Call(name, options), *arrays))

    def constant(self, array: Array) -> Array:
        return array.detach()

    def require_constant(self, array: Array, name: str) -> Array:
        if _has_derivative(array):
            refuse_derivatives(array, name)
        return array.detach()

    def zeros_or_error(self, counts: Array, cause: str) -> Array:
        return _REFUSAL(counts, cause)

    def is_known_true(self, flags: Array) -> bool:
        if torch.compiler.is_compiling() or torch._C._is_tracing() or is_making_fx():
            return False
        if torch._C._len_torch_dispatch_stack() or is_legacy_batched(flags):
            return False
        return not torch._C._functorch.is_functorch_wrapped_tensor(flags) and bool(flags.all())

    def concatenate(self, parts: Arrays, axis: int) -> Array:
        """The legacy vmap knows it only by this name."""
        return torch.cat(list(parts), axis)

    def half_lower(self, t: Array) -> Array:
        """In one pass over the matrix, since eager PyTorch fuses nothing."""
        if torch._C._len_torch_dispatch_stack():
            # `linearize` folds a trace's constants without regard for changes in place.
            return super().half_lower(t)
        lower = torch.tril(t)
        lower.diagonal(0, -2, -1).mul_(0.5)
        return lower


_TORCH = Torch()

_REFUSAL = torch.library.custom_op(
    "lapilli::require_zeros",
    lambda counts, cause: require_zeros(counts, cause).clone(),
    mutates_args=(),
    schema="(Tensor counts, str cause) -> Tensor",
)
_REFUSAL.register_fake(lambda counts, _: torch.empty_like(counts))


@dataclass(frozen=True)
class _Call:
    name: str
    options: Options

    def kept(self, arrays: Arrays, results: Arrays) -> list[Array]:
        operation = OPERATIONS[self.name]
        return [*arrays[: operation.keeps], *results[: operation.keeps_results]]


def _tangents(ctx: Any, f: Framework, saved: Arrays, tangents: Arrays) -> Results:
    operation = OPERATIONS[ctx.call.name]
    assert operation.tangents is not None
    kept = len(ctx.shapes[: operation.keeps])
    return operation.tangents(f, saved[:kept], saved[kept:], tangents, *ctx.call.options)


def _gradients(ctx: Any, cotangents: Arrays) -> list[Array]:
    wanted, sees_constants = [*ctx.needs_input_grad[1:]], OPERATIONS[ctx.call.name].sees_constants
    if sees_constants and wanted[0]:
        wanted[0] = _is_waiting(ctx.next_functions[0][0])

    def formula(tangents: Arrays) -> Results:
        given = [t if t.is_wanted or not sees_constants else None for t in tangents]
        return _tangents(ctx, Transposing(_TORCH), ctx.saved_tensors, given)

    # Autograd has threads of its own, and runs after the `with` block has ended.
    with ctx.context or nullcontext(), torch.autocast(ctx.device, enabled=False):
        gradients = pull_back(formula, wanted, cotangents)
    return [
        None if g is None else (g if dtype.is_complex else g.real).sum_to_size(shape)
        for g, shape, dtype in zip(gradients, ctx.shapes, ctx.dtypes, strict=True)
    ]


def _is_waiting(node: Any) -> bool:
    """Whether this backward pass leads to the node. `needs_input_grad` holds for any pass."""
    is_leaf = hasattr(node, "variable")
    return is_leaf or bool(torch._C._will_engine_execute_node(node))


class _Function(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(call: _Call, *arrays: Array) -> Results:
        if (composed := OPERATIONS[call.name].composed) is not None:
            with torch.autocast(arrays[0].device.type, enabled=False):
                return composed(_TORCH, arrays, *call.options)
        return tuple(getattr(torch.ops.lapilli, call.name)(arrays, *call.options))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Results) -> None:
        call, *arrays = inputs
        ctx.call, ctx.context, ctx.device = call, entered_context(), arrays[0].device.type
        ctx.shapes, ctx.dtypes = [x.shape for x in arrays], [x.dtype for x in arrays]
        ctx.save_for_backward(*call.kept(arrays, output))
        ctx.save_for_forward(*call.kept(arrays, output))
        ctx.mark_non_differentiable(*[result for result in output if result.dtype == torch.int64])
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, *cotangents: Array) -> Results:
        return None, *_gradients(ctx, cotangents)

    @staticmethod
    def jvp(ctx: Any, _: None, *given: Array) -> Results:
        # PyTorch turns forward mode off here, which would make a nested one give zero.
        with forward_ad._set_fwd_grad_enabled(True), torch.autocast(ctx.device, enabled=False):
            # There is only level 0, and torch.compile does not tell `forward_ad` that it is in it.
            saved = [forward_ad.unpack_dual(tensor, level=0).primal for tensor in ctx.saved_tensors]
            fills = not OPERATIONS[ctx.call.name].sees_constants
            tangents = [
                saved[0].new_zeros(shape, dtype=dtype) if fills and tangent is None else tangent
                for tangent, shape, dtype in zip(given, ctx.shapes, ctx.dtypes, strict=True)
            ]
            with finding_tangents():
                return _tangents(ctx, _TORCH, saved, tangents)

    @staticmethod
    def vmap(_: Any, axes: Arrays, call: _Call, *arrays: Array) -> tuple[Results, int]:
        batched = with_batch_axis_first(_TORCH, arrays, axes[1:])
        return _TORCH.call(call.name, batched, *call.options), 0


_LIBRARY = torch.library.Library("lapilli", "FRAGMENT")


def _register(name: str, options: str) -> None:
    def kernel(arrays: Arrays, *given: object) -> list[Array]:
        with on_data():
            return result_or_stand_in(
                lambda: run_on_data(name, [array.detach() for array in arrays], given),
                lambda: [result.zero_() for result in fake_kernel(arrays, *given)],
            )

    def fake_kernel(arrays: Arrays, *given: object) -> list[Array]:
        batch = torch.broadcast_shapes(*[array.shape[:-2] for array in arrays])
        dtype = dtype_name(arrays[0].dtype)
        return [
            arrays[0].new_empty((*batch, *axes), dtype=getattr(torch, result_dtype(dtype, kind)))
            for axes, kind in filter(None, OPERATIONS[name].results(arrays, given))
        ]

    def transformed(arrays: Arrays, *given: object) -> list[Array]:
        return list(_TORCH.call(name, arrays, *given))

    def with_derivatives(keys: Any, arrays: Arrays, *given: object) -> list[Array]:
        if any(map(_is_differentiated, arrays)):
            return transformed(arrays, *given)
        with torch._C._AutoDispatchBelowAutograd():
            return operator.redispatch(keys & torch._C._after_autograd_keyset, arrays, *given)  # type: ignore[no-any-return]

    _LIBRARY.define(
        f"{name}(Tensor[] arrays{', ' if options else ''}{options}) -> Tensor[]",
        tags=torch.Tag.pt2_compliant_tag,
    )
    operator = getattr(torch.ops.lapilli, name).default
    _LIBRARY.impl(name, torch.compiler.disable(kernel), "CompositeExplicitAutograd")
    _LIBRARY.impl(name, with_derivatives, "Autograd", with_keyset=True)
    _LIBRARY.impl(name, transformed, "FuncTorchDynamicLayerFrontMode")
    torch.library.register_fake(operator, fake_kernel, lib=_LIBRARY)


for _name, _operation in OPERATIONS.items():
    if _operation.composed is None:
        _register(_name, _operation.options)


def _run_on_tensors(name: str, tensors: Arrays, options: Options) -> Results:
    dtype = getattr(torch, common_dtype(name, tensors))
    device = next((tensor for tensor in tensors if tensor.is_cuda), tensors[0]).device
    return run_operation(_TORCH, name, [tensor.to(device, dtype) for tensor in tensors], options)


torch.compiler.allow_in_graph(_run_on_tensors)


def _as_tensor(array: Array) -> Array:
    if isinstance(array, torch.Tensor):
        return array
    if not torch.compiler.is_compiling():
        refuse_derivatives(array, "an item of the list")
        if hasattr(array, "__dlpack__") and not isinstance(array, np.ndarray):
            return torch.from_dlpack(array)
    return torch.from_numpy(np.array(array))


def run(name: str, arrays: Arrays, options: Options) -> Results:
    return _run_on_tensors(name, [_as_tensor(array) for array in arrays], options)
