"""A run's measures against its steps, and several runs' over one another."""

from collections.abc import Mapping, Sequence

import numpy as np

from phonotope.arrays import Floats
from phonotope.charts import palette
from phonotope.charts.plots import add_rule, line_plot
from phonotope.charts.scene import FAINT, INK, Dots, Scene, Texts
from phonotope.plugin.snapshot import Snapshot
from phonotope.results import metric

_SUMS_OF_SQUARES = ("within", "between", "total")
_MAX_PHASES = 6


def metric_title(name: str) -> str:
    """The title of a metric."""
    return {"bic": "BIC"}.get(name) or metric(name).title


def series_of(points: Sequence[Snapshot]) -> dict[str, tuple[Floats, Floats]]:
    """For each metric, the steps at which it was measured and its values there."""
    found: dict[str, list[tuple[float, float]]] = {}
    for point in points:
        for name, value in point.metrics.items():
            found.setdefault(name, []).append((point.step, value))
    return {name: (np.array(pairs)[:, 0], np.array(pairs)[:, 1]) for name, pairs in found.items()}


def _group(name: str) -> str:
    if name.startswith("validation_") and name.endswith("_error"):
        return "validation_error"
    return "sum_of_squares" if name in _SUMS_OF_SQUARES else name.removeprefix("validation_")


def _axis_title(name: str) -> str:
    unit = metric(name).unit
    return f"{metric_title(name)} ({unit})" if unit else metric_title(name)


def curve_scenes(points: Sequence[Snapshot]) -> list[Scene]:
    """One for each kind of measure, with long phases and the kept step marked."""
    groups: dict[str, dict[str, tuple[Floats, Floats]]] = {}
    for name, (steps, values) in series_of(points).items():
        if len(steps) > 1:
            factor = 100 if metric(_group(name)).unit == "%" else 1
            groups.setdefault(_group(name), {})[metric_title(name)] = steps, factor * values
    starts = [p for at, p in enumerate(points) if at and p.phase != points[at - 1].phase]
    scenes = [line_plot(series, "step", _axis_title(group)) for group, series in groups.items()]
    for group, scene in zip(groups, scenes, strict=True):
        if group == "sum_of_squares":
            _add_identity(scene, points)
        left, bottom, right, top = scene.bounds
        for start in starts if 1 < len(starts) <= _MAX_PHASES else ():
            if start is not points[-1]:
                add_rule(scene, start.step, FAINT)
                point = start.step + 0.06 * (right - left), bottom + 0.1 * (top - bottom)
                scene.layers.append(Texts(np.array([point]), [start.phase], size=0.85))
        if points and "kept_step" in points[-1].arrays:
            add_rule(scene, float(points[-1].arrays["kept_step"]), INK, dashed=False)
            scene.legend.append(("model kept", INK))
    return scenes


def _add_identity(scene: Scene, points: Sequence[Snapshot]) -> None:
    """Ring W + B at the steps where it equals T, which is when the centres are the means."""
    measured = [(p.step, *map(p.metrics.get, _SUMS_OF_SQUARES)) for p in points]
    step, within, between, total = np.array(measured, dtype=float).T
    holds = np.isclose(within + between, total, rtol=1e-4)
    if holds.any():
        sums = np.column_stack([step, within + between])[holds]
        scene.layers.append(Dots(sums, palette.MARK, 9, hollow=True))
        scene.legend.append(("W + B = T", palette.MARK))


def overlaid(runs: Mapping[str, Sequence[Snapshot]], name: str) -> Scene:
    """One metric of several runs."""
    every = {run: series_of(points) for run, points in runs.items()}
    series = {run: found[name] for run, found in every.items() if name in found}
    if not series:
        return Scene(message="No curves.")
    scene = line_plot(series, "step", metric_title(name))
    scene.legend = scene.legend or [(run, palette.SERIES[0]) for run in series]
    return scene
