"""The named columns of rows of speech: tiers, whole-recording labels, speakers and attributes."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from phonotope.base.arrays import Floats, Ints
from phonotope.data.corpus.recordings import Corpus, Tier
from phonotope.data.rows.dataset import BROAD_CLASS, Column, Dataset, LazyColumns

SPEAKER = "speaker"


def column_names(corpus: Corpus) -> list[str]:
    """The columns that rows of this corpus have, any of which can be the label."""
    attributes = (name for values in corpus.speaker_attributes.values() for name in values)
    return list(dict.fromkeys([*corpus.label_choices, *attributes]))


def labels_of(corpus: Corpus, label: str | None) -> list[str]:
    """All that occur in one tier or tag, sorted."""
    name = label or ""
    labels = {recording.tags.get(name, "") for recording in corpus.recordings}
    labels.update(
        *(
            recording.tiers[name].labels
            for recording in corpus.recordings
            if name in recording.tiers
        )
    )
    return sorted(labels - {""})


def recordings_as_rows(corpus: Corpus, label: str | None = None) -> Dataset:
    """A dataset without features, whose rows are the recordings and whose columns their tags."""
    recordings = corpus.recordings
    label = label or corpus.label
    tags = [
        {"speaker": one.speaker, **corpus.speaker_attributes.get(one.speaker, {}), **one.tags}
        for one in recordings
    ]
    names = dict.fromkeys(name for values in tags for name, value in values.items() if value)
    columns = {name: Column.of(values.get(name, "") for values in tags) for name in names}
    speaker = Column.of(one.speaker for one in recordings)
    numbers = np.arange(len(recordings), dtype=np.int32)
    return Dataset.without_features(
        len(recordings),
        corpus.fingerprint,
        per="recording",
        label=columns.get(label or ""),
        label_name=label,
        speaker=speaker if speaker.names else None,
        columns=columns,
        test=np.array([one.test for one in recordings]),
        excluded=np.array([one.excluded for one in recordings]),
        corpus=corpus,
        recording=Column(numbers, tuple(one.name for one in recordings)),
    )


def speech_columns(
    corpus: Corpus,
    first_rows: Ints,
    times: Floats,
    own: Mapping[str, Callable[[], Column]] | None = None,
) -> LazyColumns:
    """A row takes the label of the interval that holds its centre, or else its recording's.

    Recording i has the rows from `first_rows[i]` up to the next, and `times` are their centres.
    `own` makes further columns, or others in place of these.
    """
    recordings = corpus.recordings

    def labels(name: str) -> Column:
        if name == SPEAKER and not any(name in recording.tiers for recording in recordings):
            recording_labels = [recording.speaker for recording in recordings]
            return _column(
                recording_labels,
                [recording.speaker_tier for recording in recordings],
                first_rows,
                times,
            )
        recording_labels = [recording.tags.get(name, "") for recording in recordings]
        return _column(
            recording_labels,
            [recording.tiers.get(name) for recording in recordings],
            first_rows,
            times,
        )

    def attribute(name: str) -> Column:
        speaker = columns[SPEAKER]
        known = corpus.speaker_attributes
        return speaker.renamed({who: known.get(who, {}).get(name, "") for who in speaker.names})

    def broad_classes() -> Column:
        return columns["phones"].renamed(corpus.phone_inventory("phones").broad_classes)

    label_names = corpus.label_choices
    makers: dict[str, Callable[[], Column]] = {
        name: partial(labels if name in label_names else attribute, name)
        for name in column_names(corpus)
    }
    if "phones" in makers:
        makers.setdefault(BROAD_CLASS, broad_classes)
    columns = LazyColumns({**makers, **(own or {})})
    return columns


def _column(
    recording_labels: Sequence[str], tiers: Sequence[Tier | None], first_rows: Ints, times: Floats
) -> Column:
    """A label for each row: from its recording's tier if there is one, else `recording_labels`."""
    names = sorted(
        {*recording_labels, *(name for tier in tiers if tier for name in tier.labels)} - {""}
    )
    indices = {name: index for index, name in enumerate(names)} | {"": -1}
    codes = np.array([indices[name] for name in recording_labels], dtype=np.int32).repeat(
        np.diff(first_rows)
    )
    edges = first_rows.tolist()
    for tier, first, stop in zip(tiers, edges, edges[1:], strict=False):
        if tier:
            of_interval = np.array([*map(indices.__getitem__, tier.labels), -1], dtype=np.int32)
            codes[first:stop] = of_interval[tier.at(times[first:stop])]
    return Column(codes, tuple(names))
