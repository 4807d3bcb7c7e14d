"""One unit for each phone-sized span, in place of one for each frame."""

from dataclasses import replace

import numpy as np

from phonotope.alignment.segmenter import segment_recordings
from phonotope.data.corpus.recordings import Recording, Tier
from phonotope.errors import InputError
from phonotope.model.stage import Analysis


def phone_sized_units(analysis: Analysis, recording: Recording | None) -> Tier:
    """The segmenter's spans of a recording, each with the unit that most of its frames have.

    `analysis.units` is changed to match. Neighbouring spans stay apart even if they share a unit.
    """
    units, times = analysis.units, analysis.times
    if recording is None or units is None or times is None or analysis.durations is not None:
        raise InputError(
            "Phone-sized units need recordings, and a model with a unit for each frame."
        )
    (spans,) = segment_recordings([recording])
    edges = np.append(np.searchsorted(times, spans.starts), len(times))
    smoothed, labels = units.copy(), []
    for first, stop in zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True):
        # A span between two frames takes the unit of the next.
        own = units[first : max(stop, first + 1)]
        if (own >= 0).any():
            smoothed[first:stop] = commonest = np.bincount(own[own >= 0]).argmax()
            labels.append(str(commonest))
        else:
            labels.append("")
    analysis.units = smoothed
    return replace(
        spans, labels=tuple(labels), ends=spans.ends.clip(max=recording.seconds)
    ).with_blanks_apart()
