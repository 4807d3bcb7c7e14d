"""What one training sample did to the prototypes of LVQ or of a map."""

import numpy as np

from phonotope.plugin import (
    INK,
    PAPER,
    ChartInput,
    Dots,
    Lines,
    Neighbourhood,
    SampleUpdate,
    Scene,
    Texts,
    Window,
    geometry,
    palette,
)
from phonotope_plugins.charts.plane import Plane

_WINDOW = "#7f8c9a"  # Like ink and the mark, it is no class's colour.
_MAX_ARROWS = 150


def add_update(scene: Scene, chart: ChartInput, plane: Plane) -> None:
    """Draw the sample, and an arrow from each prototype that it moved."""
    update, neighbourhood = chart.snapshot.part(SampleUpdate), chart.snapshot.part(Neighbourhood)
    assert update is not None
    sample, starts = plane.project(update.sample), plane.project(update.moved_from)
    head = 0.025 * (scene.bounds[2] - scene.bounds[0]) / plane.scale[0]
    if (window := chart.snapshot.part(Window)) is not None and plane.is_whole_space:
        pair = chart.prototypes[window.pair]
        for unit, old_position in zip(update.moved, update.moved_from, strict=True):
            pair[window.pair == unit] = old_position  # The rule was applied before they moved.
        first, second = plane.project(pair)
        edges = geometry.window_edges(first, second, float(np.ravel(window.window)[0]))
        scene.layers.append(Lines(plane.in_axis_units(edges), _WINDOW, 1.8, dashed=True))
        scene.legend.append(("edges of the window", _WINDOW))
    if neighbourhood is not None and neighbourhood.winner is not None:
        ends = plane.project(chart.prototypes[update.moved])
        longest = np.argsort(-np.linalg.norm(ends - starts, axis=1))[:_MAX_ARROWS]
        arrows = plane.in_axis_units(geometry.arrows(starts[longest], ends[longest], head))
        winner = plane(chart.prototypes[[neighbourhood.winner]])
        scene.layers += [Lines(arrows, palette.MARK, 2), Dots(winner, INK, 22, hollow=True)]
        scene.layers.append(Texts(winner, ["winner"], lift=-1.7, movable=True))
        scene.legend.append(("pull, to scale", palette.MARK))
    else:
        for sign, name, colour in ((1, "attract →", INK), (-1, "repel →", palette.MARK)):
            origins = starts[update.signs == sign]
            arrows = geometry.arrows(origins, origins + sign * 0.8 * (sample - origins), head)
            lines = plane.in_axis_units(arrows)
            scene.layers += [Lines(lines, PAPER, 5.5), Lines(lines, colour, 3)]
            scene.legend.append((name, colour))
        # Here the caption explains the step, in place of describing the points.
        explanation = [str(chart.arrays.get(name, "")) for name in ("explanation", "formula")]
        note = "Arrows show directions; the moves are shorter." if len(starts) else ""
        scene.caption = "\n".join(filter(None, [*explanation, note])) or "Nothing moved."
    point = plane.in_axis_units(sample[None])
    label = -1 if update.sample_label is None else update.sample_label
    # Its name goes on the side away from the prototype, whose arrow and labels need the room.
    nearest = np.argsort(np.linalg.norm(starts - sample, axis=1))[:1]
    below = (plane.in_axis_units(starts[nearest])[:, 1] > point[0, 1]).any()
    scene.layers += [
        Dots(point, INK, 18),
        Dots(point, PAPER, 13),
        Dots(point, chart.class_style.colours[[label]], 9),
        Texts(point, ["sample"], lift=-1.5 if below else 1.5, movable=True),
    ]
