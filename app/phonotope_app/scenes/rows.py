"""The table behind a selection, which the view server sorts, filters and hands out in pages."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from phonotope.arrays import Array, Ints, Mask, Report
from phonotope.charts import formants, palette
from phonotope.charts.chart_input import ChartInput, ViewState
from phonotope.charts.run_context import RunContext
from phonotope.charts.run_data import RunData
from phonotope.data import annotations
from phonotope.data.columns import BROAD_CLASS, speech_columns
from phonotope.data.dataset import Column, Dataset
from phonotope.data.excerpts import Excerpt, table_excerpt
from phonotope.data.keys import Interval, intervals_of
from phonotope.errors import InputError
from phonotope.results import counted
from phonotope.system.outputs import OutputKind, writing_output
from phonotope.system.spreadsheet import write_sheet
from phonotope_app.scenes.inspection import selected_rows, selection_title

ROWS = OutputKind("rows")
DISTANCE_FROM_CLASS = "Distance from class"
_MAX_FEATURES_SHOWN = 8
_SHORTEST_SOUND = 0.15
"""Seconds. A shorter span is played with its neighbours, since one frame alone is a click."""
_EXPORT_BLOCK = 20_000
_COMPARISON = re.compile(r"(?P<column>[^<>=]+)(?P<sign>[<>]=?|=)(?P<value>.*)")


@dataclass(frozen=True, eq=False)
class Field:
    """One column of the table: numbers, or with `names`, indices into those (-1 for none)."""

    title: str
    values: Array
    names: tuple[str, ...] | None = None
    decimals: int = 0

    @cached_property
    def written_names(self) -> tuple[str, ...]:
        """As charts write them, with a last, empty one for -1."""
        return palette.class_style(self.names or ()).texts

    def texts(self, lines: Ints) -> list[str]:
        values = self.values[lines].tolist()
        if self.names is not None:
            return [self.written_names[code] for code in values]
        return ["" if np.isnan(value) else f"{value:.{self.decimals}f}" for value in values]

    def cells(self, lines: Ints) -> list[Any]:
        """For a file: labels in the user's own spelling, and numbers to eight digits."""
        values = self.values[lines]
        if self.names is not None:
            return list(Column(values, self.names).texts())
        number = float if self.decimals or (values % 1 > 0).any() else int
        return [None if v != v else number(float(f"{v:.8g}")) for v in values.tolist()]

    def sort_key(self, descending: bool) -> Array:
        """Empty cells come last either way."""
        key = self.values
        if self.names is not None:
            ranks = np.argsort(np.argsort(self._name_keys(), kind="stable"))
            key = np.append(ranks, np.nan).astype(np.float32)[key]
        return -key if descending else key

    def _name_keys(self) -> Array:
        try:
            return np.array(self.names, dtype=float)
        except ValueError:
            return np.array([name.casefold() for name in self.written_names[:-1]])

    def holding(self, text: str, *, whole: bool) -> Mask:
        """For each name and last for none, whether it is or holds the text, in either spelling."""
        pairs = list(zip(self.names or (), self.written_names, strict=False))
        found = [text in pair for pair in pairs]
        if not (whole and any(found)):  # Where it matches, case tells SAMPA's s from its S.
            test, text = str.__eq__ if whole else str.__contains__, text.casefold()
            found = [any(test(name.casefold(), text) for name in pair) for pair in pairs]
        return np.array([*found, False])


@dataclass(frozen=True)
class Edits:
    """A dataset's annotation layers as they are now, which may be newer than the run's."""

    digest: str = ""
    options: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @classmethod
    def since(cls, run_options: Mapping[str, Any], options: Mapping[str, Any]) -> "Edits":
        """The user's own layers, unless the run has them already."""

        def own(every: Mapping[str, Any]) -> dict[str, Any]:
            layers = every.get(annotations.OPTION) or ()
            return {annotations.OPTION: [each for each in layers if each["origin"] != "generated"]}

        digest = annotations.digest(own(options))
        return (
            cls() if digest == annotations.digest(own(run_options)) else cls(digest, own(options))
        )

    def applied(self, data: Dataset) -> Dataset:
        """The rows with their edited tiers' columns made again."""
        layers = self.options.get(annotations.OPTION)
        if not layers or data.corpus is None or data.time is None:
            return data
        corpus = annotations.annotated(data.corpus, self.options)
        made = speech_columns(corpus, data.first_rows, data.time)
        edited = {each["tier"] for each in layers}
        edited |= {BROAD_CLASS} if "phones" in edited else set()
        return replace(data, columns={**data.columns, **{k: made[k] for k in made if k in edited}})


@dataclass(frozen=True)
class Query:
    filter: str = ""
    """Conditions with commas between: a value, `column=value`, `column<number` and so on."""
    sort: str = ""
    """The title of a column; by default the rows stand in the data's order."""
    descending: bool = False
    edits: Edits = Edits()


@dataclass(frozen=True)
class Page:
    """Some lines of the table, with what is known of the whole."""

    titles: tuple[str, ...] = ()
    numeric: tuple[bool, ...] = ()
    count: int = 0
    """Of all the lines that pass the filter."""
    summary: str = ""
    start: int = 0
    lines: list[tuple[str, ...]] = field(default_factory=list)
    excerpts: list[Excerpt | None] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class RowTable:
    """A line for each row, or for each span of neighbouring frames that agree in every column."""

    data: Dataset
    firsts: Ints
    lasts: Ints
    """The first and the last row of each line."""
    fields: list[Field]

    def lines(self, query: Query) -> Ints:
        """The indices of the lines that pass the filter, in the order asked for."""
        kept = np.ones(len(self.firsts), dtype=bool)
        for term in filter(None, map(str.strip, query.filter.split(","))):
            kept &= self._passing(term)
        lines = np.flatnonzero(kept)
        for each in self.fields:
            if each.title == query.sort:
                return lines[np.argsort(each.sort_key(query.descending)[lines], kind="stable")]
        return lines

    def _passing(self, term: str) -> Mask:
        if (match := _COMPARISON.fullmatch(term)) is None:
            return self._holding(term, [each for each in self.fields if each.names is not None])
        name, sign, value = (part.strip() for part in match.groups())
        column = self._field(name)
        if column.names is not None and sign == "=":
            return self._holding(value, [column])
        try:
            number, values = float(value), column.values
            if column.names is not None:
                values = np.array([*column.names, "nan"], dtype=float)[values]
        except ValueError:
            raise InputError(f"“{term}” needs numbers on both sides of {sign}.") from None
        if sign == "=":
            return np.asarray(np.abs(values - number) <= 0.5 * 10.0**-column.decimals)
        compare = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
        return np.asarray(compare[sign](values, number))

    def _field(self, name: str) -> Field:
        """The column of that title, or else the first whose title starts so."""
        wanted = name.replace("_", " ").casefold()
        starting = [each for each in self.fields if each.title.casefold().startswith(wanted)]
        if not starting:
            raise InputError(f"There is no column “{name}”.")
        return next((each for each in starting if each.title.casefold() == wanted), starting[0])

    def _holding(self, text: str, fields: list[Field]) -> Mask:
        """Whole values if there are any, or else "s" would find every name with an s in it."""
        for whole in (True, False):
            found = [(each, each.holding(text, whole=whole)) for each in fields]
            if masks := [names[each.values] for each, names in found if names.any()]:
                return np.asarray(np.logical_or.reduce(masks))
        return np.zeros(len(self.firsts), dtype=bool)

    def excerpts(self, lines: Ints) -> list[Excerpt | None]:
        data = self.data
        if data.audio is not None:
            return [table_excerpt(data.audio, row) for row in self.firsts[lines].tolist()]
        if data.corpus is None or data.recording is None or data.time is None:
            return [None] * len(lines)
        starts, ends = data.intervals(self.firsts[lines])[0], data.intervals(self.lasts[lines])[1]
        margins = (_SHORTEST_SOUND - (ends - starts)).clip(0) / 2
        codes, recordings = data.recording.codes[self.firsts[lines]], data.corpus.recordings
        spans = zip(codes, (starts - margins).tolist(), (ends + margins).tolist(), strict=True)
        return [
            Excerpt(recordings[code], max(0.0, start), min(end, recordings[code].seconds))
            if code >= 0 and end > start
            else None
            for code, start, end in spans
        ]


def table_of(run: RunData, view_state: ViewState, edits: Edits) -> RowTable:
    """Of the selection, or with none, of all the run's rows."""
    data = run.data
    if data is None:
        raise InputError(run.problem)
    rows = np.sort(selected_rows(run, view_state)) if view_state.selection else run.rows
    named = _named_columns(edits.applied(data))
    labels = [Field(_title(name), each.codes[rows], each.names) for name, each in named.items()]
    answers, measures = _answers(run, view_state, rows)
    begins = np.ones(len(rows), dtype=bool)
    if data.per == "frame" and data.recording is not None:
        begins[1:] = np.diff(rows) > 1
        for values in (data.recording.codes[rows], *(each.values for each in labels + answers)):
            begins[1:] |= np.diff(np.nan_to_num(values, nan=-1)) != 0
    starts = np.flatnonzero(begins)
    sizes = np.diff(starts, append=len(rows))
    firsts, lasts = rows[starts], rows[starts + sizes - 1]
    fields = _key_fields(data, firsts, lasts)

    def of_spans(each: Field) -> Field:
        if each in measures and len(starts) < len(rows):
            return replace(each, values=np.add.reduceat(each.values, starts) / sizes)
        return replace(each, values=each.values[starts])

    # The speaker, the truth and the model's verdict come first, to be seen without scrolling.
    main = sum(name in ("name", "speaker", data.label_name or "class") for name in named)
    measures += _features(run, rows)
    fields += map(of_spans, [*labels[:main], *answers, *measures, *labels[main:]])
    if data.per == "frame":
        fields.append(Field("Frames", sizes))
    titles = [each.title for each in fields]
    for index, each in enumerate(fields):  # A user's column may have the title of one of ours.
        if repeats := titles[:index].count(each.title):
            fields[index] = replace(each, title=f"{each.title} ({repeats + 1})")
    return RowTable(data, firsts, lasts, fields)


def _title(name: str) -> str:
    return name[:1].upper() + name[1:].replace("_", " ")


def _named_columns(data: Dataset) -> dict[str, Column]:
    """The rows' names, the speaker and the label first."""
    columns = dict(data.columns)
    if data.label is not None and data.label_name not in columns:
        columns[data.label_name or "class"] = data.label
    known = (each.names for each in columns.values())
    if data.names is not None and data.names.names not in known:
        columns["name"] = data.names
    order = dict.fromkeys(["name", "speaker", data.label_name or "class", *columns])
    return {name: columns[name] for name in order if name in columns and columns[name].names}


def _key_fields(data: Dataset, firsts: Ints, lasts: Ints) -> list[Field]:
    if data.recording is not None and data.time is not None:
        return [
            Field("Recording", data.recording.codes[firsts], data.recording.names),
            Field("Start (s)", data.intervals(firsts)[0], decimals=3),
            Field("End (s)", data.intervals(lasts)[1], decimals=3),
        ]
    fields = [Field("Row", firsts + 1) if data.line is None else Field("Line", data.line[firsts])]
    if data.file is not None and len(data.file.names) > 1:
        fields.insert(0, Field("File", data.file.codes[firsts], data.file.names))
    return fields


def _answers(run: RunData, view_state: ViewState, rows: Ints) -> tuple[list[Field], list[Field]]:
    """The model's answer and unit for each row, and apart from those, its distance."""
    model, answers, measures = run.context.model, [], []

    def of_rows(known: Ints, values: Array, missing: float) -> Array:
        index = np.searchsorted(known, rows).clip(0, len(known) - 1)
        return np.where(known[index] == rows, values[index], missing)

    if view_state.final and model is not None and run.answers.labels is not None:
        answers.append(Field("Answer", of_rows(run.rows, run.answers.labels, -1), model.classes))
    if (winners := ChartInput(run, view_state, filters=()).winners) is not None:
        answers.append(Field("Unit", of_rows(winners.rows, winners.units, np.nan)))
        if winners.distances is not None:
            distances = of_rows(winners.rows, winners.distances, np.nan)
            measures.append(Field("Distance", distances, decimals=_decimals(distances)))
    return answers, measures


def _features(run: RunData, rows: Ints) -> list[Field]:
    """How far a row's formants lie from its class; and few features, as measured and normalised."""
    data, fields = run.data, []
    assert data is not None
    if (columns := formants.formant_columns(data.feature_names)) and run.classes:
        points = np.concatenate([block[:, columns] for _, block in data.blocks(run.rows)])
        distances = np.full(len(data), np.nan)
        distances[run.rows] = formants.distances_from_class(points, run.row_classes)
        fields.append(Field(DISTANCE_FROM_CLASS, distances[rows], decimals=2))
    if len(data.feature_names) <= _MAX_FEATURES_SHOWN:
        measured = run.measured
        assert measured is not None
        before, after = (np.asarray(each.X[rows]).T for each in (measured, data))
        features = list(zip(data.feature_names, before, strict=True))
        for name, raw, values in zip(data.feature_names, before, after, strict=True):
            if not np.array_equal(raw, values, equal_nan=True):
                features.append((f"{name} normalised", values))
        fields += [Field(_title(name), each, decimals=_decimals(each)) for name, each in features]
    return fields


def _decimals(values: Array) -> int:
    """Enough for three digits of a typical value."""
    sizes = np.abs(values[:1000])
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return int(np.clip(2 - np.floor(np.log10(np.median(sizes))), 0, 8)) if len(sizes) else 0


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


def page(run: RunData, view_state: ViewState, query: Query, start: int, count: int) -> Page:
    """`count` lines from `start`."""
    if run.data is None:
        return Page(summary=run.problem)
    table, lines, summary = _listed(run, view_state, query)
    shown = lines[start : start + count]
    return Page(
        titles=tuple(each.title for each in table.fields),
        numeric=tuple(each.names is None for each in table.fields),
        count=len(lines),
        summary=summary,
        start=start,
        lines=list(zip(*(each.texts(shown) for each in table.fields), strict=True)),
        excerpts=table.excerpts(shown),
    )


def _summary(run: RunData, view_state: ViewState, table: RowTable, lines: Ints) -> str:
    sizes = table.lasts - table.firsts + 1
    text = counted(int(sizes.sum()), run.noun)
    if len(lines) < len(sizes):
        text = f"{sizes[lines].sum():,} of {text}"
    if run.noun == "frame":
        text += f" in {counted(len(lines), 'span')}"
    return f"{selection_title(run, view_state) if view_state.selection else 'All data'}: {text}"


def export(
    context: RunContext, view_state: ViewState, query: Query, path: Path, report: Report
) -> None:
    """Write the table as it is filtered and sorted. The user has agreed to replace `path`."""
    table = table_of(RunData(context, report), view_state, query.edits)
    lines, titles = table.lines(query), [each.title for each in table.fields]

    def cells() -> Iterator[Any]:
        yield [
            re.sub(r"\W+", "_", title.removesuffix(" (s)").lower()).strip("_") for title in titles
        ]
        for start in range(0, len(lines), _EXPORT_BLOCK):
            report(start / len(lines), "Writing rows")
            block = lines[start : start + _EXPORT_BLOCK]
            yield from zip(*(each.cells(block) for each in table.fields), strict=True)

    texts = [*titles, *(name for each in table.fields for name in each.names or ())]
    inputs = [each for each in context.spec.paths if not each.startswith("example:")]
    with writing_output(path, ROWS, inputs=inputs, overwrite=True) as temporary:
        write_sheet(temporary, cells(), texts=texts)
