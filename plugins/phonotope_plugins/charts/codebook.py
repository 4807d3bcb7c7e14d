"""Prototypes and their cells over the data, in a plane."""

import numpy as np

from phonotope.algorithms.starts import completed
from phonotope.arrays import Floats, Ints, spread_rows
from phonotope.charts import geometry, palette
from phonotope.charts.chart_input import ChartInput
from phonotope.charts.scene import (
    FAINT,
    INK,
    Dots,
    Lines,
    Picture,
    Scene,
    Targets,
    Texts,
    around,
)
from phonotope.model import stages
from phonotope_plugins.charts.plane import Plane, chosen_plane, density, extent

_DOTS = 2500
_MAX_CELLS, _MAX_STRONG, _MAX_SHADED, _MAX_NAMED = 4096, 150, 64, 40
_GRID = 120
_ATTRACT, _REPEL = "#009e73", "#d55e00"


def cells(chart: ChartInput) -> Scene:
    run, plane = chart.run, chosen_plane(chart)
    scene = Scene(x_label=plane.names[0], y_label=plane.names[1])
    if run.data is None:
        scene.bounds, scene.caption = around(plane(chart.prototypes), 0.1), run.problem
    else:
        scene.bounds = run.remembered(("extent", plane.names), lambda: extent(run, plane))
        _add_rows(scene, chart, plane)
    if chart.snapshot.prototypes is not None:
        _add_borders(scene, chart, plane)
        _add_prototypes(scene, chart, plane)
    if run.data is not None and run.data.gaussians and plane.whole:
        border = run.remembered(("bayes", plane.names), lambda: _bayes(chart, plane, scene))
        scene.layers.append(Lines(border, palette.MARK, 1.5))
        scene.legend.append(("Bayes border", palette.MARK))
    if "moved" in chart.arrays:
        _add_step(scene, chart, plane)
    return scene


def _shares(chart: ChartInput, rows: Floats) -> Floats | None:
    """How rows are shared among the prototypes, where the snapshot tells."""
    arrays = chart.arrays
    if "fuzziness" in arrays:
        from phonotope_plugins.learners.fuzzy.shares import memberships

        return memberships(completed(rows), chart.prototypes, float(arrays["fuzziness"]))
    if "covariances" in arrays and "weights" in arrays:
        from phonotope_plugins.learners.gmm.em import Gaussians

        mixture = Gaussians(arrays["weights"], chart.prototypes, arrays["covariances"])
        return mixture.evaluate(completed(rows), responsibilities=True)[2]
    return None


def _add_rows(scene: Scene, chart: ChartInput, plane: Plane) -> None:
    run, trained = chart.run, chart.snapshot.prototypes is not None
    some = spread_rows(len(run.sample), _DOTS)
    rows, many = run.sample_rows[some], len(run.rows) > _DOTS
    if many:
        key = "density", plane.names
        scene.layers.append(run.remembered(key, lambda: density(run, plane, scene.bounds)))
    options = ["winner"] * trained + ["class"] * bool(run.classes) + ["none"]
    usual = trained and plane.whole and "prototype_labels" in chart.arrays
    meaning = options[chart.choose("Colour", options, int(usual))]
    colours = palette.same(palette.GREY, len(rows))
    if meaning == "class":
        colours = chart.class_style.colours[run.truth(run.sample[some])]
        scene.legend += chart.class_style.legend
    elif meaning == "winner":
        colours = _winner_colours(scene, chart, plane, some)
    if meaning != "none" or not many:
        scene.layers.append(Dots(plane(rows), colours, 3 if len(rows) > 600 else 6))
    what = f"A sample of {len(rows):,} of the {len(run.rows):,} rows" if many else "The rows"
    space = "" if plane.whole else f" in all {rows.shape[1]} dimensions"
    by = {"winner": f", coloured by their winner{space}", "class": ", coloured by class"}
    scene.caption = f"{what}{by.get(meaning, '')}{'; in grey, the density of all' * many}."


def _winner_colours(scene: Scene, chart: ChartInput, plane: Plane, some: Ints) -> Floats:
    run, winners, size = chart.run, chart.winners, len(chart.prototypes)
    assert winners is not None
    shares = _shares(chart, run.sample_rows[some])
    if shares is None:
        return palette.series(winners.units[np.searchsorted(winners.rows, run.sample[some])])
    if plane.whole and size <= _MAX_SHADED:
        field = np.asarray(_shares(chart, plane.grid(scene.bounds, _GRID)))
        strength = 0.28 * (field.max(axis=1) * size - 1).clip(0) / max(1, size - 1)
        pixels = palette.faded(palette.series(field.argmax(axis=1)), strength)
        scene.layers.append(Picture(pixels.reshape(_GRID, _GRID, 4), scene.bounds, smooth=True))
    sureness = np.round(4 * shares.max(axis=1)).clip(1) / 4
    return palette.faded(palette.series(shares.argmax(axis=1)), sureness)


def _add_borders(scene: Scene, chart: ChartInput, plane: Plane) -> None:
    flat, lattice = plane.flat(chart.prototypes), chart.snapshot.lattice
    if "covariances" in chart.arrays:
        outlines = geometry.ellipses(flat, chart.arrays["covariances"], plane.axes)
        scene.layers.append(Lines(plane.shown(outlines), INK, 1.5))
        scene.caption += " Ellipses lie at two standard deviations."
        return
    options = ["map"] * (lattice is not None) + ["cells"] * (len(flat) <= _MAX_CELLS) + ["none"]
    chosen = options[chart.choose("Lines", options)]
    if chosen == "map" and lattice is not None:
        scene.layers.append(Lines(plane.shown(flat)[lattice.edges], FAINT))
    elif chosen == "cells":
        lines, pairs = geometry.voronoi(flat)
        lines, labels = plane.shown(lines), chart.arrays.get("prototype_labels")
        strong = plane.whole and labels is None and len(flat) <= _MAX_STRONG
        scene.layers.append(Lines(geometry.clipped(lines, scene.bounds), INK if strong else FAINT))
        if not plane.whole:
            scene.caption += " The lines part the projected prototypes: they are not the model's."
        elif labels is not None:
            between = lines[labels[pairs[:, 0]] != labels[pairs[:, 1]]]
            scene.layers.append(Lines(geometry.clipped(between, scene.bounds), INK, 2.5))
            scene.legend.append(("class border", INK))


def _add_prototypes(scene: Scene, chart: ChartInput, plane: Plane) -> None:
    points, labels = plane(chart.prototypes), chart.arrays.get("prototype_labels")
    colours = palette.series(np.arange(len(points)))
    if labels is not None or chart.snapshot.lattice is not None:
        colours = chart.class_style.colours[chart.labels]
    size = float(np.clip(90 / len(points) ** 0.5, 4, 14))
    marked = points[chart.selected]
    scene.layers.append(Dots(marked, palette.same(palette.MARK, len(marked)), size + 10))
    scene.layers.append(Dots(points, colours, size, ringed=len(points) <= 600))
    if len(points) <= _MAX_NAMED and chart.run.classes and not plane.whole:
        above = points + (0, 0.03 * (scene.bounds[3] - scene.bounds[1]))
        scene.layers.append(Texts(above, [chart.class_style.texts[at] for at in chart.labels]))
    moves = np.linalg.pinv(plane.axes).T / plane.stretch[:, None]
    scene.targets = Targets("units", points, None, chart.tips(), moves)


def _add_step(scene: Scene, chart: ChartInput, plane: Plane) -> None:
    """What one sample did. The arrows show the directions; the true moves are shorter."""
    arrays = chart.arrays
    sample, starts = plane.flat(arrays["sample"]), plane.flat(arrays["moved_from"])
    if "window" in arrays and plane.whole:
        pair = plane.flat(chart.prototypes[arrays["pair"]])
        edges = geometry.window_edges(pair[0], pair[1], float(arrays["window"][0]))
        scene.layers.append(Lines(plane.shown(edges), palette.SERIES[0], 1.5, dashed=True))
        scene.legend.append(("the window lies between the circles", palette.SERIES[0]))
    for sign, name, colour in ((1, "attract", _ATTRACT), (-1, "repel", _REPEL)):
        own = starts[arrays["signs"] == sign]
        lines = geometry.arrows(own, own + sign * 0.8 * (sample - own))
        scene.layers.append(Lines(plane.shown(lines), colour, 3))
        scene.legend.append((name, colour))
    tint = chart.class_style.colours[[int(arrays["sample_label"])]]
    scene.layers.append(Dots(plane.shown(sample[None]), palette.rgba([palette.MARK]), 17))
    scene.layers.append(Dots(plane.shown(sample[None]), tint, 9))
    scene.caption += " The dot ringed in red is the sample; arrows are not to scale."


def _bayes(chart: ChartInput, plane: Plane, scene: Scene) -> Floats:
    assert chart.run.data is not None and chart.run.data.gaussians is not None
    grid = plane.grid(scene.bounds, _GRID)
    rows = stages.undo(chart.run.context.preprocessing, grid)
    return geometry.bayes_border(chart.run.data.gaussians, rows, plane(grid))


def has_points(chart: ChartInput) -> bool:
    return chart.snapshot.prototypes is not None or chart.run.data is not None
