"""Capacitances, charges and fields against exact values."""

import numpy as np
import pytest

import lapilli as lp
import meshes
from clouds import rotation
from libraries import each, library_named
from meshes import FOUR_PI_EPSILON


@pytest.mark.parametrize(
    ("mesh", "refine", "exact"),
    [(meshes.box(), 4, 0.66067815), (meshes.plate(), 5, 0.36679), (meshes.disc(32), 3, 2 / np.pi)],
)
def test_refinement_converges_to_the_exact_value(context, mesh, refine, exact):
    result = lp.capacitance(*mesh, refine=refine)
    counts, matrices = zip(*result.levels, strict=True)
    errors = abs(np.ravel(matrices) / FOUR_PI_EPSILON / exact - 1)
    assert counts == tuple(len(mesh[1]) * 4**level for level in range(refine + 1))
    assert (errors[1:] < 0.6 * errors[:-1]).all()
    error = abs(result.extrapolated.item() - exact * FOUR_PI_EPSILON)
    assert error < min(1e-3 * exact * FOUR_PI_EPSILON, result.error_estimate.item())
    assert result.density @ meshes.areas(*mesh) == pytest.approx(
        result.matrix.item(), rel=1e-12, abs=0
    )


def test_a_spheres_potential_and_field(context, rng):
    result = lp.capacitance(*meshes.sphere(2000), refine=0)
    assert result.matrix / FOUR_PI_EPSILON == pytest.approx(1, rel=1e-3)
    assert result.extrapolated is None
    points = rng.standard_normal((2, 400, 3)) * np.geomspace(0.1, 1e6, 400)[:, None]
    r = np.linalg.norm(points, axis=-1)
    clear = abs(r - 1) > 0.1
    potential, field = result.potential(points), result.field(points)
    np.testing.assert_allclose(potential[clear], 1 / np.maximum(r, 1)[clear], rtol=1e-3)
    errors = np.linalg.norm(field - (r > 1)[..., None] * points / r[..., None] ** 3, axis=-1)
    assert (errors * np.maximum(r, 1) ** 2)[clear].max() < 2e-3
    assert result.potential([0, 0, 2]).shape == ()
    assert result.field(np.zeros((0, 3))).shape == (0, 3)


def test_two_spheres_and_a_grounded_plane(context):
    vertices, triangles, which = meshes.joined(
        meshes.sphere(1500, (0, 0, 2)), meshes.sphere(1500, (0, 0, -2))
    )
    pair = lp.capacitance(vertices, triangles, np.array(["top", "bottom"])[which], refine=0)
    own, mutual = 1.0718214519, -0.2692383611
    assert pair.conductors.tolist() == ["bottom", "top"]
    np.testing.assert_allclose(
        pair.matrix / FOUR_PI_EPSILON, [[own, mutual], [mutual, own]], rtol=3e-3
    )
    np.testing.assert_allclose(pair.potential([[0, 0, -2], [0, 0, 2]]), np.eye(2), atol=1e-3)
    points = np.array([[1, 2, 0], [0.5, 0, 0.4], [3, 1, 5], [1, 1, -3]])
    for side in (1, -1):
        above = lp.capacitance(*meshes.sphere(1500, (0, 0, 7 + 2 * side)), ground_z=7, refine=0)
        assert above.matrix / FOUR_PI_EPSILON == pytest.approx(1.3410598131, rel=2e-3)
        seen = points[:, 2] * side >= 0
        for quantity in ("potential", "field"):
            mirrored = getattr(pair, quantity)(points) @ [-side, side]
            mirrored[~seen] = 0
            shifted = points + np.array([0, 0, 7])
            np.testing.assert_allclose(getattr(above, quantity)(shifted), mirrored, atol=1e-3)


def test_moving_turning_and_scaling_change_nothing(context, rng):
    vertices, triangles = meshes.box((1, 2, 0.1))
    plain = lp.capacitance(vertices, triangles, refine=3, tol=1e-9).matrix
    for scale, shift in [(1e-9, 0), (1e7, 3), (1, 1e5)]:
        moved = (vertices @ rotation(rng) + shift) * scale
        result = lp.capacitance(moved, triangles, refine=3, tol=1e-9)
        np.testing.assert_allclose(result.matrix / scale, plain, rtol=1e-8)


def test_a_dirty_mesh_has_the_same_capacitance(context, rng):
    vertices, triangles = meshes.sphere(800)
    clean = lp.capacitance(vertices, triangles, refine=0)
    # Every triangle has its own vertices, in either orientation, and is cracked off its neighbours.
    corners = vertices[rng.permuted(triangles, axis=1)]
    corners += 1e-7 * (corners.mean(1, keepdims=True) - corners)
    line = np.outer([0, 0.1, 0.3], [1, 2, 3])
    corners = np.r_[[line], corners, corners[:5, ::-1], corners[:2, [0, 0, 1]]]
    with pytest.warns(lp.MeshWarning) as notices:
        dirty = lp.capacitance(
            corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3), refine=0
        )
    assert [str(notice.message) for notice in notices] == [
        "dropped 3 zero-area triangles",
        "dropped 5 repeated triangles",
    ]
    np.testing.assert_allclose(dirty.matrix, clean.matrix, rtol=1e-6)
    np.testing.assert_allclose(dirty.density, np.r_[0, clean.density, np.zeros(7)], rtol=1e-3)


@pytest.mark.filterwarnings("ignore::lapilli.MeshWarning")
def test_fillers_of_t_junctions_change_nothing(context, rng):
    vertices, triangles = meshes.box()
    turn = rotation(rng)
    plain = lp.capacitance(vertices, triangles, refine=1).matrix
    for width in np.geomspace(1e-15, 1e-6, 10):
        filled = np.r_[vertices, [[-width, -width, 0.4]]] @ turn
        result = lp.capacitance(filled, np.r_[triangles, [[0, 1, 8]]], refine=1)
        np.testing.assert_allclose(result.matrix, plain, rtol=3e-3)
        np.testing.assert_allclose(
            result.potential([0, 0, 9]), plain.item() / FOUR_PI_EPSILON / 9, rtol=0.2
        )


def test_faces_that_cover_each_other(context):
    vertices, triangles = meshes.plate()
    with pytest.warns(lp.MeshWarning, match="dropped 2 covered triangles"):
        sheet = lp.capacitance(vertices, np.r_[triangles, [[3, 2, 1], [3, 1, 0]]], refine=2)
    np.testing.assert_allclose(sheet.matrix, lp.capacitance(vertices, triangles, refine=2).matrix)
    cube, faces = meshes.box()
    for shift in (1, 0.5, 0.37):
        pair = meshes.joined((cube, faces), ((cube + np.array([shift, 0, 0]))[:, [0, 2, 1]], faces))
        with pytest.warns(lp.MeshWarning):
            result = lp.capacitance(*pair[:2], refine=3)
        bar = lp.capacitance(*meshes.box((1 + shift, 1, 1)), refine=3)
        np.testing.assert_allclose(result.matrix, bar.matrix, rtol=3e-3)


def test_the_field_on_a_surface_far_from_the_origin(rng):
    vertices, triangles = meshes.sphere(200, (100, 100, 100))
    result = lp.capacitance(vertices, triangles, refine=0)
    field = np.linalg.norm(result.field(vertices[triangles].mean(1)), axis=1)
    np.testing.assert_allclose(
        field / result.density * FOUR_PI_EPSILON / (4 * np.pi), 0.5, atol=0.1
    )


def test_slivers_and_sizes_that_vary_a_thousandfold(context):
    tiny = meshes.sphere(300)
    parts = (
        meshes.rod(300, 0.05),
        (tiny[0] * 1e-3 + [0.06, 0, 0.5], tiny[1]),
        meshes.sphere(200, (3, 0, 0)),
    )
    vertices, triangles, which = meshes.joined(*parts)
    result = lp.capacitance(vertices, triangles, which, refine=0)
    exact = lp.capacitance(vertices, triangles, which, tol=1e-11, refine=0)
    np.testing.assert_allclose(result.matrix, exact.matrix, rtol=1e-4)
    assert result.iterations < 300
    np.testing.assert_allclose(
        result.potential(vertices[triangles].mean(1)), np.eye(3)[which], atol=1e-4
    )


@pytest.mark.parametrize(
    "devices", ["cpu,cpu", pytest.param("cuda:0,cuda:0", marks=pytest.mark.gpu)]
)
def test_many_conductors_on_several_devices_under_a_cap(devices):
    mesh = meshes.joined(*(meshes.sphere(80, (3 * i, 0, 0)) for i in range(11)))
    shares = []
    with lp.Context(devices, memory="8MB"):
        result = lp.capacitance(*mesh, progress=shares.append, refine=0)
    np.testing.assert_allclose(result.matrix, lp.capacitance(*mesh, refine=0).matrix, rtol=1e-3)
    assert shares == sorted(shares)
    assert shares[-1] == 1


@pytest.mark.gpu
def test_auto_takes_a_large_mesh_wholly_to_the_card():
    with lp.Context() as context:
        lp.capacitance(*meshes.box(), refine=0)
        assert context.devices == ["cpu"]
    with lp.Context() as context:
        lp.capacitance(*meshes.sphere(12_000))
        assert context.devices == ["cuda:0"]


@pytest.mark.parametrize("name", each("torch-cpu", "jax-cpu", "torch-gpu", "cupy-gpu"))
def test_any_librarys_arrays(name):
    vertices, triangles = meshes.box()
    expected = lp.capacitance(vertices, triangles, refine=0)
    with library_named(name) as library:
        result = lp.capacitance(library.put(vertices), library.put(triangles), refine=0)
        np.testing.assert_array_equal(result.matrix, expected.matrix)
        np.testing.assert_allclose(
            result.field(library.put(vertices + 2)), expected.field(vertices + 2)
        )


BOX, FACES = meshes.box()
STACKED = meshes.joined(meshes.box(), (BOX + np.array([0.9, 0.9, 1]), FACES))


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"triangles": FACES + 1}, ValueError, "has vertex 8, but there are 8"),
        ({"triangles": FACES * 1.0}, TypeError, "the triangles must be integers"),
        ({"triangles": []}, ValueError, "no triangles"),
        ({"triangles": [[0, 0, 1]]}, ValueError, "no triangles with an area"),
        ({"vertices": BOX[:, :2]}, ValueError, r"must have the shape \(n, 3\)"),
        ({"vertices": np.where(BOX > 0, np.nan, 0)}, lp.LinAlgError, "has a NaN or Inf"),
        ({"conductor": [0, 1]}, ValueError, "a label for each of the 12 triangles"),
        (
            {"triangles": [[0, 1, 2], [2, 1, 0]], "conductor": [4, 7]},
            ValueError,
            "'4' and '7' share",
        ),
        (
            dict(zip(("vertices", "triangles", "conductor"), STACKED, strict=True)),
            ValueError,
            "'0' and '1' touch or cross at",
        ),
        ({"ground_z": 0.5}, ValueError, "crosses the ground plane z = 0.5 m"),
        ({"ground_z": 0}, ValueError, "touches or crosses"),
        ({"vertices": np.float32(BOX + 0.1), "ground_z": 0.1}, ValueError, "touches or crosses"),
        ({"tol": 1e-15}, ValueError, "tol must be from 1e-12"),
        ({"permittivity": 0}, ValueError, "must be positive and finite"),
        ({"permittivity": np.nan}, ValueError, "must be positive and finite"),
        ({"floating": "lid"}, ValueError, "floating: no conductor is named 'lid'. They are '0'"),
        ({"ground": 0}, ValueError, "at least one must be neither"),
        ({"ground": 0, "floating": [0]}, ValueError, "both floating and grounded"),
        ({"refine": -1}, ValueError, "must not be negative"),
        ({"refine": 12}, ValueError, "would pass the limit"),
    ],
)
def test_bad_arguments(arguments, error, words):
    with pytest.raises(error, match=words):
        lp.capacitance(**{"vertices": BOX, "triangles": FACES, **arguments})


def two_spheres():
    vertices, triangles, which = meshes.joined(
        meshes.sphere(400, (0, 0, 2)), meshes.sphere(400, (0, 0, -2))
    )
    return vertices, triangles, np.array(["top", "bottom"])[which]


@pytest.mark.parametrize("potentials", [{"top": 3, "bottom": -1}, [-1, 3], np.array([-1.0, 3.0])])
def test_electrostatics_agrees_with_the_capacitance_matrix(context, potentials):
    pair = lp.capacitance(*two_spheres(), refine=0)
    result = lp.electrostatics(*two_spheres(), potentials, refine=0)
    assert result.conductors.tolist() == ["bottom", "top"]
    assert result.potentials.tolist() == [-1, 3]
    np.testing.assert_allclose(result.charges, pair.matrix @ [-1, 3], rtol=1e-5)
    np.testing.assert_allclose(result.density, pair.density @ [-1, 3], rtol=1e-3)
    points = [[0, 1, 0], [2, 0, 3]]
    np.testing.assert_allclose(result.potential(points), pair.potential(points) @ [-1, 3], 1e-5)
    np.testing.assert_allclose(result.field(points), pair.field(points) @ [-1, 3], atol=1e-5)


def test_electrostatics_refines_and_finds_floating_potentials(context):
    cube = lp.electrostatics(*meshes.box(), None, 2)
    assert abs(cube.charges[0] - 2 * 0.66067815 * FOUR_PI_EPSILON) < cube.error_estimate[0]
    assert cube.error_estimate[0] < 0.005 * cube.charges[0]
    result = lp.electrostatics(*two_spheres(), {"top": 1}, floating="bottom", refine=0)
    np.testing.assert_allclose(result.potentials, [0.2692383611 / 1.0718214519, 1], rtol=0.01)
    assert abs(result.charges[0]) < 1e-5 * result.charges[1]


@pytest.mark.parametrize(
    ("potentials", "error", "message"),
    [
        ({"side": 1}, ValueError, "'side', which is not a conductor"),
        ([1, 2, 3], ValueError, "2 conductors, but 3 potentials"),
        ([1, np.nan], lp.LinAlgError, "a potential is NaN"),
        ([1, 2j], TypeError, "must be real"),
        (None, TypeError, "potentials must be a number"),
    ],
)
def test_electrostatics_refuses_bad_potentials(potentials, error, message):
    with pytest.raises(error, match=message):
        lp.electrostatics(*two_spheres(), potentials, refine=0)
