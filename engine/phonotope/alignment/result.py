"""What an alignment gives. The window imports this, so it must stay light."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from phonotope.alignment.transcripts import PHONES, WORDS, tier_name
from phonotope.base.spreadsheet import Block, as_frame
from phonotope.data.corpus.recordings import Span, Tier
from phonotope.results import first_names

if TYPE_CHECKING:
    import polars

TIME_DECIMALS = 4
"""Of the aligner's own times, in seconds."""

_SHOWN_CHARACTERS = 40


@dataclass(frozen=True)
class AlignedPhone:
    start: float
    """Seconds from the start of the recording."""
    end: float
    label: str
    word: int
    """The index of its word in the utterance."""
    score: float
    """From 0 to 1: how much more the sound is like this phone than like the others."""
    rival: str
    """The other phone that the sound is most like, or "" for a pause."""


@dataclass(frozen=True)
class AlignedUtterance:
    recording: str
    owner: str
    """The speaker, in a recording that has tiers for each speaker."""
    start: float
    end: float
    text: str
    score: float = 0.0
    """How well the text fits the sound: usually over 0.5, and about 0.15 for a wrong text."""
    words: tuple[Span, ...] = ()
    phones: tuple[AlignedPhone, ...] = ()
    problem: str = ""
    """Why it was not aligned, as the end of a sentence about its transcript."""
    is_whole_recording: bool = False

    @property
    def place(self) -> str:
        """Where it is, for a message."""
        if self.is_whole_recording:
            return self.recording
        return f"{self.recording} at {self.start:.1f} s ({excerpt(self.text)!r})"


@dataclass(frozen=True)
class MergedTier:
    """A new tier that holds corrections of the user's."""

    spans: Sequence[Span]
    as_made: Sequence[Span]
    """What to record as the aligner's, so that the corrections can be told from it next time."""
    placed_boundaries: tuple[float, ...]


@dataclass(frozen=True)
class Alignment:
    """The words and phones of a corpus, with what the user should look at."""

    utterances: tuple[AlignedUtterance, ...]
    guesses: Mapping[str, tuple[str, ...]]
    """The phones that were guessed for each word that no dictionary has."""
    notes: tuple[str, ...]
    front_end: str
    merged: Mapping[tuple[str, str, str], MergedTier] = field(default_factory=dict)
    """The tiers that are not simply the utterances' spans, by recording, owner and kind."""
    unchanged_count: int = 0
    """How many more utterances keep their earlier alignment, because of a correction."""

    @property
    def misfits(self) -> list[AlignedUtterance]:
        """The utterances that were left unaligned."""
        return [utterance for utterance in self.utterances if utterance.problem]

    @cached_property
    def tiers(self) -> dict[str, dict[str, Tier]]:
        """The model-labelled tiers by the name of the recording, and then by their own name."""
        spans: dict[tuple[str, str, str], list[Span]] = {}
        for utterance in self.utterances:
            key = utterance.recording, utterance.owner
            spans.setdefault((*key, WORDS), []).extend(utterance.words)
            phones = spans.setdefault((*key, PHONES), [])
            phones += [(phone.start, phone.end, phone.label) for phone in utterance.phones]
        whole = {key: MergedTier(own, own, ()) for key, own in spans.items()} | dict(self.merged)
        tiers: dict[str, dict[str, Tier]] = {recording: {} for recording, _, _ in spans}
        for (recording, owner, kind), tier in whole.items():
            if recording in tiers:
                tiers[recording][tier_name(owner, kind)] = replace(
                    Tier.of_spans(tier.spans, origin="model"),
                    speaker=owner,
                    placed_boundaries=tier.placed_boundaries,
                )
        return tiers

    def as_made(self, recording: str, name: str) -> list[Span]:
        """The spans to record as the aligner's for one of `tiers`."""
        tier = self.tiers[recording][name]
        kind = WORDS if name == tier_name(tier.speaker, WORDS) else PHONES
        merged = self.merged.get((recording, tier.speaker, kind))
        return tier.spans() if merged is None else list(merged.as_made)

    def without(self, recordings: Collection[str]) -> "Alignment":
        """These recordings keep the tiers that they have."""
        utterances = tuple(one for one in self.utterances if one.recording not in recordings)
        unchanged_count = self.utterance_count - len(utterances)
        return replace(self, utterances=utterances, unchanged_count=unchanged_count)

    @property
    def utterance_count(self) -> int:
        return len(self.utterances) + self.unchanged_count

    @property
    def summary(self) -> str:
        """A few sentences on the result."""
        misfits = self.misfits
        aligned, total = len(self.utterances) - len(misfits), self.utterance_count
        text = f"Aligned {aligned:,} of {total:,} utterance{'s' * (total != 1)}."
        if not self.utterances:
            text = "No recording got a new alignment."
        if misfits:
            names = list(dict.fromkeys(utterance.recording for utterance in misfits))
            text += f" The transcript does not fit the sound in {first_names(names)}."
        if self.guesses:
            text += f" Pronunciations were guessed for {first_names(list(self.guesses))}."
        return text

    def scores(self) -> "polars.DataFrame":
        """A row for each utterance, word and phone. The utterances come first, worst first.

        A word's score is that of its worst phone.
        """
        return as_frame(self.score_columns())

    def score_columns(self) -> Block:
        """`scores` as arrays."""
        rows = []
        for utterance in self.utterances:
            place = utterance.recording, utterance.owner
            span = utterance.start, utterance.end, utterance.text
            rows.append((*place, "utterance", *span, utterance.score, utterance.problem))
            phones = iter(utterance.phones)
            for word in utterance.words:
                worst = 1.0
                for phone in phones:
                    span = phone.start, phone.end, phone.label
                    rows.append((*place, "phone", *span, phone.score, ""))
                    worst = min(worst, phone.score)
                    if phone.end >= word[1]:
                        break
                rows.append((*place, "word", *word, worst, ""))
        order = {"utterance": 0, "word": 1, "phone": 2}
        rows.sort(key=lambda row: (order[row[2]], not row[7], row[6]))
        names = ("recording", "speaker", "kind", "start", "end", "label", "score", "problem")
        cells = np.array(rows, dtype=object).reshape(len(rows), len(names))
        columns = dict(zip(names, cells.T, strict=True))
        return columns | {name: columns[name].astype(float) for name in ("start", "end", "score")}


def excerpt(text: str) -> str:
    """The start of a transcript, for a message."""
    return text[:_SHOWN_CHARACTERS] + "…" * (len(text) > _SHOWN_CHARACTERS)


def dictionary_text(entries: Mapping[str, Sequence[tuple[str, ...]]]) -> str:
    """Pronunciations in the Montreal Forced Aligner's format, in alphabetical order."""
    lines = (
        f"{word}\t{' '.join(phones)}\n" for word in sorted(entries) for phones in entries[word]
    )
    return "".join(lines)
