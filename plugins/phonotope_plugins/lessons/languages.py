"""The numbers and pictures of the lessons on language identification."""

import csv
from functools import cache

import numpy as np

from phonotope.plugin import (
    FAINT,
    INK,
    Analysis,
    Dots,
    Floats,
    Ints,
    LessonInput,
    Lines,
    Picture,
    Recording,
    Scene,
    Shapes,
    Texts,
    around,
    boxes,
    language_name,
    palette,
)
from phonotope_plugins.lessons.drawing import (
    BLUE,
    ORANGE,
    RIGHT,
    WRONG,
    add_tier,
    add_title,
    sentence,
    spectrogram_of,
    token_tier,
    write,
)
from phonotope_resources import EXAMPLES

_START, _END = 0.3, 1.0
"""The seconds of a clip whose symbols are shown."""
_SHORT_NAMES = {
    "LPC cepstra": "LPC cepstra",
    "Whisper's frames": "Whisper",
    "Whisper's detector": "+ its detector",
}
_VOICES = {"known": BLUE, "new": ORANGE}


@cache
def _trials() -> list[dict[str, str]]:
    """Each system's answer on each test clip. They are stored, since two need Whisper's weights."""
    with (EXAMPLES / "language-trials.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _analysis(lesson: LessonInput, recording: Recording) -> Analysis:
    analyses: dict[str, Analysis] = lesson.run.remembered("analyses", dict)
    if recording.name not in analyses:
        analyses[recording.name] = lesson.model.analyse(recording.path)
    return analyses[recording.name]


def _tokens(lesson: LessonInput) -> Ints:
    """Of the chosen clip, without those of silence."""
    units = _analysis(lesson, lesson.recording).units
    assert units is not None
    return np.asarray(units[lesson.model.stages[-1].arrays["speech"][units]])


def _counts(lesson: LessonInput) -> Floats:
    """(symbols, symbols): how often each follows each."""
    tokens = _tokens(lesson)
    size = len(lesson.model.stages[-1].arrays["codebook"])
    return np.bincount(size * tokens[:-1] + tokens[1:], minlength=size**2).reshape(size, size) * 1.0


def _term_weights(lesson: LessonInput) -> Floats:
    """(symbols, symbols): the model's weight of each bigram; 0 for one too rare in training."""
    arrays = lesson.model.stages[-1].arrays
    size = len(arrays["codebook"])
    weights = np.zeros(size + size**2)  # The single symbols come before the bigrams.
    weights[arrays["terms"]] = arrays["term_weights"]
    return weights[size:].reshape(size, size)


def symbols(lesson: LessonInput) -> Scene:
    analysis = _analysis(lesson, lesson.recording)
    assert analysis.units is not None and analysis.times is not None
    ticks = [(2.0, "speech"), (-0.6, "symbols")]
    scene = Scene(bounds=(_START, -1.1, _END, 4), x_label="time (s)", y_label="", y_ticks=ticks)
    scene.layers.append(spectrogram_of(*sentence(lesson), (_START, 0, _END, 4)))
    add_tier(scene, *token_tier(analysis.units, analysis.times, analysis.hop), -1, -0.2)
    return add_title(scene, "1. A clip becomes a string of symbols")


def _matrix(values: Floats, title: str) -> Scene:
    pixels, scale = palette.shaded(values, title, "#1f5fbf")
    pixels[values == 0] = 0
    bounds = 0, 0, len(values), len(values)
    return Scene(
        layers=[Picture(pixels, bounds)],
        bounds=bounds,
        x_label="next symbol, j",
        y_label="symbol, i",
        y_ticks=[(symbol, str(symbol)) for symbol in range(0, len(values), 10)],
        scale=scale,
    )


def bigram_counts(lesson: LessonInput) -> Scene:
    scene = _matrix(np.log1p(_counts(lesson)), "ln(1 + count)")
    return add_title(scene, "2. Pairs of symbols are counted: 4,096 numbers for the clip")


def bigram_weights(lesson: LessonInput) -> Scene:
    scene = _matrix(np.log1p(_counts(lesson)) * _term_weights(lesson), "weighted count")
    return add_title(scene, "3. Pairs that all clips share get little weight")


def _known_clips(lesson: LessonInput) -> list[tuple[Analysis, int]]:
    """The test clips of the training voices, each with the index of its language."""
    languages = {row["clip"]: row["language"] for row in _trials() if row["voice"] == "known"}
    return [
        (_analysis(lesson, clip), lesson.run.classes.index(languages[clip.path.stem]))
        for clip in lesson.corpus.recordings
        if clip.path.stem in languages
    ]


def _clips_right(clips: list[tuple[Analysis, int]]) -> int:
    return sum(int(analysis.extra["similarities"].argmax() == truth) for analysis, truth in clips)


def concept_space(lesson: LessonInput) -> Scene:
    arrays = lesson.model.stages[-1].arrays
    style = lesson.class_style
    documents = arrays["documents"]
    labels = arrays["document_labels"]
    clips = _known_clips(lesson)
    points = np.array([analysis.extra["document"] for analysis, _ in clips])
    truth = np.array([language for _, language in clips])
    chosen = _analysis(lesson, lesson.recording).extra["document"]
    scene = Scene(bounds=around(np.vstack([documents, points]), 0.12), equal=True)
    scene.x_label = "first direction in concept space"
    scene.y_label = "second direction"
    scene.layers += [
        Dots(documents, palette.faded(style.colours[labels], 0.6), 5),
        Dots(points, style.colours[truth], 11, ringed=True),
        Dots(chosen[None], palette.MARK, 22, hollow=True),
    ]
    for label, name in enumerate(style.texts[:-1]):
        own = np.vstack([documents[labels == label], points[truth == label]])
        write(scene, (own[:, 0].mean(), own[:, 1].max()), name, palette.SERIES[label], lift=1)
    scene.legend = [("the clip of the earlier steps", palette.MARK)]
    left, bottom, right, _ = scene.bounds
    note = "Small dots: training clips. Large dots: new clips of the same voices."
    write(scene, ((left + right) / 2, bottom), note, lift=1)
    score = f"{_clips_right(clips)} of {len(clips)} are right"
    title = f"4. Clips as points, in two of their directions: {score}"
    return add_title(scene, title)


def pipeline_numbers(lesson: LessonInput) -> str:
    stage = lesson.chart_options["stage"]
    counts = _counts(lesson)
    tokens = _tokens(lesson)
    if stage == "Symbols":
        return f"{lesson.recording.seconds:.0f} s of speech become {len(tokens):,} symbols."
    first, second = np.unravel_index(counts.argmax(), counts.shape)
    commonest = f"The commonest is ({first}, {second}), {counts.max():.0f} times."
    if stage == "Bigrams":
        return f"The clip has {np.count_nonzero(counts)} different bigrams.\n{commonest}"
    if stage == "Weights":
        weight = _term_weights(lesson)[first, second]
        worked = (
            f"{weight:.2f} × ln(1 + {counts.max():.0f}) = {weight * np.log1p(counts.max()):.2f}"
        )
        return f"{commonest}\n{worked}"
    cosines = _analysis(lesson, lesson.recording).extra["similarities"]
    ranked = [
        f"{lesson.class_style.texts[at]} {cosines[at]:.2f}" for at in np.argsort(-cosines)[:3]
    ]
    clips = _known_clips(lesson)
    return (
        f"L = {lesson.model.stages[-1].arrays['loadings'].shape[1]}. This clip's highest cosines:\n"
        f"{', '.join(ranked).replace('-', '−')}\n"
        f"Test clips that are right: {_clips_right(clips)} of {len(clips)}"
    )


def _results(system: str, voice: str) -> list[dict[str, str]]:
    return [row for row in _trials() if (row["system"], row["voice"]) == (system, voice)]


def _right(results: list[dict[str, str]]) -> int:
    return sum(row["answer"] == row["language"] for row in results)


def accuracy_bars(lesson: LessonInput) -> Scene:
    """Two bars for each system. All but the chosen one are pale."""
    systems = list(dict.fromkeys(row["system"] for row in _trials()))
    right_edge = len(systems) - 0.45
    chance = 100 / len(lesson.run.classes)
    scene = Scene(bounds=(-0.55, 0, right_edge, 110), x_label="")
    scene.x_ticks = [(at, _SHORT_NAMES[system]) for at, system in enumerate(systems)]
    scene.y_ticks = [(percent, str(percent)) for percent in range(0, 101, 20)]
    scene.y_label = "% of clips whose language is right"
    for at, system in enumerate(systems):
        opacity = 1.0 if system == lesson.chart_options["system"] else 0.35
        for left, (voice, colour) in zip((at - 0.4, at), _VOICES.items(), strict=True):
            results = _results(system, voice)
            height = 100 * _right(results) / len(results)
            bar = boxes(np.array([left + 0.01]), 0, np.array([left + 0.39]), height)
            scene.layers.append(Shapes(bar, palette.faded(palette.rgba([colour]), opacity)))
            write(scene, (left + 0.2, height), f"{height:.0f}%", lift=0.6)
    scene.layers.append(
        Lines(np.array([[[-0.55, chance], [right_edge, chance]]]), FAINT, 1.5, True)
    )
    scene.legend = [("training voices", BLUE), ("new voices", ORANGE), ("chance among five", FAINT)]
    return scene


def new_voice_answers(lesson: LessonInput) -> Scene:
    """A column for each new voice, with the chosen system's answer on each of its clips."""
    results = _results(str(lesson.chart_options["system"]), "new")
    languages = list(dict.fromkeys(row["language"] for row in results))
    scene = Scene(bounds=(-0.55, -len(results) / len(languages) - 0.6, len(languages) - 0.45, 0.9))
    for column, language in enumerate(languages):
        answers = [row["answer"] for row in results if row["language"] == language]
        centres = np.column_stack([np.full(len(answers), column), -1.0 - np.arange(len(answers))])
        fills = palette.rgba([RIGHT if answer == language else WRONG for answer in answers])
        scene.layers += [
            Shapes(boxes(*(centres - 0.45).T, *(centres + 0.45).T), fills),
            Texts(centres, [language_name(answer) for answer in answers], backgrounds=fills),
        ]
        write(scene, (column, -0.15), language_name(language), INK)
    write(scene, ((len(languages) - 1) / 2, 0.5), "Guesses for voices in")
    return scene


def voice_numbers(lesson: LessonInput) -> str:
    lines = []
    for voice, title in (("known", "New clips of the training voices"), ("new", "Two new voices")):
        results = _results(str(lesson.chart_options["system"]), voice)
        lines.append(f"{title}: {_right(results)} of {len(results)}")
    return "\n".join([*lines, "All speech has the telephone's bandwidth."])
