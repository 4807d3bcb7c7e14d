"""The vowel chart: F1 against F2, with both axes reversed as phoneticians draw them."""

import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np

from phonotope.plugin import (
    FAINT,
    INK,
    NONE,
    SPEAKER,
    ChartInput,
    Dots,
    Floats,
    Ints,
    Layer,
    Lines,
    Scene,
    Targets,
    Texts,
    around,
    contour_columns,
    counted,
    formants,
    geometry,
    palette,
    sample_evenly,
    scatter,
)
from phonotope_plugins.charts import measurements
from phonotope_plugins.charts.measurements import Groups, Measurements
from phonotope_plugins.charts.panels import MAX_PANELS, Panels
from phonotope_plugins.charts.plane import extent

_POINTS_AND_ELLIPSES, _POINTS, _ELLIPSES, _MEANS = _DRAWINGS = (
    "points and ellipses",
    "points",
    "ellipses",
    "means",
)
_DIPHTHONGS = "diphthongs"
_ALL_VOWELS = "all vowels"
_MAX_ELLIPSES = 120
_MAX_GROUP_MEANS = 4
_MAX_OUTLINES = 100
_FEW_VOWELS = 12
"""More vowels overlap so much that only their means can be read."""
_MAX_VOWELS_IN_LEGEND = 6
_ELLIPSE_OPACITY = "c0"
_ARROW_HEAD = 0.022
"""As a share of the chart's size."""


def has_formants(chart: ChartInput) -> bool:
    """Tables often call any features f1, f2 and so on, so the values must be plausible too."""
    run = chart.run
    columns = formants.formant_columns(run.feature_names)
    if run.data is None or columns is None:
        return False
    if run.data.features is not None:
        return True
    assert run.measured is not None
    values = run.measured.X[run.sample][:, columns]
    values = values[np.isfinite(values).all(axis=1)]
    first, second = np.median(values, axis=0) if len(values) else (0, 0)
    return bool(150 < first < 1300 and first < second < 4000)


def vowel_chart(chart: ChartInput) -> Scene:
    return _VowelChart(chart).scene()


@dataclass(frozen=True)
class _Spread:
    """The rows of each vowel in each colour: k of these, by their codes and their Gaussians."""

    vowels: Ints
    colours: Ints
    counts: Ints
    means: Floats
    """(k, 2)."""
    covariances: Floats
    """(k, 2, 2); NaN where there are too few rows."""

    @classmethod
    def of(cls, points: Floats, vowels: Ints, colours: Ints) -> "_Spread":
        divisor = colours.max(initial=0) + 2
        pairs = np.where(vowels < 0, -1, vowels * divisor + colours + 1)
        present, means, covariances = formants.group_gaussians(points, pairs)
        counts = np.unique(pairs[pairs >= 0], return_counts=True)[1]
        return cls(present // divisor, present % divisor - 1, counts, means, covariances)


class _VowelChart:
    """Asks for the chart's controls, in the order in which they are listed, and then draws it."""

    def __init__(self, chart: ChartInput) -> None:
        self._chart, run = chart, chart.run
        columns = formants.formant_columns(run.feature_names)
        assert columns is not None
        every_vowel = measurements.vowel_rows(run)
        options = scatter.colour_options(run)
        self._colouring = options[chart.choose("Colour", options, help="What the colours show")]
        self._colours = Groups.of(run, self._colouring, every_vowel)
        self._vowels, self._ticked = measurements.ticked_classes(chart, "Vowels", every_vowel)
        self._by_vowel = self._colours.names == self._vowels.names
        self._vowel_count = len(np.unique(self._vowels.codes[self._ticked]))
        self._has_legend = not self._by_vowel or self._vowel_count <= _MAX_VOWELS_IN_LEGEND
        if self._vowel_count <= _FEW_VOWELS:
            default = _POINTS_AND_ELLIPSES
        else:
            default = _POINTS
        help = "What is drawn besides each vowel's mean"
        chosen = chart.choose("Draw", _DRAWINGS, _DRAWINGS.index(default), help=help, advanced=True)
        self._drawing = _DRAWINGS[chosen]
        self._tracks = [contour_columns(run.feature_names, name) for name in ("f2", "f1")]
        self._arrows = NONE
        if self._tracks[0] and len(self._tracks[0]) == len(self._tracks[1]):
            arrows = [_DIPHTHONGS, _ALL_VOWELS, NONE]
            help = "Draw these vowels' mean trajectories"
            self._arrows = arrows[chart.choose("Arrows", arrows, help=help, advanced=True)]
        self._split_by, self._panels = measurements.chosen_panels(chart, self._ticked)
        self._measurements = Measurements.chosen(chart, columns[::-1])
        self._points = self._measurements.values
        self._notes: dict[str, None] = {}
        """Sentences for the caption. Each stands once, however many panels add it."""

    def scene(self) -> Scene:
        chart, unit = self._chart, self._measurements.unit
        scene = Scene(reversed_axes=True, x_label=f"F2 ({unit})", y_label=f"F1 ({unit})")
        self._ellipse_groups, self._radius = self._chosen_ellipses()
        wanted = np.intersect1d(self._ticked, chart.subset.rows, assume_unique=True)
        rows = self._measured(wanted)
        parts = [rows]
        if self._panels.names:
            rows = rows[self._panels.codes[rows] >= 0]
            parts = [rows[self._panels.codes[rows] == n] for n in range(len(self._panels.names))]
        spreads = [self._ellipses(part) for part in parts]
        scene.bounds = self._bounds(parts, spreads)
        measurements.set_limits(chart, scene)
        self._size = np.ptp(np.reshape(scene.bounds, (2, 2)), axis=0)
        if self._panels.names:
            panels = Panels(scene, self._panels.names)
            scene = panels.scene()
            self._add_points(scene, rows, panels.placed(self._points, self._panels.codes))
            for number, (part, spread) in enumerate(zip(parts, spreads, strict=True)):
                scene.layers += panels.moved([*spread, *self._means(part)], number)
            limit = ""
            if len(parts) == MAX_PANELS:
                limit = f", up to the {MAX_PANELS} commonest"
            self._notes[f"One panel for each {self._split_by}{limit}."] = None
        else:
            self._add_points(scene, rows, self._points)
            scene.layers += spreads[0]
            if chart.has("prototypes"):
                self._add_model(scene)
            scene.layers += self._means(rows)
        if self._has_legend:
            scene.legend[:0] = self._colours.legend(rows)
        unmeasured = len(wanted) - len(self._measured(wanted))
        if unmeasured and chart.run.noun != "frame":
            scene.caption += f" In {unmeasured:,} more, F1 or F2 could not be measured."
        scene.caption = " ".join([scene.caption, *self._notes])
        return measurements.finished(scene, chart.run, self._table(parts))

    def _measured(self, rows: Ints) -> Ints:
        return np.asarray(rows[np.isfinite(self._points[rows]).all(axis=1)])

    def _chosen_ellipses(self) -> tuple[str, int]:
        if self._drawing not in (_POINTS_AND_ELLIPSES, _ELLIPSES):
            return scatter.CLASS, 0
        chart = self._chart
        options = scatter.colour_options(self._chart.run)
        help = "Draw an ellipse for each value of this column, in each colour"
        grouping = options[chart.choose("Ellipses", options, help=help, advanced=True)]
        help = "The radius of the ellipses, in standard deviations"
        return grouping, 1 + chart.choose("Radius", ["1 SD", "2 SD"], help=help, advanced=True)

    def _bounds(
        self, parts: list[Ints], spreads: list[list[Lines]]
    ) -> tuple[float, float, float, float]:
        """Around all that is drawn. A filter leaves them as they are, so that views compare."""
        outlines = [layer.points.reshape(-1, 2) for spread in spreads for layer in spread]
        if self._drawing in (_POINTS_AND_ELLIPSES, _POINTS):
            rows = self._measured(self._ticked)
            bounds = extent(self._points[rows[sample_evenly(len(rows), 12_000)]])
            limits = np.reshape(geometry.widened(bounds, 1.3), (2, 2))
            outlines = [outline.clip(*limits) for outline in outlines]
            return around(np.vstack([np.reshape(bounds, (2, 2)), *outlines]), 0.01)
        for part in parts:
            outlines.append(self._spread(part).means)
            outlines += [path for _, _, path in self._trajectories(part)]
        return around(np.vstack(outlines), 0.08 if self._radius else 0.16)

    def _add_points(self, scene: Scene, rows: Ints, points: Floats) -> None:
        """`points` has one for every row of the dataset."""
        chart = self._chart
        if self._drawing not in (_POINTS_AND_ELLIPSES, _POINTS):
            scene.caption = f"The means of {counted(len(rows), chart.run.noun)}."
            return
        visible = np.full(points.shape, np.nan, np.float32)
        visible[rows] = points[rows]
        drawn = rows[sample_evenly(len(rows), scatter.MAX_DOTS)]
        scene.caption = f"{scatter.rows_text(chart.run, len(drawn), len(rows))}."
        drawn = drawn[np.isfinite(visible[drawn, 0])]
        opacity = 0.45 if len(drawn) > 300 else 0.7
        colours = palette.faded(self._colours.colours[self._colours.codes[drawn]], opacity)
        scatter.add_points(scene, chart, drawn, visible[drawn], colours, visible.__getitem__)

    def _ellipses(self, rows: Ints) -> list[Lines]:
        """One for each value of the chosen column within each colour."""
        many_colours = _MAX_GROUP_MEANS < len(self._colours.names) <= _MAX_OUTLINES
        by_speaker = (self._colouring, self._ellipse_groups) == (SPEAKER, scatter.CLASS)
        outlined = by_speaker and many_colours and self._vowel_count > 2
        if not self._radius and not (outlined and self._drawing == _POINTS):
            return []
        owners = Groups.of(self._chart.run, self._ellipse_groups, rows).codes[rows]
        spread = _Spread.of(self._points[rows], owners, self._colours.codes[rows])
        if outlined:  # Ellipses would be a tangle.
            return self._outlines(spread)
        usable = np.isfinite(spread.covariances).all(axis=(1, 2))
        if usable.sum() > _MAX_ELLIPSES:
            self._notes[f"There would be over {_MAX_ELLIPSES} ellipses, so none is drawn."] = None
            return []
        if not usable.any():
            return []
        self._notes[f"Ellipses lie at {counted(self._radius, 'standard deviation')}."] = None
        means = spread.means[usable]
        covariances = spread.covariances[usable]
        outlines = geometry.ellipses(means, covariances, np.eye(2), self._radius)
        colours = spread.colours[usable]
        layers = []
        for code in np.unique(colours):
            colour = self._colours.colour(int(code)) + _ELLIPSE_OPACITY
            layers.append(Lines(outlines[colours == code], colour, 1.3, solid=not self._has_legend))
        return layers

    def _outlines(self, spread: _Spread) -> list[Lines]:
        """Each speaker's vowel space: the convex hull of their means."""
        self._notes["Each outline encloses one speaker's vowel means."] = None
        speakers = np.flatnonzero(np.bincount(spread.colours[spread.colours >= 0]) >= 3)
        hulls = (geometry.hull(spread.means[spread.colours == code]) for code in speakers)
        return [
            Lines(hull[None], self._colours.colour(int(code)), 1.4)
            for code, hull in zip(speakers, hulls, strict=True)
        ]

    @property
    def _compares_groups(self) -> bool:
        """Whether each vowel has a mean for each colour."""
        return not self._by_vowel and 1 < len(self._colours.names) <= _MAX_GROUP_MEANS

    def _spread(self, rows: Ints) -> _Spread:
        colours = np.full(len(rows), -1)
        if self._by_vowel or self._compares_groups:
            colours = self._colours.codes[rows]
        return _Spread.of(self._points[rows], self._vowels.codes[rows], colours)

    def _means(self, rows: Ints) -> list[Layer]:
        """A dot at each mean, or an arrow along each trajectory, and each vowel's symbol.

        A vowel has one symbol, which is joined to the mean of each colour. A symbol for each colour
        would have to give way to the others, and so show a false difference.
        """
        spread, layers = self._spread(rows), list[Layer]()
        means = spread.means.copy()
        for index, colour, path in self._trajectories(rows):
            layers += self._arrow(path, INK if colour < 0 else self._colours.colour(colour))
            means[index] = path[0]
            self._notes["Arrows follow the mean formants from the first point to the last."] = None
        vowels, owners = np.unique(spread.vowels, return_inverse=True)
        centres = np.array([means[owners == owner].mean(axis=0) for owner in range(len(vowels))])
        centres = centres.reshape(-1, 2)
        if self._compares_groups:
            layers.append(Lines(np.stack([centres[owners], means], axis=1), FAINT))
            self._notes["Ringed dots are each group's means."] = None
        crowded = len(self._panels.names) > 3
        fills = self._colours.colours[spread.colours]
        layers.append(Dots(means, fills, 5 if crowded else 6.5, ringed=True))
        # Large symbols would push one another away from their means.
        size = 1.1 if crowded or len(vowels) > _FEW_VOWELS else 1.4
        inks = self._vowels.colours[vowels] if self._by_vowel else None
        symbols = self._vowels.texts(vowels)
        return [*layers, Texts(centres, symbols, inks, size=size, lift=0.85, movable=True)]

    def _trajectories(self, rows: Ints) -> list[tuple[int, int, Floats]]:
        """For each mean that gets an arrow: its index in `_spread`, its colour, and its path."""
        if self._arrows == NONE:
            return []
        columns = tuple(np.column_stack(self._tracks).ravel().tolist())
        tracks = Measurements(self._chart.run, columns, self._measurements.scale).values
        spread = self._spread(rows)
        trajectories = []
        for index, (vowel, colour) in enumerate(zip(spread.vowels, spread.colours, strict=True)):
            if self._arrows == _DIPHTHONGS and not _is_diphthong(self._vowels.names[vowel]):
                continue
            own = self._vowels.codes[rows] == vowel
            if colour >= 0:
                own &= self._colours.codes[rows] == colour
            path = formants.mean_of_present(tracks[rows[own]]).reshape(-1, 2)
            path = path[np.isfinite(path).all(axis=1)]
            if len(path) > 1:
                trajectories.append((index, int(colour), path))
        return trajectories

    def _arrow(self, path: Floats, colour: str) -> list[Layer]:
        """The head is shaped where both axes have the length 1, since their units differ."""
        scaled = path / self._size
        # Points of a slow vowel lie close together, so the head follows the last clear movement.
        distances = np.linalg.norm(scaled - scaled[-1], axis=1)
        start = np.flatnonzero(distances >= min(_ARROW_HEAD, distances.max()))[-1]
        back = (scaled[start] - scaled[-1]) * _ARROW_HEAD / max(distances[start], 1e-9)
        side = back[::-1] * (-0.45, 0.45)
        head = (scaled[-1] + np.array([back + side, (0, 0), back - side])) * self._size
        shaft = Lines(path[None], colour, 2, solid=not self._compares_groups)
        return [shaft, Lines(head[None], colour, 2, solid=True)]

    def _add_model(self, scene: Scene) -> None:
        """Offers to draw the prototypes, with a map's links between them."""
        chart, lattice = self._chart, self._chart.snapshot.lattice
        name = "codebook" if lattice is None else "map"
        help = "Draw the model over the vowels"
        if not chart.choose("Model", [NONE, name], help=help, advanced=True):
            return
        points = self._measurements.of_prototypes(chart.prototypes)
        if not self._measurements.is_run_scale:
            self._notes[f"The {name} is drawn for the average speaker."] = None
        if lattice is not None:
            scene.layers.append(Lines(points[lattice.edges], FAINT))
        size = float(np.clip(40 / len(points) ** 0.5, 4, 11))
        scene.layers.append(Dots(points, FAINT, size, ringed=True))
        scene.layers.append(Dots(points[chart.selected], palette.MARK, size + 9, hollow=True))
        scene.legend.append((name, FAINT))
        scene.targets = Targets("units", points, tips=chart.tips())

    def _table(self, parts: list[Ints]) -> list[dict[str, Any]]:
        """The count, mean and standard deviation of each vowel in each colour and panel."""
        lines: list[dict[str, Any]] = []
        unit = self._measurements.unit.lower().replace("-", "_")
        for panel, rows in enumerate(parts):
            colours = self._colours.codes[rows]
            spread = _Spread.of(self._points[rows], self._vowels.codes[rows], colours)
            deviations = np.sqrt(spread.covariances.diagonal(axis1=1, axis2=2))
            for index, vowel in enumerate(self._vowels.texts(spread.vowels)):
                line: dict[str, Any] = {"vowel": vowel}
                if self._panels.names:
                    line[self._split_by] = self._panels.names[panel]
                if self._colours.names and not self._by_vowel:
                    line[self._colouring] = (*self._colours.names, "")[spread.colours[index]]
                line["count"] = int(spread.counts[index])
                for axis, name in ((1, "f1"), (0, "f2")):
                    line[f"{name}_mean_{unit}"] = float(spread.means[index, axis])
                    line[f"{name}_sd_{unit}"] = float(deviations[index, axis])
                lines.append(line)
        return lines


def _is_diphthong(ipa: str) -> bool:
    """Whether it is written with two different letters, not counting marks such as length."""
    letters = unicodedata.normalize("NFD", ipa)
    return len({letter for letter in letters if unicodedata.category(letter) == "Ll"}) > 1
