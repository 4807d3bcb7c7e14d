"""Line plots and bar charts."""

from collections.abc import Mapping, Sequence

import numpy as np

from phonotope.base.arrays import Array, Floats
from phonotope.charts import palette
from phonotope.charts.labels import number_text
from phonotope.charts.scene import (
    Colours,
    Dots,
    Lines,
    Scene,
    Shapes,
    Targets,
    Texts,
    around,
    boxes,
    curve,
)

_MAX_DOTTED = 30
_MAX_WHOLE_TICKS = 5


def line_plot(series: Mapping[str, tuple[Array, Array]], x_label: str, y_label: str) -> Scene:
    """A line for each named pair of x and y values. Points that are not finite are skipped."""
    scene = Scene(x_label=x_label, y_label=y_label)
    every = [np.empty((0, 2))]
    for index, (name, (x, y)) in enumerate(series.items()):
        points = curve(x, y)
        colour = palette.SERIES[index % len(palette.SERIES)]
        points = points[:, np.isfinite(points[0]).all(axis=1)]
        scene.layers.append(Lines(points, colour, 1.8 if len(x) < 300 else 1))
        if len(x) <= _MAX_DOTTED:
            scene.layers.append(Dots(points[0], colour, 5))
        if len(series) > 1:
            scene.legend.append((name, colour))
        every.append(points[0])
    scene.bounds = around(np.vstack(every))
    scene.targets = Targets(None, np.vstack(every))
    x = scene.targets.points[:, 0]
    if len(x) and np.ptp(x) <= _MAX_WHOLE_TICKS and not (x % 1).any():  # No step 1.5.
        whole = range(int(x.min()), int(x.max()) + 1)
        scene.x_ticks = [(value, number_text(value, 1)) for value in whole]
    return scene


def add_rule(scene: Scene, x: float, colour: str, *, dashed: bool = True) -> None:
    """Add a vertical line across the plot."""
    scene.layers.append(
        Lines(curve(np.full(2, x), np.array(scene.bounds[1::2])), colour, 1, dashed)
    )


def bar_chart(
    names: Sequence[str], values: Floats, colours: Colours, y_label: str, top: float | None = None
) -> Scene:
    """A bar for each name, at x = 0, 1, 2 and so on. The y axis ends at `top`, if it is given."""
    x = np.arange(len(names), dtype=float)
    low = min(0, 1.05 * values.min(initial=0))
    high = top or 1.05 * values.max(initial=0) or 1
    column = boxes(np.array([-0.5]), low, np.array([0.5]), high)[0]
    unit = f" {y_label}" if y_label.startswith("%") else ""
    tips = [f"{name}: {number_text(v)}{unit}" for name, v in zip(names, values, strict=True)]
    return Scene(
        layers=[Shapes(boxes(x - 0.4, 0, x + 0.4, values), colours)],
        bounds=(-0.6, low, len(names) - 0.4, high),
        x_label="",
        y_label=y_label,
        x_ticks=list(zip(x.tolist(), names, strict=True)),
        targets=Targets(None, np.column_stack([x, np.zeros(len(x))]), column, tips),
    )


def add_bar_values(scene: Scene, values: Floats, decimals: int = 0) -> None:
    """Write each value above its bar, where the bar is wide enough."""
    tops = np.column_stack([np.arange(len(values)), values])
    texts = [f"{value:.{decimals}f}" for value in values]
    scene.layers.append(Texts(tops, texts, room=0.95, size=0.9, lift=0.8, uniform=True))


def class_bars(
    classes: Sequence[str], values: Floats, x_label: str, top: float, other: float | None = None
) -> Scene:
    """A bar from 0 to `top` at most for each class, in its colour, and a grey one for `other`.

    The bars are horizontal, so that a narrow panel has room for every name.
    """
    style = palette.class_style(tuple(classes))
    names = list(style.texts[:-1])
    if other is not None:
        names.append("Other")
        values = np.append(values, other)
    y = -np.arange(len(names), dtype=float)
    bars = boxes(np.zeros(len(names)), y - 0.4, np.nan_to_num(values), y + 0.4)
    return Scene(
        layers=[Shapes(bars, style.colours[: len(names)])],
        bounds=(0, 0.4 - len(names), top, 0.6),
        x_label=x_label,
        y_label="",
        y_ticks=list(zip(y.tolist(), names, strict=True)),
    )
