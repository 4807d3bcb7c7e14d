"""Turns any classifier's output into quasi-phonemes and log-probabilities.

A quasi-phoneme is Kohonen's term for the label of one frame, before frames are merged.
"""

from collections.abc import Sequence

import numpy as np

from phonotope.plugin import CODEBOOK_ARRAYS, Analysis, Array, Floats, Ints, Stage, class_distances
from phonotope_plugins.pipelines.transcriber.tiers import QUASI, label_frames

LOG_POSTERIORS = "log_posteriors"
"""The key in `Analysis.extra` of the (frames, classes) array that later stages read."""
_FLOOR = np.float32(1e-6)
_BLOCK = 16_384


def quasi_stage(classifier: Sequence[Stage], temperature: float) -> Stage:
    """The stage after `classifier`. Of a labelled codebook it keeps the arrays, for distances."""
    arrays = classifier[-1].arrays
    labelled = "prototypes" in arrays and "labels" in arrays
    kept = {name: arrays[name] for name in CODEBOOK_ARRAYS if labelled and name in arrays}
    return Stage("quasi-phonemes", kept, {"temperature": temperature})


def class_scores(stage: Stage, analysis: Analysis) -> Floats:
    """(frames, classes), higher for the likelier: from posteriors, else distances, else labels."""
    if analysis.posteriors is not None:
        scores: Floats = analysis.posteriors + _FLOOR
        return np.log(scores, out=scores)
    if "prototypes" in stage.arrays:
        scores = class_distances(analysis.rows, stage.arrays, len(analysis.classes))
        return np.negative(np.sqrt(scores, out=scores), out=scores)
    chosen = np.arange(len(analysis.classes)) == np.asarray(analysis.labels)[:, None]
    return np.asarray(chosen.astype(np.float32))


def log_posteriors(scores: Floats, temperature: float) -> Floats:
    """The log of the softmax of each row of scores / temperature, with a floor."""
    odds: Array = np.exp((scores - scores.max(axis=1, keepdims=True)) / np.float32(temperature))
    logarithms: Floats = np.log(odds / odds.sum(axis=1, keepdims=True) + _FLOOR)
    return logarithms


def best_temperature(scores: Floats, truth: Ints) -> float:
    """The softmax temperature under which (n, classes) scores make the true classes likeliest."""
    rows = np.arange(len(truth))
    tried = (2 ** np.arange(-8, 10, 0.5)).tolist()
    return float(max(tried, key=lambda scale: log_posteriors(scores, scale)[rows, truth].sum()))


def label(analysis: Analysis, scores: Floats, temperature: float) -> None:
    """Set the quasi-phonemes and posteriors. `scores` is overwritten, to save memory."""
    label_frames(analysis, QUASI, scores.argmax(axis=1).astype(np.int32))
    for start in range(0, len(scores), _BLOCK):
        block = scores[start : start + _BLOCK]
        block[:] = log_posteriors(block, temperature)
    analysis.extra[LOG_POSTERIORS] = scores
    analysis.posteriors = None
    analysis.posteriors = np.exp(scores)
    analysis.posteriors /= analysis.posteriors.sum(axis=1, keepdims=True)


def run(stage: Stage, analysis: Analysis) -> None:
    label(analysis, class_scores(stage, analysis), stage.settings["temperature"])
