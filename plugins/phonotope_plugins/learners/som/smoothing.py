"""Spreads per-unit sums over each unit's neighbourhood, with no units × units matrix."""

import numpy as np

from phonotope.plugin import Floats, Lattice


class Smoother:
    """Works on the finest rectangular grid that holds every unit: on hex, of half columns."""

    def __init__(self, lattice: Lattice, neighbourhood: str) -> None:
        self._lattice = lattice
        self._bubble = neighbourhood == "bubble"
        axes = [np.unique(along, return_inverse=True) for along in lattice.positions.T]
        self._coordinates = [coordinates for coordinates, _ in axes]
        self._cells = tuple(cells for _, cells in axes)

    def __call__(self, values: Floats, radius: float) -> Floats:
        """For each unit, the sum of all units' `values` weighted by the neighbourhood."""
        grid = np.zeros((*map(len, self._coordinates), values.shape[1]))
        grid[self._cells] = values
        if self._bubble:
            smoothed = self._bubbles(grid, radius)
        else:
            smoothed = self._gaussians(grid, radius)
        return smoothed[self._cells]

    def _gaussians(self, grid: Floats, radius: float) -> Floats:
        # A Gaussian is a product over the axes, so each can be smoothed on its own.
        for axis, coordinates in enumerate(self._coordinates):
            lines = grid.reshape(-1, len(coordinates), grid[(0,) * (axis + 1)].size)
            parts = []
            for start in range(0, len(coordinates), 256):
                offsets = self._lattice.shortest(
                    coordinates[start : start + 256, None] - coordinates, axis
                )
                # The floor keeps products normal; subnormal ones are a hundred times slower.
                parts.append(np.exp(np.maximum(offsets**2 / (-2 * radius**2), -200)) @ lines)
            grid = np.concatenate(parts, axis=1).reshape(grid.shape)
        return grid

    def _bubbles(self, grid: Floats, radius: float) -> Floats:
        wraps = self._lattice.toroid
        axes = tuple(range(grid.ndim - 1))
        # A convolution by FFT wraps around, so an open map is padded to twice its size.
        steps = [
            self._lattice.shortest(coordinates, axis)
            if wraps
            else np.r_[coordinates, np.inf, coordinates[:0:-1]]
            for axis, coordinates in enumerate(self._coordinates)
        ]
        inside = sum(np.meshgrid(*(step**2 for step in steps), indexing="ij")) <= radius**2 + 1e-6
        size = np.shape(inside)
        product = np.fft.rfftn(grid, size, axes) * np.fft.rfftn(inside)[..., None]
        return np.fft.irfftn(product, size, axes)
