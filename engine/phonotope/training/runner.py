"""The one place that splits, scales, drives a learner or pipeline, and assembles the Model."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from phonotope import __version__
from phonotope.algorithms import metrics
from phonotope.arrays import Array, Floats, Ints, Report, spread_rows, unreported
from phonotope.data.corpus import Corpus
from phonotope.data.dataset import Dataset
from phonotope.data.sources import open_model
from phonotope.errors import InputError
from phonotope.evaluation.evaluate import score
from phonotope.evaluation.scoring import answers
from phonotope.evaluation.training_record import remember
from phonotope.model import stages
from phonotope.model.model import Model
from phonotope.plugin import registry
from phonotope.plugin.descriptors import Method
from phonotope.plugin.params import plain
from phonotope.plugin.snapshot import Snapshot
from phonotope.plugin.stage import Analysis, Stage, run_stages
from phonotope.spec import RunSpec
from phonotope.system.memory import require_memory
from phonotope.training.partition import Partition, open_data, select
from phonotope.training.scaling import fit_scaler, transformed
from phonotope.training.split import VALIDATION_SHARE, hold_out

_ROWS_WHEN_STOPPED = 10_000
_MAX_TRAINING_ROWS_SCORED = 200_000


class Runner:
    """Iterate over `steps`, for as long as wanted, then take `model`."""

    partition: Partition
    """Set before the first snapshot, as are `before` and `classes`."""

    def __init__(
        self, spec: RunSpec, report: Report = unreported, *, data: Dataset | Corpus | None = None
    ) -> None:
        """`data`, if given, stands in for what `selection.open_data` would read."""
        self.spec, self.report, self._data = spec, report, data
        self.method = registry.find(Method, spec.method)
        self.params = spec.chosen_params()
        self.learner = self.method.load()(**self.params)
        self.preprocessing: list[Stage] = []
        """The scaler and projection that lead to the space of the snapshots."""
        self.classes: tuple[str, ...] = ()
        self.last: Snapshot | None = None
        self.finished = False
        self._notes: list[str] = []
        self._seconds = 0.0

    def run(self) -> Model:
        for _ in self.steps():
            pass
        return self.model()

    def steps(self) -> Iterator[Snapshot]:
        data, label = self._data, self.spec.label
        if data is None:
            data, label = open_data(self.spec, self.report)
        label = data.label_name if isinstance(data, Dataset) else label or data.label
        self.partition = select(self.spec, data, label)
        snapshots = self._learn(data) if isinstance(data, Dataset) else self._run_pipeline(data)
        resumed = time.perf_counter()
        for self.last in snapshots:
            self._seconds += time.perf_counter() - resumed
            if self.method.pipeline:
                self.classes = tuple(self.learner.classes)
            yield self.last
            resumed = time.perf_counter()
        self.finished = True

    def model(self) -> Model:
        """The model so far, with its scores. A stopped run is scored on a sample, to be prompt."""
        learned = self.learner.stages() if self.last is not None else []
        if not learned:
            raise InputError("The run was stopped before it had a model.")
        data, split = self.partition.data, self.partition.split
        if isinstance(data, Dataset):
            features, names = data.features, data.feature_names
        else:
            features = self.spec.chosen_features()
            names = features.build().names
        known, seen = remember(data, self.partition.items, split)
        provenance = self._provenance() | {"data": known}
        model = Model(
            stages=(*self.preprocessing, *learned),
            answer=self.learner.answer,
            feature_names=names,
            features=features and features.complete(),
            classes=self.classes,
            provenance=provenance,
            training_record=seen | self._class_shares(),
        )
        model = self._calibrated(model)
        return replace(model, provenance=provenance | {"scores": self._scores(model)})

    def _run_pipeline(self, corpus: Corpus) -> Iterator[Snapshot]:
        training = corpus.only(corpus.recordings[at] for at in self.partition.split.train)
        features, label = self.spec.chosen_features(), self.partition.label
        yield from self.learner.steps(training, features=features, label=label, report=self.report)

    def _learn(self, data: Dataset) -> Iterator[Snapshot]:
        rows, held = self.partition.split.train, None
        shape = len(rows), data.X.shape[1]
        require_memory(4 * shape[0] * shape[1] + self.learner.working_bytes(*shape), "This run")
        if data.label is not None:
            self.classes = data.label.take(rows).present()
        self._fit_before(data, rows)
        if self.spec.start is not None:
            self.learner.set_params(**self._start_from(open_model(self.spec.start), data))
        if self.method.validated and self.params.get("early_stopping", True):
            inner = hold_out(
                self.partition.items, rows, VALIDATION_SHARE, seed=self.spec.split_seed
            )
            rows, held = inner.train, self._examples(data, inner.test) if len(inner.test) else None
        steps: Iterator[Snapshot] = self.learner.steps(*self._examples(data, rows), validation=held)
        return steps

    def _examples(self, data: Dataset, rows: Ints) -> tuple[Floats, Ints | None]:
        labelled = data.label.take(rows) if data.label and self.method.supervised else None
        X = transformed(data, rows, self.preprocessing, self.report)
        return X, labelled.coded_as(self.classes) if labelled else None

    def _fit_before(self, data: Dataset, rows: Ints) -> None:
        scaling = self.spec.scaling or self.learner.default_scaling() or data.scaling
        fill = data.corpus is None and bool(self.spec.components or not self.learner.skips_missing)
        self.preprocessing = fit_scaler(data, rows, scaling, fill=fill, report=self.report)
        blocks = data.blocks(rows) if data.corpus is None else ()
        if gaps := sum(int(np.isnan(block).sum()) for _, block in blocks):
            treated = "replaced by their column's mean" if fill else "left out of all distances"
            self._notes.append(f"{gaps:,} missing values in the training rows were {treated}.")
        if self.spec.components:
            reducer = next(method for method in registry.every(Method) if method.reduces)
            fitted = reducer.load()(n_components=self.spec.components)
            self.preprocessing += fitted.fit(
                transformed(data, rows, self.preprocessing, self.report)
            ).stages()

    def _start_from(self, other: Model, data: Dataset) -> dict[str, Array]:
        """Another model's prototypes and their classes, moved into this run's space."""
        takes = {each.name for each in self.method.params if each.takes_array}
        if "init" not in takes:
            raise InputError(f"{self.method.name} cannot start from given prototypes.")
        if other.prototypes is None or len(other.feature_names) != len(data.feature_names):
            raise InputError(f"{self.spec.start} has no prototypes with this data's columns.")
        unscaled = stages.undo(other.stages, other.prototypes).astype(np.float32)
        start = {"init": run_stages(self.preprocessing, Analysis(unscaled)).rows}
        if "init_labels" in takes and other.prototype_labels is not None:
            places = {name: place for place, name in enumerate(self.classes)}
            labels = np.array([*(places.get(name, -1) for name in other.classes), -1])
            labels = labels[other.prototype_labels]
            if not (labels >= 0).any():
                raise InputError(f"{self.spec.start} shares no class with this data.")
            start = {"init": start["init"][labels >= 0], "init_labels": labels[labels >= 0]}
        return start

    def _training_sample(self) -> Ints:
        rows = self.partition.split.train
        most = _MAX_TRAINING_ROWS_SCORED if self.finished else _ROWS_WHEN_STOPPED
        return rows[spread_rows(len(rows), most)]

    def _class_shares(self) -> dict[str, Array]:
        label = self.partition.items.label
        if label is None or not self.classes:
            return {}
        codes = label.take(self.partition.split.train).coded_as(self.classes)
        counts = np.bincount(codes + 1, minlength=len(self.classes) + 1)[1:]
        return {"class_shares": counts / max(1, counts.sum())}

    def _calibrated(self, model: Model) -> Model:
        """Name each unit after the commonest label among its training rows, or its nearest's."""
        data, prototypes = self.partition.data, model.prototypes
        wanted = model.answer == "units" and self.classes and model.prototype_labels is None
        if not wanted or prototypes is None or not isinstance(data, Dataset):
            return model
        found = answers(model, data, self._training_sample(), self.report)
        assert found.units is not None
        labels = metrics.majority(found.units, found.truth, len(prototypes))
        if (named := labels >= 0).any():
            book = stages.codebook(prototypes[named], labels=labels[named])
            labels[~named] = np.asarray(run_stages([book], Analysis(prototypes[~named])).labels)
        return replace(model, stages=(*model.stages, stages.calibration(labels)))

    def _scores(self, model: Model) -> dict[str, Any]:
        data, split = self.partition.data, self.partition.split
        rows = whole = split.test if len(split.test) else split.train
        if isinstance(data, Corpus):
            if not self.finished:
                return {}
        elif not len(split.test):
            rows = self._training_sample()
        elif not self.finished:
            rows = rows[spread_rows(len(rows), _ROWS_WHEN_STOPPED)]
        sample = f"; a sample of {len(rows):,} rows" if len(rows) < len(whole) else ""
        scores = score(model, data, rows, self.partition.label, self.report)
        return scores | {"split": split.description + sample}

    def _provenance(self) -> dict[str, Any]:
        data = self.partition.data
        corpus = data if isinstance(data, Corpus) else data.corpus
        notes, band = [*(data.notes if isinstance(data, Dataset) else ()), *self._notes], None
        if corpus is not None:
            notes += [
                f"{problem.path.name} was left out: {problem.cause}" for problem in corpus.problems
            ]
            rates = [each.rate for each in corpus.recordings]
            band = min(*rates, self.spec.chosen_features().build().rate) / 2
        assert self.last is not None
        return {
            "version": __version__,
            "method": self.method.name,
            "spec": self.spec.to_json(),
            "params": plain(self.params),
            "label": self.partition.label,
            "band": band,
            "split": self.partition.split.description,
            "metrics": plain({k: v for k, v in self.last.metrics.items() if np.isfinite(v)}),
            "finished": self.finished,
            "seconds": self._seconds,
            "notes": notes,
        }
