"""The `formants` front end, which is light enough for the window to build."""

from phonotope.plugin import FrameStream, FrontEnd, InputError, pitch_settings
from phonotope_plugins.features import FormantParams
from phonotope_plugins.features.formants.frame import COLUMNS, CONTEXT, NAMES, STEP
from phonotope_plugins.features.framing import RATE

_MIN_PITCH_RANGE = 1.2


class Formants(FormantParams, FrontEnd):
    """Pitch and formants are in Hz, and NaN where a frame is unvoiced. Intensity is in dB."""

    rate = RATE
    hop = STEP / RATE
    first_centre = hop / 2
    latency = (
        pitch_settings.HALF_WINDOW / pitch_settings.RATE
        + (pitch_settings.LOOKAHEAD + CONTEXT + 1) * hop
    )

    @property
    def names(self) -> tuple[str, ...]:
        return NAMES[COLUMNS[self.columns]]

    @property
    def prefers_one_channel(self) -> bool:
        return self.revision > 1

    @property
    def speaker_settings(self) -> dict[str, str]:
        if self.revision == 1:
            return {}
        return {
            "pitch_floor": "pitch_floor",
            "pitch_ceiling": "pitch_ceiling",
            "formant_ceiling": "ceiling",
        }

    @property
    def detail_settings(self) -> dict[str, str]:
        return {"columns": "with-bandwidths"}

    def stream(self) -> FrameStream:
        # Imported late: the window builds front ends and must not load numba.
        from phonotope_plugins.features.formants.analysis import formant_stream

        if self.pitch_ceiling < _MIN_PITCH_RANGE * self.pitch_floor:
            raise InputError(
                f"The pitch ceiling, {self.pitch_ceiling:g} Hz, must be at least "
                f"{_MIN_PITCH_RANGE} times the pitch floor, {self.pitch_floor:g} Hz."
            )
        return formant_stream(self, COLUMNS[self.columns])
