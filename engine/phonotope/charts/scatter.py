"""Rows as the points of a scatter plot, which can be coloured, clicked and lassoed."""

from collections.abc import Callable, Sequence

import numpy as np

from phonotope.base.arrays import Floats, Ints, sample_evenly
from phonotope.charts import palette
from phonotope.charts.chart_input import NONE, ChartInput
from phonotope.charts.run_data import RunData
from phonotope.charts.scene import Colours, Dots, Scene, Targets
from phonotope.results import counted

MAX_DOTS = 2500
_MAX_UNDRAWN_RINGED = 100
"""Of more selected rows, only those among the dots are ringed."""
CLASS = "class"
"""The option that stands for the run's own classes."""
_MIN_SHADED_VALUES = 13
"""A column of numbers with this many different values gets a colour bar, not a legend."""


def colour_options(run: RunData) -> list[str]:
    """The classes, if there are any, then the other named columns, then none."""
    label = run.data.label_name if run.data and run.classes else None
    others = [name for name in run.columns if name not in (label, CLASS, NONE)]
    if run.classes:
        return [CLASS, *others, NONE]
    return [*others, NONE]


def row_colours(scene: Scene, run: RunData, option: str, rows: Ints) -> Colours:
    """The colours of these rows under one of `colour_options`. Adds the legend or colour bar."""
    if option == NONE:
        return palette.same(palette.GREY, len(rows))
    if option == CLASS:
        style = palette.class_style(run.classes)
        codes = run.truth(rows)
    else:
        column = run.column(option)
        style = palette.class_style(column.names)
        codes = column.codes[rows]
        numbers = run.numbers(option)
        if numbers is not None and len(numbers) >= _MIN_SHADED_VALUES:
            colours, scene.scale = palette.shaded(numbers, option, palette.DOT_RAMP)
            return np.asarray(np.vstack([colours, palette.rgba([palette.GREY])])[codes])
    scene.legend += style.legend
    return np.asarray(style.colours[codes])


def drawn_indices(chart: ChartInput) -> Ints:
    """Which of the subset's sample are drawn as dots."""
    return sample_evenly(len(chart.subset.sample), MAX_DOTS)


def add_points(
    scene: Scene,
    chart: ChartInput,
    rows: Ints,
    points: Floats,
    colours: Colours,
    locate: Callable[[Ints], Floats],
) -> None:
    """Draw rows of the dataset at (n, 2) points, and ring the selected ones.

    `locate` gives the points of any rows, or NaN for those that the plot leaves out.
    """
    chart.locate = locate
    size = float(np.clip(130 / max(1, len(rows)) ** 0.5, 3.5, 7))
    scene.layers.append(Dots(points, colours, size))
    picked = chart.view_state.selection.rows
    if len(picked) > _MAX_UNDRAWN_RINGED:
        picked = np.intersect1d(picked, rows)
    if len(picked):
        ring = size + (8 if len(picked) < 10 else 2)
        scene.layers.append(Dots(locate(picked), palette.MARK, ring, hollow=True))
    tips = chart.run.latest("tips", rows.tobytes(), lambda: row_tips(chart.run, rows))
    scene.row_targets = Targets("rows", points, tips=tips, ids=rows)


def rows_text(run: RunData, drawn: int, total: int) -> str:
    """The start of a caption, such as "A sample of 2,500 of the 30,000 frames"."""
    every = counted(total, run.noun)
    if drawn < total:
        return f"A sample of {drawn:,} of the {every}"
    return every


def row_tips(run: RunData, rows: Ints) -> Sequence[str]:
    """For each row: its class, its word, its name, and where it comes from."""
    data = run.data
    assert data is not None
    parts = [np.array(palette.class_style(run.classes).texts)[run.truth(rows)].tolist()]
    word = None
    if data.corpus and data.label_name != "words":
        word = data.columns.get("words")
    named = word, data.names, data.recording
    parts += [column.take(rows).texts().tolist() for column in named if column]
    if data.time is not None:
        parts.append([f"{time:.2f} s" for time in data.time[rows].tolist()])
    elif data.line is not None:
        parts.append([f"line {line:,}" for line in data.line[rows].tolist()])
    else:
        parts.append([f"row {row + 1:,}" for row in rows.tolist()])
    return [" · ".join(filter(None, layer_parts)) for layer_parts in zip(*parts, strict=True)]
