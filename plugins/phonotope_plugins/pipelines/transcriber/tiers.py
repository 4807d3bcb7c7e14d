"""The tiers that the stages write, and conversions between labels and class indices."""

from collections.abc import Sequence

import numpy as np

from phonotope.plugin import Analysis, Ints, Tier

QUASI = "quasi-phonemes"
DFC = "DFC"
HMM = "HMM"
VOTING = "voting"
DEC = "DEC"
SPELLING = "spelling"
PHONES = "phones"
"""The model's answer: the output of DEC where that is used, and otherwise of the merging."""


def class_indices(labels: Sequence[str], classes: Sequence[str]) -> Ints:
    """-1 for a label that is not among the classes."""
    indices = {name: index for index, name in enumerate(classes)}
    return np.array([indices.get(label, -1) for label in labels], dtype=np.int32)


def frame_labels(tier: Tier, analysis: Analysis) -> Ints:
    """The class index that the tier gives each frame, or -1."""
    assert analysis.times is not None
    indices = np.append(class_indices(tier.labels, analysis.classes), -1)
    labels: Ints = indices[tier.at(analysis.times)]
    return labels


def label_frames(analysis: Analysis, name: str, labels: Ints) -> None:
    """Give the frames these class indices, and add their runs as a tier."""
    assert analysis.times is not None
    analysis.labels = labels
    analysis.tiers[name] = Tier.of_frames(labels, analysis.classes, analysis.times, analysis.hop)
