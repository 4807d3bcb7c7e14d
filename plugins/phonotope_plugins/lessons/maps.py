"""The formulas and pictures of the lessons on maps."""

from dataclasses import replace

import numpy as np

from phonotope.plugin import (
    Floats,
    Lattice,
    LessonInput,
    Neighbourhood,
    SampleUpdate,
    Scene,
    metrics,
)
from phonotope_plugins.lessons.notation import move, number, vector


def _lattice_of(lesson: LessonInput) -> Lattice:
    assert lesson.snapshot.lattice is not None
    return lesson.snapshot.lattice


def _apart(lesson: LessonInput, unit: int) -> Floats:
    """(units,): each one's distance on the lattice from that unit."""
    positions = _lattice_of(lesson).positions
    return np.asarray(np.linalg.norm(positions - positions[unit], axis=1))


def _errors(lesson: LessonInput) -> list[str]:
    stage = lesson.snapshot.stage()
    assert stage is not None
    found = stage.assign(lesson.run.sample_rows, runner_up=True)
    assert found.units is not None and found.runner_up is not None and found.distances is not None
    folded = metrics.topographic_error(_lattice_of(lesson), found.units, found.runner_up)
    return [
        f"Mean distance to the winner: {number(found.distances.mean())}",
        f"Best two units not neighbours: {folded:.1%}",
    ]


def lattice(lesson: LessonInput) -> Scene:
    """The neighbourhood weights, which are all zero before the first sample."""
    if lesson.has("pulls"):
        return replace(lesson.chart("neighbourhood"), scale=None)
    return Scene(message="No sample has been shown yet.")


def sample_formula(lesson: LessonInput) -> str:
    lines = ["m ← m + α·h·(x − m),  h = exp(−r²/2σ²)"]
    update, pull = lesson.snapshot.part(SampleUpdate), lesson.snapshot.part(Neighbourhood)
    if update is None or pull is None or pull.winner is None or pull.pulls is None:
        return "\n".join([*lines, "r is a unit's lattice distance from the winner."])
    assert lesson.previous.prototypes is not None and pull.rate is not None
    previous, apart = lesson.previous.prototypes, _apart(lesson, pull.winner)
    lines.append(f"x = {vector(update.sample)}, α = {pull.rate:.3f}, σ = {pull.radius:.2f}")
    for name, unit in (("The winner", pull.winner), ("A neighbour", int(apart.argsort()[1]))):
        weight = pull.pulls[unit]
        lines.append(f"{name}: r = {apart[unit]:.0f}, h = {weight:.3f}")
        lines.append(
            move("m", previous[unit], f"+ {pull.rate * weight:.3f}", lesson.prototypes[unit])
        )
    return "\n".join(lines)


def unfolding_formula(lesson: LessonInput) -> str:
    pull, total = lesson.snapshot.part(Neighbourhood), lesson.param("n_steps")
    rate, first, last = map(lesson.param, ("learning_rate", "radius", "final_radius"))
    now = (pull.rate, pull.radius) if pull else (rate, first)
    return "\n".join(
        [
            "m ← m + α(t)·h·(x − m)",
            f"t = {lesson.snapshot.step:,} of T = {total:,} samples",
            f"Rate α = {rate}·(1 − t/T) = {now[0]:.3f}",
            f"Radius σ = {last} + {first - last:g}·(1 − t/T) = {now[1]:.1f}",
            *_errors(lesson),
        ]
    )


def batch_formula(lesson: LessonInput) -> str:
    """One feature of one unit: the selected unit, or else the one that has most of it."""
    lines = ["Each epoch: m = Σ h·x / Σ h, over all words", "h = exp(−r²/2σ²), r from x's winner"]
    pull, previous = lesson.snapshot.part(Neighbourhood), lesson.previous.stage()
    if pull is None or previous is None:
        return "\n".join(lines)
    letter, rows = str(lesson.chart_options["Feature"]), lesson.run.sample_rows
    column = lesson.run.feature_names.index(letter)
    values = lesson.prototypes[:, column]
    unit = int(lesson.selected[0] if len(lesson.selected) else values.argmax())
    weights = np.exp(-(_apart(lesson, unit)[previous.assign(rows).units] ** 2) / 2 / pull.radius**2)
    which = "The selected unit" if len(lesson.selected) else f"The unit richest in {letter}"
    total, dutch = weights.sum(), weights[lesson.run.truth(lesson.run.sample) == 0].sum()
    lines += [
        f"{which}, at σ = {pull.radius:.2f}:",
        f"m = {weights @ rows[:, column]:.2f} / {total:.2f} = {values[unit]:.2f} {letter} a word",
        f"{dutch / total:.0%} of its weight is {lesson.run.classes[0]} words.",
    ]
    return "\n".join(lines)


def speech_formula(lesson: LessonInput) -> str:
    lines = ["The winner is c = argminᵢ ‖x − mᵢ‖", *_errors(lesson)]
    pairs, labels = _lattice_of(lesson).edges, lesson.labels
    kinds = np.array([*lesson.class_style.broad_classes, ""])[labels]
    alike, chance = (kinds[pairs[:, 0]] == kinds[pairs[:, 1]]).mean(), kinds[:, None] == kinds
    lines.append(f"Neighbours of one colour: {alike:.0%}")
    lines.append(f"Any two units: {chance.mean():.0%}")
    for unit in lesson.selected[:1].tolist():
        lines.append(f"Unit {unit} is {lesson.class_style.texts[labels[unit]]}.")
        lines[-1] += f" It wins {lesson.hits[unit]:,} frames."
    return "\n".join(lines)
