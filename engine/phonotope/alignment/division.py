"""Divides a long recording with one transcript into utterances.

Aligning it whole would take time and memory in proportion to the square of its length. A coarse
alignment from anchor to anchor finds each word roughly, and the recording is cut at the pauses.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from phonotope.alignment.acoustics import HOP
from phonotope.alignment.aligner import Scorer, Utterance, map_with_progress
from phonotope.alignment.anchors import MAX_CELLS, find_anchors, recognised_phones
from phonotope.alignment.network import COARSE_STEP, build_network
from phonotope.alignment.prototypes import PAUSE, best_states
from phonotope.base.arrays import Floats, Ints
from phonotope.numerics.hmm import best_path

LONGEST_UTTERANCE = round(15 / HOP)
"""In frames, like the other lengths here."""

_WINDOW = round(60 / HOP)
_UNTRANSCRIBED_RANK = 0.15
"""Speech that the transcript lacks scores as the phone this far down the frame's ranking."""
_SHORTEST_UTTERANCE = round(3 / HOP)
_SHORT_PAUSE = round(0.15 / HOP)
_LONG_PAUSE = round(1 / HOP)
_MARGIN = round(0.3 / HOP)
_MIN_MISSING_WORDS = 4
"""Fewer words than this that were not found are left to the fine alignment."""


@dataclass(frozen=True)
class TranscriptPiece:
    """A run of a long transcript's words, and the frames in which they are spoken."""

    words: range
    frames: range
    """It is empty for words that were not found in the recording."""


def divide(utterance: Utterance, scorer: Scorer) -> list[TranscriptPiece]:
    """Pieces that hold all the words in order. Long pauses lie between the pieces."""
    spans = _word_spans(utterance, scorer)
    placed = np.flatnonzero(spans[:, 0] >= 0)
    total_words = len(spans)
    total_frames = len(utterance.features)
    if not len(placed):
        return [TranscriptPiece(range(total_words), range(0))]
    starts, ends = spans[placed].T
    gaps, missing = starts[1:] - ends[:-1], np.diff(placed) - 1
    pieces = []
    next_word = 0
    for first, last in _groups(
        starts, ends, (gaps >= _LONG_PAUSE) | (missing >= _MIN_MISSING_WORDS)
    ):
        room_before = gaps[first - 1] // 2 if first else starts[0]
        if last < len(gaps):
            room_after = (gaps[last] + 1) // 2
        else:
            room_after = total_frames - ends[-1]
        frames = range(
            starts[first] - min(room_before, _MARGIN), ends[last] + min(room_after, _MARGIN)
        )
        if placed[first] - next_word >= _MIN_MISSING_WORDS:
            pieces.append(
                TranscriptPiece(range(next_word, placed[first]), range(frames.start, frames.start))
            )
            next_word = placed[first]
        stop_word = placed[last] + 1
        if last == len(gaps) and total_words - stop_word < _MIN_MISSING_WORDS:
            stop_word = total_words
        pieces.append(TranscriptPiece(range(next_word, stop_word), frames))
        next_word = stop_word
    if next_word < total_words:
        pieces.append(
            TranscriptPiece(range(next_word, total_words), range(total_frames, total_frames))
        )
    return pieces


def _groups(starts: Ints, ends: Ints, must_cut: Ints) -> list[tuple[int, int]]:
    """The first and last word of each utterance. `must_cut` has an entry between any two words."""
    gaps = starts[1:] - ends[:-1]
    groups, first = [], 0
    for last in range(len(gaps)):
        length = ends[last] - starts[first]
        if must_cut[last] or (gaps[last] >= _SHORT_PAUSE and length >= _SHORTEST_UTTERANCE):
            groups.append((first, last))
            first = last + 1
        elif length > LONGEST_UTTERANCE:
            cut = last - int(gaps[(first + last) // 2 : last + 1][::-1].argmax())
            groups.append((first, cut))
            first = cut + 1
    return [*groups, (first, len(gaps))]


def _word_spans(utterance: Utterance, scorer: Scorer) -> Ints:
    """(words, 2): the frames at which each word starts and ends, or -1 if it was not found."""
    words, total_frames = utterance.words, len(utterance.features)

    def listen(first_frame: int) -> tuple[Floats, Ints, Ints]:
        frames = slice(first_frame, first_frame + _WINDOW)
        sound = utterance.sound.part(frames.start, frames.stop)
        scores = best_states(
            scorer.emissions(sound, utterance.features[frames], COARSE_STEP)[:, :-1]
        )
        phones, steps = recognised_phones(scores)
        return _with_untranscribed(scores), phones, steps + first_frame // COARSE_STEP

    windows = map_with_progress(listen, range(0, total_frames - COARSE_STEP, _WINDOW))
    emissions, heard, heard_steps = map(np.concatenate, zip(*windows, strict=True))
    numbers = [
        [scorer.phones.numbers[label] for label in word.pronunciations[0] if label]
        for word in words
    ]
    fixed = [
        (index, (seconds / HOP - utterance.sound.first_frame) / COARSE_STEP)
        for index, word in enumerate(words)
        for _, seconds in word.fixed_boundaries
    ]
    spans = np.full((len(words), 2), -1)

    def place_words(block: tuple[tuple[int, int], tuple[int, int]]) -> None:
        (start, first_word), (end, stop_word) = block
        if (end - start) * sum(map(len, numbers[first_word:stop_word])) > 2 * MAX_CELLS:
            return
        network = build_network(words[first_word:stop_word], scorer.phones, coarse=True)
        band = network.band(
            utterance.sound.first_frame + COARSE_STEP * start,
            COARSE_STEP * (end - start),
            slack=2 * COARSE_STEP,  # The user's phones may be shorter than a step.
        )
        path = best_path(
            network.hmm, emissions[start:end], band=(band[0][::COARSE_STEP], band[1][::COARSE_STEP])
        )
        edges = np.minimum(COARSE_STEP * (start + path.edges), total_frames).tolist()
        for visit, phone in enumerate(network.node_phones[path.nodes].tolist()):
            if network.labels[phone]:
                word = first_word + network.words[phone]
                if spans[word, 0] < 0:
                    spans[word, 0] = edges[visit]
                spans[word, 1] = edges[visit + 1]

    anchors = find_anchors(heard, heard_steps, len(emissions), numbers, fixed)
    map_with_progress(place_words, list(pairwise(anchors)))
    return spans


def _with_untranscribed(scores: Floats) -> Floats:
    """(steps, phones + 1), whose last column scores pauses and speech that the transcript lacks."""
    rank = round((1 - _UNTRANSCRIBED_RANK) * (scores.shape[1] - 1))
    untranscribed = np.partition(scores, rank, axis=1)[:, rank]
    return np.column_stack([scores, np.maximum(scores[:, PAUSE], untranscribed)])
