"""The formulas and pictures of the lessons on codebooks."""

import numpy as np

from phonotope.plugin import LessonInput, RateDistortion, Scene
from phonotope_plugins.lessons.clustering import clusters_of, mean_line
from phonotope_plugins.lessons.notation import vector

_FRAMES_A_SECOND, _TOKENS_SHOWN = 100, 36


def token_formula(lesson: LessonInput) -> str:
    stage, size = lesson.snapshot.stage(), len(lesson.prototypes)
    assert stage is not None
    bits, squared = np.log2(size), stage.kind == "codebook"
    tokens = lesson.run.remembered("tokens", lambda: lesson.model.apply(lesson.recording.path))
    return "\n".join(
        [
            "q(x) = the codeword u of least d(x, u)",
            "d(x, u) = ‖x − u‖²" if squared else "d(x, u) = (x − u)ᵀ R(x) (x − u)",
            f"Bits a frame: log₂ {size} = {bits:.0f}, or {bits * _FRAMES_A_SECOND:.0f} bit/s",
            f"D = mean d(x, q(x)) = {lesson.snapshot.metrics['distortion']:.2f}",
            # By name, since a click on a cell brings another recording into the strip.
            f"“{lesson.recording.path.stem.replace('-', ' ').capitalize()}” begins:",
            " ".join(map(str, tokens[:_TOKENS_SHOWN].tolist())) + " …",
        ]
    )


def distortion_so_far(lesson: LessonInput) -> Scene:
    if lesson.has("bits"):
        return lesson.chart("distortion-by-bits")
    return Scene(message="No codebook is finished yet. Press Step.")


def lbg_formula(lesson: LessonInput) -> str:
    snapshot, rows, codewords = lesson.snapshot, lesson.run.sample_rows, lesson.prototypes
    previous, clusters = lesson.previous.prototypes, clusters_of(lesson, snapshot)
    if previous is None or clusters is None:
        return "One codeword, the mean of all points:\n" + mean_line(
            "u", rows, np.ones(len(rows)), codewords[0], 0
        )
    if snapshot.phase == "split":
        # The last codeword is new, and its sibling lies opposite it across their parent.
        mirrored = 2 * previous - codewords[-1]
        parent = previous[np.abs(mirrored[:, None] - codewords[:-1]).sum(2).min(1).argmin()]
        shift = codewords[-1] - parent
        return (
            f"Split each u into u ± δ, which makes {len(codewords)}.\n"
            f"u = {vector(parent)}, δ = {vector(shift)}\n"
            f"u + δ = {vector(parent + shift)}\nu − δ = {vector(parent - shift)}"
        )
    if snapshot.phase == "recentre":
        unit = int(np.square(codewords - previous).sum(axis=1).argmax())
        line = mean_line("u", rows, (clusters == unit).astype(float), codewords[unit], 0)
        return (
            f"Recentre: u = Σx / N\nThe one that moved most, from {vector(previous[unit])}:\n{line}"
        )
    distortion = snapshot.metrics["distortion"]
    lines = ["Assign: each x to its nearest u"]
    lines.append(f"D = Σ‖x − u‖²/N = {distortion * len(rows):.0f} / {len(rows)} = {distortion:.2f}")
    if (done := snapshot.part(RateDistortion)) is not None:
        for bits, value in zip(done.bits, done.distortions, strict=True):
            lines.append(f"Finished with {2**bits:.0f}: D = {value:.2f}")
    return "\n".join(lines)


def supervised_formula(lesson: LessonInput) -> str:
    rows, weight, winners = lesson.run.sample_rows, lesson.param("code_weight"), lesson.winners
    assert winners is not None
    spread = float(np.sqrt(rows.var(axis=0).sum()))
    right = (lesson.labels[winners.units] == winners.truth).mean()
    return "\n".join(
        [
            f"c = weight × spread = {weight} × {spread:.2f} = {weight * spread:.2f}",
            f"Trained on (x, y, c, 0) for {lesson.run.classes[0]},",
            f"      and on (x, y, 0, c) for {lesson.run.classes[1]}.",
            "A unit's class is its larger code.",
            f"Right, by x and y alone: {right:.0%} of all points",
        ]
    )
