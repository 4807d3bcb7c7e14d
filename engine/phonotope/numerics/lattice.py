"""The one geometry of a map: where its units lie and which are neighbours."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from phonotope.base.arrays import Floats, Ints, Mask
from phonotope.errors import InputError

MAX_UNITS = 65_536
HEX_ROW_HEIGHT = math.sqrt(3) / 2


@dataclass(frozen=True)
class Lattice:
    """A line (n,), a sheet (rows, columns) or a cube (layers, rows, columns).

    Units are numbered row-major, one apart. On a hex sheet, odd rows shift right by a half.
    """

    shape: tuple[int, ...]
    kind: Literal["hex", "rect"] = "rect"
    toroid: bool = False

    def __post_init__(self) -> None:
        if not 1 <= len(self.shape) <= 3 or min(self.shape) < 1:
            raise InputError("A map's shape has one, two or three sizes, each at least 1.")
        if self.size > MAX_UNITS:
            raise InputError(f"A map has at most {MAX_UNITS:,} units, not {self.size:,}.")
        if self.kind == "hex" and len(self.shape) != 2:
            # Lines and cubes have only the one packing.
            object.__setattr__(self, "kind", "rect")
        if self.kind == "hex" and self.toroid and self.shape[0] % 2:
            raise InputError(f"A hex toroid needs an even number of rows, not {self.shape[0]}.")

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def extent(self) -> Floats:
        """The period along each axis, in the order of `shape`."""
        extent = np.array(self.shape, dtype=np.float64)
        extent[0] *= HEX_ROW_HEIGHT if self.kind == "hex" else 1
        return extent

    @cached_property
    def positions(self) -> Floats:
        """(units, axes), in the order of `shape`: on a sheet, (y, x)."""
        grid = np.indices(self.shape, dtype=np.float64).reshape(len(self.shape), -1).T.copy()
        if self.kind == "hex":
            grid[:, 1] += grid[:, 0] % 2 / 2
            grid[:, 0] *= HEX_ROW_HEIGHT
        return grid

    def shortest(self, offsets: Floats, axis: int | slice = slice(None)) -> Floats:
        """Offsets along an axis (by default the last dimension holds all), wrapped on a toroid."""
        if not self.toroid:
            return offsets
        wrapped: Floats = offsets - self.extent[axis] * np.round(offsets / self.extent[axis])
        return wrapped

    def offsets(self, first: Ints, second: Ints) -> Floats:
        """The shortest way from each unit of `first` to that of `second`; they broadcast."""
        return self.shortest(self.positions[second] - self.positions[first])

    def distances(self, first: Ints, second: Ints) -> Floats:
        distances: Floats = np.linalg.norm(self.offsets(first, second), axis=-1)
        return distances

    def adjacent(self, first: Ints, second: Ints) -> Mask:
        """Whether units touch: 2 on a line, 6 on hex, 8 on a rectangular sheet, 26 in a cube."""
        reach = np.abs(self.offsets(first, second)).max(axis=-1)
        touching: Mask = (reach < 1.001) & (first != second)
        return touching

    @cached_property
    def neighbours(self) -> Ints:
        """Each pair of adjacent units once, as (pairs, 2) with the lower number first."""
        cells = np.indices(self.shape).reshape(len(self.shape), -1)
        units = np.arange(self.size)
        adjacent = []
        for step in itertools.product((-1, 0, 1), repeat=len(self.shape)):
            moved = cells + np.array(step)[:, None]
            other = np.ravel_multi_index(tuple(moved), self.shape, mode="wrap")
            adjacent.append(
                (units * self.size + other)[(units < other) & self.adjacent(units, other)]
            )
        return np.column_stack(np.divmod(np.unique(np.concatenate(adjacent)), self.size))

    @cached_property
    def edges(self) -> Ints:
        """The `neighbours` that share a side, not only a corner."""
        return self.neighbours[self.distances(*self.neighbours.T) < 1.001]

    def to_json(self) -> dict[str, Any]:
        return {"shape": list(self.shape), "kind": self.kind, "toroid": self.toroid}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Lattice":
        return cls(tuple(fields["shape"]), fields["kind"], fields["toroid"])
