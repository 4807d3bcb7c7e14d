"""A trained model's rows for one recording at a time, so that memory does not grow with a corpus.

Normalising by speaker takes two passes: the first measures the speakers, and the second makes the
rows.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import msgspec
import numpy as np

from phonotope.base.arrays import Floats, Mask, Report, unreported
from phonotope.data.corpus.bandwidth import audio_band, recording_band
from phonotope.data.corpus.recordings import Corpus, Recording, Tier
from phonotope.data.frontend import Features
from phonotope.data.rows.columns import SPEAKER, column_names, speech_columns
from phonotope.data.rows.dataset import BROAD_CLASS, Column
from phonotope.data.rows.extraction import CachedFrames
from phonotope.data.rows.normalisation import FEW_CLASSES, Normaliser, merged_moments, moments
from phonotope.data.rows.scope import Scope, within_scope
from phonotope.data.rows.segment_columns import segment_columns
from phonotope.data.rows.segments import (
    require_segments,
    segment_tier,
    segments_of,
)
from phonotope.data.rows.settings import RowSettings
from phonotope.data.rows.stream import (
    Rows,
    in_large_blocks,
    joined_rows,
    rows_of_audio,
    rows_of_frames,
)
from phonotope.data.rows.token_measurements import (
    corrected_rows,
    frames_by_speaker,
    speaker_features,
    whole_frames,
)
from phonotope.data.rows.words import may_hold_several_words, rows_of_spoken_words
from phonotope.errors import InputError

Moments = dict[str, tuple[Floats, Floats]]
"""For each speaker, the `moments` of the rows that `normalise_over` selects, and of all rows."""

MEASURING = "Measuring the speakers"

_BATCH_SECONDS = 300
_BATCH_RECORDINGS = 64


@dataclass(frozen=True, eq=False, kw_only=True)
class RecordingRows:
    """Makes the rows of one recording. It holds all that this needs, so it can go to a cluster."""

    recording: Recording
    features: Features
    settings: RowSettings
    intervals: Tier | None
    """The intervals that are the rows; None if the rows are frames."""
    scope: Scope
    attributes: Mapping[str, Mapping[str, str]]
    """For each of its speakers, attributes such as sex or age."""
    speaker_features: Mapping[str, Features]
    """The front ends of those of its speakers who have settings of their own."""
    broad_classes: Mapping[str, str]
    """Each phone's broad class. The whole corpus decides which alphabet the phones are in."""
    normaliser: Normaliser | None
    statistics: Mapping[str, Floats] = field(default_factory=dict)
    """The `moments` of its speakers in the whole corpus, once they are measured."""

    def blocks(self, frames: Sequence[Floats] | None = None) -> Iterator[Rows]:
        """The rows as the model takes them. `frames` from the cache save running the front end."""
        for rows in self._unnormalised(frames, with_band=True):
            if self.normaliser is not None:
                rows = self._normalised(rows, self.normaliser)
            if self.scope:
                values, notes = within_scope(rows.values, self.columns(rows.times), self.scope)
                rows = replace(rows, values=values, notes=(*rows.notes, *notes))
            yield rows

    def moments(self, frames: Sequence[Floats] | None = None) -> Moments:
        """What this recording adds to the statistics of its speakers."""
        assert self.normaliser is not None
        kind = self.normaliser.kind
        names = self.normaliser.feature_names
        total: Moments = {}
        for rows in self._unnormalised(frames, with_band=False):
            columns = self.columns(rows.times)
            counted = np.ones(len(rows), dtype=bool)
            for name, values in self.settings.normalise_over.items():
                counted &= name in columns and columns[name].among(values)
            for speaker, own in self._speakers(columns, len(rows)):
                of_counted_rows = moments(kind, names, rows.values[own & counted])
                of_all_rows = moments(kind, names, rows.values[own])
                add_moments(total, {speaker: (of_counted_rows, of_all_rows)})
        return total

    def columns(self, times: Floats | None) -> Mapping[str, Column]:
        """The labels and the speaker of the rows whose centres are `times`."""
        assert times is not None
        alone = Corpus(
            root=Path(), recordings=(self.recording,), speaker_attributes=self.attributes
        )
        if self.settings.per == "segment":
            assert self.settings.tier is not None and self.intervals is not None
            columns = segment_columns(alone, self.settings.tier, [self.intervals])
        else:
            columns = speech_columns(alone, np.array([0, len(times)]), times)
        if self.broad_classes and "phones" in columns:
            phones = columns["phones"]
            columns = columns.extended({BROAD_CLASS: lambda: phones.renamed(self.broad_classes)})
        return columns

    @property
    def speaker_keys(self) -> list[str]:
        """Its speakers' keys in `Moments`. Speech without a speaker is that of the recording."""
        return [*self.recording.speakers, f"\0{self.recording.name}"]

    def _speakers(self, columns: Mapping[str, Column], count: int) -> Iterator[tuple[str, Mask]]:
        speakers = columns.get(SPEAKER) or Column(np.full(count, -1), ())
        names = *speakers.names, self.speaker_keys[-1]
        for code in np.unique(speakers.codes).tolist():
            yield names[code], speakers.codes == code

    def _normalised(self, rows: Rows, normaliser: Normaliser) -> Rows:
        values, notes = rows.values.copy(), list(rows.notes)
        for speaker, own in self._speakers(self.columns(rows.times), len(rows)):
            statistics = self.statistics.get(speaker)
            values[own] = normaliser.normalised(values[own], statistics)
            if statistics is not None and normaliser.has_few_classes(statistics):
                notes.append(f"The speech of a speaker {FEW_CLASSES}.")
            elif statistics is not None and 0 < statistics[0].max() < normaliser.min_rows:
                notes.append(
                    f"A speaker with fewer than {normaliser.min_rows} {self.settings.per}s is "
                    "normalised partly by the statistics of the average training speaker."
                )
        return replace(rows, values=values, notes=tuple(notes))

    def _unnormalised(self, frames: Sequence[Floats] | None, with_band: bool) -> Iterator[Rows]:
        front_end = self.features.build()
        segments = None
        band = np.inf
        if may_hold_several_words(self.recording.seconds, self.settings):
            with self.recording.open() as audio:
                words = rows_of_spoken_words(audio, front_end, self.settings)
                if words is not None:
                    yield replace(words, band=audio_band(audio))
                    return
        if self.intervals is not None:
            segments = self.settings.segments(self.intervals, front_end)
        if self.speaker_features:
            frames_of = partial(whole_frames, self.recording)
            own = frames_by_speaker(self.recording, self.features, self.speaker_features, frames_of)
            frames = [own[1]]
        if frames is not None:
            if with_band:
                band = recording_band(self.recording)
            yield from self._regrouped(rows_of_frames(frames, front_end, segments), band)
            return
        with self.recording.open() as audio:
            if with_band:
                band = audio_band(audio)
            yield from self._regrouped(rows_of_audio(audio, front_end, segments), band)

    def _regrouped(self, blocks: Iterable[Rows], band: float) -> Iterator[Rows]:
        """Join small blocks, apply the user's corrections to tokens, and note the band in Hz."""
        if self.intervals is not None:
            # Segments come in one block, since their columns include their neighbours' labels.
            rows = joined_rows(list(blocks))
            measuring = self.features, self.settings.pooling, self.speaker_features
            values = corrected_rows(rows.values, self.recording, self.intervals, *measuring)
            blocks = [replace(rows, values=values)]
        return (replace(rows, band=band) for rows in in_large_blocks(blocks))


class CorpusRows:
    """The `RecordingRows` of each recording of a corpus, by its index."""

    def __init__(
        self,
        corpus: Corpus,
        features: Features,
        settings: RowSettings,
        normaliser: Normaliser | None,
        scope: Scope,
    ) -> None:
        self.corpus = corpus
        self.features = features
        self.normaliser = normaliser
        self._scope = scope
        self._speaker_features = speaker_features(features, corpus.speaker_attributes)
        self._statistics: dict[str, Floats] | None = None
        self.column_names = column_names(corpus)
        self._broad_classes: dict[str, str] = {}
        has_phones = "phones" in self.column_names and BROAD_CLASS not in self.column_names
        if has_phones and not settings.are_frames:
            self._broad_classes = corpus.phone_inventory("phones").broad_classes
            self.column_names.append(BROAD_CLASS)
        if settings.per == "segment":
            tier = segment_tier(corpus, settings.tier, None)
            require_segments((segments_of(one, tier) for one in corpus.recordings), tier)
            self.column_names += ["previous", "next"]
        over = {
            name: values
            for name, values in settings.normalise_over.items()
            if name in self.column_names
        }
        self._settings = msgspec.structs.replace(settings, normalise_over=over)

    def __getitem__(self, index: int) -> RecordingRows:
        recording = self.corpus.recordings[index]
        settings = self._settings
        intervals = None
        if settings.per != "frame":
            intervals = segments_of(recording, settings.segment_tier)
        known = self.corpus.speaker_attributes
        measured = self._statistics or {}
        own = self._speaker_features
        rows = RecordingRows(
            recording=recording,
            features=self.features,
            settings=settings,
            intervals=intervals,
            scope=self._scope,
            attributes={name: known[name] for name in recording.speakers if name in known},
            speaker_features={name: own[name] for name in recording.speakers if name in own},
            broad_classes=self._broad_classes,
            normaliser=self.normaliser,
        )
        return replace(
            rows, statistics={key: measured[key] for key in rows.speaker_keys if key in measured}
        )

    def blocks(self, index: int) -> Iterator[Rows]:
        """The rows of one recording, from cached frames where there are any."""
        self.measure()
        rows = self[index]
        return rows.blocks(self.cached.get(rows.recording))

    @cached_property
    def cached(self) -> CachedFrames:
        return CachedFrames(self.features)

    @property
    def unmeasured(self) -> bool:
        """Whether the speakers must still be measured before any rows are made."""
        return self.normaliser is not None and self._statistics is None

    @cached_property
    def batches(self) -> list[list[int]]:
        """The indices of all recordings, in groups of a few minutes of sound."""
        return list(in_batches(self.corpus.recordings, range(len(self.corpus.recordings))))

    def measure(self, report: Report = unreported) -> None:
        """Make the first pass, which gathers each speaker's statistics, unless it is not needed.

        An unreadable recording is skipped here, and reported when its rows are asked for.
        """
        if not self.unmeasured:
            return
        total: Moments = {}
        for count, batch in enumerate(self.batches):
            report(count / len(self.batches), MEASURING)
            self.cached.add([self.corpus.recordings[index] for index in batch])
            for rows in map(self.__getitem__, batch):
                with suppress(InputError):
                    add_moments(total, rows.moments(self.cached.get(rows.recording)))
        self.use(total)

    def use(self, total: Moments) -> None:
        """Take the speakers' moments over the whole corpus as the statistics to normalise by.

        If `normalise_over` selected no row at all, those of all rows are used.
        """
        any_counts = any(counted[0].any() for counted, _ in total.values())
        self._statistics = {}
        for speaker, (of_counted_rows, of_all_rows) in total.items():
            if any_counts:
                self._statistics[speaker] = of_counted_rows
            else:
                self._statistics[speaker] = of_all_rows


def add_moments(total: Moments, more: Moments) -> None:
    for speaker, (of_counted_rows, of_all_rows) in more.items():
        if speaker in total:
            of_counted_rows = merged_moments(total[speaker][0], of_counted_rows)
            of_all_rows = merged_moments(total[speaker][1], of_all_rows)
        total[speaker] = of_counted_rows, of_all_rows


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
