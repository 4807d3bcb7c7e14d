"""The hidden file in an alignment's folder, which records what the aligner wrote there.

A later alignment compares the TextGrids with it, to tell what the user has corrected and keep that.
"""

import json
from pathlib import Path

import msgspec

from phonotope.base.atomic import replacing
from phonotope.data.corpus.label_file import ALIGNMENT_RECORD
from phonotope.data.corpus.overlay import agree
from phonotope.data.corpus.recordings import FileTier, Span, Tier


class WrittenTier(msgspec.Struct):
    spans: list[Span]
    placed_boundaries: tuple[float, ...]
    """The times, in seconds, that the user had placed before this alignment."""


class FolderRecord(msgspec.Struct):
    tiers: dict[str, dict[str, WrittenTier]] = {}
    """By the name of the recording, and then by the tier's name in its TextGrid."""
    guesses: dict[str, tuple[str, ...]] = {}
    dictionary: str = ""
    """The path of the dictionary that was used last, or "" for English."""


def read_record(folder: Path) -> FolderRecord:
    """Without one, no TextGrid in the folder counts as the aligner's, which loses nothing."""
    try:
        return msgspec.convert(json.loads((folder / ALIGNMENT_RECORD).read_bytes()), FolderRecord)
    except (OSError, ValueError, msgspec.ValidationError):
        return FolderRecord()


def write_record(folder: Path, record: FolderRecord) -> None:
    with replacing(folder / ALIGNMENT_RECORD) as temporary:
        # Unlike msgspec's encoder, this one takes file names that are not valid Unicode.
        temporary.write_text(json.dumps(msgspec.to_builtins(record)), encoding="ascii")


def is_uncorrected(source: FileTier, records: dict[Path, FolderRecord]) -> bool:
    """Whether the tier is as the aligner wrote it, with none of the user's corrections."""
    written = as_written(source, records) if source.path.suffix == ".TextGrid" else None
    if written is None or written.placed_boundaries:
        return False
    return agree(source.tier, Tier.of_spans(written.spans))


def as_written(source: FileTier, records: dict[Path, FolderRecord]) -> WrittenTier | None:
    """What the aligner wrote as this tier, if a folder above its file has that on record.

    `records` keeps those that were read, by folder, since one record serves a whole corpus.
    """
    for folder in source.path.parents:
        if folder not in records:
            records[folder] = read_record(folder)
        recording = source.path.relative_to(folder).with_suffix("").as_posix()
        if recording in records[folder].tiers:
            return records[folder].tiers[recording].get(source.name)
    return None
