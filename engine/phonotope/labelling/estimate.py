"""How accurate the spread labels are, from guesses that were made before their answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

RECENT_TRIALS = 40
"""Older trials tested a model that knew much less."""

_Z = 1.959964


@dataclass(frozen=True)
class Estimate:
    right: int
    count: int

    @classmethod
    def of(cls, outcomes: Sequence[bool]) -> "Estimate":
        """From whether each random span's first guess was its answer, oldest first."""
        recent = outcomes[-RECENT_TRIALS:]
        return cls(sum(recent), len(recent))

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% score interval of the fraction right (Wilson, 1927)."""
        if not self.count:
            return 0.0, 1.0
        spread = _Z * math.sqrt(self.right * (self.count - self.right) / self.count + _Z**2 / 4)
        centre = self.right + _Z**2 / 2
        total = self.count + _Z**2
        return max(0.0, (centre - spread) / total), min(1.0, (centre + spread) / total)
