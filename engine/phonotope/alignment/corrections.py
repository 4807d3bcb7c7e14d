"""Finds what the user has corrected in an aligned tier, by comparing it with the aligner's."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from rapidfuzz.distance import Levenshtein

from phonotope.data.corpus.recordings import Span, Tier
from phonotope.data.corpus.spans import SpanIndex, overlap, snapped
from phonotope.phonetics.phones import is_silence


@dataclass(frozen=True, eq=False)
class CorrectedTier:
    """An aligned tier as the user has left it, and what they did to it. Times are in seconds."""

    spans: Sequence[Span]
    """The words or phones, in order."""
    pauses: Sequence[Span] = ()
    """The pauses that the user has labelled, such as `sil`. The aligner leaves pauses blank."""
    placed: frozenset[float] = frozenset()
    """The times of the boundaries that the user has moved or added."""
    typed: frozenset[Span] = frozenset()
    """Those of `spans` whose labels are the user's."""
    removed: Sequence[Span] = ()
    """The aligner's spans that the user has blanked, or merged into their neighbours."""

    @classmethod
    def uncorrected(cls, tier: Tier) -> "CorrectedTier":
        return cls([span for span in tier.spans() if not is_silence(span[2])])

    @classmethod
    def checked(cls, tier: Tier) -> "CorrectedTier":
        """Of a tier that is the user's own, so that the aligner must keep to all its boundaries."""
        spans = cls.uncorrected(tier).spans
        return cls(spans, placed=frozenset(edges_of(spans)))

    @classmethod
    def compared(cls, tier: Tier, as_made: Sequence[Span]) -> "CorrectedTier":
        """From the differences between a tier and the record of its last alignment."""
        spans = [span for span in tier.spans() if not is_silence(span[2])]
        pauses = [span for span in tier.spans() if span[2] and is_silence(span[2])]
        boundaries = np.array(sorted(edges_of(spans)))
        recorded = Tier.of_spans(sorted(as_made))
        starts, ends = (snapped(times, boundaries) for times in (recorded.starts, recorded.ends))
        aligned = replace(recorded, starts=starts, ends=ends).spans()

        placed = set(snapped(np.array(tier.placed_boundaries), boundaries).tolist())
        placed |= edges_of(spans) - edges_of(aligned)
        placed |= _edges_of_pauses(spans) - _edges_of_pauses(aligned)
        placed &= edges_of(spans)
        typed, removed = _changed_labels(aligned, spans)
        return cls(spans, pauses, frozenset(placed | edges_of(pauses)), frozenset(typed), removed)

    @property
    def has_corrections(self) -> bool:
        return bool(self.placed or self.typed or self.removed)

    @cached_property
    def typed_edges(self) -> set[float]:
        return edges_of(list(self.typed))

    @cached_property
    def index(self) -> SpanIndex:
        return SpanIndex(self.spans)

    @cached_property
    def removed_index(self) -> SpanIndex:
        return SpanIndex(self.removed)

    def shared_with(self, other: "CorrectedTier") -> "CorrectedTier":
        """The tier's differences from both of two alignments. What either gave is no correction."""
        return replace(
            self,
            placed=self.placed & other.placed,
            typed=self.typed & other.typed,
            removed=[span for span in self.removed if other.removed_index.overlapping(*span[:2])],
        )


@dataclass(frozen=True, eq=False)
class Corrections:
    """One speaker's aligned tiers in one recording."""

    words: CorrectedTier
    phones: CorrectedTier

    @property
    def has_corrections(self) -> bool:
        return self.words.has_corrections or self.phones.has_corrections

    def is_placed(self, time: float) -> bool:
        """Whether the user has put a boundary there in either tier."""
        return time in self.words.placed or time in self.phones.placed


def edges_of(spans: Sequence[Span]) -> set[float]:
    return {time for span in spans for time in span[:2]}


def centred_in(index: SpanIndex, start: float, end: float) -> list[Span]:
    """The spans whose middles lie between two times."""
    return [span for span in index.overlapping(start, end) if start <= middle_of(span) < end]


def counterpart(span: Span, index: SpanIndex) -> Span | None:
    """The span with the same label that overlaps this one most."""
    label = nfc_label(span[2])
    alike = [other for other in index.overlapping(*span[:2]) if nfc_label(other[2]) == label]
    return max(alike, key=lambda other: overlap(other, *span[:2]), default=None)


def middle_of(span: Span) -> float:
    return (span[0] + span[1]) / 2


def nfc_label(label: str) -> str:
    """The label in the one spelling of accented letters that label files give back."""
    return unicodedata.normalize("NFC", label)


def _edges_of_pauses(spans: Sequence[Span]) -> set[float]:
    """The boundaries that have a span on one side only."""
    return {span[0] for span in spans} ^ {span[1] for span in spans}


def _changed_labels(
    aligned: Sequence[Span], spans: Sequence[Span]
) -> tuple[list[Span], list[Span]]:
    """Those of `spans` that the user has typed, and those of `aligned` that they have removed."""
    typed, removed = list[Span](), list[Span]()
    index = SpanIndex(spans)
    for old, new in _corresponding_runs(aligned, spans):
        old_labels, new_labels = ([nfc_label(span[2]) for span in run] for run in (old, new))
        for edit in Levenshtein.editops(old_labels, new_labels):
            if edit.tag != "delete":
                typed.append(new[edit.dest_pos])
            if edit.tag == "delete" or (
                edit.tag == "replace" and not index.overlapping(*old[edit.src_pos][:2])
            ):
                removed.append(old[edit.src_pos])
    return typed, removed


def _corresponding_runs(
    aligned: Sequence[Span], spans: Sequence[Span]
) -> Iterator[tuple[Sequence[Span], Sequence[Span]]]:
    """Each pair of spans that have the same times, and the runs between those pairs."""
    positions = {span[:2]: position for position, span in enumerate(aligned)}
    next_old = next_new = 0
    for new, span in enumerate(spans):
        old = positions.get(span[:2], -1)
        if old >= next_old:
            yield aligned[next_old:old], spans[next_new:new]
            yield [aligned[old]], [span]
            next_old, next_new = old + 1, new + 1
    yield aligned[next_old:], spans[next_new:]
