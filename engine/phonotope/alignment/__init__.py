"""Forced alignment: from recordings and what was said, to the times of words and phones."""
