"""Charts of prototypes that lie on a lattice."""

import numpy as np

from phonotope.algorithms import metrics
from phonotope.algorithms.umatrix import cell_heights
from phonotope.arrays import Floats
from phonotope.charts import palette
from phonotope.charts.chart_input import ChartInput
from phonotope.charts.scene import (
    Cells,
    Colours,
    Layer,
    Lines,
    Scene,
    Shapes,
    Targets,
    Texts,
    around,
)
from phonotope.model import stages
from phonotope_plugins.charts.sheet import Sheet, sheet_of

_MAX_LABELLED = 2600
_MAX_PLANES = 12
_EMPTY = "#80808030"


def _sheet(chart: ChartInput) -> Sheet:
    assert chart.snapshot.lattice is not None
    return sheet_of(chart.snapshot.lattice)


def _texts(chart: ChartInput) -> list[str]:
    """For each unit: its class, the name of its nearest row, or nothing."""
    data, size = chart.run.data, len(chart.prototypes)
    named = data is not None and data.names is not None and data.label_name != "word"
    options = ["classes"] * bool(chart.run.classes) + ["rows"] * named
    if not options or size > _MAX_LABELLED:
        return []
    usual = (
        named
        and data is not None
        and data.names is not None
        and len(data.names.names) > len(data) / 2
    )
    chosen = [*options, "none"][
        chart.choose("Labels", [*options, "none"], usual * (len(options) - 1))
    ]
    if chosen != "rows":
        return [chart.class_style.texts[at] for at in chart.labels.tolist()] * (chosen == "classes")
    winners, texts = chart.winners, [""] * size
    assert winners is not None and data is not None and data.names is not None
    order = np.argsort(winners.units if winners.distances is None else -winners.distances)
    for unit, code in zip(winners.units[order], data.names.codes[winners.rows[order]], strict=True):
        texts[unit] = data.names.names[code] if code >= 0 else texts[unit]
    return texts


def _scene(chart: ChartInput, layers: list[Layer], under: Colours | None, caption: str) -> Scene:
    """Adds what all maps share. `under` is the colour behind each unit's label."""
    sheet = _sheet(chart)
    if "unit_clusters" in chart.arrays:
        layers.append(Lines(sheet.borders(chart.arrays["unit_clusters"]), "#1a1a1a", 2))
    if under is not None and (texts := _texts(chart)):
        layers.append(Texts(sheet.centres, texts, palette.ink_on(under), room=0.95))
    layers.append(Lines(sheet.outlines(chart.selected), palette.MARK, 2.5))
    edges = " Opposite edges meet." * sheet.lattice.toroid
    slices = " The cube's slices lie side by side." * (len(sheet.lattice.shape) == 3)
    return Scene(
        layers=layers,
        bounds=around(sheet.centres[:, None] + sheet.corners, 0.01),
        equal=True,
        caption=caption + edges + slices,
        targets=Targets("units", sheet.centres, 0.75, chart.tips()),
    )


def _coloured(chart: ChartInput, colours: Colours, caption: str) -> Scene:
    sheet = _sheet(chart)
    return _scene(chart, [Cells(sheet.centres, sheet.corners, colours)], colours, caption)


def u_matrix(chart: ChartInput) -> Scene:
    sheet = _sheet(chart)
    on_page, centres = sheet.fine
    heights = cell_heights(chart.prototypes, sheet.lattice)[on_page]
    limits = float(heights.min()), float(np.quantile(heights, 0.995))
    colours, scale = palette.shaded(heights, "distance", "YlGnBu", limits)
    caption = "Distances between neighbouring prototypes: dark ridges part the clusters."
    cells = Cells(centres, sheet.corners / 2, colours)
    scene = _scene(chart, [cells], colours[: sheet.lattice.size], caption)
    scene.scale = scale
    return scene


def hits(chart: ChartInput) -> Scene:
    limits = 0, max(1, float(np.quantile(chart.hits, 0.99)))
    colours, scale = palette.shaded(chart.hits.astype(float), "rows", "YlOrBr", limits)
    scene = _coloured(chart, colours, f"How many of {chart.counted} each unit wins.")
    scene.scale = scale
    return scene


def classes(chart: ChartInput) -> Scene:
    colours = chart.class_style.colours[chart.labels]
    colours[chart.labels < 0] = palette.rgba([_EMPTY])
    scene = _coloured(chart, colours, "The class of each unit.")
    scene.legend = list(chart.class_style.legend)
    return scene


def class_fractions(chart: ChartInput) -> Scene:
    sheet, winners = _sheet(chart), chart.winners
    assert winners is not None
    # Classes of one colour make one slice.
    tints, group = np.unique(chart.class_style.colours[:-1], axis=0, return_inverse=True)
    known = winners.truth >= 0
    unit, tint, counts = metrics.joint_counts(winners.units[known], group[winners.truth[known]])
    totals = np.bincount(unit, counts, len(sheet.centres))
    ends = (counts.cumsum() - (totals.cumsum() - totals)[unit]) / totals[unit]
    angles = 2 * np.pi * (ends[:, None] - (counts / totals[unit])[:, None] * np.linspace(0, 1, 17))
    radii = 0.48 * (0.3 + 0.7 * np.sqrt(totals / max(1, np.quantile(totals, 0.9))).clip(0, 1))
    arcs = np.stack([np.sin(angles), np.cos(angles)], axis=2) * radii[unit, None, None]
    slices = sheet.centres[unit, None] + np.pad(arcs, ((0, 0), (1, 0), (0, 0)))
    ground = Cells(sheet.centres, sheet.corners, palette.same(_EMPTY, len(sheet.centres)))
    caption = f"The classes among {chart.counted}; a larger pie has more rows."
    scene = _scene(chart, [ground, Shapes(slices, tints[tint])], None, caption)
    scene.legend = list(chart.class_style.legend)
    return scene


def component_planes(chart: ChartInput) -> Scene:
    values: Floats = stages.undo(chart.run.context.preprocessing, chart.prototypes)
    names = chart.run.feature_names or [f"x{at + 1}" for at in range(values.shape[1])]
    shown = min(_MAX_PLANES, len(names))
    together = "all" if shown == len(names) else f"first {shown}"
    if column := chart.choose("Feature", [together, *names]):
        colours, scale = palette.shaded(values[:, column - 1], names[column - 1])
        scene = _coloured(chart, colours, f"The value of {names[column - 1]} in each prototype.")
        scene.scale = scale
        return scene
    sheet = _sheet(chart)
    left, bottom, right, top = around(sheet.centres[:, None] + sheet.corners, 0.04)
    width, height = right - left, 1.15 * (top - bottom)
    across = int(np.clip(round((1.5 * shown * height / width) ** 0.5), 1, shown))
    shifts = np.column_stack(np.divmod(np.arange(shown), across)[::-1]) * (width, -height)
    colours = np.vstack([palette.shaded(column, "")[0] for column in values.T[:shown]])
    centres = (shifts[:, None] + sheet.centres).reshape(-1, 2)
    titles = shifts + ((left + right) / 2, top + 0.04 * height)
    marks = (sheet.outlines(chart.selected) + shifts[:, None, None]).reshape(
        -1, len(sheet.corners) + 1, 2
    )
    return Scene(
        layers=[
            Cells(centres, sheet.corners, colours),
            Lines(marks, palette.MARK, 1.5),
            Texts(titles, names[:shown], room=width),
        ],
        bounds=around(np.vstack([centres + 1, centres - 1, titles]), 0.03),
        equal=True,
        caption="Each feature across the map, from its lowest (dark) to its highest (yellow).",
    )


def clusters(chart: ChartInput) -> Scene:
    groups = chart.arrays["unit_clusters"]
    colours = (0.6 * palette.series(groups) + 0.4 * 255).astype(np.uint8)
    owner = "; each has its own expert" * ("parameters" in chart.arrays)
    caption = f"{len(np.unique(groups))} clusters of units, by k-means{owner}."
    return _coloured(chart, colours, caption)
