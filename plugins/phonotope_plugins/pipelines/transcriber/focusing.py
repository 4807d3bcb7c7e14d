"""Dynamically Focusing Context: corrects a frame's label from ever finer views of those near it."""

from collections.abc import Sequence

import numpy as np

from phonotope.arrays import Ints
from phonotope.plugin.stage import Analysis, Stage
from phonotope_plugins.pipelines.transcriber.quasi import EVIDENCE
from phonotope_plugins.pipelines.transcriber.rules import apply_rules, learn_rules
from phonotope_plugins.pipelines.transcriber.tiers import FOCUSED, label_frames
from phonotope_plugins.pipelines.transcriber.voting import majorities

_REACH_SECONDS = 0.04


def views(labels: Ints, reach: int) -> Ints:
    """The majority of the whole context, the label itself, then of each half, quarter and so on."""
    spans = [(-reach, reach), (0, 0)]
    sides = [(1, reach)]
    for near, far in sides:
        spans += [(-far, -near), (near, far)]
        if near < far:
            sides += [(near, (near + far) // 2), ((near + far) // 2 + 1, far)]
    return np.stack([majorities(labels, *span) for span in spans], axis=1)


def focusing_stage(heard: Sequence[Ints], truth: Sequence[Ints], hop: float, margin: int) -> Stage:
    """From the frame labels of some utterances and the true ones, which are -1 where unknown."""
    reach = min(8, max(1, round(_REACH_SECONDS / hop)))
    contexts = np.concatenate([views(each, reach) for each in heard])
    wanted = np.concatenate(truth)
    known = wanted >= 0
    rules = learn_rules(contexts[known], wanted[known], np.concatenate(heard)[known], margin)
    return Stage("focusing-context", rules, {"reach": reach})


def run(stage: Stage, analysis: Analysis) -> None:
    before = analysis.labels
    assert before is not None
    after = apply_rules(stage.arrays, views(before, stage.settings["reach"]), before)
    # The new label takes the old one's probability, so that an HMM follows the correction too.
    evidence, rows = analysis.extra[EVIDENCE].copy(), np.arange(len(before))
    evidence[rows, before], evidence[rows, after] = evidence[rows, after], evidence[rows, before]
    analysis.extra[EVIDENCE] = evidence
    label_frames(analysis, FOCUSED, after)
