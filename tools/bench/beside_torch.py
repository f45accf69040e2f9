"""Times each routine on PyTorch's CUDA tensors beside torch.linalg, and prints Markdown tables.

    python tools/bench/beside_torch.py                       # everything, in about ten minutes
    python tools/bench/beside_torch.py --routines inv svd --shapes 1024 1000x64 --no-headlines

Each time is the least of several calls, from Python until the card is idle.
"""

import argparse
import functools
import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cusolver
import torch

import lapilli as lp

SHAPES = ["64", "1024", "8192", "100000x3", "10000x32", "1000x64", "256x128", "32x512"]
LARGEST_EIG = 4096

Case = dict[str, Any]


class Problem:
    """Random operands of one shape, each made when it is first used."""

    def __init__(self, batch: tuple[int, ...], n: int, dtype: torch.dtype) -> None:
        self.batch, self.n, self.dtype = batch, n, dtype
        self.generator = torch.Generator("cuda").manual_seed(n)

    def random(self, rows: int, cols: int) -> torch.Tensor:
        shape = (*self.batch, rows, cols)
        return torch.randn(shape, dtype=self.dtype, device="cuda", generator=self.generator)

    @functools.cached_property
    def general(self) -> torch.Tensor:
        return self.random(self.n, self.n)

    @functools.cached_property
    def regular(self) -> torch.Tensor:
        """A random float32 matrix may be singular to working precision. This one still pivots."""
        rows = torch.randperm(self.n, device="cuda", generator=self.generator)
        permutation = torch.eye(self.n, dtype=self.dtype, device="cuda")[rows]
        return self.general + 3 * self.n**0.5 * permutation

    @functools.cached_property
    def positive(self) -> torch.Tensor:
        identity = torch.eye(self.n, dtype=self.dtype, device="cuda")
        return self.general @ self.general.mH / self.n + identity

    def operands(self, routine: str, library: Any) -> tuple[Any, ...]:
        """A solve gets the factors that its own library returns."""
        name, _, variant = routine.partition("/")
        n = self.n
        if name == "lstsq":
            self.generator.manual_seed(n)
            return self.random(2 * n, n), self.random(2 * n, 1)
        rhs = (self.random(n, n if variant else 1),) if "solve" in name else ()
        if name in ("solve", "inv"):
            return self.regular, *rhs
        if name == "lu_solve":
            return library.lu_factor(self.general), *rhs
        if name == "solve_triangular":
            return torch.linalg.cholesky(self.positive, upper=True), *rhs
        if name.startswith("cholesky_"):
            return library.cholesky(self.positive), *rhs
        return self.positive if name in ("cholesky", "eigh", "eigvalsh") else self.general, *rhs


# A name with "/n" has n right-hand sides, and the others have one.
PEERS: dict[str, Callable[..., Any]] = {
    "cholesky": torch.linalg.cholesky,
    "cholesky_solve": lambda factor, b: torch.cholesky_solve(b, factor),
    "cholesky_solve/n": lambda factor, b: torch.cholesky_solve(b, factor),
    "cholesky_inverse": torch.cholesky_inverse,
    "lu_factor": torch.linalg.lu_factor,
    "lu_solve": lambda factors, b: torch.linalg.lu_solve(*factors, b),
    "lu_solve/n": lambda factors, b: torch.linalg.lu_solve(*factors, b),
    "solve": torch.linalg.solve,
    "solve/n": torch.linalg.solve,
    "solve_triangular": functools.partial(torch.linalg.solve_triangular, upper=True),
    "solve_triangular/n": functools.partial(torch.linalg.solve_triangular, upper=True),
    **{
        name: getattr(torch.linalg, name)
        for name in ("inv", "det", "slogdet", "qr", "lstsq", "svd", "svdvals", "pinv")
    },
    **{name: getattr(torch.linalg, name) for name in ("eigh", "eigvalsh", "eig", "eigvals")},
}

# PyTorch loops over the members in these, for minutes on a long batch. It gets only this many.
MOST_MEMBERS = {"qr": 10000, "eig": 256, "eigvals": 256}


def least_time(call: Callable[[], object], budget: float) -> float:
    """In seconds. A call that outlasts the budget is timed once."""
    times: list[float] = []
    while len(times) < 200 and (sum(times[1:]) < budget and sum(times) < 10 * budget):
        # The card lowers its clock under sustained load, which would favour whoever goes first.
        if times and times[-1] > 0.02:
            time.sleep(0.05)
        torch.cuda.synchronize()
        start = time.perf_counter()
        call()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return min(times)


def least_time_in_place(
    call: Callable[[], object], work: torch.Tensor, original: torch.Tensor
) -> float:
    """For a call that overwrites `work`, which is restored before each."""
    times: list[float] = []
    while len(times) < 3 or (len(times) < 20 and sum(times) < 0.2):
        work.copy_(original)
        if times and times[-1] > 0.02:
            time.sleep(0.05)
        times.append(least_time(call, 1e-9))
    return min(times)


@dataclass
class Comparison:
    ours: float
    peer: float | None
    """None if PyTorch failed."""
    peer_had_less: bool = False

    def __str__(self) -> str:
        def milliseconds(seconds: float) -> str:
            return f"{1e3 * seconds:.{0 if seconds >= 0.1 else 1 if seconds >= 0.01 else 2}f}"

        peer = "fails" if self.peer is None else ">" * self.peer_had_less + milliseconds(self.peer)
        return f"{milliseconds(self.ours)} / {peer}"

    def as_case(self, name: str, shape: str, dtype: torch.dtype, peer: str) -> Case:
        """A record with the keys of `lapilli bench --json`, and `shape` in place of `n`."""
        return {
            "name": name,
            "dtype": str(dtype).removeprefix("torch."),
            "shape": shape,
            "seconds": self.ours,
            "peer": peer,
            "ratio": self.peer and self.peer / self.ours,
            "ratio_is_lower_bound": self.peer_had_less,
        }


def save_cases(path: Path | None, cases: list[Case]) -> None:
    if path:
        path.write_text(json.dumps({"card": torch.cuda.get_device_name(), "cases": cases}) + "\n")


def compare(routine: str, problem: Problem, budget: float) -> Comparison:
    ours = getattr(lp, routine.partition("/")[0])
    own_time = least_time(functools.partial(ours, *problem.operands(routine, lp)), budget)
    operands = problem.operands(routine, torch.linalg)
    most = MOST_MEMBERS.get(routine)
    shortened = most is not None and problem.batch > (most,)
    if shortened:
        operands = (operands[0][:most],)
    try:
        peer_time = least_time(functools.partial(PEERS[routine], *operands), budget)
    except RuntimeError:
        return Comparison(own_time, None)
    return Comparison(own_time, peer_time, shortened)


def problem_for(shape: str, routine: str, dtype: torch.dtype) -> Problem:
    *batch, n = map(int, shape.split("x"))
    return Problem(tuple(batch), min(n, LARGEST_EIG) if routine in ("eig", "eigvals") else n, dtype)


def print_table(
    routines: list[str], shapes: list[str], dtype: torch.dtype, budget: float
) -> list[Case]:
    cases = []
    print(f"\n{dtype}: Lapilli / PyTorch in ms.\n")
    print("| routine |", " | ".join(shapes), "|\n|---" + "|---" * len(shapes) + "|")
    for routine in routines:
        cells = [compare(routine, problem_for(s, routine, dtype), budget) for s in shapes]
        print(f"| `{routine}` |", " | ".join(map(str, cells)), "|", flush=True)
        cases += [
            c.as_case(routine, s, dtype, "PyTorch") for c, s in zip(cells, shapes, strict=True)
        ]
        torch.cuda.empty_cache()
    return cases


def potri_time(factor: torch.Tensor) -> float:
    work, info = factor.mT.contiguous(), cusolver.info_for()
    seconds = least_time_in_place(cusolver.in_place("potri", work, info), work, factor.mT)
    if info.any():
        raise RuntimeError("cuSOLVER's potri failed")
    return seconds


def svd_errors(a: torch.Tensor, factors: tuple[torch.Tensor, ...]) -> str:
    u, s, vh = (factor.double() for factor in factors)
    identity = torch.eye(len(a), device="cuda")
    residual = ((u * s) @ vh - a).norm() / a.norm()
    loss = max((q.mT @ q - identity).norm() for q in (u, vh)) / identity.norm()
    return f"residual {residual:.1e}, orthogonality {loss:.1e}"


def headlines(dtype: torch.dtype) -> Iterator[tuple[str, float, float, str]]:
    large = Problem((), 16384, dtype)
    factor = lp.cholesky(large.positive)
    ours = least_time(lambda: lp.cholesky_inverse(factor), 0.3)
    yield "`cholesky_inverse`, n = 16384", ours, potri_time(factor), "cuSOLVER's potri"
    ours = least_time(lambda: lp.inv(large.regular), 0.6)
    yield "`inv`, n = 16384", ours, least_time(lambda: large.regular.inverse(), 0.6), "PyTorch"

    a = Problem((), 4096, dtype).general
    kept = {}
    ours = least_time(lambda: kept.update(ours=lp.svd(a)), 0.3)
    peer = least_time(lambda: kept.update(peer=torch.linalg.svd(a)), 0.1)
    case = f"`svd`, n = 4096 ({svd_errors(a, kept['ours'])})"
    yield case, ours, peer, f"PyTorch ({svd_errors(a, kept['peer'])})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--routines", nargs="*", default=list(PEERS), choices=list(PEERS))
    parser.add_argument("--shapes", nargs="*", default=SHAPES, help="N, or MEMBERSxN")
    parser.add_argument("--dtypes", nargs="+", default=["float64", "float32"])
    parser.add_argument("--headlines", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--budget", type=float, default=0.05, help="seconds of repeats for a time")
    parser.add_argument("--json", type=Path, help="a file for the table, as chart.py reads it")
    options = parser.parse_args()

    cases = []
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, Lapilli {lp.__version__}")
    for dtype in (getattr(torch, name) for name in options.dtypes):
        # The first call of a routine loads its kernels.
        for routine in options.routines:
            for shape in ("200", "2x40"):
                compare(routine, problem_for(shape, routine, dtype), 1e-9)
        if options.routines and options.shapes:
            cases += print_table(options.routines, options.shapes, dtype, options.budget)
        if options.headlines:
            print(f"\n| {dtype} | ms | beside | its ms | speed |\n|---|---|---|---|---|")
            for case, ours, peer, name in headlines(dtype):
                times = f"{1e3 * ours:.0f} | {name} | {1e3 * peer:.0f}"
                print(f"| {case} | {times} | {peer / ours:.2f} |")
    save_cases(options.json, cases)


if __name__ == "__main__":
    main()
