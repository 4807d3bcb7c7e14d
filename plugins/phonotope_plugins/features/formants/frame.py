"""The columns and the timing of a frame of the `formants` front end."""

NAMES: tuple[str, ...] = ("f0", "f1", "f2", "f3", "intensity")
COLUMNS: dict[str, slice] = {"all": slice(None), "f1-f3": slice(1, 4), "f1-f2": slice(1, 3)}
"""Those of `NAMES` that each value of the setting `columns` keeps."""
STEP = 160
"""Samples from one frame to the next."""
CONTEXT = 8
"""Frames on either side that have a part in choosing a frame's ceiling."""
