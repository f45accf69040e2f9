"""Times `qr`, `lstsq` and `svdvals` of tall float64 matrices, on the GPU and streamed to it.

python tall.py [ROWS]   (the streamed matrix has 512 columns and by default 8,000,000 rows: 33 GB)
"""

import math
import sys
import time
from functools import partial

import torch
from eigh_forms import report

import lapilli as lp

STREAMED_COLUMNS = 512


def tall(m: int, n: int, condition: float) -> torch.Tensor:
    """A normal matrix, times one whose singular values fall geometrically."""
    normal = partial(torch.randn, dtype=torch.float64, device="cuda")
    values = torch.logspace(0, -math.log10(condition), n, dtype=torch.float64, device="cuda")
    return normal(m, n) @ (values[:, None] * torch.linalg.qr(normal(n, n)).Q)


def stream(m: int) -> None:
    """The matrix repeats one block, which is quicker than drawing so many random numbers."""
    block = tall(min(m, 100_000), STREAMED_COLUMNS, 1e4).cpu()
    a = torch.empty(m, STREAMED_COLUMNS, dtype=torch.float64)
    for rows in a.split(len(block)):
        rows.copy_(block[: len(rows)])
    with lp.Context("cuda:0", memory="2GiB") as context:
        lp.svdvals(a[: 4 * len(block)])
        before = context.stats.bytes_to_device
        start = time.perf_counter()
        lp.svdvals(a)
        seconds = time.perf_counter() - start
    crossings = (context.stats.bytes_to_device - before) / a.nbytes
    print(
        f"svdvals, {m} x {STREAMED_COLUMNS} in pageable memory, cap 2 GiB: {seconds:.2f} s, "
        f"{a.nbytes / seconds / 1e9:.1f} GB/s, {crossings:.3f} crossings of the bus"
    )


def main() -> None:
    for m, n in [(2_000_000, 32), (1_000_000, 256), (100_000, 2048)]:
        for condition in (1, 1e4, 1e14):
            a = tall(m, n, condition)
            case = f"{m} x {n}, condition {condition:.0e}"
            report(f"qr, {case}", partial(lp.qr, a))
            if n == 256:
                report(f"lstsq, {case}", partial(lp.lstsq, a, torch.randn_like(a[:, 0])))
        report("  PyTorch's qr", partial(torch.linalg.qr, a))
        if n == 256:
            report("  PyTorch's lstsq", partial(torch.linalg.lstsq, a, torch.randn_like(a[:, :1])))
            report(f"qr, {n} x {m}", partial(lp.qr, a.T))
            report("  PyTorch's qr", partial(torch.linalg.qr, a.T))
    stream(int(sys.argv[1]) if len(sys.argv) > 1 else 8_000_000)


if __name__ == "__main__":
    main()
