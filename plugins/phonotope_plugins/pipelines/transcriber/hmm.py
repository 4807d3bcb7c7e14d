"""Merges frames into phones by the best path through a hidden Markov model."""

from collections.abc import Sequence

import numpy as np

from phonotope.plugin import HMM, Analysis, Array, Floats, Stage, Tier, best_path, frozen
from phonotope_plugins.pipelines.transcriber.quasi import LOG_POSTERIORS
from phonotope_plugins.pipelines.transcriber.tiers import PHONES, class_indices, frame_labels

_CHAIN_SECONDS = 0.16
_SMOOTHING = 10.0  # Examples' worth of weight for what all phones do.


def count_phones(tiers: Sequence[Tier], classes: Sequence[str], hop: float) -> dict[str, Array]:
    """Estimate log-probabilities from phone tiers, for frames `hop` seconds apart.

    They are the (classes,) `priors`, the (from, to) `bigrams`, and the (classes, states)
    probabilities to `leave` a phone from each state and to `stay` in it.
    """
    count = len(classes)
    states = min(32, max(2, round(_CHAIN_SECONDS / hop)))
    pairs, ended, lasted = np.zeros((count, count)), *np.zeros((2, count, states))
    for tier in tiers:
        known = (codes := class_indices(tier.labels, classes)) >= 0
        codes = codes[known]
        frames = np.rint((tier.ends - tier.starts)[known] / hop).clip(1)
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
    count = emissions.shape[1]
    states = arrays["leave"].shape[-1]
    shapes = [table.shape for table in (arrays["priors"], *transitions)]
    if shapes != [(count,), (count, count), (count, states), (count, states)] or not states:
        raise ValueError("its tables are for other classes")
    hmm = HMM.fully_connected(*(frozen(settings["weight"] * table) for table in transitions))
    path = best_path(hmm, emissions - frozen(settings["prior"] * arrays["priors"]))
    half = analysis.hop / 2
    edges = np.append(analysis.times[path.edges[:-1]] - half, analysis.times[-1:] + half).clip(0)
    labels = tuple(analysis.classes[phone] for phone in path.nodes.tolist())
    tier = analysis.tiers[PHONES] = Tier(edges[:-1], edges[1:], labels)
    analysis.labels = frame_labels(tier, analysis)
