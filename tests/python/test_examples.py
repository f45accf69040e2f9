"""The scripts in examples/, at small sizes."""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("name", "figure", "least", "most"),
    [
        ("regression", r"length is 0.1\d+ and the noise 0.[45]\d+[^$]*cover ([\d.]+)", 0.9, 0.99),
        ("scattering", r"scattered over removed power is ([\d.]+)", 0.998, 1.002),
    ],
)
def test_hmatrix_examples(name, figure, least, most, tmp_path):
    script = Path(__file__).parents[2] / f"examples/hmatrix_{name}.py"
    pictures = [tmp_path / "picture.png"] if importlib.util.find_spec("matplotlib") else []
    command = [sys.executable, script, "2000", *pictures]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert least < float(re.search(figure, printed)[1]) < most
    assert list(tmp_path.iterdir()) == pictures


def test_pca_of_a_file_larger_than_the_cap(tmp_path):
    script = Path(__file__).parents[2] / "examples/pca_of_a_file.py"
    command = [sys.executable, script, tmp_path / "samples.npy", "4MiB", "20000"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    sizes, variances, scores = (
        np.array(re.findall(r"-?\d+\.\d+", line), float) for line in printed.splitlines()
    )
    assert sizes[0] > 3 * sizes[1]
    samples = np.load(tmp_path / "samples.npy")[:, 1:]
    u, s, _ = np.linalg.svd(samples - samples.mean(axis=0), full_matrices=False)
    np.testing.assert_allclose(variances, s[:5] ** 2 / (len(samples) - 1), atol=1e-4)
    np.testing.assert_allclose(np.abs(scores), np.abs(u[0, :5] * s[:5]), atol=1e-4)


def figures_from(name, library, size):
    pytest.importorskip(library)
    command = [sys.executable, Path(__file__).parents[2] / "examples" / name, str(size)]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return np.array(re.findall(r"\d\.\d+(?:e-\d+)?", printed), float)


def test_a_gaussian_process_in_torch_finds_its_parameters():
    figures = figures_from("gaussian_process_torch.py", "torch", 600)
    np.testing.assert_allclose(figures[::2], [0.1, 1, 0.1], rtol=0.3)


def test_shampoo_in_jax_beats_gradient_descent():
    shampoo, descent = figures_from("shampoo_jax.py", "jax", 32)
    assert shampoo < descent / 10
