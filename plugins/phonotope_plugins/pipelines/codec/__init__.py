"""Speech compression by vector quantization."""

from phonotope.plugin import FrontEndKind, Method, Preset, StageKind, param, parameters


@parameters
class CodecParams:
    n_stages: int = param(
        12,
        "Spectral codebooks; each codes the residual of those before it.",
        title="Number of codebooks",
        low=1,
        high=32,
    )
    quality: int = param(
        5,
        "How many of them are sent, unless the encoder is told otherwise.",
        title="Codebooks sent",
        low=1,
        high=32,
    )
    bits: int = param(
        8,
        "Bits of each spectral codebook: 8 gives 256 codewords.",
        title="Codebook size",
        unit="bits",
        low=1,
        high=12,
        advanced=True,
    )
    packet: int = param(
        4,
        "Frames of 10 ms that are coded together.",
        title="Packet length",
        unit="frames",
        low=1,
        high=8,
        advanced=True,
    )
    pitch_bits: int = param(
        10,
        "Bits for the pitch of a packet.",
        title="Pitch codebook size",
        unit="bits",
        low=1,
        high=12,
        advanced=True,
    )
    energy_bits: int = param(
        0,
        "Bits for the energy of a packet. With 0 it is coded with the spectrum.",
        title="Energy codebook size",
        unit="bits",
        low=0,
        high=12,
        advanced=True,
    )
    predictive: bool = param(
        True,
        "Predict each packet from earlier ones, and code the residual.",
        title="Predictive coding",
        advanced=True,
    )
    minutes: float = param(
        20.0,
        "Minutes of speech drawn from the recordings to train on.",
        title="Training speech",
        unit="min",
        low=0.1,
        high=240,
        advanced=True,
    )
    perturb: bool = param(
        True,
        "Vary the speed, pitch, level, channel and noise of that speech, to suit new voices.",
        title="Augment the speech",
        advanced=True,
    )
    max_iter: int = param(
        12,
        "The most k-means iterations for a codebook.",
        title="Maximum iterations",
        low=1,
        advanced=True,
    )
    random_state: int | None = param(None, "The seed.", title="Random seed", low=0, advanced=True)


@parameters
class VocoderParams:
    """The bitstream fixes the other settings."""

    normalise_level: bool = param(
        True,
        "Follow the level of the speech so far. The codec itself needs this to be off.",
        title="Normalise the level",
    )


_HERE = "phonotope_plugins.pipelines.codec"

PLUGINS = (
    Method(
        name="codec",
        title="Speech codec",
        summary="Compresses speech to codewords for its spectrum, pitch and energy.",
        target=f"{_HERE}.pipeline:Codec",
        declaration=CodecParams,
        pipeline=True,
        features="vocoder",
        feature_settings={"normalise_level": False},
        group="Speech systems",
        short_title="Codec",
        presets={
            "lecture": Preset(
                "1,024 spectral codewords at 100 a second, plus pitch and energy.",
                {
                    "n_stages": 1,
                    "quality": 1,
                    "bits": 10,
                    "packet": 1,
                    "pitch_bits": 8,
                    "energy_bits": 6,
                    "predictive": False,
                },
            )
        },
    ),
    FrontEndKind(
        name="vocoder",
        title="Vocoder",
        summary="Energy, spectral envelope, voicing and pitch at 8 kHz: enough to resynthesise.",
        target=f"{_HERE}.vocoder:Vocoder",
        declaration=VocoderParams,
        earlier_settings={"normalise_level": False},
    ),
    StageKind(
        name="codec",
        target=f"{_HERE}.hooks:run",
        hooks={
            name: f"{_HERE}.hooks:{name}"
            for name in ("encode", "decode", "measure", "transcoder", "score")
        },
    ),
)
