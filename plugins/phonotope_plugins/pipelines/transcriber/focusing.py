"""Dynamically Focusing Context (DFC): corrects a frame's label by rules on its neighbours.

A rule reads a coarse summary of the neighbours first, and finer ones only where rules conflict.
"""

from collections.abc import Sequence

import numpy as np

from phonotope.plugin import Analysis, Ints, Stage, apply_rules, learn_rules
from phonotope_plugins.pipelines.transcriber.correction import deciding_context
from phonotope_plugins.pipelines.transcriber.quasi import LOG_POSTERIORS
from phonotope_plugins.pipelines.transcriber.tiers import DFC, label_frames
from phonotope_plugins.pipelines.transcriber.voting import majorities

_REACH_SECONDS = 0.04


def summaries(labels: Ints, reach: int) -> Ints:
    """(frames, summaries) of each frame's context, from the coarsest to the finest.

    They are the majority label within `reach` frames, the frame's own label, the majority on each
    side, and then that in each half of a side, and so on.
    """
    spans = [(-reach, reach), (0, 0)]
    sides = [(1, reach)]
    for near, far in sides:
        spans += [(-far, -near), (near, far)]
        if near < far:
            sides += [(near, (near + far) // 2), ((near + far) // 2 + 1, far)]
    return np.stack([majorities(labels, *span) for span in spans], axis=1)


def focusing_stage(
    hypotheses: Sequence[Ints], truth: Sequence[Ints], hop: float, margin: int
) -> Stage:
    """From the frame labels of some utterances and the true ones, which are -1 where unknown."""
    reach = min(8, max(1, round(_REACH_SECONDS / hop)))
    contexts = np.concatenate([summaries(hypothese, reach) for hypothese in hypotheses])
    wanted = np.concatenate(truth)
    known = wanted >= 0
    rules = learn_rules(contexts[known], wanted[known], np.concatenate(hypotheses)[known], margin)
    return Stage("focusing-context", rules, {"reach": reach, "tier": DFC})


def run(stage: Stage, analysis: Analysis) -> None:
    labels = analysis.labels
    assert labels is not None
    corrected = apply_rules(stage.arrays, summaries(labels, stage.settings["reach"]), labels)
    # The new label takes the old one's probability, so that an HMM follows the correction too.
    scores = analysis.extra[LOG_POSTERIORS].copy()
    rows = np.arange(len(labels))
    scores[rows, labels], scores[rows, corrected] = scores[rows, corrected], scores[rows, labels]
    analysis.extra[LOG_POSTERIORS] = scores
    label_frames(analysis, stage.settings.get("tier", "focused"), corrected)


def explain(stage: Stage, labels: Ints, frame: int) -> Ints:
    """The summaries that the rule which decides one frame reads, from the coarsest on."""
    context = summaries(labels, stage.settings["reach"])[[frame]]
    own = labels[[frame]]
    return deciding_context(stage, context, own)
