"""The `vocoder` front end, whose frames `frame` describes."""

from phonotope.plugin import HALF_WINDOW, LOOKAHEAD, Floats, FrameStream, FrontEnd
from phonotope_plugins.pipelines.codec import VocoderParams
from phonotope_plugins.pipelines.codec.frame import BANDS, HERTZ, HOP, RATE, envelopes


class Vocoder(VocoderParams, FrontEnd):
    rate = RATE
    hop = HOP / RATE
    first_centre = hop / 2
    latency = (HALF_WINDOW + LOOKAHEAD * HOP) / RATE
    names = ("energy", *(f"shape{k}" for k in range(1, BANDS)), "voicing", "pitch")

    def stream(self) -> FrameStream:
        from phonotope_plugins.pipelines.codec.analysis import Analyser

        return Analyser(normalise_level=self.normalise_level)

    def spectrum(self, row: Floats) -> tuple[Floats, Floats]:
        return HERTZ, envelopes(row)


def codec_frames(samples: Floats) -> Floats:
    """The frames that the codec quantises. They keep their level, which the decoder restores."""
    return Vocoder(normalise_level=False).frames(samples)
