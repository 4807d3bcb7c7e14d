"""From frames to tokens, and from tokens to a point in the concept space."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np

from phonotope.plugin import Array, Floats, Ints, Mask, nearest, unit_length


@dataclass(frozen=True, eq=False)
class FrameQuantizer:
    """Projects (frames, d) rows and quantizes them."""

    origin: Floats
    directions: Floats
    codebook: Floats
    speech: Mask
    """Which codewords stand for speech. The others are the speech gate."""

    def units(self, frames: Floats) -> Ints:
        return nearest((frames - self.origin) @ self.directions, self.codebook).units

    def tokens(self, units: Ints) -> Ints:
        return units[self.speech[units]]


def terms_of(tokens: Ints, size: int) -> tuple[Ints, Ints]:
    """A document's distinct terms and their counts, for a codebook of `size` codewords.

    The token t is the term t, and the bigram (a, b) is the term size·(1 + a) + b.
    """
    return np.unique(np.append(tokens, size * (1 + tokens[:-1]) + tokens[1:]), return_counts=True)


@dataclass(frozen=True, eq=False)
class Concepts:
    """Latent semantic analysis (Deerwester and others, 1990) of tokens and their bigrams."""

    terms: Ints
    """Those that training met often enough, sorted."""
    term_weights: Floats
    loadings: Floats
    """(terms, concepts)."""
    centre: Floats

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], prefix: str = "") -> "Concepts":
        return cls(*(arrays[prefix + field.name] for field in fields(cls)))

    def weighted(self, tokens: Ints, size: int) -> tuple[Ints, Floats]:
        """A document's indices into `terms`, and its log-entropy weights, of unit length."""
        present_terms, counts = terms_of(tokens, size)
        indices = np.searchsorted(self.terms, present_terms).clip(0, len(self.terms) - 1)
        known = self.terms[indices] == present_terms
        values = np.log1p(counts[known]) * self.term_weights[indices[known]]
        return indices[known], values / (np.linalg.norm(values) or 1)

    def point(self, tokens: Ints, size: int) -> Floats:
        """The (concepts,) position of a document, for a codebook of `size` codewords."""
        indices, values = self.weighted(tokens, size)
        return np.asarray(values @ self.loadings[indices] - self.centre, dtype=np.float32)


def joined(frame_points: Floats, context_points: Floats, context_weight: float) -> Floats:
    """Both streams' (n, concepts) points side by side, of unit length.

    The cosine between two results is the weighted mean of their cosines in each stream.
    """
    frames = (1 - context_weight) ** 0.5 * unit_length(frame_points)
    return np.hstack([frames, context_weight**0.5 * unit_length(context_points)])
