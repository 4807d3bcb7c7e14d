"""A table of a dataset's rows, with the queries that filter and sort it."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from phonotope.base.arrays import Array, Ints, Mask
from phonotope.charts import palette
from phonotope.data.corpus.annotations import NO_ANNOTATIONS, Annotations
from phonotope.data.corpus.overlay import annotated, as_read
from phonotope.data.rows.columns import speech_columns
from phonotope.data.rows.dataset import BROAD_CLASS, Column, Dataset
from phonotope.data.rows.excerpts import Excerpt, table_excerpt
from phonotope.errors import InputError

_COMPARISON = re.compile(r"(?P<column>[^<>=!]+)(?P<sign>[<>=!]=|[<>=])(?P<value>.*)")
_SEVERAL = re.compile(r"(?P<first>\S+?)(\s*&+\s*|\s+and\s+|\s+)(?P<rest>[^<>=]+[<>=].*)")
"""The value of one condition, and after it another condition without a comma before it."""


@dataclass(frozen=True, eq=False)
class RowTableColumn:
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
        is_held = [text in pair for pair in pairs]
        if not (whole and any(is_held)):  # Where it matches, case tells SAMPA's s from its S.
            test = str.__eq__ if whole else str.__contains__
            text = text.casefold()
            is_held = [any(test(name.casefold(), text) for name in pair) for pair in pairs]
        return np.array([*is_held, False])


@dataclass(frozen=True)
class Edits:
    """The user's edits to a dataset as they are now, which may be newer than the run's."""

    digest: str = ""
    annotations: Annotations = field(default=NO_ANNOTATIONS, compare=False)

    @classmethod
    def since(cls, of_run: Annotations, present: Annotations) -> "Edits":
        """None, if the run has them already."""
        edits = present.without_generated()
        if edits.digest == of_run.without_generated().digest:
            return cls()
        return cls(edits.digest, edits)

    def applied(self, data: Dataset) -> Dataset:
        """The rows with the columns of their edited tiers, and of views of those, made again."""
        if not self.digest or data.corpus is None or data.time is None:
            return data
        corpus = annotated(as_read(data.corpus), self.annotations)
        edited = {
            name
            for version in (data.corpus, corpus)
            for recording in version.recordings
            for name, tier in recording.tiers.items()
            if tier.origin == "edit" or name in self.annotations.tier_names
        }
        if "phones" in edited:
            edited.add(BROAD_CLASS)
        columns = speech_columns(corpus, data.first_rows, data.time)
        renewed = {name: columns[name] for name in columns if name in edited}
        return replace(data, columns={**data.columns, **renewed})


@dataclass(frozen=True)
class Query:
    filter: str = ""
    """Conditions with commas between: a value, `column=value`, `column<number` and so on."""
    sort: str = ""
    """The title of a column; by default the rows stand in the data's order."""
    descending: bool = False
    edits: Edits = Edits()


@dataclass(frozen=True, eq=False)
class RowTable:
    """A line for each row, or for each span of neighbouring frames that agree in every column."""

    data: Dataset
    firsts: Ints
    lasts: Ints
    """The first and the last row of each line."""
    fields: list[RowTableColumn]

    def lines(self, query: Query) -> Ints:
        """The indices of the lines that pass the filter, in the order asked for."""
        kept = np.ones(len(self.firsts), dtype=bool)
        for term in filter(None, map(str.strip, query.filter.split(","))):
            kept &= self._passing(term)
        lines = np.flatnonzero(kept)
        for table_field in self.fields:
            if table_field.title == query.sort:
                return lines[
                    np.argsort(table_field.sort_key(query.descending)[lines], kind="stable")
                ]
        return lines

    def _passing(self, term: str) -> Mask:
        match = _COMPARISON.fullmatch(term)
        if match is None:
            return self._holding(
                term, [table_field for table_field in self.fields if table_field.names is not None]
            )
        name, sign, value = (part.strip() for part in match.groups())
        column = self._field(name)
        if value not in (column.names or ()) and (several := _SEVERAL.fullmatch(value)):
            return self._passing(name + sign + several["first"]) & self._passing(several["rest"])
        if sign == "!=":
            return ~self._passing(f"{name}=={value}")
        if column.names is not None and sign in ("=", "=="):
            return self._holding(value, [column])
        try:
            number = float(value)
            values = column.values
            if column.names is not None:
                values = np.array([*column.names, "nan"], dtype=float)[values]
        except ValueError:
            raise InputError(f"“{term}” needs numbers on both sides of {sign}.") from None
        if sign in ("=", "=="):
            return np.asarray(np.abs(values - number) <= 0.5 * 10.0**-column.decimals)
        compare = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
        return np.asarray(compare[sign](values, number))

    def _field(self, name: str) -> RowTableColumn:
        """The column of that title, or else the first whose title starts so."""
        wanted = name.replace("_", " ").casefold()
        starting = [
            table_field
            for table_field in self.fields
            if table_field.title.casefold().startswith(wanted)
        ]
        if not starting:
            raise InputError(f"There is no column “{name}”.")
        return next(
            (table_field for table_field in starting if table_field.title.casefold() == wanted),
            starting[0],
        )

    def _holding(self, text: str, fields: list[RowTableColumn]) -> Mask:
        """Whole values if there are any, or else "s" would find every name with an s in it."""
        for whole in (True, False):
            held_names = [
                (table_field, table_field.holding(text, whole=whole)) for table_field in fields
            ]
            masks = [names[table_field.values] for table_field, names in held_names if names.any()]
            if masks:
                return np.asarray(np.logical_or.reduce(masks))
        return np.zeros(len(self.firsts), dtype=bool)

    def excerpts(self, lines: Ints) -> list[Excerpt | None]:
        data = self.data
        if data.audio is not None:
            return [table_excerpt(data.audio, row) for row in self.firsts[lines].tolist()]
        if data.corpus is None or data.recording is None or data.time is None:
            return [None] * len(lines)
        starts = data.intervals(self.firsts[lines])[0]
        ends = data.intervals(self.lasts[lines])[1]
        codes = data.recording.codes[self.firsts[lines]]
        recordings = data.corpus.recordings
        spans = zip(codes, starts.tolist(), ends.tolist(), strict=True)
        return [
            Excerpt(recordings[code], max(0.0, start), min(end, recordings[code].seconds))
            if code >= 0 and end > start
            else None
            for code, start, end in spans
        ]
