"""What test_mpi.py runs on every rank, with the devices as its argument."""

import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from mpi4py import MPI

import lapilli as lp
import meshes
from block_sets import assert_product, dense_sum, random_blocks
from clouds import entries_of, error_of

comm = MPI.COMM_WORLD
is_last = comm.rank == comm.size - 1
rng = np.random.default_rng(1)


def check_products():
    shape = (300, 340)
    for dtype, balance in [(np.float32, False), (np.complex128, True)]:
        blocks = random_blocks(rng, shape, 60, dtype)
        # The first of several ranks holds nothing, and so does not know the type.
        own = blocks[comm.rank - 1 :: comm.size - 1] if comm.size > 1 else blocks
        matrix = lp.BlockMatrix(shape, own if comm.rank or is_last else [], balance=balance)
        assert_product(matrix.to_dense(), dense_sum(shape, blocks), dtype)
        assert matrix.nbytes >= comm.allreduce(sum(matrix.device_nbytes))


def check_failures():
    good = [(0, 0, np.eye(4))]
    for block, error, words in [
        ((1, 0, np.eye(4)), ValueError, "block 1 lies outside"),
        ((0, 0, np.eye(4, dtype="f4")), TypeError, "block 1: it has an array of float32"),
        ((0, 0, np.full((1, 1), np.nan)), lp.LinAlgError, "block 1 has a NaN"),
    ]:
        with pytest.raises(error, match=words if is_last else f"on rank {comm.size - 1}: {words}"):
            lp.BlockMatrix((4, 4), good + [block] * is_last)
    for settings, error in [({"memory": 1.5}, TypeError), ({"devices": "cuda:31"}, lp.DeviceError)]:
        with pytest.raises(error, match=r"memory must be|is missing"):
            lp.Context(**settings if is_last else {}, comm=comm)

    matrix = lp.BlockMatrix((4, 4), good)
    with pytest.raises(TypeError, match="not supported"):
        matrix @ (["a"] * 4 if is_last else np.ones(4))
    with pytest.raises(ValueError, match="method must be"):
        matrix.solve(np.ones(4), "none" if is_last else "cg")
    with pytest.raises(ZeroDivisionError if is_last else lp.RankError, match="division by zero"):
        lp.krylov_solve(lambda x: matrix @ (x * (1 / (not is_last))), np.ones(4))
    if comm.size > 1:
        with pytest.raises(ValueError, match="disagree on the number of rows"):
            lp.BlockMatrix((4 + is_last, 4), good)
        with pytest.raises(TypeError, match="disagree on the type"):
            lp.BlockMatrix((4, 4), good, dtype="f4" if is_last else None)
        with pytest.raises(ValueError, match="not making the same calls"):
            matrix @ np.ones(4, complex if is_last else float)
    for method in ("gmres", "bicgstab", "cg"):
        np.testing.assert_allclose(matrix.solve(np.ones(4), method), 1 / comm.size)


def check_several_contexts():
    with lp.Context(sys.argv[1], comm=comm):
        other = lp.BlockMatrix((4, 4), [(0, 0, np.eye(4))])

    def failing(x):
        return other @ (x * (1 / (not is_last)))

    with pytest.raises(ZeroDivisionError if is_last else lp.RankError, match="division by zero"):
        lp.krylov_solve(failing, np.ones(4))
    with lp.Context(), pytest.raises(ZeroDivisionError if is_last else ValueError):
        lp.krylov_solve(failing, np.ones(4))
    np.testing.assert_allclose(lp.krylov_solve(other.matvec, np.ones(4)), 1 / comm.size)


def check_hmatrices():
    points = np.linspace(0, 1, 900)
    dense = np.exp(-abs(points[:, None] - points)) + np.eye(900)
    matrix = lp.HMatrix.from_kernel(points, "matern", length=1, nu=0.5, diagonal=1)
    np.testing.assert_allclose(dense @ matrix.solve(points, "cg"), points, atol=1e-5)
    with pytest.raises(ZeroDivisionError if is_last else lp.RankError, match="division by zero"):
        lp.HMatrix.from_entries(lambda i, j: np.outer(i, j) * (1 / (not is_last)), points)
    if comm.size > 1:
        with pytest.raises(ValueError, match="each runs this callback by itself"):
            lp.HMatrix.from_entries(lambda i, j: matrix @ points, points, dtype=float)
    odd = dense.copy()
    odd[3, 800] += 1
    built = lp.HMatrix.from_entries(entries_of(odd), points, plus=([899, 5], [0, 5], [2, 3]))
    odd[[899, 5], [0, 5]] += [2, 3]
    assert error_of(built, odd) < 1e-6
    tight = lp.HMatrix.from_kernel(points, "gaussian", length=1, diagonal=1e-5)
    exact = np.exp(-((points[:, None] - points) ** 2) / 2) + 1e-5 * np.eye(900)
    assert np.linalg.norm(tight.solve(exact.sum(1)) - 1) < 1e-3 * 30
    if comm.size > 1:
        with pytest.raises(ValueError, match="disagree on plus"):
            lp.HMatrix.from_entries(entries_of(odd), points, plus=([1], [0], [comm.rank]))
    with pytest.raises(FileNotFoundError):
        matrix.save("/no/such/folder/h.lph")
    with pytest.raises(FileNotFoundError):
        lp.HMatrix.load(
            "missing.lph" if is_last else Path(__file__).parents[1] / "data/version-1.lph"
        )


def check_factorisations():
    points = np.random.default_rng(2).random((1500, 2))
    matrix = lp.HMatrix.from_kernel(points, "matern", length=0.3, diagonal=1e-4)
    dense, b = matrix.to_dense(), points[:, 0]
    x, iterations, _ = matrix.solve(b, full_output=True)
    np.testing.assert_allclose(dense @ x, b, atol=1e-6)
    assert iterations < 50
    value, error = matrix.logdet()
    assert abs(value - np.linalg.slogdet(dense)[1]) <= error < 1
    own = value, matrix.sample().tobytes(), matrix.factor(0.1).solve(b).tobytes()
    assert comm.allgather(own) == [own] * comm.size
    with pytest.raises(lp.LinAlgError, match="after 2 iterations") as caught:
        matrix.solve(b, preconditioner=None, maxiter=2)
    assert caught.value.best.iterations == 2


def check_factors_that_do_not_fit_on_one_rank():
    points, b = np.random.default_rng(2).random((2400, 2)), rng.standard_normal((2400, 2))
    for cap, kernel, options in [
        ("8MiB", "matern", {"length": 0.1, "diagonal": 1e-3}),
        ("17MiB", "helmholtz", {"wavenumber": 40, "diagonal": 10 + 3j}),
    ]:
        with lp.Context(sys.argv[1], memory=cap, comm=comm):
            matrix = lp.HMatrix.from_kernel(points, kernel, **options)
        before = matrix.nbytes
        x = matrix.solve(b, maxiter=600)
        assert np.linalg.norm(matrix @ x - b) <= 1e-8 * np.linalg.norm(b)
        assert matrix.nbytes > 1.5 * before
        with pytest.raises(lp.OutOfMemoryError, match="factors do not fit"):
            matrix.logdet()


def check_diagonal_blocks_that_are_nearly_singular():
    """Each point couples to its mirror image. The eigenvalues are near 1 and -1, but the diagonal
    blocks hold only the smooth part."""
    n = 2400
    x, b = np.linspace(0, 1, n), rng.standard_normal(n)
    plus = np.arange(n), np.arange(n)[::-1], np.ones(n)
    with lp.Context(sys.argv[1], memory="20MiB", comm=comm):
        matrix = lp.HMatrix.from_entries(
            lambda i, j: 1e-4 * np.exp(-((x[i, None] - x[j]) ** 2)), x, plus=plus
        )
    before = matrix.nbytes
    # With so few iterations allowed, the solve starts with the factors.
    solution, _, residuals = matrix.solve(b, maxiter=96, restart=4, full_output=True)
    assert residuals[8] > 0.9
    assert matrix.nbytes == before
    assert np.linalg.norm(matrix @ solution - b) <= 1e-8 * np.linalg.norm(b)


def check_floating_conductors() -> None:
    mesh = meshes.joined(*(meshes.sphere(80, (3 * i, 0, 0)) for i in range(2)))
    (c00, c01), (c10, c11) = lp.capacitance(*mesh, refine=0).matrix
    reduced = lp.capacitance(*mesh, floating=1, permittivity=2, refine=0).matrix
    np.testing.assert_allclose(reduced, 2 * (c00 - c01 * c10 / c11), rtol=1e-5)
    charges = lp.electrostatics(*mesh, [1, 2], refine=0).charges
    np.testing.assert_allclose(charges, [c00 + 2 * c01, c10 + 2 * c11], rtol=1e-5)
    if comm.size > 1:
        with pytest.raises(ValueError, match="disagree on which conductors are floating"):
            lp.capacitance(*mesh, floating=int(is_last))
        with pytest.raises(ValueError, match="disagree on the permittivity"):
            lp.capacitance(*mesh, permittivity=1 + is_last)


def check_adaptive_refinement_with_a_dielectric() -> None:
    ball, faces = meshes.sphere(80)
    result = lp.capacitance(ball, faces, dielectrics=[(2 * ball, faces, 4)], accuracy=0.05)
    assert result.matrix / meshes.FOUR_PI_EPSILON == pytest.approx(1.6, rel=0.05)
    assert len(set(comm.allgather(result.matrix.item()))) == 1
    if comm.size > 1:
        with pytest.raises(ValueError, match="disagree on the accuracy"):
            lp.capacitance(ball, faces, accuracy=0.1 + 0.1 * is_last)


def check_that_dense_routines_stay_local():
    if is_last:
        assert lp.det(2 * np.eye(3)) == pytest.approx(8)


def check_a_part_of_the_ranks():
    half = comm.Split(comm.rank % 2)
    with lp.Context(sys.argv[1], comm=half):
        assert lp.BlockMatrix((1, 1), [(0, 0, [[1]])]) @ [1] == half.size
    half.Free()


def check_tensors_on_the_shared_card():
    import torch

    with lp.Context(comm=comm) as context:
        matrix = lp.BlockMatrix((3000, 3000), [(0, 0, np.eye(3000))])
    assert context.devices == ["cuda:0"]
    b = torch.arange(3000.0, dtype=torch.float64, device="cuda")
    torch.testing.assert_close(matrix.solve(b) * comm.size, b)


warnings.simplefilter("error")
with lp.Context(sys.argv[1], comm=comm):
    check_products()
    check_failures()
    check_several_contexts()
    check_hmatrices()
    if comm.size == 2:
        check_factorisations()
    if comm.size == 3:
        check_factors_that_do_not_fit_on_one_rank()
        check_diagonal_blocks_that_are_nearly_singular()
    check_floating_conductors()
    check_adaptive_refinement_with_a_dielectric()
    check_that_dense_routines_stay_local()
check_a_part_of_the_ranks()
if "cuda" in sys.argv[1]:
    check_tensors_on_the_shared_card()
print("done")
