"""Feature rows with their named columns, and the sound or the lines that they come from."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from phonotope.base.arrays import Array, Floats, Ints, Mask, Report, sample_evenly, unreported
from phonotope.data.corpus.copies import sounds_of
from phonotope.data.corpus.recordings import Corpus
from phonotope.data.corpus.speakers import speaker_key
from phonotope.data.frontend import Features
from phonotope.data.rows.hashes import bit_keys, value_keys
from phonotope.data.rows.matrices import by_reference, dereferenced, release
from phonotope.data.rows.settings import RowSettings
from phonotope.data.rows.stream import Rows
from phonotope.data.rows.table_audio import TableAudio
from phonotope.results import Per, VoiceEvidence, counted

Scaling = Literal["standard", "range", "none"]

BROAD_CLASS = "broad_class"
"""The column that is computed from `phones`."""

_BLOCK_VALUES = 1 << 21
_RUNS_CHECKED = 16
_RUN_LENGTH = 256


@dataclass(frozen=True, eq=False)
class Column:
    """One name per row, as indices into `names`; -1 for none."""

    codes: Ints
    names: tuple[str, ...]

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Column":
        """From one text per row, with sorted names. Empty text is none."""
        texts = list(texts)
        names = sorted(set(texts) - {""})
        indices = {name: index for index, name in enumerate(names)} | {"": -1}
        return cls(np.fromiter(map(indices.__getitem__, texts), np.int32, len(texts)), tuple(names))

    def take(self, rows: Array) -> "Column":
        return Column(self.codes[rows], self.names)

    def among(self, names: Iterable[str]) -> Mask:
        wanted = set(names)
        chosen: Mask = np.array([*(name in wanted for name in self.names), False])[self.codes]
        return chosen

    def present(self) -> tuple[str, ...]:
        """The names that some row has."""
        counts = np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]
        return tuple(name for name, count in zip(self.names, counts, strict=True) if count)

    def coded_as(self, names: Iterable[str], unknown: int = -1) -> Ints:
        """Each row's index in another list of names."""
        indices = {name: index for index, name in enumerate(names)}
        table = np.array([*(indices.get(name, unknown) for name in self.names), -1], dtype=np.int32)
        return table[self.codes]

    def renamed(self, mapping: Mapping[str, str]) -> "Column":
        """With names replaced, and so perhaps merged. Those not in `mapping` stay."""
        new = Column.of(mapping.get(name, name) for name in self.names)
        return Column(np.append(new.codes, np.int32(-1))[self.codes], new.names)

    def texts(self) -> Array:
        """Each row's name, as an array of objects; empty text for none."""
        texts: Array = np.array([*self.names, ""], dtype=object)[self.codes]
        return texts


class LazyColumns(Mapping[str, Column]):
    """Named columns, each made when it is first read, since most jobs read few of them."""

    def __init__(self, makers: Mapping[str, Callable[[], Column]]) -> None:
        self._makers = dict(makers)
        self._made: dict[str, Column] = {}

    def __getitem__(self, name: str) -> Column:
        if name not in self._made:
            self._made[name] = self._makers[name]()
        return self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)

    def extended(self, makers: Mapping[str, Callable[[], Column]]) -> "LazyColumns":
        """With more columns, which replace any of the same name."""
        return LazyColumns({**{name: partial(self.__getitem__, name) for name in self}, **makers})

    def __reduce__(self) -> Any:
        return dict, (dict(self),)


def model_columns(corpus: Corpus) -> set[str]:
    """The names of the columns that hold a model's labels, or are computed from them."""
    names = corpus.model_labels
    return names | {BROAD_CLASS} if "phones" in names else names


@dataclass(frozen=True, eq=False)
class PriorTraining:
    """What a run's starting model has already learned from, which can no longer be held out."""

    learned: Mask
    speakers: tuple[str, ...] = ()
    speakers_known: bool = False
    complete: bool = True
    """False if the model does not list all that it was trained on."""


@dataclass(frozen=True, eq=False)
class RowOrigins:
    """What a table's columns say of the speech that its rows were measured in."""

    recording: Column | None = None
    sound: Column | None = None
    """Copies of a recording have the same one. Only Phonotope's own tables say it."""
    starts: Floats | None = None
    """In seconds."""
    ends: Floats | None = None
    speakers_guessed_from: str = ""
    model_labelled: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """Opened data: a table, rows of speech, or recordings that have no features yet.

    Every array and column here has one value for each row of `X`. A row's key is (recording,
    start, end) for speech, and (file, line) for a table.
    """

    X: Floats
    """(rows, features), unscaled, with NaN for a missing value. Often a read-only memory map.

    It is float32, except for a table whose values would lose digits in it.
    """
    feature_names: tuple[str, ...]
    fingerprint: str
    """Of the content that gave the rows, in their order; not of paths, nor of the labels."""
    per: Per = "row"
    label: Column | None = None
    label_name: str | None = None
    """It is set without `label` where the rows are recordings and the label is a tier."""
    speaker: Column | None = None
    columns: Mapping[str, Column] = field(default_factory=dict)
    """Every tier, the speaker and the speaker's attributes; or a table's columns of text."""
    test: Mask | None = None
    excluded: Mask | None = None
    """Rows that are neither trained on nor scored, as TIMIT's SA sentences are not."""
    scaling: Scaling = "standard"
    """The default for this kind of data."""
    notes: tuple[str, ...] = ()
    """What the reader did that the user should know."""
    row_settings: RowSettings = field(default_factory=RowSettings)
    """How the rows were pooled and normalised."""
    inventory: Mapping[str, str] | None = None
    """The files that a run opened; see `corpus.inventory`."""
    prior: PriorTraining | None = None
    """Set if a run on these rows continues from another model."""
    unnormalised: Floats | None = None
    """`X` before it was normalised by speaker. Of speech, only pitch and formants are kept so."""
    details: Mapping[str, Floats] = field(default_factory=dict)
    """Measurements that are exported, but are no features: bandwidths, the formant ceiling."""

    # Tables only.
    origins: RowOrigins = field(default_factory=RowOrigins)
    file: Column | None = None
    """The file, with the sheet of a workbook, that holds each row."""
    line: Ints | None = None
    """Each row's line in that file, counted from 1."""
    audio: TableAudio | None = None
    """The sound of each row, if a column names recordings."""
    names: Column | None = None
    """A name for each row, such as the word that it stands for."""
    image_shape: tuple[int, int] | None = None
    """(height, width), where each row is an image."""
    gaussians: Mapping[str, Array] | None = None
    """The true means, covariances, weights and labels of generated data."""

    # Speech only. A recording's rows are together and in time order.
    corpus: Corpus | None = None
    recording: Column | None = None
    """Its codes are indices into `corpus.recordings`."""
    time: Floats | None = None
    """The centre of each row, in seconds from the start of its recording."""
    duration: Floats | None = None
    """The length of each segment or recording in seconds; None for frames, which last one hop."""
    features: Features | None = None

    @classmethod
    def without_features(cls, count: int, fingerprint: str = "", **fields: Any) -> "Dataset":
        """Rows with only their labels, speakers and so on, which is all that a split needs."""
        X = np.empty((count, 0), np.float32)
        return cls(X=X, feature_names=(), fingerprint=fingerprint, **fields)

    def __len__(self) -> int:
        return len(self.X)

    @property
    def has_features(self) -> bool:
        """False for recordings as they are opened, and as a pipeline learns from them."""
        return bool(self.feature_names)

    @property
    def within_recordings(self) -> bool:
        """Whether the rows are parts of recordings."""
        return self.per in ("frame", "segment")

    def intervals(self, rows: Ints | slice = slice(None)) -> tuple[Floats, Floats]:
        """The start and the end of these rows of speech, in seconds."""
        assert self.time is not None
        half = self.hop / 2 if self.duration is None else self.duration[rows] / 2
        return np.maximum(self.time[rows] - half, 0), self.time[rows] + half

    @cached_property
    def hop(self) -> float:
        """Seconds between the front end's frames; 0 for a table."""
        if self.features:
            return self.features.build().hop
        return 0.0

    @cached_property
    def first_rows(self) -> Ints:
        """(recordings + 1,): recording i has the rows from `first_rows[i]` up to the next."""
        assert self.recording is not None
        return np.searchsorted(self.recording.codes, np.arange(len(self.recording.names) + 1))

    @cached_property
    def blank(self) -> Mask | None:
        """The rows that have no feature value, and so no answer; None if there are none."""
        if not self.has_features or (self.per == "frame" and not self.has_gaps):
            return None
        blank = np.zeros(len(self), dtype=bool)
        for part, block in self.blocks():
            blank[part] = blank_rows(block)
        return blank if blank.any() else None

    @cached_property
    def has_gaps(self) -> bool:
        """Whether any value is missing. Frames are judged by a sample, since they are many."""
        if self.per == "frame":
            # A few runs, since scattered rows would bring all of a mapped matrix into memory.
            starts = _RUN_LENGTH * sample_evenly(-(-len(self) // _RUN_LENGTH), _RUNS_CHECKED)
            return any(np.isnan(self.X[at : at + _RUN_LENGTH]).any() for at in starts.tolist())
        return any(np.isnan(block.min()) for _, block in self.blocks())

    def __getstate__(self) -> dict[str, Any]:
        """A mapped matrix passes between processes as its path."""
        return vars(self) | {"X": by_reference(self.X)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state | {"X": dereferenced(state["X"])})

    def blocks(self, rows: Ints | None = None) -> Iterator[tuple[slice, Floats]]:
        """The chosen rows (default: all) in blocks, each with its slice of the chosen rows."""
        count = len(self) if rows is None else len(rows)
        size = max(1, _BLOCK_VALUES // max(1, self.X.shape[1]))
        for start in range(0, count, size):
            part = slice(start, min(count, start + size))
            yield part, np.asarray(self.X[part] if rows is None else self.X.take(rows[part], 0))
            release(self.X)

    def row_blocks(self, rows: Ints, report: Report = unreported) -> Iterator[Rows]:
        """The chosen rows as a model analyses them, without their times."""
        if not len(rows):
            yield Rows(np.empty((0, self.X.shape[1]), np.float32))
        for part, block in self.blocks(rows):
            report(part.start / len(rows), "Scoring")
            yield Rows(block)

    @property
    def recording_names(self) -> Column | None:
        """Each row's recording, whether the rows are speech or a table names them."""
        return self.recording or self.origins.recording

    @property
    def speakers_guessed_from(self) -> str:
        """Where the speakers' names were guessed from; empty if they are stated."""
        if self.corpus is not None and self.corpus.speakers_guessed:
            return self.corpus.speaker_source or "the names of files and folders"
        return self.origins.speakers_guessed_from

    @property
    def model_labelled(self) -> bool:
        """Whether a model made the labels, or the intervals that the rows are."""
        if self.corpus is None:
            return self.origins.model_labelled
        return self._has_model_labels(self.corpus)

    def is_model_labelled(self, rows: Ints) -> bool:
        """The same for some rows, which may all lie in recordings that a person has checked."""
        if self.corpus is None or self.recording is None:
            return self.model_labelled
        codes = np.unique(self.recording.codes[rows]).tolist()
        return self._has_model_labels(self.corpus.only(self.corpus.recordings[at] for at in codes))

    def _has_model_labels(self, corpus: Corpus) -> bool:
        return not model_columns(corpus).isdisjoint({self.label_name, self.row_settings.tier})

    @cached_property
    def sounds(self) -> Ints | None:
        """A code from 0 that the rows of a recording share with those of its copies."""
        if self.corpus is not None and self.recording is not None:
            return Column.of(sounds_of(self.corpus).signatures).codes[self.recording.codes]
        column = self.origins.sound or self.origins.recording
        return None if column is None else column.codes + 1

    @cached_property
    def content(self) -> Ints | None:
        """A code that identical rows of a table share, as do all rows of the same sound."""
        if self.corpus is not None:
            return self.sounds
        if self.has_features:
            return np.unique(self.row_keys(), return_inverse=True)[1]
        return None

    def as_read(self) -> "Dataset":
        """With the values as read or measured, since normalised ones depend on the other rows."""
        if self.unnormalised is None:
            return self
        return replace(self, X=self.unnormalised, unnormalised=None)

    def row_keys(self, rows: Ints | None = None) -> Array:
        """A 64-bit hash of each row's feature values in its file. Saved models hold these."""
        return np.concatenate([value_keys(block) for _, block in self.as_read().blocks(rows)])

    def rows_among(self, keys: Array) -> Mask:
        """Which rows have one of the keys that a saved model holds."""
        blocks = (block for _, block in self.as_read().blocks())
        both = [np.stack([value_keys(block), bit_keys(block)], axis=1) for block in blocks]
        return np.asarray(np.isin(np.concatenate(both), keys).any(axis=1))

    def described(self, rows: Ints) -> str:
        """How much data these rows are, such as "12 rows" or "3 recordings"."""
        if self.recording is None:
            return counted(len(rows), "row")
        return counted(len(self.recording.take(rows).present()), "recording")

    def speakers_of(self, rows: Ints) -> tuple[str, ...]:
        if self.corpus is not None and not self.has_features:
            # A whole recording may hold several speakers.
            return tuple(self.corpus_of(rows).speakers)
        if self.speaker is None:
            return ()
        return self.speaker.take(rows).present()

    def corpus_of(self, rows: Ints) -> Corpus:
        """The recordings of these rows, where each row is a recording."""
        assert self.corpus is not None and self.recording is not None
        recordings = self.corpus.recordings
        return self.corpus.only(recordings[code] for code in self.recording.codes[rows].tolist())

    def speakers_known(self, rows: Ints) -> bool:
        """Whether every voice in these rows has a name, and the names are not guesses."""
        if self.corpus is None or self.recording is None:
            named = self.speaker is not None and bool((self.speaker.codes[rows] >= 0).all())
            return named and not self.speakers_guessed_from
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
        if self.speaker is None and self.recording_names is None:
            return None
        speakers = self.speakers_of(scored)
        known = set(map(speaker_key, heard))
        again = tuple(name for name in speakers if speaker_key(name) in known)
        if self.speakers_guessed_from and speakers:
            source = self.speakers_guessed_from
            return VoiceEvidence("heard" if same_sound else "unknown", speakers, (), source)
        if again or same_sound:
            return VoiceEvidence("heard", speakers, again)
        certain = all_named and bool(speakers) and self.speakers_known(scored)
        return VoiceEvidence("new" if certain else "unknown", speakers)


def blank_rows(rows: Floats) -> Mask:
    """Which of the (n, features) rows have no value at all."""
    blank: Mask = np.isnan(rows[:, 0])
    blank[blank] = np.isnan(rows[blank]).all(axis=1)
    return blank
