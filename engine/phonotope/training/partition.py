"""Opens, selects and divides the data of a run. Loads neither numba nor scikit-learn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np

from phonotope.base import registry
from phonotope.base.arrays import Ints, Mask, Report, unreported
from phonotope.base.descriptors import Method
from phonotope.data.corpus import inventory
from phonotope.data.corpus.recordings import Corpus
from phonotope.data.rows.columns import SPEAKER, column_names
from phonotope.data.rows.dataset import Column, Dataset
from phonotope.data.rows.extraction import mapped
from phonotope.data.rows.items import Items
from phonotope.data.rows.keys import rows_in
from phonotope.data.rows.preparation import RowSettings, matching, rows_of
from phonotope.data.sources import are_tables, open_source, resolve
from phonotope.errors import InputError
from phonotope.evaluation.model_data import open_for, rows_for
from phonotope.evaluation.training_record import with_start
from phonotope.model.model import Model
from phonotope.spec import RunSpec
from phonotope.training.split import SplitRows, split
from phonotope.training.start import open_start


@dataclass(frozen=True, eq=False)
class OpenedData:
    data: Dataset | Corpus
    """Rows for a learner; recordings for a pipeline."""
    label: str | None = None
    row_settings: RowSettings = field(default_factory=RowSettings)
    inventory: Mapping[str, str] | None = None


@dataclass(frozen=True, eq=False)
class Partition:
    data: Dataset | Corpus
    label: str | None
    items: Items
    split: SplitRows
    start: Model | None = None
    """The model that the run continues from."""


def open_data(spec: RunSpec, report: Report = unreported, *, strict: bool = True) -> OpenedData:
    """What the method learns from.

    Where the spec has an inventory, files that were added since are left out. A changed recording
    is refused, or unless `strict` left out too.
    """
    method = registry.get(Method, spec.method)
    source = open_source(spec.paths, spec.options, label=spec.label, report=report)
    if isinstance(source, Dataset):
        if (method and method.pipeline) or spec.features:
            user = f"The front end {spec.features}" if spec.features else spec.method
            raise InputError(f"{user} needs recordings, but this is a table.")
        if spec.per != "frame":
            raise InputError(f"A table has its own rows, so they cannot be a {spec.per} each.")
        data, settings = rows_of(source, None, spec.row_settings(source.label_name))
        return OpenedData(mapped(data), data.label_name, settings, _table_inventory(spec))
    usual = method.label if method and method.label in _reference_labels(source) else source.label
    label = spec.label or usual
    source = _as_trained(source, spec, label, strict=strict)
    files, settings = inventory.of_corpus(source, label), spec.row_settings(label)
    if method and method.pipeline:
        if (settings.per, settings.normalise) != ("frame", "none"):
            raise InputError(f"{method.name} makes its own rows from whole recordings.")
        return OpenedData(source, label, inventory=files)
    if method and method.pool:
        per = "recording" if settings.per == "frame" else settings.per
        pool = settings.pool or method.pool
        settings = msgspec.structs.replace(settings, per=per, pool=pool, sequence=True)
    data, settings = rows_of(source, spec.chosen_features(), settings, label=label, report=report)
    return OpenedData(data, label, settings, files)


def open_selected(spec: RunSpec, report: Report = unreported) -> tuple[Dataset, Ints]:
    """For exporting features: the rows of a spec that needs no method, and those it selects."""
    data = open_data(replace(spec, method=""), report).data
    assert isinstance(data, Dataset)
    kept = selected(spec, data, Items.of(data))
    filters = spec.spans, spec.intervals, spec.speakers, spec.classes, spec.where
    if not any(filters):
        kept[:] = True  # Blank rows are exported too.
    if not kept.any():
        raise InputError("No rows pass the filters.")
    return data, np.flatnonzero(kept)


def open_rows(
    spec: RunSpec, model: Model | None, report: Report = unreported
) -> tuple[Dataset, Ints]:
    """For the views of a run: its data as feature rows, and those that its filters let through."""
    if model is None:
        opened = open_data(spec, report, strict=False)
        data, label = opened.data, opened.label
        if isinstance(data, Corpus):
            features = spec.chosen_features()
            data, _ = rows_of(data, features, RowSettings(), label=label, report=report)
    else:
        if are_tables(spec.paths):
            _table_inventory(spec)
        source, label = open_for(model, spec.paths, spec.options, label=spec.label, report=report)
        if isinstance(source, Corpus):
            source = _as_trained(source, spec, model.origin.label, strict=False)
        data = rows_for(model, source, label, report)
    kept = selected(spec, data, Items.of(data), lenient=True)
    return data, np.flatnonzero(kept if kept.any() else _not_blank(data, len(data)))


def selected(spec: RunSpec, data: Dataset | Corpus, items: Items, *, lenient: bool = False) -> Mask:
    """The items that pass the spec's filters, without blank rows.

    If `lenient`, a filter may name values or recordings that this data lacks.
    """
    kept = _not_blank(data, items.count)
    if isinstance(data, Corpus) and (spec.spans is not None or spec.intervals is not None):
        raise InputError(f"{spec.method} learns from whole recordings, not from selected rows.")
    if spec.spans is not None:
        within = np.zeros(items.count, dtype=bool)
        for start, stop in spec.spans:
            within[start:stop] = True
        kept &= within
    if spec.intervals is not None and isinstance(data, Dataset):
        names = set(data.recording.names if data.recording else ())
        kept &= rows_in(data, (each for each in spec.intervals if not lenient or each[0] in names))
    nothing = Column(np.full(items.count, -1, dtype=np.int32), ())
    built_in = {SPEAKER: items.speaker or nothing, "label": items.label or nothing}
    given = {SPEAKER: spec.speakers, "label": spec.classes}
    filters: list[tuple[Mapping[str, Column], Mapping[str, Sequence[str]]]] = [
        (built_in, {name: values for name, values in given.items() if values is not None}),
        (data.columns if isinstance(data, Dataset) else _recording_columns(data), spec.where),
    ]
    for columns, wanted in filters:
        if lenient:
            wanted = {
                name: [value for value in values if value in columns[name].names]
                for name, values in wanted.items()
                if name in columns
            }
        kept &= matching(items.count, columns, wanted)
    return kept


def select(spec: RunSpec, data: Dataset | Corpus, label: str | None) -> Partition:
    """Apply the spec's filters, then its split."""
    method = registry.find(Method, spec.method)
    items = Items.of(data, label)
    start = open_start(spec, data)
    if start is not None:
        items = with_start(items, start)
    kept = selected(spec, data, items)
    holdout = spec.holdout
    sparse = items.label is not None and (items.label.codes[kept] < 0).mean() > 0.5
    if method.semi_supervised and sparse and holdout is None and spec.fold is None:
        holdout = 0  # Its job is to label all of the data, and each of the few labels is needed.
    elif items.excluded is not None and (kept & ~items.excluded).any():
        kept &= ~items.excluded
    if method.supervised and items.label is None and not method.pipeline:
        raise InputError(f"{method.name} learns from labels, and this data has none.")
    labelled = None if items.label is None or not method.supervised else items.label.codes >= 0
    if not (kept if labelled is None else kept & labelled).any():
        raise InputError("No rows are left to train on: the data or the selection is empty.")
    parts = split(
        items,
        np.flatnonzero(kept),
        supervised=method.supervised,
        holdout=holdout,
        fold=spec.fold,
        seed=spec.split_seed,
    )
    if labelled is not None and items.label is not None:
        if not method.semi_supervised:
            parts = replace(parts, train=parts.train[labelled[parts.train]])
        if len(classes := items.label.take(parts.train).present()) < 2:
            found = f"only the class {classes[0]!r}" if classes else "no labels"
            raise InputError(
                f"{method.name} needs two classes or more, but the training data has {found} "
                f"under {label!r}. Choose another label."
            )
    return Partition(data, label, items, parts, start)


def _not_blank(data: Dataset | Corpus, count: int) -> Mask:
    blank = data.blank if isinstance(data, Dataset) else None
    return np.ones(count, dtype=bool) if blank is None else ~blank


def _reference_labels(corpus: Corpus) -> set[str]:
    """The columns that may serve as the label by default: all but model-labelled tiers."""
    return set(column_names(corpus)) - corpus.model_labels


def _recording_columns(corpus: Corpus) -> dict[str, Column]:
    columns = {name: Items.of(corpus, name).label for name in column_names(corpus)}
    return {name: column for name, column in columns.items() if column is not None}


def _as_trained(corpus: Corpus, spec: RunSpec, label: str | None, *, strict: bool) -> Corpus:
    if spec.inventory is None:
        return corpus
    return inventory.restricted(corpus, label, spec.inventory, strict=strict)


def _table_inventory(spec: RunSpec) -> dict[str, str]:
    """The digests of the spec's tables, which must be those of its inventory if it has one."""
    files = [resolve(path) for path in spec.paths]
    digests = inventory.of_tables(files)
    for (index, digest), file in zip(digests.items(), files, strict=True):
        if spec.inventory is not None and spec.inventory.get(index) != digest:
            raise InputError(
                f"{file.name} has changed since this run was trained. "
                "Train a new run to use it as it is now."
            )
    return digests
