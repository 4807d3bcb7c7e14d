"""The formulas and pictures of the lessons on clustering."""

import numpy as np

from phonotope.plugin import (
    INK,
    ClusterCountChoice,
    Floats,
    Ints,
    LessonInput,
    Lines,
    Mixture,
    Scene,
    Shapes,
    Snapshot,
    Texts,
    bar_chart,
    boxes,
    palette,
    stages,
)
from phonotope_plugins.lessons.notation import (
    indexed,
    mark_example,
    number,
    numbers,
    significant,
    vector,
)


def _example(lesson: LessonInput) -> Floats:
    """The row that the formulas work out: the nearest to the mean, which clusters contest."""
    rows = lesson.run.sample_rows
    return np.asarray(rows[np.square(rows - rows.mean(axis=0)).sum(axis=1).argmin()])


def _on_axes(lesson: LessonInput, rows: Floats) -> Floats:
    return stages.undo(lesson.run.context.preprocessing, rows)


def cells_with_example(lesson: LessonInput) -> Scene:
    scene = lesson.chart("cells")
    assigning = lesson.snapshot.phase in ("assign", "E")
    return mark_example(scene, _on_axes(lesson, _example(lesson)[None])[0]) if assigning else scene


def clusters_of(lesson: LessonInput, snapshot: Snapshot) -> Ints | None:
    """(n,): the cluster to which each row stands assigned; None before the first assignment."""
    stage = snapshot.assigning_stage()
    return stage.assign(lesson.run.sample_rows).units if stage else None


def _memberships(snapshot: Snapshot, rows: Floats) -> Floats:
    stage = snapshot.assigning_stage()
    assert stage is not None
    return np.asarray(stage.assign(rows, memberships=True).memberships, dtype=np.float64)


def mean_line(name: str, rows: Floats, weights: Floats, result: Floats, decimals: int = 1) -> str:
    """A centre as the quotient of its weighted sums."""
    if not (total := weights.sum()):
        return f"{name} has no points."
    sums = vector(weights @ rows, 1 if decimals < 2 else decimals)
    return f"{name} = {sums} / {total:.{decimals}f} = {vector(result)}"


def _squared_distances(lesson: LessonInput) -> Floats:
    return np.asarray(np.square(lesson.prototypes - _example(lesson)).sum(axis=1))


def kmeans_formula(lesson: LessonInput) -> str:
    snapshot, rows = lesson.snapshot, lesson.run.sample_rows
    assign, recentre = "Assign: C(x) = argminₖ ‖x − μₖ‖²", "Recentre: μₖ = Σx / Nₖ"
    if (clusters := clusters_of(lesson, snapshot)) is None:
        return f"{assign}\n{recentre}\nNo point has a cluster yet."
    previous = lesson.previous.metrics.get("within")
    within = "W = Σ‖x − μ‖²: " + ("" if previous is None else f"{previous:.1f} → ")
    within += f"{snapshot.metrics['within']:.1f}"
    if snapshot.phase == "recentre":
        means = [
            mean_line(indexed("μ", k), rows, (clusters == k).astype(float), centre, 0)
            for k, centre in enumerate(lesson.prototypes)
        ]
        return "\n".join([recentre, *means, within, "Colours wait for the next assignment."])
    earlier, distances = clusters_of(lesson, lesson.previous), _squared_distances(lesson)
    changed = len(rows) if earlier is None else np.count_nonzero(clusters != earlier)
    return "\n".join(
        [
            assign,
            f"For x = {vector(_example(lesson))}, k = 0, 1, …:",
            f"‖x − μₖ‖² = {numbers(distances, 1)}",
            f"so C(x) = {distances.argmin()}",
            f"Points that changed colour: {changed}",
            within,
        ]
    )


def scatter_bars(lesson: LessonInput) -> Scene:
    """B stacked on W, beside T."""
    if "within" not in (found := lesson.snapshot.metrics):
        return Scene(message="W and B need clusters. Press Step.")
    within, between, total = (found[name] for name in ("within", "between", "total"))
    # The same scale at every K, so that T is seen to stay, unless W + B would leave the picture.
    top = max(1.2 * total, 1.02 * (within + between))
    greys = palette.rgba(["#59677a", "#b9c0ca"])
    scene = bar_chart(["W + B", "T"], np.array([within, total]), greys, "sum of squares", top)
    upper = boxes(np.array([-0.4]), within, np.array([0.4]), within + between)
    middles = np.array([[0, within / 2], [0, within + between / 2], [1, total / 2]])
    fills = palette.rgba(["#59677a", "#8fb4d9", "#b9c0ca"])
    scene.layers += [
        Shapes(upper, fills[1:2]),
        Lines(np.array([[[-0.6, total], [1.6, total]]]), INK, 1.5, dashed=True),
        Texts(middles, list("WBT"), backgrounds=fills),
    ]
    return scene


def scatter_formula(lesson: LessonInput) -> str:
    definitions = "W = Σ‖x − μₖ‖²", "B = Σ Nₖ‖μₖ − μ‖²", "T = Σ‖x − μ‖²"
    if "within" not in (found := lesson.snapshot.metrics):
        return "\n".join(definitions)
    within, between, total = values = [found[name] for name in ("within", "between", "total")]
    lines = [f"{text} = {value:.1f}" for text, value in zip(definitions, values, strict=True)]
    if abs(within + between - total) < 0.05:
        return "\n".join([*lines, "W + B = T, since each centre is the mean of its points."])
    lines.append(
        f"W + B = {within + between:.1f}, not T: the centres are not yet their points' means."
    )
    return "\n".join(lines)


def choice_formula(lesson: LessonInput) -> str:
    choice, rows = lesson.snapshot.part(ClusterCountChoice), lesson.run.sample_rows
    assert choice is not None
    schwarz = choice.choice_criterion == "schwarz"
    values = choice.choice_schwarz if schwarz else choice.choice_davies_bouldin
    best = int(np.nan_to_num(values, nan=np.inf).argmin())
    price = lesson.param("penalty") * rows.var(axis=0).sum() * np.log(len(rows))
    lines = ["Mean of maxⱼ (sᵢ + sⱼ)/‖μᵢ − μⱼ‖,", "where s is a cluster's spread"]
    if schwarz:
        lines = ["W + K·λ·d·σ²·ln N", f"Each centre costs λ·d·σ²·ln N = {price:.0f}"]
    first = max(0, min(best - 1, len(values) - 4))
    for index, value in list(enumerate(values.tolist()))[first : first + 4]:
        k = choice.choice_k[index]
        worked = f"{value - price * k:.0f} + {price * k:.0f} = {value:.0f}"
        text = worked if schwarz else f"{value:.2f}" if np.isfinite(value) else "undefined"
        lines.append(f"K = {k}: {text}" + ("  ← lowest" if index == best else ""))
    return "\n".join(lines)


def fuzzy_formula(lesson: LessonInput) -> str:
    snapshot, rows, m = lesson.snapshot, lesson.run.sample_rows, lesson.param("m")
    assign, recentre = "Assign: uₖ = 1 / Σⱼ (dₖ²/dⱼ²)^(1/(m − 1))", "Recentre: μₖ = Σuᵐx / Σuᵐ"
    if snapshot.phase == "start":
        return f"{assign}\n{recentre}\nNo point has a membership yet."
    memberships = _memberships(snapshot, rows)
    if snapshot.phase == "recentre":
        means = [
            mean_line(indexed("μ", k), rows, memberships[:, k] ** m, centre, 2)
            for k, centre in enumerate(lesson.prototypes)
        ]
        return "\n".join([recentre, *means])
    return "\n".join(
        [
            assign,
            f"For x = {vector(_example(lesson))}, k = 0, 1, …:",
            f"d² = {numbers(_squared_distances(lesson))}",
            f"u = {numbers(_memberships(snapshot, _example(lesson)[None])[0])}",
            f"A point's largest u is {memberships.max(axis=1).mean():.2f} on average.",
        ]
    )


def em_formula(lesson: LessonInput) -> str:
    snapshot, rows = lesson.snapshot, lesson.run.sample_rows
    expect, maximise = "E: rₖ = πₖ·gₖ(x) / Σⱼ πⱼ·gⱼ(x)", "M: μₖ = Σrx / Σr,  πₖ = Σr / N"
    mixture, stage = snapshot.part(Mixture), snapshot.stage()
    assert mixture is not None and stage is not None
    likelihoods = stage.assign(np.vstack([_example(lesson), rows])).extra["log_likelihood"]
    overall = f"Mean log-likelihood: {number(likelihoods[1:].mean(), 3)}"
    overall += "\nThe densities g are of z-scores."
    if snapshot.phase == "start":
        return f"{expect}\n{maximise}\n{overall}"
    if snapshot.phase == "M":
        weights, points = _memberships(snapshot, rows).T, _on_axes(lesson, rows)
        lines = [maximise]
        for k, mean in enumerate(_on_axes(lesson, lesson.prototypes)):
            lines.append(mean_line(indexed("μ", k), points, weights[k], mean))
        lines += [
            f"π = {numbers(mixture.weights)}",
            "The covariances use the same weights r.",
            overall,
        ]
        return "\n".join(lines)
    responsibilities = _memberships(snapshot, _example(lesson)[None])[0]
    densities = responsibilities * np.exp(likelihoods[0]) / mixture.weights
    return "\n".join(
        [
            expect,
            f"For x = {vector(_on_axes(lesson, _example(lesson)[None])[0])}, k = 0, 1:",
            f"π = {numbers(mixture.weights, 3)}",
            f"g = {', '.join(map(significant, densities))}",
            f"r = {numbers(responsibilities)}",
            overall,
        ]
    )
