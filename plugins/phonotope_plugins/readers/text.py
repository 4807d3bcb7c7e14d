"""Reads whole files, within a limit on their size."""

import codecs
import math
from dataclasses import dataclass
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
    if not raw.isascii() or b"\0" in raw:
        raw = _decoded(path, raw)[0].encode()
    if b"\r" in raw:
        return raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return raw


@dataclass(frozen=True)
class TextFile:
    """A text file that is to be written back with its own encoding and line ends."""

    text: str
    """Without a byte-order mark. Its lines end in a line feed, unless the file mixes line ends."""
    encoding: str = "utf_8"
    mark: str = ""
    line_end: str = "\n"

    @classmethod
    def read(cls, path: Path, max_bytes: int) -> "TextFile":
        raw = read_limited(path, max_bytes)
        text, encoding = _decoded(path, raw)
        if encoding == "utf_16":
            encoding = "utf_16_le"
            if raw.startswith(codecs.BOM_UTF16_BE):
                encoding = "utf_16_be"
        marks = codecs.BOM_UTF8, codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE
        line_end = "\n"
        if text.count("\r\n") == text.count("\n") and "\r" in text:
            line_end = "\r\n" if "\n" in text else "\r"
        mark = "\ufeff" if raw.startswith(marks) else ""
        return cls(text.replace(line_end, "\n"), encoding, mark, line_end)

    def encoded(self, text: str, errors: str = "strict") -> bytes:
        """Another text in this file's form, or in UTF-8 if that cannot hold its letters."""
        text = self.mark + text.replace("\n", self.line_end)
        try:
            return text.encode(self.encoding, errors)
        except UnicodeEncodeError:
            return text.encode(errors="replace")


def _decoded(path: Path, raw: bytes) -> tuple[str, str]:
    """The text without its byte-order mark, and the name of its encoding."""
    if raw.isascii():
        text, encoding = raw.decode(), "utf_8"
    else:
        # Imported late: a corpus has thousands of label files, and most are ASCII.
        from charset_normalizer import from_bytes

        matches = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=math.inf, steps=1)
        best = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        if best is None:
            text, encoding = ("\0", "")
        else:
            text = str(best).lstrip("\ufeff")
            encoding = best.encoding
    if "\0" in text:
        raise InputError(f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252.")
    return text, encoding
