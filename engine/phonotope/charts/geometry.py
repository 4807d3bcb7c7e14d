"""Voronoi borders, ellipses, arrows and other lines in a plane."""

from collections.abc import Mapping

import numpy as np

from phonotope.base.arrays import Array, Floats, Ints
from phonotope.charts.scene import Bounds

_TURN = np.linspace(0, 2 * np.pi, 65)
CIRCLE = np.column_stack([np.cos(_TURN), np.sin(_TURN)])


def voronoi(points: Floats) -> tuple[Floats, Ints]:
    """The borders as (n, 2, 2) lines, and the (n, 2) indices of the points on their two sides."""
    from scipy.spatial import Delaunay

    centre = points.mean(axis=0)
    size = float(np.abs(points - centre).max()) or 1.0
    # Far points close the outer cells, and a tiny jitter separates points that coincide.
    jittered = (points - centre) / size + 1e-7 * np.random.default_rng(0).random(points.shape)
    mesh = Delaunay(np.vstack([jittered, 300 * CIRCLE[:-1:16]]))
    a, b, c = mesh.points[mesh.simplices].transpose(1, 0, 2) @ np.array([1, 1j])
    b, c = b - a, c - a
    corners = a + 1j * (abs(c) ** 2 * b - abs(b) ** 2 * c) / (2 * (b.conj() * c).imag + 1e-300)
    triangle, side = np.nonzero(mesh.neighbors > np.arange(len(a))[:, None])
    pairs = mesh.simplices[triangle[:, None], (side[:, None] + [1, 2]) % 3]
    ends = corners[np.column_stack([triangle, mesh.neighbors[triangle, side]])]
    real = (pairs < len(points)).all(axis=1)
    return np.stack([ends.real, ends.imag], axis=2)[real] * size + centre, pairs[real]


def clipped(lines: Floats, bounds: Bounds) -> Floats:
    """The parts of (n, 2, 2) lines that lie within the bounds."""
    start = lines[:, 0]
    direction = lines[:, 1] - lines[:, 0]
    crossings = (np.reshape(bounds, (2, 1, 2)) - start) / np.where(
        direction == 0, 1e-200, direction
    )
    enter = crossings.min(axis=0).max(axis=1).clip(0)
    leave = crossings.max(axis=0).min(axis=1).clip(None, 1)
    inside = enter < leave
    fractions = np.column_stack([enter, leave])[inside, :, None]
    return np.asarray(start[inside, None] + fractions * direction[inside, None])


def widened(bounds: Bounds, factor: float) -> Bounds:
    """Bounds with the same centre, and sides that many times as long."""
    corners = np.reshape(bounds, (2, 2))
    middle = corners.mean(axis=0)
    left, bottom, right, top = (middle + factor * (corners - middle)).ravel().tolist()
    return left, bottom, right, top


def ellipses(centres: Floats, covariances: Floats, axes: Floats, radius: float = 2) -> Floats:
    """(n, 65, 2) outlines at `radius` standard deviations, of Gaussians projected on (2, d) axes.

    `centres` is (n, 2), already projected. `covariances` is (n, d, d), (n, d) or (n,).
    """
    if covariances.ndim == 3:
        projected = axes @ covariances @ axes.T
    else:
        projected = (axes * covariances.reshape(len(centres), 1, -1)) @ axes.T
    variances, rotations = np.linalg.eigh(projected)
    return np.asarray(
        centres[:, None] + CIRCLE * radius * np.sqrt(variances.clip(0))[:, None] @ rotations.mT
    )


def hull(points: Floats) -> Floats:
    """(corners + 1, 2): the closed convex outline of three or more (n, 2) points."""
    from scipy.spatial import ConvexHull

    corners = ConvexHull(points, qhull_options="QJ").vertices  # Points may lie on one line.
    return np.asarray(points[np.append(corners, corners[0])])


def arrows(starts: Floats, ends: Floats, head: float = np.inf) -> Floats:
    """Arrows between (n, 2) points, as (n, 5, 2) lines. No head is longer than `head`."""
    lengths = np.linalg.norm(starts - ends, axis=1, keepdims=True).clip(1e-30)
    back = (starts - ends) * np.minimum(0.3, head / lengths)
    side = back[:, ::-1] * (-0.5, 0.5)
    return np.stack([starts, ends, ends + back + side, ends, ends + back - side], axis=1)


def bayes_border(gaussians: Mapping[str, Array], rows: Floats, points: Floats) -> Floats:
    """Lines where the likeliest class changes, from a square grid of rows and their `points`."""
    from contourpy import contour_generator

    gaps = rows - gaussians["means"][:, None]
    size = round(len(rows) ** 0.5)
    squares = np.vecdot(gaps @ np.linalg.inv(gaussians["covariances"]), gaps)
    peaks = np.log(gaussians["weights"]) - np.linalg.slogdet(gaussians["covariances"])[1] / 2
    scores = peaks[:, None] - squares / 2
    lines = [np.empty((0, 2, 2))]
    for label in range(len(scores)):
        lead = scores[label] - np.delete(scores, label, axis=0).max(axis=0, initial=-1e30)
        grids = (part.reshape(size, size) for part in (*points.T, lead))
        for line in map(np.asarray, contour_generator(*grids).lines(0)):
            lines.append(np.stack([line[:-1], line[1:]], axis=1))
    return np.concatenate(lines)
