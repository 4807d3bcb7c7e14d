"""The pitch tracker's fixed settings, apart from it so that reading them does not load numba."""

RATE = 8000
"""The sampling rate of its input, in Hz."""
HALF_WINDOW = 200
"""Samples that it needs on each side of a frame's centre."""
LOOKAHEAD = 5
"""Later frames, 10 ms apart, that are seen before a frame's pitch is decided."""
LOWEST_PITCH, HIGHEST_PITCH = 50.0, 500.0
"""In Hz."""
