"""The points of a sweep, and their ranking."""

import itertools
import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from phonotope import results
from phonotope.base import registry
from phonotope.base.descriptors import FrontEndKind, Method
from phonotope.base.params import Param, checked, plain
from phonotope.base.titles import value_text
from phonotope.data.frontend import Features
from phonotope.errors import InputError
from phonotope.experiments.ranking import comparable_metric, sort_key
from phonotope.results import Metric, Scores
from phonotope.spec import RunSpec
from phonotope.store.records import SweepRecord, SweepResult

FRONT_END = "features"
"""The key of a grid whose values are names of front ends."""
FEATURES = "features."
"""The prefix of a key that is a setting of the front end."""
MAX_RUNS = 10_000


def front_end_param(default: str) -> Param:
    """The choice of front end, described as if it were a parameter."""
    return Param(FRONT_END, "text", default, "", title="Front end", names="front end")


@dataclass(frozen=True)
class Sweep:
    spec: RunSpec
    grid: Mapping[str, Sequence[Any]]
    """The values to try for parameters of the method, for the front end and for its settings."""
    seeds: Sequence[int] = (0,)
    metric: str | None = None
    """What to rank by; None for the usual metric."""

    def __post_init__(self) -> None:
        require_run_count(math.prod(map(len, self.grid.values())) * len(self.seeds))
        object.__setattr__(self, "seeds", tuple(self.seeds))
        grid = {
            name: _distinct(self._checked(name, value) for value in values)
            for name, values in self.grid.items()
        }
        object.__setattr__(self, "grid", grid)
        for name, value in self.spec.feature_settings.items():
            self._checked(FEATURES + name, value)
        if self.metric in results.METRICS:
            _require_ranks(results.metric(self.metric), one_space=not self.varies_features)

    @classmethod
    def of(cls, record: SweepRecord) -> "Sweep":
        return cls(record.spec, record.grid, record.seeds, record.metric)

    def record(self, **fields: Any) -> SweepRecord:
        """As a project keeps it. `fields` are others of the record, such as `dataset`."""
        grid = {name: list(values) for name, values in self.grid.items()}
        return SweepRecord(
            spec=self.spec, grid=grid, seeds=tuple(self.seeds), metric=self.metric, **fields
        )

    @property
    def varies_features(self) -> bool:
        return any(is_front_end_key(name) and len(values) > 1 for name, values in self.grid.items())

    def title_of(self, key: str) -> str:
        """What a plot calls a key of the grid."""
        return self._param(key).label

    def text_of(self, key: str, value: Any) -> str:
        """What a plot calls one of that key's values."""
        return value_text(self._param(key), value)

    def _param(self, key: str) -> Param:
        if key == FRONT_END:
            return front_end_param(self.spec.chosen_features().name)
        params = (each for owner in self._owners(key) for each in owner.params)
        return next(each for each in params if each.name == key.removeprefix(FEATURES))

    def combinations(self) -> list[dict[str, Any]]:
        """The values at each point. A setting that a point's front end lacks is left out there."""
        every = (
            dict(zip(self.grid, values, strict=True))
            for values in itertools.product(*self.grid.values())
        )
        return _distinct(self._applicable(values, values.get(FRONT_END)) for values in every)

    def front_ends(self) -> list[Features]:
        """Each front end that is tried, once for each choice of its settings."""
        keys = [name for name in self.grid if is_front_end_key(name)]
        points = _distinct({k: each[k] for k in keys if k in each} for each in self.combinations())
        return [self.spec_of(values, 0).chosen_features() for values in points]

    def points(self) -> list[tuple[dict[str, Any], int]]:
        """Each run's values and seed."""
        return list(itertools.product(self.combinations(), self.seeds))

    def spec_of(self, values: Mapping[str, Any], seed: int) -> RunSpec:
        """The ordinary run at one point: on all the training data, and scored on the test part."""
        fixed = {FEATURES + name: value for name, value in self.spec.feature_settings.items()}
        given = self._applicable({**fixed, **values}, values.get(FRONT_END))
        settings = {k.removeprefix(FEATURES): v for k, v in given.items() if k.startswith(FEATURES)}
        params = {name: value for name, value in given.items() if not is_front_end_key(name)}
        return replace(
            self.spec,
            params={**self.spec.params, **params},
            features=values.get(FRONT_END, self.spec.features),
            feature_settings=settings,
            seed=seed,
        )

    def _applicable(self, values: Mapping[str, Any], front_end: str | None) -> dict[str, Any]:
        if front_end is None:
            return dict(values)
        kind = registry.find(FrontEndKind, front_end)
        return {k: v for k, v in values.items() if not k.startswith(FEATURES) or _takes(kind, k)}

    def _owners(self, key: str) -> Sequence[Method | FrontEndKind]:
        """The method or the front ends that a key of the grid may belong to."""
        if not key.startswith(FEATURES):
            return [registry.find(Method, self.spec.method)]
        names = self.grid.get(FRONT_END) or [self.spec.chosen_features().name]
        kinds = [registry.find(FrontEndKind, str(each).strip()) for each in names]
        return [kind for kind in kinds if _takes(kind, key)] or kinds

    def _checked(self, name: str, value: Any) -> Any:
        """The value in its proper type. A setting need suit only one of the front ends."""
        if name == FRONT_END:
            return registry.find(FrontEndKind, str(value).strip()).name
        errors = []
        for owner in self._owners(name):
            try:
                values = checked(owner.params, {name.removeprefix(FEATURES): value}, owner.name)
            except InputError as error:
                errors.append(error)
            else:
                return plain(*values.values())
        raise errors[0]


@dataclass(frozen=True)
class Rank:
    """One point of a sweep, over its seeds."""

    values: dict[str, Any]
    metric: str
    mean: float
    deviation: float | None
    seeds: int
    means: dict[str, float]
    """Of every metric."""


def is_front_end_key(name: str) -> bool:
    return name == FRONT_END or name.startswith(FEATURES)


def require_run_count(count: int) -> None:
    if not 1 <= count <= MAX_RUNS:
        raise InputError(f"A sweep has from 1 to {MAX_RUNS:,} runs, not {count:,}.")


def ranked(sweep: Sweep, found: Iterable[SweepResult]) -> list[Rank]:
    """The points that have a score so far, best first; of equals, the first in the grid."""
    found = sorted(found, key=lambda result: result.seed)
    if (metric := ranking_metric(sweep, found)) is None:
        return []
    by_point: dict[str, dict[str, list[float]]] = {}
    for result in found:
        for name, value in result.scores.metrics.items() if result.scores else ():
            by_point.setdefault(repr(result.values), {}).setdefault(name, []).append(value)
    ranks = []
    for values in sweep.combinations():
        if scores := (metrics := by_point.get(repr(values), {})).get(metric.name):
            means = {name: statistics.fmean(each) for name, each in metrics.items()}
            ranks.append(
                Rank(
                    values, metric.name, means[metric.name], _deviation(scores), len(scores), means
                )
            )
    return sorted(ranks, key=lambda rank: sort_key(metric, rank.mean))


def ranking_metric(sweep: Sweep, found: Sequence[SweepResult]) -> Metric | None:
    """The sweep's own metric, or else the usual one; None while there are no scores."""
    scores = [result.scores for result in found if result.scores and result.scores.metrics]
    if not scores:
        return None
    if sweep.metric is None:
        return _usual_metric(sweep, scores[0], one_space=_one_space(sweep, found))
    if not any(sweep.metric in each.metrics for each in scores):
        offer = ", ".join(each.name for each in metric_choices(sweep, found))
        raise InputError(f"These runs have no score {sweep.metric!r}. They have: {offer}.")
    _require_ranks(results.metric(sweep.metric), one_space=_one_space(sweep, found))
    return results.metric(sweep.metric)


def metric_choices(sweep: Sweep, found: Sequence[SweepResult]) -> list[Metric]:
    """The metrics by which these results can be ranked."""
    names = {name for result in found if result.scores for name in result.scores.metrics}
    one_space = _one_space(sweep, found)
    return [
        each
        for name, each in results.METRICS.items()
        if name in names and each.higher_is_better is not None and (one_space or each.comparable)
    ]


def _one_space(sweep: Sweep, found: Sequence[SweepResult]) -> bool:
    """A parameter, such as the distance, may change the space too."""
    return not sweep.varies_features and len({each.space_key for each in found if each.scores}) < 2


def _usual_metric(sweep: Sweep, scores: Scores, *, one_space: bool) -> Metric:
    """Clusters are ranked by their own error, or across spaces by what they say of labels."""
    if not registry.find(Method, sweep.spec.method).supervised:
        wanted = "quantization_error" if one_space else "pnmi"
        if wanted in scores.metrics:
            return results.metric(wanted)
    usual = scores.main_metric if one_space else comparable_metric(scores)
    if usual is None:
        other = ", or name the metric bitrate" if "bitrate" in scores.metrics else ""
        raise InputError(
            "These runs measure their errors in different feature spaces, so those cannot rank "
            f"them. Use labelled data{other}."
        )
    _require_ranks(usual, one_space=one_space)
    return usual


def _require_ranks(metric: Metric, *, one_space: bool) -> None:
    if metric.higher_is_better is None:
        raise InputError(f"{metric.name} has no better direction, so it cannot rank runs.")
    if not one_space and not metric.comparable:
        raise InputError(
            f"{metric.name} is in the units of each run's own feature space, so it cannot rank "
            "these runs. Choose a comparable metric, such as pnmi, purity, abx or accuracy."
        )


def _takes(kind: FrontEndKind, key: str) -> bool:
    return any(FEATURES + each.name == key for each in kind.params)


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())


def _deviation(values: list[float]) -> float | None:
    return statistics.stdev(values) if len(values) > 1 and math.isfinite(sum(values)) else None
