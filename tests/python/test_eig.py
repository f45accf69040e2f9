"""The nonsymmetric eigenproblem on structured and badly scaled matrices."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import pytest
import scipy.linalg
from numpy.random import Generator
from numpy.typing import NDArray

from checks import THRESHOLD, norm, wide
from inputs import adjoint, gaussian, orthonormal
from platforms import Platform

Matrices: TypeAlias = NDArray[Any]
Families: TypeAlias = Iterator[tuple[str, Matrices]]
Dtype: TypeAlias = np.dtype[Any]

# Batches and orders. Our own kernels take the batches everywhere, and a single matrix up to order
# 64, or 16 on the plain CPU. The others go to LAPACK or cuSOLVER.
SIZES = [((400,), 3), ((200,), 4), ((40,), 9), ((4,), 33), ((), 6), ((), 64), ((), 65)]
each_size = pytest.mark.parametrize(("batch", "n"), SIZES, ids=str)


def assert_eigenpairs(on: Platform, a: Matrices, name: str = "") -> tuple[Matrices, Matrices]:
    """LAPACK's residual ratio, formed so that nothing overflows or underflows."""
    w, v = on.eig(a)
    eps, n = float(np.finfo(a.dtype).eps), a.shape[-1]
    scale = 0.5 ** np.frexp(np.abs(wide(a)).max(axis=(-2, -1), keepdims=True))[1].astype(float)
    residual = norm(a * scale @ wide(v) - wide(v) * (w[..., None, :] * scale))
    assert (residual <= THRESHOLD * n * eps * norm(a * scale)).all(), name
    assert (np.abs(np.linalg.norm(wide(v), axis=-2) - 1) < THRESHOLD * eps).all(), name
    if a.dtype.kind == "f":
        upper = w.imag > 0
        assert (np.roll(w, -1, axis=-1)[upper] == w[upper].conj()).all(), name
        assert (np.roll(v, -1, axis=-1).mT[upper] == v.mT[upper].conj()).all(), name
        assert not v.mT[w.imag == 0].imag.any(), name
    return w, v


def spectral_distance(actual: Matrices, expected: Matrices) -> Matrices:
    """How far an eigenvalue of either list is from the nearest of the other, at most."""
    distances = np.abs(wide(actual)[..., :, None] - expected[..., None, :])
    return np.maximum(distances.min(axis=-1).max(axis=-1), distances.min(axis=-2).max(axis=-1))


def companion(coefficients: Matrices) -> Matrices:
    """Of the monic polynomials with these further coefficients, from the highest power down."""
    n = coefficients.shape[-1]
    a = np.zeros((*coefficients.shape, n)) + np.eye(n, k=-1)
    a[..., 0, :] = -coefficients
    return a


@pytest.mark.parametrize("n", [6, 7, 8, 13, 32, 64, 65])
def test_companion_matrices_with_a_tiny_root(on: Platform, dtype: Dtype, n: int) -> None:
    coefficients = np.zeros((3, n))
    coefficients[:, -2], coefficients[:, -1] = 1, [1e-13, 1e-12, 1e-20]
    a = companion(coefficients).astype(dtype)
    # The roots of xⁿ + x + c are -c and those of xⁿ⁻¹ + 1, to first order in c.
    roots = np.append(np.exp(1j * np.pi * np.arange(1, 2 * n - 2, 2) / (n - 1)), 0)
    for given in (a, a[0]):
        for w in (on.eigvals(given), assert_eigenpairs(on, given)[0]):
            assert spectral_distance(w, roots).max() < 1e-11 + 30 * n * np.finfo(dtype).eps


def test_a_shift_from_a_triangular_block(on: Platform, dtype: Dtype) -> None:
    a = np.array([[0, -1e6, 0, 0], [0, 0, 1e3, -1e-5], [-1e5, 0, 0, 0], [-1e4, 0, 0, 0]], dtype)
    roots = np.append(np.cbrt(1e14 - 1e5) * np.exp(2j * np.pi * np.arange(3) / 3), 0)
    for given in (a, np.stack([a] * 4)):
        for w in (on.eigvals(given), assert_eigenpairs(on, given)[0]):
            assert spectral_distance(w, roots).max() < 120 * np.finfo(dtype).eps * abs(roots[0])


def with_a_repeated_eigenvalue(rng: Generator, batch: tuple[int, ...], n: int) -> Families:
    """All of them have a well-conditioned basis of eigenvectors."""
    ones, steps = np.ones((*batch, n, n)), np.arange(1, n + 1)
    weights = rng.uniform(0.1, 1, (*batch, 1, n))
    stochastic = ones * weights / weights.sum(axis=-1, keepdims=True)
    yield "ones", ones
    yield "shifted ones", ones - 4 * np.eye(n)
    yield "outer", ones * np.outer(steps, steps)
    yield "equal rows", stochastic
    yield "equal columns", stochastic.mT
    yield "rank one", weights * rng.uniform(0.1, 1, (*batch, n, 1))
    columns = rng.integers(-2, 3, (*batch, n, 2))
    yield "rank two", columns @ columns.mT


@each_size
def test_a_repeated_eigenvalue_gets_independent_vectors(
    on: Platform, dtype: Dtype, rng: Generator, batch: tuple[int, ...], n: int
) -> None:
    for name, a in with_a_repeated_eigenvalue(rng, batch, n):
        v = assert_eigenpairs(on, a.astype(dtype), name)[1]
        assert np.linalg.cond(wide(v)).max() < 1000 * n, name


def test_small_matrices_of_rank_one_alone(on: Platform, dtype: Dtype, rng: Generator) -> None:
    for n in (3, 3, 3, 3, 4, 4, 7, 9):
        for name, a in with_a_repeated_eigenvalue(rng, (), n):
            v = assert_eigenpairs(on, a.astype(dtype), name)[1]
            assert np.linalg.cond(wide(v)) < 1000 * n, name


def test_a_small_block_keeps_its_own_vectors(on: Platform, dtype: Dtype) -> None:
    """Its coupling is far below the rounding error of the whole matrix, but it is no error."""
    eps = np.finfo(dtype).eps
    a = scipy.linalg.block_diag(eps**-2, [[1, 100], [0, 2]]).astype(dtype)
    w, v = assert_eigenpairs(on, np.stack([a] * 4))
    vector = v[0][:, np.argmin(np.abs(w[0] - 2))]
    np.testing.assert_allclose(vector / vector[2], [0, 100, 1], rtol=10 * eps)


@each_size
def test_balancing_does_not_harm_the_vectors(
    on: Platform, dtype: Dtype, rng: Generator, batch: tuple[int, ...], n: int
) -> None:
    a, grades = gaussian(rng, (*batch, n, n), dtype), np.logspace(-8, 8, n)
    for name, scales in [
        ("rising rows", grades[:, None]),
        ("falling rows", grades[::-1, None]),
        ("shuffled rows", rng.permutation(grades)[:, None]),
        ("columns", grades),
    ]:
        assert_eigenpairs(on, (a * scales).astype(dtype), name)


@each_size
def test_mending_the_vectors_keeps_what_balancing_gains(
    on: Platform, dtype: Dtype, rng: Generator, batch: tuple[int, ...], n: int
) -> None:
    """Without balancing, the rounding errors of these matrices exceed their eigenvalues."""
    eps = float(np.finfo(dtype).eps)
    grades = 2 ** np.linspace(0, -1.2 * np.log2(eps), n).round()
    rows = rng.permuted(np.broadcast_to(grades, (*batch, n)), axis=-1)[..., None]
    x = gaussian(rng, (*batch, n, n), dtype)
    hermitian = (x + adjoint(x)) * np.sqrt(rows * rows.mT)
    expected = np.linalg.eigvalsh(hermitian)
    w = assert_eigenpairs(on, (hermitian * (rows / rows.mT) ** 1.5).astype(dtype))[0]
    assert (spectral_distance(w, expected) < 30 * n * eps * np.abs(expected).max(axis=-1)).all()


@pytest.mark.parametrize("n", [20, 70])
def test_mended_vectors_stay_independent(on: Platform, rng: Generator, n: int) -> None:
    """Plain inverse iteration would give one vector to all the eigenvalues below ε ‖A‖."""
    a = gaussian(rng, (n, n), np.float64) * np.logspace(-10, 10, n)[:, None]
    assert np.linalg.cond(assert_eigenpairs(on, a)[1]) < 1e8


@pytest.mark.parametrize("n", [5, 130])
def test_only_the_harmed_members_of_a_batch_change(on: Platform, rng: Generator, n: int) -> None:
    a = gaussian(rng, (4, n, n), np.float64)
    before = on.eig(a)
    a[1::2] *= np.logspace(-8, 8, n)[:, None]
    for ours, expected in zip(assert_eigenpairs(on, a), before, strict=True):
        np.testing.assert_array_equal(ours[::2], expected[::2])


def structured(rng: Generator, batch: tuple[int, ...], n: int, dtype: Dtype) -> Families:
    shape, eye = (*batch, n, n), np.eye(n)
    decades = -np.log10(np.finfo(dtype).tiny)

    def signed_powers(shape: tuple[int, ...], most: float, density: float) -> Matrices:
        entries = rng.choice([-1, 1], shape) * 10 ** rng.uniform(-most, most, shape).round()
        return entries * (rng.random(shape) < density)

    permutation = eye[rng.permuted(np.broadcast_to(np.arange(n), shape[:-1]), axis=-1)]
    jordan = np.eye(n, k=1) + eye * rng.integers(2, size=(*batch, 1, 1))
    q = orthonormal(rng, shape, dtype)
    yield "permutation", permutation * signed_powers(shape, 0, 1)
    yield "weighted permutation", permutation * signed_powers(shape, 6, 1)
    yield "companion", companion(signed_powers(shape[:-1], 15, 0.5))
    yield "rotated Jordan block", q @ jordan @ adjoint(q)
    corner = 10 ** -rng.uniform(0, decades, (*batch, 1, 1))
    yield "perturbed Jordan block", jordan + corner * np.eye(n, k=1 - n)
    yield "nilpotent", permutation @ np.triu(rng.integers(-2, 3, shape), 1) @ permutation.mT
    walk = eye + (rng.random(shape) < 2 / n)
    yield "stochastic", walk / walk.sum(axis=-1, keepdims=True)
    for most in (0, 6, 0.5 * decades, 0.9 * decades):
        yield f"sparse, up to 1e{most:.0f}", signed_powers(shape, most, 2 / n)


@each_size
def test_structured_matrices(
    on: Platform, dtype: Dtype, rng: Generator, batch: tuple[int, ...], n: int
) -> None:
    for name, matrices in structured(rng, batch, n, dtype):
        a = matrices.astype(dtype)
        assert_eigenpairs(on, a, name)
        # The trace is well conditioned even where the eigenvalues are not.
        error = np.abs(wide(on.eigvals(a)).sum(axis=-1) - np.linalg.trace(wide(a)))
        assert (error <= THRESHOLD * n * np.finfo(dtype).eps * norm(a)).all(), name


@pytest.mark.parametrize(("count", "n"), [(4, 3), (4, 20), (1, 65)])
def test_entries_whose_squares_underflow_or_overflow(
    on: Platform, dtype: Dtype, rng: Generator, count: int, n: int
) -> None:
    """The matrices are Hermitian, so that their eigenvalues are well conditioned."""
    info = np.finfo(dtype)
    for power in (0.4, 0.48, 0.52, 0.6, 0.9):
        small = float(info.tiny) ** power
        x = gaussian(rng, (count, n, n), dtype)
        hermitian = wide(x + adjoint(x))
        tail = np.where(np.arange(n) == 0, small, 1)
        grades = np.geomspace(1, small, n) ** 0.5
        for name, a in [
            ("tiny", hermitian * small),
            ("huge", hermitian / small / n),
            ("tiny first column", hermitian * np.where(np.eye(n), 1, np.outer(tail, tail))),
            ("falling", hermitian * np.outer(grades, grades)),
            ("rising", hermitian / np.outer(grades, grades) / n),
        ]:
            expected = np.linalg.eigvalsh(a)
            tolerance = THRESHOLD * n * float(info.eps) * np.abs(expected).max(axis=-1)
            given = a.astype(dtype)
            for w in (on.eigvals(given), assert_eigenpairs(on, given, name)[0]):
                assert (spectral_distance(w, expected) < tolerance).all(), (name, power)
