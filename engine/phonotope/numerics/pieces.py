"""Finds which piece of one string each symbol of another stands for.

The letters of a word and its phones are such a pair, in either direction. Context rules can then
learn to rewrite each symbol as its piece.
"""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

Symbols = tuple[str, ...]

_ROUNDS = 3


class PieceAligner:
    """Learns from example pairs, by dividing each string evenly and then realigning it.

    >>> pairs = [(("k", "a", "t"), tuple("cat")), (("k", "a", "sh"), tuple("cash"))]
    >>> PieceAligner(pairs, longest=2).pieces(("sh", "a", "t"), tuple("shat"))
    [('s', 'h'), ('a',), ('t',)]
    """

    def __init__(self, pairs: Sequence[tuple[Symbols, Symbols]], longest: int) -> None:
        """Each pair is the symbols and the string to divide. A piece has up to `longest` items."""
        self._longest = longest
        self._counts: Counter[tuple[str, Symbols]] = Counter()
        for symbols, string in pairs:
            edges = np.rint(np.linspace(0, len(string), len(symbols) + 1)).astype(int).tolist()
            pieces = [string[start:stop] for start, stop in pairwise(edges)]
            self._counts.update(zip(symbols, pieces, strict=True))
        for _ in range(_ROUNDS):
            counts: Counter[tuple[str, Symbols]] = Counter()
            for symbols, string in pairs:
                counts.update(zip(symbols, self.pieces(symbols, string), strict=True))
            self._counts = counts

    def pieces(self, symbols: Symbols, string: Symbols) -> list[Symbols]:
        """The likeliest piece of the string for each symbol, by dynamic programming."""
        longest = max(self._longest, math.ceil(len(string) / len(symbols)))
        best: dict[int, tuple[float, list[Symbols]]] = {0: (0.0, [])}
        for symbol in symbols:
            reached: dict[int, tuple[float, list[Symbols]]] = {}
            for start, (score, pieces) in best.items():
                for stop in range(start, min(len(string), start + longest) + 1):
                    piece = string[start:stop]
                    smoothing = 0.1 ** max(1, len(piece))
                    total = score + math.log(self._counts.get((symbol, piece), 0) + smoothing)
                    if stop not in reached or total > reached[stop][0]:
                        reached[stop] = total, [*pieces, piece]
            best = reached
        return best[len(string)][1]
