"""Recordings with their labels, speakers and TRAIN/TEST parts."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phonotope.audio.files import AudioFile, open_audio
from phonotope.audio.samples import ARRAY_PATH, SampleArray, checked_samples
from phonotope.base.arrays import Array, Floats, Ints
from phonotope.base.file_stamp import file_stamp
from phonotope.base.readers import reading
from phonotope.errors import InputError
from phonotope.phonetics.inventory import Alphabet, PhoneInventory
from phonotope.phonetics.token_correction import TokenCorrection

Span = tuple[float, float, str]
"""(start, end, label), in seconds."""

EXPORTED_FORMATS = (".eaf", ".textgrid")
"""The suffixes, in lower case. Of two such files that hold one tier, the later is used."""

Origin = Literal["file", "edit", "model"]
Dependence = Literal["association", "symbolic subdivision", "time subdivision", "inclusion"]
"""The four ways in which ELAN ties the annotations of a tier to those of its parent."""


class Change(NamedTuple):
    """One interval as the label file has it, and as the user wants it.

    `Change((1.0, 1.2, "a"), (1.0, 1.2, "e"))` corrects a label. A moved boundary changes the two
    intervals that meet there. `old` is None for a new interval, and `new` for a deleted one.
    """

    old: Span | None
    new: Span | None

    def reversed(self) -> "Change":
        return Change(self.new, self.old)


@dataclass(frozen=True, eq=False)
class Tier:
    """Labelled spans in seconds, sorted by start. They may leave gaps or overlap."""

    starts: Floats
    ends: Floats
    labels: tuple[str, ...]
    origin: Origin = "file"
    """Who labelled it. A model's tier is taken for the truth only when it is asked for by name."""
    speaker: str = ""
    """Whose speech it labels, where the file says so."""
    points: bool = False
    """Whether it is a tier of points in time, each of which is a span of no length."""
    derived: bool = False
    """Whether it is a view of other tiers, so that it stands in no file; see `views`."""
    blanks: tuple[tuple[float, float], ...] = ()
    """The start and end of each span without a label. In a tier of intervals, one of no length is
    a boundary between two unlabelled intervals, which is all that a TextGrid says of those."""
    keeps_blanks: bool = False
    """Whether a span without a label differs from a gap, as it does in ELAN but not in Praat."""
    parent: str = ""
    """The name of the tier on which it depends, in an ELAN file."""
    dependence: Dependence | None = None
    sources: Mapping[str, str] = field(default_factory=dict)
    """Of a view: the names of the tiers that it shows, by speaker, or one name under ""."""
    speakers: tuple[str, ...] = ()
    """Of a view that joins several speakers' tiers: whose each span is."""
    changes: tuple[Change, ...] = ()
    """The user's edits that its label file does not have yet."""
    conflicts: tuple[Change, ...] = ()
    """The user's edits to intervals that have also changed in the label file."""
    corrected: bool = False
    """Whether a model made it and the user has edited it, so that it cannot be made again."""
    placed_boundaries: tuple[float, ...] = ()
    """In a model's tier, the sorted times of the boundaries that the user has moved or added."""
    corrections: Mapping[int, TokenCorrection] = field(default_factory=dict)
    """The user's corrections to the measurements of single spans, by the span's index."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def is_symbolic(self) -> bool:
        """Whether its annotations take their times from those of its parent."""
        return self.dependence in ("association", "symbolic subdivision")

    @classmethod
    def of_spans(
        cls, spans: Iterable[Span], *, origin: Origin = "file", derived: bool = False
    ) -> "Tier":
        """Spans that start together keep their order."""
        ordered = sorted(spans, key=itemgetter(0))
        if ordered:
            starts, ends, labels = zip(*ordered, strict=True)
        else:
            starts, ends, labels = ((), (), ())
        times = np.array(starts, dtype=float), np.array(ends, dtype=float)
        return cls(*times, labels, origin, derived=derived)

    def spans(self) -> list[Span]:
        return list(zip(self.starts.tolist(), self.ends.tolist(), self.labels, strict=True))

    def spans_with_blanks(self) -> list[Span]:
        """Sorted by start, end and label."""
        return sorted([*self.spans(), *((start, end, "") for start, end in self.blanks)])

    def with_spans(self, spans: Iterable[Span]) -> "Tier":
        """The same kind of tier with other spans. Those without a label become its `blanks`."""
        new = Tier.of_spans(spans)
        tier = replace(self, starts=new.starts, ends=new.ends, labels=new.labels)
        return replace(tier, blanks=(), speakers=(), corrections={}).with_blanks_apart()

    def with_blanks_apart(self) -> "Tier":
        """With the spans that have no label moved into `blanks`."""
        if all(self.labels):
            return self
        labelled = np.array([*map(bool, self.labels)])
        blanks = zip(self.starts[~labelled].tolist(), self.ends[~labelled].tolist(), strict=True)
        tier = self.take(np.flatnonzero(labelled))
        return replace(tier, blanks=tuple(sorted([*self.blanks, *blanks])))

    def take(self, indices: Ints) -> "Tier":
        """Only the spans with these indices."""
        kept = indices.tolist()
        corrected = enumerate(kept) if self.corrections else ()
        return replace(
            self,
            starts=self.starts[indices],
            ends=self.ends[indices],
            labels=tuple(map(self.labels.__getitem__, kept)),
            speakers=tuple(map(self.speakers.__getitem__, kept)) if self.speakers else (),
            corrections={
                new: self.corrections[old] for new, old in corrected if old in self.corrections
            },
        )

    def at(self, times: Floats) -> Ints:
        """The span that holds each time, or -1. Of overlapping spans, the last to start."""
        spans = np.full(len(times), -1, dtype=np.int32)
        firsts = np.searchsorted(times, self.starts)
        lasts = np.searchsorted(times, self.ends)
        for span, (first, last) in enumerate(zip(firsts.tolist(), lasts.tolist(), strict=True)):
            spans[first:last] = span
        return spans

    @classmethod
    def of_frames(cls, codes: Ints, names: Sequence[str], times: Floats, hop: float) -> "Tier":
        """Runs of equal codes as spans; code -1 leaves a gap. `times` are frame centres."""
        firsts = np.flatnonzero(np.diff(codes, prepend=-2))
        edges = np.maximum(np.append(times[firsts] - hop / 2, times[-1:] + hop / 2), 0)
        named = codes[firsts] >= 0
        labels = tuple(names[code] for code in codes[firsts][named].tolist())
        return cls(edges[:-1][named], edges[1:][named], labels)


@dataclass(frozen=True, eq=False)
class FileTier:
    """A tier as a label file has it, so that an export can find it there."""

    path: Path
    name: str
    tier: Tier
    key: str
    """Its name in `Recording.tiers`, where usual names such as "phones" replace the file's."""
    superseded: bool = False
    """Whether another file holds a later version of the tier, which is used instead."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Recording:
    path: Path
    name: str
    """Unique in its corpus: the path from the root, with forward slashes and no suffix."""
    fingerprint: str
    """Of the file's content, so it survives a move and notices a change."""
    sound: str = ""
    """A signature of the decoded samples, which copies share whatever their name or format."""
    rate: int
    channels: int
    seconds: float
    speaker: str = ""
    speaker_tier: Tier | None = None
    """Who speaks when, in a recording of several speakers. `speaker` is then empty."""
    channel: int | None = None
    """The one channel to read, counted from 0; None for all of them, mixed."""
    channel_speakers: frozenset[str] = frozenset()
    """Who speaks on that channel, as the label files name them, if they name others too."""
    test: bool = False
    excluded: bool = False
    """Left out of supervised training and scores, as TIMIT's SA sentences are."""
    tiers: Mapping[str, Tier] = field(default_factory=dict)
    file_tiers: tuple[FileTier, ...] = ()
    tiers_as_read: Mapping[str, Tier] | None = None
    """`tiers` without the dataset's annotations, if any have been laid over them."""
    transcript: str = ""
    """What is said in it, from a `.lab` or `.txt` file beside it that has no times."""
    tiers_by_speaker: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The name of each speaker's tier of each kind, such as {"Ann": {"phones": "Ann - phones"}}."""
    tags: Mapping[str, str] = field(default_factory=dict)
    """Labels of the whole recording, such as those from its folder and file name."""
    stamp: tuple[int, ...] = ()
    """The file's size and times when it had that fingerprint."""
    samples: Array | None = None
    """(samples, channels), if the sound is an array in memory and no file."""

    @classmethod
    def of_file(cls, path: Path) -> "Recording":
        """From the file's header alone, so it has neither labels nor a fingerprint."""
        with open_audio(path) as audio:
            rate = audio.rate
            channels = audio.channels
            seconds = audio.seconds
        return cls(
            path=path, name=path.stem, fingerprint="", rate=rate, channels=channels, seconds=seconds
        )

    @classmethod
    def of_samples(cls, samples: ArrayLike, rate: float) -> "Recording":
        """From mono or multi-channel samples at `rate` Hz; see `checked_samples`."""
        array = checked_samples(samples, rate)
        digest = hashlib.sha256(f"{rate} {array.dtype} {array.shape}".encode())
        for start in range(0, len(array), int(rate)):
            digest.update(np.ascontiguousarray(array[start : start + int(rate)]).data)
        return cls(
            path=ARRAY_PATH,
            name="array",
            fingerprint=digest.hexdigest(),
            rate=int(rate),
            channels=array.shape[1],
            seconds=len(array) / rate,
            samples=array,
        )

    def open(self) -> AudioFile:
        """Its sound: the one channel, or the mix of all."""
        if self.samples is not None:
            return SampleArray(self.samples, self.rate, self.channel)
        return open_audio(self.path, self.channel)

    @property
    def speakers(self) -> tuple[str, ...]:
        """The names of all who speak in it, as far as they are known."""
        if self.speaker_tier:
            names = self.speaker_tier.labels
        else:
            names = (self.speaker,)
        return tuple(sorted(set(names) - {""}))

    @property
    def is_conversation(self) -> bool:
        """Whether its label files have tiers for several speakers, even if one channel is read."""
        return len(self.tiers_by_speaker) > 1 or bool(self.channel_speakers)

    def is_on_other_channel(self, speaker: str) -> bool:
        heard = self.channel_speakers.union(self.tiers_by_speaker)
        return bool(self.channel_speakers) and speaker not in heard

    def require_unchanged(self) -> None:
        """Features are cached under the fingerprint, so they must come from that content."""
        if self.samples is not None:
            return
        with reading(self.path):
            if file_stamp(self.path) != self.stamp and file_digest(self.path) != self.fingerprint:
                raise InputError(f"{self.path.name} has changed since it was opened.")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Problem:
    """A file that could not be read, while the rest were."""

    path: Path
    cause: str


@dataclass(frozen=True, eq=False, kw_only=True)
class Corpus:
    root: Path
    recordings: tuple[Recording, ...]
    label: str | None = None
    """The tier or tag that labels frames unless another is asked for."""
    problems: tuple[Problem, ...] = ()
    notes: tuple[str, ...] = ()
    """What the reader did that the user should know."""
    warnings: tuple[str, ...] = ()
    """Those of the notes that say that some of the user's work is not used."""
    omission: str = ""
    """Which recordings of a run are left out because they have changed; it is also a note."""
    speaker_source: str = ""
    """Where the speakers' names come from, such as "utt2spk" or "the first level of folders"."""
    speakers_guessed: bool = False
    """Neither a list, a known naming scheme nor the user says so; it is no evidence of voices."""
    speaker_attributes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For each speaker, values by attribute, such as {"sex": "female", "dialect": "DR1"}."""
    phone_alphabet: Alphabet | None = None
    """The alphabet of the phones, if the user has named it."""
    phone_meanings: Mapping[str, str] = field(default_factory=dict)
    """The IPA or the broad class that the user has given to labels."""

    @property
    def seconds(self) -> float:
        return sum(recording.seconds for recording in self.recordings)

    @property
    def fingerprint(self) -> str:
        """Of the content of its files, in their order. Saved models hold it."""
        digest = hashlib.sha256()
        for recording in self.recordings:
            digest.update(recording.fingerprint.encode())
            if recording.channel is not None:
                digest.update(f"#{recording.channel}".encode())
        return digest.hexdigest()

    @property
    def speakers(self) -> list[str]:
        return sorted({name for recording in self.recordings for name in recording.speakers})

    @property
    def label_choices(self) -> list[str]:
        """The names of all tiers and tags, and "speaker" where speakers are known."""
        names = (
            name for recording in self.recordings for name in (*recording.tiers, *recording.tags)
        )
        return list(dict.fromkeys([*names, *(["speaker"] if self.speakers else [])]))

    @property
    def model_labels(self) -> set[str]:
        """The tiers that a model made, which are the truth only when asked for by name."""
        tiers = (item for recording in self.recordings for item in recording.tiers.items())
        return {name for name, tier in tiers if tier.origin == "model"}

    def phone_inventory(self, tier: str = "phones") -> PhoneInventory:
        """What the labels of a tier are, over all recordings, with what the user said of them."""
        labels: set[str] = set()
        for recording in self.recordings:
            if tier in recording.tiers:
                labels.update(recording.tiers[tier].labels)
            labels.add(recording.tags.get(tier, ""))
        named_phones = tier.partition("-")[0] == "phones"
        if not named_phones and any("phones" in recording.tiers for recording in self.recordings):
            return PhoneInventory(sorted(labels - {""}))  # The user spoke of the other tier.
        return PhoneInventory(
            sorted(labels - {""}),
            known_phones=named_phones,
            alphabet=self.phone_alphabet,
            meanings=self.phone_meanings,
        )

    def recording(self, name: str) -> Recording:
        for recording in self.recordings:
            if recording.name == name:
                return recording
        raise InputError(f"The dataset has no recording {name!r}.")

    def only(self, recordings: Iterable[Recording]) -> "Corpus":
        return replace(self, recordings=tuple(recordings))
