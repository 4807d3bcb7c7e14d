"""The sound of a table's rows, where its columns give a file and perhaps a start and an end."""

from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np

from phonotope.audio.files import open_audio
from phonotope.base.arrays import Floats, Ints
from phonotope.base.readers import suffixes
from phonotope.data.corpus.recordings import Recording
from phonotope.errors import InputError

_USUAL_SUBFOLDERS = ("", "wav", "wavs", "audio", "clips", "recordings", "sounds")


@dataclass(frozen=True, eq=False)
class TableAudio:
    """Files are looked for only when a row is played, so a table opens without them."""

    folder: Path
    """Where relative paths start."""
    names: tuple[str, ...]
    """The files as the table writes them, with or without a suffix."""
    codes: Ints
    """Each row's index into `names`, or -1."""
    starts: Floats | None = None
    """(rows,) in seconds. None if each row stands for its whole file."""
    ends: Floats | None = None
    _recordings: dict[int, Recording | None] = field(default_factory=dict, repr=False)

    def span(self, row: int) -> tuple[Recording, float, float] | None:
        """A row's recording, start and end in seconds; None if it has no sound that opens."""
        code = int(self.codes[row])
        if code >= 0 and code not in self._recordings:
            self._recordings[code] = self._opened(self.names[code])
        recording = self._recordings.get(code)
        if recording is None:
            return None
        seconds = recording.seconds
        start = 0.0 if self.starts is None else float(self.starts[row])
        if self.ends is None:
            end = seconds
        else:
            end = float(np.minimum(self.ends[row], seconds))
        return (recording, start, end) if 0 <= start < end else None  # NaN fails this too.

    def _opened(self, name: str) -> Recording | None:
        path = self.find(name)
        if path is None:
            return None
        try:
            with open_audio(path) as audio:
                rate = audio.rate
                channels = audio.channels
                seconds = audio.seconds
        except InputError:
            return None
        return Recording(
            path=path, name=name, fingerprint="", rate=rate, channels=channels, seconds=seconds
        )

    def find(self, name: str) -> Path | None:
        """The file that a cell names. A path from another machine is tried by its last parts."""
        known = suffixes("audio")
        parts = name.replace("\\", "/").split("/")
        tails = ["/".join(parts[index:]) for index in range(len(parts))]
        if Path(name).suffix.lower() in known:
            endings = [""]
        else:
            endings = [*known, ".WAV"]
            if Path(name).suffix.lower() in suffixes("labels"):
                tails = [tail.rpartition(".")[0] for tail in tails]
        for tail, subfolder, ending in product(tails, _USUAL_SUBFOLDERS, endings):
            with suppress(OSError):  # A cell may hold any text.
                if (path := self.folder / subfolder / (tail + ending)).is_file():
                    return path
        return None
