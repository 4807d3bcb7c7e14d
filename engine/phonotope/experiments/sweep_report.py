"""A sweep's ranking as one table and one plot."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from phonotope import results
from phonotope.base.arrays import Floats
from phonotope.base.params import as_typed
from phonotope.charts import palette
from phonotope.charts.plots import line_plot
from phonotope.charts.scene import FAINT, Dots, Lines, Scene, Texts, curve
from phonotope.data.tables.column_names import LABEL_SOURCE, MODEL_LABELLED
from phonotope.experiments.grid import FRONT_END, Sweep, is_front_end_key
from phonotope.experiments.sweep_ranking import Rank

UNIT_METRICS = ("purity", "purity_chance", "pnmi", "pnmi_chance", "bitrate", "abx", "abx_within")
"""What is reported of discrete speech units, whichever metric ranks them."""

_PANELS = {"pnmi": "pnmi_chance", "purity": "purity_chance", "abx": "abx_within", "bitrate": None}
"""Each panel's metric, and the one that is dashed beside it."""
_TITLES = {
    "pnmi": "PNMI (dashed: chance)",
    "purity": "Purity (%; dashed: chance)",
    "abx": "ABX error (%; dashed: within speakers)",
    "bitrate": "Bit rate (bit/s)",
}
_PANEL_LEFT = 0.14
_PANEL_BOTTOM = 0.2
_PANEL_WIDTH = 0.8
_PANEL_HEIGHT = 0.64
_MAX_TICKS = 8

Series = Mapping[str, Sequence[tuple[int, Rank]]]
"""For each line's name, its points: an index along the x axis, and the rank there."""


def ranking_table(sweep: Sweep, ranks: Sequence[Rank]) -> list[list[Any]]:
    """A header, and a row for each rank. A value that does not apply is None.

    The last column says whether the point is the best one, or is tied with it.
    """
    metric = ranks[0].metric if ranks else sweep.metric or "score"
    others = [name for name in unit_metrics(ranks) if name != metric]
    source = {LABEL_SOURCE: MODEL_LABELLED} if any(rank.model_labelled for rank in ranks) else {}
    rows = [
        [
            *(_cell(rank.values[name]) if name in rank.values else None for name in sweep.grid),
            *(rank.mean, rank.deviation, rank.seeds),
            *map(rank.means.get, others),
            *source.values(),
            "yes" if rank.tied else "no",
        ]
        for rank in ranks
    ]
    return [[*sweep.grid, metric, "deviation", "seeds", *others, *source, "best"], *rows]


def ranking_scene(sweep: Sweep, ranks: Sequence[Rank], metric: str | None = None) -> Scene:
    """Scores along the method's first parameter, with a line for each setting of the others.

    Unless one `metric` is asked for, units of labelled speech get a panel for each of theirs.
    """
    if not ranks or not sweep.grid:
        return Scene(message="A plot needs a parameter that varies, and a score.")
    # Every point has a value for these keys, which is not so for a front end's settings.
    keys = [name for name in sweep.grid if not is_front_end_key(name)]
    if keys:
        x_key = keys[0]
    else:
        if FRONT_END in sweep.grid:
            x_key = FRONT_END
        else:
            x_key = next(iter(sweep.grid))
    along = [as_typed(value) for value in sweep.grid[x_key]]
    ticks = [sweep.text_of(x_key, value) for value in sweep.grid[x_key]]
    by_values = {repr(rank.values): rank for rank in ranks}
    series: dict[str, list[tuple[int, Rank]]] = {}
    for values in sweep.combinations():
        rank = by_values.get(repr(values))
        if rank is not None:
            name = ", ".join(
                _setting(sweep, key, value) for key, value in values.items() if key != x_key
            )
            series.setdefault(name, []).append((along.index(as_typed(values[x_key])), rank))
    if metric is None and "pnmi" in unit_metrics(ranks):
        scene = _panels(series, ticks, sweep.title_of(x_key))
    else:
        scene = _one_plot(series, ticks, sweep.title_of(x_key), metric or ranks[0].metric)
    if any(rank.model_labelled for rank in ranks):
        scene.mark_model_labelled()
    return scene


def _one_plot(series: Series, ticks: Sequence[str], x_label: str, metric: str) -> Scene:
    about = results.metric(metric)
    factor = 100 if about.unit == "%" else 1
    unit = f" ({about.unit})" if about.unit else ""
    lines = {name: tuple((_points(line, metric) * (1, factor)).T) for name, line in series.items()}
    scene = line_plot(lines, x_label, f"{about.title} on validation data{unit}")
    scene.x_ticks = list(enumerate(ticks))
    scene.bounds = -0.3, scene.bounds[1], len(ticks) - 0.7, scene.bounds[3]
    return scene


def unit_metrics(ranks: Sequence[Rank]) -> list[str]:
    """Those of `UNIT_METRICS` that the ranks have, if they are of units of speech."""
    present = {name for rank in ranks for name in rank.means}
    if "bitrate" in present:
        return [name for name in UNIT_METRICS if name in present]
    return []


def _cell(value: Any) -> Any:
    if value is None or isinstance(value, list):
        return as_typed(value)
    return value


def _setting(sweep: Sweep, key: str, value: Any) -> str:
    text = sweep.text_of(key, value)
    if key == FRONT_END:
        return text
    return f"{sweep.title_of(key)} {text}"


def _points(line: Sequence[tuple[int, Rank]], metric: str | None) -> Floats:
    """(n, 2): the x index and the mean of each rank that has the metric."""
    points = [(x, rank.means[metric]) for x, rank in line if metric in rank.means]
    return np.array(points, dtype=float).reshape(-1, 2)


def _panels(series: Series, ticks: Sequence[str], x_label: str) -> Scene:
    """Two by two. A scene has one pair of axes, so each panel draws its own in a unit square."""
    colours = {name: palette.SERIES[at % len(palette.SERIES)] for at, name in enumerate(series)}
    scene = Scene(bounds=(0, -0.08, 2, 2), caption="All scores are on validation data.")
    scene.legend = list(colours.items()) if len(series) > 1 else []
    for index, (solid, dashed) in enumerate(_PANELS.items()):
        factor = 100 if results.metric(solid).unit == "%" else 1
        lines = [
            (points * [1, factor], colours[name], metric == dashed)
            for name, line in series.items()
            for metric in (solid, dashed)
            if len(points := _points(line, metric))
        ]
        if lines:
            corner = np.array([index % 2 + _PANEL_LEFT, 1 - index // 2 + _PANEL_BOTTOM])
            _add_panel(scene, corner, lines, ticks, _TITLES[solid])
            if index >= 2:  # Between the rows there is no room for it.
                below = corner + np.array([[_PANEL_WIDTH / 2, -0.21]])
                scene.layers.append(Texts(below, [x_label], room=0.95))
    return scene


def _add_panel(
    scene: Scene,
    corner: Floats,
    lines: Sequence[tuple[Floats, str, bool]],
    ticks: Sequence[str],
    title: str,
) -> None:
    """`lines` are (points, colour, dashed). The y axis starts at zero."""
    highest = max(float(points[:, 1].max()) for points, _, _ in lines) or 1.0
    magnitude = 10 ** np.floor(np.log10(highest / 4))
    step = next(
        multiple * magnitude for multiple in (1, 2, 5, 10) if 4 * multiple * magnitude >= highest
    )
    levels = step * np.arange(np.ceil(highest / step) + 1)
    scale = np.array([_PANEL_WIDTH / len(ticks), _PANEL_HEIGHT / levels[-1]])

    def placed(x: Any, y: Any) -> Floats:
        points: Floats = corner + (curve(*np.broadcast_arrays(x, y))[0] + [0.5, 0]) * scale
        return points

    left = placed(-0.5, levels)
    right = placed(len(ticks) - 0.5, levels)
    shown = np.arange(0, len(ticks), -(-len(ticks) // _MAX_TICKS))
    above = corner + np.array([[_PANEL_WIDTH / 2, _PANEL_HEIGHT + 0.08]])
    scene.layers += [
        Lines(np.stack([left, right], axis=1), FAINT, 0.5),
        Texts(left - [0.07, 0], [f"{level:g}" for level in levels], room=0.14),
        Texts(
            placed(shown, 0) - [0, 0.06],
            [ticks[at] for at in shown.tolist()],
            room=_PANEL_WIDTH / len(shown),
        ),
        Texts(above, [title], room=0.95),
    ]
    for points, colour, dashed in lines:
        scene.layers.append(Lines(placed(*points.T)[None], colour, 1 if dashed else 1.5, dashed))
        scene.layers.append(
            Dots(placed(*points.T), palette.same(colour, len(points)), 2 if dashed else 5)
        )
