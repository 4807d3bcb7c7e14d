"""The one path from rows to answers. It runs a model's stages on one block of rows at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile

import numpy as np

from phonotope.base.arrays import Array, Floats, Mask
from phonotope.data.rows.dataset import blank_rows
from phonotope.data.rows.stream import Rows, block_rows
from phonotope.model.contents import ModelContents
from phonotope.model.stage import Analysis, Stage, run_stages

Condense = Callable[[Analysis, Floats], None]
"""Is given each block's analysis and its (n, features) rows, and may change the analysis.

It can replace a wide array, such as the posteriors, with the one number for each row that the
caller needs. The wide array is then never held for all rows.
"""

_ANSWERS_OF_A_ROW = ("units", "distances", "runner_up", "labels", "posteriors", "memberships")


def analyse(
    model: ModelContents,
    blocks: Iterable[Rows],
    *,
    runner_up: bool = False,
    memberships: bool = False,
    all_distances: bool = False,
    condense: Condense | None = None,
) -> Analysis:
    """All that the model says of the rows, which are pooled and normalised but not scaled.

    There must be at least one block, which may be empty. A row with no values stays in its
    position and gets blank answers. `Analysis.rows` keeps its columns only where they are the
    model's answer.
    """
    row_stages, sequence_stages = _divided_stages(model)
    parts, band = [], np.inf
    for block in _of_bounded_size(blocks):
        part = Analysis(block.values, model.classes, hop=block.hop, notes=list(block.notes))
        part.wants_runner_up = runner_up
        part.wants_memberships = memberships
        part.wants_all_distances = all_distances
        _run_skipping_blanks(row_stages, part)
        part.times, part.durations = block.times, block.durations
        _reject_long_sounds(part, model.row_settings.max_word_seconds)
        if condense is not None and not sequence_stages:
            condense(part, block.values)
        later_stages_need_rows = bool(sequence_stages) and part.posteriors is None
        if model.answer != "rows" and not later_stages_need_rows:
            part.rows = np.empty((len(block), 0), np.float32)
        parts.append(part)
        band = min(band, block.band)
    analysis = _joined(parts)
    if sequence_stages and analysis.times is None:
        # Bare rows are taken for the frames of one recording, from its start.
        assert model.features is not None
        front_end = model.features.build()
        analysis.times = front_end.times(len(analysis.rows))
        analysis.hop = front_end.hop
    run_stages(sequence_stages, analysis)
    analysis.notes = list(dict.fromkeys([*analysis.notes, *model.band_notes(band)]))
    return analysis


def keep_winners(analysis: Analysis, rows: Floats) -> None:
    """A `Condense` that leaves only the units, distances and labels of the rows."""
    analysis.rows = np.empty((len(rows), 0), np.float32)
    analysis.posteriors = None


def keep_confidence(analysis: Analysis, rows: Floats) -> None:
    """A `Condense` that puts each row's largest membership in `extra["confidence"]`."""
    if analysis.memberships is not None:
        analysis.extra["confidence"] = analysis.memberships.max(axis=1)
        analysis.memberships = None


def _divided_stages(model: ModelContents) -> tuple[Sequence[Stage], Sequence[Stage]]:
    """The stages that answer each row on its own, and the later ones that need all rows."""
    if model.answer not in ("segments", "verdict"):
        return model.stages, ()
    # Only a stage that answers each row on its own has a form in ONNX.
    row_stages = list(takewhile(lambda stage: stage.hook("onnx"), model.stages))
    return row_stages, model.stages[len(row_stages) :]


def _reject_long_sounds(analysis: Analysis, max_seconds: float | None) -> None:
    """A row does not show its length, so a whole sentence could pass for a word."""
    if max_seconds is None or analysis.durations is None or analysis.labels is None:
        return
    too_long = analysis.durations > max_seconds
    analysis.extra["rejected"] = too_long | (analysis.extra.get("rejected", too_long) > 0)
    analysis.labels = np.where(too_long, -1, analysis.labels)


def _of_bounded_size(blocks: Iterable[Rows]) -> Iterator[Rows]:
    for block in blocks:
        size = block_rows(block.values.shape[1])
        if len(block) <= size:
            yield block
            continue
        for start in range(0, len(block), size):
            yield block.take(slice(start, start + size))


def _run_skipping_blanks(stages: Sequence[Stage], analysis: Analysis) -> None:
    blank = blank_rows(analysis.rows)
    if not blank.any():
        run_stages(stages, analysis)
        return
    analysis.rows = analysis.rows[~blank]
    run_stages(stages, analysis)
    for name in ("rows", *_ANSWERS_OF_A_ROW):
        values = getattr(analysis, name)
        if values is not None:
            setattr(analysis, name, _with_blanks(values, blank))
    analysis.extra = {key: _with_blanks(values, blank) for key, values in analysis.extra.items()}


def _with_blanks(values: Array, blank: Mask) -> Array:
    """Spread `values` over the rows that are not `blank`, with NaN or -1 in the others."""
    filler: float = -1
    if values.dtype.kind == "f":
        filler = np.nan
    whole = np.full((len(blank), *values.shape[1:]), filler, np.result_type(values, np.int8))
    whole[~blank] = values
    return whole


def _joined(parts: Sequence[Analysis]) -> Analysis:
    """The first analysis, extended by the rows of the others."""
    whole = parts[0]
    if len(parts) == 1:
        return whole
    whole.notes = [note for part in parts for note in part.notes]
    whole.extra = {key: np.concatenate([part.extra[key] for part in parts]) for key in whole.extra}
    for name in ("rows", "times", "durations", *_ANSWERS_OF_A_ROW):
        if getattr(whole, name) is not None:
            setattr(whole, name, np.concatenate([getattr(part, name) for part in parts]))
    return whole
