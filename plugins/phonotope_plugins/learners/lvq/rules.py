"""The update rules, applied sample by sample.

LVQ1, OLVQ1, LVQ2, LVQ2.1 and LVQ3 follow Kohonen, "Self-Organizing Maps" (2001), chapter 6, and
GLVQ follows Sato and Yamada (1995). Every rule moves a prototype by w ← w + factor · (x − w).
"""

from typing import NamedTuple, get_args

import numpy as np

from phonotope.plugin import (
    LANES,
    Floats,
    Ints,
    aligned,
    closest,
    from_lanes,
    frozen,
    inlined,
    kernel,
    load,
    measure,
    move,
    splat,
    store,
    to_lanes,
    where_less,
)
from phonotope_plugins.learners.lvq import Rule

_LVQ1, _OLVQ1, _LVQ2, _LVQ21, _LVQ3, _GLVQ = range(6)
NO_PROTOTYPE = 1e35
"""Padding and masked units lie beyond this squared distance."""
_MAX_REPELLED_DISTANCE = 1e28  # Squared. A farther prototype is not repelled, so it stays finite.


class Schedule(NamedTuple):
    rule: Rule
    steps: int
    rate: float
    """α(0). It falls linearly to zero over `steps` samples, except in OLVQ1."""


class Options(NamedTuple):
    threshold: float
    """s = (1 - w) / (1 + w): a sample is in the window if its ratio of distances exceeds it."""
    epsilon: float
    steepness: float
    runner_up_only: bool


class Update(NamedTuple):
    """What one sample did to two units.

    They are the winner twice in LVQ1 and OLVQ1; the nearest of the sample's class and of any
    other in GLVQ; and otherwise the two nearest.
    """

    first: int
    second: int
    first_factor: float
    second_factor: float
    first_distance: float
    """Squared, before the move; as is `second_distance`."""
    second_distance: float
    rate: float
    """α(t), or in OLVQ1 the winner's own rate."""


@inlined
def _split_by_class(
    distances: Floats, classes: Floats, label: float | np.floating, others: Floats
) -> None:
    """Keep the distances to one class in `distances` and the rest in `others`; mask with inf."""
    wanted = splat(label)
    half = splat(0.5)
    far = splat(np.inf)
    for at in range(0, len(distances), LANES):
        values = load(distances, at)
        gap = load(classes, at) - wanted
        store(distances, at, where_less(gap * gap, half, values, far))
        store(others, at, where_less(gap * gap, half, far, values))


@kernel
def _learn(
    codebook: Floats,
    classes: Floats,
    prototype_rates: Floats,
    distances: Floats,
    others: Floats,
    X: Floats,
    y: Ints,
    rule: int,
    done: int,
    steps: int,
    first_rate: float,
    options: tuple[float, float, float, bool],
) -> tuple[int, int, float, float, float, float, float]:
    """Trains `codebook` on the rows in order, and returns the fields of the last one's Update."""
    threshold, epsilon, steepness, runner_up_only = options
    one = 0
    two = 0
    factor_one = 0.0
    factor_two = 0.0
    near = 0.0
    far = 0.0
    rate = 0.0
    for row in range(len(X)):
        rate = first_rate * (steps - done - row) / steps
        label = np.float32(y[row])
        factor_one, factor_two = 0.0, 0.0
        measure(codebook, X, row, distances)
        if rule == _GLVQ:
            _split_by_class(distances, classes, label, others)
            one, two = closest(distances), closest(others)
            near = np.float64(distances[one])
            far = np.float64(others[two])
            if 0 < near + far < NO_PROTOTYPE:
                odds = np.exp(steepness * (near - far) / (near + far))
                gain = rate * 4 * odds / (1 + odds) ** 2 / (near + far)
                # Without a constant attraction, overlapping classes drive each other away.
                factor_one = gain * far + 0.5 * epsilon * rate
                factor_two = -gain * near
        elif rule <= _OLVQ1:
            one = two = closest(distances)
            near = far = np.float64(distances[one])
            sign = 1.0 if classes[one] == label else -1.0
            if runner_up_only and sign < 0:
                _split_by_class(distances, classes, classes[one], others)
                sign = -1.0 if classes[closest(others)] == label else 0.0
            if rule == _OLVQ1:
                rate = np.float64(prototype_rates[one])
                prototype_rates[one] = min(first_rate, rate / (1 + sign * rate))
            factor_one = sign * rate
        else:
            one = closest(distances)
            near = np.float64(distances[one])
            distances[one] = np.inf
            two = closest(distances)
            far = np.float64(distances[two])
            if far < NO_PROTOTYPE:
                in_window = (np.sqrt(near / far) if far > 0 else 1.0) > threshold
                first_right = classes[one] == label
                second_right = classes[two] == label
                if first_right and second_right:
                    factor_one = factor_two = epsilon * rate if rule == _LVQ3 else 0.0
                elif in_window and second_right:
                    factor_one, factor_two = -rate, rate
                elif in_window and first_right and rule != _LVQ2:
                    factor_one, factor_two = rate, -rate
        if max(near, far) > _MAX_REPELLED_DISTANCE:
            factor_one = max(factor_one, 0.0)
            factor_two = max(factor_two, 0.0)
        if factor_one != 0:
            move(codebook, one, X, row, factor_one)
        if factor_two != 0:
            move(codebook, two, X, row, factor_two)
    return one, two, factor_one, factor_two, near, far, rate


class OnlineTrainer:
    """A codebook under one schedule. How the samples are divided among calls changes nothing."""

    def __init__(
        self, prototypes: Floats, labels: Ints, schedule: Schedule, options: Options
    ) -> None:
        self.labels = labels
        self.schedule = schedule
        self.options = options
        self.done = 0
        self._codebook = to_lanes(prototypes)
        self._rule = get_args(Rule).index(schedule.rule)
        size = len(self._codebook) * LANES
        classes = aligned(size)
        classes[:] = -1
        classes[: len(labels)] = labels
        self._state: tuple[Floats, Floats, Floats, Floats]
        self._state = (classes, np.full(size, schedule.rate), aligned(size), aligned(size))

    def prototypes(self) -> Floats:
        """A (units, d) copy."""
        return from_lanes(self._codebook, len(self.labels))

    def prototype_rates(self) -> Floats:
        """(units,): the rate that OLVQ1 will use for each prototype next."""
        return self._state[1][: len(self.labels)].copy()

    def learn(self, X: Floats, y: Ints) -> Update:
        """Train on (n, d) rows in order, and return what the last one did."""
        rule = self._rule
        done = self.done
        (_, steps, rate) = self.schedule
        rows, labels = frozen(X), frozen(y, np.int32)
        self.done += len(X)
        threshold, epsilon, steepness, runner_up_only = self.options
        options = float(threshold), float(epsilon), float(steepness), bool(runner_up_only)
        return Update(
            *_learn(self._codebook, *self._state, rows, labels, rule, done, steps, rate, options)
        )
