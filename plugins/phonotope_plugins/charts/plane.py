"""Two features or principal components, as a plane through the space of the snapshots."""

from dataclasses import dataclass

import numpy as np

from phonotope.plugin import (
    Bounds,
    ChartInput,
    Floats,
    Ints,
    Picture,
    RunData,
    Scene,
    around,
    completed,
    palette,
    sample_evenly,
    stages,
)

_COMPONENTS = 6
_MAX_FEATURES_OFFERED = 400
_BINS = 256
_MAX_ELONGATION = 12
"""Points in a longer and thinner box than this would be a line on equal scales."""


@dataclass(frozen=True, eq=False)
class Plane:
    names: tuple[str, str]
    axes: Floats
    """(2, d), of unit length."""
    scale: Floats
    offset: Floats
    """(2,) each: a feature's own unit is the model's unit × `scale` + `offset`."""

    @property
    def is_whole_space(self) -> bool:
        """Whether the space has no other dimension, so that cells in the plane are the model's."""
        return bool(np.linalg.matrix_rank(self.axes) == self.axes.shape[1])

    def project(self, rows: Floats) -> Floats:
        """(..., d) to (..., 2), in the model's units. A missing value on an axis gives NaN."""
        used = np.flatnonzero(self.axes.any(axis=0))
        if len(used) <= 2:
            rows = rows[..., used]
        else:
            rows = np.nan_to_num(rows[..., used])
        return np.asarray(rows @ self.axes[:, used].T, dtype=np.float64)

    def in_axis_units(self, projected: Floats) -> Floats:
        """(..., 2) projected points, from the model's units to those written on the axes."""
        return projected * self.scale + self.offset

    def __call__(self, rows: Floats) -> Floats:
        """(..., d) rows as (..., 2) points of the scene."""
        return self.in_axis_units(self.project(rows))

    def grid(self, bounds: Bounds, size: int) -> Floats:
        """(size², d) rows at the centres of a square of pixels, if the plane `is_whole_space`."""
        fractions = (np.arange(size) + 0.5) / size
        x, y = (low + fractions * (high - low) for low, high in (bounds[::2], bounds[1::2]))
        points = np.stack(np.meshgrid(x, y), axis=2).reshape(-1, 2)
        return ((points - self.offset) / self.scale @ self.axes).astype(np.float32)

    def scene(self, bounds: Bounds) -> Scene:
        """An empty scene in which the model's distances are on equal scales."""
        scene = Scene(bounds=bounds, x_label=self.names[0], y_label=self.names[1], equal=True)
        scene.aspect = float(self.scale[1] / self.scale[0])
        if not self.names[1]:
            scene.equal, scene.y_label = False, None
        elif not 1 / _MAX_ELONGATION < (scene.shape or 1) < _MAX_ELONGATION:
            scene.equal = False
        return scene


def chosen_plane(chart: ChartInput) -> Plane:
    """Offers the controls x and y."""
    run = chart.run
    preprocessing = chart.run.context.preprocessing
    rows = run.sample_rows if run.data is not None else chart.prototypes
    d = rows.shape[1]
    projected = not all(stage.keeps_columns for stage in preprocessing)
    if projected:
        names = [f"component {at + 1}" for at in range(d)]
    else:
        names = [*run.feature_names]
    count = 0 if d <= 2 or projected else min(d, _COMPONENTS, len(rows))
    options = [f"PC {at + 1}" for at in range(count)] + names[:_MAX_FEATURES_OFFERED]
    axes = np.zeros((2, d), np.float32)
    scale = np.ones(2)
    offset = np.zeros(2)
    chosen = [
        chart.choose(name, options, default, help=f"What the {name} axis shows", advanced=True)
        for default, name in enumerate("xy"[:d])
    ]
    for axis, index in enumerate(chosen):
        if index < count:
            axes[axis] = run.remembered("components", lambda: _components(rows))[index]
            continue
        axes[axis, index - count] = 1
        if not projected:
            zero, one = stages.undo(preprocessing, np.outer([0.0, 1.0], axes[axis]))
            offset[axis], scale[axis] = zero[index - count], (one - zero)[index - count]
    return Plane((options[chosen[0]], options[chosen[1]] if d > 1 else ""), axes, scale, offset)


def _components(rows: Floats) -> Floats:
    rows = completed(rows[sample_evenly(len(rows), max(200, 1_000_000 // rows.shape[1]))])
    axes = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)[2][:_COMPONENTS]
    return np.asarray(axes * np.sign(axes.sum(axis=1, keepdims=True) + 1e-9))


def extent(points: Floats) -> Bounds:
    """The bounds of (n, 2) points, without the farthest outliers if there are many points."""
    if len(points) > 3000 and np.isfinite(points).all():
        points = np.quantile(points, [0.001, 0.999], axis=0)
    return around(points, 0.08)


def density(run: RunData, rows: Ints, plane: Plane, bounds: Bounds) -> Picture:
    """A two-dimensional histogram of these rows, on a logarithmic scale."""
    assert run.data is not None
    bins = int(np.clip(len(rows) ** 0.5 / 2, 64, _BINS))
    low = np.array(bounds[:2])
    high = np.array(bounds[2:])
    counts = np.zeros(bins**2)
    for part, block in run.data.blocks(rows):
        run.report(part.start / len(rows), "Counting rows")
        x, y = ((plane(run.scaled(block)) - low) * (bins / (high - low))).T
        inside = (x >= 0) & (x < bins) & (y >= 0) & (y < bins)
        counts += np.bincount(y[inside].astype(int) * bins + x[inside].astype(int), None, bins**2)
    shades = np.log1p(counts) / np.log1p(max(1, counts.max()))
    pixels = palette.faded(palette.same("#7a8594", bins**2), 0.6 * shades)
    return Picture(pixels.reshape(bins, bins, 4), bounds, smooth=True)
