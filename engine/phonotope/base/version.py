"""The version of Phonotope."""

__version__ = "0.2.0"
