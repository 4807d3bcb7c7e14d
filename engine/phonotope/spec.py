"""Everything that determines a run, as plain values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, get_args

from phonotope.base import registry
from phonotope.base.descriptors import FrontEndKind, Method, Preset
from phonotope.base.params import checked, plain
from phonotope.data.corpus.annotations import NO_ANNOTATIONS, Annotations
from phonotope.data.frontend import Features
from phonotope.data.rows.dataset import BROAD_CLASS, Scaling
from phonotope.data.rows.keys import Interval
from phonotope.data.rows.pooling import Pooling
from phonotope.data.rows.settings import Normalise, RowSettings
from phonotope.errors import InputError

_CHOICES = {
    "per": ("frame", "segment", "recording"),
    "normalise": (*get_args(Normalise), None),
}


@dataclass(frozen=True, kw_only=True)
class RunSpec:
    """The window, the command line and scripts all describe a run with this. None: the default."""

    method: str
    paths: tuple[str, ...]
    options: Mapping[str, Any] = field(default_factory=dict)
    """For the reader: column roles, corrected speakers and so on."""
    annotations: Annotations = NO_ANNOTATIONS
    """The edits to the data's labels, and the tiers that models have added."""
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
    intervals: tuple[Interval, ...] | None = None
    """Use only the rows of speech that lie in these (recording, start, end) intervals."""
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Use only rows that have one of these values in each of these named columns."""
    per: Literal["frame", "segment", "recording"] = "frame"
    """What a row of speech is."""
    tier: str | None = None
    """Whose intervals are the segments; by default the label's."""
    pool: str | None = None
    """How a segment or recording is measured, such as "mean" or "points:5"; see `Pooling`."""
    normalise: Normalise | None = None
    """Within each speaker, over all rows, or over those of the broad class that `where` names."""
    max_rows: int | None = None
    """Learn from an even sample of this many rows."""
    inventory: Mapping[str, str] | None = None
    """The files that the run used when it was first trained; see `data.inventory`."""

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            value = getattr(self, name)
            if value not in choices:
                offer = ", ".join(filter(None, choices))
                raise InputError(f"{name} must be one of {offer}, not {value!r}.")
        if self.max_rows is not None and self.max_rows < 1:
            raise InputError(f"max_rows must be at least 1, not {self.max_rows}.")
        if (self.pool or self.tier) and self.per == "frame":
            raise InputError("pool and tier apply only where a row is a segment or a recording.")
        if self.pool is not None:
            Pooling.parse(str(self.pool))

    def to_json(self) -> dict[str, Any]:
        """The annotations are left out if there are none."""
        names = (setting.name for setting in fields(self) if setting.name != "annotations")
        values = {name: plain(getattr(self, name)) for name in names}
        if self.annotations:
            values["annotations"] = self.annotations.to_json()
        return values

    def shareable(self) -> dict[str, Any]:
        """`to_json` for a model, which others may get: without the user's labels and file list."""
        return replace(self, annotations=NO_ANNOTATIONS, inventory=None).to_json()

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "RunSpec":
        unknown = set(values) - {field.name for field in fields(cls)}
        if unknown:
            raise InputError(f"A run has no setting {min(unknown)!r}.")
        settings = {name: _tuples(value) for name, value in values.items() if name != "annotations"}
        return cls(**settings, annotations=Annotations.from_json(values.get("annotations", [])))

    def row_settings(self) -> RowSettings:
        """How frames become rows.

        A speaker is normalised over their vowels if `where` asks for that broad class. Any other
        filter only hides rows, or a study of two vowels would rescale each speaker on those two.
        """
        normalise = self.normalise or "none"
        over = {}
        if normalise != "none" and BROAD_CLASS in self.where:
            over[BROAD_CLASS] = tuple(self.where[BROAD_CLASS])
        classifies = bool(self.method) and registry.find(Method, self.method).supervised
        return RowSettings(
            per=self.per,
            tier=self.tier,
            pool=None if self.pool is None else str(self.pool),
            normalise=normalise,
            normalise_over=over,
            normalise_points_together=normalise != "none",
            expects_all_classes=normalise != "none" and classifies,
        )

    def chosen_features(self) -> Features:
        """The front end: the user's, else the preset's, else the method's, else MFCCs."""
        if not self.method:
            kind = registry.find(FrontEndKind, self.features or "mfcc")
            return Features(kind.name, {**kind.measuring_settings, **self.feature_settings})
        method = registry.find(Method, self.method)
        preset = find_preset(method, self.preset)
        usual = preset.features or method.features
        if preset.features:
            settings = preset.feature_settings
        else:
            settings = method.feature_settings
        name = self.features or usual
        return Features(name, {**(settings if name == usual else {}), **self.feature_settings})

    def chosen_params(self) -> dict[str, Any]:
        """The preset's parameters under the user's, with the seed, all checked."""
        method = registry.find(Method, self.method)
        seeded = any(param.name == "random_state" for param in method.params)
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
    if isinstance(value, list):
        return tuple(_tuples(item) for item in value)
    return value
