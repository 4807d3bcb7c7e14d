"""What a frame of the `formants` front end holds, and when."""

from phonotope.algorithms import pitch_settings
from phonotope.plugin import FrameStream, FrontEnd
from phonotope_plugins.features import FormantParams
from phonotope_plugins.features.framing import RATE

STEP = 160
"""Samples from one frame to the next."""
CONTEXT = 8
"""Frames on either side that have a part in choosing a frame's ceiling."""


class Formants(FormantParams, FrontEnd):
    """Pitch and formants are in Hz, and NaN where a frame is unvoiced. Intensity is in dB."""

    rate = RATE
    hop = STEP / RATE
    first_centre = hop / 2
    names = ("f0", "f1", "f2", "f3", "intensity")
    latency = (
        pitch_settings.HALF_WINDOW / pitch_settings.RATE
        + (pitch_settings.LOOKAHEAD + CONTEXT + 1) * hop
    )

    def stream(self) -> FrameStream:
        # Imported late: the window builds front ends and must not load numba.
        from phonotope_plugins.features.formants.analysis import formant_stream

        return formant_stream(self.ceiling, normalise_level=self.normalise_level)
