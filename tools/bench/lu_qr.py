"""Times LU and QR in float64 beside cuSOLVER's, streamed under a cap, and with fast math.

python lu_qr.py [ORDER]   (the streamed matrices have by default 65536 rows: 34 GB; 0 skips them)
"""

import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from eigh_forms import report

import lapilli as lp

normal = partial(torch.randn, dtype=torch.float64, device="cuda")


def gemm_rate() -> float:
    a = normal(16384, 16384)
    return 2 * len(a) ** 3 / report("gemm, 16384", partial(torch.matmul, a, a))


def of_condition(n: int, condition: float) -> torch.Tensor:
    """Its singular values fall geometrically."""
    values = condition ** -torch.linspace(0, 1, n, dtype=torch.float64, device="cuda")
    return (lp.qr(normal(n, n)).Q * values) @ lp.qr(normal(n, n)).Q


def resident() -> None:
    torch.backends.cuda.preferred_linalg_library("cusolver")
    for n in (4096, 8192, 16384, 32768):
        a = normal(n, n)
        report(f"lu_factor, {n}", partial(lp.lu_factor, a))
        report("  cuSOLVER", partial(torch.linalg.lu_factor, a.T))
        report(f"qr, R alone, {n}", partial(lp.qr, a, "r"))
        report("  cuSOLVER", partial(torch.geqrf, a.T))
    on_two_devices("lu_factor", partial(lp.lu_factor, a))
    on_two_devices("qr, R alone", partial(lp.qr, a, "r"))


def on_two_devices(name: str, call: Callable[[], object]) -> None:
    with lp.Context("cuda:0,cuda:0") as context:
        report(f"{name}, two logical devices", call)
    flops = context.stats.device_flops
    print(f"  their operations differ by {max(flops) / min(flops) - 1:.1%}")


def refined(n: int) -> None:
    a, b = of_condition(n, 1e4), normal(n)
    for math in ("standard", "fast"):
        with lp.Context(math=math):
            report(f"solve, {n}, condition 1e4, {math}", partial(lp.solve, a, b))
            x = lp.solve(a, b)
        print(f"  relative residual {(a @ x - b).norm() / x.norm():.1e}")


def fast_cholesky(n: int) -> None:
    a = normal(n, n, dtype=torch.float32)
    a = a + a.T + 8 * n**0.5 * torch.eye(n, device="cuda")
    with lp.Context(math="fast"):
        report(f"cholesky, float32, {n}, fast", partial(lp.cholesky, a))
    report("  PyTorch", partial(torch.linalg.cholesky, a))


def peak_mib() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def resident_mib() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() >> 20


def streamed(name: str, routine: Callable[..., object], m: int, n: int, share: float) -> None:
    """`share` is the seconds that the routine's operations take at the rate of GEMM."""
    a = torch.empty(m, n, dtype=torch.float64)
    for rows in a.split(4096):
        rows.copy_(normal(rows.shape))
    before = resident_mib()
    with lp.Context("cuda:0", memory="8GiB") as context:
        routine(normal(8192, 4096 if m > n else 8192), normal(8192))  # loads the kernels
        start = time.perf_counter()
        routine(a, normal(m).cpu(), overwrite=True)
        seconds = time.perf_counter() - start
    print(
        f"{name}, {m} x {n} in pageable memory, cap 8 GiB: {seconds:.2f} s, {share / seconds:.0%} "
        f"of the GEMM rate, {context.stats.bytes_to_device / 1e9:.0f} GB to the device, "
        f"{peak_mib() - before} MiB more host memory"
    )


def main() -> None:
    rate = gemm_rate()
    resident()
    refined(32768)
    fast_cholesky(32500)
    if m := int(sys.argv[1]) if len(sys.argv) > 1 else 65536:
        n = m * 3 // 4
        streamed("lstsq", lp.lstsq, m, n, (2 * m * n**2 - 2 * n**3 / 3) / rate)
        # The larger matrix comes last, since it sets a higher peak of host memory.
        streamed("solve", lp.solve, m, m, 2 * m**3 / 3 / rate)
        streamed("inv", lambda a, _, **options: lp.inv(a, **options), m, m, 2 * m**3 / rate)


if __name__ == "__main__":
    main()
