"""CuPy arrays, read directly: its `__dlpack__` has exported negative strides wrongly."""

import cupy

from .._dtypes import dtype_name
from .._native import Operand, address_operand
from .base import Allocator, Argument, Array


class CuPyArgument(Argument):
    __slots__ = ()

    def __init__(self, array: Array) -> None:
        self.array = array
        self.dtype = dtype_name(array.dtype)
        self.gpu = array.device.id

    def _view(self) -> Operand | None:
        array = self.array
        return address_operand(
            array,
            self.dtype,
            array.data.ptr,
            array.shape,
            array.strides,
            self.gpu,
            byte_strides=True,
        )

    def _copy(self, dtype: str) -> Array:
        source = self.array
        size = source.itemsize
        with cupy.cuda.Device(self.gpu):
            if source.data.ptr % size or any(stride % size for stride in source.strides):
                # A GPU faults on a misaligned entry, so gather these byte by byte.
                raw = cupy.ndarray(
                    (*source.shape, size), "uint8", source.data, (*source.strides, 1)
                )
                source = cupy.ndarray(source.shape, source.dtype, raw.copy(order="C").data)
            return source.astype(dtype, copy=source is self.array)

    def stream(self) -> int:
        return int(cupy.cuda.get_current_stream(self.gpu).ptr)

    def wait(self) -> None:
        with cupy.cuda.Device(self.gpu):
            cupy.cuda.get_current_stream().synchronize()

    def allocator(self) -> Allocator:
        return self._allocate

    def _allocate(self, shape: tuple[int, ...], dtype: str) -> tuple[Array, int]:
        with cupy.cuda.Device(self.gpu):
            result = cupy.empty(shape, dtype)
        return result, result.data.ptr
