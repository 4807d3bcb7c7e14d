"""Error rates of each stage. A tally is (errors, symbols in the reference)."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from phonotope.arrays import Ints, Report
from phonotope.data.corpus import Corpus
from phonotope.data.phones import is_silence
from phonotope.model.model import Model
from phonotope.plugin.stage import Analysis, run_stages
from phonotope_plugins.pipelines.transcriber.edits import edit_distance
from phonotope_plugins.pipelines.transcriber.letters import written
from phonotope_plugins.pipelines.transcriber.tiers import PHONES, SPELLING
from phonotope_plugins.pipelines.transcriber.utterances import Utterance, utterances

_silent = cache(is_silence)


def spoken(labels: Sequence[str]) -> list[str]:
    return [label for label in labels if not _silent(label)]


def with_pauses(labels: Sequence[str]) -> list[str]:
    """Each run of silences as one symbol, which is empty."""
    marked = ["" if _silent(label) else label for label in labels]
    return [label for at, label in enumerate(marked) if label or not at or marked[at - 1]]


def tally(truth: Sequence[str], heard: Sequence[str]) -> Ints:
    return np.array([edit_distance(truth, heard), len(truth)])


def tier_tally(utterance: Utterance, analysis: Analysis, name: str) -> Ints:
    """In letters for the spelling; else in phones, without silence."""
    tier = analysis.tiers[name]
    if name != SPELLING:
        return tally(spoken(utterance.phones.labels), spoken(tier.labels))
    return tally(written(utterance.words), written(tier)) if utterance.words else tally("", "")


def rate(counts: Ints) -> float:
    return float(counts[0] / max(1, counts[1]))


def score(model: Model, corpus: Corpus, label: str | None, report: Report) -> dict[str, Any]:
    assert model.features is not None
    data, pieces = utterances(corpus, model.features, label, report)
    assert data.label is not None
    truth, hop = data.label.coded_as(model.classes, -2), model.features.build().hop
    stages: dict[str, Ints] = defaultdict(lambda: np.zeros(2, int))
    speakers: dict[str, Ints] = defaultdict(lambda: np.zeros(2, int))
    frames, paused = np.zeros((2, 2), int)
    for place, each in enumerate(pieces):
        report(place / len(pieces), "Scoring")
        analysis = Analysis(np.asarray(data.X[each.rows]), model.classes, each.times, hop)
        run_stages(model.stages, analysis)
        tallies = {name: tier_tally(each, analysis, name) for name in analysis.tiers}
        for name, counts in tallies.items():
            stages[name] += counts
        paused += tally(with_pauses(each.phones.labels), with_pauses(analysis.tiers[PHONES].labels))
        known = truth[each.rows] != -1
        right = (truth[each.rows] == analysis.labels)[known].sum(), known.sum()
        frames += right
        speakers[each.speaker] += right
    return {
        "phone_error_rate": rate(stages[PHONES]),
        "phone_error_rate_with_silence": rate(paused),
        "phones": int(stages[PHONES][1]),
        "accuracy": rate(frames),
        "stages": {name: rate(counts) for name, counts in stages.items() if counts[1]},
        "by_speaker": {name: own.tolist() for name, own in speakers.items() if name and own[1]},
    }
