"""The numbers and pictures of the lessons on where LVQ's borders end up."""

from dataclasses import replace

import numpy as np

from phonotope.plugin import (
    INK,
    Dots,
    Floats,
    Ints,
    LessonInput,
    Lines,
    Mask,
    Picture,
    Scene,
    Shapes,
    Snapshot,
    geometry,
    palette,
)
from phonotope_plugins.lessons.drawing import (
    GREEN,
    WRONG,
    Panel,
    accuracy,
    add_path,
    cells_of,
    mark_example,
    square_grid,
    trained_again,
    write,
)
from phonotope_plugins.lessons.notation import numbers

_BAYES = "#8a4dff"
_LINE = np.linspace(-6.5, 6.5, 651)
_GRID = 400
_ROWS_SHOWN = 500
_STARTS = {"random": "Any sample", "knn": "Only if neighbours agree"}
_TRAINING = "#7a8594"


def _discriminants(lesson: LessonInput, rows: Floats) -> Floats:
    """(n, classes): each class's true density at the (n, d) rows, times its prior."""
    assert lesson.run.data is not None and lesson.run.data.gaussians is not None
    gaussians = lesson.run.data.gaussians
    gaps = rows - gaussians["means"][:, None]
    squares = np.vecdot(gaps @ np.linalg.inv(gaussians["covariances"]), gaps)
    peaks = gaussians["weights"] / np.sqrt(np.linalg.det(2 * np.pi * gaussians["covariances"]))
    return np.asarray(peaks * np.exp(-squares.T / 2))


def _answers(lesson: LessonInput, rows: Floats) -> Ints:
    stage = lesson.snapshot.stage()
    assert stage is not None
    return np.asarray(lesson.labels[stage.assign(rows.astype(np.float32)).units])


def _example(lesson: LessonInput) -> Floats:
    """One of nine points on a line across two of the borders."""
    fraction = (int(lesson.chart_options["example"]) - 1) / 8
    return np.array([-2 + 4 * fraction, 1 - 1.5 * fraction], np.float32)


def with_example(lesson: LessonInput) -> Scene:
    """Close to the middle of the data, since a border matters only where there are samples."""
    scene = replace(lesson.chart("cells"), bounds=(-3.6, -2.9, 3.6, 2.6))
    wide = geometry.widened(scene.bounds, 1.3)
    grid = square_grid(np.reshape(wide, (2, 2)), _GRID)
    differs = _discriminants(lesson, grid).argmax(axis=1) != _answers(lesson, grid)
    pixels = palette.faded(palette.same(WRONG, len(grid)), 0.8 * differs)
    scene.layers.insert(1, Picture(pixels.reshape(_GRID, _GRID, 4), wide, smooth=True))
    scene.legend.append(("LVQ differs from Bayes", WRONG))
    return mark_example(scene, _example(lesson))


def bayes_numbers(lesson: LessonInput) -> str:
    run = lesson.run
    x = _example(lesson)[None]
    values = _discriminants(lesson, x)[0]
    classes = run.classes
    best = _discriminants(lesson, run.sample_rows).argmax(axis=1)
    agreement = (best == _answers(lesson, run.sample_rows)).mean()
    at_x = ", ".join(f"{name} {value:.4f}" for name, value in zip(classes, values, strict=True))
    return "\n".join(
        [
            f"δ at x: {at_x}",
            f"Bayes says {classes[values.argmax()]}, and LVQ {classes[_answers(lesson, x)[0]]}.",
            f"They agree on {agreement:.1%} of the samples.",
            f"Even Bayes is right on only {(best == run.truth(run.sample)).mean():.1%}.",
        ]
    )


def _changes(answers: Ints) -> Floats:
    """The places on the line where the class changes."""
    return np.asarray(_LINE[1:][np.diff(answers) != 0])


def densities(lesson: LessonInput) -> Scene:
    """The discriminants and f above zero, and below it the training, with time running down."""
    values = _discriminants(lesson, _LINE[:, None])
    best = values.argmax(axis=1)
    ranked = np.sort(values, axis=1)
    lead = ranked[:, -1] - ranked[:, -2]
    top = 1.2 * values.max()
    depth = 0.8 * top
    colours = lesson.class_style.colours
    scene = Scene(bounds=(_LINE[0], -1.12 * depth, _LINE[-1], top), x_label="x", y_label="")
    scene.y_ticks = [(0.5 * top, "density"), (-0.55 * depth, "training")]
    scene.y_ticks += [(-0.1 * depth, "start"), (-depth, "end")]
    for label, name in enumerate(lesson.run.classes):
        hump = np.column_stack([_LINE, np.where(best == label, lead, 0)])
        outline = np.vstack([[_LINE[0], 0], hump, [_LINE[-1], 0]])
        curve = np.column_stack([_LINE, values[:, label]])
        scene.layers.append(Shapes(outline[None], palette.faded(colours[[label]], 0.45)))
        scene.layers.append(Lines(curve[None], palette.SERIES[label], 2.4))
        write(scene, curve[curve[:, 1].argmax()], f"class {name}", palette.SERIES[label], lift=0.8)
        write(scene, hump[hump[:, 1].argmax()] * (1, 0.3), "its lead, f")
    positions = lesson.tracks["prototypes"][:, :, 0]
    regions = lesson.labels[np.abs(positions[:, None] - _LINE[:, None]).argmin(axis=2)]
    opacity = np.where(np.arange(len(positions)) <= lesson.index, 0.3, 0.1)[:, None]
    shading = palette.faded(colours[regions], opacity)[::-1]
    scene.layers.append(Picture(shading, (_LINE[0], -1.01 * depth, _LINE[-1], -0.09 * depth), True))
    heights = np.linspace(-0.1 * depth, -depth, len(positions))
    for unit, label in enumerate(lesson.labels.tolist()):
        path = np.column_stack([positions[:, unit], heights])
        add_path(scene, path, lesson.index, palette.SERIES[label], 2)
    now = np.column_stack(
        [positions[lesson.index], np.full(positions.shape[1], heights[lesson.index])]
    )
    scene.layers.append(Dots(now, colours[lesson.labels], 14, ringed=True))
    for first in (0, 1):
        # The classes lie in order, so a border is where the regions up to one class end.
        edge = _LINE[(regions[: lesson.index + 1] <= first).sum(axis=1) - 1]
        scene.layers.append(Lines(np.column_stack([edge, heights[: len(edge)]])[None], INK, 2.5))
    for point in now[[0, -1]]:
        write(scene, point, "prototype", lift=-1.1)
    scene.legend = [("LVQ's border", INK), ("Bayes border, where the lead is zero", _BAYES)]
    for border in _changes(best):
        line = np.array([[[border, -1.12 * depth], [border, 0.9 * top]]])
        scene.layers.append(Lines(line, _BAYES, 2))
        write(scene, line[0, 1], "Bayes border", _BAYES, lift=0.7)
    return scene


def density_numbers(lesson: LessonInput) -> str:
    best = _discriminants(lesson, _LINE[:, None]).argmax(axis=1)
    return "\n".join(
        [
            "The integral is over the winner's cell. Its",
            "gradient is LVQ1: a sample of the best class",
            "attracts, and one of the runner-up repels.",
            f"Bayes borders: {numbers(_changes(best))}",
            f"LVQ's borders: {numbers(_changes(_answers(lesson, _LINE[:, None])))}",
        ]
    )


def _start(lesson: LessonInput, init: str) -> Snapshot:
    return trained_again(lesson, init=init)[-1]


def _stranded(lesson: LessonInput, start: Snapshot) -> Mask:
    """(units,): whether each prototype lies on the other class's side of the true border."""
    assert start.prototypes is not None
    return np.asarray(start.arrays["prototype_labels"] != (start.prototypes[:, 0] > 0))


def _start_accuracy(lesson: LessonInput, start: Snapshot) -> float:
    assert start.prototypes is not None
    run = lesson.run
    labels = start.arrays["prototype_labels"]
    return accuracy(start.prototypes, labels, run.sample_rows, run.truth(run.sample))


def two_starts(lesson: LessonInput) -> Scene:
    run, colours = lesson.run, lesson.class_style.colours
    scene = Scene(bounds=(-4.3, -4.3, 12.9, 6.2), equal=True)
    for column, (init, title) in enumerate(_STARTS.items()):
        start = _start(lesson, init)
        stage = start.stage()
        classes = colours[start.arrays["prototype_labels"]]
        assert start.prototypes is not None and stage is not None
        heading = f"{title}: {_start_accuracy(lesson, start):.0%} right"
        panel = Panel(scene, (-4.1, -4.1, 4.1, 4.1), (8.6 * column, 0), heading)
        panel.regions(stage, classes)
        panel.rows(run.sample_rows[:_ROWS_SHOWN], colours[run.truth(run.sample)[:_ROWS_SHOWN]])
        panel.lines(np.array([[[0, -4.1], [0, 4.1]]]))
        panel.prototypes(start.prototypes, classes)
        panel.add(Dots(start.prototypes[_stranded(lesson, start)], palette.MARK, 24, hollow=True))
    draw = lesson.param("random_state")
    write(scene, (4.3, 5.6), f"Prototypes placed on random samples, before training (draw {draw})")
    scene.legend = [("true border", INK), ("prototype stranded in the other class", palette.MARK)]
    return scene


def starting_numbers(lesson: LessonInput) -> str:
    lines = []
    for init, title in _STARTS.items():
        start = _start(lesson, init)
        right = _start_accuracy(lesson, start)
        lines.append(f"{title}: {_stranded(lesson, start).sum()} stranded, {right:.0%} right")
    return "\n".join(lines)


def few_samples(lesson: LessonInput) -> Scene:
    """The samples are large and the prototypes small, since each sample matters here."""
    run = lesson.run
    scene = cells_of(lesson, lesson.snapshot)
    scene.layers = [layer for layer in scene.layers if not isinstance(layer, Dots)]
    rows = run.sample_rows
    truth = run.truth(run.sample)
    scene.layers += [
        Lines(np.array([[[0, -20], [0, 20]]]), _BAYES, 2),
        Dots(lesson.prototypes, INK, 4),
        Dots(rows, lesson.class_style.colours[truth], 11),
        Dots(rows[truth != (rows[:, 0] > 0)], palette.MARK, 19, hollow=True),
    ]
    scene.legend = [("true border", _BAYES), ("wrong label", palette.MARK), ("prototype", INK)]
    return scene


def _accuracies(lesson: LessonInput) -> Floats:
    """(2, snapshots), in per cent: on the training samples, and on all the others."""
    run, data = lesson.run, lesson.run.data
    assert data is not None

    def measure() -> Floats:
        curves = []
        for part in (run.rows, np.setdiff1d(np.arange(len(data)), run.rows)):
            rows, truth = np.asarray(data.X[part]), run.truth(part)
            codebooks = lesson.tracks["prototypes"]
            curves.append([accuracy(book, lesson.labels, rows, truth) for book in codebooks])
        return np.asarray(100 * np.array(curves))

    return run.remembered("accuracies", measure)


def accuracy_curves(lesson: LessonInput) -> Scene:
    """Time is on a logarithmic scale, since learning is much quicker than overlearning."""
    training, validation = _accuracies(lesson)
    times = np.log10(lesson.tracks["step"] + 10)
    scene = Scene(bounds=(0.9, 40, times[-1] + 0.15, 100), x_label="steps of training (log scale)")
    scene.y_label = "% right"
    scene.x_ticks = [(np.log10(step + 10), f"{step:,}") for step in (0, 30, 100, 300, 1000)]
    for name, values, colour, lift in (
        ("training samples", training, _TRAINING, 4.5),
        ("new samples", validation, GREEN, -2.5),
    ):
        points = np.column_stack([times, values])
        add_path(scene, points, lesson.index, colour)
        write(scene, points[len(points) // 4], name, colour, lift)
    best = times[validation.argmax()]
    scene.layers.append(Lines(np.array([[[best, 40], [best, 94]]]), INK, 1.5, dashed=True))
    write(scene, (best, 94), "stop here", lift=0.7)
    return scene


def stopping_numbers(lesson: LessonInput) -> str:
    steps = lesson.tracks["step"]
    (training, validation) = _accuracies(lesson)
    moments = {"Start": 0, "Best": int(validation.argmax()), "End": -1, "Now": lesson.index}
    lines = ["Right in training, and in validation:"]
    for name, at in moments.items():
        lines.append(f"{name}, t = {steps[at]:,.0f}: {training[at]:.0f}%, {validation[at]:.0f}%")
    return "\n".join(lines)
