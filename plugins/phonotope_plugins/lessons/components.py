"""The numbers and pictures of the lessons on principal components."""

import math
from collections.abc import Sequence

import numpy as np

from phonotope.plugin import (
    Components,
    Dots,
    Floats,
    LessonInput,
    Lines,
    Picture,
    Scene,
    Texts,
    counted,
    palette,
)
from phonotope_plugins.lessons.drawing import BLUE, add_title, write
from phonotope_plugins.lessons.notation import number, numbers, significant, vector

_INK_LIMITS = -0.08, 1.0
"""Blank paper is a light grey, so that each image shows its frame."""
_DROPPED_LINES = 60


def _components(lesson: LessonInput) -> Components:
    components = lesson.snapshot.part(Components)
    assert components is not None
    return components


def _tiles(lesson: LessonInput, rows: Floats, ramp: str, limits: tuple[float, float]) -> Scene:
    """(down, across, pixels) images, each in a unit square, with the first at the top left."""
    data = lesson.run.data
    (down, across) = rows.shape[:2]
    assert data is not None and data.image_shape is not None
    scene = Scene(equal=True, bounds=(0, -down, across, 0))
    for y, x in np.ndindex(down, across):
        pixels = palette.shaded(rows[y, x].reshape(data.image_shape)[::-1], "", ramp, limits)[0]
        scene.layers.append(Picture(pixels, (x + 0.02, -y - 0.98, x + 0.98, -y - 0.02)))
    return scene


def _name_tiles(scene: Scene, names: Sequence[str], across: int) -> Scene:
    down, along = np.divmod(np.arange(len(names)), across)
    points = np.column_stack([along + 0.5, -down - 0.09])
    white = palette.same("#ffffff", len(names))
    scene.layers.append(Texts(points, names, backgrounds=white))
    return scene


def some_images(lesson: LessonInput) -> Scene:
    scene = _tiles(lesson, lesson.run.sample_rows[:6].reshape(3, 2, -1), "gray_r", _INK_LIMITS)
    return add_title(scene, "Each dot is an image")


def rebuilt_images(lesson: LessonInput) -> Scene:
    pca = _components(lesson)
    rows = lesson.run.sample_rows[:4]
    used = pca.components[: int(lesson.chart_options["Components"])]
    rebuilt = pca.mean + (rows - pca.mean) @ used.T @ used
    scene = _tiles(lesson, np.stack([rows, rebuilt, abs(rows - rebuilt)]), "gray_r", _INK_LIMITS)
    names = ["original", f"from {counted(len(used), 'number')}", "lost"]
    return _name_tiles(scene, np.repeat(names, 4).tolist(), 4)


def component_images(lesson: LessonInput) -> Scene:
    components = _components(lesson).components[:20]
    limit = float(np.abs(components[:3]).max())
    scene = _tiles(lesson, components.reshape(4, 5, -1), "RdBu_r", (-limit, limit))
    scene.legend = [("adds ink", "#b2182b"), ("takes ink away", "#2166ac")]
    return _name_tiles(scene, [f"PC {n}" for n in range(1, 21)], 5)


def cause_numbers(lesson: LessonInput) -> str:
    """How well the two components on the axes predict the cause that gives the colour."""
    run = lesson.run
    pca = _components(lesson)
    options = lesson.chart_options
    cause = str(options["Colour"])
    names = [str(options[axis]) for axis in "xy"]
    chosen = [int(name.removeprefix("PC ")) - 1 for name in names]
    values = run.numbers(cause)
    assert values is not None and pca.total_variance is not None
    lines = ["10,000 numbers become 2."]
    scores = (run.sample_rows - pca.mean) @ pca.components[chosen].T
    for name, index, score in zip(names, chosen, scores.T, strict=True):
        correlation = np.corrcoef(score, values[run.column(cause).codes[run.sample]])[0, 1]
        lines.append(f"{name}: {pca.variances[index] / pca.total_variance:.0%} of the variance;")
        lines.append(f"      correlation with {cause} {number(correlation)}")
    return "\n".join(lines)


def dimension_numbers(lesson: LessonInput) -> str:
    """Those of the picture that is shown."""
    d = int(lesson.chart_options["Dimensions"])
    match lesson.chart_options["curse"]:
        case "edge":
            return "\n".join(f"q = {q}, d = {d}: ℓ = {q ** (1 / d):.2f}" for q in (0.01, 0.1))
        case "sphere":
            ball = math.pi ** (d / 2) / (d * 2 ** (d - 1) * math.gamma(d / 2))
            return f"With d = {d}, the sphere fills {significant(100 * ball)}%."
    return lesson.chart("curse-of-dimensionality").caption


def _direction(lesson: LessonInput) -> Floats:
    angle = math.radians(int(lesson.chart_options["angle"]))
    return np.array([math.cos(angle), math.sin(angle)])


def projected_on_line(lesson: LessonInput) -> Scene:
    scene = lesson.chart("principal-axes")
    u = _direction(lesson)
    mean = _components(lesson).mean
    rows = lesson.run.sample_rows
    feet = mean + np.outer((rows - mean) @ u, u)
    drops = np.stack([rows, feet], axis=1)[:_DROPPED_LINES]
    scene.layers[:0] = [Lines(drops, palette.MARK + "55")]
    scene.layers.insert(2, Lines((mean + np.outer((-20, 20), u))[None], palette.MARK, 1.5))
    scene.layers.append(Dots(feet, palette.MARK, 5))
    scene.legend.append(("samples projected on the direction u", palette.MARK))
    scene.bounds = -5.5, -5.5, 6.5, 5.5
    return scene


def variance_by_angle(lesson: LessonInput) -> Scene:
    pca, angles = _components(lesson), np.arange(-60, 121)
    directions = np.column_stack([np.cos(np.radians(angles)), np.sin(np.radians(angles))])
    curve = np.column_stack([angles, np.square(directions @ pca.components.T) @ pca.variances])
    bounds = -70, 0, 130, 1.15 * float(pca.variances[0])
    scene = Scene(bounds=bounds, x_label="angle of u (°)", y_label="variance along u")
    scene.x_ticks = [(angle, number(angle, 0)) for angle in (-60, 30, 120)]
    chosen = curve[angles == int(lesson.chart_options["angle"])]
    scene.layers += [Lines(curve[None], BLUE, 2.6), Dots(chosen, palette.MARK, 12)]
    write(scene, curve[curve[:, 1].argmax()], "peak: PC 1", lift=1)
    return scene


def variance_numbers(lesson: LessonInput) -> str:
    pca, u = _components(lesson), _direction(lesson)
    covariance = pca.components.T * pca.variances @ pca.components
    kept = u @ covariance @ u
    total = covariance.trace()
    return "\n".join(
        [
            f"S = [{numbers(covariance[0])}; {numbers(covariance[1])}]",
            f"λ = {numbers(pca.variances)}",
            f"Kept along u = {vector(u)}: σ² = {kept:.2f}",
            f"Lost: {total:.2f} − {kept:.2f} = {total - kept:.2f}",
            f"H = {0.5 * math.log(2 * math.pi * math.e * kept):.2f} nats",
        ]
    )


def reconstruction_numbers(lesson: LessonInput) -> str:
    pca = _components(lesson)
    count = int(lesson.chart_options["Components"])
    assert pca.total_variance is not None
    kept = float(pca.variances[:count].sum())
    return "\n".join(
        [
            f"L = {count} numbers in place of 10,000",
            f"Kept: {kept:.0f} / {pca.total_variance:.0f} = {kept / pca.total_variance:.1%}",
            f"Mean squared error: {pca.total_variance:.0f} − {kept:.0f}"
            f" = {round(pca.total_variance) - round(kept)}",
        ]
    )
