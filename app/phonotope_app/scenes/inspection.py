"""What the selection stands for: its rows, their sound, its spectrum and its classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from phonotope.base.arrays import Floats, Ints, sample_evenly
from phonotope.charts import palette
from phonotope.charts.chart_input import ChartInput, ViewState
from phonotope.charts.labels import number_text
from phonotope.charts.plots import bar_chart, line_plot
from phonotope.charts.run_data import RunData
from phonotope.charts.scatter import row_tips
from phonotope.charts.scene import Scene
from phonotope.data.corpus.recordings import Recording, Tier
from phonotope.data.frontend import Features
from phonotope.data.rows import excerpts
from phonotope.data.rows.excerpts import Excerpt
from phonotope.data.rows.keys import selection_of
from phonotope.errors import InputError
from phonotope.model import stages
from phonotope.model.inference import analyse
from phonotope.results import counted, first_names
from phonotope_app.scenes.speech import UNITS, ModelAnswers, answers_of

_MAX_CLASSES, _MAX_NAMES, _MAX_CURVES, _MAX_LISTED_FEATURES = 8, 12, 5, 8
_ROWS_AVERAGED = 2000


@dataclass(frozen=True)
class Inspection:
    title: str = ""
    """What is selected, such as "Unit 135"."""
    text: str = ""
    spectrum: Scene | None = None
    """Or the feature values, where they give no spectrum."""
    classes: Scene | None = None
    audible: bool = False


def selected_rows(run: RunData, view_state: ViewState) -> Ints:
    """The dataset's rows behind the selection: sorted, or for a single unit, the nearest first."""
    selection, snapshot = view_state.selection, view_state.snapshot

    def find() -> Ints:
        if selection.confusions and run.context.model is not None:
            rows, cells = run.confusions
            return rows[np.isin(cells, selection.confusions)]
        chart = ChartInput(run, view_state, filters=selection.filters)
        if not selection.units or (winners := chart.winners) is None:
            return selection.rows
        return winners.rows_of_units(selection.units)

    if run.data is None:
        return np.empty(0, int)
    key = selection, view_state.final, snapshot.step, snapshot.phase
    return run.latest("selected rows", key, find)


def examples(run: RunData, view_state: ViewState) -> list[Excerpt]:
    """A few stretches of sound that stand for the selection."""
    return [] if run.data is None else excerpts.examples(run.data, selected_rows(run, view_state))


def selection_title(run: RunData, view_state: ViewState) -> str:
    selection, texts = view_state.selection, palette.class_style(run.classes).texts
    title = "Selected points"
    if len(selection.confusions) == 1:
        truth, answer = divmod(selection.confusions[0], len(run.classes))
        outcome = "recognised" if truth == answer else f"taken for {texts[answer]}"
        title = f"{texts[truth]} {outcome}"
    elif selection.confusions:
        title = f"{len(selection.confusions):,} cells"
    elif selection.units:
        units = selection.units
        title = f"Unit {units[0]}" if len(units) == 1 else f"{len(units):,} units"
    return ", ".join([title, *(f"{name} = {value}" for name, value in selection.filters)])


def inspect(run: RunData, view_state: ViewState) -> Inspection:
    chart = ChartInput(run, view_state, filters=view_state.selection.filters)
    data, rows = run.data, selected_rows(run, view_state)
    units = chart.selected if chart.has("prototypes") else np.empty(0, int)
    lines = [run.problem] if data is None else [counted(len(rows), run.noun)]
    if data is not None and len(units) and not view_state.final:
        lines[0] += f" of {chart.counted}"
    if len(rows) == 1:
        lines += row_tips(run, rows)
    elif data is not None and data.per == "recording" and data.recording is not None:
        lines.append(first_names(data.recording.take(rows).texts().tolist(), _MAX_NAMES))
    elif data is not None and data.names is not None:
        names = dict.fromkeys(data.names.take(rows[: 10 * _MAX_NAMES]).texts().tolist())
        lines.append(first_names([name for name in names if name], _MAX_NAMES))
    values = _feature_values(chart, units, rows)
    spectrum = None if values is None else _spectrum(run, values)
    if values is not None and spectrum is None:
        if run.normalisation != "none" and not len(units) and run.measured is not None:
            measured = np.asarray(run.measured.X[rows[sample_evenly(len(rows), _ROWS_AVERAGED)]])
            lines += [_means_text(run, measured), f"Normalised: {_means_text(run, values)}"]
        else:
            lines.append(_means_text(run, values))
    mixed = len(rows) > 1 and not view_state.selection.confusions
    classes = _class_bars(run, rows) if mixed else None
    audible = data is not None and bool(data.corpus or data.audio) and len(rows) > 0
    text = "\n".join(filter(None, lines))
    return Inspection(selection_title(run, view_state), text, spectrum, classes, audible)


def _means_text(run: RunData, values: Floats) -> str:
    """Each feature's mean over (n, features) values, of which some may be missing."""
    means = np.ma.masked_invalid(values).mean(axis=0).filled(np.nan).tolist()
    named = zip(run.feature_names, means, strict=False)
    return ",  ".join(f"{name}\xa0{number_text(value)}" for name, value in named)


def _feature_values(chart: ChartInput, units: Ints, rows: Ints) -> Floats | None:
    """(n, features): the selected prototypes or rows, or if they are many, their mean."""
    if len(units):
        values = stages.undo(chart.run.context.preprocessing, chart.prototypes[units])
    elif len(rows) and chart.run.data is not None:
        values = np.asarray(chart.run.data.X[rows[sample_evenly(len(rows), _ROWS_AVERAGED)]])
    else:
        return None
    if len(values) > _MAX_CURVES:
        return np.asarray(np.ma.masked_invalid(values).mean(axis=0).filled(np.nan))[None]
    return values


def _spectrum(run: RunData, values: Floats) -> Scene | None:
    """None where the features are few enough to be listed."""
    model = run.context.model
    features = model.features if model else run.data.features if run.data else None
    # Features that were normalised for each speaker no longer describe a spectrum.
    if features and run.normalisation == "none":
        spectra = _spectra(features, values)
        if spectra:
            scene = line_plot(spectra, "frequency (Hz)", "level (dB)")
            scene.legend = []
            return scene
    if values.shape[1] <= _MAX_LISTED_FEATURES:
        return None
    columns = np.arange(1, values.shape[1] + 1)
    scene = line_plot({str(index): (columns, row) for index, row in enumerate(values)}, "", "value")
    scene.x_ticks = list(zip(columns.tolist(), run.feature_names, strict=False)) or None
    scene.legend = []
    return scene


def _spectra(features: Features, values: Floats) -> dict[str, tuple[Floats, Floats]]:
    """Frequencies and levels for each of the (n, features) rows.

    Rows that were measured at several points or in several parts give the mean row's at each.
    """
    front_end = features.build()
    parts, left_over = divmod(values.shape[1], len(front_end.names))
    if left_over or parts > _MAX_CURVES:
        return {}
    frames = values if parts == 1 else values.mean(axis=0).reshape(parts, -1)
    spectra = {
        f"part {number}": front_end.spectrum(frame) for number, frame in enumerate(frames, 1)
    }
    return {name: spectrum for name, spectrum in spectra.items() if spectrum is not None}


def _class_bars(run: RunData, rows: Ints) -> Scene | None:
    classes, truth, model = run.classes, run.truth(rows), run.context.model
    if model and model.unit_names and run.data and (label := run.data.label):
        # The user's names need not cover the labels, and fractions of a part would mislead.
        classes, truth = label.names, label.codes[rows]
    style = palette.class_style(classes)
    counts = np.bincount(truth + 1, minlength=len(classes) + 1)[1:]
    top = np.argsort(-counts, kind="stable")[: min(_MAX_CLASSES, np.count_nonzero(counts))]
    if not len(top):
        return None
    names, percentages = [style.texts[index] for index in top], 100 * counts[top] / counts.sum()
    scene = bar_chart(names, percentages, style.colours[top], f"% of the {run.noun}s")
    scene.bounds = (-0.6, 0, max(len(top), 4) - 0.4, scene.bounds[3])  # No bar fills the plot.
    return scene


def read(run: RunData, recording: Recording, phone_sized: bool = False) -> ModelAnswers | None:
    """What the finished model says of a recording, which need not be among the run's."""
    model = run.context.model
    if model is None or model.features is None or model.features.missing_weights():
        return None
    try:
        analysis = analyse(model, run.rows_of(recording))
        answers = answers_of(analysis)
        if phone_sized and analysis.units is not None and analysis.durations is None:
            # Imported late, because the window loads this module and must not load numba.
            from phonotope.evaluation.phone_sized import phone_sized_units

            answers.tiers[UNITS] = phone_sized_units(analysis, recording)
        return answers
    except InputError:
        if model.row_settings.are_frames:
            raise
        return None  # Such as a recording without the tier whose intervals are the rows.


def marks(run: RunData, view_state: ViewState, recording: Recording) -> Tier | None:
    """Where in a recording the selection's rows lie."""
    rows = selected_rows(run, view_state)
    if (
        run.data is None
        or not len(rows)
        or not (recording_rows := excerpts.rows_of_recording(run.data, recording))
    ):
        return None
    return excerpts.spans_of(run.data, rows, recording_rows)


def selected_fields(run: RunData, view_state: ViewState) -> dict[str, Any]:
    """The fields of a RunSpec that keep a new run to the selection, under any front end."""
    if run.data is None:
        raise InputError(run.problem)
    return selection_of(run.data, selected_rows(run, view_state))
