"""Contexts, and which one each thread uses."""

import operator
import os
import sys
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

from . import _native

# The devices, the memory and the math, as the extension takes them.
Settings: TypeAlias = tuple[str, str, str]


class Stats(NamedTuple):
    """What a context has counted since it was made."""

    peak_device_bytes: int
    bytes_to_device: int
    bytes_to_host: int
    device_flops: list[float]


class DeviceInfo(NamedTuple):
    """A device, under the name that `Context` takes."""

    name: str
    model: str
    total_bytes: int
    free_bytes: int


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.entered: list[Context] = []
        self.default: _native.Session | None = None


_thread = _ThreadState()

# A child has neither the parent's worker threads nor its CUDA context.
os.register_at_fork(after_in_child=lambda: setattr(_thread, "default", None))


def current_session() -> _native.Session:
    """That of this thread's innermost `with` block, or else this thread's default."""
    if entered := _thread.entered:
        return entered[-1]._session
    session = _thread.default
    if session is None:
        session = _thread.default = _native.Session("", "", "")
    return session


def entered_context() -> "Context | None":
    """That of this thread's innermost `with` block."""
    return _thread.entered[-1] if _thread.entered else None


def current_settings() -> Settings:
    context = entered_context()
    return ("", "", "") if context is None else context._settings


class SharingFailures:
    """Guards what a rank does before a collective call: if that raises, so do the others."""

    __slots__ = ("_ranks",)

    def __init__(self, ranks: _native.Session | _native.Ranks) -> None:
        self._ranks = ranks

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None:
            self._ranks.share_failure(error)


class Context:
    """Where the calls that this thread makes inside a `with` block run.

    A setting left as None comes from LAPILLI_DEVICES, LAPILLI_MEMORY or LAPILLI_MATH, and failing
    that takes its default. Blocks may nest, and a context may be entered again. Threads that share
    it take turns. It keeps some workspace on its devices until it is garbage.

    Args:
        devices: "auto" (the default), "cpu", "cuda:0", "cuda:0,cuda:1", or a list of names.
        memory: The cap on each device: "8GiB", "500MB", or bytes. By default, what is free less a
            margin.
        math: "standard" (the default), or "fast" for Cholesky on the tensor cores.
        comm: An mpi4py communicator, over whose ranks block matrices spread. All of them then make
            the context together, and under "auto" those of a node share out its cards.

    Raises:
        ValueError: A setting is malformed.
        DeviceError: A device is missing.

    >>> with lp.Context(devices="cpu", memory="1MiB") as context:
    ...     factor = lp.cholesky(np.eye(1000))
    >>> context.devices
    ['cpu']
    >>> 0 < context.stats.peak_device_bytes <= 2**20
    True
    """

    def __init__(
        self,
        devices: str | Sequence[str] | None = None,
        memory: str | SupportsIndex | None = None,
        math: str | None = None,
        comm: object = None,
    ) -> None:
        ranks = _native.Ranks(None) if comm is None else _ranks_of(comm)
        with SharingFailures(ranks):
            self._settings = _devices_text(devices), _memory_text(memory), _math_text(math)
        self._session = _native.Session(*self._settings, ranks)

    def __enter__(self) -> "Context":
        _thread.entered.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        # Generators and coroutines can leave their blocks in any order.
        entered = _thread.entered
        for depth in reversed(range(len(entered))):
            if entered[depth] is self:
                del entered[depth]
                return

    @property
    def devices(self) -> list[str]:
        """The devices that were named. Under "auto", those that have had work."""
        return self._session.devices()

    @property
    def stats(self) -> Stats:
        """The counts so far. `device_flops` has an entry for each of `devices`."""
        return Stats(*self._session.stats())


@cache
def _attribute_key() -> object:
    return sys.modules["mpi4py.MPI"].Comm.Create_keyval()


def _ranks_of(comm: Any) -> _native.Ranks:
    """The same for all contexts, whose calls could otherwise wait for each other."""
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Intracomm):
        raise TypeError(f"comm must be an intracommunicator of mpi4py, not {comm!r}")
    if not comm:
        raise ValueError("comm is COMM_NULL, or has been freed")
    ranks: _native.Ranks | None = comm.Get_attr(_attribute_key())
    if ranks is None:
        ranks = _native.Ranks(comm)
        comm.Set_attr(_attribute_key(), ranks)
    return ranks


def _math_text(math: str | None) -> str:
    if not isinstance(math, str | None):
        raise TypeError(f"math must be 'standard' or 'fast', not {math!r}")
    return math or ""


def _devices_text(devices: str | Sequence[str] | None) -> str:
    if isinstance(devices, str | None):
        return devices or ""
    if not isinstance(devices, Sequence) or not all(isinstance(name, str) for name in devices):
        raise TypeError(f"devices must be a name such as 'cuda:0' or a list of names: {devices!r}")
    if not devices:
        raise ValueError("the list of devices is empty")
    return ",".join(devices)


def _memory_text(memory: str | SupportsIndex | None) -> str:
    if isinstance(memory, str | None):
        return memory or ""
    if isinstance(memory, bool) or not isinstance(memory, SupportsIndex):
        raise TypeError(f"memory must be a size such as '8GiB' or an int of bytes: {memory!r}")
    return str(operator.index(memory))


def available_devices() -> list[DeviceInfo]:
    """The CPU, then each GPU that the driver shows.

    >>> lp.available_devices()[0].name
    'cpu'
    """
    return [DeviceInfo(*device) for device in _native.available_devices()]
