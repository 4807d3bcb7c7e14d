"""The numbers and pictures of the lesson on transcription."""

from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from phonotope.plugin import (
    FAINT,
    INK,
    Analysis,
    Floats,
    Ints,
    LessonInput,
    Lines,
    Mask,
    Scene,
    Tier,
    boxes,
    is_silence,
    palette,
)
from phonotope_plugins.lessons.drawing import (
    BLUE,
    RIGHT,
    WRONG,
    add_tier,
    add_title,
    sentence,
    spectrogram_of,
    write,
)

_STAGES = "LVQ", "DFC", "Voting", "DEC"
"""The model's last four stages, and its four tiers."""
_ROW_NAMES = "phones said", "LVQ guesses", "then context", "then voting", "then rewriting"
_GREY = "#e3e3e3"
_FRAME_SECONDS = 0.032
_KEPT_COEFFICIENTS = 20
_FFT = 2048
_TOP_HERTZ = 4000


class Worked(NamedTuple):
    """One change that a stage made: its place in seconds, and how it came about."""

    start: float
    end: float
    lines: list[str]


def _analysis(lesson: LessonInput) -> Analysis:
    path = lesson.recording.path
    return lesson.run.remembered(("analysis", path), lambda: lesson.model.analyse(path))


def _tiers(lesson: LessonInput) -> dict[str, Tier]:
    """What each stage makes of the recording."""
    return dict(zip(_STAGES, _analysis(lesson).tiers.values(), strict=True))


def _classes(lesson: LessonInput, tier: Tier) -> Ints:
    """The class index of each interval, or -1."""
    indices = {name: at for at, name in enumerate(lesson.run.classes)}
    return np.array([indices.get(label, -1) for label in tier.labels], np.int32)


def _frame_classes(lesson: LessonInput, tier: Tier) -> Ints:
    times = _analysis(lesson).times
    assert times is not None
    return np.asarray(np.append(_classes(lesson, tier), -1)[tier.at(times)])


def _written(lesson: LessonInput, classes: Ints) -> str:
    return " ".join(lesson.class_style.texts[at] or "#" for at in classes)


def _errors(lesson: LessonInput, tier: Tier) -> tuple[Mask, int, int]:
    """Which intervals are wrong; the number of edits, which has deletions too; and of phones."""
    reference = [
        label for label in lesson.recording.tiers["phones"].labels if not is_silence(label)
    ]
    spoken = [at for at, label in enumerate(tier.labels) if not is_silence(label)]
    # As integers, because rapidfuzz compares other symbols by hashes that vary between runs.
    codes = np.unique([*reference, *(tier.labels[at] for at in spoken)], return_inverse=True)[1]
    edits = Levenshtein.editops(codes[: len(reference)].tolist(), codes[len(reference) :].tolist())
    wrong = np.zeros(len(tier), bool)
    wrong[[spoken[edit.dest_pos] for edit in edits if edit.tag != "delete"]] = True
    return wrong, len(edits), len(reference)


def _worked_frame(lesson: LessonInput, stage: str) -> Worked | None:
    """The first frame of speech that DFC or the vote has put right."""
    tiers, analysis = _tiers(lesson), _analysis(lesson)
    assert analysis.times is not None
    before = _frame_classes(lesson, tiers[_STAGES[_STAGES.index(stage) - 1]])
    after = _frame_classes(lesson, tiers[stage])
    truth = _frame_classes(lesson, lesson.recording.tiers["phones"])
    model_stage = lesson.model.stages[_STAGES.index(stage) - len(_STAGES)]
    reach = model_stage.settings["reach"]
    for frame in np.flatnonzero((before != after) & (after == truth)).tolist():
        context = before[max(0, frame - reach) : frame + reach + 1]
        votes = np.count_nonzero(context == after[frame])
        result = _written(lesson, after[[frame]])
        if frame < reach or votes <= reach or is_silence(lesson.run.classes[after[frame]]):
            continue
        left, own, right = (
            _written(lesson, part) for part in np.split(context, [reach, reach + 1])
        )
        lines = [f"{left} ({own}) {right} → {result}"]
        if stage == "DFC":
            explain = model_stage.hook("explain")
            assert explain is not None
            summaries = explain(model_stage, before, frame)
            majorities = ", then ".join(_written(lesson, summaries).split())
            lines.append(f"The rule that fires: majority {majorities} → {result}")
        else:
            lines.append(f"{result} has {votes} of the {len(context)} votes.")
        margin = (reach + 0.5) * analysis.hop
        return Worked(analysis.times[frame] - margin, analysis.times[frame] + margin, lines)
    return None


def _worked_rewrite(lesson: LessonInput) -> Worked | None:
    """The first phone that DEC has rewritten."""
    tiers = _tiers(lesson)
    model_stage = lesson.model.stages[-1]
    before = tiers["Voting"]
    after = tiers["DEC"]
    explain = model_stage.hook("explain")
    assert explain is not None
    phones = _classes(lesson, before)
    corrected = _classes(lesson, after)
    for at, (start, end) in enumerate(zip(before.starts, before.ends, strict=True)):
        production = corrected[(after.starts >= start) & (after.starts < end)]
        if production.tolist() == [phones[at]]:
            continue
        # The context grows by one phone on the right, then by one on the left, and so on.
        context = explain(model_stage, phones, at)
        left, own, right = (
            _written(lesson, p) for p in (context[2::2][::-1], context[:1], context[1::2])
        )
        result = _written(lesson, production) or "nothing"
        return Worked(
            start, end, ["The rule that fires:", f"{left} ({own}) {right} → {result}".strip()]
        )
    return None


def _worked(lesson: LessonInput, stage: str) -> Worked | None:
    if stage == "LVQ":
        return None
    if stage == "DEC":
        return _worked_rewrite(lesson)
    return _worked_frame(lesson, stage)


def stage_tiers(lesson: LessonInput) -> Scene:
    """The spectrogram and the reference, and under them a row for each stage so far."""
    stage = str(lesson.chart_options["stage"])
    seconds = lesson.recording.seconds
    shown = list(_tiers(lesson).items())[: _STAGES.index(stage) + 1]
    scene = Scene(bounds=(0, -len(_STAGES) - 0.5, 1.22 * seconds, 3), x_label="time (s)")
    scene.y_label = ""
    scene.y_ticks = [(-at, name) for at, name in enumerate(_ROW_NAMES)]
    scene.y_ticks.append((1, "words said"))
    scene.legend = [("right", RIGHT), ("wrong", WRONG), ("silence", _GREY)]
    words = lesson.recording.tiers["words"]
    add_tier(scene, words, palette.same(_GREY, len(words)), 0.6, 1.4)
    scene.layers.append(spectrogram_of(*sentence(lesson), (0, 1.5, seconds, 3)))
    for row, (_, tier) in enumerate([("", lesson.recording.tiers["phones"]), *shown]):
        wrong, edits, _ = _errors(lesson, tier)
        texts = tuple(lesson.class_style.texts[at] for at in _classes(lesson, tier))
        colours = palette.rgba([RIGHT, WRONG])[wrong.astype(int)]
        colours[[is_silence(label) for label in tier.labels]] = palette.rgba([_GREY])
        add_tier(scene, Tier(tier.starts, tier.ends, texts), colours, -row - 0.4, -row + 0.4)
        if row:
            write(scene, (1.11 * seconds, -row), f"{wrong.sum()} wrong", lift=0.55)
            write(scene, (1.11 * seconds, -row), f"{edits - wrong.sum()} missed", lift=-0.65)
    worked = _worked(lesson, stage)
    if worked is not None:
        bottom = -len(shown) - 0.46
        frame = boxes(np.array([worked.start]), bottom, np.array([worked.end]), bottom + 1.92)
        scene.layers.append(Lines(frame[:, [0, 1, 2, 3, 0]], INK, 2.2))
        scene.legend.append(("box: one correction", INK))
    return scene


def _vowel_spectrum(lesson: LessonInput) -> tuple[str, Floats, Floats, Floats]:
    """The longest vowel's name; then hertz, and the decibels of its spectrum and its envelope."""
    (samples, rate) = sentence(lesson)
    reference = lesson.recording.tiers["phones"]
    classes = _classes(lesson, reference)
    vowels = np.array([*lesson.class_style.broad_classes, ""])[classes] == "vowel"
    longest = int(((reference.ends - reference.starts) * vowels).argmax())
    length = round(_FRAME_SECONDS * rate)
    first = round((reference.starts[longest] + reference.ends[longest]) / 2 * rate) - length // 2
    frame = samples[first : first + length] * np.hamming(length)
    spectrum = 20 * np.log10(np.abs(np.fft.rfft(frame, _FFT)) + 1e-6)
    coefficients = np.fft.irfft(spectrum)
    coefficients[_KEPT_COEFFICIENTS : 1 - _KEPT_COEFFICIENTS] = 0
    hertz = np.fft.rfftfreq(_FFT, 1 / rate)
    envelope = np.fft.rfft(coefficients).real
    shown = hertz <= _TOP_HERTZ
    return _written(lesson, classes[[longest]]), hertz[shown], spectrum[shown], envelope[shown]


def cepstrum(lesson: LessonInput) -> Scene:
    vowel, hertz, spectrum, envelope = _vowel_spectrum(lesson)
    bounds = 0, envelope.min() - 15, _TOP_HERTZ, spectrum.max() + 5
    scene = Scene(bounds=bounds, x_label="frequency (Hz)", y_label="level (dB)")
    scene.layers.append(Lines(np.column_stack([hertz, spectrum])[None], FAINT, 1.4))
    scene.layers.append(Lines(np.column_stack([hertz, envelope])[None], BLUE, 3.5))
    scene.legend = [(f"spectrum of {vowel}, with its harmonics", FAINT)]
    scene.legend.append((f"from {_KEPT_COEFFICIENTS} values of the cepstrum", BLUE))
    return add_title(scene, "The recogniser's input: a smooth spectrum every 10 ms")


def stage_numbers(lesson: LessonInput) -> str:
    stage = str(lesson.chart_options["stage"])
    scores = lesson.model.scores
    if stage not in _STAGES:
        length = round(_FRAME_SECONDS * sentence(lesson)[1])
        return f"{length} values of sound become {_KEPT_COEFFICIENTS}."
    assert scores is not None
    worked = _worked(lesson, stage)
    lines = [*worked.lines, ""] if worked else []
    lines.append("Errors / phones (and on all held-out speech):")
    outputs = list(_tiers(lesson).items())[: _STAGES.index(stage) + 1]
    for (name, tier), overall in zip(outputs, scores.by_stage.values(), strict=False):
        _, edits, count = _errors(lesson, tier)
        lines.append(f"{name}: {edits} / {count} = {edits / count:.0%}  ({overall:.0%})")
    return "\n".join(lines)
