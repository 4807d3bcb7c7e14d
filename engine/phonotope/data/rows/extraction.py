"""Runs a front end over a corpus, through the feature cache, to make a `Dataset` of frames."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import cast

import numpy as np

from phonotope.base.arrays import Floats, Report, unreported
from phonotope.data.corpus.recordings import Corpus, Problem, Recording
from phonotope.data.features.cache import CacheEntry, Damaged, Key, Piece, SoundKey, Writer, entries
from phonotope.data.features.stamp import code_stamp
from phonotope.data.frontend import Features
from phonotope.data.rows.columns import SPEAKER, speech_columns
from phonotope.data.rows.dataset import Column, Dataset
from phonotope.data.rows.decoding import Decoder, FramesOrFault
from phonotope.data.rows.matrices import StackedFrames, is_mapped
from phonotope.errors import InputError

_MAX_ENTRIES_SEARCHED = 64
_MAX_IN_MEMORY_BYTES = 128 << 20


def extract(
    corpus: Corpus, features: Features, *, label: str | None = None, report: Report = unreported
) -> Dataset:
    """The frames of all recordings, each with its time, labels and speaker.

    A recording that cannot be decoded is left out, and listed in the corpus's `problems`.
    """
    label = label or corpus.label
    features = features.complete()
    front_end = features.build()
    # Context frames are stacked when rows are read, so the cache holds only the narrow frames.
    stored_features, context = front_end.unstacked() or (features, 0)
    extraction = _Extraction(corpus.recordings, stored_features.complete(), report)
    entry = extraction.find_entry() or extraction.write_entry()
    kept = [
        recording
        for recording, piece in zip(corpus.recordings, entry.pieces, strict=True)
        if piece.readable
    ]
    if not kept:
        causes = "".join(f" {cause}" for cause in islice(extraction.causes.values(), 1))
        raise InputError(f"No recording could be read.{causes}")
    problems = (Problem(recording.path, cause) for recording, cause in extraction.causes.items())
    corpus = replace(corpus, recordings=tuple(kept), problems=(*corpus.problems, *problems))
    counts = np.array([piece.rows for piece in entry.pieces if piece.readable])
    first_rows = np.append(0, counts.cumsum())
    frames = entry.matrix()
    centres = front_end.times(int(counts.max()))
    times = np.concatenate([centres[:count] for count in counts.tolist()])
    columns = speech_columns(corpus, first_rows, times)
    labels, speakers = (columns.get(name or "") for name in (label, SPEAKER))
    labelled = labels is not None and bool(labels.names)
    test, excluded = np.array([(recording.test, recording.excluded) for recording in kept]).T
    recording = np.arange(len(kept), dtype=np.int32).repeat(counts)
    return Dataset(
        X=cast(Floats, StackedFrames(frames, first_rows, context)) if context else frames,
        feature_names=front_end.names,
        fingerprint=corpus.fingerprint,
        per="frame",
        label=labels if labelled else None,
        label_name=label,
        speaker=speakers,
        columns=columns,
        test=test.repeat(counts) if test.any() else None,
        excluded=excluded.repeat(counts) if excluded.any() else None,
        corpus=corpus,
        recording=Column(recording, tuple(recording.name for recording in kept)),
        time=times,
        features=features,
    )


def memory_mapped(dataset: Dataset) -> Dataset:
    """Move a large table's matrix into the cache, to leave memory for its scaled copy."""
    if (
        is_mapped(dataset.X)
        or dataset.X.nbytes < _MAX_IN_MEMORY_BYTES
        or dataset.X.dtype != np.float32
    ):
        return dataset
    if dataset.unnormalised is not None:  # The fingerprint is that of the file's own values.
        return dataset
    key = Key("table", dataset.fingerprint[:32])
    entry = _valid_entry(key)
    if entry is None:
        with Writer(key, dataset.X.shape[1]) as writer:
            writer.add(SoundKey(dataset.fingerprint), (block for _, block in dataset.blocks()))
            entry = writer.finish()
    return replace(dataset, X=entry.matrix())


class CachedFrames:
    """Frames that training has already extracted, so that `apply` need not extract them again."""

    def __init__(self, features: Features) -> None:
        self._features = features.complete()
        self._known = _known_pieces(_recipe(self._features))

    def add(self, recordings: Sequence[Recording]) -> None:
        """Cache the frames of recordings that will be read twice, unless they are too long."""
        front_end = self._features.build()
        front_end.stream()  # If the front end itself fails, no recording must get the blame.
        longest = _MAX_IN_MEMORY_BYTES / (4 * len(front_end.names)) * front_end.hop
        new = [
            recording
            for recording in recordings
            if _sound_key(recording) not in self._known and recording.seconds < longest
        ]
        # Stacked frames are quicker to make again than to store.
        if new and front_end.unstacked() is None:
            entry = _Extraction(new, self._features, unreported).write_entry()
            self._known |= {piece.sound: (entry, piece) for piece in entry.pieces if piece.readable}

    def get(self, recording: Recording) -> list[Floats] | None:
        """A recording's frames in blocks; None if they are absent, damaged or too large to hold."""
        if _sound_key(recording) not in self._known:
            return None
        entry, piece = self._known[_sound_key(recording)]
        if not 0 < 4 * piece.rows * entry.columns <= _MAX_IN_MEMORY_BYTES:
            return None
        try:
            return list(entry.blocks(piece))
        except Damaged:
            return None


class _Extraction:
    """Finds or makes the cache entry that has one piece for each recording."""

    def __init__(self, recordings: Sequence[Recording], features: Features, report: Report) -> None:
        total = sum(recording.seconds for recording in recordings) or 1.0
        text = f"Extracting features ({features.title})"
        self._report_seconds: Callable[[float], None] = lambda seconds: report(
            min(1.0, seconds / total), text
        )
        self.recordings = recordings
        self.decoder = Decoder(features, self._report_seconds)
        self.causes: dict[Recording, str] = {}
        """Why each unreadable recording could not be decoded."""
        self._key = Key(_recipe(features), _digest(list(map(_sound_key, recordings)))[:32])

    def find_entry(self) -> CacheEntry | None:
        """The existing entry for exactly these recordings, if it is intact."""
        self._report_seconds(0)
        entry = _valid_entry(self._key)
        if entry is None:
            return None
        # A failure is never taken from the cache: its cause may have passed.
        for recording, piece in zip(self.recordings, entry.pieces, strict=True):
            if not piece.readable:
                try:
                    for _ in self.decoder.blocks(recording):
                        pass
                except InputError as error:
                    self.causes[recording] = str(error)
                else:
                    self.causes.clear()
                    return None
        return entry

    def write_entry(self) -> CacheEntry:
        """Make the entry. Recordings that an earlier entry holds are copied from it."""
        known = _known_pieces(self._key.recipe)
        with Writer(self._key, self.decoder.columns) as writer:
            for batch in self._batches():
                new = [recording for recording in batch if _sound_key(recording) not in known]
                short = [
                    recording
                    for recording in new
                    if recording.seconds <= self.decoder.batch_seconds
                ]
                decoded = dict(zip(short, self.decoder.decode_all(short), strict=True))
                for recording in batch:
                    if not self._copy_cached(writer, recording, known.get(_sound_key(recording))):
                        self._write(writer, recording, decoded.pop(recording, None))
            return writer.finish()

    def _batches(self) -> Iterator[list[Recording]]:
        batch: list[Recording] = []
        seconds = 0.0
        max_seconds = self.decoder.batch_seconds
        for recording in self.recordings:
            if batch and seconds + recording.seconds > max_seconds:
                yield batch
                batch, seconds = [], 0.0
            batch.append(recording)
            seconds += recording.seconds
        yield batch

    def _copy_cached(
        self, writer: Writer, recording: Recording, known: tuple[CacheEntry, Piece] | None
    ) -> bool:
        """Copy a recording's frames from an earlier entry; False if none holds them intact."""
        if known is None:
            return False
        entry, piece = known
        try:
            writer.add(_sound_key(recording), entry.blocks(piece))
        except Damaged:
            return False
        self.decoder.seconds += recording.seconds
        self._report_seconds(self.decoder.seconds)
        return True

    def _write(self, writer: Writer, recording: Recording, frames: FramesOrFault | None) -> None:
        """Append a recording's `frames`, or with None decode it block by block.

        Text in place of frames says why the recording could not be decoded.
        """

        def streamed() -> Iterator[Floats]:
            try:
                yield from self.decoder.blocks(recording)
            except InputError as error:
                raise _RecordingFault(error) from None

        try:
            if isinstance(frames, str):
                raise _RecordingFault(frames)
            if frames is None:
                # If the front end itself fails, the recording must not get the blame.
                self.decoder.front_end.stream()
            writer.add(_sound_key(recording), streamed() if frames is None else frames)
        except _RecordingFault as error:
            self.causes[recording] = str(error)
            writer.skip(_sound_key(recording))


class _RecordingFault(Exception):
    """One recording cannot be decoded. Unlike a failure of the disk, this stops no others."""


def _valid_entry(key: Key) -> CacheEntry | None:
    """An entry with that key whose checksums are right. Damaged ones are deleted."""
    for entry in entries(*key):
        try:
            entry.check()
        except Damaged:
            entry.discard()
        else:
            return entry
    return None


def _recipe(features: Features) -> str:
    """A digest of a front end's code and settings, which must be complete."""
    return _digest([code_stamp(type(features.build())), features.name, features.settings])[:16]


def _known_pieces(recipe: str) -> dict[SoundKey, tuple[CacheEntry, Piece]]:
    """For each sound, the most recently used entry that holds its frames, and their piece."""
    earlier = list(islice(entries(recipe), _MAX_ENTRIES_SEARCHED))
    return {
        piece.sound: (entry, piece)
        for entry in reversed(earlier)
        for piece in entry.pieces
        if piece.readable
    }


def _sound_key(recording: Recording) -> SoundKey:
    return SoundKey(recording.fingerprint, recording.sound, recording.channel)


def _digest(values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
