"""The numbers and pictures of the lessons on the mixture of experts."""

import numpy as np

from phonotope.plugin import (
    Dots,
    Floats,
    LessonInput,
    Lines,
    Scene,
    Shapes,
    Texts,
    boxes,
    palette,
    sample_evenly,
    softmax,
)
from phonotope_plugins.learners.moe.experts import Experts

_ROWS = 2000
_FARTHEST = 35
_BINS = 70
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_NEGLIGIBLE = 0.01


def _experts(lesson: LessonInput) -> Experts:
    return Experts.from_arrays(lesson.model.stages[-1].arrays)


def numbered_clusters(lesson: LessonInput) -> Scene:
    scene = lesson.chart("clusters")
    count = lesson.param("n_experts")
    scene.legend = [(f"expert {k + 1}", palette.SERIES[k]) for k in range(count)]
    return scene


def gate_bars(lesson: LessonInput) -> Scene:
    """For each vowel, the gate's mean weights, stacked in the colours of the map's clusters."""
    run, texts = lesson.run, lesson.class_style.texts
    gates = _experts(lesson).gates(run.sample_rows)
    truth = run.truth(run.sample)
    means = np.array([gates[truth == label].mean(axis=0) for label in range(len(run.classes))])
    order = np.lexsort([-means.max(axis=1), means.argmax(axis=1)])
    x = np.arange(len(order), dtype=float)
    tops = 100 * means[order].cumsum(axis=1)
    scene = Scene(bounds=(-0.6, 0, len(order) - 0.4, 102), x_label="vowel")
    scene.y_label = "% of the gate's weight that each expert gets"
    scene.x_ticks = [(at, texts[label]) for at, label in enumerate(order.tolist())]
    for expert, top in enumerate(tops.T):
        outlines = boxes(x - 0.42, top - 100 * means[order, expert], x + 0.42, top)
        scene.layers.append(Shapes(outlines, palette.same(palette.SERIES[expert], len(x))))
    return scene


def mixture_numbers(lesson: LessonInput) -> str:
    run = lesson.run
    experts = _experts(lesson)
    label = run.classes.index(str(lesson.chart_options["vowel"]))
    x = run.sample_rows[run.truth(run.sample) == label].mean(axis=0, keepdims=True)
    name = lesson.class_style.texts[label]
    gates = experts.gates(x)[0]
    opinions = np.array([softmax(experts.logits(k, x))[0, label] for k in range(len(gates))])
    lines = [f"gₖ × Pₖ({name} | x), for the mean {name}:"]
    for k, (gate, opinion) in enumerate(zip(gates, opinions, strict=True), 1):
        lines.append(f"Expert {k}: {gate:.2f} × {opinion:.2f} = {gate * opinion:.2f}")
    return "\n".join([*lines, f"Sum: {experts.posteriors(x)[0, label]:.2f}"])


def _nearest_centres(lesson: LessonInput) -> tuple[Floats, float]:
    """The (n,) squared distances from some rows to their nearest centres, and the variance."""
    basis = _experts(lesson).bases[0]
    rows = lesson.run.sample_rows
    rows = basis.projection(rows[sample_evenly(len(rows), _ROWS)]).astype(np.float64)
    squares = np.vecdot(basis.centres, basis.centres) - 2 * rows @ basis.centres.T
    return (squares.min(axis=1) + np.vecdot(rows, rows)).clip(0), 0.5 / float(basis.gamma)


def _unseen(squares: Floats, variance: float) -> float:
    """The fraction of the rows at these squared distances that get a negligible response."""
    return float((np.exp(-squares / (2 * variance)) < _NEGLIGIBLE).mean())


def _ten_to(power: int) -> str:
    if power:
        return f"10{str(power).translate(_RAISED)}"
    return "1"


def _response_text(square: float, variance: float) -> str:
    digits, _, power = f"{np.exp(-square / (2 * variance)):.2g}".partition("e")
    return f"{digits} × {_ten_to(int(power))}" if power else digits


def responses(lesson: LessonInput) -> Scene:
    """A basis function's response by distance, and under it how far away the frames lie."""
    squares, variance = _nearest_centres(lesson)
    counts, edges = np.histogram(np.sqrt(squares), _BINS, (0, _FARTHEST))
    bars = boxes(edges[:-1] + 0.04, -0.6, edges[1:] - 0.04, 0.5 * counts / counts.max() - 0.6)
    distances, blue = np.linspace(0, _FARTHEST, 400), palette.SERIES[0]
    bell = np.column_stack([distances, np.exp(-(distances**2) / (2 * variance))])
    area = np.vstack([[0, 0], bell, [_FARTHEST, 0]])
    square = float(np.median(squares))
    typical = np.array([[np.sqrt(square), np.exp(-square / (2 * variance))]])
    note = f"a typical frame gets {_response_text(square, variance)}"
    verdict = "wide enough to respond to speech"
    meaning = "Different frames get different responses,", "so an expert can tell them apart."
    if _unseen(squares, variance) > 0.5:
        verdict = "too narrow to respond to speech"
        meaning = "Most frames get a response of almost 0,", "so an expert cannot tell them apart."
    title = f"Basis function of variance {variance:.0f}: {verdict}"
    return Scene(
        layers=[
            Shapes(bars, palette.same(palette.GREY, _BINS)),
            Shapes(area[None], palette.same(blue + "40", 1)),
            Lines(bell[None], blue, 3),
            Lines(np.array([[typical[0], (typical[0, 0], -0.6)]]), palette.MARK, 1.5, dashed=True),
            Dots(typical, palette.MARK, 12),
            Texts(np.array([[_FARTHEST / 2, 1.09]]), [title], size=1.3),
            Texts(np.array([[25, 0.93], [25, 0.84]]), meaning, size=1.1),
            Texts(typical + (7, 0.12), [note], palette.rgba([palette.MARK]), size=1.2),
        ],
        bounds=(0, -0.6, _FARTHEST, 1.18),
        x_label="distance from the nearest basis function's centre, in z-scores",
        y_label="",
        y_ticks=[(1, "1"), (0.5, "response"), (0, "0"), (-0.35, "frames")],
    )


def width_numbers(lesson: LessonInput) -> str:
    squares, variance = _nearest_centres(lesson)
    typical = float(np.median(squares))
    response = _response_text(typical, variance)
    return "\n".join(
        [
            f"The least ‖x − mₖ‖² is typically {typical:.0f}:",
            f"exp(−{typical:.0f} / {2 * variance:.0f}) ≈ {response}",
            f"Frames with a response under {_NEGLIGIBLE}: {_unseen(squares, variance):.0%}",
        ]
    )
