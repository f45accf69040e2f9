"""Threads, signals, forks, imports and the interpreter's exit."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

import lapilli as lp
from processes import run_python
from routines import ROUTINES, assert_same_answer, system


@contextmanager
def once_changed(a, action):
    """Run `action` on another thread as soon as a[0, 0] changes. Yields its future."""
    original, over = a[0, 0], threading.Event()

    def watch():
        while not over.wait(0.001):
            if a[0, 0] != original:
                return action()
        return None

    # A process that a shell starts in the background inherits SIGINT as ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(watch)
        finally:
            over.set()
            signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize(
    ("device", "memory"),
    [("cpu", "32KiB"), pytest.param("cuda:0", "256KiB", marks=pytest.mark.gpu)],
)
def test_a_streamed_call_releases_the_gil_keeps_its_context_and_stops_at_ctrl_c(device, memory):
    def interrupt_and_intrude():
        signal.raise_signal(signal.SIGINT)
        with context:
            return lp.cholesky(9 * np.eye(2))

    a = 4 * np.eye(5000)
    with lp.Context(devices=device, memory=memory) as context:
        with once_changed(a, interrupt_and_intrude) as intruder, pytest.raises(KeyboardInterrupt):
            lp.cholesky(a, overwrite=True)
        np.testing.assert_array_equal(intruder.result(), 3 * np.eye(2))
        assert (a[0, 0], a[-1, -1]) == (2, 4)
        np.testing.assert_array_equal(lp.cholesky(4 * np.eye(3)), 2 * np.eye(3))


def test_threads_that_share_a_matrix_take_turns(context, rng):
    points, b = rng.random((800, 3)), rng.random(800)
    matrix, twin = (lp.HMatrix.from_kernel(points, "laplace", diagonal=100) for _ in range(2))

    def work(a):
        return np.c_[a @ b, a.solve(b, callback=lambda *_: a @ b), a.rmatvec(1j * b)]

    with ThreadPoolExecutor(4) as pool:
        results = pool.map(work, [matrix] * 12)
        expected = work(twin)
        assert lp.det(2 * np.eye(2)) == pytest.approx(4)
        for result in results:
            np.testing.assert_array_equal(result, expected)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_neither_ctrl_c_nor_a_forked_child_waits_for_another_threads_turn():
    with lp.Context("cpu"):
        matrix = lp.BlockMatrix((1, 1), [(0, 0, [[2]])])
    inside, over = threading.Event(), threading.Event()

    def linger(*_):
        inside.set()
        over.wait()

    def multiply():
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        return matrix @ [1]

    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with ThreadPoolExecutor(1) as pool:
        solution = pool.submit(matrix.solve, [4], callback=linger)
        try:
            inside.wait()
            with pytest.raises(KeyboardInterrupt):
                multiply()
            if (child := os.fork()) == 0:
                try:
                    matrix @ [1]
                finally:
                    os._exit(isinstance(sys.exc_info()[1], ValueError))
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1
        finally:
            over.set()
            signal.signal(signal.SIGALRM, previous)
    assert solution.result() == matrix @ [1] == 2


def test_ctrl_c_stops_a_build_whose_progress_goes_to_a_built_in_function(rng):
    points, shares = rng.random((20000, 3)), []

    def build():
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        lp.HMatrix.from_kernel(points, "laplace", progress=shares.append)

    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with lp.Context(devices="cpu"), pytest.raises(KeyboardInterrupt):
            build()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert 1 not in shares


@pytest.mark.parametrize("devices", [None, "cpu,cpu"])
def test_threads_work_at_once(rng, devices):
    def run_all(problem):
        return {name: routine(lp, *problem) for name, routine in ROUTINES.items()}

    def in_own_context(problem):
        with lp.Context(devices=devices):
            return run_all(problem)

    problems = [system(rng, (2,), n) for n in range(2, 18)]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(in_own_context if devices else run_all, problems))
    for problem, answer in zip(problems, answers, strict=True):
        for name, expected in run_all(problem).items():
            assert_same_answer(name, answer[name], expected, np.float64)


@pytest.mark.parametrize("devices", ["auto", "cpu,cpu"])
def test_a_forked_child_gets_a_default_context_of_its_own(devices):
    script = """
        import multiprocessing, numpy as np, lapilli as lp
        matrices = [4 * np.eye(600), np.tile(4 * np.eye(3), (20000, 1, 1))]
        before = [lp.cholesky(a) for a in matrices]
        with multiprocessing.get_context("fork").Pool(1) as pool:
            in_child = pool.map_async(lp.cholesky, matrices).get(60)
            try:
                pool.apply_async(lp.cholesky, [-np.eye(2)]).get(60)
            except lp.LinAlgError as error:
                print(error.info)
        after = [lp.cholesky(a) for a in matrices]
        print(all(map(np.array_equal, before * 2, in_child + after)))
    """
    settings = {"LAPILLI_DEVICES": devices, "OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    assert run_python(script, env={**os.environ, **settings}).stdout.split() == ["1", "True"]


def test_kernels_keep_all_the_cores_when_openmp_binds_the_main_thread():
    script = """
        import os, numpy as np, lapilli as lp
        before = set(os.listdir("/proc/self/task"))
        lp.HMatrix.from_kernel(np.arange(3000.0), "laplace")
        started = set(os.listdir("/proc/self/task")) - before
        print(max(len(os.sched_getaffinity(int(thread))) for thread in started))
    """
    settings = {"LAPILLI_DEVICES": "cpu", "OMP_NUM_THREADS": "2", "OMP_PROC_BIND": "true"}
    found = run_python(script, env={**os.environ, **settings}).stdout
    assert int(found) == len(os.sched_getaffinity(0))


@pytest.mark.parametrize("devices", ["cpu,cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)])
def test_the_interpreter_exits_quietly_with_contexts_alive(devices):
    script = """
        import atexit, threading, numpy as np, lapilli as lp
        a, started = np.eye(3), threading.Event()
        def forever():
            while True:
                lp.inv(a)
                started.set()
        threading.Thread(target=forever, daemon=True).start()
        threading.Thread(target=lp.inv, args=[a]).start()
        started.wait(60)
        lp.inv(a)
        lp.Context().__enter__()
        atexit.register(lambda: print(lp.det(a)))
    """
    finished = run_python(script, env={**os.environ, "LAPILLI_DEVICES": devices})
    assert (finished.stdout, finished.stderr) == ("1.0\n", "")


def test_no_other_array_library_is_imported():
    script = """
        import sys, lapilli as lp
        lp.solve([[1]], [1])
        print(*{"torch", "cupy", "jax", "scipy"} & set(sys.modules))
    """
    assert run_python(script).stdout == "\n"
