"""Contexts, their settings and their errors."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lapilli as lp
from checks import assert_close
from inputs import positive_definite
from routines import ROUTINES, assert_same_answer, system

DEVICES = ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)]


def flops(context):
    return sum(context.stats.device_flops)


def work():
    return lp.cholesky(np.eye(20))


def test_blocks_nest_and_a_context_can_be_entered_again():
    with lp.Context() as outer:
        with lp.Context(devices=["cpu", "cpu"]) as inner:
            work()
        once = flops(inner)
        assert (outer.devices, flops(outer)) == ([], 0)
        work()
    work()
    assert (outer.devices, inner.devices) == (["cpu"], ["cpu", "cpu"])
    assert flops(outer) == pytest.approx(once)
    with inner, inner:
        work()
    assert flops(inner) == 2 * once > 0


def test_blocks_may_end_out_of_order():
    first, second = lp.Context().__enter__(), lp.Context().__enter__()
    first.__exit__(None, None, None)
    work()
    second.__exit__(None, None, None)
    assert flops(first) == 0 < flops(second)


def test_a_block_concerns_only_its_own_thread():
    with lp.Context() as context, ThreadPoolExecutor(1) as pool:
        pool.submit(work).result()
    assert flops(context) == 0


def test_settings_that_are_left_out_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("LAPILLI_DEVICES", "cpu,cpu,cpu")
    assert lp.Context().devices == ["cpu"] * 3
    assert lp.Context(devices="cpu", math="fast").devices == ["cpu"]
    monkeypatch.setenv("LAPILLI_MEMORY", "plenty")
    with ThreadPoolExecutor(1) as pool, pytest.raises(ValueError, match="LAPILLI_MEMORY"):
        pool.submit(work).result()


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({"devices": "tpu"}, ValueError),
        ({"devices": []}, ValueError),
        ({"devices": 0}, TypeError),
        ({"devices": [0]}, TypeError),
        ({"devices": "cuda:99"}, lp.DeviceError),
        ({"memory": "plenty"}, ValueError),
        ({"memory": -1}, ValueError),
        ({"memory": 1.5}, TypeError),
        ({"memory": True}, TypeError),
        ({"math": "sloppy"}, ValueError),
        ({"math": 1}, TypeError),
    ],
)
def test_bad_settings(settings, error):
    with pytest.raises(error):
        lp.Context(**settings)


@pytest.mark.parametrize("device", DEVICES)
def test_a_memmap_streams_under_a_cap(tmp_path, device):
    n, cap = 1200, 2**20
    exact = np.tri(n)
    k = np.lib.format.open_memmap(tmp_path / "k.npy", "w+", np.float64, (n, n))
    k[...] = exact @ exact.T
    b = k.sum(axis=1)
    read_only = np.load(tmp_path / "k.npy", mmap_mode="r")
    with lp.Context(devices=device, memory=np.int64(cap)) as context:
        assert_close(lp.solve(read_only, b, positive=True), np.ones(n), k.dtype, n * n)
        assert lp.cholesky(k, overwrite=True) is k
    k.flush()
    assert_close(np.load(tmp_path / "k.npy"), exact, k.dtype, n)
    stats = context.stats
    assert 0 < stats.peak_device_bytes <= cap
    assert min(stats.bytes_to_device, stats.bytes_to_host) > k.nbytes / 2


@pytest.mark.parametrize("device", DEVICES)
def test_work_that_cannot_stream_fails_before_it_touches_its_input(rng, device):
    a, _ = system(rng, n=800)
    original = a.copy()
    with lp.Context(devices=device, memory="2MiB"):
        with pytest.raises(MemoryError) as caught:
            lp.svd(a, overwrite=True)
        np.testing.assert_array_equal(work(), np.eye(20))
    assert caught.value.bytes_needed > caught.value.bytes_allowed == 2 * 2**20
    np.testing.assert_array_equal(a, original)


def test_a_batch_larger_than_the_cap_goes_in_chunks(rng):
    a, b = system(rng, (600,))
    cap = a.nbytes // 2
    for name, routine in ROUTINES.items():
        with lp.Context(devices="cpu", memory=cap) as context:
            result = routine(lp, a, b)
        assert_same_answer(name, result, routine(lp, a, b), a.dtype)
        assert 0 < context.stats.peak_device_bytes <= cap


def test_a_result_too_large_for_memory_is_a_memory_error():
    with pytest.raises(MemoryError):
        lp.inv(np.broadcast_to(np.eye(2), (2**44, 2, 2)))
    np.testing.assert_array_equal(work(), np.eye(20))


@pytest.mark.parametrize("n", [3, 40, 210])
def test_numerical_errors_carry_lapacks_index_and_leave_the_context_usable(on, n):
    a = np.eye(n)
    a[n - 2, n - 2] = 0
    for name in ("cholesky", "cholesky_solve", "cholesky_inverse", "solve", "inv", "inv-positive"):
        with pytest.raises(np.linalg.LinAlgError) as caught:
            ROUTINES[name](on, a, a)
        assert (caught.type, caught.value.info) == (lp.LinAlgError, n - 1), name
        assert caught.value.batch_index is None
        np.testing.assert_array_equal(ROUTINES[name](on, np.eye(n), np.eye(n)), np.eye(n))


@pytest.mark.parametrize(
    "error",
    [lp.LinAlgError("bad", 2, 7), lp.OutOfMemoryError("full", 9, 4), lp.DeviceError("gone")],
)
def test_errors_survive_pickling(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))


def test_available_devices_can_all_be_named():
    devices = lp.available_devices()
    assert devices[0].name == "cpu"
    for device in devices:
        assert 0 <= device.free_bytes <= device.total_bytes
        assert lp.Context(devices=device.name).devices == [device.name]


@pytest.mark.parametrize("devices", ["cpu", "cpu,cpu"])
def test_fast_math_is_standard_without_tensor_cores(rng, devices):
    a = positive_definite(rng, (600, 600), np.float32)
    factors = []
    for math in ("standard", "fast"):
        with lp.Context(devices, math=math):
            factors.append(lp.cholesky(a))
    np.testing.assert_array_equal(*factors)
