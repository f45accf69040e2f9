"""PyTorch tensors, read directly: their `__dlpack__` takes longer than a small call."""

from collections.abc import Callable
from functools import cache, partial

import torch

from .._dtypes import dtype_name, working_dtype
from .._native import Call, Operand, Session, address_operand
from .base import Allocator, Argument, Array, require_gpu
from .torch_tracking import refuse_tracked


def _public_current_stream(gpu: int) -> int:
    return int(torch.cuda.current_stream(gpu).cuda_stream)


# The private function makes no Stream object, and so saves several microseconds.
_current_stream: Callable[[int], int] = getattr(
    torch._C, "_cuda_getCurrentRawStream", _public_current_stream
)

# Inside `torch.func.grad`, even a constant's copy would be a wrapper with no memory.
_outside_transforms = torch._C._DisableFuncTorch
_are_transforms_active = torch._C._are_functorch_transforms_active


def _allocate(device: torch.device, shape: tuple[int, ...], dtype: str) -> tuple[Array, int]:
    try:
        result = torch.empty(size=shape, dtype=getattr(torch, dtype), device=device)
    except RuntimeError as error:
        # Only the allocator for CUDA has an exception class of its own.
        if isinstance(error, torch.cuda.OutOfMemoryError) or "allocate memory" in str(error):
            raise MemoryError(str(error)) from None
        raise
    return result, result.data_ptr()


def _checked_gpu(tensor: Array) -> int | None:
    """The ordinal of its card, or None for the host. Raises TypeError if no call can take it."""
    refuse_tracked(tensor, "the tensor")
    if tensor.layout is not torch.strided or tensor.is_nested:
        raise TypeError("sparse and nested tensors are not supported: make it dense first")
    if tensor.is_cpu:
        return None
    if not tensor.is_cuda:
        raise TypeError(f"tensors on {tensor.device} are not supported: use cpu or cuda")
    return int(tensor.get_device())


def _operand(tensor: Array, dtype: str, gpu: int | None) -> Operand | None:
    if tensor.is_conj() or tensor.is_neg():
        return None  # its memory does not hold its values
    address, shape, strides = tensor.data_ptr(), tensor.shape, tensor.stride()
    return address_operand(tensor, dtype, address, shape, strides, gpu, False)


def _converted(tensor: Array, dtype: torch.dtype) -> Array:
    if not _are_transforms_active():
        return tensor.to(dtype=dtype, copy=True)
    with _outside_transforms():
        return tensor.to(dtype=dtype, copy=True)


def _note_overwrite(tensor: Array) -> None:
    """Autograd may have saved this tensor, and must learn that it has changed."""
    if not tensor.is_inference():
        torch.autograd.graph.increment_version(tensor)


@cache
def _working_dtype(first: torch.dtype, last: torch.dtype) -> tuple[torch.dtype, str]:
    name = working_dtype(dtype_name(first), dtype_name(last))
    return getattr(torch, name), name


class TorchArgument(Argument):
    __slots__ = ()

    def __init__(self, array: Array) -> None:
        self.gpu = _checked_gpu(array)
        self.array = array
        self.dtype = dtype_name(array.dtype)

    @staticmethod
    def direct_call(session: Session, arrays: tuple[Array, ...], overwrite: bool) -> Call | None:
        first, last = arrays[0], arrays[-1]
        gpu = _checked_gpu(first)
        if last is not first and (type(last) is not type(first) or _checked_gpu(last) != gpu):
            return None
        if _are_transforms_active():
            return None
        dtype, name = _working_dtype(first.dtype, last.dtype)
        operands = []
        for tensor in arrays:
            operand = _operand(
                tensor if tensor.dtype is dtype else _converted(tensor, dtype), name, gpu
            )
            if operand is None:
                return None
            operands.append(operand)
        if overwrite and first.dtype is dtype:
            _note_overwrite(first)
        if gpu is not None:
            require_gpu(gpu)
        stream = 0 if gpu is None else _current_stream(gpu)
        return Call(session, operands, overwrite, partial(_allocate, first.device), stream)

    def _view(self) -> Operand | None:
        return _operand(self.array, self.dtype, self.gpu)

    def _copy(self, dtype: str) -> Array:
        return _converted(self.array, getattr(torch, dtype))

    def note_overwrite(self) -> None:
        _note_overwrite(self.array)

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
