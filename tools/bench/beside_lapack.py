"""Times unchanged NumPy and SciPy with the drop-in preloaded and without it. Prints Markdown.

python tools/bench/beside_lapack.py build/release/lib/liblapilli_lapack.so
python tools/bench/beside_lapack.py DROP_IN --no-orders --no-shapes --headlines eigh
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

Matrix = NDArray[Any]
Times = dict[str, float]
Routines = dict[str, Callable[[Matrix], object]]

ORDERS = [256, 512, 1024, 2048]
DTYPES = ["float64", "complex128", "float32"]
# On both sides of the least work that the drop-in takes, and of the least work for each byte.
TALL_SHAPES = [
    (2_000_000, 8),
    (2_000_000, 16),
    (200_000, 32),
    (1_000_000, 32),
    (10_000, 128),
    (50_000, 128),
    (4000, 512),
]
REAL_NAMES = {"hetrd": "sytrd", "heevd": "syevd", "ungqr": "orgqr"}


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


def routine_for(a: Matrix, name: str, **options: object) -> Callable[..., object]:
    name = REAL_NAMES.get(name, name) if a.dtype.kind == "f" else name
    return partial(scipy.linalg.get_lapack_funcs(name, [a]), **options)


def rectangular_routines(a: Matrix) -> Routines:
    """Each overwrites its argument, which is a copy of `a`."""
    m, n = a.shape
    lapack = partial(routine_for, a, overwrite_a=True)
    b = np.ones((m, 1), a.dtype, order="F")
    # Any factors take as long as geqrf's, and these keep the product of the reflectors bounded.
    tau = np.full(n, 0.5 / (1 + np.linalg.norm(a, axis=0).max() ** 2), a.dtype)
    return {
        "geqrf": lapack("geqrf", lwork=64 * n),
        "ungqr": lapack("ungqr", tau=tau, lwork=64 * n),
        "gels": lapack("gels", b=b, lwork=65 * n),
        "gelsd": partial(scipy.linalg.lstsq, b=b, overwrite_a=True, check_finite=False),
        "gesdd, values": lapack("gesdd", compute_uv=False),
        "gesdd": lapack("gesdd", full_matrices=False),
    }


def routines(a: Matrix) -> Routines:
    """Those for any shape, and those for a positive definite matrix."""
    n = len(a)
    lapack = partial(routine_for, a)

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
        **rectangular_routines(a),
    }


def best_time(routine: Callable[[Matrix], object], a: Matrix) -> float:
    each: list[float] = []
    while len(each) < 5 and sum(each) < (0.5 if len(each) < 2 else 0.1):
        each.append(seconds_for(partial(routine, a.copy("F"))))
    return min(each)


def orders() -> Times:
    times = {}
    np.linalg.cholesky(positive(64))
    for dtype in DTYPES:
        for n in ORDERS:
            noise = np.random.default_rng(0).standard_normal((n, n)) / (8 * n**0.5)
            a = np.asfortranarray(positive(n, dtype) + noise + noise.T, dtype)
            for name, routine in routines(a).items():
                times[f"{dtype} {name} {n}"] = best_time(routine, a)
    return times


def shapes() -> Times:
    times = {}
    np.linalg.qr(positive(256))
    for m, n in TALL_SHAPES:
        a = np.random.default_rng(0).standard_normal((n, m)).T
        for name, routine in rectangular_routines(a).items():
            times[f"float64 {name} {m} x {n}"] = best_time(routine, a)
    return times


def on_tall_matrix(name: str, routine: Callable[[Matrix], object]) -> Times:
    a = np.random.default_rng(0).standard_normal((1_000_000, 256))
    routine(a[:50_000])
    return {
        f"`numpy.linalg.{name}`, 1,000,000 x 256, second call": seconds_for(partial(routine, a))
    }


def lstsq() -> Times:
    return on_tall_matrix("lstsq", lambda a: np.linalg.lstsq(a, np.ones(len(a))))


def qr() -> Times:
    return on_tall_matrix("qr", np.linalg.qr)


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


HEADLINES = {
    program.__name__: program for program in (eigh, scipy_eigh, cho_factor, lstsq, qr, small)
}


def in_own_process(program: Callable[[], Times], drop_in: Path, settings: dict[str, str]) -> Times:
    command = [sys.executable, __file__, str(drop_in), "--only", program.__name__]
    environment = os.environ | {"LD_PRELOAD": str(drop_in.resolve())} | settings
    return dict(json.loads(subprocess.check_output(command, env=environment)))


def both_ways(program: Callable[[], Times], drop_in: Path, **settings: str) -> list[Times]:
    """With the drop-in and without."""
    return [in_own_process(program, drop_in, more) for more in (settings, {"LD_PRELOAD": ""})]


def least(runs: Sequence[Times]) -> Times:
    return {name: min(run[name] for run in runs) for name in runs[0]}


def print_table(times: list[Times], dtype: str, names: Iterable[str], sizes: list[str]) -> None:
    ours, theirs = times
    print(f"\n| {dtype}, ms with / without |", " | ".join(sizes), "|")
    print("|---" * (1 + len(sizes)) + "|")
    for name in names:
        keys = [f"{dtype} {name} {size}" for size in sizes]
        cells = [f"{1e3 * ours[key]:.1f} / {1e3 * theirs[key]:.1f}" for key in keys]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


def print_orders(drop_in: Path) -> None:
    times = both_ways(orders, drop_in, LAPILLI_LAPACK_MIN_N="0")
    for dtype in DTYPES:
        print_table(times, dtype, routines(np.eye(1)), [str(n) for n in ORDERS])


def print_shapes(drop_in: Path) -> None:
    times = both_ways(shapes, drop_in, LAPILLI_LAPACK_MIN_N="0")
    sizes = [f"{m} x {n}" for m, n in TALL_SHAPES]
    print_table(times, "float64", rectangular_routines(np.eye(1)), sizes)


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
    parser.add_argument("--shapes", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--headlines", nargs="*", choices=list(HEADLINES), default=list(HEADLINES))
    parser.add_argument("--only", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only:
        print(json.dumps(globals()[options.only]()))
        return
    if options.orders:
        print_orders(options.drop_in)
    if options.shapes:
        print_shapes(options.drop_in)
    if options.headlines:
        print_headlines(options.drop_in, [HEADLINES[name] for name in options.headlines])


if __name__ == "__main__":
    main()
