"""Turns the user's corrections of an earlier alignment into constraints on the next.

- A boundary that the user placed is fixed.
- A word in which the user typed or removed a phone keeps its phones. All other words take theirs
  from the dictionary, so that a corrected word or pronunciation takes effect.
- Where the transcript would undo a correction, there is a `Conflict`.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from rapidfuzz.distance import Levenshtein

from phonotope.alignment.corrections import (
    CorrectedTier,
    Corrections,
    centred_in,
    edges_of,
    middle_of,
    nfc_label,
)
from phonotope.alignment.dictionary import Pronunciation, spelling_key
from phonotope.alignment.result import excerpt
from phonotope.alignment.transcripts import Passage, Word
from phonotope.data.corpus.annotations import TYPED
from phonotope.data.corpus.recordings import Span
from phonotope.data.corpus.spans import SAME_SECONDS, SpanIndex, overlap

_PUNCTUATION = '.,;:!?"“”…'
_MAX_PHONES_PASSED = 5
"""How many phones a word's boundary may have been dragged past, and still keep them."""


@dataclass(frozen=True, order=True)
class Conflict:
    """A stretch, in seconds, in which a new alignment cannot keep the user's corrections."""

    start: float
    end: float
    cause: str


@dataclass(eq=False)
class Constraints:
    """Applies one speaker's corrections to the transcripts of their passages in one recording."""

    corrections: Corrections
    by_phone: bool
    """Whether the transcripts are of phones, in which each phone is a word."""
    conflicts: list[Conflict] = field(default_factory=list)
    words_with_old_phones: list[Span] = field(default_factory=list)
    """The words that the user has replaced, but which keep the phones typed for them."""
    beside_removed: list[Span] = field(default_factory=list)
    """The phone next to each removed one. It counts as typed from now on, so that later alignments
    still know that its word's phones are the user's."""

    def applied(self, words: Sequence[Word], passage: Passage) -> list[Word]:
        """The words of a passage with the corrections. This adds to the lists above."""
        tier, words = self._transcribed_tier, list(words)
        earlier = centred_in(tier.index, passage.start, passage.end)
        blocks = Levenshtein.opcodes(
            [self._key(span[2]) for span in earlier], [self._key(word.text) for word in words]
        )
        matches = {
            block.src_start + offset: block.dest_start + offset
            for block in blocks
            if block.tag == "equal"
            for offset in range(block.src_end - block.src_start)
        }
        pronunciations = {old: words[new].pronunciations for old, new in matches.items()}
        groups, word_edges = self._phones_and_edges(earlier, pronunciations, passage)

        anchors = [(-1, -1), *matches.items(), (len(earlier), len(words))]
        for (old_before, new_before), (old_after, new_after) in pairwise(anchors):
            changed = range(old_before + 1, old_after)
            if changed or new_after > new_before + 1:
                self._check_difference(
                    earlier, groups, changed, words[new_before + 1 : new_after], passage
                )
        for before, (old, new), after in zip(anchors, anchors[1:], anchors[2:], strict=False):
            word = self._constrained(words[new], earlier[old], groups[old], word_edges[old])
            # A new word needs room, so only a placed boundary stays fixed beside it.
            beside_new = {0: before[1] < new - 1, len(word.pronunciations[0]): after[1] > new + 1}
            fixed = [
                (number, time)
                for number, time in word.fixed_boundaries
                if not beside_new.get(number) or self.corrections.is_placed(time)
            ]
            words[new] = replace(word, fixed_boundaries=tuple(fixed), was_aligned=True)
        return words

    @property
    def _transcribed_tier(self) -> CorrectedTier:
        """The tier whose labels are the words of the transcript."""
        return self.corrections.phones if self.by_phone else self.corrections.words

    def _key(self, text: str) -> str:
        return nfc_label(text) if self.by_phone else spelling_key(text).strip(_PUNCTUATION)

    def _phones_and_edges(
        self,
        earlier: Sequence[Span],
        pronunciations: Mapping[int, Sequence[Pronunciation]],
        passage: Passage,
    ) -> tuple[list[list[Span]], list[list[float | None]]]:
        """For each earlier word its phones, and its start and end if placed in the words tier."""
        words, phones = self.corrections.words, self.corrections.phones
        removed = centred_in(phones.removed_index, passage.start, passage.end)

        def placed_edges(word: Span) -> list[float | None]:
            return [time if time in words.placed else None for time in word[:2]]

        if not self.by_phone:
            present = centred_in(phones.index, passage.start, passage.end)
            groups = _phones_by_word(earlier, pronunciations, present, removed)
            return groups, [placed_edges(word) for word in earlier]
        # Here a "word" of the words tier is all the phones between two pauses.
        stretches = centred_in(words.index, passage.start, passage.end)
        spelled = {at: (tuple(span[2].split()),) for at, span in enumerate(stretches)}
        edges: dict[Span, list[float | None]] = {phone: [None, None] for phone in earlier}
        groups = _phones_by_word(stretches, spelled, earlier, [])
        for stretch, group in zip(stretches, groups, strict=True):
            if group:
                edges[group[0]][0], edges[group[-1]][1] = placed_edges(stretch)
        return [[phone] for phone in earlier], [edges[phone] for phone in earlier]

    def _check_difference(
        self,
        earlier: Sequence[Span],
        groups: Sequence[Sequence[Span]],
        changed: range,
        written: Sequence[Word],
        passage: Passage,
    ) -> None:
        """Note a conflict if writing other words for the `changed` ones would undo a correction."""
        tier, phones = self._transcribed_tier, self.corrections.phones
        words = [earlier[at] for at in changed]
        own_phones = [phone for at in changed for phone in groups[at]]
        start, end = passage.start, passage.end
        neighbours = []
        if changed.start > 0:
            start = earlier[changed.start - 1][1]
            neighbours += [earlier[changed.start - 1], *groups[changed.start - 1]]
        if changed.stop < len(earlier):
            end = earlier[changed.stop][0]
            neighbours += [earlier[changed.stop], *groups[changed.stop]]
        # A boundary that a neighbour shares is kept by that neighbour.
        at_stake = edges_of([*words, *own_phones]) - edges_of(neighbours)
        if start == end:  # A new word would need room at a boundary.
            at_stake = {start}
        new_keys = {self._key(word.text) for word in written}
        is_written_again = any(
            written and (span[2] == TYPED or self._key(span[2]) in new_keys)
            for span in tier.removed_index.overlapping(start, end, tolerance=-SAME_SECONDS)
        )
        if (
            is_written_again
            or any(map(self.corrections.is_placed, at_stake))
            or any(span in tier.typed or span in phones.typed for span in [*words, *own_phones])
        ):
            in_tier = _quoted([span[2] for span in words])
            in_transcript = _quoted([word.text for word in written])
            if words:
                start, end = words[0][0], words[-1][1]
            cause = f"the tier has {in_tier} where the transcript has {in_transcript}"
            if in_tier == in_transcript:
                cause = f"{in_tier} needs an interval for each word"
            self.conflicts.append(Conflict(start, end, cause))

    def _constrained(
        self, word: Word, earlier: Span, group: Sequence[Span], word_edges: Sequence[float | None]
    ) -> Word:
        """A word of the transcript with the corrections of its earlier span and phones."""
        tier = self.corrections.phones
        if not self.by_phone:  # The user may have given it a capital.
            word = replace(word, text=earlier[2])
        removed = [span for span in group if span not in tier.index.at(*span[:2])]
        phones = [span for span in group if span not in removed]
        if removed and not phones and earlier not in self.corrections.words.typed:
            self.conflicts.append(Conflict(*earlier[:2], f"{_quoted([word.text])} has no phones"))
            return word
        neighbours = [_nearest(phones, span) for span in removed if phones]
        self.beside_removed += neighbours
        labels, fixed = _labels_and_boundaries(phones, tier, edges_of(neighbours))
        has_new_gap = any(not label and number in fixed for number, label in enumerate(labels))
        is_edited = bool(removed) or has_new_gap or not tier.typed.isdisjoint(phones)
        if phones and is_edited and not self.by_phone:
            pronunciation = labels
            if earlier in self.corrections.words.typed and labels not in word.pronunciations:
                self.words_with_old_phones.append(earlier)
        else:
            pronunciation = min(
                word.pronunciations, key=lambda own: Levenshtein.distance(own, labels)
            )
            fixed = _renumbered(fixed, labels, pronunciation)
            if (edges_of(phones) & tier.placed) - set(fixed.values()):
                cause = (
                    f"the boundaries that you placed in {_quoted(labels)} do not suit "
                    f"{_quoted(pronunciation)}"
                )
                self.conflicts.append(Conflict(*earlier[:2], cause))
        for number, time in zip((0, len(pronunciation)), word_edges, strict=True):
            if time is not None and fixed.get(number) not in tier.placed:
                fixed[number] = time
        if not fixed:
            return word
        return replace(
            word, pronunciations=(pronunciation,), fixed_boundaries=tuple(sorted(fixed.items()))
        )


def _nearest(spans: Sequence[Span], other: Span) -> Span:
    return max(spans, key=lambda span: overlap(span, *other[:2]))


def _labels_and_boundaries(
    phones: Sequence[Span], tier: CorrectedTier, also_fixed: set[float]
) -> tuple[Pronunciation, dict[int, float]]:
    """A word's phones with "" for each gap, and the times to fix by the boundary's number.

    The edges of a typed phone are fixed too, since the aligner may not know how it sounds.
    """
    labels, times = list[str](), [span[0] for span in phones[:1]]
    for start, end, label in phones:
        if start > times[-1]:
            labels.append("")
            times.append(start)
        labels.append(label)
        times.append(end)
    return tuple(labels), {
        number: time
        for number, time in enumerate(times)
        if time in tier.placed or time in tier.typed_edges or time in also_fixed
    }


def _renumbered(
    fixed: dict[int, float], old: Pronunciation, new: Pronunciation
) -> dict[int, float]:
    """Times by the number of a boundary in `new`, where they were by that in `old`."""
    renumbered = {}
    for block in Levenshtein.opcodes(old, new):
        for number in range(max(block.src_start, 1), block.src_end):
            offset = 0 if block.tag == "delete" else number - block.src_start
            if number in fixed:
                renumbered[block.dest_start + offset] = fixed[number]
    for old_edge, new_edge in (0, 0), (len(old), len(new)):
        if old_edge in fixed:
            renumbered[new_edge] = fixed[old_edge]
    return renumbered


def _phones_by_word(
    words: Sequence[Span],
    pronunciations: Mapping[int, Sequence[Pronunciation]],
    present: Sequence[Span],
    removed: Sequence[Span],
) -> list[list[Span]]:
    """The phones of each word, with those that were removed from it.

    Where the two tiers share a boundary, the times decide. Where the user has dragged it in one
    tier alone, the phones are divided so that they best match the words' `pronunciations`, which
    are given by the word's position, as far as they are known.
    """
    phones = sorted([*present, *removed], key=middle_of)
    labels, middles = [span[2] for span in phones], [*map(middle_of, phones)]
    shared, removed_index = edges_of(present), SpanIndex(removed)
    # The words, and the pauses around them, as (end, pronunciations).
    slots: list[tuple[float, Sequence[Pronunciation]]] = []
    word_slots = []
    for position, (start, end, _) in enumerate(words):
        if not slots or start > slots[-1][0]:
            slots.append((start, ((),)))
        word_slots.append(len(slots))
        slots.append((end, pronunciations.get(position, ())))
    slots.append((float("inf"), ((),)))
    cuts = [0, *(bisect_left(middles, end) for end, _ in slots)]

    def mismatch(slot: int, first: int, stop: int) -> int:
        own = labels[first:stop]
        return min((Levenshtein.distance(own, other) for other in slots[slot][1]), default=0)

    def best_cut(slot: int) -> int:
        """Between this slot and the next."""
        first, by_time, stop = cuts[slot : slot + 3]
        reach = range(by_time - _MAX_PHONES_PASSED, by_time + _MAX_PHONES_PASSED + 1)
        return min(
            (cut for cut in reach if first <= cut <= stop),
            key=lambda cut: (
                mismatch(slot, first, cut) + mismatch(slot + 1, cut, stop),
                abs(cut - by_time),
            ),
            default=by_time,
        )

    for slot, (end, _) in enumerate(slots[:-1]):
        if end not in shared or removed_index.covers(end):
            cuts[slot + 1] = best_cut(slot)
    return [phones[cuts[slot] : cuts[slot + 1]] for slot in word_slots]


def _quoted(labels: Sequence[str]) -> str:
    return repr(excerpt(" ".join(labels))) if labels else "nothing"
