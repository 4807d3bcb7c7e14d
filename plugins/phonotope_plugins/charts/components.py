"""Charts of principal components."""

from collections.abc import Sequence

import numpy as np

from phonotope.arrays import Floats, spread_rows
from phonotope.charts import palette
from phonotope.charts.chart_input import ChartInput
from phonotope.charts.plots import bar_chart, line_plot
from phonotope.charts.scene import Dots, Picture, Scene, Texts, around
from phonotope.model import stages

_IMAGES_ACROSS = 5


def _names(chart: ChartInput) -> list[str]:
    return [f"PC {at + 1}" for at in range(min(200, len(chart.arrays["components"])))]


def _image_shape(chart: ChartInput) -> tuple[int, int] | None:
    shape = chart.run.data.image_shape if chart.run.data else None
    return shape if shape and shape[0] * shape[1] == len(chart.arrays["mean"]) else None


def _gallery(
    images: Floats, titles: Sequence[str], ramp: str, limits: tuple[float, float]
) -> Scene:
    scene, height = Scene(equal=True), images.shape[1] / images.shape[2]
    places = np.column_stack(np.divmod(np.arange(len(images)), _IMAGES_ACROSS)[::-1])
    corners = places * (1.05, -height - 0.25)
    for image, (x, y) in zip(images, corners, strict=True):
        pixels = palette.shaded(image[::-1], "", ramp, limits)[0]
        scene.layers.append(Picture(pixels, (x, y, x + 1, y + height)))
    scene.layers.append(Texts(corners + (0.5, height + 0.09), titles, room=1.0))
    scene.bounds = around(np.vstack([corners, corners + (1, height + 0.2)]), 0.02)
    return scene


def scree(chart: ChartInput) -> Scene:
    variances = chart.arrays["variances"]
    shares = 100 * variances / (float(chart.arrays.get("total_variance", variances.sum())) or 1)
    numbers = np.arange(1, len(shares) + 1)
    series = {"each": (numbers, shares), "together": (numbers, shares.cumsum())}
    return line_plot(series, "component", "% of the variance")


def projection(chart: ChartInput) -> Scene:
    run, names = chart.run, _names(chart)
    chosen = [chart.choose(name, names, usual) for usual, name in enumerate("xy")]
    some = spread_rows(len(run.sample), 4000)
    points = (run.sample_rows[some] - chart.arrays["mean"]) @ chart.arrays["components"][chosen].T
    colours = chart.class_style.colours[run.truth(run.sample[some])]
    return Scene(
        layers=[Dots(points, colours, 3 if len(some) > 600 else 6)],
        bounds=around(points),
        x_label=names[chosen[0]],
        y_label=names[chosen[1]],
        legend=list(chart.class_style.legend),
        caption=f"A sample of {len(some):,} rows." * (len(some) < len(run.rows)),
    )


def loadings(chart: ChartInput) -> Scene:
    components, names = chart.arrays["components"], _names(chart)
    if shape := _image_shape(chart):
        shown, reach = components[: 3 * _IMAGES_ACROSS], float(np.abs(components[:3]).max())
        scene = _gallery(shown.reshape(-1, *shape), names[: len(shown)], "RdBu_r", (-reach, reach))
        scene.caption = "Each component as an image: red adds, blue takes away."
        return scene
    values, columns = components[chart.choose("Component", names)], chart.run.feature_names
    columns = columns if len(columns) == len(values) else tuple(map(str, range(1, len(values) + 1)))
    return bar_chart(columns, values, palette.series((values < 0).astype(int)), "loading")


def reconstruction(chart: ChartInput) -> Scene:
    run, (mean, components) = chart.run, (chart.arrays[n] for n in ("mean", "components"))
    used = components[: chart.slide("Components", range(len(components) + 1), 3)]
    rows = run.sample_rows[spread_rows(len(run.sample), 500)]
    rebuilt = mean + (rows - mean) @ used.T @ used
    lost = np.square(rows - rebuilt).sum() / (np.square(rows - mean).sum() or 1)
    rows, rebuilt = (stages.undo(run.context.preprocessing, each) for each in (rows, rebuilt))
    if (shape := _image_shape(chart)) and len(rows) >= _IMAGES_ACROSS:
        images = np.vstack([rows[:_IMAGES_ACROSS], rebuilt[:_IMAGES_ACROSS]]).reshape(-1, *shape)
        titles = ["original"] * _IMAGES_ACROSS + ["rebuilt"] * _IMAGES_ACROSS
        scene = _gallery(images, titles, "gray_r", (float(rows.min()), float(rows.max())))
    else:
        row, columns = (
            chart.slide("Row", range(len(rows)), len(rows) // 2),
            np.arange(rows.shape[1]),
        )
        series = {"original": (columns + 1, rows[row]), "rebuilt": (columns + 1, rebuilt[row])}
        scene = line_plot(series, "feature", "value")
    scene.caption = f"From {len(used)} components, which lose {lost:.1%} of the variance."
    return scene
