"""The error rate after each stage. A tally is (errors, symbols in the reference)."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

import numpy as np

from phonotope.plugin import (
    Analysis,
    Corpus,
    InputError,
    Ints,
    Model,
    Report,
    Tier,
    first_names,
    is_silence,
)
from phonotope_plugins.pipelines.transcriber import tiers
from phonotope_plugins.pipelines.transcriber.edits import edit_distance
from phonotope_plugins.pipelines.transcriber.letters import written
from phonotope_plugins.pipelines.transcriber.tiers import PHONES, SPELLING
from phonotope_plugins.pipelines.transcriber.utterances import PAUSE, LabelledUtterance, utterances

_STAGE_NAMES = {
    "quasi-phonemes": tiers.QUASI,
    "focusing-context": tiers.DFC,
    "hmm": tiers.HMM,
    "voting": tiers.VOTING,
    "expanding-context": tiers.DEC,
    "spelling": SPELLING,
}
_silent = cache(is_silence)


def spoken(labels: Sequence[str]) -> list[str]:
    """Without the silences."""
    return [label for label in labels if not _silent(label)]


def with_pauses(labels: Sequence[str]) -> list[str]:
    """With each run of silences as one symbol, which is empty."""
    marked = ["" if _silent(label) else label for label in labels]
    return [label for at, label in enumerate(marked) if label or not at or marked[at - 1]]


def tally(reference: Sequence[str], hypothesis: Sequence[str]) -> Ints:
    """(2,): the edit distance and the length of the reference."""
    return np.array([edit_distance(reference, hypothesis), len(reference)])


def rate(counts: Ints) -> float:
    """The error rate of a tally."""
    return float(counts[0] / max(1, counts[1]))


def _comparable(
    reference: Tier, hypothesis: Tier, classes: Collection[str]
) -> tuple[Sequence[str], Sequence[str]]:
    """The labels of both, without phones that the model lacks and what it recognised there."""
    unknown = [not (label in classes or _silent(label)) for label in reference.labels]
    if not any(unknown):
        return reference.labels, hypothesis.labels
    spans = reference.at((hypothesis.starts + hypothesis.ends) / 2).tolist()
    labels, recognised = reference.labels, hypothesis.labels
    return (
        [label for label, skipped in zip(labels, unknown, strict=True) if not skipped],
        [
            label
            for label, span in zip(recognised, spans, strict=True)
            # A neighbour that has spread over the unknown phone is still that neighbour.
            if span < 0
            or not unknown[span]
            or _is_spilled_neighbour(label, span, labels, recognised, spans)
        ],
    )


def _is_spilled_neighbour(
    label: str, span: int, reference: Sequence[str], recognised: Sequence[str], spans: Sequence[int]
) -> bool:
    """Whether `label` is next to the reference's `span`, and missing from its own span."""
    neighbours = [at for at in (span - 1, span + 1) if 0 <= at < len(reference)]
    recognised_spans = set(zip(recognised, spans, strict=True))
    return any(reference[at] == label and (label, at) not in recognised_spans for at in neighbours)


def tier_tally(utterance: LabelledUtterance, analysis: Analysis, name: str) -> Ints:
    """In letters for the spelling, and otherwise in phones without silence."""
    tier = analysis.tiers[name]
    if name != SPELLING:
        return tally(*map(spoken, _comparable(utterance.phones, tier, set(analysis.classes))))
    if utterance.words:
        return tally(written(utterance.words), written(tier))
    return tally("", "")


def score(model: Model, corpus: Corpus, label: str | None, report: Report) -> dict[str, Any]:
    """The hook "score". The corpus's labels are already spelled as the model's classes."""
    assert model.features is not None
    pause = next(filter(_silent, model.classes), PAUSE)
    data, pieces = utterances(corpus, model.features, label, report, pause)
    assert data.label is not None
    truth = data.label.coded_as(model.classes)
    classes = set(model.classes)
    stages: dict[str, Ints] = defaultdict(lambda: np.zeros(2, int))
    speakers: dict[str, Ints] = defaultdict(lambda: np.zeros(2, int))
    phones, paused = np.zeros((2, 2), int)
    for index, piece in enumerate(pieces):
        report(index / len(pieces), "Scoring")
        analysis = Analysis(np.asarray(data.X[piece.rows]), model.classes, piece.times, data.hop)
        for stage in model.stages:
            stage.run(analysis)
            name = _STAGE_NAMES.get(stage.kind)
            if name:
                tier = SPELLING if name == SPELLING else [*analysis.tiers][-1]
                stages[name] += tier_tally(piece, analysis, tier)
        compared = _comparable(piece.phones, analysis.tiers[PHONES], classes)
        phones += tally(*map(spoken, compared))
        paused += tally(*map(with_pauses, compared))
        known = truth[piece.rows] >= 0
        speakers[piece.speaker] += (truth[piece.rows] == analysis.labels)[known].sum(), known.sum()
    counts = np.bincount(data.label.codes + 1, minlength=len(data.label.names) + 1)[1:]
    frames = Counter(dict(zip(data.label.names, counts.tolist(), strict=True)))
    unknown = {
        name: count / frames.total()
        for name, count in frames.most_common()
        if count and name not in classes
    }
    if not phones[1]:
        raise InputError(
            f"No phone in the tier {label!r} is one of the model's ({first_names(model.classes, 8)}"
            f"). Its labels are {first_names(data.label.present(), 8)}."
        )
    return {
        "phone_error_rate": rate(phones),
        "phone_error_rate_with_silence": rate(paused),
        "phones": int(phones[1]),
        "accuracy": rate(np.sum([*speakers.values()], axis=0)),
        "stages": {name: rate(counts) for name, counts in stages.items() if counts[1]},
        "by_speaker": {name: pair.tolist() for name, pair in speakers.items() if name and pair[1]},
        "unknown_labels": unknown,
    }
