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
    around,
    palette,
)
from phonotope_plugins.lessons.drawing import GREEN, accuracy, add_path, mark_example, write
from phonotope_plugins.lessons.lvq import class_regions, trained_again
from phonotope_plugins.lessons.notation import numbers

_BAYES = "#8a4dff"
_LINE = np.linspace(-6.5, 6.5, 651)
_NEIGHBOURS = 5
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
    return mark_example(scene, _example(lesson))


def bayes_numbers(lesson: LessonInput) -> str:
    run, x = lesson.run, _example(lesson)[None]
    values, classes = _discriminants(lesson, x)[0], run.classes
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
    best, ranked = values.argmax(axis=1), np.sort(values, axis=1)
    lead, top = ranked[:, -1] - ranked[:, -2], 1.2 * values.max()
    depth, colours = 0.8 * top, lesson.class_style.colours
    scene = Scene(bounds=(_LINE[0], -1.12 * depth, _LINE[-1], top), x_label="x", y_label="")
    scene.y_ticks = [(0.5 * top, "density"), (-0.1 * depth, "start"), (-depth, "end")]
    for label, name in enumerate(lesson.run.classes):
        hump = np.column_stack([_LINE, np.where(best == label, lead, 0)])
        outline = np.vstack([[_LINE[0], 0], hump, [_LINE[-1], 0]])
        curve = np.column_stack([_LINE, values[:, label]])
        scene.layers.append(Shapes(outline[None], palette.faded(colours[[label]], 0.45)))
        scene.layers.append(Lines(curve[None], palette.SERIES[label], 2.4))
        write(scene, curve[curve[:, 1].argmax()], f"δ of {name}", palette.SERIES[label], lift=0.8)
        write(scene, hump[hump[:, 1].argmax()] * (1, 0.4), "f")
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
    """(units,): whether most of each prototype's neighbours are of another class."""
    assert start.prototypes is not None
    run = lesson.run
    # The nearest sample is the one on which the prototype stands.
    order = np.linalg.norm(start.prototypes[:, None] - run.sample_rows, axis=2).argsort(axis=1)
    neighbours = run.truth(run.sample)[order[:, 1 : 1 + _NEIGHBOURS]]
    return np.asarray((neighbours == start.arrays["prototype_labels"][:, None]).mean(axis=1) < 0.5)


def _start_picture(lesson: LessonInput, init: str, title: str) -> Scene:
    start = _start(lesson, init)
    assert start.prototypes is not None
    scene = class_regions(lesson, start, title)
    stranded = start.prototypes[_stranded(lesson, start)]
    scene.layers.append(Dots(stranded, palette.MARK, 26, hollow=True))
    for point in stranded:
        write(scene, point, "stranded", palette.MARK, lift=1.4)
    return scene


def start_anywhere(lesson: LessonInput) -> Scene:
    return _start_picture(lesson, "random", "Started on any samples")


def start_after_test(lesson: LessonInput) -> Scene:
    return _start_picture(lesson, "knn", "On samples that pass k-NN")


def starting_numbers(lesson: LessonInput) -> str:
    run, lines = lesson.run, []
    for init, title in (("random", "Any samples"), ("knn", "After k-NN")):
        start = _start(lesson, init)
        assert start.prototypes is not None
        labels = start.arrays["prototype_labels"]
        right = accuracy(start.prototypes, labels, run.sample_rows, run.truth(run.sample))
        lines.append(f"{title}: {_stranded(lesson, start).sum()} stranded, {right:.0%} right")
    return "\n".join(lines)


def few_samples(lesson: LessonInput) -> Scene:
    """The samples are drawn large and the prototypes small, since each sample matters here."""
    run, scene = lesson.run, class_regions(lesson, lesson.snapshot)
    scene.layers = [layer for layer in scene.layers if not isinstance(layer, Dots)]
    colours = lesson.class_style.colours
    scene.layers.append(Dots(lesson.prototypes, colours[lesson.labels], 5, ringed=True))
    scene.layers.append(Dots(run.sample_rows, colours[run.truth(run.sample)], 12))
    scene.bounds = around(run.sample_rows, 0.06)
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
        return 100 * np.array(curves)

    return run.remembered("accuracies", measure)


def accuracy_curves(lesson: LessonInput) -> Scene:
    steps, (training, validation) = lesson.tracks["step"], _accuracies(lesson)
    bounds = -0.03 * steps[-1], 40, 1.08 * steps[-1], 100
    scene = Scene(bounds=bounds, x_label="samples shown in training", y_label="% right")
    for name, values, colour, lift in (
        ("training samples", training, _TRAINING, 1.8),
        ("new samples", validation, GREEN, -1.4),
    ):
        points = np.column_stack([steps, values])
        add_path(scene, points, lesson.index, colour)
        write(scene, points[3 * len(points) // 4], name, colour, lift)
    best = validation.argmax()
    scene.layers.append(Lines(np.array([[[steps[best], 40], [steps[best], 94]]]), INK, 1.5, True))
    write(scene, (steps[best], 94), "stop here", lift=0.7)
    return scene


def stopping_numbers(lesson: LessonInput) -> str:
    steps, (training, validation) = lesson.tracks["step"], _accuracies(lesson)
    moments = {"Start": 0, "Best": int(validation.argmax()), "End": -1, "Now": lesson.index}
    lines = ["Right in training, and in validation:"]
    for name, at in moments.items():
        lines.append(f"{name}, t = {steps[at]:,.0f}: {training[at]:.0f}%, {validation[at]:.0f}%")
    return "\n".join(lines)
