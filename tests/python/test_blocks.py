"""BlockMatrix against the dense sum of its blocks."""

import gc
import weakref

import numpy as np
import pytest
import scipy.sparse.linalg

import lapilli as lp
from block_sets import assert_product, dense_sum, random_blocks
from inputs import adjoint, any_layout, gaussian
from libraries import each, library_named
from platforms import gpu_library, map_arrays

LIBRARIES = each("torch-cpu", "jax-cpu", "torch-gpu", "cupy-gpu", "jax-gpu")


@pytest.mark.parametrize(
    "devices", ["cpu", "cpu,cpu,cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)]
)
def test_products_in_any_layout(devices, dtype, rng):
    for shape, count in [((1, 1), 2), ((2500, 90), 30), ((400, 500), 150), ((7, 9), 0)]:
        blocks = random_blocks(rng, shape, count, dtype)
        dense = dense_sum(shape, blocks)
        with lp.Context(devices):
            matrix = lp.BlockMatrix(shape, iter(blocks), dtype=None if blocks else dtype)
        assert (matrix.shape, matrix.dtype) == (shape, dtype)
        assert_product(matrix.to_dense(), dense, dtype)
        for tail in [(), (0,), (1,), (11,)]:
            x, y = (any_layout(rng, gaussian(rng, (n, *tail), dtype)) for n in shape[::-1])
            assert_product(matrix @ x, dense @ x, dtype)
            assert_product(matrix.rmatvec(y), adjoint(dense) @ y, dtype)


@pytest.mark.parametrize("name", LIBRARIES)
def test_results_are_of_the_kind_that_is_given(name, rng):
    shape = (150, 120)
    blocks = random_blocks(rng, shape, 12, np.float64)
    dense = dense_sum(shape, blocks)
    x = gaussian(rng, (120, 3), np.float64)
    with library_named(name) as library:
        placed = [map_arrays(lambda a: library.put(a.copy()), np.ndarray, b) for b in blocks]
        like = library.put(x)
        for given in (blocks, placed, placed[:5] + blocks[5:]):
            matrix = lp.BlockMatrix(shape, given)
            assert_product(library.get(matrix @ like, like), dense @ x, x.dtype)
            assert_product(matrix @ x, dense @ x, x.dtype)
        assert_product(library.get(matrix.to_dense(), like), dense, x.dtype)
        assert_product(library.get(matrix @ (1j * like), like), dense @ (1j * x), np.complex128)


@pytest.mark.gpu
def test_tensors_on_a_side_stream_stay_on_the_card():
    torch = gpu_library("torch")
    with lp.Context() as context, torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        u = torch.ones(3000, 4, device="cuda")
        matrix = lp.BlockMatrix((3000, 3000), [(0, 0, u, u.T)])
        torch.cuda._sleep(100_000_000)
        y = matrix @ torch.full((6000,), 2.0, device="cuda")[::2]
        assert y.eq(24000).all()
        assert context.stats[1:3] == (0, 0)
        stepped = lp.BlockMatrix((1500, 2), [(0, 0, u[::2, ::2])])
        assert stepped.to_dense().equal(u[::2, ::2])


@pytest.mark.gpu
def test_auto_takes_a_large_matrix_to_the_card():
    for n, devices in [(100, ["cpu"]), (3000, ["cuda:0"])]:
        with lp.Context() as context:
            assert (lp.BlockMatrix((n, n), [(0, 0, np.ones((n, n)))]) @ np.ones(n) == n).all()
        assert context.devices == devices


def test_types():
    single = lp.BlockMatrix((2, 2), [(0, 0, np.eye(2, dtype=np.float32))])
    assert (single @ [1, 2]).dtype == np.float32
    np.testing.assert_array_equal(
        single @ np.array([1j, 2]), np.array([1j, 2], np.complex64), strict=True
    )
    assert lp.BlockMatrix((2, 2), [(0, 0, [[1]]), (1, 1, np.eye(1))]).dtype == np.float64
    assert lp.BlockMatrix((2, 2), []).dtype == np.float64
    mixed = [(0, 0, np.eye(1)), (1, 1, np.ones((1, 1), np.complex64))]
    np.testing.assert_array_equal(
        lp.BlockMatrix((2, 2), mixed, dtype=complex).to_dense(), np.eye(2)
    )
    with pytest.raises(
        TypeError, match="block 1: it has an array of complex64, which float32 cannot"
    ):
        lp.BlockMatrix((2, 2), mixed, dtype="f4")
    with (
        pytest.raises(lp.LinAlgError, match="block 0 has a NaN or Inf"),
        np.errstate(over="ignore"),
    ):
        lp.BlockMatrix((1, 1), [(0, 0, [[1e300]])], dtype=np.float32)


@pytest.mark.parametrize(
    ("block", "error", "words"),
    [
        ((3, 0, np.eye(2)), ValueError, " lies outside the 4 x 4 matrix"),
        ((0, -1, np.eye(2)), ValueError, " lies outside"),
        ((0, 10**30, np.eye(2)), ValueError, ": its column is out of range"),
        ((0.0, 0, np.eye(2)), TypeError, ": its row must be an integer"),
        ((0, 0, np.ones((2, 1)), np.ones((2, 1))), ValueError, " has factors that do not match"),
        ((0, 0, np.ones(2), np.ones(2)), ValueError, ": its arrays must be matrices"),
        ((0, 0, np.eye(2, dtype=np.float32)), TypeError, ": it has an array of float32"),
        ((0, 0, np.eye(2), 1j * np.eye(2)), TypeError, ": it has an array of complex128"),
        ((0, 0, np.eye(2), None), TypeError, ": arrays of object"),
        ((0, 0, np.eye(2), np.diag([1, np.nan])), lp.LinAlgError, " has a NaN or Inf"),
        ((0, 0), TypeError, r": it must be \(row, col, D\)"),
        (np.eye(3), TypeError, ": it must be"),
    ],
)
def test_a_bad_block_is_named(block, error, words):
    with pytest.raises(error, match="block 1" + words):
        lp.BlockMatrix((4, 4), [(0, 0, np.eye(4)), block])


def test_bad_shapes_and_vectors():
    with pytest.raises(TypeError, match=r"shape must be \(rows, cols\)"):
        lp.BlockMatrix(4, [])
    with pytest.raises(TypeError, match="or complex128, not int32"):
        lp.BlockMatrix((2, 2), [], dtype="int32")
    with pytest.raises(MemoryError), lp.Context(memory="1MiB"):
        lp.BlockMatrix((10**6, 10**6), [])
    matrix = lp.BlockMatrix((4, 3), [])
    for x, words in [(np.ones(4), "has 4 entries, but the matrix is 4 x 3"), (1.0, "dimension")]:
        with pytest.raises(ValueError, match=words):
            matrix @ x
    with pytest.raises(TypeError):
        np.ones(4) @ matrix


def test_it_keeps_its_context_but_not_its_blocks():
    block = np.ones((300, 300))
    kept = weakref.ref(block)
    with lp.Context("cpu,cpu") as context:
        matrix = lp.BlockMatrix((300, 300), [(0, 0, block)])
    assert block.nbytes < sum(matrix.device_nbytes) <= matrix.nbytes < 2 * block.nbytes
    assert context.stats.peak_device_bytes == max(matrix.device_nbytes)
    del block, context
    gc.collect()
    assert kept() is None
    assert (matrix @ np.ones(300) == 300).all()
    assert repr(matrix).startswith("<BlockMatrix 300 x 300 of float64, in ")


def test_scipy_takes_it_for_an_operator(rng):
    blocks = random_blocks(rng, (80, 60), 20, np.complex128)
    operator = scipy.sparse.linalg.aslinearoperator(lp.BlockMatrix((80, 60), blocks))
    values = scipy.sparse.linalg.svds(operator, 2, return_singular_vectors=False, random_state=1)
    np.testing.assert_allclose(sorted(values), lp.svdvals(dense_sum((80, 60), blocks))[1::-1])


def test_a_generator_may_reuse_its_array():
    def blocks(buffer):
        for i in range(3):
            buffer[:] = i + 1
            yield i, i, buffer

    matrix = lp.BlockMatrix((3, 3), blocks(np.empty((1, 1))))
    np.testing.assert_array_equal(matrix.to_dense(), np.diag([1.0, 2, 3]))


def test_room_for_vectors_gives_way_to_a_cap():
    blocks = [(0, 0, np.ones((600, 600)))]
    roomy = lp.BlockMatrix((600, 600), blocks).device_nbytes[0]
    with lp.Context("cpu", memory=roomy - 1):
        matrix = lp.BlockMatrix((600, 600), blocks)
    assert (matrix @ np.ones((600, 8)) == 600).all()


def test_tiny_blocks_weigh_more_than_their_entries():
    tiny = [(200 + i % 100, i % 300, np.ones((1, 1))) for i in range(40_000)]
    with lp.Context("cpu,cpu,cpu"):
        held = lp.BlockMatrix((300, 300), [(0, 0, np.ones((200, 300))), *tiny]).device_nbytes
    # In so small a matrix the room for partial sums, which is not dealt, shows too.
    assert max(held) < 1.1 * np.mean(held)
