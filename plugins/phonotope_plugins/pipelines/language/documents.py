"""From frames to tokens, and from tokens to a point in the concept space."""

from dataclasses import dataclass

import numpy as np

from phonotope.arrays import Floats, Ints, Mask
from phonotope.kernels.search import nearest


@dataclass(frozen=True, eq=False)
class Tokeniser:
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
    """The terms of a document and their counts: token t is t, the pair (a, b) size·(1 + a) + b."""
    return np.unique(np.append(tokens, size * (1 + tokens[:-1]) + tokens[1:]), return_counts=True)


@dataclass(frozen=True, eq=False)
class Concepts:
    terms: Ints
    """Those that training met often enough, in rising order."""
    term_weights: Floats
    loadings: Floats
    """(terms, concepts)."""
    centre: Floats

    def weighted(self, tokens: Ints, size: int) -> tuple[Ints, Floats]:
        """A document's places among `terms`, and its values there, of unit length."""
        found, counts = terms_of(tokens, size)
        places = np.searchsorted(self.terms, found).clip(0, len(self.terms) - 1)
        known = self.terms[places] == found
        values = np.log1p(counts[known]) * self.term_weights[places[known]]
        return places[known], values / (np.linalg.norm(values) or 1)

    def point(self, tokens: Ints, size: int) -> Floats:
        places, values = self.weighted(tokens, size)
        return np.asarray(values @ self.loadings[places] - self.centre, dtype=np.float32)


def directions_of(points: Floats) -> Floats:
    return np.asarray(points / np.linalg.norm(points, axis=-1, keepdims=True).clip(1e-12))
