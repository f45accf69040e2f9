# ruff: noqa: E402
# The libraries read the environment as they load, so it is set before they are imported.
import os
import zlib

import pytest

# NumPy, SciPy and Lapilli each have an OpenBLAS whose idle threads spin. With a thread for each
# core they starve each other, and on a busy machine the suite takes ten times as long.
os.environ.setdefault("OPENBLAS_NUM_THREADS", str(max(len(os.sched_getaffinity(0)) // 4, 1)))
# Otherwise JAX takes most of the card as soon as it starts.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
for setting in ("LAPILLI_DEVICES", "LAPILLI_MEMORY", "LAPILLI_MATH"):
    os.environ.pop(setting, None)
pytest.register_assert_rewrite("checks", "libraries", "platforms", "routines")

import numpy as np

import lapilli as lp
from platforms import Platform, TorchPlatform, require_gpu

DTYPES = ["float32", "float64", "complex64", "complex128"]


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "error::lapilli.LinAlgWarning")


def pytest_collection_modifyitems(items):
    """Host arrays on the GPU add only their copies to what tensors test, so fewer cases will do."""

    def is_redundant(item):
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        repeats = parameters.get("dtype") in DTYPES[1:3] or "row" in parameters
        return parameters.get("on") == "cuda:0" and repeats

    items[:] = [item for item in items if not is_redundant(item)]


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        require_gpu()


@pytest.fixture(
    scope="session",
    params=[
        "cpu",
        "cpu,cpu",
        pytest.param("cuda:0", marks=pytest.mark.gpu),
        pytest.param("torch-cuda", marks=pytest.mark.gpu),
    ],
)
def on(request):
    """Lapilli's routines on each platform in turn, taking and returning NumPy arrays."""
    if request.param == "torch-cuda":
        return TorchPlatform(lp.Context())
    return Platform(lp.Context(devices=request.param))


@pytest.fixture
def on_large(on):
    """The platforms that are quick enough for matrices of order 1000 and more."""
    if on.is_logical:
        pytest.skip("logical CPU devices run the GPU's kernels one thread at a time")
    return on


@pytest.fixture(
    scope="session",
    params=[
        pytest.param(
            [device] * count, id=f"{count}x{device}", marks=[pytest.mark.gpu] * (device != "cpu")
        )
        for device in ("cpu", "cuda:0")
        for count in (2, 3, 5)
    ],
)
def several(request):
    """Logical devices, which reduce a Hermitian matrix of any size in two stages."""
    return Platform(lp.Context(devices=request.param))


@pytest.fixture(params=DTYPES)
def dtype(request):
    return np.dtype(request.param)


@pytest.fixture
def rng(request):
    """Seeded by the test's name, so that a test draws the same numbers alone as in the suite."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture(params=["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)])
def context(request):
    with lp.Context(request.param) as entered:
        yield entered
