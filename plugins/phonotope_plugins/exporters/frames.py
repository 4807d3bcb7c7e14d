"""A model's answers as a table or as lines of text."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from phonotope.model.model import Model
from phonotope.plugin.stage import Analysis
from phonotope.system.spreadsheet import write_sheet


def write_csv(model: Model, analyses: Mapping[str, Analysis], path: Path) -> None:
    def rows() -> Iterator[Iterable[Any]]:
        for place, (name, analysis) in enumerate(analyses.items()):
            columns = _columns(model, analysis)
            if place == 0:
                yield "source", *columns
            yield from zip(repeat(name), *columns.values())

    write_sheet(path, rows(), texts=[*model.classes, *analyses])


def write_text(model: Model, analyses: Mapping[str, Analysis], path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(line + "\n" for line in lines(model, analyses))


def lines(model: Model, analyses: Mapping[str, Analysis]) -> Iterator[str]:
    """A recording's name, a tab and its answers; for a table or numbers, a line for each row."""
    for name, analysis in analyses.items():
        answer = model.answer_of(analysis)
        if answer.ndim == 1 and analysis.times is not None:
            yield _joined([name], "\t") + "\t" + _joined(answer.tolist())
        else:
            yield from map(_joined, answer[:, None] if answer.ndim == 1 else answer)


def chances(analysis: Analysis) -> dict[str, float]:
    """Of each class, behind a verdict."""
    values = analysis.extra.get("probabilities")
    return {} if values is None else dict(zip(analysis.classes, values.tolist(), strict=True))


def _joined(items: Iterable[Any], separator: str = " ") -> str:
    """An item that holds the separator or a line break is quoted."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerow(items)
    return text.getvalue().removesuffix("\r\n")


def _columns(model: Model, analysis: Analysis) -> dict[str, Iterable[Any]]:
    if analysis.verdict is not None:
        found = chances(analysis)
        return {"answer": [analysis.verdict]} | {
            f"p({name})": [found.get(name)] for name in model.classes
        }
    times = analysis.times
    columns: dict[str, Iterable[Any]] = (
        {"row": range(1, len(analysis.rows) + 1)}
        if times is None
        else {"time": times.round(6).tolist()}
    )
    if analysis.units is not None:
        columns["unit"] = analysis.units.tolist()
    if analysis.labels is not None:
        columns["label"] = analysis.label_names().tolist()
    if model.answer == "rows":
        columns |= {f"value{at + 1}": values for at, values in enumerate(analysis.rows.T)}
    if times is not None:
        for name, tier in analysis.tiers.items():
            columns[name] = np.array([*tier.labels, ""])[tier.at(times)].tolist()
    return columns
