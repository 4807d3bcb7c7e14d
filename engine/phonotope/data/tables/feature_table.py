"""Feature rows as a tidy table, with one row for each frame, segment or recording."""

from collections.abc import Iterator

import numpy as np

from phonotope.base.arrays import Array, Ints
from phonotope.base.spreadsheet import Block, unique_names
from phonotope.data.rows.columns import SPEAKER
from phonotope.data.rows.dataset import Column, Dataset

_TIME_DECIMALS = 6


def feature_blocks(data: Dataset, rows: Ints | None = None) -> Iterator[Block]:
    """recording, speaker, start, end, label, the other named columns, and then the features.

    Times are in seconds. The rows of a table have no recording, start or end.
    """
    rows = np.arange(len(data)) if rows is None else rows
    for part, values in data.blocks(rows):
        indices = rows[part]
        leading: dict[str, Array] = {SPEAKER: _texts(data.speaker, indices)}
        if data.recording is not None:
            starts, ends = (each.round(_TIME_DECIMALS) for each in data.intervals(indices))
            leading = {"recording": _texts(data.recording, indices), **leading}
            leading |= {"start": starts, "end": ends}
        leading["label"] = _texts(data.label, indices)
        others = [name for name in data.columns if name not in (SPEAKER, data.label_name)]
        # Of two columns with one name, it is the feature that keeps it.
        names = unique_names([*data.feature_names, *leading, *others])
        texts = [*leading.values(), *(_texts(data.columns[name], indices) for name in others)]
        count = len(data.feature_names)
        yield dict(zip(names[count:] + names[:count], [*texts, *values.T], strict=True))


def _texts(column: Column | None, rows: Ints) -> Array:
    return np.full(len(rows), "", dtype=object) if column is None else column.take(rows).texts()
