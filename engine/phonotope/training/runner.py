"""The one place that splits, scales, drives a learner or pipeline, and assembles the Model."""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace

import msgspec
import numpy as np

from phonotope.base import registry
from phonotope.base.arrays import Array, Floats, Ints, Report, sample_evenly, unreported
from phonotope.base.descriptors import Method
from phonotope.base.memory import require_memory
from phonotope.base.params import checked, plain
from phonotope.base.version import __version__
from phonotope.data.corpus.bandwidth import corpus_band
from phonotope.data.frontend import Features
from phonotope.data.rows.dataset import Dataset
from phonotope.data.rows.row_context import RowContext
from phonotope.data.rows.words import with_word_lengths
from phonotope.data.sources import dataset_name, source_notes
from phonotope.errors import InputError
from phonotope.evaluation.evaluate import score, with_notes
from phonotope.evaluation.scoring import true_classes, winners
from phonotope.evaluation.training_record import remember
from phonotope.model import stages
from phonotope.model.mismatch import column_summary
from phonotope.model.model import Model
from phonotope.model.snapshot import Snapshot
from phonotope.model.stage import Analysis, Stage, run_stages
from phonotope.numerics import metrics
from phonotope.results import Provenance, Scores, TrainingData
from phonotope.spec import RunSpec
from phonotope.training import speed_copies
from phonotope.training.partition import Partition, open_data, passing_filters, select
from phonotope.training.scaling import fit_scaler, transformed
from phonotope.training.split import VALIDATION_FRACTION, hold_out
from phonotope.training.start import starting_prototypes

MAX_TRAINING_BYTES = 600 * 10**6
"""Speech with more rows than fit in this is sampled, unless the spec sets `max_rows`."""

_ROWS_SCORED_WHEN_STOPPED = 10_000
_MAX_TRAINING_ROWS_SCORED = 200_000

_log = logging.getLogger(__name__)


class Runner:
    """Trains one run. Iterate over `steps` for as long as wanted, and then call `model`."""

    partition: Partition
    """Set before the first snapshot, as are `preprocessing`, `classes` and `pinned_spec`."""

    def __init__(
        self,
        spec: RunSpec,
        report: Report = unreported,
        *,
        data: Dataset | None = None,
        partition: Partition | None = None,
    ) -> None:
        """A caller that has opened the `data`, or also split it into a `partition`, may pass it."""
        self.spec, self.report = spec, report
        self._data, self._given_partition = data, partition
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

    @property
    def pinned_spec(self) -> RunSpec:
        """The spec with an inventory of the files that were used.

        Training it gives this model again, or is refused if those files have changed.
        """
        return replace(self.spec, inventory=self.partition.data.inventory)

    def run(self) -> Model:
        """Train to the end, and return the model."""
        for _ in self.steps():
            pass
        return self.model()

    def steps(self) -> Iterator[Snapshot]:
        """Open, split and scale the data, then train, yielding the learner's snapshots."""
        if self._given_partition is not None:
            self.partition = self._given_partition
        elif self._data is not None:
            self.partition = select(self.spec, self._data)
        else:
            self.partition = select(self.spec, open_data(self.spec, self.report))
        _log.info("Training %s: %s", self.method.name, self.partition.split.description)
        if self.method.pipeline:
            snapshots = self._run_pipeline(self.partition.data)
        else:
            snapshots = self._learn(self.partition.data)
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
        if data.has_features:
            features, names = data.features, data.feature_names
        else:
            features = self._pipeline_features()
            names = features.build().names
        scored = split.test if len(split.test) else split.train
        training_data, record = remember(data, split.train, scored, self.partition.start)
        if data.corpus is None:
            record["columns"] = column_summary(data, split.train)
            files = tuple((data.inventory or {}).values())
            training_data = msgspec.structs.replace(training_data, files=files)
        row_settings = data.row_settings
        if self.learner.answer == "labels":
            row_settings = with_word_lengths(data)
        model = Model(
            stages=(*self.preprocessing, *learned),
            answer=self.learner.answer,
            feature_names=names,
            features=features and features.complete(),
            row_settings=row_settings,
            classes=self.classes,
            origin=self._provenance(training_data),
            training_record=record | self._class_priors(),
        )
        model = self._calibrated(model)
        origin = msgspec.structs.replace(model.origin, scores=self._scores(model))
        return replace(model, origin=origin)

    def _run_pipeline(self, data: Dataset) -> Iterator[Snapshot]:
        training = data.corpus_of(self.partition.split.train)
        features = self._pipeline_features()
        label = data.label_name
        self.learner.start = self.partition.start
        yield from self.learner.steps(training, features=features, label=label, report=self.report)

    def _pipeline_features(self) -> Features:
        """A model that is added to keeps its front end."""
        start = self.partition.start
        if start is not None and start.features is not None:
            return start.features
        return self.spec.chosen_features()

    def _learn(self, data: Dataset) -> Iterator[Snapshot]:
        """Choose and preprocess the training rows, and return the learner's snapshots on them."""
        steps = 1
        if data.row_settings.per != "frame":
            steps = data.row_settings.pooling.count
        automatic = self.learner.automatic_params(speech=data.corpus is not None, time_steps=steps)
        self.params |= automatic
        self.learner.set_params(**automatic)
        rows = self._training_rows(data)
        validation = None
        shape = len(rows), data.X.shape[1]
        require_memory(4 * shape[0] * shape[1] + self.learner.working_bytes(*shape), "This run")
        if data.label is not None:
            self.classes = data.label.take(rows).present()
        self._fit_preprocessing(data, rows)
        start = self.partition.start
        if start is not None:
            space = data.feature_names, self.classes, self.preprocessing
            initial = starting_prototypes(start, self.method, *space)
            # Refuse a starting model whose size contradicts a parameter that the user has set.
            # The learner cannot, since it takes a value that equals the default for unset.
            checked(self.method.params, self.params | initial, self.method.name)
            self.learner.set_params(**initial)
        if self.method.validated and self.params.get("early_stopping", True):
            inner = hold_out(data, rows, VALIDATION_FRACTION, seed=self.spec.split_seed)
            if len(inner.test) and self._has_every_class(inner.train):
                rows = inner.train
                validation = self._examples(data, inner.test)
        if self.method.semi_supervised:
            self.learner.row_context = RowContext.of(data, rows)
        X, y = self._examples(data, rows)
        if y is not None and hasattr(self.learner, "speed_copies"):
            X, y = self._with_speed_copies(data, rows, X, y, validation is not None)
        snapshots: Iterator[Snapshot] = self.learner.steps(X, y, validation=validation)
        return snapshots

    def _with_speed_copies(
        self, data: Dataset, rows: Ints, X: Floats, y: Ints, has_validation: bool
    ) -> tuple[Floats, Ints]:
        """The examples of these training rows, followed by their copies at other speeds."""
        count = self.learner.setting("speed_copies")
        # Without validation rows, such a learner would set some aside itself, copies among them.
        sets_rows_aside = self.params.get("early_stopping") and not has_validation
        if data.corpus is None or sets_rows_aside:
            return X, y
        # Batch descent is the published method, and its step grows with the number of rows.
        if count is None and self.params.get("optimiser") != "batch":
            count = speed_copies.automatic_count(data, rows)
        if not count:
            return X, y
        total = (count + 1) * len(rows)
        columns = data.X.shape[1]
        require_memory(8 * total * columns + self.learner.working_bytes(total, columns), "This run")
        rng = np.random.default_rng(self.spec.seed)
        parts = [X]
        for number in range(count):
            copy = speed_copies.speed_copy(
                data, rows, faster=number % 2 == 1, rng=rng, report=self.report
            )
            parts.append(run_stages(self.preprocessing, Analysis(copy)).rows)
        self.learner.originals = np.tile(np.arange(len(rows)), count + 1)
        self.params["speed_copies"] = count
        return np.concatenate(parts, dtype=np.float32), np.tile(y, count + 1)

    def _training_rows(self, data: Dataset) -> Ints:
        """The indices of the training rows, or of an even sample if there are too many."""
        rows, limit = self.partition.split.train, self.spec.max_rows
        if limit is None and data.corpus is not None:
            limit = MAX_TRAINING_BYTES // (4 * data.X.shape[1])
        if limit is None or len(rows) <= limit:
            return rows
        self._notes.append(
            f"It learned from an even sample of {limit:,} of the {len(rows):,} training rows. "
            "Set max_rows for more."
        )
        sample = rows[sample_evenly(len(rows), limit)]
        if self.method.semi_supervised and data.label is not None:
            labelled = rows[data.label.codes[rows] >= 0]
            if len(labelled) < limit:
                return np.union1d(sample, labelled)
            return sample
        return sample

    def _has_every_class(self, rows: Ints) -> bool:
        """The learner numbers the classes that it is given, so it must be given them all."""
        label = self.partition.data.label
        return label is None or label.take(rows).present() == self.classes

    def _examples(self, data: Dataset, rows: Ints) -> tuple[Floats, Ints | None]:
        """The preprocessed (n, d) rows, and for a supervised method their class indices."""
        labelled = None
        if data.label and self.method.supervised:
            labelled = data.label.take(rows)
        X = transformed(data, rows, self.preprocessing, self.report)
        return X, labelled.coded_as(self.classes) if labelled else None

    def _fit_preprocessing(self, data: Dataset, rows: Ints) -> None:
        scaling = self.spec.scaling or self.learner.default_scaling() or data.scaling
        may_have_gaps = data.per != "frame" or data.has_gaps
        fill = may_have_gaps and bool(self.spec.components or not self.learner.skips_missing)
        self.preprocessing = fit_scaler(data, rows, scaling, fill=fill, report=self.report)
        blocks = data.blocks(rows) if may_have_gaps else ()
        gaps = sum(int(np.isnan(block).sum()) for _, block in blocks)
        if gaps:
            treated = "left out of all distances"
            if fill:
                treated = "replaced by their column's mean"
            self._notes.append(f"{gaps:,} missing values in the training rows were {treated}.")
        if self.spec.components:
            reducer = next(method for method in registry.every(Method) if method.reduces)
            scaled = transformed(data, rows, self.preprocessing, self.report)
            fitted = reducer.load()(n_components=self.spec.components).fit(scaled)
            self.preprocessing += fitted.stages()

    def _training_sample(self) -> Ints:
        rows = self.partition.split.train
        if self.finished:
            limit = _MAX_TRAINING_ROWS_SCORED
        else:
            limit = _ROWS_SCORED_WHEN_STOPPED
        return rows[sample_evenly(len(rows), limit)]

    def _class_priors(self) -> dict[str, Array]:
        label = self.partition.data.label
        if label is None or not self.classes:
            return {}
        codes = label.take(self.partition.split.train).coded_as(self.classes)
        counts = np.bincount(codes + 1, minlength=len(self.classes) + 1)[1:]
        return {"class_shares": counts / max(1, counts.sum())}

    def _calibrated(self, model: Model) -> Model:
        """Label each unit by the majority of its training rows.

        A unit that wins no labelled row takes the label of the nearest unit that does.
        """
        data, prototypes = self.partition.data, model.prototypes
        wanted = model.answer == "units" and self.classes and model.prototype_labels is None
        if not wanted or prototypes is None or not data.has_features:
            return model
        rows = self._training_sample()
        units = winners(model, data, rows, self.report).units
        assert units is not None
        labels = metrics.majority(units, true_classes(model, data, rows), len(prototypes))
        if (named := labels >= 0).any():
            nearest = stages.codebook(prototypes[named], labels=labels[named])
            labels[~named] = np.asarray(nearest.assign(prototypes[~named]).labels)
        return replace(model, stages=(*model.stages, stages.calibration(labels)))

    def _scores(self, model: Model) -> Scores | None:
        """Score the model on the test rows, or on training rows if none were held out."""
        data, split = self.partition.data, self.partition.split
        rows = whole = split.test if len(split.test) else split.train
        if not data.has_features:
            if not self.finished:
                return None
        elif not len(split.test):
            rows = self._training_sample()
        elif not self.finished:
            rows = rows[sample_evenly(len(rows), _ROWS_SCORED_WHEN_STOPPED)]
        name = dataset_name(self.spec.paths)
        scores = score(model, data, rows, self.report, split=split.record, name=name)
        scores = msgspec.structs.replace(scores, sampled=len(rows) < len(whole))
        return with_notes(scores, *split.notes)

    def _provenance(self, training_data: TrainingData) -> Provenance:
        assert self.last is not None
        data, band = self.partition.data, None
        if data.corpus is not None:
            band = min(corpus_band(data.corpus), self.spec.chosen_features().build().rate / 2)
        notes = [*source_notes(data), *self._notes]
        if data.blank is not None:
            blank = int((data.blank & passing_filters(self.spec, data, lenient=True)).sum())
            if blank:
                notes.append(f"Rows with no feature value were not used: {blank:,}.")
        curves = self.last.metrics.items()
        return Provenance(
            version=__version__,
            method=self.method.name,
            spec=self.spec.shareable(),
            params=plain(self.params),
            label=data.label_name,
            band=band,
            data=training_data,
            split=self.partition.split.record,
            metrics={name: float(value) for name, value in curves if np.isfinite(value)},
            finished=self.finished,
            seconds=self._seconds,
            notes=tuple(notes),
        )
