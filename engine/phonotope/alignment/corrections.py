"""Carries the user's corrections of an earlier alignment into the next."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from rapidfuzz.distance import Levenshtein

from phonotope.alignment.result import TIME_DECIMALS
from phonotope.alignment.transcripts import Word
from phonotope.base.arrays import Floats, Mask
from phonotope.data.corpus.changes import SAME_SECONDS, SpanIndex
from phonotope.data.corpus.recordings import Span, Tier
from phonotope.phonetics.phones import is_silence

_SAME_TIME = 1e-6


@dataclass(frozen=True, eq=False)
class CorrectedTier:
    """An aligned tier as the user has left it, and what they did to it."""

    tier: Tier
    placed: Floats = field(default_factory=lambda: np.empty(0))
    """The times at which the user placed a boundary, in seconds."""
    blanked: Sequence[Span] = ()
    """The aligner's spans whose labels the user has removed."""

    @classmethod
    def compared(cls, tier: Tier, as_aligned: Sequence[Span] | None) -> "CorrectedTier":
        """From the differences to the spans that the aligner gave, if those are still known."""
        return cls(tier, _placed_boundaries(tier, as_aligned), _blanked_spans(tier, as_aligned))

    @property
    def has_corrections(self) -> bool:
        return bool(len(self.placed) or self.blanked)


@dataclass(frozen=True, eq=False)
class Corrections:
    """One speaker's aligned tiers in one recording."""

    words: CorrectedTier
    phones: CorrectedTier

    def applied(
        self, words: Sequence[Word], start: float, end: float, by_phone: bool
    ) -> list[Word]:
        """The words of the transcript between two times, with the user's boundaries fixed.

        A word whose phones have such a boundary also keeps those phones. `by_phone` says that
        the transcript is one of phones, in which each is a word.
        """
        spoken = [
            index for index, label in enumerate(self.phones.tier.labels) if not is_silence(label)
        ]
        starts = self.phones.tier.starts[spoken]
        ends = self.phones.tier.ends[spoken]
        start_is_placed = is_among(starts, self.phones.placed)
        end_is_placed = is_among(ends, self.phones.placed)
        # A phone belongs to the word that holds an edge which the user did not move.
        anchors = (starts + ends) / 2
        anchors = np.where(start_is_placed & ~end_is_placed, ends - 2 * _SAME_TIME, anchors)
        anchors = np.where(end_is_placed & ~start_is_placed, starts + 2 * _SAME_TIME, anchors)
        if by_phone:
            earlier = self.phones.tier.take(np.array(spoken, int))
        else:
            earlier = self.words.tier
        middles = (earlier.starts + earlier.ends) / 2
        inside = np.flatnonzero((middles >= start) & (middles <= end)).tolist()
        texts = [earlier.labels[index] for index in inside]
        words = list(words)
        for old, new in _matches(_composed(texts), _composed([word.text for word in words])):
            edges = np.array([earlier.starts[inside[old]], earlier.ends[inside[old]]])
            members = range(*np.searchsorted(anchors, edges))
            if not members:
                continue
            fixed = {}
            for number, phone in enumerate(members):
                if start_is_placed[phone]:
                    fixed[number] = float(starts[phone])
                if end_is_placed[phone]:
                    fixed[number + 1] = float(ends[phone])
            phones = tuple(self.phones.tier.labels[spoken[phone]] for phone in members)
            if not fixed:  # They are the aligner's, and may be those of another word.
                phones = _nearest_pronunciation(phones, words[new].pronunciations)
            for number, time in zip((0, len(phones)), edges, strict=True):
                if is_among(time, self.words.placed):
                    fixed[number] = float(time)
            if fixed:
                words[new] = replace(
                    words[new], pronunciations=(phones,), fixed_boundaries=tuple(fixed.items())
                )
        return words

    def are_kept_in(self, words: Tier, phones: Tier) -> bool:
        """Whether new tiers have every boundary that the user placed, and the labels between."""
        placed = np.concatenate([self.words.placed, self.phones.placed])
        if not is_among(placed, np.concatenate([phones.starts, phones.ends])).all():
            return False
        for old, boundaries, new in (
            (self.words.tier, self.words.placed, words),
            (self.phones.tier, self.phones.placed, phones),
        ):
            enclosed = is_among(old.starts, boundaries) & is_among(old.ends, boundaries)
            index = SpanIndex(new.spans())
            for start, end, label in old.take(np.flatnonzero(enclosed)).spans():
                labels = _composed([span[2] for span in index.at(start, end)])
                if not is_silence(label) and _composed([label])[0] not in labels:
                    return False
        return not (
            self._blanked_word_is_back(words, phones)
            or _is_back(self.words.blanked, words)
            or _is_back(self.phones.blanked, phones)
        )

    def _blanked_word_is_back(self, words: Tier, phones: Tier) -> bool:
        """Whether new tiers fill in again a word, or all its phones, that the user has blanked."""
        old_words, old_phones, new_phones = (
            SpanIndex([span for span in tier.spans() if not is_silence(span[2])])
            for tier in (self.words.tier, self.phones.tier, phones)
        )
        for start, end, label in words.spans():
            earlier = _centred_labels(old_words, start, end)
            earlier_phones = _centred_labels(old_phones, start, end)
            if earlier_phones:
                if not earlier and earlier_phones == _centred_labels(new_phones, start, end):
                    return True
            elif earlier == _composed([label]) and (
                is_among(np.array([start, end]), self.phones.placed).any()
            ):
                return True
        return False


def _placed_boundaries(tier: Tier, as_aligned: Sequence[Span] | None) -> Floats:
    """The times in an aligned tier that the user has placed, or confirmed by a new label.

    `as_aligned` are the spans that the aligner gave. If they are no longer known, a boundary that
    was dragged is still recognised, since the aligner's own times have few decimals.
    """
    spoken = tier.take(np.flatnonzero([not is_silence(label) for label in tier.labels]))
    times = np.union1d(spoken.starts, spoken.ends)
    is_placed = is_among(times, as_stored(np.array(tier.placed_boundaries), times))
    if as_aligned is None:
        return np.asarray(times[is_placed | ~is_among(times, times.round(TIME_DECIMALS))])
    aligned = Tier.of_spans(as_aligned)
    aligned = replace(
        aligned, starts=as_stored(aligned.starts, times), ends=as_stored(aligned.ends, times)
    )
    is_placed |= ~is_among(times, np.append(aligned.starts, aligned.ends))
    index = SpanIndex(aligned.spans())
    for start, end, label in spoken.spans():
        labels = [span[2] for span in index.at(start, end) or index.overlapping(start, end)]
        if labels and _composed([label])[0] not in _composed(labels):
            is_placed[np.searchsorted(times, [start, end])] = True
    # The edges of a phone that the user has blanked.
    is_placed |= is_among(times, np.setxor1d(spoken.starts, spoken.ends)) & ~is_among(
        times, np.setxor1d(aligned.starts, aligned.ends)
    )
    return np.asarray(times[is_placed])


def _blanked_spans(tier: Tier, as_aligned: Sequence[Span] | None) -> list[Span]:
    """The spans that the aligner gave, and in whose place the tier now has no label."""
    spoken = SpanIndex([span for span in tier.spans() if not is_silence(span[2])])
    blanked = []
    for start, end, label in as_aligned or ():
        now, middle = spoken.overlapping(start, end), (start + end) / 2
        if not is_silence(label) and not any(
            first <= middle <= last
            or (text == label and min(last, end) - max(first, start) > SAME_SECONDS)
            for first, last, text in now
        ):
            blanked.append((start, end, label))
    return blanked


def is_among(times: Floats, others: Floats) -> Mask:
    """Whether each time is one of the others, but for rounding."""
    ordered = np.sort(others)
    before, after = np.searchsorted(ordered, [times - _SAME_TIME, times + _SAME_TIME])
    return np.asarray(after > before)


def as_stored(times: Floats, stored: Floats) -> Floats:
    """Each time as the sorted `stored` has it, if it does. ELAN rounds times to milliseconds."""
    nearest = np.append(stored, np.inf)[np.searchsorted(stored, times - SAME_SECONDS)]
    return np.where(nearest <= times + SAME_SECONDS, nearest, times)


def _is_back(blanked: Sequence[Span], tier: Tier) -> bool:
    """Whether a new tier has one of the blanked labels in its old place."""
    index = SpanIndex(tier.spans())
    return any(
        _composed([label])[0] in _centred_labels(index, start, end) for start, end, label in blanked
    )


def _centred_labels(index: SpanIndex, start: float, end: float) -> list[str]:
    """The labels of the spans whose middles lie between two times."""
    spans = sorted(index.overlapping(start, end))
    return _composed([label for first, last, label in spans if start <= (first + last) / 2 < end])


def _nearest_pronunciation(
    phones: tuple[str, ...], pronunciations: Sequence[tuple[str, ...]]
) -> tuple[str, ...]:
    """The pronunciation that differs least from some phones."""
    return min(pronunciations, key=lambda own: Levenshtein.distance(own, phones), default=phones)


def _matches(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The pairs of positions at which two versions of a transcript have the same word."""
    pairs: list[tuple[int, int]] = []
    for block in Levenshtein.opcodes(old, new):
        if block.tag == "equal":
            in_old = range(block.src_start, block.src_end)
            pairs += zip(in_old, range(block.dest_start, block.dest_end), strict=True)
    return pairs


def _composed(labels: Sequence[str]) -> list[str]:
    return [unicodedata.normalize("NFC", label) for label in labels]
