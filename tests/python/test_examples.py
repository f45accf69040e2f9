"""The scripts in examples/, at small sizes."""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("name", "figure", "least", "most"),
    [
        ("regression", r"the mean is off by ([\d.]+)", 0, 0.15),
        ("scattering", r"scattered over removed power is ([\d.]+)", 0.998, 1.002),
    ],
)
def test_hmatrix_examples(name, figure, least, most, tmp_path):
    script = Path(__file__).parents[2] / f"examples/hmatrix_{name}.py"
    pictures = [tmp_path / "picture.png"] if importlib.util.find_spec("matplotlib") else []
    command = [sys.executable, script, "3000", *pictures]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert least < float(re.search(figure, printed)[1]) < most
    assert list(tmp_path.iterdir()) == pictures
