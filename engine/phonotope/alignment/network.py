"""Turns a transcript into an HMM, with alternative pronunciations and optional pauses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from phonotope.alignment.acoustics import HOP
from phonotope.alignment.prototypes import PAUSE, STATES, PhoneSet
from phonotope.alignment.transcripts import Word
from phonotope.base.arrays import Ints
from phonotope.numerics.hmm import HMM, NEVER, Durations

_ONE_FRAME, _STATE, _PAUSE = range(3)
_MIN_FRAMES = (1, 3, 10)
_SCORES_PER_MISSING_FRAME = (0, -15.0, -15.0)
COARSE_STEP = 4
"""The frames in one step of a coarse network."""
_MISMATCH_SCORE = -45.0
_SKIPPED_PHONE_SCORE = -3.0


@cache
def _durations() -> Durations:
    """Nodes may be shorter than their minimum, but at a cost."""
    lengths = np.array(_MIN_FRAMES)
    missing = (lengths[:, None] - 1 - np.arange(lengths.max())).clip(0)
    leave = missing * np.array(_SCORES_PER_MISSING_FRAME)[:, None]
    return Durations(leave=leave, stay=np.zeros(leave.shape), lengths=lengths)


@dataclass(frozen=True, eq=False)
class AlignmentGraph:
    """The HMM of one utterance: every pronunciation of its words, with optional pauses."""

    hmm: HMM
    node_phones: Ints
    """(nodes,): the index into `labels` of the phone or pause to which each node belongs."""
    labels: tuple[str, ...]
    """The phones of all pronunciations, with "" for each pause."""
    words: Ints
    """For each label, the index of its word. A pause counts with the word that follows it."""
    fixed: tuple[tuple[int, float], ...]
    """(node, seconds): the path must be before that node until then, and never afterwards."""

    def band(self, first_frame: int, frames: int, slack: int = 0) -> tuple[Ints, Ints]:
        """The nodes that the fixed boundaries allow at each frame of the utterance.

        The path may miss each of those boundaries by `slack` frames.
        """
        starts = np.zeros(frames, np.int32)
        stops = np.full(frames, len(self.node_phones))
        for node, seconds in self.fixed:
            frame = round(seconds / HOP) - first_frame
            earliest, latest = max(0, frame - slack), max(0, frame + slack)
            np.maximum(starts[latest:], node, out=starts[latest:])
            np.minimum(stops[:earliest], node, out=stops[:earliest])
        return starts, stops

    def band_around(self, nodes: Ints, reach: int) -> tuple[Ints, Ints]:
        """The nodes of the words that a rough path visits within `reach` frames of each frame.

        `nodes` is that path's node at each frame.
        """
        node_words = self.words[self.node_phones]
        words = node_words[nodes]
        frames = np.arange(len(nodes))
        earliest = words[np.maximum(frames - reach, 0)]
        latest = words[np.minimum(frames + reach, len(nodes) - 1)]
        # The pause after the latest word counts with the next, and is its first node.
        stops = np.minimum(np.searchsorted(node_words, latest, "right") + 1, len(node_words))
        return np.searchsorted(node_words, earliest), stops


def _room_for_nodes(times: Mapping[int, float], phone: int) -> int:
    """Each node takes a frame, and the user may have fixed both edges of a very short phone.

    `times` are the word's fixed boundaries in seconds, by their numbers.
    """
    if phone in times and phone + 1 in times:
        return max(1, round(times[phone + 1] / HOP) - round(times[phone] / HOP))
    return STATES


def build_network(
    words: Sequence[Word], phones: PhoneSet, *, coarse: bool = False
) -> AlignmentGraph:
    """The emissions must have a column for each state of each phone, and one for any sound.

    A `coarse` network serves to find the way through a long recording. It has one node and one
    column for each phone, and may pass over words and over speech that the words lack.
    """
    states = 1 if coarse else STATES
    columns: list[int] = []
    duration_models: list[int] = []
    node_phones: list[int] = []
    arcs: list[list[tuple[int, float]]] = []
    labels: list[str] = []
    word_indices: list[int] = []
    fixed: list[tuple[int, float]] = []

    def add_phone(
        label: str,
        word: int,
        incoming: list[tuple[int, float]],
        duration: int,
        max_nodes: int = STATES,
    ) -> int:
        """Add the nodes of a phone or pause, and return the last."""
        number = phones.numbers[label] if label else PAUSE
        for state in range(1 if number in (PAUSE, phones.any_sound) else min(states, max_nodes)):
            columns.append(number * states + state)
            duration_models.append(_ONE_FRAME if coarse else duration)
            node_phones.append(len(labels))
            arcs.append(incoming)
            incoming = [(len(columns) - 1, 0.0)]
        labels.append(label)
        word_indices.append(word)
        return len(columns) - 1

    def add_mismatch(word: int, sources: list[int], skips: list[tuple[int, float]]) -> int:
        node = add_phone(
            "", word, [(node, _MISMATCH_SCORE) for node in sources] + skips, _ONE_FRAME
        )
        columns[node] = phones.any_sound
        return node

    word_ends: list[int] = []
    skips: list[tuple[int, float]] = []
    for index, word in enumerate(words):
        pause_score = word.pause_score / (COARSE_STEP if coarse else 1)
        is_expected = index == 0 or word.pause_score == 0
        into_pause = [(node, pause_score) for node in word_ends]
        sources = [
            *word_ends,
            add_phone("", index, into_pause, _ONE_FRAME if is_expected else _PAUSE),
        ]
        if coarse:
            sources.append(add_mismatch(index, sources, skips))
            skips = [(sources[-1], _SKIPPED_PHONE_SCORE * len(word.pronunciations[0]))]
        into_word = [(node, 0.0) for node in sources]
        word_ends = []
        times = dict(word.fixed_boundaries)
        for pronunciation in word.pronunciations:
            boundaries = [len(columns)]
            incoming = into_word
            for number, label in enumerate(pronunciation):
                duration = _ONE_FRAME if label in phones.brief else _STATE
                last = add_phone(label, index, incoming, duration, _room_for_nodes(times, number))
                incoming = [(last, 0.0)]
                boundaries.append(len(columns))
            word_ends.append(len(columns) - 1)
            fixed += [(boundaries[number], time) for number, time in word.fixed_boundaries]
    ends = [*word_ends, add_phone("", len(words), [(node, 0.0) for node in word_ends], _ONE_FRAME)]
    if coarse:
        ends.append(add_mismatch(len(words), ends, skips))

    start_scores, end_scores = np.full((2, len(columns)), NEVER)
    start_scores[[0, *(node for node, into in enumerate(arcs) if (0, 0.0) in into)]] = 0
    end_scores[ends] = 0
    hmm = HMM(
        columns=np.array(columns),
        duration_models=np.array(duration_models),
        durations=_durations(),
        first_arcs=np.cumsum([0, *map(len, arcs)]),
        arc_sources=np.array([source for into in arcs for source, _ in into]),
        arc_scores=np.array([score for into in arcs for _, score in into]),
        start_scores=start_scores,
        end_scores=end_scores,
        bonus_weights=np.diff(node_phones, prepend=-1).astype(np.float32),
    )
    return AlignmentGraph(
        hmm, np.array(node_phones), tuple(labels), np.array(word_indices), tuple(fixed)
    )
