"""PyTorch tensors, read directly: their `__dlpack__` takes longer than a small call."""

from collections.abc import Callable

import torch

from .._dtypes import dtype_name
from .._native import Operand, address_operand
from .base import Allocator, Argument, Array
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
        return self._allocate_outside_transforms if _are_transforms_active() else self._allocate

    def _allocate_outside_transforms(self, shape: tuple[int, ...], dtype: str) -> tuple[Array, int]:
        with _outside_transforms():
            return self._allocate(shape, dtype)

    def _allocate(self, shape: tuple[int, ...], dtype: str) -> tuple[Array, int]:
        try:
            result = torch.empty(size=shape, dtype=getattr(torch, dtype), device=self.array.device)
        except RuntimeError as error:
            # Only the allocator for CUDA has an exception class of its own.
            if isinstance(error, torch.cuda.OutOfMemoryError) or "allocate memory" in str(error):
                raise MemoryError(str(error)) from None
            raise
        return result, result.data_ptr()
