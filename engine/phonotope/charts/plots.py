"""Line plots and bar charts."""

from collections.abc import Mapping, Sequence

import numpy as np

from phonotope.arrays import Array, Floats
from phonotope.charts import palette
from phonotope.charts.scene import Colours, Dots, Lines, Scene, Shapes, around, boxes, curve

_MAX_DOTTED = 30
_MAX_TICKS = 70


def line_plot(series: Mapping[str, tuple[Array, Array]], x_label: str, y_label: str) -> Scene:
    scene, every = Scene(x_label=x_label, y_label=y_label), [np.empty((0, 2))]
    for place, (name, (x, y)) in enumerate(series.items()):
        points, colour = curve(x, y), palette.SERIES[place % len(palette.SERIES)]
        points = points[:, np.isfinite(points[0]).all(axis=1)]
        scene.layers.append(Lines(points, colour, 1.5 if len(x) < 300 else 1))
        if len(x) <= _MAX_DOTTED:
            scene.layers.append(Dots(points[0], palette.same(colour, points.shape[1]), 5))
        scene.legend += [(name, colour)] * (len(series) > 1)
        every.append(points[0])
    scene.bounds = around(np.vstack(every))
    return scene


def add_rule(scene: Scene, x: float, colour: str, *, dashed: bool = True) -> None:
    """An upright line across the plot."""
    scene.layers.append(
        Lines(curve(np.full(2, x), np.array(scene.bounds[1::2])), colour, 1, dashed)
    )


def bar_chart(
    names: Sequence[str], values: Floats, colours: Colours, y_label: str, top: float | None = None
) -> Scene:
    places = np.arange(len(names), dtype=float)
    low, high = min(0, 1.05 * values.min(initial=0)), top or 1.05 * values.max(initial=0) or 1
    return Scene(
        layers=[Shapes(boxes(places - 0.4, 0, places + 0.4, values), colours)],
        bounds=(-0.6, low, len(names) - 0.4, high),
        x_label="",
        y_label=y_label,
        x_ticks=list(zip(places.tolist(), names, strict=True))[:: 1 + len(names) // _MAX_TICKS],
    )


def probability_bars(classes: Sequence[str], probabilities: Floats) -> Scene:
    """A bar for each class, in its colour, on a scale from 0 to 1."""
    style = palette.class_style(tuple(classes))
    return bar_chart(style.texts[:-1], probabilities, style.colours[:-1], "probability", 1)
