"""Light descriptors. An entry point in the group `phonotope.plugins` names a sequence of them.

A `target` is "module:attribute", imported on first use, so listing plugins loads no heavy code.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

from phonotope.base.params import Param, declared
from phonotope.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Plugin:
    """The base of all descriptors. `target` is "module:attribute", imported on first use."""

    name: str
    target: str
    title: str = ""
    summary: str = ""

    def load(self) -> Any:
        return self.resolve(self.target)

    def resolve(self, target: str) -> Any:
        try:
            return resolve_name(target)
        except Exception as error:
            raise InputError(f"The plugin {self.name!r} failed to load: {error}") from error


@dataclass(frozen=True, kw_only=True)
class Configurable(Plugin):
    declaration: type
    """A `@parameters` class, which the target inherits."""

    @property
    def params(self) -> tuple[Param, ...]:
        return declared(self.declaration)


@dataclass(frozen=True)
class Preset:
    """Named settings, which those given by the user override."""

    summary: str
    params: Mapping[str, Any] = field(default_factory=dict)
    features: str | None = None
    feature_settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Method(Configurable):
    """A Learner class, or with `pipeline` a Pipeline class."""

    group: Literal[
        "Maps", "Clusters and codebooks", "Classifiers", "Speech systems", "Other methods"
    ] = "Other methods"
    """Its heading in the window's list of methods."""
    short_title: str = ""
    """What a run's name starts with, such as "SOM"; the title if empty."""
    supervised: bool = False
    semi_supervised: bool = False
    """It is a SemiSupervisedClassifier, which is given the unlabelled rows too."""
    pipeline: bool = False
    validated: bool = False
    """It stops or tunes on validation data, which the runner takes from the training speakers."""
    features: str = "mfcc"
    feature_settings: Mapping[str, Any] = field(default_factory=dict)
    label: str | None = None
    """The tier or tag that it learns, where that is not the corpus's default."""
    pool: str | None = None
    """For a method of whole words: how it measures each. Its rows default to recordings."""
    presets: Mapping[str, Preset] = field(default_factory=dict)
    reduces: bool = False
    """It takes `n_components` and can serve as a step before another learner."""
    baseline: bool = False
    """Every comparison of classifiers includes it."""
    version_1_params: Callable[[Mapping[str, Any]], Mapping[str, Any]] | None = None
    """From the spec of a run of format version 1: its values for parameters with a new default."""


@dataclass(frozen=True, kw_only=True)
class FrontEndKind(Configurable):
    """A FrontEnd class."""

    weights: str | None = None
    """Target of a Weights class, for a front end that needs a download."""
    measuring_settings: Mapping[str, Any] = field(default_factory=dict)
    """Defaults that differ where rows are only measured and written out, not given to a method."""
    published_settings: Mapping[str, Any] = field(default_factory=dict)
    """Defaults for imported centroids: those that give the features of the usual implementation."""
    earlier_settings: Mapping[str, Any] = field(default_factory=dict)
    """Settings that were added after a release, with the values that give that release's features.

    A saved model lists all the settings that existed then, so it gets these for the ones it lacks.
    """


@dataclass(frozen=True, kw_only=True)
class StageKind(Plugin):
    """What a kind of Stage does. The target applies it: a function (Stage, Analysis) -> None."""

    hooks: Mapping[str, str] = field(default_factory=dict)
    """Targets of further functions. Each has a Protocol: Invert, Check and ToOnnx act on the
    stage, and Score, Encode, Decode, Measure and MakeTranscoder on a whole model."""
    euclidean: bool = False
    """A row's winner is its nearest prototype by Euclidean distance, so borders are bisectors."""
    keeps_columns: bool = False
    """It transforms each column on its own, as a scaler does."""


@dataclass(frozen=True, kw_only=True)
class Presenter(Plugin):
    """The function behind `Model.plot` or `Model.hear`.

    Charts are built on models, so a model finds these by name, as it finds its stages.
    """


@dataclass(frozen=True, kw_only=True)
class Reader(Plugin):
    """Opens files with one of the lower-case `suffixes`.

    What the target takes and returns follows from what it `reads`:

    - audio: (Path) -> AudioFile
    - labels: (Path, sample rate) -> {name: Tier}, which is empty if the file has no timed labels
    - corpus: (Paths, options, Report) -> Corpus; the one without suffixes takes folders and audio
    - table: (Path, options) -> Table
    - model: (Path) -> Model
    - dictionary: (Path) -> [(word, phones)]; the one without suffixes takes any other file
    """

    reads: Literal["audio", "labels", "corpus", "table", "model", "dictionary"]
    suffixes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Exporter(Plugin):
    """The target's arguments follow from what it `writes`.

    - model: (Model, Path)
    - model_of_audio: (Model, Path), in a form that includes the front end and takes samples
    - analyses: (Model, {source name: Analysis}, Path)
    - units: (an iterable of UnitSequence, Path) -> any notes for the user
    - tiers: (LabelFile) -> the bytes of the file
    """

    writes: Literal["model", "model_of_audio", "analyses", "units", "tiers"]
    suffixes: tuple[str, ...]
    companion: str = ""
    """The suffix of a second file beside the first, whose path is then the last argument. A
    model's exporter is given one, after a Dataset, only if the user names data to export too."""
    dictionary: str = ""
    """For units: the name of a file that lists them, and that all exports in a folder share. Its
    path is the keyword argument `dictionary`, unless the user has their own file of that name."""


@dataclass(frozen=True, kw_only=True)
class Example(Plugin):
    """`example:NAME`. The target is a function that returns the path of the data or model."""

    holds: Literal["speech", "table", "model"]
    run: Mapping[str, Any] = field(default_factory=dict)
    """Fields of the RunSpec that shows it best."""
    note: str = ""
    """What a user of this speech should know of it, beside any score."""
    card: bool = True
    """Whether it stands in the Examples menu itself, and not under More."""
    demo: bool = False
    """It serves a lesson, and is listed with the lessons' data. Opening it starts its run."""
    featured: bool = False
    """It has one of the three pictures on the start page. Opening it starts its run."""


@dataclass(frozen=True, kw_only=True)
class BundledFile(Plugin):
    """A file that the engine needs, such as a dictionary. The target returns its path."""

    def path(self) -> Path:
        return Path(self.load()())
