"""The curse of dimensionality: in many dimensions, all points lie about equally far away."""

import numpy as np

from phonotope.charts import palette
from phonotope.charts.chart_input import ChartInput
from phonotope.charts.scene import Scene, Shapes, boxes

_POINTS = 4000
_EDGES = np.linspace(0, 2.5, 101)


def distances(chart: ChartInput) -> Scene:
    d = chart.slide("Dimensions", range(1, 201), 2)
    rng = np.random.default_rng(0)
    found = np.linalg.norm(rng.random((_POINTS, d)) - rng.random(d), axis=1)
    shares = 100 * np.histogram(found / found.mean(), _EDGES)[0] / _POINTS
    bars = boxes(_EDGES[:-1], 0, _EDGES[1:], shares)
    return Scene(
        layers=[Shapes(bars, palette.same(palette.SERIES[0], len(shares)))],
        bounds=(0, 0, _EDGES[-1], max(5, 1.05 * shares.max())),
        x_label="distance from one point, over the mean distance",
        y_label="% of the points",
        caption=(
            f"{_POINTS:,} random points in a cube of {d} dimension{'s' * (d > 1)}. The nearest is "
            f"{found.min() / found.max():.0%} as far as the farthest, and {1 - 0.9**d:.1%} of the "
            "cube lies within 5% of a wall."
        ),
    )
