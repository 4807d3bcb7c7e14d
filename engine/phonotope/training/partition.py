"""Opens the data of a run and divides it. Loads neither numba nor scikit-learn."""

from dataclasses import dataclass

import numpy as np

from phonotope.arrays import Report, unreported
from phonotope.data.corpus import Corpus
from phonotope.data.dataset import Dataset
from phonotope.data.extraction import extract, mapped
from phonotope.data.sources import open_source
from phonotope.errors import InputError
from phonotope.plugin import registry
from phonotope.plugin.descriptors import Method
from phonotope.spec import RunSpec
from phonotope.training.split import Items, Split, split


@dataclass(frozen=True, eq=False)
class Partition:
    data: Dataset | Corpus
    """Rows for a learner; recordings for a pipeline."""
    label: str | None
    items: Items
    split: Split


def open_data(spec: RunSpec, report: Report = unreported) -> tuple[Dataset | Corpus, str | None]:
    """What the method learns from, and the name of its label."""
    method = registry.find(Method, spec.method)
    data = open_source(spec.paths, spec.options, label=spec.label, report=report)
    if isinstance(data, Dataset):
        if method.pipeline or spec.features:
            user = method.name if method.pipeline else f"The front end {spec.features}"
            raise InputError(f"{user} needs recordings, but this is a table.")
        return mapped(data), data.label_name
    label = spec.label or (method.label if method.label in data.label_choices else data.label)
    if method.pipeline:
        return data, label
    return extract(data, spec.chosen_features(), label=label, report=report), label


def select(spec: RunSpec, data: Dataset | Corpus, label: str | None) -> Partition:
    """Apply the spec's filters, then its split."""
    method = registry.find(Method, spec.method)
    items = Items.of_rows(data) if isinstance(data, Dataset) else Items.of_recordings(data, label)
    kept = np.full(items.count, spec.spans is None)
    for start, stop in spec.spans or ():
        kept[start:stop] = True
    if spec.spans is not None and method.pipeline:
        raise InputError(f"{method.name} learns from whole recordings, not from selected rows.")
    filters = (("speaker", items.speaker, spec.speakers), ("label", items.label, spec.classes))
    for noun, column, names in filters:
        if names is not None:
            if unknown := set(names) - set(column.names if column else ()):
                raise InputError(f"The data has no {noun} {min(unknown)!r}.")
            kept &= column.among(names) if column else False
    if method.supervised:
        if items.label is not None:
            kept &= items.label.codes >= 0
        elif not method.pipeline:
            raise InputError(f"{method.name} learns from labels, and this data has none.")
        if items.excluded is not None and (kept & ~items.excluded).any():
            kept &= ~items.excluded
    if not kept.any():
        raise InputError("No rows are left to train on: the data or the selection is empty.")
    divided = split(
        items,
        np.flatnonzero(kept),
        supervised=method.supervised,
        holdout=spec.holdout,
        fold=spec.fold,
        seed=spec.split_seed,
    )
    return Partition(data, label, items, divided)
