"""The points of a sweep, and their ranking."""

import itertools
import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from phonotope.errors import InputError
from phonotope.experiments.statistics import badness, main_metric
from phonotope.plugin import registry
from phonotope.plugin.descriptors import FrontEndKind, Method
from phonotope.plugin.params import checked, plain
from phonotope.spec import RunSpec

FEATURES = "features."
MAX_RUNS = 10_000


@dataclass(frozen=True)
class Sweep:
    spec: RunSpec
    grid: Mapping[str, Sequence[Any]]
    """Values for parameters of the method, or with the prefix "features." of the front end."""
    seeds: tuple[int, ...] = (0,)
    metric: str | None = None

    def __post_init__(self) -> None:
        count = math.prod(map(len, self.grid.values())) * len(self.seeds)
        if not 1 <= count <= MAX_RUNS:
            raise InputError(f"A sweep has from 1 to {MAX_RUNS:,} runs, not {count:,}.")
        grid = {
            name: list({repr(v): v for v in (self._checked(name, v) for v in values)}.values())
            for name, values in self.grid.items()
        }
        object.__setattr__(self, "grid", grid)

    def points(self) -> list[tuple[dict[str, Any], int]]:
        """Each run's values and seed."""
        combinations = itertools.product(*self.grid.values())
        return [
            (dict(zip(self.grid, values, strict=True)), seed)
            for values in combinations
            for seed in self.seeds
        ]

    def spec_of(self, values: Mapping[str, Any], seed: int) -> RunSpec:
        """The ordinary run at one point: on all the training data, and scored on the test part."""
        params, settings = dict(self.spec.params), dict(self.spec.feature_settings)
        for name, value in values.items():
            (settings if name.startswith(FEATURES) else params)[name.removeprefix(FEATURES)] = value
        return replace(self.spec, params=params, feature_settings=settings, seed=seed)

    def _checked(self, name: str, value: Any) -> Any:
        owner: Method | FrontEndKind = registry.find(Method, self.spec.method)
        if name.startswith(FEATURES):
            owner = registry.find(FrontEndKind, self.spec.chosen_features().name)
        (typed,) = checked(owner.params, {name.removeprefix(FEATURES): value}, owner.name).values()
        return plain(typed)


@dataclass(frozen=True)
class Result:
    """One run's scores on validation data."""

    values: dict[str, Any]
    seed: int
    scores: dict[str, Any] = field(default_factory=dict)
    error: str = ""
    resumed: bool = False
    """It was finished before an interruption."""


@dataclass(frozen=True)
class Rank:
    values: dict[str, Any]
    metric: str
    mean: float
    deviation: float | None
    seeds: int


def ranked(sweep: Sweep, results: Iterable[Result]) -> list[Rank]:
    """The points that have a score so far, best first; of equals, the first in the grid."""
    if not (scored := [result for result in results if not result.error]):
        return []
    metric = sweep.metric or _usual_metric(sweep, scored[0].scores)
    found: dict[str, list[float]] = {}
    for result in sorted(scored, key=lambda result: result.seed):
        if not isinstance(result.scores.get(metric), float):
            offer = ", ".join(k for k, v in result.scores.items() if isinstance(v, float))
            raise InputError(f"These runs have no score {metric!r}. They have: {offer}.")
        found.setdefault(repr(result.values), []).append(result.scores[metric])
    ranks = [
        Rank(values, metric, statistics.fmean(own), _deviation(own), len(own))
        for values, seed in sweep.points()
        if seed == sweep.seeds[0] and (own := found.get(repr(values)))
    ]
    return sorted(ranks, key=lambda rank: badness(metric, rank.mean))


def _usual_metric(sweep: Sweep, scores: Mapping[str, Any]) -> str:
    """A method that learns without labels is ranked by what it tries to lower."""
    supervised = registry.find(Method, sweep.spec.method).supervised
    own = "quantization_error"
    return own if own in scores and not supervised else main_metric(scores)


def _deviation(values: list[float]) -> float | None:
    return statistics.stdev(values) if len(values) > 1 and math.isfinite(sum(values)) else None
