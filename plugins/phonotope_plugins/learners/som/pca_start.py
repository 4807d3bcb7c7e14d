"""The linear initialisation of a map (Kohonen, Self-Organizing Maps, 2001)."""

import numpy as np

from phonotope.plugin import Floats, Lattice, PrincipalAxes


def pca_start(principal: PrincipalAxes, lattice: Lattice) -> Floats:
    """(units, d): a regular grid on the largest components, the longest side along the first."""
    order = np.argsort(-lattice.extent, kind="stable")
    grid = lattice.positions[:, order]
    if lattice.toroid:
        # Each axis closes on itself, so it needs a circle: two components.
        angles = 2 * np.pi * grid / lattice.extent[order]
        grid = np.hstack([np.cos(angles), np.sin(angles)])
    grid = (grid - grid.mean(axis=0)) / np.maximum(grid.std(axis=0), 1e-9)
    count = min(grid.shape[1], len(principal.axes))
    directions = principal.axes[:count] * np.sqrt(principal.variances[:count, None])
    return np.asarray((principal.mean + grid[:, :count] @ directions).astype(np.float32))
