"""PyTorch tensors, read directly: their `__dlpack__` takes longer than a small call."""

from collections.abc import Callable
from functools import partial

import torch
from torch.autograd import forward_ad

from .._dtypes import FLOATING, dtype_name
from .._native import Call, Operand, Session, address_operand
from .base import Allocator, Argument, Array, require_gpu
from .derivatives import refuse_torch_derivatives


def _public_current_stream(gpu: int) -> int:
    return int(torch.cuda.current_stream(gpu).cuda_stream)


# The private function makes no Stream object, and so saves several microseconds.
_current_stream: Callable[[int], int] = getattr(
    torch._C, "_cuda_getCurrentRawStream", _public_current_stream
)

# Inside `torch.func.grad`, even a constant's copy would be a wrapper with no memory.
_outside_transforms = torch._C._DisableFuncTorch
_are_transforms_active = torch._C._are_functorch_transforms_active
_is_wrapped = torch._C._functorch.is_functorch_wrapped_tensor

_NAMES = {getattr(torch, name): name for name in FLOATING}


def _allocate(device: torch.device, shape: tuple[int, ...], dtype: str) -> tuple[Array, int]:
    try:
        result = torch.empty(size=shape, dtype=getattr(torch, dtype), device=device)
    except RuntimeError as error:
        # Only the allocator for CUDA has an exception class of its own.
        if isinstance(error, torch.cuda.OutOfMemoryError) or "allocate memory" in str(error):
            raise MemoryError(str(error)) from None
        raise
    return result, result.data_ptr()


def _is_any_transform_active() -> bool:
    return bool(
        forward_ad._current_level >= 0
        or _are_transforms_active()
        or torch._C._is_tracing()
        or torch._C._len_torch_dispatch_stack()
    )


class TorchArgument(Argument):
    __slots__ = ()

    def __init__(self, array: Array) -> None:
        refuse_torch_derivatives(torch, array, "the tensor")
        if array.layout is not torch.strided or array.is_nested:
            raise TypeError("sparse and nested tensors are not supported: make it dense first")
        if array.is_cuda:
            self.gpu = array.get_device()
        elif array.is_cpu:
            self.gpu = None
        else:
            raise TypeError(f"tensors on {array.device} are not supported: use cpu or cuda")
        self.array = array
        self.dtype = dtype_name(array.dtype)

    @staticmethod
    def direct_call(session: Session, arrays: tuple[Array, ...]) -> Call | None:
        first = arrays[0]
        dtype, device = first.dtype, first.device
        name, gpu = _NAMES.get(dtype), device.index if first.is_cuda else None
        if name is None or (gpu is None and not first.is_cpu) or _is_any_transform_active():
            return None
        operands = []
        for t in arrays:
            if t is not first and (
                type(t) is not type(first) or t.dtype is not dtype or t.device != device
            ):
                return None
            if (t.requires_grad and torch.is_grad_enabled()) or _is_wrapped(t):
                return None
            if t.layout is not torch.strided or t.is_nested or t.is_conj() or t.is_neg():
                return None
            operand = address_operand(t, name, t.data_ptr(), t.shape, t.stride(), gpu, False)
            if operand is None:
                return None
            operands.append(operand)
        if gpu is not None:
            require_gpu(gpu)
        stream = 0 if gpu is None else _current_stream(gpu)
        return Call(session, operands, False, partial(_allocate, device), stream)

    def _view(self) -> Operand | None:
        tensor = self.array
        if tensor.is_conj() or tensor.is_neg():
            return None  # its memory does not hold its values
        return address_operand(
            tensor,
            self.dtype,
            tensor.data_ptr(),
            tensor.shape,
            tensor.stride(),
            self.gpu,
            byte_strides=False,
        )

    def _copy(self, dtype: str) -> Array:
        with _outside_transforms():
            return self.array.to(getattr(torch, dtype), copy=True)

    def note_overwrite(self) -> None:
        # Autograd may have saved this tensor, and must learn that it has changed.
        if not self.array.is_inference():
            torch.autograd.graph.increment_version(self.array)

    def stream(self) -> int:
        return 0 if self.gpu is None else _current_stream(self.gpu)

    def wait(self) -> None:
        torch.cuda.current_stream(self.gpu).synchronize()

    def allocator(self) -> Allocator:
        if _are_transforms_active():
            return self._allocate_outside_transforms
        return partial(_allocate, self.array.device)

    def _allocate_outside_transforms(self, shape: tuple[int, ...], dtype: str) -> tuple[Array, int]:
        with _outside_transforms():
            return _allocate(self.array.device, shape, dtype)
