"""A pie chart in each cell of a map."""

import numpy as np

from phonotope.plugin import Colours, Floats, Ints, Picture, Shapes

_MAX_POLYGONS = 4000
"""More slices would stall the window, and are drawn as one image."""
_MAX_IMAGE_PIXELS = 2_000_000
_MAX_CELL_PIXELS = 32
_ARC_POINTS = 17


def pies(centres: Floats, cells: Ints, counts: Ints, colours: Colours) -> Shapes | Picture:
    """Each slice has a cell (sorted, an index into `centres`), a count and a colour.

    Slices run clockwise from the top, and a pie with a larger total is larger.
    """
    totals = np.bincount(cells, counts, len(centres))
    fractions = counts / totals[cells]
    ends = (counts.cumsum() - (totals.cumsum() - totals)[cells]) / totals[cells]
    radii = 0.48 * (0.3 + 0.7 * np.sqrt(totals / max(1, np.quantile(totals, 0.9))).clip(0, 1))
    if len(cells) > _MAX_POLYGONS:
        return _as_picture(centres, np.where(totals > 0, radii, -1), cells + ends, colours)
    angles = 2 * np.pi * (ends[:, None] - fractions[:, None] * np.linspace(0, 1, _ARC_POINTS))
    arcs = np.stack([np.sin(angles), np.cos(angles)], axis=2) * radii[cells, None, None]
    return Shapes(centres[cells, None] + np.pad(arcs, ((0, 0), (1, 0), (0, 0))), colours)


def _as_picture(centres: Floats, radii: Floats, ends: Floats, colours: Colours) -> Picture:
    """`ends` is, for each slice, its cell's index plus the fraction of a turn at which it ends."""
    low = centres.min(axis=0) - 1
    extent = np.ptp(centres, axis=0) + 2
    side = int(np.clip((_MAX_IMAGE_PIXELS / extent.prod()) ** 0.5, 4, _MAX_CELL_PIXELS))
    dx, dy = np.indices((side, side)).reshape(2, -1) - side // 2
    turns = np.arctan2(dx + 0.5, dy + 0.5) / (2 * np.pi) % 1
    cell, pixel = np.nonzero(np.hypot(dx + 0.5, dy + 0.5) <= side * radii[:, None])
    x, y = np.rint((centres - low) * side).astype(int)[cell].T
    width, height = np.ceil(extent * side).astype(int)
    pixels = np.zeros((height, width, 4), np.uint8)
    pixels[y + dy[pixel], x + dx[pixel]] = colours[np.searchsorted(ends, cell + turns[pixel])]
    return Picture(pixels, (*low, low[0] + width / side, low[1] + height / side), smooth=True)
