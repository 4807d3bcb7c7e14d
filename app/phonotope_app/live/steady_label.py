"""From answers that change a hundred times a second to one that can be read."""

from collections import deque
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from phonotope.model.stage import Analysis
from phonotope.phonetics import phones

MIN_SHOWN_SECONDS = 0.25

_VOTE_SECONDS = 0.12
_MIN_VOTE_FRACTION = 0.5
_LINGER_SECONDS = 0.2
"""An encoder's frames are this much behind the detector of speech."""
_MAX_HISTORY = 8
_NEW_LINE_SECONDS = 1.0


class SteadyLabel:
    """The class, or else the unit, of most of the latest frames. Time is that of the sound."""

    def __init__(self) -> None:
        self.code: int | None = None
        """An index into the classes, or a unit; None while there is no speech.

        For a word that is none of the classes, it is -1.
        """
        self.history: deque[int] = deque(maxlen=_MAX_HISTORY)
        """The codes that were shown, with the latest last."""
        self._shown_at = self._spoke_at = -np.inf

    def update(self, analysis: Analysis, *, speaking: bool) -> None:
        if analysis.labels is None:
            codes = analysis.units
        else:
            codes = analysis.labels
        if codes is None or analysis.times is None or not len(codes):
            return
        if analysis.durations is not None:  # Words come one at a time, and each stays.
            self.history = deque(codes.tolist(), _MAX_HISTORY)
            self.code = self.history[-1]
            return
        now = float(analysis.times[-1])
        if speaking:
            self._spoke_at = now
        elif now - self._spoke_at > _LINGER_SECONDS:
            self.code = None
            return
        recent = codes[analysis.times > now - _VOTE_SECONDS]
        votes = np.bincount(recent[recent >= 0], minlength=1)
        best = int(votes.argmax())
        if best == self.code or votes[best] < _MIN_VOTE_FRACTION * len(recent):
            return
        if analysis.labels is not None and phones.is_silence(analysis.classes[best]):
            self.code = None
        elif now - self._shown_at >= MIN_SHOWN_SECONDS:
            self.code, self._shown_at = best, now
            self.history.append(best)


def typed_text(analysis: Analysis, texts: Sequence[str]) -> str:
    """The phones as running text. A pause becomes a space, and a long pause a new line.

    `texts` holds each class as it is written.
    """
    assert analysis.labels is not None
    pieces = []
    for code, frames in groupby(analysis.labels.tolist()):
        if code >= 0 and not phones.is_silence(analysis.classes[code]):
            pieces.append(texts[code])
        elif len(list(frames)) * analysis.hop >= _NEW_LINE_SECONDS:
            pieces.append("\n")
        else:
            pieces.append(" ")
    return "".join(pieces).strip()
