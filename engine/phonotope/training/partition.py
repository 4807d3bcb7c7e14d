"""Opens, selects and divides the data of a run. Loads neither numba nor scikit-learn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from phonotope.base import registry
from phonotope.base.arrays import Ints, Mask, Report, unreported
from phonotope.base.descriptors import Method
from phonotope.data.corpus import inventory
from phonotope.data.corpus.model_names import model_labels_offer
from phonotope.data.corpus.recordings import Corpus
from phonotope.data.rows.columns import SPEAKER, column_names, recordings_as_rows
from phonotope.data.rows.dataset import Column, Dataset
from phonotope.data.rows.extraction import memory_mapped
from phonotope.data.rows.keys import rows_in
from phonotope.data.rows.preparation import matching, rows_of
from phonotope.data.rows.settings import RowSettings
from phonotope.data.rows.token_measurements import rejected_rows
from phonotope.data.sources import are_tables, open_corpus, open_dataset, resolve
from phonotope.errors import InputError
from phonotope.evaluation.training_record import with_start
from phonotope.model.inputs import open_for, rows_for
from phonotope.model.model import Model
from phonotope.spec import RunSpec
from phonotope.training.split import SplitRows, split
from phonotope.training.start import open_start


@dataclass(frozen=True, eq=False)
class Partition:
    """A run's data, and the rows of it that are trained on and scored."""

    data: Dataset
    split: SplitRows
    start: Model | None = None
    """The model that the run continues from."""


def open_data(spec: RunSpec, report: Report = unreported, *, strict: bool = True) -> Dataset:
    """What the method learns from: feature rows, or for a pipeline recordings without features.

    Where the spec has an inventory, files that were added since are left out. A changed recording
    is refused, or unless `strict` left out too.
    """
    method = registry.get(Method, spec.method)
    if are_tables(spec.paths):
        return _open_table(spec, method, report)
    corpus = open_corpus(
        spec.paths, spec.options, label=spec.label, annotations=spec.annotations, report=report
    )
    label = spec.label or corpus.label
    if not spec.label and method and method.label in _reference_labels(corpus):
        label = method.label
    corpus = _as_trained(corpus, spec, label, strict=strict)
    data = recordings_as_rows(corpus, label)
    settings = _row_settings(spec, corpus, label)
    if method and method.pipeline:
        if not settings.are_frames:
            raise InputError(f"{method.name} makes its own rows from whole recordings.")
    else:
        if method and method.pool:
            per = "recording" if settings.per == "frame" else settings.per
            pool = settings.pool or method.pool
            settings = msgspec.structs.replace(settings, per=per, pool=pool, sequence=True)
        data = rows_of(data, spec.chosen_features(), settings, report)
    return replace(data, inventory=inventory.of_corpus(corpus, label))


def _row_settings(spec: RunSpec, corpus: Corpus, label: str | None) -> RowSettings:
    """Phones in a tier of another name have no broad class, so their vowels are chosen as classes.

    A speaker is then normalised over all vowels of that tier, whichever of them are chosen.
    """
    settings = spec.row_settings()
    if settings.normalise == "none" or not spec.classes or label is None:
        return settings
    vowels = corpus.phone_inventory(label).vowels
    if "phones" in corpus.label_choices or not set(spec.classes) <= set(vowels):
        return settings
    return msgspec.structs.replace(settings, normalise_over={label: tuple(sorted(vowels))})


def _open_table(spec: RunSpec, method: Method | None, report: Report) -> Dataset:
    table = open_dataset(spec.paths, spec.options, label=spec.label, report=report)
    if spec.features:
        raise InputError(f"The front end {spec.features} needs recordings, but this is a table.")
    if method and method.pipeline:
        raise InputError(f"{spec.method} needs recordings, but this is a table.")
    if spec.per != "frame":
        raise InputError(f"A table has its own rows, so they cannot be a {spec.per} each.")
    data = rows_of(table, None, spec.row_settings())
    return replace(memory_mapped(data), inventory=_table_inventory(spec))


def open_selected(spec: RunSpec, report: Report = unreported) -> tuple[Dataset, Ints]:
    """For exporting features: the rows of a spec that needs no method, and those it selects."""
    data = open_data(replace(spec, method=""), report)
    kept = selected(spec, data, with_rejected=True)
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
        data = open_data(spec, report, strict=False)
        if not data.has_features:
            data = rows_of(data, spec.chosen_features(), RowSettings(), report)
    else:
        if are_tables(spec.paths):
            _table_inventory(spec)
        data = open_for(
            model,
            spec.paths,
            spec.options,
            label=spec.label,
            annotations=spec.annotations,
            report=report,
        )
        if data.corpus is not None:
            corpus = _as_trained(data.corpus, spec, model.origin.label, strict=False)
            data = recordings_as_rows(corpus, data.label_name)
        data = rows_for(model, data, report)
    kept = selected(spec, data, lenient=True)
    if not kept.any():
        kept = _not_blank(data)
    return data, np.flatnonzero(kept)


def selected(
    spec: RunSpec, data: Dataset, *, lenient: bool = False, with_rejected: bool = False
) -> Mask:
    """The rows that pass the spec's filters, without blank rows.

    If `lenient`, a filter may name values or recordings that this data lacks. Rejected tokens are
    blank, but tables list them.
    """
    kept = _not_blank(data)
    if with_rejected:
        kept |= rejected_rows(data)
    return kept & passing_filters(spec, data, lenient=lenient)


def passing_filters(spec: RunSpec, data: Dataset, *, lenient: bool = False) -> Mask:
    """The rows that pass the spec's filters, whether they are blank or not."""
    kept = np.ones(len(data), dtype=bool)
    if not data.has_features and (spec.spans is not None or spec.intervals is not None):
        raise InputError(f"{spec.method} learns from whole recordings, not from selected rows.")
    if spec.spans is not None:
        within = np.zeros(len(data), dtype=bool)
        for start, stop in spec.spans:
            within[start:stop] = True
        kept &= within
    if spec.intervals is not None:
        names = set(data.recording.names if data.recording else ())
        kept &= rows_in(data, (span for span in spec.intervals if not lenient or span[0] in names))
    nothing = Column(np.full(len(data), -1, dtype=np.int32), ())
    built_in = {SPEAKER: data.speaker or nothing, "label": data.label or nothing}
    asked = {SPEAKER: spec.speakers, "label": spec.classes}
    filters: list[tuple[Mapping[str, Column], Mapping[str, Sequence[str]]]] = [
        (built_in, {name: values for name, values in asked.items() if values is not None}),
        (data.columns, spec.where),
    ]
    for columns, wanted in filters:
        if lenient:
            wanted = {
                name: [value for value in values if value in columns[name].names]
                for name, values in wanted.items()
                if name in columns
            }
        kept &= matching(len(data), columns, wanted)
    return kept


def select(spec: RunSpec, data: Dataset) -> Partition:
    """Apply the spec's filters, then its split."""
    method = registry.find(Method, spec.method)
    start = open_start(spec, data)
    if start is not None:
        data = with_start(data, start)
    kept = selected(spec, data)
    holdout = spec.holdout
    sparse = data.label is not None and (data.label.codes[kept] < 0).mean() > 0.5
    if method.semi_supervised and sparse and holdout is None and spec.fold is None:
        holdout = 0  # Its job is to label all of the data, and each of the few labels is needed.
    elif data.excluded is not None and (kept & ~data.excluded).any():
        kept &= ~data.excluded
    if method.supervised and data.label is None and not method.pipeline:
        message = f"{method.name} learns from labels, and this data has none."
        if data.corpus is not None and data.corpus.model_labels:
            message = f"{method.name} learns from labels. {model_labels_offer(data.corpus)}"
        raise InputError(message)
    if data.label is None or not method.supervised:
        labelled = None
    else:
        labelled = data.label.codes >= 0
    if not (kept if labelled is None else kept & labelled).any():
        raise InputError("No rows are left to train on: the data or the selection is empty.")
    parts = split(
        data,
        np.flatnonzero(kept),
        supervised=method.supervised,
        holdout=holdout,
        fold=spec.fold,
        seed=spec.split_seed,
    )
    if labelled is not None and data.label is not None:
        if not method.semi_supervised:
            parts = replace(parts, train=parts.train[labelled[parts.train]])
        classes = data.label.take(parts.train).present()
        adds_classes = method.pipeline and start is not None
        if len(classes) < 2 and not (classes and adds_classes):
            labels_here = "no labels"
            if classes:
                labels_here = f"only the class {classes[0]!r}"
            raise InputError(
                f"{method.name} needs two classes or more, but the training data has {labels_here} "
                f"under {data.label_name!r}. Choose another label."
            )
    return Partition(data, parts, start)


def _not_blank(data: Dataset) -> Mask:
    if data.blank is None:
        return np.ones(len(data), dtype=bool)
    return ~data.blank


def _reference_labels(corpus: Corpus) -> set[str]:
    """The columns that may serve as the label by default: all but model-labelled tiers."""
    return set(column_names(corpus)) - corpus.model_labels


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
