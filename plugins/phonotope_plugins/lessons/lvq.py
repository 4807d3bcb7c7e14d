"""The numbers and pictures of the lessons on the update rules of LVQ."""

from dataclasses import replace

import numpy as np

from phonotope.plugin import (
    Dots,
    Floats,
    LessonInput,
    Method,
    SampleUpdate,
    Scene,
    Snapshot,
    Window,
    around,
    palette,
    registry,
)
from phonotope_plugins.lessons.drawing import add_path, write
from phonotope_plugins.lessons.notation import move, vector

_MARGIN = 0.04


def trained_again(lesson: LessonInput, **changes: object) -> list[Snapshot]:
    """The snapshots of the lesson's run with some other parameters, to compare it with."""
    run = lesson.run

    def train() -> list[Snapshot]:
        params = run.context.spec.chosen_params() | changes
        labels = run.truth(run.sample)
        return list(registry.find(Method, "lvq").load()(**params).steps(run.sample_rows, labels))

    return run.remembered(("trained again", repr(changes)), train)


def class_regions(lesson: LessonInput, snapshot: Snapshot, title: str = "") -> Scene:
    """The chart of that snapshot, without the numbers on its axes."""
    shown = replace(lesson, view_state=replace(lesson.view_state, snapshot=snapshot, final=False))
    scene = replace(shown.chart("cells"), x_label=None, y_label=None)
    if title:
        left, bottom, right, top = scene.bounds
        scene.bounds = left, bottom, right, top + 0.1 * (top - bottom)
        write(scene, ((left + right) / 2, top), title, lift=0.5)
    return scene


def one_step(lesson: LessonInput) -> Scene:
    """Close to the data, and with axes against which the numbers can be checked."""
    points = np.vstack([lesson.run.sample_rows, lesson.prototypes])
    return replace(lesson.chart("cells"), bounds=around(points, _MARGIN))


def update_numbers(lesson: LessonInput) -> str:
    """What the last sample did, under any of the rules."""
    update, arrays = lesson.snapshot.part(SampleUpdate), lesson.arrays
    if update is None or update.sample_label is None:
        return "No sample has been shown yet."
    rate, sample_class = float(arrays["learning_rate"]), lesson.run.classes[update.sample_label]
    lines = [f"x = {vector(update.sample)}, of class {sample_class}; α = {rate:.3f}"]
    window = lesson.snapshot.part(Window)
    if window is None or not len(update.moved):
        lines.append(str(arrays["explanation"]))
    else:
        (near, far), width = arrays["compared_distances"], lesson.param("window")
        edge = f"s = {1 - width:g}/{1 + width:g} = {window.window[0]:.2f}"
        lines.append(f"{near:.2f}/{far:.2f} = {near / far:.2f} > {edge}")
    for unit, previous, factor in zip(
        update.moved, update.moved_from, arrays["factors"], strict=True
    ):
        name = "m" if window is None else "m₊" if factor > 0 else "m₋"
        lines.append(move(name, previous, factor, lesson.prototypes[unit]))
    if "prototype_rates" in arrays and len(update.moved):
        sign, first = int(update.signs[0]), lesson.param("learning_rate")
        wanted, plus = rate / (1 + sign * rate), "+" if sign > 0 else "−"
        lines.append(f"α ← {rate:.3f} / (1 {plus} {rate:.3f}) = {wanted:.3f}")
        if wanted > first:
            lines.append(f"It is capped at {first}.")
    return "\n".join(lines)


def rate_curves(lesson: LessonInput) -> Scene:
    """OLVQ1's rate of each prototype, with a ring wherever one was wrong."""
    first, rates = lesson.param("learning_rate"), lesson.tracks["prototype_rates"]
    rates = np.nan_to_num(rates, nan=first)
    steps = np.arange(len(rates))
    bounds = -1, 0, steps[-1] + 1, 1.08 * first
    scene = Scene(bounds=bounds, x_label="step", y_label="each prototype's own rate α")
    for unit, label in enumerate(lesson.labels.tolist()):
        points = np.column_stack([steps, rates[:, unit]])
        add_path(scene, points, lesson.index, palette.SERIES[label])
        rises = np.flatnonzero(np.diff(rates[:, unit]) > 0) + 1
        scene.layers.append(Dots(points[rises], palette.MARK, 11, hollow=True))
    scene.legend = [("wrong, so the rate rises", palette.MARK)]
    return scene


def _lvq3(lesson: LessonInput) -> list[Snapshot]:
    return trained_again(lesson, rule="lvq3")


def _with_paths(lesson: LessonInput, snapshot: Snapshot, positions: Floats, title: str) -> Scene:
    """`positions` is (steps, units, 2). Both rules get the bounds of LVQ2.1's paths."""
    points = np.vstack([lesson.run.sample_rows, *lesson.tracks["prototypes"]])
    scene = replace(class_regions(lesson, snapshot), bounds=around(points, 0.08))
    prototypes = Dots(positions[lesson.index], lesson.class_style.colours[lesson.labels], 14, True)
    # The regions say nothing of where the prototypes are, and would hide the paths.
    scene.layers = [layer for layer in scene.layers if isinstance(layer, Dots)]
    for unit, label in enumerate(lesson.labels.tolist()):
        add_path(scene, positions[:, unit], lesson.index, palette.SERIES[label])
    scene.layers.append(prototypes)
    left, _, right, top = scene.bounds
    write(scene, ((left + right) / 2, top), title, lift=0.5)
    return scene


def paths(lesson: LessonInput) -> Scene:
    return _with_paths(lesson, lesson.snapshot, lesson.tracks["prototypes"], "LVQ2.1")


def paths_of_lvq3(lesson: LessonInput) -> Scene:
    snapshots = _lvq3(lesson)
    positions = np.array([snapshot.prototypes for snapshot in snapshots])
    return _with_paths(lesson, snapshots[lesson.index], positions, "LVQ3")


def divergence_numbers(lesson: LessonInput) -> str:
    rows = lesson.run.sample_rows
    lines = [f"After {lesson.snapshot.step:,} samples, the farthest from the mean:"]
    for name, points in (
        ("A sample", rows),
        ("A prototype of LVQ2.1", lesson.prototypes),
        ("A prototype of LVQ3", _lvq3(lesson)[lesson.index].prototypes),
    ):
        lines.append(f"{name}: {np.linalg.norm(points - rows.mean(axis=0), axis=1).max():.1f}")
    return "\n".join(lines)
