"""Two features or principal components, as a plane through the space of the snapshots."""

from dataclasses import dataclass

import numpy as np

from phonotope.algorithms.starts import completed
from phonotope.arrays import Floats, spread_rows
from phonotope.charts import palette
from phonotope.charts.chart_input import ChartInput
from phonotope.charts.run_data import RunData
from phonotope.charts.scene import Bounds, Picture, around

_COMPONENTS = 6
_MAX_FEATURES_OFFERED = 400
_BINS = 256


@dataclass(frozen=True, eq=False)
class Plane:
    names: tuple[str, str]
    axes: Floats
    """(2, d), of unit length."""
    stretch: Floats
    shift: Floats
    """With `stretch`, from the model's units to a feature's own."""

    @property
    def whole(self) -> bool:
        """Whether the plane is all of the space, so that cells in it are the model's."""
        return bool(np.linalg.matrix_rank(self.axes) == self.axes.shape[1])

    def flat(self, rows: Floats) -> Floats:
        """Missing values give NaN only where they are on an axis."""
        used = np.flatnonzero(self.axes.any(axis=0))
        rows = rows[..., used] if len(used) <= 2 else np.nan_to_num(rows[..., used])
        return np.asarray(rows @ self.axes[:, used].T, dtype=np.float64)

    def shown(self, flat: Floats) -> Floats:
        return flat * self.stretch + self.shift

    def __call__(self, rows: Floats) -> Floats:
        return self.shown(self.flat(rows))

    def grid(self, bounds: Bounds, size: int) -> Floats:
        """Rows at the centres of size × size pixels, for a plane that is `whole`."""
        shares = (np.arange(size) + 0.5) / size
        x, y = (low + shares * (high - low) for low, high in (bounds[::2], bounds[1::2]))
        flat = (np.stack(np.meshgrid(x, y), axis=2).reshape(-1, 2) - self.shift) / self.stretch
        return (flat @ self.axes).astype(np.float32)


def chosen_plane(chart: ChartInput) -> Plane:
    run, before = chart.run, chart.run.context.preprocessing
    rows = run.sample_rows if run.data is not None else chart.prototypes
    d, projected = rows.shape[1], any(stage.kind == "projection" for stage in before)
    names = [f"component {at + 1}" for at in range(d)] if projected else [*run.feature_names]
    count = 0 if d <= 2 or projected else min(d, _COMPONENTS, len(rows))
    options = [f"PC {at + 1}" for at in range(count)] + names[:_MAX_FEATURES_OFFERED]
    axes, stretch, shift = np.zeros((2, d), np.float32), np.ones(2), np.zeros(2)
    places = [chart.choose(name, options, usual) for usual, name in enumerate("xy"[:d])]
    for axis, place in enumerate(places):
        if place < count:
            axes[axis] = run.remembered("components", lambda: _components(rows))[place]
            continue
        axes[axis, place - count] = 1
        if before and not projected:
            stretch[axis], shift[axis] = (
                before[0].arrays[n][place - count] for n in ("scale", "mean")
            )
    return Plane((options[places[0]], options[places[-1]] * (d > 1)), axes, stretch, shift)


def _components(rows: Floats) -> Floats:
    rows = completed(rows[spread_rows(len(rows), max(200, 1_000_000 // rows.shape[1]))])
    axes = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)[2][:_COMPONENTS]
    return np.asarray(axes * np.sign(axes.sum(axis=1, keepdims=True) + 1e-9))


def extent(run: RunData, plane: Plane) -> Bounds:
    """Of the data, without its farthest outliers where it is large."""
    points = plane(run.sample_rows)
    if len(points) > 3000 and np.isfinite(points).all():
        points = np.quantile(points, [0.001, 0.999], axis=0)
    return around(points, 0.08)


def density(run: RunData, plane: Plane, bounds: Bounds) -> Picture:
    """Of all rows, on a logarithmic scale."""
    assert run.data is not None
    low, high, counts = np.array(bounds[:2]), np.array(bounds[2:]), np.zeros(_BINS**2)
    bins = int(np.clip(len(run.rows) ** 0.5 / 2, 64, _BINS))
    for place, block in run.data.blocks(run.rows):
        run.report(place.start / len(run.rows), "Counting rows")
        x, y = ((plane(run.scaled(block)) - low) * (bins / (high - low))).T
        inside = (x >= 0) & (x < bins) & (y >= 0) & (y < bins)
        counts += np.bincount(y[inside].astype(int) * bins + x[inside].astype(int), None, _BINS**2)
    shades = np.log1p(counts[: bins**2]) / np.log1p(max(1, counts.max()))
    pixels = palette.faded(palette.same("#7a8594", bins**2), 0.8 * shades)
    return Picture(pixels.reshape(bins, bins, 4), bounds, smooth=True)
