"""Times the forms of `eigh` on PyTorch's CUDA tensors: batches, subsets, pencils and fast math."""

import time
from collections.abc import Callable
from functools import partial

import cusolver
import torch
from beside_torch import least_time_in_place

import lapilli as lp

LARGE = 16384


def hermitian(*shape: int, dtype: torch.dtype = torch.float64) -> torch.Tensor:
    a = torch.randn(*shape, shape[-1], dtype=dtype, device="cuda")
    return a + a.mH


def report(name: str, call: Callable[[], object]) -> float:
    """Print and return the best time of the calls that follow a warm-up, for half a second."""
    call()
    times: list[float] = []
    while sum(times) < 0.5 and len(times) < 20:
        torch.cuda.synchronize()
        start = time.perf_counter()
        call()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    print(f"{name:40} {1e3 * min(times):9.2f} ms", flush=True)
    return min(times)


def report_peer(routine: Callable[..., Callable[[], None]], a: torch.Tensor, *b: object) -> None:
    work, info = a.clone(), cusolver.info_for(len(a))
    seconds = least_time_in_place(routine(work, *b, info), work, a)
    if info.any():
        raise RuntimeError(f"cuSOLVER failed in {routine.__name__}")
    print(f"  {cusolver.name():38} {1e3 * seconds:9.2f} ms", flush=True)


def main() -> None:
    for count, n in [(64, 256), (32, 512), (16, 1024), (8, 2048)]:
        a = hermitian(count, n, dtype=torch.float32)
        report(f"float32, {count} of {n}", partial(lp.eigh, a))
        report_peer(cusolver.batched_eigh, a)
    for n in (1000, 1500, 3001):
        a = hermitian(n)
        report(f"float64, {n}", partial(lp.eigh, a))
        report("  PyTorch", partial(torch.linalg.eigh, a))
    a = hermitian(LARGE)
    b = hermitian(LARGE) / 1024 + torch.eye(LARGE, device="cuda")
    report(f"float64, {LARGE}", partial(lp.eigh, a))
    report(f"float64, {LARGE}, the lowest 10", partial(lp.eigh, a, subset=(0, 10)))
    report(f"float64, {LARGE}, generalized", partial(lp.eigh, a, b))
    report_peer(cusolver.generalized_eigh, a, b)
    for dtype in ("float32", "complex64"):
        a = hermitian(LARGE, dtype=getattr(torch, dtype))
        for math in ("standard", "fast"):
            with lp.Context(math=math):
                report(f"{dtype}, {LARGE}, {math} math", partial(lp.eigh, a))


if __name__ == "__main__":
    main()
