"""Files that list the speaker of each recording: Kaldi's, Common Voice's and tables like it."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from phonotope.plugin import (
    MAX_HOURS,
    MAX_TEXT_BYTES,
    InputError,
    Problem,
    Span,
    is_file_name,
    is_speaker_name,
    plain_name,
    reading,
    suffixes,
)
from phonotope_plugins.readers.separated import MISSING, find_separator, split_rows
from phonotope_plugins.readers.spans import parse_number
from phonotope_plugins.readers.text import read_utf8
from phonotope_plugins.readers.walk import CorpusFile, Walk

_ATTRIBUTES = ("sex", "gender", "age", "accent", "accents", "dialect", "variant")
_TIMED_COLUMNS = {"start", "end", "time", "frame", "unit"}
"""A table with these holds tokens or answers, and its speakers may be Phonotope's own guess."""
_PERTURBED = re.compile(r"^(sp\d\.\d+|rev\d+)-")
"""Kaldi's recipes put this before the speaker of a faster, slower or reverberant copy."""
_HEADER_BYTES = 4096
_MAX_TITLE_LINES = 10


class SpeakerLists:
    """What the lists among a corpus's files say. Commands in `wav.scp` are read, never run."""

    def __init__(self, walk: Walk) -> None:
        self._index = walk.index
        self._audio = tuple(suffixes("audio"))
        self.speakers: dict[CorpusFile, tuple[str, str]] = {}
        """The speaker of a whole recording, and the name of the list that says so."""
        self.turns: dict[CorpusFile, list[Span]] = defaultdict(list)
        """Who speaks when, from Kaldi's `segments`."""
        self.utterances: dict[str, list[tuple[CorpusFile, float]]] = {}
        """For each of Kaldi's ids, its recording in every format, and its start in seconds."""
        self.attributes: dict[str, dict[str, str]] = defaultdict(dict)
        self.problems: list[Problem] = []
        for path in walk.other_files:
            try:
                with reading(path):
                    if path.name.lower() in ("utt2spk", "spk2utt"):
                        self._read_kaldi(path)
                    elif path.suffix.lower() in (".tsv", ".csv") and not walk.index.find(path.name):
                        self._read_table(path)
            except InputError as error:
                self.problems.append(Problem(path, str(error)))

    def _read_kaldi(self, path: Path) -> None:
        folder = path.parent
        if path.name.lower() == "utt2spk":
            speakers = {words[0]: words[1] for words in _lines(path, 2)}
        elif (folder / "utt2spk").exists():
            return
        else:
            speakers = {name: words[0] for words in _lines(path, 2) for name in words[1:]}
        recordings = {x[0]: self._recording(folder, x) for x in _lines(folder / "wav.scp", 2)}
        segments = {words[0]: words[1:4] for words in _lines(folder / "segments", 4)}
        self.utterances |= {
            name: [(x, 0.0) for x in listed_recordings]
            for name, listed_recordings in recordings.items()
        }
        for utterance, speaker in speakers.items():
            name, *times = segments.get(utterance, [utterance])
            entries = recordings.get(name) or self._index.find(f"{folder}/{name}")
            try:
                start, end = map(parse_number, times) if times else (0.0, 0.0)
            except ValueError:
                raise InputError(
                    f"In segments, the times of {utterance} are not numbers."
                ) from None
            self.utterances[utterance] = [(entry, start) for entry in entries]
            if speaker == utterance:
                continue  # Kaldi's way to say that the speaker is unknown.
            speaker = _PERTURBED.sub("", speaker)
            for entry in entries:
                self.speakers.setdefault(entry, (speaker, path.name))
                if times:  # An end of -1 stands for the end of the recording.
                    self.turns[entry].append(
                        (start, end if end >= start else 3600.0 * MAX_HOURS, speaker)
                    )
        for speaker, sex, *_ in _lines(folder / "spk2gender", 2):
            self.attributes[speaker]["sex"] = {"m": "male", "f": "female"}.get(sex.lower(), sex)

    def _recording(self, folder: Path, words: list[str]) -> list[CorpusFile]:
        """The recording on a line of `wav.scp`, which holds an id and then a path or a command."""
        paths = [word.strip("\"'") for word in words[1:]]
        paths = [word for word in paths if word.lower().endswith(self._audio)]
        references = [f"{folder}/{candidate}" for candidate in (" ".join(words[1:]), *paths)]
        return next(filter(None, map(self._index.find, references)), [])

    def _read_table(self, path: Path) -> None:
        # Most tables in a corpus are something else, and may be large, so only the top is read.
        with path.open("rb") as file:
            top = file.read(_HEADER_BYTES).replace(b"\0", b"").decode("ascii", "ignore")
        lines = (line.encode() for line in top.splitlines()[:_MAX_TITLE_LINES])
        for header_line, header in enumerate(lines, 1):
            separator = find_separator(header, quoted=False)
            cells = next(split_rows(header, separator, quoted=False), (0, ()))[1]
            names = [plain_name(cell) for cell in cells]
            names_files = any(map(is_file_name, names)) and not _TIMED_COLUMNS.intersection(names)
            if names_files and any(map(_is_speaker, names)):
                self._read_rows(path, separator, header_line, names)
                return

    def _read_rows(self, path: Path, separator: str, header_line: int, names: list[str]) -> None:
        file_column = next(filter(is_file_name, names))
        speaker_column = next(filter(_is_speaker, names))
        # Common Voice's sentences hold quotation marks that do not pair up.
        rows = split_rows(read_utf8(path, MAX_TEXT_BYTES), separator, quoted=separator != "\t")
        try:
            for line, row in rows:
                cells = dict(zip(names, (cell.strip().strip('"') for cell in row), strict=False))
                if line > header_line:
                    values = {name: cells[name] for name in _ATTRIBUTES if cells.get(name)}
                    self._add(
                        path, cells.get(file_column, ""), cells.get(speaker_column, ""), values
                    )
        except csv.Error as error:
            raise InputError(f"{path.name} has a quotation mark out of place: {error}.") from error

    def _add(self, path: Path, file: str, speaker: str, attributes: dict[str, str]) -> None:
        if speaker in MISSING:
            return
        for entry in self._index.find(f"{path.parent}/{file}"):
            self.speakers.setdefault(entry, (speaker, path.name))
            self.attributes[speaker] |= attributes


def _is_speaker(column: str) -> bool:
    return column == "client id" or is_speaker_name(column)


def _lines(path: Path, count: int) -> Iterator[list[str]]:
    """The words of each line of a Kaldi file, if it exists. A line must have `count` of them."""
    text = ""
    if path.is_file():
        text = read_utf8(path, MAX_TEXT_BYTES).decode()
    for number, line in enumerate(text.split("\n"), 1):
        if (words := line.split()) and not line.startswith("#"):
            if len(words) < count:
                raise InputError(f"Line {number} of {path.name} has fewer than {count} fields.")
            yield words
