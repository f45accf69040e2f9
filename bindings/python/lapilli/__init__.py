"""Dense and hierarchical linear algebra on NVIDIA GPUs and the CPU, for NumPy, PyTorch, CuPy, JAX.

The routines follow `numpy.linalg`, and return the kind of array that they are given, on the same
device. A `Context` says where they run.

>>> import lapilli as lp
>>> lp.solve([[2, 0], [0, 4]], [2, 2])
array([1. , 0.5])
"""

from . import _native
from ._blocks import BlockMatrix
from ._cholesky import cholesky, cholesky_inverse, cholesky_solve
from ._conditioning import cond, matrix_rank
from ._context import Context, DeviceInfo, Stats, available_devices
from ._eigen import EighResult, EigResult, eig, eigh, eigvals, eigvalsh
from ._electrostatics import Capacitance, Electrostatics, capacitance, electrostatics
from ._errors import (
    DeviceError,
    LinAlgError,
    LinAlgWarning,
    MeshWarning,
    OutOfMemoryError,
    RankError,
)
from ._factorization import HFactorization
from ._hmatrix import BlockCensus, HMatrix, LogdetResult
from ._krylov import KrylovResult, krylov_solve
from ._lu import SlogdetResult, det, inv, lu_factor, lu_solve, slogdet, solve, solve_triangular
from ._meshes import Mesh, read_mesh
from ._qr import LstsqResult, QRResult, lstsq, qr
from ._svd import SVDResult, pinv, svd, svdvals
from ._tridiagonal import HetrdResult, eigh_tridiagonal, eigvalsh_tridiagonal, hetrd, tridiagonalize

__version__: str = _native.version()

__all__ = [
    "BlockCensus",
    "BlockMatrix",
    "Capacitance",
    "Context",
    "DeviceError",
    "DeviceInfo",
    "EigResult",
    "EighResult",
    "Electrostatics",
    "HFactorization",
    "HMatrix",
    "HetrdResult",
    "KrylovResult",
    "LinAlgError",
    "LinAlgWarning",
    "LogdetResult",
    "LstsqResult",
    "Mesh",
    "MeshWarning",
    "OutOfMemoryError",
    "QRResult",
    "RankError",
    "SVDResult",
    "SlogdetResult",
    "Stats",
    "available_devices",
    "capacitance",
    "cholesky",
    "cholesky_inverse",
    "cholesky_solve",
    "cond",
    "det",
    "eig",
    "eigh",
    "eigh_tridiagonal",
    "eigvals",
    "eigvalsh",
    "eigvalsh_tridiagonal",
    "electrostatics",
    "hetrd",
    "inv",
    "krylov_solve",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "matrix_rank",
    "pinv",
    "qr",
    "read_mesh",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
    "tridiagonalize",
]

# Tracebacks and pickles then name the public path, which stays when the files move.
for _name in __all__:
    globals()[_name].__module__ = __name__
del _name
