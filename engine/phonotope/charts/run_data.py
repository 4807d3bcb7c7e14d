"""A run together with its data, and what has been worked out from the two."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import msgspec
import numpy as np

from phonotope.base import registry
from phonotope.base.arrays import Floats, Ints, Mask, Report, sample_evenly, unreported
from phonotope.base.descriptors import Method
from phonotope.charts import palette
from phonotope.charts.scene import Filter
from phonotope.data.corpus.bandwidth import recording_band
from phonotope.data.corpus.corrections import options_digest
from phonotope.data.corpus.recordings import Recording
from phonotope.data.rows.dataset import Column, Dataset
from phonotope.data.rows.excerpts import rows_of_recording
from phonotope.data.rows.stream import Rows
from phonotope.data.rows.token_measurements import rejected_rows
from phonotope.errors import InputError
from phonotope.evaluation.evaluate import evaluate
from phonotope.evaluation.labels import label_mapping
from phonotope.evaluation.scoring import winners
from phonotope.evaluation.training_record import scored_rows
from phonotope.model.inputs import rows_from
from phonotope.model.model import Model
from phonotope.model.stage import Analysis, run_stages
from phonotope.results import Scores
from phonotope.spec import RunSpec
from phonotope.store.run import Run
from phonotope.training.partition import open_rows, selected

T = TypeVar("T")

_SAMPLE_ROWS = 12_000
_SAMPLE_VALUES = 3_000_000
_MAX_CACHED = 24


@dataclass(eq=False)
class Subset:
    """Those of a run's rows that pass some filters."""

    run: "RunData"
    mask: Mask | None
    """One value for each of the run's rows; None keeps them all."""

    @cached_property
    def rows(self) -> Ints:
        """Sorted indices into the dataset."""
        if self.mask is None:
            return self.run.rows
        return self.run.rows[self.mask]

    @cached_property
    def sample(self) -> Ints:
        """An even sample of `rows`, small enough to be assigned at every redraw."""
        assert self.run.data is not None
        limit = min(_SAMPLE_ROWS, max(500, _SAMPLE_VALUES // self.run.data.X.shape[1]))
        return self.rows[sample_evenly(len(self.rows), limit)]

    @cached_property
    def sample_rows(self) -> Floats:
        """(len(sample), d): the sample's values, in the space of the snapshots."""
        assert self.run.data is not None
        return self.run.scaled(self.run.data.X[self.sample])


@dataclass(eq=False)
class RunData:
    """The rows, answers and scores from which a run's charts are drawn.

    Each is computed when it is first needed, and then kept.
    """

    context: Run
    """The run without its snapshots. Its spec names the data on which it is shown."""
    report: Report = unreported
    opened: dict[str, tuple[Dataset, Ints]] = field(default_factory=dict)
    """The data that was opened last, with its selected rows. Runs that use it share it."""
    problem: str = ""
    """Why there is no data, or there are no scores."""
    _remembered: dict[Hashable, Any] = field(default_factory=dict)
    _latest: dict[str, tuple[Hashable, Any]] = field(default_factory=dict)

    def remembered(self, key: Hashable, make: Callable[[], T]) -> T:
        """The result of `make`, from a small cache of the most recently used keys."""
        value: T = self._remembered.pop(key) if key in self._remembered else make()
        self._remembered[key] = value
        if len(self._remembered) > _MAX_CACHED:
            del self._remembered[next(iter(self._remembered))]
        return value

    def latest(self, name: str, key: Hashable, make: Callable[[], T]) -> T:
        """As `remembered`, for large values: only the last key under each name is kept."""
        if name not in self._latest or self._latest[name][0] != key:
            self._latest[name] = key, make()
        value: T = self._latest[name][1]
        return value

    @cached_property
    def _data_and_rows(self) -> tuple[Dataset, Ints] | None:
        spec, model = self.context.spec, self.context.model
        if not spec.paths:
            self.problem = "Open recordings or a table to see this model on data."
            return None
        try:
            key = _data_key(spec, model)
            if key not in self.opened:
                opened_rows = open_rows(spec, model, self.report)
                self.opened.clear()
                self.opened[key] = opened_rows
        except InputError as error:
            self.problem = str(error)
            return None
        return self.opened[key]

    @property
    def data(self) -> Dataset | None:
        if self._data_and_rows:
            return self._data_and_rows[0]
        return None

    @property
    def rows(self) -> Ints:
        """The sorted indices of the rows that the run's filters let through."""
        assert self._data_and_rows is not None
        return self._data_and_rows[1]

    @cached_property
    def rejected(self) -> Ints:
        """The sorted indices of the tokens that would be among `rows`, were they not rejected."""
        assert self.data is not None
        rejected = rejected_rows(self.data)
        if rejected.any():
            rejected &= selected(self.context.spec, self.data, lenient=True, with_rejected=True)
        return np.flatnonzero(rejected)

    @property
    def omission(self) -> str:
        """Which of the run's recordings its views lack, and why; empty if they lack none."""
        if self.data and self.data.corpus:
            return self.data.corpus.omission
        return ""

    @property
    def holds_other_data(self) -> bool:
        """Whether it keeps a dataset in memory that is no longer the one opened last."""
        held = vars(self).get("_data_and_rows")
        return held is not None and all(
            held is not still_open for still_open in self.opened.values()
        )

    @property
    def noun(self) -> str:
        """What a row is: "frame", "segment", "recording" or "row"."""
        return self.data.per if self.data else "row"

    @property
    def normalisation(self) -> str:
        """How the rows are normalised within each speaker, as in `RunSpec.normalise`."""
        return self.context.spec.normalise or "none"

    @cached_property
    def measured(self) -> Dataset | None:
        """`data` as it was before it was normalised by speaker."""
        if self.data is None or self.normalisation == "none":
            return self.data
        if self.data.unnormalised is not None:
            return self.data.as_read()
        spec = replace(self.context.spec, normalise=None)
        model = self.context.model
        if model is not None:
            plain = msgspec.structs.replace(model.row_settings, normalise="none")
            model = replace(model, row_settings=plain)
        return open_rows(spec, model, self.report)[0]

    @property
    def feature_names(self) -> tuple[str, ...]:
        model = self.context.model
        if model:
            return model.feature_names
        return self.data.feature_names if self.data else ()

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """The run's class names, or if it has none, the labels that its rows have."""
        if self.context.classes or self.data is None:
            label = None
        else:
            label = self.data.label
        if label:
            return label.take(self.rows).present()
        return self.context.classes

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The names of the data's columns that can colour, filter or split a chart."""
        return tuple(self.data.columns) if self.data else ()

    def column(self, name: str) -> Column:
        """One of `columns`, for all rows of the dataset, with phones written as charts do."""

        def written() -> Column:
            assert self.data is not None
            column = self.data.columns[name]
            texts = palette.class_style(column.names).texts[:-1]
            if texts == column.names:
                return column
            return column.renamed(dict(zip(column.names, texts, strict=True)))

        return self.remembered(("column", name), written)

    def values(self, name: str) -> tuple[str, ...]:
        """The values that a column has among `rows`."""
        return self.remembered(
            ("values", name), lambda: self.column(name).take(self.rows).present()
        )

    def numbers(self, name: str) -> Floats | None:
        """The number that each of a column's names spells, or None if any is not one."""
        try:
            return np.array(self.column(name).names, dtype=float)
        except ValueError:
            return None

    def subset(self, filters: tuple[Filter, ...]) -> Subset:
        """The rows that have the wanted value in each filter's column."""
        if not filters:
            return self._whole

        def make() -> Subset:
            masks = [self.column(name).among([value])[self.rows] for name, value in filters]
            return Subset(self, np.logical_and.reduce(masks))

        return self.remembered(("subset", filters), make)

    @cached_property
    def _whole(self) -> Subset:
        return Subset(self, None)

    @property
    def sample(self) -> Ints:
        """`Subset.sample` of all the run's rows."""
        return self._whole.sample

    @property
    def sample_rows(self) -> Floats:
        return self._whole.sample_rows

    def scaled(self, rows: Floats) -> Floats:
        """(n, features) rows of the dataset, in the space of the snapshots."""
        return run_stages(self.context.preprocessing, Analysis(np.asarray(rows))).rows

    @cached_property
    def _class_of_label(self) -> Ints:
        """For each label of the data, and last for none: an index into `classes`, or -1."""
        assert self.data is not None and self.data.label is not None
        names = self.data.label.names
        chosen = self.context.other_scores
        mapping = label_mapping(names, self.classes, chosen.label_mapping if chosen else None)
        indices = {name: index for index, name in enumerate(self.classes)}
        return np.array([*(indices.get(mapping[name], -1) for name in names), -1], np.int32)

    def truth(self, rows: Ints) -> Ints:
        """The true class of these rows, as indices into `classes`; -1 for none."""
        if self.data is None or self.data.label is None:
            return np.full(len(rows), -1)
        return self._class_of_label[self.data.label.codes[rows]]

    @cached_property
    def row_classes(self) -> Ints:
        """The true class of each of `rows`, as an index into `classes`; -1 for none."""
        return self.truth(self.rows)

    @cached_property
    def answers(self) -> Analysis:
        """The finished model's unit, distance and label for each of `rows`."""
        assert self.data is not None and self.context.model is not None
        return winners(self.context.model, self.data, self.rows, self.report)

    def rows_of(self, recording: Recording) -> Iterator[Rows]:
        """The finished model's rows for one recording, which need not be among the run's.

        The run's own rows are used where there are any, since they were normalised over the whole
        speaker. Of segments, only those that the run's filters let through are given.
        """
        model = self.context.model
        assert model is not None
        own = range(0)
        # A verdict needs no other recording, so the run's data is not opened for it.
        if model.answer != "verdict" and self.data is not None:
            own = rows_of_recording(self.data, recording)
        if not own:
            yield from rows_from(model, recording, None, {})
            return
        data = self.data
        rows = np.arange(own.start, own.stop)
        assert data is not None and data.time is not None
        if data.per != "frame":
            rows = np.intersect1d(self.rows, rows)
        if not len(rows):
            raise InputError(f"The run has no rows in {recording.name}.")
        band = recording_band(recording)
        for part, values in data.blocks(rows):
            if data.duration is None:
                durations = None
            else:
                durations = data.duration[rows[part]]
            yield Rows(values, data.time[rows[part]], durations, data.hop, band)

    @cached_property
    def scores(self) -> Scores | None:
        """The model's scores on the data that is shown, or without data those of its training."""
        spec, model = self.context.spec, self.context.model
        if model is None or self.context.other_scores is not None:
            return self.context.other_scores
        trained = model.origin.spec
        same = list(spec.paths) == trained.get("paths") and spec.label in (None, model.origin.label)
        same &= not spec.options or spec.options == trained.get("options")
        same &= not spec.annotations
        if not spec.paths or spec.inventory is not None or same:
            return model.scores
        try:
            return evaluate(
                model,
                spec.paths,
                label=spec.label,
                options=spec.options,
                annotations=spec.annotations,
                report=self.report,
            )
        except InputError as error:
            self.problem = str(error)
            return None

    @cached_property
    def confusions(self) -> tuple[Ints, Ints]:
        """The rows behind `scores`, and the cell of the confusion matrix that each falls in."""
        model, data = self.context.model, self.data
        assert data is not None and model is not None
        rows = scored_rows(model, data).rows
        rows = rows[self.truth(rows) >= 0]
        predicted = None
        if len(rows):
            predicted = winners(model, data, rows, self.report).labels
        if predicted is None:
            return rows[:0], rows[:0]
        rows = rows[predicted >= 0]
        predicted = predicted[predicted >= 0]
        return rows, self.truth(rows) * len(self.classes) + predicted


def _data_key(spec: RunSpec, model: Model | None) -> str:
    """Equal for runs that see the same rows, such as two methods with one front end."""
    features = model.features if model else spec.chosen_features()
    method = None if model else registry.get(Method, spec.method)
    # Until there is a model, a method may choose the label, or make rows of its own.
    if method:
        chosen = (method.label, method.pool, method.pipeline)
    else:
        chosen = (None, None, False)
    files = (
        spec.paths,
        options_digest(spec.options),
        spec.annotations.digest,
        spec.label,
        spec.inventory,
    )
    filters = spec.spans, spec.intervals, spec.speakers, spec.classes, spec.where
    rows = spec.per, spec.tier, spec.pool, spec.normalise, chosen
    trained = model and (model.feature_names, model.origin.label, model.row_settings)
    return repr((files, filters, rows, features and features.complete(), trained))
