"""The numbers and pictures of the lessons on maps."""

from dataclasses import replace
from itertools import product

import numpy as np

from phonotope.plugin import (
    FAINT,
    INK,
    Cells,
    Dots,
    Floats,
    Ints,
    Lattice,
    LessonInput,
    Lines,
    Neighbourhood,
    SampleUpdate,
    Scene,
    Snapshot,
    Texts,
    counted,
    metrics,
    palette,
)
from phonotope_plugins.lessons.drawing import add_title, cells_of, trained_again, write
from phonotope_plugins.lessons.notation import move, vector

_FLATTER_LATTICES = {"Line": ((64,), 3), "Square": ((8, 8), 2)}
"""The shape and the first radius of each map that the cube is compared with."""
_WORDS_IN_A_CELL = 3
_NARROW = 0.5
_TOPOGRAPHIC_ERROR = "Samples whose best two units are not neighbours:"


def _lattice_of(lesson: LessonInput) -> Lattice:
    assert lesson.snapshot.lattice is not None
    return lesson.snapshot.lattice


def _disorder(lesson: LessonInput, snapshot: Snapshot) -> float:
    """The topographic error: the fraction of rows whose two best units are not neighbours."""
    stage = snapshot.stage()
    assert stage is not None and snapshot.lattice is not None
    search = stage.assign(lesson.run.sample_rows, runner_up=True)
    assert search.units is not None and search.runner_up is not None
    return metrics.topographic_error(snapshot.lattice, search.units, search.runner_up)


def lattice(lesson: LessonInput) -> Scene:
    """The neighbourhood weights, which are all zero before the first sample."""
    if lesson.has("pulls"):
        scene = replace(lesson.chart("neighbourhood"), scale=None)
        return add_title(scene, "Weight h on the lattice")
    return Scene(message="No sample has been shown yet.")


def sample_numbers(lesson: LessonInput) -> str:
    update = lesson.snapshot.part(SampleUpdate)
    pull = lesson.snapshot.part(Neighbourhood)
    if update is None or pull is None or pull.winner is None or pull.pulls is None:
        return "No sample has been shown yet."
    previous = lesson.previous.prototypes
    positions = _lattice_of(lesson).positions
    assert previous is not None and pull.rate is not None
    apart = np.linalg.norm(positions - positions[pull.winner], axis=1)
    lines = [f"x = {vector(update.sample)}, α = {pull.rate:.3f}, σ = {pull.radius:.2f}"]
    for name, unit in (("The winner", pull.winner), ("A neighbour", int(apart.argsort()[1]))):
        weight = pull.pulls[unit]
        lines.append(f"{name}: r = {apart[unit]:.0f}, h = {weight:.3f}")
        lines.append(move("m", previous[unit], pull.rate * weight, lesson.prototypes[unit]))
    return "\n".join(lines)


def _narrow_map(lesson: LessonInput) -> Snapshot:
    return trained_again(lesson, radius=_NARROW)[lesson.index]


def _radius(lesson: LessonInput) -> float:
    pull = lesson.snapshot.part(Neighbourhood)
    return float(lesson.param("radius") if pull is None else pull.radius)


def wide_net(lesson: LessonInput) -> Scene:
    title = f"Radius shrinks from {lesson.param('radius')}: now {_radius(lesson):.1f}"
    return add_title(cells_of(lesson, lesson.snapshot), title)


def narrow_net(lesson: LessonInput) -> Scene:
    return add_title(cells_of(lesson, _narrow_map(lesson)), f"Radius stays at {_NARROW}")


def unfolding_numbers(lesson: LessonInput) -> str:
    return "\n".join(
        [
            f"t = {lesson.snapshot.step:,} of {lesson.param('n_steps'):,} samples",
            _TOPOGRAPHIC_ERROR,
            f"Wide: {_disorder(lesson, lesson.snapshot):.1%}",
            f"Narrow: {_disorder(lesson, _narrow_map(lesson)):.1%}",
        ]
    )


def _three_maps(lesson: LessonInput) -> dict[str, Snapshot]:
    """A line, a square and the lesson's own cube, at the same step of their training."""
    others = {
        name: trained_again(lesson, shape=shape, radius=radius)[lesson.index]
        for name, (shape, radius) in _FLATTER_LATTICES.items()
    }
    return others | {"Cube": lesson.snapshot}


def three_lattices(lesson: LessonInput) -> Scene:
    """The line and the square small on the left, and the cube large on the right."""
    turn = np.radians(int(lesson.chart_options["turn"]))
    tilt = np.radians(17)
    right = np.array([np.cos(turn), -np.sin(turn), 0])
    up = np.array([np.sin(turn) * np.sin(tilt), np.cos(turn) * np.sin(tilt), np.cos(tilt)])
    axes = np.column_stack([right, up])
    towards_viewer = np.cross(right, up)
    corners = np.array(list(product((0, 1), repeat=3)))
    box = np.array([(a, b) for a, b in product(corners, corners) if (b - a).tolist().count(0) == 2])
    places = {"Line": ((0, 0.85), 1.0), "Square": ((0, -0.85), 1.0), "Cube": ((2.4, 0), 2.0)}
    scene = Scene(bounds=(-0.85, -1.62, 3.9, 1.8), equal=True)
    for name, snapshot in _three_maps(lesson).items():
        assert snapshot.prototypes is not None and snapshot.lattice is not None
        centre, size = places[name]
        points = (snapshot.prototypes - 0.5) @ axes * size + centre
        colours = np.column_stack([255 * snapshot.prototypes.clip(0, 1), np.full(len(points), 255)])
        far_first = np.argsort(snapshot.prototypes @ towards_viewer)
        scene.layers += [
            Lines((box - 0.5) @ axes * size + centre, FAINT, 0.6),
            Lines(points[snapshot.lattice.edges], INK, 1.2),
            Dots(points[far_first], colours[far_first].astype(np.uint8), 7 * size, ringed=True),
        ]
        title = f"{name} of {' × '.join(map(str, snapshot.lattice.shape))} units"
        write(scene, (centre[0], centre[1] + 0.7 * size), title, lift=0.4)
    return scene


def cube_numbers(lesson: LessonInput) -> str:
    lines = [_TOPOGRAPHIC_ERROR]
    for name, snapshot in _three_maps(lesson).items():
        lines.append(f"{name}: {_disorder(lesson, snapshot):.1%}")
    return "\n".join(lines)


def _languages(lesson: LessonInput, *, shuffled: bool) -> Ints:
    """The class of each of `lesson.winners`."""
    assert lesson.winners is not None
    if shuffled:
        return np.random.default_rng(0).permutation(lesson.winners.truth)
    return lesson.winners.truth


def _counts(lesson: LessonInput, languages: Ints) -> Floats:
    """(units, languages): how many words each unit wins."""
    assert lesson.winners is not None
    counts = np.zeros((len(lesson.prototypes), len(lesson.run.classes)))
    np.add.at(counts, (lesson.winners.units, languages), 1)
    return counts


def word_map(lesson: LessonInput) -> Scene:
    """Each cell has the colour of its commoner language, and lists its commonest words."""
    scene = lesson.chart("classes")
    winners = lesson.winners
    data = lesson.run.data
    assert scene.targets is not None and scene.targets.corners is not None
    assert winners is not None and data is not None and data.names is not None
    languages = _languages(lesson, shuffled=bool(lesson.chart_options["shuffled"]))
    counts = _counts(lesson, languages)
    colours = lesson.class_style.colours
    lead = np.ptp(counts, axis=1) / counts.sum(axis=1).clip(1)
    fills = palette.faded(colours[counts.argmax(axis=1)], 0.04 + 0.3 * lead)
    scene.layers = [Cells(scene.targets.points, 0.98 * scene.targets.corners, fills)]
    words = data.names.take(winners.rows).texts()
    # Each language's words are listed from the commonest down.
    ranks = winners.rows % (len(words) // len(lesson.run.classes))
    for unit, centre in enumerate(scene.targets.points):
        members = np.flatnonzero(winners.units == unit)
        members = members[np.argsort(ranks[members])][:_WORDS_IN_A_CELL]
        points = centre + np.outer((len(members) - 1) / 2 - np.arange(len(members)), (0, 0.22))
        scene.layers.append(
            Texts(points, words[members].tolist(), colours[languages[members]], 0.95)
        )
    return scene


def word_numbers(lesson: LessonInput) -> str:
    lines = ["Words in a cell of their own language's colour:"]
    for title, shuffled in (("True languages", False), ("Shuffled", True)):
        counts = _counts(lesson, _languages(lesson, shuffled=shuffled))
        lines.append(f"{title}: {counts.max(axis=1).sum() / counts.sum():.0%}")
    return "\n".join(lines)


def speech_map(lesson: LessonInput) -> Scene:
    title = "Before training"
    if lesson.index:
        title = f"After {counted(lesson.index, 'epoch')} of training without labels"
    return add_title(lesson.chart("classes"), title)


def speech_numbers(lesson: LessonInput) -> str:
    pairs, labels = _lattice_of(lesson).edges, lesson.labels
    kinds = np.array([*lesson.class_style.broad_classes, ""])[labels]
    lines = [
        f"Neighbours of one colour: {(kinds[pairs[:, 0]] == kinds[pairs[:, 1]]).mean():.0%}",
        f"Any two units: {(kinds[:, None] == kinds).mean():.0%}",
    ]
    for unit in lesson.selected[:1].tolist():
        phone = lesson.class_style.texts[labels[unit]]
        lines.append(f"Unit {unit} is {phone}. It wins {lesson.hits[unit]:,} frames.")
    return "\n".join(lines)
