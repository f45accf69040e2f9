"""The shared libraries that were built beside the package, and the C interface through ctypes."""

import ctypes
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import lapilli as lp
from platforms import gpu_library

PREFIXES = {"float32": "s", "float64": "d", "complex64": "c", "complex128": "z"}
HERMITIAN = ["trd", "ev", "evd", "evx", "evr", "gv", "gvd", "gvx"]
REAL_NAMES = {"ungqr": "orgqr"} | {f"he{name}": f"sy{name}" for name in HERMITIAN}
MEMORY, DEVICE, NON_FINITE, INVALID, NO_CONVERGENCE, CALLBACK = range(-1001, -1007, -1)


def built(name):
    path = Path(lp.__file__).parents[2] / "lib" / name
    if not path.exists():
        pytest.skip("the package is not in a build tree")
    return path


@cache
def library():
    loaded = ctypes.CDLL(built("liblapilli.so"))
    loaded.lapilli_last_error.restype = ctypes.c_char_p
    return loaded


def last_error():
    return library().lapilli_last_error().decode()


def typed_name(name, dtype):
    return PREFIXES[dtype.name] + (REAL_NAMES.get(name, name) if dtype.kind == "f" else name)


def call(name, *arguments):
    def converted(x):
        if isinstance(x, str):
            return ctypes.c_char(x.encode())
        if isinstance(x, np.float32):
            return ctypes.c_float(x)
        if isinstance(x, int | float):
            return ctypes.c_int64(x) if isinstance(x, int) else ctypes.c_double(x)
        return ctypes.c_void_p(x.ctypes.data) if isinstance(x, np.ndarray) else x

    function = getattr(library(), f"lapilli_{name}")
    function.restype = ctypes.c_int64
    return function(*map(converted, arguments))


class Padded:
    """A column-major matrix with NaN between its columns. It stands for two arguments."""

    def __init__(self, entries, dtype=None):
        rows, cols = entries.shape
        self.memory = np.full((rows + 3, cols), np.nan, dtype or entries.dtype, order="F")
        self.entries = self.memory[:rows]
        self.entries[...] = entries


class Caller:
    """Calls routines on a context of its own. With `on_card`, the arrays are there meanwhile."""

    def __init__(self, devices, on_card=False, memory=None):
        self.torch = gpu_library("torch") if on_card else None
        self.is_gpu = on_card or "cuda" in devices
        self.context = ctypes.c_void_p()
        status = call("context_create", ctypes.byref(self.context), devices.encode(), memory, None)
        assert status == 0, last_error()

    def close(self):
        library().lapilli_context_destroy(self.context)

    def __call__(self, name, dtype, *arguments, with_context=True):
        flat = [self.context] if with_context else []
        for x in arguments:
            flat += [x.memory, len(x.memory)] if isinstance(x, Padded) else [x]
        arrays = {i: x for i, x in enumerate(flat) if isinstance(x, np.ndarray) and self.torch}
        tensors = {i: self.torch.from_numpy(x.T.copy()).cuda() for i, x in arrays.items()}
        for i, tensor in tensors.items():
            flat[i] = ctypes.c_void_p(tensor.data_ptr())
        status = call(typed_name(name, np.dtype(dtype)), *flat)
        for i, tensor in tensors.items():
            arrays[i].T[...] = tensor.cpu().numpy()
        for x in arguments:
            if isinstance(x, Padded):
                assert np.isnan(x.memory[-3:]).all(), "the padding was written to"
        return status
