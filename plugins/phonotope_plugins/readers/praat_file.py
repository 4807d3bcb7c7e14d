"""The values in a file that Praat saved, as text or in binary.

In a text file only free-standing numbers, quoted texts and <flags> count; all else is comment. See
"TextGrid file formats" in Praat's manual.
"""

import re
import struct
from pathlib import Path
from typing import Protocol

from phonotope.plugin import InputError

_TOKEN = re.compile(
    r'"(?P<text>(?:[^"]++|"")*+)"'
    r"|![^\n]*"
    r"|(?<![^\s=])(?P<number>[-+]?(?:\d++(?:[.,]\d*+)?|\.\d++)(?:[eE][-+]?\d++)?)(?![^\s!])"
    r"|<(?P<flag>(?i:exists|absent))>"
)
BINARY_MARK = b"ooBinaryFile"


class Values(Protocol):
    """Each method takes the next value, or raises an InputError."""

    def place(self) -> tuple[int, int]:
        """Where in the file the value that was taken last starts and ends."""

    def text(self) -> str: ...

    def class_name(self) -> str: ...

    def number(self) -> float: ...

    def count(self) -> int: ...

    def exists(self) -> bool: ...

    def at_end(self) -> bool: ...


class TextValues:
    def __init__(self, path: Path, text: str) -> None:
        self._path, self._text = path, text
        self._matches = (match for match in _TOKEN.finditer(text) if match.lastgroup)
        self._next = self._last = next(self._matches, None)

    def place(self) -> tuple[int, int]:
        return self._last.span() if self._last else (0, 0)

    def text(self) -> str:
        return self._take("text").replace('""', '"')

    def class_name(self) -> str:
        return self.text()

    def number(self) -> float:
        return float(self._take("number").replace(",", "."))

    def count(self) -> int:
        return int(min(max(self.number(), 0), len(self._text)))

    def exists(self) -> bool:
        return self._take("flag").lower() == "exists"

    def at_end(self) -> bool:
        return self._next is None

    def _take(self, kind: str) -> str:
        match = self._next
        self._next = next(self._matches, None)
        if match is None:
            raise InputError(f"{self._path.name} is not a whole Praat file: it ends too early.")
        if match.lastgroup != kind:
            line = self._text.count("\n", 0, match.start()) + 1
            raise InputError(f"Line {line} of {self._path.name} should hold a {kind}.")
        self._last = match
        return match[kind]


class BinaryValues:
    """Big-endian. A text is its length and ASCII, or 0xFFFF, its length and UTF-16."""

    def __init__(self, path: Path, content: bytes) -> None:
        self._path = path
        self._content = content
        self._position = len(BINARY_MARK)
        self._value_start = self._position

    def place(self) -> tuple[int, int]:
        return self._value_start, self._position

    def text(self) -> str:
        length = int.from_bytes(self._take_first(2))
        if length != 0xFFFF:
            return self._take(length).decode("latin-1")
        units = bytearray()
        for _ in range(int.from_bytes(self._take(2))):
            units += self._take(2)
            if 0xD8 <= units[-2] <= 0xDB:  # The length counts a surrogate pair once.
                units += self._take(2)
        return units.decode("utf-16-be", errors="replace")

    def class_name(self) -> str:
        return self._take(self._take_first(1)[0]).decode("latin-1")

    def number(self) -> float:
        return float(struct.unpack(">d", self._take_first(8))[0])

    def count(self) -> int:
        return int.from_bytes(self._take_first(4))

    def exists(self) -> bool:
        return self._take_first(1) != b"\0"

    def at_end(self) -> bool:
        return self._position == len(self._content)

    def _take_first(self, count: int) -> bytes:
        """The first bytes of a value."""
        self._value_start = self._position
        return self._take(count)

    def _take(self, count: int) -> bytes:
        self._position += count
        if self._position > len(self._content):
            raise InputError(f"{self._path.name} is not a whole Praat file: it ends too early.")
        return self._content[self._position - count : self._position]
