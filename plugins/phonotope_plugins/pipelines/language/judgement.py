"""An identifier's judgement of one stretch of sound."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.special import expit, log_softmax

from phonotope.plugin import (
    Floats,
    Ints,
    Network,
    PoolingNetwork,
    Stage,
    entropy,
    softmax,
    unit_length,
)
from phonotope_plugins.pipelines.language import context, version_2
from phonotope_plugins.pipelines.language.context import LanguageOutputs
from phonotope_plugins.pipelines.language.documents import Concepts, FrameQuantizer, joined

_MIN_SECONDS = 1.0
_MIN_FRACTION = 0.1
_MIN_VARIETY = 0.08
_MIN_PERPLEXITY = 0.047
_NEIGHBOURS = 9
_NOISE_SECONDS = 2.0
"""With this much speech, chance moves a document as far as its language does."""
_SHARPNESS, _OTHER_SHARPNESS = 2.5, 4.0
"""Log-odds for a unit of cosine at one second of speech: between languages, and against none."""
_FRAME_LOG_ODDS, _CONTEXT_LOG_ODDS = 8.0, 4 / 3
"""Before `context_weight` divides them: for a unit of cosine, and of log-probability."""
_OTHER_LOG_PRIOR, _UNRECOGNISED_LOG_PRIOR = -0.25, -1.25
"""Of any other language, and of one that only the frame tokens can name; else it is 0."""
_VERSION_1_MIN_PROBABILITY = 0.6


@dataclass(frozen=True, eq=False)
class Speech:
    """What an identifier needs of some sound."""

    units: Ints
    """The codeword of each frame."""
    logits: Floats | None
    """The projection's (contexts, 99) outputs, if the identifier has one."""
    hop: float

    @classmethod
    def of_frames(cls, stage: Stage, frames: Floats, hop: float) -> "Speech":
        logits = None
        if stage.settings.get("context_weight"):
            projection = PoolingNetwork.from_arrays(stage.arrays, "projection")
            logits = context.context_logits(projection, frames)
        return cls(frame_quantizer(stage).units(frames), logits, hop)


@dataclass(frozen=True, eq=False)
class Judgement:
    probabilities: Floats
    """(languages,). With `other`, they add up to 1."""
    other: float | None
    """The probability of a language that the model lacks; None from models of format version 1."""
    doubt: str
    """Why no language is named; empty if one is."""
    similarities: Floats
    """(languages,): the cosines to the languages' means."""
    seconds: float
    """Of speech."""
    direction: Floats | None
    """The document's place in the concept space, if there is speech enough."""


def frame_quantizer(stage: Stage) -> FrameQuantizer:
    return FrameQuantizer(*(stage.arrays[field.name] for field in fields(FrameQuantizer)))


def judge(stage: Stage, speech: Speech, frames: slice = slice(None)) -> Judgement:
    """Which language some `frames` of the speech are in."""
    arrays, settings = stage.arrays, stage.settings
    positions = np.arange(*frames.indices(len(speech.units)))
    spoken = positions[arrays["speech"][speech.units[frames]]]
    tokens = speech.units[spoken]
    seconds = len(spoken) * speech.hop
    doubt = _doubt_of_speech(tokens, len(positions), seconds, int(arrays["speech"].sum()))
    point = Concepts.from_arrays(arrays).point(tokens, len(arrays["codebook"]))
    direction = unit_length(point[None])[0]
    # For each language, the similarity at which one that the model lacks is just as likely.
    needed = np.full(len(arrays["class_points"]), _needed_similarity(stage, seconds))
    log_odds = None
    if speech.logits is not None:
        logits = speech.logits[spoken[:: context.STEP] // context.STEP]
        if version_2.has_context_tokens(stage):
            second = version_2.context_point(arrays, logits)
            background = version_2.background_similarities(arrays, second)
            needed += settings["context_weight"] * (background - needed)
        else:
            log_odds = combined_log_odds(stage, point, logits, seconds)
            second = softmax(log_odds)
        direction = joined(point[None], second[None], settings["context_weight"])[0]
    cosines = unit_length(arrays["class_points"]) @ direction

    # Little speech is weak evidence, so the probabilities start out equal and then sharpen.
    weight = 1e-3 if doubt else np.sqrt(min(seconds, 20))
    probabilities = softmax(weight * _evidence(stage, direction, cosines))
    if log_odds is not None and settings["classifier"] == "mean" and not doubt:
        probabilities = softmax(log_odds[:-1])
    best = int(probabilities.argmax())
    if doubt:
        known = 1e-6
    elif log_odds is None:
        known = float(expit(_OTHER_SHARPNESS * weight * (cosines - needed)[best]))
    else:
        known = float(1 - softmax(log_odds)[-1])
    other = None
    least = _VERSION_1_MIN_PROBABILITY
    if "context_weight" in settings:
        probabilities = probabilities * np.float32(known)
        other, least = 1 - known, 0.5
    if doubt:
        return Judgement(probabilities, other, doubt, cosines, seconds, None)
    if known < 0.5:
        doubt = "It is not close to any language that the model knows."
    elif probabilities[best] <= least:
        doubt = "No language is clearly likelier than the others."
    return Judgement(probabilities, other, doubt, cosines, seconds, direction)


def combined_log_odds(stage: Stage, point: Floats, logits: Floats, seconds: float) -> Floats:
    """(languages + 1,), with any other language last, from the evidence of both streams.

    `point` is a document in the concept space of the frame tokens, and `logits` holds the
    projection's (contexts, 99) outputs for the same `seconds` of speech.
    """
    outputs = LanguageOutputs.from_arrays(stage.arrays)
    weight = stage.settings["context_weight"]
    means = stage.arrays["class_points"][:, : len(point)]
    cosines = unit_length(means) @ unit_length(point[None])[0]
    margins = cosines - _needed_similarity(stage, seconds)
    mean_logits = logits.sum(axis=0) / max(1, len(logits))
    own, shared, other = outputs.log_probabilities(log_softmax(mean_logits))
    context_scale = weight * _CONTEXT_LOG_ODDS
    by_own_output = context_scale * own + (1 - weight) * _FRAME_LOG_ODDS * margins
    # Where the projection cannot tell a language from others, the frame tokens must do it all.
    by_frames = context_scale * shared + _FRAME_LOG_ODDS * margins + _UNRECOGNISED_LOG_PRIOR
    log_odds = np.maximum(by_own_output, by_frames)
    return np.append(log_odds, context_scale * other + _OTHER_LOG_PRIOR).astype(np.float32)


def _needed_similarity(stage: Stage, seconds: float) -> float:
    """The setting `threshold`, which is for ten seconds, lowered for less speech."""
    shrinkage = (1 + _NOISE_SECONDS / 10) / (1 + _NOISE_SECONDS / np.clip(seconds, 1, 10))
    return float(stage.settings["threshold"] * np.sqrt(shrinkage))


def _doubt_of_speech(tokens: Ints, frames: int, seconds: float, codewords: int) -> str:
    """Why these tokens, from that many frames, cannot be judged; empty if they can."""
    not_speech = "This does not sound like speech."
    if len(tokens) < _MIN_FRACTION * frames:
        return not_speech
    if seconds < _MIN_SECONDS:
        return "There is less than a second of speech."
    # Speech keeps changing; a hum that passes the gate stays on a few codewords.
    counts = np.unique(tokens, return_counts=True)[1]
    perplexity = np.exp(entropy(counts))
    is_spread = perplexity >= _MIN_PERPLEXITY * codewords * min(1, seconds / 8) ** 0.5
    if is_spread and len(counts) >= _MIN_VARIETY * codewords:
        return ""
    return not_speech


def _evidence(stage: Stage, direction: Floats, cosines: Floats) -> Floats:
    """For each language, what a second of speech adds to the log-odds."""
    arrays = stage.arrays
    match stage.settings["classifier"]:
        case "knn":
            near = np.argsort(-arrays["neighbours"] @ direction)[:_NEIGHBOURS]
            votes = np.bincount(arrays["document_labels"][near], minlength=len(cosines))
            return 2 * votes / len(near) + 0.01 * cosines
        case "ann":
            return np.asarray(
                np.log(Network.from_arrays(arrays, "network").probabilities(direction[None])[0, 0])
                / 3
            )
    return _SHARPNESS * cosines
