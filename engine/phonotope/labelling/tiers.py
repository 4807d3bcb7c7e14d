"""Between a label for each frame and a tier for each recording."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from phonotope.base.arrays import Ints
from phonotope.data.corpus.recordings import Tier
from phonotope.data.rows.dataset import Column, Dataset

SHORTEST_SEGMENT_SECONDS = 0.03


def frame_labels(data: Dataset, tiers: Mapping[str, Tier]) -> Column:
    """The label at each frame's centre, from tiers by the recording's name."""
    assert data.recording is not None and data.time is not None
    names = tuple(sorted({label for tier in tiers.values() for label in tier.labels} - {""}))
    codes = np.full(len(data), -1, dtype=np.int32)
    for index, name in enumerate(data.recording.names):
        tier = tiers.get(name)
        if tier:
            rows = slice(*data.first_rows[index : index + 2])
            of_interval = np.append(Column.of(tier.labels).coded_as(names), -1)
            codes[rows] = of_interval[tier.at(data.time[rows])]
    return Column(codes, names)


def tiers_of(data: Dataset, labels: Column, shortest: float = 0.0) -> dict[str, Tier]:
    """A model-labelled tier for each recording, by its name, from a label for each row.

    Runs of frames shorter than `shortest` seconds join a neighbouring run.
    """
    assert data.recording is not None and data.time is not None
    tiers = {}
    for index, name in enumerate(data.recording.names):
        rows = np.arange(*data.first_rows[index : index + 2])
        if data.per == "frame":
            codes = without_short_runs(labels.codes[rows], round(shortest / data.hop))
            tier = Tier.of_frames(codes, labels.names, data.time[rows], data.hop)
        else:
            rows = rows[labels.codes[rows] >= 0]
            tier = Tier(*data.intervals(rows), tuple(labels.take(rows).texts()))
        tiers[name] = replace(tier, origin="model")
    return tiers


def without_short_runs(codes: Ints, shortest: int) -> Ints:
    """Each frame of a run of fewer than `shortest` takes the code of the nearest longer run."""
    lengths = np.diff(np.flatnonzero(np.diff(codes, prepend=-2, append=-2)))
    steady = np.flatnonzero((lengths >= shortest).repeat(lengths))
    if len(steady) in (0, len(codes)):
        return codes
    return codes[steady[np.searchsorted((steady[1:] + steady[:-1]) / 2, np.arange(len(codes)))]]
