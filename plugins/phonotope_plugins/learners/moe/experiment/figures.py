"""The paper's five figures."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phonotope.plugin import (
    INK,
    Floats,
    Lines,
    ReportFigure,
    Scene,
    Shapes,
    Texts,
    around,
    boxes,
    palette,
)
from phonotope_plugins.learners.moe.experiment.systems import COLOURS, EXPERT_COUNTS, SYSTEMS
from phonotope_plugins.learners.moe.experiment.training import Replication

_HALF_HEIGHT = 0.42
_ARROW_HEAD = 0.16
_GREY, _BLUE, _ORANGE, _GREEN = "#e8e8e8", "#cfe5f5", "#fbe3b3", "#c9ecdf"


class _Line(NamedTuple):
    system: str
    points: Floats
    """(n, 2)."""
    dashed: bool = False


def architecture(inputs: int) -> ReportFigure:
    """The map gives the experts their centres, and the gate weighs the experts' outputs."""
    # Text, centre, half the width and colour of each box.
    nodes = {
        "input": (f"input x\n{inputs} values", (0.9, 2.0), 0.9, _GREY),
        "map": ("SOM\n10 × 10 units", (3.0, 5.0), 1.1, _GREEN),
        "clusters": ("k-means\nK clusters", (6.0, 5.0), 1.1, _GREEN),
        "first": ("RBF expert 1\np₁(class | x)", (6.0, 3.3), 1.2, _BLUE),
        "last": ("RBF expert K\npₖ(class | x)", (6.0, 1.7), 1.2, _BLUE),
        "gate": ("gate\ng₁(x) … gₖ(x)", (6.0, 0.4), 1.2, _ORANGE),
        "sum": ("P(class | x) =\nΣ gₖ(x) pₖ(class | x)", (10.0, 2.5), 1.6, _GREY),
    }
    texts, centres, widths, colours = zip(*nodes.values(), strict=True)
    (x, y) = np.array(centres).T
    half = np.array(widths)
    outlines = boxes(x - half, y - _HALF_HEIGHT, x + half, y + _HALF_HEIGHT)
    arrows = np.array(
        [
            [(0.9, 2.42), (1.9, 5.0)],
            [(4.1, 5.0), (4.9, 5.0)],
            [(6.0, 4.58), (6.0, 3.72)],
            [(1.8, 2.2), (4.8, 3.3)],
            [(1.8, 2.0), (4.8, 1.7)],
            [(1.8, 1.8), (4.8, 0.4)],
            [(7.2, 3.3), (8.4, 2.7)],
            [(7.2, 1.7), (8.4, 2.3)],
            [(7.2, 0.4), (10.0, 2.08)],
        ]
    )
    along = arrows[:, 1] - arrows[:, 0]
    along *= _ARROW_HEAD / np.linalg.norm(along, axis=1, keepdims=True)
    tips = arrows[:, 1]
    across = 0.5 * along[:, ::-1] * (1, -1)
    heads = np.stack([tips - along + across, tips, tips - along - across], axis=1)
    notes = {"the experts' centres": (7.5, 4.15), "…": (6.0, 2.55), "weights": (9.3, 1.0)}
    labels = dict(notes)
    for text, (across_page, up) in zip(texts, centres, strict=True):
        first, second = text.split("\n")
        labels |= {first: (across_page, up + 0.2), second: (across_page, up - 0.2)}
    points = np.array([*labels.values()])
    ink = palette.same("#1a1a1a", len(points))
    scene = Scene(bounds=(-0.2, -0.2, 11.8, 5.6), equal=True)
    scene.layers = [
        Shapes(outlines, palette.rgba(colours)),
        Lines(arrows, INK, 1.5),
        Lines(heads, INK, 1.5),
        Texts(points, [*labels], ink),
    ]
    return ReportFigure("Figure 1. The mixture of experts", scene)


def measured_figures(replication: Replication) -> list[ReportFigure]:
    """Figures 2 to 5, as far as their systems could be trained."""
    trained = {system for system in SYSTEMS if not replication.error(system)}
    if not trained >= {"paper 39", "constant"}:
        return []

    def by_epoch(*systems: str, with_training: bool) -> Scene:
        return _by_epoch(replication, [key for key in systems if key in trained], with_training)

    counts = [count for count in EXPERT_COUNTS if f"paper {count}" in trained]
    return [
        ReportFigure(
            "Figure 2. Test MSE (solid) and training MSE (dashed) by epoch, for the first seed",
            by_epoch("plain mlp", "paper 39", "repaired", with_training=True),
        ),
        ReportFigure(
            "Figure 3. Test MSE by the number of experts, with 95% intervals over the seeds",
            _by_expert_count(replication, counts),
        ),
        ReportFigure(
            "Figure 4. Test MSE by epoch with each gate, for the first seed",
            by_epoch("paper 39", "paper mlp gate", with_training=False),
        ),
        ReportFigure(
            "Figure 5. Davies–Bouldin index of the 10×10 map's clusters, for the first seed",
            _davies_bouldin(replication),
        ),
    ]


def _by_epoch(replication: Replication, systems: Sequence[str], with_training: bool) -> Scene:
    lines = []
    for system in systems:
        # The legend shows the last line of each colour, which must be the solid one.
        for detail in ("training_curve", "test_curve") if with_training else ("test_curve",):
            errors = np.array(replication.details(system, detail)[0])
            points = np.column_stack([np.arange(1, len(errors) + 1), errors])
            lines.append(_Line(system, points, dashed=detail == "training_curve"))
    return _plot([*lines, _constant_line(replication, lines)], "epoch", "MSE")


def _by_expert_count(replication: Replication, counts: Sequence[int]) -> Scene:
    summaries = {count: replication.summary(f"paper {count}", "mse") for count in counts}
    means = np.array([(count, summary.value) for count, summary in summaries.items()])
    lines = [_Line("paper 39", means)]
    for count, summary in summaries.items():
        if summary.interval is not None:
            lines.append(_Line("paper 39", np.array([(count, end) for end in summary.interval])))
    scene = _plot([*lines, _constant_line(replication, lines)], "experts", "MSE")
    scene.x_ticks = [(count, str(count)) for count in counts]
    return scene


def _davies_bouldin(replication: Replication) -> Scene:
    counts = replication.details("paper 39", "cluster_counts")[0]
    index = replication.details("paper 39", "davies_bouldin")[0]
    points = np.column_stack([counts, index]).astype(float)
    line = _Line("paper 39", points[np.isfinite(points[:, 1])])
    return _plot([line], "clusters", "Davies–Bouldin index")


def _constant_line(replication: Replication, others: Sequence[_Line]) -> _Line:
    """The constant answer's test MSE, across the width of the other lines."""
    x = np.concatenate([line.points[:, 0] for line in others])
    level = replication.summary("constant", "mse").value
    return _Line("constant", np.array([(x.min(), level), (x.max(), level)]))


def _plot(lines: Sequence[_Line], x_label: str, y_label: str) -> Scene:
    """Each line in its system's colour, which is the same in every figure."""
    scene = Scene(x_label=x_label, y_label=y_label)
    scene.bounds = around(np.vstack([line.points for line in lines]))
    scene.layers = [
        Lines(line.points[None], COLOURS[line.system], 1.8, line.dashed) for line in lines
    ]
    systems = dict.fromkeys(line.system for line in lines)
    scene.legend = [(SYSTEMS[system].name, COLOURS[system]) for system in systems]
    return scene
