"""Follows aligned speech to another speaker, after the user has renamed or exchanged speakers.

Otherwise the earlier speaker's tiers would stay beside the new ones, and each of their vowels
would be measured twice.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from phonotope.alignment.corrections import Corrections, centred_in
from phonotope.alignment.dictionary import spelling_key
from phonotope.alignment.transcripts import Passage

Speaker = tuple[str, str]
"""The name of the recording, and the owner of the tiers."""

_CHANCE_SHARE = 0.1


@dataclass
class Succession:
    corrections: dict[Speaker, Corrections] = field(default_factory=dict)
    """The earlier tiers of each speaker who is to be aligned."""
    vacated: list[Speaker] = field(default_factory=list)
    """Those whose speech now belongs to another, so that their tiers are to be emptied."""
    blocked: list[Speaker] = field(default_factory=list)
    """Likewise, but their corrections cannot be handed on, since the other has tiers already."""


def succession(
    earlier: Mapping[Speaker, Corrections], passages: Mapping[str, Sequence[Passage]]
) -> Succession:
    """`passages` are by the name of the recording."""
    result = Succession()
    for (recording, owner), corrections in earlier.items():
        own = passages.get(recording, ())
        if any(passage.owner == owner for passage in own):
            result.corrections[recording, owner] = corrections
            continue
        successors = [(recording, other) for other in _successors(corrections, own)]
        if not successors:
            continue
        if not corrections.has_corrections:
            result.vacated.append((recording, owner))
        elif len(successors) > 1 or successors[0] in {*earlier, *result.corrections}:
            result.blocked.append((recording, owner))
        else:
            result.vacated.append((recording, owner))
            result.corrections[successors[0]] = corrections
    return result


def _successors(earlier: Corrections, passages: Sequence[Passage]) -> list[str]:
    """The owners of the passages that hold the earlier words, if they hold most of them."""
    found: Counter[str] = Counter()
    for passage in passages:
        text = spelling_key(" ".join(passage.text.split()))
        for word in centred_in(earlier.words.index, passage.start, passage.end):
            found[passage.owner] += spelling_key(word[2]) in text
    total = len(earlier.words.spans)
    if 2 * found.total() <= total:
        return []
    # Someone who speaks at the same time may share a word or two by chance.
    return [owner for owner, count in found.items() if count > _CHANCE_SHARE * total]
