"""A run together with its data, and what has been worked out from the two."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from phonotope.arrays import Floats, Ints, Report, spread_rows, unreported
from phonotope.data.corpus import Corpus
from phonotope.data.dataset import Dataset
from phonotope.data.extraction import extract
from phonotope.data.items import Items
from phonotope.data.sources import open_source
from phonotope.errors import InputError
from phonotope.evaluation.scoring import Answers, answers
from phonotope.evaluation.training_record import scored_rows
from phonotope.model.model import Model
from phonotope.plugin.snapshot import Snapshot
from phonotope.plugin.stage import Analysis, Stage, run_stages
from phonotope.spec import RunSpec
from phonotope.store.run import Run

T = TypeVar("T")

_SAMPLE_ROWS, _SAMPLE_VALUES = 12_000, 3_000_000
_MAX_REMEMBERED = 12


@dataclass(frozen=True, eq=False)
class RunContext:
    """The part of a run that does not change while it is replayed."""

    key: str
    spec: RunSpec
    preprocessing: tuple[Stage, ...] = ()
    classes: tuple[str, ...] = ()
    model: Model | None = None

    @classmethod
    def of(cls, run: Run) -> "RunContext":
        stage = run.model is None, len(run.preprocessing), len(run.classes)
        key = f"{run.id} {stage} {run.spec.paths}"
        return cls(key, run.spec, run.preprocessing, run.classes, run.model)


def run_of_model(model: Model, name: str, paths: Sequence[str] = ()) -> Run:
    """A model from a file as a run. It is shown on `paths`, or on the example that trained it."""
    known = RunSpec.from_json(model.provenance.get("spec") or {"method": "", "paths": []})
    examples = [path for path in known.paths if path.startswith("example:")]
    spec = replace(known, paths=tuple(paths or examples), start=None, spans=None)
    leading = 0
    while leading < len(model.stages) - 1 and model.stages[leading].kind in (
        "scaler",
        "projection",
    ):
        leading += 1
    arrays = {
        name: array for stage in model.stages[leading:] for name, array in stage.arrays.items()
    }
    if model.prototype_labels is not None and model.answer != "units":
        arrays["prototype_labels"] = model.prototype_labels
    snapshot = Snapshot(
        step=0,
        progress=1,
        phase="saved model",
        prototypes=model.prototypes,
        lattice=model.lattice,
        arrays={name: array for name, array in arrays.items() if array.nbytes < 4 << 20},
    )
    before, classes = model.stages[:leading], model.classes
    return Run(
        spec=spec, name=name, model=model, history=[snapshot], preprocessing=before, classes=classes
    )


@dataclass(eq=False)
class RunData:
    context: RunContext
    report: Report = unreported
    opened: dict[str, Dataset] = field(default_factory=dict)
    """The last data, shared by the runs that use it."""
    problem: str = ""
    """Why there is no data."""
    _known: dict[Hashable, Any] = field(default_factory=dict)

    def remembered(self, key: Hashable, make: Callable[[], T]) -> T:
        value: T = self._known.pop(key) if key in self._known else make()
        self._known[key] = value
        if len(self._known) > _MAX_REMEMBERED:
            del self._known[next(iter(self._known))]
        return value

    @cached_property
    def data(self) -> Dataset | None:
        try:
            return self._open()
        except InputError as error:
            self.problem = str(error)
            return None

    def _open(self) -> Dataset:
        spec, model = self.context.spec, self.context.model
        if not spec.paths:
            raise InputError("Open recordings or a table to see this model on data.")
        features = (model and model.features) or (spec.chosen_features() if spec.method else None)
        key = repr((spec.paths, spec.options, spec.label, features and features.complete()))
        if key not in self.opened:
            data = open_source(spec.paths, spec.options, label=spec.label, report=self.report)
            if isinstance(data, Corpus):
                if features is None or (model and not model.features):
                    raise InputError("The model was trained on a table, and this is speech.")
                data = extract(data, features, label=spec.label, report=self.report)
            self.opened.clear()
            self.opened[key] = data
        if model and len(model.feature_names) != self.opened[key].X.shape[1]:
            raise InputError("The data does not have the model's columns.")
        return self.opened[key]

    @property
    def feature_names(self) -> tuple[str, ...]:
        model = self.context.model
        return model.feature_names if model else self.data.feature_names if self.data else ()

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """Those of the run, or before there is one, of the data."""
        label = None if self.context.classes or self.data is None else self.data.label
        return label.present() if label else self.context.classes

    def scaled(self, rows: Floats) -> Floats:
        """In the space of the snapshots."""
        return run_stages(self.context.preprocessing, Analysis(np.asarray(rows))).rows

    @cached_property
    def rows(self) -> Ints:
        """Those that the run's filters let through."""
        assert self.data is not None
        spec, data = self.context.spec, self.data
        kept = np.full(len(data), spec.spans is None)
        for start, stop in spec.spans or ():
            kept[start:stop] = True
        for column, names in ((data.speaker, spec.speakers), (data.label, spec.classes)):
            kept &= column.among(names) if column and names is not None else True
        return np.flatnonzero(kept if kept.any() else ~kept)

    @cached_property
    def sample(self) -> Ints:
        assert self.data is not None
        most = min(_SAMPLE_ROWS, max(500, _SAMPLE_VALUES // self.data.X.shape[1]))
        return self.rows[spread_rows(len(self.rows), most)]

    @cached_property
    def sample_rows(self) -> Floats:
        assert self.data is not None
        return self.scaled(self.data.X[self.sample])

    def truth(self, rows: Ints) -> Ints:
        """Places in `classes`, or -1."""
        label = self.data.label if self.data else None
        return label.take(rows).coded_as(self.classes) if label else np.full(len(rows), -1)

    @cached_property
    def answers(self) -> Answers:
        """The finished model's, for `rows`."""
        assert self.data is not None and self.context.model is not None
        return answers(self.context.model, self.data, self.rows, self.report)

    @cached_property
    def scored(self) -> Ints:
        """The places among `rows` of those on which the model is scored."""
        assert self.data is not None and self.context.model is not None
        held = scored_rows(self.context.model, Items.of(self.data), self.rows).rows
        return np.flatnonzero(np.isin(self.rows, held))
