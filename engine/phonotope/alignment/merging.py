"""Merges a new alignment with the user's corrections, so that none of them can be lost.

The aligner was constrained to keep them. Wherever it could not, the utterance stays as the user
left it, and a note gives the place and the cause.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from math import inf

from phonotope.alignment.constraints import Conflict, Constraints
from phonotope.alignment.corrections import (
    CorrectedTier,
    Corrections,
    counterpart,
    edges_of,
    middle_of,
)
from phonotope.alignment.result import AlignedUtterance, Alignment, MergedTier
from phonotope.alignment.speakers import Speaker
from phonotope.alignment.steadying import steadied
from phonotope.alignment.transcripts import PHONES, WORDS
from phonotope.data.corpus.annotations import TYPED
from phonotope.data.corpus.recordings import Span
from phonotope.data.corpus.spans import SAME_SECONDS, SpanIndex
from phonotope.phonetics.phones import is_silence
from phonotope.results import first_names

_PLACES_SHOWN = 3
_NO_ROOM = "your boundaries are too close, out of order, or outside the utterance"

_NOT_THEIRS = (
    "you have corrected speech that the transcript no longer gives to this speaker. It is still "
    "measured as theirs until you blank its words and phones"
)

Stretch = tuple[float, float]


def with_corrections(alignment: Alignment, constraints: Mapping[Speaker, Constraints]) -> Alignment:
    """The alignment with the corrections of each speaker who had tiers before."""
    utterances, by_speaker = [], defaultdict(list)
    for utterance in alignment.utterances:
        speaker = utterance.recording, utterance.owner
        if speaker in constraints:
            utterance = steadied(utterance, constraints[speaker].corrections)
        utterances.append(utterance)
        by_speaker[speaker].append(utterance)
    # Speakers who have no utterances any more lose their tiers, but for any corrections.
    merged = {
        (*speaker, kind): MergedTier([], [], ())
        for speaker in constraints
        if speaker not in by_speaker
        for kind in (WORDS, PHONES)
    }
    left_out, conflicts, unchanged = set[int](), list[str](), list[str]()
    for (recording, owner), own in constraints.items():
        if not own.corrections.has_corrections:
            continue
        merge = _Merge(by_speaker[recording, owner], own)
        merged[recording, owner, WORDS] = merge.words()
        merged[recording, owner, PHONES] = merge.phones()
        left_out.update(map(id, merge.left_out))
        where = f"{recording}, {owner}," if owner else recording
        conflicts += [f"In {where} at {one.start:.2f} s, {one.cause}." for one in merge.causes()]
        unchanged += [
            f"{word[2]!r} in {where} at {word[0]:.2f} s" for word in own.words_with_old_phones
        ]
    notes = list(alignment.notes)
    if conflicts:
        notes.append(_conflict_note(conflicts))
    if unchanged:
        notes.append(
            "These words, which you changed, keep the phones that you had corrected and not those "
            f"of the dictionary: {first_names(unchanged, _PLACES_SHOWN)}."
        )
    return replace(
        alignment,
        utterances=tuple(one for one in utterances if id(one) not in left_out),
        notes=tuple(notes),
        merged=merged,
        unchanged_count=len(left_out),
    )


def _conflict_note(places: Sequence[str]) -> str:
    sentences = ["Some utterances keep their earlier alignment, so as not to undo a correction."]
    sentences += places[:_PLACES_SHOWN]
    if len(places) > _PLACES_SHOWN:
        sentences.append(f"There are {len(places):,} such places in all.")
    return " ".join([*sentences, "Mend the tiers or the transcript, and align again."])


class _Merge:
    """Merges one speaker's new utterances in one recording with their earlier tiers."""

    def __init__(self, utterances: Sequence[AlignedUtterance], constraints: Constraints) -> None:
        self._utterances, self._constraints = utterances, constraints
        self._corrections = corrections = constraints.corrections
        aligned = sorted((one for one in utterances if not one.problem), key=lambda one: one.start)
        words = [word for one in aligned for word in one.words]
        phones = [(phone.start, phone.end, phone.label) for one in aligned for phone in one.phones]
        self._words = _with_placed_edges(words, corrections.words)
        self._phones = phones
        self._typed_phones = corrections.phones.typed.union(constraints.beside_removed)
        self._lost = [
            *_lost_boundaries(corrections.words, self._words),
            *_lost_boundaries(corrections.phones, self._phones),
            *_lost_labels(corrections.words.typed, corrections.phones, self._words),
            *_lost_labels(self._typed_phones, corrections.words, self._phones),
            *_refilled_blanks(corrections.words, self._words),
        ]
        self._conflicts = sorted([*constraints.conflicts, *self._lost])
        self._kept = _kept_stretches(aligned, self._conflicts, corrections)
        self._kept_index = SpanIndex([(*stretch, "") for stretch in self._kept])

    @property
    def left_out(self) -> list[AlignedUtterance]:
        """The utterances whose new alignment is not used."""
        conflicts = SpanIndex([(one.start, one.end, "") for one in self._conflicts])

        def is_left_out(utterance: AlignedUtterance) -> bool:
            times = utterance.start, utterance.end
            if utterance.problem and utterance.end > utterance.start:
                # Otherwise its problem is its own, and is still to be reported.
                return bool(conflicts.overlapping(*times, tolerance=-SAME_SECONDS))
            return self._kept_index.covers(sum(times) / 2)

        return [*filter(is_left_out, self._utterances)]

    def causes(self) -> Iterator[Conflict]:
        """For each kept stretch its conflicts with the transcript, or else the first thing lost."""
        with_transcript, lost = sorted(self._constraints.conflicts), sorted(self._lost)
        utterances = SpanIndex(
            sorted((one.start, one.end, one.problem) for one in self._utterances)
        )
        for stretch in self._kept:
            if own := _starting_in(with_transcript, stretch):
                yield from own
            else:
                for first in _starting_in(lost, stretch)[:1]:
                    utterance = utterances.best_match(first.start, first.end)
                    if not self._corrections.words.spans and not self._constraints.by_phone:
                        yield replace(first, cause="the tier of words is missing or empty")
                    elif utterance is None:
                        yield replace(first, cause=_NOT_THEIRS)
                    elif utterance[2]:
                        yield replace(first, cause=f"the transcript {utterance[2]}")
                    else:
                        yield first

    def words(self) -> MergedTier:
        # A typed word that agrees with the transcript is no longer a correction.
        return self._merged(self._corrections.words, self._words, still_typed=())

    def phones(self) -> MergedTier:
        return self._merged(self._corrections.phones, self._phones, self._typed_phones)

    def _merged(
        self, old: CorrectedTier, new: Sequence[Span], still_typed: Collection[Span]
    ) -> MergedTier:
        def is_kept(span: Span) -> bool:
            return bool(self._kept_index.overlapping(*span[:2]))

        new = [span for span in new if not is_kept(span)]
        index = SpanIndex(new)
        carried = [
            span
            for span in old.spans
            if is_kept(span) or (span in old.typed and not index.overlapping(*span[:2]))
        ]
        typed = old.typed.intersection(carried)
        typed |= {own for span in still_typed if (own := counterpart(span, index))}
        spans = sorted([*new, *carried])
        as_made = [(*span[:2], TYPED) if span in typed else span for span in spans]
        as_made += filter(is_kept, old.removed)
        return MergedTier(sorted([*spans, *old.pauses]), sorted(as_made), tuple(sorted(old.placed)))


def _starting_in(conflicts: Sequence[Conflict], stretch: Stretch) -> Sequence[Conflict]:
    first, stop = (bisect_left(conflicts, time, key=lambda one: one.start) for time in stretch)
    return conflicts[first:stop]


def _with_placed_edges(words: Sequence[Span], old: CorrectedTier) -> list[Span]:
    """A word ends with its phones, unless the user has put the two tiers' boundaries apart."""
    index, moved = SpanIndex(words), {}
    for span in old.spans:
        if not old.placed.isdisjoint(span[:2]) and (word := counterpart(span, index)):
            start = span[0] if span[0] in old.placed else word[0]
            end = span[1] if span[1] in old.placed else word[1]
            moved[word] = (start, end, word[2])
    return [moved.get(word, word) for word in words]


def _lost_labels(
    typed: Collection[Span], other_tier: CorrectedTier, new: Sequence[Span]
) -> Iterator[Conflict]:
    """The typed labels that a new tier lacks, other than those that lie in a pause of both."""
    index = SpanIndex(new)
    for span in typed:
        start, end, label = span
        is_in_speech = index.overlapping(start, end) or other_tier.index.covers(middle_of(span))
        if is_in_speech and not counterpart(span, index):
            yield Conflict(start, end, f"{label!r} is not part of the transcript's words")


def _lost_boundaries(old: CorrectedTier, new: Sequence[Span]) -> Iterator[Conflict]:
    """Where a new tier lacks a placed boundary, or has intervals that overlap."""
    index, edges = SpanIndex(new), edges_of(new)
    for span in [*old.spans, *old.pauses]:
        start, end, label = span
        is_covered = bool(index.overlapping(start, end))
        if (span in old.typed or is_silence(label)) and not is_covered:
            continue  # It is put into the new tier as it is.
        if is_silence(label) or old.placed.intersection((start, end)) - edges:
            yield Conflict(start, end, _NO_ROOM)
    reached = 0.0
    for start, end, _ in new:
        if start < reached or end <= start:
            yield Conflict(min(start, end), max(start, reached), _NO_ROOM)
        reached = end


def _refilled_blanks(old: CorrectedTier, new: Sequence[Span]) -> Iterator[Conflict]:
    """The labels that the user has blanked, and that a new tier has in the same place again."""
    index = SpanIndex(new)
    for span in old.removed:
        if not old.index.overlapping(*span[:2]) and counterpart(span, index):
            yield Conflict(*span[:2], f"the transcript still has {span[2]!r}")


def _kept_stretches(
    aligned: Sequence[AlignedUtterance], conflicts: Sequence[Conflict], old: Corrections
) -> list[Stretch]:
    """Where the earlier tiers stay: around each conflict, up to the next aligned utterances.

    No stretch ends within an earlier word or phone, so the old and the new spans cannot overlap.
    """
    touched = SpanIndex([(one.start, one.end, "") for one in conflicts])

    def cuts_a_span(time: float) -> bool:
        return any(tier.index.overlapping(time, time) for tier in (old.words, old.phones))

    used = [one for one in aligned if not touched.overlapping(one.start, one.end)]
    while True:
        stretches, too_near = [], set()
        for before, after in pairwise([None, *used, None]):
            start = before.end if before else -inf
            end = after.start if after else inf
            if touched.overlapping(start, end):
                stretches.append((start, end))
                if cuts_a_span(start):
                    too_near.add(id(before))
                if cuts_a_span(end):
                    too_near.add(id(after))
        if not too_near:
            return stretches
        used = [one for one in used if id(one) not in too_near]
