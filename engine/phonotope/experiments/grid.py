"""The points of a sweep: which settings are tried, and with which seeds."""

import itertools
import math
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
from phonotope.results import Metric
from phonotope.spec import RunSpec
from phonotope.store.records import SweepRecord

FRONT_END = "features"
"""The key of a grid whose values are names of front ends."""
FEATURES = "features."
"""The prefix of a key that is a setting of the front end."""
MAX_RUNS = 10_000
DEFAULT_SEED_COUNT = 5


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
            require_ranks(results.metric(self.metric), one_space=not self.varies_features)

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
        params = (param for owner in self._owners(key) for param in owner.params)
        return next(param for param in params if param.name == key.removeprefix(FEATURES))

    def combinations(self) -> list[dict[str, Any]]:
        """The values at each point. A setting that a point's front end lacks is left out there."""
        every = (
            dict(zip(self.grid, values, strict=True))
            for values in itertools.product(*self.grid.values())
        )
        return _distinct(self._applicable(values, values.get(FRONT_END)) for values in every)

    def front_end_points(self) -> list[dict[str, Any]]:
        """The values that choose each front end that is tried, with its settings."""
        return _distinct(
            {key: value for key, value in values.items() if is_front_end_key(key)}
            for values in self.combinations()
        )

    def front_ends(self) -> list[Features]:
        """Each front end that is tried, once for each choice of its settings."""
        return [self.spec_of(values, 0).chosen_features() for values in self.front_end_points()]

    def points(self) -> list[tuple[dict[str, Any], int]]:
        """Each run's values and seed."""
        return list(itertools.product(self.combinations(), self.seeds))

    def spec_of(self, values: Mapping[str, Any], seed: int) -> RunSpec:
        """The ordinary run at one point: on all the training data, and scored on the test part."""
        fixed = {FEATURES + name: value for name, value in self.spec.feature_settings.items()}
        applicable = self._applicable({**fixed, **values}, values.get(FRONT_END))
        settings = {
            k.removeprefix(FEATURES): v for k, v in applicable.items() if k.startswith(FEATURES)
        }
        params = {name: value for name, value in applicable.items() if not is_front_end_key(name)}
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
        kinds = [registry.find(FrontEndKind, str(name).strip()) for name in names]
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


def is_front_end_key(name: str) -> bool:
    return name == FRONT_END or name.startswith(FEATURES)


def require_run_count(count: int) -> None:
    if not 1 <= count <= MAX_RUNS:
        raise InputError(f"A sweep has from 1 to {MAX_RUNS:,} runs, not {count:,}.")


def default_seed_count(spec: RunSpec) -> int:
    """Enough seeds to tell settings from luck, or one if the run's seed changes nothing."""
    method = registry.find(Method, spec.method)
    is_random = any(param.name == "random_state" for param in method.params)
    if is_random and "random_state" not in spec.params:
        return DEFAULT_SEED_COUNT
    return 1


def require_ranks(metric: Metric, *, one_space: bool) -> None:
    """Refuse a metric that cannot rank runs. `one_space`: they all measure distances alike."""
    if metric.higher_is_better is None:
        raise InputError(f"{metric.name} has no better direction, so it cannot rank runs.")
    if not one_space and not metric.comparable:
        raise InputError(
            f"{metric.name} is in the units of each run's own feature space, so it cannot rank "
            "these runs. Choose a comparable metric, such as pnmi, purity, abx or accuracy."
        )


def _takes(kind: FrontEndKind, key: str) -> bool:
    return any(FEATURES + param.name == key for param in kind.params)


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())
