"""Pictures of what goes wrong if the lecture's slides are followed as printed."""

from functools import cache

import numpy as np

from phonotope.plugin import (
    INK,
    Dots,
    Floats,
    LessonInput,
    Lines,
    Method,
    Scene,
    around,
    geometry,
    palette,
    registry,
    stages,
)
from phonotope_plugins.lessons.drawing import BLUE, ORANGE, Panel, add_title, write
from phonotope_plugins.lessons.notation import numbers, vector

_SLIDE = "as on the slide"
_CORRECT = "correct"
_FIRST_RATE = 0.3
_MISTAKES = 3
_EPSILON = 0.1
_OWN = np.array([-1.6, 0])
_OTHER = np.array([1.6, 0])
_SAMPLE = np.array([0.2, 0.9])
_RATE = 0.35


def _two_curves(x: Floats, slide: Floats, correct: Floats, x_label: str, y_label: str) -> Scene:
    curves = np.array([np.column_stack([x, slide]), np.column_stack([x, correct])])
    scene = Scene(bounds=around(curves, 0.08), x_label=x_label, y_label=y_label)
    scene.layers += [Lines(curves[:1], palette.MARK, 3), Lines(curves[1:], BLUE, 3)]
    widest = int(np.abs(slide - correct).argmax())
    side = np.sign(slide[widest] - correct[widest])
    write(scene, curves[0, widest], _SLIDE, palette.MARK, lift=side)
    write(scene, curves[1, widest], _CORRECT, BLUE, lift=-side)
    return scene


def _two_panels(left: float, bottom: float) -> tuple[Scene, list[Panel]]:
    """The slide's above the correct one, each around zero and reaching to that corner."""
    bounds = left, bottom, -left, -bottom
    scene = Scene(bounds=(1.03 * left, 3.5 * bottom, -1.03 * left, -1.35 * bottom), equal=True)
    shifts = {"As on the slide": 0, "Correct": 2.45 * bottom}
    return scene, [Panel(scene, bounds, (0, y), title) for title, y in shifts.items()]


@cache
def scatters() -> Floats:
    """(2, steps): the slide's W and the true one, in per cent of their values at the first step."""
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.normal(0, 1, (300, 2)), rng.normal((9, 0), 0.5, (12, 2))])
    learner = registry.find(Method, "kmeans").load()(n_clusters=2, init=[[-1, 0], [1, 0]], tol=0)
    values = []
    for snapshot in learner.steps(rows):
        if snapshot.phase == "assign":
            winners = snapshot.stage().assign(rows.astype(np.float32))
            squares = winners.distances**2
            values.append([np.bincount(winners.units)[winners.units] @ squares, squares.sum()])
    return np.asarray(100 * np.transpose(values) / np.array(values[0])[:, None])


def weighted_scatter(lesson: LessonInput) -> Scene:
    slide, correct = scatters()
    steps = np.arange(1.0, len(slide) + 1)
    scene = _two_curves(steps, slide, correct, "iteration", "scatter W, in % of its first value")
    return add_title(scene, "Error 1: weighted by cluster size, k-means' scatter rises")


def memberships(x: Floats, exponent: float) -> Floats:
    """Of the prototype at 0, for samples between it and one at 1."""
    return np.asarray(1 / (1 + (x**2 / (1 - x) ** 2) ** exponent))


def fuzzy_exponent(lesson: LessonInput) -> Scene:
    x = np.linspace(0, 0.999, 200)
    labels = "place between two prototypes", "membership of the left one, with b = 2"
    scene = _two_curves(x, memberships(x, 2), memberships(x, 1), *labels)
    return add_title(scene, "Error 2: the memberships of fuzzy k-means are too sharp")


def splits() -> tuple[Floats, Floats, Floats]:
    """(n, 2) centred samples, and the (2, 2) prototypes after each way of splitting their mean."""
    half = np.random.default_rng(0).normal((2.2, 0), 0.55, (120, 2))
    rows = np.vstack([half, -half]).astype(np.float32)
    steps = registry.find(Method, "lbg").load()(n_clusters=2).steps(rows)
    split = next(snapshot for snapshot in steps if snapshot.phase == "split")
    return rows, np.outer([1 + _EPSILON, 1 - _EPSILON], rows.mean(axis=0)), split.prototypes


def split_at_zero(lesson: LessonInput) -> Scene:
    rows, *pairs = splits()
    scene, panels = _two_panels(-4.4, -1.8)
    for panel, pair, note in zip(
        panels, pairs, ("both on one spot", "they move apart"), strict=True
    ):
        panel.rows(rows, palette.same(palette.GREY, len(rows)))
        panel.prototypes(pair, palette.rgba([BLUE, ORANGE]))
        panel.write((0, 0.6), note)
    return add_title(scene, "Error 3: multiplying cannot split a prototype at zero")


def rates(cap: float) -> Floats:
    """Of a prototype that is wrong several times in a row."""
    values = [_FIRST_RATE]
    for _ in range(_MISTAKES):
        values.append(min(cap, values[-1] / (1 - values[-1])))
    return np.array(values)


def uncapped_rate(lesson: LessonInput) -> Scene:
    mistakes = np.arange(_MISTAKES + 1.0)
    labels = "mistakes in a row", "OLVQ1's learning rate α"
    scene = _two_curves(mistakes, rates(np.inf), rates(_FIRST_RATE), *labels)
    scene.x_ticks = [(count, f"{count:.0f}") for count in mistakes]
    return add_title(scene, "Error 4: without a cap, OLVQ1's rate explodes")


def moved_pair(sign: int) -> Floats:
    """(2, 2): the prototype of the sample's class and the other, after a step with that sign."""
    pair = np.array([_OWN, _OTHER])
    return np.asarray(pair + _RATE * np.array([[sign], [-sign]]) * (_SAMPLE - pair))


def swapped_roles(lesson: LessonInput) -> Scene:
    scene, panels = _two_panels(-3.4, -1.5)
    colours = palette.rgba([BLUE, ORANGE])
    pair = np.array([_OWN, _OTHER])
    for panel, sign, note in zip(panels, (-1, 1), ("still wrong", "now right"), strict=True):
        moved = moved_pair(sign)
        panel.regions(stages.codebook(moved.astype(np.float32)), colours)
        panel.prototypes(moved, colours)
        panel.lines(geometry.arrows(pair, moved, 0.2), 2.5)
        panel.add(Dots(_SAMPLE[None], INK, 17), Dots(_SAMPLE[None], BLUE, 11))
        panel.write(_SAMPLE + (0, 0.33), f"blue sample: {note}")
    return add_title(scene, "Error 5: LVQ2.1 has attraction and repulsion swapped")


def error_numbers(lesson: LessonInput) -> str:
    match lesson.chart_options["error"]:
        case "weighted_scatter":
            slide, correct = scatters()[:, -1]
            return f"The slide's W ends at {slide:.0f}%, and the true at {correct:.0f}%."
        case "fuzzy_exponent":
            slide, correct = (memberships(np.array([1 / 3]), power)[0] for power in (2, 1))
            return f"At distances 1 and 2, with b = 2:\nγ = {slide:.2f} in place of {correct:.2f}"
        case "split_at_zero":
            return f"(0, 0) · (1 ± {_EPSILON}) = {vector(splits()[1][0])}"
        case "uncapped_rate":
            return f"α = {numbers(rates(np.inf))}"
    lines = [f"Distance from x to m₊ before: {np.linalg.norm(_SAMPLE - _OWN):.2f}"]
    for sign, name in ((-1, _SLIDE), (1, _CORRECT)):
        lines.append(f"After, {name}: {np.linalg.norm(_SAMPLE - moved_pair(sign)[0]):.2f}")
    return "\n".join(lines)
