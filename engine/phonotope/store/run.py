"""A run: as it trains, as a project keeps it, and as charts are drawn from it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any, NamedTuple

from phonotope.base import registry
from phonotope.base.descriptors import FrontEndKind, Method, StageKind
from phonotope.data.corpus.annotations import NO_ANNOTATIONS, Annotations
from phonotope.data.corpus.corrections import options_digest
from phonotope.errors import MissingPluginError
from phonotope.model.model import Model
from phonotope.model.snapshot import Snapshot
from phonotope.model.stage import Stage
from phonotope.results import Scores
from phonotope.spec import RunSpec
from phonotope.store.records import new_id

_MAX_SNAPSHOT_ARRAY_BYTES = 4 << 20


class RunKey(NamedTuple):
    """Differs whenever the views of a run would, apart from the snapshot that they show."""

    id: str
    has_model: bool
    preprocessing_stages: int
    class_count: int
    unit_names: tuple[tuple[int, str], ...]
    paths: tuple[str, ...]
    data_version: Hashable


@dataclass(eq=False, kw_only=True)
class Run:
    """One training of one method: its settings, its snapshots and, at the end, its model."""

    spec: RunSpec
    name: str
    id: str = field(default_factory=new_id)
    dataset: str | None = None
    """The id of the dataset that it was started on. `spec` keeps that data as it was then."""
    note: str = ""
    model: Model | None = None
    history: Sequence[Snapshot] = field(default_factory=list)
    """Thinned to a memory budget; the first and the last are always there."""
    curves: Sequence[Snapshot] = field(default_factory=list)
    """Snapshots with their metrics alone, of which many more fit in memory."""
    preprocessing: tuple[Stage, ...] = ()
    """The model's first stages, a scaler and a projection, which lead to the snapshots' space."""
    classes: tuple[str, ...] = ()
    error: str = ""
    data_version: Hashable = None
    """Tells apart the states of the data, for a run that is shown on other data than its own."""
    other_scores: Scores | None = None
    """The model's scores on that other data, where they are known already."""

    @property
    def key(self) -> RunKey:
        unit_names = self.model.unit_names if self.model else {}
        return RunKey(
            self.id,
            self.model is not None,
            len(self.preprocessing),
            len(self.classes),
            tuple(unit_names.items()),
            self.spec.paths,
            self.data_version,
        )

    def for_views(self) -> "Run":
        """A copy without the snapshots, which is small enough to send to the view server."""
        return replace(self, history=(), curves=())

    def on_other_data(
        self,
        paths: Sequence[str],
        options: Mapping[str, Any] | None = None,
        label: str | None = None,
        scores: Scores | None = None,
        revision: int = 0,
        annotations: Annotations = NO_ANNOTATIONS,
    ) -> "Run":
        """The same run shown on other data, with its scores there if it has been scored.

        `revision` changes when the files have been read again.
        """
        spec = replace(_spec_on(self.spec, paths, options, label), annotations=annotations)
        mapping = scores and tuple(scores.label_mapping.items())
        version = options_digest(spec.options), annotations.digest, label, mapping, revision
        return replace(self, spec=spec, data_version=version, other_scores=scores)

    def missing_plugin(self) -> str:
        """Why this installation cannot use the run, or empty text."""
        try:
            registry.find(Method, self.spec.method)
            for stage in self.model.stages if self.model else ():
                registry.find(StageKind, stage.kind)
            if self.model and self.model.features:
                registry.find(FrontEndKind, self.model.features.name)
        except MissingPluginError as error:
            return str(error)
        return ""


def _spec_on(
    spec: RunSpec, paths: Sequence[str], options: Mapping[str, Any] | None, label: str | None
) -> RunSpec:
    """The spec for other data, without its choices of the training data's rows and speakers."""
    unset: dict[str, Any] = dict.fromkeys(("start", "spans", "intervals", "speakers", "inventory"))
    return replace(spec, paths=tuple(paths), options=options or {}, label=label, **unset)


def run_of_model(model: Model, name: str, paths: Sequence[str] = ()) -> Run:
    """A model from a file as a run. It is shown on `paths`, or on the example that trained it."""
    known = RunSpec.from_json(model.origin.spec or {"method": "", "paths": []})
    examples = [path for path in known.paths if path.startswith("example:")]
    spec = _spec_on(known, paths or examples, None, None)
    preprocessing = tuple(takewhile(lambda stage: stage.is_transform, model.stages[:-1]))
    later = model.stages[len(preprocessing) :]
    arrays = {name: array for stage in later for name, array in stage.arrays.items()}
    if model.prototype_labels is not None and model.answer != "units":
        arrays["prototype_labels"] = model.prototype_labels
    # A pipeline's stages work on whole recordings, and cannot assign single rows.
    assigning = [stage for stage in later if "prototypes" in stage.arrays]
    if assigning and model.answer in ("units", "labels"):
        assigning_stage = assigning[-1]
    else:
        assigning_stage = Stage("")
    snapshot = Snapshot(
        step=0,
        progress=1,
        phase="saved model",
        prototypes=model.prototypes,
        lattice=model.lattice,
        arrays={
            name: array
            for name, array in arrays.items()
            if array.nbytes < _MAX_SNAPSHOT_ARRAY_BYTES
        },
        stage_kind=assigning_stage.kind,
        stage_settings=assigning_stage.settings,
    )
    return Run(
        spec=spec,
        name=name,
        model=model,
        history=[snapshot],
        preprocessing=preprocessing,
        classes=model.classes,
    )
