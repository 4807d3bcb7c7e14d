"""Turns what a user gives a model into rows, in the way that its training rows were made."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phonotope.base.arrays import LARGEST_VALUE, Report, sample_evenly, unreported
from phonotope.data.corpus.annotations import NO_ANNOTATIONS, Annotations
from phonotope.data.corpus.bandwidth import corpus_band
from phonotope.data.corpus.options import CorpusOptions, checked_options, parse_options
from phonotope.data.corpus.overlay import annotated
from phonotope.data.corpus.recordings import Corpus, Recording
from phonotope.data.rows.columns import column_names, recordings_as_rows
from phonotope.data.rows.dataset import Dataset
from phonotope.data.rows.hashes import text_keys
from phonotope.data.rows.preparation import rows_of
from phonotope.data.rows.recording_rows import CorpusRows
from phonotope.data.rows.scope import within_scope
from phonotope.data.rows.stream import Rows
from phonotope.data.sources import (
    are_tables,
    checked_label,
    kind_of,
    open_corpus,
    open_dataset,
    resolve,
    source_notes,
)
from phonotope.data.tables.table import numbered_names
from phonotope.errors import InputError
from phonotope.model.contents import ModelContents
from phonotope.model.mismatch import require_hertz, table_notes
from phonotope.phonetics.measures import has_measures
from phonotope.results import first_names

Input = str | PathLike[str] | Recording | ArrayLike
Options = Mapping[str, Any]

_ROWS_CHECKED = 200
_LARGEST_NORMALISED = 6.0
"""A column's median distance from 0, in standard deviations."""


def rows_from(
    model: ModelContents, data: Input, rate: float | None, options: Options
) -> Iterable[Rows]:
    """The rows of one recording or table, for `Model.analyse`."""
    if isinstance(data, str | PathLike | Recording):
        if rate is not None:
            raise InputError("A file has its own sample rate, so leave out the rate.")
        if isinstance(data, Recording):
            return _rows_of_recording(model, data)
        return _rows_of_file(model, fspath(data), checked_options(options))
    if rate is not None:
        return _rows_of_samples(model, data, rate, options)
    if options:
        raise InputError(
            f"Feature rows are not read from a file, so {min(options)!r} cannot apply."
        )
    if model.features is not None and len(getattr(data, "shape", ())) == 1:
        raise InputError("Samples need their sample rate, as in apply(samples, rate=16000).")
    return [prepared_rows(model, data)]


def prepared_rows(model: ModelContents, X: ArrayLike) -> Rows:
    """Rows that the caller has pooled and normalised. Measurements on another scale are refused."""
    rows = checked_rows(X, model.feature_names)
    normaliser = model.normaliser
    if not len(rows) or (normaliser is None and not has_measures(model.feature_names)):
        return rows
    sample = rows.values[sample_evenly(len(rows), _ROWS_CHECKED)]
    if normaliser is None:
        require_hertz(model, sample)
        return rows
    # Normalising raw values brings them near 0, and takes normalised ones far from it.
    before = np.median(np.nan_to_num(np.abs(sample)), axis=0)
    renormalised = np.abs(normaliser.of_average_speaker(sample))
    after = np.median(np.nan_to_num(renormalised, nan=LARGEST_VALUE), axis=0)
    raw = (before > _LARGEST_NORMALISED) & (before > 2 * after)
    if raw.any():
        raise InputError(
            "The model takes rows that are normalised by speaker, but "
            f"{model.feature_names[raw.argmax()]!r} holds raw values. Give `apply` the path of a "
            "table with a column of speakers, or of a recording."
        )
    return rows


def checked_rows(X: ArrayLike, names: tuple[str, ...]) -> Rows:
    """From an (n, features) array, or from a data frame's columns by their names."""
    columns = list(getattr(X, "columns", ()))
    if any(isinstance(column, str) for column in columns):
        by_case = {str(column).strip().casefold(): column for column in columns}
        matched = [name if name in columns else by_case.get(name.casefold()) for name in names]
        if None not in matched and len(set(matched)) == len(matched):
            X = X[matched]  # type: ignore[index,call-overload]
        elif names != numbered_names(len(names)):
            missing = [name for name in names if name not in columns]
            raise InputError(
                f"The data frame has no column {first_names(missing, 8)}. The model takes "
                f"{first_names(names, 8)}; rename the columns, or give an array in that order."
            )
    try:
        rows = np.asarray(X)
        rows = rows if rows.dtype == np.float32 else rows.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"The rows must be numbers: {error}") from None
    if rows.ndim != 2 or rows.shape[1] != len(names):
        raise InputError(f"The model takes (rows, {len(names)}) values, not {rows.shape}.")
    if not np.einsum("ij,ij->", rows, rows) < LARGEST_VALUE**2:
        too_large = (np.abs(rows) > LARGEST_VALUE).any(axis=1)
        if too_large.any():
            raise InputError(f"Row {too_large.argmax() + 1} has a value beyond {LARGEST_VALUE:g}.")
    return Rows(rows)


def corpus_rows(model: ModelContents, corpus: Corpus) -> CorpusRows:
    """What makes the model's rows of each recording in turn."""
    if model.features is None:
        raise _not_for_speech()
    return CorpusRows(corpus, model.features, model.row_settings, model.normaliser, model.scope)


def open_for(
    model: ModelContents,
    paths: Sequence[str],
    options: Options | None = None,
    *,
    label: str | None = None,
    annotations: Annotations = NO_ANNOTATIONS,
    report: Report = unreported,
) -> Dataset:
    """A table, or recordings that have no features yet.

    The run's own reader options, such as a sheet or corrected speakers, apply to its own data
    alone. `options` override them.
    """
    options = dict(options or {})
    if are_tables(paths):
        options = model.table_options(list(paths)) | options | model.table_columns
        return _open_table(model, paths, options, label, report)
    if model.features is None:
        raise _not_for_speech()
    corpus = checked_label(
        annotated(_open_corpus(model, paths, options, report), annotations), label
    )
    return recordings_as_rows(corpus, label or _usual_label(model, corpus))


def rows_for(model: ModelContents, opened: Dataset, report: Report = unreported) -> Dataset:
    """All feature rows of what `open_for` returned, as one dataset."""
    if model.normaliser is not None and opened.corpus is None and opened.speaker is None:
        raise InputError(
            "The model normalises each speaker's rows, and the table has no column of speakers. "
            "Add a column `speaker`, even if there is only one, or give a column that role."
        )
    data = rows_of(opened, model.features, model.row_settings, report)
    X, notes = within_scope(data.X, data.columns, model.scope)
    if not notes:
        return data
    return replace(data, X=X, notes=(*data.notes, *notes))


def data_notes(model: ModelContents, data: Dataset) -> list[str]:
    """What the reader did, and how the data differs from the model's training data."""
    if data.corpus is None:
        return [*source_notes(data), *table_notes(model, data)]
    return [*source_notes(data), *model.band_notes(corpus_band(data.corpus))]


def table_rows(model: ModelContents, table: Dataset) -> Rows:
    """The rows of a table from `rows_for`, with its notes."""
    return Rows(table.X, notes=tuple(data_notes(model, table.as_read())))


def _rows_of_file(model: ModelContents, path: str, options: Options) -> Iterable[Rows]:
    file = resolve(path)
    if file.is_dir():
        raise InputError(f"{file.name} is a folder. For several files, use phonotope.answers.")
    needs_reader = bool(options) or not model.row_settings.are_frames
    needs_reader |= bool(_run_options(model).get("channel"))
    if kind_of(path) == "speech" and not needs_reader:
        # The reader would look for labels and speakers, which takes longer than a short file does.
        return corpus_rows(model, _alone(Recording.of_file(file)))[0].blocks()
    opened = open_for(model, [path], options)
    if opened.corpus is None:
        return [table_rows(model, rows_for(model, opened))]
    return corpus_rows(model, opened.corpus).blocks(0)


def _rows_of_samples(
    model: ModelContents, samples: ArrayLike, rate: float, options: Options
) -> Iterable[Rows]:
    # NumPy would stack recordings of one length, and they would be mixed as if they were channels.
    if (
        isinstance(samples, list | tuple)
        and len(samples) > 1
        and isinstance(samples[0], np.ndarray)
    ):
        raise InputError(
            "A list of arrays is several recordings. For those, use phonotope.answers. "
            "For the channels of one recording, give one array."
        )
    unusable = options.keys() - {"channel"}
    if unusable:
        raise InputError(
            f"Of the reader's options, only channel applies to an array, not {min(unusable)!r}."
        )
    if model.features is not None and model.row_settings.per == "segment":
        raise InputError(
            f"The model answers the intervals of the tier {model.row_settings.tier!r}, and an "
            "array has no labels. Give it the path of a recording with its label file."
        )
    recording = Recording.of_samples(samples, rate)
    channel = parse_options(CorpusOptions, options).channel
    if channel:
        recording = replace(recording, channel=channel - 1)
    return _rows_of_recording(model, recording)


def _rows_of_recording(model: ModelContents, recording: Recording) -> Iterable[Rows]:
    rows = corpus_rows(model, _alone(recording))
    if recording.samples is not None and not rows.unmeasured:
        return rows[0].blocks()  # An array is in the cache only if it has to be read twice.
    return rows.blocks(0)


def _alone(recording: Recording) -> Corpus:
    return Corpus(root=recording.path.parent, recordings=(recording,))


def _not_for_speech() -> InputError:
    return InputError("The model was trained on a table, so it cannot be used on speech.")


def _run_options(model: ModelContents) -> Options:
    return model.origin.spec.get("options") or {}


def _open_table(
    model: ModelContents, paths: Sequence[str], options: Options, label: str | None, report: Report
) -> Dataset:
    try:
        return open_dataset(paths, options, label=label, report=report)
    except InputError as error:
        if model.features is None:
            raise
        takes = f"The model takes speech, or rows of {model.features.name} features."
        raise InputError(f"{takes} {error}") from error


def _open_corpus(
    model: ModelContents, paths: Sequence[str], options: Options, report: Report
) -> Corpus:
    """The recordings, read with the run's options if they are the run's own.

    Only reading shows whether they are, so their name decides which options are tried first.
    """
    run_options = _run_options(model)

    @cache
    def opened(with_run_options: bool) -> Corpus:
        if with_run_options:
            return open_corpus(paths, {**run_options, **options}, report=report)
        return open_corpus(paths, options, report=report)

    if run_options.keys() - options.keys():
        names = {Path(path).name for path in model.origin.spec.get("paths", ())}
        same_name = all(Path(path).name in names for path in paths)
        # The options may name speakers that these recordings lack.
        with suppress(InputError):
            if _holds_training_files(model, opened(same_name)):
                return opened(True)
    return opened(False)


def _usual_label(model: ModelContents, corpus: Corpus) -> str | None:
    """The label that the model learned, unless a model wrote it; or else the corpus's own."""
    learned = model.origin.label or ""
    origins = {one.tiers[learned].origin for one in corpus.recordings if learned in one.tiers}
    if learned in column_names(corpus) and "model" not in origins:
        return learned
    return corpus.label


def _holds_training_files(model: ModelContents, corpus: Corpus) -> bool:
    keys = text_keys(one.fingerprint for one in corpus.recordings)
    return bool(np.isin(keys, model.training_record.get("trained", ())).any())
