"""Finds places at which a long recording and its transcript surely agree.

The phones are recognised without the transcript, and that string is aligned with the transcript's
by edit distance. Where the two agree for a while, a word's start is known. Speech that the
transcript lacks, or text that was never said, therefore does no harm beyond the next such place.
"""

from bisect import bisect
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.ndimage import uniform_filter1d

from phonotope.alignment.prototypes import PAUSE
from phonotope.base.arrays import Floats, Ints
from phonotope.numerics.hmm import HMM, best_path

MAX_CELLS = 2e7
"""Steps times phones between two anchors. Beyond this, even a doubtful anchor is used."""

_BOUNDARY_SCORE = -3.0
_ONE_STEP_SCORE = -3.0
_COMPARED_PHONES = 41
_MIN_AGREEMENT = 0.42
_PAUSE_BONUS = 0.1
_MIN_STEPS_APART = 250


def recognised_phones(emissions: Floats) -> tuple[Ints, Ints]:
    """The likeliest string of phones in (steps, phones) scores, and the first step of each."""
    count = emissions.shape[1]
    leave = np.tile([_ONE_STEP_SCORE, 0], (count, 1))
    hmm = HMM.fully_connected(
        np.full((count, count), _BOUNDARY_SCORE), leave, np.zeros(leave.shape)
    )
    path = best_path(hmm, emissions)
    return path.nodes, path.edges[:-1]


def find_anchors(
    heard: Ints,
    heard_steps: Ints,
    total_steps: int,
    words: Sequence[Sequence[int]],
    fixed: Sequence[tuple[int, float]],
) -> list[tuple[int, int]]:
    """(step, word) at the start, at the end, and at words between whose start is known.

    `heard` and `heard_steps` come from `recognised_phones`, and `words` are the numbers of each
    word's phones. No anchor contradicts a (word, step) in `fixed`, which the user has placed.
    """
    spoken = np.flatnonzero(heard != PAUSE)
    written = [phone for word in words for phone in word]
    first_phones = np.cumsum([0, *map(len, words)])
    pairs, agreements = _matching_phones(heard[spoken].tolist(), written)
    starts_word = np.isin(pairs[:, 1], first_phones[1:-1])
    in_sound = spoken[pairs[starts_word, 0]]
    agreements = agreements[starts_word]
    steps = heard_steps[in_sound]
    indices = np.searchsorted(first_phones, pairs[starts_word, 1])
    fixed_words, fixed_steps = np.sort(np.reshape(fixed, (-1, 2)), axis=0).T
    is_allowed = np.searchsorted(fixed_words, indices) == np.searchsorted(fixed_steps, steps)
    # A cut in a pause is the safest. It is made a little before the word.
    after_pause = heard[in_sound - 1] == PAUSE
    steps = np.where(after_pause, np.maximum(steps - 5, heard_steps[in_sound - 1]), steps)
    anchors = [(0, 0), (total_steps, len(words))]
    for best in np.argsort(-agreements - _PAUSE_BONUS * after_pause, kind="stable").tolist():
        anchor = int(steps[best]), int(indices[best])
        position = min(max(bisect(anchors, anchor), 1), len(anchors) - 1)
        (start, first_word), (end, stop_word) = anchors[position - 1 : position + 1]
        cells = (end - start) * (first_phones[stop_word] - first_phones[first_word])
        is_apart = start + _MIN_STEPS_APART <= anchor[0] <= end - _MIN_STEPS_APART
        is_wanted = agreements[best] >= _MIN_AGREEMENT or cells > MAX_CELLS
        if is_apart and is_wanted and is_allowed[best]:
            anchors.insert(position, anchor)
    return anchors


def _matching_phones(heard: list[int], written: list[int]) -> tuple[Ints, Floats]:
    """The (matches, 2) positions in both strings, and the share of matches around each."""
    pairs: list[tuple[int, int]] = []
    is_match: list[bool] = []
    for block in Levenshtein.opcodes(heard, written):
        in_heard = range(block.src_start, block.src_end)
        in_written = range(block.dest_start, block.dest_end)
        is_match += [block.tag == "equal"] * max(len(in_heard), len(in_written))
        if block.tag == "equal":
            pairs += zip(in_heard, in_written, strict=True)
    matches = np.array(is_match, bool)
    half = _COMPARED_PHONES // 2
    before, after = (
        uniform_filter1d(matches.astype(float), half + 1, mode="constant", origin=origin)
        for origin in (half // 2, -(half // 2))
    )
    return np.array(pairs, np.int64).reshape(-1, 2), np.minimum(before, after)[matches]
