"""Finds which letters of a word each of its phones stands for."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from phonotope.plugin import Tier, is_silence

Word = tuple[tuple[str, ...], str]
"""Phones and letters."""

_MAX_LETTERS = 4
_MAX_WORDS = 5000
_LONGEST_WORD = 48
_ROUNDS = 3


def written(words: Tier) -> str:
    """The words in lower case, separated by spaces."""
    return " ".join(word.lower() for word in words.labels if not is_silence(word))


class Speller:
    """Learns from words by starting with the letters evenly divided, then realigning them."""

    def __init__(self, examples: Sequence[tuple[Tier, Tier]]) -> None:
        """From pairs of phones and words."""
        words = Counter(word for each in examples for _, word in _words(*each))
        common = [word for word, _ in words.most_common(_MAX_WORDS)]
        self._counts: Counter[tuple[str, str]] = Counter()
        for phones, letters in common:
            edges = np.rint(np.linspace(0, len(letters), len(phones) + 1)).astype(int).tolist()
            pieces = [letters[start:stop] for start, stop in pairwise(edges)]
            self._counts.update(zip(phones, pieces, strict=True))
        for _ in range(_ROUNDS):
            self._counts = Counter(
                pair for word in common for pair in zip(word[0], self._align(word), strict=True)
            )
        self._cached_alignment = cache(self._align)

    def letters(self, phones: Tier, words: Tier) -> list[str]:
        """For each phone; the last of a word also has a space."""
        found = [""] * len(phones)
        for members, word in _words(phones, words):
            for member, piece in zip(members, self._cached_alignment(word), strict=True):
                found[member] = piece
            found[members[-1]] += " "
        return found

    def _align(self, word: Word) -> list[str]:
        """The likeliest letters for each phone of the word, by dynamic programming."""
        phones, letters = word
        limit = max(_MAX_LETTERS, -(-len(letters) // len(phones)))
        best: dict[int, tuple[float, list[str]]] = {0: (0.0, [])}
        for phone in phones:
            reached: dict[int, tuple[float, list[str]]] = {}
            for start, (score, pieces) in best.items():
                for stop in range(start, min(len(letters), start + limit) + 1):
                    piece = letters[start:stop]
                    total = score + math.log(self._counts[phone, piece] + 0.1 ** max(1, len(piece)))
                    if stop not in reached or total > reached[stop][0]:
                        reached[stop] = total, [*pieces, piece]
            best = reached
        return best[len(letters)][1]


def _words(phones: Tier, words: Tier) -> list[tuple[list[int], Word]]:
    """Each word, with the indices of the spoken phones whose midpoints lie in it."""
    members: dict[int, list[int]] = {}
    for index, word in enumerate(words.at((phones.starts + phones.ends) / 2).tolist()):
        if word >= 0 and not is_silence(phones.labels[index]):
            members.setdefault(word, []).append(index)
    return [
        (indices, (tuple(phones.labels[index] for index in indices), words.labels[word].lower()))
        for word, indices in members.items()
        if max(len(indices), len(words.labels[word])) <= _LONGEST_WORD
        and not is_silence(words.labels[word])
    ]
