"""The parts of a checkpoint's config.json that shape its encoder.

Names and defaults are those of the `transformers` library, which writes these files.
"""

import math
from typing import Annotated, Literal, TypeAlias

import msgspec

from phonotope.plugin import InputError

Size: TypeAlias = Annotated[int, msgspec.Meta(ge=1, le=100_000)]


class WhisperConfig(msgspec.Struct, frozen=True):
    model_type: Literal["whisper"] = "whisper"
    hidden_size: Size = msgspec.field(default=384, name="d_model")
    num_hidden_layers: Size = msgspec.field(default=4, name="encoder_layers")
    num_attention_heads: Size = msgspec.field(default=6, name="encoder_attention_heads")
    num_mel_bins: Size = 80
    max_source_positions: Size = 1500
    activation_function: Literal["gelu"] = "gelu"

    @property
    def step(self) -> int:
        """Samples from one frame to the next."""
        return 320

    @property
    def length(self) -> int:
        """Samples that give one frame."""
        return 320


class Wav2Vec2Config(msgspec.Struct, frozen=True):
    model_type: Literal[
        "wav2vec2", "hubert", "wavlm", "data2vec-audio", "unispeech", "unispeech-sat"
    ] = "wav2vec2"
    hidden_size: Size = 768
    num_hidden_layers: Size = 12
    num_attention_heads: Size = 12
    conv_kernel: tuple[Size, ...] = (10, 3, 3, 3, 3, 2, 2)
    conv_stride: tuple[Size, ...] = (5, 2, 2, 2, 2, 2, 2)
    feat_extract_norm: Literal["group", "layer"] = "group"
    feat_proj_layer_norm: bool = True
    do_stable_layer_norm: bool = False
    conv_pos_batch_norm: bool = False
    num_conv_pos_embeddings: Size = 128
    num_conv_pos_embedding_groups: Size = 16
    layer_norm_eps: float = 1e-5
    num_buckets: Size = 320
    max_bucket_distance: Size = 800
    hidden_act: Literal["gelu"] = "gelu"
    feat_extract_activation: Literal["gelu"] = "gelu"
    adapter_attn_dim: None = None
    do_normalize: bool = True
    """Whether the samples are standardised. It comes from preprocessor_config.json."""

    def __post_init__(self) -> None:
        if not 0 < len(self.conv_kernel) == len(self.conv_stride):
            raise ValueError("conv_kernel and conv_stride must list the same layers")

    @property
    def step(self) -> int:
        """Samples from one frame to the next."""
        return math.prod(self.conv_stride)

    @property
    def length(self) -> int:
        """Samples that give one frame: the receptive field of the convolutions."""
        return 1 + sum(
            (kernel - 1) * math.prod(self.conv_stride[:layer])
            for layer, kernel in enumerate(self.conv_kernel)
        )


Config: TypeAlias = WhisperConfig | Wav2Vec2Config


def parse_config(text: bytes | str, family: type[Config], model: str) -> Config:
    """The contents of `model`'s config.json, or an InputError if it is not of that `family`."""
    try:
        return msgspec.json.decode(text, type=family)
    except msgspec.DecodeError as error:
        raise InputError(
            f"This front end cannot run {model}. In its config.json: {error}. The whisper front "
            "ends take Whisper; wav2vec2 takes wav2vec 2.0, HuBERT, WavLM, data2vec and UniSpeech."
        ) from error
