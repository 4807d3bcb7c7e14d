"""The numbers and pictures of the lessons on the mixture of experts."""

import numpy as np

from phonotope.plugin import (
    Floats,
    LessonInput,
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
_DECADES, _BINS = 100, 50
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_NEGLIGIBLE = -12
"""The power of ten below which a response is lost beside any bias."""


def _experts(lesson: LessonInput) -> Experts:
    return Experts.from_arrays(lesson.model.stages[-1].arrays)


def numbered_clusters(lesson: LessonInput) -> Scene:
    scene, count = lesson.chart("clusters"), lesson.param("n_experts")
    scene.legend = [(f"expert {k + 1}", palette.SERIES[k]) for k in range(count)]
    return scene


def gate_bars(lesson: LessonInput) -> Scene:
    """For each vowel, the gate's mean weights, stacked in the colours of the map's clusters."""
    run, texts = lesson.run, lesson.class_style.texts
    gates, truth = _experts(lesson).gates(run.sample_rows), run.truth(run.sample)
    means = np.array([gates[truth == label].mean(axis=0) for label in range(len(run.classes))])
    order = np.lexsort([-means.max(axis=1), means.argmax(axis=1)])
    x, tops = np.arange(len(order), dtype=float), 100 * means[order].cumsum(axis=1)
    scene = Scene(bounds=(-0.6, 0, len(order) - 0.4, 102), x_label="vowel")
    scene.y_label = "% of the gate's weight that each expert gets"
    scene.x_ticks = [(at, texts[label]) for at, label in enumerate(order.tolist())]
    for expert, top in enumerate(tops.T):
        outlines = boxes(x - 0.42, top - 100 * means[order, expert], x + 0.42, top)
        scene.layers.append(Shapes(outlines, palette.same(palette.SERIES[expert], len(x))))
    return scene


def mixture_numbers(lesson: LessonInput) -> str:
    run, experts = lesson.run, _experts(lesson)
    label = run.classes.index(str(lesson.chart_options["vowel"]))
    x = run.sample_rows[run.truth(run.sample) == label].mean(axis=0, keepdims=True)
    name, gates = lesson.class_style.texts[label], experts.gates(x)[0]
    opinions = np.array([softmax(experts.logits(k, x))[0, label] for k in range(len(gates))])
    lines = [f"gₖ × Pₖ({name} | x), for the mean {name}:"]
    for k, (gate, opinion) in enumerate(zip(gates, opinions, strict=True), 1):
        lines.append(f"Expert {k}: {gate:.2f} × {opinion:.2f} = {gate * opinion:.2f}")
    return "\n".join([*lines, f"Sum: {experts.posteriors(x)[0, label]:.2f}"])


def _nearest_centres(lesson: LessonInput) -> tuple[Floats, float]:
    """The (n,) squared distances from some rows to their nearest centres, and the variance."""
    basis, rows = _experts(lesson).bases[0], lesson.run.sample_rows
    rows = basis.projection(rows[sample_evenly(len(rows), _ROWS)]).astype(np.float64)
    squares = np.vecdot(basis.centres, basis.centres) - 2 * rows @ basis.centres.T
    return (squares.min(axis=1) + np.vecdot(rows, rows)).clip(0), 0.5 / float(basis.gamma)


def _powers_of_ten(squares: Floats, variance: float) -> Floats:
    return np.asarray(-squares / (2 * variance) / np.log(10))


def _ten_to(power: int) -> str:
    return f"10{str(power).translate(_RAISED)}" if power else "1"


def responses(lesson: LessonInput) -> Scene:
    squares, variance = _nearest_centres(lesson)
    powers, edges = _powers_of_ten(squares, variance), np.linspace(-_DECADES, 0, _BINS + 1)
    percentages = 100 * np.histogram(powers.clip(-_DECADES), edges)[0] / len(powers)
    colours = palette.rgba([palette.GREY, palette.SERIES[0]])[(edges[:-1] >= _NEGLIGIBLE) * 1]
    unseen = (
        f"Variance {variance:.0f}: no response to {(powers < _NEGLIGIBLE).mean():.0%} of frames"
    )
    ticks = range(-_DECADES, 1, 20)
    return Scene(
        layers=[
            Shapes(boxes(edges[:-1] + 0.1, 0, edges[1:] - 0.1, percentages), colours),
            Texts(np.array([[-_DECADES / 2, 0.9 * percentages.max()]]), [unseen], size=1.4),
        ],
        bounds=(-_DECADES - 3, 0, 2, 1.05 * percentages.max()),
        x_label="strongest response φ of any basis function (the first bar has all below it)",
        y_label="% of the frames",
        x_ticks=[(at, _ten_to(at)) for at in ticks],
        legend=[("as good as zero", palette.GREY), ("usable", palette.SERIES[0])],
    )


def width_numbers(lesson: LessonInput) -> str:
    squares, variance = _nearest_centres(lesson)
    typical, powers = float(np.median(squares)), _powers_of_ten(squares, variance)
    digits, _, power = f"{np.exp(-typical / 2 / variance):.2g}".partition("e")
    response = f"{digits} × {_ten_to(int(power))}" if power else digits
    return "\n".join(
        [
            f"The least ‖x − mₖ‖² is typically {typical:.0f}:",
            f"exp(−{typical:.0f} / {2 * variance:.0f}) ≈ {response}",
            f"Frames with no usable response: {(powers < _NEGLIGIBLE).mean():.0%}",
        ]
    )
