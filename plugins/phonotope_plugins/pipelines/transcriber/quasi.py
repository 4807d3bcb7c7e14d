"""Turns what any classifier says of the frames into quasi-phonemes and class log-probabilities."""

from collections.abc import Sequence

import numpy as np

from phonotope.algorithms.class_distances import CODEBOOK_ARRAYS, class_distances
from phonotope.arrays import Array, Floats, Ints
from phonotope.plugin.stage import Analysis, Stage
from phonotope_plugins.pipelines.transcriber.tiers import QUASI, label_frames

EVIDENCE = "log_posteriors"
_LEAST = 1e-6


def quasi_stage(classifier: Sequence[Stage], temperature: float) -> Stage:
    arrays = classifier[-1].arrays
    labelled = "prototypes" in arrays and "labels" in arrays
    kept = {name: arrays[name] for name in CODEBOOK_ARRAYS if name in arrays} if labelled else {}
    return Stage("quasi-phonemes", kept, {"temperature": temperature})


def class_scores(stage: Stage, analysis: Analysis) -> Floats:
    """(frames, classes), higher for the likelier: from posteriors, else distances, else labels."""
    if analysis.posteriors is not None:
        return np.asarray(np.log(analysis.posteriors + np.float32(_LEAST)))
    if "prototypes" in stage.arrays:
        return -np.sqrt(class_distances(analysis.rows, stage.arrays, len(analysis.classes)))
    chosen = np.arange(len(analysis.classes)) == np.asarray(analysis.labels)[:, None]
    return np.asarray(chosen.astype(np.float32))


def log_posteriors(scores: Floats, temperature: float) -> Floats:
    shares: Array = np.exp((scores - scores.max(axis=1, keepdims=True)) / np.float32(temperature))
    logarithms: Floats = np.log(shares / shares.sum(axis=1, keepdims=True) + np.float32(_LEAST))
    return logarithms


def best_temperature(scores: Floats, truth: Ints) -> float:
    """The one under which the true classes are likeliest."""
    rows = np.arange(len(truth))
    tried = (2 ** np.arange(-8, 10, 0.5)).tolist()
    return float(max(tried, key=lambda each: log_posteriors(scores, each)[rows, truth].sum()))


def label(analysis: Analysis, scores: Floats, temperature: float) -> None:
    evidence = analysis.extra[EVIDENCE] = log_posteriors(scores, temperature)
    analysis.posteriors = np.exp(evidence)
    analysis.posteriors /= analysis.posteriors.sum(axis=1, keepdims=True)
    label_frames(analysis, QUASI, scores.argmax(axis=1).astype(np.int32))


def run(stage: Stage, analysis: Analysis) -> None:
    label(analysis, class_scores(stage, analysis), stage.settings["temperature"])
