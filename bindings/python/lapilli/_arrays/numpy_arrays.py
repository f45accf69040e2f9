"""NumPy arrays, and whatever `np.asarray` takes."""

import numpy as np

from .._dtypes import dtype_name
from .._native import Operand, buffer_operand, is_list_of_numbers
from .base import Allocator, Argument, Array
from .derivatives import refuse_derivatives


class NumPyArgument(Argument):
    __slots__ = ()

    def __init__(self, array: Array) -> None:
        # A subclass is kept, so that an overwritten memmap comes back as itself.
        if not isinstance(array, np.ndarray):
            if not is_list_of_numbers(array):
                refuse_derivatives(array, "an item of the list")
            array = np.asarray(array)
        self.array = array
        self.dtype = dtype_name(self.array.dtype)
        self.gpu = None

    def _view(self) -> Operand | None:
        return buffer_operand(self.array)

    def _copy(self, dtype: str) -> Array:
        return np.array(self.array, dtype=dtype)

    def allocator(self) -> Allocator:
        return np.empty
