"""Published matrices and NIST's certified regressions, from the folder LAPILLI_TEST_DATA."""

import csv
import os
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.linalg

import lapilli as lp
from checks import (
    assert_close,
    check_cholesky,
    check_eig,
    check_eigh,
    check_eigh_tridiagonal,
    check_hetrd,
    check_qr,
    check_solution,
    check_svd,
    wide,
)
from inputs import orthonormal
from platforms import FrugalPlatform, Platform

DATA = Path(os.environ.get("LAPILLI_TEST_DATA", ""))
HAS_DATA = bool(DATA.name)
pytestmark = pytest.mark.skipif(not HAS_DATA, reason="LAPILLI_TEST_DATA is not set")

# Above these orders the CPU finds the values alone, and logical devices nothing.
LARGEST_WITH_VECTORS = 900
LARGEST_LOGICAL = 200


def matrices(wanted):
    """Parametrize a test over the rows of matrices.tsv that `wanted` accepts."""
    rows = []
    if HAS_DATA:
        with (DATA / "matrices.tsv").open() as table:
            rows = list(csv.DictReader(table, delimiter="\t"))
    rows = [row for row in rows if not row["path"].startswith("mm-forms/") and wanted(row)]
    return pytest.mark.parametrize("row", rows, ids=[row["path"] for row in rows])


@cache
def read(path):
    matrix = scipy.io.mmread(DATA / path, spmatrix=False)
    matrix = matrix.toarray() if hasattr(matrix, "toarray") else matrix
    return matrix.astype(np.result_type(matrix, np.float64))


def load(on, row):
    if on.is_logical and max(int(row["rows"]), int(row["cols"])) > LARGEST_LOGICAL:
        pytest.skip("too large for logical CPU devices")
    return read(row["path"])


def wants_vectors(on, a):
    return on.is_gpu or min(a.shape) <= LARGEST_WITH_VECTORS


@matrices(lambda row: row["eig_max"])
def test_hermitian_spectra(on, row):
    a = load(on, row)
    w = check_eigh(on, a).eigenvalues if wants_vectors(on, a) else on.eigvalsh(a)
    expected = [float(row["eig_min"]), float(row["eig_max"])]
    np.testing.assert_allclose(w[[0, -1]], expected, rtol=0, atol=1e-10 * float(row["sigma_max"]))
    assert scipy.linalg.norm(w) == pytest.approx(float(row["frobenius"]), rel=1e-10)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
@matrices(lambda row: "bcsstk13" in row["path"])
def test_fast_math_on_a_stiffness_matrix(row, dtype):
    """Its condition number is 1e10, and its rows are of very different sizes."""
    a = read(row["path"]).astype(dtype)
    roots = np.sqrt(np.diag(a).real.astype(float))

    def error(**settings):
        factor = wide(Platform(lp.Context(**settings)).cholesky(a))
        return np.linalg.norm((factor @ factor.conj().T - a) / roots / roots[:, None])

    fast = error(devices="cuda:0,cuda:0", math="fast")
    assert fast != error(devices="cuda:0,cuda:0")
    assert fast <= 3 * error(devices="cuda:0")


@matrices(lambda row: row["path"].startswith("tridiagonal/"))
def test_tridiagonal_matrices(on, row):
    a = read(row["path"])
    if on.is_logical:
        pytest.skip("the same code as on the plain CPU")
    check_eigh_tridiagonal(on, a.diagonal(), a.diagonal(1))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)])
@matrices(lambda row: row["eig_max"])
def test_hermitian_matrices_in_two_stages(rng, device, row):
    a = read(row["path"])
    several = Platform(lp.Context([device] * int(rng.choice([2, 3, 5]))))
    if row["path"].startswith("tridiagonal/"):
        if several.is_gpu or len(a) <= LARGEST_WITH_VECTORS:
            check_eigh(several, a)
        u = rng.standard_normal(len(a))
        u /= np.linalg.norm(u)
        change = np.outer(u, a @ u - (u @ a @ u) * u)
        a = a - 2 * (change + change.T)
    expected = [float(row["eig_min"]), float(row["eig_max"])]
    tolerance = 1e-10 * float(row["sigma_max"])
    np.testing.assert_allclose(several.eigvalsh(a)[[0, -1]], expected, rtol=0, atol=tolerance)
    if several.is_gpu or len(a) <= LARGEST_WITH_VECTORS:
        check_eigh(
            FrugalPlatform(lp.Context(device)) if several.is_gpu and len(a) > 255 else several, a
        )
    if len(a) <= LARGEST_WITH_VECTORS or (several.is_gpu and row["path"].startswith("matrices/")):
        # On this sparse matrix one stage keeps its errors in a few rows, which the 1-norm favours.
        # Two have under 3 times its residual in the Frobenius norm, but up to 12 in that.
        check_hetrd(several, a, beside_lapack=row["path"] != "matrices/494_bus.mtx")


@matrices(lambda row: int(row["rows"]) < 1100)
def test_singular_values(on, row):
    a = load(on, row)
    s = check_svd(on, a).S if wants_vectors(on, a) else on.svdvals(a)
    assert s[0] == pytest.approx(float(row["sigma_max"]), rel=1e-10)
    assert scipy.linalg.norm(s) == pytest.approx(float(row["frobenius"]), rel=1e-10)


@matrices(lambda row: row["path"].startswith("bidiagonal/"))
def test_bidiagonal_matrices_alone_and_made_dense(on, rng, row):
    a = load(on, row)
    for given in (a, orthonormal(rng, a.shape, a.dtype) @ a @ orthonormal(rng, a.shape, a.dtype)):
        s = check_svd(on, given).S if wants_vectors(on, a) else on.svdvals(given)
        assert_close(s, np.linalg.svdvals(a), a.dtype, 30 + len(a))
    if on.is_gpu:
        check_svd(on, np.stack([a, given, a.T]))
        check_svd(Platform(lp.Context(["cuda:0"] * 2)), given)


@matrices(lambda row: row["logdet"])
def test_positive_definite_matrices(on, row):
    a = load(on, row)
    factor = check_cholesky(on, a) if wants_vectors(on, a) else on.cholesky(a)
    expected = pytest.approx(float(row["logdet"]), rel=1e-9)
    assert 2 * np.log(factor.diagonal().real).sum() == expected
    assert on.slogdet(a).logabsdet == expected


@matrices(lambda row: row["path"].startswith("matrices/") and not row["eig_max"])
def test_general_matrices(on, row):
    a = load(on, row)
    check_qr(on, a)
    if a.shape[0] == a.shape[1]:
        b = a.sum(axis=1, keepdims=True)
        check_solution(on, a, b, on.solve(a, b))
        if on.is_gpu or len(a) < 500:
            check_eig(on, a)


def test_illc1033(on_large):
    a, b = read("matrices/illc1033.mtx"), read("matrices/illc1033_rhs1.mtx")
    x, residuals, rank, _ = on_large.lstsq(a, b)
    assert rank == 320
    assert np.linalg.norm(x) == pytest.approx(10302.3151992, rel=1e-9)
    assert np.sqrt(residuals[0]) == pytest.approx(0.752157868699, rel=1e-9)


def test_an_underdetermined_system_has_the_shortest_solution(on_large):
    a = read("matrices/lp_e226.mtx")
    b = a.sum(axis=1)
    assert_close(on_large.lstsq(a, b).x, np.linalg.lstsq(a, b)[0], a.dtype, 1e6)


@pytest.mark.parametrize(
    ("name", "rcond", "householder_digits"), [("Longley", None, 10.9), ("Filip", 0, 8.1)]
)
def test_nist_regressions(on, name, rcond, householder_digits):
    path = DATA / "nist" / f"{name}.dat"
    certified = np.array(re.findall(r"^ +B\d+ +(\S+)", path.read_text(), re.MULTILINE), float)
    y, *predictors = np.loadtxt(path, skiprows=60).T
    if name == "Filip":
        a = np.vander(predictors[0], len(certified), increasing=True)
    else:
        a = np.column_stack([np.ones_like(y), *predictors])
    result = on.lstsq(a, y, rcond)
    assert result.rank == len(certified)
    assert -np.log10(np.abs(result.x / certified - 1).max()) >= householder_digits - 1
