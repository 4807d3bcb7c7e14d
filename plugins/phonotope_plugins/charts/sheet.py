"""Lays a lattice out on the page: the first row on top, and a cube's slices side by side."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from phonotope.algorithms.lattice import Lattice
from phonotope.algorithms.umatrix import cell_positions
from phonotope.arrays import Floats, Ints

_LONGEST_LINE = 40


@dataclass(frozen=True, eq=False)
class Sheet:
    lattice: Lattice

    def place(self, positions: Floats) -> Floats:
        shape = self.lattice.shape
        if len(shape) == 1:
            width = max(_LONGEST_LINE, int(2 * shape[0] ** 0.5))
            row, column = np.divmod(positions[:, 0], width)
            return np.column_stack([column, -2 * row])
        points = positions[:, [-1, -2]] * (1, -1)
        if len(shape) == 3:
            row, column = np.divmod(positions[:, 0], np.ceil((1.5 * shape[0]) ** 0.5))
            points += np.column_stack([column * (shape[2] + 1), -row * (shape[1] + 1)])
        return points

    @cached_property
    def centres(self) -> Floats:
        return self.place(self.lattice.positions)

    @cached_property
    def corners(self) -> Floats:
        sides, turn = (6, np.pi / 6) if self.lattice.kind == "hex" else (4, np.pi / 4)
        angles = turn + 2 * np.pi * np.arange(sides) / sides
        return np.asarray(
            np.column_stack([np.cos(angles), np.sin(angles)]) * 0.5 / np.cos(np.pi / sides)
        )

    @cached_property
    def fine(self) -> tuple[Ints, Floats]:
        """Which of the U-matrix's cells lie on the page (none between slices), and where."""
        positions = cell_positions(self.lattice)
        on_page = np.flatnonzero((positions[:, 0] % 1 == 0) | (len(self.lattice.shape) < 3))
        return on_page, self.place(positions[on_page])

    @cached_property
    def _sides(self) -> Ints:
        pairs = self.lattice.edges
        apart = np.linalg.norm(self.centres[pairs[:, 0]] - self.centres[pairs[:, 1]], axis=1)
        return np.asarray(pairs[apart < 1.001])

    def borders(self, groups: Ints) -> Floats:
        """The sides between units of different groups, as lines."""
        pairs = self._sides[groups[self._sides[:, 0]] != groups[self._sides[:, 1]]]
        first, second = self.centres[pairs[:, 0]], self.centres[pairs[:, 1]]
        half = (second - first)[:, ::-1] * (-1, 1) * np.tan(np.pi / len(self.corners)) / 2
        return np.stack([(first + second) / 2 - half, (first + second) / 2 + half], axis=1)

    def outlines(self, units: Ints) -> Floats:
        return self.centres[units, None] + np.vstack([self.corners, self.corners[:1]])


sheet_of = lru_cache(maxsize=8)(Sheet)
