"""The rows that `rows_of` makes of a corpus, but for one recording at a time and in blocks.

A trained model is applied in this way, so that memory does not grow with the corpus. Normalising
by speaker takes two passes: the first measures the speakers, and the second makes the rows.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from phonotope.base.arrays import Floats, Ints, Mask, Report, unreported
from phonotope.data.corpus.recordings import Corpus, Recording, Tier
from phonotope.data.features.decoding import frame_blocks, regrouped
from phonotope.data.frontend import Features
from phonotope.data.rows.columns import (
    BROAD_CLASS,
    SPEAKER,
    column_names,
    speech_columns,
)
from phonotope.data.rows.dataset import Column
from phonotope.data.rows.extraction import CachedFrames
from phonotope.data.rows.normalisation import (
    Normaliser,
    merged_moments,
    moments,
    short_speaker_notes,
)
from phonotope.data.rows.preparation import RowSettings, segment_tier
from phonotope.data.rows.segments import (
    require_tokens,
    streamed_token_rows,
    token_tier,
    with_neighbours,
)
from phonotope.errors import InputError

Moments = dict[str, Floats]
"""For each speaker, (2, 3, features): the `moments` of the rows that count, and of all rows."""

MEASURING = "Measuring the speakers"

_BATCH_SECONDS, _BATCH_RECORDINGS = 300, 64


@dataclass(frozen=True, eq=False, kw_only=True)
class RecordingRows:
    """Makes the rows of one recording. It holds all that this needs, so it can go to a cluster."""

    recording: Recording
    features: Features
    settings: RowSettings
    tokens: Tier | None
    """The intervals that are the rows; None if the rows are frames."""
    attributes: Mapping[str, Mapping[str, str]]
    """Those of its speakers."""
    broad_classes: Mapping[str, str]
    """Of each phone, by the notation of the whole corpus."""
    normaliser: Normaliser | None
    statistics: Mapping[str, Floats] = field(default_factory=dict)
    """The `moments` of its speakers in the whole corpus, once they are measured."""

    def blocks(self, frames: Iterable[Floats] | None = None) -> Iterator[Floats]:
        """The rows in (n, features) blocks; tokens in one. With `frames`, the file is not read."""
        for times, rows in self._unnormalised(frames):
            if self.normaliser is not None:
                rows = rows.copy()
                for speaker, own in self._speakers(self.columns(times), len(times)):
                    rows[own] = self.normaliser.normalised(rows[own], self.statistics.get(speaker))
            yield rows

    def moments(self, frames: Iterable[Floats] | None = None) -> Moments:
        """What this recording adds to the statistics of its speakers."""
        assert self.normaliser is not None
        kind, names = self.normaliser.kind, self.normaliser.feature_names
        found: Moments = {}
        for times, rows in self._unnormalised(frames):
            columns = self.columns(times)
            counted = np.ones(len(rows), dtype=bool)
            for name, values in self.settings.normalise_over.items():
                counted &= columns[name].among(values) if name in columns else False
            for speaker, own in self._speakers(columns, len(rows)):
                both = [moments(kind, names, rows[kept]) for kept in (own & counted, own)]
                add_moments(found, {speaker: np.stack(both)})
        return found

    def columns(self, times: Floats) -> Mapping[str, Column]:
        """The labels and the speaker of the rows whose centres are `times`."""
        alone = Corpus(
            root=Path(), recordings=(self.recording,), speaker_attributes=self.attributes
        )
        found = speech_columns(alone, np.array([0, len(times)]), times)
        if self.broad_classes and "phones" in found:
            phones = found["phones"]
            found = found.extended({BROAD_CLASS: lambda: phones.renamed(self.broad_classes)})
        if self.settings.per == "segment":
            assert self.settings.tier is not None and self.tokens is not None
            found = with_neighbours(found, self.settings.tier, [self.tokens])
        return found

    @property
    def speaker_keys(self) -> list[str]:
        """Its speakers' keys in `Moments`. Speech without a speaker is that of the recording."""
        return [*self.recording.speakers, f"\0{self.recording.name}"]

    def _speakers(self, columns: Mapping[str, Column], count: int) -> Iterator[tuple[str, Mask]]:
        speakers = columns.get(SPEAKER) or Column(np.full(count, -1), ())
        names = *speakers.names, self.speaker_keys[-1]
        for code in np.unique(speakers.codes).tolist():
            yield names[code], speakers.codes == code

    def _unnormalised(self, frames: Iterable[Floats] | None) -> Iterator[tuple[Floats, Floats]]:
        """Blocks of rows, each after its rows' centres in seconds."""
        front_end, recording, tokens = self.features.build(), self.recording, self.tokens
        if frames is None:
            frames = frame_blocks(recording.path, front_end, recording.channel)
        blocks, count = regrouped(frames, len(front_end.names)), 0
        if tokens is not None:
            pooling, timed = self.settings.pooling, self.settings.has_duration(self.features)
            rows = streamed_token_rows(blocks, front_end, tokens, pooling, with_duration=timed)
            yield (tokens.starts + tokens.ends) / 2, rows
            return
        for block in blocks:
            yield front_end.times(count + len(block))[count:], block
            count += len(block)


class CorpusRows:
    """The `RecordingRows` of each recording of a corpus, by its index."""

    def __init__(
        self,
        corpus: Corpus,
        features: Features,
        settings: RowSettings,
        normaliser: Normaliser | None,
    ) -> None:
        self.corpus, self.features, self.normaliser = corpus, features, normaliser
        self.notes = list[str]()
        self._statistics: dict[str, Floats] | None = None
        self.column_names = column_names(corpus)
        self._broad_classes: dict[str, str] = {}
        if "phones" in self.column_names and BROAD_CLASS not in self.column_names:
            self._broad_classes = corpus.phone_inventory("phones").broad_classes
            self.column_names.append(BROAD_CLASS)
        if settings.per == "segment":
            tier = segment_tier(corpus, settings.tier, None)
            require_tokens((token_tier(each, tier) for each in corpus.recordings), tier)
            self.column_names += ["previous", "next"]
        over = {k: v for k, v in settings.normalise_over.items() if k in self.column_names}
        self._settings = msgspec.structs.replace(settings, normalise_over=over)

    def __getitem__(self, index: int) -> RecordingRows:
        recording, settings = self.corpus.recordings[index], self._settings
        tier = settings.tier if settings.per == "segment" else None
        known, measured = self.corpus.speaker_attributes, self._statistics or {}
        rows = RecordingRows(
            recording=recording,
            features=self.features,
            settings=settings,
            tokens=None if settings.per == "frame" else token_tier(recording, tier),
            attributes={name: known[name] for name in recording.speakers if name in known},
            broad_classes=self._broad_classes,
            normaliser=self.normaliser,
        )
        return replace(
            rows, statistics={key: measured[key] for key in rows.speaker_keys if key in measured}
        )

    @property
    def unmeasured(self) -> bool:
        """Whether the speakers must still be measured before any rows are made."""
        return self.normaliser is not None and self._statistics is None

    @cached_property
    def batches(self) -> list[list[int]]:
        """The indices of all recordings."""
        return list(in_batches(self.corpus.recordings, range(len(self.corpus.recordings))))

    def measure(self, cached: CachedFrames, report: Report = unreported) -> None:
        """The first pass, on this machine. A recording that cannot be read fails in the second."""
        total: Moments = {}
        for count, batch in enumerate(self.batches):
            report(count / len(self.batches), MEASURING)
            cached.add([self.corpus.recordings[index] for index in batch])
            for rows in map(self.__getitem__, batch):
                with suppress(InputError):
                    add_moments(total, rows.moments(cached.get(rows.recording)))
        self.use(total)

    def use(self, total: Moments) -> None:
        """Normalise by the moments of the whole corpus. If no row counts, all do."""
        assert self.normaliser is not None
        which = 0 if any(each[0, 0].any() for each in total.values()) else 1
        self._statistics = {speaker: each[which] for speaker, each in total.items()}
        sizes: Ints = np.array([each[0].max() for each in self._statistics.values()])
        self.notes = short_speaker_notes(sizes, self._settings.per, self.normaliser)


def add_moments(total: Moments, more: Moments) -> None:
    for speaker, each in more.items():
        total[speaker] = merged_moments(total[speaker], each) if speaker in total else each


def in_batches(recordings: Sequence[Recording], indices: Iterable[int]) -> Iterator[list[int]]:
    """The `indices` of recordings, in groups of a few minutes."""
    batch, seconds = list[int](), 0.0
    for index in indices:
        batch.append(index)
        seconds += recordings[index].seconds
        if len(batch) == _BATCH_RECORDINGS or seconds >= _BATCH_SECONDS:
            yield batch
            batch, seconds = [], 0.0
    if batch:
        yield batch
