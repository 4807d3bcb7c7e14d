"""Keeps a boundary where it was, if a new alignment would move it by less than a frame.

The aligner adapts to all the recordings together, so any change shifts most boundaries a little.
Such shifts mean nothing, but would alter the user's files throughout, and clash with edits that
were made to those files in the meantime.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from phonotope.alignment.acoustics import HOP
from phonotope.alignment.corrections import Corrections, edges_of
from phonotope.alignment.result import AlignedUtterance
from phonotope.data.corpus.spans import snapped


def steadied(utterance: AlignedUtterance, earlier: Corrections) -> AlignedUtterance:
    times = sorted({time for phone in utterance.phones for time in (phone.start, phone.end)})
    old_spans = earlier.phones.index.overlapping(utterance.start, utterance.end)
    old_times = edges_of(old_spans)
    nearest = snapped(np.array(times), np.array(sorted(old_times)), HOP).tolist()
    moves: dict[float, float] = {
        time: old
        for time, old in zip(times, nearest, strict=True)
        if utterance.start <= old <= utterance.end
        and not earlier.is_placed(time)
        and time not in old_times
    }
    # Both ends of a very short phone or pause might go to the same place.
    for first, second in pairwise(times):
        if second - first <= 2 * HOP:
            moves.pop(first, None)
            moves.pop(second, None)

    def moved(time: float) -> float:
        return moves.get(time, time)

    return replace(
        utterance,
        words=tuple((moved(start), moved(end), text) for start, end, text in utterance.words),
        phones=tuple(
            replace(phone, start=moved(phone.start), end=moved(phone.end))
            for phone in utterance.phones
        ),
    )
