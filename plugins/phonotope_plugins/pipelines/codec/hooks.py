"""The codec stage and its hooks, as in `phonotope.model.hooks`. Samples are mono, at 8 kHz."""

from typing import Any

import numpy as np

from phonotope.plugin import (
    Analysis,
    Corpus,
    Floats,
    InputError,
    Ints,
    Model,
    Report,
    Stage,
    audio_blocks,
    require_complete,
)
from phonotope_plugins.pipelines.codec import bitstream
from phonotope_plugins.pipelines.codec.distortion import (
    spectral_distortion,
    speech_distortions,
    squared_distortions,
)
from phonotope_plugins.pipelines.codec.frame import HOP, RATE
from phonotope_plugins.pipelines.codec.scheme import Quantiser, Scheme
from phonotope_plugins.pipelines.codec.streams import StreamEncoder, StreamTranscoder
from phonotope_plugins.pipelines.codec.synthesis import Synthesiser
from phonotope_plugins.pipelines.codec.vocoder import codec_frames


def run(stage: Stage, analysis: Analysis) -> None:
    """Gives each frame its packet's first spectral codeword, and its spectral distortion in dB."""
    scheme = Scheme.of(stage)
    frames = analysis.rows
    require_complete(frames)
    sent = np.full(-(-len(frames) // scheme.packet), len(scheme.code_bits(scheme.quality)))
    codes = Quantiser(scheme).encode(frames, sent)
    decoded = analysis.extra["decoded"] = Quantiser(scheme).decode(codes)[: len(frames)]
    analysis.units = np.repeat(codes[:, len(scheme.tracks) - 1], scheme.packet)[: len(frames)]
    analysis.distances = np.sqrt(squared_distortions(frames, decoded))


def encode(model: Model, samples: Floats, quality: int | None = None) -> bytes:
    """The bitstream of the samples, with `quality` spectral codebooks; by default the model's."""
    scheme = _scheme(model)
    quality = scheme.valid_quality(quality)
    encoder = StreamEncoder(scheme)
    codes = np.concatenate([encoder.push(samples, quality)[0], encoder.finish(quality)[0]])
    return bitstream.pack(scheme, codes, len(samples), quality)


def decode(model: Model, data: bytes) -> tuple[Floats, int]:
    """As many samples as were encoded, aligned with them, and their rate."""
    scheme = _scheme(model)
    codes, count = bitstream.unpack(scheme, data)
    synthesiser = Synthesiser()
    sound = synthesiser.push(_frames(scheme, codes, count))
    return np.concatenate([sound, synthesiser.hold(count - len(sound))]), RATE


def measure(model: Model, samples: Floats, data: bytes) -> dict[str, float]:
    """The bit rate of a stream without its header, and its distortion of the samples encoded."""
    scheme = _scheme(model)
    codes, count = bitstream.unpack(scheme, data)
    if count != len(samples):
        raise InputError(f"The stream holds {count:,} samples, not these {len(samples):,}.")
    decoded = _frames(scheme, codes, count)
    return {
        "bit_rate": _bit_rate(len(data) - bitstream.HEADER, count),
        "spectral_distortion": spectral_distortion(codec_frames(samples), decoded),
    }


def transcoder(model: Model, quality: int | None = None) -> StreamTranscoder:
    """An encoder and a decoder in a row, for live sound."""
    return StreamTranscoder(_scheme(model), quality)


def score(model: Model, corpus: Corpus, label: str | None, report: Report) -> dict[str, Any]:
    """Over a corpus: the bit rate (bit/s), the spectral distortion (dB) and the seconds coded."""
    scheme = _scheme(model)
    size = 0
    count = 0
    distortions = list[Floats]()
    for index, recording in enumerate(corpus.recordings):
        report(index / len(corpus.recordings), "Scoring")
        encoder = StreamEncoder(scheme)
        quality = scheme.quality
        parts = [encoder.push(block, quality) for block in audio_blocks(recording.path, RATE)]
        codes, frames = map(np.concatenate, zip(*parts, encoder.finish(quality), strict=True))
        data = bitstream.pack(scheme, codes, encoder.samples, quality)
        size = size + len(data) - bitstream.HEADER
        count = count + encoder.samples
        decoded = _frames(scheme, *bitstream.unpack(scheme, data))
        distortions.append(speech_distortions(frames, decoded))
    values = np.concatenate([np.empty(0), *distortions])
    scores = {"bit_rate": _bit_rate(size, count), "seconds": count / RATE}
    return scores | ({"spectral_distortion": float(values.mean())} if len(values) else {})


def _scheme(model: Model) -> Scheme:
    return Scheme.of(model.stages[-1])


def _frames(scheme: Scheme, codes: Ints, samples: int) -> Floats:
    return Quantiser(scheme).decode(codes)[: samples // HOP]


def _bit_rate(size: int, samples: int) -> float:
    return 8 * size * RATE / max(1, samples)
