"""What the charts of pitch and formants share: their scales, their rows and their groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from phonotope.plugin import (
    LABEL_SOURCE,
    MODEL_LABELLED,
    NONE,
    ChartInput,
    Colours,
    Column,
    Dataset,
    Floats,
    Ints,
    Normalise,
    Normaliser,
    RunData,
    Scene,
    formants,
    measure_of,
    missing_tier_notes,
    normalised,
    normaliser_of,
    palette,
    scatter,
    stages,
)
from phonotope_plugins.charts.panels import MAX_PANELS

HERTZ = "Hz"
BARK = "Bark"
NORMALISED = "normalised"
SEMITONES = "semitones"
_MAX_LEGEND_ENTRIES = 24


@dataclass(frozen=True, eq=False)
class Measurements:
    """Some columns of a run's rows, all of pitch or all of formants, on one scale."""

    run: RunData
    columns: tuple[int, ...]
    scale: str

    @classmethod
    def chosen(cls, chart: ChartInput, columns: Sequence[int]) -> "Measurements":
        """Offers the scales. A run that is normalised by speaker opens on its own."""
        run = chart.run
        assert run.data is not None
        if measure_of(run.feature_names[columns[0]]) == "f0":
            scales = [HERTZ, SEMITONES]
            own = {"speaker": NORMALISED, "semitones": SEMITONES}.get(run.normalisation, HERTZ)
            help = "Semitones are counted from each speaker's median pitch"
        else:
            scales = [HERTZ, BARK, NORMALISED]
            if run.normalisation in ("speaker", "nearey"):
                own = NORMALISED
            else:
                own = HERTZ
            help = "Normalised formants are z-scores among each speaker's vowels (Lobanov's method)"
        if run.data.speaker is None and run.data.recording is None:
            scales.pop()
        scales = list(dict.fromkeys([own, *scales]))
        scale = scales[chart.choose("Scale", scales, help=help, advanced=True)]
        return cls(run, tuple(columns), scale)

    @property
    def unit(self) -> str:
        return {"speaker": "z-score", "nearey": "Nearey"}.get(self._normalisation, self.scale)

    @property
    def values(self) -> Floats:
        """(rows of the dataset, columns)."""
        return self.run.remembered(("measurements", self.columns, self.scale), self._values)

    @property
    def is_run_scale(self) -> bool:
        """Whether the run's own rows are normalised as these values are."""
        kind = self.run.normalisation
        measure = measure_of(self.run.feature_names[self.columns[0]])
        if kind == ("nearey" if measure == "f0" else "semitones"):
            kind = "none"
        return kind == self._normalisation

    def of_prototypes(self, prototypes: Floats) -> Floats:
        """(units, columns). The average speaker links hertz and normalised values."""
        run = self.run
        columns = list(self.columns)
        values = stages.undo(run.context.preprocessing, prototypes)
        assert run.data is not None
        normaliser = normaliser_of(
            run.data.row_settings, run.data.feature_names, of_speech=run.data.corpus is not None
        )
        if not self.is_run_scale and normaliser is not None:
            values = normaliser.undone(values)
        if not self.is_run_scale and self._normalisation != "none":
            related = self._related_columns
            values = values.copy()
            values[:, related] = self._normalised_here()[1].of_average_speaker(values[:, related])
        if self.scale == BARK:
            return formants.bark(values[:, columns])
        return np.asarray(values[:, columns])

    @property
    def _normalisation(self) -> Normalise:
        if self.scale == NORMALISED:
            if self.run.normalisation == "nearey":
                return "nearey"
            return "speaker"
        if self.scale == SEMITONES:
            return "semitones"
        return "none"

    @property
    def _related_columns(self) -> list[int]:
        """All points of the measures that are drawn, since they share a speaker's statistics."""
        measures = [measure_of(name) for name in self.run.feature_names]
        drawn = {measures[column] for column in self.columns}
        return [column for column, measure in enumerate(measures) if measure in drawn]

    def _values(self) -> Floats:
        if self._normalisation == "none":
            hertz = _gathered(self.run.measured, self.columns)
            if self.scale == BARK:
                return formants.bark(hertz)
            return hertz
        if self.is_run_scale:
            return _gathered(self.run.data, self.columns)
        places = [self._related_columns.index(column) for column in self.columns]
        return np.asarray(self._normalised_here()[0].X[:, places])

    def _normalised_here(self) -> tuple[Dataset, Normaliser]:
        """For a run that is not normalised so. All vowels count, also those that it leaves out."""
        data, related = self.run.data, self._related_columns
        assert data is not None

        def normalise() -> tuple[Dataset, Normaliser]:
            table = Dataset(
                X=_gathered(self.run.measured, related),
                feature_names=tuple(data.feature_names[column] for column in related),
                fingerprint="",
                speaker=data.speaker,
                recording=data.recording,
            )
            return normalised(
                table, self._normalisation, _vowels_or_all(data, np.arange(len(data)))
            )

        return self.run.remembered(("normalised", tuple(related), self.scale), normalise)


def _gathered(data: Dataset | None, columns: Sequence[int]) -> Floats:
    assert data is not None
    return np.concatenate([block[:, list(columns)] for _, block in data.blocks()])


def _vowels_or_all(data: Dataset, rows: Ints) -> Ints:
    """Those of the rows whose label is a vowel, or all of them if none is."""
    if data.label is None:
        return rows
    broad_classes = palette.class_style(data.label.names).broad_classes
    if "vowel" not in broad_classes:
        return rows
    vowels = rows[np.array([*broad_classes, ""])[data.label.codes[rows]] == "vowel"]
    return vowels if len(vowels) else rows


def vowel_rows(run: RunData) -> Ints:
    """The run's rows; only the vowels if there are consonants too."""
    data = run.data
    assert data is not None
    return run.remembered("vowel rows", lambda: _vowels_or_all(data, run.rows))


@dataclass(frozen=True, eq=False)
class Groups:
    """The group of each row of the dataset, with the groups' names and colours."""

    codes: Ints
    """(rows of the dataset,): indices into `names`; -1 for none."""
    names: tuple[str, ...]

    @classmethod
    def of(cls, run: RunData, option: str, rows: Ints) -> "Groups":
        """By one of `scatter.colour_options`. Only the values that `rows` have become groups."""
        assert run.data is not None
        if option == NONE:
            return cls(np.full(len(run.data), -1), ())
        if option in (scatter.CLASS, run.data.label_name):
            every_row = np.arange(len(run.data))
            column = Column(run.truth(every_row), palette.class_style(run.classes).texts[:-1])
        else:
            column = run.column(option)
        names = tuple(dict.fromkeys(column.take(rows).present()))
        return cls(column.coded_as(names), names)

    @property
    def colours(self) -> Colours:
        """(groups + 1, 4). The last is for rows without a group."""
        return palette.class_style(self.names).colours

    def colour(self, code: int) -> str:
        return f"#{self.colours[code, :3].tobytes().hex()}"

    def legend(self, rows: Ints) -> list[tuple[str, str]]:
        """Of the groups that these rows have."""
        codes = [code for code in np.unique(self.codes[rows]).tolist() if code >= 0]
        if len(codes) > _MAX_LEGEND_ENTRIES:
            return list(palette.class_style(self.names).legend)
        return [(self.names[code], self.colour(code)) for code in codes]

    def texts(self, codes: Ints) -> list[str]:
        return list(Column(codes, self.names).texts())


def ticked_classes(
    chart: ChartInput, name: str, rows: Ints, default: Sequence[str] | None = None
) -> tuple[Groups, Ints]:
    """Offers to hide classes. Returns the classes of `rows`, and the rows that stay."""
    run = chart.run
    classes = Groups.of(run, scatter.CLASS, rows)
    if len(classes.names) < 2:
        return classes, rows
    spellings = dict(zip(run.classes, palette.class_style(run.classes).texts, strict=False))
    help = "Those that are drawn. Hiding one does not change the normalisation."
    ticked = chart.tick(name, classes.names, default, other_names=spellings, help=help)
    if len(ticked) == len(classes.names):
        return classes, rows
    return classes, rows[np.isin(classes.codes[rows], ticked)]


def chosen_panels(chart: ChartInput, rows: Ints) -> tuple[str, Groups]:
    """Offers to split the chart by a column. Returns its name, and a group for each panel."""
    help = "Draw one panel for each value of this column"
    name = chart.choose_column("Split by", help, advanced=True) or NONE
    groups = Groups.of(chart.run, name, rows)
    if len(groups.names) > MAX_PANELS:
        counts = np.bincount(groups.codes[rows] + 1)[1:]
        commonest = np.sort(np.argsort(-counts, kind="stable")[:MAX_PANELS])
        names = tuple(groups.names[code] for code in commonest)
        groups = Groups(Column(groups.codes, groups.names).coded_as(names), names)
    return name, groups


def set_limits(chart: ChartInput, scene: Scene, *, with_x: bool = True) -> None:
    """Offers to set the ends of the axes. Each is kept under its label, and so with its unit."""
    left, bottom, right, top = scene.bounds
    if with_x:
        left, right = chart.limits(scene.x_label or "x", left, right)
    bottom, top = chart.limits(scene.y_label or "y", bottom, top)
    scene.bounds = left, bottom, right, top


def finished(scene: Scene, run: RunData, lines: Sequence[Mapping[str, Any]]) -> Scene:
    """The scene with its table, from lines with the same keys. Both say if a model made the labels.

    Numbers get six digits, and NaN is blank.
    """
    assert run.data is not None
    for note in missing_tier_notes(run.data.corpus, run.data.row_settings.segment_tier):
        scene.add_caveat(note)
    origin = {}
    if run.data.model_labelled:
        scene.mark_model_labelled()
        origin[LABEL_SOURCE] = MODEL_LABELLED
    if lines:
        cells = ([*map(_cell, line.values()), *origin.values()] for line in lines)
        scene.table = [[*lines[0], *origin], *cells]
    return scene


def _cell(value: Any) -> Any:
    if not isinstance(value, float):
        return value
    if np.isnan(value):
        return None
    return float(f"{value:.6g}")
