"""The paper's five figures."""

from collections.abc import Mapping

import numpy as np

from phonotope.plugin import (
    INK,
    Lines,
    ReportFigure,
    Scene,
    Shapes,
    Texts,
    boxes,
    line_plot,
    palette,
)
from phonotope_plugins.learners.moe.experiment.systems import EXPERT_COUNTS, SYSTEMS, Results

_HALF_HEIGHT, _ARROW_HEAD = 0.42, 0.16
_GREY, _BLUE, _ORANGE, _GREEN = "#e8e8e8", "#cfe5f5", "#fbe3b3", "#c9ecdf"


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
    (x, y), half = np.array(centres).T, np.array(widths)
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
    tips, across = arrows[:, 1], 0.5 * along[:, ::-1] * (1, -1)
    heads = np.stack([tips - along + across, tips, tips - along - across], axis=1)
    notes = {"the experts' centres": (7.5, 4.15), "…": (6.0, 2.55), "weights": (9.3, 1.0)}
    labels = dict(notes)
    for text, (across_page, up) in zip(texts, centres, strict=True):
        first, second = text.split("\n")
        labels |= {first: (across_page, up + 0.16), second: (across_page, up - 0.16)}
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


def _by_epoch(results: Results, lines: Mapping[str, tuple[str, int]]) -> Scene:
    """`lines` gives each legend's system, and 0 for its training or 1 for its test curve."""
    curves = {
        text: [pair[part] for pair in results.outcomes[key].curves]
        for text, (key, part) in lines.items()
    }
    series = {text: (np.arange(1, len(each) + 1), np.array(each)) for text, each in curves.items()}
    ends = np.array([1, max(2, *map(len, curves.values()))])
    for key in ("default", "constant"):
        level = np.full(2, results.outcomes[key].score("test"), dtype=float)
        series[f"{SYSTEMS[key].name} (test)"] = ends, level
    return line_plot(series, "epoch", "MSE")


def measured_figures(results: Results) -> list[ReportFigure]:
    """Figures 2 to 5."""
    by_epoch = {
        f"{SYSTEMS[key].name} ({part})": (key, index)
        for key in ("mlp", "paper 39", "repaired")
        for index, part in enumerate(("training", "test"))
    }
    gates = ("paper 39", "paper mlp gate", "repaired", "repaired mlp gate")
    by_gate = {f"{SYSTEMS[key].name} (test)": (key, 1) for key in gates}
    by_count = {
        SYSTEMS[key].name: (
            np.array(EXPERT_COUNTS),
            np.array([results.outcomes[f"{kind} {k}"].score("test") for k in EXPERT_COUNTS], float),
        )
        for key, kind in (("paper 39", "paper"), ("default", "default"))
    }
    counts, index = (
        results.clusters.get(name, np.empty(0)) for name in ("choice_k", "choice_davies_bouldin")
    )
    return [
        ReportFigure("Figure 2. Training and test MSE by epoch", _by_epoch(results, by_epoch)),
        ReportFigure(
            "Figure 3. Test MSE by the number of experts", line_plot(by_count, "experts", "MSE")
        ),
        ReportFigure("Figure 4. Test MSE by gate", _by_epoch(results, by_gate)),
        ReportFigure(
            "Figure 5. Davies–Bouldin index of the 10×10 map's clusters",
            line_plot({"": (counts, index)}, "clusters", "Davies–Bouldin index"),
        ),
    ]
