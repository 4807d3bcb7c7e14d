"""A trained identifier: its verdict on one recording, and its scores on many."""

from typing import Any

import numpy as np

from phonotope.plugin import (
    UNSURE,
    Analysis,
    Corpus,
    InputError,
    Model,
    Recording,
    Report,
    Stage,
    Tier,
    first_names,
    in_parallel,
    is_language,
    language_name,
    single_blas,
)
from phonotope_plugins.pipelines.language.context import LanguageOutputs
from phonotope_plugins.pipelines.language.judgement import Judgement, Speech, judge
from phonotope_plugins.pipelines.language.stretches import Stretch, stretches

_FILES_AT_ONCE = 8


def run(stage: Stage, analysis: Analysis) -> None:
    """Sets the units and the verdict, and in `extra` the (languages,) probabilities and cosines.

    If the language changes, the tier "language" says when, and the verdict is on the longest
    stretch in a known language.
    """
    speech = Speech.of_frames(stage, analysis.rows, analysis.hop)
    analysis.units = speech.units
    if LanguageOutputs.are_in(stage.arrays):
        parts = stretches(stage, speech)
    else:
        parts = [(slice(None), judge(stage, speech))]
    judgement = max((part for _, part in parts), key=lambda part: (not part.doubt, part.seconds))
    analysis.verdict = _verdict(judgement, analysis.classes)
    if len(parts) > 1:
        _add_stretches(analysis, parts)
    if judgement.doubt:
        analysis.notes.insert(0, judgement.doubt)
    if judgement.other is not None:
        analysis.extra["other_probability"] = np.array(judgement.other, np.float32)
    analysis.extra["probabilities"] = judgement.probabilities
    analysis.extra["similarities"] = judgement.similarities
    analysis.extra["speech_seconds"] = np.array(judgement.seconds)
    if judgement.direction is not None:
        analysis.extra["document"] = judgement.direction @ stage.arrays["document_plane"]


def _verdict(judgement: Judgement, classes: tuple[str, ...]) -> str:
    if judgement.doubt:
        return UNSURE
    return classes[judgement.probabilities.argmax()]


def _add_stretches(analysis: Analysis, parts: list[Stretch]) -> None:
    """The tier, and the (stretches, languages + 1) probabilities, with any other language last."""
    assert analysis.times is not None
    firsts = [frames.start for frames, _ in parts]
    starts = (analysis.times[firsts] - analysis.hop / 2).round(2).clip(0)
    ends = np.append(starts[1:], (analysis.times[-1] + analysis.hop / 2).round(2))
    verdicts = tuple(_verdict(part, analysis.classes) for _, part in parts)
    analysis.tiers["language"] = Tier(starts, ends, verdicts, "model")
    analysis.extra["stretch_probabilities"] = np.array(
        [np.append(part.probabilities, part.other or 0) for _, part in parts]
    )


def language_of(recording: Recording, label: str | None) -> str:
    if label == "speaker":
        return recording.speaker
    return recording.tags.get(label or "", "")


def score(model: Model, corpus: Corpus, label: str | None, report: Report) -> dict[str, Any]:
    """Each file is one trial. Those in other languages count only under `unknown_unsure`."""
    files = [recording for recording in corpus.recordings if language_of(recording, label)]
    labels = [language_of(file, label) for file in files]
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
        model_name = by_name.get(language_name(name).casefold())
        if model_name:
            raise InputError(f"{expected} Rename {name} to {model_name}.")
    if not known.any() and not any(map(is_language, others)):
        detail = "These have no labels."
        if files:
            detail = f"These are labelled {first_names(others)}."
        raise InputError(f"{expected} {detail}")

    def identify(index: int, _: int) -> tuple[int, bool]:
        analysis = model.analyse(files[index].path)
        return int(analysis.extra["probabilities"].argmax()), analysis.verdict != UNSURE

    by_clip = []
    for start in range(0, len(files), _FILES_AT_ONCE):
        report(start / len(files), "Scoring")
        batch = range(start, min(len(files), start + _FILES_AT_ONCE))
        with single_blas():
            by_clip += in_parallel(identify, [range(at, at + 1) for at in batch])
    predicted, sure = map(np.array, zip(*by_clip, strict=True))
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
