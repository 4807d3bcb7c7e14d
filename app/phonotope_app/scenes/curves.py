"""A run's measures against its steps, and several runs' over one another."""

from collections.abc import Mapping, Sequence

import numpy as np

from phonotope.arrays import Floats
from phonotope.charts import palette
from phonotope.charts.plots import add_rule, line_plot
from phonotope.charts.scene import FAINT, Scene, Texts
from phonotope.plugin.snapshot import Snapshot

_TOGETHER = {"within": "scatter", "between": "scatter", "total": "scatter"}
_MAX_PHASES = 6


def worded(name: str) -> str:
    return {"mse": "MSE", "bic": "BIC", "pnmi": "PNMI"}.get(name, name.replace("_", " "))


def series_of(points: Sequence[Snapshot]) -> dict[str, tuple[Floats, Floats]]:
    found: dict[str, list[tuple[float, float]]] = {}
    for point in points:
        for name, value in point.metrics.items():
            found.setdefault(name, []).append((point.step, value))
    return {name: (np.array(pairs)[:, 0], np.array(pairs)[:, 1]) for name, pairs in found.items()}


def _group(name: str) -> str:
    if name.startswith("validation_") and name.endswith("_error"):
        return "validation_error"
    return _TOGETHER.get(name, name.removeprefix("validation_"))


def curve_scenes(points: Sequence[Snapshot]) -> list[Scene]:
    """One for each kind of measure, with long phases and the kept step marked."""
    groups: dict[str, dict[str, tuple[Floats, Floats]]] = {}
    for name, values in series_of(points).items():
        if len(values[0]) > 1:
            groups.setdefault(_group(name), {})[worded(name)] = values
    starts = [p for at, p in enumerate(points) if at and p.phase != points[at - 1].phase]
    scenes = [line_plot(series, "step", worded(group)) for group, series in groups.items()]
    for scene in scenes:
        left, bottom, right, top = scene.bounds
        for start in starts if 1 < len(starts) <= _MAX_PHASES else ():
            if start is not points[-1]:
                add_rule(scene, start.step, FAINT)
                place = start.step + 0.06 * (right - left), bottom + 0.1 * (top - bottom)
                scene.layers.append(Texts(np.array([place]), [start.phase]))
        if points and "kept_step" in points[-1].arrays:
            add_rule(scene, float(points[-1].arrays["kept_step"]), palette.SERIES[2], dashed=False)
            scene.legend.append(("kept", palette.SERIES[2]))
    return scenes


def overlaid(runs: Mapping[str, Sequence[Snapshot]], metric: str) -> Scene:
    every = {name: series_of(points) for name, points in runs.items()}
    series = {name: found[metric] for name, found in every.items() if metric in found}
    return line_plot(series, "step", worded(metric)) if series else Scene(message="No curves.")
