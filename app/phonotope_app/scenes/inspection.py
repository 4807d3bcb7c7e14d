"""What the selection stands for: its rows, their sound, its spectrum and its classes."""

from dataclasses import dataclass, field

import numpy as np

from phonotope.arrays import Floats, Ints
from phonotope.charts import palette
from phonotope.charts.chart_input import ChartInput, ViewState
from phonotope.charts.plots import bar_chart, line_plot
from phonotope.charts.run_data import RunData
from phonotope.charts.scene import Scene
from phonotope.data.corpus import Recording, Tier
from phonotope.data.excerpts import Excerpt, examples, rows_of, spans_of
from phonotope.data.extraction import recording_frames
from phonotope.model import stages
from phonotope_app.scenes.speech import Reading, reading_of

_CLASSES_SHOWN, _NAMES_SHOWN, _UNITS_SHOWN = 8, 12, 5


@dataclass(frozen=True)
class Inspection:
    text: str = ""
    shape: Scene | None = None
    shares: Scene | None = None
    excerpts: list[Excerpt] = field(default_factory=list)


def _chosen_rows(chart: ChartInput) -> Ints:
    """Those of the selection; for a single unit, the nearest first."""
    run, selection = chart.run, chart.view_state.selection
    if selection.confusions and run.data is not None and run.context.model is not None:
        found = run.answers
        if found.labels is not None:
            cells = (found.truth * len(run.classes) + found.labels)[run.scored]
            return run.rows[run.scored[np.isin(cells, selection.confusions)]]
    if not selection.units or (winners := chart.winners) is None:
        return np.empty(0, int)
    places = np.flatnonzero(np.isin(winners.units, selection.units))
    if len(selection.units) == 1 and winners.distances is not None:
        places = places[np.argsort(winners.distances[places])]
    return winners.rows[places]


def inspect(run: RunData, view_state: ViewState) -> Inspection:
    chart, data, style = (
        ChartInput(run, view_state),
        run.data,
        palette.class_style(run.classes),
    )
    rows, selection, size = _chosen_rows(chart), view_state.selection, len(run.classes)
    units = chart.selected if view_state.snapshot.prototypes is not None else np.empty(0, int)
    text = f"Unit {units[0]}" if len(units) == 1 else f"{len(units):,} units"
    if selection.confusions:
        truth, said = divmod(selection.confusions[0], size)
        one = f"{style.texts[truth]} taken for {style.texts[said]}"
        text = one if len(selection.confusions) == 1 else f"{len(selection.confusions)} cells"
    if data is None:
        return Inspection(f"{text}. {run.problem}", _shape(chart, units))
    text += f": {len(rows):,} rows" + f" of {chart.counted}" * (
        len(units) > 0 and not view_state.final
    )
    if data.names is not None:
        text += "\n" + ", ".join(data.names.take(rows[:_NAMES_SHOWN]).present())
    counts = np.bincount(run.truth(rows) + 1, minlength=size + 1)[1:]
    top = np.argsort(-counts, kind="stable")[: min(_CLASSES_SHOWN, np.count_nonzero(counts))]
    shares = 100 * counts[top] / max(1, counts.sum())
    bars = bar_chart([style.texts[at] for at in top], shares, style.colours[top], "%")
    shown = bars if len(top) and len(units) else None
    return Inspection(text, _shape(chart, units), shown, examples(data, rows))


def _shape(chart: ChartInput, units: Ints) -> Scene | None:
    """The prototypes as spectra, or else as their values; many as their mean."""
    if not len(units):
        return None
    run, model = chart.run, chart.run.context.model
    rows: Floats = stages.undo(run.context.preprocessing, chart.prototypes[units])
    rows = rows if len(rows) <= _UNITS_SHOWN else rows.mean(axis=0, keepdims=True)
    features = model.features if model else run.data.features if run.data else None
    spectra = [features.build().spectrum(row) for row in rows] if features else [None]
    if spectra[0] is not None:
        scene = line_plot({str(at): s for at, s in enumerate(spectra) if s}, "Hz", "dB")
    elif len(run.feature_names) == rows.shape[1] <= _CLASSES_SHOWN:
        colours = palette.same(palette.SERIES[0], rows.shape[1])
        scene = bar_chart(run.feature_names, rows.mean(axis=0), colours, "")
    else:
        columns = np.arange(1, rows.shape[1] + 1)
        scene = line_plot({str(at): (columns, row) for at, row in enumerate(rows)}, "feature", "")
    scene.legend = []
    return scene


def read(run: RunData, recording: Recording) -> Reading | None:
    """What the finished model says of a recording, which need not be among the run's."""
    model = run.context.model
    if model is None or model.features is None or model.features.missing_weights():
        return None
    data = run.data if model.answer != "verdict" else None
    if data is not None and (own := rows_of(data, recording)):
        frames = np.asarray(data.X[own.start : own.stop])
    else:
        frames = recording_frames(recording.path, model.features.build())
    analysis = model.analyse_frames(frames)
    analysis.notes += model.band_notes(recording.rate / 2)
    return reading_of(analysis)


def marks(run: RunData, view_state: ViewState, recording: Recording) -> Tier | None:
    """Where in a recording the selection's rows lie."""
    rows = _chosen_rows(ChartInput(run, view_state))
    if run.data is None or not len(rows) or not (own := rows_of(run.data, recording)):
        return None
    return spans_of(run.data, rows, own)


def selected_spans(run: RunData, view_state: ViewState) -> tuple[tuple[int, int], ...]:
    """The selection's rows, as a run's filter."""
    rows = np.sort(_chosen_rows(ChartInput(run, view_state)))
    firsts = np.flatnonzero(np.diff(rows, prepend=-2) > 1)
    lasts = rows[np.append(firsts[1:], len(rows)) - 1] if len(rows) else rows
    return tuple(zip(rows[firsts].tolist(), (lasts + 1).tolist(), strict=True))
