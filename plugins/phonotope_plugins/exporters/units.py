"""Sequences of units, for the toolkits that train language models on speech."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from phonotope.plugin import InputError, UnitSequence


def write_json_lines(sequences: Iterable[UnitSequence], path: Path) -> None:
    """One JSON object for each recording: its name, units, durations and any further codes."""
    with path.open("w", encoding="ascii", newline="\n") as file:
        for sequence in sequences:
            line = {"name": sequence.name, "units": sequence.codes[:, 0].tolist()}
            line["durations"] = sequence.durations.tolist()
            if sequence.codes.shape[1] > 1:
                line["codes"] = sequence.codes.T.tolist()
            file.write(json.dumps(line) + "\n")


def write_km(sequences: Iterable[UnitSequence], labels: Path, manifest: Path) -> None:
    """fairseq's pair of files, whose lines correspond after the manifest's first.

    That line is the root folder. Each other has a file's path within it, a tab and its samples.
    """
    files = []
    with labels.open("w", encoding="ascii", newline="\n") as file:
        for sequence in sequences:
            recording = sequence.recording
            if recording is None:
                raise InputError(
                    "fairseq's files list recordings. Write a table's units as .jsonl."
                )
            if {*str(recording.path)} & {*"\t\r\n"}:
                raise InputError(
                    f"fairseq cannot list {sequence.name!r}, with its tab or line break."
                )
            files.append((recording.path, round(recording.seconds * recording.rate)))
            file.write(" ".join(map(str, sequence.codes[:, 0].tolist())) + "\n")
    try:
        root = os.path.commonpath([path.parent for path, _ in files])
    except ValueError:
        raise InputError("fairseq's manifest needs all recordings on one drive.") from None
    with manifest.open("w", encoding="utf-8", errors="surrogateescape", newline="\n") as file:
        file.write(f"{root}\n")
        file.writelines(f"{path.relative_to(root).as_posix()}\t{count}\n" for path, count in files)


def write_manifest(sequences: Iterable[UnitSequence], manifest: Path, labels: Path) -> None:
    """`write_km`, for a user who names the manifest and not the file of units."""
    write_km(sequences, labels, manifest)
