"""The baselines' answers."""

import numpy as np

from phonotope.plugin import Analysis, Stage, k_nearest, require_complete


def run_neighbours(stage: Stage, analysis: Analysis) -> None:
    rows = analysis.rows
    stored = stage.arrays["rows"]
    require_complete(rows)
    if rows.shape[1] != stored.shape[1]:
        raise ValueError("its rows have other columns")
    votes = stage.arrays["classes"][k_nearest(rows, stored, stage.settings["k"])[0]]
    counts = np.zeros((len(rows), stage.settings["classes"]), np.float32)
    for rank, column in enumerate(votes.T):
        # Of classes with equal votes, the one with the nearest row wins.
        counts[np.arange(len(rows)), column] += 1 + 1e-3 * 0.5**rank
    analysis.set_posteriors(counts / counts.sum(axis=1, keepdims=True))


def run_constant(stage: Stage, analysis: Analysis) -> None:
    analysis.set_posteriors(np.tile(stage.arrays["shares"], (len(analysis.rows), 1)))
