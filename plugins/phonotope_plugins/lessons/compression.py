"""The numbers, picture and sounds of the lesson on compression."""

import numpy as np

from phonotope.plugin import Floats, LessonInput, Scene, Tier, palette, read_audio
from phonotope_plugins.lessons.drawing import RIGHT, add_tier, add_title, spectrogram_of

_CODEC_RATE = 8000
_SAMPLE_BITS = 16
_NUMBERS_SHOWN = 5


def original(lesson: LessonInput) -> tuple[Floats, int]:
    return read_audio(lesson.recording.path, _CODEC_RATE), _CODEC_RATE


def _stream(lesson: LessonInput) -> bytes:
    encode, quality = lesson.model.hook("encode"), int(lesson.chart_options["quality"])
    assert encode is not None
    key = "stream", lesson.recording.path, quality
    return bytes(
        lesson.run.remembered(key, lambda: encode(lesson.model, original(lesson)[0], quality))
    )


def coded(lesson: LessonInput) -> tuple[Floats, int]:
    decode = lesson.model.hook("decode")
    assert decode is not None
    samples, rate = decode(lesson.model, _stream(lesson))
    return samples, rate


def _measured(lesson: LessonInput) -> dict[str, float]:
    measure = lesson.model.hook("measure")
    assert measure is not None
    return dict(measure(lesson.model, original(lesson)[0], _stream(lesson)))


def spectrograms(lesson: LessonInput) -> Scene:
    """The original, then an even sample of the codewords that are sent, then the decoded speech."""
    seconds = lesson.recording.seconds
    measured = _measured(lesson)
    stage = lesson.model.stages[-1]
    count = int(lesson.chart_options["quality"])
    size = stage.arrays["spectrum_codebooks"].shape[1]
    ticks = [(7.4, "original"), (4.7, "sent"), (2.0, "rebuilt")]
    scene = Scene(bounds=(0, 0, seconds, 9.4), x_label="time (s)", y_label="", y_ticks=ticks)
    scene.layers.append(spectrogram_of(*original(lesson), (0, 5.4, seconds, 9.4)))
    scene.layers.append(spectrogram_of(*coded(lesson), (0, 0, seconds, 4)))
    units = lesson.model.analyse(lesson.recording.path).units
    assert units is not None
    edges = np.linspace(0, seconds, _NUMBERS_SHOWN + 1)
    middles = ((np.arange(_NUMBERS_SHOWN) + 0.5) * len(units) / _NUMBERS_SHOWN).astype(int)
    further = f", {count - 1} more" if count > 1 else ""
    tier = Tier(edges[:-1], edges[1:], tuple(f"#{unit}{further}" for unit in units[middles]))
    add_tier(scene, tier, palette.same(RIGHT, len(tier)), 4.3, 5.1)
    title = (
        f"{count} of {size:,} codewords every {10 * stage.settings['packet']} ms: "
        f"{round(measured['bit_rate'], -1):,.0f} bit/s in all, "
        f"error {measured['spectral_distortion']:.1f} dB"
    )
    return add_title(scene, title)


def codec_numbers(lesson: LessonInput) -> str:
    stage = lesson.model.stages[-1]
    quality = int(lesson.chart_options["quality"])
    packets = 100 // stage.settings["packet"]
    bits = round(np.log2(stage.arrays["spectrum_codebooks"].shape[1]))
    spectrum = quality * bits * packets
    total = stage.settings["bit_rates"][quality - 1]
    return "\n".join(
        [
            f"Spectrum: {quality} × {bits} bits × {packets}/s = {spectrum:,} bit/s",
            f"With pitch and energy: {total:,.0f} bit/s",
            f"That is 1/{_CODEC_RATE * _SAMPLE_BITS / total:.0f} of 16-bit sound at 8 kHz.",
            f"Spectral distortion: {_measured(lesson)['spectral_distortion']:.1f} dB",
        ]
    )
