"""Which type a call works in. Types go by NumPy's names, which the other libraries share."""

import re
from functools import lru_cache
from typing import Any

import numpy as np

FLOATING = ("float32", "float64", "complex64", "complex128")
PIVOTS = "int64"
_INTEGER = re.compile(r"u?int(8|16|32|64)")


@lru_cache(maxsize=256)
def dtype_name(dtype: object) -> str:
    """The name of any library's dtype, whatever its byte order."""
    return str(getattr(dtype, "name", dtype)).removeprefix("torch.")


def requested_dtype(dtype: Any) -> str:
    """The name for a `dtype` argument: any library's floating type, or what `np.dtype` takes."""
    name = dtype_name(dtype)
    if name not in FLOATING and (name := np.dtype(dtype).name) not in FLOATING:
        raise TypeError(f"dtype must be float32, float64, complex64 or complex128, not {name}")
    return name


@lru_cache(maxsize=256)
def working_dtype(*dtypes: str) -> str:
    """The common type, by the rule of `numpy.linalg`: integers count as float64."""
    for dtype in dtypes:
        if dtype not in (*FLOATING, "bool") and not _INTEGER.fullmatch(dtype):
            raise TypeError(
                f"arrays of {dtype} are not supported: "
                "convert to float32, float64, complex64 or complex128"
            )
    single = all(map(is_single, dtypes))
    if any(map(is_complex, dtypes)):
        return "complex64" if single else "complex128"
    return "float32" if single else "float64"


def is_single(dtype: str) -> bool:
    return dtype in ("float32", "complex64")


def is_complex(dtype: str) -> bool:
    return dtype.startswith("complex")


def complex_of(dtype: str) -> str:
    """The complex type of the same precision."""
    return working_dtype(dtype, "complex64")


def real_of_dtype(dtype: str) -> str:
    """The real type of the same precision."""
    return "float32" if is_single(dtype) else "float64"


@lru_cache(maxsize=256)
def common_dtype(pivots: int | None, *dtypes: str) -> str:
    """The `working_dtype` of all but the type at position `pivots`, which must be an integer's."""
    if pivots is not None and not _INTEGER.fullmatch(dtypes[pivots]):
        raise TypeError(f"the pivots must be integers, not {dtypes[pivots]}")
    return working_dtype(*[dtype for position, dtype in enumerate(dtypes) if position != pivots])
