"""Conductors and dielectrics, by boundary elements. All units are SI."""

import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import Array, argument_for
from ._call import Arguments, integer, plain_call
from ._context import SharingFailures, current_session
from ._dtypes import is_complex, working_dtype
from ._errors import MeshWarning
from ._meshes import Geometry, dielectrics_of, geometry_of, operand_of
from ._values import Progress, on_host, real_of, require_progress

_Labels = str | SupportsIndex | Collection[Any] | None

# Stands for the potentials of a capacitance matrix: 1 V on each conductor in turn.
_EACH_IN_TURN = object()


class _Options(NamedTuple):
    accuracy: float | None
    tol: float
    ground_z: float | None
    refine: SupportsIndex | None
    permittivity: float
    dielectrics: Iterable[Sequence[Any]]
    nodes: Array
    floating: _Labels
    ground: _Labels
    progress: Progress | None


class _Solved(NamedTuple):
    session: _native.Session
    native: _native.Electrostatics
    labels: NDArray[Any] | None
    floating: list[str]
    ground: list[str]


class _Solution:
    """The charges on a mesh. `shape` is that of their table, and `cases` that of its columns."""

    def __init__(self, solved: _Solved, shape: tuple[int, ...], cases: tuple[int, ...]) -> None:
        self._session, self._solved, self._cases = solved.session, solved.native, cases
        levels, charges, density, limit, errors, potentials = solved.native.tables()
        self._charges = np.frombuffer(charges).reshape(shape)
        self._potentials = np.frombuffer(potentials)
        self.levels = [(count, np.frombuffer(table).reshape(shape)) for count, table in levels]
        self.density = np.frombuffer(density).reshape(-1, *cases)
        self.extrapolated = np.frombuffer(limit).reshape(shape) if limit else None
        self.error_estimate = np.frombuffer(errors).reshape(shape) if errors else None
        self.iterations, self.matrix_bytes = solved.native.iterations, solved.native.matrix_bytes

    def potential(self, points: Array) -> NDArray[np.float64]:
        """In volts, at points of the shape (..., 3)."""
        return self._evaluate(points, ())

    def field(self, points: Array) -> NDArray[np.float64]:
        """In V/m, with an axis of 3 after the points'. On a surface it is both sides' mean."""
        return self._evaluate(points, (3,))

    def _evaluate(self, points: Array, components: tuple[int, ...]) -> NDArray[np.float64]:
        with SharingFailures(self._session):
            argument = argument_for(points)
            shape = tuple(argument.array.shape)
            if is_complex(working_dtype(argument.dtype)) or shape[-1:] != (3,):
                raise ValueError(f"the points must be real, of the shape (..., 3), not {shape}")
            flat = argument.array.reshape(int(np.prod(shape[:-1])), 3)
            call = Arguments((flat,), dtype="float64").call(self._session)
        values = np.frombuffer(self._solved.evaluate(call, bool(components)))
        return values.reshape((*shape[:-1], *components, *self._cases))


class Capacitance(_Solution):
    """What `capacitance` returns. Its arrays are NumPy's.

    Conductor j is at 1 V in case j, and the others at 0 V. `density`, `potential` and `field` have
    a last axis for the cases, unless no `conductor` was given. So `density @ volts` is the density
    for any potentials. Floating and grounded conductors have no row or case.

    Attributes:
        matrix: The Maxwell capacitance matrix, in farads: the best estimate, which is symmetric,
            or with `refine` that of the finest mesh.
        error_estimate: Of each entry of `matrix`, or with `refine` of `extrapolated`.
        conductors: The labels of its rows, in ascending order.
        floating: The labels of the floating conductors, in ascending order.
        floating_potentials: A row for each of those, with its potential in each case.
        density: Of each triangle that was given, in C/m^2; 0 for one that was dropped.
        levels: The number of triangles and the matrix, for each pass or level of refinement.
        extrapolated: With `refine` above 0, the matrix of an endlessly fine mesh. It is None if
            the levels do not converge, and so is `error_estimate`.
        iterations, matrix_bytes: Of the finest mesh's solve and H-matrix.
    """

    def __init__(self, solved: _Solved) -> None:
        every = _all_conductors(solved.labels)
        names = [_printable(label) for label in every]
        floats, is_grounded = np.isin(names, solved.floating), np.isin(names, solved.ground)
        self.conductors: NDArray[Any] = every[~floats & ~is_grounded]
        rows = self.conductors.shape
        super().__init__(solved, 2 * rows, () if solved.labels is None else rows)
        self.matrix = self._charges
        self.floating: NDArray[Any] = every[floats]
        self.floating_potentials = self._potentials.reshape(len(every), -1)[floats]

    def __repr__(self) -> str:
        return f"<Capacitance on {self.levels[-1][0]} triangles, in farads:\n{self.matrix}>"

    def spice(self, name: str = "capacitance") -> str:
        """A SPICE subcircuit of the mutual and ground capacitors, with `conductors` as its pins."""
        return self._solved.spice(_printable(name))


class Electrostatics(_Solution):
    """What `electrostatics` returns. Its arrays are NumPy's.

    Attributes:
        conductors: The labels of all the conductors, in ascending order.
        charges: The free charge on each, in coulombs.
        potentials: The potential of each, which for a floating conductor is a result.
        error_estimate: The estimated error of `charges`, or with `refine` of `extrapolated`.
        density, levels, extrapolated, iterations, matrix_bytes: As in `Capacitance`, for one case.
    """

    def __init__(self, solved: _Solved) -> None:
        self.conductors = _all_conductors(solved.labels)
        super().__init__(solved, self.conductors.shape, ())
        self.charges, self.potentials = self._charges, self._potentials

    def __repr__(self) -> str:
        return f"<Electrostatics on {self.levels[-1][0]} triangles, in coulombs: {self.charges}>"


def capacitance(
    vertices: Array,
    triangles: Array,
    conductor: Array = None,
    *,
    accuracy: float | None = None,
    tol: float = 1e-6,
    ground_z: float | None = None,
    refine: SupportsIndex | None = None,
    permittivity: float = 1.0,
    dielectrics: Iterable[Sequence[Any]] = (),
    nodes: Array = None,
    floating: _Labels = None,
    ground: _Labels = None,
    progress: Progress | None = None,
) -> Capacitance:
    """The capacitance of conductors that are given as triangles, with their charge and field.

    Triangles that are repeated, covered or without area are dropped, with a MeshWarning. The
    surfaces need not be closed or oriented.

    Args:
        vertices: Of the shape (v, 3), in metres.
        triangles: Of the shape (t, 3): the numbers of their vertices, from 0.
        conductor: A number or a name for each triangle; or "components", which numbers the
            separate bodies from 0; or "joined", which makes all one conductor. That is the default
            too, but a lone conductor of several bodies gets a MeshWarning unless this says so.
        accuracy: The mesh is refined until entry (i, j) is within this share of
            max(|Cij|, 0.1 min(Cii, Cjj)). It is 0.005 by default.
        tol: Of the compression, the quadrature and the solve. The mesh's error is mostly larger.
        ground_z: The height of an endless plane at 0 V, on one side of all the conductors.
        refine: In place of `accuracy`, how many times to split each flat triangle in four.
        permittivity: Relative, of the background.
        dielectrics: Closed bodies, each as (vertices, triangles, permittivity).
        nodes: The Lagrange nodes of curved triangles, as `read_mesh` gives them.
        floating: The label, or labels, of conductors that have no net charge.
        ground: Likewise of those that are held at 0 V.
        progress: Gets the share of the work that is done, now and then.

    Raises:
        ValueError: An index or a label is wrong, or a conductor touches another or the plane.
        LinAlgError: A vertex has a NaN or Inf, the solve does not converge, or memory or a limit
            stops the refinement short of its accuracy.

    >>> corners = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]
    >>> plate = lp.capacitance(corners, [[0, 1, 2], [0, 2, 3]])
    >>> print(f"{1e12 * plate.matrix.item():.0f} pF")
    41 pF
    """
    options = _Options(
        accuracy,
        tol,
        ground_z,
        refine,
        permittivity,
        dielectrics,
        nodes,
        floating,
        ground,
        progress,
    )
    return Capacitance(_solve(vertices, triangles, conductor, _EACH_IN_TURN, options))


def electrostatics(
    vertices: Array,
    triangles: Array,
    conductor: Array,
    potentials: Array,
    *,
    accuracy: float | None = None,
    tol: float = 1e-6,
    ground_z: float | None = None,
    refine: SupportsIndex | None = None,
    permittivity: float = 1.0,
    dielectrics: Iterable[Sequence[Any]] = (),
    nodes: Array = None,
    floating: _Labels = None,
    ground: _Labels = None,
    progress: Progress | None = None,
) -> Electrostatics:
    """The charge and field of conductors that are held at given potentials.

    The other arguments, and the errors, are those of `capacitance`.

    Args:
        potentials: In volts. A dict from labels to numbers, which leaves other conductors at 0 V;
            a number for each conductor, in ascending order of the labels; or one number for all.
            Floating and grounded conductors ignore theirs.

    >>> corners = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]
    >>> plate = lp.electrostatics(corners, [[0, 1, 2], [0, 2, 3]], None, 10)
    >>> print(f"{1e9 * plate.charges.item():.2f} nC")
    0.41 nC
    """
    options = _Options(
        accuracy,
        tol,
        ground_z,
        refine,
        permittivity,
        dielectrics,
        nodes,
        floating,
        ground,
        progress,
    )
    return Electrostatics(_solve(vertices, triangles, conductor, potentials, options))


def _solve(
    vertices: Array, triangles: Array, conductor: Array, potentials: Array, options: _Options
) -> _Solved:
    """`potentials` is _EACH_IN_TURN for the capacitance matrix."""
    accuracy, tol, ground_z, refine, permittivity, dielectrics, nodes, *roles, progress = options
    session = current_session()
    with SharingFailures(session):
        require_progress(progress)
        if accuracy is not None and refine is not None:
            raise ValueError("give accuracy or refine, but not both")
        geometry = geometry_of(vertices, triangles, nodes)
        bodies = [(body.operands(), relative) for body, relative in dielectrics_of(dielectrics)]
        labels, groups = _conductors_of(conductor, geometry)
        names = [] if labels is None else [_printable(label) for label in labels]
        volts = None if potentials is _EACH_IN_TURN else _volts_of(potentials, labels)
        arrays = geometry.operands(), operand_of(groups)
        times = None if refine is None else max(min(integer(refine, "refine"), 1000), -1)
        accuracy = None if accuracy is None else real_of(accuracy, "accuracy")
        height = None if ground_z is None else real_of(ground_z, "ground_z")
        tol = real_of(tol, "tol")
        permittivity = real_of(permittivity, "permittivity")
        floating, ground = (_names_of(chosen, labels) for chosen in roles)
    solved = _native.electrostatics(
        plain_call(session),
        *arrays,
        names,
        volts,
        tol,
        height,
        times,
        permittivity,
        floating,
        ground,
        accuracy,
        bodies,
        progress,
    )
    notices = solved.notices
    if len(names) < 2 and not isinstance(conductor, str):
        count = _native.count_bodies(geometry.operands())
        if count > 1:
            notices.append(
                f"the mesh's {count} separate bodies are taken for one conductor: give "
                'conductor="components" to have each as one, or conductor="joined" if this is meant'
            )
    for notice in notices:
        warnings.warn(notice, MeshWarning, stacklevel=3)
    return _Solved(session, solved, labels, floating, ground)


def _all_conductors(labels: NDArray[Any] | None) -> NDArray[Any]:
    return np.zeros(1, np.int64) if labels is None else labels


def _volts_of(potentials: Array, labels: NDArray[Any] | None) -> list[float]:
    """A potential for each conductor. The library checks their number."""
    every = _all_conductors(labels).tolist()
    if isinstance(potentials, Mapping):
        if unknown := potentials.keys() - every:
            raise ValueError(f"potentials names {unknown.pop()!r}, which is not a conductor")
        return [real_of(potentials.get(label, 0), "a potential") for label in every]
    if isinstance(potentials, Sequence) or getattr(potentials, "ndim", 0) > 0:
        return [real_of(volts, "a potential") for volts in potentials]
    return [real_of(potentials, "potentials")] * len(every)


def _conductors_of(
    conductor: Array, geometry: Geometry
) -> tuple[NDArray[Any] | None, NDArray[np.int64]]:
    """The distinct labels, if there are any, and the number of each triangle's label."""
    way = conductor if isinstance(conductor, str) else None
    if conductor is None or way == "joined":
        return None, np.zeros(0, np.int64)
    count = len(geometry.triangles)
    wanted = f"conductor must have a label for each of the {count} triangles"
    if way not in (None, "components"):
        raise ValueError(f'{wanted}, or be "components" or "joined", but it is {way!r}')
    given = geometry.separate_bodies() if way else on_host(conductor)
    if given.shape != (count,):
        raise ValueError(f"{wanted}, but its shape is {given.shape}")
    return np.unique(given, return_inverse=True)


def _names_of(chosen: _Labels, labels: NDArray[Any] | None) -> list[str]:
    """The library's names for one label or several. It refuses those that are unknown."""
    if chosen is None:
        return []
    listed = list(chosen) if isinstance(chosen, set | frozenset) else chosen
    # Equal labels may print differently, as 1 and 1.0 do.
    known = {} if labels is None else {label: label for label in labels}
    return [_printable(known.get(label, label)) for label in np.ravel(np.array(listed, object))]


def _printable(label: object) -> str:
    return str(label).encode(errors="backslashreplace").decode()
