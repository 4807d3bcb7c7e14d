"""The curse of dimensionality: three ways in which a space of many dimensions is empty."""

from math import lgamma

import numpy as np

from phonotope.plugin import (
    FAINT,
    ChartInput,
    Dots,
    Floats,
    Lines,
    Scene,
    Shapes,
    Texts,
    add_rule,
    boxes,
    counted,
    line_plot,
    palette,
)

_POINTS = 4000
_EDGES = np.linspace(0, 2.5, 101)
_MAX_BALL_DIMENSIONS = 20


def _dimensions(chart: ChartInput, maximum: int = 200) -> int:
    return chart.slide("Dimensions", range(1, maximum + 1), 2, help="The number of dimensions")


def distances(chart: ChartInput) -> Scene:
    """In many dimensions, all points lie about equally far away."""
    d = _dimensions(chart)
    rng = np.random.default_rng(0)
    lengths = np.linalg.norm(rng.random((_POINTS, d)) - rng.random(d), axis=1)
    percentages = 100 * np.histogram(lengths / lengths.mean(), _EDGES)[0] / _POINTS
    bars = boxes(_EDGES[:-1], 0, _EDGES[1:], percentages)
    return Scene(
        layers=[Shapes(bars, palette.same(palette.SERIES[0], len(percentages)))],
        bounds=(0, 0, _EDGES[-1], max(5, 1.05 * percentages.max())),
        x_label="distance from one point, over the mean distance",
        y_label="% of the points",
        caption=(
            f"{_POINTS:,} random points in a cube of {counted(d, 'dimension')}. The nearest is "
            f"{lengths.min() / lengths.max():.0%} as far as the farthest, and "
            f"{1 - 0.9**d:.1%} of the cube lies within 5% of a wall."
        ),
    )


def edge_length(chart: ChartInput) -> Scene:
    """A cube that holds a fraction q of the unit cube in d dimensions has the edge q^(1/d)."""
    d = _dimensions(chart)
    fractions = np.linspace(0, 1, 400) ** 4
    scene = Scene(bounds=(-3, 0, 103, 1.05), x_label="% of the data in the neighbourhood")
    scene.y_label = "edge of the neighbourhood, as a fraction of each axis"
    for count in dict.fromkeys([d, 1, 3, 10]):
        points = np.column_stack([100 * fractions, fractions ** (1 / count)])
        if count == d:
            scene.layers.append(Lines(points[None], palette.SERIES[0], 3.5))
        else:
            scene.layers.append(Lines(points[None], FAINT, 1.2))
        name_at = np.array([[70, 0.7 ** (1 / count)]])
        name = counted(count, "dimension")
        lift = 0.8 if count > 10 else -1
        scene.layers.append(Texts(name_at, [name], size=1.1, lift=lift, movable=True))
    add_rule(scene, 10, FAINT)
    edge = 0.1 ** (1 / d)
    scene.layers.append(Dots(np.array([[10, edge]]), palette.MARK, 11))
    note = f"10% of the data spans {edge:.0%} of each axis"
    red = palette.rgba([palette.MARK])
    scene.layers.append(Texts(np.array([[37, edge]]), [note], red, size=1.1, movable=True))
    scene.caption = (
        f"In {counted(d, 'dimension')}, a cube that holds 10% of uniform data spans "
        f"{0.1 ** (1 / d):.0%} of each axis, and one that holds 1% spans {0.01 ** (1 / d):.0%}."
    )
    return scene


def ball_fractions(dimensions: Floats) -> Floats:
    """The volume of a ball over that of the cube around it: π^(d/2) / (2^d Γ(d/2 + 1))."""
    logs = dimensions * np.log(np.pi**0.5 / 2) - [lgamma(d / 2 + 1) for d in dimensions]
    return np.asarray(np.exp(logs))


def sphere_and_cube(chart: ChartInput) -> Scene:
    d = _dimensions(chart, _MAX_BALL_DIMENSIONS)
    every = np.arange(1.0, _MAX_BALL_DIMENSIONS + 1)
    percentages = 100 * ball_fractions(every)
    scene = line_plot({"": (every, percentages)}, "dimensions", "% of the cube inside the sphere")
    scene.layers.append(Dots(np.array([[d, percentages[d - 1]]]), palette.MARK, 11))
    scene.caption = (
        f"In {counted(d, 'dimension')}, the sphere fills {percentages[d - 1]:.3g}% of the cube "
        f"around it. The rest lies in the corners, which are {d**0.5:.2g} radii from the centre."
    )
    return scene
