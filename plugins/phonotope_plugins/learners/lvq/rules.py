"""The six rules, applied sample by sample."""

from typing import NamedTuple, get_args

import numpy as np

from phonotope.arrays import Array, Floats, Ints, frozen
from phonotope.kernels.blocks import aligned
from phonotope.kernels.compiler import inlined, kernel
from phonotope.kernels.lanes import LANES, load, splat, store, where_less
from phonotope.kernels.online import closest, from_book, measure, move, to_book
from phonotope_plugins.learners.lvq import Rule

_LVQ1, _OLVQ1, _LVQ2, _LVQ21, _LVQ3, _GLVQ = range(6)
_TETHER = 0.5
_NO_PROTOTYPE = 1e35  # Squared distances: padding and masked units lie beyond this.
_ESCAPED = 1e28  # A prototype this far away is repelled no more, so it stays finite.


class Schedule(NamedTuple):
    rule: Rule
    steps: int
    rate: float


class Options(NamedTuple):
    edge: float
    """s = (1 - w) / (1 + w): a sample is in the window if its ratio of distances exceeds it."""
    epsilon: float
    steepness: float
    runner_up_only: bool


@inlined
def _divide(distances: Floats, classes: Floats, label: float | np.floating, others: Floats) -> None:
    """Leave the distances to one class where they are, and move all the rest to `others`."""
    wanted, half, far = splat(label), splat(0.5), splat(np.inf)
    for at in range(0, len(distances), LANES):
        values, gap = load(distances, at), load(classes, at) - wanted
        store(distances, at, where_less(gap * gap, half, values, far))
        store(others, at, where_less(gap * gap, half, far, values))


@kernel
def _learn(
    book: Floats,
    classes: Floats,
    own_rates: Floats,
    distances: Floats,
    others: Floats,
    X: Floats,
    y: Ints,
    rule: int,
    done: int,
    steps: int,
    first_rate: float,
    options: tuple[float, float, float, bool],
) -> tuple[int, float, int, float, float]:
    """Returns the last sample's two units, each with its signed rate, and its distance ratio."""
    edge, epsilon, steepness, runner_up_only = options
    one, two, pull_one, pull_two, ratio = 0, 0, 0.0, 0.0, 0.0
    for row in range(len(X)):
        rate, label = first_rate * (steps - done - row) / steps, np.float32(y[row])
        pull_one, pull_two, ratio = 0.0, 0.0, 0.0
        measure(book, X, row, distances)
        if rule == _GLVQ:
            _divide(distances, classes, label, others)
            one, two = closest(distances), closest(others)
            near, far = np.float64(distances[one]), np.float64(others[two])
            if 0 < near + far < _NO_PROTOTYPE:
                odds = np.exp(steepness * (near - far) / (near + far))
                share = rate * 4 * odds / (1 + odds) ** 2 / (near + far)
                # Without the steady pull, overlapping classes drive each other out of the data.
                pull_one, pull_two = share * far + _TETHER * epsilon * rate, -share * near
        elif rule <= _OLVQ1:
            one = two = closest(distances)
            near = far = np.float64(distances[one])
            sign = 1.0 if classes[one] == label else -1.0
            if runner_up_only and sign < 0:
                _divide(distances, classes, classes[one], others)
                sign = -1.0 if classes[closest(others)] == label else 0.0
            if rule == _OLVQ1:
                rate = own_rates[one]
                own_rates[one] = min(first_rate, rate / (1 + sign * rate))
            pull_one = sign * rate
        else:
            one = closest(distances)
            near, distances[one] = np.float64(distances[one]), np.inf
            two = closest(distances)
            far = np.float64(distances[two])
            if far < _NO_PROTOTYPE:
                ratio = np.sqrt(near / far) if far > 0 else 1.0
                first_right, second_right = classes[one] == label, classes[two] == label
                if first_right and second_right:
                    pull_one = pull_two = epsilon * rate if rule == _LVQ3 else 0.0
                elif ratio > edge and second_right:
                    pull_one, pull_two = -rate, rate
                elif ratio > edge and first_right and rule != _LVQ2:
                    pull_one, pull_two = rate, -rate
        if max(near, far) > _ESCAPED:
            pull_one, pull_two = max(pull_one, 0.0), max(pull_two, 0.0)
        if pull_one != 0:
            move(book, one, X, row, pull_one)
        if pull_two != 0:
            move(book, two, X, row, pull_two)
    return one, pull_one, two, pull_two, ratio


class Tuner:
    """A codebook under one schedule. How the samples are cut into calls changes nothing."""

    def __init__(
        self, prototypes: Floats, labels: Ints, schedule: Schedule, options: Options
    ) -> None:
        self.schedule, self.options, self.done = schedule, options, 0
        self._count, self._book = len(prototypes), to_book(prototypes)
        self._rule = get_args(Rule).index(schedule.rule)
        size = len(self._book) * LANES
        classes = aligned(size)
        classes[:] = -1
        classes[: len(labels)] = labels
        self._state: tuple[Floats, Floats, Floats, Floats]
        self._state = (classes, np.full(size, schedule.rate), aligned(size), aligned(size))

    def prototypes(self) -> Floats:
        return from_book(self._book, self._count)

    def learn(self, X: Floats, y: Ints) -> tuple[int, float, int, float, float]:
        rule, done, (_, steps, rate) = self._rule, self.done, self.schedule
        rows, labels = frozen(X), frozen(y, np.int32)
        self.done += len(X)
        edge, epsilon, steepness, runner_up_only = self.options
        options = float(edge), float(epsilon), float(steepness), bool(runner_up_only)
        return _learn(self._book, *self._state, rows, labels, rule, done, steps, rate, options)

    def show(self, X: Floats, y: Ints) -> dict[str, Array]:
        """Learn from one sample, and say what it did."""
        before = self.prototypes()
        one, pull_one, two, pull_two, ratio = self.learn(X, y)
        pair, pulls = np.array([one, two]), np.array([pull_one, pull_two])
        shown = {
            "sample": X[0].copy(),
            "sample_label": np.array(y[0]),
            "moved": pair[pulls != 0],
            "signs": np.sign(pulls[pulls != 0]).astype(np.int32),
            "moved_from": before[pair[pulls != 0]],
        }
        if self._rule in (_LVQ2, _LVQ21, _LVQ3) and self._count > 1:
            shown |= {"pair": pair, "window": np.array([self.options.edge, ratio])}
        return shown
