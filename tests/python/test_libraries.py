"""PyTorch, CuPy and JAX arrays: the same kind comes back, on the same device."""

import gc
import os

import numpy as np
import pytest

import lapilli as lp
from checks import assert_close
from libraries import each, library_named
from platforms import gpu_library
from processes import run_python
from routines import OVERWRITING, ROUTINES, as_tuple, assert_same_answer, system


@pytest.fixture(params=each("torch-cpu", "jax-cpu", "torch-gpu", "cupy-gpu", "jax-gpu"))
def library(request):
    with library_named(request.param) as library:
        yield library


@pytest.fixture(params=each("torch-cpu", "torch-gpu"))
def tensors(request):
    with library_named(request.param) as library:
        yield library


def test_every_routine_returns_the_same_kind_on_the_same_device(library, dtype, rng):
    for batch in [(), (3,)]:
        a, b = system(rng, batch, dtype=dtype)
        placed_a, placed_b = library.put(a), library.put(b)
        for name, routine in ROUTINES.items():
            result = library.get(routine(lp, placed_a, placed_b), like=placed_a)
            expected = routine(lp, a, b)
            assert_same_answer(name, result, expected, dtype)
            assert [x.dtype for x in as_tuple(result)] == [x.dtype for x in as_tuple(expected)]
        np.testing.assert_array_equal(library.to_numpy(placed_a), a)


@pytest.mark.parametrize(("batch", "n"), [((), 0), ((2,), 0), ((0,), 3)])
def test_empty_arrays(library, batch, n):
    a, b = np.zeros((*batch, n, n)), np.zeros((*batch, n, 2))
    placed_a, placed_b = library.put(a), library.put(b)
    for name, routine in ROUTINES.items():
        if n == 0 and name == "cond-1":
            continue  # an empty matrix has no condition number
        result = library.get(routine(lp, placed_a, placed_b), like=placed_a)
        assert_same_answer(name, result, routine(lp, a, b), a.dtype)


def test_overwriting_gives_the_same_answer(library, rng):
    a, b = system(rng)
    placed_b = library.put(b)
    for name in OVERWRITING:
        result = ROUTINES[name](lp, library.put(a), placed_b, overwrite=True)
        expected = ROUTINES[name](lp, a, b)
        assert_same_answer(name, library.get(result, like=placed_b), expected, a.dtype)


def test_integers_and_mixed_types_are_promoted(library):
    a = np.tri(3, dtype=np.int32)
    for b in (np.ones(3, np.float32), np.ones(3, np.complex64)):
        placed = library.put(a)
        x = library.get(lp.solve(placed, library.put(b)), like=placed)
        np.testing.assert_array_equal(x, np.linalg.solve(a, b), strict=True)


def test_results_follow_the_argument_that_is_not_numpys(library, rng):
    a, b = system(rng)
    placed_a, placed_b = library.put(a), library.put(b)
    lu, pivots = lp.lu_factor(a)
    for x in (
        lp.solve(a, placed_b),
        lp.solve(placed_a, b.tolist()),
        lp.lu_solve((lu, library.put(pivots.astype(np.int32))), b),
    ):
        assert_close(library.get(x, like=placed_a), np.linalg.solve(a, b), a.dtype, 100)


def test_pinv_takes_its_cutoffs_from_the_same_library(library):
    a = np.tile(np.diag([1, 0.25]), (2, 1, 1))
    placed = library.put(a)
    inverse = library.get(lp.pinv(placed, library.put(np.array([0.1, 0.5]))), like=placed)
    assert_close(inverse, [np.diag([1, 4]), np.diag([1, 0])], a.dtype, 30)


def test_results_outlive_their_context_and_their_input(library):
    like = library.put(np.eye(1))
    with lp.Context():
        factor = lp.cholesky(library.put(4 * np.eye(50)))
    gc.collect()
    lp.cholesky(library.put(9 * np.eye(50)))
    np.testing.assert_array_equal(library.get(factor, like), 2 * np.eye(50))


def test_half_precision_is_refused(library):
    with pytest.raises(TypeError, match="float16"):
        lp.inv(library.put(np.eye(2, dtype=np.float16)))


def test_torch_views_and_lazy_bits(tensors, rng):
    a, b = system(rng, dtype=np.complex128)
    tensor = tensors.put(a)
    negative = tensor.conj().imag
    assert negative.is_neg()
    for view, values in [
        (tensor.conj(), a.conj()),
        (tensor.mH, a),
        (tensor.mT, a.T),
        (tensor.real, a.real),
        (negative, -a.imag),
        (tensor[1::2, 1::2], a[1::2, 1::2]),
        (tensor.expand(2, 6, 6), np.stack([a, a])),
    ]:
        q, r = tensors.get(lp.qr(view), like=tensor)
        assert_close(q @ r, values, a.dtype, 100)
    x = lp.solve(tensor, tensors.put(b).conj())
    assert_close(tensors.get(x, like=tensor), np.linalg.solve(a, b.conj()), a.dtype, 100)


def test_torch_tensors_that_are_refused(tensors):
    tensor = tensors.put(np.eye(3))
    for bad, message in [
        (tensor.bfloat16(), "bfloat16"),
        (tensor.cpu().to_sparse(), "sparse"),
        (tensor.to("meta"), "meta"),
    ]:
        with pytest.raises(TypeError, match=message):
            lp.inv(bad)


def test_a_tensor_too_large_for_memory_is_a_memory_error(tensors):
    eye = tensors.put(np.eye(4))
    with pytest.raises(MemoryError):
        lp.inv(eye.expand(2**42, 4, 4))
    assert lp.inv(eye).equal(eye)


@pytest.mark.gpu
def test_workspace_comes_from_torchs_pool_and_goes_back():
    torch = gpu_library("torch")
    a = torch.eye(1000, dtype=torch.float64, device="cuda")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    with lp.Context(memory="1GiB"):  # a context without a cap keeps a workspace this small
        assert lp.det(a) == 1
    assert torch.cuda.max_memory_allocated() - before >= a.nbytes
    assert torch.cuda.memory_allocated() == before


@pytest.mark.gpu
def test_compiled_code_takes_workspace_from_xlas_pool():
    jax = gpu_library("jax")
    a = jax.numpy.ones((3000, 1000), "float32")

    def allocations(function):
        compiled = jax.jit(function).lower(a).compile()
        before = a.device.memory_stats()["num_allocs"]
        np.testing.assert_allclose(np.asarray(compiled(a))[0], 3e6**0.5, 1e-4)
        return a.device.memory_stats()["num_allocs"] - before

    with lp.Context(memory="1GiB"):
        under_a_cap = allocations(lambda x: lp.svdvals(x))
    assert under_a_cap == allocations(lambda x: lp.svdvals(x)) + 1


def test_pytorch_may_be_imported_later():
    pytest.importorskip("torch")
    finished = run_python("import lapilli, torch; print(lapilli.inv(2 * torch.eye(1)).item())")
    assert finished.stdout == "0.5\n"


def test_autograd_learns_that_a_tensor_was_overwritten(tensors):
    tensor = tensors.put(4 * np.eye(3))
    loss = (tensors.put(np.ones(3)).requires_grad_() * tensor).sum()
    assert lp.cholesky(tensor, overwrite=True) is tensor
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_overwriting_in_torchs_inference_mode(tensors):
    with pytest.importorskip("torch").inference_mode():
        factor = lp.cholesky(tensors.put(4 * np.eye(3)), overwrite=True)
    np.testing.assert_array_equal(tensors.to_numpy(factor), 2 * np.eye(3))


@pytest.mark.parametrize("name", each("jax-cpu", "jax-gpu"))
def test_jax_arrays_are_never_overwritten(name):
    with library_named(name) as library:
        a = library.put(4 * np.eye(3))
        assert lp.cholesky(a, overwrite=True) is not a
        np.testing.assert_array_equal(library.to_numpy(a), 4 * np.eye(3))


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", each("jax-cpu", "jax-gpu"))
def test_jax_without_64_bits_works_in_single_precision(name):
    with library_named(name) as library, pytest.importorskip("jax").enable_x64(False):
        a = library.put(np.array([[0, 2], [4, 0]], np.int32))
        lu, pivots = lp.lu_factor(a)
        assert pivots.dtype == np.int32
        for x in (lp.solve(a, [2.0, 8.0]), lp.lu_solve((lu, pivots), np.array([2.0, 8.0]))):
            np.testing.assert_array_equal(library.get(x, a), np.float32([2, 1]), strict=True)


def test_jax_arrays_stay_on_their_device_and_sharded_ones_are_refused():
    pytest.importorskip("jax")
    script = """
        import jax, numpy as np, lapilli as lp
        from jax.sharding import Mesh, NamedSharding, PartitionSpec
        second = jax.devices()[1]
        print(lp.inv(jax.device_put(np.eye(2), second)).devices() == {second})
        rows = NamedSharding(Mesh(jax.devices(), "rows"), PartitionSpec("rows"))
        try:
            lp.inv(jax.device_put(np.eye(2), rows))
        except TypeError as error:
            print(error)
    """
    two_devices = {**os.environ, "JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}
    assert run_python(script, env=two_devices).stdout.startswith("True\nsharded")
