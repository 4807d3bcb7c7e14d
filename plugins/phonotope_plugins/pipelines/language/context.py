"""The second stream of tokens, which describe the seconds around a frame and not the frame itself.

A fixed projection, distilled from Whisper's language detection, turns those seconds into scores
for 99 languages. A codebook of the identifier's own quantizes them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from phonotope.plugin import (
    Array,
    Features,
    Floats,
    Ints,
    PoolingNetwork,
    nearest,
    softmax,
    standardised,
)
from phonotope_resources import MODELS

STEP, SPAN = 25, 300
"""Frames of 20 ms from one context to the next, and in one context."""
_CONTEXTS_AT_ONCE = 64


@cache
def _bundled() -> dict[str, Array]:
    with np.load(MODELS / "language-projection.npz") as file:
        return dict(file)


def projection_for(features: Features) -> PoolingNetwork | None:
    """The bundled projection, if it was learned on the frames of this encoder and block."""
    settings, arrays = features.complete().settings, _bundled()
    if any(settings.get(key) != arrays[key].item() for key in ("model", "block")):
        return None
    return PoolingNetwork.from_arrays(arrays, "projection")


def context_logits(projection: PoolingNetwork, frames: Floats) -> Floats:
    """(contexts, 99), one for every STEP frames. At an end of the sound, a context moves inward."""
    centres = np.arange(0, len(frames), STEP) + STEP // 2
    starts = (centres - SPAN // 2).clip(0, max(0, len(frames) - SPAN))
    starts, indices = np.unique(starts, return_inverse=True)
    found = [np.empty((0, len(projection.output_bias)), np.float32)]
    for first in range(0, len(starts), _CONTEXTS_AT_ONCE):
        own = starts[first : first + _CONTEXTS_AT_ONCE]
        rows = standardised(frames[own[0] : own[-1] + SPAN])
        found.append(projection.outputs([rows[at : at + SPAN] for at in own - own[0]]))
    return np.concatenate(found)[indices]


def context_points(logits: Floats, columns: Ints) -> Floats:
    """The square roots of the probabilities of the languages in `columns`, and of all the rest.

    The Euclidean distance between two such points is the Hellinger distance.
    """
    kept = softmax(logits)[:, columns]
    return np.sqrt(np.column_stack([kept, (1 - kept.sum(axis=1)).clip(0)]), dtype=np.float32)


@dataclass(frozen=True, eq=False)
class ContextQuantizer:
    """Quantizes the outputs of the projection."""

    columns: Ints
    """The outputs that respond to the identifier's languages."""
    codebook: Floats

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "ContextQuantizer":
        return cls(arrays["context_columns"], arrays["context_codebook"])

    def units(self, logits: Floats) -> Ints:
        """One for each context."""
        return nearest(context_points(logits, self.columns), self.codebook).units

    def frame_units(self, logits: Floats, frames: int) -> Ints:
        """One for each frame."""
        return self.units(logits).repeat(STEP)[:frames]
