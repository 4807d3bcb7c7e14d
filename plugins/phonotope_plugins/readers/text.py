"""Reads whole files, within a limit on their size."""

import math
from pathlib import Path

from phonotope.plugin import InputError, require_memory

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""The likeliest first: nearly any bytes are valid in the last."""


def read_limited(path: Path, max_bytes: int) -> bytes:
    """A file's content, or an InputError if it is too large."""
    size = path.stat().st_size
    if size > max_bytes:
        raise InputError(
            f"{path.name} is {size / 1e6:,.0f} MB; the limit is {max_bytes / 1e6:,.0f} MB."
        )
    require_memory(3 * size, f"Reading {path.name}")
    return path.read_bytes()


def read_utf8(path: Path, max_bytes: int) -> bytes:
    """A text file in UTF-8, with no byte-order mark and with lines that end in a line feed."""
    raw = read_limited(path, max_bytes)
    if not raw.isascii():
        # Imported late: a corpus has thousands of label files, and most are ASCII.
        from charset_normalizer import from_bytes

        matches = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=math.inf, steps=1)
        best = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        raw = b"\0" if best is None else str(best).lstrip("\ufeff").encode()
    if b"\0" in raw:
        raise InputError(f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252.")
    return raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in raw else raw
