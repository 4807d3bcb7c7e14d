"""Opens data for a saved model, as its run opened the training data."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from phonotope.base.arrays import Report, unreported
from phonotope.data.corpus.bandwidth import corpus_band
from phonotope.data.corpus.recordings import Corpus
from phonotope.data.rows.columns import column_names
from phonotope.data.rows.dataset import Dataset
from phonotope.data.rows.items import text_keys
from phonotope.data.rows.preparation import rows_of
from phonotope.data.sources import are_tables, open_source, source_notes
from phonotope.errors import InputError
from phonotope.evaluation.mismatch import table_notes
from phonotope.model.model import Model

Options = Mapping[str, Any]


def open_for(
    model: Model,
    paths: Sequence[str],
    options: Options | None = None,
    *,
    label: str | None = None,
    report: Report = unreported,
) -> tuple[Corpus | Dataset, str | None]:
    """The recordings or the table's rows, and the name of their label.

    The run's own reader options, such as a sheet or corrected speakers, apply to its own data
    alone. `options` override them.
    """
    given = dict(options or {})
    if are_tables(paths):
        given = model.table_options(list(paths)) | given | model.table_columns
        table = _open_table(model, paths, given, label, report)
        return table, table.label_name
    if model.features is None:
        raise InputError("The model was trained on a table, so it cannot be used on speech.")
    corpus = _open_corpus(model, paths, given, label, report)
    return corpus, label or _usual_label(model, corpus)


def rows_for(
    model: Model, source: Corpus | Dataset, label: str | None, report: Report = unreported
) -> Dataset:
    """Feature rows made as the model's training rows were."""
    data = rows_of(source, model.features, model.row_settings, label=label, report=report)[0]
    X, notes = model.within_scope(data.X, data.columns)
    return replace(data, X=X, notes=(*data.notes, *notes)) if notes else data


def data_notes(model: Model, data: Corpus | Dataset) -> list[str]:
    """What the reader did, and how the data differs from the model's training data."""
    corpus = data if isinstance(data, Corpus) else data.corpus
    if corpus is None:
        assert isinstance(data, Dataset)
        return [*source_notes(data), *table_notes(model, data)]
    return [*source_notes(data), *model.band_notes(corpus_band(corpus))]


def _open_table(
    model: Model, paths: Sequence[str], options: Options, label: str | None, report: Report
) -> Dataset:
    try:
        table = open_source(paths, options, label=label, report=report)
    except InputError as error:
        if model.features is None:
            raise
        takes = f"The model takes speech, or rows of {model.features.name} features."
        raise InputError(f"{takes} {error}") from error
    assert isinstance(table, Dataset)
    return table


def _open_corpus(
    model: Model, paths: Sequence[str], given: Options, label: str | None, report: Report
) -> Corpus:
    """Only reading shows whether it is the run's own. Its name tells which options to try first."""

    @cache
    def opened(with_run_options: bool) -> Corpus:
        options = {**run_options, **given} if with_run_options else given
        corpus = open_source(paths, options, label=label, report=report)
        assert isinstance(corpus, Corpus)
        return corpus

    run_options = model.origin.spec.get("options") or {}
    if run_options.keys() - given.keys():
        names = {Path(path).name for path in model.origin.spec.get("paths", ())}
        same_name = all(Path(path).name in names for path in paths)
        # The options may name speakers that these recordings lack.
        with suppress(InputError):
            if _holds_training_files(model, opened(same_name)):
                return opened(True)
    return opened(False)


def _usual_label(model: Model, corpus: Corpus) -> str | None:
    """The label that the model learned, unless a model wrote it; or else the corpus's own."""
    learned = model.origin.label or ""
    origins = {each.tiers[learned].origin for each in corpus.recordings if learned in each.tiers}
    return learned if learned in column_names(corpus) and "model" not in origins else corpus.label


def _holds_training_files(model: Model, corpus: Corpus) -> bool:
    keys = text_keys(each.fingerprint for each in corpus.recordings)
    return bool(np.isin(keys, model.training_record.get("trained", ())).any())
