"""Real MPI ranks, through mpi4py."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import lapilli as lp
from processes import run_python

ROOT = Path(__file__).parents[2]


def run_on_ranks(count, script, *arguments):
    # Through its module, mpi4py ends all the ranks when one fails an assertion.
    command = [ROOT / "scripts/on-ranks", str(count), sys.executable, "-m", "mpi4py", ROOT / script]
    finished = subprocess.run([*command, *arguments], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr[:5000]
    return finished.stdout


@pytest.mark.parametrize(
    ("count", "devices"),
    [
        (1, "cpu"),
        (2, "cpu,cpu"),
        (3, "cpu"),
        (5, "cpu"),
        pytest.param(2, "cuda:0", marks=pytest.mark.gpu),
    ],
)
def test_on_ranks(count, devices):
    assert run_on_ranks(count, "tests/python/on_ranks.py", devices).count("done") == count


def test_the_manuals_script(tmp_path):
    manual = (ROOT / "docs/block-matrices.md").read_text()
    script = tmp_path / "script.py"
    script.write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    assert run_on_ranks(3, script).count("[1. 1. 1.]") == 3


def test_comm_must_be_a_communicator():
    with pytest.raises(TypeError, match="comm must be an intracommunicator of mpi4py"):
        lp.Context(comm="world")


def test_nothing_else_loads_mpi():
    run_python("""
        import lapilli as lp
        assert lp.BlockMatrix((1, 1), [(0, 0, [[2]])]).solve([4]) == 2
        assert "libmpi" not in open("/proc/self/maps").read()
    """)
