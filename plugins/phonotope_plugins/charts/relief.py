"""A sheet's U-matrix as a smooth landscape, with one label for each region."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from phonotope.plugin import Bounds, Floats, Ints, Lattice

_SMOOTHING = 0.55
"""The Gaussian's standard deviation, in units. A wider one would level a ridge one unit wide."""
_PIXELS_PER_UNIT = 6
_MIN_PIXELS = 96
_MAX_PIXELS = 320


def smoothed(points: Floats, heights: Floats, bounds: Bounds) -> Floats:
    """A (rows, columns) image of `heights`, which are given at (n, 2) points on a regular grid.

    Each pixel is a Gaussian-weighted mean of the heights around it. The first row is the lowest.
    The Gaussian is applied along y and then along x, which is quick enough for every frame.
    """
    left, bottom, right, top = bounds
    column_of_point, x_weights = _weights(points[:, 0], left, right)
    row_of_point, y_weights = _weights(points[:, 1], bottom, top)
    grid = np.zeros((y_weights.shape[1], x_weights.shape[1]))
    present = np.zeros_like(grid)
    grid[row_of_point, column_of_point] = heights
    present[row_of_point, column_of_point] = 1
    return np.asarray((y_weights @ grid @ x_weights.T) / (y_weights @ present @ x_weights.T))


def _weights(coordinates: Floats, low: float, high: float) -> tuple[Ints, Floats]:
    """Along one axis: each point's grid line, and the (pixels, lines) weights of the lines."""
    lines, line_of_point = np.unique(coordinates.round(3), return_inverse=True)
    count = int(np.clip(_PIXELS_PER_UNIT * (high - low), _MIN_PIXELS, _MAX_PIXELS))
    pixels = low + (np.arange(count) + 0.5) * (high - low) / count
    return line_of_point, np.exp(-0.5 * ((pixels[:, None] - lines) / _SMOOTHING) ** 2)


def units_to_label(lattice: Lattice, centres: Floats, texts: Sequence[str]) -> Ints:
    """The middle unit of each region of neighbours with the same text, largest region first.

    A lone unit is left out if its text also has a larger region.
    """
    _, text_of_unit = np.unique(np.array(texts), return_inverse=True)
    first, second = lattice.edges.T
    # The edges that close a toroid join units which are far apart on the page.
    adjacent = np.linalg.norm(centres[first] - centres[second], axis=1) < 1.001
    joined = adjacent & (text_of_unit[first] == text_of_unit[second])
    links = coo_array(
        (np.ones(joined.sum()), (first[joined], second[joined])), shape=(lattice.size,) * 2
    )
    _, region = connected_components(links, directed=False)
    sizes = np.bincount(region)
    middles = np.column_stack([np.bincount(region, axis) / sizes for axis in centres.T])
    off_middle = np.linalg.norm(centres - middles[region], axis=1)
    by_region = np.lexsort((off_middle, region))
    middle_units = by_region[np.cumsum(sizes) - sizes]
    largest_of_text = np.zeros(text_of_unit.max() + 1, int)
    np.maximum.at(largest_of_text, text_of_unit[middle_units], sizes)
    wanted = (sizes > 1) | (largest_of_text[text_of_unit[middle_units]] == 1)
    order = np.argsort(-sizes, kind="stable")
    return np.asarray(middle_units[order[wanted[order]]])
