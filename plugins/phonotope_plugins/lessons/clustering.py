"""The numbers and pictures of the lessons on clustering."""

from dataclasses import replace

import numpy as np

from phonotope.plugin import (
    INK,
    ClusterCountChoice,
    Dots,
    Floats,
    Ints,
    LessonInput,
    Lines,
    Mixture,
    Scene,
    Shapes,
    Snapshot,
    Stage,
    Texts,
    boxes,
    palette,
    stages,
)
from phonotope_plugins.lessons.drawing import mark_example, progress_curve, write
from phonotope_plugins.lessons.notation import indexed, number, numbers, significant, vector
from phonotope_plugins.lessons.summary import trained_on_same_data

_CLUSTER_COUNTS = range(1, 6)
_WITHIN, _BETWEEN, _PENALTY = "#8c97a6", "#8a4dff", "#e9c9a0"


def _example(lesson: LessonInput) -> Floats:
    """The row that the numbers work out: the nearest to the mean, which clusters contest."""
    rows = lesson.run.sample_rows
    return np.asarray(rows[np.square(rows - rows.mean(axis=0)).sum(axis=1).argmin()])


def _on_axes(lesson: LessonInput, rows: Floats) -> Floats:
    return stages.undo(lesson.run.context.preprocessing, rows)


def cells_with_example(lesson: LessonInput) -> Scene:
    scene = lesson.chart("cells")
    assigning = lesson.snapshot.phase in ("assign", "E")
    if assigning:
        return mark_example(scene, _on_axes(lesson, _example(lesson)[None])[0])
    return scene


def clusters_of(lesson: LessonInput, snapshot: Snapshot) -> Ints | None:
    """(n,): the cluster to which each row stands assigned; None before the first assignment."""
    stage = snapshot.assigning_stage()
    if stage:
        return stage.assign(lesson.run.sample_rows).units
    return None


def _memberships(snapshot: Snapshot, rows: Floats) -> Floats:
    stage = snapshot.assigning_stage()
    assert stage is not None
    return np.asarray(stage.assign(rows, memberships=True).memberships, dtype=np.float64)


def mean_line(name: str, rows: Floats, weights: Floats, result: Floats, decimals: int = 1) -> str:
    """A centre as the quotient of its weighted sums."""
    total = weights.sum()
    if not total:
        return f"{name} has no points."
    sums = vector(weights @ rows, 1 if decimals < 2 else decimals)
    return f"{name} = {sums} / {total:.{decimals}f} = {vector(result)}"


def _squared_distances(lesson: LessonInput) -> Floats:
    return np.asarray(np.square(lesson.prototypes - _example(lesson)).sum(axis=1))


def within_curve(lesson: LessonInput) -> Scene:
    scene = progress_curve(lesson, "within", "scatter within the clusters, W")
    scene.bounds = -0.5, 0, *scene.bounds[2:]
    within = lesson.tracks["within"]
    for first, name, colour in ((1, "assign", INK), (2, "recentre", palette.MARK)):
        steps = np.arange(first, lesson.index + 1, 2)
        scene.layers.append(Dots(np.column_stack([steps, within[steps]]), colour, 9))
        scene.legend.append((name, colour))
    return scene


def kmeans_numbers(lesson: LessonInput) -> str:
    snapshot, rows = lesson.snapshot, lesson.run.sample_rows
    clusters = clusters_of(lesson, snapshot)
    if clusters is None:
        return "No sample has a cluster yet."
    previous = lesson.previous.metrics.get("within")
    within = "W = " if previous is None else f"W = {previous:.1f} → "
    within += f"{snapshot.metrics['within']:.1f}"
    if snapshot.phase == "recentre":
        means = [
            mean_line(indexed("m", k), rows, (clusters == k).astype(float), centre, 0)
            for k, centre in enumerate(lesson.prototypes)
        ]
        return "\n".join([*means, within])
    earlier = clusters_of(lesson, lesson.previous)
    distances = _squared_distances(lesson)
    changed = len(rows) if earlier is None else np.count_nonzero(clusters != earlier)
    return "\n".join(
        [
            f"For x = {vector(_example(lesson))}, k = 0, 1, …:",
            f"‖x − mₖ‖² = {numbers(distances, 1)}",
            f"so c = {distances.argmin()}",
            f"Samples that changed colour: {changed}",
            within,
        ]
    )


def spokes(lesson: LessonInput) -> Scene:
    """The distances whose squares make W and B, as lines."""
    scene = lesson.chart("cells")
    rows = lesson.run.sample_rows
    prototypes = lesson.prototypes
    mean = rows.mean(axis=0)
    within = np.stack([rows, prototypes[clusters_of(lesson, lesson.snapshot)]], axis=1)
    between = np.stack([prototypes, np.broadcast_to(mean, prototypes.shape)], axis=1)
    dots = [layer for layer in scene.layers if isinstance(layer, Dots)]
    scene.layers = [Lines(within, _WITHIN, 0.8), Lines(between, _BETWEEN, 3.5), *dots]
    scene.layers.append(Dots(mean[None], INK, 9))
    write(scene, mean, "mean", lift=1)
    scene.legend = [("within", _WITHIN), ("between", _BETWEEN)]
    return scene


def scatter_bars(lesson: LessonInput) -> Scene:
    """B stacked on W for each number of clusters. All but the lesson's own are pale."""
    total = lesson.snapshot.metrics["total"]
    fills = palette.rgba([_WITHIN, _BETWEEN])
    left = _CLUSTER_COUNTS[0] - 0.6
    right = _CLUSTER_COUNTS[-1] + 0.6
    scene = Scene(bounds=(left, 0, right, 1.12 * total), x_label="number of clusters, K")
    scene.y_label = "scatter"
    scene.x_ticks = [(k, str(k)) for k in _CLUSTER_COUNTS]
    for k in _CLUSTER_COUNTS:
        snapshot = trained_on_same_data(lesson, "kmeans", {"n_clusters": k, "tol": 0})
        heights = np.array([snapshot.metrics["within"], snapshot.metrics["between"]])
        tops, colours = heights.cumsum(), fills
        if k != len(lesson.prototypes):
            colours = palette.faded(fills, 0.35)
        outlines = boxes(np.full(2, k - 0.42), tops - heights, np.full(2, k + 0.42), tops)
        middles = np.column_stack([np.full(2, k), tops - heights / 2])
        names = np.where(heights > 0.02 * total, ["W", "B"], "").tolist()
        scene.layers += [Shapes(outlines, colours), Texts(middles, names, backgrounds=colours)]
    scene.layers.append(Lines(np.array([[[left, total], [right, total]]]), INK, 2, dashed=True))
    write(scene, ((left + right) / 2, total), "total, T", lift=0.8)
    return scene


def scatter_numbers(lesson: LessonInput) -> str:
    within, between, total = (lesson.snapshot.metrics[n] for n in ("within", "between", "total"))
    return f"W + B = {within:.1f} + {between:.1f} = {within + between:.1f}\nT = {total:.1f}"


def _price(lesson: LessonInput) -> float:
    """What the Schwarz criterion adds for each prototype."""
    rows = lesson.run.sample_rows
    return float(lesson.param("penalty") * rows.var(axis=0).sum() * np.log(len(rows)))


def schwarz_bars(lesson: LessonInput) -> Scene:
    """The penalty stacked on W. One cluster is left out, since its W dwarfs all the others."""
    choice = lesson.snapshot.part(ClusterCountChoice)
    assert choice is not None
    several = choice.choice_k > 1
    counts = choice.choice_k[several]
    totals = choice.choice_schwarz[several]
    within = totals - _price(lesson) * counts
    scene = Scene(bounds=(1.4, 0, counts[-1] + 0.6, 1.1 * totals.max()), y_label="W + penalty")
    scene.x_label = "number of clusters, K"
    scene.x_ticks = [(k, str(k)) for k in counts.tolist()]
    for name, bottoms, tops, colour in (
        ("scatter W", 0 * within, within, _WITHIN),
        ("penalty", within, totals, _PENALTY),
    ):
        outlines = boxes(counts - 0.4, bottoms, counts + 0.4, tops)
        scene.layers.append(Shapes(outlines, palette.same(colour, len(counts))))
        scene.legend.append((name, colour))
    lowest = np.array([counts[totals.argmin()], totals.min()])
    scene.layers.append(Dots(lowest[None], palette.MARK, 12))
    write(scene, lowest, "lowest", palette.MARK, lift=1.2)
    return scene


def choice_numbers(lesson: LessonInput) -> str:
    choice = lesson.snapshot.part(ClusterCountChoice)
    price = _price(lesson)
    assert choice is not None
    schwarz = choice.choice_criterion == "schwarz"
    if schwarz:
        values = choice.choice_schwarz
    else:
        values = choice.choice_davies_bouldin
    best = int(np.nan_to_num(values, nan=np.inf).argmin())
    if schwarz:
        lines = [f"Each prototype adds λ·v·d·ln N = {price:.0f}"]
    else:
        lines = []
    for k, value in zip(choice.choice_k[1:].tolist(), values[1:].tolist(), strict=True):
        line = f"K = {k}: {value:.2f}"
        if schwarz:
            line = f"K = {k}: {value - price * k:.0f} + {price * k:.0f} = {value:.0f}"
        if k == choice.choice_k[best]:
            line += "  ← lowest"
        lines.append(line)
    return "\n".join(lines)


def shared_example(lesson: LessonInput) -> Scene:
    """A line from one sample to each prototype, as thick as its membership."""
    scene, x = lesson.chart("cells"), _example(lesson)
    if lesson.snapshot.phase == "start":
        return scene
    memberships = _memberships(lesson.snapshot, x[None])[0]
    for k, (prototype, membership) in enumerate(zip(lesson.prototypes, memberships, strict=True)):
        line = Lines(np.array([[x, prototype]]), palette.SERIES[k], 1 + 14 * membership)
        scene.layers.insert(1, line)
        write(scene, 0.4 * x + 0.6 * prototype, f"{membership:.0%}", palette.SERIES[k], lift=0.9)
    scene.layers = [layer for layer in scene.layers if getattr(layer, "colour", "") != INK]
    return mark_example(scene, x)


def fuzzy_numbers(lesson: LessonInput) -> str:
    snapshot = lesson.snapshot
    rows = lesson.run.sample_rows
    fuzziness = lesson.param("m")
    if snapshot.phase == "start":
        return "No sample has a membership yet."
    memberships = _memberships(snapshot, rows)
    if snapshot.phase == "recentre":
        return "\n".join(
            mean_line(indexed("m", k), rows, memberships[:, k] ** fuzziness, centre, 2)
            for k, centre in enumerate(lesson.prototypes)
        )
    return "\n".join(
        [
            f"For x = {vector(_example(lesson))}, k = 0, 1, …:",
            f"‖x − mₖ‖² = {numbers(_squared_distances(lesson))}",
            f"γ = {numbers(_memberships(snapshot, _example(lesson)[None])[0])}",
            f"A sample's largest γ is {memberships.max(axis=1).mean():.2f} on average.",
        ]
    )


def _likelihoods(lesson: LessonInput) -> Floats:
    """(snapshots,): the mean log-likelihood of the samples, as z-scores."""
    tracks, rows = lesson.tracks, lesson.run.sample_rows

    def measure(step: int) -> float:
        arrays = {name: values[step].astype(np.float32) for name, values in tracks.items()}
        return float(Stage("gaussians", arrays).assign(rows).extra["log_likelihood"].mean())

    steps = range(len(tracks["prototypes"]))
    return lesson.run.remembered("likelihoods", lambda: np.array([measure(at) for at in steps]))


def likelihood_curve(lesson: LessonInput) -> Scene:
    measured = replace(lesson, tracks={"likelihood": _likelihoods(lesson)})
    return progress_curve(measured, "likelihood", "mean log-likelihood")


def em_numbers(lesson: LessonInput) -> str:
    snapshot, rows = lesson.snapshot, lesson.run.sample_rows
    mixture, stage = snapshot.part(Mixture), snapshot.stage()
    assert mixture is not None and stage is not None
    overall = f"Mean log-likelihood: {number(_likelihoods(lesson)[lesson.index], 3)}"
    if snapshot.phase == "start":
        return overall
    if snapshot.phase == "M":
        weights = _memberships(snapshot, rows).T
        points = _on_axes(lesson, rows)
        means = [
            mean_line(indexed("m", k), points, weights[k], mean)
            for k, mean in enumerate(_on_axes(lesson, lesson.prototypes))
        ]
        return "\n".join([*means, f"π = {numbers(mixture.weights)}", overall])
    x = _example(lesson)[None]
    memberships = _memberships(snapshot, x)[0]
    densities = memberships * np.exp(stage.assign(x).extra["log_likelihood"][0]) / mixture.weights
    return "\n".join(
        [
            f"For x = {vector(_on_axes(lesson, x)[0])}, k = 0, 1:",
            f"π = {numbers(mixture.weights, 3)}",
            f"G = {', '.join(map(significant, densities))} (of z-scores)",
            f"γ = {numbers(memberships)}",
            overall,
        ]
    )
