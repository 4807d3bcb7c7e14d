"""The second stream of evidence, from the seconds around a frame and not from the frame itself.

A fixed projection, distilled from Whisper's language detection, turns those seconds into scores
for 99 languages. An identifier learns which of these outputs respond to its own languages.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import logsumexp

from phonotope.plugin import (
    Array,
    Features,
    Floats,
    Ints,
    PoolingNetwork,
    language_name,
    softmax,
    standardised,
)
from phonotope_resources import MODELS

STEP, SPAN = 25, 300
"""Frames of 20 ms from one context to the next, and in one context."""
_CONTEXTS_AT_ONCE = 64
_RECOGNISED_PROBABILITY, _NAMED_PROBABILITY = 0.5, 0.02
"""The mean probability at which a language gets an output: any, or the one that bears its name."""
_RESPONSE_FRACTION = 0.1
"""An output responds fully to a language if it gets this fraction of the strongest response."""
_STRAY_WEIGHT = 0.37
"""Of the shared outputs, for a language that has one of its own but whose training speech strayed
from it, as single words do. At full weight, it would give its name to all of its neighbours."""


@cache
def _bundled() -> dict[str, Array]:
    with np.load(MODELS / "language-projection.npz") as file:
        return dict(file)


def projection_for(features: Features) -> PoolingNetwork | None:
    """The bundled projection, if it was learned on the frames of this encoder and block."""
    settings = features.complete().settings
    arrays = _bundled()
    if any(settings.get(key) != arrays[key].item() for key in ("model", "block")):
        return None
    return PoolingNetwork.from_arrays(arrays, "projection")


def context_logits(projection: PoolingNetwork, frames: Floats) -> Floats:
    """(contexts, 99), one for every STEP frames. At an end of the sound, a context moves inward."""
    centres = np.arange(0, len(frames), STEP) + STEP // 2
    starts = (centres - SPAN // 2).clip(0, max(0, len(frames) - SPAN))
    starts, indices = np.unique(starts, return_inverse=True)
    by_window = [np.empty((0, len(projection.output_bias)), np.float32)]
    for first in range(0, len(starts), _CONTEXTS_AT_ONCE):
        own = starts[first : first + _CONTEXTS_AT_ONCE]
        rows = standardised(frames[own[0] : own[-1] + SPAN])
        by_window.append(projection.outputs([rows[at : at + SPAN] for at in own - own[0]]))
    return np.concatenate(by_window)[indices]


@dataclass(frozen=True, eq=False)
class LanguageOutputs:
    """Which outputs of the projection respond to each language of an identifier."""

    own: Ints
    """(languages,): the output that stands for this language alone, or -1."""
    shared: Floats
    """(languages, 99), from 0 to 1: all that respond to it. Zero if its own output is enough."""

    @staticmethod
    def are_in(arrays: Mapping[str, Array]) -> bool:
        return "own_outputs" in arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "LanguageOutputs":
        return cls(arrays["own_outputs"], arrays["shared_outputs"])

    @classmethod
    def of_no_language(cls) -> "LanguageOutputs":
        return cls(np.empty(0, int), np.empty((0, len(_bundled()["languages"])), np.float32))

    def to_arrays(self) -> dict[str, Array]:
        return {"own_outputs": self.own, "shared_outputs": self.shared}

    def extended(self, names: Sequence[str], logits: Sequence[Floats]) -> "LanguageOutputs":
        """With more languages, from the (contexts, 99) logits of the training speech of each."""
        responses = [softmax(contexts).mean(axis=0) for contexts in logits]
        whisper_names = [language_name(code).casefold() for code in _bundled()["languages"]]
        claims = []
        for language, (name, response) in enumerate(zip(names, responses, strict=True)):
            output = int(response.argmax())
            is_named = False
            name = language_name(name).casefold()
            if name in whisper_names and response[whisper_names.index(name)] > _NAMED_PROBABILITY:
                output = whisper_names.index(name)
                is_named = True
            if is_named or response[output] > _RECOGNISED_PROBABILITY:
                claims.append((is_named, response[output], language, output))
        own = np.full(len(names), -1)
        shared = np.array([part / (_RESPONSE_FRACTION * part.max()) for part in responses])
        shared = shared.clip(0, 1)
        # Of two dialects with one output, the first in this order gets it.
        for _, probability, language, output in sorted(claims, reverse=True):
            if output not in own and output not in self.own:
                own[language] = output
                if probability > _RECOGNISED_PROBABILITY:
                    shared[language] = 0
                else:
                    shared[language] *= _STRAY_WEIGHT
        return LanguageOutputs(
            np.append(self.own, own), np.vstack([self.shared, shared], dtype=np.float32)
        )

    def log_probabilities(self, of_outputs: Floats) -> tuple[Floats, Floats, float]:
        """From those of the 99 outputs: of each language's own, of its shared, and of the rest."""
        own = np.where(self.own >= 0, of_outputs[self.own], -np.inf)
        with np.errstate(divide="ignore"):
            shared = np.log(self.shared @ np.exp(of_outputs, dtype=np.float64))
        return own, shared, float(logsumexp(np.delete(of_outputs, self.own[self.own >= 0])))
