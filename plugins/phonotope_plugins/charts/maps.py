"""Charts of prototypes that lie on a lattice."""

import numpy as np

from phonotope.plugin import (
    INK,
    NONE,
    Cells,
    ChartInput,
    Colours,
    Floats,
    Layer,
    Neighbourhood,
    Picture,
    Scale,
    Scene,
    Texts,
    metrics,
    palette,
    scatter,
    stages,
)
from phonotope_plugins.charts import relief
from phonotope_plugins.charts.page import MapPage
from phonotope_plugins.charts.pies import pies
from phonotope_plugins.charts.umatrix import cell_heights, unit_heights

_MAX_PLANES = 12
_MAX_NAMES_IN_CELL = 8
_MAX_BORDERED = 1000
"""Among more units than this, lines would hide the colours."""
_U_MATRIX_RAMP = "YlGnBu"
_EMPTY = "#8080801c"


def _coloured(page: MapPage, colours: Colours, caption: str, scale: Scale | None = None) -> Scene:
    scene = page.scene([page.cells(colours), *page.labels(colours)], caption)
    scene.scale = scale
    return scene


def u_matrix(chart: ChartInput) -> Scene:
    """Ultsch's unified distance matrix, with a value for each unit and one between neighbours."""
    page = MapPage(chart)
    layout = page.layout
    on_page, centres = layout.u_matrix_cells
    heights = cell_heights(chart.prototypes, layout.lattice)[on_page]
    if len(layout.lattice.shape) == 2:
        styles = ["smooth", "cells"]
    else:
        styles = ["cells"]
    help = "A smooth landscape, or the exact value in each cell"
    if styles[chart.choose("Style", styles, help=help, advanced=True)] == "smooth":
        layers, scale = _landscape(page, centres, heights)
    else:
        limits = float(heights.min()), float(np.quantile(heights, 0.995))
        colours, scale = palette.shaded(heights, "Distance", _U_MATRIX_RAMP, limits)
        units = colours[: layout.lattice.size]
        # Whole cells lie under the small ones, so that labels at the edge stay on their colour.
        small_cells = Cells(centres, layout.corners / 2, colours)
        layers = [page.cells(units), small_cells, *page.labels(units)]
    scene = page.scene(layers, "Pale valleys hold similar prototypes. Dark ridges separate them.")
    scene.scale = scale
    return scene


def _landscape(page: MapPage, centres: Floats, heights: Floats) -> tuple[list[Layer], Scale]:
    """The U-matrix as an image, from its heights at (n, 2) centres, with its colour bar."""
    left, bottom, right, top = page.bounds
    image = relief.smoothed(centres, heights, page.bounds)
    limits = float(image.min()), float(image.max())
    pixels, scale = palette.shaded(image, "Distance", _U_MATRIX_RAMP, limits)
    fractions = (page.centres - (left, bottom)) / (right - left, top - bottom)
    columns, rows = (fractions * image.shape[::-1]).astype(int).T
    labels = page.labels(pixels[rows, columns], by_region=True)
    return [Picture(pixels, page.bounds, smooth=True), *labels], scale


def hits(chart: ChartInput) -> Scene:
    page = MapPage.split(chart)
    counts = page.hits
    title = f"{chart.run.noun.capitalize()}s"
    if page.filters:  # Groups differ in size, so only their fractions can be compared.
        counts = 100 * counts / counts.sum(axis=1, keepdims=True).clip(1)
        title = f"% of the group's {chart.run.noun}s"
    limits = 0, float(np.quantile(counts, 0.99)) or float(counts.max()) or 1
    colours, scale = palette.shaded(counts.ravel(), title, "YlOrBr", limits)
    return _coloured(page, colours, f"How many of {chart.counted} each unit wins.", scale)


def _colour_column(chart: ChartInput) -> str:
    options = [option for option in scatter.colour_options(chart.run) if option != NONE]
    if len(options) == 1:
        return options[0]
    return options[chart.choose("Colour", options, help="The column whose values are shown")]


def classes(chart: ChartInput) -> Scene:
    """The model's label for each unit, or the commonest value of any column."""
    name = _colour_column(chart)
    page = MapPage.split(chart) if chart.has("data") else MapPage(chart)
    style, size = chart.class_style, page.layout.lattice.size
    use_model_labels = chart.model_labels is not None and not (page.filters or chart.filters)
    if name == scatter.CLASS and (use_model_labels or not page.groups):
        labels = chart.labels
        caption = "The class that the model gives each unit."
    else:
        column = None if name == scatter.CLASS else chart.run.column(name)
        style = style if column is None else palette.class_style(column.names)
        labels_by_group = []
        for group in page.groups:
            codes = group.truth if column is None else column.codes[group.rows]
            known = codes.max(initial=-1) >= 0
            labels_by_group.append(
                metrics.majority(group.units, codes, size) if known else np.full(size, -1)
            )
        labels = np.where(page.hits.ravel() > 0, np.concatenate(labels_by_group), -1)
        caption = f"The commonest {name} in each unit, among {chart.counted}."
    colours = style.colours[labels]
    colours[labels < 0] = palette.rgba([_EMPTY])
    texts = [style.texts[label] for label in labels.tolist()]
    layers: list[Layer] = [page.cells(colours)]
    # Phones of one manner share a colour, so only a line can show where each of them ends.
    if size <= _MAX_BORDERED and len(np.unique(colours, axis=0)) < len(np.unique(labels)):
        layers.append(page.borders(labels))
    scene = page.scene([*layers, *page.labels(colours, texts)], caption)
    scene.legend = list(style.legend)
    return scene


def class_fractions(chart: ChartInput) -> Scene:
    """A pie in each cell."""
    name, page = _colour_column(chart), MapPage.split(chart)
    model, data = chart.run.context.model, chart.run.data
    if name == scatter.CLASS and model and model.unit_names and data and data.label_name:
        # The user's names need not cover the labels, and fractions of a part would mislead.
        name = data.label_name if data.label_name in data.columns else name
    column = None if name == scatter.CLASS else chart.run.column(name)
    if column is None:
        style = chart.class_style
    else:
        style = palette.class_style(column.names)
    size = page.layout.lattice.size
    cells = np.concatenate([at * size + group.units for at, group in enumerate(page.groups)])
    codes = np.concatenate(
        [g.truth if column is None else column.codes[g.rows] for g in page.groups]
    )
    layers: list[Layer] = [page.cells(palette.same(_EMPTY, len(page.centres)))]
    if (known := codes >= 0).any():
        # Classes of one colour make one slice.
        colours, slice_of = np.unique(style.colours[:-1], axis=0, return_inverse=True)
        cell, colour, counts = metrics.joint_counts(cells[known], slice_of[codes[known]])
        layers.append(pies(page.centres, cell, counts, colours[colour]))
    scene = page.scene(layers, f"The {name} of {chart.counted}; a larger pie has more of them.")
    scene.legend = list(style.legend)
    return scene


def component_planes(chart: ChartInput) -> Scene:
    values: Floats = stages.undo(chart.run.context.preprocessing, chart.prototypes)
    names = chart.run.feature_names or [f"x{at + 1}" for at in range(values.shape[1])]
    shown = min(_MAX_PLANES, len(names))
    together = "all" if shown == len(names) else f"first {shown}"
    column = chart.choose("Feature", [together, *names], help="The feature that is shown")
    if column:
        colours, scale = palette.shaded(values[:, column - 1], names[column - 1])
        caption = f"The value of {names[column - 1]} in each prototype."
        return _coloured(MapPage(chart), colours, caption, scale)
    page = MapPage(chart, names[:shown])
    colours = np.vstack([palette.shaded(column, "")[0] for column in values.T[:shown]])
    caption = "Each feature across the map, from its lowest (dark) to its highest (yellow)."
    return page.scene([page.cells(colours)], caption)


def clusters(chart: ChartInput) -> Scene:
    groups = chart.arrays["unit_clusters"]
    experts = ""
    if "parameters" in chart.arrays:
        experts = "; each has its own expert"
    caption = f"{len(np.unique(groups))} clusters of units, by k-means{experts}."
    return _coloured(MapPage(chart), palette.faded(palette.series(groups), 0.7), caption)


def neighbourhood(chart: ChartInput) -> Scene:
    """The winner of one sample, and how strongly each unit was pulled."""
    reach = chart.snapshot.part(Neighbourhood)
    assert reach is not None and reach.pulls is not None
    colours, scale = palette.shaded(reach.pulls, "Neighbourhood weight h", palette.MARK, (0, 1))
    caption = (
        f"Unit {reach.winner} won the sample. Each unit moved towards the sample by the rate "
        f"({reach.rate:.3g}) times its weight, which falls off over a radius of {reach.radius:.3g}."
    )
    page = MapPage(chart)
    texts = [f"{pull:.2f}".lstrip("0") if pull >= 0.005 else "" for pull in reach.pulls.tolist()]
    weights = Texts(page.centres, texts, room=0.8, backgrounds=colours)
    scene = page.scene([page.cells(colours), weights], caption)
    scene.scale = scale
    scene.legend = [("winner", INK)]
    return scene


def has_names(chart: ChartInput) -> bool:
    """Whether most rows have a name of their own, as in a list of words."""
    data = chart.run.data
    return data is not None and data.names is not None and len(data.names.names) > len(data) / 2


def row_names(chart: ChartInput) -> Scene:
    """Each row's name in its unit's cell, in the colour of its own class."""
    page = MapPage(chart)
    winners = chart.winners
    data = chart.run.data
    assert winners is not None and data is not None and data.names is not None
    distances = np.zeros(len(winners.rows)) if winners.distances is None else winners.distances
    winners = winners.take(np.lexsort((distances, winners.units)))
    rank = np.arange(len(winners.units)) - np.searchsorted(winners.units, winners.units)
    order = np.argsort(rank, kind="stable")[: np.count_nonzero(rank < _MAX_NAMES_IN_CELL)]
    winners = winners.take(order)
    rank = rank[order]
    # The nearest name stands in the middle, and the others in turn above and below it.
    lines = chart.hits.clip(1, _MAX_NAMES_IN_CELL)[winners.units] // 2 * 2 + 1
    heights = (rank + 1) // 2 * np.where(rank % 2, 1, -1)
    # Names are wider than cells, so every other cell has its own a little higher.
    heights = 0.87 * heights / lines + np.where(winners.units % 2, 0.2, -0.2)
    points = page.centres[winners.units] + np.outer(heights, (0, 1))
    borders = unit_heights(chart.prototypes, page.layout.lattice)
    shades = 0.02 + 0.2 * (borders - borders.min()) / (np.ptp(borders) or 1)
    style = chart.class_style
    colours = None
    if chart.run.classes:
        colours = style.colours[winners.truth]
    names = data.names.take(winners.rows).texts().tolist()
    layers: list[Layer] = [
        page.cells(palette.faded(palette.same("#808080", len(shades)), shades)),
        Texts(points, names, colours, size=0.85),
    ]
    scene = page.scene(
        layers, "Each name stands in its unit's cell. Those that lack room are left out."
    )
    scene.legend = list(style.legend)
    return scene
