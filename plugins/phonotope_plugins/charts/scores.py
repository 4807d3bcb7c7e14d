"""Charts of a finished model's mistakes."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from phonotope.charts import palette
from phonotope.charts.chart_input import Chart, ChartInput
from phonotope.charts.plots import bar_chart
from phonotope.charts.scene import Cells, Lines, Scene, Targets, Texts

_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


def _scores(chart: ChartInput) -> Mapping[str, Any]:
    model = chart.source.context.model
    return model.provenance.get("scores", {}) if model else {}


def _split(chart: ChartInput) -> str:
    return f"Split: {_scores(chart).get('split', 'unknown')}."


def confusion(chart: ChartInput) -> Scene:
    counts, look = np.array(_scores(chart)["confusion"]), chart.look
    size, place = len(counts), np.argsort(look.order)
    truth, said = np.divmod(np.arange(size**2), size)
    centres = np.column_stack([place[said], -place[truth]]).astype(float)
    shares = 100 * (counts / counts.sum(axis=1, keepdims=True).clip(1)).ravel()
    colours, scale = palette.shaded(shares, "% of the row", "YlGnBu", (0, shares.max()))
    colours[shares == 0] = 255
    marked = centres[[cell for cell in chart.view_state.focus.confusions if cell < size**2]]
    tips = [
        f"{look.texts[a]} taken for {look.texts[b]}: {count:,}"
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
        x_ticks=[(at, look.texts[label]) for at, label in enumerate(look.order)],
        y_ticks=[(-at, look.texts[label]) for at, label in enumerate(look.order)],
        scale=scale,
        caption=_split(chart) + commonest,
        targets=Targets("confusions", centres, 0.75, tips),
    )


def by_class(chart: ChartInput) -> Scene:
    counts, look = np.array(_scores(chart)["confusion"]), chart.look
    shown = look.order[counts.sum(axis=1)[look.order] > 0]
    shares = 100 * counts.diagonal()[shown] / counts.sum(axis=1)[shown]
    scene = bar_chart([look.texts[at] for at in shown], shares, look.colours[shown], "% right", 100)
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


def _scored(name: str) -> Callable[[ChartInput], bool]:
    return lambda chart: bool(_scores(chart).get(name))


CHARTS = (
    Chart("Errors by stage", _scored("stages"), by_stage),
    Chart("Confusion", _scored("confusion"), confusion),
    Chart("Accuracy by class", _scored("confusion"), by_class),
    Chart("Accuracy by speaker", _scored("by_speaker"), by_speaker),
)
