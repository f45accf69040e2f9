"""Arrays on the card: streams, traffic, memory and loading."""

import gc
import itertools
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lapilli as lp
from checks import assert_close
from libraries import Bare, library_named
from platforms import gpu_library
from processes import run_python
from routines import ROUTINES, assert_same_answer, system

pytestmark = pytest.mark.gpu

MIB = 2**20
# About a fifth of a second, which is long enough for a call that does not wait to read stale data.
DELAY_CYCLES = 400_000_000


@pytest.fixture(params=["torch-gpu", "cupy-gpu", "jax-gpu"])
def library(request):
    with library_named(request.param) as library:
        yield library


@pytest.fixture
def torch():
    return gpu_library("torch")


@pytest.fixture
def cupy():
    return gpu_library("cupy")


def free_bytes(torch):
    gc.collect()
    torch.cuda.synchronize()
    return torch.cuda.mem_get_info(0)[0]


@pytest.mark.parametrize(("batch", "n"), [((5,), 6), ((), 210)])
def test_device_arrays_make_no_trip_through_the_host(library, rng, batch, n):
    a, b = map(library.put, system(rng, batch, n))
    with lp.Context() as context:
        for name, routine in ROUTINES.items():
            routine(lp, a, b)
            assert (context.stats.bytes_to_device, context.stats.bytes_to_host) == (0, 0), name
    assert context.devices == ["cuda:0"]


@pytest.mark.parametrize("devices", ["cpu", "cuda:0,cuda:0"])
def test_results_stay_on_the_card_wherever_the_work_runs(library, rng, devices):
    a, b = system(rng, (3,))
    placed_a, placed_b = library.put(a), library.put(b)
    context = lp.Context(devices=devices)
    for name, routine in ROUTINES.items():
        with context:
            result = library.get(routine(lp, placed_a, placed_b), like=placed_a)
        assert_same_answer(name, result, routine(lp, a, b), a.dtype)


def test_errors_leave_the_library_and_the_context_usable(library):
    good, singular, non_finite = (library.put(np.diag([4, x, 4])) for x in (4.0, 0.0, np.nan))
    for bad in (singular, non_finite):
        with pytest.raises(lp.LinAlgError):
            lp.inv(bad)
        np.testing.assert_array_equal(library.get(lp.inv(good), like=good), np.eye(3) / 4)
    with pytest.raises(ValueError, match="square"):
        lp.inv(library.put(np.ones((2, 3))))
    with lp.Context(memory="1MiB"), pytest.raises(lp.OutOfMemoryError):
        lp.svd(library.put(np.ones((1000, 1000))))
    np.testing.assert_array_equal(library.get(lp.inv(good), like=good), np.eye(3) / 4)


def test_a_call_waits_for_torchs_current_stream(torch, rng):
    a, b = system(rng, n=40)
    source, rhs = (torch.tensor(x, device="cuda:0") for x in (a, b))
    stream = torch.cuda.Stream()
    lp.solve(source, rhs)  # loading kernels would wait for every stream
    for cycles in (1, DELAY_CYCLES):
        late = torch.full_like(source, torch.nan)
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            torch.cuda._sleep(cycles)
            late.copy_(source)
            x = lp.solve(late, rhs)
        # Read on the default stream, since the result is complete.
        assert_close(x.cpu().numpy(), np.linalg.solve(a, b), a.dtype, 1000)


@pytest.mark.parametrize("first", ["cupy", "torch"])
def test_a_call_waits_for_cupys_current_stream(torch, cupy, rng, first):
    a, b = system(rng, n=40)
    matrix = cupy.array(a) if first == "cupy" else torch.tensor(a, device="cuda:0")
    source = cupy.array(b)
    stream = cupy.cuda.Stream(non_blocking=True)
    lp.solve(matrix, source)
    for cycles in (1, DELAY_CYCLES):
        late = cupy.array(np.full_like(b, np.nan))
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(cycles)
        with stream:
            late.data.copy_from_device_async(source.data, source.nbytes, stream)
            x = lp.solve(matrix, late)
        assert type(x) is type(matrix)
        assert_close(np.array(x.tolist()), np.linalg.solve(a, b), a.dtype, 1000)


class LateProducer(Bare):
    """A DLPack array that holds NaN until a slow stream of its own has copied `source` to it."""

    def __init__(self, torch, source, cycles):
        super().__init__(torch.full_like(source, torch.nan))
        self.torch, self.source, self.stream = torch, source, torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(self.stream):
            torch.cuda._sleep(cycles)
            self.array.copy_(source)

    def __dlpack__(self, **options):
        # PyTorch makes the consumer's stream wait for the current one, and does not block.
        with self.torch.cuda.stream(self.stream):
            return self.array.__dlpack__(**options)


@pytest.mark.parametrize("leader", ["torch", "cupy"])
def test_a_call_on_a_side_stream_waits_for_a_dlpack_producer(torch, cupy, rng, leader):
    a, b = system(rng, n=40)
    matrix = cupy.array(a) if leader == "cupy" else torch.tensor(a, device="cuda:0")
    source = torch.tensor(b, device="cuda:0")
    side = cupy.cuda.Stream(non_blocking=True) if leader == "cupy" else torch.cuda.Stream()
    # The first turn loads kernels and fills memory pools, which would wait for every stream.
    for cycles in (1, DELAY_CYCLES // 2):
        late = LateProducer(torch, source, cycles)
        with side if leader == "cupy" else torch.cuda.stream(side):
            x = lp.solve(matrix, late)
        assert_close(np.array(x.tolist()), np.linalg.solve(a, b), a.dtype, 1000)


def test_blocks_and_what_callbacks_return_are_waited_for(torch):
    values = np.arange(1.0, 5).reshape(2, 2)
    source = torch.tensor(values, device="cuda:0")
    for cycles in (1, DELAY_CYCLES // 8):

        def late(tensor, cycles=cycles):
            return LateProducer(torch, tensor, cycles)

        def entries(rows, cols):
            return late(torch.tensor(values[np.ix_(rows, cols)], device="cuda:0"))

        with torch.cuda.stream(torch.cuda.Stream()):
            blocks = lp.BlockMatrix((2, 2), [(0, 0, late(source))])
            np.testing.assert_array_equal(blocks @ np.eye(2), values)
            h = lp.HMatrix.from_entries(entries, np.arange(2.0), dtype=np.float64)
            assert_close(h.to_dense(), values, values.dtype, 10)
            x = lp.krylov_solve(lambda x: late(2 * x), source[0])
            assert_close(x.cpu().numpy(), values[0] / 2, values.dtype, 10)


def test_blocks_from_a_generator_are_copied_on_its_stream(torch):
    source, side = torch.eye(3, device="cuda:0"), torch.cuda.Stream()

    def blocks(cycles):
        with torch.cuda.stream(side):
            torch.cuda._sleep(cycles)
            yield 0, 0, cycles * source

    torch.cuda.synchronize()
    for cycles in (1, 2**27):
        assert torch.equal(lp.BlockMatrix((3, 3), blocks(cycles)).to_dense(), cycles * source)


def test_results_are_not_spoilt_by_torchs_filling_of_new_tensors(torch, monkeypatch):
    def slow_to_fill(*shape, **options):
        tensor = empty(*shape, **options)
        torch.cuda._sleep(DELAY_CYCLES // 4)
        return tensor.fill_(torch.nan)

    # As under torch.use_deterministic_algorithms, but late enough to show.
    empty, eye = torch.empty, torch.eye(8, device="cuda:0")
    monkeypatch.setattr(torch, "empty", slow_to_fill)
    for _ in range(2):
        assert torch.equal(lp.inv(eye), eye)


def test_a_result_follows_the_first_argument_on_the_card(torch, cupy):
    x = lp.solve(torch.eye(3, dtype=torch.float64), cupy.array(np.ones(3)))
    assert isinstance(x, cupy.ndarray)
    assert x.tolist() == [1, 1, 1]


def test_cupy_views(cupy, rng):
    a, _ = system(rng, dtype=np.complex128)
    array = cupy.array(a)
    shifted = cupy.array(np.append(0.0, a.view(np.float64)))[1:]
    for view, values in [
        (array[::-1], a[::-1]),
        (array[::-2, ::-2], a[::-2, ::-2]),
        (array.T, a.T),
        (array.real, a.real),
        (cupy.broadcast_to(array, (2, 6, 6)), np.stack([a, a])),
        (cupy.ndarray(a.shape, a.dtype, shifted.data), a),  # aligned to half an entry
    ]:
        assert_close(lp.inv(view).get(), np.linalg.inv(values), a.dtype, 100)


def test_two_threads_on_streams_of_their_own(torch, rng):
    def run_all(problem):
        with library_named("torch-gpu") as tensors, torch.cuda.stream(torch.cuda.Stream()):
            a, b = map(tensors.put, problem)
            return {name: tensors.get(run(lp, a, b), like=a) for name, run in ROUTINES.items()}

    problems = [system(rng, batch, n) for batch, n in [((20,), 6), ((), 40)] * 3]
    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(run_all, problems))
    for problem, answer in zip(problems, answers, strict=True):
        np.testing.assert_equal(answer, run_all(problem))


@pytest.mark.alone
def test_device_memory_does_not_grow_over_1000_calls(torch, rng):
    problems = [system(rng, (4,), 8), system(rng, (), 64)]
    problems = [[torch.tensor(x, device="cuda:0") for x in problem] for problem in problems]
    calls = list(itertools.product(ROUTINES.values(), problems))
    indefinite = -problems[1][0]

    def make_calls(count):
        for routine, (a, b) in itertools.islice(itertools.cycle(calls), count):
            routine(lp, a, b)
            with pytest.raises(lp.LinAlgError):
                lp.cholesky(indefinite)
        return free_bytes(torch), torch.cuda.memory_allocated()

    free, allocated = make_calls(2 * len(calls))
    free_later, allocated_later = make_calls(1000)
    assert allocated_later == allocated
    assert free - free_later <= 2 * MIB


@pytest.mark.alone
def test_results_that_jax_drops_are_freed(torch):
    with library_named("jax-gpu") as arrays:
        a = arrays.put(np.eye(1024))
        lp.cholesky(a)
        free = free_bytes(torch)
        for _ in range(100):
            lp.cholesky(a)
        assert free - free_bytes(torch) < 10 * a.nbytes


@pytest.mark.alone
def test_freed_memory_goes_back_to_the_card(torch):
    a, b = np.eye(8192), np.ones(8192)
    with lp.Context(devices="cuda:0"):
        lp.solve(a, b)  # kernels stay loaded, and take memory
    free = free_bytes(torch)
    with lp.Context(devices="cuda:0") as context:
        lp.solve(a, b)
    assert context.stats.peak_device_bytes >= a.nbytes
    # Each of three streams keeps a cuBLAS handle, of about 100 MiB.
    assert free - free_bytes(torch) < a.nbytes * 3 / 4
    del context
    assert free - free_bytes(torch) <= 16 * MIB


def test_lapilli_and_torch_load_in_either_order(torch):
    script = """
        import {}, {}
        a = 2 * torch.eye(300, dtype=torch.float64, device="cuda:0")
        print(torch.allclose(lapilli.inv(a) @ a, torch.linalg.inv(a) @ a))
    """
    scripts = [script.format(*order) for order in itertools.permutations(["lapilli", "torch"])]
    with ThreadPoolExecutor(2) as pool:
        assert [finished.stdout for finished in pool.map(run_python, scripts)] == ["True\n"] * 2


def test_listing_the_devices_starts_no_context():
    run_python("""
        import ctypes
        import lapilli as lp

        card = lp.available_devices()[1]
        assert 0 < card.free_bytes <= card.total_bytes
        flags, active = ctypes.c_uint(), ctypes.c_int()
        driver = ctypes.CDLL("libcuda.so.1")
        assert driver.cuDevicePrimaryCtxGetState(0, ctypes.byref(flags), ctypes.byref(active)) == 0
        assert active.value == 0
    """)


def assert_auto_says_why(reason, **environment):
    script = f"""
        import numpy as np
        import pytest
        import lapilli as lp

        with pytest.raises(lp.DeviceError, match="{reason}.*LAPILLI_DEVICES=cpu"):
            lp.cholesky(np.eye(2048))
        assert lp.det(np.eye(2)) == 1
    """
    run_python(script, env=os.environ | environment)


def test_auto_says_why_the_driver_cannot_load_the_kernels():
    """The driver is told to ignore machine code, and not to compile PTX either."""
    assert_auto_says_why("cannot load", CUDA_FORCE_PTX_JIT="1", CUDA_DISABLE_PTX_JIT="1")


def test_an_old_cusolver_is_refused(tmp_path):
    source, library = tmp_path / "old.c", tmp_path / "old.so"
    source.write_text("int cusolverGetVersion(int* version) { *version = 11701; return 0; }")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    assert_auto_says_why("cuSOLVER 11.7.1", LD_PRELOAD=str(library))


@pytest.mark.parametrize("n", [2304, 4128])
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_two_stages_whose_wavefront_fills_the_card(dtype, n):
    torch = gpu_library("torch")
    seeded = torch.Generator("cuda").manual_seed(n)
    a = torch.randn(n, n, dtype=getattr(torch, dtype), device="cuda", generator=seeded)
    a = a + a.mH
    w, v = lp.eigh(a)
    a, v = (x.to(torch.promote_types(a.dtype, torch.float64)) for x in (a, v))
    bound = 100 * np.finfo(dtype).eps
    assert (a @ v - v * w).norm() < bound * a.norm()
    assert (v.mH @ v - torch.eye(n, device="cuda")).norm() < bound * n**0.5


@pytest.mark.parametrize("kind", ["float32", "complex64", "kernel"])
def test_fast_math_eigh_is_within_three_times_the_standard_error(kind):
    torch = gpu_library("torch")
    n, seeded = 8200, torch.Generator("cuda").manual_seed(1)
    if kind == "kernel":
        points = torch.rand(n, 3, device="cuda", generator=seeded)
        a = torch.exp(-(torch.cdist(points, points) ** 2) / 0.02)
    else:
        a = torch.randn(n, n, dtype=getattr(torch, kind), device="cuda", generator=seeded)
    a = a + a.mH

    def errors(math):
        with lp.Context(math=math):
            w, v = lp.eigh(a)
        v = v.to(torch.promote_types(v.dtype, torch.float64))
        skew = v.mH @ v - torch.eye(n, device="cuda")
        return np.array([(a.to(v.dtype) @ v - v * w).norm().item(), skew.norm().item()])

    ratios = errors("fast") / errors("standard")
    assert ((ratios < 3) & (ratios != 1)).all(), ratios
