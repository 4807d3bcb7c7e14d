"""A trained identifier: its verdict on one recording, and its scores on many."""

from dataclasses import fields
from typing import Any

import numpy as np

from phonotope.algorithms.metrics import entropy
from phonotope.algorithms.network import Network, softmax
from phonotope.arrays import Floats, Ints, Report
from phonotope.data.corpus import Corpus, Recording
from phonotope.errors import InputError
from phonotope.kernels.threads import in_parallel, single_blas
from phonotope.model.model import Model
from phonotope.plugin.stage import UNSURE, Analysis, Stage
from phonotope_plugins.pipelines.language.documents import Concepts, Tokeniser, directions_of

_MIN_SECONDS, _MIN_SHARE, _MIN_VARIETY = 1.0, 0.1, 0.08
_MIN_PERPLEXITY, _NEIGHBOURS = 0.047, 9
_NOISE_SECONDS = 2.0
"""With this much speech, chance moves a document as far as its language does."""
_FILES_AT_ONCE = 8


def run(stage: Stage, analysis: Analysis) -> None:
    arrays = stage.arrays
    tokeniser = Tokeniser(*(arrays[each.name] for each in fields(Tokeniser)))
    concepts = Concepts(*(arrays[each.name] for each in fields(Concepts)))
    units = analysis.units = tokeniser.units(analysis.rows)
    tokens = tokeniser.tokens(units)
    seconds = len(tokens) * analysis.hop
    enough = seconds >= _MIN_SECONDS and len(tokens) >= _MIN_SHARE * len(units)
    enough = enough and _varied(tokens, seconds, int(tokeniser.speech.sum()))
    point = concepts.point(tokens, len(tokeniser.codebook))
    cosines = directions_of(arrays["class_points"]) @ directions_of(point)
    # Little speech says little, so the probabilities start even and firm up.
    firmness = np.sqrt(min(seconds, 20)) if enough else 1e-3
    chances = softmax(firmness * _evidence(stage, point, cosines))
    needed = np.sqrt((1 + _NOISE_SECONDS / 10) / (1 + _NOISE_SECONDS / np.clip(seconds, 1, 10)))
    best = int(chances.argmax())
    sure = enough and cosines[best] >= stage.settings["threshold"] * needed and chances[best] > 0.6
    analysis.verdict = analysis.classes[best] if sure else UNSURE
    analysis.extra |= {"probabilities": chances, "similarities": cosines}
    analysis.extra["speech_seconds"] = np.array(seconds)
    if enough:
        analysis.extra["document"] = directions_of(point) @ arrays["document_plane"]


def _varied(tokens: Ints, seconds: float, codewords: int) -> bool:
    """Speech keeps changing; a hum that passes the gate stays on a few codewords."""
    counts = np.unique(tokens, return_counts=True)[1]
    perplexity = np.exp(entropy(counts))
    spread = perplexity >= _MIN_PERPLEXITY * codewords * min(1, seconds / 8) ** 0.5
    return bool(spread and len(counts) >= _MIN_VARIETY * codewords)


def _evidence(stage: Stage, point: Floats, cosines: Floats) -> Floats:
    """For each language, what a second of speech adds to the log-odds."""
    arrays, direction = stage.arrays, directions_of(point)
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
    return 2.5 * cosines


def language_of(recording: Recording, label: str | None) -> str:
    return recording.speaker if label == "speaker" else recording.tags.get(label or "", "")


def score(model: Model, corpus: Corpus, label: str | None, report: Report) -> dict[str, Any]:
    """Each file is one trial. Those in other languages count only under `unknown_unsure`."""
    files = [each for each in corpus.recordings if language_of(each, label)]
    if not files:
        raise InputError("No recording has a language. Put them in folders: language/[speaker/].")

    def judge(place: int, _: int) -> tuple[int, bool]:
        analysis = model.analyse(files[place].path)
        return int(analysis.extra["probabilities"].argmax()), analysis.verdict != UNSURE

    found = []
    for start in range(0, len(files), _FILES_AT_ONCE):
        report(start / len(files), "Scoring")
        places = range(start, min(len(files), start + _FILES_AT_ONCE))
        with single_blas():
            found += in_parallel(judge, [range(at, at + 1) for at in places])
    said, sure = map(np.array, zip(*found, strict=True))
    numbers = {name: place for place, name in enumerate(model.classes)}
    truth = np.array([numbers.get(language_of(each, label), -1) for each in files])
    known, count = truth >= 0, len(numbers)
    scores: dict[str, Any] = {"files": len(files)}
    if known.any():
        cells = np.bincount((truth * count + said)[known], minlength=count**2)
        scores["accuracy"] = float((said == truth)[known].mean())
        scores |= {
            "coverage": float(sure[known].mean()),
            "confusion": cells.reshape(count, -1).tolist(),
        }
    if not known.all():
        scores["unknown_unsure"] = float(1 - sure[~known].mean())
    return scores
