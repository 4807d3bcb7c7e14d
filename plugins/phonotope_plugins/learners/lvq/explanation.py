"""What one training sample did, in numbers and in words, for stepping through a rule."""

from dataclasses import dataclass

import numpy as np

from phonotope.plugin import Array, Floats, Ints, Part, SampleUpdate, Window
from phonotope_plugins.learners.lvq.rules import NO_PROTOTYPE, OnlineTrainer, Update

_WINDOW_RULES = ("lvq2", "lvq2.1", "lvq3")
_DIVERGING = (
    " A prototype has left the data: where repulsion outweighs attraction the rule diverges, "
    "so it is stopped early."
)


@dataclass(frozen=True)
class RuleNumbers(Part):
    """The numbers behind a SampleUpdate."""

    learning_rate: float
    """α(t), or in OLVQ1 the winner's own rate."""
    factors: Floats
    """(m,): each moved unit went from m to m + factor · (sample − m)."""
    compared_distances: Floats
    """(2,) plain distances to the units of `rules.Update`, before the move."""
    formula: str
    """The update with its numbers, one line for each moved unit."""
    explanation: str
    """Why these units moved, or why none did."""
    prototype_rates: Floats | None = None
    """(units,): OLVQ1's rates after the step."""


def explained_step(
    trainer: OnlineTrainer, sample: Floats, label: Ints, extent: tuple[Floats, Floats]
) -> dict[str, Array]:
    """Train on a (1, d) sample, and return the snapshot's arrays that describe the step.

    `extent` holds the smallest and the largest value of each column of the data.
    """
    old_prototypes = trainer.prototypes()
    rule = trainer.schedule.rule
    update = trainer.learn(sample, label)
    pair = np.array([update.first, update.second])
    factors = np.array([update.first_factor, update.second_factor])
    moved, factors = pair[factors != 0], factors[factors != 0]
    distances = np.sqrt([update.first_distance, update.second_distance])
    ratio = distances[0] / distances[1] if distances[1] else 1.0
    explanation = _reason(trainer, update, int(label[0]), ratio)
    margin = 0.1 * (extent[1] - extent[0])
    if ((old_prototypes < extent[0] - margin) | (old_prototypes > extent[1] + margin)).any():
        explanation += _DIVERGING
    numbers = RuleNumbers(
        update.rate,
        factors,
        distances,
        _formula(rule, update.rate, moved, factors),
        explanation,
        trainer.prototype_rates() if rule == "olvq1" else None,
    )
    signs = np.sign(factors).astype(np.int32)
    step = SampleUpdate(sample[0].copy(), moved, old_prototypes[moved], signs, int(label[0]))
    arrays = step.arrays() | numbers.arrays()
    if rule in _WINDOW_RULES and len(old_prototypes) > 1:
        ratios = np.array([trainer.options.threshold, ratio])
        arrays |= Window(pair, ratios, wrong_side_only=rule == "lvq2").arrays()
    return arrays


def _formula(rule: str, rate: float, moved: Ints, factors: Floats) -> str:
    lines = [f"The winner's own rate α = {rate:.4g}" if rule == "olvq1" else f"α(t) = {rate:.4g}"]
    for unit, factor in zip(moved.tolist(), factors.tolist(), strict=True):
        sign = "+" if factor > 0 else "−"
        lines.append(f"m{unit} ← m{unit} {sign} {abs(factor):.4g} · (x − m{unit})")
    return "\n".join(lines)


def _reason(trainer: OnlineTrainer, update: Update, label: int, ratio: float) -> str:
    rule = trainer.schedule.rule
    if not update.rate:
        return "Nothing moved, because the learning rate is zero."
    if not max(update.first_distance, update.second_distance) < NO_PROTOTYPE:
        return "Nothing moved, because the rule found no second prototype to compare."
    if rule in _WINDOW_RULES:
        return _window_reason(trainer, update, label, ratio)
    if rule == "glvq":
        near, far = update.first_distance, update.second_distance
        if not near + far:
            return "Nothing moved, because both prototypes lie on the sample."
        return (
            f"μ = (d⁺ − d⁻)/(d⁺ + d⁻) = {(near - far) / (near + far):.2f}. The nearest prototype "
            "of the sample's class is attracted and the nearest other one repelled, the more so "
            "the closer μ is to 0."
        )
    if trainer.labels[update.first] == label:
        return "The winner has the sample's class, so it is attracted."
    if update.first_factor:
        return "The winner has another class than the sample, so it is repelled."
    return "Nothing moved: the winner is wrong, but the sample's class is not the runner-up."


def _window_reason(trainer: OnlineTrainer, update: Update, label: int, ratio: float) -> str:
    threshold = trainer.options.threshold
    first_right, second_right = trainer.labels[[update.first, update.second]] == label
    if first_right and second_right:
        if update.first_factor:
            return "Both nearest prototypes have the sample's class, so both are attracted by εα."
        return "Nothing moved, because both nearest prototypes have the sample's class."
    if not (first_right or second_right):
        return "Nothing moved, because neither nearest prototype has the sample's class."
    if first_right and trainer.schedule.rule == "lvq2":
        return "Nothing moved, because LVQ2 acts only when the nearest prototype is wrong."
    if ratio <= threshold:
        return (
            f"Nothing moved, because the sample is outside the window: d₁/d₂ = {ratio:.2f} does "
            f"not exceed {threshold:.2f}."
        )
    return (
        f"The sample is in the window (d₁/d₂ = {ratio:.2f} > {threshold:.2f}), so the prototype "
        "of its class is attracted and the other is repelled."
    )
