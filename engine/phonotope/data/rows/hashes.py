"""The 64-bit hashes by which a saved model recognises its training rows and recordings."""

import hashlib
from collections.abc import Iterable

import numpy as np

from phonotope.base.arrays import Array, Floats


def text_keys(texts: Iterable[str]) -> Array:
    """A 64-bit hash of each fingerprint or signature of a sound. Saved models hold these."""
    digests = (hashlib.sha256(text.encode()).digest()[:8] for text in texts)
    return np.frombuffer(b"".join(digests), dtype="<u8")


def value_keys(block: Floats) -> Array:
    """A 64-bit hash of each of these (n, features) rows. Rows of equal values have equal keys."""
    # Adding zero turns -0.0 into 0.0, and a missing value has a sign too.
    return bit_keys(np.where(np.isnan(block), np.nan, block + 0).astype(block.dtype, copy=False))


def bit_keys(block: Floats) -> Array:
    """A 64-bit hash of the bits of each row, which is what a model of format version 1 holds."""
    words = np.ascontiguousarray(block).view(np.uint32)
    multipliers = (np.arange(words.shape[1], dtype=np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    multipliers ^= multipliers >> np.uint64(29)
    keys: Array = words @ (multipliers | np.uint64(1))
    return keys
