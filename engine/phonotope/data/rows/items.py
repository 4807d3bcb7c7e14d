"""The items that a train/test split divides: feature rows, or whole recordings."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from phonotope.base.arrays import Array, Floats, Ints, Mask
from phonotope.data.corpus.recordings import Corpus
from phonotope.data.rows.dataset import Column, Dataset
from phonotope.results import VoiceEvidence, counted


@dataclass(frozen=True, eq=False)
class Items:
    """Every column and mask has one value for each item."""

    count: int
    label: Column | None = None
    speaker: Column | None = None
    recording: Column | None = None
    test: Mask | None = None
    excluded: Mask | None = None
    source: Dataset | Corpus | None = None
    """The data itself, by which identical rows and sounds are recognised."""
    prior: "PriorTraining | None" = None

    @classmethod
    def of(cls, data: Dataset | Corpus, label: str | None = None) -> "Items":
        """The rows of a dataset, or the recordings of a corpus, each with its `label`."""
        if isinstance(data, Dataset):
            columns = data.label, data.speaker, data.recording
            return cls(len(data), *columns, data.test, data.excluded, data)
        recordings, attributes = data.recordings, data.speaker_attributes
        speaker = Column.of(each.speaker for each in recordings)
        tags = Column.of(
            {"speaker": each.speaker, **attributes.get(each.speaker, {}), **each.tags}.get(
                label or "", ""
            )
            for each in recordings
        )
        names = tuple(each.name for each in recordings)
        return cls(
            len(recordings),
            tags if tags.names else None,
            speaker if speaker.names else None,
            Column(np.arange(len(recordings), dtype=np.int32), names),
            np.array([each.test for each in recordings]),
            np.array([each.excluded for each in recordings]),
            data,
        )

    @property
    def corpus(self) -> Corpus | None:
        return self.source.corpus if isinstance(self.source, Dataset) else self.source

    @property
    def timed(self) -> Dataset | None:
        """The dataset, if its rows are parts of recordings."""
        data = self.source
        return data if isinstance(data, Dataset) and data.per in ("frame", "segment") else None

    @cached_property
    def content(self) -> Ints | None:
        """A code that identical rows of a table share, as do all items of the same sound."""
        if self.corpus is not None and self.recording is not None:
            sounds = Column.of(each.sound or each.fingerprint for each in self.corpus.recordings)
            return sounds.codes[self.recording.codes]
        if isinstance(self.source, Dataset):
            return np.unique(row_keys(self.source), return_inverse=True)[1]
        return None

    def described(self, rows: Ints) -> str:
        """How much data these items are, such as "12 rows" or "3 recordings"."""
        if self.recording is None:
            return counted(len(rows), "row")
        return counted(len(self.recording.take(rows).present()), "recording")

    def speakers_of(self, rows: Ints) -> tuple[str, ...]:
        if isinstance(self.source, Corpus):
            recordings = (self.source.recordings[index] for index in rows.tolist())
            return tuple(sorted({name for each in recordings for name in each.speakers}))
        return self.speaker.take(rows).present() if self.speaker else ()

    def speakers_known(self, rows: Ints) -> bool:
        """Whether every voice in these items has a name, and the names are not guesses."""
        if self.corpus is None or self.recording is None:
            return self.speaker is not None and bool((self.speaker.codes[rows] >= 0).all())
        used = np.flatnonzero(np.bincount(self.recording.codes[rows]))
        named = all(self.corpus.recordings[index].speakers for index in used.tolist())
        return named and not self.corpus.speakers_guessed

    def voice_evidence(
        self, scored: Ints, heard: Iterable[str], *, all_named: bool, same_sound: bool = False
    ) -> VoiceEvidence | None:
        """Whether the voices of `scored` are among those `heard` in training.

        `all_named` says that `heard` names every training voice, without guessing. `same_sound`
        says that the sound itself shows a voice to be a training voice, whatever it is called.
        """
        if self.speaker is None and self.recording is None:
            return None
        speakers, known = self.speakers_of(scored), {name.casefold() for name in heard}
        again = tuple(name for name in speakers if name.casefold() in known)
        if self.corpus is not None and self.corpus.speakers_guessed and speakers:
            source = self.corpus.speaker_source or "the names of files and folders"
            return VoiceEvidence("heard" if same_sound else "unknown", speakers, (), source)
        if again or same_sound:
            return VoiceEvidence("heard", speakers, again)
        certain = all_named and bool(speakers) and self.speakers_known(scored)
        return VoiceEvidence("new" if certain else "unknown", speakers)


@dataclass(frozen=True, eq=False)
class PriorTraining:
    """What a run's starting model has already learned from, which can no longer be held out."""

    learned: Mask
    speakers: tuple[str, ...] = ()
    speakers_known: bool = False
    complete: bool = True
    """False if the model does not list all that it was trained on."""


def as_read(table: Dataset) -> Dataset:
    """The table with the values of its file. Normalised ones depend on the speaker's other rows."""
    values = table.unnormalised
    return table if values is None else replace(table, X=values, unnormalised=None)


def row_keys(data: Dataset, rows: Ints | None = None) -> Array:
    """A 64-bit hash of each row's feature values in its file. Saved models hold these."""
    return np.concatenate([value_keys(block) for _, block in as_read(data).blocks(rows)])


def rows_among(data: Dataset, keys: Array) -> Mask:
    """Which rows have one of the keys that a saved model holds."""
    blocks = (block for _, block in as_read(data).blocks())
    both = np.concatenate([np.stack([value_keys(each), bit_keys(each)], 1) for each in blocks])
    return np.asarray(np.isin(both, keys).any(axis=1))


def text_keys(texts: Iterable[str]) -> Array:
    """A 64-bit hash of each fingerprint or signature of a sound. Saved models hold these."""
    digests = (hashlib.sha256(text.encode()).digest()[:8] for text in texts)
    return np.frombuffer(b"".join(digests), dtype="<u8")


def value_keys(block: Floats) -> Array:
    """A 64-bit hash of each of these (n, features) rows. Rows of equal values have equal keys."""
    # Adding zero turns -0.0 into 0.0, and a missing value has a sign too.
    return bit_keys(np.where(np.isnan(block), np.nan, block + 0).astype(block.dtype, copy=False))


def bit_keys(block: Floats) -> Array:
    """A 64-bit hash of the bits of each row, which is what a model of format version 1 holds."""
    words = np.ascontiguousarray(block).view(np.uint32)
    multipliers = (np.arange(words.shape[1], dtype=np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    multipliers ^= multipliers >> np.uint64(29)
    keys: Array = words @ (multipliers | np.uint64(1))
    return keys
