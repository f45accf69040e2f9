"""Times unchanged NumPy and SciPy with the drop-in preloaded and without it. Prints Markdown.

python tools/bench/beside_lapack.py build/release/lib/liblapilli_lapack.so
python tools/bench/beside_lapack.py DROP_IN --no-orders --headlines eigh
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

Matrix = NDArray[Any]
Times = dict[str, float]

ORDERS = [256, 512, 1024, 2048]
DTYPES = ["float64", "complex128", "float32"]
REAL_NAMES = {"hetrd": "sytrd", "heevd": "syevd"}


def seconds_for(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def positive(n: int, dtype: str = "float64") -> Matrix:
    """An exponential kernel plus the identity, column-major."""
    points = np.random.default_rng(n).random(n).astype(dtype)
    a = np.empty((n, n), dtype, order="F")
    for first in range(0, n, 256):
        np.exp(-abs(points[first : first + 256, None] - points), out=a.T[first : first + 256])
    a[np.diag_indices(n)] += 1
    return a


def routines(a: Matrix) -> dict[str, Callable[[Matrix], object]]:
    """Each overwrites its argument, which is a copy of `a`."""
    n = len(a)

    def lapack(name: str, **options: object) -> Callable[..., object]:
        name = REAL_NAMES.get(name, name) if a.dtype.kind == "f" else name
        return partial(scipy.linalg.get_lapack_funcs(name, [a]), **options)

    def solves(name: str, **options: object) -> dict[str, Callable[..., object]]:
        sides = {k: np.ones((n, k), a.dtype, order="F") for k in (1, 512)}
        return {f"{name}, nrhs = {k}": lapack(name, b=b, **options) for k, b in sides.items()}

    return {
        "potrf": lapack("potrf", lower=True, clean=False, overwrite_a=True),
        **solves("potrs", lower=True),
        "potri": lapack("potri", lower=True, overwrite_c=True),
        "getrf": lapack("getrf", overwrite_a=True),
        **solves("gesv", overwrite_a=True),
        "hetrd": lapack("hetrd", lower=True, lwork=64 * n, overwrite_a=True),
        "heevd, values": lapack("heevd", compute_v=False, overwrite_a=True),
        "heevd": lapack("heevd", overwrite_a=True),
        "gesdd, values": lapack("gesdd", compute_uv=False, overwrite_a=True),
        "gesdd": lapack("gesdd", overwrite_a=True),
    }


def orders() -> Times:
    times = {}
    np.linalg.cholesky(positive(64))
    for dtype in DTYPES:
        for n in ORDERS:
            noise = np.random.default_rng(0).standard_normal((n, n)) / (8 * n**0.5)
            a = np.asfortranarray(positive(n, dtype) + noise + noise.T, dtype)
            for name, routine in routines(a).items():
                each: list[float] = []
                while len(each) < 5 and sum(each) < (0.5 if len(each) < 2 else 0.1):
                    each.append(seconds_for(partial(routine, a.copy("F"))))
                times[f"{dtype} {name} {n}"] = min(each)
    return times


def eigh() -> Times:
    a = np.random.default_rng(0).standard_normal((8192, 8192))
    first = seconds_for(partial(np.linalg.eigh, a))
    return {"`numpy.linalg.eigh`, n = 8192, first call": first}


def scipy_eigh() -> Times:
    a = np.random.default_rng(0).standard_normal((8192, 8192))
    scipy.linalg.eigh(a[:3072, :3072])
    seconds = seconds_for(partial(scipy.linalg.eigh, a))
    return {"`scipy.linalg.eigh`, n = 8192, second call": seconds}


def cho_factor() -> Times:
    factor = partial(scipy.linalg.cho_factor, overwrite_a=True, check_finite=False)
    factor(positive(4096))
    seconds = seconds_for(partial(factor, positive(32768)))
    return {"`scipy.linalg.cho_factor`, n = 32768, second call": seconds}


def small() -> Times:
    a = positive(32)
    potrf = partial(scipy.linalg.lapack.dpotrf, a)
    seconds = min(seconds_for(lambda: [potrf() for _ in range(200)]) for _ in range(500)) / 200
    if "libcuda" in Path("/proc/self/maps").read_text():
        raise RuntimeError("a small call started CUDA")
    return {"`scipy.linalg.lapack.dpotrf`, n = 32": seconds}


HEADLINES = {program.__name__: program for program in (eigh, scipy_eigh, cho_factor, small)}


def in_own_process(program: Callable[[], Times], drop_in: Path, settings: dict[str, str]) -> Times:
    command = [sys.executable, __file__, str(drop_in), "--only", program.__name__]
    environment = os.environ | {"LD_PRELOAD": str(drop_in.resolve())} | settings
    return dict(json.loads(subprocess.check_output(command, env=environment)))


def both_ways(program: Callable[[], Times], drop_in: Path, **settings: str) -> list[Times]:
    """With the drop-in and without."""
    return [in_own_process(program, drop_in, more) for more in (settings, {"LD_PRELOAD": ""})]


def least(runs: Sequence[Times]) -> Times:
    return {name: min(run[name] for run in runs) for name in runs[0]}


def print_orders(drop_in: Path) -> None:
    ours, theirs = both_ways(orders, drop_in, LAPILLI_LAPACK_MIN_N="0")
    for dtype in DTYPES:
        print(f"\n| {dtype}, ms with / without |", " | ".join(map(str, ORDERS)), "|")
        print("|---" * (1 + len(ORDERS)) + "|")
        for name in routines(np.eye(1)):
            keys = [f"{dtype} {name} {n}" for n in ORDERS]
            cells = [f"{1e3 * ours[key]:.1f} / {1e3 * theirs[key]:.1f}" for key in keys]
            print(f"| {name} |", " | ".join(cells), "|", flush=True)


def print_headlines(drop_in: Path, programs: list[Callable[[], Times]]) -> None:
    print("\n| call | seconds with | without | times the speed |\n|---|---|---|---|")
    # The first run on a machine reads NVIDIA's libraries from the disk.
    in_own_process(eigh, drop_in, {})
    for program in programs:
        # A call of microseconds differs more between two processes than the drop-in adds to it.
        rounds = [both_ways(program, drop_in) for _ in range(10 if program is small else 1)]
        ours, theirs = (least(runs) for runs in zip(*rounds, strict=True))
        for name, seconds in ours.items():
            ratio = theirs[name] / seconds
            print(f"| {name} | {seconds:.3g} | {theirs[name]:.3g} | {ratio:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("drop_in", type=Path)
    parser.add_argument("--orders", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--headlines", nargs="*", choices=list(HEADLINES), default=list(HEADLINES))
    parser.add_argument("--only", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only:
        print(json.dumps(globals()[options.only]()))
        return
    if options.orders:
        print_orders(options.drop_in)
    if options.headlines:
        print_headlines(options.drop_in, [HEADLINES[name] for name in options.headlines])


if __name__ == "__main__":
    main()
