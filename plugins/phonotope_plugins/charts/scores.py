"""Charts of a finished model's mistakes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from phonotope.charts import palette
from phonotope.charts.chart_input import ChartInput
from phonotope.charts.plots import bar_chart
from phonotope.charts.scene import Cells, Lines, Scene, Targets, Texts

_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


def _scores(chart: ChartInput) -> Mapping[str, Any]:
    model = chart.run.context.model
    return model.provenance.get("scores", {}) if model else {}


def _split(chart: ChartInput) -> str:
    return f"Split: {_scores(chart).get('split', 'unknown')}."


def confusion(chart: ChartInput) -> Scene:
    counts, style = np.array(_scores(chart)["confusion"]), chart.class_style
    size, place = len(counts), np.argsort(style.order)
    truth, said = np.divmod(np.arange(size**2), size)
    centres = np.column_stack([place[said], -place[truth]]).astype(float)
    shares = 100 * (counts / counts.sum(axis=1, keepdims=True).clip(1)).ravel()
    colours, scale = palette.shaded(shares, "% of the row", "YlGnBu", (0, shares.max()))
    colours[shares == 0] = 255
    marked = centres[[cell for cell in chart.view_state.selection.confusions if cell < size**2]]
    tips = [
        f"{style.texts[a]} taken for {style.texts[b]}: {count:,}"
        for a, b, count in zip(truth, said, counts.flat, strict=True)
    ]
    worst = int((counts.ravel() * (truth != said)).argmax())
    commonest = f" Commonest mistake: {tips[worst]}." * bool(truth[worst] != said[worst])
    written = np.flatnonzero(counts.ravel())
    numbers = [str(count) for count in counts.flat[written]]
    return Scene(
        layers=[
            Cells(centres, _SQUARE, colours),
            Texts(centres[written], numbers, palette.ink_on(colours[written]), 0.85, 1.05),
            Lines(marked[:, None] + np.vstack([_SQUARE, _SQUARE[:1]]), palette.MARK, 2.5),
        ],
        bounds=(-0.5, 0.5 - size, size - 0.5, 0.5),
        x_label="answer",
        y_label="true class",
        x_ticks=[(at, style.texts[label]) for at, label in enumerate(style.order)],
        y_ticks=[(-at, style.texts[label]) for at, label in enumerate(style.order)],
        scale=scale,
        caption=_split(chart) + commonest,
        targets=Targets("confusions", centres, 0.75, tips),
    )


def by_class(chart: ChartInput) -> Scene:
    counts, style = np.array(_scores(chart)["confusion"]), chart.class_style
    shown = style.order[counts.sum(axis=1)[style.order] > 0]
    shares = 100 * counts.diagonal()[shown] / counts.sum(axis=1)[shown]
    scene = bar_chart(
        [style.texts[at] for at in shown], shares, style.colours[shown], "% right", 100
    )
    scene.caption = _split(chart)
    return scene


def by_speaker(chart: ChartInput) -> Scene:
    tallies = _scores(chart)["by_speaker"]
    shares = np.array([100 * hits / count for hits, count in tallies.values()])
    scene = bar_chart(
        [*tallies], shares, palette.same(palette.SERIES[0], len(shares)), "% right", 100
    )
    scene.caption = _split(chart)
    return scene


def by_stage(chart: ChartInput) -> Scene:
    rates = _scores(chart)["stages"]
    values = 100 * np.array([*rates.values()])
    scene = bar_chart([*rates], values, palette.series(np.arange(len(rates))), "% error")
    scene.caption = f"Edits for each phone, or in a spelling for each letter. {_split(chart)}"
    return scene


def has_stages(chart: ChartInput) -> bool:
    return bool(_scores(chart).get("stages"))


def has_confusion(chart: ChartInput) -> bool:
    return bool(_scores(chart).get("confusion"))


def has_speakers(chart: ChartInput) -> bool:
    return bool(_scores(chart).get("by_speaker"))
