"""cuSOLVER's own routines on PyTorch's tensors, with their workspace allocated beforehand.

Each takes a square matrix, and returns a call that may be timed. That call overwrites it.
"""

import ctypes
import functools
from collections.abc import Callable

import torch

LOWER, WITH_VECTORS = 0, 1
DATA_TYPES = {torch.float32: 0, torch.float64: 1, torch.complex64: 4, torch.complex128: 5}


@functools.cache
def library() -> tuple[ctypes.CDLL, ctypes.c_void_p]:
    """The first that was loaded, as by LD_PRELOAD, and a handle that is never destroyed."""
    loaded, handle = ctypes.CDLL("libcusolver.so.12"), ctypes.c_void_p()
    if status := loaded.cusolverDnCreate(ctypes.byref(handle)):
        raise RuntimeError(f"cuSOLVER did not start: {status}")
    return loaded, handle


def name() -> str:
    parts = [ctypes.c_int() for _ in range(3)]
    for kind, part in enumerate(parts):
        if status := library()[0].cusolverGetProperty(kind, ctypes.byref(part)):
            raise RuntimeError(f"cuSOLVER did not give its version: {status}")
    return "cuSOLVER " + ".".join(str(part.value) for part in parts)


def call(routine: str, *arguments: object) -> None:
    loaded, handle = library()
    given = [ctypes.c_void_p(x.data_ptr()) if isinstance(x, torch.Tensor) else x for x in arguments]
    if status := getattr(loaded, f"cusolverDn{routine}")(handle, *given):
        raise RuntimeError(f"cuSOLVER's {routine} returned {status}")


def info_for(members: int = 1) -> torch.Tensor:
    return torch.zeros(members, dtype=torch.int32, device="cuda")


def in_place(routine: str, a: torch.Tensor, info: torch.Tensor) -> Callable[[], None]:
    """`potrf` or `potri`, on what is the lower triangle in column-major order."""
    typed = ("D" if a.dtype == torch.float64 else "S") + routine
    size, n = ctypes.c_int(), len(a)
    call(f"{typed}_bufferSize", LOWER, n, a, n, ctypes.byref(size))
    work = a.new_empty(size.value)
    return functools.partial(call, typed, LOWER, n, a, n, work, size, info)


def solve(a: torch.Tensor, b: torch.Tensor, info: torch.Tensor) -> Callable[[], None]:
    """In float64. The vector `b` becomes the solution."""
    factor, n = in_place("potrf", a, info), len(a)
    unused = info_for()

    def both() -> None:
        factor()
        call("Dpotrs", LOWER, n, 1, a, n, b, n, unused)

    return both


def generalized_eigh(a: torch.Tensor, b: torch.Tensor, info: torch.Tensor) -> Callable[[], None]:
    """`sygvd` in float64. The call works on a copy of `b`."""
    size, n, factor = ctypes.c_int(), len(a), b.clone()
    problem = (1, WITH_VECTORS, LOWER, n, a, n, factor, n, a.new_empty(n))
    call("Dsygvd_bufferSize", *problem, ctypes.byref(size))
    work = a.new_empty(size.value)

    def run() -> None:
        factor.copy_(b)
        call("Dsygvd", *problem, work, size, info)

    return run


def workspace_for(routine: str, *arguments: object, last: tuple[object, ...] = ()) -> list[object]:
    """The four arguments that give one of the 64-bit routines its memory."""
    size, host_size = ctypes.c_size_t(), ctypes.c_size_t()
    call(f"{routine}_bufferSize", *arguments, ctypes.byref(size), ctypes.byref(host_size), *last)
    work = torch.empty(size.value, dtype=torch.uint8, device="cuda")
    return [work, size, ctypes.create_string_buffer(host_size.value), host_size]


def batched_eigh(a: torch.Tensor, info: torch.Tensor) -> Callable[[], None]:
    members, n = ctypes.c_int64(len(a)), ctypes.c_int64(a.shape[-1])
    kind, values = DATA_TYPES[a.dtype], a.real.new_empty(a.shape[:-1])
    problem = (None, WITH_VECTORS, LOWER, n, kind, a, n, DATA_TYPES[values.dtype], values, kind)
    memory = workspace_for("XsyevBatched", *problem, last=(members,))
    return functools.partial(call, "XsyevBatched", *problem, *memory, info, members)


def polar_svd(a: torch.Tensor, info: torch.Tensor, with_vectors: bool) -> Callable[[], None]:
    n, kind, values = ctypes.c_int64(len(a)), DATA_TYPES[a.dtype], a.real.new_empty(len(a))
    vectors = [part for _ in "uv" for part in (kind, torch.empty_like(a), n)]
    problem = (
        None,
        WITH_VECTORS if with_vectors else 0,
        1,
        n,
        n,
        kind,
        a,
        n,
        DATA_TYPES[values.dtype],
        values,
        *vectors,
        kind,
    )
    memory = workspace_for("Xgesvdp", *problem)
    perturbation = ctypes.pointer(ctypes.c_double())
    return functools.partial(call, "Xgesvdp", *problem, *memory, info, perturbation)
