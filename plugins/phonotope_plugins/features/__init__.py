"""The built-in front ends."""

from typing import Literal

from phonotope.plugin import FrontEndKind, param, parameters


@parameters
class FrameParams:
    frame_ms: float = param(
        20.0, "The length of a frame.", title="Frame length", unit="ms", low=5, high=128
    )
    hop_ms: float = param(
        10.0, "The time from one frame to the next.", title="Frame step", unit="ms", low=2, high=128
    )
    preemphasis: float = param(
        0.97,
        "The fraction of the previous sample that is subtracted from each sample.",
        title="Pre-emphasis",
        low=0,
        high=1,
        advanced=True,
    )
    normalise_level: bool = param(
        True,
        "Follow the level of the speech so far, so that quiet and loud recordings look alike.",
        title="Normalise the level",
    )


def _bands(default: int) -> int:
    return param(default, "The number of mel filters.", title="Mel bands", low=4, high=128)


@parameters
class LogMelParams(FrameParams):
    bands: int = _bands(40)
    high_hz: float = param(
        8000.0,
        "The top of the highest band, in Hz; 4000 suits telephone speech.",
        title="Highest frequency",
        unit="Hz",
        low=1000,
        high=8000,
    )


@parameters
class MFCCParams(LogMelParams):
    bands: int = _bands(26)
    coefficients: int = param(
        13, "Cepstral coefficients, c0 among them.", title="Coefficients", low=1, high=128
    )
    deltas: int = param(
        2, "0: none; 1: with Δ; 2: with Δ and ΔΔ.", title="Order of deltas", low=0, high=2
    )


@parameters
class ContextParams(MFCCParams):
    context: int = param(
        4, "Frames stacked on either side.", title="Context", unit="frames", low=1, high=25
    )


@parameters
class LPCParams(FrameParams):
    order: int = param(
        16, "The number of predictor coefficients.", title="Predictor order", low=1, high=64
    )


@parameters
class LPCCParams(LPCParams):
    coefficients: int = param(
        16, "Cepstral coefficients, from c1.", title="Coefficients", low=1, high=128
    )


def _pitch_limit(default: float, title: str, text: str) -> float:
    return param(default, text, title=title, unit="Hz", low=50, high=1000, advanced=True)


@parameters
class FormantParams:
    columns: Literal["all", "f0", "f1-f3", "f1-f2", "with-bandwidths"] = param(
        "all",
        "All: pitch, F1 to F3, intensity, and a segment's duration. The pitch (f0) alone suits "
        "tones and intonation. With F1 and F2 alone, a map lies flat on the vowel chart. "
        "With bandwidths, those and the ceiling are features too.",
        title="Columns",
    )
    ceiling: float | None = param(
        None,
        "The frequency below which five formants lie, in Hz; auto chooses it for each frame.",
        title="Formant ceiling",
        unit="Hz",
        low=3000,
        high=8000,
    )
    pitch_floor: float = _pitch_limit(50.0, "Pitch floor", "The lowest pitch that is looked for.")
    pitch_ceiling: float = _pitch_limit(
        1000.0, "Pitch ceiling", "The highest pitch that is looked for."
    )
    normalise_level: bool = param(
        True,
        "Give intensity relative to the speech so far, whose loudest syllables have 64 dB. "
        "Otherwise, and by default in `phonotope features`, it is as recorded, as in Praat.",
        title="Normalise the level",
    )
    revision: int = param(
        2,
        "1 is the analysis of Phonotope 0.2, which its saved models keep. It tracks pitch from 50 "
        "to 500 Hz, whatever range is set.",
        title="Revision of the analysis",
        low=1,
        high=2,
        advanced=True,
    )


def _block(default: int) -> int:
    text = "The transformer block whose output is taken; 0 is the input to the first."
    return param(default, text, title="Encoder block", low=0, high=64)


def _model(default: str) -> str:
    text = "A name on the Hugging Face hub, or a folder with config.json and safetensors weights."
    return param(default, text, title="Checkpoint", advanced=True)


Precision = Literal["float32", "int8"]
_IN_OWN_WINDOWS = {"match_transformers": (False,)}


def _window(default: float) -> float:
    text = "Seconds of frames from one pass of the encoder."
    return param(
        default,
        text,
        title="Window",
        unit="s",
        low=0.5,
        high=25,
        advanced=True,
        only_if=_IN_OWN_WINDOWS,
    )


@parameters
class EncoderParams:
    block: int = _block(1)
    model: str = _model("")
    precision: Precision = param(
        "int8",
        "The arithmetic of the matrix products. int8 is faster, and slightly less exact.",
        title="Precision",
        advanced=True,
        only_if=_IN_OWN_WINDOWS,
    )
    window: float = _window(4.0)
    margin: float = param(
        0.3,
        "Seconds of context on either side of a window.",
        title="Window margin",
        unit="s",
        low=0,
        high=2,
        advanced=True,
        only_if=_IN_OWN_WINDOWS,
    )
    match_transformers: bool = param(
        False,
        "Give the frames of the transformers library: in float32, from a whole recording at once, "
        "and for Whisper padded to 30 s. It is slower.",
        title="Match transformers",
        advanced=True,
    )
    digest: str = param(
        "",
        "The SHA-256 that the weights must have. Leave it empty: training records it.",
        title="Digest of the weights",
        advanced=True,
    )


@parameters
class WhisperFamilyParams(EncoderParams):
    replace_outliers: bool = param(
        True,
        "Replace the few frames that Whisper makes many times too large by their neighbours' mean.",
        title="Replace oversized frames",
        advanced=True,
        only_if=_IN_OWN_WINDOWS,
    )


@parameters
class WhisperParams(WhisperFamilyParams):
    block: int = _block(3)
    model: str = _model("openai/whisper-tiny")
    window: float = _window(2.5)


@parameters
class WhisperBaseParams(WhisperFamilyParams):
    block: int = _block(4)
    model: str = _model("openai/whisper-base")


@parameters
class WhisperSmallParams(WhisperFamilyParams):
    block: int = _block(8)
    model: str = _model("openai/whisper-small")


@parameters
class Wav2Vec2Params(EncoderParams):
    block: int = _block(4)
    model: str = _model("facebook/wav2vec2-base-960h")
    revision: int = param(
        2,
        "1 is the analysis of Phonotope 0.2, which its saved models keep. It rounds in a slower "
        "way, and normalises a window's level whatever the checkpoint says.",
        title="Revision of the analysis",
        low=1,
        high=2,
        advanced=True,
    )


_HERE = "phonotope_plugins.features"
_WHISPER_WEIGHTS = f"{_HERE}.encoders.checkpoints:WhisperCheckpoint"
_AS_RECORDED = {"normalise_level": False}
_AS_IN_TRANSFORMERS = {"match_transformers": True}
_WITH_OUTLIERS = {"replace_outliers": False}

PLUGINS = (
    FrontEndKind(
        name="mfcc",
        title="MFCC",
        summary="13 mel cepstral coefficients with Δ and ΔΔ, every 10 ms.",
        target=f"{_HERE}.mel:MFCC",
        declaration=MFCCParams,
        earlier_settings=_AS_RECORDED,
    ),
    FrontEndKind(
        name="mfcc-context",
        title="MFCC with context",
        summary="Nine MFCC frames side by side: 351 values.",
        target=f"{_HERE}.mel:MFCCContext",
        declaration=ContextParams,
        earlier_settings=_AS_RECORDED,
    ),
    FrontEndKind(
        name="logmel",
        title="Log mel spectrum",
        summary="The logarithm of the power in 40 mel bands.",
        target=f"{_HERE}.mel:LogMel",
        declaration=LogMelParams,
        earlier_settings=_AS_RECORDED,
    ),
    FrontEndKind(
        name="lpc",
        title="LPC",
        summary="Linear predictor coefficients, without the leading 1 or the gain.",
        target=f"{_HERE}.lpc:LPC",
        declaration=LPCParams,
        earlier_settings=_AS_RECORDED,
    ),
    FrontEndKind(
        name="lpcc",
        title="LPC cepstrum",
        summary="The cepstrum of the linear predictor's filter, without the gain.",
        target=f"{_HERE}.lpc:LPCC",
        declaration=LPCCParams,
        earlier_settings=_AS_RECORDED,
    ),
    FrontEndKind(
        name="formants",
        title="Formants and pitch",
        summary="F0 and F1 to F3 in Hz, and intensity in dB, every 10 ms. Any voice, no settings.",
        target=f"{_HERE}.formants.frontend:Formants",
        declaration=FormantParams,
        measuring_settings=_AS_RECORDED,
        earlier_settings={"revision": 1},
    ),
    FrontEndKind(
        name="whisper",
        title="Whisper-tiny encoder",
        summary="384 values every 20 ms from Whisper-tiny's pretrained encoder. Needs a download.",
        target=f"{_HERE}.encoders.frontend:Whisper",
        declaration=WhisperParams,
        weights=_WHISPER_WEIGHTS,
        published_settings=_AS_IN_TRANSFORMERS,
        earlier_settings={"model": "openai/whisper-tiny", "precision": "float32"} | _WITH_OUTLIERS,
    ),
    FrontEndKind(
        name="whisper-base",
        title="Whisper-base encoder",
        summary="512 values every 20 ms from Whisper-base's pretrained encoder. Needs a download.",
        target=f"{_HERE}.encoders.frontend:WhisperBase",
        declaration=WhisperBaseParams,
        weights=_WHISPER_WEIGHTS,
        published_settings=_AS_IN_TRANSFORMERS,
        earlier_settings=_WITH_OUTLIERS,
    ),
    FrontEndKind(
        name="whisper-small",
        title="Whisper-small encoder",
        summary="768 values every 20 ms from Whisper-small's pretrained encoder. Needs a download.",
        target=f"{_HERE}.encoders.frontend:WhisperSmall",
        declaration=WhisperSmallParams,
        weights=_WHISPER_WEIGHTS,
        published_settings=_AS_IN_TRANSFORMERS,
        earlier_settings=_WITH_OUTLIERS,
    ),
    FrontEndKind(
        name="wav2vec2",
        title="wav2vec 2.0 family",
        summary="Frames of wav2vec 2.0, or of a HuBERT or WavLM checkpoint. Needs a download.",
        target=f"{_HERE}.encoders.frontend:Wav2Vec2",
        declaration=Wav2Vec2Params,
        weights=f"{_HERE}.encoders.checkpoints:Wav2Vec2Checkpoint",
        published_settings=_AS_IN_TRANSFORMERS,
        earlier_settings={"revision": 1},
    ),
)
