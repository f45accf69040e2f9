"""Dielectrics against exact values, and against what symmetry requires."""

import numpy as np
import pytest
import scipy.special

import lapilli as lp
import meshes
from clouds import rotation
from meshes import FOUR_PI_EPSILON, cad_box, cad_boxes


def assert_agree(first, second, factor=1):
    allowed = first.error_estimate + factor * second.error_estimate
    assert (abs(first.matrix - factor * second.matrix) <= allowed).all()


@pytest.mark.parametrize("permittivity", [2, 12, 1000])
def test_a_coated_sphere(context, permittivity):
    vertices, triangles = meshes.sphere(240)
    # The facets' own error is the same in both spheres, and so is a factor of the result.
    facets = lp.capacitance(vertices, triangles, accuracy=0.002).matrix / FOUR_PI_EPSILON
    exact = facets.item() / (0.5 / permittivity + 0.5)
    coat = 2 * vertices, triangles, permittivity
    result = lp.capacitance(vertices, triangles, dielectrics=[coat])
    error = abs(result.matrix - exact * FOUR_PI_EPSILON)
    assert error <= result.error_estimate <= 0.005 * result.matrix
    along_x = result.field([[1.5, 0, 0], [3, 0, 0]])[:, 0]
    expected = [exact / permittivity / 1.5**2, exact / 9]
    np.testing.assert_allclose(along_x, expected, rtol=0.01)
    free_charge = result.density @ meshes.areas(vertices, triangles)
    np.testing.assert_allclose(free_charge, result.matrix, rtol=0.005)


def field_in_a_dielectric_ball(points, permittivity, height):
    """In the unit ball, from a unit charge on the z axis, by its series of Legendre polynomials."""

    def potential(x):
        radius = np.linalg.norm(x, axis=1)
        return sum(
            (2 * n + 1)
            / (permittivity * n + n + 1)
            * (radius / height) ** n
            / abs(height)
            * scipy.special.eval_legendre(n, x[:, 2] / radius)
            for n in range(1, 30)
        )

    steps = 1e-6 * np.eye(3)
    return np.stack([potential(points - h) - potential(points + h) for h in steps], axis=1) / 2e-6


@pytest.mark.parametrize("tol", [1e-6, 1e-12])
def test_the_weak_field_within_a_high_permittivity(context, rng, tol):
    ball = meshes.sphere(600)
    vertices, triangles = meshes.sphere(50)
    source = 0.05 * vertices + [0, 0, 3], triangles
    result = lp.capacitance(*source, dielectrics=[(*ball, 1000)], refine=0, tol=tol)
    points = rng.uniform(-0.4, 0.4, (200, 3))
    expected = result.matrix.item() / FOUR_PI_EPSILON * field_in_a_dielectric_ball(points, 1000, 3)
    errors = np.linalg.norm(result.field(points) - expected, axis=1)
    assert (errors <= 0.02 * np.linalg.norm(expected, axis=1)).all()


@pytest.mark.parametrize("permittivity", [12, 1000])
def test_the_weak_field_just_under_an_interface(context, rng, permittivity):
    corners, faces = meshes.sphere(1200)
    vertices, triangles = meshes.sphere(50)
    source = 0.05 * vertices + [0, 0, 3], triangles
    result = lp.capacitance(*source, dielectrics=[(corners, faces, permittivity)], refine=0)
    some = corners[faces[::10]]
    on_faces = np.einsum("ik,ikj->ij", rng.dirichlet([1, 1, 1], len(some)), some)
    on_edges = (some[:, 0] + some[:, 1]) / 2
    points = np.concatenate(
        [(1 - depth) * p for p in (on_faces, on_edges) for depth in (0.03, 1e-3, 1e-9)]
    )
    charge = result.matrix.item() / FOUR_PI_EPSILON
    expected = charge * field_in_a_dielectric_ball(points, permittivity, 3)
    errors = np.linalg.norm(result.field(points) - expected, axis=1)
    errors /= np.linalg.norm(expected, axis=1)
    assert np.median(errors) <= 0.03
    assert errors.max() <= 0.25


def test_the_field_on_a_face_between_two_high_permittivities(context, rng):
    """A cube in two halves of one permittivity has the field of the whole cube."""
    vertices, triangles = meshes.sphere(50)
    source = 0.05 * vertices + [1, 2, 3], triangles
    boxes = [(-1, -1, -1), (0, 1, 1)], [(0, -1, -1), (1, 1, 1)]
    halves = [(*cad_box(*boxes[0]), 1000), (*cad_box(*boxes[1]), 1001)]
    whole = [(*cad_box((-1, -1, -1), (1, 1, 1)), 1000)]
    points = np.column_stack([np.zeros(30), rng.uniform(-0.5, 0.5, (30, 2))])
    found, expected = (
        lp.capacitance(*source, dielectrics=bodies, refine=2).field(points)
        for bodies in (halves, whole)
    )
    np.testing.assert_allclose(found, expected, atol=0.05 * abs(expected).max())


def test_a_ground_plane_mirrors_the_field_within_a_dielectric(context, rng):
    vertices, triangles = meshes.sphere(200)
    centre, mirror = np.array([0, 0, 1.05]), np.array([1, 1, -1])
    ball, source = vertices + centre, 0.3 * vertices + [2, 1, 2]
    points = centre + rng.uniform(0.1, 0.95, (len(vertices), 1)) * vertices
    above = lp.capacitance(
        source, triangles, dielectrics=[(ball, triangles, 100)], ground_z=0, refine=0
    )
    both = lp.capacitance(
        *meshes.joined((source, triangles), (source * mirror, triangles)),
        dielectrics=[(ball, triangles, 100), (ball * mirror, triangles, 100)],
        refine=0,
    )
    expected = both.field(points) @ [1, -1]
    np.testing.assert_allclose(above.field(points), expected, atol=1e-3 * abs(expected).max())


def test_nested_shells_in_a_background(context):
    vertices, triangles = meshes.sphere(200)
    shells = [(3 * vertices, triangles, 1), (2 * vertices, triangles[:, ::-1], 12)]
    result = lp.capacitance(vertices, triangles, permittivity=4, dielectrics=shells, accuracy=0.02)
    exact = FOUR_PI_EPSILON / ((1 - 1 / 2) / 12 + (1 / 2 - 1 / 3) + 1 / 3 / 4)
    assert abs(result.matrix - exact) <= result.error_estimate <= 0.02 * result.matrix


@pytest.mark.parametrize(("permittivity", "half_height"), [(12, 0), (1000, 0), (12, 0.3)])
def test_a_trace_on_or_through_the_surface_of_a_substrate(context, rng, permittivity, half_height):
    """Filling half of a symmetric enclosure leaves the field as it is."""
    trace = (-0.5, -0.2, -half_height), (0.5, 0.2, half_height)
    vertices, triangles, which = cad_boxes(trace, [(-1, -1, -1), (1, 1, 1)])
    corners, faces = cad_box((-1, -1, -1), (1, 1, 0))
    turn = rotation(rng)
    empty = lp.capacitance(vertices, triangles, which, ground=1, accuracy=0.01)
    filled = lp.capacitance(
        (vertices @ turn).astype(np.float32),
        triangles,
        which,
        ground=1,
        accuracy=0.02,
        dielectrics=[((corners @ turn).astype(np.float32), faces, permittivity)],
    )
    assert_agree(filled, empty, (1 + permittivity) / 2)


def test_adjoining_bodies_and_a_ground_plane(context):
    """A slab on the plane, in two pieces, is half of a slab between a sheet and its image."""
    sheet, image = [(-1, -1, 1), (1, 1, 1)], [(-1, -1, -1), (1, 1, -1)]
    pieces = [(*cad_box((-2, -2, 0), (0.3, 2, 1)), 12), (*cad_box((0.3, -2, 0), (2, 2, 1)), 12)]
    half = lp.capacitance(*cad_box(*sheet), ground_z=0, dielectrics=pieces, accuracy=0.03)
    slab = (*cad_box((-2, -2, -1), (2, 2, 1)), 12)
    whole = lp.capacitance(*cad_boxes(sheet, image), dielectrics=[slab], accuracy=0.03)
    difference = abs(half.matrix - whole.matrix[0] @ [1, -1])
    assert difference <= half.error_estimate + whole.error_estimate[0].sum()
    assert half.matrix > 12 * 4 * FOUR_PI_EPSILON / (4 * np.pi)


def test_a_curved_coat_is_refined_on_its_surface(context):
    vertices, triangles, nodes = meshes.curved_sphere(40, 4)
    coat = 2 * vertices, triangles, 12, 2 * nodes
    result = lp.capacitance(vertices, triangles, nodes=nodes, dielectrics=[coat], accuracy=0.03)
    error = abs(result.matrix - FOUR_PI_EPSILON / (0.5 / 12 + 0.5))
    assert error <= result.error_estimate <= 0.03 * result.matrix
