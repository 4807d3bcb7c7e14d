"""Prototypes and their cells over the data, in a plane."""

from dataclasses import replace

import numpy as np

from phonotope.plugin import (
    FAINT,
    INK,
    NONE,
    ChartInput,
    Colours,
    Dots,
    Floats,
    Lines,
    Mixture,
    Picture,
    SampleUpdate,
    Scene,
    Targets,
    Texts,
    around,
    completed,
    counted,
    geometry,
    palette,
    scatter,
    stages,
)
from phonotope_plugins.charts.plane import Plane, chosen_plane, density, extent
from phonotope_plugins.charts.updates import add_class_regions, add_update

_WINNER = "winner"
_CLASS_BORDERS = "class borders"
_MAX_CELLS = 4096
_MAX_BOLD_CELLS = 150
_MAX_SHADED = 64
_MAX_LABELLED = 40
_MAX_RINGED = 2048
_GRID = 160
_BAYES = "#8a4dff"  # No class has this colour.


def has_points(chart: ChartInput) -> bool:
    """Whether there are prototypes or rows to draw."""
    return chart.has("prototypes") or chart.has("data")


def cells(chart: ChartInput) -> Scene:
    """The rows in a plane, with the prototypes and the borders of their cells."""
    run = chart.run
    plane = chosen_plane(chart)
    if run.data is None:
        scene = plane.scene(around(plane(chart.prototypes), 0.1))
        scene.caption = f"The model's {counted(len(chart.prototypes), 'prototype')}. {run.problem}"
        colouring = scatter.CLASS if run.classes else _WINNER
    else:
        scene, colouring = rows_in_plane(chart, plane)
    if chart.has("prototypes"):
        _add_borders(scene, chart, plane)
    if run.data is not None and run.data.gaussians and plane.is_whole_space:
        border = run.remembered(("bayes", plane.names), lambda: _bayes(chart, plane, scene))
        scene.layers.append(Lines(border, _BAYES, 2))
        scene.legend.append(("Bayes border", _BAYES))
    if chart.has("prototypes"):
        add_prototypes(scene, chart, plane(chart.prototypes), by_class=colouring != _WINNER)
        if run.data is not None and len(chart.prototypes) > _MAX_LABELLED:
            dots = "Strong"
            if len(chart.prototypes) <= _MAX_RINGED:
                dots = "Ringed"
            scene.caption += f" {dots} dots are the {counted(len(chart.prototypes), 'prototype')}."
        assert scene.targets is not None
        moves = np.linalg.pinv(plane.axes).T / plane.scale[:, None]
        scene.targets = replace(scene.targets, moves=moves, voronoi=True)
    if chart.snapshot.part(SampleUpdate) is not None:
        add_update(scene, chart, plane)
    return scene


def rows_in_plane(chart: ChartInput, plane: Plane) -> tuple[Scene, str]:
    """A scatter plot of the rows, and the option by which the user has coloured them."""
    run, data = chart.run, chart.run.data
    assert data is not None
    bounds = run.remembered(("extent", plane.names), lambda: extent(plane(run.sample_rows)))
    scene = plane.scene(bounds)
    options = scatter.colour_options(run)
    if chart.has("prototypes"):
        options.insert(int(chart.has("prototype_labels") and bool(run.classes)), _WINNER)
    colouring = options[chart.choose("Colour", options, help="What the points' colours show")]
    subset, drawn = chart.subset, scatter.drawn_indices(chart)
    rows = subset.sample[drawn]
    values = subset.sample_rows[drawn]
    scene.caption = scatter.rows_text(run, len(rows), len(subset.rows))
    sampled = len(rows) < len(subset.rows)
    if sampled:
        key = "density", plane.names, chart.filters
        scene.layers.append(run.remembered(key, lambda: density(run, subset.rows, plane, bounds)))
    if colouring == _WINNER:
        colours = _winner_colours(scene, chart, plane, values)
    else:
        colours = scatter.row_colours(scene, run, colouring, rows)
        scene.caption += "" if colouring == NONE else f", coloured by {colouring}"
    scene.caption += "; in grey, the density of all." if sampled else "."
    if chart.snapshot.part(SampleUpdate) is not None:
        colours = palette.faded(colours, 0.35)  # So that the one sample stands out.
    elif chart.has("prototypes") and len(chart.prototypes) > _MAX_BOLD_CELLS:
        colours = palette.faded(colours, 0.45)  # So many prototypes are as small as the rows.
    if colouring == NONE and sampled:
        rows = rows[:0]
        values = values[:0]
        colours = colours[:0]
    scatter.add_points(
        scene, chart, rows, plane(values), colours, lambda some: plane(run.scaled(data.X[some]))
    )
    return scene, colouring


def unit_colours(chart: ChartInput) -> Colours:
    """A colour for each prototype. On a map, neighbouring units have similar ones."""
    lattice = chart.snapshot.lattice
    if lattice is None or lattice.size <= len(palette.SERIES):
        return palette.series(np.arange(len(chart.prototypes)))
    fractions = lattice.positions / np.ptp(lattice.positions, axis=0).clip(1)
    if len(lattice.shape) == 1:
        return palette.shaded(fractions[:, 0], "", palette.DOT_RAMP)[0]
    y, x = fractions[:, -2:].T
    weights = np.column_stack([(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y])
    return palette.mixed(palette.series(np.array([0, 3, 2, 1])), weights)


def _winner_colours(scene: Scene, chart: ChartInput, plane: Plane, rows: Floats) -> Colours:
    """By the last assignment, so that a step which only moves prototypes changes no colour."""
    snapshot = chart.snapshot
    if chart.view_state.final:
        stage = snapshot.stage()
    else:
        stage = snapshot.assigning_stage()
    if stage is None:
        scene.caption += ", not yet assigned"
        return palette.same(palette.GREY, len(rows))
    scene.caption += ", each in its prototype's colour"
    colours = unit_colours(chart)
    assignment = stage.assign(rows if stage.is_euclidean else completed(rows), memberships=True)
    assert assignment.units is not None
    soft = assignment.memberships is not None
    if plane.is_whole_space and len(colours) <= _MAX_SHADED and (soft or not stage.is_euclidean):
        bounds = geometry.widened(scene.bounds, 2)
        field = stage.assign(plane.grid(bounds, _GRID), memberships=True)
        strength: Floats | float = 0.2
        if field.memberships is not None:
            count = field.memberships.shape[1]
            strength = (
                0.25 * (field.memberships.max(axis=1) * count - 1).clip(0) / max(1, count - 1)
            )
        pixels = palette.faded(colours[field.units], strength)
        scene.layers.append(Picture(pixels.reshape(_GRID, _GRID, 4), bounds, smooth=True))
    if assignment.memberships is None:
        return np.asarray(colours[assignment.units])
    scene.caption += ", mixed by membership"
    # In eighths, since the screen keeps an image for each colour.
    weights = np.round(8 * assignment.memberships) + 1e-6 * assignment.memberships
    weights /= weights.sum(axis=1, keepdims=True)
    return palette.mixed(colours, weights)


def _add_borders(scene: Scene, chart: ChartInput, plane: Plane) -> None:
    centres = plane.project(chart.prototypes)
    lattice = chart.snapshot.lattice
    mixture = chart.snapshot.part(Mixture)
    if mixture is not None:
        outlines = geometry.ellipses(centres, mixture.covariances, plane.axes)
        scene.layers.append(Lines(plane.in_axis_units(outlines), INK, 1.5))
        scene.caption += " Ellipses lie at two standard deviations."
        return
    stage = chart.snapshot.stage()
    true_borders = plane.is_whole_space and stage is not None and stage.is_euclidean
    options = ["cells", NONE] if true_borders else [NONE, "cells"]
    if len(centres) > _MAX_CELLS:
        options.remove("cells")
    if lattice is not None:
        options.insert(0, "map")
    elif true_borders and chart.has("prototype_labels") and "cells" in options:
        options.insert(0, _CLASS_BORDERS)
    help = "Borders between the cells, or links between the map's neighbours"
    chosen = options[chart.choose("Lines", options, help=help, advanced=True)]
    if chosen == "map" and lattice is not None:
        if len(centres) <= _MAX_BOLD_CELLS and not chart.has("sample"):
            colour = INK
        else:
            colour = FAINT
        scene.layers.append(Lines(plane.in_axis_units(centres)[lattice.edges], colour))
    elif chosen == _CLASS_BORDERS:
        lines, pairs = geometry.voronoi(centres)
        between = plane.in_axis_units(lines[chart.labels[pairs[:, 0]] != chart.labels[pairs[:, 1]]])
        scene.layers.append(
            Lines(geometry.clipped(between, geometry.widened(scene.bounds, 6)), FAINT, 1.2)
        )
        add_class_regions(scene, chart, plane)
    elif chosen == "cells":
        lines, pairs = geometry.voronoi(centres)
        lines = plane.in_axis_units(lines)
        labels = chart.arrays.get("prototype_labels")
        bounds = geometry.widened(scene.bounds, 6)
        bold = true_borders and labels is None and len(centres) <= _MAX_BOLD_CELLS
        scene.layers.append(Lines(geometry.clipped(lines, bounds), INK if bold else FAINT))
        if not true_borders:
            scene.caption += " The lines are borders in this plane alone, not the model's."
        elif labels is not None:
            between = lines[labels[pairs[:, 0]] != labels[pairs[:, 1]]]
            scene.layers.append(Lines(geometry.clipped(between, bounds), INK, 2))
            scene.legend.append(("class border", INK))


def add_prototypes(scene: Scene, chart: ChartInput, points: Floats, *, by_class: bool) -> None:
    """Draw the prototypes at (units, 2) points, with their labels, and make them selectable."""
    style = chart.class_style
    count = len(points)
    if by_class and chart.run.classes:
        colours = style.colours[chart.labels]
    else:
        colours = unit_colours(chart)
    size = float(np.clip(90 / count**0.5, 4.5, 14))
    scene.layers.append(Dots(points, colours, size, ringed=count <= _MAX_RINGED))
    scene.layers.append(Dots(points[chart.selected], palette.MARK, size + 9, hollow=True))
    if chart.run.classes:
        options = [NONE, "numbers", "classes"]
    else:
        options = [NONE, "numbers"]
    # Where colours stand for broad classes or for units, only a label tells the class.
    needed = count <= _MAX_LABELLED and (not by_class or bool(style.broad_classes))
    default = 2 if needed and chart.model_labels is not None else 0
    help = "What is written above each prototype"
    chosen = options[chart.choose("Labels", options, default, help=help, advanced=True)]
    if chosen != NONE:
        texts = None
        if chosen == "classes":
            texts = [style.texts[at] for at in chart.labels]
        lift = 0.6 + size / 24
        scene.layers.append(
            Texts(points, texts or [*map(str, range(count))], lift=lift, movable=True)
        )
    scene.targets = Targets("units", points, tips=chart.tips())


def _bayes(chart: ChartInput, plane: Plane, scene: Scene) -> Floats:
    assert chart.run.data is not None and chart.run.data.gaussians is not None
    grid = plane.grid(geometry.widened(scene.bounds, 1.5), _GRID)
    rows = stages.undo(chart.run.context.preprocessing, grid)
    return geometry.bayes_border(chart.run.data.gaussians, rows, plane(grid))
