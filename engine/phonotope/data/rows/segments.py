"""Rows that are tokens: the labelled intervals of a tier, or whole recordings."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

import numpy as np

from phonotope.base.arrays import Floats
from phonotope.base.memory import require_memory
from phonotope.data.corpus.recordings import Recording, Tier
from phonotope.data.corpus.take_labels import read_take_labels
from phonotope.data.frontend import FrontEnd
from phonotope.data.rows.columns import SPEAKER, speech_columns
from phonotope.data.rows.dataset import Column, Dataset, LazyColumns
from phonotope.data.rows.matrices import release
from phonotope.data.rows.pooling import Pooling
from phonotope.errors import InputError

DURATION = "duration"


def token_tier(recording: Recording, tier: str | None) -> Tier:
    """A recording's labelled intervals in `tier`; with None, the recording as one interval."""
    if tier is None:
        # The pauses around the speech in a take are only the time that it took to click.
        take = read_take_labels(recording.path)
        start, end = (take and take.speech) or (0.0, recording.seconds)
        return Tier(np.array([start]), np.array([end]), ("",))
    found = recording.tiers.get(tier) or Tier(np.empty(0), np.empty(0), ())
    kept = np.array([*map(bool, found.labels)], dtype=bool)
    kept &= (found.ends > found.starts) & (found.starts < recording.seconds)
    labels = tuple(label for label, keep in zip(found.labels, kept, strict=True) if keep)
    return Tier(found.starts[kept], found.ends[kept], labels)


def token_rows(
    frames: Floats, times: Floats, tokens: Tier, pooling: Pooling, *, with_duration: bool
) -> Floats:
    """(tokens, features) for one recording. The duration, in seconds, is the last feature."""
    rows = pooling.pool(frames, times, tokens.starts, tokens.ends)
    if not with_duration:
        return rows
    return np.column_stack([rows, tokens.ends - tokens.starts]).astype(np.float32)


def streamed_token_rows(
    blocks: Iterable[Floats],
    front_end: FrontEnd,
    tokens: Tier,
    pooling: Pooling,
    *,
    with_duration: bool,
) -> Floats:
    """`token_rows` from blocks of frames. Only the frames of unfinished tokens are held."""
    held, times = np.empty((0, len(front_end.names)), np.float32), front_end.times(0)
    latest_ends = np.maximum.accumulate(tokens.ends)
    parts, done, count = [], 0, 0

    def rows_until(stop: int) -> Floats:
        spans = Tier(tokens.starts[done:stop], tokens.ends[done:stop], tokens.labels[done:stop])
        return token_rows(held, times, spans, pooling, with_duration=with_duration)

    for block in filter(len, blocks):
        require_memory(2 * (held.nbytes + block.nbytes), "Measuring the intervals")
        held, count = np.concatenate([held, block]), count + len(block)
        times = front_end.times(count)[-len(held) :]
        parts.append(rows_until(ended := int(np.searchsorted(latest_ends, times[-1]))))
        done = ended
        # The frame before a token's start may be the nearest to a point in it.
        next_start = tokens.starts[done] if done < len(tokens) else np.inf
        first = max(0, int(np.searchsorted(times, next_start)) - 1)
        held, times = held[first:], times[first:]
    return np.concatenate([*parts, rows_until(len(tokens))])


def require_tokens(tokens: Iterable[Tier], tier: str | None) -> None:
    if not any(tokens):
        raise InputError(f"The tier {tier!r} has no labelled interval to measure.")


def pooled(data: Dataset, tier: str | None, pooling: Pooling, *, with_duration: bool) -> Dataset:
    """From a dataset of frames, one with a row for each interval of `tier`, or each recording."""
    assert data.corpus is not None and data.recording is not None and data.time is not None
    recordings = data.corpus.recordings
    tokens = [token_tier(each, tier) for each in recordings]
    counts = np.array([len(each) for each in tokens])
    require_tokens(tokens, tier)
    names = pooling.names(data.feature_names) + ((DURATION,) if with_duration else ())
    require_memory(4 * int(counts.sum()) * len(names), "Measuring the intervals")
    first_rows = np.append(0, counts.cumsum())
    X = np.empty((first_rows[-1], len(names)), dtype=np.float32)
    for index, spans in enumerate(tokens):
        part = slice(*data.first_rows[index : index + 2])
        X[first_rows[index] : first_rows[index + 1]] = token_rows(
            np.asarray(data.X[part]), data.time[part], spans, pooling, with_duration=with_duration
        )
        if index % 256 == 0:
            release(data.X)
    starts = np.concatenate([each.starts for each in tokens])
    ends = np.concatenate([each.ends for each in tokens])
    codes = np.arange(len(recordings), dtype=np.int32).repeat(counts)
    columns = speech_columns(data.corpus, first_rows, (starts + ends) / 2)
    if tier is not None:
        columns = with_neighbours(columns, tier, tokens)
    test, excluded = np.array([(each.test, each.excluded) for each in recordings]).T
    per: Literal["segment", "recording"] = "recording" if tier is None else "segment"
    return replace(
        data,
        X=X,
        feature_names=names,
        per=per,
        label=columns[data.label_name] if data.label_name else None,
        speaker=columns.get(SPEAKER),
        columns=columns,
        test=test[codes] if test.any() else None,
        excluded=excluded[codes] if excluded.any() else None,
        recording=Column(codes, data.recording.names),
        time=(starts + ends) / 2,
        duration=ends - starts,
    )


def with_neighbours(columns: LazyColumns, tier: str, tokens: list[Tier]) -> LazyColumns:
    """Adds the labels before and after each token. Overlapping tokens keep their own labels."""

    def shifted(step: int) -> Column:
        padded = (("", *each.labels, "") for each in tokens)
        return Column.of(x for labels in padded for x in labels[1 + step : len(labels) - 1 + step])

    added = {tier: lambda: shifted(0), "previous": lambda: shifted(-1), "next": lambda: shifted(1)}
    return columns.extended(added)
