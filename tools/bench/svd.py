"""Times the SVD of square matrices and batches beside cuSOLVER's `gesvdp`. Prints Markdown.

Lapilli's time is the whole call from Python, on PyTorch's CUDA tensors.
"""

from collections.abc import Callable
from functools import partial

import cusolver
import torch
from beside_torch import least_time, least_time_in_place

import lapilli as lp

ORDERS = [256, 1024, 4096, 8192, 16384]
BATCHES = [(256, 128), (64, 256), (32, 512), (16, 1024)]
AWKWARD_ORDER = 4096


def random(*shape: int, dtype: torch.dtype = torch.float64) -> torch.Tensor:
    return torch.randn(*shape, dtype=dtype, device="cuda")


def workspace(routine: Callable[..., object], a: torch.Tensor) -> float:
    """In units of the matrix's size, where the call may overwrite it."""
    with lp.Context() as context:
        routine(a.mT.clone(), overwrite=True)
        return float(context.stats.peak_device_bytes / a.nbytes)


def time_of_gesvdp(a: torch.Tensor, with_vectors: bool) -> float:
    work = a.clone()
    return least_time_in_place(cusolver.polar_svd(work, cusolver.info_for(), with_vectors), work, a)


def print_row(name: str, a: torch.Tensor) -> None:
    """gesvdp takes one matrix, so a batch's peer is its members' time or PyTorch's, if less."""
    cells = []
    for ours, torchs in ((lp.svd, torch.linalg.svd), (lp.svdvals, torch.linalg.svdvals)):
        members = a.reshape(-1, *a.shape[-2:])
        peer = len(members) * time_of_gesvdp(members[0], ours is lp.svd)
        if a.ndim > 2:
            peer = min(peer, least_time(partial(torchs, a), 0.05))
        cells += [f"{1e3 * least_time(partial(ours, a), 0.2):.4g}", f"{1e3 * peer:.4g}"]
    cells += [f"{workspace(call, a):.2f}" for call in (lp.svd, lp.svdvals)]
    print(f"| {name} |", " | ".join(cells), "|", flush=True)


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, {cusolver.name()}\n")
    print("| case | `svd` | cuSOLVER | `svdvals` | cuSOLVER | workspace of `svd` | of `svdvals` |")
    print("|---" * 7 + "|")
    for n in ORDERS:
        print_row(f"float64, {n}", random(n, n))
    n = AWKWARD_ORDER
    print_row(f"float64, {n}, rank 100", random(n, 100) @ random(100, n))
    u, v = (lp.qr(random(n, n)).Q for _ in range(2))
    values = torch.logspace(0, -16, n, dtype=u.dtype, device="cuda")
    print_row(f"float64, {n}, condition 1e16", (u * values) @ v)
    for dtype in ("float32", "complex64", "complex128"):
        print_row(f"{dtype}, {n}", random(n, n, dtype=getattr(torch, dtype)))
    for count, n in BATCHES:
        print_row(f"float32, {count} of {n}", random(count, n, n, dtype=torch.float32))


if __name__ == "__main__":
    main()
