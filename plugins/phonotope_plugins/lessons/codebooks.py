"""The numbers and pictures of the lessons on codebooks."""

from dataclasses import replace

import numpy as np

from phonotope.plugin import (
    Analysis,
    Dots,
    LessonInput,
    Lines,
    PrototypeLabels,
    Scene,
    Snapshot,
    Tier,
    add_bar_values,
    around,
    bar_chart,
    palette,
)
from phonotope_plugins.lessons.clustering import clusters_of, mean_line
from phonotope_plugins.lessons.drawing import (
    BLUE,
    Panel,
    add_tier,
    sentence,
    spectrogram_of,
    token_tier,
)
from phonotope_plugins.lessons.notation import vector
from phonotope_plugins.lessons.summary import draw_codebook, fraction_right, trained_on_same_data

_FRAMES_A_SECOND = 100
_TOKENS_SHOWN = 18
_START, _END = 0.05, 0.9
"""The seconds of the sentence that are shown."""


def _analysis(lesson: LessonInput) -> Analysis:
    return lesson.run.remembered("analysis", lambda: lesson.model.analyse(lesson.recording.path))


def tokens_under_speech(lesson: LessonInput) -> Scene:
    analysis = _analysis(lesson)
    phones = lesson.recording.tiers["phones"]
    assert analysis.units is not None and analysis.times is not None
    ticks = [(4.4, "phones"), (2.0, "speech"), (-0.6, "tokens")]
    scene = Scene(bounds=(_START, -1.1, _END, 4.8), x_label="time (s)", y_label="", y_ticks=ticks)
    scene.layers.append(spectrogram_of(*sentence(lesson), (_START, 0, _END, 4), top_hertz=8000))
    texts = dict(zip(lesson.run.classes, lesson.class_style.texts, strict=False))
    written = Tier(phones.starts, phones.ends, tuple(texts.get(name, "") for name in phones.labels))
    add_tier(scene, written, palette.same("#80808030", len(phones)), 4.1, 4.7)
    add_tier(scene, *token_tier(analysis.units, analysis.times, analysis.hop), -1, -0.2)
    return scene


def token_cells(lesson: LessonInput) -> Scene:
    return replace(lesson.chart("cells"), x_label=None, y_label=None, legend=[])


def token_numbers(lesson: LessonInput) -> str:
    size = len(lesson.prototypes)
    tokens = _analysis(lesson).units
    assert tokens is not None
    first = round(_START * _FRAMES_A_SECOND)
    bits = np.log2(size)
    return "\n".join(
        [
            f"Bits a frame: log₂ {size} = {bits:.0f}, or {bits * _FRAMES_A_SECOND:.0f} bit/s",
            f"D = {lesson.snapshot.metrics['distortion']:.2f}",
            "The first tokens:",
            " ".join(map(str, tokens[first : first + _TOKENS_SHOWN].tolist())) + " …",
        ]
    )


def split_cells(lesson: LessonInput) -> Scene:
    """The cells, with a line from each prototype to the one that it was split from."""
    scene = lesson.chart("cells")
    history = lesson.tracks["prototypes"]
    count = len(lesson.prototypes)
    if count == 1:
        return scene
    split = int(np.isfinite(history[:, count - 1, 0]).argmax())
    parents = history[split - 1, : count // 2]
    gaps = np.linalg.norm(history[split, :count, None] - parents, axis=2)
    own_parents = parents[gaps.argmin(axis=1)]
    scene.layers += [
        Lines(np.stack([own_parents, lesson.prototypes], axis=1), palette.MARK, 2.5),
        Dots(parents, palette.MARK, 9),
    ]
    scene.legend = [("split from one prototype", palette.MARK)]
    return scene


def distortion_bars(lesson: LessonInput) -> Scene:
    """A bar for each finished codebook. Those that are still to come are pale."""
    names = [str(2**bits) for bits in range(1 + round(np.log2(lesson.param("n_clusters"))))]
    distortions = lesson.tracks["distortions"][-1]
    reached = np.array(names, int) <= len(lesson.prototypes)
    colours = palette.faded(palette.same(BLUE, len(names)), np.where(reached, 1, 0.3))
    scene = bar_chart(names, distortions, colours, "distortion, D", 1.1 * distortions[0])
    add_bar_values(scene, distortions, 1)
    scene.x_label = "prototypes, K"
    return scene


def lbg_numbers(lesson: LessonInput) -> str:
    snapshot = lesson.snapshot
    rows = lesson.run.sample_rows
    prototypes = lesson.prototypes
    previous = lesson.previous.prototypes
    clusters = clusters_of(lesson, snapshot)
    if previous is None or clusters is None:
        mean = mean_line("m", rows, np.ones(len(rows)), prototypes[0], 0)
        return f"One prototype, the mean of all samples:\n{mean}"
    if snapshot.phase == "split":
        # The last prototype is new, and its sibling lies opposite it across their parent.
        mirrored = 2 * previous - prototypes[-1]
        parent = previous[np.abs(mirrored[:, None] - prototypes[:-1]).sum(2).min(1).argmin()]
        shift = prototypes[-1] - parent
        return (
            f"The split makes {len(prototypes)} prototypes.\n"
            f"m = {vector(parent)}, Δ = {vector(shift)}\n"
            f"m + Δ = {vector(parent + shift)}\nm − Δ = {vector(parent - shift)}"
        )
    if snapshot.phase == "recentre":
        unit = int(np.square(prototypes - previous).sum(axis=1).argmax())
        line = mean_line("m", rows, (clusters == unit).astype(float), prototypes[unit], 0)
        return f"The one that moved most, from {vector(previous[unit])}:\n{line}"
    distortion = snapshot.metrics["distortion"]
    return f"D = {distortion * len(rows):.0f} / {len(rows)} = {distortion:.2f}"


def _plain_and_supervised(lesson: LessonInput) -> dict[str, Snapshot]:
    params = {name: lesson.param(name) for name in ("shape", "lattice", "radius", "final_radius")}
    supervised = lesson.snapshot.with_parts(PrototypeLabels(lesson.labels))
    return {
        "Map of position alone": trained_on_same_data(lesson, "som", params),
        f"Map of position and class, weighted {lesson.param('code_weight')}": supervised,
    }


def plain_and_supervised(lesson: LessonInput) -> Scene:
    left, _, right, _ = around(lesson.run.sample_rows, 0.02)
    scene = Scene(bounds=(left - 0.1, -6.4, right + 0.1, 2.5), equal=True)
    for row, (title, snapshot) in enumerate(_plain_and_supervised(lesson).items()):
        heading = f"{title}: {fraction_right(lesson, snapshot):.0%} right"
        panel = Panel(scene, (left, -1.8, right, 1.8), (0, -4.5 * row), heading)
        draw_codebook(lesson, panel, snapshot)
    scene.legend = list(lesson.class_style.legend)
    return scene


def supervised_numbers(lesson: LessonInput) -> str:
    weight = lesson.param("code_weight")
    (first, second) = lesson.run.classes
    spread = float(np.sqrt(lesson.run.sample_rows.var(axis=0).sum()))
    code = f"{weight * spread:.2f}"
    return "\n".join(
        [
            f"a = weight × spread = {weight} × {spread:.2f} = {code}",
            f"A sample of {first} gains ({code}, 0),",
            f"and one of {second} gains (0, {code}).",
            "A unit's class is the larger of those two.",
        ]
    )
