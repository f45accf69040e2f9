"""NumPy's own tests of `numpy.linalg`, from its wheel, with Lapilli's routines in their place."""

import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import lapilli as lp

SUITE = Path(np.__file__).parent / "linalg/tests/test_linalg.py"
ROUTINES = sorted(set(lp.__all__) & set(np.linalg.__all__) - {"LinAlgError"})

# The tests that fail by design, under their difference from NumPy. docs/python.md gives those.
DIFFERENCES = {
    "a subclass gives plain arrays": r"Test(Solve|Inv)::test_0_size",
    "float32 is computed in float32": r"TestQR::test_mode_all_but_economic",
    "eig is always complex": r"TestEig(vals)?::test_(types|0_size)",
    "NaN or Inf is an error": r"TestCond::test_(nan|inf)",
    "a wrong shape is a ValueError": r"TestCond::test_empty_sq|TestLstsq::test_incompatible",
    "lstsq has residuals at any rank": r"TestLstsq::test_(\w*sq_cases|empty_a_b\[0-)",
    "messages": r"test_pinv_rtol_arg|TestMatrixRank::test_matrix_rank$|test_unsupported_common",
}


def pytest_configure():
    """This file is also the plugin of the run that it starts."""
    for name in ROUTINES:
        setattr(np.linalg, name, getattr(lp, name))
    np.linalg.lstsq = partial(lp.lstsq, singular_values=True)


@pytest.mark.skipif(not SUITE.exists(), reason="this NumPy comes without its tests")
def test_only_the_documented_differences_fail(tmp_path):
    path = os.pathsep.join(map(os.path.abspath, [Path(__file__).parent, *sys.path]))
    command = [sys.executable, "-m", "pytest", "-p", Path(__file__).stem, "-q", "-rf", "--tb=line"]
    command += ["-m", "not slow", "-c", "pytest.ini", "--noconftest", SUITE]
    (tmp_path / "pytest.ini").write_text("[pytest]\nmarkers = slow\n")
    printed = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True
    ).stdout
    failed = re.findall(r"^FAILED [^:]*::(\S+)", printed, re.MULTILINE)
    expected = "|".join(DIFFERENCES.values())
    assert [name for name in failed if not re.match(expected, name)] == [], printed
    assert int(re.search(r"(\d+) passed", printed)[1]) > 300
