"""Which of a scene's targets lie under a point, inside a lasso, or next in a direction."""

from typing import NamedTuple

import numpy as np

from phonotope.base.arrays import Floats, Mask
from phonotope.charts.scene import Scene, Targets

MAX_LARGE_TARGETS = 60
"""More prototypes are drawn small, and would leave no room to reach the rows between them."""
_TARGET_PIXELS = 11
_ROW_PIXELS = 4
_TIP_PIXELS = 30


class Hit(NamedTuple):
    targets: Targets
    number: int
    """An index into `targets.points`."""

    @property
    def point(self) -> Floats:
        return np.asarray(self.targets.points[self.number])

    @property
    def tip(self) -> str:
        if len(self.targets.tips):
            return self.targets.tips[self.number]
        return ""


def hit_at(scene: Scene, point: Floats, pixel: Floats) -> Hit | None:
    """What lies under a point. `pixel` is the width and height of a pixel in data units.

    A cell or a prototype comes first, then a row, then the Voronoi cell that holds the point.
    """
    targets, rows = scene.targets, scene.row_targets
    nearest = None
    if targets is not None and len(targets.points):
        if targets.corners is not None:
            holding = np.flatnonzero(inside(point - targets.points, 1.001 * targets.corners))
            if len(holding):
                return Hit(targets, int(holding[0]))
            return None
        nearest, distance = _nearest(targets, point, pixel)
        crowded = rows is not None and len(targets.points) > MAX_LARGE_TARGETS
        if crowded:
            reach = _ROW_PIXELS
        else:
            reach = _TARGET_PIXELS if targets.kind else _TIP_PIXELS
        if distance <= reach:
            return nearest
    if rows is not None and len(rows.points):
        row, distance = _nearest(rows, point, pixel)
        if distance <= (_ROW_PIXELS if targets is not None else _TARGET_PIXELS):
            return row
    if targets is not None and targets.voronoi:
        return nearest
    return None


def _nearest(targets: Targets, point: Floats, pixel: Floats) -> tuple[Hit, float]:
    distances = np.nan_to_num(np.hypot(*((targets.points - point) / pixel).T), nan=np.inf)
    return Hit(targets, int(distances.argmin())), float(distances.min())


def inside(points: Floats, outline: Floats) -> Mask:
    """Which of the (n, 2) points lie within a closed (m, 2) outline, by the winding rule."""
    is_inside = ((points >= outline.min(axis=0)) & (points <= outline.max(axis=0))).all(axis=1)
    x, y = points[is_inside].T
    winding = np.zeros(len(x), int)
    for (x0, y0), (x1, y1) in zip(outline, np.roll(outline, -1, axis=0), strict=True):
        crossing = np.flatnonzero((y0 <= y) != (y1 <= y))
        side = (x1 - x0) * (y[crossing] - y0) - (x[crossing] - x0) * (y1 - y0)
        winding[crossing] += (1 if y1 > y0 else -1) * ((side > 0) == (y1 > y0))
    is_inside[is_inside] = winding != 0
    return np.asarray(is_inside)


def neighbour(points: Floats, start: int, direction: Floats) -> int:
    """The index of the next point in a direction, or `start` if there is none.

    `points` is (n, 2) in pixels, and `direction` is of unit length.
    """
    offsets = points - points[start]
    along = offsets @ direction
    across = np.abs(offsets @ (direction[::-1] * (1, -1)))
    costs = np.where(along > 0.5 * across + 1e-9, along + 1.5 * across, np.inf)
    if np.isfinite(costs).any():
        return int(costs.argmin())
    return start
