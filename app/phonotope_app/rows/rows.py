"""The table behind a selection, which the view server sorts, filters and hands out in pages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from phonotope.base.arrays import Array, Floats, Ints, Report
from phonotope.base.outputs import OutputKind, writing_output
from phonotope.base.spreadsheet import write_sheet
from phonotope.charts import formants
from phonotope.charts.chart_input import ChartInput, ViewState
from phonotope.charts.run_data import RunData
from phonotope.data.rows.dataset import Column, Dataset
from phonotope.data.rows.excerpts import Excerpt
from phonotope.data.rows.keys import Interval, intervals_of
from phonotope.data.rows.measurement_columns import measurement_columns
from phonotope.data.tables.feature_table import evidence_columns
from phonotope.errors import InputError
from phonotope.phonetics.measures import has_measures
from phonotope.results import counted
from phonotope.store.run import Run
from phonotope_app.rows.row_table import Edits, Query, RowTable, RowTableColumn
from phonotope_app.scenes.inspection import selected_rows, selection_title

ROWS = OutputKind("rows")
DISTANCE_FROM_CLASS = "Distance from class"
_MAX_FEATURES_SHOWN = 8
_EXPORT_BLOCK = 20_000


@dataclass(frozen=True)
class RowPage:
    """Some lines of the table, with what is known of the whole."""

    titles: tuple[str, ...] = ()
    numeric: tuple[bool, ...] = ()
    count: int = 0
    """Of all the lines that pass the filter."""
    summary: str = ""
    start: int = 0
    lines: list[tuple[str, ...]] = field(default_factory=list)
    excerpts: list[Excerpt | None] = field(default_factory=list)


def table_of(run: RunData, view_state: ViewState, edits: Edits) -> RowTable:
    """Of the selection, or with none, of all the run's rows."""
    data = run.data
    if data is None:
        raise InputError(run.problem)
    if view_state.selection:
        rows = np.sort(selected_rows(run, view_state))
    else:
        if len(run.rejected):
            rows = np.union1d(run.rows, run.rejected)
        else:
            rows = run.rows
    named = _named_columns(edits.applied(data))
    labels = [
        RowTableColumn(_title(name), named_column.codes[rows], named_column.names)
        for name, named_column in named.items()
    ]
    answers, measures = _answers(run, view_state, rows)
    begins = np.ones(len(rows), dtype=bool)
    if data.per == "frame" and data.recording is not None:
        begins[1:] = np.diff(rows) > 1
        for values in (
            data.recording.codes[rows],
            *(table_field.values for table_field in labels + answers),
        ):
            begins[1:] |= np.diff(np.nan_to_num(values, nan=-1)) != 0
    starts = np.flatnonzero(begins)
    sizes = np.diff(starts, append=len(rows))
    firsts, lasts = rows[starts], rows[starts + sizes - 1]
    fields = _key_fields(data, firsts, lasts)

    def of_spans(each: RowTableColumn) -> RowTableColumn:
        if each in measures and len(starts) < len(rows):
            return replace(each, values=np.add.reduceat(each.values, starts) / sizes)
        return replace(each, values=each.values[starts])

    # The speaker, the truth and the model's verdict come first, to be seen without scrolling.
    main = sum(name in ("name", "speaker", data.label_name or "class") for name in named)
    measures += _features(run, rows)
    fields += map(of_spans, [*labels[:main], *answers, *measures, *labels[main:]])
    if data.per == "frame":
        fields.append(RowTableColumn("Frames", sizes))
    titles = [table_field.title for table_field in fields]
    for index, table_field in enumerate(
        fields
    ):  # A user's column may have the title of one of ours.
        repeats = titles[:index].count(table_field.title)
        if repeats:
            fields[index] = replace(table_field, title=f"{table_field.title} ({repeats + 1})")
    return RowTable(data, firsts, lasts, fields)


def _title(name: str) -> str:
    return name[:1].upper() + name[1:].replace("_", " ")


def _named_columns(data: Dataset) -> dict[str, Column]:
    """The rows' names, the speaker and the label first."""
    columns = dict(data.columns)
    if data.label is not None and data.label_name not in columns:
        columns[data.label_name or "class"] = data.label
    known = (named_column.names for named_column in columns.values())
    if data.names is not None and data.names.names not in known:
        columns["name"] = data.names
    order = dict.fromkeys(["name", "speaker", data.label_name or "class", *columns])
    return {name: columns[name] for name in order if name in columns and columns[name].names}


def _key_fields(data: Dataset, firsts: Ints, lasts: Ints) -> list[RowTableColumn]:
    if data.recording is not None and data.time is not None:
        return [
            RowTableColumn("Recording", data.recording.codes[firsts], data.recording.names),
            RowTableColumn("Start (s)", data.intervals(firsts)[0], decimals=3),
            RowTableColumn("End (s)", data.intervals(lasts)[1], decimals=3),
        ]
    fields = [
        RowTableColumn("Row", firsts + 1)
        if data.line is None
        else RowTableColumn("Line", data.line[firsts])
    ]
    if data.file is not None and len(data.file.names) > 1:
        fields.insert(0, RowTableColumn("File", data.file.codes[firsts], data.file.names))
    return fields


def _answers(
    run: RunData, view_state: ViewState, rows: Ints
) -> tuple[list[RowTableColumn], list[RowTableColumn]]:
    """The model's answer and unit for each row, and apart from those, its distance."""
    model = run.context.model
    answers = []
    measures = []

    def of_rows(known: Ints, values: Array, missing: float) -> Array:
        index = np.searchsorted(known, rows).clip(0, len(known) - 1)
        return np.where(known[index] == rows, values[index], missing)

    if view_state.final and model is not None and run.answers.labels is not None:
        answers.append(
            RowTableColumn("Answer", of_rows(run.rows, run.answers.labels, -1), model.classes)
        )
    winners = ChartInput(run, view_state, filters=()).winners
    if winners is not None:
        answers.append(RowTableColumn("Unit", of_rows(winners.rows, winners.units, np.nan)))
        if winners.distances is not None:
            distances = of_rows(winners.rows, winners.distances, np.nan)
            measures.append(RowTableColumn("Distance", distances, decimals=_decimals(distances)))
    return answers, measures


def _features(run: RunData, rows: Ints) -> list[RowTableColumn]:
    """How far a row's formants lie from its class; and its features, if few or of a token."""
    data, fields = run.data, []
    assert data is not None
    columns = formants.formant_columns(data.feature_names)
    if columns and run.classes:
        points = np.concatenate([block[:, columns] for _, block in data.blocks(run.rows)])
        distances = np.full(len(data), np.nan)
        distances[run.rows] = formants.distances_from_class(points, run.row_classes)
        fields.append(RowTableColumn(DISTANCE_FROM_CLASS, distances[rows], decimals=2))
    is_token = data.per != "frame" and has_measures(data.feature_names)
    if is_token or len(data.feature_names) <= _MAX_FEATURES_SHOWN:
        fields += [
            RowTableColumn(_title(name), values, decimals=_decimals(values))
            for name, values in _measurements(run, rows).items()
        ]
    return fields


def _measurements(run: RunData, rows: Ints) -> dict[str, Floats]:
    """The values as they were measured, then the normalised ones, and then the details."""
    data = run.data
    assert data is not None and run.measured is not None
    as_measured = dict(zip(data.feature_names, np.asarray(run.measured.X[rows]).T, strict=True))
    others, features = measurement_columns(data, rows, np.asarray(data.X[rows]))
    if run.normalisation != "none" and not has_measures(data.feature_names):
        features = {f"{name}_normalised": values for name, values in features.items()}
    return as_measured | features | others


def _decimals(values: Array) -> int:
    """Enough for three digits of a typical value."""
    sizes = np.abs(values[:1000])
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    if len(sizes):
        return int(np.clip(2 - np.floor(np.log10(np.median(sizes))), 0, 8))
    return 0


def _listed(run: RunData, view_state: ViewState, query: Query) -> tuple[RowTable, Ints, str]:
    """The table, the order of its lines, and its summary, which are kept for the next call."""
    key = (
        query.edits,
        view_state.selection,
        view_state.final,
        view_state.snapshot.step,
        view_state.snapshot.phase,
    )
    table = run.latest("row table", key, lambda: table_of(run, view_state, query.edits))

    def ordered() -> tuple[Ints, str]:
        try:
            lines = table.lines(query)
        except InputError as error:
            return np.empty(0, int), str(error)
        return lines, _summary(run, view_state, table, lines)

    return table, *run.latest("row order", (key, query), ordered)


def intervals(
    run: RunData, view_state: ViewState, query: Query, ranges: Sequence[tuple[int, int]]
) -> tuple[Sequence[Interval], float]:
    """The sound of the lines from each first to each last, and the precision of its ends."""
    table, lines, _ = _listed(run, view_state, query)
    chosen = np.concatenate([lines[first : last + 1] for first, last in ranges])
    depth = np.zeros(len(table.data) + 1, dtype=np.int32)
    np.add.at(depth, table.firsts[chosen], 1)
    np.add.at(depth, table.lasts[chosen] + 1, -1)
    precision = table.data.hop / 2 if table.data.per == "frame" else 0.0
    return intervals_of(table.data, np.flatnonzero(depth.cumsum())), precision


def page(run: RunData, view_state: ViewState, query: Query, start: int, count: int) -> RowPage:
    """`count` lines from `start`."""
    if run.data is None:
        return RowPage(summary=run.problem)
    table, lines, summary = _listed(run, view_state, query)
    shown = lines[start : start + count]
    return RowPage(
        titles=tuple(table_field.title for table_field in table.fields),
        numeric=tuple(table_field.names is None for table_field in table.fields),
        count=len(lines),
        summary=summary,
        start=start,
        lines=list(zip(*(table_field.texts(shown) for table_field in table.fields), strict=True)),
        excerpts=table.excerpts(shown),
    )


def _summary(run: RunData, view_state: ViewState, table: RowTable, lines: Ints) -> str:
    sizes = table.lasts - table.firsts + 1
    text = counted(int(sizes.sum()), run.noun)
    if len(lines) < len(sizes):
        text = f"{sizes[lines].sum():,} of {text}"
    if run.noun == "frame":
        text += f" in {counted(len(lines), 'span')}"
    if len(run.rejected) and not view_state.selection:
        text += f", {len(run.rejected):,} rejected"
    if run.omission:
        text += f". {run.omission}"
    return f"{selection_title(run, view_state) if view_state.selection else 'All data'}: {text}"


def _exported_columns(table: RowTable) -> list[tuple[str, RowTableColumn]]:
    """Each with its heading. Tokens end as a table of features does, and so read back as one."""
    data, rows = table.data, table.firsts
    columns = [
        (re.sub(r"\W+", "_", column.title.removesuffix(" (s)").lower()).strip("_"), column)
        for column in table.fields
    ]
    if data.corpus is None or data.per == "frame" or not has_measures(data.feature_names):
        return columns
    features = measurement_columns(data, rows[:0], data.X[:0])[1]
    evidence = [
        (name, RowTableColumn(name, column.codes[rows], column.names))
        for name, column in evidence_columns(data).items()
    ]
    if "label" not in dict(columns):
        label_title = _title(data.label_name or "")
        columns += [("label", column) for column in table.fields if column.title == label_title]
    leading = [pair for pair in columns if pair[0] not in features]
    return [*leading, *evidence, *(pair for pair in columns if pair[0] in features)]


def export(shown_run: Run, view_state: ViewState, query: Query, path: Path, report: Report) -> None:
    """Write the table as it is filtered and sorted. The user has agreed to replace `path`."""
    table = table_of(RunData(shown_run, report), view_state, query.edits)
    lines, columns = table.lines(query), _exported_columns(table)

    def cells() -> Iterator[Any]:
        yield [heading for heading, _ in columns]
        for start in range(0, len(lines), _EXPORT_BLOCK):
            report(start / len(lines), "Writing rows")
            block = lines[start : start + _EXPORT_BLOCK]
            yield from zip(*(column.cells(block) for _, column in columns), strict=True)

    inputs = [path for path in shown_run.spec.paths if not path.startswith("example:")]
    with writing_output(path, ROWS, inputs=inputs, overwrite=True) as temporary:
        write_sheet(temporary, cells())
