"""The unchanging part of a run that charts are drawn from, and a saved model seen as a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from phonotope.data.corpus import annotations
from phonotope.model.model import Model
from phonotope.model.snapshot import Snapshot
from phonotope.model.stage import Stage
from phonotope.results import Scores
from phonotope.spec import RunSpec
from phonotope.store.run import Run

_MAX_SNAPSHOT_ARRAY_BYTES = 4 << 20


@dataclass(frozen=True, eq=False)
class RunContext:
    """The part of a run that does not change while it is replayed."""

    key: str
    """Differs whenever the rest does. It starts with the run's id and a space."""
    spec: RunSpec
    preprocessing: tuple[Stage, ...] = ()
    classes: tuple[str, ...] = ()
    model: Model | None = None
    scores: Scores | None = None
    """The model's scores on the spec's data, where they are known already."""

    @classmethod
    def of(cls, run: Run) -> "RunContext":
        progress = run.model is None, len(run.preprocessing), len(run.classes)
        # Naming units gives a run another model.
        names = hash(tuple(run.model.unit_names.items())) if run.model else 0
        key = f"{run.id} {progress} {names} {run.spec.paths}"
        return cls(key, run.spec, run.preprocessing, run.classes, run.model)

    def on(
        self,
        paths: Sequence[str],
        options: Mapping[str, Any] | None = None,
        label: str | None = None,
        scores: Scores | None = None,
    ) -> "RunContext":
        """The same run shown on other data, with its scores there if it has been scored."""
        spec = _spec_on(self.spec, paths, options, label)
        reading = spec.paths, annotations.digest(spec.options), label
        key = f"{self.key} on {reading} {scores and scores.label_mapping}"
        return replace(self, key=key, spec=spec, scores=scores)


def _spec_on(
    spec: RunSpec, paths: Sequence[str], options: Mapping[str, Any] | None, label: str | None
) -> RunSpec:
    """Without all that refers to the rows, files or speakers of the training data."""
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
    assigning = [each for each in later if "prototypes" in each.arrays]
    assigning_stage = (
        assigning[-1] if assigning and model.answer in ("units", "labels") else Stage("")
    )
    snapshot = Snapshot(
        step=0,
        progress=1,
        phase="saved model",
        prototypes=model.prototypes,
        lattice=model.lattice,
        arrays={
            k: array for k, array in arrays.items() if array.nbytes < _MAX_SNAPSHOT_ARRAY_BYTES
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
