"""The numbers, picture and sounds of the lesson on compression."""

import numpy as np

from phonotope.plugin import Floats, LessonInput, Scene, Shapes, boxes, counted, palette, read_audio
from phonotope_plugins.lessons.drawing import BLUE, add_title, spectrogram_of, write

_CODEC_RATE = 8000
_TOP_KILOHERTZ = 4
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
    """The original, then some of the numbers that are sent, then the decoded speech."""
    seconds, stage = lesson.recording.seconds, lesson.model.stages[-1]
    scene = Scene(bounds=(0, 0, 1.16 * seconds, 10), x_label="time (s)", y_label="frequency (kHz)")
    ticks = []
    for name, sound, bottom in (("original", original, 5.9), ("rebuilt", coded, 0.0)):
        # One unit of the y axis is 1 kHz.
        bounds = 0, bottom, seconds, bottom + _TOP_KILOHERTZ
        scene.layers.append(spectrogram_of(*sound(lesson), bounds, 1000 * _TOP_KILOHERTZ))
        ticks += [(bottom + kilohertz, str(kilohertz)) for kilohertz in range(_TOP_KILOHERTZ + 1)]
        write(scene, (1.08 * seconds, bottom + _TOP_KILOHERTZ / 2), name)
    scene.y_ticks = sorted(ticks)
    write(scene, (1.08 * seconds, 4.95), "sent")
    units = lesson.model.analyse(lesson.recording.path).units
    assert units is not None
    band = boxes(np.array([0.0]), 4.2, np.array([seconds]), 5.7)
    scene.layers.append(Shapes(band, palette.same(BLUE + "30", 1)))
    count, milliseconds = int(lesson.chart_options["quality"]), 10 * stage.settings["packet"]
    # The frames of one packet repeat its number.
    later_packets = units[len(units) // 2 :: stage.settings["packet"]]
    examples = ", ".join(map(str, later_packets[:_NUMBERS_SHOWN].tolist()))
    sent = f"{counted(count, 'number')} every {milliseconds} ms"
    if count == 1:
        sent += f": … {examples}, …"
    write(scene, (seconds / 2, 5.3), sent)
    rate = f"with pitch and energy, {round(_measured(lesson)['bit_rate'], -1):,.0f} bit/s"
    write(scene, (seconds / 2, 4.6), f"{rate} in place of {_CODEC_RATE * _SAMPLE_BITS:,}")
    size = stage.arrays["spectrum_codebooks"].shape[1]
    return add_title(scene, f"Speech rebuilt from {counted(count, 'codebook')} of {size:,} spectra")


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
