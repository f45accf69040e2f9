"""The routines that PyTorch and JAX can transform, under their names in the extension."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from .._arrays import Array
from .._dtypes import complex_of, real_of_dtype
from . import determinants, limits, spectra, tangents
from .framework import Arrays, Framework, Options, Results, adjoint

# The axes of a result after the batch's, and its type in relation to the arguments'.
Member: TypeAlias = tuple[tuple[Any, ...], Literal["same", "real", "complex", "index"]]

REDUCED, COMPLETE, R_ALONE, RAW = range(4)


@dataclass(frozen=True)
class Operation:
    """Its arrays are batches of matrices of one type, which broadcast."""

    # The options, in the words of a PyTorch schema.
    options: str
    # From the leader's rows and columns, the last one's columns and the options. It has None
    # where the extension returns None.
    members: Callable[..., list[Member | None]]
    tangents: Callable[..., Results] | None = None
    # `tangents` reads at most so many of the leading arrays. None is all.
    keeps: int | None = 0
    # Likewise of the results, if not all. PyTorch lets the others be changed in place.
    keeps_results: int | None = None
    # If derivatives are wanted and this returns results, they replace the operation's own.
    by_others: Callable[..., Results | None] | None = None
    # For an operation that the extension lacks, this finds the results by other operations.
    composed: Callable[..., Results] | None = None
    # A solve is linear in its last array, and this is the adjoint of that map.
    adjoint_solve: Callable[..., Array] | None = None

    # The place of the array that sets the results' shapes and type.
    leader: int = 0
    # Whether `tangents` gets None, and not zeros, for an array that is not differentiated.
    sees_constants: bool = False

    def results(self, arrays: Arrays, options: Options) -> list[Member | None]:
        return self.members(*arrays[self.leader].shape[-2:], arrays[-1].shape[-1], *options)


def result_dtype(dtype: str, kind: str) -> str:
    kinds = {"real": real_of_dtype(dtype), "complex": complex_of(dtype), "index": "int64"}
    return kinds.get(kind, dtype)


def _matrix(m: Any, n: Any, *_: object) -> list[Member | None]:
    return [((m, n), "same")]


def _solution(_: Any, n: Any, k: Any, *__: object) -> list[Member | None]:
    return [((n, k), "same")]


def _count(available: Any, subset: tuple[int, int] | None) -> Any:
    return available if subset is None else subset[1] - subset[0]


def _eigh(m: Any, n: Any, _: Any, __: bool, subset: Any, ___: None) -> list[Member | None]:
    return [((_count(n, subset),), "real"), ((m, _count(n, subset)), "same")]


def _svd(m: Any, n: Any, _: Any, full: bool, __: bool, subset: Any) -> list[Member | None]:
    k = _count(min(m, n), subset)
    left, right = (m, n) if full and subset is None else (k, k)
    return [((m, left), "same"), ((k,), "real"), ((right, n), "same")]


def _qr(m: Any, n: Any, _: Any, mode: int) -> list[Member | None]:
    k = m if mode == COMPLETE else min(m, n)
    if mode == RAW:
        return [None, None, ((n, m), "same"), ((k,), "same")]
    return [None if mode == R_ALONE else ((m, k), "same"), ((k, n), "same"), None, None]


def _lstsq(m: Any, n: Any, k: Any, _: Any, values: bool) -> list[Member | None]:
    last: Member | None = ((min(m, n),), "real") if values else None
    return [((n, k), "same"), ((k,), "real"), ((), "index"), last]


def _eigh_from_all(f: Framework, arrays: Arrays, upper: bool, subset: Any, _: None) -> Results:
    w, v = f.call("whole_eigh", arrays, upper, subset and tuple(subset))
    part = slice(*subset or [None])
    return w[..., part], v[..., part]


def _svd_from_all(
    f: Framework, arrays: Arrays, full: bool, hermitian: bool, subset: Any
) -> Results:
    a = f.hermitian(arrays[0]) if hermitian else arrays[0]
    u, s, vh = f.call("whole_svd", (a,), full and subset is None, subset and tuple(subset))
    part = slice(*subset or [None])
    return (u, s, vh) if subset is None else (u[..., part], s[..., part], vh[..., part, :])


def _qr_from_reduced(f: Framework, arrays: Arrays, mode: int) -> Results | None:
    m, n = arrays[0].shape[-2:]
    if mode == RAW or (mode == COMPLETE and m > n):
        raise TypeError("qr has no derivative in mode 'raw', or 'complete' for a tall matrix")
    return f.call("qr", arrays, REDUCED)[1:] if mode == R_ALONE else None


def _adjoint_triangular(
    f: Framework, a: Array, g: Array, upper: bool, trans: int, unit: bool
) -> Array:
    if trans == 1:
        return f.call("solve_triangular", (a, g.conj()), upper, 0, unit)[0].conj()
    return f.call("solve_triangular", (a, g), upper, 2 - trans, unit)[0]


_HERMITIAN = "bool upper, int[]? subset, float[]? interval"

OPERATIONS = {
    "cholesky": Operation("bool upper", _matrix, tangents.cholesky),
    "cholesky_solve": Operation(
        "bool upper",
        _solution,
        tangents.cholesky_solve,
        keeps=1,
        adjoint_solve=lambda f, l, g, upper: f.call("cholesky_solve", (l, g), upper)[0],
    ),
    "cholesky_inverse": Operation("bool upper", _matrix, tangents.cholesky_inverse, keeps=1),
    "solve": Operation(
        "bool positive",
        _solution,
        tangents.solve,
        keeps=1,
        adjoint_solve=lambda f, a, g, positive: f.call(
            "solve", (a if positive else adjoint(a), g), positive
        )[0],
    ),
    "solve_triangular": Operation(
        "bool upper, int trans, bool unit_diagonal",
        _solution,
        tangents.solve_triangular,
        keeps=1,
        adjoint_solve=_adjoint_triangular,
    ),
    "inv": Operation("bool positive", _matrix, tangents.inv),
    "det": Operation("", lambda *_: [((), "same")], determinants.det, keeps=1, keeps_results=0),
    "slogdet": Operation(
        "", lambda *_: [((), "same"), ((), "real")], determinants.slogdet, keeps=1, keeps_results=1
    ),
    "eigh": Operation(_HERMITIAN, _eigh, by_others=_eigh_from_all),
    "eigvalsh": Operation(
        _HERMITIAN,
        lambda *given: _eigh(*given)[:1],
        by_others=lambda *given: _eigh_from_all(*given)[:1],
    ),
    "eig": Operation(
        "", lambda m, n, _: [((n,), "complex"), ((m, n), "complex")], spectra.eig, keeps=1
    ),
    "eigvals": Operation(
        "",
        lambda _, n, __: [((n,), "complex")],
        by_others=lambda f, arrays: f.call("eig", arrays)[:1],
    ),
    "svd": Operation(
        "bool full_matrices, bool hermitian, int[]? subset", _svd, by_others=_svd_from_all
    ),
    "svdvals": Operation(
        "bool hermitian, int[]? subset",
        lambda m, n, k, *options: _svd(m, n, k, False, *options)[1:2],
        by_others=lambda f, arrays, *options: _svd_from_all(f, arrays, False, *options)[1:2],
    ),
    "qr": Operation("int mode", _qr, tangents.qr, keeps=1, by_others=_qr_from_reduced),
    "lstsq": Operation("float? rcond, bool singular_values", _lstsq, tangents.lstsq, keeps=2),
    "pinv": Operation(
        "float[] rcond, bool hermitian",
        lambda m, n, *_: _matrix(n, m),
        tangents.pinv,
        keeps=1,
        by_others=lambda f, arrays, rcond, hermitian: (
            f.call("pinv", (f.hermitian(arrays[0]),), rcond, False) if hermitian else None
        ),
    ),
}


def _self_adjoint(name: str, option_count: int, **fields: Any) -> Operation:
    """An operation that is linear in its last array, and has that one's shape."""

    def solve(f: Framework, *given: Array) -> Array:
        count = len(given) - option_count
        return f.call(name, given[:count], *given[count:])[0]

    return Operation("", _matrix, adjoint_solve=solve, leader=-1, **fields)


# The operations that the extension lacks. They need no schema, since PyTorch has no operator.
OPERATIONS |= {
    "adjugate": Operation(
        "",
        _matrix,
        determinants.adjugate,
        keeps=1,
        keeps_results=0,
        composed=determinants.find_adjugate,
    ),
    "pinv_each": Operation(
        "", lambda m, n, _: _matrix(n, m), tangents.pinv, keeps=1, composed=tangents.find_pinv
    ),
    "whole_eigh": Operation(
        "",
        lambda m, n, k, upper, _: _eigh(m, n, k, upper, None, None),
        spectra.eigh,
        keeps=2,
        composed=lambda f, arrays, upper, _: f.call("eigh", arrays, upper, None, None),
    ),
    "whole_svd": Operation(
        "",
        lambda m, n, k, full, _: _svd(m, n, k, full, False, None),
        spectra.svd,
        keeps=1,
        composed=lambda f, arrays, full, _: f.call("svd", arrays, full, False, None),
    ),
    "turn": _self_adjoint(
        "turn",
        1,
        tangents=spectra.turn,
        keeps=4,
        composed=lambda _, arrays, __: (arrays[3] * arrays[4],),
    ),
    "stein": _self_adjoint(
        "stein", 0, tangents=tangents.stein, keeps=2, composed=tangents.find_stein
    ),
    "limited": _self_adjoint(
        "limited",
        2,
        tangents=limits.enforce,
        keeps=None,
        keeps_results=0,
        composed=lambda f, arrays, *_: (arrays[-1] * f.xp.ones_like(arrays[0][..., :1, :1].real),),
        sees_constants=True,
    ),
    "refusal": Operation(
        "", _matrix, composed=lambda f, arrays, cause: (f.zeros_or_error(arrays[0], cause),)
    ),
}
