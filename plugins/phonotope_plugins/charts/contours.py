"""Pitch and formants over the course of a token: the means of groups, and prototypes."""

from typing import Any

import numpy as np

from phonotope.plugin import (
    FAINT,
    INK,
    ChartInput,
    Dots,
    Floats,
    Ints,
    Layer,
    Lines,
    Scene,
    Targets,
    around,
    contour_columns,
    counted,
    formants,
    number_text,
    palette,
    sample_evenly,
    scatter,
)
from phonotope_plugins.charts import measurements
from phonotope_plugins.charts.measurements import Groups, Measurements
from phonotope_plugins.charts.page import MapPage
from phonotope_plugins.charts.panels import MAX_PANELS, Panels

_MEASURES = {
    "pitch": ("f0",),
    "F1 and F2": ("f1", "f2"),
    "F1": ("f1",),
    "F2": ("f2",),
    "F3": ("f3",),
}
_MAX_TOKENS_DRAWN = 600
_SHARE_OF_A_CELL = 0.6
_TOKEN_COLOUR = "#8f8f8f60"


def has_contours(chart: ChartInput) -> bool:
    """Of measured speech, or of a table whose formants or pitch are plausible values in hertz."""
    run = chart.run
    offered = _measures_on_offer(chart) if run.data is not None else {}
    if not offered or run.measured is None:
        return False
    first_track = next(iter(offered.values()))[0]
    means = formants.mean_of_present(run.measured.X[run.sample][:, first_track])
    return bool(((means > 40) & (means < 5000)).all())


def has_contour_prototypes(chart: ChartInput) -> bool:
    """A pipeline's prototypes may be of something other than the run's rows."""
    if not has_contours(chart):
        return False
    width = chart.run.sample_rows.shape[1]
    return bool(chart.prototypes.shape[1] == width)


def has_few_contour_prototypes(chart: ChartInput) -> bool:
    return len(chart.prototypes) <= MAX_PANELS and has_contour_prototypes(chart)


def _measures_on_offer(chart: ChartInput) -> dict[str, list[list[int]]]:
    """For each choice, the columns of each of its tracks."""
    offered = {}
    for name, measures in _MEASURES.items():
        tracks = [contour_columns(chart.run.feature_names, measure) for measure in measures]
        if tracks[0] and all(len(track) == len(tracks[0]) for track in tracks):
            offered[name] = tracks
    return offered


class _Contours:
    """Offers the measure and its scale, and turns rows of values into lines."""

    def __init__(self, chart: ChartInput) -> None:
        self._chart = chart
        offered = _measures_on_offer(chart)
        names = list(offered)
        self.name = names[0]
        if len(names) > 1:
            self.name = names[chart.choose("Measure", names, help="What is drawn", advanced=True)]
        tracks = offered[self.name]
        self.measurements = Measurements.chosen(chart, np.ravel(tracks).tolist())
        self.x, self._x_label = self._positions(len(tracks[0]))

    def _positions(self, count: int) -> tuple[Floats, str]:
        run = self._chart.run
        if run.data is None or run.data.corpus is None:  # A table does not say where they lie.
            return np.arange(1.0, count + 1), "point"
        return 100 * run.data.row_settings.pooling.positions, f"time (% of the {run.noun})"

    def lines(self, values: Floats) -> Floats:
        """(n × tracks, points, 2) from (n, tracks × points) values."""
        y = values.reshape(-1, len(self.x))
        return np.stack([np.broadcast_to(self.x, y.shape), y], axis=2)

    def layers(self, values: Floats, colour: str, width: float) -> list[Layer]:
        """The contours of these rows. One with missing points is drawn where it has values."""
        lines = self.lines(values)
        whole = np.isfinite(lines).all(axis=(1, 2))
        steps = np.stack([lines[~whole, :-1], lines[~whole, 1:]], axis=2).reshape(-1, 2, 2)
        parts = steps[np.isfinite(steps).all(axis=(1, 2))], lines[whole]
        return [Lines(part, colour, width) for part in parts if len(part)]

    def empty_scene(self, values: Floats) -> Scene:
        """With axes that hold the values."""
        _, bottom, _, top = around(self.lines(values), 0.08)
        y_label = f"{self.name} ({self.measurements.unit})"
        scene = Scene(bounds=(0, bottom, 100, top), x_label=self._x_label, y_label=y_label)
        if self._x_label == "point":
            scene.bounds = 0.5, bottom, len(self.x) + 0.5, top
        measurements.set_limits(self._chart, scene, with_x=False)
        return scene

    def cells(self, values: Floats) -> dict[str, float]:
        """One contour as the cells of a table."""
        names = self._chart.run.feature_names
        unit = self.measurements.unit
        unit = unit.lower().replace("-", "_")
        titles = (f"{names[column]}_{unit}" for column in self.measurements.columns)
        return dict(zip(titles, values.tolist(), strict=True))


def mean_contours(chart: ChartInput) -> Scene:
    run = chart.run
    options = scatter.colour_options(chart.run)
    colouring = options[chart.choose("Colour", options, help="Draw a mean for each of its values")]
    colours = Groups.of(run, colouring, run.rows)
    _, ticked = measurements.ticked_classes(chart, "Classes", run.rows)
    drawings = ["means", "means and tokens"]
    help = "Whether each token is drawn too"
    with_tokens = chart.choose("Contours", drawings, help=help, advanced=True) == 1
    split_by, panels = measurements.chosen_panels(chart, ticked)
    contours = _Contours(chart)
    values = contours.measurements.values
    rows = np.intersect1d(ticked, chart.subset.rows, assume_unique=True)
    rows = rows[np.isfinite(values[rows]).any(axis=1)]
    drawn = rows[:0]
    if with_tokens:
        drawn = rows[sample_evenly(len(rows), _MAX_TOKENS_DRAWN)]
    layers: list[list[Layer]] = []
    shown, lines = [values[drawn]], []
    for panel in range(len(panels.names)) or [-1]:
        in_panel = rows[panels.codes[rows] == panel]
        tokens = []
        means = list[Layer]()
        for code in np.unique(colours.codes[in_panel]).tolist():
            own = in_panel[colours.codes[in_panel] == code]
            mean = formants.mean_of_present(values[own])
            colour = colours.colour(code)
            tokens += contours.layers(values[np.intersect1d(own, drawn)], colour + "48", 0.8)
            means += contours.layers(mean, colour, 2.2)
            points = contours.lines(mean).reshape(-1, 2)
            means.append(Dots(points, palette.same(colour, len(points)), 6))
            shown.append(mean[None])
            line: dict[str, Any] = {split_by: panels.names[panel]} if panels.names else {}
            if colours.names:
                line[colouring] = (*colours.names, "")[code]
            lines.append({**line, "count": len(own), **contours.cells(mean)})
        layers.append([*tokens, *means])
    scene = contours.empty_scene(np.vstack(shown))
    if panels.names:
        tiles = Panels(scene, panels.names)
        scene = tiles.scene()
        layers = [tiles.moved(own, panel) for panel, own in enumerate(layers)]
    scene.layers += [layer for own in layers for layer in own]
    scene.legend = colours.legend(rows)
    scene.caption = f"The means of {counted(len(rows), run.noun)}, without missing values."
    return measurements.finished(scene, run, lines)


def prototype_contours(chart: ChartInput) -> Scene:
    """A panel for each prototype, with the contours of the rows that it wins."""
    contours = _Contours(chart)
    winners = chart.winners
    hits = chart.hits
    assert winners is not None
    prototypes = contours.measurements.of_prototypes(chart.prototypes)
    drawn = winners.take(sample_evenly(len(winners.rows), _MAX_TOKENS_DRAWN))
    tokens = contours.measurements.values[drawn.rows]
    model = contours.empty_scene(np.vstack([prototypes, _without_extremes(tokens)]))
    titles = [f"unit {unit} (n = {count:,})" for unit, count in enumerate(hits.tolist())]
    panels = Panels(model, titles)
    scene = panels.scene()
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * panels.size / 2
    for unit, prototype in enumerate(prototypes):
        layers = contours.layers(tokens[drawn.units == unit], _TOKEN_COLOUR, 1)
        scene.layers += panels.moved([*layers, *contours.layers(prototype, INK, 2.6)], unit)
    marks = panels.centres[chart.selected, None] + np.vstack([corners, corners[:1]])
    scene.layers.append(Lines(marks, palette.MARK, 2.5))
    scene.targets = Targets("units", panels.centres, corners, chart.tips())
    scene.caption = f"Each prototype over the contours that it wins, of {chart.counted}."
    scene.caption += _average_speaker_note(contours)
    return measurements.finished(scene, chart.run, _table_lines(contours, prototypes, hits))


def contour_map(chart: ChartInput) -> Scene:
    """Each unit of a map, with its prototype's contour drawn inside it."""
    contours = _Contours(chart)
    page = MapPage(chart)
    hits = chart.hits
    prototypes = contours.measurements.of_prototypes(chart.prototypes)
    lines = contours.lines(prototypes)
    low, high = lines.min(axis=(0, 1)), lines.max(axis=(0, 1))
    within_cell = _SHARE_OF_A_CELL * (lines - (low + high) / 2) / np.maximum(high - low, 1e-9)
    centres = page.centres.repeat(len(lines) // len(prototypes), axis=0)
    shades = palette.faded(
        palette.same(palette.SERIES[4], len(hits)), 0.6 * hits / (hits.max() or 1)
    )
    outlines = page.centres[:, None] + np.vstack([page.layout.corners, page.layout.corners[:1]])
    layers: list[Layer] = [page.cells(shades), Lines(outlines, FAINT, 0.6)]
    layers.append(Lines(centres[:, None] + within_cell, INK, 1.8))
    step = (high[1] - low[1]) / 20
    caption = (
        f"Each unit's {contours.name}, on one scale from {number_text(low[1], step)} to "
        f"{number_text(high[1], step)} {contours.measurements.unit}. Darker units win more of "
        f"{chart.counted}.{_average_speaker_note(contours)}"
    )
    scene = page.scene(layers, caption)
    return measurements.finished(scene, chart.run, _table_lines(contours, prototypes, hits))


def _without_extremes(tokens: Floats) -> Floats:
    """A few mistracked tokens should not set the scale of every panel."""
    present = tokens[np.isfinite(tokens)]
    if not len(present):
        return tokens
    return np.asarray(tokens.clip(*np.quantile(present, [0.02, 0.98])))


def _average_speaker_note(contours: _Contours) -> str:
    if contours.measurements.is_run_scale:
        return ""
    return " The prototypes are drawn for the average speaker."


def _table_lines(contours: _Contours, prototypes: Floats, hits: Ints) -> list[dict[str, Any]]:
    return [
        {"unit": unit, "count": int(hits[unit]), **contours.cells(prototype)}
        for unit, prototype in enumerate(prototypes)
    ]
