"""The regions of labelled prototypes, and what one training sample did to LVQ or to a map."""

import math

import numpy as np

from phonotope.plugin import (
    FAINT,
    INK,
    PAPER,
    Bounds,
    ChartInput,
    Colours,
    Dots,
    Floats,
    Lines,
    Neighbourhood,
    Picture,
    SampleUpdate,
    Scene,
    Texts,
    Window,
    geometry,
    palette,
    stages,
)
from phonotope_plugins.charts.plane import Plane

_WINDOW = "#59677a"  # Like ink and the mark, it is no class's colour.
_MAX_ARROWS = 150
_REGION_GRID, _WINDOW_GRID = 320, 640
"""Pixels along each side. The window needs more, since no line hides its edge."""
_SHADED_EXTENT = 2.0
"""Shading reaches this many times as far as the scene, which a wide window shows more of."""


def add_class_regions(scene: Scene, chart: ChartInput, plane: Plane) -> None:
    """Shade each point of a plane that `is_whole_space` in the colour of its winner's class."""
    stage = chart.snapshot.stage()
    assert stage is not None
    bounds = geometry.widened(scene.bounds, _SHADED_EXTENT)
    winners = stage.assign(plane.grid(bounds, _REGION_GRID)).units
    colours = palette.faded(chart.class_style.colours[chart.labels], 0.17)
    scene.layers.insert(0, _shading(colours[winners], bounds))


def add_update(scene: Scene, chart: ChartInput, plane: Plane) -> None:
    """Draw the sample, and an arrow to scale for each prototype that it moved."""
    update = chart.snapshot.part(SampleUpdate)
    assert update is not None
    window = chart.snapshot.part(Window)
    if window is not None and plane.is_whole_space:
        _add_window(scene, chart, plane, update, window)
    _add_sample(scene, chart, plane, update)
    neighbourhood = chart.snapshot.part(Neighbourhood)
    if neighbourhood is not None and neighbourhood.winner is not None:
        _add_pulls(scene, chart, plane, update, neighbourhood.winner)
        return
    _add_moves(scene, chart, plane, update)
    # Here the caption explains the step, in place of describing the points.
    explanation = [str(chart.arrays.get(name, "")) for name in ("explanation", "formula")]
    scene.caption = "\n".join(filter(None, explanation)) or "Nothing moved."


def _shading(colours: Colours, bounds: Bounds) -> Picture:
    side = math.isqrt(len(colours))
    return Picture(colours.reshape(side, side, 4), bounds, smooth=True)


def _arrows(scene: Scene, plane: Plane, starts: Floats, ends: Floats) -> Floats:
    """Between (n, 2) projected points, in the units of the axes."""
    head = 0.025 * (scene.bounds[2] - scene.bounds[0]) / plane.scale[0]
    return plane.in_axis_units(geometry.arrows(starts, ends, head))


def _add_window(
    scene: Scene, chart: ChartInput, plane: Plane, update: SampleUpdate, window: Window
) -> None:
    """Shade the places where a sample of this one's class would have shifted a border."""
    prototypes = chart.prototypes.copy()
    prototypes[update.moved] = update.moved_from  # The rule was applied before they moved.
    bounds = geometry.widened(scene.bounds, _SHADED_EXTENT)
    grid = plane.grid(bounds, _WINDOW_GRID)
    search = stages.codebook(prototypes).assign(grid, runner_up=True)
    pairs = np.array([search.units, search.runner_up])
    near, far = np.linalg.norm(grid - prototypes[pairs], axis=2)
    first_right, second_right = chart.labels[pairs] == update.sample_label
    inside = (near > np.ravel(window.window)[0] * far) & (first_right != second_right)
    if window.wrong_side_only:
        inside &= second_right
    colours = palette.faded(palette.same(_WINDOW, len(grid)), 0.33 * inside)
    scene.layers.insert(1, _shading(colours, bounds))
    scene.legend.append(("window", _WINDOW + "54"))


def _add_pulls(
    scene: Scene, chart: ChartInput, plane: Plane, update: SampleUpdate, winner: int
) -> None:
    starts = plane.project(update.moved_from)
    ends = plane.project(chart.prototypes[update.moved])
    longest = np.argsort(-np.linalg.norm(ends - starts, axis=1))[:_MAX_ARROWS]
    point = plane(chart.prototypes[[winner]])
    scene.layers += [
        Lines(_arrows(scene, plane, starts[longest], ends[longest]), palette.MARK, 2),
        Dots(point, INK, 22, hollow=True),
        Texts(point, ["winner"], lift=-1.7, movable=True),
    ]
    scene.legend.append(("pull, to scale", palette.MARK))


def _add_moves(scene: Scene, chart: ChartInput, plane: Plane, update: SampleUpdate) -> None:
    """A ghost where each moved prototype was, and an arrow from there to where it is."""
    sample = plane.project(update.sample)
    starts = plane.project(update.moved_from)
    ends = plane.project(chart.prototypes[update.moved])
    ghosts = plane.in_axis_units(starts)
    colours = chart.class_style.colours[chart.labels]
    guides = np.stack([starts, np.broadcast_to(sample, starts.shape)], axis=1)
    scene.layers.insert(1, Lines(plane.in_axis_units(guides), FAINT, 1, dashed=True))
    scene.layers.append(Dots(ghosts, colours[update.moved], 15, hollow=True))
    for sign, name, colour in ((1, "attracted", INK), (-1, "repelled", palette.MARK)):
        chosen = update.signs == sign
        scene.layers.append(Lines(_arrows(scene, plane, starts[chosen], ends[chosen]), colour, 2.6))
        ink = None if colour == INK else palette.rgba([colour])
        for ghost, end in zip(ghosts[chosen], plane.in_axis_units(ends[chosen]), strict=True):
            # The word goes on the side away from the sample, so that it covers no arrow.
            lower, upper = sorted([ghost, end], key=lambda point: point[1])
            if plane.in_axis_units(sample)[1] > ghost[1]:
                anchor, lift = lower, -1.2
            else:
                anchor, lift = upper, 1.2
            scene.layers.append(Texts(anchor[None], [name], ink, size=1.2, lift=lift, movable=True))


def _add_sample(scene: Scene, chart: ChartInput, plane: Plane, update: SampleUpdate) -> None:
    """A dot in a ring, which no row and no prototype looks like."""
    point = plane(update.sample[None])
    starts = plane(update.moved_from)
    label = -1 if update.sample_label is None else update.sample_label
    # Its name goes on the side away from the prototype, whose arrow and labels need the room.
    nearest = np.argsort(np.linalg.norm(starts - point, axis=1))[:1]
    below = (starts[nearest, 1] > point[0, 1]).any()
    scene.layers += [
        Dots(point, INK, 20),
        Dots(point, PAPER, 15),
        Dots(point, chart.class_style.colours[[label]], 11),
        Texts(point, ["sample"], size=1.2, lift=-1.3 if below else 1.3, movable=True),
    ]
