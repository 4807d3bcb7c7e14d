"""The version of Phonotope."""

__version__ = "0.3.0"
