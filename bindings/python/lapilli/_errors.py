"""The exceptions. Their details have defaults because unpickling passes only the message."""

from typing import Any

import numpy as np


class LinAlgError(np.linalg.LinAlgError):
    """A singular, indefinite, non-finite or non-converging input.

    Attributes:
        info: LAPACK's index of the failure, counting from 1, or None where it has none.
        batch_index: The member of the batch that failed, counting from 0 in C order. None for a
            single matrix.
        best: For an iterative solve that did not converge, the `KrylovResult` of its best iterate.
            Otherwise None.

    >>> try:
    ...     lp.cholesky([np.eye(2), np.diag([1, -1])])
    ... except lp.LinAlgError as error:
    ...     error.info, error.batch_index
    (2, 1)
    """

    def __init__(
        self,
        message: str,
        info: int | None = None,
        batch_index: int | None = None,
        best: Any = None,
    ) -> None:
        super().__init__(message)
        self.info = info
        self.batch_index = batch_index
        self.best = best


class OutOfMemoryError(MemoryError):
    """The work does not fit in the context's cap, or in what the device has free.

    Attributes:
        bytes_needed: The least that would do, or for an H-matrix an estimate.
        bytes_allowed: What there was.
    """

    def __init__(self, message: str, bytes_needed: int = 0, bytes_allowed: int = 0) -> None:
        super().__init__(message)
        self.bytes_needed = bytes_needed
        self.bytes_allowed = bytes_allowed


class DeviceError(RuntimeError):
    """A device that is missing, or that failed."""


class RankError(RuntimeError):
    """Another MPI rank raised something that is not one of Lapilli's errors, as a callback may."""


class LinAlgWarning(RuntimeWarning):
    """`lu_factor` met a singular matrix."""


class MeshWarning(UserWarning):
    """Part of a mesh was dropped or simplified, or may not mean what it is taken for."""
