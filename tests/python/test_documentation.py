"""The examples in the docstrings and the manual, the stub and the version."""

import doctest
import re
from pathlib import Path

import numpy as np
import pytest

import lapilli as lp
from platforms import gpu_library

ROOT = Path(__file__).parents[2]
PAGES = "python pytorch-and-jax routines tall-matrices block-matrices h-matrices electrostatics"
MANUAL = "".join((ROOT / f"docs/{page}.md").read_text() for page in PAGES.split())
EXAMPLES = re.findall(r"```pycon\n(.*?)```", MANUAL + (ROOT / "README.md").read_text(), re.DOTALL)


def run_examples(text):
    test = doctest.DocTestParser().get_doctest(text, {"np": np, "lp": lp}, "example", None, 0)
    report = []
    results = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test, out=report.append)
    assert results.attempted > 0
    assert results.failed == 0, "".join(report)


def test_the_packages_docstring():
    run_examples(lp.__doc__)


@pytest.mark.parametrize(
    "name",
    [name for name in lp.__all__ if name.islower()]
    + ["BlockMatrix", "Context", "HMatrix", "LinAlgError"],
)
def test_docstrings(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(getattr(lp, name).__doc__)
    assert name in MANUAL


@pytest.mark.parametrize("builder", [lp.HMatrix.from_kernel, lp.HMatrix.from_entries])
def test_the_builders_docstrings(builder):
    run_examples(builder.__doc__)


@pytest.mark.parametrize(
    "example",
    [
        pytest.param(text, marks=[pytest.mark.gpu] if "cuda" in text else [], id=str(number))
        for number, text in enumerate(EXAMPLES)
    ],
)
def test_the_manual(example, tmp_path, monkeypatch):
    if "import torch" in example:
        gpu_library("torch")
    if "import jax" in example:
        pytest.importorskip("jax")
    monkeypatch.chdir(tmp_path)
    run_examples(example)


def test_the_version_is_the_projects():
    assert f"project(lapilli VERSION {lp.__version__} " in (ROOT / "CMakeLists.txt").read_text()
