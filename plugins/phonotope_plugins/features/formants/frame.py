"""The columns and the timing of a frame of the `formants` front end."""

NAMES = ("f0", "f1", "f2", "f3", "intensity")
STEP = 160
"""Samples from one frame to the next."""
CONTEXT = 8
"""Frames on either side that have a part in choosing a frame's ceiling."""
