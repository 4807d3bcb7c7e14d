"""From a corpus to a Dataset, through the cache."""

import hashlib
import inspect
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import cast

import numpy as np

from phonotope import audio
from phonotope.audio.files import open_audio
from phonotope.base.arrays import Floats, Report, unreported
from phonotope.base.memory import require_memory
from phonotope.base.version import __version__
from phonotope.data.corpus.recordings import Corpus, Problem, Recording
from phonotope.data.features.cache import Damaged, Entry, Piece, Writer, entries
from phonotope.data.features.decoding import Decoder, Outcome, frame_blocks
from phonotope.data.frontend import Features, FrontEnd
from phonotope.data.rows.columns import SPEAKER, speech_columns
from phonotope.data.rows.dataset import Column, Dataset
from phonotope.data.rows.matrices import StackedFrames, is_mapped
from phonotope.errors import InputError

_MAX_ENTRIES_SEARCHED = 64
_MAX_IN_MEMORY_BYTES = 128 << 20


def extract(
    corpus: Corpus, features: Features, *, label: str | None = None, report: Report = unreported
) -> Dataset:
    """The frames of all recordings. One that fails to decode moves to the corpus's problems."""
    label, features = label or corpus.label, features.complete()
    front_end = features.build()
    cached, context = front_end.unstacked() or (features, 0)
    job = _Extraction(corpus.recordings, cached.complete(), report)
    entry = job.cached() or job.written()
    kept = [
        each for each, piece in zip(corpus.recordings, entry.pieces, strict=True) if piece.whole
    ]
    if not kept:
        causes = "".join(f" {cause}" for cause in islice(job.causes.values(), 1))
        raise InputError(f"No recording could be read.{causes}")
    problems = (Problem(each.path, cause) for each, cause in job.causes.items())
    corpus = replace(corpus, recordings=tuple(kept), problems=(*corpus.problems, *problems))
    counts = np.array([piece.rows for piece in entry.pieces if piece.whole])
    first_rows, frames = np.append(0, counts.cumsum()), entry.matrix()
    centres = front_end.times(int(counts.max()))
    times = np.concatenate([centres[:count] for count in counts.tolist()])
    columns = speech_columns(corpus, first_rows, times)
    labels, speakers = (columns.get(name or "") for name in (label, SPEAKER))
    labelled = labels is not None and bool(labels.names)
    test, excluded = np.array([(each.test, each.excluded) for each in kept]).T
    recording = np.arange(len(kept), dtype=np.int32).repeat(counts)
    return Dataset(
        X=cast(Floats, StackedFrames(frames, first_rows, context)) if context else frames,
        feature_names=front_end.names,
        fingerprint=corpus_fingerprint(corpus),
        per="frame",
        label=labels if labelled else None,
        label_name=label if labelled else None,
        speaker=speakers,
        columns=columns,
        test=test.repeat(counts) if test.any() else None,
        excluded=excluded.repeat(counts) if excluded.any() else None,
        corpus=corpus,
        recording=Column(recording, tuple(each.name for each in kept)),
        time=times,
        features=features,
    )


def corpus_fingerprint(corpus: Corpus) -> str:
    """Of the content of its files, in their order."""
    return _digest("".join(map(_piece_name, corpus.recordings)))


def recording_frames(path: Path, front_end: FrontEnd) -> Floats:
    """All frames of one recording, in memory and without the cache."""
    with open_audio(path) as audio:
        shape = (int(audio.seconds / front_end.hop) + 2, len(front_end.names))
    require_memory(4 * shape[0] * shape[1], f"Analysing {path.name}")
    frames, count = np.empty(shape, dtype=np.float32), 0
    for block in frame_blocks(path, front_end):
        if count + len(block) > len(frames):  # A front end may pad its ends.
            frames = np.concatenate([frames, block])
        frames[count : count + len(block)] = block
        count += len(block)
    return frames[:count]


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
    key = f"table-{dataset.fingerprint[:32]}"
    entry = _valid_entry(key)
    if entry is None:
        with Writer(key, dataset.X.shape[1]) as writer:
            writer.add("", (block for _, block in dataset.blocks()))
            entry = writer.finish()
    return replace(dataset, X=entry.matrix())


class CachedFrames:
    """Frames that training has already extracted, so that `apply` need not extract them again."""

    def __init__(self, features: Features) -> None:
        self._features = features.complete()
        self._known = _known_pieces(_front_end_key(self._features))

    def add(self, recordings: Sequence[Recording]) -> None:
        """Extract frames that will be read twice, as far as `get` could return them."""
        front_end = self._features.build()
        front_end.stream()  # A fault of the front end is no recording's problem.
        longest = _MAX_IN_MEMORY_BYTES / (4 * len(front_end.names)) * front_end.hop
        new = [e for e in recordings if _piece_name(e) not in self._known and e.seconds < longest]
        # Stacked frames are quicker to make again than to store.
        if new and front_end.unstacked() is None:
            entry = _Extraction(new, self._features, unreported).written()
            self._known |= {piece.name: (entry, piece) for piece in entry.pieces if piece.whole}

    def get(self, recording: Recording) -> list[Floats] | None:
        """A recording's frames in blocks; None if they are absent, damaged or too large to hold."""
        if (found := self._known.get(_piece_name(recording))) is None:
            return None
        entry, piece = found
        if not 0 < 4 * piece.rows * entry.columns <= _MAX_IN_MEMORY_BYTES:
            return None
        try:
            return list(entry.blocks(piece))
        except Damaged:
            return None


class _Extraction:
    """Finds or makes the cache entry that has one piece for each recording."""

    def __init__(self, recordings: Sequence[Recording], features: Features, report: Report) -> None:
        total = sum(each.seconds for each in recordings) or 1.0
        text = f"Extracting features ({features.title})"
        self._report_seconds: Callable[[float], None] = lambda seconds: report(
            min(1.0, seconds / total), text
        )
        self.recordings, self.decoder = recordings, Decoder(features, self._report_seconds)
        self.causes: dict[Recording, str] = {}
        self._front_end_key = _front_end_key(features)
        content = _digest(" ".join(map(_piece_name, recordings)))[:32]
        self._key = f"{self._front_end_key}-{content}"

    def cached(self) -> Entry | None:
        """The existing entry for exactly these recordings, if it is intact."""
        self._report_seconds(0)
        entry = _valid_entry(self._key)
        if entry is None:
            return None
        # A failure is never taken from the cache: its cause may have passed.
        for each, piece in zip(self.recordings, entry.pieces, strict=True):
            if not piece.whole:
                try:
                    for _ in self.decoder.blocks(each):
                        pass
                except InputError as error:
                    self.causes[each] = str(error)
                else:
                    self.causes.clear()
                    return None
        return entry

    def written(self) -> Entry:
        """Make the entry. Recordings that an earlier entry holds are copied from it."""
        known = _known_pieces(self._front_end_key)
        with Writer(self._key, self.decoder.columns) as writer:
            for batch in self._batches():
                new = [each for each in batch if _piece_name(each) not in known]
                short = [each for each in new if each.seconds <= self.decoder.batch_seconds]
                outcomes = dict(zip(short, self.decoder.outcomes(short), strict=True))
                for each in batch:
                    if not self._copied(writer, each, known.get(_piece_name(each))):
                        self._write(writer, each, outcomes.pop(each, None))
            return writer.finish()

    def _batches(self) -> Iterator[list[Recording]]:
        batch: list[Recording] = []
        seconds, max_seconds = 0.0, self.decoder.batch_seconds
        for each in self.recordings:
            if batch and seconds + each.seconds > max_seconds:
                yield batch
                batch, seconds = [], 0.0
            batch.append(each)
            seconds += each.seconds
        yield batch

    def _copied(self, writer: Writer, each: Recording, known: tuple[Entry, Piece] | None) -> bool:
        """Copy a recording's frames from an earlier entry; False if none holds them intact."""
        if known is None:
            return False
        entry, piece = known
        try:
            writer.add(_piece_name(each), entry.blocks(piece))
        except Damaged:
            return False
        self.decoder.seconds += each.seconds
        self._report_seconds(self.decoder.seconds)
        return True

    def _write(self, writer: Writer, each: Recording, outcome: Outcome | None) -> None:
        def streamed() -> Iterator[Floats]:
            try:
                yield from self.decoder.blocks(each)
            except InputError as error:
                raise _Unreadable(error) from None

        try:
            if isinstance(outcome, str):
                raise _Unreadable(outcome)
            if outcome is None:
                self.decoder.front_end.stream()
            writer.add(_piece_name(each), streamed() if outcome is None else outcome)
        except _Unreadable as error:
            self.causes[each] = str(error)
            writer.skip(_piece_name(each))


class _Unreadable(Exception):
    """Tells a fault of one recording from one of the cache's disk."""


def _valid_entry(key: str) -> Entry | None:
    """An entry with that key whose checksums are right. Damaged ones are deleted."""
    for entry in entries(key):
        try:
            entry.check()
        except Damaged:
            entry.discard()
        else:
            return entry
    return None


def _front_end_key(features: Features) -> str:
    """The prefix of a front end's cache keys. Its settings must be complete."""
    recipe = [_code_stamp(type(features.build())), features.name, features.settings]
    return _digest(json.dumps(recipe, sort_keys=True))[:16]


def _known_pieces(front_end_key: str) -> dict[str, tuple[Entry, Piece]]:
    """By the name of each piece, the last used entry that holds it."""
    earlier = list(islice(entries(front_end_key), _MAX_ENTRIES_SEARCHED))
    return {p.name: (entry, p) for entry in earlier[::-1] for p in entry.pieces if p.whole}


def _piece_name(recording: Recording) -> str:
    """Names the sound that a recording's frames come from."""
    channel = "" if recording.channel is None else f"#{recording.channel}"
    return recording.fingerprint + channel


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@cache
def _code_stamp(front_end: type) -> str:
    """Changes with the version, the front end's folder of source files and the shared numerics."""
    folders = Path(inspect.getfile(front_end)).parent, Path(audio.__file__).parent
    files = [path for folder in folders for path in sorted(folder.glob("*.py"))]
    return __version__ + hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
