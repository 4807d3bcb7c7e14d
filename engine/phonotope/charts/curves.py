"""A run's measures against its steps, and several runs' over one another."""

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby, pairwise

import numpy as np

from phonotope.base.arrays import Floats
from phonotope.charts import palette
from phonotope.charts.plots import add_rule, line_plot
from phonotope.charts.scene import FAINT, INK, Dots, Scene, Texts
from phonotope.model.snapshot import Snapshot
from phonotope.results import Scores, metric
from phonotope.store.run import Run

_IMPLIED = ("between", "total")
"""The total sum of squares is constant, so these two say no more than the one within clusters."""
_ESTIMATED = ("quantization_error", "topographic_error")
"""During training these are measured on a sample of the rows."""
_TITLES = {"bic": "BIC", "accuracy": "Training accuracy", "within": "Within-cluster sum of squares"}
_MAX_PHASES = 6
_HEADROOM = 0.15
"""For the names of phases, as a fraction of the curves' height."""


def metric_title(name: str) -> str:
    """The title of a curve. That of accuracy must differ from the test score's beside it."""
    return _TITLES.get(name) or metric(name).title


def series_of(points: Sequence[Snapshot]) -> dict[str, tuple[Floats, Floats]]:
    """For each metric, the steps at which it was measured and its values there."""
    series: dict[str, list[tuple[float, float]]] = {}
    # The kept model repeats an earlier step's measures, which would end each curve with a jump.
    for point in (point for point in points if "kept_step" not in point.arrays):
        for name, value in point.metrics.items():
            series.setdefault(name, []).append((point.step, value))
    return {name: (np.array(pairs)[:, 0], np.array(pairs)[:, 1]) for name, pairs in series.items()}


def _group(name: str) -> str:
    if name.startswith("validation_") and name.endswith("_error"):
        return "validation_error"
    return name.removeprefix("validation_")


def _axis_title(name: str) -> str:
    unit = metric(_group(name)).unit
    if unit:
        return f"{metric_title(name)} ({unit})"
    return metric_title(name)


def _step_title(points: Sequence[Snapshot]) -> str:
    """What the steps count, in the toolbar's word."""
    counted = [point for point in points if point.step and "kept_step" not in point.arrays]
    if counted and all(point.epoch == point.step for point in counted):
        return "epoch"
    return "step"


def _display_factor(name: str) -> int:
    """Fractions are drawn as percentages."""
    if metric(_group(name)).unit == "%":
        return 100
    return 1


def curve_scenes(points: Sequence[Snapshot], scores: Scores | None = None) -> list[Scene]:
    """One for each kind of measure, with long phases and the kept step marked.

    With the finished model's `scores`, a curve that was measured on a sample leads up to its score.
    """
    groups: dict[str, dict[str, tuple[Floats, Floats]]] = {}
    for name, (steps, values) in (every := series_of(points)).items():
        if scores is not None and scores.split.kind == "none" and name in _ESTIMATED:
            values[-1] = scores.metrics.get(name, values[-1])
        if len(steps) > 1 and name not in _IMPLIED:
            line = steps, _display_factor(name) * values
            groups.setdefault(_group(name), {})[_line_title(name, every)] = line
    along = _step_title(points)
    scenes = [line_plot(series, along, _axis_title(group)) for group, series in groups.items()]
    for group, scene in zip(groups, scenes, strict=True):
        if group == "accuracy" and "validation_accuracy" in every:
            scene.y_label = "Accuracy (%)"  # The legend names the two parts.
        if scores is not None and scores.split.held_out and group in _ESTIMATED:
            _add_test_score(scene, points[-1].step, group, scores)
        if points and "kept_step" in points[-1].arrays:
            add_rule(scene, float(points[-1].arrays["kept_step"]), INK, dashed=False)
            scene.legend.append(("Model kept", INK))
        _add_phases(scene, points)
    return scenes


def _line_title(name: str, names: Collection[str]) -> str:
    """Of one metric on two parts of the data, the part: the axis names the metric."""
    if f"validation_{name}" in names:
        return "Training"
    paired = name.startswith("validation_") and name.removeprefix("validation_") in names
    if paired:
        return "Validation"
    return metric_title(name)


def _add_phases(scene: Scene, points: Sequence[Snapshot]) -> None:
    """Rule a few long phases off from each other, and name them above the curves."""
    last_steps = [(phase, [*own][-1].step) for phase, own in groupby(points, lambda p: p.phase)]
    # A phase begins where the one before it ended.
    spans = [(phase, a, b) for (_, a), (phase, b) in pairwise(last_steps) if b > a]
    if not 1 < len(spans) <= _MAX_PHASES:
        return
    phases, starts, ends = zip(*spans, strict=True)
    left, bottom, right, top = scene.bounds
    scene.bounds = left, bottom, right, top + _HEADROOM * (top - bottom)
    for start in starts[1:]:
        add_rule(scene, start, FAINT)
    centres = np.column_stack([np.add(starts, ends) / 2, np.full(len(spans), scene.bounds[3])])
    room = np.subtract(ends, starts)
    scene.layers.append(Texts(centres, phases, room=room, size=0.85, lift=-0.5))


def run_curves(run: Run) -> list[Scene]:
    """`curve_scenes` of a run, as far as it has come."""
    return curve_scenes(list(run.curves), run.model.scores if run.model else None)


def _add_test_score(scene: Scene, step: int, name: str, scores: Scores) -> None:
    """The curve is of training rows, so the score on other rows is a point of its own."""
    if name not in scores.metrics:
        return
    point = np.array([[step, _display_factor(name) * scores.metrics[name]]])
    left, bottom, right, top = scene.bounds
    margin = 0.05 * (top - bottom)
    scene.bounds = left, min(bottom, point[0, 1] - margin), right, max(top, point[0, 1] + margin)
    scene.layers.append(Dots(point, palette.MARK, 8))
    scene.legend = [("Training", palette.SERIES[0]), (scores.split.part, palette.MARK)]


def overlaid(runs: Mapping[str, Sequence[Snapshot]], name: str) -> Scene:
    """One metric of several runs."""
    every = {run: series_of(points) for run, points in runs.items()}
    factor = _display_factor(name)
    series = {run: (of[name][0], factor * of[name][1]) for run, of in every.items() if name in of}
    if not series:
        return Scene(message="No curves.")
    along = _step_title([point for run in series for point in runs[run]])
    scene = line_plot(series, along, _axis_title(name))
    scene.legend = scene.legend or [(run, palette.SERIES[0]) for run in series]
    return scene
