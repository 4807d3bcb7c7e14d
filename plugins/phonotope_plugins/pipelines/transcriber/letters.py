"""Finds which letters of a word each of its phones stands for."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from phonotope.plugin import PieceAligner, Tier, is_silence

Word = tuple[tuple[str, ...], str]
"""Phones and letters."""

_MAX_LETTERS = 4
_MAX_WORDS = 5000
_LONGEST_WORD = 48


def written(words: Tier) -> str:
    """The words in lower case, separated by spaces."""
    return " ".join(word.lower() for word in words.labels if not is_silence(word))


class Speller:
    def __init__(self, examples: Sequence[tuple[Tier, Tier]]) -> None:
        """Learn from pairs of a tier of phones and a tier of words."""
        counts = Counter(word for phones, words in examples for _, word in _words(phones, words))
        common = [
            (phones, tuple(letters)) for (phones, letters), _ in counts.most_common(_MAX_WORDS)
        ]
        self._pieces = cache(PieceAligner(common, _MAX_LETTERS).pieces)

    def letters(self, phones: Tier, words: Tier) -> list[str]:
        """The letters of each phone. Those of a word's last phone end in a space."""
        letters = [""] * len(phones)
        for members, (spoken, spelled) in _words(phones, words):
            for member, piece in zip(members, self._pieces(spoken, tuple(spelled)), strict=True):
                letters[member] = "".join(piece)
            letters[members[-1]] += " "
        return letters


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
