"""The formulas and pictures of the lessons on learning vector quantization."""

from dataclasses import replace

import numpy as np

from phonotope.plugin import (
    INK,
    Floats,
    Ints,
    KeptStep,
    LessonInput,
    SampleUpdate,
    Scene,
    Texts,
    add_rule,
    around,
    line_plot,
    palette,
)
from phonotope_plugins.lessons.notation import indexed, mark_example, move, vector

_VALIDATION = "validation_accuracy"


def _discriminants(lesson: LessonInput, rows: Floats) -> Floats:
    """(n, classes): each class's true density at the rows, times its prior."""
    assert lesson.run.data is not None and lesson.run.data.gaussians is not None
    gaussians = lesson.run.data.gaussians
    gaps = rows - gaussians["means"][:, None]
    squares = np.vecdot(gaps @ np.linalg.inv(gaussians["covariances"]), gaps)
    peaks = gaussians["weights"] / (2 * np.pi * np.sqrt(np.linalg.det(gaussians["covariances"])))
    return np.asarray(peaks * np.exp(-squares.T / 2))


def _answers(lesson: LessonInput, rows: Floats) -> Ints:
    stage = lesson.snapshot.stage()
    assert stage is not None
    return np.asarray(lesson.labels[stage.assign(rows).units])


def _example(lesson: LessonInput) -> Floats:
    """One of nine points on a line across two of the borders."""
    fraction = (int(lesson.chart_options["example"]) - 1) / 8
    return np.array([-2 + 4 * fraction, 1 - 1.5 * fraction], np.float32)


def with_example(lesson: LessonInput) -> Scene:
    return mark_example(lesson.chart("cells"), _example(lesson))


def bayes_formula(lesson: LessonInput) -> str:
    run, x = lesson.run, _example(lesson)[None]
    values, classes = _discriminants(lesson, x)[0], run.classes
    best, predicted = (
        _discriminants(lesson, run.sample_rows).argmax(1),
        _answers(lesson, run.sample_rows),
    )
    answer = classes[_answers(lesson, x)[0]]
    return "\n".join(
        [
            "δₖ(x) = p(x | k)·P(k); the largest wins.",
            ", ".join(f"{name}: {value:.4f}" for name, value in zip(classes, values, strict=True)),
            f"At x, Bayes says {classes[values.argmax()]} and LVQ {answer}.",
            f"They agree on {(best == predicted).mean():.1%} of the points.",
            f"Even Bayes is right on only {(best == run.truth(run.sample)).mean():.1%}.",
        ]
    )


def with_rates(lesson: LessonInput) -> Scene:
    """Each prototype's rate under it, or above it where its arrow points down."""
    scene, first = lesson.chart("cells"), lesson.param("learning_rate")
    rates = lesson.arrays.get("prototype_rates", np.full(len(lesson.prototypes), first))
    texts, above = np.array([f"α = {rate:.3f}" for rate in rates]), np.zeros(len(rates), bool)
    if (update := lesson.snapshot.part(SampleUpdate)) is not None:
        above[update.moved] = lesson.prototypes[update.moved, 1] < update.moved_from[:, 1]
    for side, lift in ((above, 2.3), (~above, -1.2)):  # The prototype's number is just above it.
        written = Texts(lesson.prototypes[side], texts[side].tolist(), lift=lift, movable=True)
        scene.layers.append(written)
    return scene


def update_formula(lesson: LessonInput) -> str:
    """What the last sample did, under any of the rules."""
    if (update := lesson.snapshot.part(SampleUpdate)) is None:
        return "m ← m ± α·(x − m)\nNo sample has been shown yet."
    assert update.sample_label is not None
    arrays, rate = lesson.arrays, float(lesson.arrays["learning_rate"])
    lines = [f"x = {vector(update.sample)}, class {lesson.run.classes[update.sample_label]}"]
    lines += [str(arrays["explanation"])]
    lines[0] += f", α = {rate:.3f}"
    for unit, previous, factor in zip(
        update.moved, update.moved_from, arrays["factors"], strict=True
    ):
        signed = f"{'+' if factor > 0 else '−'} {abs(factor):.3f}"
        lines.append(move(indexed("m", unit), previous, signed, lesson.prototypes[unit]))
    if "prototype_rates" in arrays and len(update.moved):
        sign, first = int(update.signs[0]), lesson.param("learning_rate")
        wanted, plus = rate / (1 + sign * rate), "+" if sign > 0 else "−"
        lines.append(f"α ← {rate:.3f} / (1 {plus} {rate:.3f}) = {wanted:.3f}")
        if wanted > first:
            lines.append(f"It is capped at {first}.")
    return "\n".join(lines)


def all_prototypes(lesson: LessonInput) -> Scene:
    """The cells, in bounds that grow to keep every prototype in view."""
    scene = lesson.chart("cells")
    corners = np.vstack([np.reshape(scene.bounds, (2, 2)), 1.1 * lesson.prototypes])
    return replace(scene, bounds=around(corners, 0))


def divergence_formula(lesson: LessonInput) -> str:
    rows, rule = lesson.run.sample_rows, lesson.param("rule")
    mean = rows.mean(axis=0)
    reach, extent = (
        np.linalg.norm(each - mean, axis=1).max() for each in (lesson.prototypes, rows)
    )
    right = (_answers(lesson, rows) == lesson.run.truth(lesson.run.sample)).mean()
    rules = ["Attract: m ← m + α·(x − m)", "Repel: m ← m − α·(x − m)"]
    if rule == "lvq3":
        rules.append("Both right: m ← m + ε·α·(x − m)")
    return "\n".join(
        [
            *rules,
            "Repulsion grows with the distance ‖x − m‖.",
            f"Farthest prototype from the mean: {reach:.1f}",
            f"Farthest point from the mean: {extent:.1f}",
            f"Right: {right:.1%} of all points",
        ]
    )


def _checks(lesson: LessonInput) -> Floats:
    """(checks, 3): the samples so far, and the training and validation accuracy in per cent."""
    checks = [each for each in lesson.curves if _VALIDATION in each.metrics]
    return np.array(
        [
            (each.step, 100 * each.metrics["accuracy"], 100 * each.metrics[_VALIDATION])
            for each in checks
            if each.phase != "keep best"
        ]
    )


def accuracy_curves(lesson: LessonInput) -> Scene:
    steps, training, validation = _checks(lesson).T
    series = {"training": (steps, training), "validation": (steps, validation)}
    scene, kept = line_plot(series, "samples", "% right"), lesson.snapshot.part(KeptStep)
    left, bottom, right, top = scene.bounds
    scene.bounds = left, bottom, 1.08 * right, top  # Room for the last number on the axis.
    colour = palette.MARK if kept else INK
    add_rule(scene, kept.kept_step if kept else lesson.snapshot.step, colour)
    scene.legend.append(("kept" if kept else "now", colour))
    return scene


def stopping_formula(lesson: LessonInput) -> str:
    checks, kept = _checks(lesson), lesson.snapshot.part(KeptStep)
    so_far = checks[checks[:, 0] <= lesson.snapshot.step]
    best = so_far[::-1][so_far[::-1, 2].argmax()]
    rows = {"Start": checks[0], "Kept" if kept else "Best": best, "Latest": so_far[-1]}
    lines = [
        f"{name}, at {step:,.0f} samples: {training:.0f}%, {validation:.0f}%"
        for name, (step, training, validation) in rows.items()
    ]
    stranded = _discriminants(lesson, lesson.prototypes).argmax(axis=1) != lesson.labels
    lines.append(f"Prototypes across the Bayes border: {stranded.sum()}")
    return "\n".join(["Right in training, and in validation:", *lines])
