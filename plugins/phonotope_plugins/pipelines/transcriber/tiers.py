"""The tiers that the stages write, in their order."""

from collections.abc import Sequence

import numpy as np

from phonotope.arrays import Ints
from phonotope.data.corpus import Tier
from phonotope.plugin.stage import Analysis

QUASI = "quasi-phonemes"
FOCUSED = "focused"
MERGED = "merged"
"""The phones before correction, where there is one."""
SPELLING = "spelling"
PHONES = "phones"


def places(labels: Sequence[str], classes: Sequence[str]) -> Ints:
    """-1 for a label that is not among the classes."""
    known = {name: place for place, name in enumerate(classes)}
    return np.array([known.get(label, -1) for label in labels], dtype=np.int32)


def frame_labels(tier: Tier, analysis: Analysis) -> Ints:
    assert analysis.times is not None
    labels: Ints = np.append(places(tier.labels, analysis.classes), -1)[tier.at(analysis.times)]
    return labels


def label_frames(analysis: Analysis, name: str, labels: Ints) -> None:
    """Give the frames these labels, and add their runs as a tier."""
    assert analysis.times is not None
    analysis.labels = labels
    analysis.tiers[name] = Tier.of_frames(labels, analysis.classes, analysis.times, analysis.hop)
