"""Divides a long recording with one transcript into utterances.

Aligning it whole would take time and memory in proportion to the square of its length. A coarse
alignment in overlapping windows finds each word roughly, and the recording is cut at the pauses.
"""

from dataclasses import dataclass

import numpy as np

from phonotope.alignment.acoustics import HOP
from phonotope.alignment.aligner import Scorer, Utterance
from phonotope.alignment.network import build_network
from phonotope.alignment.prototypes import PAUSE, STATES
from phonotope.base.arrays import Floats, Ints
from phonotope.numerics.hmm import best_path

LONGEST_UTTERANCE = round(15 / HOP)
"""In frames, like the other lengths here."""

_STEP = 4
_WINDOW, _KEPT_OF_WINDOW = round(30 / HOP), round(22 / HOP)
_PHONES_IN_WINDOW = 750
_UNTRANSCRIBED_RANK = 0.2
"""Speech that the transcript lacks scores as the phone this far down the frame's ranking."""
_SHORTEST_UTTERANCE = round(3 / HOP)
_SHORT_PAUSE, _LONG_PAUSE = round(0.15 / HOP), round(1 / HOP)
_MARGIN = round(0.3 / HOP)
_MIN_MISSING_WORDS = 4
"""Fewer words than this that were not found are left to the fine alignment."""


@dataclass(frozen=True)
class Piece:
    words: range
    frames: range
    """It is empty for words that were not found in the recording."""


def divide(utterance: Utterance, scorer: Scorer) -> list[Piece]:
    """Pieces that hold all the words in order. Long pauses lie between the pieces."""
    spans = _word_spans(utterance, scorer)
    placed = np.flatnonzero(spans[:, 0] >= 0)
    total_words, total_frames = len(spans), len(utterance.features)
    if not len(placed):
        return [Piece(range(total_words), range(0))]
    starts, ends = spans[placed].T
    gaps, missing = starts[1:] - ends[:-1], np.diff(placed) - 1
    pieces = []
    next_word = 0
    for first, last in _groups(
        starts, ends, (gaps >= _LONG_PAUSE) | (missing >= _MIN_MISSING_WORDS)
    ):
        room_before = gaps[first - 1] // 2 if first else starts[0]
        room_after = (gaps[last] + 1) // 2 if last < len(gaps) else total_frames - ends[-1]
        frames = range(
            starts[first] - min(room_before, _MARGIN), ends[last] + min(room_after, _MARGIN)
        )
        if placed[first] - next_word >= _MIN_MISSING_WORDS:
            pieces.append(Piece(range(next_word, placed[first]), range(frames.start, frames.start)))
            next_word = placed[first]
        stop_word = placed[last] + 1
        if last == len(gaps) and total_words - stop_word < _MIN_MISSING_WORDS:
            stop_word = total_words
        pieces.append(Piece(range(next_word, stop_word), frames))
        next_word = stop_word
    if next_word < total_words:
        pieces.append(Piece(range(next_word, total_words), range(total_frames, total_frames)))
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
    phones_before = np.cumsum([0, *(len(word.pronunciations[0]) for word in words)])
    spans = np.full((len(words), 2), -1)
    first_frame = first_word = 0
    while total_frames - first_frame >= _STEP and first_word < len(words):
        stop_word = np.searchsorted(phones_before, phones_before[first_word] + _PHONES_IN_WINDOW)
        network = build_network(words[first_word:stop_word], scorer.phones, coarse=True)
        emissions = _coarse_emissions(utterance, scorer, first_frame)
        band = network.band(utterance.sound.first_frame + first_frame, _STEP * len(emissions))
        path = best_path(network.hmm, emissions, band=(band[0][::_STEP], band[1][::_STEP]))
        is_last_window = first_frame + _WINDOW >= total_frames
        edges = np.minimum(first_frame + _STEP * path.edges, total_frames).tolist()
        found: dict[int, list[int]] = {}
        for visit, phone in enumerate(network.node_phones[path.nodes].tolist()):
            if network.labels[phone]:
                span = found.setdefault(first_word + int(network.words[phone]), [edges[visit]] * 2)
                span[1] = edges[visit + 1]
        # Near its end a window's path is uncertain, so the next window decides there.
        limit = total_frames if is_last_window else first_frame + _KEPT_OF_WINDOW
        kept = [word for word, (_, end) in found.items() if end <= limit]
        for word in kept:
            spans[word] = found[word]
        if kept:
            first_word, first_frame = kept[-1] + 1, found[kept[-1]][1]
        else:
            first_frame += _WINDOW // 2
    return spans


def _coarse_emissions(utterance: Utterance, scorer: Scorer, first_frame: int) -> Floats:
    """(steps, phones + 1) for one window. A phone scores as the best of its states."""
    stop = first_frame + _WINDOW
    sound, features = utterance.sound.part(first_frame, stop), utterance.features[first_frame:stop]
    by_state = scorer.emissions(sound, features, _STEP)[:, :-1]
    by_phone = np.maximum.reduce([by_state[:, state::STATES] for state in range(STATES)])
    rank = round((1 - _UNTRANSCRIBED_RANK) * (by_phone.shape[1] - 1))
    untranscribed = np.partition(by_phone, rank, axis=1)[:, rank]
    by_phone[:, PAUSE] = np.maximum(by_phone[:, PAUSE], untranscribed)
    return np.column_stack([by_phone, untranscribed])
