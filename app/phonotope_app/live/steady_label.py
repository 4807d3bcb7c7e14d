"""From answers that change a hundred times a second to one that can be read."""

from collections import deque

import numpy as np

from phonotope.model.stage import Analysis
from phonotope.phonetics import phones

MIN_SHOWN_SECONDS = 0.25

_VOTE_SECONDS, _MIN_VOTE_FRACTION = 0.12, 0.5
_LINGER_SECONDS = 1.0
_MAX_HISTORY = 8


class SteadyLabel:
    """The class, or else the unit, of most of the latest frames. Time is that of the sound."""

    def __init__(self) -> None:
        self.code: int | None = None
        """An index into the classes, or a unit; None once the speaker has fallen silent."""
        self.history: deque[int] = deque(maxlen=_MAX_HISTORY)
        """The codes that were shown, with the latest last."""
        self._shown_at = self._spoke_at = -np.inf

    def update(self, analysis: Analysis, *, speaking: bool) -> None:
        codes = analysis.units if analysis.labels is None else analysis.labels
        if codes is None or analysis.times is None or not len(codes):
            return
        if analysis.durations is not None:  # Words come one at a time, and each stays.
            self.history = deque(codes[codes >= 0].tolist(), _MAX_HISTORY)
            self.code = self.history[-1] if self.history else None
            return
        now = float(analysis.times[-1])
        if not speaking:
            self.code = None if now - self._spoke_at > _LINGER_SECONDS else self.code
            return
        self._spoke_at, recent = now, codes[analysis.times > now - _VOTE_SECONDS]
        votes = np.bincount(recent[recent >= 0], minlength=1)
        best = int(votes.argmax())
        if best == self.code or votes[best] < _MIN_VOTE_FRACTION * len(recent):
            return
        silence = analysis.labels is not None and phones.is_silence(analysis.classes[best])
        if not silence and now - self._shown_at >= MIN_SHOWN_SECONDS:
            self.code, self._shown_at = best, now
            self.history.append(best)
