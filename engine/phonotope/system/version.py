"""The version of Phonotope."""

__version__ = "0.1.0"
