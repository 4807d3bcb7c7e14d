"""The built-in front ends."""

from phonotope.plugin import FrontEndKind
from phonotope.plugin.params import param, parameters


@parameters
class FrameParams:
    frame_ms: float = param(20.0, "The length of a frame, in milliseconds.", low=5, high=128)
    hop_ms: float = param(10.0, "Milliseconds from one frame to the next.", low=2, high=128)
    preemphasis: float = param(
        0.97, "The share of the sample before that is subtracted.", low=0, high=1, advanced=True
    )


@parameters
class LogMelParams(FrameParams):
    bands: int = param(40, "How many mel bands.", low=4, high=128)
    high_hz: float = param(
        8000.0, "The top of the highest band; 4000 suits telephone speech.", low=1000, high=8000
    )


@parameters
class MFCCParams(LogMelParams):
    bands: int = param(26, "How many mel bands.", low=4, high=128)
    coefficients: int = param(13, "Cepstral coefficients, c0 among them.", low=1, high=128)
    deltas: int = param(2, "0: none; 1: with Δ; 2: with Δ and ΔΔ.", low=0, high=2)


@parameters
class ContextParams(MFCCParams):
    context: int = param(4, "Frames joined on either side.", low=1, high=25)


@parameters
class LPCParams(FrameParams):
    order: int = param(16, "How many predictor coefficients.", low=1, high=64)


@parameters
class LPCCParams(LPCParams):
    coefficients: int = param(16, "Cepstral coefficients, from c1.", low=1, high=128)


@parameters
class WhisperParams:
    block: int = param(3, "The encoder block whose output is taken.", low=1, high=4)
    window: float = param(
        2.5, "Seconds of frames from one pass of the encoder.", low=0.5, high=25, advanced=True
    )
    margin: float = param(
        0.3, "Seconds that a pass also hears on either side.", low=0, high=2, advanced=True
    )


_HERE = "phonotope_plugins.features"

PLUGINS = (
    FrontEndKind(
        name="mfcc",
        title="MFCC",
        summary="13 mel cepstral coefficients with Δ and ΔΔ, every 10 ms.",
        target=f"{_HERE}.mel:MFCC",
        declaration=MFCCParams,
    ),
    FrontEndKind(
        name="mfcc-context",
        title="MFCC with context",
        summary="Nine MFCC frames side by side: 351 values.",
        target=f"{_HERE}.mel:MFCCContext",
        declaration=ContextParams,
    ),
    FrontEndKind(
        name="logmel",
        title="Log mel spectrum",
        summary="The logarithm of the power in 40 mel bands.",
        target=f"{_HERE}.mel:LogMel",
        declaration=LogMelParams,
    ),
    FrontEndKind(
        name="lpc",
        title="LPC",
        summary="Linear predictor coefficients, without the leading 1 or the gain.",
        target=f"{_HERE}.lpc:LPC",
        declaration=LPCParams,
    ),
    FrontEndKind(
        name="lpcc",
        title="LPC cepstrum",
        summary="The cepstrum of the linear predictor's filter, without the gain.",
        target=f"{_HERE}.lpc:LPCC",
        declaration=LPCCParams,
    ),
    FrontEndKind(
        name="whisper",
        title="Whisper encoder",
        summary="384 values every 20 ms from Whisper-tiny's pretrained encoder. Needs a download.",
        target=f"{_HERE}.whisper.frontend:Whisper",
        declaration=WhisperParams,
        weights=f"{_HERE}.whisper.weights:WEIGHTS",
    ),
)
