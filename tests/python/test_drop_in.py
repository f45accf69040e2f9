"""Unchanged NumPy and SciPy with liblapilli_lapack.so preloaded."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from c_library import PREFIXES, REAL_NAMES, built

PROGRAM = Path(__file__).with_name("lapack_user.py")
ROUTINES = (
    "potrf potrs posv potri getrf gesv getrs hetrd heev heevd heevx heevr hegv hegvd hegvx gesdd"
)
RECTANGULAR = "geqrf ungqr gels gelsd gesvd gesdd"
DEVICES = ["cpu,cpu", pytest.param("", id="cuda:0", marks=pytest.mark.gpu)]


def run(*arguments, preload=True, **settings):
    """Returns what the program prints, and the names of the calls that were taken."""
    settings = {"LAPACK_MIN_N": "0", "VERBOSE": "1", **settings}
    environment = os.environ | {f"LAPILLI_{name}": value for name, value in settings.items()}
    if preload:
        environment["LD_PRELOAD"] = str(built("liblapilli_lapack.so"))
    done = subprocess.run(
        [sys.executable, PROGRAM, *arguments],
        env=environment,
        text=True,
        capture_output=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    taken = re.findall(r"^lapilli: (\w+), n = \d+, [\d.]+ s$", done.stderr, re.MULTILINE)
    return done.stdout, [re.sub(r"^scipy_|_(64_)?$", "", name) for name in taken]


def in_four_types(names):
    return {
        prefix + (REAL_NAMES.get(name, name) if prefix in "sd" else name)
        for prefix in PREFIXES.values()
        for name in names.split()
    }


@pytest.mark.parametrize("devices", DEVICES)
def test_every_routine_is_taken_and_right(devices):
    assert set(run("everything", DEVICES=devices)[1]) >= in_four_types(ROUTINES)
    assert set(run("rectangular", DEVICES=devices)[1]) == in_four_types(RECTANGULAR)


@pytest.mark.parametrize("devices", DEVICES)
def test_scipys_solve_and_inv_are_taken_whole(devices):
    # The program makes its matrices by QR.
    taken = [name for name in run("square", DEVICES=devices)[1] if name[-3:] not in ("qrf", "gqr")]
    each = ["getrf", "getrs", "getrf", "getri", "getrf", *(["getrs"] + ["trtrs"] * 4) * 3]
    assert taken == [prefix + name for prefix in "sdcz" for name in each]


@pytest.mark.parametrize("devices", ["cpu", DEVICES[1]])
def test_substitutions_are_judged_by_their_work(devices):
    taken = run("substitutions", LAPACK_MIN_N="", DEVICES=devices)[1]
    assert taken == ["dgetrs", "dgetrs", "dtrtrs"]


@pytest.mark.parametrize("devices", DEVICES)
def test_least_squares_keeps_lapacks_special_cases(devices):
    run("special_cases", preload=False)
    assert run("special_cases", DEVICES=devices)[1] == ["dgels"] * 2 + ["dgelsd"] * 5


@pytest.mark.parametrize("devices", ["cpu", DEVICES[1]])
def test_tall_calls_are_judged_by_their_work(devices):
    taken = run("tall", LAPACK_MIN_N="", DEVICES=devices)[1]
    assert taken == ["dgelsd", "dgeqrf", "dorgqr", "dgesdd"]


@pytest.mark.parametrize("devices", DEVICES)
def test_a_failed_potrf_leaves_what_trust_region_methods_read(devices):
    assert run("indefinite", DEVICES=devices, MATH="fast")[1] == ["spotrf", "dpotrf"]


@pytest.mark.parametrize("devices", ["cpu", *DEVICES])
def test_bad_input_gets_the_systems_own_answers(devices):
    assert run("bad_input", DEVICES=devices)[0] == run("bad_input", preload=False)[0]


@pytest.mark.parametrize(
    "settings",
    [
        {"DEVICES": "cuda:99"},
        {"DEVICES": "nonsense"},
        {"DEVICES": "cpu,cpu", "MEMORY": "1"},
        {"DEVICES": "cpu,cpu", "LAPACK_MIN_N": "1000"},
        pytest.param({"MEMORY": "1"}, marks=pytest.mark.gpu),
    ],
    ids=str,
)
def test_calls_are_handed_on_intact(settings):
    programs = "everything", "rectangular", "square"
    assert run(*programs, **settings) == run(*programs, preload=False)


@pytest.mark.gpu
@pytest.mark.alone
def test_calls_are_handed_on_while_the_card_is_full_and_then_taken_again():
    assert run("on_a_full_card")[1] == ["dsyevd"]


def test_small_calls_and_queries_load_nothing():
    loaded, taken = run("small", LAPACK_MIN_N="")
    assert not taken
    assert "liblapilli_lapack" in loaded
    assert not re.search(r"liblapilli\.so|libcu", loaded)


@pytest.mark.parametrize("devices", DEVICES)
def test_threads_and_a_forked_child(devices):
    assert run("threads", DEVICES=devices)[1] == ["dpotrf"] * 40


@pytest.mark.parametrize("devices", DEVICES)
def test_after_a_query_both_sides_of_a_fork_have_their_calls_taken(devices):
    assert run("query_and_fork", DEVICES=devices)[1] == ["dsyevd"] * 2


@pytest.mark.parametrize("devices", ["cpu", "cpu,cpu"])
def test_lapillis_own_calls_do_not_come_back(devices):
    assert run("through_lapilli", DEVICES=devices)[1] == ["dpotrf"]
    # The program makes its matrices by QR.
    taken = [
        name for name in run("everything", DEVICES=devices)[1] if not name.endswith(("qrf", "gqr"))
    ]
    assert np.unique(taken, return_counts=True)[1].max() <= 8


def command_to_run(code, *options):
    lapilli = built("liblapilli_lapack.so").parents[1] / "bin/lapilli"
    return [lapilli, "run", *options, "--", sys.executable, "-c", code, "--json", "two words"]


@pytest.mark.parametrize(
    ("order", "devices", "summary"),
    [
        (1100, "cpu", r"took 2 dgesv, 2 dgetrs, in [\d.]+ s"),
        (10, "cpu", "took no calls: none was large enough.*"),
        (1100, "cuda:9", "took no calls; left 1 large to LAPACK, the last because: .*cuda:9.*"),
    ],
)
def test_the_run_command_says_what_was_taken(order, devices, summary):
    code = f"""
import sys, numpy as np
for _ in range({1 if devices == "cuda:9" else 2}):
    x = np.linalg.solve(np.eye({order}) / 2, np.ones({order}))
print(x[0], sys.argv[1:])
sys.exit(7)"""
    done = subprocess.run(
        command_to_run(code, "--devices", devices), capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (7, "2.0 ['--json', 'two words']\n")
    assert re.fullmatch(f"lapilli: {summary}\n", done.stderr)


def test_the_run_command_refuses_a_bad_option_before_the_program_starts():
    command = command_to_run("print(1)", "--devices", "abacus")
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout, "abacus" in done.stderr) == (2, "", True)


def test_the_run_command_passes_a_signal_on_and_leaves_no_file(tmp_path):
    command = command_to_run("import time; print(flush=True); time.sleep(100)")
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        process.stdout.readline()
        process.terminate()
        assert process.stdout.read() == b""
        assert process.wait() == -signal.SIGTERM
    assert list(tmp_path.iterdir()) == []
    missing = subprocess.run([*command[:2], "no-such-program"], capture_output=True, text=True)
    assert (missing.returncode, "cannot run no-such-program" in missing.stderr) == (127, True)
