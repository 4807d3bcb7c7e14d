"""A trained identifier: its verdict on one recording, and its scores on many."""

from dataclasses import fields
from typing import Any

import numpy as np
from scipy.special import expit

from phonotope.plugin import (
    UNSURE,
    Analysis,
    Corpus,
    Floats,
    InputError,
    Ints,
    Mask,
    Model,
    Network,
    PoolingNetwork,
    Recording,
    Report,
    Stage,
    entropy,
    first_names,
    in_parallel,
    is_language,
    language_name,
    single_blas,
    softmax,
    unit_length,
)
from phonotope_plugins.pipelines.language import context
from phonotope_plugins.pipelines.language.documents import Concepts, FrameQuantizer, joined

_MIN_SECONDS, _MIN_FRACTION, _MIN_VARIETY = 1.0, 0.1, 0.08
_MIN_PERPLEXITY, _NEIGHBOURS = 0.047, 9
_NOISE_SECONDS = 2.0
"""With this much speech, chance moves a document as far as its language does."""
_SHARPNESS, _OTHER_SHARPNESS = 2.5, 4.0
"""Log-odds for a unit of cosine at one second of speech: between languages, and against none."""
_VERSION_1_MIN_PROBABILITY = 0.6
_FILES_AT_ONCE = 8


def run(stage: Stage, analysis: Analysis) -> None:
    """Sets the units and the verdict, and in `extra` the (languages,) probabilities and cosines."""
    arrays = stage.arrays
    quantizer = FrameQuantizer(*(arrays[each.name] for each in fields(FrameQuantizer)))
    units = analysis.units = quantizer.units(analysis.rows)
    tokens = quantizer.tokens(units)
    seconds = len(tokens) * analysis.hop
    speech_like = len(tokens) >= _MIN_FRACTION * len(units)
    enough = speech_like and seconds >= _MIN_SECONDS
    if enough:
        enough = speech_like = _varied(tokens, seconds, int(quantizer.speech.sum()))
    point = Concepts.from_arrays(arrays).point(tokens, len(quantizer.codebook))
    direction = unit_length(point[None])[0]
    needed = np.sqrt((1 + _NOISE_SECONDS / 10) / (1 + _NOISE_SECONDS / np.clip(seconds, 1, 10)))
    # For each language, the similarity at which one that the model lacks is just as likely.
    other = np.full(len(arrays["class_points"]), stage.settings["threshold"] * needed)
    if context_weight := stage.settings.get("context_weight"):
        second = _context_point(stage, analysis.rows, quantizer.speech[units])
        direction = joined(point[None], second[None], context_weight)[0]
        background = np.dot(*unit_length(np.array([second, arrays["context_background"]])))
        other += context_weight * (background + arrays["context_margins"] - other)
    cosines = unit_length(arrays["class_points"]) @ direction
    # Little speech is weak evidence, so the probabilities start out equal and then sharpen.
    weight = np.sqrt(min(seconds, 20)) if enough else 1e-3
    probabilities = softmax(weight * _evidence(stage, direction, cosines))
    best, doubt, least = int(probabilities.argmax()), "", _VERSION_1_MIN_PROBABILITY
    if "context_weight" in stage.settings:  # Version-1 models leave no probability for others.
        known = expit(_OTHER_SHARPNESS * weight * (cosines - other)[best]) if enough else 1e-6
        probabilities, least = probabilities * np.float32(known), 0.5
        analysis.extra["other_probability"] = np.array(1 - known, np.float32)
    if not speech_like:
        doubt = "This does not sound like speech."
    elif not enough:
        doubt = "There is less than a second of speech."
    elif cosines[best] < other[best]:
        doubt = "It is not close to any language that the model knows."
    elif probabilities[best] <= least:
        doubt = "No language is clearly likelier than the others."
    analysis.verdict = UNSURE if doubt else analysis.classes[best]
    if doubt:
        analysis.notes.insert(0, doubt)
    analysis.extra |= {"probabilities": probabilities, "similarities": cosines}
    analysis.extra["speech_seconds"] = np.array(seconds)
    if enough:
        analysis.extra["document"] = direction @ arrays["document_plane"]


def _context_point(stage: Stage, frames: Floats, speech: Mask) -> Floats:
    """The position in the context stream's concept space of the frames that are `speech`."""
    quantizer = context.ContextQuantizer.from_arrays(stage.arrays)
    tokens: Ints = np.empty(0, np.int32)
    if speech.any():
        projection = PoolingNetwork.from_arrays(stage.arrays, "projection")
        units = quantizer.frame_units(context.context_logits(projection, frames), len(frames))
        tokens = units[speech][:: context.STEP]
    return Concepts.from_arrays(stage.arrays, "context_").point(tokens, len(quantizer.codebook))


def _varied(tokens: Ints, seconds: float, codewords: int) -> bool:
    """Speech keeps changing; a hum that passes the gate stays on a few codewords."""
    counts = np.unique(tokens, return_counts=True)[1]
    perplexity = np.exp(entropy(counts))
    spread = perplexity >= _MIN_PERPLEXITY * codewords * min(1, seconds / 8) ** 0.5
    return bool(spread and len(counts) >= _MIN_VARIETY * codewords)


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


def language_of(recording: Recording, label: str | None) -> str:
    return recording.speaker if label == "speaker" else recording.tags.get(label or "", "")


def score(model: Model, corpus: Corpus, label: str | None, report: Report) -> dict[str, Any]:
    """Each file is one trial. Those in other languages count only under `unknown_unsure`."""
    files = [each for each in corpus.recordings if language_of(each, label)]
    labels = [language_of(each, label) for each in files]
    indices = {name: index for index, name in enumerate(model.classes)}
    truth = np.array([indices.get(name, -1) for name in labels], dtype=int)
    known, count = truth >= 0, len(indices)
    expected = (
        "The model expects recordings in folders named after its languages "
        f"({first_names(model.classes, 20)}), as in {model.classes[0]}/speaker/file.wav."
    )
    others = sorted(set(labels) - set(indices))
    by_name = {language_name(name).casefold(): name for name in model.classes}
    for name in others:
        # Scoring it as an unknown language would count every right answer as an error.
        if model_name := by_name.get(language_name(name).casefold()):
            raise InputError(f"{expected} Rename {name} to {model_name}.")
    if not known.any() and not any(map(is_language, others)):
        detail = f"These are labelled {first_names(others)}." if files else "These have no labels."
        raise InputError(f"{expected} {detail}")

    def identify(index: int, _: int) -> tuple[int, bool]:
        analysis = model.analyse(files[index].path)
        return int(analysis.extra["probabilities"].argmax()), analysis.verdict != UNSURE

    found = []
    for start in range(0, len(files), _FILES_AT_ONCE):
        report(start / len(files), "Scoring")
        batch = range(start, min(len(files), start + _FILES_AT_ONCE))
        with single_blas():
            found += in_parallel(identify, [range(at, at + 1) for at in batch])
    predicted, sure = map(np.array, zip(*found, strict=True))
    scores: dict[str, Any] = {"files": len(files)}
    if known.any():
        cells = np.bincount((truth * count + predicted)[known], minlength=count**2)
        scores["accuracy"] = float((predicted == truth)[known].mean())
        scores |= {
            "coverage": float(sure[known].mean()),
            "confusion": cells.reshape(count, -1).tolist(),
        }
    if not known.all():
        scores["unknown_unsure"] = float(1 - sure[~known].mean())
    if not known.any():
        scores["notes"] = [f"There is no accuracy, since all are other languages. {expected}"]
    return scores
