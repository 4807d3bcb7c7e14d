"""The columns and the timing of a frame of the `formants` front end."""

NAMES: tuple[str, ...] = ("f0", "f1", "f2", "f3", "intensity", "b1", "b2", "b3", "ceiling")
"""All that is measured. The bandwidths and the formant ceiling say how the formants were found."""
COLUMNS: dict[str, slice] = {
    "all": slice(0, 5),
    "f0": slice(0, 1),
    "f1-f3": slice(1, 4),
    "f1-f2": slice(1, 3),
    "with-bandwidths": slice(0, 9),
}
"""Those of `NAMES` that each value of the setting `columns` makes the features."""
STEP = 160
"""Samples from one frame to the next."""
CONTEXT = 8
"""Frames on either side that have a part in choosing a frame's ceiling."""
