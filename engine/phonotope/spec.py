"""Everything that determines a run, as plain values."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from phonotope.data.dataset import Scaling
from phonotope.data.frontend import Features
from phonotope.errors import InputError
from phonotope.plugin import registry
from phonotope.plugin.descriptors import Method, Preset
from phonotope.plugin.params import checked, plain


@dataclass(frozen=True, kw_only=True)
class RunSpec:
    """The window, the command line and scripts all describe a run with this. None: the default."""

    method: str
    paths: tuple[str, ...]
    options: Mapping[str, Any] = field(default_factory=dict)
    """For the reader: column roles, corrected speakers and so on."""
    features: str | None = None
    feature_settings: Mapping[str, Any] = field(default_factory=dict)
    label: str | None = None
    preset: str | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    """Of the learner. The split has its own, so that runs of any seed can be compared."""
    holdout: float | None = None
    fold: tuple[int, int] | None = None
    """(which, of how many), counted from 0, in place of `holdout`."""
    split_seed: int = 0
    scaling: Scaling | None = None
    components: int | None = None
    """Reduce the rows to this many principal components first."""
    start: str | None = None
    """The path of a model whose prototypes start this run."""
    speakers: tuple[str, ...] | None = None
    """Use only these speakers."""
    classes: tuple[str, ...] | None = None
    """Use only rows with these labels."""
    spans: tuple[tuple[int, int], ...] | None = None
    """Use only these half-open ranges of rows."""

    def to_json(self) -> dict[str, Any]:
        return {each.name: plain(getattr(self, each.name)) for each in fields(self)}

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "RunSpec":
        unknown = set(values) - {each.name for each in fields(cls)}
        if unknown:
            raise InputError(f"A run has no setting {min(unknown)!r}.")
        return cls(**{name: _tuples(value) for name, value in values.items()})

    def chosen_features(self) -> Features:
        """The front end: the user's, else the preset's, else the method's."""
        method = registry.find(Method, self.method)
        preset = find_preset(method, self.preset)
        usual = preset.features or method.features
        settings = preset.feature_settings if preset.features else method.feature_settings
        name = self.features or usual
        return Features(name, {**(settings if name == usual else {}), **self.feature_settings})

    def chosen_params(self) -> dict[str, Any]:
        """The preset's parameters under the user's, with the seed, all checked."""
        method = registry.find(Method, self.method)
        seeded = any(each.name == "random_state" for each in method.params)
        seed = {"random_state": self.seed} if seeded else {}
        values = {**seed, **find_preset(method, self.preset).params, **self.params}
        return checked(method.params, values, method.name)


def find_preset(method: Method, name: str | None) -> Preset:
    if name is None:
        return Preset("")
    if name not in method.presets:
        offer = ", ".join(method.presets) or "none"
        raise InputError(f"{method.name} has no preset {name!r}. Its presets: {offer}.")
    return method.presets[name]


def _tuples(value: Any) -> Any:
    return tuple(_tuples(item) for item in value) if isinstance(value, list) else value
