"""The vowel chart: F1 against F2, with both axes reversed as phoneticians draw them."""

import numpy as np

from phonotope.plugin import (
    FAINT,
    INK,
    NONE,
    SPEAKER,
    ChartInput,
    Column,
    Dataset,
    Dots,
    Floats,
    Ints,
    Lines,
    Normaliser,
    RunData,
    Scene,
    Targets,
    Texts,
    around,
    counted,
    formants,
    geometry,
    normalised,
    palette,
    sample_evenly,
    scatter,
    stages,
)
from phonotope_plugins.charts.plane import extent

_HERTZ, _BARK, _NORMALISED = "Hz", "Bark", "normalised"
_MAX_ELLIPSES, _MAX_GROUP_MEANS, _MAX_OUTLINES = 120, 4, 100
_ELLIPSE_OPACITY = "a0"


def has_formants(chart: ChartInput) -> bool:
    """Tables often call any features f1, f2 and so on, so the values must be plausible too."""
    run = chart.run
    if run.data is None or (columns := formants.formant_columns(run.feature_names)) is None:
        return False
    if run.data.features is not None:
        return True
    assert run.measured is not None
    values = run.measured.X[run.sample][:, columns]
    values = values[np.isfinite(values).all(axis=1)]
    first, second = np.median(values, axis=0) if len(values) else (0, 0)
    return bool(150 < first < 1300 and first < second < 4000)


def vowel_chart(chart: ChartInput) -> Scene:
    run = chart.run
    scale, unit = _chosen_scale(chart)
    every = run.remembered(("formants", scale), lambda: _points(run, scale))
    options = scatter.colour_options(run)
    colouring = options[chart.choose("Colour", options, help="What the points' colours show")]
    rows = chart.subset.rows[np.isfinite(every[chart.subset.rows]).all(axis=1)]
    scene = Scene(
        bounds=extent(every[run.sample][np.isfinite(every[run.sample]).all(axis=1)]),
        reversed_axes=True,
        x_label=f"F2 ({unit})",
        y_label=f"F1 ({unit})",
    )
    vowels, groups = _vowels(run, rows), _column(run, colouring, rows)
    style = palette.class_style(groups.names)
    drawn = sample_evenly(len(rows), scatter.MAX_DOTS)
    colours = palette.faded(style.colours[groups.codes[drawn]], 0.4)
    scatter.add_points(scene, chart, rows[drawn], every[rows[drawn]], colours, every.__getitem__)
    scene.legend = [] if colouring == scatter.CLASS else list(style.legend)
    scene.caption = f"{scatter.rows_text(run, len(drawn), len(rows))}."
    unmeasured = len(np.intersect1d(_shown_rows(run), chart.subset.rows)) - len(rows)
    if unmeasured and run.noun != "frame":
        scene.caption += f" In {unmeasured:,} more, F1 or F2 could not be measured."
    _add_ellipses(scene, chart, every[rows], rows, colouring)
    if chart.has("prototypes"):
        _add_model(scene, chart, scale)
    _add_means(scene, every[rows], vowels, groups)
    return scene


def _chosen_scale(chart: ChartInput) -> tuple[str, str]:
    """The scale's name, and the unit of its axes. A normalised run opens on its own scale."""
    run = chart.run
    assert run.data is not None
    if run.normalisation != "none":
        options = [_NORMALISED, _HERTZ, _BARK]
    else:
        options = [_HERTZ, _BARK] if run.data.speaker is None else [_HERTZ, _BARK, _NORMALISED]
    help = "Normalised formants are z-scores among each speaker's vowels (Lobanov's method)"
    scale = options[chart.choose("Scale", options, help=help, advanced=True)]
    if scale != _NORMALISED:
        return scale, scale
    return scale, "Nearey" if run.normalisation == "nearey" else "z-score"


def _shown_rows(run: RunData) -> Ints:
    """The run's rows; only the vowels if there are consonants too."""
    if "vowel" in (broad := palette.class_style(run.classes).broad_classes):
        return np.asarray(run.rows[np.array([*broad, ""])[run.row_classes] == "vowel"])
    return run.rows


def _gathered(run: RunData, data: Dataset | None) -> Floats:
    """(rows of the dataset, 2): F2 and F1, or NaN for a row that is not shown."""
    columns, shown = formants.formant_columns(run.feature_names), _shown_rows(run)
    assert data is not None and columns is not None
    points = np.full((len(data), 2), np.nan, np.float32)
    for part, block in data.blocks(shown):
        points[shown[part]] = block[:, columns[::-1]]
    return points


def _lobanov(run: RunData) -> tuple[Dataset, Normaliser]:
    """For a run that is not normalised itself: z-scores of F2 and F1 among the rows shown."""
    assert run.data is not None
    speaker = run.data.speaker

    def make() -> tuple[Dataset, Normaliser]:
        points = _gathered(run, run.data)
        table = Dataset(X=points, feature_names=("f2", "f1"), fingerprint="", speaker=speaker)
        return normalised(table, "speaker", _shown_rows(run))

    return run.remembered("Lobanov", make)


def _points(run: RunData, scale: str) -> Floats:
    """As `_gathered`, on that scale."""
    if scale == _NORMALISED:
        return _lobanov(run)[0].X if run.normalisation == "none" else _gathered(run, run.data)
    hertz = _gathered(run, run.measured)
    return formants.bark(hertz) if scale == _BARK else hertz


def _prototype_points(chart: ChartInput, scale: str) -> Floats:
    """(units, 2) on that scale. The average speaker links hertz and normalised values."""
    run, columns = chart.run, formants.formant_columns(chart.run.feature_names)
    assert columns is not None
    values = stages.undo(run.context.preprocessing, chart.prototypes)
    kind = run.context.spec.normalise or "none"
    if kind != "none" and scale != _NORMALISED:
        measured = run.measured
        assert measured is not None
        average = run.context.model.row_settings.average if run.context.model else None
        normaliser = run.remembered(
            "average speaker", lambda: normalised(measured, kind, run.rows, average)[1]
        )
        values = normaliser.undone(values)
    points = values[:, columns[::-1]]
    if kind == "none" and scale == _NORMALISED:
        return _lobanov(run)[1].of_average_speaker(points)
    return formants.bark(points) if scale == _BARK else points


def _vowels(run: RunData, rows: Ints) -> Column:
    """The classes of these rows, as they are written, without those that do not occur."""
    texts = palette.class_style(run.classes).texts
    return _compact(Column(run.truth(rows), texts[:-1]))


def _column(run: RunData, option: str, rows: Ints) -> Column:
    if option == NONE:
        return Column(np.full(len(rows), -1), ())
    if option == scatter.CLASS or (run.data is not None and option == run.data.label_name):
        return _vowels(run, rows)
    column = run.column(option).take(rows)
    # Without the consonants that a second tier of phones names, its vowels get their own colours.
    return _compact(column) if palette.class_style(column.names).broad_classes else column


def _compact(column: Column) -> Column:
    names = tuple(dict.fromkeys(column.present()))
    return Column(column.coded_as(names), names)


def _crossed(first: Column, second: Column) -> tuple[Ints, int]:
    """A code for each pair of values, and the divisor that gives (first, second + 1) back."""
    divisor = len(second.names) + 1
    return np.where(first.codes < 0, -1, first.codes * divisor + second.codes + 1), divisor


def _add_ellipses(
    scene: Scene, chart: ChartInput, points: Floats, rows: Ints, colouring: str
) -> None:
    """One for each value of the chosen column within each colour."""
    options = scatter.colour_options(chart.run)
    help = "Draw an ellipse for each value of this column, in each colour"
    grouping = options[chart.choose("Ellipses", options, help=help, advanced=True)]
    help = "The radius of the ellipses, in standard deviations"
    radius = 1 + chart.choose("Radius", ["1 SD", "2 SD"], help=help, advanced=True)
    colour_groups = _column(chart.run, colouring, rows)
    codes, divisor = _crossed(_column(chart.run, grouping, rows), colour_groups)
    present, means, covariances = formants.group_gaussians(points, codes)
    usable = np.isfinite(covariances).all(axis=(1, 2))
    many = _MAX_GROUP_MEANS < len(colour_groups.names) <= _MAX_OUTLINES
    if many and (colouring, grouping) == (SPEAKER, scatter.CLASS):  # Ellipses would be a tangle.
        _add_outlines(scene, means, present % divisor - 1, colour_groups)
    elif usable.sum() > _MAX_ELLIPSES:
        scene.caption += f" There would be {usable.sum():,} ellipses, so none is drawn."
    elif usable.any():
        outlines = geometry.ellipses(means[usable], covariances[usable], np.eye(2), radius)
        owners = present[usable] % divisor - 1
        colours = palette.class_style(colour_groups.names).colours
        for owner in np.unique(owners):
            colour = f"#{colours[owner, :3].tobytes().hex()}{_ELLIPSE_OPACITY}"
            scene.layers.append(Lines(outlines[owners == owner], colour, 1.2))
        corners = np.reshape(scene.bounds, (2, 2))
        limits = np.reshape(geometry.widened(scene.bounds, 1.3), (2, 2))
        scene.bounds = around(np.vstack([corners, outlines.reshape(-1, 2).clip(*limits)]), 0.01)
        scene.caption += f" Ellipses lie at {counted(radius, 'standard deviation')}."


def _add_outlines(scene: Scene, means: Floats, owners: Ints, groups: Column) -> None:
    """Each speaker's vowel space: the convex hull of those (k, 2) means that are theirs."""
    colours = palette.class_style(groups.names).colours
    for owner in np.flatnonzero(np.bincount(owners[owners >= 0]) >= 3):
        outline = geometry.hull(means[owners == owner])
        scene.layers.append(Lines(outline[None], f"#{colours[owner, :3].tobytes().hex()}", 1.4))
    scene.caption += " Each outline encloses one speaker's vowel means."


def _add_means(scene: Scene, points: Floats, vowels: Column, groups: Column) -> None:
    """Each vowel's symbol at its mean, joined to the mean of each colour if those are few.

    A symbol for each colour would have to give way to the others, and so show a false difference.
    """
    present, means, _ = formants.group_gaussians(points, vowels.codes)
    by_vowel, lift = groups.names == vowels.names, 0.0
    if not by_vowel and 1 < len(groups.names) <= _MAX_GROUP_MEANS:
        codes, divisor = _crossed(vowels, groups)
        pairs, own_means, _ = formants.group_gaussians(
            points, np.where(groups.codes < 0, -1, codes)
        )
        vowel, group = np.divmod(pairs, divisor)
        centres, lift = means[np.searchsorted(present, vowel)], 0.9
        colours = palette.class_style(groups.names).colours[group - 1]
        scene.layers.append(Lines(np.stack([centres, own_means], axis=1), INK))
        scene.layers.append(Dots(own_means, colours, 6, ringed=True))
        scene.caption += " Ringed dots are each group's means."
    inks = palette.class_style(vowels.names).colours[present] if by_vowel else None
    # Large symbols would push one another away from their means.
    size, symbols = 1.6 if len(means) <= 12 else 1.25, [vowels.names[at] for at in present]
    scene.layers.append(Texts(means, symbols, inks, size=size, lift=lift, movable=True))


def _add_model(scene: Scene, chart: ChartInput, scale: str) -> None:
    """Offers to draw the prototypes, with a map's links between them."""
    lattice = chart.snapshot.lattice
    name, help = "codebook" if lattice is None else "map", "Draw the model over the vowels"
    if not chart.choose("Model", [NONE, name], help=help, advanced=True):
        return
    points = _prototype_points(chart, scale)
    if (scale == _NORMALISED) != (chart.run.normalisation != "none"):
        scene.caption += f" The {name} is drawn for the average speaker."
    if lattice is not None:
        scene.layers.append(Lines(points[lattice.edges], FAINT))
    size = float(np.clip(40 / len(points) ** 0.5, 4, 11))
    scene.layers.append(Dots(points, FAINT, size, ringed=True))
    scene.layers.append(Dots(points[chart.selected], palette.MARK, size + 9, hollow=True))
    scene.legend.append((name, FAINT))
    scene.targets = Targets("units", points, tips=chart.tips())
