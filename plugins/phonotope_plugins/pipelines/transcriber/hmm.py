"""Merges frames into phones by the best path through a hidden Markov model.

A phone is a left-to-right chain of states, one for each frame since it began. It may be left from
any of them, so the exit probabilities model the phone's duration. The last state loops.
"""

from collections.abc import Sequence

import numpy as np

from phonotope.plugin import Analysis, Array, Floats, Ints, Stage, Tier, frozen, kernel
from phonotope_plugins.pipelines.transcriber.quasi import LOG_POSTERIORS
from phonotope_plugins.pipelines.transcriber.tiers import PHONES, class_indices, frame_labels

_CHAIN_SECONDS = 0.16
_SMOOTHING = 10.0  # Examples' worth of weight for what all phones do.
_NEVER = -1e30


def count_phones(tiers: Sequence[Tier], classes: Sequence[str], hop: float) -> dict[str, Array]:
    """Estimate log-probabilities from phone tiers, for frames `hop` seconds apart.

    They are the (classes,) `priors`, the (from, to) `bigrams`, and the (classes, states)
    probabilities to `leave` a phone from each state and to `stay` in it.
    """
    count, states = len(classes), min(32, max(2, round(_CHAIN_SECONDS / hop)))
    pairs, ended, lasted = np.zeros((count, count)), *np.zeros((2, count, states))
    for tier in tiers:
        known = (codes := class_indices(tier.labels, classes)) >= 0
        codes, frames = codes[known], np.rint((tier.ends - tier.starts)[known] / hop).clip(1)
        np.add.at(pairs, (codes[:-1], codes[1:]), 1)
        np.add.at(ended, (codes, np.minimum(frames, states).astype(int) - 1), 1)
        spent = np.clip(frames[:, None] - np.arange(states), 0, [*[1] * (states - 1), np.inf])
        np.add.at(lasted, codes, spent)
    pooled = (ended.sum(axis=0) + 0.5) / (lasted.sum(axis=0) + 1)
    ending = (ended + _SMOOTHING * pooled) / (lasted + _SMOOTHING)
    arrays = {
        "priors": _normalised(lasted.sum(axis=1) + 1),
        "bigrams": _normalised(pairs + 2 * _SMOOTHING * _normalised(pairs.sum(axis=0) + 1)),
        "leave": ending,
        "stay": 1 - ending,
    }
    return {name: np.log(array).astype(np.float32) for name, array in arrays.items()}


def _normalised(counts: Floats) -> Floats:
    probabilities: Floats = counts / counts.sum(axis=-1, keepdims=True)
    return probabilities


@kernel
def viterbi(
    emissions: Floats, offsets: Floats, bigrams: Floats, leave: Floats, stay: Floats
) -> tuple[Ints, Ints]:
    """The best string of phones and the first frame of each, last phone first (Viterbi, 1967).

    All scores are logarithms. A frame scores (frames, phones) `emissions` minus (phones,)
    `offsets`. `bigrams` is [from, to], and `leave` and `stay` are (phones, states).
    """
    frames, (count, states) = len(emissions), leave.shape
    scores, starts = np.full((count, states), _NEVER), np.zeros((count, states), np.int32)
    exits, entries = np.zeros(count), np.zeros(count)
    first_frames, previous = (
        np.zeros((frames, count), np.int32),
        np.zeros((frames + 1, count), np.int16),
    )
    for frame in range(frames):
        for phone in range(count):
            chain, since = scores[phone], starts[phone]
            looped, looped_since = chain[-1] + stay[phone, -1], since[-1]
            for age in range(states - 1, 0, -1):
                chain[age], since[age] = chain[age - 1] + stay[phone, age - 1], since[age - 1]
            if looped > chain[-1]:
                chain[-1], since[-1] = looped, looped_since
            chain[0], since[0] = entries[phone], frame
            exits[phone] = _NEVER
            for age in range(states):
                chain[age] += emissions[frame, phone] - offsets[phone]
                if chain[age] + leave[phone, age] > exits[phone]:
                    exits[phone], first_frames[frame, phone] = (
                        chain[age] + leave[phone, age],
                        since[age],
                    )
        entries[:] = _NEVER
        for source in range(count):
            for phone in range(count):
                if exits[source] + bigrams[source, phone] > entries[phone]:
                    entries[phone] = exits[source] + bigrams[source, phone]
                    previous[frame + 1, phone] = source
    phones, firsts = np.empty(frames, np.int32), np.empty(frames, np.int32)
    found, last, stop = 0, exits.argmax(), frames
    while stop:
        stop = first_frames[stop - 1, last]
        phones[found], firsts[found] = last, stop
        found, last = found + 1, np.int64(previous[stop, last])
    return phones[:found], firsts[:found]


def hmm_stage(counts: dict[str, Array], weight: float, bonus: float, prior: float) -> Stage:
    """The stage for the tables of `count_phones`.

    `weight` scales transitions, `bonus` is added for each phone, and `prior` scales the log priors
    that are subtracted from the log posteriors.
    """
    return Stage("hmm", counts, {"weight": weight, "bonus": bonus, "prior": prior})


def run(stage: Stage, analysis: Analysis) -> None:
    """Decode the log posteriors into the tier of phones, and relabel the frames to match."""
    assert analysis.times is not None
    arrays, settings = stage.arrays, stage.settings
    emissions = frozen(analysis.extra[LOG_POSTERIORS])
    transitions = arrays["bigrams"] + settings["bonus"], arrays["leave"], arrays["stay"]
    count, states = emissions.shape[1], arrays["leave"].shape[-1]
    shapes = [each.shape for each in (arrays["priors"], *transitions)]
    if shapes != [(count,), (count, count), (count, states), (count, states)] or not states:
        raise ValueError("its tables are for other classes")
    offsets = frozen(settings["prior"] * arrays["priors"])
    weighted = (frozen(settings["weight"] * each) for each in transitions)
    phones, firsts = viterbi(emissions, offsets, *weighted)
    half = analysis.hop / 2
    edges = np.append(analysis.times[firsts[::-1]] - half, analysis.times[-1:] + half).clip(0)
    labels = tuple(analysis.classes[phone] for phone in phones[::-1].tolist())
    tier = analysis.tiers[PHONES] = Tier(edges[:-1], edges[1:], labels)
    analysis.labels = frame_labels(tier, analysis)
