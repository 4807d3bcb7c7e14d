"""Decides whether a transcript belongs to its sound, so that a wrong one is named and not forced.

Two tests are made. The first looks at one utterance. A word of three phones gives it too little to
go on, so the second asks whether some utterances would fit better with each other's transcripts.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from phonotope.base.arrays import Floats, Ints, Mask
from phonotope.numerics.hmm import HMM, BestPath, best_path

STEP = 2
"""Every second frame is enough for these tests."""

_MIN_FIT, _MIN_FIT_CEILING = 0.25, 0.4
_SURE_FIT, _PHONES_FOR_A_SURE_FIT = 0.5, 14
_MIN_CANDIDATES, _CANDIDATE_SHARE, _MAX_CANDIDATES = 40, 0.15, 200
_MAX_CELLS = 1.5e7
"""Frames times phones over all pairs of candidates, which limits the time to about a second."""
_MARGIN, _MARGIN_WITH_ENCODER = 0.3, 0.15
"""By how much the logarithm of an utterance's shortfall must improve for its text to be moved."""


def fit_of(forwards: BestPath, hmm: HMM, emissions: Floats) -> float:
    """Compare the transcript's best path through the sound with that through its reverse.

    Both fall short of the best prototype at each frame. The fit is the fraction of the reversed
    sound's shortfall that the real one avoids, which depends little on the recording.
    """
    if not len(forwards.nodes):
        return -np.inf
    return 1 - forwards.score / min(best_path(hmm, emissions[::-1]).score, -1)


def needed_fits(fits: Floats, phone_counts: Ints) -> Floats:
    """For each utterance: half the usual fit, within fixed limits.

    The fit of a few phones varies widely, so less is asked of it.
    """
    needed = np.clip(np.median(np.maximum(fits, 0)) / 2, _MIN_FIT, _MIN_FIT_CEILING)
    return np.asarray(needed * np.minimum(1, phone_counts / _PHONES_FOR_A_SURE_FIT) ** 2)


def exchange_candidates(fits: Floats, phone_counts: Ints, frame_counts: Ints) -> Ints:
    """The indices of the utterances that fit worst, as many as can be compared quickly."""
    count = np.clip(round(_CANDIDATE_SHARE * len(fits)), _MIN_CANDIDATES, _MAX_CANDIDATES)
    open_to_doubt = np.flatnonzero((fits < _SURE_FIT) | (phone_counts < _PHONES_FOR_A_SURE_FIT))
    worst = open_to_doubt[np.argsort(fits[open_to_doubt], kind="stable")[:count]]
    cells = np.cumsum(frame_counts[worst] / STEP) * np.cumsum(phone_counts[worst])
    return np.asarray(worst[cells <= _MAX_CELLS])


def shortfalls(hmms: Sequence[HMM], emissions: Floats) -> Floats:
    """(transcripts,): the logarithm of how far each one's best path falls short of the ideal."""
    return np.log([max(1, -best_path(hmm, emissions).score) for hmm in hmms])


def are_exchanged(costs: Floats, with_encoder: bool) -> Mask:
    """Whether the best assignment of transcripts to sounds moves each utterance's own.

    `costs` has the `shortfalls` of each sound in a row, with its own transcript on the diagonal.
    """
    margin = _MARGIN_WITH_ENCODER if with_encoder else _MARGIN
    sounds, transcripts = linear_sum_assignment(costs - margin * np.eye(len(costs)))
    return np.asarray(sounds != transcripts)
