"""Surfaces with known capacitances, as vertices and triangles."""

import numpy as np
from scipy.spatial import ConvexHull, Delaunay

FOUR_PI_EPSILON = 4 * np.pi * 8.8541878128e-12


def sphere(count, centre=(0, 0, 0)):
    """Its vertices lie a little outside radius 1, so that its area is the sphere's."""
    i = np.arange(count // 2)
    z, angle = 1 - (2 * i + 1) / len(i), i * np.pi * (3 - 5**0.5)
    points = np.c_[np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z]
    hull = ConvexHull(points)
    return points * np.sqrt(4 * np.pi / hull.area) + centre, hull.simplices


def box(sides=(1, 1, 1)):
    corners = np.indices((2, 2, 2)).reshape(3, -1).T * np.array(sides, float)
    return corners, ConvexHull(corners).simplices


def plate():
    return np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0.0]]), np.array(
        [[0, 1, 2], [0, 2, 3]]
    )


def disc(corners):
    """In rings, with the area of a disc of radius 1."""
    rings = [
        r * np.exp(2j * np.pi * np.arange(n) / n)
        for r, n in [(0, 1), (0.45, corners // 4), (0.8, corners // 2), (1, corners)]
    ]
    flat = np.concatenate(rings) / np.sinc(2 / corners) ** 0.5
    return np.c_[flat.real, flat.imag, 0 * flat.real], Delaunay(
        np.c_[flat.real, flat.imag]
    ).simplices


def rod(sides, radius):
    """As a CAD program cuts it: slivers of its whole length of 1, and a fan at each end."""
    ring = radius * np.exp(2j * np.pi * np.arange(sides) / sides)
    vertices = np.concatenate([np.c_[ring.real, ring.imag, np.full(sides, z)] for z in (0.0, 1.0)])
    i = np.arange(sides)
    j = (i + 1) % sides
    fan = np.c_[0 * i, i, j][1:-1]
    return vertices, np.r_[np.c_[i, j, j + sides], np.c_[i, j + sides, i + sides], fan, fan + sides]


def joined(*parts):
    """With the number of each triangle's part."""
    starts = np.cumsum([0] + [len(vertices) for vertices, _ in parts])
    return (
        np.concatenate([vertices for vertices, _ in parts]),
        np.concatenate([part[1] + start for part, start in zip(parts, starts, strict=False)]),
        np.repeat(range(len(parts)), [len(triangles) for _, triangles in parts]),
    )


def areas(vertices, triangles):
    a, b, c = vertices[triangles.T]
    return np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
