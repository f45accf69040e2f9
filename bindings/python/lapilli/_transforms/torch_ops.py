"""The operations as PyTorch's custom operators, `torch.ops.lapilli.*`.

An operator has a fake kernel and a reverse derivative. Forward derivatives and `torch.func` need an
`autograd.Function` around it, which `torch.compile` takes whole and traces later.
"""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.autograd import forward_ad

from .._arrays import Array, refuse_derivatives
from .._context import entered_context
from .._dtypes import dtype_name, working_dtype
from .calls import run_on_data, run_operation, with_batch_axis_first
from .framework import Arrays, Framework, Options, Results
from .operations import OPERATIONS, result_dtype
from .transposition import Transposing, pull_back


def _is_differentiated(tensor: Array) -> bool:
    """Under vmap that is not yet known. The batching rule asks again, of the tensor inside."""
    functorch = torch._C._functorch
    if functorch.is_functorch_wrapped_tensor(tensor):
        return not functorch.is_batchedtensor(tensor)
    if tensor.requires_grad and torch.is_grad_enabled():
        return True
    return forward_ad.unpack_dual(tensor).tangent is not None


class Torch(Framework):
    xp = torch

    def call(self, name: str, arrays: Arrays, *options: object) -> Results:
        by_others = OPERATIONS[name].by_others
        if by_others is not None and any(map(_is_differentiated, arrays)):
            results = by_others(self, arrays, *options)
            if results is not None:
                return results
        return tuple(_Function.apply(_Call(name, options), *arrays))

    def constant(self, array: Array) -> Array:
        return array.detach()

    def half_lower(self, t: Array) -> Array:
        """In one pass over the matrix, since eager PyTorch fuses nothing."""
        lower = torch.tril(t)
        lower.diagonal(0, -2, -1).mul_(0.5)
        return lower


_TORCH = Torch()


@dataclass(frozen=True)
class _Call:
    name: str
    options: Options

    def kept(self, arrays: Arrays, results: Arrays) -> list[Array]:
        operation = OPERATIONS[self.name]
        return [*arrays[: operation.keeps], *results[: operation.keeps_results]]


def _save(call: _Call, ctx: Any, arrays: Arrays, results: Arrays) -> None:
    ctx.call, ctx.context, ctx.device = call, entered_context(), arrays[0].device.type
    ctx.shapes, ctx.dtype = [array.shape for array in arrays], arrays[0].dtype
    ctx.save_for_backward(*call.kept(arrays, results))


def _tangents(ctx: Any, f: Framework, saved: Arrays, tangents: Arrays) -> Results:
    operation = OPERATIONS[ctx.call.name]
    if operation.tangents is None:
        raise TypeError(f"call lapilli.{ctx.call.name} for a derivative, and not its operator")
    kept = min(operation.keeps, len(ctx.shapes))
    arrays, results = saved[:kept], saved[kept:]
    return operation.tangents(f, arrays, results, tangents, *ctx.call.options)


def _gradients(ctx: Any, wanted: list[bool], cotangents: Arrays) -> list[Array]:
    formula = partial(_tangents, ctx, Transposing(_TORCH), ctx.saved_tensors)
    # Autograd has threads of its own, and runs after the `with` block has ended.
    with ctx.context or nullcontext(), torch.autocast(ctx.device, enabled=False):
        gradients = pull_back(formula, wanted, cotangents)
    return [
        None if g is None else (g if ctx.dtype.is_complex else g.real).sum_to_size(shape)
        for g, shape in zip(gradients, ctx.shapes, strict=True)
    ]


class _Function(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(call: _Call, *arrays: Array) -> Results:
        if (composed := OPERATIONS[call.name].composed) is not None:
            return composed(_TORCH, [array.detach() for array in arrays])
        return tuple(getattr(torch.ops.lapilli, call.name)(arrays, *call.options))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Results) -> None:
        call, *arrays = inputs
        _save(call, ctx, arrays, output)
        ctx.save_for_forward(*call.kept(arrays, output))
        ctx.mark_non_differentiable(*[result for result in output if result.dtype == torch.int64])
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, *cotangents: Array) -> Results:
        return None, *_gradients(ctx, list(ctx.needs_input_grad[1:]), cotangents)

    @staticmethod
    def jvp(ctx: Any, _: None, *given: Array) -> Results:
        # PyTorch turns forward mode off here, which would make a nested one give zero.
        with forward_ad._set_fwd_grad_enabled(True), torch.autocast(ctx.device, enabled=False):
            # There is only level 0, and torch.compile does not tell `forward_ad` that it is in it.
            saved = [forward_ad.unpack_dual(tensor, level=0).primal for tensor in ctx.saved_tensors]
            tangents = [
                saved[0].new_zeros(shape, dtype=ctx.dtype) if tangent is None else tangent
                for tangent, shape in zip(given, ctx.shapes, strict=True)
            ]
            return _tangents(ctx, _TORCH, saved, tangents)

    @staticmethod
    def vmap(_: Any, axes: Arrays, call: _Call, *arrays: Array) -> tuple[Results, int]:
        batched = with_batch_axis_first(_TORCH, arrays, axes[1:])
        return _TORCH.call(call.name, batched, *call.options), 0


def _register(name: str, options: str) -> None:
    def kernel(arrays: Arrays, *given: object) -> list[Array]:
        return run_on_data(name, [array.detach() for array in arrays], given)

    def fake_kernel(arrays: Arrays, *given: object) -> list[Array]:
        batch = torch.broadcast_shapes(*[array.shape[:-2] for array in arrays])
        dtype = dtype_name(arrays[0].dtype)
        return [
            arrays[0].new_empty((*batch, *axes), dtype=getattr(torch, result_dtype(dtype, kind)))
            for axes, kind in filter(None, OPERATIONS[name].results(arrays, given))
        ]

    def save(ctx: Any, inputs: tuple[Any, ...], output: Arrays) -> None:
        _save(_Call(name, inputs[1:]), ctx, inputs[0], output)

    def backward(ctx: Any, cotangents: Arrays) -> Results:
        # PyTorch takes an empty list for one of tensors.
        of_options = [option if option == [] else None for option in ctx.call.options]
        return _gradients(ctx, ctx.needs_input_grad[0], cotangents), *of_options

    schema = f"(Tensor[] arrays{', ' if options else ''}{options}) -> Tensor[]"
    operator = torch.library.custom_op(f"lapilli::{name}", kernel, mutates_args=(), schema=schema)
    operator.register_fake(fake_kernel)
    operator.register_autograd(backward, setup_context=save)


for _name, _operation in OPERATIONS.items():
    if _operation.composed is None:
        _register(_name, _operation.options)


def _run_on_tensors(name: str, tensors: Arrays, options: Options) -> Results:
    dtype = getattr(torch, working_dtype(*[dtype_name(tensor.dtype) for tensor in tensors]))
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
