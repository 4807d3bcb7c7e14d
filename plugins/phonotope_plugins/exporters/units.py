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


def write_km(
    sequences: Iterable[UnitSequence], labels: Path, manifest: Path, dictionary: Path | None = None
) -> list[str]:
    """fairseq's pair of files, whose lines correspond after the manifest's first.

    That line is the root folder. Each other has a file's path within it, a tab and its samples.
    `dictionary` lists every unit. The files have no place for their rates, so a note gives those.
    """
    files = []
    sample_rates = set()
    label_rate = None
    unit_count = 0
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
            units = sequence.codes[:, 0]
            file.write(" ".join(map(str, units.tolist())) + "\n")
            sample_rates.add(recording.rate)
            label_rate = sequence.label_rate
            unit_count = max(unit_count, sequence.codebook_size, int(units.max(initial=-1)) + 1)
    try:
        root = os.path.commonpath([path.parent for path, _ in files])
    except ValueError:
        raise InputError("fairseq's manifest needs all recordings on one drive.") from None
    with manifest.open("w", encoding="utf-8", errors="surrogateescape", newline="\n") as file:
        file.write(f"{root}\n")
        file.writelines(f"{path.relative_to(root).as_posix()}\t{count}\n" for path, count in files)
    if dictionary is not None:
        # fairseq wants a count after each symbol, but HuBERT's training does not use it.
        lines = "".join(f"{unit} 1\n" for unit in range(unit_count))
        dictionary.write_text(lines, encoding="ascii", newline="\n")
    return _notes_on_rates(sample_rates, label_rate)


def write_manifest(
    sequences: Iterable[UnitSequence], manifest: Path, labels: Path, dictionary: Path | None = None
) -> list[str]:
    """`write_km`, for a user who names the manifest and not the file of units."""
    return write_km(sequences, labels, manifest, dictionary)


def _notes_on_rates(sample_rates: set[int], label_rate: float | None) -> list[str]:
    """Both rates are in Hz."""
    notes = []
    if len(sample_rates) > 1:
        listed = ", ".join(map(str, sorted(sample_rates)))
        notes.append(f"fairseq needs one sample rate, but the recordings have these: {listed} Hz.")
    else:
        notes.append(f"In fairseq, set task.sample_rate={min(sample_rates)}.")
    if label_rate is not None:
        notes.append(f"There is a unit for each frame, so set model.label_rate={label_rate:g}.")
    return notes
