"""Tangents that hold no values.

`torch.func.linearize` records its graph on a tangent of uninitialised memory. A solve may refuse
that for a NaN or an underflow. The values of such a run are discarded, so zeros can stand in, and a
true failure raises when the graph runs.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from .._arrays.torch_tracking import is_making_fx
from .._errors import LinAlgError

_R = TypeVar("_R")


class _ThreadState(threading.local):
    records_tangents = False


_thread = _ThreadState()


@contextmanager
def finding_tangents() -> Iterator[None]:
    """Wraps a forward-mode rule, whose kernels run below the recording and cannot see it."""
    before, _thread.records_tangents = _thread.records_tangents, is_making_fx()
    try:
        yield
    finally:
        _thread.records_tangents = before


def result_or_stand_in(kernel: Callable[[], _R], zeros: Callable[[], _R]) -> _R:
    try:
        return kernel()
    except LinAlgError:
        if not _thread.records_tangents:
            raise
    return zeros()
