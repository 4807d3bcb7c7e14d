"""The numbers and picture of the summary, which trains six methods on the same samples."""

from typing import Any

import numpy as np

from phonotope.plugin import (
    Components,
    LessonInput,
    Method,
    Mixture,
    PrototypeLabels,
    Scene,
    Snapshot,
    around,
    geometry,
    metrics,
    registry,
)
from phonotope_plugins.lessons.drawing import Panel

_MAP = {"shape": (2, 5), "lattice": "rect", "radius": 3, "final_radius": 0.5}
_METHODS: dict[str, tuple[str, dict[str, Any]]] = {
    "k-means, VQ": ("kmeans", {"n_clusters": 10}),
    "Gaussians": ("gmm", {"n_components": 10, "covariance_type": "spherical"}),
    "Map": ("som", _MAP),
    "Supervised map": ("supervised-som", _MAP | {"code_weight": 0.5}),
    "LVQ": ("lvq", {"n_prototypes": 10, "rule": "olvq1"}),
}


def trained_on_same_data(lesson: LessonInput, name: str, params: dict[str, Any]) -> Snapshot:
    """Another method's last snapshot. Without labels, each unit gets its samples' commonest."""
    run = lesson.run

    def train() -> Snapshot:
        method = registry.find(Method, name)
        rows = run.sample_rows
        truth = run.truth(run.sample)
        learner = method.load()(**params, random_state=0)
        last: Snapshot = [*learner.steps(rows, truth if method.supervised else None)][-1]
        if "prototype_labels" in last.arrays or not run.classes:
            return last
        stage = last.stage()
        assert stage is not None and last.prototypes is not None
        units = stage.assign(rows).units
        assert units is not None
        return last.with_parts(
            PrototypeLabels(metrics.majority(units, truth, len(last.prototypes)))
        )

    return run.remembered((name, repr(params)), train)


def fraction_right(lesson: LessonInput, snapshot: Snapshot) -> float:
    stage = snapshot.stage()
    run = lesson.run
    assert stage is not None
    answers = snapshot.arrays["prototype_labels"][stage.assign(run.sample_rows).units]
    return float((answers == run.truth(run.sample)).mean())


def draw_codebook(lesson: LessonInput, panel: Panel, snapshot: Snapshot) -> None:
    """The samples, and over them the prototypes with their regions and any links or ellipses."""
    run = lesson.run
    colours = lesson.class_style.colours
    prototypes = snapshot.prototypes
    stage = snapshot.stage()
    unit_colours = colours[snapshot.arrays["prototype_labels"]]
    assert prototypes is not None and stage is not None
    panel.regions(stage, unit_colours)
    panel.rows(run.sample_rows, colours[run.truth(run.sample)])
    if snapshot.lattice is not None:
        panel.lines(prototypes[snapshot.lattice.edges])
    mixture = snapshot.part(Mixture)
    if mixture is not None:
        panel.lines(geometry.ellipses(prototypes, mixture.covariances, np.eye(2), radius=1), 1)
    panel.prototypes(prototypes, unit_colours)


def last_snapshots(lesson: LessonInput) -> dict[str, Snapshot]:
    return {title: trained_on_same_data(lesson, *method) for title, method in _METHODS.items()}


def six_methods(lesson: LessonInput) -> Scene:
    run = lesson.run
    bounds = around(lesson.run.sample_rows, 0.03)
    left, bottom, right, top = bounds
    across = 1.04 * (right - left)
    down = top - bottom + 0.12 * (right - left)
    scene = Scene(bounds=(left, bottom - 2 * down, right + across, bottom + down), equal=True)
    scene.bounds = geometry.widened(scene.bounds, 1.02)
    pca = lesson.snapshot.part(Components)
    first = Panel(scene, bounds, (0, 0), "PCA (no labels): two axes")
    assert pca is not None
    first.rows(run.sample_rows, lesson.class_style.colours[run.truth(run.sample)])
    ends = pca.mean + 1.5 * np.sqrt(pca.variances)[:, None] * pca.components
    first.lines(geometry.arrows(np.broadcast_to(pca.mean, ends.shape), ends, 0.5), 2.5)
    for at, (title, snapshot) in enumerate(last_snapshots(lesson).items(), 1):
        row, column = divmod(at, 2)
        told = "with labels" if row == 2 else "no labels"
        heading = f"{title} ({told}): {fraction_right(lesson, snapshot):.0%} right"
        draw_codebook(
            lesson, Panel(scene, bounds, (column * across, -row * down), heading), snapshot
        )
    return scene


def summary_numbers(lesson: LessonInput) -> str:
    rows = lesson.run.sample_rows
    return (
        f"{len(rows)} samples become 2 axes, or 10 prototypes.\n"
        "In k-means, each γ is 0 or 1.\n"
        "PCA takes O(d³) steps, or O(L·d²) for L axes."
    )
