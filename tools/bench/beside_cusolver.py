"""Times batches, and the refined solve of fast math, beside cuSOLVER itself. Prints Markdown.

    python tools/bench/beside_cusolver.py
    python tools/bench/beside_cusolver.py --order 16384 --no-batches

Lapilli's time is the whole call from Python, on PyTorch's CUDA tensors.
"""

import argparse
import functools
from pathlib import Path

import cusolver
import torch
from beside_torch import Case, Comparison, Problem, least_time, least_time_in_place, save_cases

import lapilli as lp

BATCHES = [(100000, 3), (10000, 32), (1000, 64), (256, 128), (64, 256), (16, 1024)]
CONDITION = 1e4


def batched_eigh_time(a: torch.Tensor) -> float | None:
    """None if cuSOLVER fails."""
    work, info = a.clone(), cusolver.info_for(len(a))
    try:
        seconds = least_time_in_place(cusolver.batched_eigh(work, info), work, a)
    except RuntimeError:
        return None
    return None if info.any() else seconds


def print_batches() -> list[Case]:
    shapes = [f"{members}x{n}" for members, n in BATCHES]
    print("\n| `eigh` / `syevBatched`, ms |", " | ".join(shapes), "|")
    print("|---" * (1 + len(BATCHES)) + "|")
    cases = []
    for dtype in cusolver.DATA_TYPES:
        torch.cuda.empty_cache()
        batches = [Problem((members,), n, dtype).positive for members, n in BATCHES]
        cells = [
            Comparison(least_time(functools.partial(lp.eigh, a), 0.1), batched_eigh_time(a))
            for a in batches
        ]
        print(f"| {dtype} |", " | ".join(map(str, cells)), "|")
        for cell, shape in zip(cells, shapes, strict=True):
            cases.append(cell.as_case("eigh", shape, dtype, cusolver.name()))
    return cases


def covariance(n: int) -> torch.Tensor:
    """An exponential kernel, with enough on the diagonal for a condition number of CONDITION."""
    points = Problem((), n, torch.float64).random(n, 2)
    a = torch.hypot(*(axis[:, None] - axis for axis in points.T)).neg_().exp_()
    dominant = torch.ones_like(a[0])
    for _ in range(30):
        dominant = a @ (dominant / dominant.norm())
    a.diagonal().add_(dominant.norm() / (CONDITION - 1))
    return a


def print_solve(n: int) -> None:
    torch.cuda.empty_cache()
    a = covariance(n)
    b = Problem((), n, torch.float64).random(1, n)[0]

    def row(name: str, seconds: float, x: torch.Tensor) -> None:
        residual = (b - a @ x).norm() / (a.norm() * x.norm())
        print(f"| {name} | {1e3 * seconds:.0f} | {residual:.1e} |", flush=True)

    print(f"\n| `solve`, float64, n = {n} | ms | residual |\n|---|---|---|")
    for math in ("fast", "standard"):
        with lp.Context(math=math):
            solve = functools.partial(lp.solve, a, b, positive=True)
            row(math, least_time(solve, 0.6), solve())
    work, x, info = a.clone(), b.clone(), cusolver.info_for()
    peer = cusolver.solve(work, x, info)

    def from_b() -> None:
        x.copy_(b)
        peer()

    seconds = least_time_in_place(from_b, work, a)
    if info.any():
        raise RuntimeError("cuSOLVER's potrf failed")
    row("`potrf` and `potrs`", seconds, x)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--batches", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--order", type=int, default=32768, help="of the solve; 0 leaves it out")
    parser.add_argument("--json", type=Path, help="a file for the batches, as chart.py reads it")
    options = parser.parse_args()

    print(f"{torch.cuda.get_device_name()}, Lapilli {lp.__version__}")
    if options.batches:
        save_cases(options.json, print_batches())
    if options.order:
        print_solve(options.order)


if __name__ == "__main__":
    main()
