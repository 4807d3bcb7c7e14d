"""More voices for a classifier that has few: its training rows, measured again at other speeds.

A copy of a row is the same moment of the same recording, played slower or faster, and so as a
larger or a smaller speaker would have said it. Only the rows that are trained on are copied.
"""

from collections.abc import Iterator

import numpy as np

from phonotope.audio.augmentation import at_speed
from phonotope.base import registry
from phonotope.base.arrays import Floats, Ints, Report
from phonotope.base.descriptors import FrontEndKind, Method
from phonotope.data.corpus.recordings import Tier
from phonotope.data.frontend import FrontEnd
from phonotope.data.rows.dataset import Dataset
from phonotope.data.rows.normalisation import normaliser_of
from phonotope.data.rows.stream import rows_of_frames
from phonotope.spec import RunSpec

_USUAL_COPIES = 2
_MAX_SPEAKERS, _MAX_ROWS = 50, 200_000
"""With more than these, the real voices are varied enough, or the copies take too long."""
_SPEED_CHANGES = 0.05, 0.2
_PIECE_SECONDS, _CONTEXT_SECONDS = 10.0, 0.5
"""Each piece of a recording gets speeds of its own, and is read with this much on either side."""


def may_be_made(spec: RunSpec, data: Dataset) -> bool:
    """Whether this run may need the sound of its rows, and not only their features."""
    defaults = {param.name: param.default for param in registry.find(Method, spec.method).params}
    count = (defaults | dict(spec.chosen_params())).get("speed_copies", 0)
    if data.corpus is None or not data.has_features:
        return False
    if count is None:
        return _features_gain_from_copies(data)
    return bool(count)


def _features_gain_from_copies(data: Dataset) -> bool:
    """An encoder already ignores most of the voice, and pitch and formants are measurements."""
    assert data.features is not None
    is_pretrained = registry.find(FrontEndKind, data.features.name).weights is not None
    return not (is_pretrained or "f0" in data.features.build().names or data.has_gaps)


def automatic_count(data: Dataset, rows: Ints) -> int:
    """How many copies of these training rows of speech are worth making."""
    assert data.label is not None
    if not _features_gain_from_copies(data):
        return 0
    if len(rows) > _MAX_ROWS or len(data.speakers_of(rows)) > _MAX_SPEAKERS:
        return 0
    # A class that stays the same within a voice, such as its speaker or sex, may be the voice.
    voices = _voices(data, rows)
    pairs = np.unique(voices.astype(np.int64) * len(data.label.names) + data.label.codes[rows])
    if len(pairs) < 1.5 * len(np.unique(voices)):
        return 0
    return _USUAL_COPIES


def speed_copy(
    data: Dataset, rows: Ints, *, faster: bool, rng: np.random.Generator, report: Report
) -> Floats:
    """The sorted `rows` of speech as (n, features), unscaled, at random speeds above or below 1."""
    assert data.corpus is not None and data.recording is not None and data.features is not None
    front_end = data.features.build()
    starts, ends = data.intervals(rows)
    copy = np.empty((len(rows), data.X.shape[1]), np.float32)
    for piece in _pieces(data.recording.codes[rows], starts):
        report(piece.start / len(rows), "Copying the speech at other speeds")
        speed = 1 + rng.uniform(*_SPEED_CHANGES)
        if not faster:
            speed = 1 / speed
        recording = data.corpus.recordings[data.recording.codes[rows[piece.start]]]
        first = max(0.0, starts[piece].min() - _CONTEXT_SECONDS)
        last = ends[piece].max() + _CONTEXT_SECONDS
        with recording.open() as audio:
            samples = audio.read(round(first * audio.rate), round(last * audio.rate))
        # One pass of the resampler changes both the speed and the sampling rate.
        samples = at_speed(samples, front_end.rate, speed * recording.rate / front_end.rate)
        frames = front_end.frames(samples)
        if len(frames):
            times = (starts[piece] - first) / speed, (ends[piece] - first) / speed
            copy[piece] = _measured(data, front_end, frames, *times)
        else:  # The sound has become shorter than one frame.
            copy[piece] = data.X.take(rows[piece], 0)
    _normalise(data, rows, copy)
    return copy


def _voices(data: Dataset, rows: Ints) -> Ints:
    """A code for each row's speaker. A recording without one counts as a speaker of its own."""
    assert data.recording is not None
    unnamed = -1 - data.recording.codes[rows]
    if data.speaker is None:
        return unnamed
    speakers = data.speaker.codes[rows]
    return np.where(speakers >= 0, speakers, unnamed)


def _pieces(recordings: Ints, starts: Floats) -> Iterator[slice]:
    """Runs of rows that lie in one recording, and close together."""
    changes = (np.diff(recordings) != 0) | (np.diff(starts // _PIECE_SECONDS) != 0)
    edges = [0, *(np.flatnonzero(changes) + 1).tolist(), len(starts)]
    return map(slice, edges[:-1], edges[1:])


def _measured(
    data: Dataset, front_end: FrontEnd, frames: Floats, starts: Floats, ends: Floats
) -> Floats:
    """A row for each interval of the `frames`, made as the dataset's rows were."""
    if data.per == "frame":
        nearest = np.rint(((starts + ends) / 2 - front_end.first_centre) / front_end.hop)
        return frames.take(nearest.astype(int).clip(0), axis=0, mode="clip")
    intervals = Tier(starts, ends, ("",) * len(starts))
    (rows,) = rows_of_frames([frames], front_end, data.row_settings.segments(intervals, front_end))
    return rows.values


def _normalise(data: Dataset, rows: Ints, copy: Floats) -> None:
    """In place, if the dataset's rows are normalised. Each speaker's copy is another speaker."""
    normaliser = normaliser_of(data.row_settings, data.feature_names, of_speech=True)
    if normaliser is None:
        return
    voices = _voices(data, rows)
    for voice in np.unique(voices):
        copy[voices == voice] = normaliser.normalised(copy[voices == voice])
