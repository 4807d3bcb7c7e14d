"""Moves the HMM's boundaries to where a phonetician would put them.

The HMM finds the right phones, but places their edges only roughly. Each boundary is therefore
weighed again at the frames around it, by cues such as the change of the spectrum and the durations
that would result. It goes to the mean of the resulting distribution.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from phonotope.alignment import acoustics
from phonotope.alignment.prototypes import PAUSE, STATES
from phonotope.base.arrays import Floats, Ints, Mask

OFFSETS = np.arange(-24, 25)
"""The frames that are tried, counted from the HMM's boundary."""
CUES = ("nearness", "lateness", "prototypes", "durations", "turn", "loudness", "spectrum", "level")
WEIGHTS = {
    "after a pause": (0.1, -0.3, 0.7, 1.0, 1.0, 0.7, 1.6, 0.0),
    "stop after a pause": (0.0, 0.4, 1.4, 0.0, 0.1, 0.0, 0.0, 0.2),
    "before a pause": (0.5, 0.7, 0.3, 0.1, 0.4, 0.0, 1.7, 0.6),
    "approximant to vowel": (0.6, -0.5, 0.0, 2.6, 0.7, 1.6, 0.0, 0.0),
    "other vocalic": (0.4, 0.0, 0.4, 1.9, 1.2, 0.6, 1.2, 0.3),
    "other": (0.4, 0.7, 1.7, 1.2, 1.4, 1.7, 0.5, 0.2),
}
"""For each kind of boundary, the weight of each cue."""

_MARGIN = 2
"""Frames that must be left of each neighbouring phone."""
_VOCALIC = ("vowel", "approximant")


def kind_of_boundary(before: str, after: str) -> str:
    """The key in `WEIGHTS`, from the broad classes of the two phones."""
    if before == "silence":
        if after == "stop":
            return "stop after a pause"
        return "after a pause"
    if after == "silence":
        return "before a pause"
    if (before, after) == ("approximant", "vowel"):
        return "approximant to vowel"
    if before in _VOCALIC and after in _VOCALIC:
        return "other vocalic"
    return "other"


def refined(edges: Ints, cues: Floats, classes: Sequence[str], movable: Mask) -> Floats:
    """The (phones + 1,) edges in frames, after moving the inner ones that are `movable`.

    `classes` are the broad classes of the phones.
    """
    weights = np.array(
        [WEIGHTS[kind_of_boundary(*pair)] for pair in pairwise(classes)],
        np.float32,
    )
    scores = np.where(allowed_offsets(edges), np.vecdot(cues, weights[:, None]), -np.inf)
    probabilities = np.exp(scores - scores.max(axis=1, keepdims=True))
    moved = edges.astype(np.float64)
    moved[1:-1] += movable * (probabilities @ OFFSETS) / probabilities.sum(axis=1)
    # Both ends of a phone may have moved inwards, past each other.
    crushed = np.flatnonzero(np.diff(moved) < 1)
    while len(crushed):
        moved[crushed], moved[crushed + 1] = edges[crushed], edges[crushed + 1]
        crushed = np.flatnonzero(np.diff(moved) < 1)
    return moved


def allowed_offsets(edges: Ints) -> Mask:
    """(boundaries, offsets): whether a boundary may move there."""
    frames = edges[1:-1, None] + OFFSETS
    inside = (frames >= edges[:-2, None] + _MARGIN) & (frames <= edges[2:, None] - _MARGIN)
    return np.asarray(inside | (OFFSETS == 0))


def boundary_cues(
    sound: acoustics.SpeechStretch,
    features: Floats,
    emissions: Floats,
    edges: Ints,
    phones: Ints,
    log_durations: Floats,
) -> Floats:
    """(boundaries, offsets, cues): the evidence for each inner edge at each of `OFFSETS`.

    `features` are the standardised MFCCs. `phones` are the numbers of the aligned phones, and
    `log_durations` the logarithm of the usual frames in each.
    """
    spectrum = sound.relative_spectrum()
    starts = edges[:-2, None]
    boundaries = edges[1:-1, None]
    ends = edges[2:, None]
    frames = np.clip(boundaries + OFFSETS, 0, len(spectrum) - 1)
    before, after = phones[:-1, None], phones[1:, None]

    def best_state(phone: Ints) -> Floats:
        columns = [np.minimum(STATES * phone + state, emissions.shape[1] - 1) for state in range(3)]
        return np.asarray(np.maximum.reduce([emissions[frames, column] for column in columns]))

    def duration_score(phone: Ints, lengths: Ints, usual: Floats) -> Floats:
        return np.asarray((phone != PAUSE) * -np.square(np.log(lengths.clip(1)) - usual[:, None]))

    def size_of_change(values: Floats, reach: int) -> Floats:
        return np.asarray(np.log(0.1 + np.linalg.norm(acoustics.change(values, reach), axis=1)))

    level = acoustics.decibels(spectrum)
    peaks = np.maximum.reduceat(level, edges[:-1])
    cues = {
        "nearness": -np.abs(OFFSETS) / 4,
        "lateness": OFFSETS / 4,
        "prototypes": _accumulated(np.tanh((best_state(before) - best_state(after)) / 4)),
        "durations": duration_score(before, frames - starts, log_durations[:-1])
        + duration_score(after, ends - frames, log_durations[1:]),
        "turn": _turn(features[:, : acoustics.CEPSTRA], edges, frames),
        "loudness": size_of_change(acoustics.loudness(spectrum), 3)[frames],
        "spectrum": size_of_change(acoustics.cepstra(spectrum, 60) / 10, 6)[frames],
        "level": _accumulated(np.tanh((level[frames] - peaks[:-1, None] + 8) / 4)),
    }
    return np.stack(np.broadcast_arrays(*(cues[name] for name in CUES)), axis=2, dtype=np.float32)


def _accumulated(preferences: Floats) -> Floats:
    """From how much each frame prefers the earlier phone, the score of a boundary before it."""
    return np.asarray((np.cumsum(preferences, axis=1) - preferences) / 4)


def _turn(cepstra: Floats, edges: Ints, frames: Ints) -> Floats:
    """How fast the spectrum moves at `frames`, in the direction from one phone to the next."""
    reach, boundaries = 20, edges[1:-1]
    middles = (edges[:-1] + edges[1:]) // 2
    firsts = np.clip(middles[:-1] - 2, np.maximum(boundaries - reach, 0), boundaries - 1)
    stops = np.clip(middles[1:] + 2, boundaries + 1, np.minimum(boundaries + reach, len(cepstra)))
    sums = np.concatenate([np.zeros_like(cepstra[:1]), np.cumsum(cepstra, axis=0)])
    earlier = (sums[boundaries] - sums[firsts]) / (boundaries - firsts)[:, None]
    later = (sums[stops] - sums[boundaries]) / (stops - boundaries)[:, None]
    directions = later - earlier
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-6
    speeds = np.vecdot(acoustics.change(cepstra, 2)[frames], directions[:, None])
    return np.asarray(np.arcsinh(speeds))
