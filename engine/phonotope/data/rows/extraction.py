"""From a corpus to a Dataset, through the cache."""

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
    """The frames of all recordings. One that fails to decode moves to the corpus's problems."""
    label = label or corpus.label
    features = features.complete()
    front_end = features.build()
    cached, context = front_end.unstacked() or (features, 0)
    job = _Extraction(corpus.recordings, cached.complete(), report)
    entry = job.cached() or job.written()
    kept = [
        recording
        for recording, piece in zip(corpus.recordings, entry.pieces, strict=True)
        if piece.whole
    ]
    if not kept:
        causes = "".join(f" {cause}" for cause in islice(job.causes.values(), 1))
        raise InputError(f"No recording could be read.{causes}")
    problems = (Problem(recording.path, cause) for recording, cause in job.causes.items())
    corpus = replace(corpus, recordings=tuple(kept), problems=(*corpus.problems, *problems))
    counts = np.array([piece.rows for piece in entry.pieces if piece.whole])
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


def mapped(dataset: Dataset) -> Dataset:
    """With a large table's matrix moved into the cache, to make room for its scaled copy."""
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
        """Extract frames that will be read twice, as far as `get` could return them."""
        front_end = self._features.build()
        front_end.stream()  # A fault of the front end is no recording's problem.
        longest = _MAX_IN_MEMORY_BYTES / (4 * len(front_end.names)) * front_end.hop
        new = [
            recording
            for recording in recordings
            if _sound_key(recording) not in self._known and recording.seconds < longest
        ]
        # Stacked frames are quicker to make again than to store.
        if new and front_end.unstacked() is None:
            entry = _Extraction(new, self._features, unreported).written()
            self._known |= {piece.sound: (entry, piece) for piece in entry.pieces if piece.whole}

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
        self._key = Key(_recipe(features), _digest(list(map(_sound_key, recordings)))[:32])

    def cached(self) -> CacheEntry | None:
        """The existing entry for exactly these recordings, if it is intact."""
        self._report_seconds(0)
        entry = _valid_entry(self._key)
        if entry is None:
            return None
        # A failure is never taken from the cache: its cause may have passed.
        for recording, piece in zip(self.recordings, entry.pieces, strict=True):
            if not piece.whole:
                try:
                    for _ in self.decoder.blocks(recording):
                        pass
                except InputError as error:
                    self.causes[recording] = str(error)
                else:
                    self.causes.clear()
                    return None
        return entry

    def written(self) -> CacheEntry:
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
                    if not self._copied(writer, recording, known.get(_sound_key(recording))):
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

    def _copied(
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
        def streamed() -> Iterator[Floats]:
            try:
                yield from self.decoder.blocks(recording)
            except InputError as error:
                raise _RecordingFault(error) from None

        try:
            if isinstance(frames, str):
                raise _RecordingFault(frames)
            if frames is None:
                self.decoder.front_end.stream()
            writer.add(_sound_key(recording), streamed() if frames is None else frames)
        except _RecordingFault as error:
            self.causes[recording] = str(error)
            writer.skip(_sound_key(recording))


class _RecordingFault(Exception):
    """Tells a fault of one recording from one of the cache's disk."""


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
    """For recording sound, its frames in the most recently used entry that holds them."""
    earlier = list(islice(entries(recipe), _MAX_ENTRIES_SEARCHED))
    return {
        piece.sound: (entry, piece)
        for entry in reversed(earlier)
        for piece in entry.pieces
        if piece.whole
    }


def _sound_key(recording: Recording) -> SoundKey:
    return SoundKey(recording.fingerprint, recording.sound, recording.channel)


def _digest(values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
