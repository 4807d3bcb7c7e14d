"""Hands aligned speech to another speaker, when the transcript now gives it to them.

The user may have renamed a speaker, or moved a turn from one to another. The corrections must
follow the speech, and the earlier speaker must lose it, or its vowels would be measured twice.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from phonotope.alignment.corrections import (
    CorrectedTier,
    Corrections,
    centred_in,
    edges_of,
    middle_of,
)
from phonotope.alignment.dictionary import spelling_key
from phonotope.alignment.transcripts import Passage
from phonotope.data.corpus.recordings import Span
from phonotope.data.corpus.spans import SpanIndex

Speaker = tuple[str, str]
"""The name of the recording, and the owner of the tiers."""

_WORD = re.compile(r"\w+")


def by_present_speakers(
    earlier: Mapping[Speaker, Corrections], passages: Mapping[str, Sequence[Passage]]
) -> dict[Speaker, Corrections]:
    """The earlier tiers, divided as the `passages` of each recording now divide the speech.

    A speaker who has lost all their speech gets empty tiers. One who has no passages, but whose
    speech is not found elsewhere either, is left out, so that their tiers stay as they are.
    """
    by_recording: dict[str, dict[str, Corrections]] = defaultdict(dict)
    for (recording, owner), corrections in earlier.items():
        by_recording[recording][owner] = corrections
    result = {}
    for recording, tiers in by_recording.items():
        own = passages.get(recording, ())
        moves = {owner: _moved_stretches(owner, tiers, own) for owner in tiers}
        owners = {passage.owner for passage in own}
        owners |= {owner for owner, stretches in moves.items() if stretches.spans}
        words = _regrouped({owner: tiers[owner].words for owner in tiers}, moves)
        phones = _regrouped({owner: tiers[owner].phones for owner in tiers}, moves)
        for owner in sorted(owners):
            result[recording, owner] = Corrections(words[owner], phones[owner])
    return result


def _moved_stretches(
    owner: str, tiers: Mapping[str, Corrections], passages: Sequence[Passage]
) -> SpanIndex:
    """The passages of others that hold this speaker's earlier words, labelled by their owners.

    Where the other speaker already has words at that time, the stretch stays with this one.
    """
    still_own = SpanIndex([(one.start, one.end, "") for one in passages if one.owner == owner])
    stretches = []
    for passage in passages:
        if passage.owner == owner:
            continue
        words = centred_in(tiers[owner].words.index, passage.start, passage.end)
        words = [word for word in words if not still_own.covers(middle_of(word))]
        if 2 * _count_in(passage.text, words) > len(words):
            start, end = min(passage.start, words[0][0]), max(passage.end, words[-1][1])
            other = tiers.get(passage.owner)
            is_taken = other and any(other.words.index.overlapping(*word[:2]) for word in words)
            stretches.append((start, end, owner if is_taken else passage.owner))
    return SpanIndex(sorted(stretches))


def _count_in(text: str, words: Sequence[Span]) -> int:
    """How many of the words are in a text, whatever its capitals and punctuation."""
    written = set(_WORD.findall(spelling_key(text)))
    return sum(written.issuperset(_WORD.findall(spelling_key(word[2]))) for word in words)


def _regrouped(
    tiers: Mapping[str, CorrectedTier], moves: Mapping[str, SpanIndex]
) -> dict[str, CorrectedTier]:
    """By the new owner. `moves` has the stretches that each earlier owner gives away."""
    result: dict[str, CorrectedTier] = defaultdict(lambda: CorrectedTier(()))
    for owner, tier in tiers.items():
        spans, pauses, removed = (
            _by_new_owner(own, owner, moves[owner])
            for own in (tier.spans, tier.pauses, tier.removed)
        )
        for new_owner in {*spans, *pauses, *removed}:
            gained, before = [*spans[new_owner], *pauses[new_owner]], result[new_owner]
            result[new_owner] = replace(
                before,
                spans=sorted([*before.spans, *spans[new_owner]]),
                pauses=sorted([*before.pauses, *pauses[new_owner]]),
                removed=sorted([*before.removed, *removed[new_owner]]),
                placed=before.placed | (tier.placed & edges_of(gained)),
                typed=before.typed | tier.typed.intersection(gained),
            )
    return result


def _by_new_owner(spans: Sequence[Span], owner: str, moves: SpanIndex) -> dict[str, list[Span]]:
    groups = defaultdict(list)
    for span in spans:
        stretches = moves.overlapping(middle_of(span), middle_of(span), tolerance=0)
        groups[stretches[0][2] if stretches else owner].append(span)
    return groups
