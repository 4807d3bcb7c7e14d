"""Labelling a corpus from a few answers: what to ask, how to spread them, what to check."""
