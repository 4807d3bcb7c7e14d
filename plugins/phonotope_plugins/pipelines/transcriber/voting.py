"""Merges quasi-phonemes into phones by majority."""

import numpy as np

from phonotope.plugin import Analysis, Ints, Stage, frozen, kernel, without_short_runs
from phonotope_plugins.pipelines.transcriber.tiers import PHONES, label_frames


@kernel
def _majorities(labels: Ints, first: int, last: int) -> Ints:
    majorities = np.full(len(labels), -1, np.int32)
    for frame in range(len(labels)):
        start = max(0, frame + first)
        stop = min(len(labels), frame + last + 1)
        best = 0.0
        for candidate in range(start, stop):
            votes = 1 / (2 + abs(candidate - frame))
            for other in range(start, stop):
                votes += labels[other] == labels[candidate]
            if votes > best:
                best = votes
                majorities[frame] = labels[candidate]
    return majorities


def majorities(labels: Ints, first: int, last: int) -> Ints:
    """The commonest label from `first` to `last` frames after each; of equals, the nearest."""
    return _majorities(frozen(labels, np.int32), first, last)


def vote(labels: Ints, reach: int, shortest: int) -> Ints:
    """Each frame takes the majority label within `reach` frames of it.

    A run of fewer than `shortest` frames is then divided between the phones beside it.
    """
    return without_short_runs(majorities(labels, -reach, reach), shortest)


def voting_stage(reach: int, shortest: int) -> Stage:
    return Stage("voting", {}, {"reach": reach, "shortest": shortest})


def run(stage: Stage, analysis: Analysis) -> None:
    assert analysis.labels is not None
    label_frames(analysis, PHONES, vote(analysis.labels, **stage.settings))
