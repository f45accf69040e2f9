"""A plane wave meets a ball of point scatterers, which acts as a lens.

Each scatterer is a point source, whose strength is the field that reaches it times a constant
(the Foldy-Lax equations).

python hmatrix_scattering.py [POINTS] [PICTURE]   (the picture needs Matplotlib)
"""

import sys

import numpy as np
from numpy.typing import NDArray

import lapilli as lp

WAVENUMBER = 7.0
REFRACTIVE_INDEX = 1.3
TOL = 1e-4


def incoming(points: NDArray[np.float64]) -> NDArray[np.complex128]:
    return np.exp(1j * WAVENUMBER * points[:, 0]).astype(np.complex128)


count = int(sys.argv[1]) if len(sys.argv) > 1 else 30_000
spacing = (4 / 3 * np.pi / count) ** (1 / 3)
lattice = spacing * np.mgrid[(slice(-int(1 / spacing), int(1 / spacing) + 1),) * 3].reshape(3, -1).T
scatterers = lattice[np.linalg.norm(lattice, axis=1) < 1]

# With this imaginary part a scatterer neither makes energy nor takes it.
reciprocal = 1 / (WAVENUMBER**2 * (REFRACTIVE_INDEX**2 - 1) * spacing**3) - 1j * WAVENUMBER / (
    4 * np.pi
)
system = lp.HMatrix.from_kernel(
    scatterers, "helmholtz", TOL, wavenumber=WAVENUMBER, diagonal=-reciprocal
)
strengths, iterations, _ = system.solve(-incoming(scatterers), tol=TOL, full_output=True)
print(system)

# The optical theorem: the power that leaves the forward wave is the power that is scattered.
cosines, weights = np.polynomial.legendre.leggauss(24)
angles = np.arange(24) * np.pi / 12
rings = [
    np.c_[np.full(24, c), np.sqrt(1 - c * c) * np.c_[np.cos(angles), np.sin(angles)]]
    for c in cosines
]
amplitudes = [
    np.exp(-1j * WAVENUMBER * ring @ scatterers.T) @ strengths / (4 * np.pi) for ring in rings
]
scattered = 2 * np.pi * weights @ np.mean(np.abs(amplitudes) ** 2, axis=1)
removed = np.vdot(incoming(scatterers), strengths).imag / WAVENUMBER
print(f"{iterations} iterations; scattered over removed power is {scattered / removed:.3f}")

if len(sys.argv) > 2:
    import matplotlib.pyplot as plt

    # The picture's plane lies between two layers of scatterers.
    x, y = np.meshgrid(np.linspace(-2, 4, 240), np.linspace(-2, 2, 160))
    pixels = np.c_[x.ravel(), y.ravel(), np.full(x.size, spacing / 2)]
    radiation = lp.HMatrix.from_kernel(
        pixels, "helmholtz", TOL, sources=scatterers, wavenumber=WAVENUMBER
    )
    field = (incoming(pixels) + radiation @ strengths).reshape(x.shape)

    figure, axes = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
    image = axes.imshow(
        field.real, origin="lower", extent=(-2, 4, -2, 2), cmap="RdBu", vmin=-4, vmax=4
    )
    axes.plot(
        np.cos(np.linspace(0, 2 * np.pi)), np.sin(np.linspace(0, 2 * np.pi)), "k", linewidth=0.8
    )
    axes.set(title=f"a wave from the left, and {len(scatterers):,} scatterers")
    figure.colorbar(image)
    figure.savefig(sys.argv[2], dpi=80)
