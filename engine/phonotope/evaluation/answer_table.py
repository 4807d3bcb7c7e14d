"""A model's answers as a table with one row for each row of the data, or as lines of text."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from phonotope.base.arrays import Array
from phonotope.base.spreadsheet import Block, as_frame, unique_names
from phonotope.model.model import Model
from phonotope.model.stage import UNSURE, Analysis

if TYPE_CHECKING:
    import polars

_TIME_DECIMALS = 6
_MAP_AXES = ("map_layer", "map_row", "map_column")


def answer_blocks(model: Model, analyses: Mapping[str, Analysis]) -> Iterator[Block]:
    """The table's rows for each source in turn. docs/formats.md lists the columns."""
    for name, analysis in analyses.items():
        if analysis.verdict is None:
            columns = _answers(model, analysis) | _details(model, analysis)
        else:
            columns = _verdict(model, analysis)
        count = len(next(iter(columns.values())))
        own = analysis.columns
        if analysis.verdict is not None:
            own = {key: values.repeat(count) for key, values in own.items()}
        columns = {"source": np.full(count, name, dtype=object), **columns}
        names = unique_names([*columns, *own])
        yield dict(zip(names, [*columns.values(), *own.values()], strict=True))


def answer_frame(model: Model, analyses: Mapping[str, Analysis]) -> "polars.DataFrame":
    import polars

    return polars.concat(map(as_frame, answer_blocks(model, analyses)), how="vertical_relaxed")


def answer_lines(model: Model, analyses: Mapping[str, Analysis]) -> Iterator[str]:
    """A source's name, a tab and its answers. A single table has a bare line for each row."""
    several = len(analyses) > 1
    for name, analysis in analyses.items():
        answer = model.answer_of(analysis)
        lead = _joined([name], "\t") + "\t"
        if analysis.verdict is not None and analysis.tiers:
            (tier,) = analysis.tiers.values()
            spans = (
                f"{_joined([text])} {start:.1f}-{end:.1f}" for start, end, text in tier.spans()
            )
            yield lead + ", ".join(spans)
            continue
        if answer.dtype.kind == "i" and (answer < 0).any():
            answer = np.where(answer < 0, "", answer.astype(str))
        if answer.ndim == 1 and (several or analysis.times is not None):
            yield lead + _joined(answer.tolist())
        elif answer.ndim == 1:
            yield from ("" if item == "" else _joined([item]) for item in answer.tolist())
        else:
            lines = ("" if np.isnan(row).all() else _joined(row) for row in answer)
            yield from (lead + line if several else line for line in lines)


def probabilities(analysis: Analysis) -> dict[str, float]:
    """Of each class, behind a verdict; under UNSURE, of none of them, if the model gives that."""
    values = analysis.extra.get("probabilities")
    other = analysis.extra.get("other_probability")
    if values is None:
        by_class = {}
    else:
        by_class = dict(zip(analysis.classes, values.tolist(), strict=True))
    if other is None:
        return by_class
    return by_class | {UNSURE: float(other)}


def _joined(items: Iterable[Any], separator: str = " ") -> str:
    """An item that is blank, or holds the separator or a line break, is quoted."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\r\n")
    items = list(items)
    if "" not in items:
        writer.writerow(items)
        return text.getvalue().removesuffix("\r\n")
    return separator.join('""' if item == "" else _joined([item], separator) for item in items)


def _verdict(model: Model, analysis: Analysis) -> dict[str, Array]:
    """One row; or, if the verdict changes within the recording, one for each stretch."""
    by_name = probabilities(analysis)
    names = *model.classes, UNSURE
    answers: Iterable[str | None] = [analysis.verdict]
    values = np.array([[by_name.get(name, np.nan) for name in names]])
    starts = ends = np.full(1, np.nan)
    for tier in analysis.tiers.values():
        answers = tier.labels
        starts = tier.starts
        ends = tier.ends
        values = analysis.extra["stretch_probabilities"].astype(float)
    columns: dict[str, Array] = {"answer": np.array(answers, dtype=object)}
    columns |= {f"p({name})": values[:, index] for index, name in enumerate(model.classes)}
    if analysis.truth is not None:
        columns["truth"] = analysis.truth.repeat(len(values))
    columns["confidence"] = np.fmax.reduce(values, axis=1)
    return columns | {f"p({UNSURE})": values[:, -1], "start": starts, "end": ends}


def _answers(model: Model, analysis: Analysis) -> dict[str, Array]:
    times = analysis.times
    columns: dict[str, Array] = {"row": np.arange(1, len(analysis.rows) + 1)}
    if times is not None:
        columns = {"time": times.round(_TIME_DECIMALS)}
        if analysis.durations is not None:
            columns["start"] = (times - analysis.durations / 2).round(_TIME_DECIMALS) + 0.0
            columns["end"] = (times + analysis.durations / 2).round(_TIME_DECIMALS)
    if analysis.units is not None:
        columns["unit"] = analysis.units
    if analysis.labels is not None:
        columns["label"] = analysis.label_names()
    if model.answer == "rows":
        columns |= {f"value{index + 1}": values for index, values in enumerate(analysis.rows.T)}
    if times is not None:
        for name, tier in analysis.tiers.items():
            columns[name] = np.array([*tier.labels, ""])[tier.at(times)]
    return columns


def _details(model: Model, analysis: Analysis) -> dict[str, Array]:
    posteriors = analysis.posteriors
    if posteriors is None:
        confidence = analysis.extra.get("confidence")
    else:
        confidence = posteriors.max(axis=1)
    optional = {"truth": analysis.truth, "distance": analysis.distances, "confidence": confidence}
    columns = {name: values for name, values in optional.items() if values is not None}
    units = analysis.units
    if units is None:
        return columns
    clusters = model.last_array("unit_clusters")
    if clusters is not None:
        columns["cluster"] = np.append(clusters, -1)[units]
    lattice = model.lattice
    if lattice is not None:
        if len(lattice.shape) > 1:
            shape = lattice.shape
        else:
            shape = (1, *lattice.shape)
        positions = np.indices(shape).reshape(len(shape), -1)
        for name, values in zip(_MAP_AXES[-len(shape) :], positions, strict=True):
            columns[name] = np.append(values, -1)[units]
    codes = analysis.extra.get("codes")
    if codes is not None:
        columns |= {f"code{index + 1}": values for index, values in enumerate(codes.T)}
    return columns
