"""Charts of principal components."""

from collections.abc import Sequence

import numpy as np

from phonotope.plugin import (
    INK,
    NONE,
    PAPER,
    ChartInput,
    Floats,
    Lines,
    Picture,
    Scene,
    Texts,
    around,
    bar_chart,
    geometry,
    line_plot,
    palette,
    sample_evenly,
    scatter,
    stages,
)
from phonotope_plugins.charts.codebook import rows_in_plane
from phonotope_plugins.charts.plane import chosen_plane

_IMAGES_ACROSS = 5
_MAX_OFFERED = 200


def _names(chart: ChartInput) -> list[str]:
    return [f"PC {at + 1}" for at in range(min(_MAX_OFFERED, len(chart.arrays["components"])))]


def _percentages(chart: ChartInput) -> Floats:
    """Of the total variance, along each component."""
    variances = chart.arrays["variances"]
    total = float(chart.arrays.get("total_variance", variances.sum()))
    return np.asarray(100 * variances / (total or 1))


def _image_shape(chart: ChartInput) -> tuple[int, int] | None:
    shape = chart.run.data.image_shape if chart.run.data else None
    if shape and shape[0] * shape[1] == len(chart.arrays["mean"]):
        return shape
    return None


def _gallery(
    images: Floats, titles: Sequence[str], ramp: str, limits: tuple[float, float]
) -> Scene:
    """(n, height, width) images in a grid, shaded by the colour map `ramp` within `limits`."""
    scene = Scene(equal=True)
    height = images.shape[1] / images.shape[2]
    cells = np.column_stack(np.divmod(np.arange(len(images)), _IMAGES_ACROSS)[::-1])
    corners = cells * (1.05, -height - 0.3)
    for image, (x, y) in zip(images, corners, strict=True):
        pixels = palette.shaded(image[::-1], "", ramp, limits)[0]
        scene.layers.append(Picture(pixels, (x, y, x + 1, y + height)))
    scene.layers.append(Texts(corners + (0.5, height + 0.11), titles, room=1.0))
    scene.bounds = around(np.vstack([corners, corners + (1, height + 0.24)]), 0.02)
    return scene


def has_two_features(chart: ChartInput) -> bool:
    return len(chart.arrays["mean"]) == 2


def principal_axes(chart: ChartInput) -> Scene:
    """The components as arrows from the mean, over points in a plane."""
    plane = chosen_plane(chart)
    scene = rows_in_plane(chart, plane)[0]
    mean = chart.arrays["mean"]
    deviations = np.sqrt(chart.arrays["variances"].clip(0))
    ends = plane.project(mean + 2 * deviations[:, None] * chart.arrays["components"])
    starts = np.broadcast_to(plane.project(mean), ends.shape)
    arrows = plane.in_axis_units(geometry.arrows(starts, ends, 0.15 * float(deviations[0])))
    texts = [f"{n}: {p:.0f}%" for n, p in zip(_names(chart), _percentages(chart), strict=False)]
    scene.layers += [Lines(arrows, PAPER, 5), Lines(arrows, INK, 2.5)]
    directions = (ends - starts) / np.linalg.norm(ends - starts, axis=1, keepdims=True).clip(1e-30)
    beyond = plane.in_axis_units(ends + 0.25 * float(deviations[0]) * directions)
    scene.layers.append(Texts(beyond, texts))
    scene.bounds = around(np.vstack([np.reshape(scene.bounds, (2, 2)), beyond]), 0.02)
    scene.caption += " Each arrow is two standard deviations long, with its part of the variance."
    return scene


def scree(chart: ChartInput) -> Scene:
    """The percentage of the variance along each component, and its cumulative sum."""
    percentages = _percentages(chart)
    numbers = np.arange(1, len(percentages) + 1)
    series = {"each": (numbers, percentages), "cumulative": (numbers, percentages.cumsum())}
    return line_plot(series, "component", "% of the variance")


def projection(chart: ChartInput) -> Scene:
    """A scatter plot of the rows on two chosen components."""
    run, data, names = chart.run, chart.run.data, _names(chart)
    assert data is not None
    chosen = [
        chart.choose(name, names, default, help=f"The component on the {name} axis", advanced=True)
        for default, name in enumerate("xy")
    ]

    def project(rows: Floats) -> Floats:
        return np.asarray((rows - chart.arrays["mean"]) @ chart.arrays["components"][chosen].T)

    options = scatter.colour_options(run)
    colouring = options[chart.choose("Colour", options, help="What the points' colours show")]
    subset = chart.subset
    drawn = scatter.drawn_indices(chart)
    rows, points = subset.sample[drawn], project(subset.sample_rows[drawn])
    scene = Scene(
        bounds=around(points), equal=True, x_label=names[chosen[0]], y_label=names[chosen[1]]
    )
    colours = scatter.row_colours(scene, run, colouring, rows)
    scatter.add_points(
        scene, chart, rows, points, colours, lambda some: project(run.scaled(data.X[some]))
    )
    by = "" if colouring == NONE else f", coloured by {colouring}"
    scene.caption = f"{scatter.rows_text(run, len(rows), len(subset.rows))}{by}."
    return scene


def loadings(chart: ChartInput) -> Scene:
    """Each feature's weight in a component; for images, the components as pictures."""
    components = chart.arrays["components"]
    names = _names(chart)
    shape = _image_shape(chart)
    if shape:
        shown = components[: 3 * _IMAGES_ACROSS]
        limit = float(np.abs(components[:3]).max())
        scene = _gallery(shown.reshape(-1, *shape), names[: len(shown)], "RdBu_r", (-limit, limit))
        scene.caption = "Each component as an image: red adds, and blue takes away."
        return scene
    values = components[chart.choose("Component", names, help="The component that is shown")]
    columns = chart.run.feature_names
    columns = columns if len(columns) == len(values) else tuple(map(str, range(1, len(values) + 1)))
    return bar_chart(columns, values, palette.series((values < 0).astype(int)), "loading")


def reconstruction(chart: ChartInput) -> Scene:
    """Rows beside their reconstruction from the first few components."""
    run = chart.run
    mean = chart.arrays["mean"]
    components = chart.arrays["components"]
    help = "How many components rebuild the rows"
    used = components[: chart.slide("Components", range(len(components) + 1), 3, help=help)]
    rows = run.sample_rows[sample_evenly(len(run.sample), 500)]
    rebuilt = mean + (rows - mean) @ used.T @ used
    lost = np.square(rows - rebuilt).sum() / (np.square(rows - mean).sum() or 1)
    rows, rebuilt = (stages.undo(run.context.preprocessing, scaled) for scaled in (rows, rebuilt))
    shape = _image_shape(chart)
    if shape and len(rows) >= _IMAGES_ACROSS:
        images = np.vstack([rows[:_IMAGES_ACROSS], rebuilt[:_IMAGES_ACROSS]]).reshape(-1, *shape)
        titles = ["original"] * _IMAGES_ACROSS + ["rebuilt"] * _IMAGES_ACROSS
        scene = _gallery(images, titles, "gray_r", (float(rows.min()), float(rows.max())))
    else:
        row = chart.slide("Row", range(len(rows)), len(rows) // 2, help="The row that is shown")
        columns = np.arange(1, rows.shape[1] + 1)
        series = {"original": (columns, rows[row]), "rebuilt": (columns, rebuilt[row])}
        scene = line_plot(series, "feature", "value")
    scene.caption = f"From {len(used)} components, which lose {lost:.1%} of the variance."
    return scene
