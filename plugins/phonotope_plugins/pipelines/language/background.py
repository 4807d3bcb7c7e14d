"""Trains the context stream, with a background class that stands for all other languages."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phonotope.plugin import Array, Floats, Method, registry, sample_evenly, softmax, unit_length
from phonotope_plugins.pipelines.language.context import STEP, ContextQuantizer, context_points
from phonotope_plugins.pipelines.language.documents import Concepts
from phonotope_plugins.pipelines.language.material import Clip
from phonotope_plugins.pipelines.language.spaces import class_space

_CODEWORDS, _DOCUMENTS_OF_A_LANGUAGE, _MAX_CODEBOOK_ROWS = 32, 500, 40_000
_LOGIT_NOISE, _MIN_SHARPNESS = 1.0, 0.8
_MIN_COLUMN_PROBABILITY, _CLAIMED_PROBABILITY = 0.05, 0.3
# The projection leans to the commonest languages, as Whisper does. So the known languages' logits
# are raised a little in the background, and a language must beat the background by a margin.
_MAX_LEANING, _MARGIN = 1.0, 0.75
_ALLOWANCE = 0.2
"""A language that Whisper does not know is much like the background, and may trail it by this."""
_RECOGNITION_RANGE = 0.2, 0.4
"""Of the mean probability of a language's likeliest output."""


@dataclass(frozen=True, eq=False)
class ContextStream:
    """All that is learned for the context stream."""

    quantizer: ContextQuantizer
    concepts: Concepts
    background: Floats
    """The mean point of the other languages' documents."""
    recognition: Floats
    """For each language, from 0 if the projection does not recognise it to 1 if it does."""

    def to_arrays(self, means: Floats) -> dict[str, Array]:
        """For a Stage, given the (languages, concepts) mean points of the languages."""
        apart = 1 - unit_length(means) @ unit_length(self.background[None])[0]
        arrays = {**vars(self.quantizer), **vars(self.concepts), "background": self.background}
        arrays["margins"] = self.recognition * _MARGIN * apart - (1 - self.recognition) * _ALLOWANCE
        return {f"context_{name}": array for name, array in arrays.items()}


def train_context(clips: Sequence[Clip], languages: int, rng: np.random.Generator) -> ContextStream:
    """The codebook and the concept space, from clips that have their context logits."""
    speech: list[list[Floats]] = [[] for _ in range(languages)]
    for clip in clips:
        if clip.logits is not None and clip.spoken.any():
            speech[clip.language].append(clip.logits[np.flatnonzero(clip.spoken)[::STEP] // STEP])
    profiles = np.array(
        [softmax(np.concatenate(clip_logits)).mean(axis=0) for clip_logits in speech]
    )
    # Each language claims its likeliest outputs: one, or several if Whisper does not know it.
    ranked = np.argsort(-profiles, axis=1)
    sizes = np.take_along_axis(profiles, ranked, axis=1)
    claimed = np.unique(ranked[sizes.cumsum(axis=1) - sizes < _CLAIMED_PROBABILITY])
    columns = np.union1d(claimed, np.flatnonzero(profiles.max(axis=0) > _MIN_COLUMN_PROBABILITY))
    others = np.setdiff1d(np.arange(profiles.shape[1]), claimed)

    documents, labels = [], []
    for language, clip_logits in enumerate(speech):
        for index in rng.integers(len(clip_logits), size=_DOCUMENTS_OF_A_LANGUAGE):
            # New voices are less clear than the training voices.
            noise = np.asarray(rng.normal(0, _LOGIT_NOISE, profiles.shape[1]), np.float32)
            logits = clip_logits[index] * rng.uniform(_MIN_SHARPNESS, 1) + noise
            other = _as_other_language(logits, ranked[language, 0], others, rng)
            other[:, claimed] += rng.uniform(0, _MAX_LEANING)
            documents += [logits, other]
            labels += [language, languages]
    points = context_points(np.concatenate(documents), columns)
    means = registry.find(Method, "kmeans").load()(
        n_clusters=_CODEWORDS + 2 * languages, max_iter=15, random_state=int(rng.integers(2**31))
    )
    means.fit(points[sample_evenly(len(points), _MAX_CODEBOOK_ROWS)])
    quantizer = ContextQuantizer(columns, means.prototypes_)
    edges = np.cumsum([len(each) for each in documents])[:-1]
    tokens, size = np.split(quantizer.units(np.concatenate(documents)), edges), means.n_clusters
    concepts = class_space(tokens, np.array(labels), size)
    background = np.mean([concepts.point(each, size) for each in tokens[1::2]], axis=0)
    recognition = np.interp(sizes[:, 0], _RECOGNITION_RANGE, (0, 1))
    return ContextStream(quantizer, concepts, background, recognition)


def _as_other_language(
    logits: Floats, clip_logits: int, others: Array, rng: np.random.Generator
) -> Floats:
    """The logits with those of the language and of another exchanged, unless that one leads.

    Ukrainian is taken to resemble Russian as much as Russian resembles Ukrainian, so no speech in
    other languages is needed. The other language is more often one that the speech resembles.
    """
    if not len(others):
        return np.zeros_like(logits)
    means, exchanged = logits.mean(axis=0), logits.copy()
    other = others[np.argmax(means[others] + rng.gumbel(size=len(others)))]
    if means[other] < means[clip_logits]:
        exchanged[:, [clip_logits, other]] = logits[:, [other, clip_logits]]
    return exchanged
