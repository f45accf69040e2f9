"""Times the forms of `eigh` on PyTorch's CUDA tensors: batches, subsets, pencils and fast math."""

import time
from collections.abc import Callable
from functools import partial

import torch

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


def main() -> None:
    for count, n in [(64, 256), (32, 512), (16, 1024), (8, 2048)]:
        report(
            f"float32, {count} of {n}", partial(lp.eigh, hermitian(count, n, dtype=torch.float32))
        )
    a = hermitian(LARGE)
    b = hermitian(LARGE) / 1024 + torch.eye(LARGE, device="cuda")
    report(f"float64, {LARGE}", partial(lp.eigh, a))
    report(f"float64, {LARGE}, the lowest 10", partial(lp.eigh, a, subset=(0, 10)))
    report(f"float64, {LARGE}, generalized", partial(lp.eigh, a, b))
    for dtype in ("float32", "complex64"):
        a = hermitian(LARGE, dtype=getattr(torch, dtype))
        for math in ("standard", "fast"):
            with lp.Context(math=math):
                report(f"{dtype}, {LARGE}, {math} math", partial(lp.eigh, a))


if __name__ == "__main__":
    main()
