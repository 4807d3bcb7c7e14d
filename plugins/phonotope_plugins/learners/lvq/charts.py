"""Charts of a learned metric."""

import numpy as np

from phonotope.plugin import (
    FAINT,
    INK,
    ChartInput,
    Dots,
    Floats,
    Lines,
    Scene,
    Targets,
    around,
    bar_chart,
    geometry,
    palette,
    sample_evenly,
)

_MAX_DOTS = 2500
_MAX_CELLS = 4096
_MAX_BARS = 24


def _feature_names(chart: ChartInput) -> list[str]:
    """Of the columns that the learner saw, which after a projection are components."""
    names = list(chart.run.feature_names)
    count = len(chart.arrays["relevances"])
    if len(names) == count and all(
        preprocessor.keeps_columns for preprocessor in chart.run.context.preprocessing
    ):
        return names
    return [f"component {index + 1}" for index in range(count)]


def relevances(chart: ChartInput) -> Scene:
    """The diagonal of Λ = ΩᵀΩ as bars."""
    values = chart.arrays["relevances"]
    names = _feature_names(chart)
    caption = "Each feature's weight in the squared distance. The weights sum to 1."
    shown = np.arange(len(values))
    if chart.choose("Order", ["most relevant first", "as in the data"]) == 0:
        shown = np.argsort(-values, kind="stable")[:_MAX_BARS]
        if len(shown) < len(values):
            caption += f" These are the {len(shown)} largest of {len(values):,}."
    colours = palette.same(palette.SERIES[0], len(shown))
    scene = bar_chart([names[index] for index in shown], values[shown], colours, "relevance")
    scene.caption = caption
    return scene


def _axes(chart: ChartInput) -> tuple[Floats, list[str], int]:
    """The (2, d) strongest directions, their labels, and the rank of the metric."""
    weights = chart.arrays["relevances"]
    axes = np.zeros((2, len(weights)), np.float32)
    if "omega" in chart.arrays:
        rank = len(chart.arrays["omega"])
        axes[:rank] = chart.arrays["omega"][:2]
        names = ["first learned direction", "second learned direction"][:rank]
    else:
        rank = len(weights)
        strongest = np.argsort(-weights, kind="stable")[:2]
        axes[np.arange(len(strongest)), strongest] = np.sqrt(weights[strongest])
        names = [_feature_names(chart)[index] for index in strongest]
    labels = [f"{name} ({axis @ axis:.0%})" for name, axis in zip(names, axes, strict=False)]
    return axes, [*labels, ""], rank


def learned_plane(chart: ChartInput) -> Scene:
    """Rows and prototypes in the plane, with the Voronoi cells if the plane is the whole metric."""
    run = chart.run
    style = chart.class_style
    labels = chart.arrays["prototype_labels"]
    axes, names, rank = _axes(chart)
    points = (chart.prototypes @ axes.T).astype(np.float64)
    scene = Scene(x_label=names[0], y_label=names[1], equal=True, legend=list(style.legend))
    scene.bounds = around(points, 0.1)
    if run.data is not None:
        some = sample_evenly(len(run.sample), _MAX_DOTS)
        rows = (run.sample_rows[some] @ axes.T).astype(np.float64)
        colours = palette.faded(style.colours[run.truth(run.sample[some])], 0.6)
        scene.layers.append(Dots(rows, colours, 3 if len(rows) > 600 else 6))
        scene.bounds = around(np.vstack([rows, points]))
    scene.caption = "Rows are coloured by class; percentages are of the total relevance."
    if rank > 2:
        scene.caption += f" The metric has {rank} dimensions; a matrix of rank 2 shows its cells."
    elif len(points) <= _MAX_CELLS:
        lines, pairs = geometry.voronoi(points)
        reach = geometry.widened(scene.bounds, 6)
        borders = lines[labels[pairs[:, 0]] != labels[pairs[:, 1]]]
        scene.layers.append(Lines(geometry.clipped(lines, reach), FAINT))
        scene.layers.append(Lines(geometry.clipped(borders, reach), INK, 2))
        scene.legend.append(("class border", INK))
        scene.caption += " The Voronoi cells are the model's own."
    size = float(np.clip(90 / len(points) ** 0.5, 4, 14))
    selected = points[chart.selected]
    scene.layers.append(Dots(selected, palette.same(palette.MARK, len(selected)), size + 10))
    scene.layers.append(Dots(points, style.colours[labels], size, ringed=len(points) <= 600))
    scene.targets = Targets("units", points, None, chart.tips(), voronoi=rank <= 2)
    return scene
