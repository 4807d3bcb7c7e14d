"""A step of a model, and the results that pass from step to step."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

import numpy as np

from phonotope.base import registry
from phonotope.base.arrays import Array, Floats, Ints
from phonotope.base.descriptors import StageKind
from phonotope.base.onnx_graph import Graph
from phonotope.data.corpus.recordings import Tier
from phonotope.errors import InputError

Answer = Literal["rows", "units", "labels", "segments", "verdict"]
"""What `predict` returns: a field of the Analysis; for "segments", the last tier's labels."""


UNSURE = "unsure"
"""The verdict of a model that names no class."""
NONE_OF_THESE = "none of these"
"""How the label -1 is written, where a word recogniser has rejected a sound."""
ALL_DISTANCES = "all distances"
"""The key in `Analysis.extra` of the (rows, units) distances to every prototype, where wanted."""


@dataclass
class Analysis:
    """All that a model says of some rows. Each stage reads what it needs and adds its own."""

    rows: Floats
    classes: tuple[str, ...] = ()
    times: Floats | None = None
    """The centre of each frame in seconds, when the rows are one recording."""
    hop: float = 0.0
    durations: Floats | None = None
    """The length of each row in seconds, when rows are segments or whole recordings."""
    units: Ints | None = None
    distances: Floats | None = None
    """From each row to its unit, by the stage's own measure; plain, not squared."""
    runner_up: Ints | None = None
    wants_runner_up: bool = False
    wants_all_distances: bool = False
    labels: Ints | None = None
    """Indices into `classes`; -1 for none."""
    posteriors: Floats | None = None
    """(rows, classes)."""
    memberships: Floats | None = None
    """(rows, units), from soft clusterings; only where wanted."""
    wants_memberships: bool = False
    tiers: dict[str, Tier] = field(default_factory=dict)
    verdict: str | None = None
    """One answer for the whole recording."""
    extra: dict[str, Array] = field(default_factory=dict)
    truth: Array | None = None
    """Each row's own label as text, spelled as the model's class where it has one."""
    columns: dict[str, Array] = field(default_factory=dict)
    """The rows' own named columns, such as the speaker. No stage reads these, nor `truth`."""
    notes: list[str] = field(default_factory=list)
    """Warnings for the user."""

    def set_posteriors(self, posteriors: Floats) -> None:
        """Set the (rows, classes) posteriors, and the labels to the likeliest classes."""
        self.posteriors = posteriors
        self.labels = posteriors.argmax(axis=1).astype(np.int32)

    def as_tier(self, codes: Ints, names: Sequence[str]) -> Tier:
        """A model-labelled tier from each row's index into `names`; -1 leaves a gap."""
        assert self.times is not None
        if self.durations is None:
            return replace(Tier.of_frames(codes, names, self.times, self.hop), origin="model")
        centres = self.times[codes >= 0]
        halves = self.durations[codes >= 0] / 2
        labels = tuple(names[code] for code in codes[codes >= 0].tolist())
        return Tier(centres - halves, centres + halves, labels, "model")

    def label_names(self) -> Array:
        """`labels` as text; empty where there is none, unless the row was rejected."""
        assert self.labels is not None
        names: Array = np.array([*self.classes, ""])[self.labels]
        if "rejected" in self.extra:
            return np.where(self.extra["rejected"] > 0, NONE_OF_THESE, names)
        return names


@dataclass(frozen=True)
class Sizes:
    """What the stages so far hand to the next one; None where it is not known."""

    columns: int | None
    units: int | None = None
    classes: int = 0


@dataclass(frozen=True)
class Stage:
    """Arrays and JSON settings. `kind` names a registered StageKind, never code to import."""

    kind: str
    arrays: Mapping[str, Array] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_transform(self) -> bool:
        """Whether it only moves rows to another space, from which `invert` brings them back."""
        return self._installed is not None and "invert" in self._installed.hooks

    @property
    def keeps_columns(self) -> bool:
        """Whether each column that it puts out is the same feature as went in."""
        return self._installed is not None and self._installed.keeps_columns

    @property
    def is_euclidean(self) -> bool:
        """Whether a row's winner is its nearest prototype by Euclidean distance."""
        return self._installed is not None and self._installed.euclidean

    def run(self, analysis: Analysis) -> None:
        """Apply the stage, which changes `analysis` in place."""
        apply: Apply = registry.find(StageKind, self.kind).load()
        if analysis.rows.dtype == np.float64 and not self.is_transform:
            analysis.rows = analysis.rows.astype(np.float32)
        try:
            apply(self, analysis)
        except InputError:
            raise
        except (LookupError, ValueError) as error:
            cause = f"its stage {self.kind} does not fit its input ({error})"
            raise InputError(f"The model is damaged: {cause}.") from error

    def assign(
        self, rows: Floats, *, runner_up: bool = False, memberships: bool = False
    ) -> Analysis:
        """The `units` and `distances` of (n, d) rows, by the stage's own measure of distance.

        `runner_up` and `memberships` stay None where the stage has none to give.
        """
        analysis = Analysis(rows, wants_runner_up=runner_up, wants_memberships=memberships)
        self.run(analysis)
        return analysis

    def invert(self, rows: Floats) -> Floats:
        """Rows that a transform put out, in the space of its input; others' rows as they are."""
        invert: Invert | None = self.hook("invert")
        if invert is None:
            return rows
        return invert(self, rows)

    def check(self, sizes: Sizes) -> Sizes:
        """The sizes after this stage. Raises ValueError or KeyError if its arrays do not fit."""
        check: Check | None = self.hook("check") if self._installed else None
        if check is None:
            return Sizes(None, None, sizes.classes)
        return check(self, sizes)

    def to_onnx(self, graph: Graph) -> None:
        """Add the nodes that do what `run` does."""
        export: ToOnnx | None = self.hook("onnx")
        if export is None:
            raise InputError(
                f"The stage {self.kind} has no form in ONNX. Export this model to .npz."
            )
        export(self, graph)

    def hook(self, name: str) -> Any | None:
        """The function that its kind lists under that name."""
        kind = registry.find(StageKind, self.kind)
        if name in kind.hooks:
            return kind.resolve(kind.hooks[name])
        return None

    def require_floats(self, name: str, *shape: int | None) -> tuple[int, ...]:
        """For a `check` hook: the shape of a finite float array. None allows any size."""
        array = self.arrays[name]
        self._require(name, shape, array.dtype.kind == "f" and bool(np.isfinite(array).all()))
        return array.shape

    def require_labels(self, name: str, count: int | None, classes: int) -> None:
        """For a `check` hook: the array holds `count` class indices, with -1 for none."""
        array = self.arrays[name]
        valid = array.dtype.kind == "i" and bool(((array >= -1) & (array < classes)).all())
        self._require(name, (count,), valid)

    def _require(self, name: str, shape: tuple[int | None, ...], valid: bool) -> None:
        array = self.arrays[name]
        fits = array.ndim == len(shape) and all(
            wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)
        )
        if not (valid and fits and array.size):
            raise ValueError(f"the array {name} of its {self.kind} does not fit the rest")

    @property
    def _installed(self) -> StageKind | None:
        """A model whose plugin is missing can still be opened and listed."""
        return registry.get(StageKind, self.kind)


class Apply(Protocol):
    """A StageKind's target: reads `analysis.rows` (n, d) and sets the fields that it computes."""

    def __call__(self, stage: Stage, analysis: Analysis, /) -> None: ...


class Invert(Protocol):
    """The hook "invert": maps (n, outputs) rows back to (n, inputs)."""

    def __call__(self, stage: Stage, rows: Floats, /) -> Floats: ...


class Check(Protocol):
    """The hook "check", run when a model is loaded, since kernels do not check their bounds.

    The window loads models too, so its module must not import numba or scikit-learn.
    """

    def __call__(self, stage: Stage, sizes: Sizes, /) -> Sizes: ...


class ToOnnx(Protocol):
    """The hook "onnx": reads `graph.rows`, and sets it or some of `graph.outputs`."""

    def __call__(self, stage: Stage, graph: Graph, /) -> None: ...


def run_stages(stages: Iterable[Stage], analysis: Analysis) -> Analysis:
    """Apply the stages in order to `analysis`, which is changed in place and returned."""
    for stage in stages:
        stage.run(analysis)
    return analysis


def check_stages(stages: Iterable[Stage], columns: int, classes: int) -> Sizes:
    """The sizes after the last stage. Raises ValueError or KeyError if the stages do not fit."""
    sizes = Sizes(columns, None, classes)
    for stage in stages:
        sizes = stage.check(sizes)
    return sizes
