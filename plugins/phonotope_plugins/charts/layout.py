"""Lays a lattice out on the page: the first row on top, and a cube's slices side by side."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from phonotope.plugin import Floats, Ints, Lattice
from phonotope_plugins.charts.umatrix import cell_positions

_UNITS_PER_LINE = 40


@dataclass(frozen=True, eq=False)
class MapLayout:
    """Where the units of one map are drawn. Neighbours are one apart."""

    lattice: Lattice

    def points(self, positions: Floats) -> Floats:
        """(n, axes) positions on the lattice, as (n, 2) points of the scene."""
        shape = self.lattice.shape
        if len(shape) == 1:
            width = max(_UNITS_PER_LINE, int(2 * shape[0] ** 0.5))
            row, column = np.divmod(positions[:, 0], width)
            return np.column_stack([column, -2 * row])
        points = positions[:, [-1, -2]] * (1, -1)
        if len(shape) == 3:
            row, column = np.divmod(positions[:, 0], np.ceil((1.5 * shape[0]) ** 0.5))
            points += np.column_stack([column * (shape[2] + 1), -row * (shape[1] + 1)])
        return points

    @cached_property
    def centres(self) -> Floats:
        return self.points(self.lattice.positions)

    @cached_property
    def corners(self) -> Floats:
        if self.lattice.kind == "hex":
            sides, turn = (6, np.pi / 6)
        else:
            sides, turn = (4, np.pi / 4)
        angles = turn + 2 * np.pi * np.arange(sides) / sides
        return np.asarray(
            np.column_stack([np.cos(angles), np.sin(angles)]) * 0.5 / np.cos(np.pi / sides)
        )

    @cached_property
    def u_matrix_cells(self) -> tuple[Ints, Floats]:
        """Which of the U-matrix's cells lie on the page (none between slices), and where."""
        positions = cell_positions(self.lattice)
        on_page = np.flatnonzero((positions[:, 0] % 1 == 0) | (len(self.lattice.shape) < 3))
        return on_page, self.points(positions[on_page])

    @cached_property
    def _sides(self) -> Ints:
        pairs = self.lattice.edges
        apart = np.linalg.norm(self.centres[pairs[:, 0]] - self.centres[pairs[:, 1]], axis=1)
        return np.asarray(pairs[apart < 1.001])

    def borders(self, groups: Ints) -> Floats:
        """The sides between units of different groups, as (n, 2, 2) lines."""
        pairs = self._sides[groups[self._sides[:, 0]] != groups[self._sides[:, 1]]]
        first = self.centres[pairs[:, 0]]
        second = self.centres[pairs[:, 1]]
        half = (second - first)[:, ::-1] * (-1, 1) * np.tan(np.pi / len(self.corners)) / 2
        return np.stack([(first + second) / 2 - half, (first + second) / 2 + half], axis=1)


layout_of = lru_cache(maxsize=8)(MapLayout)
