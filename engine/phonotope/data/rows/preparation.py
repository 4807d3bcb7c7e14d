"""From recordings or a table to feature rows: the one path for training, scoring and views."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import msgspec
import numpy as np

from phonotope.base import registry
from phonotope.base.arrays import Floats, Mask, Report, unreported
from phonotope.base.descriptors import FrontEndKind
from phonotope.data.corpus.recordings import Corpus
from phonotope.data.frontend import Features
from phonotope.data.rows.dataset import Column, Dataset
from phonotope.data.rows.extraction import extract
from phonotope.data.rows.normalisation import Normalise, normalised
from phonotope.data.rows.pooling import Pooling
from phonotope.data.rows.segments import pooled
from phonotope.errors import InputError
from phonotope.results import first_names

DEFAULT_POOLING = {"segment": "midpoint", "recording": "parts:3"}


class RowSettings(msgspec.Struct, frozen=True, kw_only=True):
    """How frames become rows. A model keeps these, and treats new speech in the same way."""

    per: Literal["frame", "segment", "recording"] = "frame"
    tier: str | None = None
    """Whose intervals are the segments."""
    pool: str | None = None
    """How an interval is measured; see `Pooling.parse`."""
    sequence: bool = False
    """The method reads a row as frames side by side, so no other feature may be added."""
    normalise: Normalise = "none"
    normalise_over: dict[str, tuple[str, ...]] = {}
    """A speaker's statistics come from the rows with these values, such as the vowels."""
    average_speaker: list[list[float]] | None = None
    """The means and variances that stand in for a speaker with little speech."""

    @property
    def pooling(self) -> Pooling:
        return Pooling.parse(self.pool or DEFAULT_POOLING[self.per])

    @property
    def average(self) -> Floats | None:
        return None if self.average_speaker is None else np.array(self.average_speaker)

    def has_duration(self, features: Features) -> bool:
        """Whether a segment's duration is a feature, as it is beside pitch and formants."""
        return self.per == "segment" and not self.sequence and "f0" in features.build().names


def rows_of(
    source: Corpus | Dataset,
    features: Features | None,
    settings: RowSettings,
    *,
    label: str | None = None,
    report: Report = unreported,
) -> tuple[Dataset, RowSettings]:
    """The rows, and the settings with all that was left open filled in from the data."""
    if isinstance(source, Corpus):
        assert features is not None
        if settings.per == "segment":
            settings = msgspec.structs.replace(
                settings, tier=segment_tier(source, settings.tier, label)
            )
        data = extract(source, features, label=label, report=report)
        if settings.per != "frame":
            pool = settings.pool or _default_pooling(settings.per, features)
            settings = msgspec.structs.replace(settings, pool=pool)
            tier = settings.tier if settings.per == "segment" else None
            timed = settings.has_duration(features)
            data = pooled(data, tier, settings.pooling, with_duration=timed)
    else:
        data = source
    if settings.normalise == "none":
        return data, settings
    over = {
        name: values for name, values in settings.normalise_over.items() if name in data.columns
    }
    kept = np.ones(len(data), dtype=bool)
    for name, values in over.items():
        kept &= data.columns[name].among(values)
    rows = np.flatnonzero(kept) if kept.any() else np.arange(len(data))
    data, normaliser = normalised(data, settings.normalise, rows, settings.average)
    if isinstance(source, Dataset):
        data = replace(data, unnormalised=source.X)
    return data, msgspec.structs.replace(settings, average_speaker=normaliser.average.tolist())


def _default_pooling(per: str, features: Features) -> str:
    """A pretrained encoder's frames already hold their order, so their mean does best for words."""
    pretrained = registry.find(FrontEndKind, features.name).weights is not None
    return "mean" if per == "recording" and pretrained else DEFAULT_POOLING[per]


def matching(
    count: int, columns: Mapping[str, Column], wanted: Mapping[str, Sequence[str]]
) -> Mask:
    """Which of `count` rows have, in each named column, one of the wanted values."""
    kept = np.ones(count, dtype=bool)
    for name, values in wanted.items():
        if name not in columns:
            offer = first_names(list(columns), 20) or "none"
            raise InputError(f"The data has no column {name!r} to select by. Its columns: {offer}.")
        if unknown := set(values) - set(columns[name].names):
            offer = first_names(columns[name].names, 20)
            raise InputError(f"The data has no {name} {min(unknown)!r}. It has: {offer}.")
        kept &= columns[name].among(values)
    return kept


def segment_tier(corpus: Corpus, chosen: str | None, label: str | None) -> str:
    """The tier whose intervals are the rows: the chosen one, or else that of the label."""
    tiers = list(dict.fromkeys(name for each in corpus.recordings for name in each.tiers))
    for name in (chosen,) if chosen else (label, corpus.label):
        if name in tiers:
            return str(name)
    if tiers and not chosen:
        raise InputError(
            "Rows that are segments need a tier of labelled intervals as the label. "
            f"Choose one of: {', '.join(tiers)}."
        )
    wanted = f"the tier {chosen!r}" if chosen else "a tier of labelled intervals"
    offer = ", ".join(tiers) or "none"
    raise InputError(f"Rows that are segments need {wanted}. These recordings have: {offer}.")
