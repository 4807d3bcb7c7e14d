"""Divides a recording where its language changes."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import uniform_filter1d

from phonotope.plugin import HMM, Floats, Mask, Stage, best_path
from phonotope_plugins.pipelines.language.context import SPAN, STEP
from phonotope_plugins.pipelines.language.judgement import Judgement, Speech, judge

Stretch = tuple[slice, Judgement]
"""Some frames, and what language they are in."""

_LEAST_PROBABILITY = 0.03
_CHANGE_COST = 15.0
"""In log-probability. With the floor above, a change needs at least five contexts on its side."""
_MIN_UNKNOWN_SECONDS = 10.0
"""Less speech than this in no known language is more often a lapse than another language."""
_PAUSE_FRAMES = 21
_PAUSE_REACH = 75


def stretches(stage: Stage, speech: Speech) -> list[Stretch]:
    """The stretches in one language each, in order. Together they cover all frames."""
    count = len(speech.units)
    edges = [0, count]
    if count > SPAN:
        is_speech = stage.arrays["speech"][speech.units]
        changes = _changes(_log_probabilities(stage, speech, is_speech))
        edges = sorted({0, *(_pause_near(frame, is_speech) for frame in changes), count})
    while True:
        parts = [(part, judge(stage, speech, part)) for part in map(slice, edges, edges[1:])]
        needless = _needless_edges([judgement for _, judgement in parts])
        if not needless:
            return parts
        edges = [edge for number, edge in enumerate(edges) if number not in needless]


def _log_probabilities(stage: Stage, speech: Speech, is_speech: Mask) -> Floats:
    """(contexts, languages + 1), from the seconds around each context. A pause is no evidence."""
    starts = range(0, len(speech.units), STEP)
    scores = np.zeros((len(starts), len(stage.arrays["class_points"]) + 1), np.float32)
    for row, start in enumerate(starts):
        if is_speech[start : start + STEP].any():
            judgement = judge(stage, speech, slice(max(0, start - 2 * STEP), start + 3 * STEP))
            if judgement.direction is not None:
                probabilities = np.append(judgement.probabilities, judgement.other or 0)
                scores[row] = np.log(probabilities + _LEAST_PROBABILITY)
    return scores


def _changes(scores: Floats) -> list[int]:
    """The frames at which the best path through the (contexts, states) scores changes its state."""
    states = scores.shape[1]
    free = np.zeros((states, 1))
    hmm = HMM.fully_connected(np.full((states, states), -_CHANGE_COST), leave=free, stay=free)
    return [STEP * int(edge) for edge in best_path(hmm, scores).edges[1:-1]]


def _pause_near(frame: int, is_speech: Mask) -> int:
    """The middle of the clearest pause near a frame, since a context is too long to be exact."""
    frames = np.arange(max(0, frame - _PAUSE_REACH), min(len(is_speech), frame + _PAUSE_REACH))
    speaking = uniform_filter1d(is_speech[frames].astype(float), _PAUSE_FRAMES)
    return int(frames[np.argmin(speaking + 0.2 * np.abs(frames - frame) / _PAUSE_REACH)])


def _needless_edges(judgements: list[Judgement]) -> set[int]:
    """The inner edges to drop; edge i is the start of stretch i."""
    languages = [-1 if part.doubt else int(part.probabilities.argmax()) for part in judgements]
    between_equals = {edge for edge, (a, b) in enumerate(pairwise(languages), 1) if a == b}
    if between_equals or len(judgements) == 1:
        return between_equals
    return {
        max(1, index)
        for index, part in enumerate(judgements)
        if part.doubt and part.seconds < _MIN_UNKNOWN_SECONDS
    }
