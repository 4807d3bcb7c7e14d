"""Old Faithful."""

import csv
import lzma
import struct
from collections.abc import Iterable, Sequence

from phonotope_resources import EXAMPLES
from phonotope_resources.rebuild.debian import unpacked

_ERUPTIONS = 272


def rebuild() -> None:
    write_table("old-faithful.csv", ["eruptions", "waiting"], zip(*_faithful(), strict=True))


def write_table(name: str, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with (EXAMPLES / name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def _faithful() -> list[list[str]]:
    """From R's database of datasets: each object is its length, "Z", then raw LZMA2."""
    rest = (unpacked("r-base-core") / "usr/lib/R/library/datasets/data/Rdata.rdb").read_bytes()
    while rest:
        stream = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA2}])
        if rest[4:5] == b"Z":
            item = stream.decompress(rest[5:])
            rest = stream.unused_data
        else:
            item = b""
            rest = rest[5 + int.from_bytes(rest[:4]) :]
        if b"eruptions" in item:
            # A vector of doubles is the type 14, the length, then the values, all big-endian.
            vectors = item.split(struct.pack(">ii", 14, _ERUPTIONS))[1:]
            columns = (struct.unpack_from(f">{_ERUPTIONS}d", vector) for vector in vectors)
            return [[f"{value:g}" for value in column] for column in columns]
    raise LookupError("R's datasets no longer hold `faithful` in the expected form.")
