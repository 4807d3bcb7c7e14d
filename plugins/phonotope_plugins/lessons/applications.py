"""The formulas, pictures and sounds of the lessons on speech systems."""

import numpy as np
from rapidfuzz.distance import Levenshtein

from phonotope.plugin import (
    Floats,
    LessonInput,
    Picture,
    Scene,
    Shapes,
    SpectrogramSettings,
    Texts,
    Tier,
    boxes,
    is_silence,
    palette,
    read_audio,
    spectrogram,
    unit_length,
)

_STAGES = "LVQ", "DFC", "HMM", "DEC"
_CODEC_RATE, _SAMPLE_BITS = 8000, 16
_SPECTROGRAM_COLUMNS = 600
_TOP_KILOHERTZ, _GAP_KILOHERTZ = 4.0, 0.3


def _stage_outputs(lesson: LessonInput) -> dict[str, Tier]:
    """What each stage up to the chosen one makes of the recording."""
    path = lesson.recording.path
    tiers = lesson.run.remembered(("tiers", path), lambda: lesson.model.analyse(path).tiers)
    return dict(zip(_STAGES[: int(lesson.chart_options["stages"])], tiers.values(), strict=False))


def stage_tiers(lesson: LessonInput) -> Scene:
    """The reference on top, and under it a row for each stage."""
    tiers = {"Reference": lesson.recording.tiers["phones"], **_stage_outputs(lesson)}
    style, classes = lesson.class_style, {name: at for at, name in enumerate(lesson.run.classes)}
    scene = Scene(
        bounds=(0, -len(_STAGES) - 0.5, lesson.recording.seconds, 0.5),
        x_label="time (s)",
        y_label="",
        y_ticks=[(-line, name) for line, name in enumerate(("Reference", *_STAGES))],
        legend=list(style.legend),
    )
    for line, tier in enumerate(tiers.values()):
        codes = np.array([classes.get(label, -1) for label in tier.labels])
        colours, widths = style.colours[codes], tier.ends - tier.starts
        # A gap between the boxes parts neighbours of one colour.
        outlines = boxes(tier.starts + 0.001, -line - 0.4, tier.ends - 0.001, -line + 0.4)
        middles = np.column_stack([tier.starts + widths / 2, np.full(len(tier), -line)])
        texts = [style.texts[code] for code in codes]
        scene.layers.append(Shapes(outlines, colours))
        scene.layers.append(Texts(middles, texts, room=widths, backgrounds=colours, size=1.2))
    return scene


def transcriber_formula(lesson: LessonInput) -> str:
    def spoken(tier: Tier) -> list[str]:
        return [label for label in tier.labels if not is_silence(label)]

    reference, scores = spoken(lesson.recording.tiers["phones"]), lesson.model.scores
    assert scores is not None
    lines = [
        "Edits / phones of an aligner's reference,",
        "and in brackets for all held-out speech:",
    ]
    outputs = _stage_outputs(lesson).items()
    for (name, tier), overall in zip(outputs, scores.by_stage.values(), strict=False):
        edits, count = Levenshtein.distance(reference, spoken(tier)), len(reference)
        lines.append(f"{name}: {edits} / {count} = {edits / count:.0%}  ({overall:.0%})")
    return "\n".join([*lines, "Insertions count, so it can pass 100%."])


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


def spectrograms(lesson: LessonInput) -> Scene:
    """The original above the decoded speech, on one scale of decibels."""
    seconds, settings = lesson.recording.seconds, SpectrogramSettings()
    hop, upper = seconds / _SPECTROGRAM_COLUMNS, _TOP_KILOHERTZ + _GAP_KILOHERTZ
    levels = [
        spectrogram(*make(lesson), hop / 2, hop, _SPECTROGRAM_COLUMNS, settings)
        for make in (original, coded)
    ]
    limits = float(levels[0].max()) - settings.range_decibels, float(levels[0].max())
    scene = Scene(
        bounds=(0, 0, seconds, upper + _TOP_KILOHERTZ),
        x_label="time (s)",
        y_label="frequency (kHz)",
        y_ticks=[(floor + k, str(k)) for floor in (0, upper) for k in range(4)],
    )
    for name, floor, decibels in zip(("Original", "Coded"), (upper, 0), levels, strict=True):
        pixels = palette.shaded(decibels.T, "", "gray_r", limits)[0]
        scene.layers.append(Picture(pixels, (0, floor, seconds, floor + _TOP_KILOHERTZ), True))
        corner = np.array([[0.94 * seconds, floor + 0.92 * _TOP_KILOHERTZ]])
        scene.layers.append(Texts(corner, [name], backgrounds=palette.rgba(["#ffffff"])))
    return scene


def codec_formula(lesson: LessonInput) -> str:
    stage, measure = lesson.model.stages[-1], lesson.model.hook("measure")
    assert measure is not None
    quality, packets = int(lesson.chart_options["quality"]), 100 // stage.settings["packet"]
    pitch, spectrum = (
        round(np.log2(stage.arrays[f"{track}_codebooks"].shape[1]))
        for track in ("pitch", "spectrum")
    )
    rate = (pitch + quality * spectrum) * packets
    found = measure(lesson.model, original(lesson)[0], _stream(lesson))
    return "\n".join(
        [
            f"({pitch} + {quality} × {spectrum}) bits × {packets}/s = {rate:,} bit/s",
            f"That is 1/{_CODEC_RATE * _SAMPLE_BITS / rate:.0f} of 16-bit sound at 8 kHz.",
            f"Spectral distortion: {found['spectral_distortion']:.1f} dB",
            "One codebook of 1,024 at 100 a second would cost 1,000 bit/s without pitch.",
        ]
    )


def language_formula(lesson: LessonInput) -> str:
    arrays, names = lesson.model.stages[-1].arrays, lesson.class_style.texts[:-1]
    tokens, means = len(arrays["codebook"]), unit_length(arrays["class_points"])
    chosen_class = names.index(str(lesson.chart_options["Class"]))
    cosines = [
        f"{name}\N{NO-BREAK SPACE}{cosine:.2f}".replace("-", "−")
        for name, cosine in zip(names, (means @ means[chosen_class]).tolist(), strict=True)
        if name != names[chosen_class]
    ]
    contexts, context_concepts = len(arrays["context_codebook"]), len(arrays["context_background"])
    return "\n".join(
        [
            f"{tokens} frame tokens → {means.shape[1] - context_concepts} concepts",
            f"{contexts} context tokens → {context_concepts} concepts",
            "The language of the highest cosine wins. If even that is low, the answer is unsure.",
            f"From {names[chosen_class]} to the others: {', '.join(cosines)}",
        ]
    )
