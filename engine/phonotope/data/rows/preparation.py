"""From recordings or a table to feature rows: the one path for training, scoring and views."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from phonotope.base import registry
from phonotope.base.arrays import Mask, Report, unreported
from phonotope.base.descriptors import FrontEndKind
from phonotope.data.corpus.recordings import Corpus
from phonotope.data.frontend import Features
from phonotope.data.rows.dataset import Column, Dataset
from phonotope.data.rows.normalisation import normalised
from phonotope.data.rows.segments import BY_EAR, pooled, segment_tier
from phonotope.data.rows.settings import DEFAULT_POOLING, RowSettings
from phonotope.data.rows.token_measurements import extract_by_speaker
from phonotope.errors import InputError
from phonotope.phonetics.measures import has_measures
from phonotope.results import first_names

_MAX_WORD_SECONDS = 2.5


def rows_of(
    data: Dataset, features: Features | None, settings: RowSettings, report: Report = unreported
) -> Dataset:
    """The feature rows of opened recordings or of a table.

    Their `row_settings` are `settings`, with all that was left open filled in from the data.
    """
    corpus = data.corpus
    if corpus is not None:
        assert features is not None
        if settings.per == "segment":
            tier = segment_tier(corpus, settings.tier, data.label_name)
            settings = msgspec.structs.replace(settings, tier=tier)
            if tier == BY_EAR and has_measures(features.build().names):
                raise InputError(
                    f"The tier {BY_EAR!r} holds the fragments that you were asked about, which are "
                    "not whole tokens, so their formants and durations would mislead. Measure a "
                    "tier of whole phones, such as 'spread' or an alignment."
                )
        if settings.per == "frame":
            data = extract_by_speaker(corpus, features, data.label_name, report)
        else:
            pool = settings.pool or _default_pooling(settings.per, features, corpus)
            settings = msgspec.structs.replace(settings, pool=pool)
            detailed = features.with_settings(features.build().detail_settings)
            frames = extract_by_speaker(corpus, detailed, data.label_name, report)
            data = pooled(frames, features, settings)
    if settings.normalise != "none":
        data, settings = _normalised(data, settings)
    return replace(data, row_settings=settings)


def _normalised(data: Dataset, settings: RowSettings) -> tuple[Dataset, RowSettings]:
    counted = np.ones(len(data), dtype=bool)
    for name, values in settings.normalise_over.items():
        if name in data.columns:
            counted &= data.columns[name].among(values)
    if not counted.any():
        counted[:] = True
    measured = data
    data, normaliser = normalised(
        data,
        settings.normalise,
        np.flatnonzero(counted),
        settings.average,
        points_together=settings.normalise_points_together,
        expects_all_classes=settings.expects_all_classes,
    )
    if data.corpus is None or has_measures(data.feature_names):
        data = replace(data, unnormalised=measured.X)
    return data, msgspec.structs.replace(
        settings,
        average_speaker=normaliser.average.tolist(),
        expects_all_classes=normaliser.expects_all_classes,
    )


def _default_pooling(per: str, features: Features, corpus: Corpus) -> str:
    """The order of the sounds matters in a word, but the thirds of a longer clip are arbitrary."""
    if per != "recording":
        return DEFAULT_POOLING[per]
    if registry.find(FrontEndKind, features.name).weights is not None:
        return "mean"  # A pretrained encoder's frames already hold their order.
    if np.median([recording.seconds for recording in corpus.recordings]) > _MAX_WORD_SECONDS:
        return "summary"
    return DEFAULT_POOLING[per]


def matching(
    count: int, columns: Mapping[str, Column], wanted: Mapping[str, Sequence[str]]
) -> Mask:
    """Which of `count` rows have, in each named column, one of the wanted values."""
    kept = np.ones(count, dtype=bool)
    for name, values in wanted.items():
        if name not in columns:
            offer = first_names(list(columns), 20) or "none"
            raise InputError(f"The data has no column {name!r} to select by. Its columns: {offer}.")
        unknown = set(values) - set(columns[name].names)
        if unknown:
            offer = first_names(columns[name].names, 20)
            if not offer:
                raise InputError(
                    f"No row of the data has a {name}, so {min(unknown)!r} cannot be selected."
                )
            raise InputError(f"The data has no {name} {min(unknown)!r}. It has: {offer}.")
        kept &= columns[name].among(values)
    return kept
