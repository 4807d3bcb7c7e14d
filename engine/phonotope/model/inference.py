"""Runs a model's stages on rows: checks the input, skips blank rows, and bounds the memory used."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np
from numpy.typing import ArrayLike

from phonotope.base.arrays import LARGEST_VALUE, Array, Floats, Mask
from phonotope.data.features.decoding import block_rows, regrouped
from phonotope.data.frontend import Features
from phonotope.data.rows.dataset import blank_rows
from phonotope.data.tables.table import numbered_names
from phonotope.errors import InputError
from phonotope.model.stage import Analysis, Answer, Stage, run_stages
from phonotope.results import first_names

_PER_ROW = ("units", "distances", "runner_up", "labels", "posteriors", "memberships")


def feature_rows(X: ArrayLike, names: tuple[str, ...]) -> Floats:
    """(n, features) floats from an array, or from a data frame's columns by their names."""
    columns = list(getattr(X, "columns", ()))
    if any(isinstance(each, str) for each in columns):
        by_case = {str(each).strip().casefold(): each for each in columns}
        found = [name if name in columns else by_case.get(name.casefold()) for name in names]
        if None not in found and len(set(found)) == len(found):
            X = X[found]  # type: ignore[index,call-overload]
        elif names != numbered_names(len(names)):
            missing = [name for name in names if name not in columns]
            raise InputError(
                f"The data frame has no column {first_names(missing, 8)}. The model takes "
                f"{first_names(names, 8)}; rename the columns, or give an array in that order."
            )
    try:
        rows = np.asarray(X)
        rows = rows if rows.dtype == np.float32 else rows.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"The rows must be numbers: {error}") from None
    if rows.ndim != 2 or rows.shape[1] != len(names):
        raise InputError(f"The model takes (rows, {len(names)}) values, not {rows.shape}.")
    if not np.einsum("ij,ij->", rows, rows) < LARGEST_VALUE**2:
        too_large = (np.abs(rows) > LARGEST_VALUE).any(axis=1)
        if too_large.any():
            raise InputError(f"Row {too_large.argmax() + 1} has a value beyond {LARGEST_VALUE:g}.")
    return rows


def analyse_blocks(
    stages: Sequence[Stage], request: Analysis, answer: Answer, *, confidence: bool = False
) -> Analysis:
    """For stages that answer row by row. Blank rows stay in position, with blank answers.

    With `confidence`, a soft clustering's largest membership is put in `extra["confidence"]`.
    """
    size = block_rows(request.rows.shape[1])
    if len(request.rows) <= size and not confidence:
        return _run_skipping_blanks(stages, request)
    blocks = (
        request.rows[start : start + size] for start in range(0, len(request.rows) or 1, size)
    )
    return _run_in_blocks(
        stages, request, blocks, keep_rows=answer == "rows", confidence=confidence
    )


def analyse_stream(
    stages: Sequence[Stage],
    classes: tuple[str, ...],
    features: Features,
    frames: Iterable[Floats],
    answer: Answer,
    *,
    confidence: bool = False,
) -> Analysis:
    """For one recording, without ever holding all of its frames where the stages allow that."""
    front_end = features.build()
    row_by_row = list(stages)
    if answer in ("segments", "verdict"):
        # A stage that has a form in ONNX answers each row on its own.
        row_by_row = list(takewhile(lambda stage: stage.hook("onnx"), stages))
    later = stages[len(row_by_row) :]
    request = Analysis(np.empty((0, len(front_end.names)), np.float32), classes)
    blocks = regrouped(frames, len(front_end.names))
    analysis = _run_in_blocks(
        row_by_row,
        request,
        blocks,
        keep_rows=answer == "rows",
        for_later=bool(later),
        confidence=confidence,
    )
    analysis.times, analysis.hop = front_end.times(len(analysis.rows)), front_end.hop
    return run_stages(later, analysis)


def _run_in_blocks(
    stages: Sequence[Stage],
    request: Analysis,
    blocks: Iterable[Floats],
    *,
    keep_rows: bool,
    for_later: bool = False,
    confidence: bool = False,
) -> Analysis:
    """Run the stages on each block of rows, and concatenate the results.

    The rows are dropped unless `keep_rows`, or unless later stages (`for_later`) will need them
    because these gave no posteriors.
    """
    parts = []
    for block in blocks:
        part = replace(request, rows=block, extra={}, notes=[])
        part.wants_memberships |= confidence
        part = _run_skipping_blanks(stages, part)
        if confidence and part.memberships is not None:
            part.extra["confidence"], part.memberships = part.memberships.max(axis=1), None
        if not (keep_rows or (for_later and part.posteriors is None)):
            part.rows = np.empty((len(block), 0), np.float32)
        parts.append(part)
    first = parts[0]
    whole = replace(
        request, notes=list(dict.fromkeys(note for each in parts for note in each.notes))
    )
    whole.extra = {key: np.concatenate([each.extra[key] for each in parts]) for key in first.extra}
    for name in ("rows", *_PER_ROW):
        if getattr(first, name) is not None:
            setattr(whole, name, np.concatenate([getattr(each, name) for each in parts]))
    return whole


def _run_skipping_blanks(stages: Sequence[Stage], request: Analysis) -> Analysis:
    blank = blank_rows(request.rows)
    if not blank.any():
        return run_stages(stages, request)
    request.rows = request.rows[~blank]
    analysis = run_stages(stages, request)
    for name in ("rows", *_PER_ROW):
        if (values := getattr(analysis, name)) is not None:
            setattr(analysis, name, _with_blanks(values, blank))
    analysis.extra = {key: _with_blanks(values, blank) for key, values in analysis.extra.items()}
    return analysis


def _with_blanks(values: Array, blank: Mask) -> Array:
    """Spread `values` over the rows that are not `blank`, with NaN or -1 in the others."""
    filler = np.nan if values.dtype.kind == "f" else -1
    whole = np.full((len(blank), *values.shape[1:]), filler, np.result_type(values, np.int8))
    whole[~blank] = values
    return whole
