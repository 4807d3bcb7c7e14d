"""A TextGrid file that can be changed and written back.

It is held as its values, each with the text that precedes it. So whatever is not edited is written
back letter for letter, in the form and the encoding that the file had.
"""

import io
import re
import struct
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from phonotope.plugin import Span, escape_trigraphs
from phonotope_plugins.readers.praat_file import BinaryValues, TextValues, Values
from phonotope_plugins.readers.spans import MAX_LABEL_BYTES
from phonotope_plugins.readers.text import TextFile, read_limited
from phonotope_plugins.readers.textgrid import is_binary, read_heading

Form = Literal["long", "short", "chronological", "binary"]

_NUMBERING = re.compile(r"\[\d+\]")
_HEADING = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\nxmin = '
_BYTES_AS_TEXT = TextFile("", "latin-1")


class Value(NamedTuple):
    before: str
    """The white space, field names and comments since the value before it."""
    spelling: str
    value: Any


_NO_TIER_YET = Value("\n\n", "0", 0)


class Item(NamedTuple):
    """An interval or a point."""

    values: tuple[Value, ...]
    """One or two times, and the text."""
    tier_number: Value | None = None
    """Only the chronological form has it."""
    position: float | None = None
    """Where it stood in the file."""

    @property
    def start(self) -> float:
        return float(self.values[0].value)

    @property
    def end(self) -> float:
        return float(self.values[-2].value)

    @property
    def text(self) -> str:
        return str(self.values[-1].value)


@dataclass(eq=False)
class GridTier:
    kind: Value
    title: Value
    start: Value
    end: Value
    size: Value | None
    """The number of items, which the chronological form does not give."""
    items: list[Item] = field(default_factory=list)

    @property
    def name(self) -> str:
        return str(self.title.value)

    @property
    def points(self) -> bool:
        return str(self.kind.value).lower() != "intervaltier"


@dataclass
class Grid:
    form: Form
    file: TextFile
    """For its encoding and line ends."""
    start: Value
    end: Value
    size: Value
    tiers: list[GridTier] = field(default_factory=list)
    ending: str = "\n"

    @classmethod
    def empty(cls, start: float, end: float) -> "Grid":
        return cls(
            "long",
            TextFile(""),
            Value(_HEADING, _decimal(start), start),
            Value("\nxmax = ", _decimal(end), end),
            Value("\ntiers? <exists>\nsize = ", "0", 0),
        )

    @classmethod
    def read(cls, path: Path) -> "Grid":
        """The file must have a tier, and must be one that `read_textgrid` accepts."""
        values: Values
        if is_binary(path):
            raw = read_limited(path, MAX_LABEL_BYTES)
            file, text, values = _BYTES_AS_TEXT, raw.decode("latin-1"), BinaryValues(path, raw)
        else:
            file = TextFile.read(path, MAX_LABEL_BYTES)
            text, values = file.text, TextValues(path, file.text)
        chronological = read_heading(path, values)
        reached = 0

        def take(read: Callable[[], Any]) -> Value:
            nonlocal reached
            value, (first, stop) = read(), values.place()
            before = text[reached:first]
            reached = stop
            return Value(before, text[first:stop], value)

        def take_item(tier: GridTier, tier_number: Value | None) -> None:
            times = [take(values.number) for _ in range(1 if tier.points else 2)]
            tier.items.append(Item((*times, take(values.text)), tier_number, reached))

        start, end = take(values.number), take(values.number)
        if not chronological:
            values.exists()
        form: Form = "long" if "=" in end.before else "short"
        if chronological or file is _BYTES_AS_TEXT:
            form = "chronological" if chronological else "binary"
        grid = cls(form, file, start, end, take(values.count))
        for _ in range(grid.size.value):
            heading = [take(read) for read in (values.class_name, values.text)]
            domain = take(values.number), take(values.number)
            size = None if chronological else take(values.count)
            grid.tiers.append(GridTier(heading[0], heading[1], *domain, size))
            for _ in range(size.value if size else 0):
                take_item(grid.tiers[-1], None)
        while chronological and not values.at_end():
            number = take(values.count)
            take_item(grid.tiers[number.value - 1], number)
        grid.ending = text[reached:]
        return grid

    def content(self) -> bytes:
        if self.form == "chronological":
            values = self._chronological()
        else:
            values = self._tier_by_tier()
        head = self.start, self.end, self._with_count(self.size, len(self.tiers))
        # `str.join` would first hold all the pieces, of which an hour of frames has a million.
        text = io.StringIO(newline="")
        text.writelines(value.before + value.spelling for part in (head, values) for value in part)
        return self.file.encoded(text.getvalue() + self.ending)

    def new_tier(self, name: str, *, points: bool) -> GridTier:
        if points:
            kind, noun = ("TextTier", "points")
        else:
            kind, noun = ("IntervalTier", "intervals")
        if self.form == "binary":
            spelling = chr(len(kind)) + kind
        else:
            spelling = f'"{kind}"'
        opening = "item []:\n    item [1]:\n"
        if self.tiers:
            opening = "    item [1]:\n"
        size = Value(self._before(f"        {noun}: size = "), self._count(0), 0)
        return GridTier(
            Value(self._before(f"{opening}        class = ", "\n"), spelling, kind),
            self._text(self._before("        name = "), name),
            self._number(self._before("        xmin = "), self.start.value),
            self._number(self._before("        xmax = "), self.end.value),
            None if self.form == "chronological" else size,
        )

    def new_item(self, span: Span, *, points: bool) -> Item:
        start, end, label = span
        if points:
            values = [
                self._number(self._before("        points [1]:\n            number = "), start),
                self._text(self._before("            mark = "), label),
            ]
        else:
            values = [
                self._number(self._before("        intervals [1]:\n            xmin = "), start),
                self._number(self._before("            xmax = "), end),
                self._text(self._before("            text = ", "\n    "), label),
            ]
        return Item(tuple(values), _NO_TIER_YET)

    def changed_item(self, item: Item, start: float, end: float, label: str | None) -> Item:
        """With these times, and with this label unless it is None."""
        *times, text = item.values
        times = [self._with_time(*pair) for pair in zip(times, (start, end), strict=False)]
        if label is not None:
            text = self._text(text.before, label)
        position = item.position if start == item.start else None
        return Item((*times, text), item.tier_number, position)

    def extend(self, tier: GridTier, start: float, end: float) -> None:
        """Make a tier, and the whole grid, reach at least from `start` to `end`."""
        for domain in (tier, self):
            domain.start = self._with_time(domain.start, min(start, domain.start.value))
            domain.end = self._with_time(domain.end, max(end, domain.end.value))

    def _tier_by_tier(self) -> Iterator[Value]:
        for number, tier in enumerate(self.tiers, 1):
            assert tier.size is not None
            yield from (self._numbered(tier.kind, number), tier.title, tier.start, tier.end)
            yield self._with_count(tier.size, len(tier.items))
            for item_number, item in enumerate(tier.items, 1):
                yield self._numbered(item.values[0], item_number)
                yield from item.values[1:]

    def _chronological(self) -> Iterator[Value]:
        items = []
        for number, tier in enumerate(self.tiers, 1):
            yield from (tier.kind, tier.title, tier.start, tier.end)
            items += [(number, item) for item in tier.items]
        if any(item.position is None for _, item in items):
            items.sort(key=lambda pair: (pair[1].start, pair[0]))
        else:
            items.sort(key=lambda pair: pair[1].position or 0)
        for number, item in items:
            assert item.tier_number is not None
            yield self._with_count(item.tier_number, number)
            yield from item.values

    def _before(self, long: str, chronological: str = " ") -> str:
        """What precedes a new value, given what does so in those two forms."""
        if self.form == "long":
            # Praat ends each line of this form with a space, and most other programs do not.
            line_end = " \n" if self.end.before.startswith(" ") else "\n"
            return sys.intern(line_end + long)  # All new items share one copy.
        return {"short": "\n", "chronological": chronological, "binary": ""}[self.form]

    def _numbered(self, value: Value, number: int) -> Value:
        if self.form != "long" or f"[{number}]" in value.before:
            return value
        return value._replace(before=_NUMBERING.sub(f"[{number}]", value.before))

    def _with_count(self, value: Value, count: int) -> Value:
        if value.value == count:
            return value
        return Value(value.before, self._count(count), count)

    def _with_time(self, value: Value, seconds: float) -> Value:
        if value.value == seconds:
            return value
        return self._number(value.before, seconds)

    def _count(self, count: int) -> str:
        if self.form == "binary":
            return count.to_bytes(4).decode("latin-1")
        return str(count)

    def _number(self, before: str, seconds: float) -> Value:
        if self.form == "binary":
            return Value(before, struct.pack(">d", seconds).decode("latin-1"), seconds)
        return Value(before, _decimal(seconds), seconds)

    def _text(self, before: str, text: str) -> Value:
        text = escape_trigraphs(text)
        if self.form != "binary":
            return Value(before, '"' + text.replace('"', '""') + '"', text)
        raw = len(text).to_bytes(2)
        if text.isascii():
            raw = raw + text.encode()
        else:
            raw = b"\xff\xff" + raw + text.encode("utf-16-be")
        return Value(before, raw.decode("latin-1"), text)


def _decimal(seconds: float) -> str:
    """Every digit, and no exponent, which some readers of TextGrids do not take."""
    return np.format_float_positional(seconds, trim="-")
