"""The numbers and pictures of the lessons on the update rules of LVQ."""

from dataclasses import replace

import numpy as np

from phonotope.plugin import (
    FAINT,
    INK,
    Dots,
    LessonInput,
    Lines,
    SampleUpdate,
    Scene,
    Snapshot,
    Window,
    around,
    palette,
)
from phonotope_plugins.lessons.drawing import add_path, trained_again, write
from phonotope_plugins.lessons.notation import move, vector

_MARGIN = 0.04


def one_step(lesson: LessonInput) -> Scene:
    """Close to the data, and with axes against which the numbers can be checked."""
    points = np.vstack([lesson.run.sample_rows, lesson.prototypes])
    scene = replace(lesson.chart("cells"), bounds=around(points, _MARGIN))
    # An empty layer gives the legend its sample.
    scene.layers.append(Dots(np.empty((0, 2)), palette.GREY, 13, hollow=True))
    scene.legend.append(("before the move", palette.GREY))
    return scene


def update_numbers(lesson: LessonInput) -> str:
    """What the last sample did, under any of the rules."""
    update = lesson.snapshot.part(SampleUpdate)
    arrays = lesson.arrays
    if update is None or update.sample_label is None:
        return "No sample has been shown yet."
    rate = float(arrays["learning_rate"])
    sample_class = lesson.run.classes[update.sample_label]
    lines = [f"x = {vector(update.sample)}, of class {sample_class}; α = {rate:.3f}"]
    window = lesson.snapshot.part(Window)
    if window is None or not len(update.moved):
        lines.append(str(arrays["explanation"]))
    else:
        (near, far) = arrays["compared_distances"]
        width = lesson.param("window")
        edge = f"s = {1 - width:g}/{1 + width:g} = {window.window[0]:.2f}"
        lines.append(f"{near:.2f}/{far:.2f} = {near / far:.2f} > {edge}")
    for unit, previous, factor in zip(
        update.moved, update.moved_from, arrays["factors"], strict=True
    ):
        if window is None:
            name = "m"
        else:
            name = "m₊" if factor > 0 else "m₋"
        lines.append(move(name, previous, factor, lesson.prototypes[unit]))
    if "prototype_rates" in arrays and len(update.moved):
        sign = int(update.signs[0])
        first = lesson.param("learning_rate")
        wanted = rate / (1 + sign * rate)
        plus = "+" if sign > 0 else "−"
        lines.append(f"α ← {rate:.3f} / (1 {plus} {rate:.3f}) = {wanted:.3f}")
        if wanted > first:
            lines.append(f"It is capped at {first}.")
    return "\n".join(lines)


def rate_curves(lesson: LessonInput) -> Scene:
    """OLVQ1's rate of each prototype, one above the other, with a dot at each of its samples."""
    first = lesson.param("learning_rate")
    signs = lesson.tracks["signs"][:, 0]
    rates = np.nan_to_num(lesson.tracks["prototype_rates"], nan=first)
    steps = np.arange(len(rates))
    spacing = 1.4 * first
    bounds = -1, 0, steps[-1] + 1, spacing * rates.shape[1]
    scene = Scene(bounds=bounds, x_label="step", y_label="learning rate α")
    ticks = []
    for unit, label in enumerate(lesson.labels.tolist()):
        base = unit * spacing
        colour = palette.SERIES[label]
        points = np.column_stack([steps, base + rates[:, unit]])
        ticks += [(base, "0"), (base + first, f"cap {first:g}")]
        scene.layers.append(Lines(np.array([[[-1, base], [bounds[2], base]]]), FAINT))
        cap = np.array([[[-1, base + first], [bounds[2], base + first]]])
        scene.layers.append(Lines(cap, palette.GREY, dashed=True))
        add_path(scene, points, lesson.index, colour)
        won = (lesson.tracks["moved"][:, 0] == unit) & (steps <= lesson.index)
        scene.layers.append(Dots(points[won & (signs > 0)], INK, 7))
        scene.layers.append(Dots(points[won & (signs < 0)], palette.MARK, 9))
        name = f"prototype of {lesson.run.classes[label]}"
        write(scene, (steps[-1] / 2, base + first), name, colour, lift=1)
    scene.y_ticks = ticks
    scene.legend = [("right: falls", INK), ("wrong: rises", palette.MARK)]
    return scene


def _lvq3(lesson: LessonInput) -> list[Snapshot]:
    return trained_again(lesson, rule="lvq3")


def paths(lesson: LessonInput) -> Scene:
    """The paths of both rules' prototypes over the same samples, up to the present step."""
    run, colours = lesson.run, lesson.class_style.colours
    of_lvq2 = lesson.tracks["prototypes"]
    of_lvq3 = np.array([snapshot.prototypes for snapshot in _lvq3(lesson)])
    scene = Scene(bounds=around(np.vstack([run.sample_rows, *of_lvq2]), 0.06), equal=True)
    faint = palette.faded(colours[run.truth(run.sample)], 0.4)
    scene.layers += [Dots(run.sample_rows, faint, 6), Dots(of_lvq2[0], FAINT, 22, hollow=True)]
    for name, positions, colour in (("LVQ2.1", of_lvq2, palette.MARK), ("LVQ3", of_lvq3, INK)):
        now = positions[lesson.index]
        scene.layers.append(Lines(positions[: lesson.index + 1].transpose(1, 0, 2), colour, 2))
        scene.layers.append(Dots(now, colours[lesson.labels], 14, ringed=True))
        scene.legend.append((f"path under {name}", colour))
        for point in now[::2] if lesson.index else ():
            write(scene, point, name, colour, lift=1.2)
    scene.legend.append(("start", FAINT))
    return scene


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
